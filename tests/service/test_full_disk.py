"""A full disk fails the job with that cause, loses nothing, and the run goes on with space."""

import contextlib
import ctypes
import errno
import itertools
import os
import resource
import shutil

import pytest
from crash_support import ASYNC, LIBC, Stepper, assert_same_chain
from harness import SYSTEM, TIMEOUT, request, two_flavour, without_timings

PAGE = resource.getpagesize()
CLONE_NEWNS, MS_REC, MS_PRIVATE, MNT_DETACH = 0x20000, 0x4000, 0x40000, 2
CAUSE = os.strerror(errno.ENOSPC)


def levels(steps):
    return {"trajectory": {"length": 0.5, "levels": [{"integrator": "omf2", "steps": steps}]}}


ENSEMBLE = two_flavour(lattice=[2, 2, 2, 4], save={"every": 1}, **levels(3))
ENSEMBLE["measure"] = {"every": 1, "flow": {"steps": 2}}
# This many pages hold the logs and checkpoint.json, but not the links.
NO_LINKS = 4 * 4096 // PAGE


def assert_full(error):
    assert error["code"] == SYSTEM and CAUSE in error["message"], error


class Disk:
    def __init__(self, path):
        self.path = path
        self.ballast = path / "ballast"

    def leave(self, pages):
        """Fills the disk until only that much space is free."""
        self.free()
        with self.ballast.open("wb") as ballast:
            os.posix_fallocate(
                ballast.fileno(), 0, shutil.disk_usage(self.path).free - pages * PAGE
            )

    def free(self):
        self.ballast.unlink(missing_ok=True)


@pytest.fixture
def disk(hmcd):
    """Mounts a small file system that only this test and its daemons see."""

    def check(status):
        if status != 0:
            pytest.skip(f"no tmpfs in a private mount namespace: {os.strerror(ctypes.get_errno())}")

    path = hmcd.folder / "disk"
    path.mkdir()
    with contextlib.ExitStack() as stack:
        outer = stack.enter_context(open("/proc/self/ns/mnt"))
        check(LIBC.unshare(CLONE_NEWNS))
        stack.callback(os.chdir, os.getcwd())
        stack.callback(LIBC.setns, outer.fileno(), CLONE_NEWNS)
        check(LIBC.mount(None, b"/", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None))
        check(LIBC.mount(b"tmpfs", bytes(path), b"tmpfs", ctypes.c_ulong(0), b"size=8m"))
        stack.callback(LIBC.umount2, bytes(path), MNT_DETACH)
        yield Disk(path)


class Trial:
    """Gives a daemon on the small disk the same jobs as an undisturbed one."""

    def __init__(self, hmcd, disk):
        self.hmcd, self.disk = hmcd, disk
        self.whole = hmcd.serve(ENSEMBLE, dir="whole/run")
        self.ranks = itertools.cycle([1, 2, 1])
        self.numbers = itertools.count()
        self.failures, self.warnings = [], []
        self.start()

    def start(self):
        self.daemon = self.hmcd.serve(ENSEMBLE, dir="disk/run", ranks=next(self.ranks))

    def make_room(self, kill):
        if kill:
            self.daemon.kill()
        self.disk.free()
        if kill:
            self.start()

    def key(self):
        """Returns a key so long that its job's line is longer than those of fill_jobs_page."""
        return {"key": f"{next(self.numbers):0200}"}

    def next_trajectory(self):
        return self.whole.call("status")["trajectory"] + 1

    def both(self, method, **params):
        expected = self.whole.call(method, **params)
        assert without_timings(self.daemon.call(method, **params)) == without_timings(expected)

    def fill_last_page(self, name, job):
        """Repeats `job` until a log's next line needs a new page, which alone can fail."""
        log, line = self.daemon.dir / name, 0
        while not line or -log.stat().st_size % PAGE > 0.9 * line:
            before = log.stat().st_size if log.exists() else 0
            job()
            line = log.stat().st_size - before

    def fill_jobs_page(self):
        self.fill_last_page(
            "jobs.jsonl", lambda: self.daemon.call("field.list", key=str(next(self.numbers)))
        )

    def fill_log(self, name):
        self.fill_last_page(name, lambda: self.both("hmc.run", until=self.next_trajectory()))

    def outcome(self, reply, params):
        if params.get("async") and "result" in reply:
            return self.daemon.outcome(reply["result"]["job"])
        return reply

    def run_short_of_space(self, jobs, room, kill):
        """Runs the jobs short of space and then again with it, and says whether the last failed.

        `room` is the number of free pages, or a file at whose first change the disk fills up.
        """
        *before, (method, params) = jobs
        for step, step_params in before:
            self.both(step, **step_params)
        with self.daemon.connect() as client:
            if isinstance(room, int):
                self.disk.leave(room)
                client.send(request(method, **params))
            else:
                with Stepper(self.daemon) as stepper:
                    client.send(request(method, **params))
                    assert stepper.reach(room), self.daemon.log
                    self.disk.leave(0)
            outcome = self.outcome(client.receive(), params)

        if error := outcome.get("error"):
            assert_full(error)
            self.failures.append(error["message"])
        self.warnings += [text for text in self.daemon.call("status")["warnings"] if CAUSE in text]
        self.assert_consistent()
        self.make_room(kill)

        for step, step_params in before:
            self.both(step, **step_params)
        expected = self.whole.call(method, **{**params, "async": False})
        again = self.outcome(self.daemon.reply(method, **params), params)
        for reply in [again] if error else [outcome, again]:
            assert without_timings(reply.get("result")) == without_timings(expected), (room, reply)
        return bool(error)

    def sweep(self, work, kill):
        """Leaves more and more room until the job fits."""
        # Restarts are slow, and one page of the links is like the next.
        for pages in itertools.count(0, 3 if kill else 1):
            if not self.run_short_of_space(work(self), pages, kill):
                return

    def assert_consistent(self):
        status, history = self.daemon.call("status"), self.daemon.history
        assert [record["trajectory"] for record in history] == [*range(1, status["trajectory"] + 1)]
        if history and not status["open"]:
            assert self.daemon.call("measure.gauge")["checksum"] == history[-1]["checksum"]

    def finish(self, failed=(), warned=()):
        """A job whose effect is already in a checkpoint cannot fail any more, and only warns."""
        for names, texts in [(failed, self.failures), (warned, self.warnings)]:
            assert all(any(name in text for text in texts) for name in names), (names, texts)
        self.both("hmc.run", until=self.next_trajectory())
        assert_same_chain(self.daemon.stop().dir, self.whole.stop().dir)
        assert listing(self.daemon.dir / "spikes") == listing(self.whole.dir / "spikes")
        assert not [*self.disk.path.rglob("*.partial")]


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*")}


