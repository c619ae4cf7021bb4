"""Synthetic runs whose masses and scales are known, and the report on several of them."""

import json

import numpy as np
from harness import run_program
from report_support import ar1, flow, write_run

# isort: split
from hmcd.report.results import Inputs
from hmcd.report.several import Several
from hmcd.report.text import as_json

SLICES = 32
LATTICE = [8, 6, 10, SLICES]
LIGHT = {"name": "light", "kind": "clover", "flavours": 2, "mass": -0.2, "csw": 1.0}
OPEN = {"time": "open", "cg": 1, "cf": 1}


def bare_history(plaquettes):
    return [
        {"trajectory": number, "dh": 0.0, "accepted": True, "plaquette": plaquette}
        for number, plaquette in enumerate(plaquettes, 1)
    ]


def correlators(rng, count, mass, pcac=0.02, excited=0.5, noise=0.02, gap=0.8, slices=SLICES):
    """Returns C_P and C_A of a periodic lattice, correlated in the chain and between slices."""
    times = np.arange(slices)

    def state(energy, parity):
        return np.exp(-energy * times) + parity * np.exp(-energy * (slices - times))

    pion = state(mass, 1) + excited * state(mass + gap, 1)
    axial = -2 * pcac / np.sinh(mass) * state(mass, -1) - 0.1 * excited * state(mass + gap, -1)
    steps = np.moveaxis(ar1(rng, 2, (2, slices, count)), 1, 2)
    distances = np.abs(times[:, None] - times)
    smoothing = 0.6 ** np.minimum(distances, slices - distances)
    own, other = noise * steps @ (smoothing / np.linalg.norm(smoothing[0]))
    return pion * (1 + own), axial * (1 + own) + 0.05 * other * pion


def measurements(rng, count, mass=0.4, slope=0.15, quark=LIGHT, every=1, **options):
    """Returns records of every kind. The flow gives t0 = w0^2 = 0.3 / slope."""
    pions, axials = correlators(rng, count, mass, **options)
    slopes, charges, loops, condensates = ar1(rng, 2, (4, count))
    records = []
    for i in range(count):
        samples = 2 + 0.01 * condensates[i] + 0.02 * rng.standard_normal(4)
        condensate = {"condensate": samples.mean(), "samples": samples.tolist(), "quark": quark}
        pion = {"correlator": pions[i].tolist(), "axial": axials[i].tolist(), "quark": quark}
        records.append(
            {
                "trajectory": every * (i + 1),
                "flow": flow(slope * (1 + 0.03 * slopes[i]), 2 * charges[i], eps=0.5, steps=8),
                "gauge": {"polyakov_loop": [0.06 * (x := 1 + 0.1 * loops[i]), -0.08 * x]},
                "pion": {quark["name"]: pion},
                "condensate": {quark["name"]: condensate},
            }
        )
    return records


def make_run(folder, rng, records, plaquette=0.6, **ensemble):
    history = bare_history(plaquette + 0.002 * ar1(rng, 2, records[-1]["trajectory"]))
    defaults = {"lattice": LATTICE, "seed": folder.name, "gauge": {"beta": 6}, "quarks": [LIGHT]}
    return write_run(folder, history, records, **{**defaults, **ensemble})


def listed(records, kind, key, quark="light"):
    return np.array([record[kind].get(quark, record[kind])[key] for record in records])


def several(*folders, cut=0):
    return json.loads(as_json(Several(list(folders), cut, Inputs()).report))


def hmcctl_report(*words, status=0, **options):
    done = run_program("hmcctl", "report", *words, **options)
    assert done.returncode == status and bool(done.stderr) == bool(status), done.stderr
    return done


def assert_near(estimate, truth, key="mean", sigmas=3.5):
    assert abs(estimate[key] - truth) < sigmas * estimate["error"], (estimate, truth)
