"""NCCL as the transport. All but the first test need a GPU, which the ranks may share."""

import os
import signal
import time

import pytest
from harness import BACKEND, FOREVER, LIGHT, quenched, stored_chain, suspend

NCCL = ("--halos", "nccl")
needs_gpu = pytest.mark.skipif(BACKEND != "cuda", reason="NCCL needs a GPU")

# Ranks that share a GPU take milliseconds for each message, so the quarks are very heavy.
HEAVY = {"name": "heavy", "mass": 4, "csw": 1}
QUARKS = {
    "cg": {**HEAVY, "hasenbusch": [2], "solver_precision": 16},
    "multishift": {**HEAVY, "flavours": 1},
    "multigrid": {**HEAVY, "solver": "multigrid"},
    "overlap": {**HEAVY, "solver_precision": 16},
    "eofa": {"name": "wall", "kind": "mobius", "flavours": 1, "mass": 0.9, "ls": 2, "m5": 0.1},
}


@pytest.mark.parametrize("ranks", [1, 2])
def test_cpus_refuse_it(hmcd, ranks):
    daemon = hmcd.launch(quenched(), *NCCL, "--backend", "cpu", ranks=ranks)
    assert "--halos nccl" in daemon.failure(2) and "NCCL needs GPUs" in daemon.log
    assert not daemon.dir.exists()


@needs_gpu
@pytest.mark.parametrize("solver", QUARKS)
def test_the_same_bits_on_two_ranks_and_after_a_restart_on_four(hmcd, solver):
    file = quenched(
        lattice=[32, 32, 32, 32] if solver == "overlap" else [4, 4, 4, 8],
        warmup=2,
        quarks=[QUARKS[solver]],
        trajectory={"length": 0.02, "levels": [{"integrator": "leapfrog", "steps": 1}]},
        tolerance={"force": 1e-3, "action": 1e-6},
    )
    whole = hmcd.run(file, 2, dir="whole")
    # Single iterations recur often enough to become graphs.
    first = hmcd.run(file, 1, *NCCL, "--solver-batch", 1, grid=(2, 1, 1, 1))
    assert "go through NCCL" in first.log
    split = hmcd.run(file, 2, *NCCL, grid=(1, 2, 1, 2))
    assert stored_chain(split.dir) == stored_chain(whole.dir)


# The shell outlives a killed rank, so that the launcher does not end the others.
OUTLIVING = ("sh", "-c", '"$0" "$@"; status=$?; [ $status = 137 ] && sleep 600; exit $status')


@needs_gpu
@pytest.mark.parametrize("fate", ["stopped", "dead"])
def test_a_lost_peer_ends_the_run(hmcd, fate):
    file = quenched(quarks=[{**LIGHT, "kappa": 0.125}], start="cold")
    flags = (*NCCL, "--until", FOREVER, "--stall", "0:00:15")
    daemon = hmcd.serve(file, *flags, ranks=2, wrapper=OUTLIVING)
    time.sleep(1)  # by now the ranks are in a solve
    (peer,) = [
        pid
        for pid in daemon.ranks()
        if pid != daemon.endpoint["pid"] and os.readlink(f"/proc/{pid}/exe").endswith("/hmcd")
    ]
    suspend(peer) if fate == "stopped" else os.kill(peer, signal.SIGKILL)
    assert "no progress" in daemon.failure(1)
