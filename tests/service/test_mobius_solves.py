"""Solves, the EOFA action and correlators of Moebius quarks, against NumPy."""

import numpy as np
import pytest
from field_support import LIGHT
from harness import Launcher, quenched
from numpy_lattice import Daemons, distance
from numpy_mobius import Mobius, mobius, random_5d

# A low wall and a heavy mass, so that solves are short.
HEAVY = mobius(4, mass=0.6, m5=0.4)
ONE_RANK = [(1, 1, 1, 1)]


@pytest.fixture(scope="module")
def started_small(module_hmcd):
    """A lattice that suits dense matrices."""
    return Daemons(module_hmcd, quenched(lattice=[2, 2, 2, 2]), ONE_RANK)


def assert_solved(reported, residual, tolerance):
    assert residual <= 1.001 * tolerance
    assert reported == pytest.approx(residual, rel=1e-2, abs=1e-15)


def check_solve(daemons, quark, b, **options):
    result = daemons.call("solve", quark=quark, in_="b", out="x", **options)
    assert result["iterations"] > 0 and daemons.describe("x") == ("spinor", "both", 64)
    operator = Mobius(daemons.get("links"), **quark)
    residual = distance(operator.dirac(daemons.get("x"), "dagger" in options), b)
    assert_solved(result["residual"], residual, options.get("tolerance", 1e-12))
    assert np.array_equal(daemons.get("b"), b)


@pytest.mark.parametrize(
    ("quark", "parity", "bits", "options"),
    [
        (mobius(6), "both", 64, {}),
        (mobius(6), "both", 64, {"dagger": True}),
        (mobius(10, b=1, c=0), "odd", 32, {"tolerance": 1e-9, "solver": "cg"}),
        (mobius(2, b=0.8, c=1.1), "even", 32, {"dagger": True, "tolerance": 1e-5}),
        (mobius(48, mass=0.6, m5=0.4), "both", 64, {}),
    ],
)
def test_solve(small, quark, parity, bits, options):
    check_solve(small, quark, random_5d(small, "b", quark["ls"], parity, bits), **options)


@pytest.mark.parametrize(("parity", "shifts"), [("even", [0.5, 0, 40]), ("both", [3])])
def test_solve_with_shifts(small, parity, shifts):
    b, links = random_5d(small, "b", 6, "even"), np.roll(small.get("links"), 1, axis=2)
    small.put("b", b, parity=parity)
    small.put("u", links)
    operator, names = Mobius(links, **mobius(6)), [f"x{shift}" for shift in shifts]
    result = small.call(
        "solve", quark=mobius(6), in_="b", out=names, shifts=shifts, tolerance=1e-10, gauge="u"
    )
    assert result["residual"] == max(result["residuals"])
    for name, shift, reported in zip(names, shifts, result["residuals"], strict=True):
        x = small.get(name)
        normal = operator.schur(operator.schur(x), dagger=True)
        assert_solved(reported, distance(normal + shift * x, b), 1e-10)


@pytest.mark.parametrize("options", [{"out": "x"}, {"out": ["x"], "shifts": [1]}], ids=str)
def test_a_zero_source_has_a_zero_solution(small, options):
    small.call("field.create", name="b", quark=HEAVY)
    random_5d(small, "x", 4)
    assert small.call("solve", quark=HEAVY, in_="b", **options)["residual"] == 0
    assert not small.get("x").any()


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_a_source_beyond_the_range_of_32_bits(small, scale):
    b = random_5d(small, "b", 4)
    small.put("b", scale * b)
    small.call("solve", quark=HEAVY, in_="b", out="x")
    assert distance(Mobius(small.get("links"), **HEAVY).dirac(small.get("x") / scale), b) < 1e-12


@pytest.mark.parametrize(
    ("quark", "masses"),
    [(mobius(4), {}), (mobius(2, b=0.8, c=1.1), {"m1": 0.3, "m2": 0.7})],
    ids=["default masses", "c above b"],
)
def test_eofa_action(small, quark, masses):
    def action(name, **keys):
        job = {"op": "eofa_action", "quark": quark, "in_": name, "out": "out", **masses, **keys}
        iterations = small.call("operator.apply", **job)["iterations"]
        assert small.describe("out") == ("spinor", "both", 64)
        return small.get("out"), iterations

    layouts = {"a": {}, "b": {"precision": 32}, "c": {"parity": "even"}, "d": {"parity": "odd"}}
    phi = {name: small.random(name, **layout) for name, layout in layouts.items()}
    operator = Mobius(small.get("links"), **quark, **masses)
    expected = dict(zip(phi, operator.eofa_action(list(phi.values()))))
    results = {name: action(name)[0] for name in phi}
    for name in phi:
        assert distance(results[name], expected[name]) < 1e-11, name
        assert np.array_equal(small.get(name), phi[name])
    overlaps = np.array([[np.vdot(left, m) for m in results.values()] for left in phi.values()])
    assert distance(overlaps, overlaps.conj().T) < 1e-12
    assert np.array_equal(action("a", dagger=True)[0], results["a"])

    x = small.random("x")
    for name in "ab":
        result, iterations = action(name, xpay={"x": "x", "a": -0.7})
        assert distance(result, x - 0.7 * results[name]) < 1e-15
    rough, fewer = action("b", tolerance=1e-4)
    assert 0 < fewer < iterations and 1e-9 < distance(rough, expected["b"]) < 1e-3

    small.call("field.create", name="zero")
    assert not action("zero")[0].any()
    assert np.array_equal(action("zero", xpay={"x": "x"})[0], x)


