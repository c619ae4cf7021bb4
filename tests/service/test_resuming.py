"""Runs that go on after losses and moves, and runs that must be left as they are."""

import json
import os
import shutil

import pytest
from cluster_support import WITHOUT_OVERRIDE, contents, flip_a_bit
from harness import (
    BACKEND,
    LIGHT,
    quenched,
    run_program,
    stored_chain,
    two_flavour,
)

# The steps are so coarse that some trajectories are rejected.
ENSEMBLE = quenched(
    warmup=1,
    trajectory={"length": 1.2, "levels": [{"integrator": "omf2", "steps": 3}]},
    save={"every": 3, "format": "ildg"},
    measure={"every": 2, "flow": {"steps": 1}},
)
CHANGE = {"trajectory": {"levels": [{"steps": 4}]}}
COUNTS = ["trajectory", "checksum", "plaquette", "judged", "accepted", "rejections"]


def configured_run(hmcd, until):
    daemon = hmcd.serve(ENSEMBLE)
    daemon.call("hmc.run", until=2)
    daemon.call("hmc.configure", settings=CHANGE)
    daemon.call("hmc.run", until=until)
    return daemon.stop()


@pytest.fixture(scope="module")
def originals(module_hmcd):
    """Returns a run at trajectory 8, and the same run at 10."""
    eight = shutil.copytree(configured_run(module_hmcd, 8).dir, module_hmcd.folder / "eight")
    return eight, module_hmcd.run(ENSEMBLE, 10)


@pytest.fixture
def run(hmcd, originals):
    return shutil.copytree(originals[0], hmcd.folder / "run")


