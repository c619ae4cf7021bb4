"""A long chain of 2+1+1 HISQ flavours against MILC's mean plaquette."""

import json
import sys

import numpy as np
import pytest
from harness import DATA, ROOT, Launcher

sys.path.insert(0, str(ROOT / "client"))
from hmcd import analysis

CASES = json.loads((DATA / "staggered-ensembles.json").read_text())["cases"]
LARGEST_ERROR = 0.001
THERMALISATION, STRETCH = 50, 250  # a chain grows by stretches until its error is small enough
LEAST_STRETCHES = 4


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_mean_plaquette(tmp_path, case):
    quarks = [quark["name"] for quark in case["ensemble"]["quarks"]]
    levels = [
        {"integrator": "omf2", "steps": 5, "terms": quarks},
        {"integrator": "omf2", "steps": 2, "terms": ["gauge"]},
    ]
    settings = {"seed": 1, "trajectory": {"length": 1, "levels": levels}, "save": {"every": 0}}
    with Launcher(tmp_path) as hmcd:
        for stretches in range(1, 20):
            daemon = hmcd.run(case["ensemble"] | settings, THERMALISATION + stretches * STRETCH)
            history = daemon.history[THERMALISATION:]
            plaquette = analysis.gamma_method([record["plaquette"] for record in history])
            if stretches >= LEAST_STRETCHES and plaquette.error <= LARGEST_ERROR:
                break
    weight = analysis.gamma_method([np.exp(-record["dh"]) for record in history])
    print(
        f"\n{len(history)} trajectories, "
        f"acceptance {np.mean([record['accepted'] for record in history]):.2f}, "
        f"exp(-dH) {weight.mean:.3f} +- {weight.error:.3f}, "
        f"plaquette {plaquette.mean:.5f} +- {plaquette.error:.5f}, "
        f"against {case['plaquette']} +- {case['error']}"
    )
    assert plaquette.error <= LARGEST_ERROR
    assert abs(plaquette.mean - case["plaquette"]) <= 4 * np.hypot(plaquette.error, case["error"])
    assert abs(weight.mean - 1) <= 4 * weight.error
