"""Odd and large numbers of flavours: RHMC's ranges and poles, repeats, and failed solves."""

import itertools
import math
import re

import numpy as np
import pytest
from clover_support import LIGHT, STOUT, STRANGE, ensemble
from harness import NUMERICAL, force_rows, quenched, request, stored_chain
from numpy_lattice import Clover, Daemons, distance, schur_spectrum
from numpy_mobius import mobius
from numpy_stout import smear

STEPS = 12
# From a cold start at strong coupling, both ends of the spectrum move far in one trajectory.
LEAVING = quenched(
    lattice=[2, 4, 2, 4],
    start="cold",
    seed=2718,
    warmup=1,
    gauge={"beta": 2},
    quarks=[{"name": "s", "flavours": 1, "mass": -1.1, "csw": 0}],
    trajectory={"levels": [{"integrator": "leapfrog", "steps": STEPS}]},
    tolerance={"force": 1e-5, "action": 1e-10},
)


def range_around(low, high):
    return [4.0 ** math.floor(math.log(low / 2, 4)), 4.0 ** math.ceil(math.log(1.2 * high, 4))]


def fewest_poles(low, high, tolerance):
    """Zolotarev's function with n poles and n zeros has the error 4 q^(2n + 1), to leading order."""

    def agm(a, b):
        for _ in range(20):
            a, b = (a + b) / 2, math.sqrt(a * b)
        return a

    nome = math.exp(-math.pi * agm(1, math.sqrt(low / high)) / agm(1, math.sqrt(1 - low / high)))
    return next(n for n in itertools.count(1) if 4 * nome ** (2 * n + 1) <= tolerance)


def test_the_record_has_spectra_ranges_and_poles(hmcd):
    charm = {"name": "charm", "flavours": 3, "mass": 2, "csw": 0.5, "hasenbusch": [3]}
    setup = ensemble(LIGHT, STRANGE, charm, lattice=[2, 2, 2, 4])
    daemons = Daemons(hmcd, setup, [(1, 1, 1, 1)])
    links = {"start": daemons.get("links")}
    daemons.call("hmc.run", until=1)
    links["end"] = daemons.get("links")
    (record,) = daemons.all[0].history
    assert record["repeats"] == 0 and list(record["spectra"]) == ["strange", "charm"]
    for quark, stout in ((STRANGE, STOUT), (charm, {"steps": 0})):
        spectra = record["spectra"][quark["name"]]
        for key, thin in links.items():
            operator = Clover(smear(thin, **stout), quark["mass"], quark["csw"])
            assert spectra[key] == pytest.approx(schur_spectrum(operator), rel=0.01)
        assert spectra["start"] != spectra["end"]
        assert spectra["range"] == range_around(*spectra["start"])

    heavy = np.array(record["spectra"]["charm"]["range"])
    ranges = {
        "strange.0": record["spectra"]["strange"]["range"],
        "charm.0": heavy / (heavy + 9),
        "charm.1": heavy + 9,
    }
    for use, tolerance in setup["tolerance"].items():
        key = f"{use}_poles"
        poles = {name: term[key] for name, term in record["terms"].items() if key in term}
        assert poles == {name: fewest_poles(*ends, tolerance) for name, ends in ranges.items()}


@pytest.fixture(scope="module")
def repeated(module_hmcd):
    daemon = module_hmcd.serve(LEAVING)
    daemon.call("hmc.run", until=2)
    return daemon


def test_a_repeated_trajectory_is_logged_once(repeated):
    record, following = repeated.history
    spectra = record["spectra"]["s"]
    low, high = range_around(*spectra["start"])
    assert record["repeats"] == 1 and spectra["range"] == [low / 16, 4 * high]
    # On the way the lowest eigenvalue is lower still than at the end.
    assert low / 4 < spectra["end"][0] < low and high < spectra["end"][1] < 4 * high
    assert record["terms"]["s.0"]["force_poles"] == fewest_poles(low / 16, 4 * high, 1e-5)
    assert [term["count"] for term in record["terms"].values()] == [STEPS + 1] * 3
    rows = [row for row in force_rows(repeated) if row[-1] == "1"]
    assert [row[0] for row in rows] == ["gauge", "s.logdet", "s.0"] * (STEPS + 1)
    assert repeated.says("trajectory 2: dH").count("trajectory 1 has left a range") == 1
    assert not repeated.call("status")["warnings"]

    replay = repeated.call("hmc.replay", trajectory=1)
    assert replay["identical"] and replay["trace"][-1]["md_time"] == pytest.approx(1)
    assert [[kick[key] for key in ("term", "l1", "l2", "dt")] for kick in replay["trace"]] == [
        [term, *map(float, numbers)] for term, *numbers, _ in rows
    ]

    # The wider range is not handed on.
    spectra = following["spectra"]["s"]
    assert following["repeats"] == 0 and spectra["range"] == range_around(*spectra["start"])


