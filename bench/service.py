#!/usr/bin/env python3
"""Measures the service itself: latency, onlookers, idling, small jobs, memory and long histories.

Each row has its target. It needs only hmcd, mpirun and the standard library.
"""

import argparse
import contextlib
import json
import os
import random
import selectors
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from served import Client, Daemon, daemon_parser, line, serve, stat_fields

FOREVER = 10**9
POLL_SECONDS = 0.1


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder

    def serve(
        self, name: str, extent: int, ranks: int = 1, steps: int = 2
    ) -> contextlib.AbstractContextManager[Daemon]:
        ensemble = {
            "lattice": [extent] * 4,
            "seed": 1,
            "gauge": {"beta": 5.6},
            "quarks": [{"name": "light", "kappa": 0.12, "csw": 1.0}],
            "trajectory": {"length": 0.1, "levels": [{"integrator": "omf2", "steps": steps}]},
            "save": {"every": 0},
        }
        return serve(self.options, ensemble, self.folder / name, ranks)


def report(what: str, value: float, unit: str, target: str = "") -> None:
    print(f"{what:<62} {value:9.3f} {unit:<4} {target}", flush=True)


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def mean_time(client: Client, count: int, method: str, **params: object) -> float:
    return timed(lambda: [client.call(method, **params) for _ in range(count)]) / count


def percentile_99(values: list[float]) -> float:
    return statistics.quantiles(values, n=100)[-1]


def poll_status(path: str, count: int, pause: float, seconds: float) -> list[float]:
    """The waits of `count` clients, each of which asks again `pause` after its answer."""
    selector, waits = selectors.DefaultSelector(), []
    start, phases = time.perf_counter(), random.Random(1)
    due = {Client(path): start + phases.uniform(0, pause) for _ in range(count)}
    asked: dict[Client, float] = {}
    for client in due:
        selector.register(client.socket, selectors.EVENT_READ, client)
    while (now := time.perf_counter()) < start + seconds:
        for client in [client for client, when in due.items() if when <= now]:
            del due[client]
            asked[client] = time.perf_counter()
            client.socket.sendall(line("status"))
        for key, _ in selector.select(min(due.values(), default=now + 1) - time.perf_counter()):
            key.data.replies.readline()
            waits.append(time.perf_counter() - asked[key.data])
            due[key.data] = time.perf_counter() + pause
    return waits


def latency(bench: Bench) -> None:
    with bench.serve("latency", bench.options.extent) as daemon:
        job = daemon.call("hmc.run", until=FOREVER, **{"async": True})["job"]
        for pause, pace in ((POLL_SECONDS, "at 10 Hz"), (0, "without pause")):
            waits = poll_status(daemon.endpoint["socket"], 100, pause, 5)
            what = f"status, 99th percentile, 100 clients {pace}"
            report(what, 1e3 * percentile_99(waits), "ms", "< 5")
        daemon.call("job.cancel", job=job)


def slowdown(bench: Bench) -> None:
    """Replays of one trajectory are equal work, and alternate so that drifts cancel."""
    with bench.serve("slowdown", bench.options.extent, steps=bench.options.steps) as daemon:
        onlooker = Client(daemon.endpoint["socket"])
        selector = selectors.DefaultSelector()
        selector.register(daemon.socket, selectors.EVENT_READ)

        waits: list[float] = []

        def trajectory(polled: bool) -> float:
            start = time.perf_counter()
            daemon.socket.sendall(line("hmc.replay", trajectory=1))
            while polled and not selector.select(POLL_SECONDS):
                waits.append(timed(lambda: onlooker.call("status")))
            daemon.replies.readline()
            return time.perf_counter() - start

        report("a trajectory", trajectory(False), "s")
        excess = []
        for pair in range(bench.options.pairs):
            times = {polled: trajectory(polled) for polled in (pair % 2 == 0, pair % 2 == 1)}
            excess.append(100 * (times[True] / times[False] - 1))
        report("its slowdown by one client at 10 Hz", statistics.mean(excess), "%", "< 1")
        report("  standard error", statistics.stdev(excess) / len(excess) ** 0.5, "%")
        share = 100 * statistics.mean(waits or [0]) / POLL_SECONDS
        report("  if every query halted it until answered", share, "%")


def idling(bench: Bench) -> None:
    for ranks in (1, 2):
        with bench.serve("idling", 4, ranks) as daemon:

            def ticks() -> list[int]:
                return [sum(map(int, stat_fields(r / "stat")[11:13])) for r in daemon.ranks()]

            before, seconds = ticks(), 10
            time.sleep(seconds)
            most = max(b - a for a, b in zip(before, ticks())) / os.sysconf("SC_CLK_TCK")
            report(f"busiest idle rank of {ranks}, of a core", 100 * most / seconds, "%", "< 3")
            trips, pauses = [], random.Random(1)
            for _ in range(500):
                time.sleep(pauses.uniform(0, 0.003))
                trips.append(1e3 * timed(lambda: daemon.call("field.list")))
            report(f"trivial job on {ranks}, median", statistics.median(trips), "ms", "< 3")
            report("  99th percentile", percentile_99(trips), "ms")


