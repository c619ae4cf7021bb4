"""Twisted-mass quarks against NumPy, with every solver, and in chains."""

import nersc
import numpy as np
import pytest
from field_support import assert_checked
from harness import DATA, INVALID_PARAMS, quenched, read_records
from numpy_lattice import GAMMA5, Clover, distance, on_parity

LIGHT = {"name": "light", "mass": -0.3, "csw": 1.4, "mu": 0.1}
HEAVY = {"name": "heavy", "mass": -0.3, "csw": 1.4, "mu": 0.5, "epsbar": 0.6}
SMALL = quenched(lattice=[4, 4, 4, 8], start={"file": str(DATA / "small.3x3.nersc")})
ROUGH = quenched(lattice=[2, 2, 2, 6], start={"file": str(DATA / "rough.nersc")})


def dirac(links, quark, psi, dagger=False):
    """A doublet has its flavours before the spin."""
    clover, mu = Clover(links, quark["mass"], quark["csw"]), -quark["mu"] if dagger else quark["mu"]
    if "epsbar" not in quark:
        return clover.dirac(psi, dagger) + 1j * mu * GAMMA5 @ psi
    up, down = psi[..., 0, :, :], psi[..., 1, :, :]
    rows = [(up, down, mu), (down, up, -mu)]
    flavours = [
        clover.dirac(a, dagger) + 1j * m * GAMMA5 @ a - quark["epsbar"] * b for a, b, m in rows
    ]
    return np.stack(flavours, axis=-3)


def site_of(quark):
    return (2, 4, 3) if "epsbar" in quark else (4, 3)


@pytest.fixture
def split(daemons_of):
    return daemons_of(SMALL, [(1, 1, 1, 1), (2, 1, 1, 2)])


@pytest.mark.parametrize("dagger", [False, True])
@pytest.mark.parametrize(
    "quark",
    [
        LIGHT,
        {**LIGHT, "mu": -0.002, "solver_precision": 16},
        {**LIGHT, "mu": 0.6, "solver_precision": 16},
        {**LIGHT, "csw": 0, "solver": "bicgstab"},
        {**LIGHT, "mu": -0.01, "solver": "multigrid"},
        HEAVY,
        {**HEAVY, "solver_precision": 16},
    ],
    ids=str,
)
def test_operator_and_solves(split, quark, dagger):
    links = nersc.read(DATA / "small.3x3.nersc")[1]
    b = split.noise(site=site_of(quark))
    split.put("b", b, quark=quark)
    split.call("operator.apply", op="dirac", quark=quark, in_="b", out="d", dagger=dagger)
    assert distance(split.get("d"), dirac(links, quark, b, dagger)) < 1e-14
    found = split.call("solve", quark=quark, in_="b", out="x", dagger=dagger, tolerance=1e-10)
    assert distance(dirac(links, quark, split.get("x"), dagger), b) < 1.01e-10
    # A solver that mistook the operator would still end in 64 bits, but slowly.
    plain = {**quark, "solver": "cg", "solver_precision": 32}
    usual = split.call("solve", quark=plain, in_="b", out="x", dagger=dagger, tolerance=1e-10)
    share = 0.3 if quark.get("solver") == "multigrid" else 1.2
    assert found["iterations"] <= share * usual["iterations"]


@pytest.mark.parametrize("solver", ["cg", "multigrid"])
def test_a_shift_is_added_to_the_square(split, solver):
    quark, b = {**LIGHT, "solver": solver}, split.random("b", parity="even")
    split.call("solve", quark=quark, in_="b", out=["x", "y"], shifts=[1e-4, 0.3], tolerance=1e-10)
    for name, shift in (("x", 1e-4), ("y", 0.3)):
        split.call("operator.apply", op="schur", quark=quark, in_=name, out="s")
        split.call("operator.apply", op="schur", quark=quark, in_="s", out="k", dagger=True)
        assert distance(on_parity(split.get("k") + shift * split.get(name), "even"), b) < 2e-10


def test_the_coarse_operator_has_the_twist(split):
    split.call("multigrid.setup", quark=LIGHT, block=[2, 2, 2, 2], vectors=4)
    split.call("field.create", name="c", kind="coarse", level=1, fill={"gaussian": 1})
    split.call("multigrid.prolong", in_="c", out="f")
    split.call("operator.apply", op="dirac", quark=LIGHT, in_="f", out="g")
    split.call("multigrid.restrict", in_="g", out="expected")
    split.call("multigrid.apply", in_="c", out="found")
    assert distance(split.get("found"), split.get("expected")) < 1e-4
    split.call("multigrid.free")


