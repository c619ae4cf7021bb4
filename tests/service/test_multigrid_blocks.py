"""Multigrid's blocks: the grids that they admit, their key, and how a run keeps them."""

import json
import shutil

import numpy as np
import pytest
from harness import INVALID_PARAMS, planned_bytes, quenched, read_records, run_program, stored_chain
from numpy_lattice import Daemons, gaussian

HEAVY = {"name": "light", "mass": 0.5, "csw": 1, "solver": "multigrid"}


def ensemble(lattice, block=None):
    return quenched(
        lattice=lattice,
        warmup=2,
        quarks=[HEAVY],
        trajectory={"length": 0.02, "levels": [{"integrator": "leapfrog", "steps": 1}]},
        tolerance={"force": 1e-3, "action": 1e-6},
        **({"multigrid": {"block": block}} if block else {}),
    )


def check(folder, file, *flags, status=0):
    (folder / "checked.json").write_text(json.dumps(file))
    result = run_program("hmcd", folder / "checked.json", "--check", *flags)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("space", "time", "ranks"),
    [(48, 96, 64), (48, 96, 128), (48, 96, 256), (80, 160, 128), (72, 192, 256), (96, 192, 1024)],
)
def test_production_lattices_fit_on_the_usual_ranks(tmp_path, space, time, ranks):
    shown = check(tmp_path, ensemble([space, space, space, time]), "--ranks", ranks)
    assert "multigrid of light, level 2" in shown
    assert planned_bytes(shown) < 30_000 * space**3 * time / ranks


def test_a_trajectory_has_the_same_bits_where_ranks_share_the_last_level(hmcd):
    # The second level is 8 x 4 x 12 x 6, and the last 4 x 2 x 6 x 2. Four ranks along z hold two
    # copies of each half of it, and three along t hold it whole. Two along t split it.
    file = ensemble([8, 4, 24, 12], [1, 1, 2, 2])
    whole = hmcd.run(file, 2, dir="whole")
    assert "level 2: 4x2x6x2 blocks of 2x2x2x3" in whole.log
    hmcd.run(file, 1, dir="split", grid=(1, 1, 4, 1))
    split = hmcd.run(file, 2, dir="split", grid=(1, 1, 1, 3))
    assert stored_chain(split.dir) == stored_chain(whole.dir)
    assert all(record["multigrid"]["light"]["fallbacks"] == 0 for record in whole.history)


@pytest.mark.parametrize(
    ("block", "grid"), [([2, 2, 3, 5], (1, 1, 2, 2)), ([2, 2, 3, 2], (1, 1, 1, 5))]
)
def test_blocks_and_grids_with_factors_of_3_and_5_give_the_same_bits(hmcd, block, grid):
    file = ensemble([4, 4, 12, 20], block)
    whole = hmcd.run(file, 1, dir="whole")
    assert stored_chain(hmcd.run(file, 1, grid=grid).dir) == stored_chain(whole.dir)


def test_jobs_have_the_same_bits_where_ranks_share_the_last_level(hmcd):
    # The second level is 4 x 2 x 6 x 12. Six ranks hold one slice of it each, and three copies of
    # each half of the last level. Nine cut its blocks along two axes.
    file = quenched(lattice=[4, 2, 12, 24], multigrid={"block": [1, 1, 2, 2]})
    daemons = Daemons(hmcd, file, [(1, 1, 1, 1), (1, 1, 6, 1), (1, 1, 3, 3)])
    quark = {"mass": 0.5, "csw": 1}
    made = daemons.call("multigrid.setup", quark=quark, vectors=3, coarse_block=[2, 1, 3, 3])
    assert made["lattices"][1:] == [[4, 2, 6, 12], [2, 2, 2, 4]]
    last = gaussian(daemons.rng, 4, 2, 2, 2, 2, 3)
    daemons.put("last", last)
    assert np.array_equal(daemons.get("last"), last)
    norm2 = daemons.call("field.dot", a="last", b="last")["dot"][0]
    assert norm2 == pytest.approx(np.sum(abs(last) ** 2))
    daemons.call("multigrid.apply", in_="last", out="image")
    daemons.call("multigrid.prolong", in_="image", out="middle")
    daemons.call("multigrid.restrict", in_="middle", out="again")
    daemons.get("middle")
    assert np.allclose(daemons.get("again"), daemons.get("image"), atol=1e-4)
    daemons.random("b")
    daemons.call("solve", quark=quark, in_="b", out="x", solver="multigrid", tolerance=1e-5)
    daemons.get("x")


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ([2, 2, 2, 3], "multigrid: block: 3 sites along t do not divide the extent 8"),
        ([4, 2, 2, 2], "along x do not divide the extent 4 into an even number of blocks, as 2"),
        ([2, 2, 2, 0], "multigrid.block[3]"),
        ([2, 2, 2], "multigrid.block"),
    ],
)
def test_bad_blocks_are_refused(tmp_path, block, cause):
    assert cause in check(tmp_path, ensemble([4, 4, 4, 8], block), status=2)


def test_smaller_blocks_open_a_grid(tmp_path):
    grid = ("--grid", "1,1,1,4")
    assert "multigrid.block" in check(tmp_path, ensemble([4, 4, 4, 8]), *grid, status=2)
    check(tmp_path, ensemble([4, 4, 4, 8], [2, 2, 2, 2]), *grid)


