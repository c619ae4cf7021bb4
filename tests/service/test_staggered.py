"""HISQ and stout staggered quarks, through the programs: chains, measurements and refusals."""

import json

import nersc
import numpy as np
import pytest
from harness import DATA, INVALID_PARAMS, quenched, run_program, stored_chain

LIGHT = {"name": "light", "kind": "hisq", "mass": 0.2, "hasenbusch": [0.6]}
CHARM = {"name": "charm", "kind": "hisq", "flavours": 1, "mass": 0.8, "naik_epsilon": -0.35}
STOUT = {"name": "stout", "kind": "staggered", "flavours": 3, "mass": 0.5}
STOUT |= {"stout": {"steps": 1, "rho": 0.1}, "theta": [0.5, 1, 0, -0.3]}
CLOVER = {"name": "clover", "mass": 0.5, "csw": 1.0}
VALUES = json.loads((DATA / "staggered.json").read_text())


def chain(*quarks, friction=None, **changes):
    trajectory = {"length": 0.02, "levels": [{"integrator": "leapfrog", "steps": 1}]}
    trajectory |= {"friction": friction} if friction else {}
    defaults = {"lattice": [2, 2, 2, 4], "quarks": quarks, "trajectory": trajectory, "warmup": 2}
    return quenched(**defaults | changes)


@pytest.mark.parametrize("axis", range(4))
def test_a_chain_has_the_same_bits_with_any_axis_split(hmcd, axis):
    quarks = [LIGHT | {"theta": [0.2, -1, 2, 0.4], "solver_precision": 16 + axis % 2 * 16}, STOUT]
    lattice = [(8, 12, 8, 16)[mu] if mu == axis else 2 for mu in range(4)]
    grid = [(2, 3, 2, 2)[mu] if mu == axis else 1 for mu in range(4)]
    measure = {"every": 1, "pion": {}, "condensate": {"sources": 2}, "spectrum": {}}
    ensemble = chain(*quarks, lattice=lattice, measure=measure)
    whole, split = hmcd.run(ensemble, 1, dir="whole"), hmcd.run(ensemble, 1, grid=grid)
    assert whole.history[0]["accepted"] and stored_chain(split.dir) == stored_chain(whole.dir)


@pytest.mark.parametrize("friction", [None, 0.5])
def test_a_restart_on_another_grid_keeps_the_bits(hmcd, friction):
    ensemble = chain(LIGHT, CLOVER, CHARM, STOUT, friction=friction, lattice=[2, 2, 2, 8])
    whole = hmcd.run(ensemble, 3, dir="whole")
    hmcd.run(ensemble, 1, grid=(1, 1, 1, 2))
    assert stored_chain(hmcd.run(ensemble, 3).dir) == stored_chain(whole.dir)
    record = whole.history[-1]
    assert ("carried" in record) == bool(friction) and abs(record["dh"]) < 1
    assert record["terms"]["hisq:0"]["members"] == ["light.0", "light.1", "charm.0"]
    assert 0 < record["terms"]["light.0"]["force_poles"] < record["terms"]["light.1"]["force_poles"]


def test_the_filter_is_a_setting_whose_links_are_counted(hmcd):
    daemon = hmcd.serve(chain(LIGHT, CHARM, start="cold", warmup=0))
    daemon.call("hmc.run", until=1)
    assert daemon.history[0]["filtered_links"] == 0
    assert [quark["force_filter"] for quark in daemon.checkpoint["ensemble"]["quarks"]] == [
        5e-5
    ] * 2

    filters = [{"name": name, "force_filter": 1} for name in ("light", "charm")]
    message = daemon.refusal(INVALID_PARAMS, "hmc.configure", settings={"quarks": filters[:1]})
    assert '"force_filter" must be that of the quark "light"' in message
    daemon.call("hmc.configure", settings={"quarks": filters})
    daemon.call("hmc.run", until=2)
    # Away from unit links every V^+ V has an eigenvalue below 1, and the leapfrog kicks twice.
    assert daemon.history[1]["filtered_links"] == 2 * 4 * 32


def test_the_tuner_chooses_masses_and_the_chain_takes_them(hmcd):
    ensemble = chain(LIGHT | {"mass": 0.4}, CHARM, warmup=3)
    ensemble["trajectory"] = {"length": 1, "levels": [{"integrator": "omf2", "steps": 8}]}
    daemon = hmcd.serve(ensemble)
    daemon.call("hmc.run", until=3)
    tuning = daemon.call("hmc.tune", trials=4)
    daemon.call("hmc.configure", settings=tuning["settings"])
    daemon.call("hmc.run", until=4)
    assert daemon.history[-1]["settings"]["trajectory"] == tuning["settings"]["trajectory"]
    assert abs(daemon.history[-1]["dh"]) < 5


@pytest.fixture(scope="module")
def on_small(module_hmcd):
    start = {"file": str(DATA / "small.3x3.nersc")}
    ensemble = chain(lattice=[4, 4, 4, 8], start=start, warmup=0)
    return module_hmcd.serve(ensemble, grid=(1, 1, 1, 2))


