"""Connects to a daemon's socket, given its path or the run directory."""

from __future__ import annotations

import json
import os
import socket
import struct
from pathlib import Path
from typing import NamedTuple

from ._errors import DisconnectedError

MAX_SOCKET_PATH = 107
_SIGNS_OF_A_RUN = (
    ("checkpoint.json",),
    ("checkpoints/previous.json",),
    ("chain.jsonl",),
    ("hmcd.lock",),
    ("history.jsonl", "force.tsv"),
    ("ensemble.json", "start.nersc"),
)
_PID_NAMESPACE = Path("/proc/self/ns/pid")


def _connect(stream: socket.socket, path: Path) -> None:
    if len(bytes(path)) <= MAX_SOCKET_PATH:
        stream.connect(str(path))
        return
    # A daemon may bind a short relative path that is too long from here.
    folder = os.open(path.parent, os.O_PATH)
    try:
        stream.connect(f"/proc/self/fd/{folder}/{path.name}")
    finally:
        os.close(folder)


def open_socket(path: Path) -> socket.socket:
    stream = socket.socket(socket.AF_UNIX)
    stream.settimeout(None)  # whatever socket.setdefaulttimeout() says: jobs take hours
    try:
        _connect(stream, path)
    except OSError as error:
        stream.close()
        raise DisconnectedError(f"no daemon answers at {path}: {error.strerror}") from None
    return stream


class Endpoint(NamedTuple):
    socket: Path
    host: str
    job: str | None
    pid: int | None
    node: str | None
    directory: str | None = None
    pid_namespace: str | None = None


def read_endpoint(dir: Path) -> Endpoint:
    try:
        keys = json.loads((dir / "endpoint.json").read_bytes())
        return Endpoint(Path(keys["socket"]), keys["host"], *map(keys.get, Endpoint._fields[2:]))
    except (OSError, ValueError, LookupError, TypeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged"
        raise DisconnectedError(f"no daemon is running in {dir}: endpoint.json: {cause}") from None


def holds_a_run(folder: Path) -> bool:
    """Also recognises a run that has lost some of its files, and a fork that has not begun."""
    return any(all(os.path.exists(folder / name) for name in sign) for sign in _SIGNS_OF_A_RUN)


def _identity(path: Path) -> str | None:
    try:
        info = path.stat()
    except OSError:
        return None
    return f"{info.st_dev}:{info.st_ino}"


def _why_another_daemon(endpoint: Endpoint, dir: Path, stream: socket.socket) -> str | None:
    """Says why the socket's daemon is not that of `dir`, or returns None.

    A stale endpoint.json outlives a killed daemon, and is copied with its directory.
    """
    if endpoint.directory and endpoint.directory != _identity(dir) and holds_a_run(dir):
        return "its endpoint.json was copied from another run directory"
    credentials = stream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
    # Process numbers mean nothing across containers, and some sandboxes give the caller's own.
    comparable = endpoint.pid_namespace and endpoint.pid_namespace == _identity(_PID_NAMESPACE)
    if comparable and struct.unpack("3i", credentials)[0] not in (0, os.getpid(), endpoint.pid):
        return f"another one now has its socket {endpoint.socket}"
    return None


def _open_endpoint(endpoint: Endpoint, dir: Path) -> socket.socket:
    stream = open_socket(endpoint.socket)
    if cause := _why_another_daemon(endpoint, dir, stream):
        stream.close()
        raise DisconnectedError(f"no daemon is running in {dir}: {cause}")
    return stream


def open_run(dir: Path) -> tuple[socket.socket, Path]:
    """Connects to the socket that the directory's endpoint.json names, and gives its path."""
    endpoint = read_endpoint(dir)
    path, host, job, *_ = endpoint
    try:
        return _open_endpoint(endpoint, dir), path
    except DisconnectedError:
        if host == socket.gethostname():
            raise
        via = "slurm" if job else "ssh"
        raise DisconnectedError(
            f'the daemon of {dir} was started on {host}; connect there, or give via="{via}"'
        ) from None
