"""hmcd --check as the planner of an allocation: rank counts, memory, nodes, disk and JSON."""

import itertools
import json
import math
import re

import pytest
from cluster_support import contents
from harness import FOREVER, LIGHT, planned_bytes, quenched, run_program, two_flavour

CG = {**LIGHT, "solver": "cg"}
LARGE = quenched(lattice=[48, 48, 48, 96], quarks=[CG], save={"every": 10})
RESERVED = 2 * 10**9


@pytest.fixture
def plan(tmp_path):
    """Returns a function that runs hmcd --check --json, and gives the object."""

    def run(ensemble, *flags, status=0):
        (path := tmp_path / "planned.json").write_text(json.dumps(ensemble))
        result = run_program("hmcd", path, "--check", *flags, "--json")
        assert result.returncode == status, result.stderr
        found = json.loads(result.stdout)
        assert (found["error"] is None) == (status == 0)
        assert not status or result.stderr == f"hmcd: error: {found['error']}\n"
        return found

    return run


def counts(found):
    return [row["ranks"] for row in found["rank_counts"]]


def test_every_count_that_works_is_listed(plan, check):
    ensemble = two_flavour(lattice=[4, 6, 8, 20])
    cuts = [[n for n in range(1, 11) if extent % (2 * n) == 0] for extent in ensemble["lattice"]]
    expected = sorted({math.prod(grid) for grid in itertools.product(*cuts)})
    found = plan(ensemble)
    assert found["ranks"] == 1 and counts(found) == expected
    assert check(ensemble).split("rank counts that work:")[1].split() == list(map(str, expected))
    for row in found["rank_counts"][::4]:
        text = check(ensemble, "--ranks", row["ranks"])
        grid, local = ",".join(map(str, row["grid"])), "x".join(map(str, row["local_lattice"]))
        assert f"grid {grid}: {local} sites" in text
        assert planned_bytes(text) == pytest.approx(row["memory_bytes"], abs=2**20 / 20)


def test_the_list_agrees_with_multigrid(plan, tmp_path):
    listed = counts(
        plan(two_flavour(lattice=[8, 8, 8, 24], quarks=[{**CG, "solver": "multigrid"}]))
    )
    for ranks in range(1, 33):
        result = run_program("hmcd", tmp_path / "planned.json", "--check", "--ranks", ranks)
        assert (result.returncode == 0) == (ranks in listed)


def test_the_fewest_ranks_that_fit(plan, check):
    every = plan(LARGE)["rank_counts"]
    fitting = [row["ranks"] for row in every if row["memory_bytes"] + RESERVED <= 16e9]
    found = plan(LARGE, "--gpu-memory", 16)
    assert counts(found) == fitting and found["ranks"] == fitting[0] > 2
    refused = plan(LARGE, "--gpu-memory", 16, "--ranks", 2, status=2)
    assert refused["nearest"] == fitting[:1] and counts(refused) == fitting
    assert "does not fit in memory" in refused["error"]
    assert refused["error"].endswith(f"works within 14 GB a rank is {fitting[0]}")
    assert re.search(rf"^ +{fitting[0]} +- +[\d,]+ ", check(LARGE, "--gpu-memory", 16), re.M)
    assert "no rank count works" in plan(LARGE, "--gpu-memory", "2001MB", status=2)["error"]


def test_the_limit_is_exact(plan):
    needed = plan(LARGE, "--ranks", 8)["memory_bytes"] + RESERVED
    plan(LARGE, "--ranks", 8, "--gpu-memory", f"{(needed + 10) / 1e6}MB")
    plan(LARGE, "--ranks", 8, "--gpu-memory", f"{(needed - 10) / 1e6}MB", status=2)


def test_sizes_as_people_type_them(plan):
    sizes = {
        **dict.fromkeys(["80", "80G", "80GB", "80gb", "80 GB", "80000M", "0.08TB"], 80 * 10**9),
        **{
            "80GiB": 80 * 2**30,
            "80Gi": 80 * 2**30,
            "79.5gib": 159 * 2**29,
            "81559MiB": 81559 * 2**20,
        },
    }
    for text, size in sizes.items():
        assert plan(quenched(), "--gpu-memory", text)["usable_bytes"] == size - RESERVED


def test_nonsense_is_no_size(plan):
    for text in "|GB|-80|0|1|80X|80GBs|8,0|1.2.3|.|nan|inf|0x50|8e1|81559|80000000000".split("|"):
        assert plan(quenched(), "--gpu-memory", text, status=2)["error"].startswith(
            "--gpu-memory: "
        )


