"""hmcctl report on chains whose quark determinant has a sign."""

import numpy as np
import pytest
from report_support import (
    analysed,
    ar1,
    flow_records,
    healthy_history,
    numbers,
    page,
    warnings,
    write_run,
)

# isort: split
from hmcd.analysis import gamma_method
from hmcd.report.files import InputError
from hmcd.report.text import as_text

LIGHT = {"name": "light", "kind": "clover", "flavours": 2, "mass": -0.2}
STRANGE = {"name": "strange", "kind": "clover", "flavours": 1, "mass": -0.1}
CHARM = {"name": "charm", "kind": "clover", "flavours": 3, "mass": 0.3}
WALL = {"name": "wall", "kind": "mobius", "flavours": 1, "mass": 0.1}
COUNT = 400
TRAJECTORIES = np.arange(1, COUNT + 1)


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def some_signs(rng, threshold=-0.9):
    return np.where(ar1(rng, 2, COUNT) > threshold, 1, -1)


def add_signs(records, quark, signs):
    for record, sign in zip(records, signs):
        result = {"sign": int(sign), "iterations": 90, "quark": quark, "seconds": 0.1}
        record.setdefault("sign", {})[quark["name"]] = result
    return records


def only_signs(signs, trajectories=TRAJECTORIES):
    return add_signs([{"trajectory": int(number)} for number in trajectories], STRANGE, signs)


def measurements(sizes):
    """Makes every kind of measurement, with values in proportion to `sizes`."""
    records = flow_records(TRAJECTORIES.tolist(), 0.15 * sizes, sizes)
    for record, size in zip(records, sizes):
        record["pion"] = {"wall": {"correlator": [size] * 4, "midpoint": [size**2] * 4}}
        record["spectrum"] = {"light": {"min": size, "max": 40 * size}}
    return records


def plaquettes(history):
    return np.array([record["plaquette"] for record in history])


def weighted(values, signs):
    return np.sum(signs * values) / np.sum(signs)


def test_physical_means_are_weighted(tmp_path, rng):
    history, signs = healthy_history(rng, COUNT), some_signs(rng)
    sizes = 1 + 0.05 * ar1(rng, 2, COUNT) + 0.1 * signs
    records = add_signs(measurements(sizes), STRANGE, signs)
    report = numbers(write_run(tmp_path, history, records, quarks=[LIGHT, STRANGE, WALL]), cut=0)
    found, pion = report["observables"], report["pion"]["wall"]
    size, square = weighted(sizes, signs), weighted(sizes**2, signs)
    assert report["weighted"] and not {"sign_problem", "missing_signs"} & set(warnings(report))
    assert abs(size - sizes.mean()) > 0.05
    for estimate, mean in [
        (found["sign"], signs.mean()),
        (found["plaquette"], weighted(plaquettes(history), signs)),
        (found["t2e"], 0.45 * size),
        (found["charge"], size),
        (found["charge_squared"], square),
        (found["t0"], 2 / size),
        (found["w0"], (2 / size) ** 0.5),
        (pion["residual_mass"], square / size),
        (report["spectrum"]["light"]["min"], size),
        (report["spectrum"]["light"]["max"], 40 * size),
    ]:
        assert estimate["mean"] == pytest.approx(mean, rel=1e-10)
    assert pion["correlator"]["mean"] == pytest.approx([size] * 4)
    assert report["t2e_curve"]["mean"][-1] == pytest.approx(0.45 * size)

    # The derivatives of A / B are 1 / B and -A / B^2.
    error = gamma_method(signs * sizes / signs.mean() - signs * size / signs.mean()).error
    assert found["charge"]["error"] == pytest.approx(error)
    assert pion["correlator"]["error"][0] == pytest.approx(error)
    assert found["t0"]["error"] == pytest.approx(2 * error / size**2, rel=1e-4)

    text = "\n".join(as_text(analysed(tmp_path, cut=0)[1]))
    assert "are weighted by it, over the 400 trajectories" in text and "\nsign " in text
    assert '<figure id="sign">' in (shown := page(tmp_path)) and "<td>sign</td>" in shown

    unweighted = numbers(write_run(tmp_path, history, measurements(sizes)), cut=0)
    for key in ("terms", "phases", "stretches", "acceptance"):
        assert report[key] == unweighted[key]
    for key in ("dh", "exp_minus_dh", "acceptance", "seconds"):
        assert found[key] == unweighted["observables"][key]


def test_errors_of_weighted_means_match_their_scatter(tmp_path, rng):
    history, found = healthy_history(rng, COUNT), []
    for record in history:
        record.update(terms={}, phases={})
    for _ in range(100):
        signs = some_signs(rng)
        for record, value in zip(history, ar1(rng, 2, COUNT) + signs):
            record["plaquette"] = value
        write_run(tmp_path, history, only_signs(signs), quarks=[STRANGE])
        found.append(numbers(tmp_path, cut=0)["observables"]["plaquette"])
    scatter = np.std([estimate["mean"] for estimate in found])
    assert np.mean([estimate["error"] for estimate in found]) == pytest.approx(scatter, rel=0.2)


@pytest.mark.parametrize("sign", [1, -1])
def test_one_sign_after_the_cut_changes_nothing(tmp_path, rng, sign):
    history = healthy_history(rng, COUNT)
    records = only_signs([-sign] + [sign] * 39, TRAJECTORIES[9::10])
    report = numbers(write_run(tmp_path, history, records, quarks=[STRANGE]), cut=10)
    assert report["observables"].pop("sign")["mean"] == sign and not report["weighted"]
    assert report["observables"] == numbers(write_run(tmp_path, history), cut=10)["observables"]
    assert list(warnings(report)) == ["frozen_sign"] * (sign < 0)


