"""The block updates against NumPy. Every request also runs split, and must give the same bits."""

import itertools
import re

import numpy as np
import pytest
from harness import INVALID_PARAMS, quenched
from numpy_lattice import Daemons, distance, from_pairs, gaussian, pairs

# No local volume is a multiple of a warp.
ENSEMBLE = quenched(lattice=[2, 6, 2, 10])
GRIDS = [(1, 1, 1, 1), (1, 3, 1, 1)]

# These are the precisions of the lists x, y and w. Each is repeated along its list.
ALL_64, ALL_32 = ([64], [64], [64]), ([32], [32], [32])
WIDE_Y, WIDE_X, WIDE_W = ([32], [64], [32]), ([64], [32], [32]), ([32], [32], [64])
MIXED = ([32, 64, 32], [64, 32], [32, 32, 64])


def case(nx, ny, precisions, parity="both", kind="spinor"):
    bits = "-".join("+".join(map(str, widths)) for widths in precisions)
    return pytest.param((nx, ny, precisions, parity, kind), id=f"{nx}x{ny}-{bits}-{parity}-{kind}")


CASES = [
    case(1, 1, ALL_64),
    case(3, 8, ALL_64, "even"),
    case(64, 9, ALL_64, "odd"),
    case(32, 32, ALL_64),
    case(1, 3, ALL_32, "odd"),
    case(9, 64, ALL_32, "even"),
    case(8, 1, WIDE_Y, "even"),
    case(32, 9, WIDE_Y),
    case(3, 9, WIDE_X, "odd"),
    case(9, 3, WIDE_W),
    case(17, 5, MIXED, "even"),
    case(9, 3, ALL_64, kind="matrix"),
    case(3, 1, ALL_32, kind="matrix"),
    case(3, 9, ALL_64, kind="tensor"),
    case(1, 3, ALL_32, kind="tensor"),
]


@pytest.fixture
def daemons(daemons_of):
    return daemons_of(ENSEMBLE, GRIDS)


class Fields:
    """A list of random fields in the daemons, and their first `values` along axis 0."""

    def __init__(self, daemons, letter, count, widths=(64,), parity="both", kind="spinor"):
        self.daemons = daemons
        self.names = [f"{letter}{i}" for i in range(count)]
        self.widths = list(itertools.islice(itertools.cycle(widths), count))
        self.values = np.array(
            [
                daemons.random(name, kind, parity, bits)
                for name, bits in zip(self.names, self.widths)
            ]
        )

    def assert_hold(self, expected, *inputs):
        """With 64-bit arithmetic, a 32-bit output is rounded only once."""
        narrow = 5e-8 if any(64 in fields.widths for fields in (self, *inputs)) else 1e-6
        assert len(expected) == len(self.names)
        for name, bits, values in zip(self.names, self.widths, expected):
            assert distance(self.daemons.get(name), values) < (
                1e-14 if bits == 64 else narrow
            ), name

    def assert_unchanged(self):
        for i in {0, len(self.names) - 1}:
            assert np.array_equal(self.daemons.get(self.names[i]), self.values[i])


def combine(a, x):
    """Returns the sum over j of a[j][i] x_j."""
    return np.tensordot(a, x.values, (0, 0))


def each(coefficients, values):
    return np.array([c * v for c, v in zip(coefficients, values)])


def check_caxpy(daemons, nx, ny, precisions, *layout):
    x = Fields(daemons, "x", nx, precisions[0], *layout)
    y = Fields(daemons, "y", ny, precisions[1], *layout)
    a = gaussian(daemons.rng, nx, ny)
    assert daemons.call("blas.caxpy", a=pairs(a), x=x.names, y=y.names) == {}
    y.assert_hold(y.values + combine(a, x), x)
    x.assert_unchanged()


def check_caxpyz(daemons, nx, ny, precisions, *layout):
    x, y, w = (Fields(daemons, *row, *layout) for row in zip("xyw", (nx, ny, ny), precisions))
    a = gaussian(daemons.rng, nx, ny)
    daemons.call("blas.caxpyz", a=pairs(a), x=x.names, y=y.names, w=w.names)
    w.assert_hold(y.values + combine(a, x), x, y)
    x.assert_unchanged()
    y.assert_unchanged()


def check_axpy_bzpcx(daemons, _, n, precisions, *layout):
    x, y, w = (Fields(daemons, *row, *layout) for row in zip("xyw", (1, n, n), precisions))
    a, b, c = gaussian(daemons.rng, 3, n)
    coefficients = {"a": pairs(a), "b": pairs(b), "c": pairs(c)}
    daemons.call("blas.axpy_bzpcx", **coefficients, x="x0", y=y.names, w=w.names)
    y.assert_hold(y.values + each(a, w.values), x, w)
    w.assert_hold(combine(b[None], x) + each(c, w.values), x, y)
    x.assert_unchanged()