def small_jobs(bench: Bench) -> None:
    """The daemons take turns, so that drifts cancel."""
    jobs: list[tuple[str, dict[str, object]]] = [
        ("field.list", {}),
        ("field.dot", {"a": "b", "b": "b"}),
    ]
    with contextlib.ExitStack() as stack:
        daemons = {n: stack.enter_context(bench.serve(f"small-{n}", 4, n)) for n in (1, 2, 4)}
        for daemon in daemons.values():
            daemon.call("field.create", name="b")
        for method, params in jobs:
            means: dict[int, list[float]] = {ranks: [] for ranks in daemons}
            for _ in range(15):
                for ranks, daemon in daemons.items():
                    means[ranks].append(1e3 * mean_time(daemon, 200, method, **params))
            one = statistics.median(means.pop(1))
            report(f"{method}, back to back on 1 rank", one, "ms")
            for ranks, times in means.items():
                ratio = statistics.median(times) / one
                report(f"  on {ranks} ranks, over that", ratio, "", "< 2" if ranks == 2 else "")


def operators(bench: Bench) -> None:
    with bench.serve("operators", 16) as daemon:
        daemon.call("field.create", name="b", fill={"gaussian": 1})

        def apply(mass: float) -> float:
            params = {"op": "dirac", "quark": {"mass": mass, "csw": 1}, "in": "b", "out": "x"}
            return 1e3 * mean_time(daemon, 1, "operator.apply", **params)

        def after_a_free() -> float:
            daemon.call("field.create", name="temporary")
            daemon.call("field.free", name="temporary")
            return apply(0)

        cases: dict[str, Callable[[int], float]] = {
            "dirac on 16^4, with one quark": lambda _: apply(0),
            "  after a temporary field is freed": lambda _: after_a_free(),
            "  with two quarks in turn": lambda n: apply(n % 2),
            "  with a new quark each time": lambda n: apply(2 + n),
        }
        for what, case in cases.items():
            report(what, statistics.median(map(case, range(21))), "ms")


def memory(bench: Bench) -> None:
    with bench.serve("memory", 4) as daemon:
        cycle: list[tuple[str, dict[str, object]]] = [
            ("field.create", {"name": "b", "fill": {"gaussian": 1}}),
            ("solve", {"quark": "light", "in": "b", "out": "x", "tolerance": 1e-3}),
            ("measure.gauge", {}),
            ("field.free", {"name": "x"}),
            ("md.begin", {}),
            ("md.kick", {"dt": 0.01}),
            ("md.drift", {"dt": 0.01}),
            ("md.end", {"decision": "discard"}),
            ("field.list", {}),
        ]

        def work(jobs: int, keyed: bool = False) -> tuple[int, int]:
            for _ in range(jobs // (len(cycle) + 1)):
                until = daemon.call("status")["trajectory"] + 1
                for method, params in [*cycle, ("hmc.run", {"until": until})]:
                    daemon.call(method, **params, **({"key": f"{method} {until}"} if keyed else {}))
            pages = int(Path(f"/proc/{daemon.endpoint['pid']}/statm").read_text().split()[1])
            device = daemon.call("status")["memory"]["allocated_bytes"]
            return pages * os.sysconf("SC_PAGESIZE"), device

        first, second, third = work(1000), work(10_000), work(10_000, keyed=True)
        report("growth over 10,000 jobs, host", (second[0] - first[0]) / 2**20, "MiB", "flat")
        report("  device", (third[1] - first[1]) / 2**20, "MiB", "flat")
        report("  host, if each has a key", (third[0] - second[0]) / 2**20, "MiB")


def long_history(bench: Bench) -> None:
    count, dir = 100_000, bench.folder / "history"

    def start_up(what: str) -> None:
        start = time.perf_counter()
        with bench.serve("history", 4) as daemon:
            last = daemon.call("status")["trajectory"]
            report(f"start-up with {what}", time.perf_counter() - start, "s")
            span = {"from": last // 2 - 99 * (last > 1), "to": last // 2}
            wait = mean_time(daemon, 1, "history", **span)
            report("  history of up to 100", 1e3 * wait, "ms")

    with bench.serve("history", 4) as daemon:
        daemon.call("hmc.run", until=1, key="k")
    start_up("1 record")

    record = (dir / "history.jsonl").read_text()
    with (dir / "history.jsonl").open("w") as history:
        for n in range(1, count + 1):
            history.write(record.replace('"trajectory":1,', f'"trajectory":{n},'))
        os.fsync(history)
    checkpoint = {**json.loads((dir / "checkpoint.json").read_text()), "trajectory": count}
    checkpoint["logs"]["history.jsonl"]["bytes"] = (dir / "history.jsonl").stat().st_size
    (dir / "checkpoint.json").write_text(json.dumps(checkpoint))
    start_up("100,000 records")

    job = json.loads((dir / "jobs.jsonl").read_text())
    jobs = (json.dumps({**job, "job": n, "key": f"k{n}"}) + "\n" for n in range(1, count + 1))
    (dir / "jobs.jsonl").write_text("".join(jobs))
    start_up("100,000 keys too")


def main() -> None:
    functions = (latency, slowdown, idling, small_jobs, operators, memory, long_history)
    parts = {part.__name__: part for part in functions}
    parser = daemon_parser(__doc__)
    parser.add_argument("--extent", type=int, default=8, help="of the lattice that is kept busy")
    parser.add_argument("--steps", type=int, default=2, help="of the trajectory that is timed")
    parser.add_argument("--pairs", type=int, default=30, help="of those, with and without a client")
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only or parts:
            parts[name](Bench(options, Path(folder)))


if __name__ == "__main__":
    main()
