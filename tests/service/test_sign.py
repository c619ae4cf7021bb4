"""The sign of det D against dense matrices, as a job, on the chain's schedule and in the report."""

import shutil

import numpy as np
import pytest
from harness import DATA, INVALID_PARAMS, NUMERICAL, quenched, read_records, stored_chain
from numpy_lattice import Clover, Daemons
from numpy_mobius import mobius
from numpy_stout import smear
from report_support import numbers

ROUGH = quenched(lattice=[2, 2, 2, 6], start={"file": str(DATA / "rough.nersc")})
TILED = {**ROUGH["start"], "tile": True}
ONE = {"name": "s", "flavours": 1, "mass": 0.2, "csw": 1.0}


def dense(links, mass, csw):
    operator = Clover(links, mass, csw)
    shape = (*operator.extents, 4, 3)
    units = np.eye(np.prod(shape), dtype=complex).reshape(-1, *shape)
    return np.array([operator.dirac(unit).ravel() for unit in units]).T


def dense_sign(matrix):
    return round(np.linalg.slogdet(matrix)[0].real)


def zeros_of(massless):
    """Returns the masses at which the determinant vanishes, the heaviest first."""
    eigenvalues = np.linalg.eigvals(massless)
    return np.sort(-eigenvalues[abs(eigenvalues.imag) < 1e-8].real)[::-1]


@pytest.fixture(scope="module")
def rough(module_hmcd):
    return Daemons(module_hmcd, ROUGH, [(1, 1, 1, 1)])


def sign_at(daemons, mass, csw, **more):
    return daemons.call("measure.sign", quark={"mass": float(mass), "csw": csw, **more})["sign"]


def test_the_reference_values(rough):
    """The values come from a separate NumPy program."""
    assert [sign_at(rough, mass, 1.5) for mass in (-0.8, -1.1)] == [1, -1]


def test_a_scan_of_masses_across_real_eigenvalues(rough):
    massless = dense(rough.get("links"), 0, 1.5)
    zeros = zeros_of(massless)[:3]
    near = [zero + side * gap for zero in zeros for side in (1, -1) for gap in (1e-3, 1e-8)]
    masses = [9, 0.5, -0.5, -1, -1.35, -1.6, -2.3, -6, -7, -20, *near]
    expected = [dense_sign(massless + mass * np.eye(len(massless))) for mass in masses]
    assert [sign_at(rough, mass, 1.5) for mass in masses] == expected
    assert expected[-12:] == [1, 1, -1, -1, -1, -1, 1, 1, 1, 1, -1, -1]

    (message,) = rough.refusals(NUMERICAL, "measure.sign", quark={"mass": zeros[0], "csw": 1.5})
    assert "singular within rounding" in message


def test_smeared_links_and_two_ranks(hmcd):
    daemons = Daemons(hmcd, ROUGH, [(1, 1, 1, 1)])
    split = hmcd.serve({**ROUGH, "lattice": [2, 2, 4, 6], "start": TILED}, ranks=2, dir="split")
    stout = {"steps": 1, "rho": 0.05}
    periodic = smear(daemons.get("links"), **stout)
    # An eigenvector on the doubled lattice is periodic or antiperiodic in z on each half.
    antiperiodic = periodic.copy()
    antiperiodic[:, -1, :, :, 2] *= -1
    zero = max(np.concatenate([zeros_of(dense(u, 0, 1.5)) for u in (periodic, antiperiodic)]))
    quarks = [{"mass": zero + side * 1e-5, "csw": 1.5, "stout": stout} for side in (1, -1)]
    assert [split.call("measure.sign", quark=quark)["sign"] for quark in quarks] == [1, -1]


def test_many_equal_eigenvalues(hmcd):
    """A free field has no real eigenvalues, but more copies of each than are deflated at first."""
    daemon = hmcd.serve(quenched(lattice=[2, 2, 2, 32], start="cold"))
    for mass in (-0.5, -2, -3):
        assert daemon.call("measure.sign", quark={"mass": mass, "csw": 1})["sign"] == 1


def test_a_wide_gap_takes_few_iterations(rough):
    found = rough.call("measure.sign", quark={"mass": -0.5, "csw": 1.5})
    assert found["iterations"] < 300


