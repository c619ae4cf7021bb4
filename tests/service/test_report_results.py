"""hmcctl report: the masses, scales and susceptibilities of one run."""

import json

import nersc
import numpy as np
import pytest
import test_sources as dense
from harness import DATA
from numpy_lattice import Clover
from report_support import analysed, ar1, flow, numbers, page
from results_support import (
    LATTICE,
    LIGHT,
    assert_near,
    correlators,
    hmcctl_report,
    listed,
    make_run,
    measurements,
)

# isort: split
from hmcd.report import masses
from hmcd.report.quantity import Quantity
from hmcd.report.series import Series
from hmcd.report.text import as_text

VOLUME = np.prod(LATTICE)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def mean_of(rows):
    return Quantity.mean_of({0: (Series(np.arange(1.0, len(rows) + 1), rows), np.ones(len(rows)))})


def test_every_result(tmp_path, rng):
    records = measurements(rng, 600)
    for record in records:
        pion = record["pion"]["light"]
        pion["midpoint"] = (0.003 * rng.normal(pion["correlator"], 1e-5)).tolist()
    report = numbers(make_run(tmp_path, rng, records), cut=0)
    found, spacing = report["results"], 0.14428 / 2**0.5
    truths = {
        "plaquette": 0.6,
        "pion_mass.light": 0.4,
        "pion_l.light": 0.4 * 6,
        "pion_sqrt_t0.light": 0.4 * 2**0.5,
        "pion_w0.light": 0.4 * 2**0.5,
        "pion_mev.light": 0.4 * 197.327 / spacing,
        "pcac_mass.light": 0.02,
        "residual_mass.light": 0.003,
        "t0": 2,
        "w0": 2**0.5,
        "spacing_fm": spacing,
        "charge_susceptibility": 4 / VOLUME,
        "charge_susceptibility_t0": 16 / VOLUME,
        "condensate.light": 2,
        "condensate_susceptibility.light": 1e-4 * VOLUME,  # The noise would double it.
        "polyakov_loop": 0.1,
        "polyakov_susceptibility": 1e-4 * 480,
    }
    assert list(found) == list(truths)
    for name, truth in truths.items():
        assert_near(found[name], truth)
        assert found[name]["error"] < 0.2 * truth
    plateau = report["plateaus"]["pion_mass.light"]
    assert 5 < plateau["first"] < 14 and plateau["last"] == 16 and plateau["mean"][0] > 0.5
    assert f"plateau from {plateau['first']} to 16" in page(tmp_path)


def test_stated_inputs(tmp_path, rng):
    run = make_run(tmp_path, rng, measurements(rng, 100))
    usual = numbers(run, cut=0)["results"]
    report = json.loads(hmcctl_report(run, "--json", "--cut=0", "--w0=0.17", "--ca=-0.1").stdout)
    assert report["results"]["spacing_fm"]["mean"] == pytest.approx(0.17 / usual["w0"]["mean"])
    assert_near(report["results"]["pcac_mass.light"], 0.02 - 0.1 * (np.cosh(0.4) - 1))
    assert "sqrt(t0) = 0.15 fm (as given)" in hmcctl_report(run, "--sqrt-t0", 0.15).stdout
    for bad in ("--w0=170", "--ca=nan", "--target=mass=1", "--target=t0", "--export=a.txt"):
        assert "error" in hmcctl_report(run, bad, status=2).stderr


