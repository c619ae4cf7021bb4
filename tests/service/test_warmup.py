"""The warm-up by default, its judging of dH, and the end of a chain that is stuck."""

import json
import re

import pytest
from harness import (
    DATA,
    LIGHT,
    NUMERICAL,
    lose_all_but_the_logs,
    quenched,
    run_program,
    stored_chain,
    without_timings,
)

SMALL = {"lattice": [2, 2, 2, 4], "seed": 1, "gauge": {"beta": 5.6}, "save": {"every": 0}}
TINY_FILE = {"file": str(DATA / "tiny.3x3.nersc")}


def steps(count, integrator="leapfrog", length=1.0):
    return {"length": length, "levels": [{"integrator": integrator, "steps": count}]}


def warmed(daemon):
    return sum(record["warmup"] for record in daemon.history)


def hmcctl(*arguments):
    done = run_program("hmcctl", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def forked(hmcd, parent, name, settings):
    hmcctl("--dir", parent.dir, "fork", "last", hmcd.folder / name, "--seed", 2, *settings)
    return json.loads((hmcd.folder / name / "ensemble.json").read_text())


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({}, 10),
        ({"start": "cold"}, 10),
        ({"start": {**TINY_FILE, "tile": True}, "lattice": [2, 2, 4, 4]}, 10),
        ({"start": {**TINY_FILE, "tile": True}}, 0),
        ({"start": TINY_FILE}, 0),
        ({"warmup": 0}, 0),
        ({"warmup": 3}, 3),
    ],
)
def test_the_default_warm_up(hmcd, changes, count):
    ensemble = {**SMALL, **changes}
    hmcd.run(ensemble, 2)
    daemon = hmcd.run(ensemble, 12)
    assert warmed(daemon) == count == daemon.checkpoint["ensemble"]["warmup"]
    assert f"warm-up of {count}\n" in run_program("hmcd", daemon.ensemble_file, "--check").stdout


def test_it_grows_with_the_volume(hmcd):
    for extent, count in ((4, 10), (8, 20), (16, 30), (32, 40)):
        (file := hmcd.folder / "e.json").write_text(json.dumps({**SMALL, "lattice": [extent] * 4}))
        assert f"warm-up of {count}\n" in run_program("hmcd", file, "--check").stdout


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({}, None),
        ({"trajectory": steps(9), "quarks": [{"name": "light", "hasenbusch": [1]}]}, None),
        ({"gauge": {"beta": 5.8}}, 10),
        ({"gauge": {"action": "iwasaki"}}, 10),
        ({"quarks": [{"name": "light", "kappa": 0.11}]}, 10),
        ({"lattice": [2, 2, 4, 4]}, 10),
        ({"gauge": {"beta": 5.8}, "warmup": 0}, 0),
    ],
)
def test_a_fork_to_another_action_has_one(hmcd, settings, count):
    parent = hmcd.run(quenched(lattice=[2, 2, 2, 4], quarks=[LIGHT], warmup=1), 2)
    child = forked(hmcd, parent, "child", ["--settings", json.dumps(settings)])
    assert child.get("warmup") == count


def test_a_cold_start_and_a_fork_on_8_4_accept(hmcd):
    cold = {**SMALL, "lattice": [8] * 4, "start": "cold", "gauge": {"beta": 6.0}}
    parent = hmcd.run({**cold, "trajectory": steps(7, "omf2")}, 35, threads=2)
    child = forked(hmcd, parent, "child", ["--settings", '{"gauge": {"beta": 5.6}}'])
    for daemon, plaquette in ((parent, 0.594), (hmcd.run(child, 70, dir="child", threads=2), 0.53)):
        assert warmed(daemon) == 20 and daemon.checkpoint["accepted"] >= 3
        assert daemon.checkpoint["plaquette"] == pytest.approx(plaquette, abs=0.012)


STUCK = quenched(start="cold", trajectory=steps(3))


def test_a_stuck_chain_ends_and_says_what_to_change(hmcd):
    daemon = hmcd.launch(STUCK, "--until", 50, ranks=2)
    message = daemon.failure(3)
    assert "stuck: trajectories 1 to 10" in message and '"steps"' in message and "warmup" in message
    assert len(daemon.history) == daemon.checkpoint["trajectory"] == 10
    for until in (10, 50):
        assert hmcd.launch(STUCK, "--until", until).failure(3) == message
    assert len(hmcd.run(STUCK, 5).history) == 10

    served = hmcd.serve(STUCK)
    assert "stuck" in served.refusal(NUMERICAL, "hmc.run", until=11)
    served.call("hmc.configure", settings={"trajectory": steps(4)})
    assert "trajectories 11 to 20" in served.refusal(NUMERICAL, "hmc.run", until=50)
    served.call("hmc.configure", settings={"trajectory": steps(8, "omf4")})
    assert served.call("hmc.run", until=25)["plaquette"] < 0.9


@pytest.mark.parametrize(("dh", "status"), [(2.2, 0), (2.4, 3)])
def test_bad_luck_is_not_being_stuck(hmcd, dh, status):
    """One dH of 2.3 among ten makes the mean acceptance probability 1%."""
    history = hmcd.run(STUCK, 9).dir / "history.jsonl"
    lucky = re.sub(
        r'"dh":[^,]*', lambda old: f'"dh":{dh}'.ljust(len(old[0])), history.read_text(), count=1
    )
    history.write_text(lucky)
    assert "10 trajectories in a row" in hmcd.launch(STUCK, "--until", 10).exits(status).log


@pytest.fixture(scope="module")
def thermalised(module_hmcd):
    ensemble = quenched(gauge={"beta": 6.0}, trajectory={}, warmup=10, save={"every": 30}, seed=3)
    return {"file": str(module_hmcd.run(ensemble, 30).dir / "configs" / "test.30.nersc")}


