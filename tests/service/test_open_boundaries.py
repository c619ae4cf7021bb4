"""Open boundaries in files, chains and measurements, and what they refuse."""

import json

import nersc
import numpy as np
import pytest
from field_support import assert_checked
from harness import DATA, INVALID_PARAMS, quenched, read_records, run_program, stored_chain

OPEN = {"time": "open", "cg": 1.1, "cf": 0.9}
QUARK = {"name": "light", "mass": 0.6, "csw": 1.2}
WALL = {"name": "wall", "kind": "mobius", "mass": 0.3, "ls": 4, "m5": 1.4, "b": 1.5, "c": 0.5}
LATTICE = [4, 4, 4, 8]


def ensemble(**changes):
    return quenched(**{"lattice": LATTICE, "boundary": OPEN, **changes})


def from_file(name, **changes):
    return ensemble(start={"file": str(DATA / name)}, **changes)


@pytest.fixture(scope="module")
def daemon(module_hmcd):
    return module_hmcd.serve(from_file("open.openqcd", quarks=[QUARK]), grid=(1, 1, 1, 2))


@pytest.mark.parametrize("form", ["nersc", "ildg", "openqcd"])
def test_files_keep_zeros_for_the_missing_links(daemon, form):
    path = daemon.dir.parent / form
    daemon.call("gauge.save", file=str(path), format=form)
    daemon.call("gauge.load", file=str(path), into="u")
    assert daemon.call("measure.gauge", gauge="u").items() <= daemon.call("measure.gauge").items()
    assert run_program("hmcctl", "verify", path).returncode == 0
    assert run_program("hmcctl", "convert", path, f"{path}.nersc").returncode == 0
    links = nersc.read(path.with_suffix(".nersc"))[1]
    missing = ~links.any(axis=(-2, -1))
    assert missing[-1, :, :, :, 3].all() and missing.sum() == 4**3


@pytest.mark.parametrize("save", [{"format": "openqcd"}, {"format": "ildg", "precision": 32}])
def test_a_run_is_verified_and_forked(hmcd, save):
    run = hmcd.run(ensemble(lattice=[2, 2, 4, 6], save={"every": 1, **save}), 3).dir
    verified = run_program("hmcctl", "verify", run)
    assert verified.returncode == 0, verified.stdout

    def fork(name, **settings):
        arguments = ("fork", 1, hmcd.folder / name, "--settings", json.dumps(settings))
        return run_program("hmcctl", "--dir", run, *arguments)

    assert fork("wider", lattice=[4, 2, 4, 6]).returncode == 0
    hmcd.run(json.loads((hmcd.folder / "wider" / "ensemble.json").read_text()), 2, dir="wider")
    periodic = {"time": "periodic", "cg": 1, "cf": 1}
    for refused in (fork("longer", lattice=[2, 2, 4, 12]), fork("periodic", boundary=periodic)):
        assert refused.returncode == 2 and "open boundaries" in refused.stderr


def test_a_periodic_file_starts_an_open_chain_with_a_note_and_a_warm_up(hmcd):
    file = from_file("small.3x3.nersc")
    del file["warmup"]
    daemon = hmcd.run(file, 1)
    assert "periodic" in daemon.log and daemon.history[0]["warmup"]


def test_an_open_file_starts_no_periodic_chain(hmcd):
    periodic = quenched(lattice=LATTICE, start={"file": str(DATA / "open.openqcd")})
    assert "open boundaries" in hmcd.launch(periodic).failure(2)
    other = hmcd.serve(quenched(lattice=LATTICE), dir="other")
    reply = other.reply("gauge.load", file=str(DATA / "open.openqcd"), into="u")
    assert "open boundaries" in reply["error"]["message"]


def test_the_missing_links_have_no_momentum_and_no_force(daemon):
    daemon.call("md.begin")
    daemon.call("md.kick", dt=0.1)
    daemon.call("field.save", name="momentum", file="p.npy")
    daemon.call("md.end", decision="discard")
    still = ~np.load(daemon.dir.parent / "p.npy").any(axis=(-2, -1))
    assert still[-1, :, :, :, 3].all() and still.sum() == 4**3


def test_the_flows_scales_come_from_the_central_slices(daemon):
    flow = daemon.call("measure.flow", eps=0.1, until="t0", steps=200)
    t, energy, charge = (np.array(flow[key]) for key in ("t", "energy_slices", "charge_slices"))
    assert energy.shape == (len(t), 8) and not energy[:, [0, -1]].any()
    assert energy.sum(axis=1) / 512 == pytest.approx(flow["energy"], rel=1e-14)
    assert charge.sum(axis=1) == pytest.approx(flow["charge"], abs=1e-13)
    curve = t**2 * energy[:, 2:6].mean(axis=1) / 64
    assert ("t0" in flow) == (curve.max() > 0.3)
    assert np.interp(flow["t0"], t, curve) == pytest.approx(0.3)


