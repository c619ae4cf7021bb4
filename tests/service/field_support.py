"""What the tests of jobs on named fields share: an ensemble, its grids and some checks."""

import functools
import json
import re

import nersc
import numpy as np
import pytest
from harness import (
    DATA,
    quenched,
)
from numpy_lattice import (
    Clover,
    force_norms,
)

START = DATA / "uneven.2row.nersc"
LINKS = nersc.read(START)[1]
GAUGE = {"beta": 2.13, "c1": -0.331}
# Heavy, so that solves are short.
LIGHT, WILSON = {"mass": 0.9, "csw": 1.3}, {"mass": 1.5, "csw": 0}
TERMS = ["gauge", "light.logdet", "light.0"]
ENSEMBLE = quenched(
    lattice=[4, 6, 8, 12],
    start={"file": str(START)},
    gauge=GAUGE,
    quarks=[{"name": "light", **LIGHT}],
)
GRIDS = [(1, 1, 1, 1), (2, 1, 2, 1), (1, 3, 1, 2)]
SMALL_GRIDS = [(1, 1, 1, 1), (1, 1, 1, 2)]
PARITIES = ["both", "even", "odd"]
TOLERANCES = {64: 1e-14, 32: 1e-6}
VALUES = [
    entry
    for entry in json.loads((DATA / "values.json").read_text())
    if entry["config"].endswith(".nersc") and not entry["params"].get("stout_steps")
]


@functools.cache
def clover(mass, csw):
    return Clover(LINKS, mass, csw)


def other_links(daemons, name="u"):
    """Another gauge field, made by a job other than gauge.load."""
    links = np.roll(LINKS, (1, 2), axis=(0, 2))
    daemons.put(name, links)
    return links


def assert_names(messages, culprit):
    assert all(re.search(rf"\b{culprit}\b", message) for message in messages), messages


def assert_norms(result, force):
    for key, value in force_norms(force).items():
        assert result[key] == pytest.approx(value, rel=1e-12), key


def allocated(daemon):
    return daemon.call("status")["memory"]["allocated_bytes"]
