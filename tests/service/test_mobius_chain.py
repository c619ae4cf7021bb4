"""Chains with Moebius quarks: single steps, levels, failed solves and resuming."""

import itertools

import numpy as np
import pytest
from field_support import assert_norms
from harness import (
    INVALID_PARAMS,
    NUMERICAL,
    WRONG_STATE,
    force_rows,
    go_back,
    read_records,
    run_program,
    stored_chain,
    without_timings,
)
from mobius_support import LAST, LIGHT, STRANGE, WALL, ensemble, level, other_jobs
from numpy_lattice import Daemons, distance

CLOVER = {"name": "clover", "kappa": 0.1, "csw": 1.0}
QUARK_TERMS = ["light.0", "light.1", "strange.0", "strange.1"]
TERMS = ["gauge", *QUARK_TERMS]


def assert_checked(report, terms):
    assert max(report["reversibility"].values()) < 1e-9
    assert list(report["terms"]) == terms
    for name, term in report["terms"].items():
        assert term["analytic"] != 0 and term["relative_error"] < 1e-6, name


@pytest.fixture(scope="module")
def begun(module_hmcd):
    return module_hmcd.run(ensemble(), LAST)


@pytest.fixture(scope="module")
def reference(begun):
    chain = stored_chain(begun.dir)
    assert len({record["checksum"] for record in chain["history"]}) == LAST
    for record in chain["history"]:
        assert list(record["terms"]) == TERMS and 0 < abs(record["dh"]) < 0.5
        assert all(record["terms"][name]["rms_mean"] > 0 for name in TERMS)
    return chain


def test_single_steps_with_other_jobs_between_equal_hmc_run(hmcd, reference):
    daemon = hmcd.serve(ensemble())
    start = daemon.call("md.begin")
    assert list(start["terms"]) == TERMS
    assert start["h"] == pytest.approx(start["kinetic"] + sum(start["terms"].values()), rel=1e-14)
    other_jobs(daemon)
    daemon.call("md.kick", dt=1 / 64)
    daemon.call("md.drift", dt=1 / 32)
    other_jobs(daemon)
    for terms in (["gauge"], ["light"], ["strange.0"], ["strange.1"]):
        daemon.call("md.kick", dt=1 / 64, terms=terms)
    end = daemon.call("md.energy")
    other_jobs(daemon)
    record, whole = daemon.call("md.end"), reference["history"][0]
    assert (record["checksum"], record["dh"]) == (whole["checksum"], whole["dh"])
    for name in TERMS:
        change = end["terms"][name] - start["terms"][name]
        assert record["terms"][name]["action_change"] == pytest.approx(change, abs=1e-9)
    daemon.call("hmc.run", until=LAST)
    chain = stored_chain(daemon.dir)
    assert (chain["forces"], chain["history"][1:]) == (
        reference["forces"],
        reference["history"][1:],
    )


@pytest.mark.parametrize("lengths", [(2, 6), (6, 2)], ids=str)
def test_clover_and_two_lengths_of_the_fifth_dimension(hmcd, lengths):
    light, strange = ({**q, "ls": ls, "hasenbusch": []} for q, ls in zip((LIGHT, STRANGE), lengths))
    mixed = ensemble(light, CLOVER, strange, tolerance={"force": 1e-13, "action": 1e-13})
    daemon = hmcd.serve(mixed)
    report = daemon.call("hmc.check")
    assert_checked(report, ["gauge", "light.0", "clover.logdet", "clover.0", "strange.0"])
    daemon.call("hmc.run", until=1)
    assert report["dh"] == pytest.approx(daemon.history[0]["dh"], abs=1e-9)
    split = hmcd.run(mixed, 1, dir="split", grid=(1, 1, 1, 2))
    assert stored_chain(split.dir) == stored_chain(daemon.dir)


