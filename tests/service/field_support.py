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
    distance,
    force_norms,
)

START = DATA / "uneven.2row.nersc"
LINKS = nersc.read(START)[1]
GAUGE = {"beta": 2.13, "c1": -0.331}
# The quarks are heavy, so that solves are short.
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
    """Creates a second gauge field by a job other than gauge.load, and returns its links."""
    links = np.roll(LINKS, (1, 2), axis=(0, 2))
    daemons.put(name, links)
    return links


def assert_names(messages, culprit):
    assert all(re.search(rf"\b{culprit}\b", message) for message in messages), messages


def assert_norms(result, force):
    for key, value in force_norms(force).items():
        assert result[key] == pytest.approx(value, rel=1e-12), key


def assert_checked(report, terms):
    """Asserts that hmc.check found the trajectory reversible and every force right."""
    assert max(report["reversibility"].values()) < 1e-9
    assert list(report["terms"]) == terms
    for name, term in report["terms"].items():
        assert term["analytic"] != 0 and term["relative_error"] < 1e-6, name


def check_compute_and_update(daemons, terms):
    """Asserts that force.compute and momentum.update give the bits of md.kick for these terms."""
    daemons.call("md.begin")
    daemons.call("md.drift", dt=0.05)
    kicked = daemons.call("md.kick", dt=0.1)["terms"]
    momentum = daemons.get("momentum")
    daemons.call("md.end", decision="discard")

    daemons.call("md.begin")
    daemons.call("md.drift", dt=0.05)
    # The order is reversed, since no solve may depend on the one before.
    computed = {term: daemons.call("force.compute", term=term, into=term) for term in terms[::-1]}
    for term in terms:
        updated = daemons.call("momentum.update", force=term, coeff=0.1)
        for key in ("l1", "l2", "norm2", "rms"):
            assert computed[term][key] == updated[key] == kicked[term][key] > 0, (term, key)
    assert np.array_equal(daemons.get("momentum"), momentum)

    for quark in dict.fromkeys(term.split(".")[0] for term in terms[1:]):
        result = daemons.call("force.compute", term=quark, into="sum")
        expected = sum(daemons.get(term) for term in terms if term.startswith(f"{quark}."))
        assert distance(daemons.get("sum"), expected) < 1e-14
        assert_norms(result, expected)


def allocated(daemon):
    return daemon.call("status")["memory"]["allocated_bytes"]
