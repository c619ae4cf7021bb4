"""Which terms take multigrid: by a setting, after the warm-up, in a fork and by the tuner."""

import json
import math

import pytest
from crash_support import assert_same_chain
from harness import DATA, go_back, lose_all_but_the_logs, quenched, run_program, without_timings
from workflow_support import pipelined, results

LIGHT = {"name": "light", "mass": 0, "csw": 1.2, "hasenbusch": [0.03, 0.5], "solver": "multigrid"}
WARMUP, LAST = 2, 4
STEPS = [("md.kick", {"dt": 0.02}), ("md.drift", {"dt": 0.04}), ("md.kick", {"dt": 0.02})]


def ensemble(warmup=WARMUP, **quark):
    return quenched(
        lattice=[2, 2, 2, 8],
        start={"file": str(DATA / "tiny.3x3.nersc"), "tile": True},
        warmup=warmup,
        quarks=[{**LIGHT, **quark}],
        trajectory={"length": 0.04, "levels": [{"integrator": "leapfrog", "steps": 1}]},
    )


def by_multigrid(record):
    return [name for name, term in record["terms"].items() if term.get("solver") == "multigrid"]


def limits(daemon):
    return [record["settings"]["quarks"][0]["multigrid_below"] for record in daemon.history]


def drive(daemon, **ending):
    results(pipelined(daemon, [("md.begin", {}), *STEPS, ("md.end", ending)]))


def run_fork(hmcd, parent, *options):
    """Forks from the parent's last trajectory, and runs two more."""
    command = ["--dir", parent.dir, "fork", LAST, hmcd.folder / "run", *options]
    done = run_program("hmcctl", *command, "--seed", 8, "--json")
    assert done.returncode == 0, done.stderr
    return hmcd.run(json.loads(done.stdout)["ensemble"], LAST + 2)


@pytest.fixture(scope="module")
def undisturbed(module_hmcd):
    return module_hmcd.run(ensemble(), LAST)


@pytest.fixture(scope="module")
def by_cg(module_hmcd):
    return module_hmcd.run(ensemble(solver="cg"), 1, dir="cg").history[0]


@pytest.mark.parametrize(
    ("solver", "limit", "count"),
    [
        ("auto", 0, 0),
        ("auto", 0.03, 1),
        ("auto", 0.031, 2),
        ("auto", 1, 3),
        ("multigrid", 0, 1),
        ("multigrid", "auto", 2),
        ("cg", 1, 0),
    ],
)
def test_multigrid_takes_the_terms_below_the_limit(hmcd, by_cg, solver, limit, count):
    (record,) = hmcd.run(ensemble(solver=solver, multigrid_below=limit), 1).history
    terms = [f"light.{rung}" for rung in range(count)]
    assert by_multigrid(record) == terms and ("multigrid" in record) == (count > 0)
    if terms:
        counts = record["multigrid"]["light"]
        # A heatbath solves at its term's upper mass, which may be the first that CG takes.
        work = [record["terms"][name]["iterations"] for name in terms]
        assert sum(work[:-1]) < counts["iterations"] <= sum(work)
        assert (counts["iterations"] == sum(work)) == (count == 3)
        assert (counts["setups"], counts["fallbacks"]) == (1, 0)
    assert record["dh"] == pytest.approx(by_cg["dh"], abs=1e-5)


def test_the_warm_up_ends_with_a_choice_that_is_stored(undisturbed):
    # So heavy a quark repays no set-up, but a solver that is named keeps the lightest term.
    assert limits(undisturbed) == ["auto", "auto", 0, 0]
    assert [len(by_multigrid(record)) for record in undisturbed.history] == [2, 2, 1, 1]
    assert undisturbed.checkpoint["ensemble"]["quarks"][0]["multigrid_below"] == 0
    assert undisturbed.log.count("which gives multigrid_below 0") == 1


