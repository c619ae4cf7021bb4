"""Runs the command that `via` stands for: a transport's words, then those of `hmcctl proxy`.

The command is the one that `hmcctl --via` runs; a test compares them.
"""

from __future__ import annotations

import contextlib
import math
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ._endpoint import Endpoint
from ._errors import DisconnectedError
from ._wire import StrPath

SHORTHANDS = ("slurm", "ssh")

# The step shares what the job holds, takes no GPU, and fails rather than queue for long.
_SRUN = (
    "srun --overlap --unbuffered --quiet --immediate=30 --gres=none "
    "--mpi=none --cpu-bind=none --chdir=/ --job-name=hmcctl -N1 -n1 -c1"
)
# srun takes options from the environment: labels, or the sizes and GPUs of a surrounding job. Only
# the variables that lead to the cluster stay.
_SRUN_OPTION = re.compile(r"SRUN_|SLURM_(?!CONF|CLUSTERS$|JWT$)")
_MAX_WAIT = 10**9
_GRACE_SECONDS = 2
_LAST_WORDS_BYTES = 600


class Command(NamedTuple):
    words: list[str]
    env: dict[str, str] | None = None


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


def find_hmcctl() -> str:
    """Looks in HMCD_BIN and on the PATH. Otherwise another host may still know the bare name."""
    folder = os.environ.get("HMCD_BIN", "")
    if not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    found = shutil.which("hmcctl", path=folder) or shutil.which("hmcctl")
    return os.path.abspath(found) if found else "hmcctl"


def _with_proxy(words: list[str], option: str, path: Path, *options: str) -> list[str]:
    proxy = [find_hmcctl(), option, str(path.absolute()), *options, "proxy"]
    # ssh joins its words, and the remote shell parses them again.
    return [*words, *(map(shlex.quote, proxy) if Path(words[0]).name == "ssh" else proxy)]


def _checked(key: str, name: object) -> str:
    """Refuses a name that ssh or srun could take for an option, a file or a list."""
    if not isinstance(name, str) or not re.fullmatch(r"[^\W_][\w.-]*", name, re.ASCII):
        raise DisconnectedError(f"endpoint.json: {name!r} is no name of a {key}")
    return name


def shorthand_command(via: str, dir: Path, endpoint: Endpoint) -> Command:
    host = _checked("host", endpoint.host)
    if via == "ssh":
        # A terminal would echo and translate the protocol.
        return Command(_with_proxy(["ssh", "-T", host], "--dir", dir))
    if not endpoint.job:
        raise DisconnectedError(
            f'the daemon on {host} was not started in a Slurm job; try via="ssh"'
        )
    # Slurm knows hosts without their domain.
    node = _checked("node", endpoint.node) if endpoint.node else host.partition(".")[0]
    words = [*_SRUN.split(), "--jobid", _checked("job", endpoint.job), "-w", node]
    env = {name: value for name, value in os.environ.items() if not _SRUN_OPTION.match(name)}
    return Command(_with_proxy(words, "--dir", dir), env)


def own_command(via: str | Sequence[StrPath], option: str, path: Path, wait: float) -> Command:
    try:
        words = shlex.split(via) if isinstance(via, str) else [os.fspath(word) for word in via]
    except (TypeError, ValueError) as error:
        raise type(error)(f"via: {error}") from None
    if not words:
        raise ValueError('via: expected "slurm", "ssh" or a command')
    patience = [f"--wait={math.ceil(min(wait, _MAX_WAIT))}"] if wait > 0 else []
    return Command(_with_proxy(words, option, path, *patience))
