"""Errors of means over a Markov chain, by the Gamma method of U. Wolff, hep-lat/0306017.

Times are counted in samples. The manual is docs/report.md.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Estimate", "derived", "drift", "gamma_method", "thermalisation_cut"]

Floats = NDArray[np.float64]

FEWEST_SAMPLES = 10  # below this, neither a decaying start nor a drift can be told from noise
START_SIGMAS = 3.5
DERIVATIVE_STEP = 0.01  # in naive standard errors


@dataclass(frozen=True)
class Estimate:
    """A mean and its standard error. With one sample, all that needs two is NaN."""

    mean: float
    count: int
    error: float = math.nan
    error_of_error: float = math.nan
    tau_int: float = math.nan  # 1/2 for independent samples
    tau_int_error: float = math.nan
    window: int = 0


def gamma_method(series: ArrayLike, s: float = 2.0) -> Estimate:
    """The mean of a series. `s` is Wolff's S, the assumed ratio of the slowest time to tau_int."""
    if not s > 0:
        raise ValueError("s must be positive")
    values, unit = _scaled(_checked(series, dimensions=1))
    count = len(values)
    if count == 1:
        return Estimate(float(values[0]) * unit, count)
    if values.min() == values.max():
        return Estimate(float(values[0]) * unit, count, 0.0, 0.0, 0.5, 0.0)

    gamma = _autocovariance(values)
    variance = float(gamma[0])
    if gamma[1] < -3 * variance / math.sqrt(count):
        # Alternating signs would close the window at once. The averages of neighbours have the
        # same mean and the same sum over Gamma, and alternate far less.
        gamma = _autocovariance((values[1:] + values[:-1]) / 2)
        gamma[0] = max(gamma[0], variance / count)
    # A sum below 1/2 is now noise, which must not shrink the error.
    taus = np.maximum(0.5 + np.cumsum(gamma[1:]) / gamma[0], 0.5)
    window = _window(taus, count, s)
    tau = float(taus[window - 1])

    # Subtracting the sample's own mean has lowered every Gamma(t) by about total / count.
    total = 2 * tau * float(gamma[0])
    variance += total / count
    total *= 1 + (2 * window + 1) / count
    error, tau_int = math.sqrt(total / count) * unit, total / (2 * variance)
    return Estimate(
        mean=float(values.mean()) * unit,
        count=count,
        error=error,
        error_of_error=error * math.sqrt((window + 0.5) / count),
        tau_int=tau_int,
        tau_int_error=2 * tau_int * math.sqrt(max(window + 0.5 - tau, 0.5) / count),
        window=window,
    )


def derived(function: Callable[[Floats], float], samples: ArrayLike, s: float = 2.0) -> Estimate:
    """A function of the means of the columns of `samples`, with its error by linearisation.

    The error is NaN if the function is not finite around the means.
    """
    table = _checked(samples, dimensions=2)
    deviations, units = np.empty_like(table), np.empty(table.shape[1])
    for i, column in enumerate(table.T):
        deviations[:, i], units[i] = _scaled(column)
    centre = deviations.mean(axis=0)
    deviations -= centre
    value = float(function(centre * units))

    # Differentiates along the principal axes of the fluctuations. A step in one column alone would
    # put a kink into a smooth curve, which a function such as its derivative magnifies.
    histories, sizes, axes = np.linalg.svd(deviations, full_matrices=False)
    step = DERIVATIVE_STEP / len(table)
    changes = [
        float(function((centre + shift) * units)) - float(function((centre - shift) * units))
        for shift in step * sizes[:, None] * axes
    ]
    if not np.isfinite([value, *changes]).all():
        return Estimate(value, len(table))
    return replace(gamma_method(histories @ changes / (2 * step), s), mean=value)


def thermalisation_cut(series: ArrayLike) -> int:
    """How many samples to drop from the start: 0 for a stationary series, and at most half.

    The series has settled where no block that begins there has a mean far from that of the second
    half. Twice as much is dropped, since a decay goes on after noise has hidden it.
    """
    values, _ = _scaled(_checked(series, dimensions=1))
    half = len(values) // 2
    if len(values) < FEWEST_SAMPLES:
        return 0
    late = gamma_method(values[half:])
    sums = np.concatenate([[0], np.cumsum(values - late.mean)])
    lengths = 2 ** np.arange(half.bit_length())
    variance = late.error**2 * late.count / (2 * late.tau_int)
    block_variances = variance * np.minimum(1, max(2 * late.tau_int, 1) / lengths)
    # The errors of a short series are themselves uncertain.
    caution = 1 + late.error_of_error / late.error if late.error else 1
    limits = START_SIGMAS * caution * np.sqrt(block_variances + late.error**2)
    start = 0
    while 2 * start < half:
        if np.all(np.abs(sums[start + lengths] - sums[start]) / lengths <= limits + 1e-14):
            return 2 * start
        start += 1 + start // 16
    return half


def drift(series: ArrayLike) -> float:
    """The slope of a straight line through the series, in units of its standard error."""
    values, _ = _scaled(_checked(series, dimensions=1))
    if len(values) < FEWEST_SAMPLES or values.min() == values.max():
        return 0.0
    time = np.linspace(-1, 1, len(values))
    time /= time.std()  # so that the slope has the same error as the mean
    slope = float(np.mean(time * (values - values.mean())))
    residual = gamma_method(values - slope * time)
    error = residual.error + residual.error_of_error
    return slope / error if error else math.copysign(math.inf, slope)


def _checked(samples: ArrayLike, dimensions: int) -> Floats:
    array = np.asarray(samples, dtype=np.float64)
    if array.ndim != dimensions or array.size == 0:
        raise ValueError(f"expected a non-empty {dimensions}-dimensional array, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError("the samples must be finite")
    return array


def _scaled(values: Floats) -> tuple[Floats, float]:
    """The values in a unit in which their squares stay in range. A power of 2 loses no bit."""
    unit = math.ldexp(0.5, math.frexp(np.abs(values).max())[1])
    return values / unit, unit


def _autocovariance(values: Floats) -> Floats:
    """Gamma(t) for t up to half the length."""
    lags = np.arange(len(values) // 2 + 1)
    padded = 1 << (len(values) + len(lags)).bit_length()  # so that no product wraps around
    power = np.abs(np.fft.rfft(values - values.mean(), padded)) ** 2
    gamma: Floats = np.fft.irfft(power, padded)[: len(lags)] / (len(values) - lags)
    return gamma


def _window(taus: Floats, count: int, s: float) -> int:
    """The first W at which the noise of a longer sum outgrows the tail that it would add.

    taus[W - 1] is tau_int summed up to W. There always is such a W, below 1 + count / e^2.
    """
    windows = np.arange(1, len(taus) + 1)
    decay = s / np.log((2 * taus + 1) / np.maximum(2 * taus - 1, 1e-100))
    return 1 + int(np.argmax(np.exp(-windows / decay) < decay / np.sqrt(windows * count)))
