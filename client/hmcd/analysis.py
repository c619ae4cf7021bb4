"""Errors of means over a Markov chain, by the Gamma method of U. Wolff, hep-lat/0306017.

Each function takes the `times` of its samples: rising whole numbers, such as those of trajectories.
Without them the samples are one unit apart. The manual is docs/report.md.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Estimate", "chi2_probability", "derived", "drift", "gamma_method", "thermalisation_cut"]

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

FEWEST_SAMPLES = 10  # below this, neither a decaying start nor a drift can be told from noise
START_SIGMAS = 3.5
DERIVATIVE_STEP = 0.01  # in naive standard errors
# A lag would add mostly noise to tau_int if it had fewer pairs of samples than this, or less than
# this share of the pairs of a shorter lag.
FEWEST_PAIRS, PAIRS_SHARE = 20, 1 / 3
MOST_CELLS = 2**19  # a grid of times is coarsened to this size, or to four cells for each sample


@dataclass(frozen=True)
class Estimate:
    """A mean and its standard error. With one sample, the error and tau_int are NaN."""

    mean: float
    count: int
    error: float = math.nan
    error_of_error: float = math.nan
    tau_int: float = math.nan  # in units of the times; half their spacing for independent samples
    tau_int_error: float = math.nan
    window: int = 0  # in samples: how many follow a sample within the window, on average


def gamma_method(
    series: ArrayLike,
    s: float = 2.0,
    times: ArrayLike | None = None,
    replicas: Sequence[int] = (),
) -> Estimate:
    """Estimates the mean of a series.

    `s` is Wolff's S, the assumed ratio of the slowest autocorrelation time to tau_int. If the
    series joins independent chains, `replicas` gives their lengths, and the times rise within each.
    """
    if not s > 0:
        raise ValueError("s must be positive")
    values, unit = _scaled(_checked(series, dimensions=1))
    count = len(values)
    ticks, tick, span = _joined_ticks(times, count, replicas or [count])
    if count == 1:
        return Estimate(float(values[0]) * unit, count)
    if values.min() == values.max():
        return Estimate(float(values[0]) * unit, count, 0.0, 0.0, tick / 2, 0.0)
    even = _is_even(ticks)
    found = _even_estimate(values, s) if even else _uneven_estimate(values, ticks, span, s)
    return replace(
        found,
        mean=found.mean * unit,
        error=found.error * unit,
        error_of_error=found.error_of_error * unit,
        tau_int=found.tau_int * tick,
        tau_int_error=found.tau_int_error * tick,
    )


def derived(
    function: Callable[[Floats], float],
    samples: ArrayLike,
    s: float = 2.0,
    times: ArrayLike | None = None,
) -> Estimate:
    """Estimates a function of the means of the columns of `samples`, by linearisation.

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
    return replace(gamma_method(histories @ changes / (2 * step), s, times), mean=value)


def thermalisation_cut(series: ArrayLike, times: ArrayLike | None = None) -> int:
    """Returns how many leading samples to drop: 0 for a stationary series, and at most half.

    The series has settled where no block that begins there has a mean far from that of the second
    half. Twice as much is dropped, since a decay goes on after noise has hidden it.
    """
    values, _ = _scaled(_checked(series, dimensions=1))
    ticks, _ = _ticks(times, len(values))
    half = len(values) // 2
    if len(values) < FEWEST_SAMPLES:
        return 0
    late = gamma_method(values[half:], times=ticks[half:])
    sums = np.concatenate([[0], np.cumsum(values - late.mean)])
    lengths = 2 ** np.arange(half.bit_length())
    by_sample = gamma_method(values[half:])
    variance = by_sample.error**2 * by_sample.count / (2 * by_sample.tau_int)
    redundancies = np.concatenate([[0], np.cumsum(_redundancy(ticks, late.tau_int))])
    # The errors of a short series are themselves uncertain.
    caution = 1 + late.error_of_error / late.error if late.error else 1
    start = 0
    while 2 * start < half:
        shares = np.minimum(1, (redundancies[start + lengths] - redundancies[start]) / lengths**2)
        limits = START_SIGMAS * caution * np.sqrt(variance * shares + late.error**2)
        if np.all(np.abs(sums[start + lengths] - sums[start]) / lengths <= limits + 1e-14):
            return 2 * start
        start += 1 + start // 16
    return half


