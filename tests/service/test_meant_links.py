"""A job runs on the links that it is meant for, and says which those were."""

import pytest
from harness import (
    CANCELLED,
    FOREVER,
    INVALID_PARAMS,
    SYSTEM,
    WRONG_STATE,
    quenched,
    request,
    two_flavour,
)
from workflow_support import await_start, block, codes, keyed, pipelined, results, singly

LINK_JOBS = [
    ("measure.gauge", {}),
    ("measure.flow", {"steps": 1}),
    ("measure.logdet", {"quark": "light"}),
    ("measure.pion", {"quark": "light", "tolerance": 1e-3}),
    ("measure.spectrum", {"quark": "light", "tolerance": 0.1}),
    ("measure.sign", {"quark": {"kappa": 0.1, "csw": 0}}),
    ("force.compute", {"term": "gauge", "into": "f"}),
    ("field.save", {"name": "links", "file": "links.npy"}),
    ("field.dot", {"a": "links", "b": "links"}),
]
SAVE = ("gauge.save", {"file": "saved.nersc"})
RUN = ("hmc.run", {"until": 3})


def where(result):
    return result["trajectory"], result["open"]


def test_results_state_their_links_and_guards_check_them(hmcd):
    daemon = hmcd.serve(two_flavour(lattice=[2, 2, 2, 4]), ranks=2)
    daemon.call("hmc.run", until=1)
    assert {where(r) for r in results(singly(daemon, [*LINK_JOBS, SAVE]))} == {(1, False)}
    for method, params in [*LINK_JOBS, SAVE]:
        assert "trajectory 2" in daemon.refusal(WRONG_STATE, method, **params, trajectory=2)
        assert where(daemon.call(method, **params, trajectory=1)) == (1, False)

    assert "the next is 2" in daemon.refusal(WRONG_STATE, "md.begin", trajectory=1)
    assert where(daemon.call("md.begin", trajectory=2)) == (2, True)
    assert {where(r) for r in results(singly(daemon, LINK_JOBS))} == {(2, True)}
    assert where(daemon.call(SAVE[0], **SAVE[1], trajectory=1)) == (1, False)
    daemon.refusal(WRONG_STATE, "measure.gauge", trajectory=1)

    daemon.call("gauge.load", file="saved.nersc", into="old")
    assert "trajectory" not in daemon.call("measure.gauge", gauge="old")
    assert "named" in daemon.refusal(INVALID_PARAMS, "measure.gauge", gauge="old", trajectory=1)


def obstruct_configurations(daemon):
    (daemon.dir / "configs").rmdir()
    (daemon.dir / "configs").touch()


@pytest.mark.parametrize("send", [pipelined, singly])
def test_jobs_after_a_failed_run(hmcd, send):
    daemon = hmcd.serve(quenched(save={"every": 2}))
    obstruct_configurations(daemon)
    jobs = keyed([RUN, SAVE, ("measure.gauge", {}), ("md.begin", {})], "k")
    assert codes(send(daemon, jobs))[1:] == [WRONG_STATE] * 3
    assert len(daemon.history) == 2 and not (hmcd.folder / "saved.nersc").exists()
    # The same holds for the job alone, and after a restart.
    daemon.kill()
    (daemon.dir / "configs").unlink()
    daemon = hmcd.serve(quenched(save={"every": 2}))
    assert codes(send(daemon, jobs[1:3])) == [WRONG_STATE] * 2
    assert [where(r) for r in results(send(daemon, jobs))[1:3]] == [(3, False)] * 2


