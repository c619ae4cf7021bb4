"""The jobs on named fields against NumPy, on one rank and split along each axis, bit for bit."""

import functools
import io
import json
import os
import re
import resource
from pathlib import Path

import nersc
import numpy as np
import pytest
from harness import (
    BACKEND,
    DATA,
    INVALID_PARAMS,
    NUMERICAL,
    ROOT,
    SYSTEM,
    WRONG_STATE,
    quenched,
    stored_chain,
    two_flavour,
)
from numpy_lattice import (
    SITE_SHAPES,
    Clover,
    Daemons,
    distance,
    force_norms,
    from_pairs,
    gauge_force,
    on_parity,
    stored,
    ta,
)

START = DATA / "uneven.2row.nersc"
LINKS = nersc.read(START)[1]
GAUGE = {"beta": 2.13, "c1": -0.331}
# Heavy, so that solves are short.
LIGHT, WILSON = {"mass": 0.9, "csw": 1.3}, {"mass": 1.5, "csw": 0}
TERMS = ["gauge", "light.logdet", "light.0"]
ENSEMBLE = quenched(
    lattice=[4, 6, 8, 12],
    start={"file": str(START)},
    gauge=GAUGE,
    quarks=[{"name": "light", **LIGHT}],
)
GRIDS = [(1, 1, 1, 1), (2, 1, 2, 1), (1, 3, 1, 2)]
SMALL_GRIDS = [(1, 1, 1, 1), (1, 1, 1, 2)]
PARITIES = ["both", "even", "odd"]
TOLERANCES = {64: 1e-14, 32: 1e-6}
VALUES = [
    entry
    for entry in json.loads((DATA / "values.json").read_text())
    if entry["config"].endswith(".nersc") and not entry["params"].get("stout_steps")
]


@pytest.fixture(scope="module")
def started(module_hmcd):
    return Daemons(module_hmcd, ENSEMBLE, GRIDS)


@pytest.fixture
def daemons(started):
    return started.reset()


@pytest.fixture(scope="module")
def started_small(module_hmcd):
    return Daemons(module_hmcd, two_flavour(lattice=[2, 4, 2, 6]), [(1, 2, 1, 1)])


@pytest.fixture
def small(started_small):
    return started_small.reset()


@functools.cache
def clover(mass, csw):
    return Clover(LINKS, mass, csw)


def other_links(daemons, name="u"):
    """Another gauge field, made by a job other than gauge.load."""
    links = np.roll(LINKS, (1, 2), axis=(0, 2))
    daemons.put(name, links)
    return links


def assert_names(messages, culprit):
    assert all(re.search(rf"\b{culprit}\b", message) for message in messages), messages


def assert_norms(result, force):
    for key, value in force_norms(force).items():
        assert result[key] == pytest.approx(value, rel=1e-12), key


def allocated(daemon):
    return daemon.call("status")["memory"]["allocated_bytes"]


def test_numpy_itself_gives_reference_values():
    links = nersc.read(DATA / "tiny.3x3.nersc")[1]
    (entry, *_) = [e for e in VALUES if e["quantity"] == "clover_operator_logdet"]
    operator = Clover(links, entry["params"]["m0"], entry["params"]["csw"])
    basis = np.eye(32 * 12).reshape(-1, *links.shape[:4], 4, 3)
    dense = np.array([operator.dirac(vector + 0j).ravel() for vector in basis])
    assert np.linalg.slogdet(dense)[1] == pytest.approx(entry["value"], rel=entry["rel_tol"])


# Fields and their files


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


# Forces and momenta


def force_group(entry):
    return entry["config"], *(entry["params"].get(key) for key in ("action", "beta", "m0", "csw"))


FORCES = [e for e in VALUES if e["quantity"].startswith(("gauge_force", "clover_logdet_force"))]


@pytest.mark.parametrize("group", dict.fromkeys(map(force_group, FORCES)), ids=str)
def test_reference_forces(hmcd, group):
    config, action, beta, mass, csw = group
    ensemble = quenched(lattice=nersc.read(DATA / config)[1].shape[3::-1], start="hot")
    if action:
        ensemble["gauge"] = {"action": action, "beta": beta}
    else:
        ensemble["quarks"] = [{"name": "q", "mass": mass, "csw": csw}]
    daemons = Daemons(hmcd, ensemble, SMALL_GRIDS)
    daemons.call("gauge.load", file=str(DATA / config), into="u")
    if not action:
        daemons.call("md.begin")
    term = "gauge" if action else "q.logdet"
    result = daemons.call("force.compute", term=term, into="f", gauge="u")
    force = daemons.get("f")
    for entry in (entry for entry in FORCES if force_group(entry) == group):
        params = entry["params"]
        if entry["quantity"].endswith("norm2"):
            assert result["norm2"] == pytest.approx(entry["value"], rel=entry["rel_tol"])
        else:
            link = force[(*params["link_site"][::-1], params["link_mu"])]
            assert distance(link, from_pairs(entry["value"])) <= entry["rel_tol"]


