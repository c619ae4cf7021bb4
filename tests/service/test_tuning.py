"""hmc.tune and hmcctl tune. How cheap the proposals are is a matter of time, for bench/tuning.py."""

import json
import math
import statistics

import pytest
from harness import (
    CANCELLED,
    INVALID_PARAMS,
    LIGHT,
    NUMERICAL,
    WRONG_STATE,
    quenched,
    run_program,
    stored_chain,
    two_flavour,
)

STOUT = {"steps": 1, "rho": 0.1}
WALL = {"kind": "mobius", "ls": 2, "m5": 1.5}
ONE = {"length": 1.0, "group_smeared": True, "levels": [{"integrator": "omf4", "steps": 3}]}
QUARKS = {
    "clover": [
        {"name": "light", "mass": -0.4, "csw": 1.0, "stout": STOUT, "chronological": 2},
        {"name": "strange", "flavours": 1, "mass": -0.1, "csw": 1.0, "stout": STOUT},
    ],
    "mobius": [
        {"name": "light", "mass": 0.1, "hasenbusch": [0.7], **WALL},
        {"name": "strange", "flavours": 1, "mass": 0.4, **WALL},
    ],
}


def small(quarks):
    tolerance = {"force": 1e-5, "action": 1e-8}
    return quenched(
        lattice=[2, 2, 2, 4], warmup=3, quarks=quarks, trajectory=ONE, tolerance=tolerance
    )


@pytest.mark.parametrize("kind", QUARKS)
def test_the_chain_is_left_alone_and_goes_on_with_the_proposal(hmcd, kind):
    ensemble = small(QUARKS[kind])
    daemon = hmcd.serve(ensemble, grid=(1, 1, 1, 2))
    daemon.call("hmc.run", until=3)
    forces = daemon.call("forces.stats")
    tuning = daemon.call("hmc.tune", trials=5)
    assert daemon.call("forces.stats") == forces
    daemon.call("hmc.run", until=4)
    assert stored_chain(daemon.stop().dir) == stored_chain(hmcd.run(ensemble, 4, dir="plain").dir)

    assert "thermalise" in tuning["warning"] and len(tuning["trials"]) == 5
    tried = [trial["settings"]["trajectory"] for trial in tuning["trials"]]
    assert tuning["settings"]["trajectory"] in tried
    assert tuning["cost"] == tuning["seconds"] / tuning["acceptance"]
    stored = daemon.checkpoint["ensemble"]
    for quark, tuned in zip(stored["quarks"], tuning["settings"]["quarks"]):
        quark.update(tuned)
    assert tuning["ensemble"] == {**stored, "trajectory": tuning["settings"]["trajectory"]}
    resumed = hmcd.run(tuning["ensemble"], 5).history[-1]
    assert resumed["settings"]["trajectory"] == tuning["settings"]["trajectory"]
    assert resumed["settings"]["trajectory"].items() >= {"length": 1, "group_smeared": True}.items()


def test_the_predicted_acceptance_comes_true(hmcd):
    """Times steer the trials, so no seed fixes them. The bound is five errors of this many."""
    daemon = hmcd.serve(quenched(warmup=20, trajectory=ONE))
    daemon.call("hmc.run", until=30)
    tuning = daemon.call("hmc.tune", trials=256)
    assert "warning" not in tuning and 0 < tuning["acceptance_error"] < 0.05
    daemon.call("hmc.configure", settings=tuning["settings"])
    daemon.call("hmc.run", until=1030)
    found = statistics.fmean(1 - math.tanh(abs(r["dh"]) / 2) for r in daemon.history[30:])
    assert found > 0.5 and abs(found - tuning["acceptance"]) < 0.1


@pytest.mark.parametrize(
    "ensemble",
    [
        quenched(start="cold"),
        quenched(gauge={"beta": 0}),
        two_flavour(
            lattice=[2, 2, 2, 2], start="cold", quarks=[{**LIGHT, "csw": 0, "flavours": 5}]
        ),
        two_flavour(quarks=[{**LIGHT, "solver": "multigrid"}], tolerance={"force": 1e-4}),
    ],
    ids=["cold", "free", "five flavours", "multigrid"],
)
def test_odd_ensembles_get_a_proposal(hmcd, ensemble):
    daemon = hmcd.serve(ensemble)
    tuning = daemon.call("hmc.tune", trials=2)
    assert 0 < tuning["acceptance"] <= 1 and tuning["cost"] > 0
    daemon.call("hmc.configure", settings=tuning["settings"])
    daemon.call("hmc.run", until=1)


def test_failures_and_a_cancel_leave_the_chain(hmcd):
    daemon = hmcd.serve(two_flavour())
    before = daemon.call("hmc.run", until=1)
    assert "trials" in daemon.refusal(INVALID_PARAMS, "hmc.tune", trials=0)
    daemon.call("md.begin")
    assert "open" in daemon.refusal(WRONG_STATE, "hmc.tune")
    daemon.call("md.end", decision="discard")
    job = daemon.submit("hmc.tune", trials=256)
    daemon.says("tuning, trial 1:")
    assert daemon.call("job.cancel", job=job)["error"]["code"] == CANCELLED
    for cap in (1, 50000):
        daemon.call(
            "hmc.configure", settings={"quarks": [{"name": "light", "max_iterations": cap}]}
        )
        assert cap > 1 or "max_iterations" in daemon.refusal(NUMERICAL, "hmc.tune")
    assert daemon.call("measure.gauge")["checksum"] == before["checksum"]
    daemon.call("hmc.run", until=2)
    assert stored_chain(daemon.dir) == stored_chain(hmcd.run(two_flavour(), 2, dir="plain").dir)


def test_hmcctl_shows_writes_and_applies(hmcd):
    daemon = hmcd.serve(small([LIGHT]))

    def tune(*options):
        return run_program("hmcctl", "--dir", daemon.dir, "tune", "--trials", 2, *options)

    before = daemon.checkpoint["ensemble"]
    shown = tune().stdout
    assert all(word in shown for word in ("hasenbusch light:", "level 0", "acceptance", "warning"))
    assert daemon.checkpoint["ensemble"] == before
    for name in ("checkpoint.json", "history.jsonl", "jobs.jsonl", "no/folder/e.json"):
        assert "--output" in tune("--output", daemon.dir / name).stderr
    tuning = json.loads(tune("--json", "--apply", "--output", daemon.ensemble_file).stdout)
    assert json.loads(daemon.ensemble_file.read_text()) == tuning["ensemble"]
    assert daemon.checkpoint["ensemble"] == tuning["ensemble"]
