"""Long chains against the mean plaquettes of openQCD and tmLQCD, by HMC and by SMD."""

import json
import sys

import numpy as np
import pytest
from harness import DATA, ROOT, Launcher

sys.path.insert(0, str(ROOT / "client"))
from hmcd import analysis

REFERENCE = json.loads((DATA / "wilson-family-ensembles.json").read_text())
CASES = {
    case["name"]: case
    for case in REFERENCE["cases"] + REFERENCE["published"]
    if "NOT A GATE" not in case.get("note", "")
}
UNTWISTED = [name for name, case in CASES.items() if "openQCD" in case["source"]]
LARGEST_ERROR = 0.001
THERMALISATION = 150  # in units of MD time
STRETCH = 300  # likewise; a chain grows by so much until its error is small enough
LEAST_STRETCHES = 3


def ensemble_of(case, smd):
    ensemble = json.loads(
        json.dumps(case["ensemble"]).replace('"cG"', '"cg"').replace('"cF"', '"cf"')
    )
    quarks = [quark["name"] for quark in ensemble["quarks"]]
    for quark in ensemble["quarks"]:
        if 0 < quark.get("mu", 0) < 0.05 and "epsbar" not in quark:
            quark["hasenbusch"] = [0.4]
    steps = 2 if smd else 4
    levels = [
        {
            "integrator": "force_gradient",
            "steps": steps + (steps // 2 if "hmc" in case["name"] else 0),
            "terms": quarks,
        }
    ]
    levels += [{"integrator": "omf4", "steps": 1 if quarks else steps + 1, "terms": ["gauge"]}]
    trajectory = {"length": 0.5, "friction": 0.5} if smd else {"length": 1.25}
    trajectory["levels"] = levels if quarks else levels[1:]
    weights = any("regulator" in quark for quark in ensemble["quarks"])
    measure = {"gauge": {"every": 1}} | (
        {"reweighting": {"every": 0}, "sign": {"every": 0}} if weights else {}
    )
    if any(abs(quark.get("epsbar", 0)) > abs(quark.get("mu", 0)) for quark in ensemble["quarks"]):
        measure["sign"] = {"every": 0}
    return ensemble | {
        "seed": 1 + smd,
        "warmup": 20,
        "trajectory": trajectory,
        "measure": measure,
        "save": {"every": 0},
    }


@pytest.mark.parametrize(
    ("name", "smd"), [(name, False) for name in CASES] + [(name, True) for name in UNTWISTED]
)
def test_mean_plaquette(tmp_path, name, smd):
    case, ensemble = CASES[name], ensemble_of(CASES[name], smd)
    length = ensemble["trajectory"]["length"]
    first = round(THERMALISATION / length)
    with Launcher(tmp_path) as hmcd:
        for stretches in range(LEAST_STRETCHES, 20):
            daemon = hmcd.run(ensemble, first + round(stretches * STRETCH / length))
            lines = (daemon.dir / "measurements.jsonl").read_text().splitlines()
            loops = [json.loads(line)["gauge"] for line in lines[first:]]
            if mean_of(loops, "plaquette")[1] <= LARGEST_ERROR:
                break
    history = daemon.history[first:]
    print(f"\n{name} by {'SMD' if smd else 'HMC'}: {len(loops)} trajectories,", end=" ")
    print(f"acceptance {np.mean([record['accepted'] for record in history]):.2f}")
    assert mean_of(loops, "plaquette")[1] <= LARGEST_ERROR
    errors = {
        "plaquette": "error",
        "plaquette_boundary": "boundary_error",
        "rectangle": "rectangle_error",
    }
    for key in errors.keys() & case.keys():
        mean, error = mean_of(loops, key)
        print(f"  {key} {mean:.5f} +- {error:.5f}, against {case[key]} +- {case[errors[key]]}")
        assert abs(mean - case[key]) <= 4 * np.hypot(error, case[errors[key]])


def mean_of(loops, key):
    estimate = analysis.gamma_method([entry[key] for entry in loops])
    return estimate.mean, estimate.error
