"""The blocks of Moebius quarks and EOFA along the fifth dimension, against dense matrices."""

import itertools

import numpy as np
import pytest
from field_support import PARITIES, TOLERANCES, assert_names
from harness import INVALID_PARAMS, quenched
from numpy_lattice import distance, on_parity
from numpy_mobius import Blocks, mobius, random_5d, times

# The blocks act within a site, so one rank will do. 12 sites of a parity fill no warp.
ENSEMBLE = quenched(lattice=[2, 2, 2, 6])
COEFFICIENTS = {
    "generic": {},
    "shamir": {"b": 1, "c": 0},
    "negative c": {"b": 1.2, "c": -0.45},
    "c above b": {"b": 0.8, "c": 1.1},
    "no diagonal": {"m5": 5, "b": 1, "c": 0},
    "small diagonal": {"m5": 4.6, "b": 1.3, "c": 0.2},
}
SHIFTS = [{"sign": 1, "shift": -0.37, "m1": 0.08, "m2": 0.7}, {"sign": -1, "shift": 0.61}]
# Each variant is a prefix for the ops m5 and m5inv, and their further keys.
VARIANTS = [("", {})] + [("eofa_", keys) for keys in SHIFTS]


@pytest.fixture
def daemons(daemons_of):
    return daemons_of(ENSEMBLE, [(1, 1, 1, 1)])


def t_block(quark, sign=1, shift=0, **masses):
    return Blocks(**quark, **masses).t_block(sign, shift)


def apply(daemons, op, quark, in_="in", out="out", **keys):
    assert daemons.call("operator.apply", op=op, quark=quark, in_=in_, out=out, **keys) == {}
    return daemons.get(out)


@pytest.mark.parametrize("ls", [2, 6, 12])
@pytest.mark.parametrize("case", COEFFICIENTS)
def test_numpy_itself_obeys_the_identities_of_eofa(case, ls):
    blocks = Blocks(**mobius(ls, **COEFFICIENTS[case]), m1=0.08, m2=0.7)
    h1, h2 = blocks.h_block(blocks.m1), blocks.h_block(blocks.m2)
    assert distance(h1.T, h1) < 1e-14
    assert distance(h1 + blocks.delta(1) - blocks.delta(-1), h2) < 1e-14
    for sign in (1, -1):
        assert distance(blocks.t_block() + blocks.rank_one(sign), blocks.t_block(sign, 1)) < 1e-14


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("ls", [2, 6, 12, 48])
@pytest.mark.parametrize("case", COEFFICIENTS)
def test_blocks(daemons, case, ls, bits):
    quark, tolerance = mobius(ls, **COEFFICIENTS[case]), TOLERANCES[bits]
    psi, x = (random_5d(daemons, name, ls, "odd", bits) for name in ("in", "x"))
    sites = psi.any(axis=(4, 5, 6))
    for prefix, keys in VARIANTS:
        t = t_block(quark, **keys)
        for op, block in ((prefix + "m5", t), (prefix + "m5inv", np.linalg.inv(t))):
            for dagger, matrix in ((False, block), (True, block.T)):
                expected = np.zeros_like(psi)
                expected[sites] = times(matrix, psi[None, None, None, sites])
                result = apply(daemons, op, quark, dagger=dagger, **keys)
                assert distance(result, expected) < tolerance, (op, keys, dagger)
                result = apply(
                    daemons, op, quark, dagger=dagger, xpay={"x": "x", "a": -0.7}, **keys
                )
                assert distance(result, x - 0.7 * expected) < tolerance, (op, keys, dagger, "xpay")
    assert daemons.describe("out") == ("spinor", "odd", bits)
    assert np.array_equal(daemons.get("in"), psi) and np.array_equal(daemons.get("x"), x)


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("ls", [2, 6, 12, 48])
@pytest.mark.parametrize("case", COEFFICIENTS)
def test_inverses_and_adjoints(daemons, case, ls, bits):
    quark, tolerance = mobius(ls, **COEFFICIENTS[case]), TOLERANCES[bits]
    psi = random_5d(daemons, "in", ls, "even", bits)
    for (prefix, keys), ops in itertools.product(VARIANTS, [("m5", "m5inv"), ("m5inv", "m5")]):
        op, inverse = (prefix + name for name in ops)
        image = apply(daemons, op, quark, out="image", **keys)
        assert distance(apply(daemons, inverse, quark, "image", **keys), psi) < tolerance, (
            op,
            keys,
        )
        normal = apply(daemons, op, quark, "image", dagger=True, **keys)
        assert abs((psi.conj() * normal).sum() / (abs(image) ** 2).sum() - 1) < tolerance, (
            op,
            keys,
        )


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("case", COEFFICIENTS)
def test_the_shifted_block_is_that_of_the_hermitian_operator(daemons, case, sign):
    """(H + shift Delta P) B = gamma5 R T, from which the rank-one formula is derived."""
    quark, keys = mobius(6, **COEFFICIENTS[case]), {"m1": 0.3, "m2": 0.9}
    blocks, psi = Blocks(**quark, **keys), random_5d(daemons, "in", 6)
    hermitian = blocks.h_block(blocks.mass) + 1.9 * blocks.delta(sign)
    result = times(blocks.gamma5_r, apply(daemons, "eofa_m5", quark, sign=sign, shift=1.9, **keys))
    assert distance(result, times(hermitian @ blocks.b_block(blocks.mass), psi)) < 1e-14


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("parity", PARITIES)
def test_parities(daemons, parity, bits):
    """A new output is like the input. An old one of both parities keeps nothing of its values."""
    quark = mobius(6)
    psi, x = (random_5d(daemons, name, 6, parity, bits) for name in ("in", "x"))
    for (prefix, keys), xpay in itertools.product(VARIANTS, [{}, {"xpay": {"x": "x"}}]):
        t = t_block(quark, **keys)
        for op, block in ((prefix + "m5", t), (prefix + "m5inv", np.linalg.inv(t))):
            random_5d(daemons, "old", 6, "both", bits)
            expected = times(block, psi) + (x if xpay else 0)
            for out, layout in (("new", parity), ("old", "both")):
                result = apply(daemons, op, quark, out=out, **keys, **xpay)
                assert distance(result, expected) < TOLERANCES[bits], (op, keys, xpay, out)
                assert np.array_equal(result, on_parity(result, parity))
                assert daemons.describe(out) == ("spinor", layout, bits)
            daemons.call("field.free", name="new")


