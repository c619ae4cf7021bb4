"""Durable jobs: `async`, `key` and the methods job.*, in one daemon and across restarts."""

import json
import shutil

import pytest
from harness import (
    CANCELLED,
    DATA,
    FOREVER,
    INVALID_PARAMS,
    STOPPING,
    WRONG_STATE,
    endless,
    quenched,
    read_records,
    request,
    stored_chain,
    two_flavour,
    wait_for,
)
from workflow_support import await_start, block

STEPS = [("md.begin", {}), ("md.kick", {"dt": 0.01}), ("md.drift", {"dt": 0.02}), ("md.end", {})]


def drive(daemon, steps):
    return [daemon.call(method, key=method, **params) for method, params in steps]


def test_async_jobs_and_their_states(hmcd):
    daemon = hmcd.serve(quenched())
    run = daemon.submit("hmc.run", until=FOREVER)
    spared, dropped = daemon.submit("field.list"), daemon.submit("measure.gauge", key="k")
    failing = daemon.submit("md.drift", dt=1)
    daemon.reach(2)
    progress = daemon.call("status")["progress"]
    assert (progress["job"], progress["from"]) == (run, 0) and progress["seconds_left"] > 1e4
    listed = daemon.call("job.list")["jobs"]
    assert [job["state"] for job in listed] == ["running", "queued", "queued", "queued"]
    assert listed[2] == {"job": dropped, "method": "measure.gauge", "key": "k", "state": "queued"}

    for job in (dropped, run):
        answer = daemon.call("job.cancel", job=job)
        assert (answer["state"], answer["error"]["code"]) == ("cancelled", CANCELLED)
    assert daemon.outcome(failing)["error"]["code"] == WRONG_STATE
    assert "links" in daemon.outcome(spared)["result"]["fields"]
    assert daemon.call("job.cancel", job=spared)["state"] == "done"
    assert daemon.submit("measure.gauge", key="k") > failing


def test_a_failure_is_logged_before_anybody_hears_of_it(hmcd):
    daemon = hmcd.serve(quenched())
    with daemon.connect() as client:
        client.exchange(request("subscribe", topics=["job"]))
        for number in range(500):
            daemon.submit("field.free", name=f"absent{number}")
            while client.receive()["params"]["state"] != "failed":
                pass
            assert f"absent{number}" in client.exchange(request("status"))["result"]["warnings"][-1]


def test_a_key_runs_once(hmcd):
    daemon = hmcd.serve(quenched())
    first = daemon.call("measure.gauge", key="k")
    daemon.call("hmc.run", until=1)
    assert daemon.call("measure.gauge", key="k", gauge="links") == first
    assert daemon.outcome(daemon.submit("measure.gauge", key="k"))["result"] == first
    assert daemon.call("measure.gauge", key="K") != first
    assert "other parameters" in daemon.refusal(INVALID_PARAMS, "measure.gauge", key="k", gauge="g")
    assert "other parameters" in daemon.refusal(INVALID_PARAMS, "hmc.check", key="k")

    daemon.call("field.create", key="seed", name="x", fill={"gaussian": 2**63})
    daemon.refusal(
        INVALID_PARAMS, "field.create", key="seed", name="x", fill={"gaussian": 2**63 + 1}
    )

    daemon.refusal(WRONG_STATE, "md.drift", key="d", dt=0.1)
    daemon.call("md.begin")
    with daemon.connect() as client:
        twice = [
            request("md.drift", key="d", dt=0.1, step=1),
            request("md.drift", step=1.0, dt=1e-1, key="d"),
        ]
        assert [reply["result"] for reply in client.exchange(twice)] == [{}, {}]
    daemon.call("md.drift", dt=0.1, step=2)