def test_terms_on_different_levels(hmcd):
    levels = [
        level("force_gradient", "strange.1", "light.0"),
        level("leapfrog", "light.1", "strange.0"),
        level("omf2", "gauge"),
    ]
    whole = hmcd.run(ensemble(levels=levels), 1)
    rows = force_rows(whole)
    kicks = {name: [32 * float(row[3]) for row in rows if row[0] == name] for name in TERMS}
    assert [row[0] for row in rows[:5]] == ["strange.1", "light.0", "light.1", "strange.0", "gauge"]
    assert kicks["strange.1"] == kicks["light.0"] == pytest.approx([1 / 6, 2 / 3, 1 / 6])
    assert kicks["light.1"] == kicks["strange.0"] == [1 / 4, 1 / 2, 1 / 4]
    assert len(kicks["gauge"]) == 5 and sum(kicks["gauge"]) == pytest.approx(1)
    split = hmcd.run(ensemble(levels=levels), 1, dir="split", ranks=2)
    assert stored_chain(split.dir) == stored_chain(whole.dir)

    exact = ensemble(levels=levels, tolerance={"force": 1e-13, "action": 1e-13})
    assert_checked(hmcd.serve(exact, dir="exact").call("hmc.check"), TERMS)


@pytest.fixture(scope="module")
def started_pair(module_hmcd):
    return Daemons(module_hmcd, ensemble(), [(1, 1, 1, 1), (1, 1, 1, 2)])


@pytest.fixture
def pair(started_pair):
    return started_pair.reset()


def test_compute_and_update_are_a_kick(pair):
    pair.call("md.begin")
    pair.call("md.drift", dt=0.05)
    kicked = pair.call("md.kick", dt=0.1)["terms"]
    momentum = pair.get("momentum")
    pair.call("md.end", decision="discard")

    pair.call("md.begin")
    pair.call("md.drift", dt=0.05)
    # In another order, since no solve may depend on the one before.
    computed = {term: pair.call("force.compute", term=term, into=term) for term in TERMS[::-1]}
    for term in TERMS:
        updated = pair.call("momentum.update", force=term, coeff=0.1)
        for key in ("l1", "l2", "norm2", "rms"):
            assert computed[term][key] == updated[key] == kicked[term][key] > 0, (term, key)
    assert np.array_equal(pair.get("momentum"), momentum)

    for quark in ("light", "strange"):
        result = pair.call("force.compute", term=quark, into="sum")
        expected = pair.get(f"{quark}.0") + pair.get(f"{quark}.1")
        assert distance(pair.get("sum"), expected) < 1e-14
        assert_norms(result, expected)


def test_forces_on_a_foreign_gauge_field(pair):
    def forces(**gauge):
        for term in QUARK_TERMS:
            pair.call("force.compute", term=term, into="f", **gauge)
            yield pair.get("f")

    pair.call("md.begin")
    pair.put("u", pair.get("links"))
    before = list(forces())
    pair.call("md.drift", dt=0.2)
    energy = pair.call("md.energy")
    after = list(forces())
    assert all(distance(new, old) > 0.05 for new, old in zip(after, before))
    assert np.array_equal(list(forces(gauge="u")), before)
    assert pair.call("md.energy") == energy

    pair.put("u", pair.get("links"))
    assert np.array_equal(list(forces(gauge="u")), after)


def test_terms_that_cannot_be_computed(pair):
    for message in pair.refusals(WRONG_STATE, "force.compute", term="strange.0", into="f"):
        assert "md.begin" in message
    pair.call("md.begin")
    for term in ("light.logdet", "strange.2"):
        messages = pair.refusals(INVALID_PARAMS, "force.compute", term=term, into="f")
        messages += pair.refusals(INVALID_PARAMS, "md.kick", dt=0.1, terms=[term])
        assert all(f'unknown term "{term}"' in message for message in messages)


