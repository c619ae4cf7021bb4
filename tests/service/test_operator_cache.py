"""Operators are kept between jobs, within bounds, and are never stale."""

import resource
from pathlib import Path

import pytest
from field_support import SMALL_GRIDS, allocated
from harness import BACKEND, quenched, two_flavour

KEPT = 8
SMEARED = {"mass": 0.5, "csw": 1.2, "stout": {"rho": 0.1, "steps": 2}}
MOBIUS = {"kind": "mobius", "mass": 0.1, "ls": 4, "m5": 1.0, "b": 1.5, "c": 0.5}


def clover(n):
    return {"mass": 0.5 + n, "csw": 1.0}


def allocations(daemon):
    return daemon.call("status")["memory"]["allocations"]


def apply(daemon, quark, **params):
    """Returns a number that depends on the whole Schur operator, and so on the clover inverse."""
    daemon.call("operator.apply", op="schur", quark=quark, out="x", **{"in": "b"}, **params)
    return daemon.call("field.dot", a="b", b="x")["dot"]


def is_kept(daemon, quark, **params):
    before = allocations(daemon)
    apply(daemon, quark, **params)
    return allocations(daemon) == before


def with_spinors(daemon):
    for name in ("b", "x"):
        daemon.call("field.create", name=name, parity="even", fill={"gaussian": 1})
    return daemon


@pytest.fixture(scope="module", params=SMALL_GRIDS)
def served(module_hmcd, request):
    return module_hmcd.serve(two_flavour(), dir=f"run{request.param[3]}", grid=request.param)


@pytest.fixture
def daemon(served):
    for name in set(served.call("field.list")["fields"]) - {"links"}:
        served.call("field.free", name=name)
    return with_spinors(served)


def test_the_most_recently_used_are_kept(daemon):
    values = [apply(daemon, clover(n)) for n in range(KEPT)]
    full = allocated(daemon)
    daemon.call("field.create", name="temporary")
    daemon.call("field.free", name="temporary")
    before = allocations(daemon)
    assert [apply(daemon, clover(n)) for n in reversed(range(KEPT))] == values[::-1]
    assert allocations(daemon) == before

    assert not is_kept(daemon, clover(KEPT))
    assert allocated(daemon) == full
    assert all(is_kept(daemon, clover(n)) for n in range(KEPT - 1))
    assert not is_kept(daemon, clover(KEPT - 1))


def test_each_job_gets_its_own_quark(daemon):
    daemon.call("field.create", name="five", quark=MOBIUS, fill={"gaussian": 2})

    def m5():
        daemon.call("operator.apply", op="m5", quark=MOBIUS, out="y", **{"in": "five"})
        return daemon.call("field.dot", a="five", b="y")

    def sigma_trace():
        daemon.call("clover.sigma_trace", quark=clover(0), into="t")
        return daemon.call("field.dot", a="t", b="t")

    jobs = [m5, sigma_trace, lambda: apply(daemon, SMEARED)]
    first = [job() for job in jobs]
    assert [job() for job in reversed(jobs)] == first[::-1]


def test_quarks_that_differ_in_one_key_share_no_operator(daemon):
    def dot(quark):
        daemon.call("field.create", name="in", quark=quark, fill={"gaussian": 2})
        daemon.call("operator.apply", op="dirac", quark=quark, out="out", **{"in": "in"})
        value = daemon.call("field.dot", a="in", b="out")["dot"]
        for name in ("in", "out"):
            daemon.call("field.free", name=name)
        return value

    stouts = [{"stout": {"rho": rho, "steps": steps}} for rho, steps in [(0.1, 1), (0.12, 2)]]
    for quark, changes in [
        (SMEARED, [{"mass": 0.6}, {"csw": 1.3}, *stouts]),
        (MOBIUS, [{"mass": 0.2}, {"ls": 2}, {"m5": 1.1}, {"b": 1.6}, {"c": 0.6}, stouts[0]]),
    ]:
        for change in changes:
            assert dot(quark) != dot({**quark, **change}), change


def test_kept_operators_follow_the_chain(daemon):
    quarks = ["light", SMEARED]

    def checked():
        """Compares the results with those of new operators, on a copy of the links."""
        daemon.call("field.save", name="links", file="links.npy")
        daemon.call("field.load", name="copy", file="links.npy")
        values = [apply(daemon, quark) for quark in quarks]
        assert values == [apply(daemon, quark, gauge="copy") for quark in quarks]
        return values

    first = checked()
    daemon.call("md.begin")
    daemon.call("md.drift", dt=0.1)
    assert checked() != first
    daemon.call("md.end", decision="discard")
    assert checked() == first
    daemon.call("hmc.replay", trajectory=1)
    assert checked() == first
    daemon.call("hmc.run", until=1)
    assert checked() != first


def test_a_gauge_field_takes_its_operators_along(daemon):
    values = {}
    daemon.call("md.begin")
    for file in ("one.npy", "two.npy"):
        daemon.call("md.drift", dt=0.1)
        daemon.call("field.save", name="links", file=file)
        values[file] = [apply(daemon, quark) for quark in (clover(0), SMEARED)]
    daemon.call("md.end", decision="discard")

    # Each new field has the version of the last, and is likely to get its address.
    before = allocated(daemon)
    for file in [*values] * 3:
        daemon.call("field.load", name="u", file=file)
        assert [apply(daemon, quark, gauge="u") for quark in (clover(0), SMEARED)] == values[file]
        daemon.call("field.free", name="u")
        assert allocated(daemon) == before
    assert is_kept(daemon, SMEARED)


def limit_memory(daemon, spare):
    """Limits the memory of one rank only, so that the others must learn of a failure."""
    pid = max(daemon.ranks())
    used = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()
    resource.prlimit(pid, resource.RLIMIT_AS, (used + spare, resource.RLIM_INFINITY))


@pytest.mark.skipif(BACKEND == "cuda", reason="a process limit does not bound a GPU's memory")
@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("field.create", {"name": "new", "kind": "tensor"}),
        ("gauge.save", {"file": "links.nersc"}),
        ("solve", {"quark": clover(0), "in": "b", "out": "y", "tolerance": 1e-3}),
        ("operator.apply", {"op": "schur", "quark": clover(9), "in": "b", "out": "x"}),
    ],
)
def test_operators_give_way_when_memory_is_short(hmcd, method, params):
    # Freed memory then leaves the process, and cannot serve the job unseen.
    env = {"MALLOC_MMAP_THRESHOLD_": "16384"}
    daemon = with_spinors(hmcd.serve(quenched(lattice=[8] * 4), grid=(1, 1, 1, 2), env=env))
    values = [apply(daemon, clover(n)) for n in range(4)]
    before = allocated(daemon)
    limit_memory(daemon, 1 << 20)
    daemon.call(method, **params)
    assert allocated(daemon) < before
    assert is_kept(daemon, params.get("quark", clover(3)))
    assert [apply(daemon, clover(n)) for n in range(4)] == values
    daemon.call("hmc.run", until=1)
    daemon.stop()