@pytest.mark.parametrize("loss", ["discard", "failure", "restart"])
def test_steps_lose_their_keys_with_their_trajectory(hmcd, loss):
    whole = hmcd.serve(quenched(), dir="undisturbed")
    drive(whole, STEPS)
    daemon = hmcd.serve(quenched())
    drive(daemon, STEPS[:3])
    if loss == "discard":
        daemon.call("md.end", decision="discard")
    elif loss == "failure":
        daemon.call("md.kick", dt=1e308)
        assert "error" in daemon.reply("md.energy")
    else:
        daemon.kill()
        daemon = hmcd.serve(quenched())
    assert not daemon.call("status")["open"]
    results = drive(daemon, STEPS)
    daemon.kill()
    daemon = hmcd.serve(quenched(), ranks=2)
    assert drive(daemon, STEPS) == results and not daemon.call("status")["open"]
    assert stored_chain(daemon.dir) == stored_chain(whole.dir)


def test_md_end_counts_exactly_when_its_checkpoint_does(hmcd):
    daemon = hmcd.serve(quenched())
    results = drive(daemon, STEPS)
    daemon.kill()
    # Pretend that hmcd was killed just after the checkpoint, before the job's last line.
    ledger = daemon.dir / "jobs.jsonl"
    *lines, last = ledger.read_text().splitlines(keepends=True)
    assert json.loads(last)["state"] == "done" and json.loads(lines[-1])["state"] == "running"
    ledger.write_text("".join(lines) + last[:40])
    daemon = hmcd.serve(quenched())
    assert drive(daemon, STEPS) == results and len(daemon.history) == 1
    daemon.kill()

    # Pretend that hmcd was killed just before the checkpoint.
    ledger.write_text("".join(lines))
    (daemon.dir / "checkpoints" / "previous.json").replace(daemon.dir / "checkpoint.json")
    daemon = hmcd.serve(quenched())
    assert daemon.history == []
    assert drive(daemon, STEPS)[-1]["checksum"] == results[-1]["checksum"]
    assert len(daemon.history) == 1


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_what_a_restart_keeps(hmcd, end):
    daemon = hmcd.serve(quenched())
    kept = daemon.call("measure.gauge", key="measured")
    daemon.call("field.create", key="made", name="x")
    run = daemon.submit("hmc.run", until=FOREVER, key="run")
    resident = daemon.submit("field.dot", a="x", b="x", key="dot")
    free = daemon.submit("measure.gauge")
    cancelled = daemon.submit("hmc.run", until=FOREVER + 1)
    daemon.call("job.cancel", job=cancelled)
    daemon.reach(1)
    getattr(daemon, end)()

    inspector = hmcd.serve(quenched(), "--inspect")
    assert inspector.call("job.list")["jobs"] == []
    inspector.stop()

    daemon = hmcd.serve(quenched(), ranks=2)
    await_start(daemon, run)
    assert daemon.submit("hmc.run", until=FOREVER, key="run") == run
    assert daemon.call("measure.gauge", key="measured") == kept
    assert daemon.job(cancelled)["state"] == "cancelled" and daemon.job(free)["state"] == "queued"
    lost = daemon.job(resident)
    assert lost["state"] == "failed" and "resident fields" in lost["error"]["message"]
    assert daemon.submit("field.create", key="made", name="x") > cancelled
    daemon.call("job.cancel", job=run)
    assert daemon.call("field.dot", a="x", b="x", key="dot") == {"dot": [0, 0]}
    assert "was cancelled" in daemon.job(free)["error"]["message"]


@pytest.mark.parametrize("flags", [[], ["--until", 60]], ids=["blocking", "until"])
def test_an_async_job_brings_back_what_stood_before_it(hmcd, flags):
    ensemble = quenched(trajectory={"levels": [{"steps": 4}]})
    outcomes = []
    for dir in ("undisturbed", "run"):
        daemon = hmcd.serve(ensemble, *flags, dir=dir)
        with daemon.connect() as client:
            client.send(request("hmc.run", until=60))
            client.send(request("hmc.configure", settings={"trajectory": {"length": 0.5}}))
            job = client.exchange(request("hmc.run", until=62, **{"async": True}))["result"]["job"]
        if dir == "run":
            daemon.kill()
        elif flags:
            daemon.exits(0)
        if daemon.process.poll() is not None:
            daemon = hmcd.serve(ensemble, dir=dir)
        outcomes.append((daemon.outcome(job), stored_chain(daemon.dir)))
    assert outcomes[0] == outcomes[1] and outcomes[0][0]["state"] == "done"


