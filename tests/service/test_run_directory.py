"""Whatever is killed and whenever, the same command gives the same chain."""

import json
import os
import resource
import shutil
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    BACKEND,
    BUSY,
    DATA,
    ENVIRONMENT,
    FOREVER,
    LIGHT,
    STOPPING,
    SYSTEM,
    WRONG_STATE,
    go_back,
    process_state,
    quenched,
    read_records,
    request,
    run_program,
    stored_chain,
    two_flavour,
    wait_for,
)

SAVING = quenched(save={"every": 2})


def assert_undisturbed(hmcd, ensemble, until):
    resumed, whole = hmcd.run(ensemble, until), hmcd.run(ensemble, until, dir="undisturbed")
    assert stored_chain(resumed.dir) == stored_chain(whole.dir)
    assert not (resumed.dir / "superseded.jsonl").exists()
    assert len(list((resumed.dir / "checkpoints").iterdir())) <= 3


def test_torn_lines_and_a_missing_configuration_are_mended(hmcd):
    daemon = hmcd.run(SAVING, 2)
    (daemon.dir / "configs" / "test.2.nersc").unlink()
    for name, torn in [("history.jsonl", '{"format_version":1,"traj'), ("force.tsv", "gauge\t1.")]:
        with (daemon.dir / name).open("a") as log:
            log.write(torn)
    assert_undisturbed(hmcd, SAVING, 3)


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT])
def test_signal_to_one_rank_stops_all_with_work_left(hmcd, number):
    daemon = hmcd.serve(quenched(), "--until", FOREVER, ranks=2)
    daemon.reach(2)
    os.kill(daemon.other_rank(), number)
    daemon.exits(75)
    assert daemon.checkpoint["trajectory"] == len(daemon.history) >= 2


def launcher_forwards_signals():
    script = "trap 'echo forwarded; exit' USR1; echo ready; sleep 3 & wait"
    command = ["mpirun", "-n", "1", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=ENVIRONMENT) as launcher:
        launcher.stdout.readline()
        launcher.send_signal(signal.SIGUSR1)
        return b"forwarded" in launcher.stdout.read()


def test_signal_to_the_launcher(hmcd):
    if not launcher_forwards_signals():
        pytest.skip("this mpirun does not forward SIGUSR1, even to a shell")
    idle = hmcd.serve(quenched(), ranks=2)
    idle.process.send_signal(signal.SIGUSR1)
    assert not (idle.exits(0).dir / "endpoint.json").exists()

    busy = hmcd.serve(quenched(), ranks=2)
    with busy.connect() as client:
        client.send(request("hmc.run", until=FOREVER))
        busy.reach(1)
        busy.process.send_signal(signal.SIGUSR1)
        assert client.receive()["error"]["code"] == STOPPING
    busy.exits(75)


def test_idle_ranks_do_not_spin(hmcd):
    daemon = hmcd.serve(quenched(), ranks=2)

    def cpu_seconds():
        stats = [Path(f"/proc/{pid}/stat").read_text().split() for pid in daemon.ranks()]
        assert len(stats) == 2
        return sum(int(s[13]) + int(s[14]) for s in stats) / os.sysconf("SC_CLK_TCK")

    def uses_little_time():
        before = cpu_seconds()
        time.sleep(0.5)
        return cpu_seconds() - before < 0.1

    # A rank that spins never sleeps, however little time a busy machine gives it.
    for pid in daemon.ranks():
        wait_for(lambda: all(process_state(pid) == "S" for _ in range(20)))
    wait_for(uses_little_time)


