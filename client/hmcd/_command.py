"""What hmcctl's commands in Python share: arguments, output, messages and the exit status."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from pathlib import Path
from typing import Callable, NoReturn

from .report.files import InputError
from .report.text import printable


class Parser(argparse.ArgumentParser):
    """Takes the options that hmcctl passes to every command."""

    def __init__(self, module: str) -> None:
        super().__init__(prog=f"python3 -m {module}", allow_abbrev=False)
        self.add_argument("--dir", metavar="RUN", type=path, help="a run directory")
        self.add_argument("--json", action="store_true", help="print only the result, as JSON")
        for of_daemons in ("--socket", "--via", "--wait"):
            self.add_argument(of_daemons, help=argparse.SUPPRESS)

    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def show(text: str) -> None:
    # The write is unbuffered, so that a failure comes here and not at the interpreter's exit.
    rest = memoryview(f"{text}\n".encode(sys.getfilesystemencoding(), "replace"))
    try:
        while rest:
            rest = rest[os.write(1, rest) :]
    except BrokenPipeError:
        pass
    except OSError as error:
        raise RuntimeError(f"cannot write to standard output: {error.strerror}") from error


def run_command(command: Callable[[], str]) -> int:
    """Prints what `command` returns, or its failure, and gives the exit status."""
    # Exiting by an exception removes the drafts of files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        show(command())
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        worded = isinstance(error, (InputError, RuntimeError))
        print(f"hmcctl: error: {printable(str(error) if worded else repr(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0
