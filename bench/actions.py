#!/usr/bin/env python3
"""Times what open boundaries, the exponential clover term and a twisted mass cost.

overheads  compares trajectories at equal iterations. The aims are 1.05 and 1.15 times the plain one.
twist      compares CG's iterations with and without a twist, where the aim is 1.15. It then times
           multigrid near maximal twist, which should be at least 8 times as fast as CG.

The links are quenched, at Wilson beta 6. They are thermalised on a small lattice, tiled and evolved.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import Any

from chains import Settings, advance, evolved, integers, iterations, level, show, tiled
from served import Daemon, daemon_parser, serve

# These are the non-perturbative csw and the critical kappa at that beta.
CSW, CRITICAL_KAPPA = 1.769, 0.135196
HEAVIER = {"name": "light", "kappa": 0.13, "csw": CSW}


def overheads(options: argparse.Namespace, quenched: Settings, folder: Path) -> None:
    levels = [level("force_gradient", 6, "light"), level("omf4", 1, "gauge")]
    quark = {**HEAVIER, "hasenbusch": [0.5], "solver": "cg"}
    plain = {**quenched, "quarks": [quark], "trajectory": {"length": 0.5, "levels": levels}}
    variants = {
        "plain": plain,
        "open": {**plain, "boundary": {"time": "open"}},
        "exponential": {**plain, "quarks": [{**quark, "clover": "exponential"}]},
    }
    first: tuple[float, float] | None = None
    for name, ensemble in variants.items():
        with serve(options, ensemble, folder / name) as daemon:
            records = [advance(daemon, 1) for _ in range(1 + options.repeats)][1:]
        count = statistics.mean(map(iterations, records))
        solver, seconds = (
            statistics.mean(
                sum(record["phases"][key]["seconds"] for key in keys) for record in records
            )
            for keys in (["solver"], records[0]["phases"].keys() - {"io", "measure"})
        )
        first = first or (seconds, count)
        equalised = seconds + solver * (first[1] / count - 1)
        show(name, seconds, count, f"{equalised / first[0]:.3f} times at equal iterations")


def solve(daemon: Daemon, repeats: int, quark: Settings) -> Any:
    """Returns the quickest of some solves."""
    params = {"quark": quark, "in": "b", "out": "x", "tolerance": 1e-10}
    return min((daemon.call("solve", **params) for _ in range(repeats)), key=lambda r: r["seconds"])


def twist(options: argparse.Namespace, quenched: Settings, folder: Path) -> None:
    with serve(options, quenched, folder / "twist") as daemon:
        daemon.call("field.create", name="b", fill={"gaussian": 1})
        for bits in (32, 16):
            paces = []
            for mu in (0, *options.mu, 0.1):
                quark = {**HEAVIER, "mu": mu, "solver": "cg", "solver_precision": bits}
                found = solve(daemon, options.repeats, quark)
                paces.append(found["seconds"] / found["iterations"])
                more = f"{paces[-1] / paces[0]:.3f} times an iteration"
                show(f"CG in {bits} bits, mu {mu:g}", found["seconds"], found["iterations"], more)
        for mu in options.mu:
            quark = {"kappa": CRITICAL_KAPPA, "csw": CSW, "mu": mu}
            cg = solve(daemon, 1, {**quark, "solver": "cg"})
            show(f"CG at maximal twist, mu {mu:g}", cg["seconds"], cg["iterations"])
            setup = daemon.call("multigrid.setup", quark=quark)["seconds"]
            found = solve(daemon, options.repeats, {**quark, "solver": "multigrid"})
            more = f"{cg['seconds'] / found['seconds']:.1f} times as fast, after {setup:.2f} s"
            show("multigrid", found["seconds"], found["iterations"], more)


PARTS = {"overheads": overheads, "twist": twist}


def main() -> None:
    parser = daemon_parser(__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("parts", choices=PARTS, nargs="+")
    parser.add_argument("--lattice", type=integers, default=[32] * 4, metavar="X,Y,Z,T")
    parser.add_argument("--start", type=Path, help="links to take in place of new ones")
    parser.add_argument("--evolve", type=int, default=60, help="trajectories after the tiling")
    parser.add_argument("--mu", type=float, nargs="+", default=[0.0008, 0.003])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        quenched = {"seed": 1, "gauge": {"beta": 6.0}, "warmup": 0, "save": {"every": 0}}
        links = options.start
        if not links:
            tile = {**quenched, "lattice": [8] * 4, "start": "cold", "seed": 2}
            start = tiled(evolved(options, tile, 100, folder / "tile"))
            large = {**quenched, "lattice": options.lattice, "start": start, "seed": 3}
            links = evolved(options, large, options.evolve, folder / "links")
        quenched |= {"lattice": options.lattice, "start": tiled(links.resolve())}
        for part in options.parts:
            PARTS[part](options, quenched, folder)


if __name__ == "__main__":
    main()
