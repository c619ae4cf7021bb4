"""What only Moebius quarks have: EOFA, the residual mass, a fifth dimension and two examples.

The checks that all actions share take their cases from actions/mobius.py.
"""

import json
import math

import numpy as np
import pytest
from actions.mobius import ACTION, HEAVY, SHAMIR, ladder, ladders, quark
from field_support import LIGHT, SMALL_GRIDS, assert_checked, assert_names
from harness import NUMERICAL, ROOT, Launcher, planned_bytes, quenched, stored_chain
from numpy_lattice import Daemons, distance
from numpy_mobius import Mobius, mobius, random_5d

CLOVER = {"name": "clover", "kappa": 0.1, "csw": 1.0}
ONE_RANK = [(1, 1, 1, 1)]
EXAMPLES = {
    name: json.loads((ROOT / "etc" / f"{name}.json").read_text())
    for name in ("domain-wall", "rbc-ukqcd")
}


@pytest.fixture
def small(daemons_of):
    """The lattice is small enough for dense matrices."""
    return daemons_of(quenched(lattice=[2, 2, 2, 2]), ONE_RANK)


def test_plan(check):
    strange = {**SHAMIR, "name": "strange", "flavours": 1, "mass": 0.3, "ls": 8, "b": 1.5, "c": 0.5}
    quarks = [{**SHAMIR, "hasenbusch": [0.4, 0.7]}, {**strange, "hasenbusch": [0.6]}]
    levels = [{"terms": ["strange", "light.0"]}, {"terms": ["light.2", "light.1", "gauge"]}]
    plan = check(quenched(quarks=quarks, trajectory={"levels": levels})).splitlines()
    assert [line for line in plan if line.startswith(("quark", "term", "level"))] == [
        "quark light: mobius, flavours 2, mass 0.2, ls 4, m5 1.8, b 1, c 0",
        "term light.0: mass 0.2 over 0.4",
        "term light.1: mass 0.4 over 0.7",
        "term light.2: mass 0.7 over 1",
        "quark strange: mobius, flavours 1, mass 0.3, ls 8, m5 1.8, b 1.5, c 0.5",
        "term strange.0: mass 0.3 over 0.6, by EOFA",
        "term strange.1: mass 0.6 over 1, by EOFA",
        "level 0: omf4, steps 8, terms strange.0 strange.1 light.0",
        "level 1: omf4, steps 8, terms light.2 light.1 gauge",
    ]


def test_the_rbc_ukqcd_example(check):
    example = EXAMPLES["rbc-ukqcd"]
    assert example["lattice"] == [16, 16, 16, 32]
    assert example["gauge"] == {"action": "iwasaki", "beta": 2.13}
    keys = ("kind", "flavours", "mass", "ls", "m5", "b", "c")
    assert [[quark[key] for key in keys] for quark in example["quarks"]] == [
        ["mobius", 2, 0.01, 16, 1.8, 1, 0],
        ["mobius", 1, 0.04, 16, 1.8, 1, 0],
    ]
    # A five-dimensional site holds at least one 64-bit spinor.
    assert 192 < planned_bytes(check(example)) / (16**3 * 32 * 16) <= 3000


def test_the_domain_wall_example_runs(hmcd):
    (record,) = hmcd.run(EXAMPLES["domain-wall"], 1).history
    counts = {name: term["count"] for name, term in record["terms"].items()}
    assert counts == {"gauge": 51, "light.0": 11, "light.1": 11, "strange.0": 11}
    assert record["warmup"] and record["accepted"] and math.isfinite(record["dh"])
    # The hot start has a plaquette of 0 within 0.03.
    assert 0.2 < record["plaquette"] < 0.7


def test_the_examples_and_the_longest_ladder_fit_the_schema(hmcd):
    daemon = hmcd.serve(EXAMPLES["domain-wall"])
    schema = daemon.call("rpc.discover")["components"]["schemas"]["ensemble"]
    validator = pytest.importorskip("jsonschema").Draft7Validator(schema)
    for ensemble in (
        *EXAMPLES.values(),
        daemon.checkpoint["ensemble"],
        quark(hasenbusch=ladder(16)),
    ):
        validator.validate(ensemble)