def test_each_term_and_trajectory_has_its_own_noise(hmcd):
    twins = [{**quark, "name": name} for quark, name in zip((LIGHT, STRANGE), ("light2", "s2"))]
    daemon = hmcd.serve(ensemble(LIGHT, STRANGE, *twins))
    actions = []
    for _ in range(2):
        terms = daemon.call("md.begin")["terms"]
        del terms["gauge"]
        for name, action in terms.items():
            # Each complex entry of the noise adds 1, with variance 1.
            entries = 12 * 64 * (WALL["ls"] / 2 if name.startswith("light") else 1)
            assert abs(action - entries) < 4 * entries**0.5, name
        actions += terms.values()
        daemon.call("md.end")
    # Equal noise would give equal actions to about tolerance.action, relatively.
    assert len(actions) == 16
    assert min(abs(a / b - 1) for a, b in itertools.combinations(actions, 2)) > 1e-5


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_trajectory_allocates_nothing(hmcd, ranks):
    quarks = LIGHT, CLOVER, {**STRANGE, "ls": 6}
    levels = [level("force_gradient", "light", "clover", "strange", "gauge")]
    daemon = hmcd.serve(ensemble(*quarks, levels=levels), ranks=ranks)

    def allocations(method, **params):
        before = daemon.call("status")["memory"]
        daemon.call(method, **params)
        after = daemon.call("status")["memory"]
        assert after["allocated_bytes"] == before["allocated_bytes"] > 0
        return after["allocations"] - before["allocations"]

    assert allocations("md.begin") == 0
    assert allocations("md.kick", dt=0.01) == allocations("md.drift", dt=0.01) == 0
    assert allocations("md.energy") == 0
    # These jobs end with a checkpoint, whose buffers are the only allocations.
    checkpoint = allocations("md.end")
    assert allocations("hmc.run", until=3) == checkpoint <= 2


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", ["light", "strange"])
def test_failed_solve(hmcd, reference, name, ranks):
    hmcd.run(ensemble(), 1)
    quarks = [{**q, "max_iterations": 3} if q["name"] == name else q for q in (LIGHT, STRANGE)]
    daemon = hmcd.serve(ensemble(*quarks), ranks=ranks)
    before = daemon.call("measure.gauge"), stored_chain(daemon.dir)
    for method, params in [("hmc.run", {"until": LAST}), ("md.begin", {}), ("hmc.check", {})]:
        message = daemon.refusal(NUMERICAL, method, **params)
        assert f"{name}.0" in message and "residual" in message
        assert not daemon.call("status")["open"]
    assert (daemon.call("measure.gauge"), stored_chain(daemon.stop().dir)) == before
    assert stored_chain(hmcd.run(ensemble(), LAST).dir) == reference


def tight_forces(quark, max_iterations):
    """Forces need far more iterations than the heatbath, which so succeeds."""
    capped = {**quark, "max_iterations": max_iterations}
    return ensemble(capped, tolerance={"force": 1e-14, "action": 1e-6})


@pytest.mark.parametrize("quark", [LIGHT, STRANGE], ids=["two flavours", "one"])
def test_failed_solve_after_the_links_have_moved(hmcd, quark):
    daemon = hmcd.serve(tight_forces(quark, 36))
    before = daemon.call("measure.gauge")
    start = daemon.call("md.begin")
    daemon.call("md.drift", dt=0.1)
    term = f"{quark['name']}.1"
    message = daemon.refusal(NUMERICAL, "md.kick", dt=0.1, terms=[term])
    assert term in message and "residual" in message
    assert not daemon.call("status")["open"] and daemon.call("measure.gauge") == before
    assert daemon.call("md.begin") == start
    assert not daemon.history and not force_rows(daemon)


@pytest.mark.parametrize("quark", [LIGHT, STRANGE], ids=["two flavours", "one"])
def test_a_failed_solve_states_the_tolerance_of_the_ensemble(hmcd, quark):
    daemon = hmcd.serve(tight_forces(quark, 36))
    daemon.call("md.begin")
    assert "the tolerance is 1e-14" in daemon.refusal(NUMERICAL, "md.kick", dt=0.1)


