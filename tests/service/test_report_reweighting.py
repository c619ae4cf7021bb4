"""hmcctl report on chains with a regulator or a fixed rational."""

import numpy as np
import pytest
from report_support import analysed, ar1, numbers, page, warnings
from results_support import LIGHT, assert_near, listed, make_run, measurements, several

# isort: split
from hmcd.analysis import gamma_method
from hmcd.report.files import InputError
from hmcd.report.reading import Run
from hmcd.report.text import as_text

REGULATED = {**LIGHT, "regulator": {"kind": 2, "rho": 0.01}}
STRANGE = {**LIGHT, "name": "strange", "flavours": 1, "rational": {"degree": 9, "range": [0.1, 7]}}
COUNT = 200


@pytest.fixture
def rng():
    return np.random.default_rng(13)


def add_weights(records, quark, logs, error=0.03):
    for record, log in zip(records, logs):
        result = {"log_weight": log, "error": error, "quark": quark}
        record.setdefault("reweighting", {})[quark["name"]] = result
    return records


def loops(records):
    return np.hypot(*listed(records, "gauge", "polyakov_loop").T)


@pytest.mark.parametrize("signed", [False, True])
def test_the_weights_of_all_quarks_multiply(tmp_path, rng, signed):
    records = measurements(rng, COUNT, quark=REGULATED, every=5)
    light, strange = 40 * loops(records), 0.1 * rng.standard_normal(COUNT)
    signs = np.where(rng.random(COUNT) < 0.1 * signed, -1, 1)
    add_weights(add_weights(records, REGULATED, light - 2000), STRANGE, strange + 900, 0.04)
    for record, sign in zip(records, signs.tolist()):
        record["sign"] = {"strange": {"sign": sign, "quark": STRANGE}}
    run = make_run(tmp_path, rng, records, quarks=[REGULATED, STRANGE])
    report, weights = numbers(run, cut=0), signs * np.exp(light + strange)
    plaquettes = Run(run).chain.column("plaquette")[4::5]
    slopes = listed(records, "flow", "energy")[:, 2]
    found = {**report["observables"], **report["results"]}
    for name, values in [
        ("plaquette", plaquettes),
        ("polyakov_loop", loops(records)),
        ("t2e", 4 * slopes),
        ("condensate.light", listed(records, "condensate", "condensate")),
    ]:
        mean = np.average(values, weights=weights)
        error = gamma_method(weights * (values - mean) / weights.mean()).error
        assert [found[name][key] for key in ("mean", "error")] == pytest.approx([mean, error], 1e-9)
    assert found["t0"]["mean"] == pytest.approx(0.3 / np.average(slopes, weights=weights))
    correlator = np.average(listed(records, "pion", "correlator"), axis=0, weights=weights)
    assert report["pion"]["light"]["correlator"]["mean"] == pytest.approx(correlator, rel=1e-9)
    assert (found["plaquette"]["count"], found["dh"]["count"]) == (COUNT, 5 * COUNT)

    sizes = np.abs(weights) / np.abs(weights).mean()
    assert report["reweighting"] == {
        "quarks": ["light", "strange"],
        "count": COUNT,
        "effective_count": pytest.approx(sizes.sum() ** 2 / np.sum(sizes**2)),
        "spread": pytest.approx(sizes.std()),
        "min": pytest.approx(sizes.min()),
        "max": pytest.approx(sizes.max()),
        "noise": pytest.approx(0.05),
    }
    assert report["weighted"] and report["signed"] == signed
    assert not {"missing_weights", "uneven_weights"} & set(warnings(report))
    assert "reweighted for light and strange" in (shown := page(run)) and 'id="weights"' in shown


@pytest.mark.parametrize(
    ("keys", "signed"),
    [({"mu": 0.1}, True), ({}, True), ({"mu": -0.3}, False), ({"flavours": 4}, False)],
)
def test_the_sign_of_a_split_doublet(tmp_path, rng, keys, signed):
    doublet, records = {**LIGHT, "epsbar": -0.2, **keys}, measurements(rng, 10)
    for record, sign in zip(records, signs := [1] * 8 + [-1] * 2):
        record["sign"] = {"light": {"sign": sign, "quark": doublet}}
    found = numbers(make_run(tmp_path, rng, records, quarks=[doublet]), cut=0)["results"]
    mean = np.average(loops(records), weights=signs if signed else None)
    assert found["polyakov_loop"]["mean"] == pytest.approx(mean, rel=1e-12)


def test_replicas_share_one_normalisation(tmp_path, rng):
    """The weight exp(x) moves the mean of a unit Gaussian x to 1."""
    runs, values = [], ar1(rng, 1, (2, 2000)) / 2
    for name, own in zip("ab", values):
        records = [
            {"trajectory": i, "gauge": {"polyakov_loop": [5 + x, 0]}} for i, x in enumerate(own, 1)
        ]
        add_weights(records, REGULATED, own - 800, error=None)
        runs.append(make_run(tmp_path / name, rng, records, quarks=[REGULATED]))
    runs.append(make_run(tmp_path / "c", rng, measurements(rng, 20), quarks=[REGULATED]))
    (point,) = (report := several(*runs))["points"]
    found = point["results"]["polyakov_loop"]
    assert found["mean"] == pytest.approx(5 + np.average(values, weights=np.exp(values)))
    assert_near(found, 5.25)
    assert (point["reweighting"]["count"], point["reweighting"]["noise"]) == (4000, None)
    assert "c enters no mean" in warnings(report)["unweighted_replica"]


def test_no_mean_without_the_weights(tmp_path, rng):
    records = measurements(rng, 40, quark=REGULATED)

    def report():
        return numbers(make_run(tmp_path, rng, records, quarks=[REGULATED, STRANGE]), cut=0)

    add_weights(records, STRANGE, np.zeros(40))
    add_weights(records, {**REGULATED, "regulator": {"kind": 2, "rho": 0.5}}, np.zeros(40))
    found = report()
    assert not found["results"] and not found["pion"] and "plaquette" not in found["observables"]
    assert "no trajectory after the cut has them all" in warnings(found)["missing_weights"]
    assert "no physical means without" in "".join(as_text(analysed(tmp_path)[1])) and page(tmp_path)

    add_weights(records[30:], REGULATED, np.zeros(10))
    records[-1]["reweighting"]["light"] = {"failure": "no convergence"}
    found = report()
    assert found["results"]["t0"]["count"] == 9
    assert "31 of the 40" in warnings(found)["missing_weights"]
    assert found["failures"][0]["what"] == "reweighting of light"

    records[-1]["reweighting"]["light"] = {"log_weight": None}
    with pytest.raises(InputError, match='line 40: "log_weight" must be a finite number'):
        report()


def test_uneven_weights(tmp_path, rng):
    records = add_weights(measurements(rng, 40), REGULATED, [-900.0] * 38 + [0, 0])
    report = numbers(make_run(tmp_path, rng, records, quarks=[REGULATED]), cut=0)
    assert "worth only 2.0 equal ones" in warnings(report)["uneven_weights"]
