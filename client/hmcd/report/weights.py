"""The weight of a trajectory: the sign of the quark determinant, which the chain leaves out."""

from __future__ import annotations

import copy
from functools import reduce
from typing import Callable

import numpy as np

from ..analysis import Floats
from .quantity import Quantity
from .reading import Run
from .series import EMPTY, Series


def known_weights(run: Run) -> Series:
    """Returns the product of the sea quarks' signs, wherever all of them are known."""
    signs = [run.signs[name].series("sign") for name in run.signed_quarks]
    if not signs:
        return EMPTY
    complete = reduce(np.intersect1d, [series.trajectories for series in signs])
    return Series(complete, np.prod([series.at(complete).values for series in signs], axis=0))


def has_both_signs(*weights: Series) -> bool:
    return len(np.unique(np.concatenate([series.values for series in weights]))) > 1


class Sample:
    """The trajectories of one run or of replicas after their cuts, and their weights.

    Every physical mean is made here.
    """

    def __init__(self, cuts: dict[Run, int]) -> None:
        self.cuts = cuts
        self.weights = {run: known_weights(run).after(cut) for run, cut in cuts.items()}
        self.is_weighted = has_both_signs(*self.weights.values())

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

    def quarks(self, kind: str) -> list[str]:
        return list(dict.fromkeys(quark for run in self.cuts for quark in run.quarks(kind)))
