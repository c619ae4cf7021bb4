"""A mean or a function of means, together with what each measurement adds to its error.

To first order, a quantity is its true value plus one small term for each measurement. Arithmetic
carries those terms along by the chain rule, so that the error of any result knows the
autocorrelation and the correlation between its ingredients.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Callable, NamedTuple, Union

import numpy as np
from numpy.typing import ArrayLike

from ..analysis import Estimate, Floats, gamma_method
from .estimates import as_estimate
from .files import Json
from .series import Series

Operand = Union["Quantity", float, Floats]


class Schedule(NamedTuple):
    """Where a replica has measured an observable."""

    replica: int
    times: bytes  # The array's bytes can be a key.
    share: float  # this replica's part of the total weight

    @property
    def trajectories(self) -> Floats:
        return np.frombuffer(self.times)


def _common_times(schedules: list[Floats]) -> Floats:
    """Moves the times of several schedules onto the sparsest one's grid.

    On a finer grid the sparse terms would be lone spikes, and close the window too early.
    """
    times: Floats = np.concatenate(schedules)
    grids = [(float(np.median(np.diff(own))) // 1, own[0]) for own in schedules if len(own) > 1]
    if not grids or all(np.array_equal(own, schedules[0]) for own in schedules):
        return times
    width, origin = max(grids)
    times = origin + width * np.ceil((times - origin) / width)
    return times


@dataclass(frozen=True)
class Quantity:
    value: Floats  # a number or an array
    terms: dict[Schedule, Floats]  # Each has the value's shape, and a last axis for the schedule.
    systematic: Floats  # a possible shift of the value, which adds to the error in quadrature

    __array_ufunc__ = None  # so that NumPy leaves `array * quantity` to this class

    @staticmethod
    def mean_of(replicas: dict[int, tuple[Series, Floats]]) -> Quantity:
        """Averages series with their weights. The mean is NaN if those cancel."""
        total = sum(float(weights.sum()) for _, weights in replicas.values()) or math.nan
        columns = {key: np.moveaxis(series.values, 0, -1) for key, (series, _) in replicas.items()}
        mean = np.asarray(sum(columns[key] @ w for key, (_, w) in replicas.items()) / total)
        terms = {}
        scale = 1 / total if sum(len(weights) for _, weights in replicas.values()) > 1 else math.nan
        for replica, (series, weights) in replicas.items():
            times = np.asarray(series.trajectories, dtype=np.float64).tobytes()
            schedule = Schedule(replica, times, float(weights.sum()) / total)
            terms[schedule] = (columns[replica] - mean[..., None]) * (weights * scale)
        return Quantity(mean, terms, np.zeros_like(mean))

    def __float__(self) -> float:
        return float(self.value)

    def linear(self, function: Callable[[Any], Any]) -> Quantity:
        """Applies a linear function of the first axis."""
        terms = {schedule: function(terms) for schedule, terms in self.terms.items()}
        return Quantity(np.asarray(function(self.value)), terms, function(self.systematic))

    def __getitem__(self, index: int | slice | ArrayLike) -> Quantity:
        return self.linear(lambda array: array[index])

    def through(self, value: ArrayLike, slope: ArrayLike) -> Quantity:
        """Returns a function of this quantity, given that function's value and slope."""
        slopes = np.broadcast_to(np.asarray(slope, dtype=np.float64), np.shape(value))
        terms = {schedule: slopes[..., None] * terms for schedule, terms in self.terms.items()}
        return Quantity(np.asarray(value, dtype=np.float64), terms, slopes * self.systematic)

    def __add__(self, other: Operand) -> Quantity:
        if not isinstance(other, Quantity):
            return self.through(self.value + other, 1)
        terms = dict(self.terms)
        for schedule, added in other.terms.items():
            terms[schedule] = terms.get(schedule, 0) + added
        return Quantity(self.value + other.value, terms, self.systematic + other.systematic)

    def __sub__(self, other: Operand) -> Quantity:
        return self + other * -1.0

    def __mul__(self, other: Operand) -> Quantity:
        if not isinstance(other, Quantity):
            return self.through(self.value * other, other)
        product = self.value * other.value
        return self.through(product, other.value) + other.through(0 * product, self.value)

    __rmul__ = __mul__

    def __pow__(self, power: float) -> Quantity:
        return self.through(self.value**power, power * self.value ** (power - 1))

    def __truediv__(self, other: Operand) -> Quantity:
        return self * other**-1.0

    def histories(
        self, join: Callable[[list[Floats]], Floats] = _common_times
    ) -> dict[int, Series]:
        """Returns a number's fluctuations in each replica, scaled as those of a plain mean."""
        sums = {}
        for replica in sorted({schedule.replica for schedule in self.terms}):
            own = [schedule for schedule in self.terms if schedule.replica == replica]
            times, rows = np.unique(join([each.trajectories for each in own]), return_inverse=True)
            terms = np.concatenate([self.terms[schedule] for schedule in own])
            sums[replica] = Series(times, np.bincount(rows, terms).astype(np.float64))
        count = sum(map(len, sums.values()))
        return {key: Series(each.trajectories, count * each.values) for key, each in sums.items()}

    def estimate(self) -> Json:
        histories = list(self.histories().values())
        values = np.concatenate([history.values for history in histories])
        found = Estimate(math.nan, len(values))
        if np.isfinite(values).all():
            times = np.concatenate([history.trajectories for history in histories])
            found = gamma_method(values, times=times, replicas=list(map(len, histories)))
        found = replace(found, mean=float(self), error=math.hypot(found.error, self.systematic))
        return as_estimate(found, np.concatenate([np.diff(h.trajectories) for h in histories]))

    def estimates(self) -> Json:
        """Estimates each element of a list."""
        found = [self[index].estimate() for index in range(len(self.value))]
        lists = {key: [element[key] for element in found] for key in ("mean", "error")}
        return {**lists, "count": found[0]["count"]}

    def by_replica(self) -> dict[int, Quantity]:
        """Returns the number that each replica gives by itself, to first order."""
        parts: dict[int, list[tuple[Schedule, Floats]]] = {}
        for schedule, terms in self.terms.items():
            own = terms / (schedule.share or math.nan)
            parts.setdefault(schedule.replica, []).append((schedule, own))
        return {
            replica: Quantity(
                self.value + sum(terms.sum() for _, terms in own),
                {schedule: terms - terms.mean() for schedule, terms in own},
                np.zeros(()),
            )
            for replica, own in parts.items()
        }
