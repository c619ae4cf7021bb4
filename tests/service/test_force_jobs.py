"""Forces, momenta and the sigma trace against NumPy, on one rank and split, bit for bit."""

import nersc
import numpy as np
import pytest
from field_support import (
    GAUGE,
    LIGHT,
    LINKS,
    PARITIES,
    SMALL_GRIDS,
    TERMS,
    TOLERANCES,
    VALUES,
    WILSON,
    assert_names,
    assert_norms,
    check_compute_and_update,
    clover,
    other_links,
)
from harness import (
    DATA,
    WRONG_STATE,
    quenched,
    stored_chain,
)
from numpy_lattice import (
    Clover,
    Daemons,
    distance,
    force_norms,
    from_pairs,
    gauge_force,
    on_parity,
    ta,
)


def force_group(entry):
    return entry["config"], *(entry["params"].get(key) for key in ("action", "beta", "m0", "csw"))


FORCES = [e for e in VALUES if e["quantity"].startswith(("gauge_force", "clover_logdet_force"))]


@pytest.mark.parametrize("group", dict.fromkeys(map(force_group, FORCES)), ids=str)
def test_reference_forces(hmcd, group):
    config, action, beta, mass, csw = group
    ensemble = quenched(lattice=nersc.read(DATA / config)[1].shape[3::-1], start="hot")
    if action:
        ensemble["gauge"] = {"action": action, "beta": beta}
    else:
        ensemble["quarks"] = [{"name": "q", "mass": mass, "csw": csw}]
    daemons = Daemons(hmcd, ensemble, SMALL_GRIDS)
    daemons.call("gauge.load", file=str(DATA / config), into="u")
    if not action:
        daemons.call("md.begin")
    term = "gauge" if action else "q.logdet"
    result = daemons.call("force.compute", term=term, into="f", gauge="u")
    force = daemons.get("f")
    for entry in (entry for entry in FORCES if force_group(entry) == group):
        params = entry["params"]
        if entry["quantity"].endswith("norm2"):
            assert result["norm2"] == pytest.approx(entry["value"], rel=entry["rel_tol"])
        else:
            link = force[(*params["link_site"][::-1], params["link_mu"])]
            assert distance(link, from_pairs(entry["value"])) <= entry["rel_tol"]


def test_gauge_force(daemons):
    for gauge, links in (("links", LINKS), ("u", other_links(daemons))):
        result = daemons.call("force.compute", term="gauge", into="f", gauge=gauge)
        expected = gauge_force(links, **GAUGE)
        assert daemons.describe("f") == ("matrix", "both", 64)
        assert distance(daemons.get("f"), expected) < 1e-14
        assert_norms(result, expected)


def test_apply_u(daemons):
    force, links = daemons.random("f", "matrix"), other_links(daemons)
    daemons.call("force.apply_u", force="f")
    daemons.call("force.apply_u", force="f", gauge="u")
    assert distance(daemons.get("f"), links @ LINKS @ force) < 1e-14


def test_momentum_update_and_action(daemons):
    force = daemons.random("f", "matrix")
    kinetic = daemons.call("md.begin")["kinetic"]
    assert daemons.call("momentum.action")["action"] == kinetic
    before = daemons.get("momentum")
    assert distance(ta(before), before) < 1e-15

    assert_norms(daemons.call("momentum.update", force="f", coeff=-0.3), ta(force))
    after = before - 0.3 * ta(force)
    assert distance(daemons.get("momentum"), after) < 1e-15
    assert np.array_equal(daemons.get("f"), force)
    action = np.vdot(after, after).real / 2 - 4 * after[..., 0, 0].size
    assert daemons.call("momentum.action")["action"] == pytest.approx(action, rel=1e-12)

    daemons.call("momentum.update", force="momentum", coeff=2, label="scale")
    assert distance(daemons.get("momentum"), 3 * after) < 1e-15


def test_compute_and_update_are_a_kick(daemons):
    check_compute_and_update(daemons, TERMS)


