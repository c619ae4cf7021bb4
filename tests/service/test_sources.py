"""The axial correlator, the pion from random sites and the condensate, against dense matrices."""

import json

import nersc
import numpy as np
import pytest
from harness import (
    DATA,
    INVALID_PARAMS,
    LIGHT,
    quenched,
    stored_chain,
    stored_measurements,
    two_flavour,
)
from numpy_lattice import GAMMA, Clover
from numpy_mobius import Mobius, mobius

TINY = quenched(lattice=[2, 2, 2, 4], start={"file": str(DATA / "tiny.3x3.nersc")})
SHAPE = (4, 2, 2, 2, 4, 3)
VOLUME = 32
QUARKS = {"clover": {"mass": -0.3, "csw": 1.4}, "mobius": mobius(4)}
PION_STREAM, CONDENSATE_STREAM = 8, 9


def uniform(seed, trajectory, stream, sites):
    """Returns Philox4x32-10's first 52 bits for each site, as a fraction."""
    words = [
        np.array(word, np.uint64) for word in np.broadcast_arrays(sites, trajectory, stream, 0)
    ]
    low, half = np.uint64(2**32 - 1), np.uint64(32)
    for n in range(10):
        keys = [
            np.uint64((k + n * step) % 2**32) for k, step in ((seed, 0x9E3779B9), (0, 0xBB67AE85))
        ]
        a, b = words[0] * np.uint64(0xD2511F53), words[2] * np.uint64(0xCD9E8D57)
        words = [b >> half ^ words[1] ^ keys[0], b & low, a >> half ^ words[3] ^ keys[1], a & low]
    return (words[0] * 2.0**20 + (words[1] >> np.uint64(12)) + 0.5) / 2**52


def z4_noise(seed, trajectory, source):
    bits = uniform(seed, trajectory, CONDENSATE_STREAM << 24 | source, np.arange(VOLUME)) * 2**24
    return 1j ** (bits.astype(int)[:, None] >> 2 * np.arange(12) & 3).ravel()


def dense_inverse(operator):
    units = np.eye(12 * np.prod(operator.extents), dtype=complex)
    columns = [operator.dirac(unit.reshape(*operator.extents, 4, 3)).ravel() for unit in units]
    return np.linalg.inv(np.transpose(columns))


def correlators(propagator, site):
    psi = propagator.reshape(*SHAPE, *SHAPE)[(..., *site[::-1], slice(None), slice(None))]
    sums = [
        np.einsum("tzyxsaub,sr,tzyxraub->t", psi.conj(), g, psi) for g in (np.eye(4), -GAMMA[3])
    ]
    return np.roll(np.real(sums), -site[3], axis=1)


def masses(pion, axial, c_a=-0.05):
    after, before = np.roll([pion, axial], -1, axis=1), np.roll([pion, axial], 1, axis=1)
    bend = after[0] + before[0]
    pcac = ((after[1] - before[1]) / 2 + c_a * (bend - 2 * np.array(pion))) / (2 * np.array(pion))
    return [*pcac[1:], *np.arccosh(bend[1:] / (2 * np.array(pion[1:])))]


@pytest.fixture(scope="module")
def tiny(module_hmcd):
    return module_hmcd.serve(TINY, dir="tiny")


@pytest.fixture(scope="module")
def propagators():
    links = nersc.read(DATA / "tiny.3x3.nersc")[1]
    units = np.eye(12 * VOLUME).reshape(-1, *SHAPE)
    quark_field = Mobius(links, **QUARKS["mobius"]).propagate(units)[0]
    return {
        "clover": dense_inverse(Clover(links, **QUARKS["clover"])),
        "mobius": quark_field.reshape(len(units), -1).T,
    }


@pytest.mark.parametrize("kind", QUARKS)
def test_axial_and_the_masses(tiny, propagators, kind):
    site = [1, 0, 1, 3]
    found = tiny.call("measure.pion", quark=QUARKS[kind], site=site)
    pion, axial = correlators(propagators[kind], site)
    assert found["correlator"] == pytest.approx(pion, rel=1e-10, abs=0)
    assert found["axial"] == pytest.approx(axial, rel=1e-8, abs=0)
    assert masses(found["correlator"], found["axial"]) == pytest.approx(masses(pion, axial), 1e-8)
    assert masses(pion, axial, 0)[1] > 0 and "sites" not in found