def test_coarse_steps_do_not_melt_a_field(hmcd, thermalised):
    ensemble = quenched(gauge={"beta": 6.0}, start=thermalised, warmup=8, trajectory=steps(3))
    daemon = hmcd.serve(ensemble)
    daemon.call("hmc.run", until=9)
    *warm_up, after = daemon.history
    for record in warm_up:
        used = record["settings"]["trajectory"]["levels"][0]["steps"]
        assert (
            used == 3 * record["step_factor"] > 3 and record["terms"]["gauge"]["count"] == used + 1
        )
        assert record["accepted"] and record["dh"] < 6 and record["plaquette"] > 0.56
    assert "times the steps: dH was" in daemon.says("trajectory 9: dH")
    assert after["dh"] > 100 and not after["accepted"] and "step_factor" not in after

    replay = daemon.call("hmc.replay", trajectory=3)
    assert replay["identical"] and replay["trace"][-1]["step"] == len(replay["trace"]) - 1
    coarse = daemon.call("hmc.replay", trajectory=3, settings={"trajectory": steps(3)})
    assert without_timings(coarse["trace"]) == without_timings(replay["trace"])

    hmcd.run(ensemble, 4, dir="split")
    split = hmcd.run(ensemble, 9, dir="split", ranks=2)
    assert stored_chain(split.dir) == stored_chain(daemon.dir)


def test_refined_steps_are_not_taken_for_the_settings(hmcd):
    """Without checkpoints and chain.jsonl, only the history tells of the warm-up and the steps."""
    ensemble = {**SMALL, "start": "cold", "trajectory": steps(2), "save": {"every": 2}}
    whole, run = hmcd.run(ensemble, 12, dir="whole"), hmcd.run(ensemble, 5).dir
    assert whole.history[4]["step_factor"] > 1
    lose_all_but_the_logs(run)
    assert stored_chain(hmcd.run(ensemble, 12).dir) == stored_chain(whole.dir)


def test_recovery_does_not_begin_a_warm_up_again(hmcd):
    ensemble = {**SMALL, "warmup": 10, "save": {"every": 2}}
    daemon = hmcd.serve(ensemble)
    daemon.call("hmc.configure", settings={"warmup": 3})
    daemon.call("hmc.run", until=6)
    lose_all_but_the_logs(daemon.stop().dir)
    assert warmed(hmcd.run(ensemble, 12)) == 3


@pytest.mark.parametrize("format", ["nersc", "ildg", "openqcd", "milc"])
def test_links_from_a_warm_up_get_the_rest_of_it(hmcd, format):
    first = hmcd.run({**SMALL, "save": {"every": 2, "format": format}}, 4)
    start = {"file": str(first.dir / "configs" / f"ensemble.4.{format}")}
    assert warmed(hmcd.run({**SMALL, "start": start}, 12, dir="next")) == 6
    assert forked(hmcd, first, "child", [])["warmup"] == 6


@pytest.mark.parametrize("quarks", [[], [LIGHT], [{**LIGHT, "flavours": 1}]], ids=len)
def test_a_proposal_that_runs_away_ends_soon(hmcd, quarks):
    ensemble = {**SMALL, "quarks": quarks, "trajectory": steps(1000, length=1e6)}
    daemon = hmcd.serve(ensemble)
    message = daemon.refusal(NUMERICAL, "hmc.run", until=1)
    assert "momenta ran away" in message and "that of gauge" in message and '"steps"' in message
    assert daemon.call("forces.stats")["terms"]["gauge"]["count"] < 20 and not daemon.history


def test_after_the_warm_up_it_is_an_ordinary_rejection(hmcd):
    (record,) = hmcd.run({**SMALL, "warmup": 0, "trajectory": steps(3, length=1e3)}, 1).history
    assert record["dh"] > 1e6 and not record["accepted"]


def test_a_quark_that_no_steps_tame_is_left_to_the_accept_step(hmcd):
    quark = {"name": "light", "mass": -1.9, "csw": 0}
    ensemble = {
        **SMALL,
        "gauge": {"beta": 0.1},
        "quarks": [quark],
        "trajectory": steps(32, length=128),
    }
    daemon = hmcd.run(ensemble, 1)
    (record,) = daemon.history
    assert record["warmup"] and not record["accepted"] and record["step_factor"] == 1
    assert "left to the accept step" in daemon.log and "that of light.0" in daemon.log


def test_single_steps_in_the_warm_up_are_judged_too(hmcd):
    daemon = hmcd.serve({**SMALL, "start": "cold"})
    for dt, decision, accepted in ((1, "metropolis", False), (1, "accept", True)):
        daemon.call("md.begin")
        daemon.call("md.drift", dt=dt)
        record = daemon.call("md.end", decision=decision)
        assert record["warmup"] and record["dh"] > 100 and record["accepted"] == accepted


@pytest.mark.parametrize("format", ["nersc", "ildg"])
def test_headers_mark_the_warm_up(hmcd, format):
    daemon = hmcd.serve({**SMALL, "warmup": 2, "save": {"every": 1, "format": format}})
    for until in (2, 3):
        daemon.call("hmc.run", until=until)
        daemon.call("gauge.save", file="own", format=format)
        saved = daemon.dir / "configs" / f"ensemble.{until}.{format}"
        other = hmcd.folder / f"{until}.{'ildg' if format == 'nersc' else 'nersc'}"
        hmcctl("convert", saved, other)
        for file in (saved, hmcd.folder / "own", other):
            marks = (b"\nWARMUP = true\n", b"<warmup>true</warmup>")
            assert any(mark in file.read_bytes() for mark in marks) == (until == 2)
