"""A job's key holds for as long as the run lasts."""

import sqlite3

import pytest
from harness import INVALID_PARAMS, WRONG_STATE, quenched, stored_chain
from workflow_support import keyed, leapfrog_by_fields, pipelined, results, singly

SMALL = quenched(lattice=[2, 2, 2, 2])
IN_MEMORY = 8192


def send(daemon, jobs):
    return [
        result
        for start in range(0, len(jobs), 1000)
        for result in results(pipelined(daemon, jobs[start : start + 1000]))
    ]


def long_trajectory(prefix, drifts, decision="metropolis"):
    jobs = [("md.begin", {}), *[("md.drift", {"dt": 1e-6})] * drifts]
    return keyed([*jobs, ("md.end", {"decision": decision})], prefix)


def archived(daemon):
    with sqlite3.connect(f"file:{daemon.dir}/keys.sqlite?immutable=1", uri=True) as database:
        return database.execute("SELECT count(*) FROM jobs").fetchone()[0]


def test_old_keys_hold_in_the_archive(hmcd):
    daemon = hmcd.serve(SMALL)
    jobs = [("hmc.run", {"until": 1}), ("gauge.save", {"file": "1.nersc"}), ("measure.gauge", {})]
    jobs = keyed([*jobs, ("field.create", {"name": "x"})], "first")
    for trajectory in range(2, 12):
        jobs += long_trajectory(trajectory, 1000)
    first = send(daemon, jobs)
    saved, chain = (hmcd.folder / "1.nersc").read_bytes(), stored_chain(daemon.dir)
    assert archived(daemon) > 4000
    assert len((daemon.dir / "jobs.jsonl").read_text().splitlines()) < IN_MEMORY
    for _ in range(2):
        assert send(daemon, jobs) == first and "x" in daemon.call("field.list")["fields"]
        assert daemon.job(3)["result"] == first[2]
        assert daemon.submit("measure.gauge", key="first.2") == 3
        assert "other parameters" in daemon.refusal(INVALID_PARAMS, "hmc.check", key="first.2")
        daemon.kill()
        daemon = hmcd.serve(SMALL)
    assert (hmcd.folder / "1.nersc").read_bytes() == saved and stored_chain(daemon.dir) == chain

    daemon.stop()
    archive = daemon.dir / "keys.sqlite"
    for damage, status in [(b"not a database" * 100, 1), (b"", 2)]:
        archive.write_bytes(damage)
        assert "keys.sqlite" in hmcd.launch(SMALL).failure(status)


def test_large_results_do_not_push_keys_out(hmcd):
    daemon = hmcd.serve(SMALL)
    names = [f"x{i}" for i in range(64)]
    send(daemon, [("field.create", {"name": n, "fill": {"gaussian": 1}}) for n in names])
    jobs = keyed([("blas.dot", {"x": names, "y": names})] * 220, "dot")
    first = [daemon.call(method, **params) for method, params in jobs]
    assert archived(daemon) > 0
    daemon.kill()
    daemon = hmcd.serve(SMALL)
    assert [daemon.call(method, **params) for method, params in jobs] == first


@pytest.mark.parametrize("loss", ["discard", "failure", "restart"])
def test_archived_steps_lose_their_keys_with_their_trajectory(hmcd, loss):
    daemon = hmcd.serve(SMALL)
    jobs = long_trajectory(1, IN_MEMORY + 100)
    send(daemon, jobs[:-1])
    assert archived(daemon) > 0
    if loss == "restart":
        daemon.kill()
        daemon = hmcd.serve(SMALL)
    elif loss == "discard":
        daemon.call("md.end", decision="discard")
    else:
        assert "error" in singly(daemon, [("md.kick", {"dt": 1e308}), ("md.energy", {})])[1]
    record = send(daemon, jobs)[-1]
    assert record["step_count"] == IN_MEMORY + 100
    daemon.kill()
    daemon = hmcd.serve(SMALL)
    assert send(daemon, jobs)[-1] == record and daemon.history == [record]


def test_a_finished_trajectory_with_forces_is_sent_again_after_a_restart(hmcd):
    ensemble = quenched(quarks=[{"name": "light", "kappa": 0.1, "csw": 0}])
    daemon = hmcd.serve(ensemble)
    jobs = keyed(leapfrog_by_fields(term="light"), 1)
    first = results(singly(daemon, jobs))
    daemon.kill()
    daemon = hmcd.serve(ensemble, ranks=2)
    assert results(singly(daemon, jobs)) == first == results(pipelined(daemon, jobs))
    assert results(pipelined(daemon, keyed(leapfrog_by_fields(term="light"), 2)))[-1]["manual"]


def test_a_force_that_a_restart_has_lost_is_not_taken_for_made(hmcd):
    """The second trajectory starts with the last force of the first."""
    made = [("field.create", {"name": "f", "kind": "matrix"}), *leapfrog_by_fields()]
    daemon = hmcd.serve(SMALL)
    results(pipelined(daemon, keyed(made, 1)))
    daemon.kill()
    daemon = hmcd.serve(SMALL)
    results(pipelined(daemon, [("md.begin", {}), ("md.end", {"decision": "discard"})]))
    results(pipelined(daemon, keyed(made, 1)))
    daemon.call("md.begin")
    assert "lost in a restart" in daemon.refusal(WRONG_STATE, "momentum.update", force="f", coeff=1)


