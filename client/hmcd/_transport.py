"""The child process, such as srun or ssh, whose input and output lead to the daemon."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import tempfile

from ._errors import DisconnectedError
from ._via import Command

_GRACE_SECONDS = 2
_LAST_WORDS_BYTES = 600


class Transport:
    """Runs the command. `stream` is a socket to its standard input and output."""

    def __init__(self, command: Command) -> None:
        self._name = os.path.basename(command.words[0])
        # Unlike a pipe, a file never fills and blocks the writer.
        self._complaints = tempfile.TemporaryFile()
        self.stream, far_end = socket.socketpair()
        for end in (self.stream, far_end):
            end.settimeout(None)  # whatever socket.setdefaulttimeout() says
        # Ctrl-C must leave the client usable. ssh inherits the mask, and keeps the terminal for
        # passwords; srun waits for blocked signals too, and so gets a session of its own.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._process = subprocess.Popen(
                command.words,
                env=command.env,
                stdin=far_end.fileno(),
                stdout=far_end.fileno(),
                stderr=self._complaints,
                start_new_session=self._name == "srun",
            )
        except OSError as error:
            self.stream.close()
            self._complaints.close()
            message = f"cannot run the transport {self._name}: {error.strerror}"
            raise DisconnectedError(message) from None
        finally:
            far_end.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def finish(self) -> DisconnectedError | None:
        """Gives the process a moment to exit, then ends it. The first call returns any failure."""
        if self._complaints.closed:
            return None
        for stop in (self._process.terminate, self._process.kill):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
            stop()
        status = self._process.wait()
        with self._complaints as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES, 0))
            text = " ".join(file.read().decode(errors="replace").split())
        if status == 0:
            return None
        words = "".join(c if c.isprintable() else "?" for c in text) or "it printed nothing"
        return DisconnectedError(
            f"the transport {self._name} failed (exit status {status}): {words}"
        )
