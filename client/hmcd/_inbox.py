"""Passes notifications from the reader thread to the script.

The reader must go on to the replies, so it never waits for room: it drops the oldest notifications
instead.
"""

from __future__ import annotations

import contextlib
import json
import queue
import threading
from typing import Any

from ._errors import Error

MAX_UNREAD = 10_000


class Inbox:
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
