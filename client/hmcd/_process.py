"""A launcher and its ranks, which must not outlive the script."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from ._errors import LaunchError

# This script ends the process group $1 and removes the folder $2 when its input ends, which happens
# however Python exits.
_WATCHDOG = 'read -r _; kill -s TERM -- "-$1"; rm -rf -- "$2"'
_LAUNCHER_SECONDS = 5
_ERROR_PREFIX = "hmcd: error: "


class Process:
    """Runs `command` in a new session, so that Ctrl-C misses it and its ranks can be found."""

    def __init__(self, command: list[str], env: Mapping[str, str], log: Path) -> None:
        self._log = log
        with log.open("ab") as output:
            self._log_start = output.tell()
            try:
                self._leader = subprocess.Popen(
                    command,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except OSError as error:
                raise LaunchError(f"cannot run {command[0]}: {error.strerror}") from None
        self._watchdog: subprocess.Popen[bytes] | None = None

    def guard(self, folder: Path | None = None) -> None:
        """Ends the daemon and removes any `folder` even if Python is killed."""
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "hmcd-watchdog", str(self._leader.pid), folder or ""],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def send(self, number: int) -> None:
        self._leader.send_signal(number)

    def wait(self, seconds: float | None) -> int | None:
        """Returns the exit status, or None if the launcher is still running."""
        try:
            return self._leader.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def error_message(self) -> str:
        """Returns the daemon's error message, or failing that the end of its output."""
        with self._log.open("rb") as log:
            log.seek(self._log_start)
            lines = log.read().decode(errors="replace").splitlines()
        errors = [line.partition(_ERROR_PREFIX)[2] for line in lines if _ERROR_PREFIX in line]
        return "\n".join(errors or lines[-20:]) or "it printed nothing"

    def kill(self, has_launcher: bool) -> None:
        """Returns when no process is left."""
        try:
            if has_launcher:
                # The launcher is ended last and gently, since it removes shared memory and ends
                # remote ranks.
                self._kill_members(spare=self._leader.pid)
                self._leader.terminate()
                self.wait(_LAUNCHER_SECONDS)
        finally:
            self._leader.kill()
            while self._kill_members():
                time.sleep(0.01)
            self._leader.wait()
            if self._watchdog is not None:
                with self._watchdog:
                    self._watchdog.kill()

    def _kill_members(self, spare: int | None = None) -> bool:
        members = [pid for pid in self._members() if pid != spare]
        killed = False
        for pid in members:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                killed = True
        return killed

    def _members(self) -> Iterator[int]:
        """Finds the processes by session, since mpirun gives each rank its own process group."""
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError, ValueError):
                stat = Path("/proc", pid, "stat").read_bytes()
                state, _, _, session = stat.rpartition(b")")[2].split()[:4]
                if int(session) == self._leader.pid and state != b"Z":
                    yield int(pid)
