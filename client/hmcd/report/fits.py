"""Finds where a curve through independent points with errors reaches a value, or has its peak."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..analysis import Floats, Integers, chi2_probability

GOOD_FIT = 0.1  # the least probability of a fit's chi^2
SLOPE_SIGMAS, APART_SIGMAS = 2, 3
FLAT = 0.01  # a constant that is more probable than this leaves no peak
DRAWS, MOST_AT_ENDS = 4000, 0.05


class RefusalError(Exception):
    """The points do not give an answer."""


@dataclass(frozen=True)
class Points:
    x: Floats  # rises
    y: Floats
    errors: Floats


@dataclass(frozen=True)
class Location:
    x: float
    error: float
    used: list[int]  # the indices of the points that enter
    degree: int


def chi2_of_constant(values: Floats, errors: Floats) -> float:
    weights = (errors.min() / errors) ** 2
    return float(np.sum(((values - np.average(values, weights=weights)) / errors) ** 2))


class _Polynomial:
    """A weighted fit to some of the points."""

    def __init__(self, points: Points, used: list[int], degree: int) -> None:
        self.used, self.degree = sorted(used), degree
        x, y, errors = points.x[used], points.y[used], points.errors[used]
        self.origin, self.unit = float(x.mean()), float(np.ptp(x))
        design = np.vander((x - self.origin) / self.unit, degree + 1) / errors[:, None]
        self.solver = np.linalg.pinv(design)
        self.coefficients = self.solver @ (y / errors)
        chi2 = float(np.sum((design @ self.coefficients - y / errors) ** 2))
        self.probability = chi2_probability(chi2, len(used) - degree - 1)

    def _error_of(self, combination: Floats) -> float:
        return float(np.linalg.norm(combination @ self.solver))

    def root(self, near: float) -> Location:
        roots = np.roots(self.coefficients)
        if not len(roots := roots[np.isreal(roots)].real):
            raise RefusalError("the curve through the points does not reach that value")
        root = roots[np.argmin(np.abs(roots - (near - self.origin) / self.unit))]
        powers = np.vander([root], self.degree + 1)[0]
        slopes = np.append(np.arange(self.degree, 0, -1) * powers[1:], 0)
        slope = abs(float(slopes @ self.coefficients))
        if slope <= SLOPE_SIGMAS * self._error_of(slopes):
            raise RefusalError("its slope is lost in the errors; widen the scan or run longer")
        error = self.unit * self._error_of(powers) / slope
        return Location(float(self.origin + self.unit * root), error, self.used, self.degree)


def _candidates(points: Points, order: list[int]) -> Iterator[_Polynomial]:
    """Yields a line and a parabola through all points, and then through ever fewer."""
    for count in range(len(order), 1, -1):
        yield from (_Polynomial(points, order[:count], n) for n in (1, 2) if n < count)


def find_zero(points: Points) -> Location:
    x, y = points.x, points.y
    if len(x) < 2:
        raise RefusalError("fewer than 2 points have a value")
    clear = np.sign(y[np.abs(y) > APART_SIGMAS * points.errors])
    if np.count_nonzero(np.diff(clear)) > 1:
        raise RefusalError("it passes that value more than once; leave out some runs")
    (changes,) = np.nonzero(y[:-1] * y[1:] <= 0)
    first = [int(changes[len(changes) // 2]) + step for step in (0, 1)] if len(changes) else []
    near = float(x[first].mean() if first else x[np.argmin(np.abs(y))])
    order = list(dict.fromkeys([*first, *np.argsort(np.abs(x - near)).tolist()]))
    return next(f for f in _candidates(points, order) if f.probability >= GOOD_FIT).root(near)


def _vertices(x: Floats, curves: Floats, top: Integers) -> Floats:
    """Returns the vertex of a parabola through each curve's point `top` and its neighbours."""
    left, middle, right = (curves[np.arange(len(curves)), top + step] for step in (-1, 0, 1))
    rise, fall = (middle - left) / (x[top] - x[top - 1]), (middle - right) / (x[top + 1] - x[top])
    part = rise / (rise + fall)
    vertices: Floats = (x[top - 1] + x[top] + part * (x[top + 1] - x[top - 1])) / 2
    return vertices


def find_peak(points: Points) -> Location:
    """Draws the points anew within their errors, since noise may also change which is highest."""
    x, y, last = points.x, points.y, len(points.x) - 1
    if len(x) < 3:
        raise RefusalError("fewer than 3 points have a value")
    if (top := int(y.argmax())) in (0, last):
        raise RefusalError("it is highest at an end of the scan; add points beyond that end")
    draws = np.random.default_rng(0).normal(y, points.errors, (DRAWS, len(x)))
    inside = (draws.argmax(axis=1) > 0) & (draws.argmax(axis=1) < last)
    flat = chi2_probability(chi2_of_constant(y, points.errors), last) > FLAT
    if flat or y[top] <= 0 or inside.mean() < 1 - MOST_AT_ENDS:
        raise RefusalError("within the errors it may be highest at an end of the scan")
    curves = np.vstack([y, draws[inside]])
    tops = curves.argmax(axis=1)
    # The logarithm of a peak is closer to a parabola. What that changes counts as an error.
    found = _vertices(x, np.log(np.maximum(curves, y[top] / 1000)), tops)
    shape = found[0] - _vertices(x, curves[:1], tops[:1])[0]
    scatter = float(np.sqrt(np.nanmean((found[1:] - found[0]) ** 2)))
    return Location(float(found[0]), math.hypot(scatter, shape), [top - 1, top, top + 1], 2)
