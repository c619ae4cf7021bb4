"""The Python package's launch(): starting a daemon, and leaving no process behind."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import BACKEND, BIN, FOREVER, quenched, two_flavour, wait_for
from python_support import ENVIRONMENT, ctrl_c, launch, package


def processes(folder):
    """Returns the processes whose command line names `folder`."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if bytes(folder) in file.read_bytes():
                found.append(int(file.parent.name))
    return found


def rank_0(dir):
    return json.loads((dir / "endpoint.json").read_text())["pid"]


@pytest.mark.parametrize("grid", [(1, 1, 1, 1), (1, 2, 1, 1)])
def test_launch_serves_and_stops_with_a_checkpoint(tmp_path, grid):
    run, log = tmp_path / "a run", tmp_path / "log"
    with launch(quenched(lattice=np.full(4, 4)), run, grid=grid, log=log) as client:
        assert tuple(client.call("status")["grid"]) == grid
        private = Path(json.loads((run / "endpoint.json").read_text())["socket"]).parent
        client.submit("hmc.run", until=FOREVER)
        client.close()
        with package.connect(run) as other:
            wait_for(lambda: other.call("status")["trajectory"])
    assert not processes(run) and not processes(private) and not private.exists()
    stored = json.loads((run / "checkpoint.json").read_text())["trajectory"]
    assert stored > 0 and f"stopped at trajectory {stored}\n" in log.read_text()


def test_launch_finds_the_binary_and_takes_a_launcher(tmp_path):
    (file := tmp_path / "ensemble.json").write_text(json.dumps(quenched()))
    (launcher := tmp_path / "launcher").write_text('echo "asked for $1 $2"; shift 2; "$@"')
    nowhere = {**ENVIRONMENT, "HMCD_BIN": "", "PATH": str(tmp_path)}
    for options in (
        {"env": {**nowhere, "PATH": f"{BIN}:{os.defpath}"}},
        {"env": nowhere, "binary": BIN / "hmcd"},
        {"launcher": f"sh {launcher}", "log": tmp_path / "log"},
    ):
        with launch(file, tmp_path / "run", **options) as client:
            assert client.call("status")["ranks"] == 1
    assert "asked for -n 1" in (tmp_path / "log").read_text()

    for options, words in (
        ({"env": nowhere}, "hmcd is not on the PATH"),
        ({"binary": tmp_path}, "hmcd is not a program"),
        ({"launcher": [tmp_path / "absent"]}, "cannot run .*absent"),
        ({"launcher": "sh -c 'echo no slots; exit 9'"}, "exit status 9.*no slots"),
        ({"launcher": "sh -c 'sleep 999; :'", "start_timeout": 0.1}, "does not serve after"),
    ):
        with pytest.raises(package.LaunchError, match=words), launch(file, tmp_path, **options):
            pytest.fail("it started")
    assert not processes(tmp_path)


@pytest.mark.parametrize("ranks", [1, 2])
def test_launch_tells_why_it_failed(tmp_path, ranks):
    (log := tmp_path / "log").write_text("hmcd: error: of an earlier launch\n")
    with pytest.raises(package.LaunchError) as raised:
        with launch(quenched(gauge={"betta": 6}), tmp_path / "run", ranks=ranks, log=log):
            pytest.fail("it started")
    assert re.fullmatch(r'hmcd did not start \(exit status 2\): .*"betta".*', str(raised.value))
    assert not processes(tmp_path)


def test_launch_is_not_fooled_by_another_daemon(module_hmcd, tmp_path):
    daemon = module_hmcd.serve(two_flavour())
    with pytest.raises(package.LaunchError, match="another hmcd is running"):
        with launch(two_flavour(), daemon.dir):
            pytest.fail("it started")
    shutil.copy(daemon.dir / "endpoint.json", tmp_path)
    with launch(quenched(name="mine"), tmp_path) as client:
        assert client.call("status")["name"] == "mine"
    assert daemon.call("status")["state"] == "idle"


@pytest.mark.parametrize("ranks", [1, 2])
def test_launch_kills_a_daemon_that_hangs(tmp_path, ranks):
    with pytest.raises(KeyboardInterrupt):
        with launch(quenched(), tmp_path, ranks=ranks, stop_timeout=0.1):
            os.kill(rank_0(tmp_path), signal.SIGSTOP)
            raise KeyboardInterrupt
    assert not processes(tmp_path)


def test_ctrl_c_while_stopping_kills(tmp_path):
    with contextlib.ExitStack() as block:
        block.enter_context(launch(quenched(), tmp_path, stop_timeout=None))
        os.kill(rank_0(tmp_path), signal.SIGSTOP)
        with ctrl_c():
            block.close()
    assert not processes(tmp_path)


def test_launch_tells_of_a_death(tmp_path):
    with pytest.raises(package.DisconnectedError, match="died.*exit status -9"):
        with launch(quenched(), tmp_path) as client:
            os.kill(rank_0(tmp_path), signal.SIGKILL)
            client.call("hmc.run", until=FOREVER)


def test_launch_tells_of_a_failed_last_checkpoint(tmp_path):
    with pytest.raises(package.LaunchError, match="failed to stop.*checkpoint"):
        with launch(quenched(), tmp_path) as client:
            shutil.rmtree(tmp_path / "checkpoints")
            client.submit("hmc.run", until=FOREVER)
            wait_for(lambda: client.call("status")["trajectory"])


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_daemon_goes_when_python_is_killed(tmp_path, ranks):
    script = f"""
import os, hmcd
with hmcd.launch({quenched()}, {str(tmp_path / "run")!r}, ranks={ranks}, backend={BACKEND!r}):
    print(open("run/endpoint.json").read(), flush=True)
    os.kill(os.getpid(), 9)
"""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, stdout=subprocess.PIPE)
    assert done.returncode == -signal.SIGKILL
    private = Path(json.loads(done.stdout)["socket"]).parent
    wait_for(lambda: not processes(tmp_path) and not private.exists())
