"""Runs a daemon for the length of a `with` block."""

from __future__ import annotations

import contextlib
import json
import math
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ._client import Client, connect, new_client
from ._endpoint import MAX_SOCKET_PATH, open_socket
from ._errors import DisconnectedError, Error, LaunchError
from ._process import Process
from ._wire import StrPath, plain

# Without --bind-to none, Open MPI may pin each rank and all its threads to one core.
_MPIRUN = ("mpirun", "--bind-to", "none")
# This is set in the environment, since other MPI libraries would refuse it as an option.
_MPI_ENVIRONMENT = {"OMPI_MCA_rmaps_base_oversubscribe": "1"}


def _find_binary(binary: StrPath | None, env: Mapping[str, str]) -> str:
    wanted = os.fspath(binary or env.get("HMCD_BIN") or "")
    if os.path.isdir(wanted):
        wanted = os.path.join(wanted, "hmcd")
    found = shutil.which(wanted or "hmcd", path=env.get("PATH"))
    if found is None:
        raise LaunchError(
            f"{wanted} is not a program"
            if wanted
            else "hmcd is not on the PATH; give `binary`, or set HMCD_BIN"
        )
    return os.path.abspath(found)


def _launcher_words(launcher: str | Sequence[str] | None, ranks: int) -> list[str]:
    if ranks < 1:
        raise ValueError(f"ranks: expected at least 1, got {ranks}")
    if launcher is None and ranks == 1:
        return []
    words = shlex.split(launcher) if isinstance(launcher, str) else launcher
    return [*(words or _MPIRUN), "-n", str(ranks)]


def _socket_folder(shared: bool) -> tempfile.TemporaryDirectory[str]:
    # Batch systems make TMPDIR too deep for a socket, and close it to other users.
    fits = len(os.fsencode(tempfile.gettempdir()) + b"/hmcd-12345678/socket") <= MAX_SOCKET_PATH
    folder = tempfile.TemporaryDirectory(
        prefix="hmcd-", dir=None if fits and not shared else "/tmp"
    )
    if shared:
        os.chmod(folder.name, 0o711)  # the socket's own mode admits only the group
    return folder


def _await_socket(
    process: Process, socket: Path, dir: StrPath, scratch: StrPath | None, timeout: float | None
) -> Client:
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while (status := process.wait(0.01)) is None:
        with contextlib.suppress(DisconnectedError, TimeoutError):
            client = new_client(open_socket(socket), socket, dir, scratch)
            # The daemon listens a moment before it serves, and can still fail in between.
            client.submit("status").wait(deadline - time.monotonic())
            return client
        if time.monotonic() >= deadline:
            raise LaunchError(f"hmcd does not serve after {timeout} s: {process.error_message()}")
    raise LaunchError(f"hmcd did not start (exit status {status}): {process.error_message()}")


def _shut_down(process: Process, socket: Path, timeout: float | None) -> int | None:
    """Asks the daemon to stop. Returns its exit status, if this request is what ended it."""
    try:
        # Use a new connection, since the script may have closed its own.
        with connect(socket=socket) as client:
            client.submit("shutdown").wait(timeout)
    except TimeoutError:
        return None
    except Error:
        process.wait(timeout)  # it has died, or is stopping already
        return None
    return process.wait(timeout)


@contextlib.contextmanager
def launch(
    ensemble: Mapping[str, object] | StrPath,
    dir: StrPath,
    *,
    ranks: int | None = None,
    grid: Sequence[int] | None = None,
    backend: str = "auto",
    options: Sequence[str] = (),
    binary: StrPath | None = None,
    launcher: str | Sequence[str] | None = None,
    env: Mapping[str, str] | None = None,
    log: StrPath | None = None,
    scratch: StrPath | None = None,
    start_timeout: float | None = None,
    stop_timeout: float | None = 60,
) -> Iterator[Client]:
    """Starts hmcd on the run directory `dir`, gives a client, and stops it when the block ends.

    ensemble       the ensemble file, or its content
    ranks, grid    by default as many ranks as `grid` needs, or one
    options        further words for hmcd, such as "--inspect"
    binary         hmcd or its folder; by default HMCD_BIN, and then the PATH
    launcher       in place of mpirun, and then also for one rank; "-n RANKS" is appended
    env            variables to add to the daemon's environment
    log            a file to which the daemon's output is appended
    scratch        as for connect()
    start_timeout  seconds until a daemon that does not serve is killed
    stop_timeout   seconds that it gets to finish its trajectory before it is killed
    """
    environment = {**_MPI_ENVIRONMENT, **os.environ, **(env or {})}
    if ranks is None:
        ranks = 1 if grid is None else math.prod(grid)
    prefix = _launcher_words(launcher, ranks)
    command = [*prefix, _find_binary(binary, environment)]

    shared = any(str(word).startswith("--share") for word in options)
    with _socket_folder(shared) as name, contextlib.ExitStack() as cleanup:
        folder, private = Path(name), Path(name, "private")
        private.mkdir(0o700)
        if isinstance(ensemble, Mapping):
            (private / "ensemble.json").write_text(json.dumps(plain(ensemble)))
            ensemble = private / "ensemble.json"
        # Only this daemon can be behind a new socket, whatever endpoint.json says.
        socket = folder / "socket"
        command += [os.fspath(ensemble), "--dir", os.fspath(dir), "--backend", backend]
        if grid is not None:
            command += ["--grid", ",".join(map(str, grid))]
        command += [*options, "--socket", str(socket)]

        process = Process(command, environment, Path(log or private / "log").absolute())
        cleanup.callback(process.kill, has_launcher=bool(prefix))
        process.guard(folder)
        client = cleanup.enter_context(_await_socket(process, socket, dir, scratch, start_timeout))
        try:
            yield client
        except DisconnectedError as error:
            # The log is about to be deleted, and it may be the only record of the cause.
            if not (status := process.wait(2)):
                raise
            message = f"{error} (exit status {status}): {process.error_message()}"
            raise DisconnectedError(message) from error
        finally:
            status = _shut_down(process, socket, stop_timeout)
        if status:
            raise LaunchError(
                f"hmcd failed to stop (exit status {status}): {process.error_message()}"
            )