def test_gauge_force(daemons):
    for gauge, links in (("links", LINKS), ("u", other_links(daemons))):
        result = daemons.call("force.compute", term="gauge", into="f", gauge=gauge)
        expected = gauge_force(links, **GAUGE)
        assert daemons.describe("f") == ("matrix", "both", 64)
        assert distance(daemons.get("f"), expected) < 1e-14
        assert_norms(result, expected)


def test_apply_u(daemons):
    force, links = daemons.random("f", "matrix"), other_links(daemons)
    daemons.call("force.apply_u", force="f")
    daemons.call("force.apply_u", force="f", gauge="u")
    assert distance(daemons.get("f"), links @ LINKS @ force) < 1e-14


def test_momentum_update_and_action(daemons):
    force = daemons.random("f", "matrix")
    kinetic = daemons.call("md.begin")["kinetic"]
    assert daemons.call("momentum.action")["action"] == kinetic
    before = daemons.get("momentum")
    assert distance(ta(before), before) < 1e-15

    assert_norms(daemons.call("momentum.update", force="f", coeff=-0.3), ta(force))
    after = before - 0.3 * ta(force)
    assert distance(daemons.get("momentum"), after) < 1e-15
    assert np.array_equal(daemons.get("f"), force)
    action = np.vdot(after, after).real / 2 - 4 * after[..., 0, 0].size
    assert daemons.call("momentum.action")["action"] == pytest.approx(action, rel=1e-12)

    daemons.call("momentum.update", force="momentum", coeff=2, label="scale")
    assert distance(daemons.get("momentum"), 3 * after) < 1e-15


def test_compute_and_update_are_a_kick(daemons):
    daemons.call("md.begin")
    daemons.call("md.drift", dt=0.05)
    kicked = daemons.call("md.kick", dt=0.1)["terms"]
    momentum = daemons.get("momentum")
    daemons.call("md.end", decision="discard")

    daemons.call("md.begin")
    daemons.call("md.drift", dt=0.05)
    for term in TERMS:
        computed = daemons.call("force.compute", term=term, into=term)
        updated = daemons.call("momentum.update", force=term, coeff=0.1)
        for key in ("l1", "l2", "norm2", "rms"):
            assert computed[key] == updated[key] == kicked[term][key], (term, key)
    assert np.array_equal(daemons.get("momentum"), momentum)

    result = daemons.call("force.compute", term="light", into="sum")
    expected = daemons.get("light.logdet") + daemons.get("light.0")
    assert distance(daemons.get("sum"), expected) < 1e-14
    assert_norms(result, expected)


def test_forces_are_derivatives_of_the_actions(small):
    small.call("md.begin")
    momentum, slopes = small.get("momentum"), {}
    for term in TERMS:
        small.call("force.compute", term=term, into="f")
        slopes[term] = -np.vdot(momentum, small.get("f")).real
    small.call("md.drift", dt=1e-4)
    ahead = small.call("md.energy")["terms"]
    small.call("md.drift", dt=-2e-4)
    behind = small.call("md.energy")["terms"]
    for term in TERMS:
        assert (ahead[term] - behind[term]) / 2e-4 == pytest.approx(slopes[term], rel=1e-5)


