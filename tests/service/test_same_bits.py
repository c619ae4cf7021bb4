"""A trajectory depends on the links, the ensemble file and its number, and on nothing else."""

import pytest
from harness import BACKEND, FOREVER, LIGHT, NUMERICAL, request, stored_chain, two_flavour

LAST = 3


def ensemble(lattice=(4, 4, 4, 4)):
    levels = [
        {"integrator": "force_gradient", "steps": 1, "terms": ["light"]},
        {"integrator": "omf2", "steps": 1, "terms": ["gauge"]},
    ]
    return two_flavour(
        lattice=lattice,
        warmup=1,
        gauge={"action": "iwasaki", "beta": 2.2},
        trajectory={"length": 0.05, "levels": levels},
        tolerance={"force": 1e-6, "action": 1e-9},
        save={"every": LAST},
    )


@pytest.fixture(scope="module")
def reference(module_hmcd):
    chain = stored_chain(module_hmcd.run(ensemble(), LAST).dir)
    assert len({record["checksum"] for record in chain["history"]}) == LAST
    return chain


def along(axis, value, others=1):
    return [value if other == axis else others for other in range(4)]


@pytest.mark.parametrize("axis", range(4), ids=list("xyzt"))
def test_one_to_four_ranks_along_an_axis(hmcd, axis):
    long = ensemble(along(axis, 24, others=2))
    chains = [
        stored_chain(hmcd.run(long, 1, dir=f"run{ranks}", grid=along(axis, ranks)).dir)
        for ranks in (1, 2, 3, 4)
    ]
    assert chains[1:] == chains[:1] * 3


@pytest.mark.parametrize("grid", [(2, 2, 1, 1), (1, 1, 2, 2), (2, 2, 2, 2)], ids=str)
def test_several_axes_split(hmcd, reference, grid):
    last = 1 if all(ranks > 1 for ranks in grid) else LAST
    chain = stored_chain(hmcd.run(ensemble(), last, grid=grid).dir)
    assert chain["history"] == reference["history"][:last]
    assert reference["forces"].startswith(chain["forces"])


def test_two_threads(hmcd):
    # Large enough for the loops to be shared out.
    large = ensemble([4, 4, 8, 8])
    one, two = (hmcd.run(large, 1, dir=f"run{n}", threads=n) for n in (1, 2))
    assert BACKEND != "cpu" or "threads 2" in two.log
    assert stored_chain(one.dir) == stored_chain(two.dir)


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("batch", [1, 7, 64])
def test_solver_batch(hmcd, reference, batch, ranks):
    daemon = hmcd.run(ensemble(), LAST, "--solver-batch", batch, ranks=ranks)
    assert stored_chain(daemon.dir) == reference


def test_restart_on_another_grid(hmcd, reference):
    hmcd.run(ensemble(), 1, grid=(1, 2, 1, 1))
    assert stored_chain(hmcd.run(ensemble(), LAST, grid=(1, 1, 1, 2)).dir) == reference


def test_after_other_jobs(hmcd, reference):
    daemon = hmcd.serve(ensemble())
    for trajectory in range(1, LAST + 1):
        daemon.call("hmc.check")
        daemon.call("md.begin")
        daemon.call("md.kick", dt=0.3)
        daemon.call("md.drift", dt=0.3)
        daemon.call("measure.logdet", quark="light")
        daemon.call("md.end", decision="discard")
        daemon.call("measure.pion", quark={"mass": 2.0, "csw": 0.5}, tolerance=1e-5)
        daemon.refusal(NUMERICAL, "measure.pion", quark={**LIGHT, "max_iterations": 2})
        daemon.call("gauge.save", file="u.nersc", precision=32)
        daemon.call("gauge.load", file="u.nersc", into="u")
        daemon.call("hmc.run", until=trajectory)
    assert stored_chain(daemon.stop().dir) == reference


def test_after_sigkill(hmcd, reference):
    daemon = hmcd.serve({**ensemble(), "save": {"every": 0}}, ranks=2)
    with daemon.connect() as client:
        client.send(request("hmc.run", until=FOREVER))
        daemon.reach(1)
        daemon.kill()
    assert stored_chain(hmcd.run(ensemble(), LAST).dir) == reference
