"""measure.flow against Grid's values and openQCD's log, and its scales."""

import json

import numpy as np
import pytest
from harness import DATA, INVALID_PARAMS, NUMERICAL, PUBLIC_CONFIGS, quenched

VALUES = [e for e in json.loads((DATA / "values.json").read_text()) if "flow" in e["quantity"]]
START = {"trajectory": 0, "open": False}
ARRAYS = {
    "flow_plaquette": "plaquette",
    "flow_energy_clover": "energy",
    "flow_topological_charge": "charge",
}
OPENQCD = PUBLIC_CONFIGS / "openQCD_qcd1_pb_L8T8_b6.0_c1.234_k0.13_r0_id4n1"


def starting_from(path, lattice):
    return quenched(lattice=lattice, start={"file": str(path)})


@pytest.mark.parametrize(
    ("config", "lattice", "grid", "count"),
    [
        ("small.3x3.nersc", [4, 4, 4, 8], (2, 1, 1, 1), 19),
        ("uneven.2row.nersc", [4, 6, 8, 12], (1, 1, 1, 2), 14),
    ],
)
def test_reference_values_on_one_rank_and_split(hmcd, config, lattice, grid, count):
    entries = [entry for entry in VALUES if entry["config"] == config]
    assert len(entries) == count and len(VALUES) == 33
    last = max((entry["params"] for entry in entries), key=lambda params: params["steps"])
    steps = {"eps": last["eps"], "steps": last["steps"]}
    ensemble = starting_from(DATA / config, lattice)
    whole = hmcd.serve(ensemble)
    flows = {True: whole.call("measure.flow", **steps)}
    flows[False] = whole.call("measure.flow", **steps, traceless=False)
    for entry in entries:
        params = entry["params"]
        flow = flows[params.get("traceless", True)]
        assert flow["t"][params["steps"]] == pytest.approx(params["t"], rel=1e-15)
        found = flow[ARRAYS[entry["quantity"]]][params["steps"]]
        assert abs(found - entry["value"]) <= entry["rel_tol"] * abs(entry["value"]), entry
    assert hmcd.serve(ensemble, dir="split", grid=grid).call("measure.flow", **steps) == flows[True]


@pytest.mark.skipif(not OPENQCD.exists(), reason="HMCD_PUBLIC_CONFIGS has no such file")
def test_the_log_of_openqcd(hmcd):
    """openQCD logs sums over the lattice. Its first axis is t, which flips the charge."""
    daemon = hmcd.serve(starting_from(OPENQCD, [8, 8, 8, 8]), threads=2)
    flow = daemon.call("measure.flow", eps=0.0008, steps=250)
    printed = [
        f"{36 * 8**4 * (1 - flow['plaquette'][i]):.6e} {8**4 * flow['energy'][i]:.6e} "
        f"{-flow['charge'][i]:.3f}"
        for i in (0, 250)
    ]
    assert printed == ["1.472098e+05 8.273978e+03 -0.137", "9.293370e+04 1.122513e+04 0.421"]


@pytest.fixture(scope="module")
def rough(module_hmcd):
    return module_hmcd.serve(quenched())


def test_scales_are_where_their_curves_reach_the_level(rough):
    flow = rough.call("measure.flow", eps=0.01, steps=100)
    t = np.array(flow["t"])
    curve = np.polynomial.Chebyshev.fit(t, t**2 * flow["energy"], 20)
    chord_error = 0.01**2 / 8 * max(abs(curve.deriv(2)(flow["t0"] + np.array([-0.01, 0.01]))))
    assert abs(curve(flow["t0"]) - 0.3) <= chord_error < 1e-4
    assert flow["w0"] ** 2 * curve.deriv()(flow["w0"] ** 2) == pytest.approx(0.3, rel=1e-3)
    assert max(curve(t[t < flow["t0"]])) < 0.3
    short = rough.call("measure.flow", eps=0.01, steps=10)
    assert short == {**START, **{k: flow[k][:11] for k in flow if isinstance(flow[k], list)}}


def test_long_lists_of_slices_come_only_if_asked_for(rough):
    plain, sliced = (rough.call("measure.flow", steps=250, slices=flag) for flag in (False, True))
    assert plain.items() < sliced.items() and "energy_slices" not in plain
    assert np.shape(sliced["plaquette_slices"]) == (251, 4)


def test_the_links_stay_and_any_field_serves(rough):
    before = rough.call("measure.gauge")
    rough.call("gauge.save", file="copy")
    rough.call("gauge.load", file="copy", into="copy")
    flow = rough.call("measure.flow", steps=3)
    assert flow == {**START, **rough.call("measure.flow", steps=3, gauge="copy")}
    assert rough.call("measure.gauge") == before
    assert before == {**START, **rough.call("measure.gauge", gauge="copy")}
    assert rough.call("measure.flow", steps=0)["plaquette"] == [before["plaquette"]]


def test_a_cold_field_does_not_flow(hmcd):
    flow = hmcd.serve(quenched(start="cold")).call("measure.flow", eps=0.1, steps=2)
    assert flow == {
        **START,
        "t": [0, 0.1, 0.2],
        "energy": [0] * 3,
        "plaquette": [1] * 3,
        "charge": [0] * 3,
        **{f"{key}_slices": [[0] * 4] * 3 for key in ("energy", "charge", "plaquette")},
    }


def test_bad_steps_are_refused(rough):
    assert "eps = 0.3 is unstable" in rough.refusal(NUMERICAL, "measure.flow", eps=0.3, steps=200)
    assert rough.call("measure.flow", eps=0.15, steps=200)["plaquette"][-1] > 0.99
    for key, value in [("eps", 0), ("eps", -0.01), ("steps", -1), ("steps", 20001)]:
        assert key in rough.refusal(INVALID_PARAMS, "measure.flow", **{key: value})


@pytest.mark.parametrize("until", ["t0", "w0", "both"])
def test_a_flow_ends_by_a_margin_beyond_its_scales(module_hmcd, until):
    start = starting_from(DATA / "uneven.2row.nersc", [4, 6, 8, 12])
    daemon = module_hmcd.serve(start, dir=until, grid=(1, 1, 1, 2 if until == "both" else 1))
    flow = daemon.call("measure.flow", until=until, eps=0.1)
    times = {"t0": flow.get("t0"), "w0": flow.get("w0", 0) ** 2}
    crossing = max(times.values()) if until == "both" else times[until]
    assert flow["t"][-2] < 1.5 * crossing <= flow["t"][-1]
    assert flow == daemon.call("measure.flow", eps=0.1, steps=len(flow["t"]) - 1)
    short = daemon.call("measure.flow", until=until, eps=0.1, margin=1)
    assert short["t"][-2] < crossing <= short["t"][-1]
    assert len(daemon.call("measure.flow", until=until, steps=3)["t"]) == 4
    daemon.stop()


def test_a_flow_that_never_crosses_ends(hmcd):
    daemon = hmcd.serve(quenched(lattice=[2, 2, 12, 2], start="cold", measure={"flow": {}}))
    flow = daemon.call("measure.flow", until="both", eps=0.125)
    assert flow["t"][-1] == 12**2 / 8 and "t0" not in flow
    assert '"until"' in daemon.refusal(INVALID_PARAMS, "measure.flow", margin=2)
    now = daemon.call("hmc.configure", settings={"measure": {"flow": {"until": "t0"}}})["settings"]
    assert now["measure"]["flow"] == {"eps": 0.02, "until": "t0", "margin": 1.5, "traceless": True}
