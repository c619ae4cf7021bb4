"""hmcctl scan makes the right runs, once each, and all of them or none."""

import json
import os
import shutil
import signal
import sys

import pytest
from harness import BIN, LIGHT, ROOT, quenched, read_records, two_flavour, wait_for
from scan_support import Scans, ensemble_of, examples, finish, start

sys.path.insert(0, str(ROOT / "client"))
from hmcd.report.files import InputError  # noqa: E402
from hmcd.scan.points import as_name, read_points, run_name, settings_at  # noqa: E402

TINY = [2, 2, 2, 4]


@pytest.fixture
def scan(tmp_path):
    return Scans(tmp_path)


@pytest.fixture
def parent(scan):
    ensemble = two_flavour(lattice=TINY, save={"every": 2}, measure={"every": 1, "pion": {}})
    finish(start(scan.folder, BIN / "hmcd", scan.write(ensemble), "--dir", "run", "--until", 4))
    return scan.folder / "run"


@pytest.mark.parametrize(
    "text, values",
    [
        ("0.1:0.3:0.1", [0.1, 0.2, 0.3]),
        ("-0.1:-0.2:-0.05, .5,+1e-3,6.0", [-0.1, -0.15, -0.2, 0.5, 0.001, 6]),
        ("4x4x4x8,[8,8,8,8]", [[4, 4, 4, 8], [8, 8, 8, 8]]),
        ("hot,true,[]", ["hot", True, []]),
    ],
)
def test_values(text, values):
    assert json.dumps(read_points([f"k={text}"], False)) == json.dumps([{"k": v} for v in values])


def test_keys_vary_together_or_in_every_combination():
    def rows(*words, product=False):
        return [tuple(point.values()) for point in read_points(words, product)]

    assert rows("a=1,2", "b=3,4", "c=5") == [(1, 3, 5), (2, 4, 5)]
    assert rows("a=1,2", "b=3,4", product=True) == [(1, 3), (1, 4), (2, 3), (2, 4)]


