"""The values of wilson-family.json that jobs give, on one rank and with each axis split.

tests/unit/test_reference_wilson_family.c has the others.
"""

import json
import struct

import numpy as np
import pytest
from harness import DATA, quenched

ALL = json.loads((DATA / "wilson-family.json").read_text())
LATTICES = {"open": [4, 4, 4, 8], "small": [4, 4, 4, 8], "cube": [4] * 4}
LATTICES |= {"rough": [2, 2, 2, 6], "tiny": [2, 2, 2, 4]}
GRIDS = {"rough": [(1, 1, 1, 3)], "tiny": [(1, 1, 1, 2)]}
FOUR_AXES = [(2, 2, 1, 1), (1, 1, 2, 2)]


def quark_of(params, **more):
    quark = {
        key: params[key] for key in ("csw", "clover", "theta", "mu", "epsbar") if key in params
    }
    return quark | {"mass": params["m0"]} | more


def pion(call, params):
    result = call("measure.pion", quark=quark_of(params), site=params["source_site"])
    return np.array(result["correlator"]), np.array(result["axial"])


def pcac_mass(call, params):
    (p, a), n = pion(call, params), np.array(params["entries"])
    return ((a[n + 1] - a[n - 1]) / 2 + params["cA"] * (p[n + 1] - 2 * p[n] + p[n - 1])) / (
        2 * p[n]
    )


def effective_mass(call, params):
    p, n = pion(call, params)[0], np.array(params["entries"])
    if params["form"] == "log":
        return np.log(p[n] / p[n + 1])
    return np.arccosh((p[n + 1] + p[n - 1]) / (2 * p[n]))


def spectrum(call, params):
    ends = call("measure.spectrum", quark=quark_of(params), tolerance=1e-11)
    return np.sqrt([ends["min"], ends["max"]])


def of_flow(key):
    return lambda call, p: call("measure.flow", eps=p["eps"], steps=p["steps"])[key][-1]


COMPUTED = {
    "plaquette": lambda call, p: call("measure.gauge")["plaquette"],
    "plaquette_boundary": lambda call, p: call("measure.gauge")["plaquette_boundary"],
    "gauge_action": lambda call, p: call("measure.gauge")["action"],
    "flow_plaquette": of_flow("plaquette"),
    **{f"flow_{key}_slices": of_flow(f"{key}_slices") for key in ("plaquette", "energy", "charge")},
    "clover_logdet": lambda call, p: call("measure.logdet", quark=quark_of(p))[p["parity"]],
    "pion_correlator": lambda call, p: pion(call, p)[0],
    "axial_correlator": lambda call, p: pion(call, p)[1],
    "pcac_mass": pcac_mass,
    "effective_mass": effective_mass,
    "schur_spectrum": spectrum,
    "operator_sign": lambda call, p: call("measure.sign", quark=quark_of(p))["sign"],
}
VALUES = [entry for entry in ALL if entry["quantity"] in COMPUTED]


def ensemble_of(entry, **changes):
    params = entry["params"]
    boundary = {"time": params["boundary"], "cg": params.get("cG", 1), "cf": params.get("cF", 1)}
    return quenched(
        lattice=LATTICES[entry["config"].split(".")[0]],
        start={"file": str(DATA / entry["config"])},
        gauge={"action": params.get("action", "wilson"), "beta": params.get("beta", 6.0)},
        boundary=boundary,
        **changes,
    )


def key_of(entry):
    params = entry["params"]
    return "-".join(
        map(str, [entry["config"], params["boundary"], params.get("cG", 1.0), params.get("cF", 1)])
    )


def assert_matches(result, entry):
    difference, value = np.subtract(result, entry["value"]), np.array(entry["value"])
    size = np.abs if "correlator" in entry["quantity"] else np.linalg.norm
    assert np.all(size(difference) <= entry["rel_tol"] * size(value)), (entry, result)


def test_the_two_files_leave_out_only_the_header():
    assert len(ALL) == len(VALUES) + 96 + 1


@pytest.mark.parametrize("key", sorted(set(map(key_of, VALUES))))
def test_reference_values(hmcd, key):
    entries = [entry for entry in VALUES if key_of(entry) == key]
    ensemble, results = ensemble_of(entries[0]), []
    for grid in [(1, 1, 1, 1), *GRIDS.get(key.split(".")[0], FOUR_AXES)]:
        daemon, known = hmcd.serve(ensemble, dir=str(grid), grid=grid), {}

        def call(method, daemon=daemon, known=known, **params):
            if (request := repr((method, params))) not in known:
                known[request] = daemon.call(method, **params)
            return known[request]

        for entry in entries:
            assert_matches(COMPUTED[entry["quantity"]](call, entry["params"]), entry)
        results.append(known)
        daemon.stop()
    assert all(known == results[0] for known in results)


def test_an_open_file_is_written_as_openqcd_wrote_it(hmcd):
    (entry,) = [entry for entry in ALL if entry["quantity"] == "openqcd_header"]
    daemon = hmcd.serve(ensemble_of(entry), grid=(1, 2, 1, 2))
    daemon.call("gauge.save", file="copy", format="openqcd")
    ours, theirs = (hmcd.folder / "copy").read_bytes(), (DATA / entry["config"]).read_bytes()
    assert_matches(struct.unpack("<d", ours[16:24])[0], entry)
    assert ours[:16] == theirs[:16]
    links, expected = (np.frombuffer(file[24:]) for file in (ours, theirs))
    assert np.array_equal(links == 0, expected == 0) and abs(links - expected).max() < 1e-15


ESTIMATED = [
    entry
    for entry in ALL
    if entry["config"] == "rough.nersc"
    and entry["quantity"].endswith(("reweight_log", "condensate"))
]


@pytest.mark.parametrize("entry", ESTIMATED, ids=lambda entry: entry["quantity"])
def test_noisy_estimates_find_the_exact_values(hmcd, entry):
    params, daemon = entry["params"], hmcd.serve(ensemble_of(entry))
    if entry["quantity"] == "condensate":
        result = daemon.call("measure.condensate", quark=quark_of(params), sources=100)
        (noise,) = [e for e in ALL if e["quantity"] == "condensate_noise" and e["params"] == params]
        assert result["error"] == pytest.approx(noise["value"] / 10, rel=0.25)
        assert abs(result["condensate"] - entry["value"]) < 4 * result["error"]
        return
    if "kind" in params:
        quark = quark_of(params, regulator={"kind": params["kind"], "rho": params["rho"]})
    else:
        rational = {"degree": params["degree"], "range": params["range"]}
        quark = quark_of(params, rational=rational, flavours=2 if "epsbar" in params else 1)
    result = daemon.call("measure.reweighting", quark=quark, sources=60, tolerance=1e-8)
    assert abs(result["log_weight"] - entry["value"]) < 4 * result["error"] < abs(entry["value"])
