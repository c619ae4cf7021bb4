"""Random workflows, disturbed at random and sent again, leave what undisturbed ones do."""

import collections
import contextlib
import json
import os
import random
import time

import pytest
from crash_support import ASYNC
from harness import quenched, request, stored_chain, without_timings
from workflow_support import block, keyed, leapfrog_by_fields, pipeline, results

ENSEMBLE = quenched(
    lattice=[2, 2, 2, 4],
    quarks=[{"name": "light", "kappa": 0.1, "csw": 0}],
    trajectory={"length": 0.6, "levels": [{"integrator": "omf2", "steps": 2}]},
    save={"every": 2},
    measure={"every": 3, "flow": {"steps": 1}},
)
SEEDS = int(os.environ.get("HMCD_TEST_WORKFLOWS", 4))


def draw_workflow(draw, length=14):
    """Returns the parts of a random workflow, each a list of keyed jobs."""
    parts, trajectory = [], 0
    for number in range(length):
        kind = draw.choice(
            ["run", "run", "kicks", "fields", "trial", "save", "measure", "configure"]
        )
        dt = draw.choice([0.02, 0.05, 0.4])
        kicks = [("md.kick", {"dt": dt}), ("md.drift", {"dt": dt}), ("md.kick", {"dt": dt})]
        trajectory += {"run": draw.randint(1, 4), "kicks": 1, "fields": 1}.get(kind, 0)
        jobs = {
            "run": [("hmc.run", {"until": trajectory})],
            "kicks": [("md.begin", {}), *kicks, ("md.end", {})],
            "fields": leapfrog_by_fields(dt, term=draw.choice(["gauge", "light"])),
            "trial": [
                ("md.begin", {}),
                *kicks,
                ("md.energy", {}),
                ("md.end", {"decision": "discard"}),
            ],
            "save": [],
            "measure": [("measure.flow", {"steps": 2})],
            "configure": [
                ("hmc.configure", {"settings": {"trajectory": {"length": 0.3 + dt / 2}}})
            ],
        }[kind]
        if kind == "save" or draw.random() < 0.4:
            jobs += [("gauge.save", {"file": f"out/{number}.nersc"}), ("measure.gauge", {})]
        parts.append(keyed(jobs, number))
    return parts


def is_of_chain(method):
    return method.startswith(("hmc.run", "md.", "momentum.", "force."))


def first_error(jobs, replies):
    return next(((job, r["error"]) for job, r in zip(jobs, replies) if "error" in r), ())


@contextlib.contextmanager
def file_in_place_of(folder):
    aside = folder.with_name(folder.name + " aside")
    folder.rename(aside)
    folder.touch()
    try:
        yield
    finally:
        folder.unlink()
        aside.rename(folder)