def test_the_blocks_may_change_and_records_keep_them(hmcd):
    file, blocks = ensemble([4, 4, 4, 8]), [[2, 2, 2, 4], [2, 2, 2, 2], [1, 2, 2, 2]]
    daemon = hmcd.serve(file)
    daemon.call("hmc.run", until=1)
    bad = {"multigrid": {"block": [2, 2, 2, 3]}}
    assert "along t" in daemon.refusal(INVALID_PARAMS, "hmc.configure", settings=bad)
    for until, block in enumerate(blocks[1:], 2):
        daemon.call("hmc.configure", settings={"multigrid": {"block": block}})
        assert daemon.call("multigrid.setup", quark="light")["block"] == block
        daemon.call("hmc.run", until=until)
    assert all(daemon.call("hmc.replay", trajectory=n)["identical"] for n in (1, 2, 3))
    daemon.stop()
    # Only the configured blocks admit this grid.
    history = hmcd.run(file, 4, grid=(1, 1, 1, 4)).history
    assert [record["settings"]["multigrid"]["block"] for record in history] == [*blocks, blocks[2]]


SMALL, SMALLER_BLOCKS = ensemble([4, 4, 4, 8]), {"multigrid": {"block": [2, 2, 2, 2]}}
ALONG_T = (1, 1, 1, 4)  # SMALL's own blocks do not admit this grid.


def test_a_configured_solver_opens_a_grid(hmcd):
    daemon = hmcd.serve(SMALL)
    daemon.call("hmc.configure", settings={"quarks": [{"name": "light", "solver": "cg"}]})
    daemon.stop()
    assert "multigrid of" not in hmcd.run(SMALL, 1, grid=ALONG_T).log


@pytest.fixture(scope="module")
def reblocked(module_hmcd):
    """Returns a run whose blocks were made smaller after the first of three trajectories."""
    daemon = module_hmcd.serve(SMALL)
    daemon.call("hmc.run", until=1)
    daemon.call("hmc.configure", settings={**SMALLER_BLOCKS, "save": {"every": 3}})
    daemon.call("hmc.run", until=2)
    daemon.call("hmc.run", until=3)
    return daemon.stop().dir


@pytest.mark.parametrize("lost", [1, 2, 3])
def test_a_recovery_needs_no_other_grid(hmcd, reblocked, lost):
    run = shutil.copytree(reblocked, hmcd.folder / "run")
    for name in ["checkpoint.json", "checkpoints/previous.json", "chain.jsonl"][:lost]:
        (run / name).write_text("x")
    daemon = hmcd.run(SMALL, 3, grid=ALONG_T)
    assert "blocks of 2x2x2x2" in daemon.log and daemon.log.count("checkpoint.json") == 1
    assert stored_chain(run) == stored_chain(reblocked)


def test_the_blocks_of_lost_links_need_not_suit_the_grid(hmcd, reblocked):
    run = shutil.copytree(reblocked, hmcd.folder / "run")
    hmcd.run(ensemble([4, 4, 4, 8], [2, 2, 2, 4]), 3)
    (run / "checkpoints" / "links.3.nersc").unlink()
    assert "goes back to the previous one" in hmcd.run(SMALL, 2, grid=ALONG_T).log


@pytest.mark.parametrize("restarts", [0, 1])
def test_blocks_added_to_the_file_are_an_edit(hmcd, reblocked, restarts):
    shutil.copytree(reblocked, hmcd.folder / "run")
    for _ in range(restarts):
        assert "was edited" not in hmcd.run(SMALL, 3).log
    daemon = hmcd.run(ensemble([4, 4, 4, 8], [2, 2, 2, 4]), 3)
    assert daemon.checkpoint["ensemble"]["multigrid"] == {"block": [2, 2, 2, 4]}
    assert "was edited" in daemon.log


def test_a_replay_names_the_record_whose_blocks_do_not_suit(hmcd, reblocked):
    shutil.copytree(reblocked, hmcd.folder / "run")
    daemon = hmcd.serve(SMALL, grid=ALONG_T)
    for trajectory, remark in [(1, 'unless "settings"'), (2, "on its way")]:
        message = daemon.refusal(INVALID_PARAMS, "hmc.replay", trajectory=trajectory)
        assert f"trajectory 1 with the solvers and blocks of that record, {remark}" in message
    assert "dh" in daemon.call("hmc.replay", trajectory=1, settings=SMALLER_BLOCKS)


def test_other_blocks_free_the_first_hierarchy(hmcd):
    daemon = hmcd.serve(SMALL)
    daemon.call("hmc.configure", settings=SMALLER_BLOCKS)
    fresh = hmcd.serve({**SMALL, **SMALLER_BLOCKS}, dir="fresh")
    memories = [each.call("status")["memory"] for each in (daemon, fresh)]
    assert len({memory["allocated_bytes"] - memory["spare_bytes"] for memory in memories}) == 1


def test_a_run_that_states_no_blocks_keeps_those_of_the_release(hmcd):
    file, old = ensemble([12, 12, 12, 20]), "blocks of 3x3x3x5"
    daemon = hmcd.run(file, 0)
    assert "blocks of 2x3x3x5" in daemon.log
    for name in ("checkpoint.json", "chain.jsonl"):
        path = daemon.dir / name
        (stored,) = read_records(path) if path.suffix == ".jsonl" else [daemon.checkpoint]
        del stored["ensemble"]["multigrid"]
        path.write_text(json.dumps(stored) + "\n")
    assert old in check(hmcd.folder, file, "--dir", daemon.dir)
    for _ in range(2):
        daemon = hmcd.run(file, 0)
        assert old in daemon.log
        assert daemon.checkpoint["ensemble"]["multigrid"] == {"block": [3, 3, 3, 5]}
    assert "blocks of 3x3x3x2" in hmcd.run(ensemble([12, 12, 12, 20], [3, 3, 3, 2]), 0).log