def test_a_repeat_has_the_same_bits_on_two_ranks(hmcd, repeated):
    assert stored_chain(hmcd.run(LEAVING, 2, ranks=2).dir) == stored_chain(repeated.dir)


def test_single_steps_widen_the_range_as_they_go(hmcd, repeated):
    daemon = hmcd.serve(LEAVING)
    daemon.call("md.begin")
    half, drift = request("md.kick", dt=0.5 / STEPS), request("md.drift", dt=1 / STEPS)
    with daemon.connect() as client:
        assert all("result" in reply for reply in client.exchange([half, drift, half] * STEPS))
    record, whole = daemon.call("md.end"), repeated.history[0]
    assert record["repeats"] == 0 and not daemon.call("status")["warnings"]
    assert record["spectra"]["s"]["range"] == whole["spectra"]["s"]["range"]
    terms = record["terms"]["s.0"], whole["terms"]["s.0"]
    assert all(terms[0][key] == terms[1][key] for key in ("action_poles", "force_poles"))
    # The repeat had the same noise, so the two differ only within the forces' tolerance.
    assert record["plaquette"] == pytest.approx(whole["plaquette"], abs=1e-5)
    assert terms[0]["action_change"] == pytest.approx(terms[1]["action_change"], rel=1e-4)


def test_three_and_four_flavours(hmcd):
    kinds = {"clover": {"mass": 0.8, "csw": 1.0}, "wall": mobius(2, mass=0.6, m5=1.0)}
    quarks = [
        {**quark, "name": f"{kind}{flavours}", "flavours": flavours}
        for kind, quark in kinds.items()
        for flavours in (2, 3, 4)
    ]
    setup = ensemble(*quarks, lattice=[2, 2, 2, 4], tolerance={"force": 1e-9, "action": 1e-10})
    daemons = Daemons(hmcd, setup, [(1, 1, 1, 1)])
    logdet = daemons.call("measure.logdet", quark="clover2")["odd"]
    actions, forces = daemons.call("md.begin")["terms"], {}
    for flavours in (2, 3, 4):
        assert actions[f"clover{flavours}.logdet"] == pytest.approx(-flavours * logdet, rel=1e-14)
        daemons.call("force.compute", term=f"clover{flavours}.logdet", into="f")
        forces[flavours] = daemons.get("f")
        assert distance(forces[flavours], flavours / 2 * forces[2]) < 1e-14

    # An initial action is the norm of the noise, whose mean and variance count its components.
    # One Moebius flavour has four dimensions and all sites, which for ls 2 is as many as a pair.
    components = {"clover2": 192, "clover3": 384, "clover4": 384, "wall2": 384}
    for name, count in {**components, "wall3": 768, "wall4": 768}.items():
        assert abs(actions[f"{name}.0"] - count) < 4 * count**0.5, name
    daemons.call("md.end", decision="discard")
    daemons.call("hmc.run", until=1)
    (record,) = daemons.all[0].history
    assert list(record["spectra"]) == ["clover3"] and abs(record["dh"]) < 0.5
    # The pseudofermions of a term make one kick together.
    assert [row[0] for row in force_rows(daemons.all[0])] == 3 * list(actions)


def test_a_failed_solve_names_term_time_and_residual(hmcd):
    """Forces need far more iterations than the spectrum and the heatbath, which so succeed."""
    tolerance = {"force": 1e-14, "action": 1e-6}
    quark = {**STRANGE, "mass": 0, "max_iterations": 36}
    daemon = hmcd.serve(ensemble(quark, lattice=[2, 2, 2, 4], tolerance=tolerance), ranks=2)
    before, start = daemon.call("measure.gauge"), daemon.call("md.begin")
    daemon.call("md.drift", dt=0.125)
    message = daemon.refusal(NUMERICAL, "md.kick", dt=0.1)
    assert "force of strange.0 at MD time 0.125: shift " in message
    assert 1e-14 < float(re.search(r"true residual of (\S+)", message)[1]) < 1
    assert "force of strange.0 at MD time 0:" in daemon.refusal(NUMERICAL, "hmc.run", until=1)
    assert daemon.call("measure.gauge") == before and not daemon.history and not force_rows(daemon)

    def allow(iterations):
        quarks = [{"name": "strange", "max_iterations": iterations}]
        daemon.call("hmc.configure", settings={"quarks": quarks})

    allow(2)
    assert "spectrum of strange.0 at MD time 0:" in daemon.refusal(NUMERICAL, "hmc.run", until=1)
    allow(1000)
    assert daemon.call("md.begin") == start
    daemon.call("md.end", decision="discard")
    assert daemon.call("hmc.run", until=1)["checksum"] != before["checksum"]