def test_updates_are_logged_under_their_labels(hmcd):
    daemons = Daemons(hmcd, quenched(), SMALL_GRIDS)
    norms = force_norms(ta(daemons.random("mine", "matrix")))
    daemons.call("md.begin")
    daemons.call("momentum.update", force="mine", coeff=9, label="discarded")
    daemons.call("md.end", decision="discard")

    daemons.call("md.begin")
    daemons.call("force.compute", term="gauge", into="unlogged")
    daemons.call("momentum.update", force="mine", coeff=0.01, step=1)
    daemons.call("md.kick", dt=0.02, step=2)
    daemons.call("momentum.update", force="mine", coeff=0.03, label="gauge")
    for step, word in ((3, "repeat"), (5, "gap")):
        update = {"force": "mine", "coeff": 1, "step": step}
        assert_names(daemons.refusals(WRONG_STATE, "momentum.update", **update), word)
    daemons.call("momentum.update", force="mine", coeff=0.04, label="extra", step=4)
    daemons.call("momentum.update", force="mine", coeff=-0.05, label="extra")
    record = daemons.call("md.end", decision="accept", step=6)
    stats = daemons.call("forces.stats")["terms"]

    counts = {"gauge": 2, "mine": 1, "extra": 2}
    assert {name: term["count"] for name, term in record["terms"].items()} == counts
    assert {name: stats[name]["count"] for name in counts} == counts and "unlogged" not in stats
    assert stats["extra"]["dt"] == -0.05
    for key in ("l1", "l2"):
        logged = [stats["extra"][key], record["terms"]["extra"][f"{key}_max"]]
        assert logged == pytest.approx([norms[key]] * 2, rel=1e-12)

    whole, split = (stored_chain(daemon.dir) for daemon in daemons.all)
    assert whole == split and daemons.all[0].history == [record]
    rows = [line.split("\t") for line in whole["forces"].splitlines()[1:]]
    assert [(row[0], float(row[3]), row[4]) for row in rows] == [
        (label, dt, "1")
        for label, dt in zip(
            "mine gauge gauge extra extra".split(), (0.01, 0.02, 0.03, 0.04, -0.05)
        )
    ]
    assert list(map(float, rows[0][1:3])) == pytest.approx([norms["l1"], norms["l2"]], rel=1e-6)

    # The labels belong to that trajectory, and do not stand in the way of a restart.
    daemons.all[0].stop()
    resumed = hmcd.run(quenched(), 2, dir=daemons.all[0].dir.name)
    daemons.all[1].call("hmc.run", until=2)
    assert stored_chain(resumed.dir) == stored_chain(daemons.all[1].dir)
    assert list(resumed.history[1]["terms"]) == ["gauge"]


def test_sigma_trace(daemons):
    expected = clover(**LIGHT).sigma_trace()
    daemons.call("clover.sigma_trace", quark="light", into="t")
    assert daemons.describe("t") == ("tensor", "both", 64)
    assert distance(daemons.get("t"), expected) < 1e-13
    for parity in PARITIES[::-1]:
        daemons.call("clover.sigma_trace", quark="light", parity=parity, coeff=-2.5, into="t")
        assert distance(daemons.get("t"), -2.5 * on_parity(expected, parity)) < 1e-13

    expected = Clover(other_links(daemons), -0.1, 1.7).sigma_trace()
    daemons.call("clover.sigma_trace", quark={"mass": -0.1, "csw": 1.7}, gauge="u", into="t")
    assert distance(daemons.get("t"), expected) < 1e-13
    daemons.random("narrow", "tensor", precision=32)
    daemons.call("clover.sigma_trace", quark={"mass": -0.1, "csw": 1.7}, gauge="u", into="narrow")
    assert distance(daemons.get("narrow"), expected) < TOLERANCES[32]
    daemons.call("clover.sigma_trace", quark=WILSON, into="t")
    assert abs(daemons.get("t")).max() < 1e-15


# Operators and solves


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


# The chain, memory and refusals


def run_every_job(daemon):
    heavy = {"quark": WILSON, "in": "b"}
    for method, params in (
        ("field.create", {"name": "b", "fill": {"gaussian": 7}}),
        ("field.create", {"name": "e", "parity": "even", "fill": {"gaussian": 7}}),
        ("force.compute", {"term": "gauge", "into": "f"}),
        ("force.apply_u", {"force": "f"}),
        ("field.save", {"name": "links", "file": "links.npy"}),
        ("field.load", {"name": "u", "file": "links.npy"}),
        ("clover.sigma_trace", {"quark": "light", "into": "t"}),
        ("solve", {"quark": "light", "in": "e", "out": ["s"], "shifts": [1]}),
        ("solve", {**heavy, "out": "x", "gauge": "u"}),
        ("operator.apply", {**heavy, "op": "dirac", "out": "r"}),
        ("blas.caxpy", {"a": [[1]], "x": "links", "y": "f"}),
        ("blas.dot", {"x": ["b", "x"], "y": "r"}),
    ):
        daemon.call(method, **params)