def dense(quark):
    links, shape = nersc.read(DATA / "rough.nersc")[1], (6, 2, 2, 2, *site_of(quark))
    clover = Clover(links, quark["mass"], quark["csw"])
    plain = np.array(
        [clover.dirac(column.reshape(6, 2, 2, 2, 4, 3)).ravel() for column in np.eye(576)]
    ).T
    gamma5 = np.kron(np.kron(np.eye(48), GAMMA5), np.eye(3))
    twist = 1j * quark["mu"] * gamma5
    if len(shape) == 6:
        return plain + twist, gamma5
    mixing = -quark["epsbar"] * np.eye(576)
    return np.block([[plain + twist, mixing], [mixing, plain - twist]]), gamma5


def test_the_sign_of_a_doublet_and_the_twisted_condensate(hmcd):
    daemon, signs = hmcd.serve(ROUGH), set()
    for mass, mu, epsbar in [
        (-0.8, 0.05, 0.2),
        (-0.5, 0.05, 0.2),
        (-0.95, 0.2, 0.1),
        (-0.7, 0.3, -0.45),
    ]:
        quark = {"mass": mass, "csw": 1.5, "mu": mu, "epsbar": epsbar}
        sign = daemon.call("measure.sign", quark=quark)["sign"]
        assert sign == pytest.approx(np.linalg.slogdet(dense(quark)[0])[0])
        signs.add(sign)
    assert signs == {1, -1}
    found = daemon.call("measure.condensate", quark=HEAVY, sources=30)
    exact = np.trace(np.linalg.inv(dense(HEAVY)[0])).real / 48
    assert abs(found["condensate"] - exact) < 4 * found["error"] < exact / 20
    matrix, gamma5 = dense({**LIGHT, "mu": 0.5})
    found = daemon.call("measure.condensate", quark={**LIGHT, "mu": 0.5}, sources=100)
    exact = -np.trace(gamma5 @ np.linalg.inv(matrix)).imag / 48
    assert found["twisted_condensate"] == pytest.approx(exact, rel=0.05)


def test_a_chain_with_multigrid_has_the_forces_and_the_dh_of_cg(hmcd):
    file = SMALL | {"tolerance": {"force": 1e-10, "action": 1e-12}}
    records = {}
    for solver in ("cg", "multigrid"):
        light = {**LIGHT, "mu": -0.02, "hasenbusch": [0.03, 0.5], "solver": solver}
        light |= {"multigrid_below": 0.1}
        records[solver] = hmcd.run(file | {"quarks": [light]}, 1, dir=solver).history[0]
    assert records["multigrid"]["dh"] == pytest.approx(records["cg"]["dh"], abs=1e-6)
    assert records["multigrid"]["multigrid"]["light"]["fallbacks"] == 0
    iterations = {
        solver: record["terms"]["light.0"]["iterations"] for solver, record in records.items()
    }
    assert iterations["multigrid"] < iterations["cg"] / 2


def test_a_chain_of_2_1_1_flavours_is_checked_weighed_and_tuned(hmcd):
    heavy = {**HEAVY, "hasenbusch": [1.0], "rational": {"degree": 5, "range": [0.3, 9]}}
    quarks = [{**LIGHT, "hasenbusch": [0.5], "chronological": 2}, heavy]
    file = ROUGH | {
        "quarks": quarks,
        "save": {"every": 1},
        "tolerance": {"force": 1e-12, "action": 1e-13},
    }
    daemon = hmcd.serve(file)
    terms = [f"{name}.{term}" for name in ("light", "heavy") for term in ("logdet", 0, 1)]
    assert_checked(daemon.call("hmc.check"), ["gauge", *terms])
    daemon.call("hmc.run", until=1)
    (line,) = read_records(daemon.dir / "measurements.jsonl")
    assert list(line["sign"]) == list(line["reweighting"]) == ["heavy"]
    assert daemon.call("hmc.tune", trials=2)["settings"]
    assert "epsbar" in daemon.refusal(INVALID_PARAMS, "multigrid.setup", quark="heavy")


@pytest.mark.parametrize(
    ("quark", "cause"),
    [
        ({**LIGHT, "flavours": 1}, '"mu" is for doublets'),
        ({**HEAVY, "flavours": 3}, '"epsbar" is for doublets'),
        ({**HEAVY, "solver": "multigrid"}, "multigrid does not serve a doublet"),
        ({**HEAVY, "solver": "bicgstab"}, "bicgstab does not serve a doublet"),
        ({**HEAVY, "multigrid_below": 0.1}, "multigrid does not serve a doublet"),
        (
            {**LIGHT, "rational": {"degree": 3, "range": [0.5, 8]}},
            '"rational" is for a doublet with "epsbar"',
        ),
    ],
)
def test_refusals(check, quark, cause):
    assert cause in check(quenched(quarks=[quark]), status=2)
