"""The hierarchy of multigrid.setup against plain NumPy, on one rank and split."""

import itertools
import json

import numpy as np
import pytest
from harness import DATA, INVALID_PARAMS, NUMERICAL, WRONG_STATE, quenched, without_timings
from numpy_lattice import Clover, Daemons, distance, gaussian, on_parity, stored

QUARK = {"mass": -0.3, "csw": 1.2}
# On the split grid, the coarse lattices have local extents of 1 and 3.
LATTICE, GRIDS = [4, 2, 4, 12], [(1, 1, 1, 1), (2, 1, 1, 2)]
PLAN = {"vectors": 3, "block": [2, 1, 1, 2], "coarse_vectors": 4, "coarse_block": [1, 1, 2, 3]}
SHAPES = [(12, 4, 2, 4, 4, 3), (6, 4, 2, 2, 2, 3), (2, 2, 2, 2, 2, 4)]
BLOCKS = [PLAN["block"], PLAN["coarse_block"]]


@pytest.fixture(scope="module")
def started_hot(module_hmcd):
    return Daemons(module_hmcd, quenched(lattice=LATTICE), GRIDS)


@pytest.fixture
def hot(started_hot):
    started_hot.reset().call("multigrid.setup", quark=QUARK, **PLAN)
    return started_hot


def through(daemons, method, array, **options):
    daemons.put("in", array, **options)
    daemons.call(method, in_="in", out="out")
    result = daemons.get("out")
    daemons.call("field.free", name="in")
    daemons.call("field.free", name="out")
    return result


class Transfer:
    """V(x, chirality, component, v), read off by prolonging each vector on all blocks at once."""

    def __init__(self, daemons, level):
        self.fine, self.coarse, self.block = *SHAPES[level : level + 2], BLOCKS[level][::-1]
        units = np.eye(self.coarse[-1]) * np.ones((*self.coarse, 1), complex)
        vectors = [
            through(daemons, "multigrid.prolong", unit) for unit in np.moveaxis(units, -1, 0)
        ]
        self.v = np.stack([self.blocked(vector) for vector in vectors], axis=-1)

    def blocked(self, field):
        return field.reshape(*itertools.chain(*zip(self.coarse, self.block)), 2, -1)

    def prolong(self, coarse):
        return np.einsum("TtZzYyXxckv,TZYXcv->TtZzYyXxck", self.v, coarse).reshape(self.fine)

    def restrict(self, fine):
        return np.einsum("TtZzYyXxckv,TtZzYyXxck->TZYXcv", self.v.conj(), self.blocked(fine))


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize(("precision", "tolerance"), [(64, 1e-15), (32, 3e-7)])
def test_transfers(hot, level, precision, tolerance):
    numpy = Transfer(hot, level)
    fine, coarse = (stored(gaussian(hot.rng, *s), precision) for s in SHAPES[level : level + 2])
    assert distance(numpy.restrict(numpy.prolong(coarse)), coarse) < 3e-7
    for parity in ("both", "even", "odd"):
        options = {"parity": parity, "precision": precision}
        restricted = through(hot, "multigrid.restrict", fine, **options)
        assert distance(restricted, numpy.restrict(on_parity(fine, parity))) < tolerance
        prolonged = through(hot, "multigrid.prolong", coarse, **options)
        assert distance(prolonged, numpy.prolong(on_parity(coarse, parity))) < tolerance


@pytest.mark.parametrize(("method", "level", "step"), [("prolong", 1, -1), ("restrict", 0, 1)])
def test_an_output_of_one_parity_is_that_part_of_the_whole(hot, method, level, step):
    source = gaussian(hot.rng, *SHAPES[level])
    whole = through(hot, f"multigrid.{method}", source)
    for parity in ("even", "odd"):
        hot.put("out", np.ones(SHAPES[level + step], complex), parity=parity)
        assert np.array_equal(through(hot, f"multigrid.{method}", source), on_parity(whole, parity))


def test_coarse_operators_are_galerkin_and_gamma5_hermitian(hot):
    operator, transfers = Clover(hot.get("links"), **QUARK), [Transfer(hot, 0), Transfer(hot, 1)]
    gamma5 = np.array([[1], [-1]])

    def galerkin(level, field):
        if level == 0:
            return operator.dirac(field)
        transfer = transfers[level - 1]
        return transfer.restrict(galerkin(level - 1, transfer.prolong(field)))

    for level in (1, 2):
        a, b = gaussian(hot.rng, 2, *SHAPES[level])
        da, db = (through(hot, "multigrid.apply", field) for field in (a, b))
        assert distance(da, galerkin(level, a)) < 1e-6
        asymmetry = np.vdot(b, gamma5 * da) - np.vdot(gamma5 * db, a)
        assert abs(asymmetry) < 1e-7 * np.linalg.norm(b) * np.linalg.norm(da)
        odd = through(hot, "multigrid.apply", a, parity="odd", precision=32)
        assert distance(odd, galerkin(level, on_parity(a, "odd"))) < 1e-6


