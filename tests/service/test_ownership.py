"""One daemon owns a run, and clients reach only that one: after purges, copies and colleagues."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from cluster_support import contents
from harness import (
    BIN,
    ENVIRONMENT,
    ROOT,
    TIMEOUT,
    Launcher,
    quenched,
    request,
    run_program,
    wait_for,
)

LOCKS = ["hmcd.lock", "hmcd.record.lock"]


def is_locked(path):
    with path.open("r+") as file:
        try:
            (fcntl.flock if path.name == "hmcd.lock" else fcntl.lockf)(
                file, fcntl.LOCK_EX | fcntl.LOCK_NB
            )
        except OSError:
            return True
    return False


def test_a_purge_does_not_let_a_second_daemon_in(hmcd):
    daemon = hmcd.serve(quenched(), "--until", 10**9)
    daemon.reach(3)
    # The daemon is suspended, so that it cannot mend anything first.
    os.kill(pid := daemon.endpoint["pid"], signal.SIGSTOP)
    for name in [*LOCKS, "endpoint.json", "hmcd.sock"]:
        (daemon.dir / name).unlink()
    before = contents(daemon.dir)
    assert "another hmcd" in hmcd.launch(quenched(), "--socket", "other").failure(1)
    assert contents(daemon.dir) == before
    os.kill(pid, signal.SIGCONT)
    wait_for(lambda: all((daemon.dir / n).exists() and is_locked(daemon.dir / n) for n in LOCKS))


def test_the_files_that_nothing_rewrites_stay_young(hmcd):
    daemon = hmcd.serve(quenched())
    paths = [daemon.dir / name for name in [*LOCKS, "endpoint.json", "hmcd.sock", "chain.jsonl"]]
    for path in paths:
        os.utime(path, (0, 0))
    wait_for(
        lambda: all(min(p.stat().st_mtime, p.stat().st_atime) > time.time() - 600 for p in paths)
    )


def test_a_daemon_that_has_lost_its_run_leaves_it_alone(hmcd, file_system):
    """Without flock, as between two hosts, the lock files are all that there is."""
    file_system.fail("no-flock")
    first = hmcd.serve(quenched(), "--socket", "first", **file_system.options)
    with first.connect() as client:
        os.kill(pid := first.endpoint["pid"], signal.SIGSTOP)
        client.send(request("hmc.run", until=5))
        for name in LOCKS:
            (first.dir / name).unlink()
        second = hmcd.serve(quenched(), **file_system.options)
        second.call("hmc.run", until=2)
        before = contents(second.dir)
        os.kill(pid, signal.SIGCONT)
        assert "lock files were removed" in first.failure(1)
    assert contents(second.dir) == before and second.call("hmc.run", until=3)["trajectory"] == 3


@pytest.mark.parametrize("lacking", ["no-flock", "no-fcntl"])
def test_one_kind_of_lock_suffices(hmcd, file_system, lacking):
    file_system.fail(lacking)
    daemon = hmcd.serve(quenched(), "--socket", "first", **file_system.options)
    assert "another hmcd" in hmcd.launch(quenched(), **file_system.options).failure(1)
    assert daemon.call("hmc.run", until=1)["trajectory"] == 1


def test_no_kind_of_lock_is_refused(hmcd, file_system):
    file_system.fail("no-flock")
    file_system.fail("no-fcntl")
    assert "neither kind of lock" in hmcd.launch(quenched(), **file_system.options).failure(1)


def python(script, *arguments):
    command = [sys.executable, "-c", f"import hmcd, sys\n{script}", *arguments]
    env = {**ENVIRONMENT, "PYTHONPATH": str(ROOT / "client")}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT)


def assert_unreachable(directory, cause):
    for words in (["stop"], ["--via", "env", "stop"], ["proxy"]):
        done = run_program("hmcctl", "--dir", directory, *words, stdin=subprocess.DEVNULL)
        assert done.returncode == 1 and cause in done.stderr, done.stderr
    assert cause in python("hmcd.connect(sys.argv[1]).call('shutdown')", directory).stderr


@pytest.mark.parametrize("flags", [[], ["--socket", "elsewhere"]], ids=["own", "elsewhere"])
def test_a_copy_does_not_lead_to_the_original(hmcd, flags):
    daemon = hmcd.serve(quenched(), *flags)
    daemon.call("hmc.run", until=1)
    subprocess.run(["cp", "-a", daemon.dir, hmcd.folder / "copy"], check=True)
    assert_unreachable(hmcd.folder / "copy", "copied from another run")
    hmcd.run(quenched(), 2, dir="copy")
    (hmcd.folder / "alias").symlink_to(daemon.dir)
    assert "trajectory 1" in run_program("hmcctl", "--dir", hmcd.folder / "alias", "status").stdout


def test_a_killed_run_does_not_lead_to_the_next_user_of_its_socket(hmcd):
    (killed := hmcd.serve(quenched(), "--socket", "s")).kill()
    other = hmcd.serve(quenched(), "--socket", "s", dir="other")
    assert_unreachable(killed.dir, "another one now has its socket")
    assert other.call("status")["state"] == "idle"


def test_a_directory_with_a_latin_1_name(hmcd):
    name, fork = os.fsdecode(b"M\xfcller"), hmcd.folder / os.fsdecode(b"gr\xf6\xdfer")
    daemon = hmcd.launch(quenched(save={"every": 1}), dir=name)

    def hmcctl(*words):
        done = run_program("hmcctl", "--dir", daemon.dir, *words, errors="replace")
        assert done.returncode == 0, done.stderr

    hmcctl("--wait", int(TIMEOUT), "run", "--until", 2)
    socket = Path(daemon.endpoint["socket"])
    assert (
        python("print(hmcd.connect(sys.argv[1]).call('status')['trajectory'])", daemon.dir).stdout
        == "2\n"
    )
    for words in (["report", "--json"], ["replay", 2], ["fork", 2, fork], ["stop"]):
        hmcctl(*words)
    assert not socket.parent.exists()
    done = run_program(
        "hmcd", fork / "ensemble.json", "--dir", fork, "--until", 3, "--backend", "cpu"
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
@pytest.mark.parametrize("flags", [[], ["--socket", "s"]], ids=["own", "elsewhere"])
def test_a_colleague_goes_on_after_a_kill(flags):
    def as_user(uid):
        setpriv = ["setpriv", f"--reuid={uid}", "--regid=54321", "--clear-groups"]
        env = {"HOME": name, "TMPDIR": name, "OMPI_MCA_plm": "isolated"}
        # The build may lie where these users cannot reach it.
        own_copy = ["sh", "-c", 'shift; umask 002; exec ./hmcd "$@"', "sh"]
        return {"launcher": [*setpriv, "mpirun"], "wrapper": own_copy, "env": env}

    with tempfile.TemporaryDirectory() as name, Launcher(Path(name)) as hmcd:
        os.chmod(name, 0o777)
        shutil.copy(BIN / "hmcd", name)
        first = hmcd.launch(quenched(), "--until", 10**9, *flags, **as_user(54321))
        first.says("trajectory 2:")
        first.kill()
        assert len(hmcd.run(quenched(), 3, *flags, **as_user(54322)).history) == 3
