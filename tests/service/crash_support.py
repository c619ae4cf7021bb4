"""What the tests of kills, resending and full disks share."""

import contextlib
import ctypes
import fcntl
import os
import select
import signal
import struct
import time
from fnmatch import fnmatch
from pathlib import Path

from harness import (
    TIMEOUT,
    stored_chain,
    two_flavour,
    wait_for,
)

LIBC = ctypes.CDLL(None, use_errno=True)
IN_MODIFY, IN_MOVED_TO, IN_CREATE, IN_DELETE = 0x2, 0x80, 0x100, 0x200
ASYNC = {"async": True}

# These steps are so coarse that many trajectories are rejected, but the chain is not stuck.
COARSE = two_flavour(
    lattice=[2, 2, 4, 4],
    trajectory={"length": 0.65, "levels": [{"integrator": "omf2", "steps": 2}]},
    save={"every": 3},
    measure={"every": 2, "flow": {"steps": 1}},
)


def send_signal(pid, number):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def is_stopped(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] == "T"


def first_rank(daemon):
    """Finds rank 0's process, long before endpoint.json names it."""
    for pid in daemon.ranks():
        with contextlib.suppress(OSError):
            if b"OMPI_COMM_WORLD_RANK=0" in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                return pid


def answered(client):
    return bool(select.select([client.socket], [], [], 0)[0])


def assert_same_chain(directory, undisturbed):
    assert stored_chain(directory) == stored_chain(undisturbed)
    assert not (directory / "superseded.jsonl").exists()
    kept = {path.name.split(".smd")[0] for path in (directory / "checkpoints").iterdir()}
    assert len(kept) <= 3 and all(name.endswith((".nersc", ".json")) for name in kept), kept


class Stepper:
    """Holds rank 0 still after each change to the run directory.

    Polling would miss most of these moments on a busy machine. So the kernel itself sends SIGSTOP,
    as the signal of an inotify descriptor, from within the call that makes the change.
    """

    def __init__(self, daemon):
        self.daemon = daemon
        self.pid = wait_for(lambda: first_rank(daemon))
        self.folders = {}
        self.events = LIBC.inotify_init1(os.O_CLOEXEC)
        assert self.events >= 0, os.strerror(ctypes.get_errno())
        fcntl.fcntl(self.events, fcntl.F_SETFL, os.O_ASYNC)
        fcntl.fcntl(self.events, fcntl.F_SETOWN, self.pid)
        fcntl.fcntl(self.events, fcntl.F_SETSIG, signal.SIGSTOP)
        self.watch()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        os.close(self.events)
        send_signal(self.pid, signal.SIGCONT)

    def watch(self):
        mask = IN_MODIFY | IN_MOVED_TO | IN_CREATE | IN_DELETE
        for folder in ["", "checkpoints/", "configs/", "spikes/"]:
            watch = LIBC.inotify_add_watch(self.events, bytes(self.daemon.dir / folder), mask)
            self.folders[watch] = folder

    def changes(self, over):
        """Yields the name of each changed file, until nothing changes and `over()` holds."""
        deadline = time.monotonic() + TIMEOUT
        while True:
            assert time.monotonic() < deadline, self.daemon.log
            # The state is read first, so that no SIGCONT cancels the stop of a change that is still
            # unread.
            stopped = is_stopped(self.pid)
            if select.select([self.events], [], [], 0 if stopped else 0.001)[0]:
                # The inotify of some sandboxes sends no signals.
                send_signal(self.pid, signal.SIGSTOP)
                self.watch()
                events = os.read(self.events, 1 << 16)
                while events:
                    watch, _, _, size = struct.unpack_from("iIII", events)
                    yield self.folders[watch] + events[16 : 16 + size].rstrip(b"\0").decode()
                    events = events[16 + size :]
            elif stopped:
                send_signal(self.pid, signal.SIGCONT)
            elif over() or self.daemon.process.poll() is not None:
                return

    def reach(self, *patterns, over=lambda: False):
        """Says whether changes matched the patterns in turn.

        If so, rank 0 is stopped at the last.
        """
        changes = self.changes(over)
        return all(any(fnmatch(name, pattern) for name in changes) for pattern in patterns)