def test_too_many_terms_are_not_blamed_on_masses_that_a_quark_lacks(check):
    message = check(quenched(quarks=[*ladders(16, 16, 16, 10), CLOVER]), status=2)
    assert 'quarks[4]: with its "hasenbusch"' not in message


@pytest.mark.parametrize("typed", ["dwf", "domain-wall", "domain_wall", "shamir"])
def test_other_names_of_the_kind_are_told_the_choices(check, typed):
    message = check(quark(kind=typed), status=2)
    assert "quarks[0].kind" in message and "mobius" in message


@pytest.mark.parametrize("ranks", [1, 2])
def test_five_dimensional_fields_that_do_not_fit(check, hmcd, ranks):
    # The links alone would fit.
    huge = {**quark(ls=48), "lattice": [48] * 4}
    assert planned_bytes(check(huge, "--ranks", ranks)) > 192 * 48**5 / ranks
    assert "does not fit in memory: it needs" in hmcd.launch(huge, ranks=ranks).failure(1)
    assert len(hmcd.run(quenched(), 1).history) == 1


def test_too_many_five_dimensional_sites_for_a_rank(check, hmcd):
    # No machine could run this on so few ranks, so it is bad input and not a lack of memory.
    huge = {**quark(ls=48), "lattice": [128] * 4}
    assert "sites and" in check(huge, "--ranks", 64)
    assert "use more ranks" in check(huge, status=2)
    assert "use more ranks" in hmcd.launch(huge, ranks=2).failure(2)


@pytest.mark.parametrize("lengths", [(2, 6), (6, 2)], ids=str)
def test_clover_and_two_lengths_of_the_fifth_dimension(hmcd, lengths):
    sea = zip((ACTION.light, ACTION.strange), lengths)
    light, strange = ({**quark, "ls": ls, "hasenbusch": []} for quark, ls in sea)
    mixed = ACTION.chain(light, CLOVER, strange, tolerance={"force": 1e-13, "action": 1e-13})
    daemon = hmcd.serve(mixed)
    report = daemon.call("hmc.check")
    assert_checked(report, ["gauge", "light.0", "clover.logdet", "clover.0", "strange.0"])
    daemon.call("hmc.run", until=1)
    assert report["dh"] == pytest.approx(daemon.history[0]["dh"], abs=1e-9)
    split = hmcd.run(mixed, 1, dir="split", grid=(1, 1, 1, 2))
    assert stored_chain(split.dir) == stored_chain(daemon.dir)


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


def test_the_eofa_action_split_and_when_it_fails(daemons_of):
    ensemble = quenched(lattice=[2, 2, 2, 4], quarks=[{"name": "heavy", **HEAVY}])
    daemons, job = daemons_of(ensemble, SMALL_GRIDS), {"op": "eofa_action", "in_": "phi"}
    daemons.random("phi")
    daemons.call("operator.apply", quark="heavy", out="old", tolerance=1e-3, **job)
    assert daemons.get("old").any()
    job["quark"] = mobius(4, max_iterations=4)
    for out in ("old", "new"):
        assert_names(daemons.refusals(NUMERICAL, "operator.apply", out=out, **job), "residual")


def test_correlators(hmcd):
    daemons, site = Daemons(hmcd, quenched(lattice=[2, 2, 2, 4]), ONE_RANK), [1, 0, 1, 3]
    result = daemons.call("measure.pion", quark=mobius(2), site=site)
    pion, midpoint = Mobius(daemons.get("links"), **mobius(2)).correlators(site)
    assert result["correlator"] == pytest.approx(pion, rel=1e-10, abs=0)
    assert result["midpoint"] == pytest.approx(midpoint, rel=1e-10, abs=0)
    assert result["residual_mass"] == pytest.approx(sum(midpoint[1:]) / sum(pion[1:]), rel=1e-10)
    assert set(daemons.call("measure.pion", quark=LIGHT)) == {
        "correlator",
        "axial",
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


def test_earlier_jobs_leave_no_trace(hmcd):
    """Most jobs differ from `base` in one thing, for which the cached operator must be renewed."""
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
        """Freeing a field drops the cached operator."""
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
