"""A scan's runs end with the bits of undisturbed ones: on a workstation, by Slurm or Snakemake."""

import json
import signal
from pathlib import Path

import pytest
from deploy_support import AWKWARD, processes, ranks_among, recorded, send_signal
from harness import FOREVER, quenched, wait_for
from scan_support import Scans, assert_undisturbed, finish

ENSEMBLE = quenched(lattice=[2, 2, 4, 4], save={"every": 20})


@pytest.fixture
def scan(tmp_path):
    yield Scans(tmp_path)
    send_signal(processes(f"SCAN={tmp_path}"), signal.SIGKILL)


@pytest.fixture
def runs(scan):
    return [Path(run["dir"]) for run in scan(AWKWARD, scan.write(ENSEMBLE), "gauge.beta=5.6,5.8")]


def advance(runs):
    """Returns when each run has gone beyond its present length."""
    targets = [recorded(run) + 25 for run in runs]
    wait_for(lambda: all(recorded(run) >= target for run, target in zip(runs, targets)))


def await_the_end(scan):
    wait_for(lambda: not processes(f"SCAN={scan.folder}"))


def assert_all_undisturbed(scan, until):
    for run in scan(AWKWARD):
        assert_undisturbed(Path(run["dir"]), until, scan.folder)
    assert not list(scan.folder.rglob("injected"))


def test_kills_on_a_workstation(scan, runs):
    def begin():
        process = scan.start(AWKWARD, "--until", FOREVER, "--parallel", 2, SCAN=scan.folder)
        advance(runs)
        return process

    process = begin()
    send_signal(ranks_among(processes(f"SCAN={scan.folder}")), signal.SIGKILL)
    advance(runs)
    process.kill()
    assert "going on from trajectory" in finish(process, -signal.SIGKILL)
    await_the_end(scan)

    process = begin()
    process.send_signal(signal.SIGINT)
    assert "the same command goes on" in finish(process, 75)
    await_the_end(scan)
    assert [run["trajectory"] for run in scan(AWKWARD)] == list(map(recorded, runs))

    until = max(map(recorded, runs)) + 3
    scan(AWKWARD, "--until", until, "--launcher", "mpirun -n 2", "--options", "--grid 1,1,2,1")
    assert "rank 1 on" in (runs[0] / "hmcd.log").read_text()
    assert_all_undisturbed(scan, until)


def test_a_failing_run_does_not_hold_up_the_others(scan, runs):
    (runs[0] / "ensemble.json").write_text(json.dumps({**ENSEMBLE, "lattice": 4}))
    errors = finish(scan.start(AWKWARD, "--until", 2), 2)
    assert "beta5.6_r1: failed at trajectory 0" in errors and "lattice" in errors
    assert list(map(recorded, runs)) == [0, 2]
    crashing = ["--only", runs[1].name, "--launcher", "false"]
    assert finish(scan.start(AWKWARD, "--until", 3, *crashing), 1).count("going on") == 2
