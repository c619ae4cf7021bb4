"""Starts hmcd for a benchmark, and talks to it with the standard library alone."""

import argparse
import contextlib
import json
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any


def line(method: str, **params: object) -> bytes:
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return json.dumps(request).encode() + b"\n"


NUMERICAL = -32002


class NumericalError(RuntimeError):
    """A solve failed, or a value is not finite."""


class Client:
    """A bare socket, so that the times are the daemon's and not a client library's."""

    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.replies = self.socket.makefile("rb")

    def call(self, method: str, **params: object) -> Any:
        self.socket.sendall(line(method, **params))
        reply = json.loads(self.replies.readline())
        if "error" in reply:
            kind = NumericalError if reply["error"]["code"] == NUMERICAL else RuntimeError
            raise kind(f"{method}: {reply['error']['message']}")
        return reply["result"]


class Daemon(Client):
    def __init__(self, launcher: subprocess.Popen[bytes], dir: Path) -> None:
        while not (dir / "endpoint.json").exists():
            if launcher.poll() is not None:
                raise RuntimeError("hmcd did not start")
            time.sleep(0.002)
        self.launcher, self.endpoint = launcher, json.loads((dir / "endpoint.json").read_text())
        super().__init__(self.endpoint["socket"])

    def ranks(self) -> list[Path]:
        stats = Path("/proc").glob("[0-9]*/stat")
        return [s.parent for s in stats if stat_fields(s)[1:2] == [str(self.launcher.pid)]]


def stat_fields(path: Path) -> list[str]:
    """Returns the fields after the process's name: state, parent, and so on."""
    try:
        return path.read_text().rpartition(")")[2].split()
    except OSError:
        return []


def daemon_parser(description: object) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=str(description))
    parser.add_argument("--hmcd", default="build/bin/hmcd")
    parser.add_argument("--backend", default="auto")
    return parser


@contextlib.contextmanager
def serve(
    options: argparse.Namespace, ensemble: Mapping[str, object], dir: Path, ranks: int = 1
) -> Iterator[Daemon]:
    file = dir.with_name("ensemble.json")
    file.write_text(json.dumps(ensemble))
    command = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
    command += [options.hmcd, str(file), "--dir", str(dir), "--backend", options.backend]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as launcher:
        try:
            daemon = Daemon(launcher, dir)
            yield daemon
            daemon.call("shutdown")
            launcher.wait()
        finally:
            launcher.terminate()