@pytest.fixture
def trial(hmcd, disk):
    return Trial(hmcd, disk)


def plain_run(trial):
    return [("hmc.run", {"until": trial.next_trajectory() + 1})]


def keyed_run(trial):
    return [("hmc.run", {"until": trial.next_trajectory(), **trial.key()})]


def async_run(trial):
    return [("hmc.run", {"until": trial.next_trajectory(), **trial.key(), **ASYNC})]


def manual(trial):
    kicks = [("md.kick", {"dt": 0.0125})] * 4
    jobs = [("md.begin", {}), *kicks, ("md.drift", {"dt": 0.1}), *kicks, ("md.end", {})]
    return [(method, {**params, **trial.key()}) for method, params in jobs]


def configure(trial):
    # The new name calls for a configuration too.
    number = next(trial.numbers)
    settings = {"name": f"n{number}", **levels(4 + number % 3)}
    return [("hmc.configure", {"settings": settings, **trial.key()})]


KILL = pytest.mark.parametrize("kill", [False, True], ids=["alive", "killed"])
# A checkpoint frees its predecessor's space, so the files after its links fail only if somebody
# else takes that.
LATE = ["checkpoint.json.*.partial", "configs/*.partial"]


@pytest.mark.parametrize(
    ("work", "kill"),
    [(plain_run, False), (keyed_run, True), *itertools.product([async_run, manual], [False, True])],
)
def test_trajectory(trial, work, kill):
    trial.sweep(work, kill)
    for room in ["checkpoints/previous.json.*.partial", *LATE]:
        trial.run_short_of_space(work(trial), room, kill)
    for log, room in [("force.tsv", 0), ("history.jsonl", "force.tsv")]:
        trial.fill_log(log)
        trial.run_short_of_space(work(trial), room, kill)
    failed = ["force.tsv", "history.jsonl", "links.", "previous.json", "checkpoint.json"]
    trial.finish(failed, warned=["configs/"])


@KILL
def test_configure(trial, kill):
    trial.both("hmc.run", until=2)
    trial.sweep(configure, kill)
    for room in LATE:
        trial.run_short_of_space(configure(trial), room, kill)
    trial.finish(["checkpoint.json"], warned=["configs/"])


@KILL
def test_record_of_the_job(trial, kill):
    trial.both("hmc.run", until=2)
    for work, room in [(async_run, 0), (manual, "history.jsonl")]:
        trial.fill_jobs_page()
        assert (
            trial.run_short_of_space(work(trial), room, kill) and "jobs.jsonl" in trial.failures[-1]
        )
    for work in [keyed_run, async_run, configure]:
        trial.fill_jobs_page()
        trial.run_short_of_space(work(trial), "configs/*.nersc", kill)
        assert "jobs.jsonl" in trial.warnings[-1]
    trial.finish()


