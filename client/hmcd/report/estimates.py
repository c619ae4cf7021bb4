"""Estimates of series, in the form that `--json` gives. Every mean of the report is made here."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np

from ..analysis import Estimate, Floats, derived, gamma_method
from .files import Json
from .series import Series


def _as_json(found: Estimate, series: Series) -> Json:
    gaps = np.diff(series.trajectories)
    # A gap holds at most one independent value, however long it is.
    taus_per_gap = np.minimum(gaps / found.tau_int, 2).mean() if len(gaps) else math.nan
    return {
        "mean": found.mean,
        "error": found.error,
        "error_of_error": found.error_of_error,
        "tau_int": found.tau_int,
        "tau_int_error": found.tau_int_error,
        "window": found.window,
        "count": found.count,
        "spacing": float(gaps.mean()) if len(gaps) else math.nan,
        "length_in_taus": float(taus_per_gap) * found.count,
    }


def estimate(series: Series, function: Callable[[Floats], float] | None = None) -> Json:
    """Estimates the mean of a series, or a function of the means of its columns."""
    if not np.isfinite(series.values).all():  # its weights have cancelled
        found = Estimate(math.nan, len(series))
    elif function:
        found = derived(function, series.values, times=series.trajectories)
    else:
        found = gamma_method(series.values, times=series.trajectories)
    return _as_json(found, series)


def estimates(named: dict[str, Series]) -> Json:
    """Estimates each series that has values."""
    return {name: estimate(series) for name, series in named.items() if len(series)}


def column_estimates(series: Series) -> Json:
    found = [estimate(Series(series.trajectories, column)) for column in series.values.T]
    lists = {key: [column[key] for column in found] for key in ("mean", "error")}
    return {**lists, "count": len(series)}


def without_empty(named: Json) -> Json:
    return {name: found for name, found in named.items() if found}