def test_coarse_fields_are_fields_like_any_other(hot):
    made = hot.call("field.create", name="a", kind="coarse", fill={"gaussian": 4})
    assert (made["level"], made["lattice"], made["vectors"]) == (1, [2, 2, 4, 6], 3)
    a = hot.get("a")
    assert np.mean(abs(a) ** 2) == pytest.approx(1, abs=0.15) and len(np.unique(a)) == a.size
    point = {"site": [1, 0, 3, 4], "spin": 1, "colour": 2}
    hot.call("field.create", name="b", kind="coarse", precision=32, fill={"point": point})
    hot.call("multigrid.free")  # The fields outlast their hierarchy.
    hot.call("blas.caxpy", a=[[2]], x=["b"], y=["a"])
    a[4, 3, 0, 1, 1, 2] += 2
    assert np.array_equal(hot.get("a"), a)
    assert hot.call("field.dot", a="a", b="a")["dot"][0] == pytest.approx(np.sum(abs(a) ** 2))
    for method, job in [
        ("multigrid.prolong", {"in_": "a", "out": "x"}),
        ("field.create", {"name": "c", "kind": "coarse"}),
    ]:
        assert all("multigrid.setup" in text for text in hot.refusals(WRONG_STATE, method, **job))


def test_solves_use_the_hierarchy_or_one_of_their_own(hot):
    b, operator = hot.random("b"), Clover(hot.get("links"), **QUARK)
    job = {"in_": "b", "out": "x", "solver": "multigrid", "tolerance": 1e-11}
    for dagger in (False, True):
        result = hot.call("solve", quark=QUARK, dagger=dagger, **job)
        assert distance(operator.dirac(hot.get("x"), dagger), b) < 1.001e-11
        assert result["multigrid"]["setups"] == 0
        assert result["multigrid"]["iterations"] == result["iterations"]
    hot.call("field.create", name="c", kind="coarse", level=2, fill={"gaussian": 1})
    before = through(hot, "multigrid.prolong", hot.get("c"))
    other = {**QUARK, "mass": 0.5}
    alone = without_timings(hot.call("solve", quark=other, **job)), hot.get("x").tobytes()
    assert np.array_equal(through(hot, "multigrid.prolong", hot.get("c")), before)
    hot.call("multigrid.setup", quark=other)
    kept = without_timings(hot.call("solve", quark=other, **job)), hot.get("x").tobytes()
    assert (alone[0]["multigrid"].pop("setups"), kept[0]["multigrid"].pop("setups")) == (1, 0)
    assert alone == kept


@pytest.mark.parametrize("links", ["hot", "cold"])
@pytest.mark.parametrize("mass", [0, 3, 1e4])
def test_any_mass_gives_an_orthonormal_basis_that_solves(hot, links, mass):
    hot.put("u", hot.get("links") if links == "hot" else np.eye(3) + 0 * hot.get("links"))
    job = {"quark": {"mass": mass, "csw": 0}, "gauge": "u"}
    # These vectors span the whole block, so P R = 1 too.
    hot.call("multigrid.setup", vectors=12, block=[1, 1, 1, 2], **job)
    fine = hot.random("b")
    again = through(hot, "multigrid.prolong", through(hot, "multigrid.restrict", fine))
    assert distance(again, fine) < 1e-6
    counts = hot.call("solve", in_="b", out="x", solver="multigrid", **job)["multigrid"]
    assert counts["iterations"] < 10 and counts["rescues"] == 0


@pytest.mark.parametrize("mass", [0, 1e3, 1e4])
def test_a_middle_level_may_have_more_vectors_than_it_inherits(hot, mass):
    quark = {"mass": mass, "csw": 1.8}
    hot.call("multigrid.setup", quark=quark, **{**PLAN, "vectors": 2, "coarse_vectors": 12})
    hot.random("b")
    assert hot.call("solve", in_="b", out="x", solver="multigrid", quark=quark)["residual"] < 1e-9


def test_the_basis_depends_on_the_present_links_alone(hot):
    def basis():
        return through(hot, "multigrid.prolong", np.ones(SHAPES[1], complex))

    hot.call("md.begin")
    hot.call("md.drift", dt=0.3)
    moved = basis()
    hot.call("multigrid.setup", quark=QUARK, **PLAN)
    assert np.array_equal(basis(), moved)
    hot.refusals(NUMERICAL, "multigrid.setup", quark={"mass": -4, "csw": 0})
    assert np.array_equal(basis(), moved)


def test_the_hierarchy_goes_with_its_gauge_field(hot):
    hot.put("u", hot.get("links"))
    hot.call("multigrid.setup", quark=QUARK, gauge="u", vectors=2)
    hot.random("b")
    hot.call("multigrid.restrict", in_="b", out="c")
    hot.call("blas.caxpy", a=[[1]], x=["links"], y=["u"])
    messages = hot.refusals(INVALID_PARAMS, "multigrid.restrict", in_="b", out="c")
    assert all('"u" is no gauge field' in message for message in messages)
    hot.call("field.free", name="u")
    hot.refusals(WRONG_STATE, "multigrid.restrict", in_="b", out="c")