def test_defaults_and_spellings(daemons):
    quark = mobius(6)
    random_5d(daemons, "in", 6)

    def result(op="eofa_m5inv", quark=quark, **keys):
        return apply(daemons, op, quark, **keys).tobytes()

    plus, minus = (result(sign=sign, shift=0.4, m1=quark["mass"], m2=1) for sign in (1, -1))
    assert plus != minus and result(shift=0.4) == plus
    for sign, expected in (("plus", plus), ("+", plus), ("minus", minus), ("-", minus)):
        assert result(sign=sign, shift=0.4) == expected
    assert result() == result(sign=-1, shift=0) == result("m5inv")
    shamir = {key: value for key, value in quark.items() if key not in "bc"}
    assert result(quark=shamir) == result(quark=mobius(6, b=1, c=0))


def test_xpay_may_add_the_input_and_scale_by_zero(daemons):
    quark, psi = mobius(6), random_5d(daemons, "in", 6)
    result = apply(daemons, "m5", quark, xpay={"x": "in", "a": 2})
    assert distance(result, psi + 2 * times(t_block(quark), psi)) < 1e-14
    assert np.array_equal(apply(daemons, "m5inv", quark, xpay={"x": "in", "a": 0}), psi)


@pytest.mark.parametrize("mass", [-0.2, 0, 1, 3])
def test_a_quark_of_a_job_may_have_any_mass(daemons, mass):
    quark, psi = mobius(6, mass=mass), random_5d(daemons, "in", 6)
    expected = times(np.linalg.inv(t_block(quark)), psi)
    assert distance(apply(daemons, "m5inv", quark), expected) < 1e-14


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("case", ["generic", "shamir", "no diagonal"])
def test_a_shift_that_makes_the_block_singular(daemons, case, sign):
    quark = mobius(4, **COEFFICIENTS[case])
    shift, psi = Blocks(**quark).singular_shift(sign), random_5d(daemons, "in", 4, "even")
    t = t_block(quark, sign, shift)
    assert np.linalg.cond(t) > 1e14
    for op in ("eofa_m5inv", "eofa_schur"):
        job = {"op": op, "quark": quark, "in_": "in", "out": "out", "sign": sign, "shift": shift}
        messages = daemons.refusals(INVALID_PARAMS, "operator.apply", **job)
        assert_names(messages, "singular")
        assert_names(messages, "shift")
    result = apply(daemons, "eofa_m5", quark, sign=sign, shift=shift)
    assert distance(result, times(t, psi)) < 1e-14

    # Near that shift the inverse exists, and its error is bounded by the condition number.
    t = t_block(quark, sign, shift * (1 + 1e-6))
    result = apply(daemons, "eofa_m5inv", quark, sign=sign, shift=shift * (1 + 1e-6))
    assert distance(result, times(np.linalg.inv(t), psi)) < 1e-15 * np.linalg.cond(t)
