"""hmcctl report on chains whose settings or spacing of measurements have changed."""

import re

import numpy as np
import pytest
from harness import DATA, LIGHT, quenched
from report_support import (
    analysed,
    ar1,
    flow_records,
    healthy_history,
    numbers,
    page,
    term,
    warnings,
    write_run,
)

# isort: split
from hmcd.report.plots import draw_plots


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def settings(light=(), strange=(), steps=4):
    masses = {"light": light, "strange": strange}
    quarks = [{"name": name, "hasenbusch": list(own)} for name, own in masses.items()]
    return {"quarks": quarks, "trajectory": {"steps": steps}}


def history_of(rng, *stretches):
    """Makes a healthy history from pairs of a length and the keys that those records have."""
    changes = [keys for length, keys in stretches for _ in range(length)]
    return [{**record, **keys} for record, keys in zip(healthy_history(rng, len(changes)), changes)]


def means_and_counts(terms, key):
    return {name: (t[key]["mean"], t[key]["count"]) for name, t in terms.items() if key in t}


def test_tau_int_after_the_spacing_has_changed(hmcd):
    """Measured at every trajectory, this chain's t^2 E has a tau_int of 2.3 +- 0.3."""
    ensemble = quenched(
        lattice=[2, 2, 2, 4],
        seed=5,
        start={"file": str(DATA / "tiny.3x3.nersc")},
        warmup=0,
        gauge={"beta": 5.6},
        trajectory={"length": 1.0, "levels": [{"integrator": "omf2", "steps": 4}]},
        measure={"every": 1, "flow": {"eps": 0.1, "steps": 3}},
    )
    daemon = hmcd.serve(ensemble)
    daemon.call("hmc.run", until=1600)
    daemon.call("hmc.configure", settings={"measure": {"every": 20}})
    daemon.call("hmc.run", until=17600)
    t2e = numbers(daemon.dir, cut=20)["observables"]["t2e"]
    assert t2e["count"] == 2380 and abs(t2e["tau_int"] - 2.3) < 2 * t2e["tau_int_error"] < 2


def test_every_measurement_counts_lags_in_trajectories(tmp_path, rng):
    times = [*range(1, 2001), *range(2020, 5001, 20)]
    sizes = 1 + 0.05 * ar1(rng, 3, 5001)[times]
    records = flow_records(times, 0.15 * sizes, sizes)
    for record, size in zip(records, sizes):
        record["pion"] = {"light": {"correlator": [size] * 4, "midpoint": [1] * 4}}
        record["spectrum"] = {"light": {"min": size, "max": size}}
    report = numbers(write_run(tmp_path, healthy_history(rng, 5000), records), cut=0)
    found, pion = report["observables"], report["pion"]["light"]
    charge = found["charge"]
    assert abs(charge["tau_int"] - 3) < 2 * charge["tau_int_error"] < 2
    others = [found["t0"], found["w0"], found["t2e"], pion["residual_mass"]]
    for estimate in others + list(report["spectrum"]["light"].values()):
        assert estimate["tau_int"] == pytest.approx(charge["tau_int"], rel=1e-4)
    assert pion["correlator"]["error"][0] == pytest.approx(charge["error"])
    assert report["t2e_curve"]["error"][-1] == pytest.approx(0.45 * charge["error"])


def test_a_pause_does_not_lengthen_a_chain(tmp_path, rng):
    times = [*range(1, 101), *range(2901, 3001)]
    flows = flow_records(times, [0.15] * 200, 5 * ar1(rng, 15, 3001)[times])
    report = numbers(write_run(tmp_path, healthy_history(rng, 3000), flows), cut=0)
    assert re.search("shorter than 50.*charge", warnings(report)["short_chain"])


def test_terms_of_other_masses_stay_apart(tmp_path, rng):
    def stretch(size, names, **changes):
        terms = {name: term(size, iterations=size) for name in names}
        phases = {"solver": {"seconds": size}}
        return {"settings": settings(**changes), "terms": terms, "phases": phases, "seconds": size}

    always = ["gauge", "light.logdet", "light.0", "light.1", "strange.0"]
    history = history_of(
        rng,
        (10, stretch(1, always, light=[0.1], steps=8)),
        (20, stretch(7, [*always, "light.2", "label"], light=[0.2, 0.5])),
        (30, stretch(5, always, light=[0.1])),
        (1, {**stretch(5, ["gauge"], light=[0.1]), "manual": True}),
    )
    report = numbers(write_run(tmp_path, history), cut=0)
    assert means_and_counts(report["terms"], "l2_max") == {
        "gauge": (pytest.approx(305 / 61), 61),
        "light.logdet": (5, 60),
        "light.0": (4, 40),
        "light.1": (4, 40),
        "strange.0": (5, 60),
        "label": (7, 20),
    }
    assert means_and_counts(report["terms"], "iterations") == means_and_counts(
        report["terms"], "l2_max"
    )
    latest = dict(first=31, last=60, trajectories=30, manual=False)
    acceptance = np.mean([record["accepted"] for record in history[30:60]])
    assert report["latest_settings"] == {**latest, "acceptance": acceptance}
    own = [means_and_counts(part["terms"], "l2_max").get("light.1") for part in report["stretches"]]
    assert own == [(1, 10), (7, 20), (5, 30), None]

    shown = page(tmp_path)
    assert re.search("Terms from 11 to 30.*light.2.*Terms from 31 to 60", shown, re.DOTALL)


