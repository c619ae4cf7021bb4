"""Five-dimensional named fields, on one rank and split, bit for bit."""

import sys

import numpy as np
import pytest
from field_support import PARITIES, TOLERANCES, assert_names
from harness import INVALID_PARAMS, ROOT, quenched
from numpy_lattice import Daemons, distance, from_pairs, gaussian, on_parity, pairs, stored
from numpy_mobius import Blocks, mobius, random_5d, times

sys.path.insert(0, str(ROOT / "client"))
import hmcd as package  # noqa: E402  (hmcd is the harness's fixture)

WALL = mobius(6)
ENSEMBLE = quenched(lattice=[4, 6, 2, 4], quarks=[{"name": "wall", **WALL}])
GRIDS = [(1, 1, 1, 1), (2, 1, 1, 2), (1, 3, 1, 1)]


@pytest.fixture(scope="module")
def started(module_hmcd):
    return Daemons(module_hmcd, ENSEMBLE, GRIDS)


@pytest.mark.parametrize("precision", [64, 32])
@pytest.mark.parametrize("ls", [2, 4, 6, 48])
def test_fields_round_trip(daemons, ls, precision):
    """With Ls 4 and 6, the file's site starts like that of a matrix or a tensor."""
    values = gaussian(daemons.rng, *daemons.extents, ls, 4, 3)
    for parity, quark in zip(PARITIES, [{}, {"quark": mobius(ls)}, {"kind": "spinor"}]):
        result = daemons.put(parity, values, parity=parity, precision=precision, **quark)
        assert daemons.call("field.list")["fields"][parity] == result
        size = result.pop("bytes")
        assert result == {"kind": "spinor", "parity": parity, "precision": precision, "ls": ls}
        assert size >= values.size * precision // 4 // (1 if parity == "both" else 2)
        assert np.array_equal(daemons.get(parity), stored(on_parity(values, parity), precision))


@pytest.mark.parametrize("dtype", [">c16", "<c8"])
def test_other_types_of_file(daemons, dtype):
    values = gaussian(daemons.rng, *daemons.extents, 6, 4, 3).astype(dtype)
    daemons.put("f", values, quark="wall")
    assert np.array_equal(daemons.get("f"), values)


def test_a_replaced_field_takes_the_dimensions_of_the_file(daemons):
    random_5d(daemons, "f", 6)
    for site in ((4, 4, 3), (4, 3), (10, 4, 3)):
        values = gaussian(daemons.rng, *daemons.extents, *site)
        assert daemons.put("f", values).get("ls") == (site[0] if len(site) == 3 else None)
        assert np.array_equal(daemons.get("f"), values)


@pytest.mark.parametrize("ls", [6, 4])
def test_loading_keeps_the_parity_and_precision_of_the_field_replaced(daemons, ls):
    random_5d(daemons, "f", 6, "odd", 32)
    daemons.put("f", on_parity(gaussian(daemons.rng, *daemons.extents, ls, 4, 3), "odd"))
    assert daemons.describe("f") == ("spinor", "odd", 32)


def test_created_fields(daemons):
    flat = daemons.call("field.create", name="flat")
    whole = daemons.call("field.create", name="whole", quark="wall")
    assert "ls" not in flat and whole == {**flat, "ls": 6, "bytes": 6 * flat["bytes"]}
    assert np.array_equal(daemons.get("whole"), np.zeros((*daemons.extents, 6, 4, 3)))
    half = daemons.call("field.create", name="half", quark=WALL, parity="odd", precision=32)
    assert 4 * half["bytes"] == whole["bytes"]
    for kind in ("matrix", "tensor"):
        plain = daemons.call("field.create", name="m", kind=kind)
        assert daemons.call("field.create", name="m", kind=kind, quark="wall") == plain
        assert daemons.put("m", daemons.noise(kind), quark="wall") == plain


@pytest.mark.parametrize(
    ("point", "layout"),
    [
        ({}, {}),
        ({"s": 5}, {"parity": "even"}),
        ({"site": [3, 4, 1, 3], "s": 2, "spin": 3, "colour": 1}, {"parity": "odd"}),
        ({"site": [1, 5, 0, 2], "s": 47, "colour": 2}, {"quark": mobius(48), "precision": 32}),
    ],
)
def test_point_sources(daemons, point, layout):
    daemons.call("field.create", name="p", fill={"point": point}, **{"quark": "wall", **layout})
    values = daemons.get("p")
    where = point.get("site", [0] * 4)[::-1] + [point.get(k, 0) for k in ("s", "spin", "colour")]
    assert np.argwhere(values).tolist() == [where] and values.sum() == 1


@pytest.mark.parametrize("ls", [6, 48])
def test_gaussian_fields(daemons, ls):
    def noise(seed, **layout):
        daemons.call("field.create", name="g", quark=mobius(ls), fill={"gaussian": seed}, **layout)
        return daemons.get("g")

    z, other = noise(1), noise(2)
    assert len(np.unique([z, other])) == 2 * z.size
    moments = [z, z * z, abs(z) ** 2 - 1, (abs(z) ** 4 - 2) / 20**0.5, z.conj() * other]
    assert all(abs(moment.mean()) < 5 / z.size**0.5 for moment in moments)
    slices = np.moveaxis(z, 4, 0).reshape(ls, -1)
    count = slices.shape[1]
    for values in (slices, abs(slices) ** 2 - 1):
        covariance = values.conj() @ values.T / count
        assert abs(covariance - np.diag(covariance.diagonal())).max() < 5 / count**0.5
    assert abs((abs(slices) ** 2).mean(axis=1) - 1).max() < 5 / count**0.5
    assert abs(slices @ slices.T).max() / count < 5 * (2 / count) ** 0.5
    assert distance(noise(1, parity="odd", precision=32), on_parity(z, "odd")) < 1e-7


