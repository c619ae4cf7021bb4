"""A single delay does not make hmcd expect slow trajectories or checkpoints afterwards."""

import json
import os
import signal

import pytest
from cluster_support import FileSystem
from harness import quenched, suspend, wait_for


@pytest.mark.parametrize("pauses", [1, 3])
def test_a_suspension_is_not_taken_for_the_pace(hmcd, clock, pauses):
    daemon = hmcd.serve(quenched(trajectory={"levels": [{"steps": 500}]}), **clock.options)

    def kicks():
        return daemon.call("forces.stats")["terms"]["gauge"]["count"]

    job = daemon.submit("hmc.run", until=1)
    for _ in range(pauses):
        wait_for(lambda before=kicks(): kicks() > before + 1)
        suspend(pid := daemon.endpoint["pid"])
        clock.advance(3600 // pauses)
        os.kill(pid, signal.SIGCONT)
    daemon.outcome(job)
    # A record's seconds lack a pause that falls between two phases.
    pace = daemon.stop().checkpoint["pace"]["seconds"]
    assert pace <= daemon.history[0]["seconds"] % (3600 // pauses)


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
    # Three times the delay of 10 minutes would leave no time.
    hmcd.run(quenched(save={"every": 1}), 2, "--walltime", "0:39:00", **disk.options)
