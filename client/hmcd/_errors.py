"""The exceptions, and which error code raises which."""

from __future__ import annotations


class Error(Exception):
    """`message` names the cause. `code` is the daemon's error code, or None if it sent no reply."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code


class RequestError(Error):
    """The method is unknown, or the message is not a request."""


class ParameterError(Error):
    """A parameter is bad, or a file that it names is."""


class StateError(Error):
    """The request is valid, but came at the wrong time."""


class NumericalError(Error):
    """A solve failed or a value is not finite; a rerun would repeat it."""


class ResourceError(Error):
    """Memory, a disk or a device has failed or is full."""


class StoppingError(Error):
    """The daemon is stopping; send the job again after a restart."""


class BusyError(Error):
    """A limit on clients, queue or reply size is reached; try again."""


class CancelledError(Error):
    """The job was cancelled."""


class ForbiddenError(Error):
    """The run is shared for watching only."""


class DisconnectedError(Error, ConnectionError):
    """No daemon answers, or the connection has ended."""


class LaunchError(Error):
    """A launched daemon did not start, or failed while stopping."""


_BY_CODE: dict[int, type[Error]] = {
    -32700: RequestError,
    -32600: RequestError,
    -32601: RequestError,
    -32602: ParameterError,
    -32001: StateError,
    -32002: NumericalError,
    -32003: ResourceError,
    -32004: StoppingError,
    -32005: BusyError,
    -32006: CancelledError,
    -32007: ForbiddenError,
}


def from_reply(message: str, code: int) -> Error:
    return _BY_CODE.get(code, Error)(message, code)
