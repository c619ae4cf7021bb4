"""The weights of a regulator and of a fixed rational, as jobs and along a chain."""

import json

import numpy as np
import pytest
from harness import (
    DATA,
    INVALID_PARAMS,
    quenched,
    stored_chain,
    stored_measurements,
    without_timings,
)

LIGHT = {"name": "light", "mass": 0.2, "csw": 1.0, "regulator": {"kind": 2, "rho": 0.3}}
STRANGE = {"name": "strange", "flavours": 1, "mass": 0.5, "csw": 1.0}
STRANGE |= {"rational": {"degree": 3, "range": [0.5, 8]}}


def ensemble(**changes):
    return quenched(**{"lattice": [2, 2, 2, 4], "quarks": [LIGHT, STRANGE], **changes})


def test_weights_come_unasked_with_each_configuration(hmcd):
    file = ensemble(save={"every": 2})
    daemon = hmcd.serve(file)
    daemon.call("hmc.run", until=4)
    lines = stored_measurements(daemon)
    assert [line["trajectory"] for line in lines] == [2, 4]
    assert list(lines[-1]["reweighting"]) == ["light", "strange"] and list(lines[-1]["sign"]) == [
        "strange"
    ]
    for name, logged in lines[-1]["reweighting"].items():
        found = daemon.call("measure.reweighting", quark=name)
        assert all(found[key] == logged[key] != 0 for key in ("log_weight", "error"))
        assert (
            logged["sources"] == 12
            and logged["log_weight"] != lines[0]["reweighting"][name]["log_weight"]
        )
    assert stored_chain(daemon.stop().dir) == stored_chain(
        hmcd.run(file, 4, dir="split", ranks=2).dir
    )


@pytest.mark.parametrize("solver", ["cg", "multigrid"])
def test_measurements_borrow_the_sea_quarks_and_change_no_bit(hmcd, solver):
    light = {**LIGHT, "solver": solver, "stout": {"steps": 1, "rho": 0.1}, "chronological": 2}
    plain = ensemble(lattice=[4, 4, 4, 4], quarks=[light, STRANGE])
    measure = {"every": 1, "reweighting": {"sources": 2}, "condensate": {"sources": 2}}
    daemon = hmcd.serve(plain | {"measure": measure})
    daemon.call("hmc.run", until=2)
    line = stored_measurements(daemon)[-1]
    for kind, key in ("reweighting", "log_weight"), ("condensate", "condensate"):
        for name in "light", "strange":
            logged, found = line[kind][name], daemon.call(f"measure.{kind}", quark=name, sources=2)
            assert (logged[key], logged["iterations"]) == (found[key], found["iterations"])
            assert ("multigrid" in logged) == (name == "light" and solver == "multigrid")
    unmeasured = hmcd.run(plain, 2, dir="plain")
    assert without_timings(daemon.history) == without_timings(unmeasured.history)


def test_scheduled_weights_need_little_memory(check):
    quarks = [{**LIGHT, "solver": "multigrid"}, STRANGE]

    def memory(every):
        measure = {"sign": {"every": 0}, "reweighting": {"every": every}}
        file = ensemble(lattice=[16] * 4, quarks=quarks, measure=measure)
        return json.loads(check(file, "--json"))["memory_bytes"]

    assert memory(0) < memory(1) < 1.01 * memory(0)


@pytest.fixture(scope="module")
def rough(module_hmcd):
    start = {"file": str(DATA / "rough.nersc")}
    return module_hmcd.serve(quenched(lattice=[2, 2, 2, 6], start=start))


def schur_squares(daemon, quark):
    """Returns the eigenvalues of K, from the operator's columns."""
    sites = [site for site in np.ndindex(2, 2, 2, 6) if sum(site) % 2 == 0]
    columns = []
    for site, (spin, colour) in ((s, c) for s in sites for c in np.ndindex(4, 3)):
        point = {"site": site, "spin": spin, "colour": colour}
        daemon.call("field.create", name="x", parity="even", fill={"point": point})
        daemon.call("operator.apply", op="schur", quark=quark, out="y", **{"in": "x"})
        daemon.call("field.save", name="y", file="y.npy")
        columns.append(np.load(daemon.dir.parent / "y.npy").ravel())
    return np.linalg.svd(columns, compute_uv=False) ** 2