def test_a_field_from_past_links_is_not_made_from_later_ones(hmcd):
    jobs = [("hmc.run", {"until": 1}), ("force.compute", {"term": "gauge", "into": "f"})]
    jobs = keyed([*jobs, ("field.dot", {"a": "f", "b": "f"}), ("hmc.run", {"until": 2})], "k")
    daemon = hmcd.serve(SMALL)
    first = results(singly(daemon, jobs[:3]))
    for count in (3, 4, 4):
        daemon.kill()
        daemon = hmcd.serve(SMALL)
        moved_on = len(daemon.history) > 1
        assert results(singly(daemon, jobs[:count]))[:3] == first
        assert ("f" in daemon.call("field.list")["fields"]) != moved_on


def test_a_finished_workflow_on_fields_is_sent_again_after_a_restart(hmcd):
    jobs = []
    for until in (1, 2):
        jobs += [("hmc.run", {"until": until}), ("force.compute", {"term": "gauge", "into": "f"})]
        jobs += [("field.create", {"name": "g", "kind": "matrix"})]
        jobs += [("blas.caxpy", {"a": [[1]], "x": ["f"], "y": ["g"]})]
        jobs += [
            ("field.save", {"name": "g", "file": f"{until}.npy"}),
            ("field.free", {"name": "f"}),
        ]
    jobs = keyed([*jobs, *leapfrog_by_fields(), ("field.free", {"name": "f"})], "k")
    daemon = hmcd.serve(SMALL)
    first = results(singly(daemon, jobs))
    daemon.kill()
    daemon = hmcd.serve(SMALL)
    assert results(singly(daemon, jobs)) == first == results(pipelined(daemon, jobs))
    (hmcd.folder / "1.npy").write_bytes(b"")
    assert not results(singly(daemon, jobs[4:5]))[0]["verified"]


@pytest.mark.parametrize("within", [False, True])
def test_an_update_in_place_is_not_applied_twice(hmcd, within):
    opening = [("field.create", {"name": "p", "kind": "matrix"}), ("md.begin", {})]
    update = ("blas.caxpy", {"a": [[0.5]], "x": ["momentum"], "y": ["p"]})
    jobs = [*opening[:: -1 if within else 1], update, ("momentum.set", {"from": "p"})]
    daemon, jobs = hmcd.serve(SMALL), keyed(jobs, "k")
    first = results(singly(daemon, jobs))
    for _ in range(2):
        if daemon.call("status")["open"]:
            daemon.call("md.end", decision="discard")
        replies = singly(daemon, jobs)
        if within:
            assert results(replies) == first
        else:
            assert all("applied once" in reply["error"]["message"] for reply in replies[2:])


@pytest.mark.parametrize("keyed_discard", [False, True])
def test_no_step_of_a_discarded_trajectory_stands_for_a_new_one(hmcd, keyed_discard):
    daemon = hmcd.serve(SMALL)
    steps = keyed([("md.kick", {"dt": 0.1}), ("md.drift", {"dt": 0.1}), ("md.end", {})], "k")
    results(singly(daemon, [("md.begin", {}), steps[0]]))
    daemon.call("md.end", decision="discard", **({"key": "discard"} if keyed_discard else {}))
    daemon.call("hmc.run", until=2)
    assert results(singly(daemon, [("md.begin", {}), *steps]))[-1]["step_count"] == 2


def test_a_discarded_trial_is_not_tried_on_later_links(hmcd):
    daemon = hmcd.serve(SMALL)
    trial = [("md.begin", {}), ("md.drift", {"dt": 0.1}), ("measure.gauge", {})]
    jobs = keyed([*trial, ("md.end", {"decision": "discard"}), ("hmc.run", {"until": 2})], "k")
    first = results(pipelined(daemon, jobs))
    assert (first[2]["trajectory"], first[2]["open"]) == (1, True)
    daemon.kill()
    assert results(pipelined(hmcd.serve(SMALL), jobs)) == first


def test_a_save_whose_file_is_gone_or_changed(hmcd):
    daemon, file = hmcd.serve(SMALL), hmcd.folder / "0.nersc"
    save = {"file": file.name, "key": "save"}
    first = daemon.call("gauge.save", **save)
    assert first["verified"]
    file.unlink()
    assert daemon.call("gauge.save", **save) == first and file.exists()

    job = daemon.submit("gauge.save", **save)
    daemon.call("hmc.run", until=1)
    daemon.kill()
    daemon = hmcd.serve(SMALL)
    file.rename(hmcd.folder / "on tape")
    assert "gone" in daemon.refusal(WRONG_STATE, "gauge.save", **save) and not file.exists()
    assert not daemon.outcome(job)["result"]["verified"]
    (hmcd.folder / "on tape").rename(file)
    assert daemon.call("gauge.save", **save) == first

    file.write_bytes(file.read_bytes()[:-8])
    again = daemon.call("gauge.save", **save)
    assert not again["verified"] and "changed" in again["notes"][-1]