# Ls, the parity, and the precisions of the lists x, y and w.
LAYOUTS = [
    (6, "both", (64, 64, 64)),
    (10, "even", (32, 32, 32)),
    (2, "odd", (32, 64, 32)),
    (48, "odd", (64, 32, 64)),
]


@pytest.mark.parametrize(("ls", "parity", "widths"), LAYOUTS)
def test_inner_products_and_block_updates(daemons, ls, parity, widths):
    names = {"x": ["x0", "x1", "x2"], "y": ["y0", "y1"], "w": ["w0", "w1"]}
    bits, wide = dict(zip(names, widths)), max(widths)
    x, y, w = (
        np.array([random_5d(daemons, name, ls, parity, bits[key]) for name in names[key]])
        for key in names
    )

    def updated(key, expected):
        """With 64-bit arithmetic, a 32-bit output is rounded only once."""
        values = np.array([daemons.get(name) for name in names[key]])
        assert distance(values, expected) < (5e-8 if bits[key] < wide else TOLERANCES[wide])
        return values

    dots = (x.conj().reshape(3, 1, -1) * y.reshape(1, 2, -1)).sum(axis=-1)
    bound = TOLERANCES[wide] * x[0].size ** 0.5 * 10
    result = from_pairs(daemons.call("blas.dot", x=names["x"], y=names["y"])["dot"])
    assert abs(result - dots).max() < bound
    assert abs(from_pairs(daemons.call("field.dot", a="x2", b="y1")["dot"]) - dots[2, 1]) < bound

    a = gaussian(daemons.rng, 3, 2)
    daemons.call("blas.caxpy", a=pairs(a), x=names["x"], y=names["y"])
    y = updated("y", y + np.tensordot(a, x, (0, 0)))
    daemons.call("blas.caxpyz", a=pairs(a), **names, triangular="lower")
    w = updated("w", y + np.tensordot(np.tril(a), x, (0, 0)))
    daemons.call(
        "blas.caxpy_bxpz", a=pairs(a[:, 0]), b=pairs(a[:, 1]), x=names["x"], y="y0", z="y1"
    )
    y = updated("y", y + np.tensordot(a, x, (0, 0)))
    daemons.call("blas.axpy_bzpcx", **dict(zip("abc", pairs(a))), **{**names, "x": "x1"})
    a, b, c = a.reshape(3, 2, *[1] * 7)
    updated("y", y + a * w)
    updated("w", b * x[1] + c * w)


def test_a_new_w_is_like_its_y(daemons):
    x, y = random_5d(daemons, "x", 6, "odd"), random_5d(daemons, "y", 6, "odd", 32)
    daemons.call("blas.caxpyz", a=[[3]], x="x", y="y", w="w")
    fields = daemons.call("field.list")["fields"]
    assert fields["w"] == fields["y"] and distance(daemons.get("w"), y + 3 * x) < 5e-8


def test_the_python_package(daemons):
    values = gaussian(daemons.rng, *daemons.extents, 6, 4, 3)
    for daemon in daemons.all:
        with package.connect(daemon.dir) as client:
            client.set_field("in", values)
            client.call("operator.apply", op="m5", quark="wall", in_="in", out="out")
            image = client.get_field("out")
            assert distance(image, times(Blocks(**WALL).t_block(), values)) < 1e-14
            assert client.dot("in", "out") == pytest.approx(np.vdot(values, image), rel=1e-13)

            backwards = values.real[:, :, :, :, ::-1]
            client.set_field("half", backwards, quark="wall", parity="odd", precision=32)
            assert np.array_equal(client.get_field("half"), stored(on_parity(backwards, "odd"), 32))
            with pytest.raises(package.ParameterError, match="shape"):
                client.set_field("in", values[:, :, :, :, :4], quark="wall")
            assert np.array_equal(client.get_field("in"), values)


# The axes of a site in the file, and further keys of field.load.
BAD_SHAPES = [
    ((1, 4, 3), {}),
    ((3, 4, 3), {}),
    ((0, 4, 3), {}),
    ((50, 4, 3), {}),
    ((6, 3, 4), {}),
    ((4, 3, 6), {}),
    ((6, 12), {}),
    ((1, 6, 4, 3), {}),
    ((4, 4, 3), {"quark": "wall"}),
    ((4, 3), {"quark": "wall"}),
    ((6, 4, 3), {"quark": {"mass": 0.1, "csw": 1}}),
    ((4, 4, 3), {"kind": "matrix"}),
    ((6, 4, 3), {"kind": "tensor"}),
    ((6, 3, 3), {"kind": "spinor", "quark": "wall"}),
]


@pytest.mark.parametrize(("site", "keys"), BAD_SHAPES, ids=str)
def test_bad_shapes_are_refused(daemons, site, keys):
    random_5d(daemons, "old", 6)
    np.save(daemons.file.with_name("bad.npy"), np.ones((*daemons.extents, *site), complex))
    for name in ("old", "new"):
        messages = daemons.refusals(INVALID_PARAMS, "field.load", name=name, file="bad.npy", **keys)
        assert_names(messages, "bad.npy")
        assert_names(messages, "(shape|kind|ls)")


def test_the_last_slice_of_a_file_is_checked(daemons):
    values = random_5d(daemons, "old", 6, "even")
    for site, number, cause in (((-1,) * 4, np.nan, "finite"), ((-1, -1, -1, -2), 1, "parity")):
        spoilt = values.copy()
        spoilt[(*site, -1, -1, -1)] = number
        np.save(daemons.file, spoilt)
        load = {"name": "old", "file": str(daemons.file)}
        assert_names(daemons.refusals(INVALID_PARAMS, "field.load", **load), cause)
