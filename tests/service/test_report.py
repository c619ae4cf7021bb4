"""hmcctl report: its numbers and warnings."""

import math
import os
import re

import numpy as np
import pytest
from report_support import (
    SETTINGS,
    ar1,
    flow_records,
    healthy_flows,
    healthy_history,
    numbers,
    page,
    quark_records,
    term,
    warnings,
    write_run,
)

# isort: split
from hmcd.analysis import gamma_method


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def test_means_and_scales(tmp_path, rng):
    history = healthy_history(rng, 3000, first=1501, tau_int=4)
    slopes = 0.15 * (1 + 0.1 * ar1(rng, 2, 600))
    charges = np.round(2 * ar1(rng, 1, 600))
    flows = flow_records(range(1505, 4501, 5), slopes, charges)
    report = numbers(write_run(tmp_path, history, flows))
    found = report["observables"]
    assert (report["cut"], report["suggested_cut"], report["trajectories"]) == (1500, 1500, 3000)
    assert report["acceptance"] == np.mean([record["accepted"] for record in history])
    assert not report["warnings"]

    for name, truth, tau_int in [
        ("plaquette", 0.6, 4),
        ("dh", 0.1, 0.5),
        ("exp_minus_dh", 1, 0.5),
        ("t0", 2, 10),
        ("w0", 2**0.5, 10),
    ]:
        assert abs(found[name]["mean"] - truth) < 3 * found[name]["error"], name
        assert abs(found[name]["tau_int"] - tau_int) < 3 * found[name]["tau_int_error"], name
    slope = gamma_method(slopes)
    for name, power in (("t0", 1), ("w0", 0.5)):
        scale = (0.3 / slope.mean) ** power  # which is not the mean of the single values
        assert found[name]["mean"] == pytest.approx(scale, rel=1e-9)
        assert found[name]["error"] == pytest.approx(
            power * scale * slope.error / slope.mean, rel=1e-4
        )
        assert found[name]["tau_int"] == pytest.approx(5 * slope.tau_int, rel=1e-4)
    assert found["charge"]["mean"] == pytest.approx(charges.mean())
    assert found["charge_squared"]["mean"] == pytest.approx(np.mean(charges**2))
    assert report["terms"]["light.0"]["l2_max"]["mean"] == pytest.approx(2, rel=0.01)
    assert report["terms"]["light.0"]["iterations"]["mean"] == pytest.approx(500, rel=0.01)
    assert report["phases"]["solver"]["mean"] == 1.2


def test_scales_of_a_bent_curve(tmp_path, rng):
    (record,) = flow_records([1], [1], [0], eps=0.02, steps=200)
    record["flow"]["energy"] = [0.05] * 201  # t^2 E = 0.05 t^2, whose t d/dt is twice that
    found = numbers(write_run(tmp_path, healthy_history(rng, 1), [record]))["observables"]
    assert found["t0"]["mean"] == pytest.approx(6**0.5, rel=1e-4)
    assert found["w0"]["mean"] == pytest.approx(3**0.25, rel=1e-4)
    assert found["t0"]["error"] is None


def test_error_of_w0_with_fine_steps(tmp_path, rng):
    slope = gamma_method(slopes := 0.03 * (1 + 0.05 * rng.standard_normal(30)))
    flows = flow_records(range(1, 31), slopes, np.zeros(30), eps=0.01, steps=1200)
    w0 = numbers(write_run(tmp_path, healthy_history(rng, 30), flows), cut=0)["observables"]["w0"]
    assert w0["error"] / w0["mean"] == pytest.approx(slope.error / slope.mean / 2, rel=1e-4)


def test_flow_settings_that_change(tmp_path, rng):
    slopes, charges = 0.15 * (1 + 0.02 * rng.standard_normal(60)), rng.integers(-3, 4, 60)
    flows = flow_records(range(1, 21), slopes, charges, steps=10)  # too short for t0
    flows += flow_records(range(22, 61, 2), slopes[20:], charges[20:], eps=0.04, steps=100)
    flows += flow_records(range(62, 101, 2), slopes[40:], charges[40:])
    report = numbers(write_run(tmp_path, healthy_history(rng, 100), flows), cut=0)
    t0, charge = report["observables"]["t0"], report["observables"]["charge"]
    assert (t0["count"], t0["spacing"]) == (40, 2)
    assert t0["mean"] == pytest.approx(0.3 / slopes[20:].mean())
    assert (charge["count"], report["flow_time"]) == (20, 3)

    write_run(tmp_path, healthy_history(rng, 20), flows)  # the rest is ahead of the history
    assert not {"t0", "w0"} & set(numbers(tmp_path)["observables"])
    assert "t² E at flow time 1, as t0 is not reached" in page(tmp_path)


