"""One delay costs its own time, and neither the rest of the allocation nor later ones."""

import json
import os
import signal
import time

import pytest
from cluster_support import FileSystem
from harness import quenched, wait_for


@pytest.mark.parametrize("pauses", [1, 3])
def test_a_suspension_is_not_taken_for_the_pace(hmcd, pauses):
    daemon = hmcd.serve(quenched(trajectory={"levels": [{"steps": 200}]}))
    job = daemon.submit("hmc.run", until=1)
    kicks = 0
    for _ in range(pauses):
        wait_for(lambda n=kicks: daemon.call("forces.stats")["terms"]["gauge"]["count"] > n + 1)
        kicks = daemon.call("forces.stats")["terms"]["gauge"]["count"]
        os.kill(pid := daemon.endpoint["pid"], signal.SIGSTOP)
        time.sleep(6 / pauses)
        os.kill(pid, signal.SIGCONT)
    daemon.outcome(job)
    assert daemon.stop().checkpoint["pace"]["seconds"] < max(daemon.history[0]["seconds"] - 5.5, 3)


def pretend_a_slow_node(daemon):
    delayed = {**daemon.checkpoint, "pace": {**daemon.checkpoint["pace"], "seconds": 3700}}
    (daemon.dir / "checkpoint.json").write_text(json.dumps(delayed))


def test_one_slow_trajectory_among_others_blocks_no_start(hmcd):
    pretend_a_slow_node(hmcd.run(quenched(), 2))
    hmcd.run(quenched(), 3, "--walltime", "1:00:00")


def test_the_third_start_tries_whatever_the_pace(hmcd):
    pretend_a_slow_node(hmcd.run(quenched(), 1))
    for _ in range(2):
        hmcd.launch(quenched(), "--until", 2, "--walltime", "1:00:00").exits(75)
    assert hmcd.run(quenched(), 2, "--walltime", "1:00:00").checkpoint["pace"]["starts"] == 0


@pytest.mark.parametrize("access", ["write", "read"])
def test_one_slow_checkpoint_is_not_allowed_for(hmcd, access):
    if access == "read":
        hmcd.run(quenched(), 1)
    disk = FileSystem(hmcd.folder)
    disk.fail("held-up")
    # Three times the delay would leave no time.
    hmcd.run(quenched(save={"every": 1}), 2, "--walltime", "0:00:24", **disk.options)
