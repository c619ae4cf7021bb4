"""Checkpoints by time, damaged ones, and recomputed trajectories that differ."""

import fcntl
import json
import os

import pytest
from cluster_support import flip_a_bit
from harness import FOREVER, go_back, quenched, read_records, run_program, stored_chain, wait_for

SAVING = quenched(save={"every": 2})


@pytest.fixture(scope="module")
def undisturbed(module_hmcd):
    return stored_chain(module_hmcd.run(SAVING, 5).dir)


def edit(change):
    def apply(path):
        checkpoint = json.loads(path.read_text())
        change(checkpoint)
        path.write_text(json.dumps(checkpoint))

    return apply


def shorten(log):
    return edit(lambda c: c["logs"][log].update(bytes=c["logs"][log]["bytes"] - 10))


DAMAGE = {
    "cut": ("checkpoint.json", lambda path: os.truncate(path, 100)),
    "gone": ("checkpoint.json", os.unlink),
    "number": ("checkpoint.json", edit(lambda c: c.update(trajectory=3))),
    "checksum": ("checkpoint.json", edit(lambda c: c.update(checksum="0" * 16))),
    "history length": ("checkpoint.json", shorten("history.jsonl")),
    "force length": ("checkpoint.json", shorten("force.tsv")),
    "links cut": ("checkpoints/links.4.nersc", lambda path: os.truncate(path, 100)),
    "links gone": ("checkpoints/links.4.nersc", os.unlink),
    "links bit": ("checkpoints/links.4.nersc", flip_a_bit),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_checkpoint_falls_back(hmcd, undisturbed, kind):
    name, damage = DAMAGE[kind]
    damage(hmcd.run(SAVING, 4).dir / name)
    daemon = hmcd.run(SAVING, 5, ranks=2 if "links" in kind else 1)
    assert "goes back to the previous one, at trajectory 2" in daemon.log and name in daemon.log
    assert stored_chain(daemon.dir) == undisturbed
    assert list(daemon.dir.glob("checkpoints/damaged.*"))
    assert not (daemon.dir / "superseded.jsonl").exists()


def test_two_damaged_checkpoints_are_left_as_they_are(hmcd):
    run = hmcd.run(SAVING, 4).dir
    for links in [*run.glob("checkpoints/links.*"), *run.glob("configs/*")]:
        flip_a_bit(links)
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    message = hmcd.launch(SAVING).failure(2)
    assert "links.4.nersc" in message and "links.2.nersc" in message
    assert {path: path.read_bytes() for path in run.rglob("*") if path.is_file()} == before


def test_a_fall_back_releases_keys_and_repeats_acknowledged_runs(hmcd):
    daemon = hmcd.serve(quenched())
    daemon.call("hmc.run", until=3)
    keyed = daemon.call("hmc.run", until=4, key="k")
    daemon.stop()
    flip_a_bit(daemon.dir / "checkpoints" / "links.4.nersc")
    daemon = hmcd.serve(quenched())
    assert daemon.call("status")["trajectory"] == 3
    assert daemon.call("hmc.run", until=4, key="k") == keyed and len(daemon.history) == 4
    job = daemon.submit("hmc.run", until=5)
    first = daemon.outcome(job)
    daemon.stop()
    flip_a_bit(daemon.dir / "checkpoints" / "links.5.nersc")
    daemon = hmcd.serve(quenched())
    assert daemon.outcome(job) == first and len(daemon.history) == 5


def test_checkpoints_by_time(hmcd):
    daemon = hmcd.serve(quenched(), "--until", FOREVER, "--checkpoint-every", "0:00:01")
    first = wait_for(lambda: daemon.checkpoint["trajectory"])
    wait_for(lambda: daemon.checkpoint["trajectory"] > first)
    usual = hmcd.serve(quenched(), "--until", FOREVER, dir="usual")
    usual.reach(20)
    assert usual.checkpoint["trajectory"] == 0


@pytest.mark.parametrize("build", [None, "another"])
def test_a_recomputed_checksum_that_differs(hmcd, build):
    run = hmcd.run(quenched(), 3).dir
    go_back(run)
    records = read_records(run / "history.jsonl")
    for record in records[1:]:
        record.update(checksum="f" * 16, build=build or record["build"])
    (run / "history.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    log = hmcd.run(quenched(), 2).log + hmcd.run(quenched(), 3).log
    assert log.count("came out differently") == 2
    # The third trajectory differs for a good reason: it started from the second.
    assert (
        log.count("FAULTY HARDWARE") == ("FAULTY HARDWARE: trajectory 2" in log) == (build is None)
    )
    assert read_records(run / "superseded.jsonl") == records[1:]

    later = hmcd.serve(quenched())
    for _ in range(9):
        later.reply("gauge.load", file="absent", into="u")
    report = json.loads(run_program("hmcctl", "--dir", run, "report", "--json").stdout)
    for warnings in later.call("status")["warnings"], report["warnings"]:
        assert str(warnings).count("FAULTY HARDWARE: trajectory 2") == (build is None)


@pytest.mark.parametrize(
    ("name", "lock"), [("hmcd.record.lock", fcntl.lockf), ("hmcd.lock", fcntl.flock)]
)
def test_either_kind_of_lock_keeps_hmcd_out(hmcd, name, lock):
    (hmcd.folder / "run").mkdir()
    with (hmcd.folder / "run" / name).open("w") as file:
        lock(file, fcntl.LOCK_EX)
        assert "locked" in hmcd.launch(quenched()).failure(1)


def test_rejections_count_across_restarts_and_a_late_warmup_is_no_fault(hmcd):
    stuck = quenched(start="cold", trajectory={"length": 3, "levels": [{"steps": 1}]})
    hmcd.run(stuck, 6)
    assert "1 to 10 were all rejected" in hmcd.launch(stuck, "--until", 10).failure(3)
    go_back(hmcd.run(stuck, 2, dir="late").dir)
    log = hmcd.run({**stuck, "warmup": 2}, 2, dir="late").log
    assert "came out differently" in log and "FAULTY" not in log