def reference(quantity, mass):
    (case,) = [
        case
        for case in VALUES
        if (case["config"], case["quantity"], case["params"].get("m"))
        == ("small.3x3.nersc", f"staggered_{quantity}", mass)
    ]
    return case["value"]


VALENCE = [
    {"kind": "hisq", "mass": 0.635, "naik_epsilon": -0.230802},
    {"kind": "staggered", "mass": 0.05, "stout": {"steps": 2, "rho": 0.15}},
]


@pytest.mark.parametrize("quark", VALENCE)
def test_measurements_have_milcs_values(on_small, quark):
    pion = on_small.call("measure.pion", quark=quark)
    np.testing.assert_allclose(
        pion["correlator"], reference("pion_correlator", quark["mass"]), 1e-8
    )
    assert "axial" not in pion

    noisy = on_small.call("measure.condensate", quark=quark, sources=24, tolerance=1e-6)
    exact = reference("condensate", quark["mass"])
    assert abs(noisy["condensate"] - exact) < 4 * noisy["error"] < 0.1 * exact


def test_the_spectrum_is_that_of_the_normal_operator(on_small):
    light, heavy = (
        on_small.call("measure.spectrum", quark={"kind": "hisq", "mass": mass}, tolerance=1e-8)
        for mass in (0.01, 0.5)
    )
    assert light["max"] == pytest.approx(5.13, abs=0.005)
    for end in ("min", "max"):
        assert heavy[end] - light[end] == pytest.approx(0.5**2 - 0.01**2, abs=1e-7)


def naive_dirac(quark, psi, sign):
    """Applies m + sign H on the links of `on_small`. Arrays have the axes t, z, y, x."""
    links, at = nersc.read(DATA / "small.3x3.nersc")[1], np.indices(psi.shape[:4])[::-1]
    out = quark["mass"] * psi
    for mu, axis in enumerate((3, 2, 1, 0)):
        winding = np.exp(1j * quark["theta"][mu]) * (-1 if mu == 3 else 1)
        phase = (-1) ** at[:mu].sum(0) * np.where(at[mu] == psi.shape[axis] - 1, winding, 1)
        link = phase[..., None, None] * links[..., mu, :, :]
        ahead = np.einsum("...ij,...j->...i", link, np.roll(psi, -1, axis))
        behind = np.roll(np.einsum("...ji,...j->...i", link.conj(), psi), 1, axis)
        out += sign / 2 * (ahead - behind)
    return out


def values_of(daemon, name):
    path = daemon.dir.parent / f"{name}.npy"
    daemon.call("field.save", name=name, file=str(path))
    return np.load(path)


@pytest.mark.parametrize(("dagger", "precision"), [(False, 64), (True, 64), (True, 32)])
def test_the_operator_and_its_solve_match_numpy(on_small, dagger, precision):
    quark = {"kind": "staggered", "mass": 0.3, "theta": [0.3, -1, 2, 0.5]}
    b, db, x = (f"{name}{precision}" for name in ("b", "db", "x"))
    made = on_small.call(
        "field.create", name=b, quark=quark, precision=precision, fill={"gaussian": 1}
    )
    source, sign = values_of(on_small, b), -1 if dagger else 1
    assert made["kind"] == "colour" and source.shape == (8, 4, 4, 4, 3)
    assert np.mean(abs(source) ** 2) == pytest.approx(1, abs=0.1)
    job = {"quark": quark, "in": b, "dagger": dagger}
    on_small.call("operator.apply", op="dirac", out=db, **job)
    error = values_of(on_small, db) - naive_dirac(quark, source, sign)
    assert abs(error).max() < (1e-14 if precision == 64 else 2e-6)
    on_small.call("solve", out=x, tolerance=1e-10, **job)
    residual = naive_dirac(quark, values_of(on_small, x), sign) - source
    assert np.linalg.norm(residual) < 1e-10 * np.linalg.norm(source)


@pytest.mark.parametrize(("mass", "dagger"), [(0.00084, False), (1e-5, True)])
def test_a_light_quark_is_solved_to_the_default_tolerance(on_small, mass, dagger):
    """The odd sites of the solution are divided by the mass, which magnifies their rounding."""
    quark = {"kind": "staggered", "mass": mass, "theta": [0, 0, 0, 0]}
    on_small.call("field.create", name="eta", quark=quark, fill={"gaussian": 2})
    on_small.call("solve", quark=quark, out="psi", dagger=dagger, **{"in": "eta"})
    source = values_of(on_small, "eta")
    residual = naive_dirac(quark, values_of(on_small, "psi"), -1 if dagger else 1) - source
    assert np.linalg.norm(residual) < 1e-12 * np.linalg.norm(source)


