"""SIGKILL at any moment changes nothing in the chain. HMCD_TEST_KILLS is the number of kills."""

import collections
import itertools
import os
import random
import shutil
import signal
import time
from fnmatch import fnmatch

import pytest
from crash_support import (
    ASYNC,
    COARSE,
    Stepper,
    answered,
    assert_same_chain,
    first_rank,
    send_signal,
)
from harness import (
    ENVIRONMENT,
    FOREVER,
    request,
    wait_for,
    without_timings,
)

KILLS = int(os.environ.get("HMCD_TEST_KILLS", 20))
VICTIMS = ["rank 0", "another rank", "rank 0", "mpirun"]


class Killer:
    """Kills one run again and again, and counts where and whom it has hit."""

    def __init__(self, hmcd):
        self.hmcd = hmcd
        self.ensemble = COARSE
        self.draw = random.Random(1)
        self.orphaned = []
        self.hits = collections.Counter()
        self.ranks = set()
        # A folder must exist to be watched.
        (hmcd.folder / "run").mkdir()

    def orphans(self):
        self.orphaned = [daemon for daemon in self.orphaned if daemon.ranks()]
        return self.orphaned

    def launch(self, victim, *flags):
        ranks = self.draw.choice([2, 4] if victim == "another rank" else [1, 2, 4])
        self.ranks.add(ranks)
        return self.hmcd.launch(self.ensemble, *flags, ranks=ranks)

    def serve(self, victim, *flags):
        return self.launch(victim, *flags).ready()

    def kill(self, daemon, victim, moment):
        first = first_rank(daemon)
        assert first and "hmcd: error" not in daemon.log, daemon.log
        if victim == "mpirun":
            self.orphaned.append(daemon)
            daemon.process.kill()
        elif victim == "rank 0":
            os.kill(first, signal.SIGKILL)
        else:
            others = wait_for(lambda: sorted(set(daemon.ranks()) - {first}))
            os.kill(self.draw.choice(others), signal.SIGKILL)
        self.hits[moment, victim] += 1
        # Rank 0 may outlive the others, and go on writing.
        send_signal(first, signal.SIGCONT)

    def kill_in_start_up(self, victim, *flags):
        daemon = self.launch(victim, *flags)
        with Stepper(daemon) as stepper:
            stepper.reach(*["*"] * self.draw.randint(1, 8), over=lambda: "listening" in daemon.log)
            self.kill(daemon, victim, "late" if "listening" in daemon.log else "start-up")
        daemon.end_after_kill()

    def assert_hit(self, moments):
        print(*(f"{count} x {hit}" for hit, count in sorted(self.hits.items())), sep="\n")
        assert {moment for moment, _ in self.hits} >= set(moments), self.hits
        assert {victim for _, victim in self.hits} == set(VICTIMS) and self.ranks == {1, 2, 4}


@pytest.fixture
def killer(hmcd, monkeypatch):
    # A killed mpirun leaves its session and its shared memory behind.
    litter = hmcd.folder / "mpi"
    litter.mkdir()
    for name in ["orte_tmpdir_base", "btl_vader_backing_directory"]:
        monkeypatch.setitem(ENVIRONMENT, f"OMPI_MCA_{name}", str(litter))
    killer = Killer(hmcd)
    yield killer
    hmcd.close()
    for daemon in killer.orphans():
        for pid in daemon.ranks():
            send_signal(pid, signal.SIGKILL)
    wait_for(lambda: not killer.orphans())
    shutil.rmtree(litter)


def in_checkpoint(name):
    return name.endswith(".partial") and name.startswith("checkpoint")


