"""Takes the runs of a scan to a trajectory on this machine, a few at a time."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from .._process import Process
from ..report.files import InputError, Json
from ..report.text import printable
from .folder import ENSEMBLE, trajectory_of
from .making import BAD_INPUT, find_program

NUMERICAL, WORK_LEFT = 3, 75
MAX_FRUITLESS_ATTEMPTS = 3
# The daemon of a scan that was just killed may hold its run directory for a moment.
RETRY_SECONDS = 2
POLL_SECONDS = 0.02
LOG = "hmcd.log"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)


def say(text: str) -> None:
    try:
        print(printable(text), file=sys.stderr, flush=True)
    except OSError:
        pass  # a closed terminal must not keep the daemons from stopping in order


class Chain:
    """One run and its attempts. `status` is None until there will be no further attempt."""

    def __init__(self, folder: Path, run: Json, until: int, command: list[str]) -> None:
        self.folder, self.run, self.until = folder, run, until
        self.dir = (folder / run["name"]).absolute()
        self.command = [*command, "--dir", str(self.dir), "--until", str(until)]
        self.command.append(str(self.dir / ENSEMBLE))
        self.process: Process | None = None
        self.status: int | None = None
        self.fruitless, self.not_before, self.started_from = 0, 0.0, 0

    def reached(self) -> int:
        return trajectory_of(self.folder, self.run) or 0

    def start(self, environment: dict[str, str]) -> None:
        self.started_from = self.reached()
        self.process = Process(self.command, environment, self.dir / LOG)
        self.process.guard()

    def poll(self, stopping: bool) -> None:
        """Notices the end of an attempt, and decides as deploy/slurm/run.sbatch does."""
        if self.process is None or (status := self.process.wait(0)) is None:
            return
        self.process.kill(has_launcher=False)
        cause, self.process, reached = self.process.error_message(), None, self.reached()
        self.fruitless = 0 if reached > self.started_from else self.fruitless + 1
        place = f"{self.run['name']}: "
        if status == 0 and reached >= self.until:
            self.status = 0
            say(f"{place}at trajectory {reached}")
        elif stopping or status in (0, WORK_LEFT):
            self.status = WORK_LEFT
            say(f"{place}stopped at trajectory {reached} of {self.until}")
        elif status in (BAD_INPUT, NUMERICAL) or self.fruitless >= MAX_FRUITLESS_ATTEMPTS:
            self.status = status if status in (BAD_INPUT, NUMERICAL) else 1
            say(f"{place}failed at trajectory {reached}: {cause.splitlines()[-1]}")
        else:
            self.not_before = time.monotonic() + RETRY_SECONDS * self.fruitless
            say(f"{place}hmcd ended with status {status}; going on from trajectory {reached}")


def _environment(parallel: int, has_launcher: bool) -> dict[str, str]:
    """Daemons that each took all cores would spin in each other's way."""
    cores = len(os.sched_getaffinity(0))
    threads = 1 if has_launcher else max(1, cores // parallel)
    return {**({"OMP_NUM_THREADS": str(threads)} if parallel > 1 else {}), **os.environ}


def run_until(
    folder: Path,
    runs: Sequence[Json],
    until: int,
    parallel: int,
    launcher: list[str],
    options: list[str],
) -> dict[str, int]:
    """Returns the exit status of each run. One that fails does not hold up the others."""
    for run in runs:
        if until <= run["start"]:
            raise InputError(
                f"--until {until}: {run['name']} starts from trajectory {run['start']}, and "
                "counts on from there"
            )
    command = [*launcher, find_program("hmcd"), *options]
    chains = [Chain(folder, run, until, command) for run in runs]
    environment = _environment(min(parallel, len(chains)), bool(launcher))
    signals: list[int] = []
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _: signals.append(received))
    waiting, active, stopping = deque(chains), list[Chain](), False
    while active or (waiting and not stopping):
        if signals and not stopping:
            # Only one signal is passed on, since a second makes mpirun abandon its ranks.
            stopping = True
            for process in filter(None, (chain.process for chain in active)):
                process.send(signal.SIGUSR1 if signals[0] == signal.SIGUSR1 else signal.SIGTERM)
        while waiting and len(active) < parallel and not stopping:
            active.append(waiting.popleft())
        for chain in active:
            if not chain.process and not stopping and time.monotonic() >= chain.not_before:
                chain.start(environment)
            chain.poll(stopping)
        active = [c for c in active if c.status is None and (c.process or not stopping)]
        time.sleep(POLL_SECONDS)
    return {c.run["name"]: WORK_LEFT if c.status is None else c.status for c in chains}