@pytest.mark.parametrize("ended", [False, True])
def test_a_job_behind_steps_comes_back_only_if_they_ended(hmcd, ended):
    daemon = hmcd.serve(quenched())
    blocker = block(daemon)
    daemon.submit("md.begin")
    daemon.submit("md.end")
    behind = daemon.submit("hmc.run", until=FOREVER)
    if ended:
        daemon.call("job.cancel", job=blocker)
        await_start(daemon, behind)
    daemon.kill()
    daemon = hmcd.serve(quenched())
    if ended:
        await_start(daemon, behind)
    else:
        assert "other links" in daemon.job(behind)["error"]["message"]


def test_a_discarded_trajectory_is_sent_again_whole(hmcd):
    daemon = hmcd.serve(quenched())
    batch = [request("md.begin", key="begin")]
    for i in range(2):
        batch.append(request("force.compute", key=f"force {i}", term="gauge", into="f"))
        batch.append(request("momentum.update", key=f"kick {i}", force="f", coeff=0.1))
        batch.append(request("md.drift", key=f"drift {i}", dt=0.1))
    batch += [request("md.energy", key="energy"), request("md.end", key="end", decision="discard")]
    with daemon.connect() as client:
        first = client.exchange(batch)
        assert client.exchange(batch[-1]) == first[-1]
        assert client.exchange(batch) == first and not daemon.call("status")["open"]
    assert daemon.call("forces.stats")["terms"]["f"]["count"] == 4


def test_cancelling_a_queued_step_leaves_no_hole(hmcd):
    daemon = hmcd.serve(quenched())
    blocker = block(daemon)
    jobs = [daemon.submit(method, key=method, **params) for method, params in STEPS]
    other = daemon.submit("field.list")
    for job in (jobs[1], blocker):
        daemon.call("job.cancel", job=job)
    states = [daemon.outcome(job)["state"] for job in [*jobs, other]]
    assert states == ["done", "cancelled", "cancelled", "cancelled", "done"]
    assert drive(daemon, STEPS)[-1]["terms"]["gauge"]["count"] == 1


def test_the_jobs_of_a_removed_chain_do_not_pass_to_a_new_one(hmcd):
    daemon = hmcd.serve(quenched())
    daemon.call("measure.gauge", key="k")
    daemon.stop()
    for name in ("checkpoint.json", "history.jsonl", "force.tsv"):
        (daemon.dir / name).unlink()
    assert "a run's files" in hmcd.launch(quenched(seed=8)).failure(2)


def test_waiters_are_told_of_a_stop(hmcd):
    daemon = hmcd.serve(quenched())
    jobs = [daemon.submit("hmc.run", until=FOREVER), daemon.submit("hmc.check")]
    with daemon.connect() as client:
        replies = client.exchange(
            [*(request("job.wait", job=job) for job in jobs), request("shutdown")]
        )
    assert [reply["error"]["code"] for reply in replies[:2]] == [STOPPING, STOPPING]
    daemon.exits(0)


@pytest.mark.parametrize("ranks", [1, 2])
def test_cancelling_within_a_trajectory_and_a_solve(hmcd, ranks):
    ensemble = endless(quarks=two_flavour()["quarks"])
    daemon = hmcd.serve(ensemble, ranks=ranks)
    daemon.call("field.create", name="b", fill={"gaussian": 1})
    daemon.call("field.create", name="c", parity="even", fill={"gaussian": 2})

    def probe():
        solved = daemon.call("solve", quark="light", out="x", **{"in": "b"})
        return solved["residual"], daemon.call("measure.gauge")

    before = probe()
    # Beyond the critical mass these solves would go on for many minutes.
    hard = {"kappa": 0.25, "csw": 0, "max_iterations": 10**9}
    slow = {"kind": "mobius", "mass": 0, "ls": 32, "m5": 4, "max_iterations": 10**9}
    for method, params in [
        ("hmc.run", {"until": 1}),
        ("hmc.check", {}),
        (
            "solve",
            {"quark": hard, "in": "c", "out": [f"y{i}" for i in range(64)], "shifts": [0] * 64},
        ),
        ("measure.pion", {"quark": slow}),
    ]:
        with daemon.connect() as client:
            client.send(request(method, **params))
            job = wait_for(lambda: daemon.call("status")["progress"])["job"]
            assert daemon.call("job.cancel", job=job)["state"] == "cancelled"
            assert client.receive()["error"]["code"] == CANCELLED
        assert probe() == before
    assert daemon.history == [] and "y0" not in daemon.call("field.list")["fields"]


