"""Stout links in measurements, operators and forces against NumPy, on one rank and split."""

import itertools

import nersc
import numpy as np
import pytest
from clover_support import STOUT, ensemble
from harness import DATA, Launcher, quenched
from numpy_lattice import PLANES, Clover, Daemons, distance, from_pairs, on_parity, path, ta
from numpy_mobius import Mobius, mobius, random_5d
from numpy_stout import exponential, pull_back, smear

CLOVER = {"mass": 0.4, "csw": 1.2}
GAUGE = {"beta": 2.13, "c1": -0.331}
TINY = DATA / "tiny.3x3.nersc"


@pytest.fixture(scope="module")
def started_smeared(module_hmcd):
    quarks = [{"name": "light", **CLOVER, "stout": STOUT}]
    smeared = quenched(lattice=[4, 2, 2, 4], warmup=9, gauge=GAUGE, quarks=quarks)
    return Daemons(module_hmcd, smeared, [(1, 1, 1, 1), (2, 1, 1, 2)])


@pytest.fixture
def smeared(started_smeared):
    return started_smeared.reset()


def loops(links):
    def mean(loops):
        return np.mean([np.trace(path(links, *steps), axis1=-2, axis2=-1) for steps in loops]) / 3

    def plaquette(planes):
        return mean([(m, 1), (n, 1), (m, -1), (n, -1)] for m, n in planes).real

    sides = itertools.permutations(range(4), 2)
    rectangle = mean([(m, 1), (m, 1), (n, 1), (m, -1), (m, -1), (n, -1)] for m, n in sides).real
    beta, c1 = GAUGE["beta"], GAUGE["c1"]
    density = 6 * (1 - 8 * c1) * (1 - plaquette(PLANES)) + 12 * c1 * (1 - rectangle)
    return {
        "plaquette": plaquette(PLANES),
        "plaquette_spatial": plaquette(plane for plane in PLANES if 3 not in plane),
        "plaquette_temporal": plaquette(plane for plane in PLANES if 3 in plane),
        "rectangle": rectangle,
        "link_trace": nersc.link_trace(links),
        "polyakov_loop": mean([[(3, 1)] * len(links)]),
        "action": beta * np.prod(links.shape[:4]) * density,
    }


def assert_loops(result, links):
    result = {**result, "polyakov_loop": from_pairs(result["polyakov_loop"])}
    for key, value in loops(links).items():
        assert result[key] == pytest.approx(value, rel=1e-12, abs=1e-13), key


@pytest.mark.parametrize(("steps", "rho"), [(1, 0.1), (2, 0.12), (3, 0.1), (6, 0.08), (1, 1)])
def test_measure_gauge(smeared, steps, rho):
    links, before = smeared.get("links"), smeared.call("measure.gauge")
    result = smeared.call("measure.gauge", stout={"steps": steps, "rho": rho})
    assert_loops(result, smear(links, steps, rho))
    assert result["checksum"] != before["checksum"] and smeared.call("measure.gauge") == before


def test_no_steps_are_the_thin_links(smeared):
    thin = smeared.call("measure.gauge")
    assert_loops(thin, smeared.get("links"))
    for stout in ({"steps": 0}, {"steps": 0, "rho": 0.1}):
        assert smeared.call("measure.gauge", stout=stout) == thin


def test_measure_a_loaded_field(hmcd):
    daemon = hmcd.serve(quenched(lattice=[2, 2, 2, 4], gauge=GAUGE))
    daemon.call("gauge.load", file=str(TINY), into="u")
    links = nersc.read(TINY)[1]
    assert_loops(daemon.call("measure.gauge", gauge="u", stout=STOUT), smear(links, **STOUT))
    assert_loops(daemon.call("measure.gauge", gauge="u"), links)


def test_clover_jobs(smeared):
    operator = Clover(smear(smeared.get("links"), **STOUT), **CLOVER)
    for op, parity in (("schur", "even"), ("dirac", "both")):
        psi = smeared.random("in", parity=parity)
        for dagger in (False, True):
            smeared.call("operator.apply", op=op, quark="light", in_="in", out=op, dagger=dagger)
            assert distance(smeared.get(op), getattr(operator, op)(psi, dagger)) < 1e-13
    smeared.call("solve", quark="light", in_="in", out="x", tolerance=1e-10)
    assert distance(operator.dirac(smeared.get("x")), psi) < 1.001e-10
    smeared.call("clover.sigma_trace", quark="light", into="t")
    assert distance(smeared.get("t"), operator.sigma_trace()) < 1e-13
    logs = np.linalg.slogdet(operator.a)[1]
    expected = {parity: on_parity(logs, parity).sum() for parity in ("even", "odd")}
    found = smeared.call("measure.logdet", quark="light")
    assert {parity: found[parity] for parity in expected} == pytest.approx(expected, rel=1e-13)


