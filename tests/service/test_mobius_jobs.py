"""The operators of Moebius quarks against NumPy, on one rank and split, bit for bit."""

import numpy as np
import pytest
from field_support import LIGHT, TOLERANCES
from harness import quenched
from numpy_lattice import Clover, Daemons, distance, on_parity
from numpy_mobius import Mobius, mobius, random_5d

ENSEMBLE = quenched(lattice=[4, 6, 2, 4])
GRIDS = [(1, 1, 1, 1), (2, 1, 1, 2), (1, 3, 1, 1)]
PLUS, MINUS = {"sign": 1, "shift": -0.37, "m1": 0.08, "m2": 0.7}, {"sign": -1, "shift": 0.61}


@pytest.fixture(scope="module")
def started(module_hmcd):
    return Daemons(module_hmcd, ENSEMBLE, GRIDS)


def check_operator(daemons, op, quark, keys, psi, x, bits, daggers=(False, True)):
    """`in` and `x` hold psi and x."""
    job = {"op": op, "quark": quark, "in_": "in", "out": "out", **keys}
    links = daemons.get("links")
    operator = Mobius(links, **quark, **keys) if "ls" in quark else Clover(links, **quark)
    for dagger in daggers:
        expected = getattr(operator, op.removeprefix("eofa_"))(psi, dagger)
        daemons.call("operator.apply", **job, dagger=dagger)
        assert distance(daemons.get("out"), expected) < TOLERANCES[bits], dagger
        daemons.call("operator.apply", **job, dagger=dagger, xpay={"x": "x", "a": -0.7})
        assert distance(daemons.get("out"), x - 0.7 * expected) < TOLERANCES[bits], dagger


OPERATORS = {
    "dirac": ("dirac", "both", {}),
    "schur": ("schur", "even", {}),
    "plus": ("eofa_schur", "even", PLUS),
    "minus": ("eofa_schur", "even", MINUS),
}


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize(
    "quark",
    [mobius(2, b=0.8, c=1.1), mobius(10), mobius(12, b=1, c=0)],
    ids=lambda quark: f"ls{quark['ls']}",
)
def test_operators(daemons, quark, operator, bits):
    op, parity, keys = OPERATORS[operator]
    psi, x = (random_5d(daemons, name, quark["ls"], parity, bits) for name in ("in", "x"))
    check_operator(daemons, op, quark, keys, psi, x, bits)
    assert daemons.describe("out") == ("spinor", parity, bits)
    assert np.array_equal(daemons.get("in"), psi) and np.array_equal(daemons.get("x"), x)


@pytest.mark.parametrize(
    ("ls", "operator", "bits", "dagger"),
    [
        (48, "dirac", 64, False),
        (48, "minus", 32, False),
        (48, "plus", 64, True),
        (44, "dirac", 32, True),
        (44, "schur", 64, False),
    ],
)
def test_long_fifth_dimensions(daemons, ls, operator, bits, dagger):
    """Their halos take several messages."""
    op, parity, keys = OPERATORS[operator]
    psi, x = (random_5d(daemons, name, ls, parity, bits) for name in ("in", "x"))
    check_operator(daemons, op, mobius(ls, b=1.2, c=-0.45), keys, psi, x, bits, [dagger])


@pytest.mark.parametrize("operator", OPERATORS)
def test_operators_whose_block_has_no_diagonal(small, operator):
    op, parity, keys = OPERATORS[operator]
    psi, x = (random_5d(small, name, 6, parity) for name in ("in", "x"))
    check_operator(small, op, mobius(6, m5=5, b=1, c=0), keys, psi, x, 64)


def test_operators_split_along_z(hmcd):
    daemons = Daemons(hmcd, quenched(lattice=[2, 2, 6, 2]), [(1, 1, 1, 1), (1, 1, 3, 1)])
    for op, parity, keys in OPERATORS.values():
        psi, x = (random_5d(daemons, name, 48, parity) for name in ("in", "x"))
        check_operator(daemons, op, mobius(48), keys, psi, x, 64)


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize(("op", "parity"), [("dirac", "both"), ("schur", "even")])
def test_xpay_with_a_clover_quark(daemons, op, parity, bits):
    psi, x = (daemons.random(name, parity=parity, precision=bits) for name in ("in", "x"))
    check_operator(daemons, op, LIGHT, {}, psi, x, bits)


@pytest.mark.parametrize("quark", [mobius(6), LIGHT], ids=["mobius", "clover"])
def test_operators_on_other_parities_than_their_own(small, quark):
    def field(name, values, parity):
        array = random_5d(small, name, 6) if "ls" in quark else small.noise()
        small.put(name, on_parity(array, values), parity=parity)
        return on_parity(array, values)

    for parity in ("even", "odd"):
        psi, x = field("in", parity, parity), field("x", "both", "both")
        check_operator(small, "dirac", quark, {}, psi, x, 64)
    for in_parity, x_parity in (("both", "both"), ("even", "both"), ("both", "even")):
        psi, x = field("in", "even", in_parity), field("x", "even", x_parity)
        field("out", "both", "both")
        check_operator(small, "schur", quark, {}, psi, x, 64)


def test_the_kept_operator_follows_the_links(small):
    psi, quark = random_5d(small, "in", 4), mobius(4)
    narrow = random_5d(small, "narrow", 4, precision=32)

    def check(gauge):
        operator = Mobius(small.get(gauge), **quark)
        for name, values, bits in (("in", psi, 64), ("narrow", narrow, 32)):
            job = {"op": "dirac", "quark": quark, "in_": name, "out": f"out{bits}", "gauge": gauge}
            small.call("operator.apply", **job)
            assert distance(small.get(job["out"]), operator.dirac(values)) < TOLERANCES[bits]

    check("links")
    small.call("md.begin")
    small.call("md.drift", dt=0.1)
    check("links")
    moved = small.get("links")
    small.call("md.end", decision="discard")
    check("links")
    small.put("u", moved)
    check("u")
    small.put("u", np.roll(moved, 1, axis=0))
    check("u")
    small.call("force.apply_u", force="u")
    check("u")