@pytest.mark.parametrize("running", [False, True])
def test_jobs_behind_a_cancelled_run(hmcd, running):
    daemon = hmcd.serve(quenched())
    first = None if running else block(daemon)
    run = daemon.submit("hmc.run", until=FOREVER)
    behind = [daemon.submit("measure.gauge"), daemon.submit(SAVE[0], **SAVE[1], key="save")]
    apart = daemon.submit("field.create", name="x")
    await_start(daemon, first or run)
    assert daemon.call("job.cancel", job=run)["error"]["code"] == CANCELLED
    daemon.call("job.cancel", job=first or run)
    assert [daemon.outcome(job)["error"]["code"] for job in behind] == [WRONG_STATE] * 2
    assert daemon.outcome(apart)["state"] == "done"
    daemon.refusal(WRONG_STATE, SAVE[0], **SAVE[1], key="save")

    # The workflow now asks for an earlier trajectory.
    until = daemon.call("status")["trajectory"] + 1
    daemon.call("hmc.run", until=until)
    assert where(daemon.call(SAVE[0], **SAVE[1], key="save")) == (until, False)


def test_a_failed_run_still_counts_after_a_restart(hmcd):
    daemon = hmcd.serve(quenched(save={"every": 2}))
    obstruct_configurations(daemon)
    assert codes(singly(daemon, keyed([RUN], "run"))) != [None]
    daemon.kill()
    (daemon.dir / "configs").unlink()
    daemon = hmcd.serve(quenched(save={"every": 2}))
    assert "trajectory 3" in daemon.refusal(WRONG_STATE, SAVE[0], **SAVE[1], key="save")


def test_a_cancelled_save_is_still_meant_for_its_links(hmcd):
    daemon = hmcd.serve(quenched())
    blocker, save = block(daemon), daemon.submit(SAVE[0], **SAVE[1], key="save")
    run = daemon.submit(RUN[0], **RUN[1])
    for job in (save, blocker):
        daemon.call("job.cancel", job=job)
    daemon.outcome(run)
    assert "trajectory 0" in daemon.refusal(WRONG_STATE, SAVE[0], **SAVE[1], key="save")


def test_a_failed_save_keeps_the_chain_on_its_links(hmcd):
    daemon = hmcd.serve(quenched())
    jobs = keyed([RUN, ("gauge.save", {"file": "out/3.nersc"}), ("hmc.run", {"until": 5})], "k")
    replies = pipelined(daemon, jobs)
    assert codes(replies)[1] in (INVALID_PARAMS, SYSTEM) and codes(replies)[2] == WRONG_STATE
    (hmcd.folder / "out").mkdir()
    assert where(results(pipelined(daemon, jobs))[1]) == (3, False)


def test_a_save_that_is_too_late_is_refused(hmcd):
    daemon = hmcd.serve(quenched())
    daemon.call("hmc.run", until=5)
    for send in (singly, pipelined):
        assert codes(send(daemon, [RUN, *keyed([SAVE], "k")])) == [None, WRONG_STATE]
    daemon.call("hmc.run", until=6)
    assert "trajectory 3" in daemon.refusal(WRONG_STATE, SAVE[0], **SAVE[1], key="k.0")
    assert where(daemon.call(SAVE[0], **SAVE[1], key="another")) == (6, False)


def test_a_keyed_measurement_does_not_see_another_clients_proposal(hmcd):
    daemon = hmcd.serve(quenched())
    closed = daemon.call("measure.gauge")
    jobs = [("md.begin", {}), ("md.drift", {"dt": 0.3}), ("measure.gauge", {"key": "own"})]
    proposal = results(pipelined(daemon, jobs))[-1]
    assert where(proposal) == (1, True)
    assert "open trajectory 1" in daemon.refusal(WRONG_STATE, "measure.gauge", key="other")
    assert daemon.call("measure.gauge", key="wanted", open=True) == proposal
    daemon.call("md.end", decision="discard")
    assert daemon.call("measure.gauge", key="other") == closed
    assert daemon.call("measure.gauge", key="own") == closed


def test_a_pool_of_connections_drives_one_chain(hmcd):
    daemon = hmcd.serve(quenched())
    with daemon.connect() as client:
        for until in (1, 3):
            client.exchange(request("hmc.run", until=until))
            daemon.call("hmc.run", until=until + 1)
            reply = client.exchange(request("measure.gauge", key=f"{until}"))
            assert where(reply["result"]) == (until + 1, False)
