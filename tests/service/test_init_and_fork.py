"""hmcctl init and fork, up to the runs that they lead to."""

import json
import shutil

import pytest
from harness import DATA, INVALID_PARAMS, LIGHT, quenched, run_program, two_flavour

PARENT = two_flavour(lattice=[2, 2, 2, 4], warmup=2, save={"every": 2, "format": "ildg"})


def hmcctl(*arguments, status=0):
    done = run_program("hmcctl", *arguments)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


@pytest.mark.parametrize(
    ("kind", "quarks"),
    [("quenched", []), ("Clover", ["clover"] * 2), ("domain-wall", ["mobius"] * 2)],
)
def test_a_new_file_runs_and_measures(hmcd, kind, quarks):
    file = hmcd.folder / "new.json"
    settings = {"warmup": 1, "measure": {"every": 1}}
    hmcctl("init", kind, file, "--lattice", "2,2,2,4", "--settings", json.dumps(settings))
    ensemble = json.loads(file.read_text())
    assert [quark["kind"] for quark in ensemble.get("quarks", [])] == quarks
    daemon = hmcd.run(ensemble, 1)
    assert daemon.checkpoint["ensemble"]["lattice"] == [2, 2, 2, 4]
    assert (
        abs(daemon.history[0]["dh"]) < 1
        and "flow" in (daemon.dir / "measurements.jsonl").read_text()
    )
    assert "exists" in hmcctl("init", kind, file, status=2)
    assert json.loads(file.read_text()) == ensemble


def test_seeds_differ_unless_given_and_settings_replace_their_other_spellings():
    first, second = (json.loads(hmcctl("init", "quenched")) for _ in range(2))
    assert first.pop("seed") != second.pop("seed") and first == second
    settings = {"gauge": {"c1": -0.2}, "quarks": [{"name": "light", "kappa": 0.13}]}
    made = json.loads(
        hmcctl("init", "clover", "--seed", 2**64 - 1, "--settings", json.dumps(settings))
    )
    assert made["seed"] == str(2**64 - 1) and made["gauge"].keys() == {"beta", "c1"}
    assert made["quarks"][0]["kappa"] == 0.13 and "mass" not in made["quarks"][0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["clovr"], 'did you mean "clover"'),
        (["quenched", "--lattice", "4,4,4"], "--lattice: expected X,Y,Z,T"),
        (["quenched", "--lattice", "4,4,4,5"], "must be even"),
        (["quenched", "--seed", "one"], "seed: expected"),
        (["quenched", "--seed", 1, "--settings", '{"seed": 2}'], "both"),
        (["quenched", "--settings", "[1]"], "expected an object"),
        (["quenched", "--settings", '{"gauge": {"bta": 6}}'], 'did you mean "beta"'),
        (["quenched", "no/such/folder.json"], "cannot write"),
    ],
)
def test_init_names_a_mistake(arguments, cause):
    assert cause in hmcctl("init", *arguments, status=2)


@pytest.fixture(scope="module")
def parent(module_hmcd):
    """Returns a running parent.

    Trajectories 2 and 4 are in configs/, and 5 only in a checkpoint.
    """
    daemon = module_hmcd.serve(PARENT, dir="parent")
    daemon.call("hmc.run", until=5)
    return daemon


def fork(source, hmcd, number, *more):
    result = json.loads(
        hmcctl("--dir", source, "fork", number, hmcd.folder / "run", *more, "--json")
    )
    assert json.loads((hmcd.folder / "run" / "ensemble.json").read_text()) == result["ensemble"]
    return result


@pytest.mark.parametrize(("number", "trajectory"), [(2, 2), (5, 5), ("last", 5)])
def test_a_fork_begins_on_the_same_bits_and_knows_its_parent(hmcd, parent, number, trajectory):
    ensemble = fork(parent.dir, hmcd, number)["ensemble"]
    checksum = parent.history[trajectory - 1]["checksum"]
    child = hmcd.serve(ensemble)
    status = child.call("status")
    assert (status["trajectory"], status["checksum"], status["name"]) == (
        trajectory,
        checksum,
        "run",
    )
    child.call("hmc.run", until=trajectory + 1)
    (record,) = child.stop().history
    assert not record["warmup"] and record["settings"] == parent.history[0]["settings"]
    assert record["dh"] not in [old["dh"] for old in parent.history]
    known = {"dir": str(parent.dir), "name": "test", "seed": "7", "trajectory": trajectory}
    del ensemble["parent"]
    resumed = hmcd.run(ensemble, trajectory + 2)
    assert resumed.checkpoint["ensemble"]["parent"] == {**known, "checksum": checksum}