def test_refusals(rough):
    (message,) = rough.refusals(INVALID_PARAMS, "measure.sign", quark=mobius(2))
    assert 'needs the kind "clover"' in message
    quark = {"mass": -0.9, "csw": 1.5, "max_iterations": 5}
    assert "max_iterations" in rough.refusals(NUMERICAL, "measure.sign", quark=quark)[0]


def signed(daemon):
    path = daemon.dir / "measurements.jsonl"
    lines = read_records(path) if path.exists() else []
    return {line["trajectory"]: list(line["sign"]) for line in lines if "sign" in line}


def small(**changes):
    quarks = [ONE, {**ONE, "name": "pair", "flavours": 2}, {**ONE, "name": "three", "flavours": 3}]
    return quenched(**{"lattice": [2, 2, 2, 4], "quarks": quarks, **changes})


@pytest.mark.parametrize(
    ("changes", "trajectories"),
    [
        ({}, []),
        ({"save": {"every": 3}}, [3, 6]),
        ({"save": {"every": 5}, "measure": {"every": 3, "flow": {"steps": 1}}}, [3, 5, 6]),
        ({"save": {"every": 5}, "measure": {"sign": {"every": 2}}}, [2, 4, 5, 6]),
        ({"save": {"every": 3}, "measure": {"sign": {"every": 0}}}, []),
    ],
)
def test_it_runs_wherever_the_chain_saves_or_measures(hmcd, changes, trajectories):
    daemon = hmcd.run(small(**changes), 6)
    assert signed(daemon) == {trajectory: ["s", "three"] for trajectory in trajectories}


def test_valence_quarks_do_not_displace_the_sea(hmcd):
    valence = {**ONE, "name": "v"}
    daemon = hmcd.run(small(measure={"every": 1, "sign": {"quarks": [valence, "three"]}}), 1)
    assert signed(daemon) == {1: ["v", "three", "s"]}
    clash = small(measure={"sign": {"quarks": [ONE]}})
    assert "belongs to a sea quark" in hmcd.launch(clash, dir="other").failure(2)
    assert "must list some" in hmcd.launch(quenched(measure={"sign": {}}), dir="none").failure(2)


def test_signs_are_logged_once_after_a_crash(hmcd):
    ensemble = small(save={"every": 2})
    first = shutil.copytree(hmcd.run(ensemble, 1).dir, hmcd.folder / "first")
    whole = stored_chain(hmcd.run(ensemble, 2).dir)
    shutil.copy(hmcd.folder / "run" / "measurements.jsonl", first)
    again = hmcd.run(ensemble, 2, dir="first")
    assert stored_chain(first) == whole and not list(first.glob("*.superseded.*")), again.log


def test_the_report_of_a_chain_with_both_signs(hmcd):
    """The determinant's zeros repel a chain, so this one is pushed across them by hand."""
    quark = {"name": "s", "flavours": 1, "mass": -0.95, "csw": 1.5}
    ensemble = {**ROUGH, "gauge": {"beta": 4}, "quarks": [quark], "save": {"every": 1}}
    daemons = Daemons(hmcd, ensemble, [(1, 1, 1, 1)])
    signs = []
    for _ in range(12):
        daemons.call("md.begin")
        daemons.call("md.drift", dt=0.03)
        daemons.call("md.end", decision="accept")
        signs.append(dense_sign(dense(daemons.get("links"), -0.95, 1.5)))
    (daemon,) = daemons.all
    lines = read_records(daemon.dir / "measurements.jsonl")
    assert [line["sign"]["s"]["sign"] for line in lines] == signs and 0 < abs(sum(signs)) < 12

    report = numbers(daemon.dir, cut=0)
    plaquettes = [record["plaquette"] for record in daemon.history]
    assert report["weighted"] and report["observables"]["sign"]["mean"] == np.mean(signs)
    weighted = np.dot(signs, plaquettes) / sum(signs)
    assert report["observables"]["plaquette"]["mean"] == pytest.approx(weighted, rel=1e-12)
    assert weighted != pytest.approx(np.mean(plaquettes), rel=1e-4)
