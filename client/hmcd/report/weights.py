"""The weight of a trajectory: what the chain leaves out of the quark determinants.

That is their sign, and the reweighting factor W of each regulator and fixed rational.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Collection
from functools import reduce
from typing import Callable

import numpy as np

from ..analysis import Floats
from .files import Json
from .measurements import Measurement
from .quantity import Quantity
from .reading import Run
from .series import EMPTY, Series


def _combined(operation: np.ufunc, parts: Collection[Series]) -> Series:
    """Adds or multiplies series, at the trajectories that all of them have."""
    if not parts:
        return EMPTY
    common = reduce(np.intersect1d, [series.trajectories for series in parts])
    return Series(common, operation.reduce([series.at(common).values for series in parts]))


def known_signs(run: Run) -> Series:
    return _combined(np.multiply, run.signs.by_quark("sign").values())


def known_log_weights(run: Run) -> Series:
    return _combined(np.add, run.reweighting.by_quark("log_weight").values())


def _joined(parts: Collection[Series]) -> Floats:
    values: Floats = np.concatenate([series.values for series in parts])
    return values


def has_both_signs(*signs: Series) -> bool:
    return len(np.unique(_joined(signs))) > 1


class Sample:
    """The trajectories of one run or of replicas after their cuts, and their weights.

    Every physical mean is made here. A reweighted run has no mean without its weights, but a sign
    that is never seen to change counts as constant.
    """

    def __init__(self, cuts: dict[Run, int]) -> None:
        self.cuts = cuts
        self.signs = {run: known_signs(run).after(cut) for run, cut in cuts.items()}
        self.logs = {run: known_log_weights(run).after(cut) for run, cut in cuts.items()}
        self.is_signed = has_both_signs(*self.signs.values())
        self.is_reweighted = any(run.reweighting.quarks for run in cuts)
        self.is_weighted = self.is_signed or self.is_reweighted
        # W itself may be beyond the range of a double, and one factor for all replicas cancels.
        self._largest_log = _joined(self.logs.values()).max(initial=-math.inf)
        self.weights = {run: self._weights_of(run) for run in cuts}

    def _weights_of(self, run: Run) -> Series:
        sizes = self.logs[run].map(lambda logs: np.exp(logs - self._largest_log))
        factors = [self.signs[run]] * self.is_signed + [sizes] * self.is_reweighted
        return _combined(np.multiply, factors)

    def spread(self) -> Json | None:
        """Describes the sizes of a reweighted sample's weights, in units of their mean."""
        if not self.is_reweighted:
            return None
        sizes = np.abs(_joined(self.weights.values()))
        relative = sizes / sizes.mean() if sizes.any() else np.array([math.nan])
        variances = []
        for run, weights in self.weights.items():
            squares = [each.map(np.square) for each in run.reweighting.by_quark("error").values()]
            variances.append(_combined(np.add, squares).at(weights.trajectories))
        noise = _joined(variances)
        return {
            "quarks": list(next(iter(self.cuts)).reweighting.quarks),
            "count": len(sizes),
            "effective_count": len(sizes) / float(np.mean(relative**2)),
            "spread": float(relative.std()),
            "min": float(relative.min()),
            "max": float(relative.max()),
            "noise": math.sqrt(noise.mean()) if len(noise) else math.nan,
        }

    def unweighted(self) -> Sample:
        plain = copy.copy(self)
        plain.is_weighted = False
        return plain

    def _weighed(self, run: Run, series: Series) -> tuple[Series, Floats]:
        if not self.is_weighted:
            used = series.after(self.cuts[run])
            return used, np.ones(len(used))
        used = series.at(self.weights[run].trajectories)
        return used, self.weights[run].at(used.trajectories).values

    def mean(self, select: Callable[[Run], Series]) -> Quantity | None:
        """Returns sum(w O) / sum(w) over all replicas, or None if there are no values."""
        weighed = enumerate(self._weighed(run, select(run)) for run in self.cuts)
        replicas = {replica: pair for replica, pair in weighed if len(pair[0])}
        return Quantity.mean_of(replicas) if replicas else None

    def measured(self, kind: str, quark: str, key: str) -> Quantity | None:
        return self.mean(lambda run: run.series(kind, quark, key))

    def quarks(self, kind: str) -> dict[str, Measurement]:
        """Returns the quarks with that kind of measurement, each with that of one replica."""
        return {q: run.measurements[kind, q] for run in self.cuts for q in run.quarks(kind)}