@pytest.fixture(scope="module")
def nearly_singular(rough):
    """The determinant changes its sign between the masses -0.8 and -1.1."""
    low, high = -1.1, -0.8
    for _ in range(7):
        middle = (low + high) / 2
        positive = rough.call("measure.sign", quark={"mass": middle, "csw": 1.5})["sign"] > 0
        low, high = (low, middle) if positive else (middle, high)
    quark = {"mass": high, "csw": 1.5}
    return quark, schur_squares(rough, quark)


@pytest.mark.parametrize(("kind", "flavours"), [(1, 2), (2, 4)])
def test_a_mode_near_zero_is_followed_by_more_factors(rough, nearly_singular, kind, flavours):
    quark, k = nearly_singular
    rho2 = 0.1**2
    assert k.min() < rho2 / 100
    exact = (
        np.log(k / (k + rho2) * ((k + 2 * rho2) / (k + rho2)) ** (kind - 1)).sum() * flavours / 2
    )
    regulated = {**quark, "flavours": flavours, "regulator": {"kind": kind, "rho": 0.1}}
    found = rough.call("measure.reweighting", quark=regulated, tolerance=1e-8)
    assert abs(found["log_weight"] - exact) < 4 * found["error"] < abs(exact) / 2
    assert found["factors"] > 2 * flavours


def test_a_spectrum_outside_the_range_is_weighed(rough, nearly_singular):
    quark, k = nearly_singular
    rational = {"degree": 8, "range": [5 * np.sqrt(k.min()), 9]}
    found = rough.call(
        "measure.reweighting", quark={**quark, "flavours": 1, "rational": rational}, sources=30
    )
    assert -1.5 < found["log_weight"] < -found["error"] < 0


def test_one_source_has_no_error_and_a_plain_quark_no_weight(rough):
    assert rough.call("measure.reweighting", quark=LIGHT, sources=1)["error"] is None
    message = rough.refusal(INVALID_PARAMS, "measure.reweighting", quark={"mass": 0.1, "csw": 1})
    assert '"regulator"' in message and '"rational"' in message


def test_multigrid_gives_the_same_weight(hmcd):
    start = {"file": str(DATA / "cube.openqcd")}
    daemon = hmcd.serve(quenched(start=start))
    plain, found = (
        daemon.call("measure.reweighting", quark={**LIGHT, "solver": solver}, sources=2)
        for solver in ("cg", "multigrid")
    )
    assert found["log_weight"] == pytest.approx(plain["log_weight"], rel=1e-7)
    assert found["multigrid"]["solves"] > 0 == found["multigrid"]["fallbacks"]


@pytest.mark.parametrize(
    ("quark", "cause"),
    [
        ({**LIGHT, "flavours": 1}, '"regulator" is for an even number'),
        ({**STRANGE, "flavours": 2}, '"rational" is for'),
        ({**LIGHT, "hasenbusch": [0.3]}, "exceed the regulator's rho"),
        ({**STRANGE, "rational": {"degree": 3, "range": [8, 0.5]}}, "must rise"),
        ({**LIGHT, "mu": 0.1}, '"regulator" is for a quark without "mu"'),
        ({**LIGHT, "clover": "exponential", "csw": 30}, "exponential clover term"),
    ],
)
def test_refusals(check, quark, cause):
    assert cause in check(ensemble(quarks=[quark]), status=2)


@pytest.mark.parametrize(
    "change",
    [{"regulator": {"kind": 2, "rho": 0.2}}, {"theta": [0, 1, 0, 0]}, {"clover": "exponential"}],
)
def test_the_action_cannot_change(hmcd, change):
    hmcd.run(ensemble(), 1)
    (key,) = change
    assert key in hmcd.launch(ensemble(quarks=[LIGHT | change, STRANGE])).failure(2)
