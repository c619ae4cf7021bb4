"""The DSDR term: its keys, its job, and its chains."""

import json

import nersc
import pytest
from field_support import assert_checked
from harness import DATA, INVALID_PARAMS, quenched, run_program
from numpy_lattice import GAMMA5, Clover, distance

DSDR = {"m5": 1.8, "eps_f": 0.1, "eps_b": 0.5, "hasenbusch": [0.25]}
WALL = {"name": "light", "kind": "mobius", "mass": 0.3, "ls": 2, "m5": 1.8}
LEVELS = [
    {"integrator": "force_gradient", "steps": 1, "terms": ["light", "dsdr.0"]},
    {"integrator": "omf2", "steps": 1, "terms": ["dsdr.1", "gauge"]},
]
SMALL = quenched(lattice=[4, 4, 4, 8], start={"file": str(DATA / "small.3x3.nersc")}, dsdr=DSDR)


def tiny(**changes):
    trajectory = {"length": 0.1, "levels": [{"steps": 1}]}
    return quenched(**{"lattice": [2, 2, 4, 4], "dsdr": DSDR, "trajectory": trajectory, **changes})


def checksums(run):
    return [record["checksum"] for record in run.history]


def schur(psi, eps, dagger=False):
    if dagger:
        return GAMMA5 @ schur(GAMMA5 @ psi, -eps)
    hop, a = Clover(nersc.read(DATA / "small.3x3.nersc")[1], 0, 0).hop, 4 - DSDR["m5"]
    odd = hop(psi)
    return (
        a * psi + 1j * eps * GAMMA5 @ psi - hop(a * odd - 1j * eps * GAMMA5 @ odd) / (a**2 + eps**2)
    )


@pytest.mark.parametrize("bits", [16, 32])
def test_the_job_applies_the_whole_ratio(daemons_of, bits):
    """W (S^+ S)^-1 W^+ takes (W^+)^-1 S^+ S x to W x."""
    file = {**SMALL, "dsdr": {**DSDR, "solver_precision": bits}}
    daemons = daemons_of(file, [(1, 1, 1, 1), (2, 1, 1, 1)])
    source = daemons.random("in", parity="even")
    found = daemons.call("operator.apply", op="dsdr_action", in_="in", out="out")
    assert 0 < found["iterations"] < 1000
    # The twisted Wilson quark of that mass undoes W.
    quark = {"mass": -DSDR["m5"], "csw": 0, "mu": DSDR["eps_b"]}
    daemons.call("operator.apply", op="schur", quark=quark, in_="out", out="b", dagger=True)
    daemons.call("solve", quark=quark, in_="b", out=["x"], shifts=[0])
    normal = schur(schur(daemons.get("x"), DSDR["eps_f"]), DSDR["eps_f"], True)
    assert distance(normal, schur(source, DSDR["eps_b"], True)) < 1e-9


def test_the_job_takes_other_fields_and_refuses_what_has_no_meaning(daemons_of):
    daemons = daemons_of(tiny(), [(1, 1, 1, 1)])
    job = {"op": "dsdr_action", "in_": "in", "out": "out"}
    source = daemons.random("in", parity="even")
    daemons.call("operator.apply", **job)
    result = daemons.get("out")
    daemons.put("wide", source)
    daemons.call("operator.apply", **job | {"in_": "wide", "out": "sum"}, xpay={"x": "in", "a": -2})
    assert distance(daemons.get("sum"), source - 2 * result) < 1e-14
    daemons.random("narrow", parity="even", precision=32)
    daemons.call("operator.apply", **job | {"in_": "narrow", "out": "widened"})
    daemons.random("both")
    for change, cause in [
        ({"in_": "both"}, "even parity"),
        ({"quark": WALL}, 'quark: it has no meaning for "dsdr_action"'),
        ({"m1": 0.1}, "m1: it has no meaning"),
        ({"op": "schur"}, '"quark"'),
    ]:
        assert cause in daemons.refusals(INVALID_PARAMS, "operator.apply", **job | change)[0]
    plain = daemons_of(quenched(lattice=[2, 2, 2, 2]), [(1, 1, 1, 1)])
    assert 'key "dsdr"' in plain.refusals(INVALID_PARAMS, "operator.apply", **job)[0]