def test_sources_lie_beside_the_boundaries_and_the_far_ones_are_mirrored(daemon):
    def pion(**params):
        return daemon.call("measure.pion", quark="light", tolerance=1e-10, **params)

    assert pion() == pion(site=[0, 0, 0, 1]) and "tail_passes" not in pion()
    both = pion(sources=2)
    near, far = (pion(site=site) for site in both["sites"])
    assert [site[3] for site in both["sites"]] == [1, 6]
    for key, sign in (("correlator", 1), ("axial", -1)):
        mirrored = sign * np.roll(far[key][::-1], 1)
        assert both[key] == pytest.approx((near[key] + mirrored) / 2, rel=1e-12)
        assert both[key][6:] == [0, 0]
    for t in (0, 7):
        message = daemon.refusal(INVALID_PARAMS, "measure.pion", quark="light", site=[0, 0, 0, t])
        assert "open boundary" in message


@pytest.mark.parametrize(
    "solver",
    [{"solver": "multigrid"}, {"solver": "bicgstab"}, {"solver": "cg", "solver_precision": 16}],
)
def test_every_solver_gives_the_same_pion(daemon, solver):
    quark = {"mass": -0.1, "csw": 1.2, "clover": "exponential", "theta": [1, 0, 2, 0]}
    plain = daemon.call("measure.pion", quark={**quark, "solver": "cg"}, tolerance=1e-9)
    found = daemon.call("measure.pion", quark={**quark, **solver}, tolerance=1e-9)
    assert found["correlator"] == pytest.approx(plain["correlator"], rel=1e-6)
    assert solver["solver"] != "multigrid" or (
        found["multigrid"]["fallbacks"] == 0 and found["iterations"] < plain["iterations"] / 4
    )


@pytest.mark.parametrize("clover", ["standard", "exponential"])
def test_no_doublet_is_singular_on_the_boundary(daemon, clover):
    """With so small a csw, each site of a quark has the determinant (M0^2 + mu^2 - epsbar^2)^12."""
    quark = {"mass": 0.5, "csw": 1e-9, "clover": clover, "mu": 0.75, "epsbar": 1.25}
    expected = 12 * 32 * (4 * np.log(4.5**2 - 1) + 2 * np.log((3.5 + OPEN["cf"]) ** 2 - 1))
    assert daemon.call("measure.logdet", quark=quark)["odd"] == pytest.approx(expected, rel=1e-12)


def test_smeared_and_domain_wall_quarks_have_their_forces(hmcd):
    stout, theta = {"steps": 2, "rho": 0.1}, [0.3, 0, -1, 0]
    quarks = [{**QUARK, "stout": stout}, {**WALL, "flavours": 3, "theta": theta, "stout": stout}]
    file = ensemble(lattice=[2, 2, 2, 6], quarks=quarks, gauge={"action": "iwasaki", "beta": 2.2})
    daemon = hmcd.serve(file | {"tolerance": {"force": 1e-12, "action": 1e-13}})
    assert_checked(daemon.call("hmc.check"), ["gauge", "light.logdet", "light.0", "wall.0"])


def test_a_chain_logs_its_slices_and_resumes(hmcd):
    measure = {"every": 1, "gauge": {}, "flow": {"steps": 2}, "pion": {"tolerance": 1e-6}}
    file = ensemble(
        lattice=[2, 2, 2, 8],
        quarks=[QUARK],
        measure=measure,
        save={"every": 1, "format": "openqcd"},
    )
    hmcd.run(file, 1, grid=(1, 1, 1, 4))
    run = hmcd.run(file, 3).dir
    assert stored_chain(run) == stored_chain(hmcd.run(file, 3, dir="whole").dir)
    line = read_records(run / "measurements.jsonl")[-1]
    assert (
        np.shape(line["flow"]["charge_slices"]) == (3, 8) and line["pion"]["light"]["site"][3] == 1
    )
    assert (
        line["gauge"]["polyakov_loop"] == [0, 0]
        and 0 < abs(line["gauge"]["plaquette_boundary"]) < 1
    )
    periodic = json.loads(json.dumps(file | {"boundary": {"time": "periodic"}}))
    assert "boundary" in hmcd.launch(periodic).failure(2)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"boundary": {"cf": 0.9}}, '"cf" needs "time": "open"'),
        ({"lattice": [4, 4, 4, 2]}, "4 time slices or more"),
        ({"quarks": [{**QUARK, "theta": [0, 0, 0, 1]}]}, "theta[3]"),
        ({"measure": {"pion": {"quarks": [{**QUARK, "theta": [0, 0, 0, 1]}]}}}, "theta[3]"),
        ({"quarks": [QUARK], "measure": {"pion": {"site": [0, 0, 0, 0]}}}, "open boundary"),
        (
            {"quarks": [{**QUARK, "solver": "multigrid"}], "multigrid": {"block": [2, 2, 2, 1]}},
            "along t",
        ),
        (
            {"lattice": [4, 4, 4, 16], "start": {"file": str(DATA / "open.openqcd"), "tile": True}},
            "open",
        ),
    ],
)
def test_refusals(check, changes, cause):
    assert cause in check(ensemble(**changes), status=2)


def test_a_job_refuses_a_phase_in_time(daemon):
    quark = {**QUARK, "theta": [0, 0, 0, 1]}
    assert "theta[3]" in daemon.refusal(INVALID_PARAMS, "measure.logdet", quark=quark)