def test_cancelling_the_job_of_until(hmcd):
    daemon = hmcd.serve(endless(), "--until", 1, ranks=2)
    daemon.call("job.cancel", job=daemon.call("job.list")["jobs"][0]["job"])
    daemon.exits(0)


def test_clients_that_gave_up_leave_room(hmcd):
    daemon = hmcd.serve(endless())
    for _ in range(1200):
        with daemon.connect() as client:
            client.send([request("hmc.run", until=1, key="k")] * 20)
            assert "result" in client.exchange(request("status"))
    assert daemon.call("job.cancel", job=1)["state"] == "cancelled"
    assert len(daemon.call("job.list")["jobs"]) == 1


def test_old_jobs_are_forgotten_and_the_file_stays_small(hmcd):
    daemon = hmcd.serve(quenched())
    kept = daemon.call("measure.gauge", key="k")
    with daemon.connect() as client:
        for _ in range(12):
            replies = client.exchange([request("field.list", **{"async": True})] * 1024)
            last = replies[-1]["result"]["job"]
            daemon.outcome(last)
    assert len((daemon.dir / "jobs.jsonl").read_text().splitlines()) < 2 * 12 * 1024
    daemon.call("hmc.run", until=1)
    daemon.kill()
    daemon = hmcd.serve(quenched())
    assert "too long ago" in daemon.refusal(INVALID_PARAMS, "job.status", job=last - 8192)
    assert daemon.job(last - 8191)["state"] == "done"
    assert len(daemon.call("job.list")["jobs"]) == 4096
    assert daemon.call("measure.gauge", key="k") == kept


def test_damaged_and_newer_ledgers(hmcd):
    daemon = hmcd.serve(quenched())
    jobs = [daemon.outcome(daemon.submit("measure.gauge")) for _ in range(2)]
    daemon.stop()
    ledger = daemon.dir / "jobs.jsonl"
    text = ledger.read_text()
    ledger.write_text('{"job": \0}\n' + text)
    daemon = hmcd.serve(quenched())
    assert daemon.says("jobs.jsonl: the line at byte 0")
    assert [daemon.job(job["job"]) for job in jobs] == jobs
    daemon.stop()
    ledger.write_text(text.replace('"format_version":1', '"format_version":2'))
    assert "format_version is 2" in hmcd.launch(quenched()).failure(2)


def test_no_job_or_socket_takes_the_name_of_a_file_of_the_run(hmcd):
    names = ["jobs.jsonl", "jobs.jsonl.new", "checkpoint.json.new", "spikes", "superseded.jsonl"]
    assert "reserved" in hmcd.launch(quenched(), "--socket", "run/jobs.jsonl").failure(2)
    daemon = hmcd.serve(quenched(), "--socket", "run/hmcd.sock")
    for name in names:
        assert "reserved" in daemon.refusal(INVALID_PARAMS, "gauge.save", file=f"run/{name}")


def test_stored_jobs_of_format_1_come_back(hmcd):
    stored = DATA / "run-format-1-jobs"
    shutil.copytree(stored, hmcd.folder / "run")
    daemon = hmcd.serve(json.loads((stored / "ensemble.json").read_text()))
    lines = {line.get("key"): line for line in read_records(stored / "jobs.jsonl")}
    for key in ("measured", "begin", "kick", "end", "configured"):
        line = lines[key]
        assert daemon.call(line["method"], key=key, **line["params"]) == line["result"]
    assert daemon.outcome(lines["pending"]["job"])["result"]["trajectory"] == 3
    assert daemon.history[2]["settings"]["tolerance"]["force"] == 1e-8
    assert daemon.job(lines[None]["job"])["state"] == "failed"