def test_correlators(hmcd):
    daemons, site = Daemons(hmcd, quenched(lattice=[2, 2, 2, 4]), ONE_RANK), [1, 0, 1, 3]
    result = daemons.call("measure.pion", quark=mobius(2), site=site)
    pion, midpoint = Mobius(daemons.get("links"), **mobius(2)).correlators(site)
    assert result["correlator"] == pytest.approx(pion, rel=1e-10, abs=0)
    assert result["midpoint"] == pytest.approx(midpoint, rel=1e-10, abs=0)
    assert result["residual_mass"] == pytest.approx(sum(midpoint[1:]) / sum(pion[1:]), rel=1e-10)
    assert set(daemons.call("measure.pion", quark=LIGHT)) == {
        "correlator",
        "iterations",
        "trajectory",
        "open",
    }


def test_the_midpoint_of_a_longer_fifth_dimension(small):
    """With Ls 2 the midpoint lies on the walls' own slices."""
    quark = mobius(4, b=1.2, c=-0.45)
    result = small.call("measure.pion", quark=quark)
    pion, midpoint = Mobius(small.get("links"), **quark).correlators([0, 0, 0, 0])
    assert result["correlator"] == pytest.approx(pion, rel=1e-10, abs=0)
    assert result["midpoint"] == pytest.approx(midpoint, rel=1e-10, abs=0)


def test_the_residual_mass_takes_the_slices_between_the_quarters(hmcd):
    daemon = hmcd.serve(quenched(lattice=[2, 2, 2, 10]))
    result = daemon.call("measure.pion", quark=HEAVY, site=[0, 1, 0, 7], tolerance=1e-6)
    ratio = sum(result["midpoint"][3:8]) / sum(result["correlator"][3:8])
    assert result["residual_mass"] == pytest.approx(ratio, rel=1e-14, abs=0)


def test_split_solves_have_the_same_bits(hmcd):
    ensemble = quenched(lattice=[2, 2, 2, 4], quarks=[{"name": "heavy", **HEAVY}])
    daemons = Daemons(hmcd, ensemble, [*ONE_RANK, (1, 1, 1, 2)])
    check_solve(daemons, HEAVY, random_5d(daemons, "b", 4), tolerance=1e-10)
    random_5d(daemons, "b", 4, "even")
    daemons.random("phi")
    job = {"quark": "heavy", "tolerance": 1e-3}
    daemons.call("solve", in_="b", out=["shifted"], shifts=[30], **job)
    daemons.call("operator.apply", op="eofa_action", in_="phi", out="action", **job)
    assert daemons.get("shifted").any() and daemons.get("action").any()
    daemons.call("measure.pion", site=[1, 0, 1, 3], **job)


def test_earlier_jobs_leave_no_trace(hmcd):
    """Most jobs differ from `base` in one thing, for which the kept operator must be renewed."""
    plain = {"quark": HEAVY, "in_": "e4"}
    base = ("operator.apply", {**plain, "op": "eofa_schur", "shift": -0.37, "m1": 0.08, "m2": 0.7})
    changes = [{"shift": 0.2}, {"sign": -1}, {"m1": 0.2}, {"m2": 0.9}, {"gauge": "u"}]
    changes += [{"quark": {**HEAVY, key: 0.9}} for key in ("mass", "m5", "b", "c")]
    changes += [{"quark": {**HEAVY, "ls": 6}, "in_": "e6"}, {"in_": "narrow"}]
    jobs = [("operator.apply", {**base[1], **change}) for change in changes]
    jobs += [("operator.apply", {**plain, "op": op}) for op in ("schur", "dirac", "m5inv")]
    jobs += [
        ("operator.apply", {"op": "dirac", "quark": LIGHT, "in_": "phi"}),
        ("solve", {**plain, "shifts": [2]}),
        ("solve", plain),
        ("operator.apply", {"op": "eofa_action", "quark": HEAVY, "in_": "phi"}),
    ]
    serial = iter(range(1000))

    def start(folder):
        (hmcd.folder / folder).mkdir()
        launcher = hmcd.enter_context(Launcher(hmcd.folder / folder))
        daemons = Daemons(launcher, quenched(lattice=[2, 2, 2, 4]), ONE_RANK)
        for name, *layout in (("e4", 4, "even"), ("e6", 6, "even"), ("narrow", 4, "even", 32)):
            random_5d(daemons, name, *layout)
        daemons.random("phi")
        daemons.put("u", np.roll(daemons.get("links"), 1, axis=0))
        return daemons

    def run(daemons, method, params):
        out = f"out{next(serial)}"
        result = daemons.call(method, **params, out=out)
        return daemons.comparable(result), daemons.get(out).tobytes()

    def run_alone(daemons, job):
        """Freeing a field drops the kept operator."""
        daemons.call("field.create", name="spare")
        daemons.call("field.free", name="spare")
        return run(daemons, *job)

    used = start("used")
    first, alone = run(used, *base), [run_alone(used, job) for job in jobs]
    for job, expected in zip(jobs, alone):
        assert run(used, *base) == first, job
        assert run(used, *job) == expected != first, job
    assert [run(used, *job) for job in reversed(jobs)] == alone[::-1]
    for i in (-1, -2):
        assert run(start(f"fresh{i}"), *jobs[i]) == alone[i], jobs[i]