def test_mobius_jobs(smeared):
    quark = mobius(2, mass=0.3, stout={"steps": 3, "rho": 0.1})
    smeared.put("u", links := smear(smeared.get("links"), **quark["stout"]))
    operator, psi = Mobius(links, **quark), random_5d(smeared, "psi", 2)
    smeared.call("operator.apply", op="dirac", quark=quark, in_="psi", out="out")
    assert distance(smeared.get("out"), operator.dirac(psi)) < 1e-13
    smeared.call("solve", quark=quark, in_="psi", out="x", tolerance=1e-5)
    assert distance(operator.dirac(smeared.get("x")), psi) < 1.001e-5

    # A dense M is slow, so that of a thin quark on NumPy's smeared links stands in for it.
    smeared.random("phi")
    job = {"op": "eofa_action", "in_": "phi", "tolerance": 1e-7}
    smeared.call("operator.apply", quark=quark, out="m", **job)
    smeared.call("operator.apply", quark=mobius(2, mass=0.3), out="thin", gauge="u", **job)
    assert distance(smeared.get("m"), smeared.get("thin")) < 1e-6


@pytest.mark.parametrize("kind", ["clover", "mobius"])
def test_the_kept_operator_is_never_stale(smeared, kind):
    quark, model = (CLOVER, Clover) if kind == "clover" else (mobius(2), Mobius)
    psi = smeared.random("in") if kind == "clover" else random_5d(smeared, "in", 2)

    def check(gauge="links", steps=2, rho=0.1):
        job = {"quark": {**quark, "stout": {"steps": steps, "rho": rho}}, "gauge": gauge}
        smeared.call("operator.apply", op="dirac", in_="in", out="out", **job)
        expected = model(smear(smeared.get(gauge), steps, rho), **quark).dirac(psi)
        assert distance(smeared.get("out"), expected) < 1e-13

    for stout in ({}, {"rho": 0.12}, {"steps": 3}, {"steps": 0}, {"steps": 1}, {}):
        check(**stout)
    smeared.call("md.begin")
    smeared.call("md.drift", dt=0.1)
    check()
    moved = smeared.get("links")
    smeared.call("md.end", decision="discard")
    check()
    before = smeared.call("measure.gauge")["checksum"]
    until = smeared.all[0].call("status")["trajectory"] + 1
    assert smeared.call("hmc.run", until=until)["checksum"] != before
    check()

    smeared.put("u", moved)
    check("u")
    smeared.call("force.apply_u", force="u")
    check("u")
    smeared.call("field.free", name="u")
    smeared.put("u", np.roll(moved, 1, axis=0))
    check("u")


@pytest.fixture(scope="module")
def thin_and_smeared(tmp_path_factory):
    """Smearing leaves cold links as they are, so both draw the same pseudofermions."""

    def start(hmcd, grid, **stout):
        clover = {"name": "clover", **CLOVER, "flavours": 3, "hasenbusch": [1], **stout}
        wall = mobius(2, name="wall", mass=0.5, m5=1.0, flavours=3, **stout)
        tolerance = {"force": 1e-12, "action": 1e-12}
        cold = ensemble(clover, wall, lattice=[2, 2, 2, 4], start="cold", tolerance=tolerance)
        daemons = Daemons(hmcd, cold, [grid])
        daemons.call("md.begin")
        return daemons

    with Launcher(tmp_path_factory.mktemp("cold")) as hmcd:
        yield start(hmcd, (1, 1, 1, 1)), start(hmcd, (1, 1, 1, 2), stout=STOUT)


@pytest.mark.parametrize("size", [0, 1e-9, 1e-4, 0.5])
def test_forces_at_any_distance_from_the_identity(thin_and_smeared, size):
    thin, smeared = thin_and_smeared
    thin.rng = np.random.default_rng(0)
    links = exponential(size * ta(thin.noise("matrix")))
    thin.put("u", smear(links, **STOUT))
    smeared.put("u", links)
    for term in ("clover", "wall"):
        for daemons in thin_and_smeared:
            daemons.call("force.compute", term=term, into="f", gauge="u")
        # The force is of order 1 on any links, so a change of 1e-9 in the links still shows.
        assert distance(smeared.get("f"), pull_back(thin.get("f"), links, **STOUT)) < 1e-11, term
