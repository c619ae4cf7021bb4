"""Files that several ranks write and read, on file systems that do not keep them in step."""

import collections
import errno
import os

import gauge_formats as formats
import numpy as np
import pytest
from cluster_support import contents
from harness import SYSTEM, endless, quenched, stored_chain

MIB = 1 << 20


def in_a_random_gauge(links):
    """Transforms the links, so that each is related only to its neighbours, as in a real field."""
    turns = np.linalg.matrix_power(
        formats.random_links(formats.extents(links), seed=2)[..., 0, :, :], 8
    )
    ahead = np.stack([np.roll(turns, -1, axis=3 - mu) for mu in range(4)], axis=-3)
    return turns[..., None, :, :] @ links @ ahead.conj().swapaxes(-1, -2)


# No line, plane or time slice of these links fills a whole number of pages.
LINKS = in_a_random_gauge(formats.random_links([12, 10, 12, 12]))
ENSEMBLE = quenched(lattice=formats.extents(LINKS), start="cold")
GRIDS = [(2, 1, 1, 1), (1, 1, 1, 2), (1, 1, 3, 1), (2, 1, 2, 1)]


def assert_one_rank_an_extent(accesses, path):
    ranks = collections.defaultdict(set)
    for access in accesses:
        last = access.offset + access.bytes - 1
        for extent in range(access.offset // MIB, last // MIB + 1):
            ranks[extent].add(access.rank)
    assert sorted(ranks) == list(range(-(-path.stat().st_size // MIB)))
    assert {len(sharers) for sharers in ranks.values()} == {1}
    assert len(set.union(*ranks.values())) > 1


@pytest.mark.parametrize("grid", GRIDS, ids=lambda grid: "x".join(map(str, grid)))
def test_each_extent_has_one_writer_and_one_reader(hmcd, file_system, grid):
    daemon = hmcd.serve(ENSEMBLE, grid=grid, **file_system.options)
    (hmcd.folder / "given").write_bytes(formats.milc_file(LINKS, 64))
    daemon.call("gauge.load", file="given", into="u")
    daemon.call(
        "field.create",
        name="five",
        quark={"kind": "mobius", "mass": 0.1, "ls": 4, "m5": 1.8},
        fill={"gaussian": 1},
    )
    saves = [
        ("gauge.save", f"{bits}.{format}", {"gauge": "u", "format": format, "precision": bits})
        for format, bits in formats.WRITTEN
    ]
    saves += [("field.save", f"{name}.npy", {"name": name}) for name in ("u", "five")]
    for method, name, params in saves:
        path = hmcd.folder / name
        file_system.accesses()
        daemon.call(method, file=name, **params)
        accesses = [a for a in file_system.accesses() if a.path.startswith(f"{path}.")]
        writes = [a for a in accesses if a.verb == "write"]
        assert_one_rank_an_extent(writes, path)
        assert sum(a.bytes for a in writes) == path.stat().st_size
        assert len(writes) <= 10 * np.prod(grid)
        writer_at = {a.offset // MIB: a.rank for a in writes if a.bytes}
        reads = [a for a in accesses if a.verb == "read"]
        assert sum(a.bytes for a in reads) == path.stat().st_size
        assert all(writer_at.get(a.offset // MIB) != a.rank for a in reads)

        if method == "gauge.save":
            bits = params["precision"]
            assert formats.stored(formats.read(path), bits) == formats.stored(LINKS, bits)
            daemon.call("gauge.load", file=name, into="back")
            reads = [a for a in file_system.accesses() if a.path == str(path)]
            # Beside the header and a few samples, each byte is read once.
            assert sum(a.bytes for a in reads) < path.stat().st_size + 2 * MIB
            assert sum(a.bytes for a in reads if a.bytes > 1 << 16) > 0.9 * path.stat().st_size
            assert len({a.rank for a in reads if a.bytes > 1 << 16}) > 1
            measured = [daemon.call("measure.gauge", gauge=field) for field in ("u", "back")]
            assert bits == 32 or measured[0] == measured[1]
        else:
            daemon.call("field.load", file=name, name=f"{params['name']}_again")
            daemon.call("field.save", file="again.npy", name=f"{params['name']}_again")
            assert (hmcd.folder / "again.npy").read_bytes() == path.read_bytes()
    assert np.array_equal(np.load(hmcd.folder / "u.npy"), LINKS)


def test_no_temporary_name_is_used_twice(hmcd, file_system):
    daemon = hmcd.serve(quenched(save={"every": 1}), **file_system.options)
    names = []
    for until in (1, 2, 3):
        daemon.call("hmc.run", until=until)
        daemon.call("gauge.save", file="same")
        names += {a.path for a in file_system.accesses() if a.verb == "write"}
    assert len(names) == len(set(names)) > 15 and all(n.endswith(".partial") for n in names)


def test_what_killed_writers_left_is_removed(hmcd):
    run = hmcd.run(quenched(), 1).dir
    ending = ".0123456789abcdef.partial"
    own = [run / f"{name}{ending}" for name in ("checkpoint.json", "configs/test.1.nersc")]
    again, other = hmcd.folder / f"copy{ending}", run / f"mine{ending}"
    for path in (*own, again, other):
        path.write_text("half")
    hmcd.serve(quenched()).call("gauge.save", file="copy")
    assert not any(path.exists() for path in (*own, again)) and other.exists()


def test_a_name_as_long_as_can_be(hmcd):
    assert hmcd.serve(quenched(), ranks=2).call("gauge.save", file="n" * 255)["verified"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_page_that_only_the_cache_had_is_noticed(hmcd, file_system, ranks):
    daemon = hmcd.serve(quenched(), ranks=ranks, **file_system.options)
    daemon.call("gauge.save", file="run/copy")
    before = contents(daemon.dir)
    file_system.fail("lost-page")
    for method, params in [("gauge.save", {"file": "run/copy"}), ("hmc.run", {"until": 1})]:
        assert "does not read back" in daemon.refusal(SYSTEM, method, **params)
    after = contents(daemon.dir)
    assert all(
        after[path] == before[path] for path in before if path.suffix not in (".tsv", ".jsonl")
    )
    assert after.keys() == before.keys()


def test_a_folder_that_fails_to_sync_fails_the_checkpoint(hmcd, file_system):
    saving = quenched(save={"every": 1})
    daemon = hmcd.serve(saving, **file_system.options)
    file_system.fail("folder-sync", f"{errno.EINVAL}{daemon.dir}")
    daemon.call("hmc.run", until=1)
    file_system.fail("folder-sync", f"{errno.EIO}{daemon.dir}")
    assert os.strerror(errno.EIO) in daemon.refusal(SYSTEM, "hmc.run", until=2)
    assert daemon.checkpoint["trajectory"] == len(daemon.history) == 1
    daemon.kill()
    resumed, whole = hmcd.run(saving, 3), hmcd.run(saving, 3, dir="whole")
    assert stored_chain(resumed.dir) == stored_chain(whole.dir) and "warning" not in resumed.log


def test_a_checkpoint_rests_only_on_what_is_synced(hmcd, file_system):
    daemon = hmcd.serve(quenched(save={"every": 1}), ranks=2, **file_system.options)
    file_system.accesses()
    daemon.call("hmc.run", until=1)
    accesses = file_system.accesses()
    events = [(a.rank, a.verb, a.path) for a in accesses]
    for i, (rank, verb, path) in enumerate(events):
        if verb == "write":
            # The file still has its temporary name when it is synced.
            synced = events.index((rank, "sync", path), i)
            assert (0, "sync", os.path.dirname(path)) in events[synced:]

    checkpoint = next(i for i, a in enumerate(accesses) if "/checkpoint.json." in a.path)
    sizes = {a.path.split(".nersc")[0]: a.bytes for a in accesses[:checkpoint] if a.verb == "sync"}
    for name in ("history.jsonl", "force.tsv", "checkpoints/links.1.nersc"):
        path = daemon.dir / name
        assert sizes.get(str(path).removesuffix(".nersc")) == path.stat().st_size, name


def test_an_async_job_is_synced_before_its_id_is_given(hmcd, file_system):
    daemon = hmcd.serve(endless(), **file_system.options)
    daemon.submit("hmc.run", until=1)
    synced = [a.path for a in file_system.accesses() if a.verb == "sync" and a.bytes]
    assert str(daemon.dir / "jobs.jsonl") in synced
