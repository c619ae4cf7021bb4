"""The operators of every action against NumPy, on one rank and split, bit for bit."""

import nersc
import numpy as np
import pytest
from actions import each, each_action, mobius
from field_support import TOLERANCES, VALUES
from harness import DATA, quenched
from numpy_lattice import Clover, distance, on_parity


def test_numpy_itself_gives_reference_values():
    links = nersc.read(DATA / "tiny.3x3.nersc")[1]
    (entry, *_) = [e for e in VALUES if e["quantity"] == "clover_operator_logdet"]
    operator = Clover(links, entry["params"]["m0"], entry["params"]["csw"])
    basis = np.eye(32 * 12).reshape(-1, *links.shape[:4], 4, 3)
    dense = np.array([operator.dirac(vector + 0j).ravel() for vector in basis])
    assert np.linalg.slogdet(dense)[1] == pytest.approx(entry["value"], rel=entry["rel_tol"])


def check_operator(action, daemons, op, quark, keys, bits=64, daggers=(False, True)):
    """Applies the operator to the field `in`, without and with the field `x`."""
    job = {"op": op, "quark": quark, "in_": "in", "out": "out", **keys}
    psi, x = daemons.get("in"), daemons.get("x")
    operator = action.model(daemons.get("links"), **quark, **keys)
    for dagger in daggers:
        expected = getattr(operator, op.removeprefix("eofa_"))(psi, dagger)
        daemons.call("operator.apply", **job, dagger=dagger)
        assert distance(daemons.get("out"), expected) < TOLERANCES[bits], dagger
        daemons.call("operator.apply", **job, dagger=dagger, xpay={"x": "x", "a": -0.7})
        assert distance(daemons.get("out"), x - 0.7 * expected) < TOLERANCES[bits], dagger


@each("operators", "quark, op, parity, keys, bits, daggers")
def test_operators(daemons_of, action, quark, op, parity, keys, bits, daggers):
    daemons = daemons_of(*action.operator_setup)
    psi, x = (action.random(daemons, name, parity, bits, quark) for name in ("in", "x"))
    check_operator(action, daemons, op, quark, keys, bits, daggers)
    assert daemons.describe("out") == ("spinor", parity, bits)
    assert np.array_equal(daemons.get("in"), psi) and np.array_equal(daemons.get("x"), x)


def test_mobius_operators_split_along_z(daemons_of):
    daemons = daemons_of(quenched(lattice=[2, 2, 6, 2]), [(1, 1, 1, 1), (1, 1, 3, 1)])
    quark = mobius.mobius(48)
    for op, parity, keys in mobius.OPERATORS:
        for name in ("in", "x"):
            mobius.ACTION.random(daemons, name, parity, quark=quark)
        check_operator(mobius.ACTION, daemons, op, quark, keys)


@each_action
def test_schur_on_a_whole_field_that_is_zero_on_odd_sites(daemons_of, action):
    daemons = daemons_of(*action.operator_setup)
    psi = on_parity(action.random(daemons, "old"), "even")
    daemons.put("in", psi)
    expected = action.model(daemons.get("links"), **action.quark).schur(psi)
    for out in ("old", "new"):
        daemons.call("operator.apply", op="schur", quark=action.quark, in_="in", out=out)
        assert distance(daemons.get(out), expected) < 1e-14


@each_action
def test_operators_on_other_parities_than_their_own(small, action):
    def field(name, nonzero, parity):
        small.put(name, on_parity(action.random(small, name), nonzero), parity=parity)

    for parity in ("even", "odd"):
        field("in", parity, parity)
        field("x", "both", "both")
        check_operator(action, small, "dirac", action.quark, {})
    for in_parity, x_parity in (("both", "both"), ("even", "both"), ("both", "even")):
        field("in", "even", in_parity)
        field("x", "even", x_parity)
        field("out", "both", "both")
        check_operator(action, small, "schur", action.quark, {})


@each_action
def test_the_cached_operator_is_never_stale(small, action):
    sources = {bits: action.random(small, f"in{bits}", precision=bits) for bits in (64, 32)}

    def check(gauge, **changes):
        quark = {**action.quark, **changes}
        operator = action.model(small.get(gauge), **quark)
        for bits, psi in sources.items():
            job = {"quark": quark, "in_": f"in{bits}", "out": f"out{bits}", "gauge": gauge}
            small.call("operator.apply", op="dirac", **job)
            assert distance(small.get(job["out"]), operator.dirac(psi)) < TOLERANCES[bits]

    for changes in action.other_operators:
        check("links", **changes)
    check("links")
    small.call("md.begin")
    small.call("md.drift", dt=0.1)
    check("links")
    moved = small.get("links")
    small.call("md.end", decision="discard")
    check("links")
    small.call("hmc.run", until=small.all[0].call("status")["trajectory"] + 1)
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
