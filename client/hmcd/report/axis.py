"""The parameter of a scan, and where along it a result reaches a target or has its peak."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np

from ..analysis import FEWEST_SAMPLES, Floats
from .action import is_number, is_same, kappa_of
from .alarms import FEWEST_TAUS
from .files import Json
from .fits import Location, Points, RefusalError, find_peak, find_zero
from .results import kind_of

SQUARED = ("pion_mass", "pion_l", "pion_sqrt_t0", "pion_w0", "pion_mev")
LOGARITHMIC = ("t0", "w0", "spacing_fm")
OFF_THE_LINE = 0.01  # of the range; typed values of kappa are rounded
FEWEST_FOR_TAU = 200  # values; fewer may hide a slow mode, and then seem to have many tau_int
SEA = "quarks."


def varied_paths(parameters: list[Json]) -> list[str]:
    paths = dict.fromkeys(path for each in parameters for path in each)
    columns = {path: [each.get(path) for each in parameters] for path in paths}
    return [p for p, values in columns.items() if not all(is_same(v, values[0]) for v in values)]


def _kappa_key(path: str, parameters: Json) -> str | None:
    """Returns the key of a clover quark's kappa, if the path is that of its mass."""
    quark, _, key = path.rpartition(".")
    is_mass = key == "mass" and parameters.get(f"{quark}.kind") == "clover"
    return f"{quark.removeprefix(SEA)}.kappa" if is_mass else None


def key_of(path: str, parameters: Json) -> str:
    """Names a parameter as `hmcctl scan` does."""
    return _kappa_key(path, parameters) or path.removeprefix(SEA)


def as_keys(paths: list[str], parameters: Json) -> Json:
    """Returns the values of those paths, and the kappa beside each clover mass."""
    keys: Json = {}
    for path in paths:
        if (kappa := _kappa_key(path, parameters)) and is_number(parameters.get(path)):
            keys[kappa] = float(f"{kappa_of(parameters[path]):.14g}")
        keys[path.removeprefix(SEA)] = parameters.get(path)
    return keys


def _linearised(name: str) -> tuple[str, Callable[[Floats], Floats], Callable[[Floats], Floats]]:
    """Returns a function of a result that is nearly linear in the parameters, and its slope."""
    if kind_of(name) in SQUARED:
        return f"{name}^2", np.square, lambda y: 2 * y
    if kind_of(name) in LOGARITHMIC:
        return f"log {name}", np.log, np.reciprocal
    return name, np.asarray, np.ones_like


def _lags_behind(estimate: Json, other: Json) -> bool:
    """Says whether a chain is short by its own measure, and has under half the other's length."""
    length, others = (each["count"] * each["spacing"] for each in (estimate, other))
    is_short = estimate["length_in_taus"] < FEWEST_TAUS or estimate["count"] < FEWEST_FOR_TAU
    return bool(is_short and length < others / 2)


class Axis:
    """One parameter, or the same key of several sea quarks that move along a straight line.

    Fits use a clover quark's mass, which is linear in 1 / kappa.
    """

    def __init__(self, parameters: list[Json]) -> None:
        if len(parameters) < 2:
            raise RefusalError("the runs are all of one action" if parameters else "none has begun")
        self.paths, self.model = varied_paths(parameters), parameters[0]
        keys = " and ".join(key_of(path, self.model) for path in self.paths)
        columns = [[each.get(path) for each in parameters] for path in self.paths]
        kinds = {p.split(".", 2)[-1] if p.startswith(SEA) else (p,) for p in self.paths}
        if len(kinds) > 1:
            raise RefusalError(f"the runs differ in several parameters: {keys}")
        if not all(is_number(value) for column in columns for value in column):
            raise RefusalError(f"the runs differ in {keys}, which is not a number in each")
        self.key = key_of(self.paths[0], self.model)
        self.x, *others = np.array(columns, dtype=np.float64)
        self.lines = [np.array([1.0, 0.0]), *(np.polyfit(self.x, other, 1) for other in others)]
        misses = [
            np.ptp(o - np.polyval(p, self.x)) / np.ptp(o) for o, p in zip(others, self.lines[1:])
        ]
        if max(misses, default=0) > OFF_THE_LINE or len(set(self.x)) < len(self.x):
            raise RefusalError(
                f"the runs differ in several parameters, off a straight line: {keys}"
            )

    def _points(self, name: str, results: list[Json]) -> tuple[Points, list[int]]:
        """Leaves out the points without a value, or with too few measurements for an error."""
        found = {int(i): results[i].get(name) for i in np.argsort(self.x)}
        known = {i: each for i, each in found.items() if each and 0 < each["error"] < math.inf}
        known = {i: each for i, each in known.items() if each["count"] >= FEWEST_SAMPLES}
        y, errors = (np.array([each[key] for each in known.values()]) for key in ("mean", "error"))
        return Points(self.x[list(known)], y, errors), list(known)

    def _describe(self, found: Location, indices: list[int]) -> Json:
        def keys_at(x: float) -> Json:
            values = {p: float(np.polyval(line, x)) for p, line in zip(self.paths, self.lines)}
            return as_keys(self.paths, {**self.model, **values})

        middle, low, high = (keys_at(found.x + step * found.error / 2) for step in (0, -1, 1))
        values = {k: {"value": middle[k], "error": abs(high[k] - low[k])} for k in middle}
        keys = [key_of(path, self.model) for path in self.paths]
        return {
            "parameter": self.key,
            **values[self.key],
            "parameters": values,
            "arguments": " ".join(f"{key}={middle[key]:.9g}" for key in keys),
            "points": [indices[index] for index in found.used],
            "degree": found.degree,
        }

    def target(self, name: str, goal: float, results: list[Json]) -> Json:
        points, indices = self._points(name, results)
        variable, function, slope = _linearised(name)
        y = function(points.y) - function(np.array(goal))
        found = find_zero(Points(points.x, y, np.abs(slope(points.y)) * points.errors))
        outside = not points.x[0] <= found.x <= points.x[-1]
        return {**self._describe(found, indices), "variable": variable, "extrapolated": outside}

    def peak(self, name: str, results: list[Json]) -> Json:
        """A short chain's susceptibility is too low, which would make a peak of its neighbour."""
        known = {i: results[i][name] for i in self._points(name, results)[1]}
        top: Json = max(known.values(), key=lambda each: each["mean"], default={})
        short = [i for i, each in known.items() if _lags_behind(each, top)]
        points, indices = self._points(
            name, [{} if i in short else each for i, each in enumerate(results)]
        )
        try:
            return self._describe(find_peak(points), indices)
        except RefusalError as refusal:
            remark = f" (the chains are too short at {len(short)} of {len(results)} points)"
            raise RefusalError(f"{refusal}{remark if short else ''}") from None
