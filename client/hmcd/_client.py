"""The client, its jobs and its subscriptions."""

from __future__ import annotations

import contextlib
import keyword
import os
import socket as sockets
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Union, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._connection import Connection, Exchange, Inbox
from ._endpoint import open_run, open_socket, read_endpoint
from ._errors import DisconnectedError, Error
from ._via import SHORTHANDS, Command, Transport, own_command, shorthand_command
from ._wire import StrPath

Names = Union[list[str], tuple[str, ...]]  # not Sequence[str], which a single name is too


def _merge(params: Mapping[str, object] | None, keywords: dict[str, object]) -> dict[str, object]:
    merged = dict(params or {})
    for key, value in keywords.items():
        merged[key[:-1] if key.endswith("_") and keyword.iskeyword(key[:-1]) else key] = value
    return merged


class Job:
    """A request that has been sent. Client.submit() returns one."""

    def __init__(self, client: Client, exchange: Exchange) -> None:
        self._client = client  # keeps the connection open
        self._exchange = exchange

    def __repr__(self) -> str:
        return f"<hmcd.Job {self._exchange.method}, {'done' if self.done() else 'waiting'}>"

    def done(self) -> bool:
        """Says whether wait() would return or raise at once."""
        return self._exchange.answered.is_set

    def wait(self, timeout: float | None = None) -> dict[str, Any]:
        """Returns the result.

        After a TimeoutError or Ctrl-C the job goes on, and wait() still works.
        """
        if not self.done():
            self._client._connection.check_process()
        if not self._exchange.answered.wait(timeout):
            raise TimeoutError(f"{self._exchange.method} is not done after {timeout} s")
        outcome = self._exchange.outcome
        if isinstance(outcome, Error):
            # Raise a new exception each time, since one failure may belong to many jobs.
            raise type(outcome)(outcome.message, outcome.code)
        return outcome


class Subscription:
    """An iterator of notifications, as Client.subscribe() returns it."""

    def __init__(self, client: Client, inbox: Inbox, timeout: float | None) -> None:
        self._client, self._inbox, self._timeout = client, inbox, timeout

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Subscription:
        return self

    def __next__(self) -> dict[str, Any]:
        """Waits for a notification. It may be called again after a TimeoutError or Ctrl-C."""
        self._client._connection.check_process()
        return self._inbox.take(self._timeout)

    def close(self) -> None:
        """Unsubscribes. The iteration ends after what has arrived until then."""
        if not self._inbox.ended:
            with contextlib.suppress(DisconnectedError):
                self._client.call("subscribe", topics=[])


