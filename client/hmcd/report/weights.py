"""The weight of a trajectory: the sign of the quark determinant, which the chain leaves out."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np

from .reading import Run
from .series import Series


def known_weights(run: Run) -> Series:
    """Returns the product of the sea quarks' signs, wherever all of them are known."""
    signs = [run.signs[name].series("sign") for name in run.signed_quarks]
    if not signs:
        return Series(np.empty(0), np.empty(0))
    complete = reduce(np.intersect1d, [series.trajectories for series in signs])
    return Series(complete, np.prod([series.at(complete).values for series in signs], axis=0))


def has_both_signs(weights: Series) -> bool:
    return len(np.unique(weights.values)) > 1


class Sample:
    """The trajectories after the cut, and their weights in physical means."""

    def __init__(self, run: Run, cut: int) -> None:
        self.cut = cut
        self.weights = known_weights(run).after(cut)
        self.is_weighted = has_both_signs(self.weights)

    def of(self, series: Series) -> Series:
        """Returns a series whose plain mean and error are those of sum(w O) / sum(w).

        Its values are that ratio, linearised in w O and w. They are NaN if the weights cancel.
        """
        if not self.is_weighted:
            return series.after(self.cut)
        used = series.at(self.weights.trajectories)
        weights = self.weights.at(used.trajectories).values
        if not weights.sum():
            return Series(used.trajectories, np.full_like(used.values, math.nan))
        mean = np.average(used.values, axis=0, weights=weights)
        return Series(
            used.trajectories, mean + (weights / weights.mean() * (used.values - mean).T).T
        )