def test_a_redefined_measurement_starts_afresh(tmp_path, rng):
    records = quark_records(rng, range(1, 31))
    for index, (record, flow) in enumerate(zip(records, healthy_flows(rng, range(1, 31)))):
        record["flow"] = {**flow["flow"], "traceless": index < 5}
        record["pion"]["light"]["quark"] = {"mass": 1 + (index < 10), "max_iterations": index}
        record["spectrum"]["light"]["quark"] = {"mass": 1, "stout": {"steps": 1 + (index < 20)}}
    report = numbers(write_run(tmp_path, healthy_history(rng, 30), records), cut=0)
    pion, spectrum = report["pion"]["light"], report["spectrum"]["light"]
    estimates = report["observables"]["t0"], *pion.values(), spectrum["min"]
    assert [estimate["count"] for estimate in estimates] == [25, 20, 20, 10]


def test_quark_measurements_and_failures(tmp_path, rng):
    records = quark_records(rng, range(1, 50))
    size = gamma_method([record["pion"]["light"]["correlator"][4] for record in records])
    failed = {"failure": "no convergence"}
    records.append({"trajectory": 50, "flow": failed, "pion": {"light": failed}})
    report = numbers(write_run(tmp_path, healthy_history(rng, 50), records), cut=0)
    pion = report["pion"]["light"]
    mass = (2 + 3 + 4 + 5 + 6) / np.cosh(np.arange(-2, 3)).sum() / size.mean
    assert pion["residual_mass"]["mean"] == pytest.approx(mass)
    assert pion["residual_mass"]["error"] == pytest.approx(mass * size.error / size.mean, rel=1e-5)
    assert pion["correlator"]["error"][4] == pytest.approx(size.error)
    assert report["spectrum"]["light"]["min"]["mean"] == pytest.approx(0.01 * size.mean)
    message = warnings(report)["failed_measurements"]
    assert re.match("2 measurements.*pion of light in trajectory 50: no convergence", message)


def test_cuts(tmp_path, rng):
    history = healthy_history(rng, 1000)
    for i, record in enumerate(history):
        record["plaquette"] -= 0.1 * math.exp(-i / 10)
        record["warmup"] = i < 5
    report = numbers(write_run(tmp_path, history))
    assert 40 < (suggested := report["suggested_cut"]) == report["cut"] < 120
    assert report["trajectories"] == 1000 - suggested and not report["warnings"]

    early, late, beyond = (numbers(tmp_path, cut) for cut in (2, 600, 5000))
    assert (early["cut"], early["trajectories"]) == (5, 995) and "early_cut" in warnings(early)
    assert (late["cut"], late["suggested_cut"]) == (600, suggested)
    mean = np.mean([record["plaquette"] for record in history[600:]])
    assert late["observables"]["plaquette"]["mean"] == pytest.approx(mean)
    assert not beyond["observables"] and list(warnings(beyond)) == ["no_data"]

    slopes = 0.15 * (1 + 0.02 * rng.standard_normal(200) + np.exp(-np.arange(200) / 10))
    write_run(tmp_path, history, flow_records(range(5, 1001, 5), slopes, np.zeros(200)))
    assert 200 < numbers(tmp_path)["suggested_cut"] <= 505


def test_stretches_of_equal_settings(tmp_path, rng):
    history = healthy_history(rng, 100)
    for i, record in enumerate(history[60:]):
        record.update(settings={**SETTINGS, "trajectory": {"length": 2}}, seconds=3.0)
        record.update(accepted=i % 4 == 0, terms={"light.1": term(1)})
    for record in history[:60]:
        record.update(accepted=True, manual=record["trajectory"] == 30)
    report = numbers(write_run(tmp_path, history), cut=10)
    keys = ("first", "last", "manual", "acceptance", "seconds_per_trajectory")
    assert [[stretch[key] for key in keys] for stretch in report["stretches"]] == [
        [11, 29, False, 1, 2],
        [30, 30, True, 1, 2],
        [31, 60, False, 1, 2],
        [61, 100, False, 0.25, 3],
    ]
    assert report["stretches"][-1]["seconds_per_accepted"] == 12
    assert {name: found["seconds"]["count"] for name, found in report["terms"].items()} == {
        "gauge": 50,
        "light.0": 50,
        "light.1": 40,
    }
    assert "25% of the 40 trajectories with the latest" in warnings(report)["low_acceptance"]


