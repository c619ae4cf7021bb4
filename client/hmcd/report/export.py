"""Writes results with their fluctuations in the json.gz format of pyerrors."""

from __future__ import annotations

import gzip
import hashlib
import json
import re

import numpy as np

from .. import __version__
from .action import Action
from .files import InputError, Json
from .quantity import Quantity
from .results import Results


def _quantities(results: Results) -> dict[str, Quantity]:
    sample = results.sample
    named = dict(results.known)
    for quark in sample.quarks("pion"):
        if correlator := sample.measured("pion", quark, "correlator"):
            named[f"correlator.{quark}"] = correlator
        for key in ("axial", "midpoint"):
            if pair := sample.measured("pion", quark, key):
                named[f"{key}.{quark}"] = pair[0]
    return named


def _observable(quantity: Quantity, ensemble: str, replicas: list[str]) -> Json | None:
    is_list = quantity.value.ndim > 0
    elements = [quantity[i] for i in range(len(quantity.value))] if is_list else [quantity]
    histories = [element.histories(np.concatenate) for element in elements]
    chains = []
    for replica, series in histories[0].items():
        deltas = np.column_stack([history[replica].values for history in histories])
        if not np.isfinite(deltas).all():
            return None
        rows = [[int(number), *row] for number, row in zip(series.trajectories, deltas.tolist())]
        chains.append({"name": f"{ensemble}|{replicas[replica]}", "deltas": rows})
    return {
        "type": "List" if is_list else "Obs",
        "layout": str(len(elements)),
        "value": [float(element) for element in elements],
        "data": [{"id": ensemble, "replica": chains}],
    }


def _identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.+/-]", "_", name)


def _fingerprint(results: Results) -> str:
    """pyerrors takes ensembles of one name for one chain, and many runs are called run or r1."""
    ensemble = next(iter(results.sample.cuts)).ensemble
    text = json.dumps([ensemble.get("seed"), vars(Action(ensemble))], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def as_pyerrors(points: list[tuple[list[str], Results]]) -> bytes:
    """Takes the runs' names and the results of each action. pyerrors' `load_json_dict` reads it.

    An ensemble is named after its first run. If there are several, their results stand under it.
    """
    observables: list[Json] = []
    index: Json = {}
    for names, results in points:
        ensemble = _identifier(names[0])
        while ensemble in index:
            ensemble += "_"
        index[ensemble], unique = {}, f"{ensemble}_{_fingerprint(results)}"
        replicas = [f"r{number}_{_identifier(name)}" for number, name in enumerate(names, 1)]
        for name, quantity in _quantities(results).items():
            if observable := _observable(quantity, unique, replicas):
                index[ensemble][name] = f"DICTOBS{len(observables)}"
                observables.append({**observable, "tag": [name] * len(observable["value"])})
    if not observables:
        raise InputError("there is nothing to export, since no result has an error yet")
    document = {
        "program": f"hmcd {__version__}",
        "version": "1.1",
        "description": {
            "description": "hmcctl report",
            "OBSDICT": next(iter(index.values())) if len(index) == 1 else index,
        },
        "obsdata": observables,
    }
    return gzip.compress(json.dumps(document).encode(), compresslevel=1, mtime=0)