def drift(series: ArrayLike, times: ArrayLike | None = None) -> float:
    """Returns the slope of a straight line through the series, in units of its standard error."""
    values, _ = _scaled(_checked(series, dimensions=1))
    ticks, _ = _ticks(times, len(values))
    if len(values) < FEWEST_SAMPLES or values.min() == values.max():
        return 0.0
    time = (ticks - ticks.mean()) / ticks.std()  # so that the slope has the same error as the mean
    slope = float(np.mean(time * (values - values.mean())))
    residuals = values - values.mean() - slope * time
    estimates = [gamma_method(residuals, times=ticks)]
    if not _is_even(ticks):  # a dense stretch at one end moves the slope more than the mean
        estimates.append(gamma_method(time * residuals, times=ticks))
    error = max(estimate.error + estimate.error_of_error for estimate in estimates)
    return slope / error if error else math.copysign(math.inf, slope)


def chi2_probability(chi2: float, freedom: int) -> float:
    """Returns the chance of a larger chi^2 with so many degrees of freedom; 1 if there are none."""
    if freedom < 1 or chi2 <= 0:
        return 1.0
    half = min(chi2, 1e300) / 2
    powers = np.arange(freedom % 2 / 2, freedom / 2).tolist()
    terms = (math.exp(p * math.log(half) - half - math.lgamma(p + 1)) for p in powers)
    return min(sum(terms) + freedom % 2 * math.erfc(math.sqrt(half)), 1.0)


