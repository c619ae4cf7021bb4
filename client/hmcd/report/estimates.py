"""Estimates, in the form that `--json` gives."""

from __future__ import annotations

import math

import numpy as np

from ..analysis import Estimate, Floats, gamma_method
from .files import Json
from .series import Series


def as_estimate(found: Estimate, gaps: Floats) -> Json:
    """Describes an estimate from samples with these gaps between them."""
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


def estimate(series: Series) -> Json:
    """Estimates a plain mean. A physical one is a `Quantity`, since it has weights."""
    if np.isfinite(series.values).all():
        found = gamma_method(series.values, times=series.trajectories)
    else:
        found = Estimate(math.nan, len(series))
    return as_estimate(found, np.diff(series.trajectories))


def estimates(named: dict[str, Series]) -> Json:
    """Estimates each series that has values."""
    return {name: estimate(series) for name, series in named.items() if len(series)}


def without_empty(named: Json) -> Json:
    return {name: found for name, found in named.items() if found}