@pytest.mark.parametrize(("kind", "solver"), [("clover", "cg"), ("mobius", "auto")])
def test_several_sources_give_the_mean_over_their_sites(tiny, propagators, kind, solver):
    found = tiny.call("measure.pion", quark=QUARKS[kind], sources=5, solver=solver)
    draws = [
        [uniform(7, 0, PION_STREAM << 24 | mu << 16 | n, 0) for mu in range(4)] for n in range(5)
    ]
    assert found["sites"] == (np.array(draws) * TINY["lattice"]).astype(int).tolist()
    assert len({site[3] for site in found["sites"]}) > 1
    pion, axial = np.mean([correlators(propagators[kind], site) for site in found["sites"]], axis=0)
    assert found["correlator"] == pytest.approx(pion, rel=1e-10, abs=0)
    assert found["axial"] == pytest.approx(axial, rel=1e-8, abs=0)
    if kind == "mobius":
        each = [tiny.call("measure.pion", quark=QUARKS[kind], site=site) for site in found["sites"]]
        midpoint = np.mean([one["midpoint"] for one in each], axis=0)
        assert found["midpoint"] == pytest.approx(midpoint, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("kind", "solver", "count"),
    [("clover", "auto", 1001), ("clover", "multigrid", 3), ("mobius", "auto", 101)],
)
def test_the_condensate(tiny, propagators, kind, solver, count):
    found = tiny.call("measure.condensate", quark=QUARKS[kind], sources=count, solver=solver)
    inverse = propagators[kind]
    noise = np.array([z4_noise(7, 0, source) for source in range(count)])
    samples = (noise.conj() * (noise @ inverse.T)).sum(axis=1).real / VOLUME
    assert found["samples"] == pytest.approx(samples, rel=1e-9)
    assert found["condensate"] == pytest.approx(samples.mean(), rel=1e-9)
    assert found["error"] == pytest.approx(samples.std(ddof=1) / count**0.5, rel=1e-6)
    assert found["iterations"] > 0 and ("multigrid" in found) == (solver == "multigrid")

    hermitian = (inverse + inverse.conj().T) / 2
    error = np.linalg.norm(hermitian - np.diag(np.diag(hermitian))) / VOLUME / count**0.5
    assert abs(found["condensate"] - inverse.trace().real / VOLUME) < 4 * error
    assert found["error"] == pytest.approx(error, rel=4 / (2 * count - 2) ** 0.5)


def test_the_dense_matrix_gives_a_reference_condensate():
    """The reference has phases at the boundaries, which NumPy can put into the links."""
    links = nersc.read(DATA / "rough.nersc")[1]
    operator = Clover(links, -0.4, 1.0)
    phases = np.exp(1j * np.array([0.7, 0, -1.2, 2.0]) / links.shape[3::-1])
    operator.links = operator.links * phases[:, None, None]
    assert dense_inverse(operator).trace().real / 48 == pytest.approx(3.3816757081684887, 1e-10)


def test_one_noise_vector_has_no_error(tiny):
    one = tiny.call("measure.condensate", quark=LIGHT, sources=1)
    assert one["error"] is None and one["samples"] == [one["condensate"]]
    assert tiny.call("measure.condensate", quark=LIGHT)["samples"][0] == one["condensate"]


def test_far_slices_of_axial_are_accurate(hmcd):
    """A free quark on 2^3 sites hops forward and back in the two projectors of gamma_3."""
    daemon = hmcd.serve(quenched(lattice=[2, 2, 2, 64], start="cold"))
    found = daemon.call("measure.pion", quark={"mass": 2.0, "csw": 0}, sources=1)
    ratios = 1 / (3.0 + 2 * np.array([0, 1, 1, 1, 2, 2, 2, 3]))[:, None]
    t = np.arange(1, 64)
    forward, back = (6 * (ratios ** (2 * n + 2)).mean(axis=0) for n in (t, 64 - t))
    assert found["correlator"][1:] == pytest.approx(forward + back, rel=1e-8, abs=0)
    assert max(abs(found["axial"][1:] - (back - forward)) / (forward + back)) < 1e-8
    assert found["correlator"][32] < 1e-30


