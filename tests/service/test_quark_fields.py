"""The spinors of every action as named fields, on one rank and split, bit for bit."""

import numpy as np
import pytest
from actions import ACTIONS, each, each_action
from field_support import PARITIES, TOLERANCES, assert_names
from harness import INVALID_PARAMS, quenched
from numpy_lattice import distance, from_pairs, gaussian, on_parity, pairs, stored
from python_support import package

# Each action has a quark here, which is named after its kind.
ENSEMBLE = quenched(
    lattice=[4, 6, 2, 4], quarks=[{"name": action.kind, **action.quark} for action in ACTIONS]
)


@pytest.fixture
def daemons(daemons_of):
    return daemons_of(ENSEMBLE, [(1, 1, 1, 1), (2, 1, 1, 2), (1, 3, 1, 1)])


@pytest.mark.parametrize("precision", [64, 32])
@each("shapes", "quark")
def test_fields_round_trip(daemons, action, quark, precision):
    values = daemons.noise(site=action.site(quark))
    for parity, keys in zip(PARITIES, [{}, {"quark": quark}, {"kind": "spinor"}]):
        result = daemons.put(parity, values, parity=parity, precision=precision, **keys)
        assert daemons.call("field.list")["fields"][parity] == result
        size = result.pop("bytes")
        layout = {"kind": "spinor", "parity": parity, "precision": precision}
        assert result == {**layout, **action.described(quark)}
        assert size >= values.size * precision // 4 // (1 if parity == "both" else 2)
        assert np.array_equal(daemons.get(parity), stored(on_parity(values, parity), precision))


@each_action
@pytest.mark.parametrize("dtype", [">c16", "<c8"])
def test_other_types_of_file(daemons, action, dtype):
    values = daemons.noise(site=action.site(action.quark)).astype(dtype)
    daemons.put("f", values, quark=action.kind)
    assert np.array_equal(daemons.get("f"), values)


def test_a_replaced_field_takes_the_shape_of_the_file(daemons):
    shapes = [(action, quark) for action in ACTIONS for quark in action.shapes]
    for action, quark in shapes + shapes[::-1]:
        values = daemons.noise(site=action.site(quark))
        result = daemons.put("f", values)
        added = result.keys() - {"kind", "parity", "precision", "bytes"}
        assert {key: result[key] for key in added} == action.described(quark)
        assert np.array_equal(daemons.get("f"), values)


@each("shapes", "quark")
def test_loading_keeps_the_parity_and_precision_of_the_field_replaced(daemons, action, quark):
    action.random(daemons, "f", "odd", 32)
    daemons.put("f", on_parity(daemons.noise(site=action.site(quark)), "odd"))
    assert daemons.describe("f") == ("spinor", "odd", 32)


@each_action
def test_created_fields(daemons, action):
    site, plain = action.site(action.quark), daemons.call("field.create", name="plain")
    assert plain.keys() == {"kind", "parity", "precision", "bytes"}
    whole = daemons.call("field.create", name="whole", quark=action.kind)
    size = plain["bytes"] * np.prod(site) // 12
    assert whole == {**plain, **action.described(action.quark), "bytes": size}
    assert np.array_equal(daemons.get("whole"), np.zeros((*daemons.extents, *site)))
    half = daemons.call("field.create", name="half", quark=action.quark, parity="odd", precision=32)
    assert 4 * half["bytes"] == whole["bytes"]
    for kind in ("matrix", "tensor"):
        plain = daemons.call("field.create", name="m", kind=kind)
        assert daemons.call("field.create", name="m", kind=kind, quark=action.kind) == plain
        assert daemons.put("m", daemons.noise(kind), quark=action.kind) == plain


@each("points", "point, keys, index")
def test_point_sources(daemons, action, point, keys, index):
    daemons.call("field.create", name="p", fill={"point": point}, **{"quark": action.kind, **keys})
    values = daemons.get("p")
    where = [*point.get("site", [0] * 4)[::-1], *index]
    assert np.argwhere(values).tolist() == [where] and values.sum() == 1


