"""A client that blindly sends keyed steps again gets the undisturbed trajectories."""

import collections
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from crash_support import ASYNC, COARSE, Stepper, assert_same_chain
from harness import TIMEOUT, WRONG_STATE, request, without_timings

ENSEMBLE = {**COARSE, "save": {"every": 1}}

# The daemon is killed after these changes that md.end makes to the run directory.
AIMS = [
    ["force.tsv"],
    ["history.jsonl"],
    ["history.jsonl", "jobs.jsonl"],
    ["checkpoints/links.*.partial"],
    ["checkpoints/links.*.nersc"],
    ["checkpoint.json.*.partial"],
    ["checkpoint.json"],
    ["configs/*.partial"],
    ["configs/*.nersc", "jobs.jsonl"],
]
# None stands for a kill at a random request.
PLAN = [None, *AIMS[:5], None, *AIMS[5:], None]


def steps(trajectory):
    # The long steps are rejected.
    dt = 0.02 if trajectory % 3 else 0.6
    kick, drift = ("md.kick", {"dt": dt / 2}), ("md.drift", {"dt": dt})
    moves = [kick, drift, kick, ("md.energy", {}), kick, drift, kick]
    jobs = [("md.begin", {}), *moves, ("md.end", {})]
    return [request(m, i, **params, key=f"{trajectory}.{i}") for i, (m, params) in enumerate(jobs)]


def with_params(message, **params):
    return {**message, "params": {**message["params"], **params}}


class Lost(Exception):
    """The daemon says that the trajectory is no longer open."""


class BlindClient:
    """Never asks what became of a request, and restarts the daemon if it is gone."""

    def __init__(self, hmcd, seed):
        self.hmcd = hmcd
        self.draw = random.Random(seed)
        self.troubles = collections.Counter()
        self.kill_in = None
        self.start()

    def start(self):
        self.daemon = self.hmcd.serve(ENSEMBLE, ranks=self.draw.choice([1, 2]))

    def restart(self):
        self.daemon.process.wait(TIMEOUT)
        assert "hmcd: error" not in self.daemon.log
        stored = len((self.daemon.dir / "history.jsonl").read_bytes().splitlines())
        self.troubles["uncommitted record"] += stored > self.daemon.checkpoint["trajectory"]
        self.troubles["restart"] += 1
        self.start()

    def attempt(self, message):
        with self.daemon.connect() as client:
            client.send(message)
            if self.kill_in is not None:
                self.kill_in -= 1
                if self.kill_in == 0:
                    self.daemon.kill()
            luck = self.draw.random()
            if luck < 0.2:
                self.troubles["drop"] += 1
                return None
            if luck < 0.5:
                client.socket.settimeout(10 ** self.draw.uniform(-5, -2))
            try:
                if not client.replies.peek(1):
                    raise ConnectionError
            except TimeoutError:
                assert luck < 0.5, "the daemon hangs"
                self.troubles["timeout"] += 1
                return None
            client.socket.settimeout(TIMEOUT)
            return client.receive()

    def insist(self, message):
        while True:
            try:
                if reply := self.attempt(message):
                    return reply
            except ConnectionError:
                self.restart()

    def result(self, reply):
        if reply.get("error", {}).get("code") == WRONG_STATE:
            raise Lost(reply)
        assert "result" in reply, reply
        return reply["result"]

    def singly(self, messages):
        return [self.result(self.insist(message)) for message in messages]

    def batched(self, messages):
        return [self.result(reply) for reply in self.insist(messages)]

    def detached(self, messages):
        jobs = self.batched([with_params(message, **ASYNC) for message in messages])
        return [self.result(end) for end in self.singly(request("job.wait", **j) for j in jobs)]

    def drive(self, manner, messages):
        while True:
            restarts = self.troubles["restart"]
            try:
                return without_timings(manner(self, messages))
            except Lost:
                assert self.troubles["restart"] > restarts, "only a restart may lose a trajectory"


def kill_at(stepper, patterns):
    with stepper:
        assert stepper.reach(*patterns), stepper.daemon.log
        stepper.daemon.kill()


@pytest.fixture(scope="module")
def undisturbed(module_hmcd):
    daemon = module_hmcd.serve(ENSEMBLE)
    results = [
        [without_timings(daemon.call(step["method"], **step["params"])) for step in steps(number)]
        for number in range(1, len(PLAN) + 1)
    ]
    assert {record["accepted"] for record in daemon.history} == {True, False}
    return daemon.stop(), results


@pytest.mark.parametrize(
    ("seed", "manner"),
    list(enumerate([BlindClient.singly, BlindClient.batched, BlindClient.detached])),
)
def test_blind_resending(hmcd, undisturbed, seed, manner):
    whole, results = undisturbed
    client = BlindClient(hmcd, seed)
    for number, (aim, expected) in enumerate(zip(PLAN, results), 1):
        victim = client.daemon
        with ThreadPoolExecutor() as pool:
            if aim:
                killer = pool.submit(kill_at, Stepper(victim), aim)
            else:
                client.kill_in = 1 if manner is BlindClient.batched else client.draw.randint(2, 9)
            assert client.drive(manner, steps(number)) == expected, aim
            if aim:
                killer.result()
        # An answer may be lost too, and then old steps arrive after a complete trajectory.
        old = client.draw.randint(1, number)
        assert client.drive(manner, steps(old)) == results[old - 1], aim
        assert client.daemon is not victim
        status = client.daemon.call("status")
        assert (status["trajectory"], status["open"]) == (number, False)

    assert client.troubles["restart"] == len(PLAN)
    assert all(client.troubles[kind] for kind in ["drop", "timeout", "uncommitted record"])
    assert_same_chain(client.daemon.stop().dir, whole.dir)