def test_effective_masses_against_a_dense_inverse(hmcd, tmp_path, rng):
    quark, site = dense.QUARKS["clover"], [1, 0, 1, 3]
    measured = hmcd.serve(dense.TINY).call("measure.pion", quark=quark, site=site)
    run = make_run(tmp_path / "made", rng, [{"trajectory": 1, "pion": {"q": measured}}])
    found = json.loads(hmcctl_report(run, "--json", "--cut=0", "--ca=-0.05").stdout)["plateaus"]
    inverse = dense.dense_inverse(Clover(nersc.read(DATA / "tiny.3x3.nersc")[1], **quark))
    pion, axial = map(np.array, dense.correlators(inverse, site))
    mirror = -np.arange(len(pion))
    expected = np.reshape(dense.masses(pion + pion[mirror], axial - axial[mirror]), (2, -1))
    for name, values in zip(("pcac_mass.q", "pion_mass.q"), expected):
        assert found[name]["mean"] == pytest.approx(values[: len(pion) // 2], rel=1e-8)


@pytest.mark.parametrize(("excited", "gap", "fewest"), [(0, 1, 60), (0.5, 0.8, 60), (2, 0.6, 50)])
def test_errors_of_plateaus_cover_the_truth(rng, excited, gap, fewest):
    form, pulls = masses.Periodic(48), []
    for _ in range(60):
        pion, axial = map(mean_of, correlators(rng, 300, 0.3, excited=excited, gap=gap, slices=48))
        found = masses.pion_mass(form, pion).mass, masses.pcac_mass(form, axial, pion, 0).mass
        if all(found):
            pulls.append(
                [(float(m) - t) / m.estimate()["error"] for m, t in zip(found, (0.3, 0.02))]
            )
    print(len(pulls), "pulls of mean and scatter", np.mean(pulls, axis=0), np.std(pulls, axis=0))
    assert len(pulls) >= fewest  # The strongest excited state reaches nearly to the middle.
    assert np.all(np.abs(np.mean(pulls, axis=0)) < 0.5)
    assert np.std(pulls, axis=0) == pytest.approx([1, 1], abs=0.3)


@pytest.mark.parametrize(
    ("count", "options"),
    [(200, {"gap": 0.25, "excited": 3, "noise": 0.002}), (9, {}), (50, {"noise": 20})],
    ids=["excited", "few", "noisy"],
)
def test_no_plateau_is_no_number(tmp_path, rng, count, options):
    run = make_run(tmp_path, rng, measurements(rng, count, **options))
    found = numbers(run, cut=0)["results"]
    text = as_text(analysed(run, cut=0)[1])
    for kind in ("pion_mass", "pion_l", "pion_sqrt_t0", "pion_w0", "pion_mev"):
        assert found[f"{kind}.light"]["mean"] is None
        (line,) = (line for line in text if line.startswith(f"{kind}.light"))
        assert line.split()[1:3] == ["no", "plateau"] and "+-" not in line
    assert "<td>pion_mass.light</td><td>no plateau" in page(run)


def test_flows_that_end_by_themselves_all_count(tmp_path, rng):
    slopes, charges = 0.15 * np.exp(0.4 * ar1(rng, 1, 300)), rng.integers(-3, 4, 300)
    records = []
    for number, (slope, charge) in enumerate(zip(slopes, charges), 1):
        result = flow(slope, 0, steps=int(np.ceil(1.5 * 0.3 / slope / 0.1)))
        result.update(until="t0", charge=[int(charge)] * len(result["t"]))
        records.append({"trajectory": number, "flow": result})
    report = numbers(make_run(tmp_path, rng, records), cut=0)
    found, ends = report["observables"], [record["flow"]["t"][-1] for record in records]
    assert np.sum(np.array(ends) < found["t0"]["mean"]) > 10
    assert {found[name]["count"] for name in ("t0", "w0", "t2e", "charge_squared")} == {300}
    assert found["t0"]["mean"] == pytest.approx(0.3 / slopes.mean(), rel=1e-9)
    assert found["charge_squared"]["mean"] == pytest.approx(np.mean(charges**2))
    assert report["flow_time"] == min(ends)


def test_a_scale_that_is_not_reached_is_called_that(tmp_path, rng):
    found = numbers(make_run(tmp_path, rng, measurements(rng, 50, slope=0.01)), cut=0)["results"]
    for name in ("t0", "spacing_fm", "pion_sqrt_t0.light"):
        assert (found[name]["mean"], found[name]["reason"]) == (None, "t0 is not reached")


@pytest.mark.parametrize("kind", ["hisq", "staggered"])
def test_staggered_quarks(tmp_path, rng, kind):
    quark = {"name": "light", "kind": kind, "flavours": 1, "mass": 0.01}
    records = measurements(rng, 300, quark=quark)
    for record in records:
        del record["pion"]["light"]["axial"]
    report = numbers(make_run(tmp_path, rng, records, quarks=[quark]), cut=0)
    found, samples = report["results"], listed(records, "condensate", "samples")
    assert_near(found["pion_mass.light"], 0.4)
    assert "pcac_mass.light" not in found and "sign" not in json.dumps(report["warnings"])
    products = np.mean([samples[:, i] * samples[:, j] for i in range(4) for j in range(i)])
    susceptibility = VOLUME * (products - samples.mean() ** 2) / 16
    assert found["condensate.light"]["mean"] == pytest.approx(samples.mean() / 4)
    assert found["condensate_susceptibility.light"]["mean"] == pytest.approx(susceptibility)
    assert "Goldstone" in (shown := page(tmp_path)) and "tr D^-1 / 4V" in shown


def test_a_doublet_has_the_condensate_of_one_flavour(hmcd):
    pair = {"name": "pair", "kappa": 0.1, "csw": 1.0, "mu": 0.1}
    quarks = [pair, {**pair, "name": "doublet", "epsbar": 0.01}]
    daemon = hmcd.serve({**dense.TINY, "measure": {"every": 1, "condensate": {"quarks": quarks}}})
    daemon.call("hmc.run", until=1)
    found = numbers(daemon.dir, cut=0)["results"]
    assert found["condensate.doublet"]["mean"] == pytest.approx(
        found["condensate.pair"]["mean"], 0.03
    )


def test_one_noise_vector_gives_no_susceptibility(tmp_path, rng):
    result = {"condensate": 2.0, "samples": [2.0], "quark": LIGHT}
    records = [{"trajectory": number, "condensate": {"light": result}} for number in (1, 2)]
    found = numbers(make_run(tmp_path, rng, records), cut=0)["results"]
    assert found["condensate_susceptibility.light"]["reason"] == "needs 2 sources"


@pytest.mark.parametrize("gauge", [{"action": "tadpole"}, {"action": "one_loop", "nf": 4}])
def test_u0_stands_beside_the_root_of_the_plaquette(tmp_path, rng, gauge):
    run = make_run(tmp_path, rng, [{"trajectory": 200}], gauge={**gauge, "beta": 6, "u0": 0.87})
    found = numbers(run, cut=0)["results"]
    plaquette, root = found["plaquette"], found["plaquette_root"]
    assert root["mean"] == pytest.approx(plaquette["mean"] ** 0.25)
    assert root["error"] / root["mean"] == pytest.approx(plaquette["error"] / plaquette["mean"] / 4)
    assert found["u0_offset"]["mean"] == pytest.approx(root["mean"] - 0.87)
    assert "<td>u0</td><td>0.87</td>" in page(run)
