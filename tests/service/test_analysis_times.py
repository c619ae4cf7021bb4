"""The Gamma method on unevenly spaced series. `pytest -s` prints the figures of docs/validation.md."""

import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import python_support  # noqa: F401  (puts the package on the path)
from hmcd.analysis import derived, drift, gamma_method, thermalisation_cut
from report_support import ar1, column, coverage

REPLICAS = 500


@pytest.fixture
def rng():
    return np.random.default_rng(2025)


def spaced(*stretches):
    """Makes times from pairs of a count and a spacing."""
    return np.cumsum(np.concatenate([np.full(*stretch) for stretch in stretches]))


def sampled(rng, tau_int, times, replicas=REPLICAS):
    return ar1(rng, tau_int, (replicas, times[-1] + 1))[:, times]


PATTERNS = {
    "1 then 20": spaced((1500, 1), (300, 20)),
    "20 then 1": spaced((300, 20), (1500, 1)),
    "3 then 5": spaced((800, 3), (800, 5)),
    "random gaps": np.cumsum(np.random.default_rng(1).geometric(0.2, 1500)),
    "one missing": np.delete(np.arange(2000), 700),
    "short dense stretch": spaced((30, 1), (500, 20)),
}


@pytest.mark.parametrize(
    ("pattern", "tau_int"),
    [
        ("1 then 20", 2.3),
        ("1 then 20", 10),
        ("20 then 1", 2.3),
        ("3 then 5", 10),
        ("random gaps", 2.3),
        ("random gaps", 10),
        ("one missing", 4),
        ("short dense stretch", 40),
    ],
)
def test_known_autocorrelation(rng, pattern, tau_int):
    times = PATTERNS[pattern]
    estimates = [gamma_method(series, times=times) for series in sampled(rng, tau_int, times)]
    decay = (2 * tau_int - 1) / (2 * tau_int + 1)
    true_error = math.sqrt(np.mean(decay ** abs(times[:, None] - times)))
    taus, errors = column(estimates, "tau_int"), column(estimates, "error")
    stated = column(estimates, "tau_int_error").mean()
    # The exact error bar is tried on the same series, so both coverages have the same noise.
    ideal = np.mean(abs(column(estimates, "mean")) < true_error)
    print(
        f"\n{pattern}, {len(times)}: tau_int {tau_int}, found {taus.mean():.3f}, scatter "
        f"{taus.std():.3f}, stated {stated:.3f}; error/true {errors.mean() / true_error:.3f}; "
        f"covered {coverage(estimates, 0):.3f}, by the true error {ideal:.3f}"
    )
    assert taus.mean() == pytest.approx(tau_int, rel=0.06)
    assert errors.mean() == pytest.approx(true_error, rel=0.04)
    assert coverage(estimates, 0) == pytest.approx(ideal, abs=0.04)
    assert coverage(estimates, 0, 2) > 0.9
    assert 0.7 < stated / taus.std() < (3 if pattern == "short dense stretch" else 1.5)
    assert 0.7 < column(estimates, "error_of_error").mean() / errors.std() < 1.7


def test_a_stretch_with_too_few_pairs_leaves_an_upper_bound(rng):
    times = spaced((10, 1), (500, 20))
    estimates = [gamma_method(series, times=times) for series in sampled(rng, 2.3, times, 50)]
    assert 10 <= column(estimates, "tau_int").mean() < 11


def test_the_error_is_the_sum_over_the_pairs_that_exist(rng):
    times = spaced((200, 2), (100, 6))
    (series,) = sampled(rng, 6, times, 1)
    estimate, n = gamma_method(series, times=times), len(times)
    lags, products = abs(times[:, None] - times), np.outer(*[series - series.mean()] * 2)
    errors = [
        math.sqrt(products[within].sum() * (1 + within.sum() / n**2)) / n
        for within in (lags <= reach for reach in range(100))
        if round((within.sum() / n - 1) / 2) == estimate.window
    ]
    assert any(estimate.error == pytest.approx(error, rel=1e-10) for error in errors)


def test_even_times_only_change_the_unit(rng):
    series = ar1(rng, 3, 500) + 9 * np.exp(-np.arange(500) / 10)
    plain, times = gamma_method(series), 7 + 5 * np.arange(500)
    expected = replace(plain, tau_int=5 * plain.tau_int, tau_int_error=5 * plain.tau_int_error)
    assert gamma_method(series, times=times) == expected
    assert drift(series, times) == drift(series)
    assert thermalisation_cut(series, times) == thermalisation_cut(series) > 0


def test_derived_takes_times(rng):
    times = PATTERNS["1 then 20"]
    table = sampled(rng, 3, times, 2).T
    found, expected = derived(sum, table, times=times), gamma_method(table @ [1, 1], times=times)
    assert (found.error, found.tau_int) == pytest.approx((expected.error, expected.tau_int))


def test_a_dense_start_is_neither_cut_nor_drifting(rng):
    times = spaced((100, 1), (500, 20))
    series = sampled(rng, 10, times, 100)
    assert np.mean([thermalisation_cut(replica, times) > 0 for replica in series]) < 0.03
    assert max(abs(drift(replica, times)) for replica in series) < 3.5
    assert all(drift(replica + times / 2000, times) > 3.5 for replica in series[:20])
    assert thermalisation_cut(series[0] + 20 * np.exp(-times / 20), times) > 40


def test_a_huge_span_takes_little_memory(rng):
    tracemalloc.start()
    paused = gamma_method(ar1(rng, 3, 4000), times=spaced((2000, 1), (1, 10**12), (1999, 1)))
    sparse = gamma_method(rng.standard_normal(1000), times=spaced((10, 1), (990, 10**9)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6 and abs(paused.tau_int - 3) < 3 * paused.tau_int_error < 2
    assert sparse.error == pytest.approx(1000**-0.5, rel=0.15)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("times", [[0, 1, 3], [0, 1, 10**12], [5, 10**9, 10**9 + 1], [0, 2, 3, 9]])
def test_very_short_series(times):
    estimate = gamma_method([1, 5, 2, 4][: len(times)], times=times)
    assert 0.5 < estimate.error < 3 and 0.5 <= estimate.tau_int < math.inf
    assert gamma_method([2] * len(times), times=times).error == 0


@pytest.mark.parametrize("times", [[1, 2], [1, 3, 2], [1, 1, 2], [1, 2, 3.5], [1, 2, math.nan]])
def test_refusals(times):
    for function in (gamma_method, thermalisation_cut, drift):
        with pytest.raises(ValueError, match="times"):
            function([1, 2, 4], times=times)
