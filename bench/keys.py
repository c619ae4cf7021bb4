#!/usr/bin/env python3
"""Measures what many keyed steps add to the daemon's memory and to a restart."""

import json
import re
import tempfile
import time
from pathlib import Path

from served import Daemon, daemon_parser, serve
from service import report

ENSEMBLE = {"lattice": [2, 2, 2, 2], "seed": 1, "gauge": {"beta": 5.6}, "save": {"every": 0}}
STEPS = 200  # of a trajectory


def send_trajectories(daemon: Daemon, count: int) -> float:
    """Returns the seconds that they take."""
    moves = [("md.kick", {"dt": 0.005}), ("md.drift", {"dt": 0.005})] * (STEPS // 2 - 1)
    jobs = [("md.begin", {}), *moves, ("md.end", {})]
    start = time.perf_counter()
    for number in range(count):
        batch = [
            {"jsonrpc": "2.0", "id": i, "method": m, "params": {**p, "key": f"{number}.{i}"}}
            for i, (m, p) in enumerate(jobs)
        ]
        daemon.socket.sendall(json.dumps(batch).encode() + b"\n")
        if json.loads(daemon.replies.readline())[-1]["result"]["trajectory"] != number + 1:
            raise RuntimeError(f"trajectory {number + 1} has run again")
    return time.perf_counter() - start


def peak_megabytes(daemon: Daemon) -> float:
    status = Path(f"/proc/{daemon.endpoint['pid']}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def main() -> None:
    parser = daemon_parser(__doc__)
    parser.add_argument("--steps", type=int, default=10**6)
    options = parser.parse_args()
    count = options.steps // STEPS
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder) / "run"
        with serve(options, ENSEMBLE, run):
            pass
        start = time.perf_counter()
        with serve(options, ENSEMBLE, run) as daemon:
            daemon.call("status")
            bare_seconds, bare_memory = time.perf_counter() - start, peak_megabytes(daemon)
            report("a keyed step", 1e6 * send_trajectories(daemon, count) / options.steps, "us")
            report("memory that they add", peak_megabytes(daemon) - bare_memory, "MB")
        start = time.perf_counter()
        with serve(options, ENSEMBLE, run) as daemon:
            daemon.call("status")
            report("time added to a restart", time.perf_counter() - start - bare_seconds, "s", "5")
            report("memory added to a restart", peak_megabytes(daemon) - bare_memory, "MB", "100")
            report("a repeated step", 1e6 * send_trajectories(daemon, count) / options.steps, "us")
        size = sum(path.stat().st_size for path in run.glob("keys.sqlite"))
        report("disk space of a step", size / options.steps, "B")


if __name__ == "__main__":
    main()
