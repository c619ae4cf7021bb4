#!/usr/bin/env python3
"""Compares multigrid with CG: in solves on a quenched field, and in two-flavour trajectories.

Each field is thermalised on a small lattice, tiled and evolved. It needs only hmcd, mpirun and the
standard library.
"""

import argparse
import itertools
import math
import tempfile
from pathlib import Path

from hasenbusch import GAUGE, QUARK, Settings, advance, integers, iterations, level, show
from served import daemon_parser, serve

QUENCHED_KAPPAS, QUENCHED_CSW = (0.1342, 0.1349), 1.769

# For each kappa, the Hasenbusch masses and the steps. The field is that of the first.
SEAS = {0.13597: ([0.015, 0.08, 0.4], 6), 0.1355: ([0.08, 0.4], 4), 0.135: ([0.15, 0.6], 4)}


def chain(lattice: list[int], start: object, **rest: object) -> Settings:
    plain = {"seed": 60, "warmup": 10**6, "save": {"every": 0}}
    return {"lattice": lattice, "start": start, **plain, **rest}


def two_flavours(lattice: list[int], start: object, kappa: float, solver: str) -> Settings:
    hasenbusch, steps = SEAS[kappa]
    levels = [level("force_gradient", steps, "light"), level("omf4", 1, "gauge")]
    return chain(
        lattice,
        start,
        gauge=GAUGE,
        quarks=[{**QUARK, "kappa": kappa, "hasenbusch": hasenbusch, "solver": solver}],
        trajectory={"length": 0.5, "levels": levels},
        tolerance={"force": 1e-6, "action": 1e-9},
    )


def tiled(file: Path) -> Settings:
    return {"file": str(file), "tile": True}


def evolved(options: argparse.Namespace, ensemble: Settings, count: int, dir: Path) -> Path:
    """Returns the file of the last links."""
    file = dir.with_suffix(".nersc")
    with serve(options, ensemble, dir) as daemon:
        record = advance(daemon, count)
        print(f"{dir.name}: plaquette {record['plaquette']:.5f}, dH {record['dh']:+.3g}")
        daemon.call("gauge.save", file=str(file))
    return file


def time_solves(options: argparse.Namespace, folder: Path) -> None:
    small = chain([options.tile] * 4, "hot", gauge={"beta": 6})
    tile = evolved(options, small, 100, folder / "quenched")
    large = {**small, "lattice": options.lattice, "start": tiled(tile)}
    with serve(options, large, folder / "solves") as daemon:
        print(f"solves: plaquette {advance(daemon, 100)['plaquette']:.5f}")
        daemon.call("field.create", name="b", fill={"gaussian": 1})
        for kappa in QUENCHED_KAPPAS:
            quark = {"kappa": kappa, "csw": QUENCHED_CSW}
            setup = daemon.call("multigrid.setup", quark=quark)
            size = setup["bytes"] / math.prod(options.lattice)
            show(f"kappa {kappa}, set-up", setup["seconds"], 0, f"{size:.0f} bytes a site in all")
            for solver, bits in itertools.product(("multigrid", "bicgstab", "cg"), (16, 32)):
                job = {"in": "b", "out": "x", "tolerance": 1e-10, "solver": solver}
                result = daemon.call("solve", quark={**quark, "solver_precision": bits}, **job)
                label, more = f"kappa {kappa}, {solver}, {bits} bits", f"{result['residual']:.1e}"
                show(label, result["seconds"], result["iterations"], f"residual {more}")


def time_trajectories(options: argparse.Namespace, folder: Path) -> None:
    """Both solvers get the same links and noise."""
    lattice, kappa = options.lattice, next(iter(SEAS))
    small = two_flavours([options.tile] * 4, "hot", kappa, "cg")
    file = options.start or evolved(options, small, 500, folder / "small")
    if options.evolve:
        large = two_flavours(lattice, tiled(file), kappa, "multigrid")
        file = evolved(options, {**large, "seed": 61}, options.evolve, folder / "large")
    for kappa in SEAS:
        seconds = {}
        for solver in ("multigrid", "cg"):
            ensemble = two_flavours(lattice, tiled(file), kappa, solver)
            with serve(options, ensemble, folder / f"{solver}-{kappa}") as daemon:
                if solver == "cg":
                    ends = daemon.call("measure.spectrum", quark="light", tolerance=0.1)
                    print(f"kappa {kappa}: the least singular value is {ends['min'] ** 0.5:.4f}")
                record = advance(daemon, 1)
            seconds[solver] = record["seconds"]
            terms = {name: round(term["seconds"], 2) for name, term in record["terms"].items()}
            more = f"dH {record['dh']:+.4f} {terms} {record.get('multigrid', '')}"
            show(f"kappa {kappa}, {solver}", record["seconds"], iterations(record), more)
        print(f"kappa {kappa}: CG takes {seconds['cg'] / seconds['multigrid']:.2f} times as long")


def main() -> None:
    parser = daemon_parser(__doc__)
    parser.add_argument("part", choices=["solves", "trajectories"])
    parser.add_argument("--lattice", type=integers, default=[32, 32, 32, 32])
    parser.add_argument("--tile", type=int, default=8, help="the extent that is thermalised")
    parser.add_argument("--start", type=Path, help="a two-flavour field to take its place")
    parser.add_argument("--evolve", type=int, default=3, help="two-flavour trajectories on that")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (time_solves if options.part == "solves" else time_trajectories)(options, Path(name))


if __name__ == "__main__":
    main()