@pytest.fixture(scope="module")
def begun(module_hmcd):
    return module_hmcd.run(two_flavour(warmup=1), 2)


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"lattice": [4, 4, 4, 8]}, "lattice"),
        ({"seed": 8}, "seed"),
        ({"start": "cold"}, "start"),
        ({"gauge": {"beta": 5.700000000000001}}, "gauge.beta"),
        ({"gauge": {"beta": 5.7, "action": "dbw2"}}, "gauge.c1 (or action)"),
        ({"quarks": []}, "quarks"),
        ({"quarks": [{**LIGHT, "stout": {"steps": 1, "rho": 0.1}}]}, "quarks[0].stout.steps"),
        ({"warmup": 5}, "warmup"),
    ],
)
def test_another_chain_is_refused(module_hmcd, begun, changes, key):
    before = stored_chain(begun.dir), begun.checkpoint
    assert key in module_hmcd.launch(two_flavour(**{"warmup": 1, **changes})).failure(2)
    assert (stored_chain(begun.dir), begun.checkpoint) == before


def test_new_settings_are_recorded_and_cut_records_superseded(hmcd):
    hmcd.run(quenched(), 1)
    old = hmcd.run(quenched(), 4).history
    longer = quenched(trajectory={"length": 0.2})
    daemon = hmcd.run(quenched(), 4)
    go_back(daemon.dir)
    hmcd.run(quenched(), 2)
    hmcd.run(longer, 3)
    assert "trajectory 4 came out differently" in hmcd.run(longer, 5).log
    assert read_records(daemon.dir / "superseded.jsonl") == old[2:]
    lengths = [record["settings"]["trajectory"]["length"] for record in daemon.history]
    assert lengths == [0.1, 0.1, 0.2, 0.2, 0.2]


def test_lost_files(hmcd):
    daemon = hmcd.run(quenched(), 2)
    os.truncate(daemon.dir / "force.tsv", 100)
    assert "force.tsv has 100 bytes" in hmcd.launch(quenched()).failure(2)
    (daemon.dir / "force.tsv").unlink()
    assert "force.tsv is gone" in hmcd.run(quenched(), 3).log
    assert (daemon.dir / "force.tsv").read_text().startswith("Force\t")

    newer = {**daemon.checkpoint, "format_version": 2}
    (daemon.dir / "checkpoint.json").write_text(json.dumps(newer))
    assert "format_version is 2" in hmcd.launch(quenched()).failure(2)
    (daemon.dir / "checkpoint.json").unlink()
    (daemon.dir / "checkpoints" / "previous.json").unlink()
    assert "no checkpoint.json" in hmcd.launch(quenched()).failure(2)
    assert len(daemon.history) == 3


@pytest.mark.parametrize("limit", [1000, 50_000], ids=["log", "checkpoint"])
def test_trajectory_that_cannot_be_stored_is_taken_back(hmcd, limit):
    daemon = hmcd.serve(SAVING, ranks=2)
    before = daemon.call("hmc.run", until=1)
    pid = daemon.endpoint["pid"]
    usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (limit, usual[1]))
    assert "File too large" in daemon.refusal(SYSTEM, "hmc.run", until=4)
    assert daemon.call("measure.gauge")["checksum"] == before["checksum"]
    assert len(daemon.history) == 1
    resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
    daemon.call("hmc.run", until=4)
    daemon.stop()
    assert_undisturbed(hmcd, SAVING, 4)


def test_one_daemon_per_directory_and_socket(hmcd):
    daemon = hmcd.serve(quenched())
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o600
    assert "another hmcd" in hmcd.launch(quenched()).failure(1)
    assert "in use" in hmcd.launch(quenched(), "--socket", daemon.socket, dir="other").failure(1)
    assert daemon.call("hmc.run", until=1)["trajectory"] == 1


def test_socket_option(hmcd):
    (hmcd.folder / "notes").write_text("mine")
    assert "not a socket" in hmcd.launch(quenched(), "--socket", "notes").failure(2)
    assert (hmcd.folder / "notes").read_text() == "mine"
    assert "too long" in hmcd.launch(quenched(), "--socket", "s" * 108).failure(2)

    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(hmcd.folder / "s"))
    daemon = hmcd.serve(quenched(), "--socket", "s")
    assert daemon.endpoint["socket"] == str(hmcd.folder / "s")
    assert not daemon.stop().socket.exists()


