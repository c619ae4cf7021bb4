"""Named fields and their .npy files, on one rank and split along each axis, bit for bit."""

import io

import nersc
import numpy as np
import pytest
from field_support import LINKS, PARITIES, START, TOLERANCES, assert_names, other_links
from harness import INVALID_PARAMS, NUMERICAL
from numpy_lattice import (
    SITE_SHAPES,
    distance,
    from_pairs,
    on_parity,
    stored,
)


@pytest.mark.parametrize("precision", [64, 32])
@pytest.mark.parametrize("kind", SITE_SHAPES)
def test_fields_round_trip(daemons, kind, precision):
    values = daemons.noise(kind)
    for parity in PARITIES:
        result = daemons.put(parity, values, parity=parity, precision=precision)
        assert (result["kind"], result["precision"]) == (kind, precision)
        assert daemons.call("field.list")["fields"][parity] == result
        saved = daemons.get(parity)
        assert saved.dtype == complex
        assert np.array_equal(saved, stored(on_parity(values, parity), precision))
        halved = kind == "spinor" and parity != "both"
        assert result["bytes"] >= values.size * precision // 4 // (2 if halved else 1)


def test_created_fields(daemons):
    whole = daemons.call("field.create", name="zero")
    assert daemons.describe("zero") == ("spinor", "both", 64) and not daemons.get("zero").any()
    half = daemons.call("field.create", name="half", parity="odd", quark="light")
    assert 2 * half["bytes"] == whole["bytes"]

    for site, parity in (([3, 4, 5, 11], "odd"), ([1, 3, 0, 6], "even"), ([0, 5, 7, 2], "both")):
        point = {"site": site, "spin": 3, "colour": 1}
        daemons.call("field.create", name="zero", parity=parity, fill={"point": point})
        values = daemons.get("zero")
        assert np.argwhere(values).tolist() == [[*site[::-1], 3, 1]] and values.sum() == 1


@pytest.mark.parametrize("kind", SITE_SHAPES)
def test_gaussian_fields(daemons, kind):
    def noise(seed, **layout):
        daemons.call("field.create", name="g", kind=kind, fill={"gaussian": seed}, **layout)
        return daemons.get("g")

    z, other = noise(1), noise(2)
    assert len(np.unique(z)) == z.size
    moments = [z, z * z, abs(z) ** 2 - 1, (abs(z) ** 4 - 2) / 20**0.5, z.conj() * other]
    assert all(abs(moment.mean()) < 5 / z.size**0.5 for moment in moments)
    assert distance(noise(1, parity="odd", precision=32), on_parity(z, "odd")) < 1e-6


def test_links_are_a_field_and_a_field_is_links(daemons):
    assert distance(daemons.get("links"), LINKS) < 1e-15
    other_links(daemons)
    plaquette = daemons.call("measure.gauge", gauge="u")["plaquette"]
    assert plaquette == pytest.approx(nersc.plaquette(LINKS), rel=1e-13)
    daemons.call("gauge.load", file=str(START), into="u")
    assert daemons.describe("u") == ("matrix", "both", 64)
    assert np.array_equal(daemons.get("u"), daemons.get("links"))


@pytest.mark.parametrize(
    ("kind", "parity", "bits"),
    [("spinor", "both", 64), ("spinor", "odd", 32), ("matrix", "both", 32), ("tensor", "both", 64)],
)
def test_dot(daemons, kind, parity, bits):
    a, b = (daemons.random(name, kind, parity, bits) for name in "ab")
    dot = from_pairs(daemons.call("field.dot", a="a", b="b")["dot"])
    assert abs(dot - np.vdot(a, b)) < 10 * TOLERANCES[bits] * a.size**0.5


def test_loading_keeps_the_layout_of_the_field_replaced(small):
    small.random("f", parity="odd", precision=32)
    values = small.noise()
    small.put("f", on_parity(values, "odd"))
    assert small.describe("f") == ("spinor", "odd", 32)
    np.save(small.file.with_name("both.npy"), values)
    assert_names(small.refusals(INVALID_PARAMS, "field.load", name="f", file="both.npy"), "parity")


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["<c16", ">c16", "<c8", ">c8"])
def test_npy_variants(small, dtype, version):
    values = small.noise().astype(dtype)
    small.file.write_bytes(npy(values, version))
    small.call("field.load", name="f", file=small.file.name)
    assert np.array_equal(small.get("f"), values)


def last_is(values, number):
    values.flat[-1] = number
    return values


BAD_FILES = {
    "fortran": (lambda v: npy(np.asfortranarray(v)), "Fortran|C order"),
    "axes reversed": (lambda v: npy(v.transpose(3, 2, 1, 0, 4, 5).copy()), "shape"),
    "spin and colour swapped": (lambda v: npy(v.swapaxes(4, 5).copy()), "shape"),
    "flat": (lambda v: npy(v.ravel()), "shape"),
    "real": (lambda v: npy(v.real), "complex128"),
    "nan": (lambda v: npy(last_is(v, complex(0, np.nan))), "finite"),
    "infinity": (lambda v: npy(last_is(v, np.inf)), "finite"),
    "too large for 32 bits": (lambda v: npy(last_is(v, 1e300)), "finite|32"),
    "truncated": (lambda v: npy(v)[:-1], "bytes|truncated"),
    "too long": (lambda v: npy(v) + bytes(16), "bytes"),
    "truncated header": (lambda v: npy(v)[:40], "header|truncated"),
    "empty": (lambda v: b"", "empty|not a"),
    "no npy": (lambda v: START.read_bytes(), "not a"),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_bad_files_are_refused(small, fault):
    spoil, cause = BAD_FILES[fault]
    small.file.with_name("bad.npy").write_bytes(spoil(small.random("old", precision=32)))
    for name in ("old", "new"):
        messages = small.refusals(
            INVALID_PARAMS, "field.load", name=name, file="bad.npy", precision=32
        )
        assert_names(messages, "bad.npy")
        assert_names(messages, f"({cause})")


def test_saving_spares_the_run_directory(small):
    (daemon,) = small.all
    before = sorted(daemon.dir.rglob("*"))
    for file in ("history.jsonl", "checkpoint.json", "configs/f.npy"):
        path = str(daemon.dir / file)
        assert_names(small.refusals(INVALID_PARAMS, "field.save", name="links", file=path), file)
    assert (
        "absent/f.npy"
        in daemon.reply("field.save", name="links", file="absent/f.npy")["error"]["message"]
    )
    assert sorted(daemon.dir.rglob("*")) == before


def test_an_inner_product_that_overflows_names_its_fields(small):
    small.random("plain")
    small.put("huge", 1e200 * small.noise())
    assert_names(small.refusals(NUMERICAL, "blas.dot", x=["plain", "huge"], y="huge"), "huge")
