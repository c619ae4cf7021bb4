"""Jobs between the trajectories of --until."""

import pytest
from harness import FOREVER, STOPPING, WRONG_STATE, quenched, stored_chain, wait_for
from workflow_support import block, keyed, leapfrog_by_fields, pipelined, results


@pytest.mark.parametrize("ranks", [1, 2])
def test_jobs_run_between_trajectories_and_change_nothing(hmcd, ranks):
    daemon = hmcd.serve(quenched(), "--until", FOREVER, ranks=ranks)
    own = daemon.call("job.list")["jobs"][0]["job"]
    seen = []
    for number in range(3):
        daemon.reach(len(daemon.history) + 1)
        seen.append(daemon.call("measure.gauge", key=f"{number}"))
    assert daemon.call("job.cancel", job=own)["state"] == "cancelled"
    history = daemon.exits(0).history
    assert seen[0]["trajectory"] < seen[1]["trajectory"] < seen[2]["trajectory"]
    assert all(history[m["trajectory"] - 1]["checksum"] == m["checksum"] for m in seen)
    whole = hmcd.run(quenched(), len(history), dir="whole")
    assert stored_chain(daemon.dir) == stored_chain(whole.dir)


def test_settings_and_manual_trajectories(hmcd):
    daemon = hmcd.serve(quenched(), "--until", FOREVER)
    last = daemon.call("hmc.configure", settings={"trajectory": {"length": 0.2}})["trajectory"]
    daemon.reach(last + 1)
    jobs = leapfrog_by_fields()
    begun = results(pipelined(daemon, jobs[:3]))[0]["trajectory"]
    assert daemon.call("measure.gauge")["trajectory"] == begun
    assert results(pipelined(daemon, jobs[3:]))[-1]["trajectory"] == begun
    daemon.reach(begun + 1)
    history = daemon.stop().history
    assert history[last]["settings"]["trajectory"]["length"] == 0.2
    assert [record["trajectory"] for record in history if record["manual"]] == [begun]


def test_a_keyed_trajectory_is_sent_whole_while_the_chain_runs(hmcd):
    daemon = hmcd.serve(quenched(), "--until", FOREVER)
    for number in range(3):
        daemon.reach(daemon.call("status")["trajectory"] + 2)
        jobs = keyed([*leapfrog_by_fields(), ("measure.gauge", {})], number)
        *_, record, measured = results(pipelined(daemon, jobs))
        assert record["manual"] and measured["trajectory"] == record["trajectory"]


def test_a_save_for_a_trajectory_that_the_run_has_passed(hmcd):
    daemon = hmcd.serve(quenched(), "--until", FOREVER)
    until = daemon.call("status")["trajectory"] + 5
    daemon.call("hmc.run", until=until)
    daemon.reach(until + 1)
    daemon.refusal(WRONG_STATE, "gauge.save", file="late", key="save")
    assert daemon.call("gauge.save", file="any", key="any", open=False)["trajectory"] > until


def test_a_dead_driver_does_not_hold_the_chain_for_ever(hmcd, clock):
    daemon = hmcd.serve(quenched(), "--until", FOREVER, "--stall", "0:05:00", **clock.options)
    begun = daemon.call("md.begin")["trajectory"]

    def is_discarded_later():
        clock.advance(301)
        return "is discarded so that --until can go on" in daemon.log

    wait_for(is_discarded_later)
    daemon.reach(begun)
    daemon.refusal(WRONG_STATE, "md.end")
    assert not any(record["manual"] for record in daemon.stop().history)


def test_until_is_a_ceiling_for_a_stored_run_and_the_jobs_behind_it(hmcd):
    daemon = hmcd.serve(quenched())
    jobs = [("hmc.run", {"until": 9, "async": True}), ("measure.gauge", {"async": True})]
    run, measure = [r["job"] for r in results(pipelined(daemon, [*jobs, ("shutdown", {})]))[:2]]
    assert daemon.exits(0).history == []
    for until in (3, 3, 5):
        assert len(hmcd.run(quenched(), until, ranks=2).history) == until
    assert len(hmcd.run(quenched(), 12).history) == 12
    daemon = hmcd.serve(quenched())
    assert daemon.outcome(measure)["result"]["trajectory"] == 9
    assert daemon.job(run)["state"] == "done"


@pytest.mark.parametrize(
    ("job", "code"), [(("md.begin", {}), WRONG_STATE), (("hmc.run", {"until": 3}), STOPPING)]
)
def test_until_is_a_ceiling_for_new_jobs(hmcd, job, code):
    # A stored job keeps the daemon up until the client is there.
    daemon = hmcd.serve(quenched())
    blocker = block(daemon)
    daemon.kill()
    daemon = hmcd.serve(quenched(), "--until", 2)
    replies = pipelined(daemon, [("hmc.run", {"until": 2}), job, ("job.cancel", {"job": blocker})])
    assert replies[1]["error"]["code"] == code and "--until" in replies[1]["error"]["message"]
    assert len(daemon.exits(0).history) == 2
