"""The solves of every action against NumPy, and solves that must fail."""

import numpy as np
import pytest
from actions import each, each_action
from field_support import SMALL_GRIDS, assert_names
from harness import NUMERICAL, quenched
from numpy_lattice import distance


def assert_solved(reported, residual, tolerance):
    assert residual <= 1.001 * tolerance
    assert reported == pytest.approx(residual, rel=1e-2, abs=1e-15)


def check_solve(action, daemons, quark, b, **options):
    result = daemons.call("solve", quark=quark, in_="b", out="x", **options)
    assert result["iterations"] > 0 and daemons.describe("x") == ("spinor", "both", 64)
    operator = action.model(daemons.get("links"), **quark)
    residual = distance(operator.dirac(daemons.get("x"), "dagger" in options), b)
    assert_solved(result["residual"], residual, options.get("tolerance", 1e-12))
    assert np.array_equal(daemons.get("b"), b)


@each("solves", "quark, parity, bits, options")
def test_solve(daemons_of, action, quark, parity, bits, options):
    daemons = daemons_of(*action.solve_setup)
    b = action.random(daemons, "b", parity, bits, quark)
    check_solve(action, daemons, quark, b, **options)


@each_action
@pytest.mark.parametrize(("parity", "shifts"), [("even", [0.5, 0, 40]), ("both", [3])])
def test_solve_with_shifts(daemons_of, action, parity, shifts):
    daemons, quark = daemons_of(*action.solve_setup), action.solves[0][0]
    b = action.random(daemons, "b", "even", quark=quark)
    daemons.put("b", b, parity=parity)
    daemons.put("u", links := np.roll(daemons.get("links"), 1, axis=2))
    operator, names = action.model(links, **quark), [f"x{shift}" for shift in shifts]
    result = daemons.call(
        "solve", quark=quark, in_="b", out=names, shifts=shifts, tolerance=1e-10, gauge="u"
    )
    assert result["residual"] == max(result["residuals"])
    for name, shift, reported in zip(names, shifts, result["residuals"], strict=True):
        x = daemons.get(name)
        normal = operator.schur(operator.schur(x), dagger=True)
        assert_solved(reported, distance(normal + shift * x, b), 1e-10)


@each_action
@pytest.mark.parametrize("parity", ["even", "odd"])
def test_a_source_of_one_parity_is_zero_on_the_other(small, action, parity):
    check_solve(action, small, action.quark, action.random(small, "b", parity))


@each_action
@pytest.mark.parametrize("options", [{"out": "x"}, {"out": ["x"], "shifts": [1]}], ids=str)
def test_a_zero_source_has_a_zero_solution(small, action, options):
    small.call("field.create", name="b", quark=action.quark)
    action.random(small, "x")
    assert small.call("solve", quark=action.quark, in_="b", **options)["residual"] == 0
    assert not small.get("x").any()


@each_action
@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_a_source_beyond_the_range_of_32_bits(small, action, scale):
    b = action.random(small, "b")
    small.put("b", scale * b)
    small.call("solve", quark=action.quark, in_="b", out="x")
    operator = action.model(small.get("links"), **action.quark)
    assert distance(operator.dirac(small.get("x") / scale), b) < 1e-12


@each_action
def test_split_solves_of_a_sea_quark_have_the_same_bits(daemons_of, action):
    ensemble = quenched(lattice=[2, 2, 2, 4], quarks=[{"name": "heavy", **action.quark}])
    daemons = daemons_of(ensemble, SMALL_GRIDS)
    check_solve(action, daemons, action.quark, action.random(daemons, "b"), tolerance=1e-10)
    action.random(daemons, "b", "even")
    job = {"quark": "heavy", "tolerance": 1e-3}
    daemons.call("solve", in_="b", out=["shifted"], shifts=[30], **job)
    assert daemons.get("shifted").any()
    daemons.call("measure.pion", site=[1, 0, 1, 3], **job)


@each_action
def test_a_failed_solve_changes_nothing_and_states_the_tolerance(small, action):
    small.put("b", action.random(small, "half", "even"))
    action.random(small, "old")
    quark = {**action.quark, "max_iterations": 4}
    for method, params in (
        ("solve", {"in_": "b", "out": "new"}),
        ("solve", {"in_": "b", "out": "old"}),
        ("solve", {"in_": "old", "out": "b", "dagger": True}),
        # The first shift converges, and the second does not.
        ("solve", {"in_": "b", "out": ["old", "new"], "shifts": [1e12, 0]}),
        ("solve", {"in_": "half", "out": ["old", "new"], "shifts": [1e12, 0]}),
        ("measure.pion", {}),
    ):
        assert_names(small.refusals(NUMERICAL, method, quark=quark, **params), "residual")
    job = {"quark": quark, "in_": "old", "out": "new", "tolerance": 1e-11}
    assert_names(small.refusals(NUMERICAL, "solve", **job), "1e-11")


@each_action
def test_a_source_whose_square_underflows_is_refused(small, action):
    small.put("b", 1e-200 * action.random(small, "half", "even"))
    for options in ({}, {"shifts": [1]}):
        solve = {"quark": action.quark, "in_": "b", "out": "x", **options}
        assert_names(small.refusals(NUMERICAL, "solve", **solve), "source")


@each_action
def test_an_unreachable_tolerance(small, action):
    action.random(small, "b")
    job = {"quark": action.quark, "in_": "b", "out": "out", "tolerance": 1e-300}
    assert_names(small.refusals(NUMERICAL, "solve", **job), "tolerance")