@pytest.mark.parametrize("flags", [[], ["--socket", "s"]], ids=["private", "relative"])
def test_deep_directory(hmcd, flags):
    hmcd.folder /= "deep " * 30
    hmcd.folder.mkdir()
    daemon = hmcd.serve(quenched(), *flags, dir="new/run")
    assert flags or stat.S_IMODE(daemon.socket.parent.stat().st_mode) == 0o700
    assert run_program("hmcctl", "--dir", daemon.dir, "stop").returncode == 0
    assert not daemon.exits(0).socket.exists()


def test_inspect_changes_nothing(hmcd):
    assert "no run" in hmcd.launch(quenched(), "--inspect", dir=".").failure(2)
    owner = hmcd.serve(quenched())
    last = owner.call("hmc.run", until=2)

    def files():
        return {path: path.stat().st_mtime_ns for path in owner.dir.rglob("*")}

    before = files()
    daemon = hmcd.serve(quenched(), "--inspect", ranks=2)
    assert daemon.call("measure.gauge")["checksum"] == last["checksum"]
    assert daemon.call("history")["records"] == owner.history
    assert "read-only" in daemon.refusal(WRONG_STATE, "hmc.run", until=3)
    daemon.call("md.begin")
    daemon.call("md.kick", dt=0.1)
    assert "read-only" in daemon.refusal(WRONG_STATE, "md.end")
    daemon.stop()
    assert files() == before


def test_long_history(hmcd):
    count = 100_000
    daemon = hmcd.run(quenched(), 1)
    line = (daemon.dir / "history.jsonl").read_text()
    with (daemon.dir / "history.jsonl").open("w") as history:
        for number in range(1, count + 1):
            history.write(line.replace('"trajectory":1,', f'"trajectory":{number},'))
    edited = {**daemon.checkpoint, "trajectory": count}
    edited["logs"]["history.jsonl"]["bytes"] = (daemon.dir / "history.jsonl").stat().st_size
    (daemon.dir / "checkpoint.json").write_text(json.dumps(edited))

    daemon = hmcd.serve(quenched())
    daemon.call("hmc.run", until=count + 1)

    def numbers(**bounds):
        return [record["trajectory"] for record in daemon.call("history", **bounds)["records"]]

    assert numbers(to=2) == [1, 2]
    assert numbers(**{"from": 54_321, "to": 54_323}) == [54_321, 54_322, 54_323]
    assert numbers(**{"from": count}) == [count, count + 1]
    assert numbers(**{"from": count + 2}) == numbers(**{"from": 9, "to": 8}) == []
    page = daemon.call("history")
    assert 1000 < len(page["records"]) == page["next"] - 1 < count
    with daemon.connect() as client:
        pages = client.exchange([request("history")] * 6)
    assert pages[0]["result"] == page and pages[-1]["error"]["code"] == BUSY
    (daemon.stop().dir / "history.jsonl").unlink()


def test_a_saved_configuration_is_never_overwritten(hmcd):
    ensemble = quenched(save={"every": 1})
    daemon = hmcd.run(ensemble, 2)
    first = stored_chain(daemon.dir)["configs"]
    go_back(daemon.dir)
    assert stored_chain(hmcd.run(ensemble, 2).dir)["configs"] == first

    go_back(daemon.dir)
    longer = {**ensemble, "trajectory": {**ensemble["trajectory"], "length": 0.11}}
    assert "test.2.nersc.superseded.1" in hmcd.run(longer, 2, ranks=2).log
    second = stored_chain(daemon.dir)["configs"]
    assert second["test.2.nersc.superseded.1"] == first["test.2.nersc"] != second["test.2.nersc"]


