"""One socket, with replies matched to requests by id.

Two threads do all reading and writing. Python raises KeyboardInterrupt only in the main thread, so
Ctrl-C can never cut a line in two; and replies are read while nobody waits, so none pile up.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import queue
import socket
import threading
import time
from collections.abc import Mapping
from typing import Any

from ._errors import DisconnectedError, Error, from_reply
from ._via import Transport
from ._wire import encode_request

# The daemon refuses jobs once 4096 wait. The rest is left to other clients.
MAX_UNANSWERED = 4000
MAX_UNREAD = 10_000


class Inbox:
    """Passes notifications to the script. The reader never waits for room, but drops the oldest."""

    def __init__(self) -> None:
        self.ended = False
        self._failure: Error | None = None
        # Lines take less memory than dictionaries. None marks the end.
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def put(self, line: bytes) -> None:
        if self._lines.qsize() >= MAX_UNREAD:
            with contextlib.suppress(queue.Empty):
                self._lines.get_nowait()
        self._lines.put(line)

    def end(self, failure: Error | None) -> None:
        self.ended, self._failure = True, failure
        self._lines.put(None)

    def take(self, timeout: float | None) -> dict[str, Any]:
        seconds = None if timeout is None else min(max(timeout, 0), threading.TIMEOUT_MAX)
        try:
            line = self._lines.get(timeout=seconds)
        except queue.Empty:
            raise TimeoutError(f"no notification has come in {timeout} s") from None
        if line is None:
            self._lines.put(None)  # The next caller must find the end too.
            if self._failure is None:
                raise StopIteration
            raise type(self._failure)(self._failure.message, self._failure.code)
        notification: dict[str, Any] = json.loads(line)
        return notification


class Latch:
    """A threading.Event for one use. An interrupt can leave a real one locked against set()."""

    def __init__(self) -> None:
        self.is_set = False
        self._lock = threading.Lock()
        self._lock.acquire()

    def set(self) -> None:
        self.is_set = True
        self._lock.release()

    def wait(self, timeout: float | None = None) -> bool:
        seconds = -1 if timeout is None else min(max(timeout, 0), threading.TIMEOUT_MAX)
        if not self.is_set and self._lock.acquire(timeout=seconds):
            self._lock.release()
        return self.is_set


class Exchange:
    """A request and its outcome."""

    def __init__(self, id: int, method: str, inbox: Inbox | None) -> None:
        self.id, self.method = id, method
        self.inbox = inbox  # It receives the notifications that the request subscribes to.
        self.sent, self.answered = Latch(), Latch()
        self.outcome: dict[str, Any] | Error = {}

    def settle(self, outcome: dict[str, Any] | Error) -> None:
        self.outcome = outcome
        self.answered.set()


class Connection:
    def __init__(
        self, stream: socket.socket, path: str, transport: Transport | None = None
    ) -> None:
        self._stream, self.path, self._transport = stream, path, transport
        self._pid = os.getpid()
        self._ids = itertools.count(1)
        self._outbox: queue.SimpleQueue[tuple[Exchange, bytes] | None] = queue.SimpleQueue()
        self._closed = False
        self._lock = threading.Lock()  # It guards _unanswered and _failure.
        self._unanswered: dict[int, Exchange] = {}
        self._failure: Error | None = None
        self._inbox: Inbox | None = None  # Only the reader thread uses it.
        self._reader = threading.Thread(target=self._read, name="hmcd reader", daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, name="hmcd writer", daemon=True).start()

    @property
    def has_transport(self) -> bool:
        return self._transport is not None

    def send(
        self, method: str, params: Mapping[str, object], inbox: Inbox | None = None
    ) -> Exchange:
        """Returns once the request is written, so that the script may end without losing it."""
        self.check_process()
        exchange = Exchange(next(self._ids), method, inbox)
        self._outbox.put((exchange, encode_request(exchange.id, method, params)))
        # This check comes after the put, since another thread may call close() at any time.
        if self._closed:
            raise DisconnectedError("the client is closed")
        exchange.sent.wait()
        return exchange

    def wait_for_room(self) -> None:
        self.check_process()
        while len(self._unanswered) >= MAX_UNANSWERED:
            time.sleep(0.005)

    def check_process(self) -> None:
        if os.getpid() != self._pid:
            raise DisconnectedError("a client does not survive a fork; connect again")

    def close(self) -> None:
        """Takes no lock and waits for nothing, since the garbage collector calls it too."""
        # A forked child shares the socket, and must leave it to its parent.
        if os.getpid() == self._pid:
            self._closed = True
            self._hang_up(socket.SHUT_RDWR)
            self._outbox.put(None)

    def _hang_up(self, how: int) -> None:
        with contextlib.suppress(OSError):
            self._stream.shutdown(how)

    def _write(self) -> None:
        for exchange, line in iter(self._outbox.get, None):
            with self._lock:
                failure = self._failure
                if failure is None:
                    self._unanswered[exchange.id] = exchange
            if failure is not None:
                exchange.settle(failure)
            else:
                try:
                    self._stream.sendall(line, socket.MSG_NOSIGNAL)
                except OSError:
                    # The reader thread reports the failure, with the daemon's reason if it gave
                    # one.
                    self._hang_up(socket.SHUT_WR)
            exchange.sent.set()
        self._reader.join()
        self._stream.close()

    def _read(self) -> None:
        failure: Error | None = None
        line = b""
        try:
            with contextlib.suppress(OSError), self._stream.makefile("rb") as lines:
                for line in lines:
                    if line.endswith(b"\n"):
                        self._deliver(line)
        except Error as error:
            failure = error
        except Exception:
            failure = DisconnectedError(f"the reply from {self.path} is not hmcd's: {line[:200]!r}")
        self._hang_up(socket.SHUT_RDWR)
        if self._transport is not None and failure is None and not self._closed:
            failure = self._transport.finish()
        self._fail_all(
            failure
            or DisconnectedError(
                "the client is closed"
                if self._closed
                else f"the daemon at {self.path} has stopped or died, and sent no answer"
            )
        )
        if self._transport is not None:
            self._transport.finish()

    def _deliver(self, line: bytes) -> None:
        reply = json.loads(line)
        if "method" in reply:
            if self._inbox is not None:
                self._inbox.put(line)
            return
        if "error" in reply:
            outcome = from_reply(reply["error"]["message"], reply["error"]["code"])
            if reply["id"] is None:
                # The error concerns the whole connection, such as one client too many.
                raise outcome
        else:
            outcome = reply["result"]
        with self._lock:
            exchange = self._unanswered.pop(reply["id"])
        # The inbox changes in the order of the stream, so no notification reaches the wrong one.
        if exchange.method == "subscribe" and not isinstance(outcome, Error):
            if self._inbox is not None:
                self._inbox.end(None)
            self._inbox = exchange.inbox
        exchange.settle(outcome)

    def _fail_all(self, failure: Error) -> None:
        if self._inbox is not None:
            self._inbox.end(None if self._closed else failure)
        with self._lock:
            self._failure = failure
            while self._unanswered:
                self._unanswered.popitem()[1].settle(failure)