class Manager:
    """Sends the jobs in one of several manners, and on any trouble sends them again."""

    def __init__(self, hmcd, draw):
        self.hmcd, self.draw = hmcd, draw
        self.daemon = hmcd.serve(ENSEMBLE)
        self.failures = collections.Counter()

    def as_lines(self, jobs):
        with self.daemon.connect() as client:
            return pipeline(client, jobs)

    def as_batch(self, jobs):
        with self.daemon.connect() as client:
            return client.exchange([request(m, i, **p) for i, (m, p) in enumerate(jobs)])

    def as_processes(self, jobs):
        replies = []
        for method, params in jobs:
            replies.append(self.daemon.reply(method, **params))
            if "error" in replies[-1]:
                break
        return replies

    def as_async(self, jobs):
        replies = self.as_batch([(method, {**params, **ASYNC}) for method, params in jobs])
        return [self.daemon.outcome(r["result"]["job"]) if "result" in r else r for r in replies]

    def send(self, jobs):
        manners = [self.as_lines, self.as_batch, self.as_processes, self.as_async]
        return self.draw.choice(manners)(jobs)

    def abandon(self, jobs):
        more = self.draw.choice([{}, ASYNC])
        with self.daemon.connect() as client:
            lines = [json.dumps(request(m, i, **p, **more)) for i, (m, p) in enumerate(jobs)]
            client.send("\n".join(lines).encode())
            if more:
                client.receive()
        time.sleep(self.draw.uniform(0, 0.01))

    def dead_client(self, jobs):
        self.abandon(jobs[: self.draw.randint(1, len(jobs))])
        # The daemon reads the other client's lines before it answers this call.
        self.daemon.call("field.list")

    def kill(self, jobs):
        self.abandon(jobs)
        self.daemon.kill()
        self.daemon = self.hmcd.serve(ENSEMBLE, ranks=self.draw.choice([1, 1, 2]))

    def cancel(self, jobs):
        blocker = block(self.daemon)
        replies = self.as_batch([(method, {**params, **ASYNC}) for method, params in jobs])
        ids = [r["result"]["job"] for r, job in zip(replies, jobs) if is_of_chain(job[0])]
        victims = [blocker, self.draw.choice(ids or [blocker])]
        self.draw.shuffle(victims)
        for job in victims:
            self.daemon.call("job.cancel", job=job)
        return [self.daemon.outcome(reply["result"]["job"]) for reply in replies]

    def refusal(self, jobs):
        places = [
            i
            for i, (method, _) in enumerate(jobs)
            if method.startswith(("md.k", "md.d", "mom", "force."))
        ]
        place = self.draw.choice(places or [None])
        return self.send(
            [(m, {**p, "slip": 1} if i == place else p) for i, (m, p) in enumerate(jobs)]
        )

    def no_room_for_files(self, jobs):
        with file_in_place_of(self.hmcd.folder / "out"):
            return self.send(jobs)

    def no_room_for_configurations(self, jobs):
        with file_in_place_of(self.daemon.dir / "configs"):
            return self.send(jobs)

    def carry_out(self, parts):
        troubles = [self.dead_client, self.kill, self.cancel, self.refusal, self.refusal]
        troubles += [self.no_room_for_files, self.no_room_for_configurations]
        done = 0
        while done < len(parts):
            end = done + self.draw.randint(1, 3)
            jobs = [job for part in parts[self.draw.choice([0, done, done]) : end] for job in part]
            for trouble in self.draw.sample(troubles, 2):
                replies = trouble(jobs) or []
                self.failures[trouble.__name__] += any("error" in reply for reply in replies)
                self.daemon.call("field.list")
                print(trouble.__name__, jobs[0][1]["key"], *first_error(jobs, replies))
            # The first attempt may only clear away a broken trajectory.
            if any("error" in reply for reply in self.send(jobs)):
                assert not first_error(jobs, self.send(jobs))
            done = end


def left_behind(hmcd, daemon, answers):
    files = {path.name: path.read_bytes() for path in (hmcd.folder / "out").iterdir()}
    return stored_chain(daemon.stop().dir), files, without_timings(answers)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_disturbed_workflows_equal_undisturbed_ones(hmcd, seed):
    draw = random.Random(seed)
    parts = draw_workflow(draw)
    jobs = [job for part in parts for job in part]
    (hmcd.folder / "out").mkdir()
    calm = hmcd.serve(ENSEMBLE, dir="calm")
    expected = left_behind(hmcd, calm, [calm.call(method, **params) for method, params in jobs])
    for path in (hmcd.folder / "out").iterdir():
        path.unlink()

    manager = Manager(hmcd, draw)
    manager.carry_out(parts)
    chain, files, answers = left_behind(hmcd, manager.daemon, results(manager.as_batch(jobs)))
    assert (chain, files) == expected[:2]
    for job, answer, first in zip(jobs, answers, expected[2]):
        # A run that a later one has made up for reports where the chain is by then.
        assert answer == first or job[0] == "hmc.run", job
    assert sum(manager.failures.values()) > 0
