"""The reference values that the protocol can reach, on one rank and split."""

import json

import nersc
import numpy as np
import pytest
from harness import DATA, quenched

LOOPS = ["plaquette", "plaquette_spatial", "plaquette_temporal", "rectangle", "link_trace"]
LOOPS += ["polyakov_loop"]
QUANTITIES = [*LOOPS, "link", "gauge_action", "stout_plaquette", "clover_logdet", "pion_correlator"]
VALUES = [e for e in json.loads((DATA / "values.json").read_text()) if e["quantity"] in QUANTITIES]
LATTICES = {"tiny": [2, 2, 2, 4], "small": [4, 4, 4, 8], "uneven": [4, 6, 8, 12]}
SPLITS = {"tiny": (1, 1, 1, 2), "small": (2, 1, 1, 1), "uneven": (1, 1, 1, 2)}


def compute(daemon, entry, folder):
    quantity, params = entry["quantity"], entry["params"]
    daemon.call("gauge.load", file=str(DATA / entry["config"]), into="u")
    if quantity in LOOPS:
        return daemon.call("measure.gauge", gauge="u")[quantity]
    if quantity == "gauge_action":
        return daemon.call("measure.gauge", gauge="u")["action"]
    if quantity == "link":
        daemon.call("gauge.save", gauge="u", file="u.nersc")
        link = nersc.read(folder / "u.nersc")[1][(*params["link_site"][::-1], params["link_mu"])]
        return np.stack([link.real, link.imag], axis=-1)
    stout = {"steps": params.get("stout_steps", 0), "rho": params.get("stout_rho", 0)}
    if quantity == "stout_plaquette":
        return daemon.call("measure.gauge", gauge="u", stout=stout)["plaquette"]
    quark = {"mass": params["m0"], "csw": params["csw"], "stout": stout}
    if quantity == "clover_logdet":
        return daemon.call("measure.logdet", gauge="u", quark=quark)[params["parity"]]
    pion = daemon.call("measure.pion", gauge="u", quark=quark, site=params["source_site"])
    return pion["correlator"]


def assert_matches(result, entry):
    difference, value = np.subtract(result, entry["value"]), np.array(entry["value"])
    size = np.abs if entry["quantity"] == "pion_correlator" else np.linalg.norm
    assert np.all(size(difference) <= entry["rel_tol"] * size(value)), (entry, result)


def group(entry):
    """Returns the parts of the ensemble that the entry depends on."""
    params = entry["params"]
    return entry["config"].split(".")[0], params.get("action", "wilson"), params.get("beta", 1.0)


@pytest.mark.parametrize("split", [False, True], ids=["whole", "split"])
@pytest.mark.parametrize(("config", "action", "beta"), sorted(set(map(group, VALUES))))
def test_reference_values(hmcd, config, action, beta, split):
    ensemble = quenched(lattice=LATTICES[config], gauge={"action": action, "beta": beta})
    daemon = hmcd.serve(ensemble, grid=SPLITS[config] if split else None)
    for entry in VALUES:
        if group(entry) == (config, action, beta):
            assert_matches(compute(daemon, entry, hmcd.folder), entry)
    daemon.stop()


def test_every_quantity_has_a_value():
    assert {entry["quantity"] for entry in VALUES} == set(QUANTITIES)