def test_signs_at_every_tenth_trajectory(tmp_path, rng):
    history, signs = healthy_history(rng, COUNT), some_signs(rng)[9::10]
    write_run(tmp_path, history, only_signs(signs, TRAJECTORIES[9::10]), quarks=[STRANGE])
    found = numbers(tmp_path, cut=50)["observables"]
    mean = weighted(plaquettes(history)[59::10], signs[5:])
    assert found["plaquette"]["mean"] == pytest.approx(mean, rel=1e-12)
    assert [found[key]["count"] for key in ("plaquette", "sign", "dh")] == [35, 35, 350]


@pytest.mark.parametrize("checkpoint", [True, False])
def test_two_odd_quarks_and_failures(tmp_path, rng, checkpoint):
    history, first, second = healthy_history(rng, COUNT), some_signs(rng), some_signs(rng, -1.5)
    records = add_signs(add_signs(only_signs(first), CHARM, second), LIGHT, some_signs(rng))
    del records[0]["sign"]["charm"]
    records[1]["sign"]["strange"] = {"failure": "no convergence", "quark": STRANGE}
    records[2]["sign"]["light"] = {"failure": "of no matter"}
    write_run(tmp_path, history, records, quarks=[LIGHT, STRANGE, CHARM])
    if not checkpoint:
        names = [{"name": quark["name"]} for quark in (LIGHT, STRANGE, CHARM)]
        write_run(
            tmp_path, [{**record, "settings": {"quarks": names}} for record in history], records
        )
        (tmp_path / "checkpoint.json").unlink()
    report = numbers(tmp_path, cut=0)
    plaquette, mean = report["observables"]["plaquette"], plaquettes(history)[2:]
    assert plaquette["mean"] == pytest.approx(weighted(mean, (first * second)[2:]), rel=1e-12)
    assert plaquette["count"] == COUNT - 2 and "failed_measurements" in warnings(report)
    assert report["failures"][0] == dict(
        trajectory=2, what="sign of strange", message="no convergence"
    )


def test_valence_quarks_do_not_enter(tmp_path, rng):
    history = healthy_history(rng, COUNT)
    records = add_signs(only_signs([1] * COUNT), CHARM, some_signs(rng))
    add_signs(records[:50], {**STRANGE, "mass": -0.9}, [-1] * 50)  # only the name is the same
    report = numbers(write_run(tmp_path, history, records, quarks=[STRANGE]), cut=0)
    assert not report["weighted"] and report["observables"]["sign"]["count"] == COUNT - 50
    report = numbers(write_run(tmp_path, history, records, quarks=[LIGHT, WALL]), cut=0)
    assert not report["weighted"] and "sign" not in report["observables"] and not report["warnings"]


def test_weights_that_cancel(tmp_path, rng):
    records = add_signs(measurements(1 + 0.05 * ar1(rng, 1, COUNT)), STRANGE, [1, -1] * 200)
    report = numbers(write_run(tmp_path, healthy_history(rng, COUNT), records, quarks=[STRANGE]))
    found, pion = report["observables"], report["pion"]["wall"]
    physical = [found[key] for key in ("plaquette", "t2e", "charge", "charge_squared", "t0", "w0")]
    for estimate in [*physical, pion["residual_mass"], report["spectrum"]["light"]["min"]]:
        assert (estimate["mean"], estimate["error"]) == (None, None)
    assert set(pion["correlator"]["mean"] + report["t2e_curve"]["mean"]) == {None}
    assert found["sign"]["mean"] == 0 and "sign_problem" in warnings(report)
    assert as_text(analysed(tmp_path)[1]) and '<figure id="sign">' in page(tmp_path)


def test_a_mean_sign_near_zero(tmp_path, rng):
    records = only_signs(some_signs(rng, -0.1))
    report = numbers(write_run(tmp_path, healthy_history(rng, COUNT), records, quarks=[STRANGE]))
    assert report["observables"]["sign"]["mean"] and "may be 0" in warnings(report)["sign_problem"]


def test_missing_signs(tmp_path, rng):
    history, records = healthy_history(rng, COUNT), measurements(np.ones(COUNT))

    def warning(records, cut=0):
        report = numbers(write_run(tmp_path, history, records, quarks=[LIGHT, STRANGE]), cut)
        return warnings(report).get("missing_signs")

    for without in ([], records):
        assert "strange may be negative, and its sign is known for no" in warning(without)
    assert '"measure": {"sign": {"every": 10}}' in warning([])
    add_signs(records[300:], STRANGE, [1] * 100)
    assert "unknown for 300 of the 400" in warning(records)
    assert not warning(records, cut=250) and not warning(records, cut=COUNT)


def test_a_damaged_sign_is_located(tmp_path, rng):
    write_run(tmp_path, healthy_history(rng, 5), only_signs([1, 0], [1, 2]), quarks=[STRANGE])
    with pytest.raises(InputError, match='line 2: "sign" must be 1 or -1'):
        numbers(tmp_path)


def test_a_frozen_sign(tmp_path, rng):
    def warning(signs):
        run = write_run(tmp_path, healthy_history(rng, COUNT), only_signs(signs), quarks=[STRANGE])
        return warnings(numbers(run, cut=0)).get("frozen_sign")

    assert "negative in 400 of 400" in warning([-1] * COUNT)
    assert "only 1 time." in warning([-1] * 3 + [1] * (COUNT - 3))
    assert not warning([1] * COUNT) and not warning(some_signs(rng))


def test_saved_configurations_without_a_sign(tmp_path, rng):
    signs = only_signs([1, 1], [390, 400])
    run = write_run(
        tmp_path, healthy_history(rng, COUNT), signs, quarks=[STRANGE], save={"every": 10}
    )
    assert "unknown for 38 of the 40" in warnings(numbers(run, cut=0))["missing_signs"]
