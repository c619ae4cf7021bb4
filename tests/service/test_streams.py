"""A chain that goes on from its own configuration does not meet its noise again."""

import shutil

import pytest
from harness import DATA, lose_all_but_the_logs, quenched, run_program

FORMATS = ["nersc", "ildg", "openqcd"]


def small(**changes):
    return quenched(**{"lattice": [2, 2, 2, 4], "seed": 2**63 + 5, **changes})


def checksums(daemon):
    return {record["trajectory"]: record["checksum"] for record in daemon.history}


def start_of(hmcd, file, dir="next", **changes):
    start = {"file": str(file), **changes.pop("start", {})}
    return hmcd.run(small(start=start, **changes), 0, dir=dir).checkpoint["trajectory"]


@pytest.fixture(scope="module")
def firsts(module_hmcd):
    def first(format):
        return module_hmcd.run(small(save={"every": 3, "format": format}), 6, dir=format)

    return {format: first(format) for format in FORMATS}


def third(firsts, format="nersc"):
    return firsts[format].dir / "configs" / f"test.3.{format}"


@pytest.mark.parametrize("format", FORMATS)
def test_with_the_same_seed_it_is_the_same_chain_whatever_the_name(hmcd, firsts, format):
    ensemble = small(name="other", start={"file": str(third(firsts, format))})
    hmcd.run(ensemble, 4)
    daemon = hmcd.run(ensemble, 6)
    assert checksums(daemon) == {n: checksums(firsts[format])[n] for n in (4, 5, 6)}
    assert "starts at trajectory 3," in run_program("hmcd", daemon.ensemble_file, "--check").stdout


@pytest.mark.parametrize("format", FORMATS)
def test_another_seed_starts_from_0(hmcd, firsts, format):
    assert start_of(hmcd, third(firsts, format), seed=2**63 + 4) == 0


def test_a_given_number_holds(hmcd, firsts):
    daemon = hmcd.run(small(start={"file": str(third(firsts)), "trajectory": 0}), 1)
    assert list(checksums(daemon)) == [1] and "uses that chain's noise again" in daemon.log
    assert start_of(hmcd, third(firsts), start={"trajectory": 70}) == 70


def test_every_file_of_a_run_names_its_stream(hmcd, firsts):
    assert run_program("hmcctl", "convert", third(firsts), hmcd.folder / "a.ildg").returncode == 0
    daemon = hmcd.serve(small())
    daemon.call("hmc.run", until=2)
    daemon.call("gauge.save", file="b")
    files = {"a.ildg": 3, "b": 2, "run/checkpoints/links.2.nersc": 2}
    for file, number in files.items():
        assert start_of(hmcd, file, dir=f"from-{file[0]}", name="other") == number


@pytest.mark.parametrize(("name", "number"), [("tiny", 2), ("other", 0)])
def test_the_releases_headers_go_by_the_name(hmcd, name, number):
    assert start_of(hmcd, DATA / "run-format-1" / "configs" / "tiny.2.nersc", name=name) == number


@pytest.mark.parametrize(("name", "number"), [("test", 3), ("other", 0)])
def test_so_does_an_openqcd_file_away_from_its_run(hmcd, firsts, name, number):
    assert start_of(hmcd, shutil.copy(third(firsts, "openqcd"), hmcd.folder), name=name) == number


def test_another_codes_header_does_not_count(hmcd, firsts):
    (file := hmcd.folder / "grid").write_bytes(third(firsts).read_bytes().replace(b"hmcd", b"Grid"))
    assert start_of(hmcd, file) == 0


def test_a_resumed_run_keeps_its_numbers_without_the_file(hmcd, firsts):
    ensemble = small(start={"file": str(file := shutil.copy(third(firsts), hmcd.folder / "start"))})
    daemon = hmcd.serve(ensemble)
    daemon.call("hmc.configure", settings={"save": {"every": 5}})
    daemon.stop()
    file.unlink()
    again = hmcd.run(ensemble, 6)
    assert list(checksums(again)) == [4, 5, 6] and "edited" not in again.log


def test_no_fork_takes_an_ancestors_seed(hmcd, firsts):
    parent = firsts["nersc"].dir
    for seed in (1, 2):
        child = hmcd.folder / f"fork-{seed}"
        assert run_program("hmcctl", "--dir", parent, "fork", 6, child, "--seed", seed).stdout
        run_program("hmcd", child / "ensemble.json", "--dir", child, "--backend=cpu", "--until=6")
        parent = child
    fork = ["--dir", parent, "fork", 6, hmcd.folder / "last", "--seed", 2**63 + 5]
    assert "an ancestor's" in run_program("hmcctl", *fork).stderr


def test_the_stream_survives_a_detour(hmcd, firsts):
    run = shutil.copytree(firsts["openqcd"].dir, hmcd.folder / "linked")
    (run / "configs").rename(hmcd.folder / "scratch")
    (run / "configs").symlink_to(hmcd.folder / "scratch")
    (hmcd.folder / "link").symlink_to(third(firsts, "openqcd"))
    run_program("hmcctl", "convert", third(firsts, "openqcd"), hmcd.folder / "converted.nersc")
    daemon = hmcd.serve(small(seed=1))
    daemon.call("gauge.load", file=str(third(firsts)), into="g")
    daemon.call("gauge.save", gauge="g", file="saved", format="ildg")
    for i, file in enumerate(["linked/configs/test.3.openqcd", "link", "converted.nersc", "saved"]):
        assert start_of(hmcd, file, dir=f"from-{i}", name="other") == 3


def test_recovery_from_the_history_alone_finds_the_first_number(hmcd, firsts):
    ensemble = small(start={"file": str(third(firsts))}, save={"every": 1})
    run = hmcd.run(ensemble, 5).dir
    lose_all_but_the_logs(run)
    assert "are not this run's" in hmcd.launch({**ensemble, "seed": 6}).failure(2)
    again = hmcd.run(ensemble, 6)
    assert again.checkpoint["ensemble"]["start"]["trajectory"] == 3
    assert checksums(again)[6] == checksums(firsts["nersc"])[6]


def test_milc_files_keep_their_stream_but_are_no_checkpoints(hmcd):
    ensemble = small(save={"every": 3, "format": "milc"})
    run = hmcd.run(ensemble, 3)
    saved = run.dir / "configs" / "test.3.milc"
    assert run.checkpoint["ensemble"]["save"]["precision"] == 32
    assert run_program("hmcctl", "verify", run.dir).returncode == 0
    run_program("hmcctl", "convert", saved, hmcd.folder / "converted.nersc")
    assert start_of(hmcd, saved) == start_of(hmcd, "converted.nersc", dir="converted") == 3
    lose_all_but_the_logs(run.dir)
    assert "no whole 64-bit configuration" in hmcd.launch(ensemble).failure(2)
