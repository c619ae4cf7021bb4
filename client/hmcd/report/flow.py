"""The scales t0 and w0 of an ensemble, from its averaged flow energy."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Callable

import numpy as np

from ..analysis import Floats
from .reading import Run
from .series import Series

REFERENCE = 0.3


def _crossing(times: Floats, curve: Floats) -> float:
    """Interpolates where the curve first rises through the reference, or returns NaN."""
    (rises,) = np.nonzero((curve[:-1] < REFERENCE) & (curve[1:] >= REFERENCE))
    if not len(rises):
        return math.nan
    pair = slice(rises[0], rises[0] + 2)
    return float(np.interp(REFERENCE, curve[pair], times[pair]))


def t0(times: Floats, t2e: Floats) -> float:
    return _crossing(times, t2e)


def w0(times: Floats, t2e: Floats) -> float:
    midpoints = (times[1:] + times[:-1]) / 2
    return float(np.sqrt(_crossing(midpoints, midpoints * np.diff(t2e) / np.diff(times))))


SCALES: dict[str, Callable[[Floats, Floats], float]] = {"t0": t0, "w0": w0}


def curves(run: Run, cut: int) -> Iterator[tuple[Floats, Series]]:
    """Flow times, and t^2 E at those times for every measurement that flowed so far.

    There is one such pair for each length of flow in the chain. The shortest comes first, and so
    has the most measurements.
    """
    groups = [(np.array(times), rows.series().after(cut)) for times, rows in run.energies.items()]
    groups = [(times, energies) for times, energies in groups if len(energies) and len(times) > 1]
    for end in sorted({times[-1] for times, _ in groups}):
        reaching = [group for group in groups if group[0][-1] >= end * (1 - 1e-9)]
        # Interpolating onto finer steps would put kinks into the derivative.
        grid = min((times[times <= end * (1 + 1e-9)] for times, _ in reaching), key=len)
        trajectories = np.concatenate([energies.trajectories for _, energies in reaching])
        table = np.empty((len(trajectories), len(grid)))
        places = iter(np.argsort(np.argsort(trajectories)))
        for times, energies in reaching:
            squares = times**2
            for energy in energies.values:
                table[next(places)] = np.interp(grid, times, squares * energy)
        yield grid, Series(np.sort(trajectories), table)
