#!/usr/bin/env python3
"""Compares the cost of an accepted trajectory with Hasenbusch terms and with one pseudofermion.

It thermalises two light flavours on a small lattice, tiles and evolves that field, times the solvers
on it, and then runs each algorithm at several step counts. It needs only hmcd, mpirun and the standard
library.
"""

import math
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from served import Daemon, NumericalError, daemon_parser, serve

Settings = dict[str, Any]
Algorithm = Callable[[int], Settings]
Scans = dict[Algorithm, list[int]]

GAUGE = {"action": "wilson", "beta": 5.2}
QUARK = {"name": "light", "kappa": 0.13565, "csw": 2.0171}
LENGTH = 0.5
WARMUP_STEPS = 3


def level(integrator: str, steps: int, *terms: str) -> Settings:
    return {"integrator": integrator, "steps": steps, "terms": terms}


def settings(hasenbusch: list[float], *levels: Settings) -> Settings:
    return {
        "quarks": [{"name": "light", "hasenbusch": hasenbusch}],
        "trajectory": {"length": LENGTH, "levels": levels},
    }


def one_pseudofermion(steps: int) -> Settings:
    return settings([], level("omf2", steps, "light"), level("omf4", 1, "gauge"))


def hasenbusch_terms(steps: int) -> Settings:
    return settings(
        [0.06, 0.2, 0.7],
        level("force_gradient", steps, "light.0", "light.1"),
        level("force_gradient", 1, "light.2", "light.3", "light.logdet"),
        level("omf4", 1, "gauge"),
    )


def ensemble(lattice: list[int], start: object, warmup: int) -> Settings:
    algorithm = hasenbusch_terms(WARMUP_STEPS)
    return {
        "lattice": lattice,
        "seed": 36,
        "start": start,
        "warmup": warmup,
        "gauge": GAUGE,
        "quarks": [{**QUARK, **algorithm["quarks"][0]}],
        "trajectory": algorithm["trajectory"],
        "tolerance": {"force": 1e-6, "action": 1e-9},
        "save": {"every": 0},
    }


def advance(daemon: Daemon, count: int) -> Any:
    """Returns the last record."""
    until = daemon.call("status")["trajectory"] + count
    daemon.call("hmc.run", until=until)
    return daemon.call("history", **{"from": until})["records"][0]


def attempt(daemon: Daemon) -> Any:
    """Too few steps may make a trajectory fail, which counts as a rejection."""
    start = time.monotonic()
    try:
        return advance(daemon, 1)
    except NumericalError:
        return {"dh": math.inf, "seconds": time.monotonic() - start, "terms": {}}


def iterations(record: Any) -> int:
    return sum(term["iterations"] for term in record["terms"].values())


def show(label: str, seconds: float, count: float, more: str = "") -> None:
    print(f"{label:<34} {seconds:7.3f} s {count:7.0f} iterations  {more}", flush=True)


def time_solvers(daemon: Daemon) -> None:
    daemon.call("field.create", name="b", fill={"gaussian": 1})
    for solver in ("cg", "bicgstab"):
        job = {"quark": "light", "in": "b", "out": "x", "tolerance": 1e-10, "solver": solver}
        daemon.call("solve", **job)  # the first one allocates
        result = daemon.call("solve", **job)
        show(f"D by {solver}", result["seconds"], result["iterations"])
    for solver, guesses in (("bicgstab", 0), ("cg", 4), ("cg", 0)):
        quark = {"name": "light", "solver": solver, "chronological": guesses}
        daemon.call("hmc.configure", settings={"quarks": [quark]})
        record = advance(daemon, 1)
        show(f"trajectory by {solver}, {guesses} kept", record["seconds"], iterations(record))


def cost(label: str, records: list[Any]) -> float:
    """Returns the seconds for each accepted trajectory."""
    # By detailed balance this has the mean of min(1, exp(-dH)), and it scatters far less.
    chances = [1 - math.tanh(abs(record["dh"]) / 2) for record in records]
    acceptance = statistics.mean(chances)
    error = statistics.stdev(chances) / math.sqrt(len(records))
    seconds: float = statistics.mean(record["seconds"] for record in records)
    each = seconds / acceptance if acceptance else math.inf
    more = f"acceptance {acceptance:.2f} +- {error:.2f}, {each:.3g} s an accepted one"
    show(label, seconds, statistics.mean(map(iterations, records)), more)
    return each


def best_costs(daemon: Daemon, scans: Scans, rounds: int) -> list[float]:
    """The settings take turns, so that a drift of the field meets them all alike."""
    trials = [(algorithm, steps) for algorithm, counts in scans.items() for steps in counts]
    labels = {trial: f"{trial[0].__name__}, {trial[1]} steps" for trial in trials}
    records: dict[tuple[Algorithm, int], list[Any]] = {trial: [] for trial in trials}
    for algorithm, steps in trials * rounds:
        daemon.call("hmc.configure", settings=algorithm(steps))
        records[algorithm, steps].append(record := attempt(daemon))
        more = f"dH {record['dh']:+.3g}"
        show(labels[algorithm, steps], record["seconds"], iterations(record), more)
    print("Means:")
    return [
        min(cost(labels[algorithm, steps], records[algorithm, steps]) for steps in counts)
        for algorithm, counts in scans.items()
    ]


def integers(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def main() -> None:
    parser = daemon_parser(__doc__)
    parser.add_argument("--lattice", type=integers, default=[16, 16, 16, 32])
    parser.add_argument("--tile", type=int, default=8, help="the extent that is thermalised")
    parser.add_argument("--thermalise", type=int, default=500, help="trajectories on that")
    parser.add_argument("--start", type=Path, help="a gauge file to take its place")
    parser.add_argument("--evolve", type=int, default=40, help="trajectories after tiling")
    parser.add_argument("--trajectories", type=int, default=8, help="at each step count")
    parser.add_argument(
        "--plain", type=integers, default=[44, 50, 58, 66], help="omf2's step counts"
    )
    parser.add_argument("--split", type=integers, default=[2, 3, 4], help="force_gradient's")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tile = options.start or folder / "tile.nersc"
        if not options.start:
            small = ensemble([options.tile] * 4, "hot", options.thermalise)
            with serve(options, small, folder / "small") as daemon:
                advance(daemon, options.thermalise)
                daemon.call("gauge.save", file=str(tile))
        large = ensemble(options.lattice, {"file": str(tile), "tile": True}, options.evolve)
        with serve(options, large, folder / "large") as daemon:
            print(f"plaquette {advance(daemon, options.evolve)['plaquette']:.5f}")
            print("spectrum", daemon.call("measure.spectrum", quark="light", tolerance=0.01))
            time_solvers(daemon)
            scans: Scans = {hasenbusch_terms: options.split, one_pseudofermion: options.plain}
            split, plain = best_costs(daemon, scans, options.trajectories)
    if math.isinf(split + plain):
        raise SystemExit("One algorithm accepted nothing; give it more steps.")
    print(f"Hasenbusch terms cost {split / plain:.2f} of one pseudofermion; the target is 0.5")


if __name__ == "__main__":
    main()