def _checked(samples: ArrayLike, dimensions: int) -> Floats:
    array = np.asarray(samples, dtype=np.float64)
    if array.ndim != dimensions or array.size == 0:
        raise ValueError(f"expected a non-empty {dimensions}-dimensional array, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError("the samples must be finite")
    return array


def _scaled(values: Floats) -> tuple[Floats, float]:
    """Rescales the values so that their squares stay in range. A power of 2 loses no bit."""
    unit = math.ldexp(0.5, math.frexp(np.abs(values).max())[1])
    return values / unit, unit


def _ticks(times: ArrayLike | None, count: int) -> tuple[Integers, int]:
    """Returns the times since the first over their greatest common divisor, and that divisor."""
    if times is None:
        return np.arange(count), 1
    given = np.asarray(times, dtype=np.float64)
    if given.shape != (count,):
        raise ValueError(f"expected {count} times, not an array of shape {given.shape}")
    if not (np.all(np.abs(given) <= 2**53) and np.all(given == np.round(given))):
        raise ValueError("the times must be whole numbers")
    if np.any(np.diff(given) <= 0):
        raise ValueError("the times must rise")
    elapsed: Integers = given.astype(np.int64) - int(given[0])
    tick = int(np.gcd.reduce(elapsed)) or 1
    return elapsed // tick, tick


def _joined_ticks(
    times: ArrayLike | None, count: int, replicas: Sequence[int]
) -> tuple[Integers, int, int]:
    """Returns `_ticks` of replicas in a row, and the span of the longest.

    The gaps between them exceed that span, so that no window holds samples of two replicas.
    """
    if sum(replicas) != count or min(replicas) < 1:
        raise ValueError(f"the lengths of the replicas must be positive and add up to {count}")
    if len(replicas) == 1:
        ticks, tick = _ticks(times, count)
        return ticks, tick, int(ticks[-1])
    given = np.split(np.arange(count) if times is None else times, np.cumsum(replicas)[:-1])
    elapsed = [np.multiply(*_ticks(part, length)) for part, length in zip(given, replicas)]
    tick = int(np.gcd.reduce(np.concatenate(elapsed))) or 1
    spans = np.array([part[-1] // tick for part in elapsed])
    starts = np.cumsum([0, *(spans + spans.max() + 1)])
    ticks = np.concatenate([start + part // tick for start, part in zip(starts, elapsed)])
    return ticks, tick, int(spans.max())


def _is_even(ticks: Integers) -> bool:
    return bool(ticks[-1] == len(ticks) - 1)


def _redundancy(ticks: Integers, tau_int: float) -> Floats:
    """Returns how many samples around each one are worth one independent value."""
    starts, ends = np.searchsorted(ticks, [ticks - 2 * tau_int, ticks + 2 * tau_int])
    redundancy: Floats = np.clip(2 * tau_int / np.gradient(ticks), 1, np.maximum(ends - starts, 1))
    return redundancy


def _lagged_sums(lags: int, first: Floats, second: Floats | None = None) -> Floats:
    """For each t below `lags`, half the sum of first[i] second[i + t] + second[i] first[i + t].

    Without `second`, `first` is paired with itself.
    """
    padded = 1 << (len(first) + lags).bit_length()  # so that no product wraps around
    modes = np.fft.rfft(first, padded)
    others = modes if second is None else np.fft.rfft(second, padded)
    power = np.abs(modes) ** 2 if others is modes else (modes.conj() * others).real
    sums: Floats = np.fft.irfft(power, padded)[:lags]
    return sums


def _autocovariance(values: Floats) -> Floats:
    """Returns Gamma(t) of evenly spaced values, for t up to half the length."""
    lags = np.arange(len(values) // 2 + 1)
    return _lagged_sums(len(lags), values - values.mean()) / (len(values) - lags)


def _window(taus: Floats, windows: Floats, count: int, s: float) -> int:
    """The index of the first window at which a longer sum would add more noise than tail.

    taus[i] is tau_int summed up to windows[i], both in samples.
    """
    decay = s / np.log((2 * taus + 1) / np.maximum(2 * taus - 1, 1e-100))
    closed = np.exp(-windows / decay) < decay / np.sqrt(windows * count)
    return int(np.argmax(closed)) if closed.any() else len(taus) - 1


def _unbiased(total: float, window: float, count: int) -> float:
    """Corrects the bias from subtracting the sample mean, which lowers every Gamma(t) by about
    total / count.
    """
    return total * (1 + (2 * window + 1) / count)


def _even_estimate(values: Floats, s: float) -> Estimate:
    count, gamma = len(values), _autocovariance(values)
    variance = float(gamma[0])
    if gamma[1] < -3 * variance / math.sqrt(count):
        # Alternating signs would close the window at once. The averages of neighbours have the
        # same mean and the same sum over Gamma, and alternate far less.
        gamma = _autocovariance((values[1:] + values[:-1]) / 2)
        gamma[0] = max(gamma[0], variance / count)
    # A sum below 1/2 is now noise, which must not shrink the error.
    taus = np.maximum(0.5 + np.cumsum(gamma[1:]) / gamma[0], 0.5)
    window = 1 + _window(taus, np.arange(1.0, len(gamma)), count, s)
    tau = float(taus[window - 1])

    total = 2 * tau * float(gamma[0])
    variance += total / count
    total = _unbiased(total, window, count)
    error, tau_int = math.sqrt(total / count), total / (2 * variance)
    return Estimate(
        mean=float(values.mean()),
        count=count,
        error=error,
        error_of_error=error * math.sqrt((window + 0.5) / count),
        tau_int=tau_int,
        tau_int_error=2 * tau_int * math.sqrt(max(window + 0.5 - tau, 0.5) / count),
        window=window,
    )


def _median(gaps: Integers) -> int:
    """Returns the upper median, which is a gap that really occurs."""
    return int(np.sort(gaps)[len(gaps) // 2])


class _Grid:
    """Unevenly spaced samples in cells of equal width, so that sums over pairs take one FFT."""

    def __init__(self, ticks: Integers, span: int) -> None:
        most_cells, gaps = max(MOST_CELLS, 4 * len(ticks)), np.diff(ticks)
        if ticks[-1] > most_cells:  # shortening a gap that no window spans keeps the cells narrow
            gaps = np.minimum(gaps, min(len(ticks) * _median(gaps), int(ticks[-1])))
        self.width = 1 + int(gaps.sum()) // most_cells  # in ticks
        self.cells = np.concatenate([[0], np.cumsum(gaps)]) // self.width
        # Lags go up to half the span, but at least to the usual gap between neighbours.
        self.usual_gap = max(_median(np.diff(self.cells)), 1)
        self.lags = max(min(int(self.cells[-1]), span // self.width) // 2, self.usual_gap) + 1
        self.pairs = np.round(self.pair_sums(np.ones(len(ticks))))

    def pair_sums(self, first: Floats, second: Floats | None = None) -> Floats:
        """Takes `_lagged_sums` over the cells.

        Lag 0 counts each sample with itself once, and each other pair within a cell twice.
        """

        def spread(values: Floats) -> Floats:
            return np.bincount(self.cells, values).astype(np.float64, copy=False)

        return _lagged_sums(self.lags, spread(first), None if second is None else spread(second))


def _up_to_each_lag(sums: Floats) -> Floats:
    """Sums over the pairs that are at most t apart in either order, from the sums for each lag."""
    totals: Floats = 2 * np.cumsum(sums) - sums[0]
    return totals


def _uneven_estimate(values: Floats, ticks: Integers, span: int, s: float) -> Estimate:
    count, grid = len(values), _Grid(ticks, span)
    deviations = values - values.mean()
    variance, products = float(np.mean(deviations**2)), grid.pair_sums(deviations)

    # The error comes from the pairs that exist, and so the window is judged in samples.
    taus = np.maximum(_up_to_each_lag(products) / (2 * count * variance), 0.5)
    windows = (_up_to_each_lag(grid.pairs) / count - 1) / 2
    # A short dense stretch must not close the window before most samples have a partner in it.
    least = grid.usual_gap
    ends = np.union1d([least], least + np.flatnonzero(grid.pairs[least:]))
    reach = int(ends[_window(taus[ends], np.maximum(windows[ends], 0.5), count, s)])
    total = 2 * float(taus[reach]) * variance
    error = math.sqrt(_unbiased(total, float(windows[reach]), count) / count)

    lags, widths = _trapezoids(grid.pairs, reach)
    pairs = grid.pairs[lags]
    # Each lag is normalised by its own samples, since a short stretch has its own variance.
    squares = grid.pair_sums(deviations**2, np.ones(count))[lags]
    bias = pairs * total / count  # as in _unbiased
    rho = (products[lags] + bias) / (squares + bias)
    tau_int = grid.width * (float(lags[0]) / 2 + max(float(widths @ rho), 0))

    # Pairs of correlated samples are worth fewer independent ones.
    redundancy = _redundancy(ticks, tau_int)
    overlaps = grid.pair_sums(redundancy)
    effective_pairs = pairs**2 / overlaps[lags]
    window_pairs = _up_to_each_lag(overlaps)[reach] / 2
    tau_variance = np.sum((widths * (1 - rho**2)) ** 2 / effective_pairs)
    return Estimate(
        mean=float(values.mean()),
        count=count,
        error=error,
        error_of_error=error * math.sqrt(window_pairs) / float(redundancy.sum()),
        tau_int=tau_int,
        tau_int_error=grid.width * math.sqrt(tau_variance),
        window=max(round(windows[reach]), 1),
    )


def _trapezoids(pairs: Floats, reach: int) -> tuple[Integers, Floats]:
    """Returns the lags from 1 to `reach` that have enough pairs, and their trapezoid weights."""
    most_so_far = np.maximum.accumulate(pairs[1:])
    fewest = np.maximum(min(FEWEST_PAIRS, most_so_far[-1] / 2), PAIRS_SHARE * most_so_far)
    enough = 1 + np.flatnonzero(pairs[1:] >= fewest)
    used = max(int(np.searchsorted(enough, reach, side="right")), 1)
    return enough[:used], np.gradient(np.concatenate([[0], enough[: used + 1]]))[1 : used + 1]
