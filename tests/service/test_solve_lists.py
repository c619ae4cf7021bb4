"""The job `solve` with lists of sources, against single solves."""

import json
import resource
from pathlib import Path

import numpy as np
import pytest
from actions import each_action
from field_support import LIGHT, SMALL_GRIDS, assert_names
from harness import BACKEND, DATA, INVALID_PARAMS, NUMERICAL, quenched, without_timings
from hmcctl_support import hmcctl
from numpy_lattice import Clover, distance
from numpy_mobius import Mobius, mobius
from python_support import package

ENSEMBLE = quenched(lattice=[4, 4, 4, 8])
ROUGH_LATTICE = [2, 2, 2, 6]
WALL = mobius(4, mass=0.6, m5=0.4, b=1.5, c=0.5)


def names(prefix, count):
    return [f"{prefix}{i}" for i in range(count)]


def make_sources(call, count, quark=LIGHT):
    for seed, name in enumerate(names("b", count)):
        call("field.create", name=name, quark=quark, fill={"gaussian": seed})
    return names("b", count)


@pytest.fixture
def both(daemons_of):
    return daemons_of(ENSEMBLE, SMALL_GRIDS)


@pytest.mark.parametrize(
    ("quark", "count", "options"),
    [
        (LIGHT, 14, {"solver": "cg"}),
        (LIGHT, 5, {"solver": "cg", "dagger": True}),
        ({**LIGHT, "solver_precision": 16}, 5, {"solver": "cg"}),
        (LIGHT, 5, {"solver": "bicgstab"}),
        (LIGHT, 5, {"solver": "bicgstab", "dagger": True}),
        (LIGHT, 5, {"solver": "multigrid"}),
        (LIGHT, 5, {"solver": "multigrid", "dagger": True}),
        (WALL, 5, {}),
        (WALL, 5, {"dagger": True}),
    ],
    ids=str,
)
def test_a_list_gives_the_bits_of_single_solves(both, quark, count, options):
    """The sources differ in parity and precision. One is zero, and one is there twice."""
    sources = make_sources(both.call, count - 4, quark)
    both.call("field.create", name="zero", quark=quark)
    both.call("field.create", name="odd", quark=quark, parity="odd", fill={"gaussian": 20})
    both.call("field.create", name="narrow", quark=quark, precision=32, fill={"gaussian": 21})
    sources = ["odd", *sources, "zero", "narrow", "b0"]
    if options.get("solver") == "multigrid":
        both.call("multigrid.setup", quark=quark, vectors=4, block=2)
    job = {"quark": quark, "tolerance": 1e-9, **options}
    result = both.call("solve", in_=sources, out=names("x", count), **job)
    singles = []
    for source, out in zip(sources, names("x", count)):
        singles.append(both.call("solve", in_=source, out="single", **job))
        assert both.get(out).tobytes() == both.get("single").tobytes(), source
    assert result["iterations"] == sum(single["iterations"] for single in singles)
    assert result["residuals"] == [single["residual"] for single in singles]
    assert result["residual"] == max(result["residuals"]) <= 1.001e-9
    operator = Mobius if quark is WALL else Clover
    keys = {key: value for key, value in quark.items() if key != "solver_precision"}
    image = operator(both.get("links"), **keys).dirac(both.get("x1"), "dagger" in options)
    assert distance(image, both.get("b0")) == pytest.approx(result["residuals"][1], rel=1e-2)


