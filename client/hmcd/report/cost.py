"""What a part of the chain has cost, and how much of it was accepted."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ..analysis import Floats
from .files import Json
from .reading import Run


def known_mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan


def cost(run: Run, rows: slice | NDArray[np.bool_]) -> Json:
    accepted, forced = (run.chain.column(name)[rows] for name in ("accepted", "forced"))
    verdicts = np.where(forced, math.nan, accepted)

    def per_accepted(column: str) -> float:
        """Averages only over the trajectories that have this cost, since the machine may change."""
        spent = run.chain.column(column)[rows]
        acceptance = known_mean(verdicts[~np.isnan(spent)])
        return known_mean(spent) / acceptance if acceptance else math.nan

    return {
        "trajectories": len(accepted),
        "forced": int(forced.sum()),
        "acceptance": known_mean(verdicts),
        "seconds_per_trajectory": known_mean(run.chain.column("seconds")[rows]),
        "seconds_per_accepted": per_accepted("seconds"),
        "gpu_hours_per_accepted": per_accepted("gpu_hours"),
        "core_hours_per_accepted": per_accepted("core_hours"),
    }