def test_nodes(plan, check):
    found = plan(LARGE, "--ranks", 24, "--ranks-per-node", 4)
    assert (found["nodes"], found["grid"]) == (6, [1, 1, 4, 6])
    assert plan(LARGE, "--ranks", 24)["grid"] == [1, 1, 3, 8]
    # A node holds a ring along z. The faces across z and t are as 16 to 12.
    assert found["halo_between_nodes"] == 12 / 28
    assert counts(found) == [n for n in counts(plan(LARGE)) if n < 4 or n % 4 == 0]
    assert "nodes 6: 43% of the halo" in check(LARGE, "--ranks", 24, "--ranks-per-node", 4)
    given = plan(LARGE, "--grid", "1,1,1,6", "--ranks-per-node", 4)
    assert (given["nodes"], given["grid"], given["halo_between_nodes"]) == (2, [1, 1, 1, 6], 1 / 3)
    assert plan(LARGE, "--ranks", 25, "--ranks-per-node", 4, status=2)["nearest"] == [24, 32]


@pytest.mark.parametrize(
    ("flags", "ranks", "advice"),
    [
        ([], 3, "the nearest rank counts that work are 2 and 4"),
        (["--grid", "1,1,1,3"], 2, "without --grid, hmcd takes 1,1,1,2"),
    ],
)
def test_a_refusal_names_what_works(hmcd, check, flags, ranks, advice):
    message = hmcd.launch(quenched(), *flags, ranks=ranks).failure(2)
    assert message.endswith(advice)
    assert check(quenched(), *flags, "--ranks", ranks, status=2) == message + "\n"


def test_a_start_that_lacks_memory_names_a_count_that_fits(hmcd):
    huge = two_flavour(lattice=[96, 96, 96, 192], quarks=[CG])
    advice = r"does not fit in memory.*count that works within [\d.]+ [GT]B a rank is \d+$"
    assert re.search(advice, hmcd.launch(huge, ranks=2).failure(1))


def test_json_for_other_refusals_and_warnings(plan):
    assert plan(quenched(), "--ranks", 17, status=2)["nearest"] == [16]
    for flags in (["--ranks", "many"], ["--rnaks", "2"], ["--ranks-per-node", "0"]):
        assert set(plan(quenched(), *flags, status=2)) == {"format_version", "error", "warnings"}
    assert 'na"me' in plan({**quenched(), 'na"me': 1}, status=2)["error"]
    (warning,) = plan(quenched(start={"file": "absent"}))["warnings"]
    assert "does not exist" in warning


@pytest.mark.parametrize("option", ["--json", "--gpu-memory=80", "--ranks-per-node=4"])
def test_a_run_takes_no_option_of_planning(hmcd, option):
    assert f"{option.split('=')[0]} goes with --check" in hmcd.launch(quenched(), option).failure(2)


def size(*paths):
    return sum(path.stat().st_size for path in paths)


@pytest.mark.parametrize(
    "changes",
    [
        {"save": {"every": 3, "format": "ildg", "precision": 32}},
        {
            "save": {"every": 2, "format": "openqcd"},
            "quarks": [{**LIGHT, "flavours": 3, "hasenbusch": [0.5]}],
            "measure": {"every": 2, "flow": {"steps": 20}, "pion": {}},
        },
    ],
    ids=["quenched", "quarks"],
)
def test_the_disk_is_that_of_a_run(hmcd, plan, changes):
    ensemble = quenched(lattice=[2, 2, 2, 8], **changes)
    disk = plan(ensemble, "--until", 6)["disk"]
    run = hmcd.run(ensemble, 6, "--checkpoint-every", "0:00:00").dir
    saved, links = list(run.glob("configs/*")), list(run.glob("checkpoints/links.*"))
    assert (disk["from"], disk["until"], disk["configurations"]) == (0, 6, len(saved))
    # An ILDG checksum with leading zeros may save a word.
    each = disk["configuration_bytes"]
    assert {size(path) for path in saved} <= {each, each - 8}
    # The third set of links exists only while a checkpoint is written.
    assert len(links) == 2 and disk["checkpoints_bytes"] == 3 * size(links[0])
    logs = size(run / "history.jsonl", run / "force.tsv", *run.glob("measurements.jsonl"))
    assert logs <= 6 * disk["log_bytes"] <= 1.5 * logs
    assert disk["total_bytes"] == 3 * size(links[0]) + len(saved) * each + 6 * disk["log_bytes"]
    assert disk["trajectory_bytes"] == math.ceil(len(saved) * each / 6) + disk["log_bytes"]

    rest = plan(ensemble, "--dir", run, "--until", 18)["disk"]
    assert (rest["from"], rest["configurations"]) == (6, 2 * len(saved))
    assert plan(ensemble, "--dir", run, "--until", 2)["disk"]["configurations"] == 0