@pytest.mark.parametrize(
    ("method", "job", "cause"),
    [
        ("multigrid.setup", {"vectors": 1}, "vectors: expected an integer from 2 to 32"),
        ("multigrid.setup", {"vectors": 7, "block": 1}, "only 6 components"),
        ("multigrid.setup", {"block": [2, 1, 2, 4]}, "block: 4 sites along t"),
        ("multigrid.setup", {"block": 2}, "along y"),
        ("multigrid.setup", {"block": 0.5}, "block: expected"),
        ("multigrid.setup", {"levels": 2, "coarse_vectors": 4}, "levels: "),
        ("multigrid.setup", {"quark": {"kind": "mobius", "mass": 1, "ls": 2, "m5": 1}}, "clover"),
        ("multigrid.prolong", {"in_": "spinor", "out": "x"}, "on level 1"),
        ("multigrid.prolong", {"in_": "last", "out": "spinor"}, "out: "),
        ("multigrid.restrict", {"in_": "last", "out": "x"}, "on level 1"),
        ("multigrid.restrict", {"in_": "links", "out": "x"}, "spinor"),
        ("multigrid.apply", {"in_": "spinor", "out": "x"}, "coarse"),
        ("field.dot", {"a": "last", "b": "spinor"}, "on level 2"),
        ("field.create", {"name": "x", "level": 1}, '"coarse"'),
        (
            "field.create",
            {"name": "x", "kind": "coarse", "fill": {"point": {"spin": 2}}},
            "outside",
        ),
        ("solve", {"quark": QUARK, "in_": "last", "out": "x"}, "must be a spinor"),
    ],
)
def test_refusals(hot, method, job, cause):
    hot.call("field.create", name="spinor")
    hot.call("field.create", name="last", kind="coarse", level=2)
    job = {"quark": QUARK, **job} if method == "multigrid.setup" else job
    assert all(cause in text for text in hot.refusals(INVALID_PARAMS, method, **job))
    hot.call("multigrid.prolong", in_="last", out="x")


PIONS = [
    entry
    for entry in json.loads((DATA / "values.json").read_text())
    if entry["quantity"] == "pion_correlator"
]


@pytest.mark.parametrize(
    ("config", "lattice"), [("small.3x3.nersc", [4, 4, 4, 8]), ("uneven.2row.nersc", [4, 6, 8, 12])]
)
def test_reference_pions(hmcd, config, lattice):
    daemon = hmcd.serve(quenched(lattice=lattice, start={"file": str(DATA / config)}))
    entries = [entry for entry in PIONS if entry["config"] == config]
    assert len(entries) == len(PIONS) / 2 == 3
    for entry in entries:
        p = entry["params"]
        stout = {"steps": p["stout_steps"], "rho": p["stout_rho"]}
        quark = {"mass": p["m0"], "csw": p["csw"], "stout": stout, "solver": "multigrid"}
        result = daemon.call("measure.pion", quark=quark, site=p["source_site"], tolerance=1e-11)
        assert result["correlator"] == pytest.approx(entry["value"], rel=entry["rel_tol"], abs=0)
        assert result["multigrid"]["iterations"] == result["iterations"] < 12 * 15


def test_a_coarse_field_is_refused_once_its_basis_is_gone(hmcd):
    daemon = hmcd.serve(quenched(lattice=LATTICE, warmup=1))
    daemon.call("multigrid.setup", quark=QUARK, **PLAN)

    def move(method, source, target):
        return daemon.reply(f"multigrid.{method}", out=target, **{"in": source})

    def is_stale(reply):
        return reply.get("error", {}).get("code") == WRONG_STATE and "stale" in str(reply)

    daemon.call("field.create", name="made", kind="coarse", fill={"gaussian": 1})
    daemon.call("field.create", name="zero", kind="coarse")
    daemon.call("field.create", name="fine", fill={"gaussian": 2})
    move("restrict", "fine", "restricted")
    daemon.call("blas.caxpyz", a=[[1]], x=["made"], y=["zero"], w=["sum"])
    daemon.call("field.save", name="made", file="made.npy")
    daemon.call("field.load", name="loaded", file="made.npy")
    old = ["made", "restricted", "sum", "loaded"]

    # None of these changes the links or the basis.
    daemon.call("hmc.check")
    daemon.call("multigrid.setup", quark=QUARK, **PLAN)
    assert all("result" in move("prolong", name, "out") for name in old)

    daemon.call("hmc.run", until=1)
    for method in ("prolong", "restrict", "apply"):
        assert all(is_stale(move(method, name, "new")) for name in old)
    move("restrict", "fine", "restricted")
    assert "result" in move("prolong", "restricted", "out")
    assert is_stale(daemon.reply("blas.caxpy", a=[[1]], x=["made"], y=["restricted"]))
    assert is_stale(daemon.reply("field.dot", a="made", b="restricted"))
    daemon.call("blas.caxpy", a=[[1]], x=["made"], y=["zero"])
    assert is_stale(move("prolong", "zero", "out"))

    daemon.call("multigrid.setup", quark={**QUARK, "mass": 0}, **PLAN)
    assert is_stale(move("prolong", "restricted", "out"))