@pytest.mark.parametrize("friction", [{}, {"friction": 0.5}], ids=["hmc", "smd"])
def test_batch_run(hmcd, killer, friction):
    killer.ensemble = COARSE | {"trajectory": COARSE["trajectory"] | friction}
    aims = {
        "checkpoint": in_checkpoint,
        "timed checkpoint": lambda name: fnmatch(name, "checkpoints/links.*.partial")
        and int(name.split(".")[1]) % COARSE["save"]["every"] != 0,
        "save": lambda name: fnmatch(name, "configs/*.partial"),
    }
    moments = ["start-up", "random", *aims]
    plan = zip(itertools.cycle(moments), itertools.cycle(VICTIMS))
    for moment, victim in itertools.islice(plan, KILLS):
        timed = moment == "timed checkpoint" or killer.draw.random() < 0.3
        flags = ["--until", FOREVER, "--checkpoint-every", "0:00:00" if timed else "0:05:00"]
        if moment == "start-up":
            killer.kill_in_start_up(victim, *flags)
            continue
        daemon = killer.serve(victim, *flags)
        if moment == "random":
            time.sleep(killer.draw.uniform(0, 0.2))
            killer.kill(daemon, victim, moment)
        else:
            with Stepper(daemon) as stepper:
                changes = stepper.changes(over=lambda: False)
                hits = (n for n in changes if aims[moment](n) and (daemon.dir / n).exists())
                assert next(itertools.islice(hits, killer.draw.randrange(8), None), 0), daemon.log
                killer.kill(daemon, victim, moment)
        # The ranks of a killed mpirun are not waited for.
        daemon.end_after_kill()
    killer.assert_hit(moments)

    daemon = killer.serve(None)
    until = daemon.checkpoint["trajectory"] + 6
    daemon.call("hmc.run", until=until)
    wait_for(lambda: not killer.orphans())
    assert_same_chain(daemon.stop().dir, hmcd.run(killer.ensemble, until, dir="undisturbed").dir)
    assert {record["accepted"] for record in daemon.history} == {True, False}


def block(number, folder):
    """Returns jobs that would each give another result if they ran out of turn."""
    settings = {"trajectory": {"levels": [{"steps": 2 + number % 2}]}}
    jobs = [
        ("hmc.run", {"until": 4 * number - 2}),
        ("hmc.configure", {"settings": settings}),
        ("gauge.save", {"file": f"{folder}/{number}.nersc"}),
        ("measure.logdet", {"quark": "light"}),
        ("hmc.run", {"until": 4 * number}),
        ("measure.gauge", {}),
    ]
    return [(method, {**params, "key": f"{number}.{i}"}) for i, (method, params) in enumerate(jobs)]


def test_acknowledged_jobs(hmcd, killer):
    aims = {
        "trajectory": "history.jsonl",
        "checkpoint": "checkpoint*",
        "save": "configs/*",
        "job's end": "jobs.jsonl",
        "hmc.configure": "jobs.jsonl",
    }
    whole = hmcd.serve(COARSE, dir="undisturbed")
    copies = {name: hmcd.folder / name for name in ["copies", "undisturbed-copies"]}
    for folder in copies.values():
        folder.mkdir()
    plan = zip(itertools.cycle(aims), itertools.cycle(VICTIMS))
    daemon, ids = killer.serve("another rank"), []
    for number, (moment, victim) in enumerate(itertools.islice(plan, KILLS // 2), 1):
        *jobs, (last, params) = block(number, "copies")
        with daemon.connect() as client, daemon.connect() as waiter, Stepper(daemon) as stepper:
            client.send([request(method, **params, **ASYNC) for method, params in jobs])
            for _ in stepper.changes(over=lambda: answered(client)):
                if answered(client):
                    break
            acknowledged = [reply["result"]["job"] for reply in client.receive()]
            waiter.send(request(last, **params))
            patterns = [aims[moment]] * killer.draw.randint(1, 3)
            if moment == "hmc.configure":
                # The job's checkpoint is the first one after the previous run has ended.
                patterns = ["checkpoint.json", "jobs.jsonl", "checkpoint*", *["*"] * len(patterns)]
            hit = stepper.reach(*patterns, over=lambda: answered(waiter))
            killer.kill(daemon, victim, moment if hit else "late")
        daemon.end_after_kill()
        killer.kill_in_start_up(killer.draw.choice(VICTIMS[:2]))

        daemon = killer.serve(VICTIMS[number % len(VICTIMS)])
        ends = [daemon.outcome(job) for job in acknowledged]
        assert all(end["state"] == "done" for end in ends), ends
        results = [end["result"] for end in ends] + [daemon.call(last, **params)]
        expected = [whole.call(m, **params) for m, params in block(number, "undisturbed-copies")]
        assert without_timings(results) == without_timings(expected)
        ids += acknowledged
    killer.assert_hit([*aims, "start-up"])

    assert ids == sorted(set(ids))
    assert [daemon.submit(m, **params) for m, params in jobs] == acknowledged
    assert_same_chain(daemon.stop().dir, whole.stop().dir)
    ours, theirs = (
        {p.name: p.read_bytes() for p in folder.iterdir()} for folder in copies.values()
    )
    assert ours == theirs
    assert {record["accepted"] for record in daemon.history} == {True, False}