@pytest.mark.parametrize("smd", [{}, {"friction": 1.5}], ids=["hmc", "smd"])
def test_a_chain_has_the_same_bits_split_and_restarted(hmcd, smd):
    file = tiny(quarks=[WALL], trajectory={"length": 0.1, "levels": LEVELS, **smd})
    whole = hmcd.run(file, 3, dir="whole")
    hmcd.run(file, 1, grid=(1, 1, 2, 1))
    daemon = hmcd.serve(file)
    daemon.call("hmc.run", until=3)
    assert daemon.call("hmc.replay", trajectory=3)["identical"]
    assert checksums(daemon.stop()) == checksums(whole)
    assert list(whole.history[0]["terms"]) == ["gauge", "light.0", "dsdr.0", "dsdr.1"]


def test_its_noise_does_not_depend_on_the_quarks(hmcd):
    actions = []
    for n, quarks in enumerate([[], [WALL, {**WALL, "name": "other"}]]):
        daemon = hmcd.serve(tiny(quarks=quarks), dir=f"run{n}")
        actions.append(daemon.call("md.begin")["terms"])
    assert len(set(actions[1].values())) == len(actions[1])
    assert actions[0].items() <= actions[1].items()


def test_masses_may_change_and_be_tuned(hmcd, check):
    file = tiny(dsdr={**DSDR, "eps_f": 0.03, "chronological": 2}, lattice=[2, 2, 2, 4])
    daemon = hmcd.serve(file)
    daemon.call("hmc.run", until=1)
    exact = {"tolerance": {"force": 1e-12, "action": 1e-13}}
    daemon.call("hmc.configure", settings={"dsdr": {"hasenbusch": [0.1, 0.3]}, **exact})
    assert_checked(daemon.call("hmc.check"), ["gauge", "dsdr.0", "dsdr.1", "dsdr.2"])
    refusal = daemon.refusal(INVALID_PARAMS, "hmc.configure", settings={"dsdr": {"eps_b": 0.6}})
    assert "dsdr.eps_b is 0.6, but this chain has 0.5" in refusal
    tuning = daemon.call("hmc.tune", trials=2)
    daemon.call("hmc.configure", settings=tuning["settings"])
    daemon.call("hmc.run", until=2)
    masses = tuning["settings"]["dsdr"]["hasenbusch"]
    assert list(daemon.history[1]["terms"])[1:] == [f"dsdr.{i}" for i in range(len(masses) + 1)]
    assert daemon.call("forces.stats", last=2)["from"] == (1 if masses == DSDR["hasenbusch"] else 2)
    other = hmcd.run({**file, "seed": 9}, 1, dir="other")
    report = run_program("hmcctl", "--json", "report", daemon.stop().dir, other.dir)
    assert len(json.loads(report.stdout)["points"]) == 1, report.stderr
    without = {key: value for key, value in file.items() if key != "dsdr"}
    assert "dsdr is absent" in check(without, "--dir", daemon.dir, status=2)


def test_the_plan(check):
    plan = check(tiny(trajectory={"levels": [{"terms": ["dsdr"]}, {"terms": ["gauge"]}]}))
    assert "term dsdr.1: twisted mass 0.25 over 0.5" in plan and "terms dsdr.0 dsdr.1" in plan


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"dsdr": {"m5": 1.8, "eps_f": 0.1}}, '"eps_b"'),
        ({"dsdr": {**DSDR, "eps_f": 0.3}}, "0.3 is not below 0.25"),
        ({"dsdr": {**DSDR, "eps_b": 0.1, "hasenbusch": []}}, "0.1 is not below 0.1"),
        ({"dsdr": {**DSDR, "csw": 1}}, 'unknown key "csw"'),
        ({"quarks": [{**WALL, "name": "dsdr"}]}, 'the name "dsdr"'),
        ({"quarks": [{**WALL, "kind": "dsdr"}]}, "kind"),
        ({"dsdr": {**DSDR, "theta": [0, 0, 0, 1]}, "boundary": {"time": "open"}}, "dsdr: theta[3]"),
        ({"trajectory": {"levels": [{"terms": ["gauge", "dsdr.0"]}]}}, '"dsdr.1" is on no level'),
    ],
)
def test_refusals(check, changes, cause):
    assert cause in check(tiny(**changes), status=2)