def test_groups_of_other_members_or_masses_stay_apart(tmp_path, rng):
    def stretch(size, members, **masses):
        terms = {name: term(0, count=0) for name in members}
        return {
            "settings": settings(**masses),
            "terms": {**terms, "stout:0": term(size, members=members)},
        }

    pair = ["light.logdet", "light.0"]
    history = history_of(
        rng,
        (10, stretch(1, pair, strange=[0.3])),
        (10, stretch(9, pair, light=[0.1])),
        (10, stretch(9, [*pair, "strange.0"], steps=5)),
        (10, stretch(3, pair)),
    )
    report = numbers(write_run(tmp_path, history), cut=0)
    assert means_and_counts(report["terms"], "l2_max") == {"stout:0": (2, 20)}

    (forces,) = [plot for plot in draw_plots(*analysed(tmp_path)) if plot.name == "forces"]
    (line,) = re.findall(r'<path d="([^"]*)" clip-path[^>]*stroke: #', forces.svg)
    assert list(forces.legend) == ["stout:0"] and line.count("M") == 4

    history += [{**history[0], "trajectory": 41, "terms": {"light.0": term(2)}}]
    history[-1]["settings"] = settings(steps=9)
    terms = numbers(write_run(tmp_path, history), cut=0)["terms"]
    assert "stout:0" not in terms and means_and_counts(terms, "l2_max") == {"light.0": (2, 1)}


def test_another_device_begins_a_stretch(tmp_path, rng):
    cpu, gpu = {"backend": "cpu", "device": "a"}, {"backend": "cuda", "device": "b", "seconds": 0.5}
    report = numbers(write_run(tmp_path, history_of(rng, (20, cpu), (20, gpu))), cut=0)
    assert [stretch["device"] for stretch in report["stretches"]] == ["a", "b"]
    assert [stretch["seconds_per_trajectory"] for stretch in report["stretches"]] == [2, 0.5]


def test_a_chain_that_goes_on_by_hand(tmp_path, rng):
    history = history_of(rng, (5, {}), (10, {"manual": True, "terms": {"mine": term(1)}}))
    report = numbers(write_run(tmp_path, history), cut=0)
    assert report["latest_settings"]["manual"]
    assert means_and_counts(report["terms"], "seconds")["mine"] == (1, 10)


def test_only_the_last_stretches_have_terms(tmp_path, rng):
    history = history_of(rng, *[(2, {"settings": settings(steps=n)}) for n in range(25)])
    stretches = numbers(write_run(tmp_path, history), cut=0)["stretches"]
    assert ["terms" in stretch for stretch in stretches] == [False] * 5 + [True] * 20


def test_a_rejected_warm_up_with_finer_steps(tmp_path, rng):
    warm_up = {"warmup": True, "accepted": False, "step_factor": 4, "dh": 1e5}
    report = numbers(write_run(tmp_path, history_of(rng, (5, warm_up), (200, {"accepted": True}))))
    assert (report["cut"], report["acceptance"], report["warnings"]) == (5, 1, [])
    assert page(tmp_path)


@pytest.mark.parametrize("grouped", [False, True])
def test_a_real_change_of_masses(hmcd, grouped):
    quark = {**LIGHT, "stout": {"steps": 1, "rho": 0.1}}
    ensemble = quenched(lattice=[2, 2, 2, 4], warmup=0, quarks=[quark])
    ensemble["trajectory"]["group_smeared"] = grouped
    daemon = hmcd.serve(ensemble)
    daemon.call("hmc.run", until=4)
    daemon.call("hmc.configure", settings={"quarks": [{"name": "light", "hasenbusch": [0.1]}]})
    daemon.call("hmc.run", until=7)
    name = "stout:0" if grouped else "light.0"
    force = np.mean([record["terms"][name]["l2_max"] for record in daemon.history[4:]])
    found = means_and_counts(numbers(daemon.dir, cut=0)["terms"], "l2_max")
    assert found[name] == (pytest.approx(force), 3) and found["gauge"][1] == 7
    assert f"<tr><td>{name}</td><td>{force:.1f}"[:-1] in page(daemon.dir)