def test_a_light_quark_gets_its_limit_from_the_spectrum(hmcd):
    quark = {**LIGHT, "mass": -0.9425, "csw": 1.5, "hasenbusch": [0.02, 0.5]}
    start = {"file": str(DATA / "rough.nersc")}
    setup = {**ensemble(1), "lattice": [2, 2, 2, 6], "start": start, "quarks": [quark]}
    daemon = hmcd.serve(setup)
    drive(daemon, decision="reject")
    least = daemon.call("measure.spectrum", quark="light")["min"]
    drive(daemon, decision="reject")
    assert least < 0.03**2
    assert limits(daemon) == ["auto", pytest.approx(math.sqrt(0.05**2 - least), abs=6e-4)]
    assert by_multigrid(daemon.history[1]) == ["light.0", "light.1"]


def test_the_choice_is_the_same_on_another_grid(hmcd, undisturbed):
    split = hmcd.run(ensemble(), LAST, grid=(1, 1, 1, 2))
    assert_same_chain(split.dir, undisturbed.dir)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_the_choice_is_the_same_across_restarts(hmcd, undisturbed, ending):
    for until in (WARMUP - 1, WARMUP, WARMUP + 1):
        daemon = hmcd.serve(ensemble())
        daemon.call("hmc.run", until=until)
        getattr(daemon, ending)()
    assert_same_chain(hmcd.run(ensemble(), LAST).dir, undisturbed.dir)


@pytest.mark.parametrize("until", [WARMUP, WARMUP + 1])
def test_the_choice_is_the_same_after_a_lost_checkpoint(hmcd, undisturbed, until):
    go_back(hmcd.run(ensemble(), until).dir)
    assert_same_chain(hmcd.run(ensemble(), LAST).dir, undisturbed.dir)


@pytest.mark.parametrize("until", [WARMUP, WARMUP + 1])
def test_the_choice_is_the_same_after_a_restart_from_a_configuration(hmcd, undisturbed, until):
    saving = {**ensemble(), "save": {"every": 1}}
    lose_all_but_the_logs(hmcd.run(saving, until).dir)
    history = hmcd.run(saving, LAST).history
    assert without_timings(history) == without_timings(undisturbed.history)


def test_a_kill_between_the_choice_and_its_first_record_changes_nothing(hmcd, undisturbed):
    daemon = hmcd.serve(ensemble())
    daemon.call("hmc.run", until=WARMUP)
    daemon.call("md.begin")
    assert daemon.checkpoint["ensemble"]["quarks"][0]["multigrid_below"] == 0
    daemon.kill()
    assert_same_chain(hmcd.run(ensemble(), LAST).dir, undisturbed.dir)


def test_manual_trajectories_make_the_choice_too(hmcd, undisturbed):
    for count in (WARMUP, 1, 1):
        daemon = hmcd.serve(ensemble())
        for _ in range(count):
            drive(daemon)
        daemon.kill()
    assert limits(daemon) == limits(undisturbed)
    for key in ("dh", "checksum"):
        assert [r[key] for r in daemon.history] == [r[key] for r in undisturbed.history]
    inspector = hmcd.serve(ensemble(), "--inspect")
    assert all(inspector.call("hmc.replay", trajectory=n)["identical"] for n in (2, 3, 4))


def test_replays_across_the_choice_are_identical(hmcd):
    daemon = hmcd.serve(ensemble())
    for until in (LAST, LAST + 1):  # These two checkpoints displace that of the choice.
        daemon.call("hmc.run", until=until)
    replays = [daemon.call("hmc.replay", trajectory=number) for number in range(1, LAST + 1)]
    assert all(replay["identical"] for replay in replays) and "FAULTY" not in daemon.log
    assert replays[-1]["from"] < WARMUP
    assert (
        daemon.call("hmc.configure", settings={})["settings"]["quarks"][0]["multigrid_below"] == 0
    )


def test_a_replay_foretells_the_first_trajectory_after_the_warm_up(hmcd, undisturbed):
    daemon = hmcd.serve(ensemble())
    daemon.call("hmc.run", until=WARMUP)
    before = daemon.checkpoint
    ahead, record = daemon.call("hmc.replay", trajectory=WARMUP + 1), undisturbed.history[WARMUP]
    assert (ahead["dh"], ahead["checksum"]) == (record["dh"], record["checksum"])
    assert daemon.checkpoint == before


