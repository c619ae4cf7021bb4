"""The gauge action one_loop, whose beta, u0 and nf are MILC's."""

import itertools
import json
import math

import nersc
import numpy as np
import pytest
from harness import quenched
from numpy_lattice import path

ONE_LOOP = {"action": "one_loop", "beta": 5.8, "u0": 0.85535, "nf": 4}


def checksums(run):
    return [record["checksum"] for record in run.history]


@pytest.mark.parametrize(
    ("gauge", "cause"),
    [
        ({"action": "one_loop", "beta": 5.8, "nf": 4}, 'needs the key "u0"'),
        ({"action": "one_loop", "beta": 5.8, "u0": 0.85}, 'needs the key "nf"'),
        ({**ONE_LOOP, "action": "tadpole"}, 'only the action "one_loop" has the key "nf"'),
        ({**ONE_LOOP, "c1": -0.1}, "leave c1 out"),
        ({**ONE_LOOP, "nf": -1}, "gauge.nf: expected"),
        ({**ONE_LOOP, "nf": 0, "u0": 0.7}, "u0 0.7 is too small for nf 0"),
    ],
)
def test_refused(check, gauge, cause):
    assert cause in check(quenched(gauge=gauge), status=2)


def test_u0_of_1_is_the_tree_level_action_and_costs_no_more(hmcd, check):
    tree = {"action": "tadpole", "beta": 6.285, "u0": 1}
    ensembles = [quenched(gauge=tree), quenched(gauge={**tree, "action": "one_loop", "nf": 3})]
    plans = [json.loads(check(ensemble, "--json")) for ensemble in ensembles]
    assert plans[1]["effective_gauge"] == pytest.approx({"beta": 3.771, "c1": -1 / 12})
    assert plans[0]["memory_bytes"] == plans[1]["memory_bytes"]
    runs = [hmcd.run(ensemble, 1, dir=f"run{n}") for n, ensemble in enumerate(ensembles)]
    assert checksums(runs[0]) == checksums(runs[1])


def test_a_chain_has_the_same_bits_split_and_restarted(hmcd, check):
    ensemble = quenched(gauge=ONE_LOOP)
    assert json.loads(check(ensemble, "--json"))["ensemble"]["gauge"] == ONE_LOOP
    whole = hmcd.run(ensemble, 2, dir="whole")
    hmcd.run(ensemble, 1, grid=(2, 2, 1, 1))
    resumed = hmcd.run(ensemble, 2)
    assert checksums(resumed) == checksums(whole)
    other = quenched(gauge={**ONE_LOOP, "nf": 3})
    assert "gauge.nf is 3" in check(other, "--dir", resumed.dir, status=2)


def deficits(links, loops, weights):
    """Sums 1 - Re tr / 3 with the weight that `weights` gives for a slice and a span in time."""
    total = 0
    for steps in loops:
        times = np.cumsum([step * (mu == 3) for mu, step in steps])
        slices = (1 - np.trace(path(links, *steps), axis1=-2, axis2=-1).real / 3).sum((1, 2, 3))
        for t, deficit in enumerate(slices):
            total += weights((t + times.min()) % len(slices), np.ptp(times)) * deficit
    return total


@pytest.mark.parametrize("boundary", [{}, {"time": "open", "cg": 1.3}], ids=["periodic", "open"])
def test_the_measured_loops_and_action(hmcd, boundary):
    daemon = hmcd.serve(quenched(gauge=ONE_LOOP, lattice=[2, 4, 2, 6], boundary=boundary))
    daemon.call("hmc.run", until=1)
    measured = daemon.call("measure.gauge")
    daemon.call("gauge.save", file="u.nersc")
    daemon.stop()
    links = nersc.read(hmcd.folder / "u.nersc")[1]

    def weights(cg):
        if not boundary:
            return lambda t, span: 1
        return lambda t, span: t + span < 6 if span else cg / 2 if t in (0, 5) else 1

    def closed(*half):
        return [*half, *((mu, -step) for mu, step in half)]

    plaquettes = [closed((m, 1), (n, 1)) for m, n in itertools.combinations(range(4), 2)]
    rectangles = [closed((m, 1), (m, 1), (n, 1)) for m, n in itertools.permutations(range(4), 2)]
    parallelograms = [
        closed((m, 1), (n, a), (r, b))
        for m, n, r in itertools.combinations(range(4), 3)
        for a, b in itertools.product((1, -1), repeat=2)
    ]
    sites = 16 * (5 if boundary else 6)
    mean = 1 - deficits(links, parallelograms, weights(1)) / (16 * sites)
    assert measured["parallelogram"] == pytest.approx(mean, rel=1e-12)

    u0, nf = ONE_LOOP["u0"], ONE_LOOP["nf"]
    c_r = -(1 - (0.6264 - 1.1746 * nf) * math.log(u0)) / (20 * u0**2)
    c_p = (0.0433 - 0.0156 * nf) * math.log(u0) / u0**2
    terms = [(1, plaquettes), (c_r, rectangles), (c_p, parallelograms)]
    action = sum(c * deficits(links, loops, weights(1.3)) for c, loops in terms)
    assert measured["action"] == pytest.approx(ONE_LOOP["beta"] * action, rel=1e-12)