@pytest.mark.parametrize("kill", [False, True])
def test_answered_job_does_not_run_again(trial, kill):
    method, params = "gauge.save", {"file": "copy", **trial.key()}
    trial.fill_jobs_page()
    trial.disk.leave(0)
    reply = trial.daemon.reply(method, **params)
    trial.make_room(kill)
    trial.both("hmc.run", until=1)
    trial.daemon.kill()
    trial.start()
    again = trial.daemon.call(method, **params)
    if "error" in reply:
        assert_full(reply["error"])
    else:
        assert again == reply["result"]


def test_cancelled_job_stays_cancelled(trial):
    daemon = trial.daemon
    daemon.call("hmc.configure", settings=levels(10**8))
    job = daemon.submit("hmc.run", until=1, **trial.key())
    trial.fill_last_page("jobs.jsonl", lambda: daemon.submit("field.list"))
    trial.disk.leave(0)
    reply = daemon.reply("job.cancel", job=job)
    trial.make_room(kill=True)
    if "error" in reply:
        assert_full(reply["error"])
    else:
        assert reply["result"]["state"] == trial.daemon.job(job)["state"] == "cancelled"


def test_jobs_behind_a_failed_run(trial):
    jobs = [*keyed_run(trial), *configure(trial), ("measure.gauge", trial.key())]
    batch = [request(method, **params, **ASYNC) for method, params in jobs]
    trial.disk.leave(NO_LINKS)
    with trial.daemon.connect() as client:
        ends = [trial.daemon.outcome(reply["result"]["job"]) for reply in client.exchange(batch)]
    assert_full(ends[0]["error"])
    trial.make_room(kill=False)
    for method, params in jobs:
        trial.both(method, **params)
    trial.finish()


def test_spike_between_checkpoints(trial):
    trial.both("hmc.configure", settings={**levels(12), "save": {"every": 0}})
    trial.both("hmc.run", until=4)
    trial.both("hmc.configure", settings={"trajectory": {"length": 8}})
    assert trial.run_short_of_space(plain_run(trial), NO_LINKS, kill=False)
    assert listing(trial.whole.dir / "spikes")
    trial.finish()


@KILL
def test_spike(trial, kill):
    trial.both("hmc.configure", settings=levels(12))
    for room in [NO_LINKS, "spikes/*.partial"]:
        trial.both("hmc.run", until=trial.next_trajectory() + 3)
        trial.both("hmc.configure", settings={"trajectory": {"length": 8}})
        trial.run_short_of_space(keyed_run(trial), room, kill)
        trial.both("hmc.configure", settings=levels(12))
    assert len(listing(trial.whole.dir / "spikes")) == 2
    trial.finish(warned=["spikes/"])


def test_saved_file_is_replaced_whole_or_not_at_all(trial):
    copy = trial.disk.path / "copy"
    trial.daemon.call("gauge.save", file=str(copy))
    old = copy.read_bytes()
    trial.both("hmc.run", until=1)
    params = {"file": str(copy), **trial.key()}
    for pages in range(-(-len(old) // PAGE)):
        trial.disk.leave(pages)
        assert CAUSE in trial.daemon.refusal(SYSTEM, "gauge.save", **params)
        assert copy.read_bytes() == old and not [*trial.disk.path.glob("copy.*")]
    trial.make_room(kill=True)
    trial.daemon.call("gauge.save", **params)
    assert old != copy.read_bytes() == (trial.whole.dir / "configs" / "test.1.nersc").read_bytes()
    trial.finish()


@pytest.mark.parametrize("resumed", [False, True], ids=["new", "resumed"])
def test_start_up(hmcd, disk, resumed):
    whole = hmcd.run(ENSEMBLE, 2, dir="whole")
    if resumed:
        # The log is ahead of the checkpoint, so that there is something to recover.
        daemon = hmcd.serve(ENSEMBLE, dir="disk/run")
        daemon.call("hmc.run", until=1, key="first")
        with daemon.connect() as client, Stepper(daemon) as stepper:
            client.send(request("hmc.run", until=2, **ASYNC))
            assert stepper.reach("checkpoints/*.partial")
            daemon.kill()
    for pages in itertools.count():
        disk.leave(pages)
        daemon = hmcd.launch(ENSEMBLE, "--until", 2, dir="disk/run", ranks=1 + pages % 2)
        if daemon.process.wait(TIMEOUT) == 0:
            break
        assert CAUSE in daemon.failure(1)
    assert pages > 0
    assert_same_chain(daemon.dir, whole.dir)