@each("shapes", "quark")
def test_gaussian_fields(daemons, action, quark):
    def noise(seed, **layout):
        daemons.call("field.create", name="g", quark=quark, fill={"gaussian": seed}, **layout)
        return daemons.get("g")

    z, other = noise(1), noise(2)
    assert len(np.unique([z, other])) == 2 * z.size
    moments = [z, z * z, abs(z) ** 2 - 1, (abs(z) ** 4 - 2) / 20**0.5, z.conj() * other]
    assert all(abs(moment.mean()) < 5 / z.size**0.5 for moment in moments)
    slices = np.moveaxis(z, 4, 0).reshape(z.shape[4], -1)
    count = slices.shape[1]
    for values in (slices, abs(slices) ** 2 - 1):
        covariance = values.conj() @ values.T / count
        assert abs(covariance - np.diag(covariance.diagonal())).max() < 5 / count**0.5
    assert abs((abs(slices) ** 2).mean(axis=1) - 1).max() < 5 / count**0.5
    assert abs(slices @ slices.T).max() / count < 5 * (2 / count) ** 0.5
    assert distance(noise(1, parity="odd", precision=32), on_parity(z, "odd")) < 1e-7


@each("block_updates", "quark, parity, widths")
def test_inner_products_and_block_updates(daemons, action, quark, parity, widths):
    names = {"x": ["x0", "x1", "x2"], "y": ["y0", "y1"], "w": ["w0", "w1"]}
    bits, wide = dict(zip(names, widths)), max(widths)
    x, y, w = (
        np.array([action.random(daemons, name, parity, bits[key], quark) for name in names[key]])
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
    a, b, c = a.reshape(3, 2, *[1] * x[0].ndim)
    updated("y", y + a * w)
    updated("w", b * x[1] + c * w)


@each_action
def test_a_new_w_is_like_its_y(daemons, action):
    x, y = action.random(daemons, "x", "odd"), action.random(daemons, "y", "odd", 32)
    daemons.call("blas.caxpyz", a=[[3]], x="x", y="y", w="w")
    fields = daemons.call("field.list")["fields"]
    assert fields["w"] == fields["y"] and distance(daemons.get("w"), y + 3 * x) < 5e-8


@each_action
def test_the_python_package(daemons, action):
    values, quark = daemons.noise(site=action.site(action.quark)), action.kind
    expected = action.model(daemons.get("links"), **action.quark).dirac(values)
    for daemon in daemons.all:
        with package.connect(daemon.dir) as client:
            client.set_field("in", values)
            client.call("operator.apply", op="dirac", quark=quark, in_="in", out="out")
            image = client.get_field("out")
            assert distance(image, expected) < 1e-14
            assert client.dot("in", "out") == pytest.approx(np.vdot(values, image), rel=1e-13)

            backwards = values.real[:, :, :, :, ::-1]
            client.set_field("half", backwards, quark=quark, parity="odd", precision=32)
            assert np.array_equal(client.get_field("half"), stored(on_parity(backwards, "odd"), 32))
            with pytest.raises(package.ParameterError, match="shape"):
                client.set_field("in", values[:, :, :, :, :2], quark=quark)
            assert np.array_equal(client.get_field("in"), values)


@each("bad_sites", "site, keys")
def test_bad_shapes_are_refused(daemons, action, site, keys):
    action.random(daemons, "old")
    np.save(daemons.file.with_name("bad.npy"), np.ones((*daemons.extents, *site), complex))
    for name in ("old", "new"):
        messages = daemons.refusals(INVALID_PARAMS, "field.load", name=name, file="bad.npy", **keys)
        assert_names(messages, "bad.npy")
        assert_names(messages, "(shape|kind|ls)")


@each_action
def test_the_last_entry_of_a_file_is_checked(daemons, action):
    values = action.random(daemons, "old", "even")
    for site, number, cause in (((-1,) * 4, np.nan, "finite"), ((-1, -1, -1, -2), 1, "parity")):
        spoilt = values.copy()
        spoilt[site].flat[-1] = number
        np.save(daemons.file, spoilt)
        load = {"name": "old", "file": str(daemons.file)}
        assert_names(daemons.refusals(INVALID_PARAMS, "field.load", **load), cause)