def test_healthy_chains_are_quiet(tmp_path, rng):
    raised = []
    for _ in range(replicas := int(os.environ.get("HMCD_TEST_REPLICAS", 30))):
        history, flows = healthy_history(rng, 400), healthy_flows(rng, range(2, 401, 2))
        raised.append(list(warnings(numbers(write_run(tmp_path, history, flows)))))
    print(f"\nfalse alarms in {replicas} chains:", list(filter(None, raised)))
    assert sum(map(bool, raised)) <= 0.04 * replicas


@pytest.mark.parametrize(
    ("kind", "words", "key", "values"),
    [
        ("exp_minus_dh", "should be 1", "dh", lambda rng: rng.normal(0.3, 0.4, 400)),
        ("exp_minus_dh", "should be 1", "dh", lambda rng: [1e6] * 400),
        ("exp_minus_dh", "-800 in trajectory 400", "dh", lambda rng: [0.0] * 399 + [-800]),
        ("force_spikes", "|dH| reached 1e+06", "dh", lambda rng: [0.1, -0.1] * 9 + [1e6]),
        ("low_acceptance", "40% of the 400", "accepted", lambda rng: np.arange(400) % 5 < 2),
        ("short_chain", "plaquette", "plaquette", lambda rng: ar1(rng, 60, 400)),
        ("drifting", "rises", "plaquette", lambda rng: ar1(rng, 1, 400) + np.arange(400) / 50),
    ],
)
def test_sick_chains(tmp_path, rng, kind, words, key, values):
    history = healthy_history(rng, 400)
    for record, value in zip(history, np.array(values(rng)).tolist()):
        record[key] = value
    report = numbers(write_run(tmp_path, history))
    assert words in warnings(report)[kind]
    assert math.isfinite(report["observables"]["exp_minus_dh"]["error"])


@pytest.mark.parametrize(
    ("charges", "words"),
    [
        ([2] * 40, "frozen: the charge is near 2.0"),
        ([0, 1, -2, 1] * 5 + [-3] * 20, "frozen: the charge is near -3.0"),
        ([0] * 40, "small box"),
    ],
)
def test_frozen_topology(tmp_path, rng, charges, words):
    flows = flow_records(range(1, 41), [0.15] * 40, charges + 0.03 * rng.standard_normal(40))
    report = numbers(write_run(tmp_path, healthy_history(rng, 40), flows))
    assert words in warnings(report)["frozen_topology"]


def test_spikes_follow_the_daemons_rule(tmp_path, rng):
    history = healthy_history(rng, 120)
    forces = {3: 50, 30: 4.1, 40: 3.9}  # the first has only two before it
    for record in history:
        number = record["trajectory"]
        record["dh"] = {50: 10.5, 60: 9.9}.get(number, 0.1)
        record["terms"] = {"light.0": term(forces.get(number, 1))}
        if number in (1, 2, 3, 25):  # too long ago to compare with
            record["terms"]["label"] = term(number)
        if number > 70:  # another term by the same name
            record["settings"] = {**SETTINGS, "quarks": [{"name": "light", "hasenbusch": [0.1]}]}
            record["terms"]["light.0"] = term(10)
            group = term(1, members=["a"]) if number < 100 else term(9, members=["a", "b"])
            record["terms"]["stout:0"] = group
    report = numbers(write_run(tmp_path, history))
    assert report["spikes"] == [
        {"trajectory": 30, "term": "light.0", "size": 4.1, "ratio": 4.1},
        {"trajectory": 50, "term": None, "size": 10.5, "ratio": 105},
    ]
    assert warnings(report)["force_spikes"].startswith("2 spikes")


def test_a_spike_beyond_the_range_of_numbers(tmp_path, rng):
    history = healthy_history(rng, 20)
    for record in history:
        record["dh"] = 1e300 if record["trajectory"] == 10 else 1e-300
    report = numbers(write_run(tmp_path, history))
    (spike,) = report["spikes"]
    assert (spike["trajectory"], spike["size"]) == (10, 1e300) and spike["ratio"] > 1e308
    assert "in trajectory 10" in warnings(report)["force_spikes"]
