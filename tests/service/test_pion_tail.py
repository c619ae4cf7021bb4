"""Every time slice of a pion correlator is accurate, however far it has fallen."""

import itertools
import json
from decimal import Decimal, localcontext

import numpy as np
import pytest
from harness import DATA, quenched
from numpy_mobius import mobius
from report_support import healthy_history, numbers, warnings, write_run

TILED = quenched(lattice=[2, 2, 2, 64], start={"file": str(DATA / "tiny.3x3.nersc"), "tile": True})
EXPECTED = json.loads((DATA / "heavy-pion.expected.json").read_text())


def correlator(daemon, quark, **options):
    return daemon.call("measure.pion", quark=quark, **options)["correlator"]


def within(expected, tolerance):
    return pytest.approx(expected, rel=tolerance, abs=0)


@pytest.fixture(scope="module")
def tiled(module_hmcd):
    return module_hmcd.serve(TILED)


@pytest.mark.parametrize("kappa", [0.1, 0.085])
@pytest.mark.parametrize("solver", ["bicgstab", "cg", "multigrid"])
def test_against_a_hopping_series(tiled, kappa, solver):
    found = correlator(tiled, {"kappa": kappa, "csw": 0}, solver=solver)
    assert found == within(EXPECTED[f"kappa {kappa}"], 1e-8)


@pytest.mark.parametrize(("tolerance", "bits"), [(1e-8, 16), (1e-4, 32), (1e-14, 32)])
def test_the_tolerance_holds_for_each_slice(tiled, tolerance, bits):
    quark = {"kappa": 0.085, "csw": 0, "solver_precision": bits}
    found = correlator(tiled, quark, tolerance=tolerance)
    assert found == within(EXPECTED["kappa 0.085"], min(1e4 * tolerance, 0.1))


def test_the_same_bits_on_two_ranks(hmcd, tiled):
    quark, site = {"kappa": 0.1, "csw": 1}, [1, 0, 0, 37]
    split = hmcd.serve(TILED, grid=(1, 1, 1, 2))
    assert correlator(split, quark, site=site) == correlator(tiled, quark, site=site)


def free_correlator(mass, slices):
    """On 2^3 sites a spatial momentum only adds to the mass, and each projector (1 +- gamma_t) / 2
    then hops one way, so the propagator is a geometric series."""
    with localcontext() as context:
        context.prec = 50
        totals = [Decimal(0)] * slices
        for doublers in map(sum, itertools.product((0, 1), repeat=3)):
            ratio = 1 / Decimal(mass + 1 + 2 * doublers)
            for t in range(slices):
                for distance in (t, -t % slices):
                    totals[t] += 6 * (ratio ** (distance + 1) / (1 + ratio**slices)) ** 2 / 8
        return [float(total) for total in totals]


@pytest.mark.parametrize(("mass", "slices"), [(1, 96), (2, 64), (30, 200), (1000, 128)])
def test_a_free_quark(hmcd, mass, slices):
    """The last two cases come near the smallest double, and fall below it."""
    daemon = hmcd.serve(quenched(lattice=[2, 2, 2, slices], start="cold"))
    expected = free_correlator(mass, slices)
    found = correlator(daemon, {"mass": mass, "csw": 1})
    assert found == pytest.approx(expected, rel=1e-8, abs=1e-320)


def test_a_heavy_domain_wall_quark(tiled):
    """Two solves that take other paths agree only where both are accurate."""
    quark = mobius(4, mass=0.9, m5=0.3)
    found = tiled.call("measure.pion", quark=quark)
    other = tiled.call("measure.pion", quark={**quark, "solver_precision": 16}, tolerance=1e-13)
    assert found["correlator"][32] < 1e-30 * found["correlator"][0]
    for key in ("correlator", "midpoint"):
        assert found[key] == within(other[key], 1e-7)


def test_the_report_leaves_out_the_wrong_tails_of_the_release(tmp_path):
    def pion(tail, **more):
        return {"correlator": [1, 1e-9, tail, 1e-9], "tolerance": 1e-12, **more}

    heavy = [pion(0), pion(1e-25), pion(3e-30, tail_passes=24), pion(5e-30, tail_passes=24)]
    lines = [
        {"trajectory": number, "pion": {"heavy": result, "light": pion(1e-15)}}
        for number, result in enumerate(heavy, 1)
    ]
    history = healthy_history(np.random.default_rng(1), 4)
    report = numbers(write_run(tmp_path, history, lines), cut=0)
    assert report["pion"]["heavy"]["correlator"]["mean"][2] == within(4e-30, 1e-12)
    assert report["pion"]["light"]["correlator"]["count"] == 4
    assert "far slices" in warnings(report)["failed_measurements"]
