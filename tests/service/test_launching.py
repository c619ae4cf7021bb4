"""The launcher of another MPI library, unusable GPUs, and the memory of measurements."""

import json
import re
import subprocess

import pytest
from cluster_support import require_namespaces
from deploy_support import INSTALLED
from harness import BACKEND, BIN, LIGHT, ROOT, TIMEOUT, quenched, run_program, two_flavour


def start(folder, *prefix, flags=("--backend", BACKEND)):
    (folder / "ensemble.json").write_text(json.dumps(quenched()))
    command = [*prefix, BIN / "hmcd", "ensemble.json", "--dir", "run", "--until", "1", *flags]
    return subprocess.run(
        command, cwd=folder, env=INSTALLED, capture_output=True, text=True, timeout=TIMEOUT
    )


@pytest.mark.parametrize(
    "variable",
    [
        "PMI_SIZE",
        "SLURM_STEP_NUM_TASKS",
        "MV2_COMM_WORLD_SIZE",
        "MPI_LOCALNRANKS",
        "PALS_LOCAL_SIZE",
    ],
)
def test_a_world_smaller_than_the_launchers_is_refused(tmp_path, variable):
    done = start(tmp_path, "env", f"{variable}=4")
    assert done.returncode == 2 and f"started 4 ranks ({variable})" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "prefix",
    [["SLURM_NTASKS=4", "SLURM_PROCID=0"], ["SLURM_STEP_NUM_TASKS=4", "mpirun", "-n", "1"]],
    ids=["batch script", "mpirun in a step"],
)
def test_one_rank_within_a_larger_job(tmp_path, prefix):
    done = start(tmp_path, "env", *prefix)
    assert done.returncode == 0, done.stderr


def test_a_launcher_that_starts_separate_worlds_is_not_accepted(tmp_path):
    launcher = tmp_path / "launcher"
    launcher.write_text('#!/bin/sh\nn=$2; shift 2\nfor _ in $(seq "$n"); do "$@" || exit; done\n')
    launcher.chmod(0o755)
    env = {**INSTALLED, "HMCD_LAUNCHER": str(launcher), "HMCD_RANKS": "2"}
    command = [ROOT / "deploy" / "slurm" / "accept.sbatch", "--backend", BACKEND]
    done = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=TIMEOUT
    )
    assert (
        done.returncode == 1 and "NOT ACCEPTED: the launcher did not start one world" in done.stdout
    )


# This script gives the command a /dev with the file of a card that no driver serves.
DEAD_CARD = """mkdir -p dev && mount --rbind /dev dev && mount -t tmpfs tmpfs /dev &&
    ln -s "$PWD"/dev/* /dev && touch /dev/nvidia0 && exec "$@" """


def test_a_gpu_that_does_not_work_is_not_passed_over(tmp_path):
    require_namespaces()
    reason = start(tmp_path, flags=["--backend", "cuda"]).stderr
    if "driver is absent" not in reason:
        pytest.skip("this needs the CUDA back end, on a host without a driver")
    prefix = ["unshare", "--mount", "sh", "-c", DEAD_CARD, "sh"]
    for backend in ("auto", "cuda"):
        done = start(tmp_path, *prefix, flags=["--backend", backend])
        assert done.returncode == 1 and re.search(
            "rank 0 on .*has a GPU.*--backend cpu", done.stderr
        )
    assert start(tmp_path, *prefix, flags=["--backend", "cpu"]).returncode == 0
    assert start(tmp_path, *prefix, "env", "CUDA_VISIBLE_DEVICES=", flags=[]).returncode == 0


@pytest.mark.parametrize(
    "measure",
    [
        {"flow": {"steps": 1}},
        {"spectrum": {}},
        {"pion": {}},
        {"pion": {"quarks": [{**LIGHT, "solver": "multigrid"}]}},
    ],
    ids=["flow", "spectrum", "pion", "multigrid"],
)
def test_check_counts_the_memory_of_measurements(tmp_path, measure):
    def planned(**changes):
        (tmp_path / "e.json").write_text(json.dumps(two_flavour(lattice=[16] * 4, **changes)))
        done = run_program("hmcd", tmp_path / "e.json", "--check")
        assert done.returncode == 0, done.stderr
        return float(re.search(r"([\d.]+) MiB of memory", done.stdout)[1]) * 2**20 / 16**4

    added = planned(measure={"every": 1, **measure}) - planned()
    # In bytes a site, the flow has links and momenta, and a quark at least its field strength.
    assert added == pytest.approx(576 + 256, abs=4) if "flow" in measure else added > 864
    if measure.get("pion"):
        assert added > planned(measure={"every": 1, "pion": {}}) - planned()
