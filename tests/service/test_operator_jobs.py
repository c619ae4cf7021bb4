"""Operators and solves against NumPy, on one rank and split along each axis, bit for bit."""

import nersc
import numpy as np
import pytest
from field_support import LIGHT, TOLERANCES, VALUES, WILSON, assert_names, clover, other_links
from harness import (
    DATA,
    NUMERICAL,
)
from numpy_lattice import (
    Clover,
    distance,
    on_parity,
)


def test_numpy_itself_gives_reference_values():
    links = nersc.read(DATA / "tiny.3x3.nersc")[1]
    (entry, *_) = [e for e in VALUES if e["quantity"] == "clover_operator_logdet"]
    operator = Clover(links, entry["params"]["m0"], entry["params"]["csw"])
    basis = np.eye(32 * 12).reshape(-1, *links.shape[:4], 4, 3)
    dense = np.array([operator.dirac(vector + 0j).ravel() for vector in basis])
    assert np.linalg.slogdet(dense)[1] == pytest.approx(entry["value"], rel=entry["rel_tol"])


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("quark", [LIGHT, WILSON], ids=["clover", "wilson"])
@pytest.mark.parametrize(("op", "parity"), [("dirac", "both"), ("schur", "even")])
def test_operators(daemons, op, parity, quark, bits):
    psi = daemons.random("in", parity=parity, precision=bits)
    for dagger in (False, True):
        daemons.call("operator.apply", op=op, quark=quark, in_="in", out="out", dagger=dagger)
        assert daemons.describe("out") == ("spinor", parity, bits)
        expected = getattr(clover(**quark), op)(psi, dagger)
        assert distance(daemons.get("out"), expected) < TOLERANCES[bits]
    assert np.array_equal(daemons.get("in"), psi)


def test_schur_on_a_whole_field_that_is_zero_on_odd_sites(daemons):
    psi = on_parity(daemons.noise(), "even")
    daemons.put("in", psi)
    daemons.random("old")
    for out in ("old", "new"):
        daemons.call("operator.apply", op="schur", quark="light", in_="in", out=out)
        assert distance(daemons.get(out), clover(**LIGHT).schur(psi)) < 1e-14


@pytest.mark.parametrize("parity", ["even", "odd"])
def test_a_source_of_one_parity_is_zero_on_the_other(small, parity):
    psi, operator = small.random("in", parity=parity), Clover(small.get("links"), **LIGHT)
    small.call("operator.apply", op="dirac", quark=LIGHT, in_="in", out="out")
    assert distance(small.get("out"), operator.dirac(psi)) < 1e-14
    small.call("solve", quark=LIGHT, in_="in", out="out")
    assert distance(operator.dirac(small.get("out")), psi) < 1e-12


def test_the_kept_clover_term_is_never_stale(small):
    psi = small.random("in")

    def check(gauge, mass=0.2, csw=1.1):
        quark = {"mass": mass, "csw": csw}
        small.call("operator.apply", op="dirac", quark=quark, in_="in", out="out", gauge=gauge)
        assert distance(small.get("out"), Clover(small.get(gauge), **quark).dirac(psi)) < 1e-14

    check("links", mass=0.3)
    check("links", csw=0.7)
    check("links")
    small.call("md.begin")
    small.call("md.drift", dt=0.1)
    check("links")
    moved = small.get("links")
    small.call("md.end", decision="discard")
    check("links")
    small.call("hmc.run", until=1)
    check("links")

    small.put("u", moved)
    check("u")
    small.put("u", np.roll(moved, 1, axis=0))
    check("u")
    small.call("force.apply_u", force="u")
    check("u")
    small.call("field.create", name="zero", kind="matrix")
    small.call("blas.caxpyz", a=[[1]], x="links", y="zero", w="u")
    check("u")


def assert_solved(result, residual, tolerance):
    assert residual <= 1.001 * tolerance
    assert result == pytest.approx(residual, rel=1e-2, abs=1e-15)


@pytest.mark.parametrize(
    ("quark", "bits", "options"),
    [
        (LIGHT, 64, {}),
        (LIGHT, 32, {"dagger": True, "tolerance": 1e-9, "solver": "cg"}),
        (WILSON, 64, {"tolerance": 1e-5}),
    ],
)
def test_solve(daemons, quark, bits, options):
    b = daemons.random("b", precision=bits)
    result = daemons.call("solve", quark=quark, in_="b", out="x", **options)
    assert result["iterations"] > 0 and daemons.describe("x") == ("spinor", "both", 64)
    residual = distance(clover(**quark).dirac(daemons.get("x"), "dagger" in options), b)
    assert_solved(result["residual"], residual, options.get("tolerance", 1e-12))
    assert np.array_equal(daemons.get("b"), b)


@pytest.mark.parametrize(("parity", "shifts"), [("even", [0.5, 0, 40]), ("both", [3])])
def test_solve_with_shifts(daemons, parity, shifts):
    b = on_parity(daemons.noise(), "even")
    daemons.put("b", b, parity=parity)
    operator, names = Clover(other_links(daemons), **LIGHT), [f"x{shift}" for shift in shifts]
    result = daemons.call(
        "solve", quark="light", in_="b", out=names, shifts=shifts, tolerance=1e-10, gauge="u"
    )
    assert len(result["residuals"]) == len(shifts)
    assert result["residual"] == max(result["residuals"])
    for name, shift, reported in zip(names, shifts, result["residuals"]):
        x = daemons.get(name)
        normal = operator.schur(operator.schur(x), dagger=True)
        assert_solved(reported, distance(normal + shift * x, b), 1e-10)


@pytest.mark.parametrize("options", [{"out": "x"}, {"out": ["x"], "shifts": [1]}], ids=str)
def test_a_zero_source_has_a_zero_solution(small, options):
    small.call("field.create", name="b")
    small.random("x")
    assert small.call("solve", quark="light", in_="b", **options)["residual"] == 0
    assert not small.get("x").any()


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_a_source_beyond_the_range_of_32_bits(small, scale):
    b = small.noise()
    small.put("b", scale * b)
    small.call("solve", quark=LIGHT, in_="b", out="x")
    assert distance(Clover(small.get("links"), **LIGHT).dirac(small.get("x") / scale), b) < 1e-12


def test_a_failed_solve_changes_nothing(small):
    small.put("b", on_parity(small.noise(), "even"))
    small.random("old")
    solve = {"quark": {**LIGHT, "max_iterations": 4}, "in_": "b"}
    # The first shift converges, and the second does not.
    for outputs in ({"out": "old"}, {"out": "new"}, {"out": ["old", "new"], "shifts": [1e12, 0]}):
        assert_names(small.refusals(NUMERICAL, "solve", **solve, **outputs), "residual")


def test_a_source_whose_square_underflows_is_refused(small):
    small.put("b", 1e-200 * on_parity(small.noise(), "even"))
    for options in ({}, {"shifts": [1]}):
        solve = {"quark": LIGHT, "in_": "b", "out": "x", **options}
        assert_names(small.refusals(NUMERICAL, "solve", **solve), "source")


def test_an_inner_product_that_overflows_names_its_fields(small):
    small.random("plain")
    small.put("huge", 1e200 * small.noise())
    assert_names(small.refusals(NUMERICAL, "blas.dot", x=["plain", "huge"], y="huge"), "huge")