@pytest.mark.parametrize(
    "words, cause",
    [
        ("a=5.6:0.05:5.8", "FIRST:LAST:STEP"),
        ("a=0:1:0.3", "do not lead from 0 to 1"),
        ("a=0:1:0", "do not lead"),
        ("a=0:1", "not a range"),
        ("a=0:1:1e-60", "over 1000 values"),
        ("a=1,,2", "empty"),
        ("a=5.7,5.70", "given twice"),
        ("a=1 a=2", "given twice"),
        ("a=1,2 b=1,2,3", "a has 2, b has 3"),
        ("a=[1", "not JSON"),
        ("a=" + "[" * 100000, "not JSON"),
        ("a..b=1", "not KEY=VALUES"),
        ("seed=1,2", "--replicas"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_values(words, cause):
    with pytest.raises(InputError, match=cause):
        read_points(words.split(), False)


def test_names_are_valid_and_distinct():
    assert run_name({"gauge.beta": 5.7, "light.mass": -0.1}, 2) == "beta5.7_mass-0.1_r2"
    assert run_name({"l.kappa": 0.1, "s.kappa": 0.2}, 1) == "l.kappa0.1_s.kappa0.2_r1"
    names = {as_name(text) for text in ("a b", "a/b", "a_b", "../a", "é", "x" * 70, "x" * 71)}
    assert len(names) == 7
    assert all(len(name) < 64 and "/" not in name and name[0] != "." for name in names)


def test_an_item_that_a_list_lacks_is_refused():
    with pytest.raises(InputError, match='levels has no item "1"; it has 1'):
        settings_at({"trajectory.levels.1.steps": 3}, {}, quenched())


def test_kappa_replaces_the_mass_of_the_sea_quark_and_of_its_namesakes(scan):
    light, other = ({"name": name, "mass": 0.5, "csw": 1} for name in ("light", "other"))
    measure = {"pion": {"quarks": [light, other]}, "spectrum": {"quarks": ["light"]}}
    file = scan.write(quenched(quarks=[light], measure=measure))
    settings = '{"save": {"every": 3}, "quarks": [{"name": "light", "csw": 2}]}'
    words = ["light.kappa=0.1,0.11", "trajectory.levels[0].steps=3,4", "--settings", settings]
    for run, kappa, steps in zip(scan("s", file, *words), (0.1, 0.11), (3, 4)):
        made, moved = ensemble_of(run), {"name": "light", "kappa": kappa, "csw": 1}
        assert made["quarks"] == [{**moved, "csw": 2}]
        assert made["measure"] == {**measure, "pion": {"quarks": [moved, other]}}
        assert made["trajectory"]["levels"] == [{"integrator": "omf2", "steps": steps}]
        assert made["save"] == {"every": 3}
        assert made["name"] == f"s_kappa{kappa}_steps{steps}_r1"


def test_items_of_a_quark_s_lists(scan):
    sea = {**LIGHT, "theta": [0.1, 0, 0, 0], "hasenbusch": [0.3, 0.6]}
    other = {**LIGHT, "name": "other"}
    file = scan.write(quenched(quarks=[sea, other], measure={"pion": {"quarks": [other]}}))
    (run,) = scan("s", file, "light.theta.3=0.5", "light.hasenbusch.0=0.2", "other.theta.1=1")
    made, turned = ensemble_of(run), {**other, "theta": [0, 1, 0, 0]}
    assert made["quarks"] == [{**sea, "theta": [0.1, 0, 0, 0.5], "hasenbusch": [0.2, 0.6]}, turned]
    assert made["measure"]["pion"]["quarks"] == [turned]


def test_mass_replaces_the_kappa_of_a_valence_quark(scan):
    file = scan.write(quenched(measure={"pion": {"quarks": [LIGHT]}}))
    (run,) = scan("s", file, "light.mass=-0.2")
    assert ensemble_of(run)["measure"]["pion"]["quarks"] == [
        {"name": "light", "csw": 1, "mass": -0.2}
    ]


def test_seeds_are_distinct_and_follow_from_the_command_in_any_order(scan):
    def seeds(*words):
        runs = scan(*words)
        assert all(ensemble_of(run)["seed"] == run["seed"] for run in runs)
        return {run["name"]: run["seed"] for run in runs}

    file, other = scan.write(quenched()), scan.write(quenched(lattice=TINY), "other.json")
    whole = seeds("a", file, "gauge.beta=5,6", "--replicas", 2, "--seed", 7)
    scan("b", file, "gauge.beta=6.0", "--seed", 7)
    assert seeds("b", "gauge.beta=5,6", "--replicas", 2) == whole
    others = [
        *seeds("c", other, "gauge.beta=5", "--seed", 7).values(),
        *seeds("d", file, "gauge.beta=5").values(),
        *seeds("e", file, "gauge.beta=5").values(),
    ]
    assert len({"7", *whole.values(), *others}) == 8


def test_repeating_changes_nothing_and_extending_keeps_the_indices(scan):
    command = ["s", scan.write(quenched()), "gauge.beta=5.8,5.9"]
    first = scan(*command)
    before = scan.files()
    assert [{**run, "new": True} for run in scan(*command)] == first and scan.files() == before

    scan("s", "gauge.beta=5.7")
    shutil.rmtree(first[0]["dir"])
    runs = scan("s", "--replicas", 2)
    assert [(run["index"], run["name"], run["trajectory"]) for run in runs] == [
        (1, "beta5.8_r1", None),
        (2, "beta5.9_r1", 0),
        (3, "beta5.7_r1", 0),
        (4, "beta5.9_r2", 0),
        (5, "beta5.7_r2", 0),
    ]
    assert scan(*command)[0] == first[0]

    assert "varies gauge.beta" in scan.refusal("s", "gauge.c1=0")
    assert "another --seed" in scan.refusal(*command, "--seed", 1)
    assert "other --settings" in scan.refusal(*command, "--settings", '{"warmup": 1}')
    (scan.folder / "s" / "beta6_r1").mkdir()
    assert "not a run of this scan" in scan.refusal("s", "gauge.beta=5.5,6")
    scan.write(quenched(lattice=TINY))
    assert "before it was edited" in scan.refusal(*command)
    (scan.folder / "s" / "scan.json").write_text("{")
    assert "not the record of a scan" in scan.refusal(*command)


@pytest.mark.parametrize(
    "words, cause",
    [
        ("s ensemble.json light.kappa=0.1,-1", "light.kappa=-1: quarks[0].kappa"),
        ("s ensemble.json kappa=0.1", "as in light.kappa"),
        ("s ensemble.json light.kappa=0.1 light.mass=1", "not both"),
        ("s ensemble.json", "or --replicas N"),
        ('s ensemble.json --replicas 2 --settings {"seed":1}', "sets each run's seed"),
        ('s ensemble.json start={"file":"absent"}', "does not exist"),
        ("s absent.json --replicas 2", "neither an ensemble file"),
        ("ensemble.json . --replicas 2", "is a file"),
        ("s gauge.beta=5", "holds no scan"),
    ],
)
def test_a_refusal_makes_nothing(scan, words, cause):
    scan.write(two_flavour())
    assert cause in scan.refusal(*words.split())


def test_runs_from_a_run_are_forks_with_a_warm_up_for_another_action(scan, parent):
    same, other = scan("s", "run", "light.kappa=0.1,0.11")
    assert (ensemble_of(same).get("warmup", 0), ensemble_of(other)["warmup"]) == (0, 10)
    assert "starts from trajectory 4" in scan.refusal("s", "--until", 4)
    assert "is a run" in scan.refusal("run", "s", "--replicas", 2)

    # The parent moves on and the scan is moved, but a new point starts from the same links.
    finish(start(scan.folder, BIN / "hmcd", "ensemble.json", "--dir", "run", "--until", 7))
    (scan.folder / "s").rename(scan.folder / "moved")
    assert "--trajectory names" in scan.refusal("moved", "light.kappa=0.09", "--trajectory", 1)
    runs = scan("moved", "run", "light.kappa=0.09", "--until", 5, "--parallel", 3)
    checksum = read_records(parent / "history.jsonl")[3]["checksum"]
    for run, kappa in zip(runs, (0.1, 0.11, 0.09), strict=True):
        assert ensemble_of(run)["parent"]["checksum"] == checksum
        (line,) = read_records(scan.folder / "moved" / run["name"] / "measurements.jsonl")
        assert line["trajectory"] == run["trajectory"] == 5
        assert line["pion"]["light"]["quark"]["mass"] == pytest.approx(1 / (2 * kappa) - 4)


def test_runs_from_a_gauge_file_get_new_noise_and_a_warm_up_for_another_action(scan, parent):
    # This file would continue the parent's chain, since it has its seed and name.
    file = scan.write(two_flavour(lattice=TINY, start={"file": "run/configs/test.4.nersc"}))
    runs = scan("s", file, "gauge.beta=5.7,5.8")
    assert [(run["start"], ensemble_of(run)["warmup"]) for run in runs] == [(0, 0), (0, 10)]
    finish(start("/", BIN / "hmcctl", "scan", scan.folder / "s", "--until", 1))
    (run,) = scan("t", file, "gauge.beta=5.8", "--settings", '{"warmup": 2}')
    assert ensemble_of(run)["warmup"] == 2


def test_scans_at_once_each_add_their_runs(scan):
    file = scan.write(quenched())
    lists = ("5,5.1,5.2", "5.2,5.3", "5.4,null")
    running = [scan.start("s", file, f"gauge.beta={values}") for values in lists]
    for process, status in zip(running, (0, 0, 2)):
        finish(process, status)
    runs = scan("s")
    assert sorted(ensemble_of(run)["gauge"]["beta"] for run in runs) == [5, 5.1, 5.2, 5.3]
    assert all(ensemble_of(run)["seed"] == run["seed"] for run in runs)


def test_a_killed_scan_leaves_all_its_runs_or_none(scan):
    folder = scan.folder / "s"
    command = ["s", scan.write(quenched()), "--replicas", 20]
    process = scan.start(*command)
    wait_for((folder / ".draft" / "r2").exists)
    os.killpg(process.pid, signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    assert not list(folder.glob("[!.]*"))
    runs = scan(*command)
    assert len(runs) == 20

    # A kill after the deciding rename leaves this.
    (folder / ".ready").mkdir()
    for name in ("r7", "r20", "scan.json"):
        (folder / name).rename(folder / ".ready" / name)
    assert [{**run, "new": True} for run in scan("s")] == runs
    assert [path.name for path in folder.glob(".*")] == [".scan.lock"]


def test_the_first_example(scan):
    scan.write(quenched(lattice=[2, 2, 2, 2]))
    example = examples("scans.md")[0].replace("--until 100", "--until 2")
    shown = finish(start(scan.folder, "bash", "-ec", example)).splitlines()
    assert [line.split()[:3] for line in shown[-4:]] == [[n, f"r{n}", "2"] for n in "1234"]
    assert [run["trajectory"] for run in scan("betas")] == [2] * 10


def test_scans_from_other_links_of_a_run_have_other_seeds(scan, parent):
    def seed(folder, *words):
        return scan(folder, parent, "--replicas", 1, "--seed", 2, *words)[0]["seed"]

    assert seed("early", "--trajectory", 2) != seed("last") == seed("late", "--trajectory", 4)