def test_the_longest_list_and_the_shortest(small):
    sources = make_sources(small.call, 2)
    job = {"quark": LIGHT, "tolerance": 1e-3}
    result = small.call("solve", in_=sources * 32, out=names("x", 64), **job)
    assert result["residuals"] == result["residuals"][:2] * 32
    assert small.call("solve", in_=["b1"], out=["y"], **job)["residual"] == result["residuals"][1]
    assert np.array_equal(small.get("x63"), small.get("y"))


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"out": "x"}, "out: its length is 1, but that of in is 2"),
        ({"in_": "b0"}, "out: its length is 2, but that of in is 1"),
        ({"in_": [], "out": []}, "in"),
        ({"in_": ["b0"] * 65, "out": names("x", 65)}, "64"),
        ({"out": ["x", "x"]}, "twice"),
        ({"out": ["x", "b1"]}, "b1"),
        ({"out": ["b1", "x"]}, "b1"),
        ({"shifts": [0, 1]}, "in: with shifts its length must be 1"),
        ({"in_": ["b0", "absent"]}, "in[1]"),
        ({"in_": ["b0", "matrices"]}, "in[1]"),
        ({"in_": ["b0", "five"]}, "in[1]"),
        ({"out": ["x", "matrices"]}, "out[1]"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_refusals(small, params, words):
    small.call("field.create", name="matrices", kind="matrix")
    small.call("field.create", name="five", quark=WALL)
    job = {"quark": LIGHT, "in_": make_sources(small.call, 2), "out": ["x", "y"], **params}
    assert all(words in message for message in small.refusals(INVALID_PARAMS, "solve", **job))


@each_action
@pytest.mark.parametrize("culprit", [0, 2, 13])
def test_a_list_that_fails_names_the_source_and_changes_no_field(small, action, culprit):
    """The other sources are zero, which needs no iteration. The last is in a second batch."""
    small.call("field.create", name="zero", quark=action.quark)
    small.put("tiny", 1e-200 * action.random(small, "b"))
    action.random(small, "x1")
    job = {"quark": {**action.quark, "max_iterations": 4}, "out": names("x", 14)}
    for source, cause in (("b", "residual"), ("tiny", "source")):
        sources = [source if i == culprit else "zero" for i in range(14)]
        messages = small.refusals(NUMERICAL, "solve", in_=sources, **job)
        assert all(f"in[{culprit}]: " in message for message in messages), messages
        assert_names(messages, cause)


def test_python_and_hmcctl_take_lists(hmcd):
    daemon = hmcd.serve(ENSEMBLE)
    sources = make_sources(daemon.call, 3)
    job = {"quark": LIGHT, "in": sources, "out": names("x", 3)}
    by_hmcctl = json.loads(hmcctl("--dir", daemon.dir, "call", "solve", json.dumps(job)))
    with package.connect(daemon.dir) as client:
        by_python = client.call("solve", quark=LIGHT, in_=tuple(sources), out=names("y", 3))
        assert without_timings(by_python) == without_timings(by_hmcctl)
        for i, source in enumerate(sources):
            single = client.call("solve", quark=LIGHT, in_=source, out="single")
            assert single["residual"] == by_python["residuals"][i] > 0
            for name in (f"x{i}", f"y{i}"):
                assert np.array_equal(client.get_field(name), client.get_field("single"))


def test_a_keyed_list_runs_once_and_again_after_a_restart(hmcd):
    job = {"quark": LIGHT, "in": names("b", 3), "out": names("x", 3), "key": "three"}

    def norms(daemon):
        return [daemon.call("field.dot", a=name, b=name)["dot"] for name in job["out"]]

    daemon = hmcd.serve(ENSEMBLE)
    make_sources(daemon.call, 3)
    first, solved = daemon.call("solve", **job), norms(daemon)
    daemon.call("field.create", name="x2")
    assert daemon.call("solve", **job) == first
    assert norms(daemon) == [*solved[:2], [0, 0]]
    daemon.stop()

    daemon = hmcd.serve(ENSEMBLE)
    make_sources(daemon.call, 2)
    assert "b2" in daemon.reply("solve", **job)["error"]["message"]
    make_sources(daemon.call, 3)
    assert without_timings(daemon.call("solve", **job)) == without_timings(first)
    assert norms(daemon) == solved


@pytest.mark.parametrize("tolerance", [3e-14, 1e-14, 3e-15, 1e-15])
def test_a_solve_near_the_rounding_floor_meets_its_tolerance_or_fails(hmcd, tolerance):
    start = {"file": str(DATA / "rough.nersc")}
    daemon = hmcd.serve(quenched(lattice=ROUGH_LATTICE, start=start))
    quark = {"mass": -0.8, "csw": 1.8, "solver_precision": 16}
    replies = [
        daemon.reply("solve", quark=quark, solver="cg", tolerance=tolerance, **{"in": b}, out="x")
        for b in make_sources(daemon.call, 8)
    ]
    for reply in replies:
        if "error" in reply:
            assert reply["error"]["code"] == NUMERICAL and tolerance < 2e-14
        else:
            assert reply["result"]["residual"] <= tolerance


def test_spare_memory_leaves_room_under_a_limit_on_the_address_space(hmcd):
    if BACKEND != "cpu":
        pytest.skip("only the CPU keeps its fields in that space")
    daemon = hmcd.serve(quenched(lattice=[4, 6, 8, 12]))
    job = {"quark": {"mass": 0.3, "csw": 1}, "tolerance": 0.1, "solver": "cg"}
    expected = daemon.call("measure.pion", **job)
    pid = daemon.endpoint["pid"]
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[0])
    for megabytes in range(16, 56, 2):
        limit = pages * resource.getpagesize() + (megabytes << 20)
        resource.prlimit(pid, resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
        assert daemon.call("measure.pion", **job) == expected
