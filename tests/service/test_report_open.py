"""hmcctl report on runs with open boundaries in time."""

import json

import numpy as np
import pytest
from harness import quenched, read_records
from report_support import ar1, flow, numbers, page, warnings
from results_support import OPEN, SLICES, assert_near, hmcctl_report, listed, make_run, several

# isort: split
from hmcd.report.files import InputError

CENTRAL = slice(8, 24)
# From openQCD, for a source on slice 1 of 8: C_P, C_A, and the masses on slices 3 to 5.
PION = [1.335530581281388, 0.11278353073156079, 0.019878142002112773, 0.00444825373397351]
PION += [0.000951907673123563, 0.00021052005036845215, 0.0, 0.0]
AXIAL = [0.04947214486854499, -0.05465507543349854, -0.008809567869158264, -0.0016174913024804218]
AXIAL += [-0.000328330242562224, -0.00010103368907673393, 0.0, 0.0]
PCAC = [0.5695959169633854, 0.4095923839846379, 0.32591442548260674]
EFFECTIVE = [1.4971091363726592, 1.5417988307366335, 1.5088871483323667]


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def pions(rng, count, slices, mass, source=1, noise=0.01):
    """A pion that vanishes on the far boundary, and an excited state near the source."""
    distances = np.arange(slices)
    left = np.maximum(slices - 1 - source - distances, 0)
    shape = np.sinh(mass * left) * (1 + np.exp(-0.8 * distances))
    rows = shape * (1 + noise * ar1(rng, 1, (slices, count)).T)
    return [
        {"trajectory": i, "pion": {"light": {"correlator": list(row), "site": [0, 0, 0, source]}}}
        for i, row in enumerate(rows, 1)
    ]


def open_run(folder, rng, records, slices=SLICES):
    return make_run(folder, rng, records, lattice=[4, 4, 4, slices], boundary=OPEN)


@pytest.mark.parametrize("source", [{"sources": 2}, {"site": [1, 2, 0, 1]}, {"site": [0, 0, 0, 6]}])
def test_masses_on_each_slice(tmp_path, rng, source):
    pion, axial = np.array(PION), np.array(AXIAL)
    if source.get("site") == [0, 0, 0, 6]:
        pion, axial = pion[-np.arange(8)], -axial[-np.arange(8)]
    result = {"correlator": list(pion), "axial": list(axial), **source}
    run = open_run(tmp_path, rng, [{"trajectory": 1, "pion": {"light": result}}], slices=8)
    found = json.loads(hmcctl_report(run, "--json", "--cut=0", "--ca=-0.05").stdout)["plateaus"]
    assert found["pion_mass.light"]["t"] == [2, 3, 4, 5]
    assert found["pion_mass.light"]["mean"][1:] == pytest.approx(EFFECTIVE, rel=1e-12)
    assert found["pcac_mass.light"]["mean"][1:] == pytest.approx(PCAC, rel=1e-12)


@pytest.mark.parametrize(("mass", "source"), [(0.5, 1), (0.5, 20), (0.15, 1)])
def test_the_plateau_is_central_and_clear_of_both_ends(tmp_path, rng, mass, source):
    report = numbers(open_run(tmp_path, rng, pions(rng, 200, 64, mass, source), 64), cut=0)
    assert_near(report["results"]["pion_mass.light"], mass)
    plateau = report["plateaus"]["pion_mass.light"]
    assert max(16, source + 8) <= plateau["first"] < plateau["last"] <= 47
    assert (plateau["last"] == 47) == (mass == 0.5)
    assert "the central slices 16 to 47" in page(tmp_path)


def test_a_light_pion_in_a_short_box_has_no_plateau(tmp_path, rng):
    found = numbers(open_run(tmp_path, rng, pions(rng, 200, SLICES, 0.1)), cut=0)["results"]
    assert found["pion_mass.light"]["reason"] == "no plateau"