WALL = {"name": "wall", **mobius(2)}
JOBS = {
    "pion": {"sources": 2, "tolerance": 1e-6},
    "condensate": {"sources": 14, "tolerance": 1e-6},
    "logdet": {},
}
STOUT = {"stout": {"steps": 2, "rho": 0.1}}
PLAIN = two_flavour(lattice=[4, 2, 2, 4], save={"every": 1})
MEASURED = {
    **PLAIN,
    "measure": {
        "every": 1,
        "gauge": STOUT,
        **JOBS,
        "condensate": {**JOBS["condensate"], "quarks": ["light", WALL]},
    },
}


@pytest.fixture(scope="module")
def measured(module_hmcd):
    return module_hmcd.run(MEASURED, 3)


def test_the_schedule_changes_no_bit_and_gives_those_of_the_jobs(hmcd, measured):
    plain = hmcd.serve(PLAIN)
    plain.call("hmc.run", until=3)
    assert stored_chain(plain.dir) == {**stored_chain(measured.dir), "measurements": []}
    plain.call("gauge.load", file=str(sorted((plain.dir / "configs").iterdir())[0]), into="first")
    stored = stored_measurements(measured)
    for line, gauge in ((stored[2], "links"), (stored[0], "first")):

        def job(kind, gauge=gauge, **params):
            result = plain.call(f"measure.{kind}", gauge=gauge, **params)
            return {k: v for k, v in result.items() if k not in ("trajectory", "open")} | params

        assert line["gauge"] == job("gauge", **STOUT)
        for kind, params in JOBS.items():
            for record in line[kind].values():
                assert record == job(kind, quark=record["quark"], **params)
    assert len({json.dumps(line["pion"]["light"]["sites"]) for line in stored}) == 3


def test_the_same_bits_on_other_grids_and_batches_after_restarts(hmcd, measured):
    hmcd.run(MEASURED, 1, "--solver-batch", 1, grid=(2, 1, 1, 1))
    hmcd.run(MEASURED, 2, grid=(1, 1, 1, 2))
    assert stored_measurements(
        hmcd.run(MEASURED, 3, "--solver-batch", 5, threads=2)
    ) == stored_measurements(measured)


def test_links_of_no_chain_have_sources_of_their_own(hmcd):
    daemon, sites = hmcd.serve(PLAIN), []
    for name in ("a", "b"):
        daemon.call("hmc.run", until=len(sites) + 1)
        daemon.call("gauge.save", file=name, format="openqcd")
        daemon.call("gauge.load", file=name, into=name)
        sites.append(daemon.call("measure.pion", quark=LIGHT, gauge=name, sources=3)["sites"])
    again = daemon.call("measure.pion", quark=LIGHT, gauge="a", sources=3)["sites"]
    assert again == sites[0] != sites[1]


def test_site_and_sources_exclude_each_other(hmcd, check):
    both, cause = {"site": [0, 0, 0, 0], "sources": 2}, 'give "site" or "sources", not both'
    assert f"measure.pion: {cause}" in check({**PLAIN, "measure": {"pion": both}}, status=2)
    daemon = hmcd.serve({**PLAIN, "measure": {"pion": {}}})
    assert cause in daemon.refusal(INVALID_PARAMS, "measure.pion", quark=LIGHT, **both)
    assert "sources" in daemon.refusal(INVALID_PARAMS, "measure.condensate", quark=LIGHT, sources=0)
    for keys in ({"sources": 2}, {"site": [1, 0, 0, 0]}):
        now = daemon.call("hmc.configure", settings={"measure": {"pion": keys}})["settings"]
        assert now["measure"]["pion"] == {**keys, "tolerance": 1e-12, "quarks": ["light"]}


def test_logdet_is_scheduled_for_the_clover_quarks(check):
    mixed = quenched(quarks=[LIGHT, WALL], measure={"logdet": {}})
    assert "measure.logdet: every 10, quarks light\n" in check(mixed)
    assert "no quark of a kind that has it" in check({**mixed, "quarks": [WALL]}, status=2)
    listed = {**mixed, "measure": {"logdet": {"quarks": ["wall"]}}}
    assert 'the clover term needs the kind "clover"' in check(listed, status=2)


@pytest.mark.parametrize("kind", ["condensate", "logdet", "gauge"])
def test_the_plan_counts_the_memory(check, kind):
    plain = quenched(lattice=[16, 16, 16, 16])
    measure = {kind: STOUT if kind == "gauge" else {"quarks": [LIGHT]}}
    before, after = (json.loads(check(e, "--json")) for e in (plain, {**plain, "measure": measure}))
    assert after["memory_bytes"] > before["memory_bytes"] + 500 * 16**4
