"""The Gamma method and the thermalisation cut, on series whose statistics are known.

`pytest -s` prints the figures of docs/validation.md.
"""

import math
import time

import numpy as np
import pytest
import python_support  # noqa: F401  (puts the package on the path)
from hmcd.analysis import derived, drift, gamma_method, thermalisation_cut
from report_support import ar1, column, coverage

REPLICAS = 500


@pytest.fixture
def rng():
    return np.random.default_rng(2024)


def test_agrees_with_the_sums_written_out(rng):
    series = 3 + ar1(rng, 5, n := 700)
    d = series - series.mean()
    gamma = [d[: n - t] @ d[t:] / (n - t) for t in range(n // 2)]
    for window in range(1, n // 2):
        tau_int = 0.5 + sum(gamma[1 : window + 1]) / gamma[0]
        tau = 2 / math.log((2 * tau_int + 1) / (2 * tau_int - 1))
        if math.exp(-window / tau) < tau / math.sqrt(window * n):
            break
    corrected = np.array(gamma) + 2 * tau_int * gamma[0] / n
    total = corrected[0] + 2 * corrected[1 : window + 1].sum()

    estimate = gamma_method(series)
    assert (estimate.window, estimate.count) == (window, n)
    assert estimate.mean == pytest.approx(series.mean(), rel=1e-14)
    assert estimate.error == pytest.approx(math.sqrt(total / n), rel=1e-12)
    assert estimate.tau_int == pytest.approx(total / (2 * corrected[0]), rel=1e-12)
    assert gamma_method(series, s=4).window > window


@pytest.mark.parametrize(
    ("modes", "count"),
    [
        ({0.5: 1}, 1000),
        ({4: 1}, 2000),
        ({20: 1}, 4000),
        ({0.1: 1}, 2000),
        ({1: 0.7, 10: 0.3}, 8000),
        ({0.2: 0.9, 5: 0.1}, 8000),
    ],
)
def test_known_autocorrelation(rng, modes, count):
    """`modes` gives the share of the variance for each tau_int."""
    series = sum(share**0.5 * ar1(rng, tau, (REPLICAS, count)) for tau, share in modes.items())
    tau_int = sum(tau * share for tau, share in modes.items())
    estimates = [gamma_method(replica) for replica in series]
    taus, errors = column(estimates, "tau_int"), column(estimates, "error")
    ratio = errors.mean() / math.sqrt(2 * tau_int / count)
    stated = column(estimates, "tau_int_error").mean()
    print(
        f"\n{modes}, {count}: tau_int {tau_int:.3g}, found {taus.mean():.3f}, scatter "
        f"{taus.std():.3f}, stated {stated:.3f}; error/true {ratio:.3f}; "
        f"covered {coverage(estimates, 0):.3f}, {coverage(estimates, 0, 2):.3f}"
    )
    assert taus.mean() == pytest.approx(tau_int, rel=0.06)
    assert ratio == pytest.approx(1, abs=0.03)
    assert coverage(estimates, 0) == pytest.approx(0.683, abs=0.06)
    assert coverage(estimates, 0, 2) > 0.9
    assert 0.7 < stated / taus.std() < 1.5
    assert 0.7 < column(estimates, "error_of_error").mean() / errors.std() < 1.7


def test_errors_of_a_short_chain_are_a_little_small(rng):
    estimates = [gamma_method(replica) for replica in ar1(rng, 10, (REPLICAS, 200))]
    print(f"\n20 tau_int: found {column(estimates, 'tau_int').mean():.2f}", coverage(estimates, 0))
    assert 0.55 < coverage(estimates, 0) < 0.68


def test_derived_observable(rng):
    """An effective mass: a slow mode that both correlators share cancels in their ratio."""
    shape = (REPLICAS, count := 2000)
    shared = 1 + 0.1 * ar1(rng, 10, shape)
    first = shared + 0.02 * ar1(rng, 2, shape)
    second = math.exp(-0.2) * (shared + 0.02 * ar1(rng, 2, shape))
    estimates = [
        derived(lambda means: math.log(means[0] / means[1]), np.transpose(pair))
        for pair in zip(first, second)
    ]
    ratio = column(estimates, "error").mean() / math.sqrt(2 * 2 * 2 * 0.02**2 / count)
    tau_int = column(estimates, "tau_int").mean()
    print(f"\nratio: tau_int {tau_int:.3f}, error/true {ratio:.3f}", coverage(estimates, 0.2))
    assert ratio == pytest.approx(1, abs=0.03) and tau_int == pytest.approx(2, rel=0.05)
    assert coverage(estimates, 0.2) == pytest.approx(0.683, abs=0.06)


def test_derived_linear_function_is_the_series_itself(rng):
    table = np.transpose([1e6 + ar1(rng, 3, 500), 1e-6 * ar1(rng, 1, 500), np.full(500, 0.1)])
    found = derived(lambda means: means[0] + 2e6 * means[1] + means[2], table)
    expected = gamma_method(table @ [1, 2e6, 1])
    assert found.mean == pytest.approx(expected.mean, rel=1e-14)
    assert found.error == pytest.approx(expected.error, rel=1e-5)
    assert derived(sum, table[:, 2:]).error == 0 and math.isnan(derived(sum, table[:1]).error)
    assert math.isnan(derived(lambda means: math.nan, table).error)


def test_constant_and_very_short_series():
    constant = gamma_method([0.1] * 30)
    assert (constant.mean, constant.error, constant.tau_int) == (0.1, 0, 0.5)
    assert gamma_method([0, 0]).error == 0
    assert gamma_method([7]).mean == 7 and math.isnan(gamma_method([7]).error)
    for series in ([1, 2], [1, 5, 2], [1, 2, 3, 4], [1, -1, 1, -1, 1]):
        naive = np.std(series, ddof=1) / math.sqrt(len(series))
        assert naive <= gamma_method(series).error < 2 * naive
    for series in ([7], [1, 2], [0.1] * 30):
        assert thermalisation_cut(series) == 0 and drift(series) == 0


def test_strict_alternation_has_a_small_positive_error():
    assert 0 < gamma_method([1, -1] * 500 + [1]).error < 0.002


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_extreme_scales(rng, scale):
    series = 100 + ar1(rng, 3, 1000) + 10 * np.exp(-np.arange(1000) / 20)
    plain, scaled = gamma_method(series), gamma_method(scale * series)
    assert scaled.error / scale == pytest.approx(plain.error)
    assert scaled.tau_int == pytest.approx(plain.tau_int)
    assert thermalisation_cut(scale * series) == thermalisation_cut(series) > 0
    assert drift(scale * series) == pytest.approx(drift(series))
    assert gamma_method([1.7e308, 1.6e308] * 3).mean == pytest.approx(1.65e308)


@pytest.mark.parametrize("series", [[], [1, math.nan], [math.inf], [[1, 2], [3, 4]]])
def test_refusals(series):
    for function in (gamma_method, thermalisation_cut, drift):
        with pytest.raises(ValueError):
            function(series)


def test_a_million_points(rng):
    series = ar1(rng, 100, 10**6)
    start = time.process_time()
    estimate = gamma_method(series)
    print(f"\n10^6 points: {time.process_time() - start:.2f} s, {estimate}")
    assert abs(estimate.tau_int - 100) < 3 * estimate.tau_int_error < 25


@pytest.mark.parametrize(("tau_int", "count"), [(0.1, 200), (0.5, 30), (4, 200), (4, 2000)])
def test_stationary_series_are_left_alone(rng, tau_int, count):
    series = ar1(rng, tau_int, (REPLICAS, count))
    cuts = np.array([thermalisation_cut(replica) for replica in series])
    drifting = np.mean([abs(drift(replica)) > 3.5 for replica in series])
    print(f"\n{tau_int}, {count}: cut {np.mean(cuts > 0)}, lost {cuts.mean() / count}", drifting)
    assert np.mean(cuts > 0) < 0.03 and cuts.mean() < 0.005 * count and drifting < 0.01


@pytest.mark.parametrize(("height", "decay"), [(10, 20), (-100, 30), (5, 100)])
def test_cut_removes_a_decaying_start(rng, height, decay):
    start = height * np.exp(-np.arange(count := 2000) / decay)
    cuts = [thermalisation_cut(start + replica) for replica in ar1(rng, 2, (200, count))]
    biases = [abs(start[cut:].mean()) / math.sqrt(4 / (count - cut)) for cut in cuts]
    print(f"\n{height}, {decay}: cut {np.median(cuts)}, bias/error {np.median(biases):.2f}")
    assert np.percentile(biases, 95) < 1
    assert np.percentile(cuts, 95) < 2.5 * decay * math.log(abs(height) * 2)


def test_drift_is_found(rng):
    ramp = np.linspace(0, 1.5, 2000)
    assert all(drift(replica + ramp) > 3.5 for replica in ar1(rng, 2, (50, 2000)))
    assert drift(-ramp) < -3.5
    assert thermalisation_cut(np.exp(-5 * ramp)) == 1000