def test_field_jobs_leave_the_chain_alone(hmcd):
    def chain(dir, between, **options):
        daemon = hmcd.serve(two_flavour(), dir=dir, **options)
        between(daemon)
        daemon.call("hmc.run", until=1)
        between(daemon)
        daemon.call("md.begin")
        for method in ("md.kick", "md.drift", "md.kick"):
            between(daemon)
            daemon.call(method, dt=0.01)
        daemon.call("md.end")
        daemon.call("hmc.run", until=3)
        return stored_chain(daemon.dir)

    def meddle(daemon):
        run_every_job(daemon)
        if daemon.call("status")["open"]:
            daemon.call("force.compute", term="light", into="f")
            daemon.call("gauge.load", file=str(start), into="u")
            daemon.call("force.compute", term="light", into="f", gauge="u")
            daemon.call("momentum.action")

    start = hmcd.folder / "start.nersc"
    hmcd.serve(quenched(seed=8), dir="other").call("gauge.save", file=str(start))
    meddled, plain = chain("meddled", meddle, grid=(1, 1, 2, 1)), chain("plain", lambda _: None)
    for key in ("checksum", "dh"):
        assert [r[key] for r in meddled["history"]] == [r[key] for r in plain["history"]]
    assert meddled["forces"] == plain["forces"]
    # The solves of force.compute are part of what the open trajectory cost, and nothing else is.
    spent = [run["history"][1]["terms"]["light.0"].pop("iterations") for run in (meddled, plain)]
    assert spent[0] > spent[1]
    assert meddled == plain


def test_memory_returns(hmcd):
    daemon = hmcd.serve(two_flavour(), grid=(2, 1, 1, 1))
    before = allocated(daemon)
    size = daemon.call("field.create", name="b", kind="tensor")["bytes"]
    assert allocated(daemon) >= before + size
    for _ in range(2):
        run_every_job(daemon)
    for name in set(daemon.call("field.list")["fields"]) - {"links"}:
        assert daemon.call("field.free", name=name) == {}
    assert allocated(daemon) == before


def test_the_number_of_fields_is_limited_as_documented(hmcd):
    page = (ROOT / "docs" / "protocol.md").read_text()
    limit = re.search(r"\| Named fields \| (\d+)", page)[1]
    daemons = Daemons(hmcd, quenched(lattice=[2, 2, 2, 2]), GRIDS[:1])
    (daemon,) = daemons.all
    for i in range(int(limit) - 1):
        daemons.call("field.create", name=f"f{i}")
    update = {"a": [[1, 1]], "x": "f0", "y": ["f1", "f2"], "w": ["last", "extra"]}
    assert limit in daemon.refusal(WRONG_STATE, "blas.caxpyz", **update)
    assert "last" not in daemons.names()
    for _ in range(2):
        daemons.call("field.create", name="last")
    assert limit in daemon.refusal(WRONG_STATE, "field.create", name="extra")


