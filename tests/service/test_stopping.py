"""Signals, time limits and stalls."""

import os
import signal
import subprocess
import time

import pytest
from harness import (
    BIN,
    ENVIRONMENT,
    FOREVER,
    STOPPING,
    endless,
    quenched,
    request,
    stored_chain,
    suspend,
    wait_for,
)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_sigterm_abandons_the_trajectory(hmcd, number):
    hmcd.run(quenched(), 2)
    daemon = hmcd.serve(endless(), ranks=2)
    before = stored_chain(daemon.dir)
    with daemon.connect() as client:
        client.send(request("hmc.run", until=3))
        wait_for(lambda: daemon.call("forces.stats")["terms"]["gauge"]["count"])
        os.kill(daemon.other_rank(), number)
        assert client.receive()["error"]["code"] == STOPPING
    assert stored_chain(daemon.exits(75).dir) == before


def test_sigusr1_completes_the_trajectory(hmcd):
    daemon = hmcd.serve(
        quenched(trajectory={"levels": [{"steps": 100}]}), "--until", FOREVER, ranks=2
    )
    wait_for(lambda: daemon.call("forces.stats")["terms"]["gauge"]["count"])
    os.kill(daemon.other_rank(), signal.SIGUSR1)
    assert daemon.exits(75).checkpoint["trajectory"] == len(daemon.history) >= 1


def test_walltime_with_work_left_and_without(hmcd, clock):
    # The watchdog would end a slow but orderly stop, so it all but sleeps here.
    clock.set_watchdog_speed(0.01)
    limit = ("--walltime", "1:00:00")
    busy = hmcd.serve(quenched(), "--until", FOREVER, *limit, ranks=2, **clock.options)
    stuck = hmcd.serve(endless(), "--until", 1, "--walltime", "1:0:0", dir="stuck", **clock.options)
    idle = hmcd.serve(quenched(), "--walltime", "0-1:00:00", dir="idle", **clock.options)
    busy.reach(2)
    wait_for(lambda: stuck.call("forces.stats")["terms"]["gauge"]["count"])
    clock.advance(3600)
    assert busy.exits(75).checkpoint["trajectory"] == len(busy.history)
    assert stuck.exits(75).history == [] and "time limit" in stuck.log
    assert not any("have not stopped" in daemon.log for daemon in (busy, stuck, idle.exits(0)))


def test_a_trajectory_that_would_not_fit_is_not_begun(hmcd):
    daemon = hmcd.run(quenched(), 1)
    path = daemon.dir / "checkpoint.json"
    (record,), seconds = daemon.history, daemon.checkpoint["pace"]["seconds"]
    beside = sum(record["phases"][phase]["seconds"] for phase in ("measure", "io"))
    assert seconds == pytest.approx(record["seconds"] - beside, rel=1e-9)
    path.write_text(path.read_text().replace(repr(seconds), "3700"))
    refused = hmcd.launch(quenched(), "--until", 2, "--walltime", "1:00:00").exits(75)
    assert "would not fit" in refused.log and len(refused.history) == 1
    stepping = hmcd.serve(quenched(), "--walltime", "1:00:00")
    stepping.refusal(STOPPING, "md.begin")
    stepping.exits(75)
    # Other ranks may be faster, so they try.
    hmcd.run(quenched(), 2, "--walltime", "1:00:00", ranks=2)


@pytest.mark.parametrize(
    ("printed", "seconds"),
    [
        ("8 0:30\\n7 1-02:03:04", 93784),
        ("7 2:03:04", 7384),
        ("7 13:04", 784),
        ("7 UNLIMITED", None),
        ("", None),
    ],
)
def test_the_limit_that_squeue_tells(hmcd, printed, seconds):
    (hmcd.folder / "squeue").write_text(f"#!/bin/sh\nprintf '{printed}\\n'\n")
    (hmcd.folder / "squeue").chmod(0o755)
    env = {"SLURM_JOB_ID": "7", "PATH": f"{hmcd.folder}:{ENVIRONMENT['PATH']}"}
    start = time.monotonic()
    status = hmcd.serve(quenched(), env=env).call("status")
    # hmcd leaves the batch script 10 s, and rounds down.
    left, elapsed = status["walltime_left"], time.monotonic() - start
    assert left is None if seconds is None else 0 <= seconds - 10 - left <= elapsed + 1
    assert bool(status["warnings"]) == (printed == "")


def test_the_earlier_limit_holds(hmcd):
    env = {"SLURM_JOB_END_TIME": str(int(time.time()) + 7200)}
    for walltime, seconds in [("1:00:00", 3600), ("3:00:00", 7190)]:
        daemon = hmcd.serve(quenched(), "--walltime", walltime, env=env)
        assert seconds - 120 < daemon.call("status")["walltime_left"] <= seconds
        daemon.stop()


@pytest.mark.parametrize("rank", [0, 1])
def test_a_stall_ends_the_run(hmcd, clock, rank):
    daemon = hmcd.serve(endless(), "--until", 1, "--stall", "0:01:00", ranks=2, **clock.options)
    suspend(daemon.other_rank() if rank else daemon.endpoint["pid"])
    clock.set_watchdog_speed(100)
    assert "stalled" in daemon.exits(1).log


def test_neither_a_long_trajectory_nor_idling_is_a_stall(hmcd, clock):
    daemons = [
        hmcd.serve(endless(), "--stall", "0:01:20", *flags, dir=name, ranks=2, **clock.options)
        for name, flags in [("idle", []), ("busy", ["--until", 1])]
    ]
    # Nothing is to happen, so there is no event to wait for. The watchdog counts 100 s.
    clock.set_watchdog_speed(20)
    time.sleep(5)
    assert [daemon.call("status")["state"] for daemon in daemons] == ["idle", "running"]


@pytest.mark.parametrize("rank", [0, 1])
def test_the_time_limit_holds_though_a_rank_is_stopped(hmcd, clock, rank):
    flags = ("--until", FOREVER, "--walltime", "1:00:00")
    daemon = hmcd.serve(quenched(), *flags, ranks=2, **clock.options)
    suspend(daemon.other_rank() if rank else daemon.endpoint["pid"])
    clock.advance(3600)
    assert "the ranks have not stopped" in daemon.exits(75).log
    hmcd.run(quenched(), 1)


@pytest.mark.parametrize("flags", [[], ["--until", FOREVER]], ids=["idle", "busy"])
def test_status_shows_a_stall_while_it_lasts(hmcd, clock, flags):
    daemon = hmcd.serve(quenched(), *flags, ranks=2, **clock.options)
    suspend(pid := daemon.other_rank())
    clock.set_watchdog_speed(10)
    wait_for(lambda: daemon.call("status")["stalled_seconds"] >= 5)
    clock.set_watchdog_speed(1)
    assert "stalled; hmcd exits at 600 s" in daemon.call("status")["warnings"][-1]
    os.kill(pid, signal.SIGCONT)
    wait_for(lambda: daemon.call("status")["stalled_seconds"] == 0)
    assert daemon.call("status")["warnings"] == []


def test_hmcctl_says_when_rank_0_does_not_answer(hmcd):
    daemon = hmcd.serve(quenched())
    suspend(pid := daemon.endpoint["pid"])
    command = [BIN / "hmcctl", "--dir", daemon.dir, "status"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as asking:
        warning = asking.stderr.readline()
        os.kill(pid, signal.SIGCONT)
        assert b"does not answer" in warning and b"idle" in asking.stdout.read()
