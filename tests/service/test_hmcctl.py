"""The command-line client."""

import json
import os
import pty
import subprocess

import pytest
from harness import BIN, FOREVER, TIMEOUT, quenched, run_program, two_flavour


def hmcctl(*arguments, status=0):
    result = run_program("hmcctl", *arguments)
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def test_a_session(hmcd):
    daemon = hmcd.serve(two_flavour(warmup=1), ranks=2)
    shown = hmcctl("--dir", daemon.dir, "run", "--until", 2)
    first, second = shown.splitlines()[:2]
    assert "warm-up" in first and f"{daemon.history[1]['plaquette']:.8f}" in second
    assert daemon.history[1]["checksum"] in shown and "\033" not in shown

    result = json.loads(hmcctl("run", "--json", "--until=3", "--socket", daemon.socket))
    assert result["checksum"] == daemon.history[2]["checksum"]
    assert "trajectory 3\n" in hmcctl("status", "--dir", daemon.dir)
    table = [line.split() for line in hmcctl("--dir", daemon.dir, "forces").splitlines()]
    assert [row[0] for row in table] == ["term", "gauge", "light.logdet", "light.0"]
    stats = json.loads(hmcctl("--dir", daemon.dir, "--json", "forces"))
    assert stats == daemon.call("forces.stats")

    call = ["--dir", daemon.dir, "call", "measure.logdet"]
    logdet = daemon.call("measure.logdet", quark="light")
    assert json.loads(hmcctl(*call, '{"quark": "light"}')) == logdet
    assert 'missing key "quark"' in hmcctl(*call, status=2)
    assert "column 2" in hmcctl(*call, "{quark}", status=2)
    assert "singular" in hmcctl(*call, '{"quark": {"mass": -4, "csw": 0}}', status=3)

    assert hmcctl("--dir", daemon.dir, "stop") == "stopped\n"
    assert "stopped at trajectory 3" in daemon.log
    assert "no daemon is running" in hmcctl("--dir", daemon.dir, "status", status=1)
    daemon.exits(0)


def test_progress_bar_and_a_daemon_that_stops_first(hmcd):
    daemon = hmcd.serve(quenched())
    screen, terminal = pty.openpty()
    command = [BIN / "hmcctl", "--dir", daemon.dir, "run", "--until", str(FOREVER)]
    with subprocess.Popen(command, stdout=terminal, stderr=subprocess.PIPE) as client:
        os.close(terminal)
        shown = b""
        while b" left" not in shown:
            shown += os.read(screen, 1 << 16)
        os.close(screen)
        daemon.stop()
        assert client.wait(TIMEOUT) == 75 and b"stopping" in client.stderr.read()
    assert b"\r\033[K[" in shown and b"/%d" % FOREVER in shown


def test_daemon_that_crashed(hmcd):
    daemon = hmcd.serve(quenched())
    daemon.kill()
    assert "no daemon answers" in hmcctl("--dir", daemon.dir, "status", status=1)
    hmcd.launch(quenched())
    assert "idle" in hmcctl("--dir", daemon.dir, "--wait", TIMEOUT, "status")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "usage"),
        (["status"], "--dir"),
        (["--dir", "run", "stauts"], 'did you mean "status"'),
        (["--dir", "run", "top"], "not supported"),
        (["--dir", "run", "run"], "--until"),
        (["--dir", "run", "run", "--until", "ten"], "ten"),
        (["--dir", "run", "call"], "too few"),
        (["help", "md.kik"], 'did you mean "md.kick"'),
    ],
)
def test_bad_arguments(arguments, cause):
    assert cause in hmcctl(*arguments, status=2)


def test_help_needs_no_daemon():
    assert "measure.pion" in hmcctl("help")
    assert "default 1e-12" in hmcctl("help", "measure.pion")
    assert "max_iterations" in hmcctl("help", "ensemble")
    for program in ("hmcd", "hmcctl"):
        assert "--dir" in run_program(program, "--help").stdout
        assert run_program(program, "--version").stdout.startswith(f"{program} ")


def test_client_does_not_load_mpi():
    libraries = subprocess.check_output(["ldd", BIN / "hmcctl"], text=True)
    assert "libcjson" in libraries and "libmpi" not in libraries
