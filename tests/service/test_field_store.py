"""Named fields leave the chain alone, keep within memory and give it back."""

import os
import re
import resource
from pathlib import Path

import pytest
from field_support import GRIDS, SMALL_GRIDS, WILSON, allocated
from harness import (
    BACKEND,
    INVALID_PARAMS,
    ROOT,
    SYSTEM,
    WRONG_STATE,
    quenched,
    stored_chain,
    two_flavour,
)
from numpy_lattice import (
    Daemons,
)


def run_every_job(daemon):
    heavy = {"quark": WILSON, "in": "b"}
    for method, params in (
        ("field.create", {"name": "b", "fill": {"gaussian": 7}}),
        ("field.create", {"name": "e", "parity": "even", "fill": {"gaussian": 7}}),
        ("force.compute", {"term": "gauge", "into": "f"}),
        ("force.apply_u", {"force": "f"}),
        ("field.save", {"name": "links", "file": "links.npy"}),
        ("field.load", {"name": "u", "file": "links.npy"}),
        ("clover.sigma_trace", {"quark": "light", "into": "t"}),
        ("solve", {"quark": "light", "in": "e", "out": ["s"], "shifts": [1]}),
        ("solve", {**heavy, "out": "x", "gauge": "u"}),
        ("operator.apply", {**heavy, "op": "dirac", "out": "r"}),
        ("blas.caxpy", {"a": [[1]], "x": "links", "y": "f"}),
        ("blas.dot", {"x": ["b", "x"], "y": "r"}),
    ):
        daemon.call(method, **params)


def test_field_jobs_leave_the_chain_alone(hmcd):
    def chain(dir, between, **options):
        daemon = hmcd.serve(two_flavour(), dir=dir, **options)
        between(daemon)
        daemon.call("hmc.run", until=1)
        between(daemon)
        daemon.call("md.begin")
        for method in ("md.kick", "md.drift", "md.kick"):
            between(daemon)
            daemon.call(method, dt=0.01)
        daemon.call("md.end")
        daemon.call("hmc.run", until=3)
        return stored_chain(daemon.dir)

    def meddle(daemon):
        run_every_job(daemon)
        if daemon.call("status")["open"]:
            daemon.call("force.compute", term="light", into="f")
            daemon.call("gauge.load", file=str(start), into="u")
            daemon.call("force.compute", term="light", into="f", gauge="u")
            daemon.call("momentum.action")

    start = hmcd.folder / "start.nersc"
    hmcd.serve(quenched(seed=8), dir="other").call("gauge.save", file=str(start))
    meddled, plain = chain("meddled", meddle, grid=(1, 1, 2, 1)), chain("plain", lambda _: None)
    for key in ("checksum", "dh"):
        assert [r[key] for r in meddled["history"]] == [r[key] for r in plain["history"]]
    assert meddled["forces"] == plain["forces"]
    # Only the solves of force.compute count towards the cost of the open trajectory.
    spent = [run["history"][1]["terms"]["light.0"].pop("iterations") for run in (meddled, plain)]
    assert spent[0] > spent[1]
    assert meddled == plain


def test_memory_returns(hmcd):
    daemon = hmcd.serve(two_flavour(), grid=(2, 1, 1, 1))
    before = allocated(daemon)
    size = daemon.call("field.create", name="b", kind="tensor")["bytes"]
    assert allocated(daemon) >= before + size
    for _ in range(2):
        run_every_job(daemon)
    for name in set(daemon.call("field.list")["fields"]) - {"links"}:
        assert daemon.call("field.free", name=name) == {}
    assert allocated(daemon) == before


def test_the_number_of_fields_is_limited_as_documented(hmcd):
    page = (ROOT / "docs" / "protocol.md").read_text()
    limit = re.search(r"\| Named fields \| (\d+)", page)[1]
    daemons = Daemons(hmcd, quenched(lattice=[2, 2, 2, 2]), GRIDS[:1])
    (daemon,) = daemons.all
    for i in range(int(limit) - 1):
        daemons.call("field.create", name=f"f{i}")
    update = {"a": [[1, 1]], "x": "f0", "y": ["f1", "f2"], "w": ["last", "extra"]}
    assert limit in daemon.refusal(WRONG_STATE, "blas.caxpyz", **update)
    assert "last" not in daemons.names()
    for _ in range(2):
        daemons.call("field.create", name="last")
    assert limit in daemon.refusal(WRONG_STATE, "field.create", name="extra")


@pytest.mark.skipif(BACKEND == "cuda", reason="a process limit does not bound a GPU's memory")
@pytest.mark.parametrize("grid", SMALL_GRIDS)
def test_a_field_that_cannot_fit(hmcd, grid):
    daemon = hmcd.serve(quenched(lattice=[12, 12, 12, 12], start="cold"), grid=grid)
    size = daemon.call("field.create", name="old", kind="tensor", fill={"gaussian": 1})["bytes"]
    norm = daemon.call("field.dot", a="old", b="old")

    # Only one rank runs short, and the others must learn of it.
    pid = max(daemon.ranks())
    used = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.prlimit(pid, resource.RLIMIT_AS)
    resource.prlimit(pid, resource.RLIMIT_AS, (used + 3 * size // 2, limits[1]))
    fields, memory = daemon.call("field.list"), allocated(daemon)
    names = [f"big{i}" for i in range(20)]
    update = {"a": [[1] * 20], "x": "old", "y": ["old"] * 20, "w": names}
    assert re.search(r"big\d+.*memory", daemon.refusal(SYSTEM, "blas.caxpyz", **update))
    assert (daemon.call("field.list"), allocated(daemon)) == (fields, memory)

    replies = ((name, daemon.reply("field.create", name=name, kind="tensor")) for name in names)
    name, error = next((name, reply["error"]) for name, reply in replies if "error" in reply)
    assert error["code"] == SYSTEM and re.search(f"{name}.*memory", error["message"])
    assert name not in daemon.call("field.list")["fields"]
    assert "old" in daemon.refusal(SYSTEM, "field.create", name="old", kind="tensor")

    resource.prlimit(pid, resource.RLIMIT_AS, limits)
    assert daemon.call("field.dot", a="old", b="old") == norm
    daemon.call("field.create", name=name, kind="tensor")
    daemon.stop()


def fill_memory(daemon):
    """Creates fields until one is refused, and returns that refusal."""
    replies = (daemon.reply("field.create", name=f"f{i}", kind="tensor") for i in range(4096))
    error = next(reply["error"] for reply in replies if "error" in reply)
    assert error["code"] == SYSTEM and "memory" in error["message"]
    return error["message"]


def test_fields_cannot_exceed_the_memory_or_starve_a_checkpoint(hmcd):
    if BACKEND == "cpu" and os.sysconf("SC_PHYS_PAGES") * resource.getpagesize() > 500e9:
        pytest.skip("4096 of these fields would fit")
    if BACKEND == "cuda" and "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("other tests need the GPU's memory")
    # The fields are zero, so on a CPU they are granted but never written.
    daemon = hmcd.serve(quenched(lattice=[20, 20, 20, 20], start="cold"))
    assert "GB free" in fill_memory(daemon)
    daemon.call("gauge.save", file="links.openqcd", format="openqcd")
    daemon.stop()


def test_no_gauge_field_hides_the_momenta(hmcd):
    daemon = hmcd.serve(quenched())
    daemon.call("gauge.save", file="u")
    assert "chain" in daemon.refusal(INVALID_PARAMS, "gauge.load", file="u", into="momentum")
    assert "chain" in daemon.refusal(INVALID_PARAMS, "field.free", name="momentum")