class Client:
    """A connection to a daemon, as connect() and launch() give it. Threads may share one."""

    def __init__(self, connection: Connection, dir: Path | None, scratch: Path | None) -> None:
        self._connection, self._dir, self._scratch = connection, dir, scratch
        weakref.finalize(self, connection.close)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnects. The daemon and the jobs already submitted go on."""
        self._connection.close()

    def call(
        self, method: str, params: Mapping[str, object] | None = None, /, **keywords: object
    ) -> dict[str, Any]:
        """Sends a request and returns its result. Write `in_` and `from_` for `in` and `from`."""
        return Job(self, self._connection.send(method, _merge(params, keywords))).wait()

    def submit(
        self, method: str, params: Mapping[str, object] | None = None, /, **keywords: object
    ) -> Job:
        """Sends a request like call(), without waiting for the result.

        It blocks while the daemon's queue is full.
        """
        self._connection.wait_for_room()
        return Job(self, self._connection.send(method, _merge(params, keywords)))

    def subscribe(self, *topics: str, timeout: float | None = None) -> Subscription:
        """Returns the notifications from now on, by default of "force", "trajectory" and "job".

        Ends an earlier subscription. Waiting longer than `timeout` seconds for the next
        notification raises TimeoutError.
        """
        inbox = Inbox()
        params = {"topics": topics} if topics else {}
        Job(self, self._connection.send("subscribe", params, inbox)).wait()
        return Subscription(self, inbox, timeout)

    @overload
    def dot(self, x: str, y: str, **keywords: object) -> complex: ...

    @overload
    def dot(self, x: Names, y: str | Names, **keywords: object) -> NDArray[np.complex128]: ...

    @overload
    def dot(self, x: str, y: Names, **keywords: object) -> NDArray[np.complex128]: ...

    def dot(
        self, x: str | Names, y: str | Names, **keywords: object
    ) -> complex | NDArray[np.complex128]:
        """The sum of conj(x) y. A list in place of a name adds an axis: [j, i] for x[j], y[i].

        Further keys are those of blas.dot: the guards `trajectory` and `open`.
        """
        pairs = np.array(self.call("blas.dot", keywords, x=x, y=y)["dot"], np.float64)
        shape = [len(names) for names in (x, y) if not isinstance(names, str)]
        block = pairs.view(np.complex128).reshape(shape)
        return block if shape else complex(block.item())

    def get_field(self, name: str, **keywords: object) -> NDArray[np.complex128]:
        """Returns a copy of a field, with the axes t, z, y, x and then those of a site.

        Further keys are those of field.save: the guards `trajectory` and `open`.
        """
        with self._transfer_file() as file:
            self.call("field.save", keywords, name=name, file=file)
            array: NDArray[np.complex128] = np.load(file)
        return array

    def set_field(self, name: str, array: ArrayLike, **keywords: object) -> dict[str, Any]:
        """Creates or replaces a field. Further keys, and the result, are those of field.load."""
        with self._transfer_file() as file:
            np.save(file, np.ascontiguousarray(array, np.complex128))
            with contextlib.suppress(OSError):
                file.chmod(0o640)  # The folder's mode decides whether the group can reach the file.
            return self.call("field.load", keywords, name=name, file=file)

    @contextlib.contextmanager
    def _transfer_file(self) -> Iterator[Path]:
        if self._scratch is None:
            self._scratch = self._default_scratch()
        with tempfile.TemporaryDirectory(prefix=".hmcd-transfer-", dir=self._scratch) as folder:
            _admit_daemon(folder, self._connection.path)
            yield Path(folder, "field.npy")

    def _default_scratch(self) -> Path:
        """Prefers the run directory, which is the one folder that all ranks are known to see."""
        status = self.call("status")
        if self._dir is not None and not status["read_only"] and os.access(self._dir, os.W_OK):
            return self._dir
        if len({device["host"] for device in status["devices"]}) > 1:
            raise ValueError("the ranks are on several hosts; give `scratch`, a folder all see")
        if self._connection.has_transport and status["devices"][0]["host"] != sockets.gethostname():
            raise ValueError("the daemon is on another host; give `scratch`, a folder both see")
        return Path(tempfile.gettempdir())


def _admit_daemon(folder: str, address: str) -> None:
    """Opens `folder` to another user's daemon, through the group of `address`.

    That is the daemon's socket or run directory.
    """
    # If the daemon then lacks access, its job fails and names the file.
    with contextlib.suppress(OSError):
        info = os.stat(address)
        if info.st_uid != os.geteuid():
            os.chown(folder, -1, info.st_gid)
            os.chmod(folder, 0o2770)


def new_client(
    stream: sockets.socket,
    path: Path,
    dir: StrPath | None,
    scratch: StrPath | None,
    transport: Transport | None = None,
) -> Client:
    # The paths are made absolute, so that the script may change its working directory.
    folders = [None if folder is None else Path(folder).absolute() for folder in (dir, scratch)]
    return Client(Connection(stream, str(path), transport), *folders)


def _connect_through(
    command: Command, path: Path, dir: StrPath | None, scratch: StrPath | None
) -> Client:
    transport = Transport(command)
    client = new_client(transport.stream, path, dir, scratch, transport)
    try:
        client.call("status")  # only an answer shows that the daemon is at the other end
    except BaseException:
        client.close()
        raise
    return client


def _retry(attempt: Callable[[], Client], wait: float) -> Client:
    deadline = time.monotonic() + wait
    while True:
        try:
            return attempt()
        except DisconnectedError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(0.02)


def _connect_by_shorthand(via: str, dir: Path, wait: float, scratch: StrPath | None) -> Client:
    # A daemon listens before it writes endpoint.json, so a login that has failed is tried again
    # only when that file changes.
    failures: dict[str, str] = {}

    def attempt() -> Client:
        endpoint = read_endpoint(dir)
        if repr(endpoint) not in failures:
            try:
                return _connect_through(shorthand_command(via, dir, endpoint), dir, dir, scratch)
            except DisconnectedError as error:
                failures[repr(endpoint)] = error.message
        raise DisconnectedError(failures[repr(endpoint)])

    return _retry(attempt, wait)


def connect(
    dir: StrPath | None = None,
    *,
    socket: StrPath | None = None,
    wait: float = 0,
    scratch: StrPath | None = None,
    via: str | Sequence[StrPath] | None = None,
) -> Client:
    """Connects to the daemon of the run directory `dir`, or to the one at `socket`.

    `wait` is how many seconds to wait for one that is starting. `scratch` is the folder through
    which fields travel; every rank must see it. `via` reaches another host: it is "slurm", "ssh",
    or a command, as a string or as words, that runs its further words there.
    """
    if dir is not None and socket is not None:
        raise TypeError("give `dir` or `socket`, not both")
    if (target := socket if dir is None else dir) is None:
        raise TypeError("give `dir` or `socket`")
    path = Path(target)
    if via is None and dir is None:
        return _retry(lambda: new_client(open_socket(path), path, None, scratch), wait)
    if via is None:
        return _retry(lambda: new_client(*open_run(path), dir, scratch), wait)
    if via not in SHORTHANDS:
        option = "--socket" if dir is None else "--dir"
        return _connect_through(own_command(via, option, path, wait), path, dir, scratch)
    if dir is None:
        raise TypeError(f'via="{via}" needs `dir`, to find the host')
    return _connect_by_shorthand(str(via), path, wait, scratch)