@pytest.mark.skipif(BACKEND == "cuda", reason="a process limit does not bound a GPU's memory")
@pytest.mark.parametrize("grid", SMALL_GRIDS)
def test_a_field_that_cannot_fit(hmcd, grid):
    daemon = hmcd.serve(quenched(lattice=[12, 12, 12, 12], start="cold"), grid=grid)
    size = daemon.call("field.create", name="old", kind="tensor", fill={"gaussian": 1})["bytes"]
    norm = daemon.call("field.dot", a="old", b="old")

    # Only one rank runs short, and the others must learn of it.
    pid = max(daemon.ranks())
    used = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.prlimit(pid, resource.RLIMIT_AS)
    resource.prlimit(pid, resource.RLIMIT_AS, (used + 3 * size // 2, limits[1]))
    fields, memory = daemon.call("field.list"), allocated(daemon)
    names = [f"big{i}" for i in range(20)]
    update = {"a": [[1] * 20], "x": "old", "y": ["old"] * 20, "w": names}
    assert re.search(r"big\d+.*memory", daemon.refusal(SYSTEM, "blas.caxpyz", **update))
    assert (daemon.call("field.list"), allocated(daemon)) == (fields, memory)

    replies = ((name, daemon.reply("field.create", name=name, kind="tensor")) for name in names)
    name, error = next((name, reply["error"]) for name, reply in replies if "error" in reply)
    assert error["code"] == SYSTEM and re.search(f"{name}.*memory", error["message"])
    assert name not in daemon.call("field.list")["fields"]
    assert "old" in daemon.refusal(SYSTEM, "field.create", name="old", kind="tensor")

    resource.prlimit(pid, resource.RLIMIT_AS, limits)
    assert daemon.call("field.dot", a="old", b="old") == norm
    daemon.call("field.create", name=name, kind="tensor")
    daemon.stop()


def fill_memory(daemon):
    """The first refusal of ever more fields."""
    replies = (daemon.reply("field.create", name=f"f{i}", kind="tensor") for i in range(4096))
    error = next(reply["error"] for reply in replies if "error" in reply)
    assert error["code"] == SYSTEM and "memory" in error["message"]
    return error["message"]


def test_fields_cannot_exceed_the_memory_or_starve_a_checkpoint(hmcd):
    if BACKEND == "cpu" and os.sysconf("SC_PHYS_PAGES") * resource.getpagesize() > 500e9:
        pytest.skip("4096 of these fields would fit")
    if BACKEND == "cuda" and "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("other tests need the GPU's memory")
    # The fields are zero, so on a CPU they are granted but never written.
    daemon = hmcd.serve(quenched(lattice=[20, 20, 20, 20], start="cold"))
    assert "GB free" in fill_memory(daemon)
    daemon.call("gauge.save", file="links.openqcd", format="openqcd")
    daemon.stop()


def test_a_gauge_field_may_hide_the_momenta_until_it_is_freed(hmcd):
    daemon = hmcd.serve(quenched())
    daemon.call("gauge.save", file="u")
    daemon.call("gauge.load", file="u", into="momentum")
    assert daemon.call("measure.gauge", gauge="momentum") == daemon.call("measure.gauge")
    daemon.call("field.free", name="momentum")
    assert "chain" in daemon.refusal(INVALID_PARAMS, "field.free", name="momentum")


def point(**changes):
    return {"point": {"site": [0, 0, 0, 0], "spin": 0, "colour": 0, **changes}}


APPLY = {"op": "dirac", "quark": "light", "in": "psi", "out": "new"}
SOLVE = {"quark": "light", "in": "psi", "out": "new"}
SHIFTED = {"quark": "light", "in": "half", "out": ["new", "next"], "shifts": [0, 1]}
# The method, its parameters, and the field or key that the message must name.
REFUSALS = [
    ("field.create", {"name": "links", "kind": "matrix"}, "links"),
    ("field.create", {"name": "momentum", "kind": "matrix"}, "momentum"),
    ("field.create", {"name": ""}, "name"),
    ("field.create", {"name": "psi", "kind": "vector"}, "kind"),
    ("field.create", {"name": "psi", "precision": 48}, "precision"),
    ("field.create", {"name": "psi", "quark": "absent"}, "absent"),
    ("field.create", {"name": "psi", "fill": "ones"}, "fill"),
    ("field.create", {"name": "psi", "fill": {"gaussian": 1, **point()}}, "fill"),
    ("field.create", {"name": "psi", "fill": point(site=[2, 0, 0, 0])}, "site"),
    ("field.create", {"name": "psi", "fill": point(spin=4)}, "spin"),
    ("field.create", {"name": "psi", "fill": point(colour=3)}, "colour"),
    ("field.create", {"name": "psi", "fill": point(), "parity": "odd"}, "(site|parity)"),
    ("field.create", {"name": "psi", "fill": point(), "kind": "matrix"}, "(point|fill)"),
    ("field.load", {"name": "links", "file": "matrix.npy"}, "links"),
    ("field.load", {"name": "psi", "file": "matrix.npy", "kind": "tensor"}, "(kind|tensor)"),
    ("field.load", {"name": "psi", "file": "absent.npy"}, "absent.npy"),
    ("field.save", {"name": "absent", "file": "f.npy"}, "absent"),
    ("field.free", {"name": "absent"}, "absent"),
    ("field.free", {"name": "links"}, "links"),
    ("field.free", {"name": "momentum"}, "momentum"),
    ("field.dot", {"a": "psi", "b": "square"}, "square"),
    ("field.dot", {"a": "psi", "b": "absent"}, "absent"),
    ("force.compute", {"term": "absent", "into": "new"}, "absent"),
    ("force.compute", {"term": "gauge", "into": "psi"}, "psi"),
    ("force.compute", {"term": "gauge", "into": "narrow"}, "narrow"),
    ("force.compute", {"term": "gauge", "into": "links"}, "links"),
    ("force.compute", {"term": "gauge", "into": "momentum"}, "momentum"),
    ("force.compute", {"term": "gauge", "into": "copy", "gauge": "copy"}, "copy"),
    ("force.compute", {"term": "gauge", "into": "new", "gauge": "planes"}, "planes"),
    ("force.compute", {"term": "gauge", "into": "new", "gauge": "square"}, "square"),
    ("force.apply_u", {"force": "absent"}, "absent"),
    ("force.apply_u", {"force": "planes"}, "planes"),
    ("force.apply_u", {"force": "links"}, "links"),
    ("force.apply_u", {"force": "momentum"}, "momentum"),
    ("force.apply_u", {"force": "copy", "gauge": "copy"}, "copy"),
    ("momentum.update", {"force": "absent", "coeff": 1}, "absent"),
    ("momentum.update", {"force": "psi", "coeff": 1}, "psi"),
    ("momentum.update", {"force": "narrow", "coeff": 1}, "narrow"),
    ("momentum.update", {"force": "square", "coeff": 1, "label": "a\tb"}, "label"),
    ("clover.sigma_trace", {"quark": "light", "into": "square"}, "square"),
    ("clover.sigma_trace", {"quark": "absent", "into": "new"}, "absent"),
    ("operator.apply", {**APPLY, "op": "laplace"}, "op"),
    ("operator.apply", {**APPLY, "in": "absent"}, "absent"),
    ("operator.apply", {**APPLY, "in": "square"}, "square"),
    ("operator.apply", {**APPLY, "out": "psi"}, "psi"),
    ("operator.apply", {**APPLY, "out": "half"}, "half"),
    ("operator.apply", {**APPLY, "out": "single"}, "single"),
    ("operator.apply", {**APPLY, "op": "schur"}, "psi"),
    ("operator.apply", {**APPLY, "op": "schur", "in": "rest"}, "rest"),
    ("operator.apply", {**APPLY, "op": "schur", "in": "half", "out": "rest"}, "rest"),
    ("operator.apply", {**APPLY, "gauge": "narrow"}, "narrow"),
    ("solve", {**SOLVE, "in": "planes"}, "planes"),
    ("solve", {**SOLVE, "out": "psi"}, "psi"),
    ("solve", {**SOLVE, "out": "single"}, "single"),
    ("solve", {**SOLVE, "out": ["new", "next"]}, "out"),
    ("solve", {**SOLVE, "tolerance": 0}, "tolerance"),
    ("solve", {**SOLVE, "solver": "guess"}, "solver"),
    ("solve", {**SHIFTED, "in": "psi"}, "psi"),
    ("solve", {**SHIFTED, "shifts": [1]}, "(out|shifts)"),
    ("solve", {**SHIFTED, "shifts": [1, -1]}, "shifts"),
    ("solve", {**SHIFTED, "out": ["new", "new"]}, "new"),
    ("solve", {**SHIFTED, "out": ["new", "square"]}, "square"),
    ("measure.gauge", {"gauge": "psi"}, "psi"),
    ("gauge.save", {"gauge": "square", "file": "f.nersc"}, "square"),
]


@pytest.mark.parametrize(
    ("method", "params", "culprit"), REFUSALS, ids=[f"{row[0]}-{row[2]}" for row in REFUSALS]
)
def test_refusals_name_the_culprit_and_change_nothing(small, method, params, culprit):
    for name, *layout in (
        ("psi", "spinor"),
        ("half", "spinor", "even"),
        ("rest", "spinor", "odd"),
        ("single", "spinor", "both", 32),
        ("square", "matrix"),
        ("narrow", "matrix", "both", 32),
        ("planes", "tensor"),
    ):
        small.random(name, *layout)
    small.put("copy", small.get("links"))
    np.save(small.file.with_name("matrix.npy"), small.get("links"))
    small.call("md.begin")
    assert_names(small.refusals(INVALID_PARAMS, method, **params), culprit)


def test_jobs_that_need_an_open_trajectory(small):
    small.random("f", "matrix")
    for method, params in (
        ("force.compute", {"term": "light.0", "into": "new"}),
        ("momentum.update", {"force": "f", "coeff": 1}),
        ("momentum.action", {}),
        ("field.save", {"name": "momentum", "file": "p.npy"}),
    ):
        assert_names(small.refusals(WRONG_STATE, method, **params), "(md.begin|open)")
