"""A trajectory depends on the links, the ensemble file and its number, and on nothing else."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import clover_support
import pytest
from actions import ACTIONS, mobius
from actions.row import LAST
from harness import BACKEND, FOREVER, LIGHT, NUMERICAL, request, stored_chain, two_flavour


class Row(NamedTuple):
    ensemble: dict
    last: int  # the length of the reference chain
    grids: list  # (grid, trajectories) to compare with the reference
    lattices: dict  # name: (another lattice, grids to compare with one rank)
    threaded_lattice: list  # large enough for the loops to be shared out
    batches: list  # (solver batch, ranks)
    restart: tuple  # the grids before and after
    kill_after: int  # the trajectory of the last checkpoint before SIGKILL
    open_job: tuple  # (method, params) to call within a trajectory
    other_jobs: Callable  # to call between trajectories


def along(axis, value, others=1):
    return [value if other == axis else others for other in range(4)]


def clover_jobs(daemon):
    daemon.call("measure.pion", quark={"mass": 2.0, "csw": 0.5}, tolerance=1e-5)
    daemon.refusal(NUMERICAL, "measure.pion", quark={**LIGHT, "max_iterations": 2})
    daemon.call("gauge.save", file="u.nersc", precision=32)
    daemon.call("gauge.load", file="u.nersc", into="u")


ENSEMBLES = {
    "clover": Row(
        ensemble=two_flavour(
            warmup=1,
            gauge={"action": "iwasaki", "beta": 2.2},
            trajectory={
                "length": 0.05,
                "levels": [
                    {"integrator": "force_gradient", "steps": 1, "terms": ["light"]},
                    {"integrator": "omf2", "steps": 1, "terms": ["gauge"]},
                ],
            },
            tolerance={"force": 1e-6, "action": 1e-9},
            save={"every": 3},
        ),
        last=3,
        grids=[((2, 2, 1, 1), 3), ((1, 1, 2, 2), 3), ((2, 2, 2, 2), 1)],
        lattices={
            name: (along(axis, 24, others=2), [along(axis, ranks) for ranks in (2, 3, 4)])
            for axis, name in enumerate("xyzt")
        },
        threaded_lattice=[4, 4, 8, 8],
        batches=[(batch, ranks) for batch in (1, 7, 64) for ranks in (1, 2)],
        restart=((1, 2, 1, 1), (1, 1, 1, 2)),
        kill_after=0,
        open_job=("measure.logdet", {"quark": "light"}),
        other_jobs=clover_jobs,
    ),
    "stout": Row(
        ensemble=clover_support.ensemble(),
        last=clover_support.LAST,
        grids=[((1, 1, 2, 2), 2)],
        lattices={"xy": ([4, 4, 2, 2], [(2, 1, 1, 1), (2, 2, 1, 1)])},
        threaded_lattice=[4, 4, 4, 8],
        batches=[(1, 1), (7, 2), (64, 1)],
        restart=((1, 1, 2, 1), (1, 1, 1, 2)),
        kill_after=1,
        open_job=("force.compute", {"term": "light", "into": "f"}),
        other_jobs=clover_support.other_jobs,
    ),
}

# Clover quarks have the two rows above, and every other action gets this one.
ENSEMBLES |= {
    action.kind: Row(
        ensemble=action.chain(action.light, {**action.strange, "stout": {"steps": 1, "rho": 0.1}}),
        last=LAST,
        grids=[],
        lattices={
            "xy": ([4, 4, 2, 2], [(2, 1, 1, 1), (1, 2, 1, 1), (2, 2, 1, 1)]),
            "zt": ([2, 2, 4, 8], [(1, 1, 2, 1), (1, 1, 1, 2), (1, 1, 1, 4)]),
        },
        threaded_lattice=[4, 4, 4, 8],
        batches=[(1, 1), (7, 2), (64, 1)],
        restart=((1, 1, 2, 1), (1, 1, 1, 2)),
        kill_after=1,
        open_job=("force.compute", {"term": "strange", "into": "f"}),
        other_jobs=action.other_jobs,
    )
    for action in ACTIONS
    if action.kind not in ENSEMBLES
}

# A GPU chooses 16 bits for large lattices.
ENSEMBLES["16bits"] = ENSEMBLES["stout"]._replace(
    ensemble=clover_support.ensemble(
        {**clover_support.LIGHT, "solver_precision": 16},
        {**clover_support.STRANGE, "solver_precision": 16},
        {**mobius.LIGHT, "name": "wall", "hasenbusch": [], "solver_precision": 16},
    ),
    batches=[(7, 2), (64, 1)],
)

# The next two have all that CLS, OpenLat and ETMC need.
SMD = {"length": 1 / 16, "friction": 4, "levels": [{"integrator": "leapfrog", "steps": 2}]}
EXPONENTIAL = {"clover": "exponential", "theta": [0.5, 0, -1, 0]}
ENSEMBLES["open_smd"] = ENSEMBLES["stout"]._replace(
    ensemble=clover_support.ensemble(
        {**clover_support.LIGHT, **EXPONENTIAL, "regulator": {"kind": 2, "rho": 0.2}},
        {**clover_support.STRANGE, "rational": {"degree": 3, "range": [0.8, 9]}},
        boundary={"time": "open", "cg": 1.1, "cf": 0.9},
        trajectory=SMD,
    ),
    lattices={"xt": ([4, 2, 2, 8], [(2, 1, 1, 1), (1, 1, 1, 4)])},
    batches=[(7, 2)],
)
ENSEMBLES["twisted"] = ENSEMBLES["stout"]._replace(
    ensemble=clover_support.ensemble(
        {"name": "light", "mass": 0.5, "csw": 1.0, "mu": 0.01, "hasenbusch": [0.5]},
        {
            "name": "heavy",
            "mass": 0.8,
            "csw": 1.0,
            "mu": 0.4,
            "epsbar": 0.3,
            "solver_precision": 16,
        },
    ),
    batches=[(7, 2)],
)

each_ensemble = pytest.mark.parametrize("name", ENSEMBLES)


def each(column):
    """Gives a test each ensemble with each `case` in that column of its row."""
    cases = [(name, case) for name, row in ENSEMBLES.items() for case in getattr(row, column)]
    return pytest.mark.parametrize(("name", "case"), cases, ids=str)


@pytest.fixture
def row(name):
    return ENSEMBLES[name]


@pytest.fixture(scope="module")
def reference_of(module_hmcd):
    @functools.cache
    def run(name):
        row = ENSEMBLES[name]
        chain = stored_chain(module_hmcd.run(row.ensemble, row.last, dir=name).dir)
        assert len({record["checksum"] for record in chain["history"]}) == row.last
        return chain

    return run


@pytest.fixture
def reference(reference_of, name):
    return reference_of(name)


@each("lattices")
def test_up_to_four_ranks(hmcd, row, case):
    lattice, grids = row.lattices[case]
    ensemble = {**row.ensemble, "lattice": lattice}
    whole = stored_chain(hmcd.run(ensemble, 1).dir)
    for number, grid in enumerate(grids):
        split = hmcd.run(ensemble, 1, dir=f"split{number}", grid=grid)
        assert stored_chain(split.dir) == whole, grid


@each("grids")
def test_several_axes_split(hmcd, row, reference, case):
    grid, last = case
    chain = stored_chain(hmcd.run(row.ensemble, last, grid=grid).dir)
    assert chain["history"] == reference["history"][:last]
    assert reference["forces"].startswith(chain["forces"])


@each_ensemble
def test_two_threads(hmcd, row):
    large = {**row.ensemble, "lattice": row.threaded_lattice}
    one, two = (hmcd.run(large, 1, dir=f"run{n}", threads=n) for n in (1, 2))
    assert BACKEND != "cpu" or "threads 2" in two.log
    assert stored_chain(one.dir) == stored_chain(two.dir)


@each("batches")
def test_solver_batch(hmcd, row, reference, case):
    batch, ranks = case
    daemon = hmcd.run(row.ensemble, row.last, "--solver-batch", batch, ranks=ranks)
    assert stored_chain(daemon.dir) == reference


@pytest.mark.parametrize("name", ["clover"])
def test_halos_through_the_host(hmcd, row, reference):
    daemon = hmcd.run(row.ensemble, row.last, "--halos", "host", ranks=2)
    assert "halos go to MPI from host memory, which passed its test" in daemon.log
    assert stored_chain(daemon.dir) == reference


@each_ensemble
def test_restart_on_another_grid(hmcd, row, reference):
    before, after = row.restart
    hmcd.run(row.ensemble, 1, grid=before)
    assert stored_chain(hmcd.run(row.ensemble, row.last, grid=after).dir) == reference


@each_ensemble
def test_after_other_jobs(hmcd, row, reference):
    method, params = row.open_job
    daemon = hmcd.serve(row.ensemble)
    for trajectory in range(1, row.last + 1):
        daemon.call("hmc.check")
        daemon.call("md.begin")
        daemon.call("md.kick", dt=0.3)
        daemon.call("md.drift", dt=0.3)
        daemon.call(method, **params)
        daemon.call("md.end", decision="discard")
        row.other_jobs(daemon)
        daemon.call("hmc.run", until=trajectory)
    assert stored_chain(daemon.stop().dir) == reference


@each_ensemble
def test_after_sigkill(hmcd, row, reference):
    daemon = hmcd.serve({**row.ensemble, "save": {"every": 0}}, ranks=2)
    if row.kill_after:
        daemon.call("hmc.run", until=row.kill_after)
    with daemon.connect() as client:
        client.send(request("hmc.run", until=FOREVER))
        daemon.reach(row.kill_after + 1)
        daemon.kill()
    assert stored_chain(hmcd.run(row.ensemble, row.last).dir) == reference
