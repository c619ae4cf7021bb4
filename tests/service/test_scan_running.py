"""A scan's runs end with the bits of undisturbed ones: on a workstation, by Slurm or Snakemake."""

import json
import shutil
import signal
from pathlib import Path

import pytest
from deploy_support import AWKWARD, processes, ranks_among, recorded, send_signal
from harness import FOREVER, ROOT, quenched, wait_for
from private_slurm import Job, Slurm, obstacle
from scan_support import Scans, assert_undisturbed, ensemble_of, examples, finish, start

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


@pytest.mark.skipif(not shutil.which("snakemake"), reason="snakemake is not installed")
def test_snakemake(scan, runs):
    def begin(until):
        (example,) = examples("scans.md", "By Snakemake")
        command = example.replace("betas", '"$FOLDER"').replace("1000", str(until))
        private = {"XDG_CACHE_HOME": scan.folder / "cache", "PYTHONDONTWRITEBYTECODE": "1"}
        words = ["bash", "-c", f"exec {command}"]
        return start(scan.folder, *words, SCAN=scan.folder, FOLDER=AWKWARD, **private)

    process = begin(FOREVER)
    advance(runs)
    process.kill()
    finish(process, -signal.SIGKILL)
    await_the_end(scan)

    until, page = max(map(recorded, runs)) + 3, scan.folder / AWKWARD / "report.html"
    finish(begin(until))
    assert runs[1].name in page.read_text()
    scan(AWKWARD, "gauge.beta=5.7")
    finish(begin(until))
    assert "beta5.7_r1" in page.read_text()
    assert_all_undisturbed(scan, until)


def test_the_scan_for_a_transition_at_a_small_size(scan):
    (script,) = examples("scans.md", "Finding a transition")
    script = script.replace("etc/", f"{ROOT}/etc/").replace("50000", "200")
    script = script.replace(
        "5.68:5.704:0.004", """3.5,5.1,7 --settings '{"lattice": [4, 4, 4, 2]}'"""
    )
    finish(start(scan.folder, "bash", "-ec", script.rstrip() + " --json >report.json"))
    report = json.loads((scan.folder / "report.json").read_text())
    loops = [point["results"]["polyakov_loop"]["mean"] for point in report["points"]]
    assert loops[0] < 0.1 and loops[-1] > 0.4
    # On two time slices the transition is near beta 5.1.
    assert 4.5 < report["peak"]["value"] < 6


def test_the_scan_for_maximal_twist_moves_both_doublets(scan):
    (script,) = examples("scans.md", "Finding maximal twist")
    making = script.splitlines()[0].replace("etc/", f"{ROOT}/etc/").replace("--until 1000", "")
    finish(start(scan.folder, "bash", "-ec", making))
    quarks = [ensemble_of(run)["quarks"] for run in scan("twist")]
    assert [[(quark["kappa"], quark["mu"]) for quark in both] for both in quarks] == [
        [(kappa, 0.0085), (kappa, 0.13839)] for kappa in (0.1399, 0.14, 0.1401)
    ]


class Task(Job):
    """One task of an array that has been submitted."""

    def __init__(self, slurm, folder, array, index):
        self.slurm, self.folder, self.resumed = slurm, folder, 0
        self.id, self.marks = f"{array}_{index}", (f"JOB_ID={array}", f"TASK_ID={index}")

    def processes(self):
        return processes(self.slurm.mark, *(f"SLURM_ARRAY_{mark}" for mark in self.marks))


def test_slurm(scan, runs, tmp_path_factory):
    if reason := obstacle():
        pytest.skip(reason)

    def submit(first, last, until):
        (example,) = examples("scans.md", "Under Slurm")
        command = example.replace("betas", '"$FOLDER"').replace("1000", str(until))
        command = command.replace("1-3 -n 2", f"{first}-{last} -n 1")
        array = slurm.output("bash", "-c", command, cwd=scan.folder, FOLDER=AWKWARD).split()[-1]
        return [Task(slurm, scan.folder, array, index) for index in range(first, last + 1)]

    page = scan.folder / AWKWARD / "report.html"
    with Slurm(tmp_path_factory.mktemp("slurm")) as slurm:
        killed, signalled = tasks = submit(1, 2, FOREVER)
        killed.advance()
        send_signal(killed.ranks(), signal.SIGKILL)
        signalled.advance()
        slurm.output("scancel", "-b", "-s", "USR1", signalled.id)
        # This point sorts before the others, and must not take their indices.
        scan(AWKWARD, "gauge.beta=5.5")
        for task in tasks:
            task.resume()
        for task in tasks:
            task.advance()
            slurm.output("scancel", task.id)
            assert task.settle()[:2] == ("CANCELLED", 1), task.log()
        assert not (scan.folder / AWKWARD / "beta5.5_r1" / "history.jsonl").exists()

        until = max(map(recorded, runs)) + 3
        for task in submit(1, 2, until):
            assert task.settle() == ("COMPLETED", 0, 0), task.log()
            assert "the report waits for" in task.log() and not page.exists()
        new, beyond = submit(3, 4, until)
        assert new.settle() == ("COMPLETED", 0, 0), new.log()
        assert beyond.settle() == ("FAILED", 0, 2) and "no run of index 4" in beyond.log()
    assert "beta5.5_r1" in page.read_text()
    assert_all_undisturbed(scan, until)