def test_new_physics_on_a_larger_lattice(hmcd, parent):
    settings = {
        "lattice": [4, 2, 2, 4],
        "gauge": {"beta": 6},
        "quarks": [{**LIGHT, "kappa": 0.125, "hasenbusch": [0.5]}],
    }
    made = fork(parent.dir, hmcd, 4, "--seed", 8, "--settings", json.dumps(settings))
    child = hmcd.serve(made["ensemble"])
    assert child.call("status")["plaquette"] == pytest.approx(
        parent.history[3]["plaquette"], abs=1e-14
    )
    stored = child.checkpoint["ensemble"]
    assert (stored["seed"], stored["gauge"]["beta"], stored["quarks"][0]["mass"]) == ("8", 6, 0)


def test_another_file_gives_all_but_the_start_and_seed(hmcd, parent):
    (file := hmcd.folder / "other.json").write_text(json.dumps(quenched(lattice=[2, 2, 2, 4])))
    ensemble = fork(parent.dir, hmcd, 4, file)["ensemble"]
    assert ensemble["seed"] != 7 and list(hmcd.run(ensemble, 5).history[0]["terms"]) == ["gauge"]


def test_from_32_bits_and_from_an_old_directory(hmcd):
    narrow = hmcd.run({**PARENT, "save": {"every": 1, "precision": 32}}, 3, dir="narrow")
    assert fork(narrow.dir, hmcd, 1)["precision"] == 32
    for source in (narrow.dir, DATA / "run-format-1"):
        shutil.rmtree(hmcd.folder / "run")
        assert fork(source, hmcd, 2)["precision"] == 64


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([3], "the nearest are 2 and 4"),
        ([9], "the nearest are those of 5"),
        (["first"], "expected an integer"),
        ([2, "--seed", 7], "the parent's"),
        ([2, "--settings", '{"lattice": [2, 2, 2, 6]}'], "no multiple"),
        ([2, "--settings", '{"start": "cold"}'], "sets start"),
        ([2, "--settings", '{"parent": {"trajectory": 3}}'], "and parent"),
        ([2, "--settings", '{"gauge": {"beta": -1}}'], "gauge.beta"),
    ],
)
def test_fork_names_a_mistake_and_leaves_nothing(tmp_path, parent, arguments, cause):
    number, *options = arguments
    assert cause in hmcctl(
        "--dir", parent.dir, "fork", number, tmp_path / "new", *options, status=2
    )
    assert not list(tmp_path.iterdir())


def test_wrong_directories_and_links_are_refused(tmp_path, parent):
    assert "not empty" in hmcctl("--dir", parent.dir, "fork", 2, parent.dir, status=2)
    assert "checkpoint.json" in hmcctl("--dir", tmp_path, "fork", 2, tmp_path / "new", status=2)
    copy = shutil.copytree(parent.dir, tmp_path / "copy", ignore=shutil.ignore_patterns("*.sock"))
    shutil.copy(copy / "configs/test.4.ildg", copy / "configs/test.2.ildg")
    assert "but the history has" in hmcctl("--dir", copy, "fork", 2, tmp_path / "new", status=2)
    assert not (tmp_path / "new").exists()


def test_a_damaged_file_gives_way_to_a_sound_one(hmcd, parent):
    copy = shutil.copytree(
        parent.dir, hmcd.folder / "copy", ignore=shutil.ignore_patterns("*.sock")
    )
    links = bytearray((copy / "checkpoints/links.5.nersc").read_bytes())
    links[-9] ^= 1
    (copy / "checkpoints/damaged.links.5.nersc").write_bytes(links)
    assert fork(copy, hmcd, 5)["links"] == str(copy / "checkpoints/links.5.nersc")


def test_a_fork_keeps_its_descent(hmcd, parent):
    ensemble = fork(parent.dir, hmcd, 4)["ensemble"]
    child = hmcd.serve(ensemble)
    child.call("hmc.configure", settings=ensemble)
    for daemon in (parent, child):
        settings = {"parent": {**ensemble["parent"], "trajectory": 3}}
        assert "only hmcctl fork" in daemon.refusal(
            INVALID_PARAMS, "hmc.configure", settings=settings
        )
    again = ("--dir", child.dir, "fork", "last", hmcd.folder / "new", "--seed")
    assert "grandparent's" in hmcctl(*again, 7, status=2)
    assert json.loads(hmcctl(*again, 8, "--json"))["ensemble"]["parent"]["name"] == "run"


def test_the_folder_is_listed_once_however_many_configurations_it_has(tmp_path, parent):
    """Listing the folder once for each configuration would outlast any timeout."""
    copy = shutil.copytree(parent.dir, tmp_path / "copy", ignore=shutil.ignore_patterns("*.sock"))
    for number in range(10, 60_000, 2):
        (copy / "configs" / f"test.{number}.ildg").touch()
    assert "the nearest are 2 and 4" in hmcctl("--dir", copy, "fork", 3, tmp_path / "new", status=2)
    shutil.rmtree(copy)
