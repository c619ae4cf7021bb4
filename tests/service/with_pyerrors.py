"""Analyses runs with pyerrors alone, and reads hmcd's export. It runs in pyerrors' own venv.

The arguments are the export, the plateaus as JSON, and the runs. It prints a line of JSON.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pyerrors as pe

export, plateaus, *folders = sys.argv[1:]
logs = [
    list(map(json.loads, Path(folder, "measurements.jsonl").read_text().splitlines()))
    for folder in folders
]


def mean(kind, select):
    having = [[record for record in log if kind in record] for log in logs]
    names = [f"e|r{number}" for number in range(len(logs))]
    numbers = [[record["trajectory"] for record in log] for log in having]

    def observable(value):
        return pe.Obs([np.array(list(map(value, log))) for log in having], names, idl=numbers)

    def weight(record):
        return np.exp(record["reweighting"]["light"]["log_weight"])

    return observable(lambda record: weight(record) * select(record[kind])) / observable(weight)


def correlator(key):
    return pe.Corr([mean("pion", lambda p, t=t: p["light"][key][t]) for t in range(32)])


def plateau(name, values):
    first, last = (json.loads(plateaus)[name][key] for key in ("first", "last"))
    slices = [values(t) for t in range(first, last + 1)]
    weights = [1 / summary(each)[1] ** 2 for each in slices]
    return sum(weight * each for weight, each in zip(weights, slices)) / sum(weights)


def summary(observable):
    observable.gamma_method(S=2)
    return observable.value, observable.dvalue


def square(result):
    return np.mean([a * b for i, a in enumerate(result["samples"]) for b in result["samples"][:i]])


pion, axial = correlator("correlator").symmetric(), correlator("axial").anti_symmetric()
mass = np.arccosh(plateau("pion_mass.light", lambda t: (pion[t + 1] + pion[t - 1]) / pion[t] / 2))
t0 = 0.3 / mean("flow", lambda flow: flow["energy"][2])  # t^2 E is linear, and t[2] is 1
loop = [mean("gauge", lambda g, n=n: np.hypot(*g["polyakov_loop"]) ** n) for n in (1, 2)]
condensate = mean("condensate", lambda c: c["light"]["condensate"])
volume = 8 * 6 * 10 * 32
own = {
    "pion_mass.light": mass,
    "pcac_mass.light": plateau(
        "pcac_mass.light", lambda t: (axial[t + 1] - axial[t - 1]) / pion[t] / 4
    ),
    "t0": t0,
    "pion_sqrt_t0.light": mass * np.sqrt(t0),
    "charge_susceptibility_t0": t0**2 * mean("flow", lambda f: f["charge"][-1] ** 2) / volume,
    "condensate_susceptibility.light": volume
    * (mean("condensate", lambda c: square(c["light"])) - condensate**2),
    "polyakov_susceptibility": volume / 32 * (loop[1] - loop[0] ** 2),
}
read = pe.input.json.load_json_dict(export, verbose=False)
read["product"] = read["pion_mass.light"] * np.sqrt(read["t0"])
read["slice"] = read.pop("correlator.light")[5]
del read["axial.light"]
print(json.dumps([{name: summary(each) for name, each in part.items()} for part in (own, read)]))