def test_forces_are_derivatives_of_the_actions(small):
    small.call("md.begin")
    momentum, slopes = small.get("momentum"), {}
    for term in TERMS:
        small.call("force.compute", term=term, into="f")
        slopes[term] = -np.vdot(momentum, small.get("f")).real
    small.call("md.drift", dt=1e-4)
    ahead = small.call("md.energy")["terms"]
    small.call("md.drift", dt=-2e-4)
    behind = small.call("md.energy")["terms"]
    for term in TERMS:
        assert (ahead[term] - behind[term]) / 2e-4 == pytest.approx(slopes[term], rel=1e-5)


def test_updates_are_logged_under_their_labels(hmcd):
    daemons = Daemons(hmcd, quenched(), SMALL_GRIDS)
    norms = force_norms(ta(daemons.random("mine", "matrix")))
    daemons.call("md.begin")
    daemons.call("momentum.update", force="mine", coeff=9, label="discarded")
    daemons.call("md.end", decision="discard")

    daemons.call("md.begin")
    daemons.call("force.compute", term="gauge", into="unlogged")
    daemons.call("momentum.update", force="mine", coeff=0.01, step=1)
    daemons.call("md.kick", dt=0.02, step=2)
    daemons.call("momentum.update", force="mine", coeff=0.03, label="gauge")
    for step, word in ((3, "repeat"), (5, "gap")):
        update = {"force": "mine", "coeff": 1, "step": step}
        assert_names(daemons.refusals(WRONG_STATE, "momentum.update", **update), word)
    daemons.call("momentum.update", force="mine", coeff=0.04, label="extra", step=4)
    daemons.call("momentum.update", force="mine", coeff=-0.05, label="extra")
    record = daemons.call("md.end", decision="accept", step=6)
    stats = daemons.call("forces.stats")["terms"]

    counts = {"gauge": 2, "mine": 1, "extra": 2}
    assert {name: term["count"] for name, term in record["terms"].items()} == counts
    assert {name: stats[name]["count"] for name in counts} == counts and "unlogged" not in stats
    assert stats["extra"]["dt"] == -0.05
    for key in ("l1", "l2"):
        logged = [stats["extra"][key], record["terms"]["extra"][f"{key}_max"]]
        assert logged == pytest.approx([norms[key]] * 2, rel=1e-12)

    whole, split = (stored_chain(daemon.dir) for daemon in daemons.all)
    assert whole == split and daemons.all[0].history == [record]
    rows = [line.split("\t") for line in whole["forces"].splitlines()[1:]]
    assert [(row[0], float(row[3]), row[4]) for row in rows] == [
        (label, dt, "1")
        for label, dt in zip(
            "mine gauge gauge extra extra".split(), (0.01, 0.02, 0.03, 0.04, -0.05)
        )
    ]
    assert list(map(float, rows[0][1:3])) == pytest.approx([norms["l1"], norms["l2"]], rel=1e-6)

    # The labels belong to that trajectory, and do not stand in the way of a restart.
    daemons.all[0].stop()
    resumed = hmcd.run(quenched(), 2, dir=daemons.all[0].dir.name)
    daemons.all[1].call("hmc.run", until=2)
    assert stored_chain(resumed.dir) == stored_chain(daemons.all[1].dir)
    assert list(resumed.history[1]["terms"]) == ["gauge"]


def test_sigma_trace(daemons):
    expected = clover(**LIGHT).sigma_trace()
    daemons.call("clover.sigma_trace", quark="light", into="t")
    assert daemons.describe("t") == ("tensor", "both", 64)
    assert distance(daemons.get("t"), expected) < 1e-13
    for parity in PARITIES[::-1]:
        daemons.call("clover.sigma_trace", quark="light", parity=parity, coeff=-2.5, into="t")
        assert distance(daemons.get("t"), -2.5 * on_parity(expected, parity)) < 1e-13

    expected = Clover(other_links(daemons), -0.1, 1.7).sigma_trace()
    daemons.call("clover.sigma_trace", quark={"mass": -0.1, "csw": 1.7}, gauge="u", into="t")
    assert distance(daemons.get("t"), expected) < 1e-13
    daemons.random("narrow", "tensor", precision=32)
    daemons.call("clover.sigma_trace", quark={"mass": -0.1, "csw": 1.7}, gauge="u", into="narrow")
    assert distance(daemons.get("narrow"), expected) < TOLERANCES[32]
    daemons.call("clover.sigma_trace", quark=WILSON, into="t")
    assert abs(daemons.get("t")).max() < 1e-15