def check_caxpy_bxpz(daemons, n, _, precisions, *layout):
    x, y, z = (Fields(daemons, *row, *layout) for row in zip("xyz", (n, 1, 1), precisions))
    a, b = gaussian(daemons.rng, 2, n)
    daemons.call("blas.caxpy_bxpz", a=pairs(a), b=pairs(b), x=x.names, y="y0", z="z0")
    y.assert_hold(y.values + combine(a, x), x, z)
    z.assert_hold(z.values + combine(b, x), x, y)
    x.assert_unchanged()


def check_dot(daemons, nx, ny, precisions, *layout):
    x = Fields(daemons, "x", nx, precisions[0], *layout)
    y = Fields(daemons, "y", ny, precisions[1], *layout)
    dot = from_pairs(daemons.call("blas.dot", x=x.names, y=y.names)["dot"])
    expected = x.values.reshape(nx, -1).conj() @ y.values.reshape(ny, -1).T
    assert distance(dot, expected) < (1e-13 if 64 in x.widths + y.widths else 1e-6)


CHECKS = [check_caxpy, check_caxpyz, check_axpy_bzpcx, check_caxpy_bxpz, check_dot]


@pytest.mark.parametrize("shape", CASES)
@pytest.mark.parametrize("check", CHECKS)
def test_update(daemons, check, shape):
    check(daemons, *shape)


@pytest.mark.parametrize("check", [check_caxpy, check_dot])
def test_longest_lists(daemons, check):
    check(daemons, 64, 64, WIDE_Y, "even")


def test_many_sites_and_threads(hmcd):
    grids = [(1, 1, 1, 1), (2, 1, 1, 1)]
    daemons = Daemons(hmcd, quenched(lattice=[12, 6, 8, 12]), grids, threads=2)
    for check in CHECKS:
        check(daemons, 3, 2, MIXED)


@pytest.mark.parametrize(("nx", "ny"), [(1, 1), (9, 9), (3, 10), (18, 9)])
@pytest.mark.parametrize(("triangular", "part"), [("upper", np.triu), ("lower", np.tril)])
def test_triangular(daemons, nx, ny, triangular, part):
    x, y, w = Fields(daemons, "x", nx, [32]), Fields(daemons, "y", ny), Fields(daemons, "w", ny)
    a = gaussian(daemons.rng, nx, ny)
    common = {"a": pairs(a), "x": x.names, "y": y.names, "triangular": triangular}
    daemons.call("blas.caxpyz", **common, w=w.names)
    daemons.call("blas.caxpy", **common)
    for fields in (w, y):
        fields.assert_hold(y.values + combine(part(a), x))


def test_a_new_w_is_like_its_y(daemons):
    x, y = Fields(daemons, "x", 1, [32], "odd"), Fields(daemons, "y", 2, [32, 64], "odd")
    daemons.call("blas.caxpyz", a=[[2, 3]], x=x.names, y=y.names, w=["w0", "w1"])
    assert [daemons.describe(w) for w in ("w0", "w1")] == [("spinor", "odd", b) for b in y.widths]
    assert distance(daemons.get("w1"), y.values[1] + 3 * x.values[0]) < 1e-15


def test_real_coefficients_and_single_names(daemons):
    """Two real numbers in a list must not be taken for one complex number."""
    x, y = Fields(daemons, "x", 2), Fields(daemons, "y", 2)
    (x0, x1), (y0, y1) = x.values, y.values
    daemons.call("blas.caxpy", a=[[2, 3]], x="x0", y=y.names)
    daemons.call("blas.caxpy", a=[[[0, 1]], [5]], x=x.names, y="y0")
    daemons.call("blas.caxpy_bxpz", a=[7, 11], b=[[0, 2], 13], x=x.names, y=["y0"], z="y1")
    y0, y1 = y0 + (9 + 1j) * x0 + 16 * x1, y1 + (3 + 2j) * x0 + 13 * x1
    daemons.call("blas.axpy_bzpcx", a=[2], b=[[3, 4]], c=[0], x=["x0"], y="y0", w="y1")
    y.assert_hold([y0 + 2 * y1, (3 + 4j) * x0])


def test_inputs_may_repeat_and_be_built_in(daemons):
    y, links = Fields(daemons, "y", 1, kind="matrix"), daemons.get("links")
    daemons.call("blas.caxpy", a=[[2], [3]], x=["links", "links"], y="y0")
    y.assert_hold(y.values + 5 * links)

    names = ["y0", "links"]
    gram = daemons.call("blas.dot", x=names, y=names)["dot"]
    assert daemons.call("blas.dot", a=names, b=names)["dot"] == gram
    assert distance(from_pairs(gram), from_pairs(gram).conj().T) < 1e-15
    assert gram[1][1] == pytest.approx([links.size / 3, 0], rel=1e-13, abs=1e-9)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_dot_of_very_small_and_large_fields(daemons, scale):
    values = daemons.noise()
    daemons.put("x", scale * values)
    daemons.put("y", values)
    dot = from_pairs(daemons.call("blas.dot", x=["x", "y"], y=["x", "y"])["dot"])
    expected = np.outer([scale, 1], [scale, 1]) * np.vdot(values, values)
    assert np.allclose(dot, expected, rtol=1e-13, atol=0)


