"""Extreme numbers and limits: a job with a Moebius quark is right, or fails and says why."""

import numpy as np
import pytest
from field_support import assert_names
from harness import INVALID_PARAMS, NUMERICAL, quenched
from numpy_lattice import distance
from numpy_mobius import Blocks, Mobius, mobius, random_5d, times

WALL = mobius(4)


@pytest.fixture
def daemons(daemons_of):
    return daemons_of(quenched(lattice=[2, 2, 2, 2]), [(1, 1, 1, 1)])


def attempt(daemons, method, **params):
    """Returns the result, or None after a refusal that has changed nothing."""
    before = daemons.contents()
    (reply,) = daemons.replies(method, params)
    if "error" in reply:
        assert reply["error"]["code"] in (INVALID_PARAMS, NUMERICAL), reply
        assert daemons.contents() == before
    return reply.get("result")


CHANGES = [
    *[{key: value} for key in ("mass", "m5", "b", "c") for value in (1e300, 1e100, 1e30, 1e-300)],
    {"mass": -1e300},
    {"c": -1e300},
    {"c": -WALL["b"]},
    {"b": 1e-300, "c": 0},
]


@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_extreme_quarks(daemons, change):
    quark, b = mobius(4, max_iterations=1000, **change), random_5d(daemons, "b", 4)
    daemons.random("phi")
    if attempt(daemons, "solve", quark=quark, in_="b", out="x"):
        with np.errstate(all="ignore"):
            operator = Mobius(daemons.get("links"), **quark)
        assert distance(operator.dirac(daemons.get("x")), b) < 1.001e-12
    if attempt(daemons, "operator.apply", op="eofa_action", quark=quark, in_="phi", out="action"):
        assert np.isfinite(daemons.get("action")).all()
    if result := attempt(daemons, "measure.pion", quark=quark, tolerance=1e-3):
        values = [*result["correlator"], *result["midpoint"], result["residual_mass"]]
        assert np.isfinite(np.array(values, float)).all()


@pytest.mark.parametrize(
    ("ls", "quark", "keys"),
    [
        *[(4, {}, {"shift": value}) for value in (1e300, -1e300, 1e13, 1e-300)],
        (4, {}, {"shift": 1, "m1": 1e-300, "m2": 1e300}),
        (4, {}, {"shift": 1, "m1": 1e299, "m2": 1e300}),
        # (c/b)^Ls overflows, though the rank-one term itself is of order 1.
        (48, {"b": 1e-8}, {"shift": 0.3}),
        # These values are at the limits of what is accepted.
        (48, {"b": 0.01, "c": 0.1}, {"shift": 1e9, "m1": 1e-300, "m2": 1e6}),
        (48, {"b": 100, "c": -1000, "mass": 1e6}, {"shift": -1e9, "m1": 1e-300, "m2": 1e6}),
    ],
    ids=str,
)
def test_extreme_shifts_give_no_nan(daemons, ls, quark, keys):
    random_5d(daemons, "in", ls, "even")
    for op in ("eofa_m5", "eofa_m5inv", "eofa_schur"):
        job = {"op": op, "quark": mobius(ls, **quark), "in_": "in", "out": "out", **keys}
        if attempt(daemons, "operator.apply", **job) is not None:
            assert np.isfinite(daemons.get("out")).all(), op


@pytest.mark.parametrize("scale", [1e-300, 1e-100, 1e100, 1e153, 1e160, 1e300])
def test_extreme_sources(daemons, scale):
    """The jobs are linear, and must not refuse what only exceeds the range of 32 bits."""
    for method, keys, values in (
        ("solve", {}, random_5d(daemons, "in", 4)),
        ("solve", {"shifts": [1]}, random_5d(daemons, "in", 4, "even")),
        ("operator.apply", {"op": "eofa_action"}, daemons.noise()),
    ):
        daemons.reset()
        daemons.put("in", values)
        daemons.put("scaled", scale * values)
        daemons.call(method, quark=WALL, in_="in", out="expected", **keys)
        if attempt(daemons, method, quark=WALL, in_="scaled", out="out", **keys):
            assert distance(daemons.get("out") / scale, daemons.get("expected")) < 1e-11, keys
        else:
            assert not 1e-130 < scale < 1e130


def test_an_unreachable_tolerance_for_the_eofa_action(daemons):
    daemons.random("phi")
    job = {"op": "eofa_action", "quark": WALL, "in_": "phi", "out": "out", "tolerance": 1e-300}
    assert_names(daemons.refusals(NUMERICAL, "operator.apply", **job), "tolerance")


def test_max_iterations_bounds_the_whole_solve(daemons):
    random_5d(daemons, "b", 4)
    needed = daemons.call("solve", quark=WALL, in_="b", out="x")["iterations"]
    job = {"quark": mobius(4, max_iterations=needed * 9 // 10), "in_": "b", "out": "x"}
    assert_names(daemons.refusals(NUMERICAL, "solve", **job), "max_iterations")


@pytest.mark.parametrize("ls", [2, 48])
def test_the_condition_number_that_counts_as_singular(daemons, ls):
    """Here T = -L, whose singular values are 1 and the mass."""
    psi, job = random_5d(daemons, "in", ls), {"op": "m5inv", "in_": "in", "out": "out"}
    quark = mobius(ls, m5=5, b=1, c=0, mass=1e-11)
    daemons.call("operator.apply", quark=quark, **job)
    assert distance(times(Blocks(**quark).t_block(), daemons.get("out")), psi) < 1e-14
    quark["mass"] = 1e-13
    assert_names(daemons.refusals(INVALID_PARAMS, "operator.apply", quark=quark, **job), "singular")