def test_the_disk_in_words(check):
    text = check(LARGE, "--until", 1000)
    assert "disk: 18.3 GB for checkpoints" in text and "disk for each trajectory: 612 MB" in text
    assert "disk from trajectory 0 to 1000: 630 GB" in text


MULTIGRID = {**LIGHT, "solver": "multigrid"}


def test_a_stored_run_is_planned_with_what_was_configured(hmcd, plan):
    file = quenched(lattice=[4, 4, 4, 8], quarks=[CG])
    settings = {"quarks": [MULTIGRID], "save": {"every": 2}}
    daemon = hmcd.serve(file)
    daemon.call("hmc.configure", settings=settings)
    expected = plan({**file, **settings}, "--until", 9)
    assert plan(file, "--dir", daemon.dir, "--until", 9) == expected != plan(file, "--until", 9)
    daemon.stop()
    logged = planned_bytes(hmcd.run(file, 0).log)
    assert logged == pytest.approx(expected["memory_bytes"], abs=2**20 / 20)


def test_a_live_run_can_be_planned(hmcd, plan):
    file = quenched(lattice=[2, 2, 2, 2], warmup=FOREVER)
    daemon = hmcd.serve(file, "--until", FOREVER, "--checkpoint-every", "0:00:00")
    daemon.reach(2)
    for _ in range(20):
        found = plan(file, "--dir", daemon.dir, "--until", 1)
        assert found["disk"]["from"] > 0 and not found["warnings"]


@pytest.mark.parametrize(
    "change", [{"seed": 8}, {"lattice": [4, 4, 4, 8]}, {"warmup": 5}], ids=lambda c: next(iter(c))
)
def test_a_file_that_the_run_refuses_is_refused(hmcd, plan, monkeypatch, change):
    monkeypatch.chdir(hmcd.folder)
    hmcd.run(quenched(), 1)
    refused = plan(quenched(**change), "--dir", "run", status=2)["error"]
    assert next(iter(change)) in refused
    assert hmcd.launch(quenched(**change)).failure(2) == f"hmcd: error: {refused}"


def test_the_plan_follows_a_recovery(hmcd, plan):
    file = quenched(save={"every": 2})
    daemon = hmcd.serve(file)
    for until in (2, 3, 4):
        daemon.call("hmc.run", until=until)
    daemon.call("hmc.configure", settings={"save": {"every": 7}})
    run = daemon.stop().dir
    for lost, trajectory, every, warning in [
        ("checkpoints/links.4.nersc", 3, 2, "goes back to the previous one"),
        ("checkpoint.json", 3, 2, "goes back to the previous one"),
        ("checkpoints/previous.json", 4, 7, "both checkpoints are lost"),
        ("configs/test.4.nersc", 2, 2, "both checkpoints are lost"),
        ("chain.jsonl", 2, 2, "only a start can check"),
    ]:
        (run / lost).write_text("x")
        before = contents(run)
        found = plan(file, "--dir", run, "--until", 9)
        assert (found["disk"]["from"], found["ensemble"]["save"]["every"]) == (trajectory, every)
        assert warning in str(found["warnings"]) and contents(run) == before
    (run / "configs/test.2.nersc").unlink()
    result = run_program("hmcd", daemon.ensemble_file, "--check", "--dir", run)
    assert result.returncode == 2 and "no whole 64-bit configuration" in result.stderr


@pytest.mark.parametrize("flags", [["--grid", "1,1,1,4", "--ranks", 8], ["--ranks", 5]])
def test_multigrid_is_not_blamed_for_what_no_solver_could_do(plan, flags):
    errors = [
        plan(quenched(lattice=[4, 4, 4, 8], quarks=[quark]), *flags, status=2)["error"]
        for quark in (CG, MULTIGRID)
    ]
    assert errors[0].split(";")[0] == errors[1].split(";")[0]


def test_coarse_levels_stay_whole_only_for_little_more_halo(plan):
    # Only 2,2,2,2 cuts no block of the second level.
    ensemble = quenched(lattice=[24, 24, 24, 48], quarks=[MULTIGRID])
    assert plan(ensemble, "--ranks", 16, "--ranks-per-node", 16)["grid"] == [2, 2, 2, 2]
    assert plan(ensemble, "--ranks", 16, "--ranks-per-node", 4)["grid"] == [1, 2, 2, 4]