VALID = {
    "caxpy": {"a": [[1, 2], [3, 4]], "x": ["p", "q"], "y": ["r", "s"]},
    "caxpyz": {"a": [[1, 2], [3, 4]], "x": ["p", "q"], "y": ["r", "s"], "w": ["new", "t"]},
    "axpy_bzpcx": {
        "a": [1, 2],
        "b": [3, 4],
        "c": [5, 6],
        "x": "p",
        "y": ["q", "r"],
        "w": ["s", "t"],
    },
    "caxpy_bxpz": {"a": [1, 2], "b": [3, 4], "x": ["p", "q"], "y": "r", "z": "s"},
    "dot": {"x": ["p", "q"], "y": ["r"]},
}
# Each row has an update, a change that spoils its valid request, and the field or key that the
# message must name.
REFUSALS = [
    ("caxpy", {"x": ["p", "absent"]}, "absent"),
    ("caxpy", {"y": ["r", "absent"]}, "absent"),
    ("caxpy", {"x": ["p", "square"]}, "square"),
    ("caxpy", {"y": ["r", "half"]}, "half"),
    ("caxpy", {"y": ["r", "r"]}, "r"),
    ("caxpy", {"y": ["r", "q"]}, "q"),
    ("caxpy", {"a": [[1]], "x": "square", "y": "links"}, "links"),
    ("caxpy", {"a": [[1]], "x": "square", "y": "narrow"}, "narrow"),
    ("caxpy", {"a": [[1, 2]]}, "^a"),
    ("caxpy", {"a": [[1, 2], [3]]}, "^a"),
    ("caxpy", {"a": [[1, 2], [3, [4, 5, 6]]]}, "^a"),
    ("caxpy", {"a": [[1, 2], [3, "4"]]}, "^a"),
    ("caxpy", {"a": [], "x": []}, "^(x|a)"),
    ("caxpy", {"a": [[1, 2]] * 65, "x": ["p"] * 65}, "^(x|a)"),
    ("caxpy", {"triangular": "diagonal"}, "triangular"),
    ("caxpyz", {"w": ["new"]}, "^w"),
    ("caxpyz", {"w": ["new", "new"]}, "new"),
    ("caxpyz", {"w": ["new", "p"]}, "p"),
    ("caxpyz", {"w": ["new", "r"]}, "r"),
    ("caxpyz", {"w": ["new", "square"]}, "square"),
    ("caxpyz", {"w": ["new", "half"]}, "half"),
    ("caxpyz", {"y": ["r", "absent"]}, "absent"),
    ("axpy_bzpcx", {"w": ["s"]}, "^(w|y)"),
    ("axpy_bzpcx", {"b": [1]}, "^b"),
    ("axpy_bzpcx", {"c": [1, 2, 3]}, "^c"),
    ("axpy_bzpcx", {"x": ["p", "p"]}, "^x"),
    ("axpy_bzpcx", {"x": "t"}, "t"),
    ("axpy_bzpcx", {"x": "q"}, "q"),
    ("axpy_bzpcx", {"w": ["s", "q"]}, "q"),
    ("axpy_bzpcx", {"w": ["s", "absent"]}, "absent"),
    ("axpy_bzpcx", {"w": ["s", "square"]}, "square"),
    ("caxpy_bxpz", {"z": "r"}, "r"),
    ("caxpy_bxpz", {"z": "q"}, "q"),
    ("caxpy_bxpz", {"z": "half"}, "half"),
    ("caxpy_bxpz", {"z": "absent"}, "absent"),
    ("caxpy_bxpz", {"y": ["r", "t"]}, "^y"),
    ("caxpy_bxpz", {"b": [1]}, "^b"),
    ("dot", {"y": ["square"]}, "square"),
    ("dot", {"x": ["p", "half"]}, "half"),
    ("dot", {"y": ["absent"]}, "absent"),
    ("dot", {"y": []}, "^y"),
]


@pytest.mark.parametrize("update", VALID)
def test_refusals_name_the_culprit_and_change_nothing(daemons, update):
    for name in "pqrst":
        daemons.random(name)
    daemons.random("half", parity="even")
    daemons.random("square", "matrix")
    daemons.random("narrow", "matrix", precision=32)
    for change, culprit in [row[1:] for row in REFUSALS if row[0] == update]:
        params = {**VALID[update], **change}
        for message in daemons.refusals(INVALID_PARAMS, f"blas.{update}", **params):
            assert re.search(rf"\b{culprit}\b", message), (change, message)
    daemons.call(f"blas.{update}", **VALID[update])