@pytest.mark.parametrize(
    ("quark", "solves"), [(LIGHT, 1), (STRANGE, 2)], ids=["two flavours", "one"]
)
def test_max_iterations_bounds_a_whole_solve(hmcd, quark, solves):
    term = f"{quark['name']}.1"
    free = hmcd.serve(tight_forces(quark, 1000), dir="free")
    free.call("md.begin")
    needed = free.call("md.kick", dt=0.1, terms=[term])["terms"][term]["iterations"]
    # More than any one pass takes, and less than the few iterations that a solve may overshoot.
    capped = hmcd.serve(tight_forces(quark, needed // solves * 4 // 5))
    capped.call("md.begin")
    assert "max_iterations" in capped.refusal(NUMERICAL, "md.kick", dt=0.1, terms=[term])


@pytest.mark.parametrize(
    ("quarks", "key"),
    [
        (({**LIGHT, "mass": 0.30000000000000004}, STRANGE), "quarks[0].mass"),
        ((LIGHT, {**STRANGE, "mass": 0.4}), "quarks[1].mass"),
        ((LIGHT, {**STRANGE, "ls": 2}), "quarks[1].ls"),
        (({**LIGHT, "m5": 1.1}, STRANGE), "quarks[0].m5"),
        (({**LIGHT, "b": 1.5}, STRANGE), "quarks[0].b"),
        ((LIGHT, {**STRANGE, "c": 0}), "quarks[1].c"),
        (({**LIGHT, "flavours": 1}, STRANGE), "quarks[0].flavours"),
        ((LIGHT, {**STRANGE, "flavours": 2}), "quarks[1].flavours"),
        (({"name": "light", "mass": 0.3, "csw": 0}, STRANGE), "quarks[0].kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_chain_is_refused(module_hmcd, begun, quarks, key):
    checkpoint = begun.dir / "checkpoint.json"
    before = stored_chain(begun.dir), checkpoint.read_text()
    message = module_hmcd.launch(ensemble(*quarks)).failure(2)
    assert key in message and "kappa" not in message
    assert (stored_chain(begun.dir), checkpoint.read_text()) == before


def test_defaults_may_be_spelt_out_on_resuming(hmcd):
    brief = {"name": "light", "kind": "mobius", "mass": 0.3, "ls": 2, "m5": 1}
    full = {**brief, "kind": "Mobius", "ls": 2.0, "flavours": 2, "b": 1, "c": 0, "hasenbusch": []}
    hmcd.run(ensemble(brief), 1)
    resumed, whole = hmcd.run(ensemble(full), 2), hmcd.run(ensemble(brief), 2, dir="whole")
    assert stored_chain(resumed.dir) == stored_chain(whole.dir)


def test_hasenbusch_masses_may_change_on_resuming(hmcd):
    ladders = [([0.6], [0.7]), ([0.4, 0.8], []), ([], [0.6, 0.8])]
    terms = [
        TERMS,
        ["gauge", "light.0", "light.1", "light.2", "strange.0"],
        ["gauge", "light.0", "strange.0", "strange.1", "strange.2"],
    ]
    for done, (light, strange) in enumerate(ladders):
        quarks = {**LIGHT, "hasenbusch": light}, {**STRANGE, "hasenbusch": strange}
        daemon = hmcd.serve(ensemble(*quarks))
        assert list(daemon.call("forces.stats")["terms"]) == terms[done]
        daemon.call("gauge.save", file=f"{done}.nersc")
        daemon.call("hmc.run", until=done + 1)

        stats = daemon.call("forces.stats")["terms"]
        assert [(name, term["count"]) for name, term in stats.items()] == [
            (name, 2) for name in terms[done]
        ]
        table = run_program("hmcctl", "--dir", daemon.dir, "forces").stdout.splitlines()
        assert [line.split()[0] for line in table] == ["term", *terms[done]]
        records = daemon.call("history")["records"]
        assert records == daemon.stop().history

    assert [list(record["terms"]) for record in records] == terms
    for record, ladder in zip(records, ladders):
        assert tuple(quark["hasenbusch"] for quark in record["settings"]["quarks"]) == ladder
    assert [(row[0], int(row[4])) for row in force_rows(daemon)] == [
        (name, number) for number, names in enumerate(terms, 1) for name in names * 2
    ]
    stored = daemon.checkpoint["ensemble"]
    assert tuple(quark["hasenbusch"] for quark in stored["quarks"]) == ladders[-1]
    assert not (daemon.dir / "superseded.jsonl").exists()

    # The last trajectory owes nothing to the earlier masses but its links.
    fresh = ensemble(*quarks, warmup=0, start={"file": "2.nersc", "trajectory": 2})
    assert without_timings(hmcd.run(fresh, 3, dir="fresh").history) == without_timings(records[2:])


def test_a_trajectory_computed_again_with_other_masses_is_superseded(hmcd):
    hmcd.run(ensemble(), 1)
    daemon = hmcd.run(ensemble(), 2)
    old = daemon.history
    go_back(daemon.dir)
    log = hmcd.run(ensemble({**LIGHT, "hasenbusch": []}, STRANGE), 2).log
    assert "trajectory 2 came out differently" in log
    assert read_records(daemon.dir / "superseded.jsonl") == old[1:]
    fewer = ["gauge", "light.0", "strange.0", "strange.1"]
    assert [list(record["terms"]) for record in daemon.history] == [TERMS, fewer]
    assert [row[0] for row in force_rows(daemon)] == TERMS * 2 + fewer * 2
