"""CG, BiCGStab, "auto" and many shifts in jobs, with residuals by NumPy, on one rank and split."""

import numpy as np
import pytest
from harness import INVALID_PARAMS, quenched, without_timings
from numpy_lattice import Clover, Daemons, distance
from numpy_mobius import mobius, random_5d

CLOVER = {"mass": 0.1, "csw": 1.2}
SOLVERS = ["cg", "bicgstab", "auto"]


@pytest.fixture(scope="module")
def started_hot(module_hmcd):
    return Daemons(module_hmcd, quenched(lattice=[2, 2, 2, 4]), [(1, 1, 1, 1), (1, 1, 1, 2)])


@pytest.fixture
def hot(started_hot):
    return started_hot.reset()


def solved(daemons, quark, **options):
    """Solves for the source b, and returns the result and the bits of the solution."""
    result = daemons.call("solve", quark=quark, in_="b", out="x", **options)
    return without_timings(result), daemons.get("x").tobytes()


@pytest.mark.parametrize("dagger", [False, True])
@pytest.mark.parametrize(("mass", "chosen"), [(0.1, "bicgstab"), (-0.99, "bicgstab"), (-1, "cg")])
def test_all_solve_and_auto_goes_by_the_mass(hot, mass, chosen, dagger):
    quark = {**CLOVER, "mass": mass}
    b, operator, outcomes = hot.random("b"), Clover(hot.get("links"), **quark), {}
    for solver in SOLVERS:
        outcomes[solver] = solved(hot, {**quark, "solver": solver}, dagger=dagger)
        assert distance(operator.dirac(hot.get("x"), dagger), b) < 1.001e-12
    assert outcomes["auto"] == outcomes[chosen] and outcomes["cg"] != outcomes["bicgstab"]


def test_the_solver_of_a_job_replaces_that_of_its_quark(hot):
    hot.random("b")
    own = {solver: solved(hot, {**CLOVER, "solver": solver}) for solver in ("cg", "bicgstab")}
    for quarks in own:
        for jobs in SOLVERS:
            outcome = solved(hot, {**CLOVER, "solver": quarks}, solver=jobs)
            assert outcome == own[quarks if jobs == "auto" else jobs]


def test_mobius_quarks_have_only_cg(hot):
    random_5d(hot, "b", 2)
    assert solved(hot, mobius(2), tolerance=1e-4) == solved(
        hot, mobius(2), tolerance=1e-4, solver="cg"
    )
    job = {"quark": mobius(2), "in_": "b", "out": "x", "solver": "bicgstab"}
    for message in hot.refusals(INVALID_PARAMS, "solve", **job):
        assert '"bicgstab"' in message and '"mobius"' in message


def test_pion(hot):
    cg, bicgstab, auto = (
        hot.call("measure.pion", quark={**CLOVER, "solver": solver}, tolerance=1e-9)
        for solver in SOLVERS
    )
    assert auto == bicgstab and bicgstab["iterations"] != cg["iterations"]
    assert bicgstab["correlator"] == pytest.approx(cg["correlator"], rel=1e-7)


def test_cg_takes_over_beyond_the_critical_mass(hot):
    quark = {"mass": -2.2, "csw": 1}
    b, operator, iterations = hot.random("b"), Clover(hot.get("links"), **quark), {}
    for solver in ("auto", "bicgstab"):
        result, _ = solved(hot, {**quark, "max_iterations": 1600}, solver=solver, tolerance=1e-8)
        residual = distance(operator.dirac(hot.get("x")), b)
        assert residual < 1.001e-8 and result["residual"] == pytest.approx(residual, rel=0.01)
        iterations[solver] = result["iterations"]
    # BiCGStab gives up when its first tenfold drop has not come within 200 iterations.
    assert iterations["bicgstab"] - iterations["auto"] == 200


@pytest.mark.parametrize(("count", "tolerance"), [(17, 1e-5), (64, 1e-12)])
def test_many_shifts(hot, count, tolerance):
    # The shifts are in no order, and include a zero and a duplicate.
    shifts = hot.rng.permutation([0, 1, 1, *np.geomspace(1e-6, 1e9, count - 3)]).tolist()
    names = [f"x{number}" for number in range(count)]
    b, operator = hot.random("b", parity="even"), Clover(hot.get("links"), **CLOVER)
    job = {"quark": CLOVER, "in_": "b", "tolerance": tolerance}
    result = hot.call("solve", out=names, shifts=shifts, **job)
    assert len(result["residuals"]) == count and result["residual"] == max(result["residuals"])
    for name, shift, reported in zip(names, shifts, result["residuals"]):
        x = hot.get(name)
        residual = distance(operator.schur(operator.schur(x), dagger=True) + shift * x, b)
        assert residual <= 1.001 * tolerance, shift
        assert reported == pytest.approx(residual, rel=0.01, abs=1e-15), shift
    other = hot.call(
        "solve", out=names, shifts=shifts, **{**job, "quark": {**CLOVER, "solver": "bicgstab"}}
    )
    assert without_timings(other) == without_timings(result)
    if tolerance > 1e-7:  # beyond that, each shift is refined on its own
        alone = hot.call("solve", out=["x"], shifts=[0], **job)
        assert result["iterations"] < 2 * alone["iterations"]


@pytest.mark.parametrize(
    ("count", "solver", "cause"), [(65, "auto", "1 to 64"), (2, "bicgstab", "multi-shift CG")]
)
def test_shifts_that_are_refused(hot, count, solver, cause):
    hot.random("b", parity="even")
    job = {"in_": "b", "out": [f"x{n}" for n in range(count)], "shifts": [1] * count}
    for message in hot.refusals(INVALID_PARAMS, "solve", quark=CLOVER, solver=solver, **job):
        assert cause in message