def test_shifts_add_to_the_normal_operator(on_small):
    quark, shifts = VALENCE[0], [0, 0.5]
    odd = np.indices((8, 4, 4, 4)).sum(0) % 2 == 1
    source = np.random.default_rng(1).normal(size=(8, 4, 4, 4, 3)) * ~odd[..., None] * (1 + 2j)
    np.save(path := on_small.dir.parent / "even.npy", source)
    on_small.call("field.load", name="even", file=str(path), quark=quark)
    on_small.call("solve", quark=quark, out=["x0", "x1"], shifts=shifts, **{"in": "even"})
    for name, shift in zip(["x0", "x1"], shifts):
        job = {"op": "dirac", "quark": quark}
        on_small.call("operator.apply", out="dx", **job, **{"in": name})
        on_small.call("operator.apply", out="kx", dagger=True, **job, **{"in": "dx"})
        on_small.call("blas.caxpy", a=[[shift]], x=name, y="kx")
        np.testing.assert_allclose(values_of(on_small, "kx"), source, atol=1e-10)


def test_spinors_and_colour_vectors_do_not_mix(on_small):
    on_small.call("field.create", name="spinor")
    on_small.call("field.create", name="colour", kind="colour")
    for quark, field, words in [
        (VALENCE[0], "spinor", "colour vector"),
        (CLOVER, "colour", "spinor"),
    ]:
        message = on_small.refusal(INVALID_PARAMS, "solve", quark=quark, out="new", **{"in": field})
        assert f"must be a {words}" in message
    assert "wrong kind" in on_small.refusal(INVALID_PARAMS, "field.dot", a="spinor", b="colour")


@pytest.mark.parametrize(
    ("method", "params", "words"),
    [
        ("operator.apply", {"op": "schur", "in": "a", "out": "b"}, 'has only "dirac"'),
        ("operator.apply", {"op": "m5", "in": "a", "out": "b"}, '"hisq"'),
        ("field.create", {"name": "a", "fill": {"point": {"spin": 1}}}, "a colour vector has none"),
        ("field.create", {"name": "a", "fill": {"point": {"colour": 3}}}, "from 0 to 2"),
        ("clover.sigma_trace", {"into": "a"}, '"hisq"'),
        ("multigrid.setup", {}, '"hisq"'),
        ("measure.logdet", {}, '"hisq"'),
        ("measure.sign", {}, '"hisq"'),
        ("measure.pion", {"solver": "bicgstab"}, '"bicgstab" does not converge'),
    ],
)
def test_other_jobs_are_refused(on_small, method, params, words):
    assert words in on_small.refusal(INVALID_PARAMS, method, quark=VALENCE[0], **params)


def test_a_job_refuses_local_extents_that_are_too_small(hmcd):
    daemon = hmcd.serve(chain(), grid=(1, 1, 1, 2))
    message = daemon.refusal(INVALID_PARAMS, "measure.pion", quark=VALENCE[0])
    assert "local extent of 2 along t" in message
    daemon.call("field.create", name="b", quark=VALENCE[0])
    message = daemon.refusal(INVALID_PARAMS, "solve", quark=VALENCE[0], out="x", **{"in": "b"})
    assert "local extent of 2 along t" in message
    whole = hmcd.serve(chain(), dir="whole")
    assert daemon.call("measure.pion", quark=VALENCE[1]) == whole.call(
        "measure.pion", quark=VALENCE[1]
    )


@pytest.mark.parametrize(
    ("ensemble", "words"),
    [
        (chain({"name": "q", "kind": "hisq"}), 'missing key "mass"'),
        (chain(CHARM | {"mass": 0}), '"mass" has 0.0, but a staggered mass is from'),
        (chain(LIGHT | {"hasenbusch": [0.1]}), "0.2 is not below 0.1"),
        (chain(LIGHT | {"stout": STOUT["stout"]}), '"stout" is for the kind "staggered"'),
        (chain(LIGHT | {"chronological": 2}), '"chronological" must be 0'),
        (chain(LIGHT | {"solver": "multigrid"}), '"multigrid" does not converge'),
        (chain(LIGHT | {"naik_epsilon": -1}), "naik_epsilon"),
        (chain(STOUT | {"naik_epsilon": 0.1}), "naik_epsilon"),
        (chain(STOUT | {"csw": 1}), "csw"),
        (chain(LIGHT, boundary={"time": "open"}), '"hisq" needs periodic links'),
        (
            chain(boundary={"time": "open"}, measure={"pion": {"quarks": VALENCE[1:]}}),
            '"staggered" needs periodic links',
        ),
    ],
)
def test_bad_ensembles_are_refused(check, ensemble, words):
    assert words in check(ensemble, status=2)


@pytest.mark.parametrize(
    "ensemble", [chain(LIGHT), chain(measure={"pion": {"quarks": VALENCE[:1]}})]
)
def test_a_run_refuses_local_extents_that_are_too_small(check, ensemble):
    assert "local extent of 2 along t" in check(ensemble, "--ranks", 2, status=2)


def test_the_report_reads_a_staggered_run(hmcd):
    measure = {"every": 1, "pion": {}, "condensate": {"sources": 2}}
    daemon = hmcd.run(chain(CHARM | {"flavours": 2}, LIGHT, measure=measure, warmup=0), 12)
    result = run_program("hmcctl", "report", daemon.dir)
    assert result.returncode == 0, result.stderr
    assert "Goldstone" in result.stdout and "condensate_susceptibility.light" in result.stdout