def test_a_given_limit_is_kept(hmcd):
    assert limits(hmcd.run(ensemble(multigrid_below=0.3), LAST)) == [0.3] * LAST
    daemon = hmcd.serve(ensemble(), dir="configured")
    daemon.call("hmc.run", until=WARMUP)
    daemon.call("hmc.configure", settings={"quarks": [{"name": "light", "multigrid_below": 0.3}]})
    daemon.call("hmc.run", until=LAST)
    assert limits(daemon) == ["auto", "auto", 0.3, 0.3]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0, 0]),
        ({"gauge": {"beta": 5.8}}, ["auto", 0]),
        ({"lattice": [2, 2, 4, 8]}, ["auto", 0]),
        ({"gauge": {"beta": 5.8}, "quarks": [{"name": "light", "multigrid_below": 1}]}, [1, 1]),
        ({"gauge": {"beta": 5.8}, "quarks": [{"name": "light", "multigrid_below": 0}]}, [0, 0]),
    ],
    ids=["same", "action", "lattice", "given", "given again"],
)
def test_a_fork_to_another_action_reopens_the_choice(hmcd, undisturbed, settings, expected):
    options = ["--settings", json.dumps({**settings, "warmup": 1})]
    assert limits(run_fork(hmcd, undisturbed, *options)) == expected


def test_a_fork_keeps_the_limit_of_its_own_file(hmcd, undisturbed):
    file = hmcd.folder / "other.json"
    file.write_text(json.dumps({**ensemble(1, multigrid_below=0), "gauge": {"beta": 5.8}}))
    assert limits(run_fork(hmcd, undisturbed, file)) == [0, 0]


@pytest.mark.parametrize("extent", [24, 32])
@pytest.mark.parametrize(
    ("quark", "chosen"),
    [
        ({"mass": -0.31}, False),
        ({"mass": -0.32, "hasenbusch": [0.3]}, False),
        ({"mass": -0.32, "multigrid_below": 0.05}, True),
        ({"mass": -0.32, "hasenbusch": [0.02, 0.3], "multigrid_below": 0}, False),
        ({"mass": -0.32, "hasenbusch": [0.02, 0.3]}, True),
        ({"mass": 0.1, "hasenbusch": [0.02, 0.3]}, True),
    ],
)
def test_the_bare_mass_does_not_decide(check, extent, quark, chosen):
    quarks = [{"name": "light", "csw": 2.0171, **quark}]
    plan = check(quenched(lattice=[extent] * 4, warmup=10, quarks=quarks))
    assert ("multigrid of light" in plan) == chosen


def test_the_tuners_choice_of_solvers_is_accepted_and_runs(hmcd):
    """Which solver wins is a matter of time, so the record is only held against the proposal."""
    daemon = hmcd.serve(ensemble(0, mass=0.5, hasenbusch=[]))
    settings = daemon.call("hmc.tune", trials=2)["settings"]
    (quark,) = settings["quarks"]
    limit = quark["multigrid_below"]
    assert limit >= 0 and (quark["solver"] == "multigrid") == (limit > 0)
    daemon.call("hmc.configure", settings=settings)
    daemon.call("hmc.run", until=1)
    (record,) = daemon.history
    masses = [0, *quark["hasenbusch"]]
    assert by_multigrid(record) == [f"light.{i}" for i, mass in enumerate(masses) if mass < limit]
    assert record["settings"]["trajectory"] == settings["trajectory"] and abs(record["dh"]) < 10
    assert daemon.call("hmc.replay", trajectory=1)["identical"]


def test_a_start_from_a_saved_configuration_makes_the_same_choice(hmcd):
    file = {**ensemble(2), "name": "chain", "save": {"every": 1}}
    whole = hmcd.run(file, 4, dir="whole")
    del file["warmup"]
    start = {"file": str(whole.dir / "configs" / "chain.3.nersc")}
    (record,) = hmcd.run({**file, "start": start}, 4, dir="continued").history
    assert record["checksum"] == whole.history[3]["checksum"]


def test_a_check_takes_the_solvers_of_the_next_trajectory(hmcd):
    daemon = hmcd.serve(ensemble(2))
    daemon.call("hmc.run", until=2)
    before = daemon.call("hmc.check")
    daemon.call("md.begin")
    daemon.call("md.end", decision="discard")
    assert daemon.checkpoint["ensemble"]["quarks"][0]["multigrid_below"] == 0
    assert daemon.call("hmc.check") == before