@pytest.mark.parametrize("name", ["run-format-1", "run-format-1-mobius", "run-format-1-stout"])
def test_a_run_directory_of_format_1_resumes(hmcd, name):
    stored = DATA / name
    shutil.copytree(stored, hmcd.folder / "run")
    daemon = hmcd.serve(json.loads((stored / "ensemble.json").read_text()), ranks=2)
    records = read_records(stored / "history.jsonl")
    assert len(records) == 2 and daemon.call("history")["records"] == records
    assert daemon.call("measure.gauge")["checksum"] == records[-1]["checksum"]
    daemon.call("hmc.run", until=3)
    assert daemon.history[:2] == records and daemon.history[2]["trajectory"] == 3
    assert (daemon.dir / "force.tsv").read_text().startswith((stored / "force.tsv").read_text())


def assert_continues(daemon, expected, tolerance=1e-8):
    found = [{key: record[key] for key in expected[0]} for record in daemon.history[2:]]
    assert [r["dh"] for r in found] == pytest.approx([r["dh"] for r in expected], abs=tolerance)
    # The release rounded otherwise, and its solver stopped elsewhere within the tolerance.
    if BACKEND == "cpu":
        inexact = {"dh": None, "checksum": None}
        assert [{**r, **inexact} for r in found] == [{**r, **inexact} for r in expected]


@pytest.mark.parametrize("name", sorted(path.name for path in DATA.glob("run-format-1*")))
def test_a_run_of_the_release_goes_on_as_the_release_would(hmcd, name):
    shutil.copytree(DATA / name, hmcd.folder / "run")
    daemon = hmcd.run(json.loads((DATA / name / "ensemble.json").read_text()), 4)
    expected = json.loads((DATA / "continued-runs.json").read_text())[name]
    # That run has a force tolerance of 1e-8, so its stored dH is itself 1e-8 from the exact one.
    assert_continues(daemon, expected, 3e-8 if name == "run-format-1-jobs" else 1e-8)


@pytest.mark.parametrize("name", ["warming", "loose", "onward"])
def test_the_rules_for_new_runs_leave_those_of_the_release_alone(hmcd, name):
    """One is in a warm-up that melts its field. One has none after a hot start, and tolerances
    beyond the limits. One started from its own configuration, and counts from 0."""
    stored = DATA / "release-starts"
    run = shutil.copytree(stored / name, hmcd.folder / "run")
    ensemble = json.loads((run / "ensemble.json").read_text())
    assert run_program("hmcd", run / "ensemble.json", "--check", "--dir", run).returncode == 0
    daemon = hmcd.serve(ensemble)
    daemon.call("hmc.configure", settings={"name": "renamed"})
    daemon.call("hmc.run", until=3)
    daemon.stop()
    expected = json.loads((stored / "continued.json").read_text())[name]
    # On another device, solves end elsewhere within their tolerance.
    assert_continues(hmcd.run(ensemble, 8), expected, 0.2 if name == "loose" else 1e-6)


def test_a_configuration_of_the_release_is_not_superseded_for_its_label(hmcd):
    run = shutil.copytree(DATA / "release-starts" / "loose", hmcd.folder / "run")
    go_back(run)
    daemon = hmcd.run(json.loads((run / "ensemble.json").read_text()), 2)
    same = (
        daemon.history[1]["checksum"]
        == read_records(DATA / "release-starts/loose/history.jsonl")[1]["checksum"]
    )
    assert bool(list(run.glob("configs/*.superseded.*"))) != same


def test_a_key_of_a_later_build_is_not_taken_for_damage(hmcd):
    daemon = hmcd.run(quenched(), 3)
    stored = daemon.checkpoint
    later = {**stored, "build": "9.0.0+0", "ensemble": {**stored["ensemble"], "qed": 0}}
    (daemon.dir / "checkpoint.json").write_text(json.dumps(later))
    message = hmcd.launch(quenched()).failure(2)
    assert "the build 9.0.0+0 wrote it" in message and 'unknown key "qed"' in message
    assert daemon.checkpoint == later and len(daemon.history) == 3
    assert not list(daemon.dir.glob("checkpoints/damaged.*"))

    # The same key under this build's name can only be damage, from which the run recovers.
    (daemon.dir / "checkpoint.json").write_text(json.dumps({**later, "build": stored["build"]}))
    assert len(hmcd.run(quenched(), 4).history) == 4