def test_sources_on_other_slices_are_never_averaged(tmp_path, rng):
    early, late = pions(rng, 30, SLICES, 0.5, source=5), pions(rng, 50, SLICES, 0.5)
    moved = open_run(tmp_path / "moved", rng, early + late[30:])
    assert numbers(moved, cut=0)["pion"]["light"]["correlator"]["count"] == 20
    report = several(
        moved, open_run(tmp_path / "a", rng, late), open_run(tmp_path / "b", rng, early)
    )
    assert report["points"][0]["plateaus"]["pion_mass.light"]["count"] == 70
    assert "pion measurements of b are left out" in warnings(report)["other_definition"]


def test_a_real_chain_with_weights(hmcd):
    light = {"name": "light", "kappa": 0.11, "csw": 1.0, "regulator": {"kind": 2, "rho": 1.0}}
    twisted = {"name": "twisted", "kappa": 0.11, "csw": 1.0, "mu": 0.2}
    measure = {"every": 2, "flow": {"until": "t0", "eps": 0.1}, "gauge": {}, "pion": {}}
    measure["condensate"] = {"sources": 2, "quarks": [twisted]}
    daemon = hmcd.serve(
        quenched(lattice=[2, 2, 2, 10], boundary=OPEN, quarks=[light], measure=measure)
    )
    daemon.call("hmc.run", until=6)
    records = read_records(daemon.dir / "measurements.jsonl")
    weights = np.exp([record["reweighting"]["light"]["log_weight"] for record in records])
    report = numbers(daemon.dir, cut=0)
    for name, values in [
        ("plaquette", [record["plaquette"] for record in daemon.history[1::2]]),
        (
            "twisted_condensate.twisted",
            listed(records, "condensate", "twisted_condensate", "twisted"),
        ),
    ]:
        mean = report["results"][name]["mean"]
        assert mean == pytest.approx(np.average(values, weights=weights), rel=1e-12)
        assert mean != pytest.approx(np.mean(values), rel=1e-9)
    assert report["plateaus"]["pion_mass.light"]["t"] == [2, 3, 4, 5, 6, 7]
    assert min(report["plateaus"]["pion_mass.light"]["mean"]) > 0 and page(daemon.dir)
    # Over one configuration, t0 is the one that the daemon found from its central slices.
    t0 = numbers(daemon.dir, cut=5)["results"]["t0"]["mean"]
    assert t0 == pytest.approx(records[-1]["flow"]["t0"], rel=1e-12)


def test_the_flow_counts_on_the_central_slices(tmp_path, rng):
    slopes, charges = 0.15 * (1 + 0.05 * ar1(rng, 1, 50)), rng.standard_normal((50, SLICES))
    profile, records = np.full(SLICES, 3.0), []
    profile[CENTRAL] = np.linspace(0.9, 1.1, 16)
    for number, (slope, charge) in enumerate(zip(slopes, charges), 1):
        result = flow(slope, charge.sum(), eps=0.5, steps=8)
        energies = 64 * np.outer(result["energy"], profile)
        result["energy"] = list(energies.mean(axis=1) / 64)
        result.update(energy_slices=energies.tolist(), charge_slices=[list(charge)] * 9)
        gauge = {"plaquette_boundary": 0.5, "polyakov_loop": [0, 0]}
        condensate = {"light": {"condensate": slope, "samples": [slope] * 2}}
        records.append(
            {"trajectory": number, "flow": result, "gauge": gauge, "condensate": condensate}
        )
    report = numbers(open_run(tmp_path, rng, records), cut=0)
    found = {name: estimate["mean"] for name, estimate in report["results"].items()}
    assert report["central_slices"] == [8, 23]
    assert [found["t0"], found["w0"] ** 2] == pytest.approx([0.3 / slopes.mean()] * 2)
    products = charges[:, CENTRAL].sum(axis=1) * charges.sum(axis=1)
    assert found["charge_susceptibility"] == pytest.approx(products.mean() / (16 * 64))
    assert found["condensate_susceptibility.light"] == pytest.approx(30 * 64 * slopes.var())
    assert found["plaquette_boundary"] == 0.5 and "polyakov_loop" not in found

    records[2]["flow"]["energy_slices"][4].pop()
    with pytest.raises(InputError, match='line 3: "energy_slices" has 31 numbers'):
        numbers(open_run(tmp_path, rng, records))
    (tmp_path / "checkpoint.json").unlink()
    with pytest.raises(InputError, match="needs the lattice of checkpoint.json"):
        numbers(tmp_path)