def remove(run, *patterns):
    for path in [path for pattern in patterns for path in run.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def damage(run, *patterns):
    for path in [path for pattern in patterns for path in run.glob(pattern)]:
        flip_a_bit(path) if path.suffix != ".json" else os.truncate(path, 50)


LOSSES = {
    "folder": (["checkpoints"], [], 6),
    "all": (["checkpoints", "checkpoint.json"], [], 6),
    "of a release": (["checkpoints", "checkpoint.json", "chain.jsonl"], [], 6),
    "links": ([], ["checkpoints/links.*"], 6),
    "texts": ([], ["checkpoint.json", "checkpoints/previous.json"], 6),
    "a configuration too": (["checkpoints"], ["checkpoint.json"], 3),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_without_checkpoints_it_goes_on_from_a_configuration(hmcd, run, originals, loss):
    removed, damaged, trajectory = LOSSES[loss]
    remove(run, *removed)
    damage(run, *damaged)
    if trajectory == 3:
        with (run / "configs" / "test.6.ildg").open("r+b") as file:
            file.seek(9000)
            file.write(bytes(8))
    daemon = hmcd.run(ENSEMBLE, 10, ranks=2 if loss == "all" else 1)
    assert f"goes on from {run}/configs/test.{trajectory}.ildg" in daemon.log
    remove(run, "configs/*.superseded.*")
    whole = originals[1]
    assert stored_chain(run) == stored_chain(whole.dir) and not (run / "superseded.jsonl").exists()
    assert [daemon.checkpoint[key] for key in COUNTS] == [whole.checkpoint[key] for key in COUNTS]
    assert 0 < whole.checkpoint["accepted"] < whole.checkpoint["judged"]


def test_configurations_alone_suffice(hmcd):
    plain = quenched(save={"every": 2})
    run = hmcd.run(plain, 5).dir
    remove(run, "checkpoint*", "history.jsonl", "force.tsv")
    resumed, whole = hmcd.run(plain, 6), hmcd.run(plain, 6, dir="whole")
    assert stored_chain(resumed.dir)["history"] == stored_chain(whole.dir)["history"][4:]


@pytest.mark.parametrize("change", [{"seed": 8}, {"gauge": {"beta": 5.8}}], ids=["seed", "gauge"])
def test_no_other_chain_goes_on_from_them(hmcd, run, change):
    remove(run, "checkpoints", "checkpoint.json")
    before = contents(run)
    assert next(iter(change)) in hmcd.launch({**ENSEMBLE, **change}).failure(2)
    assert contents(run) == before


@pytest.mark.parametrize("change", [{"seed": 8}, {"gauge": {"beta": 5.71}}], ids=["seed", "gauge"])
def test_nor_from_those_of_a_release(hmcd, run, change):
    remove(run, "checkpoints", "checkpoint.json", "chain.jsonl")
    before = contents(run)
    assert "are not this run's" in hmcd.launch({**ENSEMBLE, **change}).failure(2)
    assert contents(run) == before


def test_the_settings_are_those_of_the_configurations_time(hmcd):
    plain = quenched(save={"every": 2})
    daemon = hmcd.serve(plain)
    daemon.call("hmc.run", until=2)
    settings = {**CHANGE, "save": {"every": 2, "format": "ildg"}, "measure": ENSEMBLE["measure"]}
    daemon.call("hmc.configure", settings=settings)
    expected = daemon.checkpoint["ensemble"]
    daemon.call("hmc.run", until=3)
    daemon.call("hmc.configure", settings={"trajectory": {"length": 0.3}})
    chain = stored_chain(daemon.stop().dir)
    with (daemon.dir / "chain.jsonl").open("a") as notes:
        notes.write('{"format_version":1,"traj')
    for warnings in (1, 0):
        remove(daemon.dir, "checkpoint*")
        again = hmcd.run(plain, 3)
        assert again.checkpoint["ensemble"] == expected
        assert stored_chain(again.dir)["history"] == chain["history"]
        assert again.log.count("an hmc.configure after trajectory 2 is lost") == warnings


def test_it_does_not_go_far_back_unasked(hmcd):
    plain = quenched(lattice=[2, 2, 2, 2], save={"every": 2})
    run = hmcd.run(plain, 40).dir
    remove(run, "checkpoint*", "configs/test.??.nersc")
    before = contents(run)
    assert "history goes on to 40" in hmcd.launch(plain).failure(2) and contents(run) == before
    remove(run, "history.jsonl", "force.tsv")
    assert [record["trajectory"] for record in hmcd.run(plain, 9).history] == [9]


def test_inexact_and_foreign_configurations_do_not_serve(hmcd, run):
    remove(run, "checkpoints", "checkpoint.json")
    three, six = (run / "configs" / f"test.{n}.ildg" for n in (3, 6))
    six.unlink()
    assert run_program("hmcctl", "convert", three, six).returncode == 0
    assert (
        run_program(
            "hmcctl", "convert", three, three.with_suffix(".nersc"), "--precision", 32
        ).returncode
        == 0
    )
    three.unlink()
    before = contents(run)
    assert "no whole 64-bit configuration" in hmcd.launch(ENSEMBLE).failure(2)
    assert contents(run) == before


@pytest.mark.parametrize(
    "name",
    [
        "checkpoint.json",
        "checkpoints/links.8.nersc",
        "checkpoints",
        "history.jsonl",
        "force.tsv",
        "measurements.jsonl",
    ],
)
def test_a_file_that_may_not_be_read_is_no_damage(hmcd, run, name):
    before, mode = contents(run), (run / name).stat().st_mode
    (run / name).chmod(0)
    launch = hmcd.launch(ENSEMBLE, wrapper=WITHOUT_OVERRIDE if os.geteuid() == 0 else [])
    message = launch.failure(2)
    (run / name).chmod(mode)
    assert name in message and "Permission denied" in message and os.uname().nodename in message
    assert "damaged" not in launch.log and contents(run) == before


@pytest.mark.parametrize("name", ["checkpoints", "checkpoint.json", "history.jsonl"])
def test_a_link_to_a_disk_that_is_not_mounted_is_no_loss(hmcd, run, name):
    (run / name).rename(hmcd.folder / "away")
    (run / name).symlink_to(hmcd.folder / "unmounted" / name)
    before = contents(run)
    assert name in hmcd.launch(ENSEMBLE).failure(2) and contents(run) == before


def test_old_configurations_go_to_tape(hmcd):
    source = hmcd.run(quenched(save={"every": 1}), 1, dir="source").dir / "configs"
    ensemble = quenched(save={"every": 1}, seed=8, start={"file": "source/configs/test.1.nersc"})
    daemon = hmcd.serve(ensemble)
    daemon.call("hmc.run", until=2)
    (daemon.dir / "configs").rename(hmcd.folder / "tape")
    daemon.call("hmc.run", until=3)
    daemon.stop()
    # An archive leaves a link that leads nowhere until the file is recalled.
    (stub := daemon.dir / "configs" / "test.3.nersc").unlink()
    stub.symlink_to("/archive/test.3.nersc")
    source.rename(hmcd.folder / "archive")
    hmcd.run(ensemble, 4)
    hmcd.run({**ensemble, "start": {"file": "archive/test.1.nersc"}}, 5)
    assert stub.is_symlink() and len(daemon.history) == 5
    other = {**ensemble, "start": {"file": "tape/test.1.nersc"}}
    assert "start.file" in hmcd.launch(other).failure(2)


@pytest.mark.parametrize("started", [False, True])
def test_a_fork_that_was_moved(hmcd, run, started):
    def start(folder, until, status=0):
        arguments = [folder / "ensemble.json", "--dir", folder, "--backend", BACKEND]
        done = run_program("hmcd", *arguments, "--until", until)
        assert done.returncode == status, done.stderr
        return done.stderr

    def fork(trajectory, folder):
        settings = ["--seed", 9, "--settings", '{"name": "child"}']
        assert (
            run_program("hmcctl", "--dir", run, "fork", trajectory, folder, *settings).returncode
            == 0
        )

    old, new, whole = (hmcd.folder / name for name in ("old", "new", "whole"))
    fork(6, old)
    fork(6, whole)
    if started:
        start(old, 7)
    old.rename(new)
    fork(3, old)  # Other links now lie at the path that its file names.
    assert run_program("hmcd", new / "ensemble.json", "--check").stderr == ""
    arguments = ["--dir", old.with_name("elsewhere"), "--backend", BACKEND, "--until", 7]
    shutil.copytree(old, arguments[1])  # Its start.nersc is another fork's.
    assert run_program("hmcd", new / "ensemble.json", *arguments).returncode == 0
    start(new, 9)
    start(whole, 9)
    assert stored_chain(new) == stored_chain(whole)
    shutil.copy(new / "start.nersc", old)
    assert "not hold the links of the parent's trajectory 3" in start(old, 4, status=2)


TWO_LEVELS = {"levels": [{"steps": 1, "terms": ["light"]}, {"steps": 1, "terms": ["gauge"]}]}


def test_an_edit_changes_only_what_was_edited(hmcd):
    original = two_flavour(lattice=[2, 2, 2, 4])
    daemon = hmcd.serve(original)
    settings = {"trajectory": TWO_LEVELS, "tolerance": {"force": 1e-7, "action": 1e-11}}
    daemon.call(
        "hmc.configure", settings={**settings, "quarks": [{"name": "light", "chronological": 2}]}
    )
    expected = daemon.stop().checkpoint["ensemble"]

    edited = {**original, "save": {"every": 5}, "tolerance": {"action": 1e-10}}
    expected["save"]["every"], expected["tolerance"]["action"] = 5, 1e-10
    for until in (1, 2):
        assert hmcd.run(edited, until).checkpoint["ensemble"] == expected

    edited["quarks"] = [{**LIGHT, "hasenbusch": [0.5]}]
    expected["quarks"][0]["hasenbusch"] = [0.5]
    expected["trajectory"]["levels"][0]["terms"].append("light.1")
    assert hmcd.run(edited, 3).checkpoint["ensemble"] == expected

    edited["trajectory"] = {**edited["trajectory"], "levels": [{"steps": 3}]}
    now = hmcd.run(edited, 4).checkpoint["ensemble"]
    assert [level["steps"] for level in now["trajectory"]["levels"]] == [3]
    assert now["tolerance"]["force"] == 1e-7 and now["quarks"][0]["chronological"] == 2


def test_an_edit_that_does_not_fit_the_settings_is_refused(hmcd):
    daemon = hmcd.serve(quenched())
    daemon.call("hmc.configure", settings={"save": {"precision": 32}})
    before = json.dumps(daemon.stop().checkpoint)
    message = hmcd.launch(quenched(save={"every": 0, "format": "openqcd"})).failure(2)
    assert "hmc.configure" in message and "precision" in message
    assert json.dumps(daemon.checkpoint) == before


def test_configurations_on_a_disk_that_is_not_mounted(hmcd, run):
    remove(run, "configs")
    (run / "configs").symlink_to(hmcd.folder / "unmounted")
    before = contents(run)
    assert f"{run}/configs" in hmcd.launch(ENSEMBLE, "--until", 9).failure(2)
    assert contents(run) == before
