"""hmcctl report on several runs: replicas, scans, targets and peaks."""

import json
import shutil

import numpy as np
import pytest
from harness import DATA, quenched
from report_support import Browser, ar1, numbers, warnings
from results_support import (
    LIGHT,
    OPEN,
    assert_near,
    hmcctl_report,
    listed,
    make_run,
    measurements,
    several,
)

# isort: split
from hmcd.analysis import gamma_method
from hmcd.report.action import FREE_KEYS, FREE_QUARK_KEYS, Action
from hmcd.report.files import read_ensemble
from hmcd.report.fits import Points, RefusalError, find_peak, find_zero

ODD = {**LIGHT, "flavours": 1}
RATIONAL = {"rational": {"degree": 9, "range": [0.1, 7]}}
BASE = {"lattice": [4, 4, 4, 8], "gauge": {"beta": 6, "c1": 0}, "quarks": [LIGHT]}


@pytest.fixture
def rng():
    return np.random.default_rng(17)


def kappa(mass):
    return 0.5 / (4 + mass)


@pytest.fixture(scope="module")
def kappas(tmp_path_factory):
    """m_pi^2 = 2 (mass + 0.3), the PCAC mass is 0.5 (mass + 0.21), and t0 = 2."""
    folder, rng = tmp_path_factory.mktemp("kappas"), np.random.default_rng(19)
    for index, mass in enumerate([-0.15, -0.24, -0.2, -0.2]):
        quark, pion = {**LIGHT, "mass": mass, "mu": 0.01}, (2 * (mass + 0.3)) ** 0.5
        records = measurements(rng, 150, pion, quark=quark, pcac=0.5 * (mass + 0.21))
        heavy = {**quark, "name": "heavy", "epsbar": 0.2}
        make_run(folder / f"<b>{index}", rng, records, quarks=[heavy, quark])
    return folder


@pytest.mark.parametrize(
    "change",
    [
        {"lattice": [4, 4, 4, 16]},
        {"gauge": {"beta": 6.000001, "c1": 0}},
        {"boundary": OPEN},
        {"dsdr": {"m5": 1.8}},
        {"quarks": []},
        {"quarks": [{**LIGHT, "flavours": 4}]},
        {"quarks": [{**LIGHT, "clover": "exponential"}]},
        {"quarks": [{**LIGHT, "theta": [0, 0, 0, 1]}]},
        {"quarks": [{**LIGHT, "mu": 0.01}]},
        {"quarks": [{**LIGHT, "stout": {"steps": 1, "rho": 0.1}}]},
        {"quarks": [{**LIGHT, "regulator": {"kind": 2, "rho": 0.01}}]},
        {"quarks": [{**ODD, **RATIONAL}, {**ODD, "name": "other"}]},
    ],
    ids=str,
)
def test_other_actions_are_never_averaged(tmp_path, rng, change):
    records = [{"trajectory": 20}]
    runs = [
        make_run(tmp_path / n, rng, records, **{**BASE, **c}) for n, c in [("a", {}), ("b", change)]
    ]
    assert [len(point["runs"]) for point in several(*runs)["points"]] == [1, 1]


def test_the_algorithm_is_no_part_of_the_action(hmcd):
    quarks = [{**ODD, "name": "up", "hasenbusch": [0.1]}, {**ODD, "name": "down"}]
    other = {**BASE, "quarks": quarks, "seed": 5, "trajectory": {"friction": 0.3}}
    assert Action(BASE).equals(Action(other))
    three = [{**LIGHT, "flavours": 3, **RATIONAL}]
    singles = [{**ODD, "name": name, **RATIONAL} for name in "uds"]
    assert not Action({"quarks": three}).equals(Action({"quarks": singles}))

    # What may change on resuming is free, and of the rest only the seed and the start are.
    stored = read_ensemble(DATA / "run-format-1" / "checkpoint.json")
    daemon = hmcd.serve(stored)
    keys = daemon.call("rpc.discover")["components"]["schemas"]["ensemble"]["properties"]
    for table, free in [
        (keys, FREE_KEYS),
        (keys["quarks"]["items"]["properties"], FREE_QUARK_KEYS),
    ]:
        changing = {name for name, key in table.items() if key.get("x-role") != "identity"}
        assert changing - {"name"} == free - {"name", "seed", "start"}
    assert Action(stored).equals(Action(read_ensemble(daemon.dir / "checkpoint.json")))


def test_errors_of_replicas_match_their_scatter(rng):
    lengths = [300, 100, 600]
    times = np.concatenate([step * np.arange(n) for step, n in zip((1, 2, 1), lengths)])
    found = []
    for _ in range(300):
        parts = [ar1(rng, 4, step * n)[::step] for step, n in zip((1, 2, 1), lengths)]
        found.append(gamma_method(np.concatenate(parts), times=times, replicas=lengths))
    scatter = np.std([estimate.mean for estimate in found])
    assert np.mean([estimate.error for estimate in found]) == pytest.approx(scatter, rel=0.1)


def test_replicas_are_combined_and_compared(tmp_path, rng):
    quarks = [LIGHT, {**LIGHT, "name": "renamed"}, LIGHT]
    records = [measurements(rng, n, quark=quark) for n, quark in zip((150, 100, 200), quarks)]
    runs = [make_run(tmp_path / n, rng, r, quarks=[q]) for n, r, q in zip("abc", records, quarks)]
    shutil.copytree(runs[0], tmp_path / "copy")
    (tmp_path / "planned").mkdir()
    (tmp_path / "planned" / "ensemble.json").write_text("{}")
    report = json.loads(hmcctl_report(tmp_path, "--json", "--cut=0").stdout)
    (point,) = report["points"]
    values = [listed(r, "condensate", "condensate", q["name"]) for r, q in zip(records, quarks)]
    assert point["results"]["condensate.light"]["mean"] == pytest.approx(np.hstack(values).mean())
    assert point["results"]["pion_mass.light"]["count"] == 450 and len(report["skipped"]) == 2
    assert_near(point["results"]["pion_mass.light"], 0.4)
    alone = numbers(runs[2], cut=0)["results"]["condensate.light"]
    assert point["agreement"]["condensate.light"]["replicas"]["c"] == pytest.approx(alone)
    assert "replicas_disagree" not in warnings(report)

    stuck = make_run(tmp_path / "stuck", rng, measurements(rng, 100, mass=0.42))
    assert "disagree in pion_mass.light" in json.dumps(several(*runs, stuck)["warnings"])


@pytest.mark.parametrize(
    ("target", "mass", "outside"),
    [
        ("pion_sqrt_t0=0.7", -0.1775, False),
        ("pcac_mass=0", -0.21, False),
        ("pion_mass=0.3", -0.255, True),
    ],
)
def test_targets(kappas, target, mass, outside):
    report = json.loads(hmcctl_report(kappas, "--json", "--target", target).stdout)
    found = report["target"]
    assert [len(point["runs"]) for point in report["points"]] == [1, 2, 1]
    assert_near(found, kappa(mass), "value")
    assert_near(found["parameters"]["light.mass"], mass, "value")
    assert found["error"] < 1e-4 and found["extrapolated"] == outside
    assert (
        found["arguments"] == f"heavy.kappa={found['value']:.9g} light.kappa={found['value']:.9g}"
    )


def test_a_scan_of_a_valence_quark(tmp_path, rng):
    for mass in (0.1, 0.2):
        records = measurements(rng, 100, mass**0.5, quark={**LIGHT, "mass": mass})
        make_run(tmp_path / str(mass), rng, records, quarks=[])
    found = json.loads(hmcctl_report(tmp_path, "--json", "--target=pion_mass=0.4").stdout)["target"]
    assert found["parameter"] == "light.kappa"
    assert_near(found, kappa(0.16), "value")


def test_a_scan_through_a_valence_quark(tmp_path, rng):
    for mass in (0.1, 0.2, 0.3):
        valence = {**LIGHT, "name": "valence", "mass": 0.2}
        records = measurements(rng, 50, mass**0.5, quark=valence)
        make_run(tmp_path / str(mass), rng, records, quarks=[{**LIGHT, "mass": mass}])
    results = [point["results"] for point in several(*tmp_path.iterdir())["points"]]
    assert all("pion_mass.valence" in each for each in results)
    assert results[1]["pion_mass.valence"] == results[1]["pion_mass.light"]


def test_a_scan_of_a_phase(tmp_path, rng):
    quarks = [LIGHT, {**LIGHT, "theta": [0, 0, 0, 0.5]}]
    runs = [
        make_run(tmp_path / n, rng, [{"trajectory": 9}], quarks=[q]) for n, q in zip("ab", quarks)
    ]
    assert several(*runs)["parameter"] == "light.theta.3"


def test_a_peak(tmp_path, rng):
    for beta in (5.65, 5.67, 5.69, 5.71, 5.73):
        loops = 1 + 0.1 * np.exp(-(((beta - 5.696) / 0.05) ** 2)) * ar1(rng, 1, 1500)
        records = [
            {"trajectory": i, "gauge": {"polyakov_loop": [0, x]}} for i, x in enumerate(loops, 1)
        ]
        make_run(tmp_path / str(beta), rng, records, gauge={"beta": beta})
    report = json.loads(hmcctl_report(tmp_path, "--json", "--peak=polyakov_susceptibility").stdout)
    assert_near(report["peak"], 5.696, "value")
    assert report["peak"]["error"] < 0.005 and list(report["peaks"]) == ["polyakov_susceptibility"]


@pytest.mark.parametrize("count", [5, 12, 30])
def test_a_run_that_has_only_begun_makes_no_peak(tmp_path, rng, count):
    """The susceptibility rises with beta, but the last chain has not yet seen its fluctuations."""
    for beta, spread, tau_int, length in [
        (1, 0.02, 2, 600),
        (2, 0.04, 2, 600),
        (3, 0.05, 500, count),
    ]:
        loops = enumerate(1 + spread * ar1(rng, tau_int, length), 1)
        records = [{"trajectory": i, "gauge": {"polyakov_loop": [0, x]}} for i, x in loops]
        make_run(tmp_path / str(beta), rng, records, gauge={"beta": beta})
    assert several(*tmp_path.iterdir())["peaks"] == {}


@pytest.mark.parametrize(
    ("find", "curve"),
    [(find_zero, lambda x: x + 0.1 * x**2), (find_peak, lambda x: 2 * np.exp(-(x**2) / 4))],
)
def test_errors_of_locations_cover_the_truth(rng, find, curve):
    x, errors = np.arange(-2, 3) + 0.3, np.full(5, 0.05)
    found = [find(Points(x, rng.normal(curve(x), errors), errors)) for _ in range(200)]
    assert np.sqrt(np.mean([(each.x / each.error) ** 2 for each in found])) == pytest.approx(
        1, abs=0.3
    )


@pytest.mark.parametrize(
    ("find", "y", "words"),
    [
        (find_zero, [1, 1.01, 1.02], "slope is lost"),
        (find_zero, [1, -1, 1], "more than once"),
        (find_peak, [1, 2, 3], "at an end"),
        (find_peak, [1, 1.1, 1], "within the errors"),
    ],
)
def test_points_that_give_no_answer(find, y, words):
    with pytest.raises(RefusalError, match=words):
        find(Points(np.arange(3.0), np.array(y, dtype=float), np.full(3, 0.1)))


def test_refusals(tmp_path, rng):
    for name, beta, mass in [("a", 6, 0.1), ("b", 6, 0.2), ("c", 6.1, 0.3)]:
        quark = {**LIGHT, "mass": mass}
        records = measurements(rng, 5, quark=quark)
        make_run(tmp_path / name, rng, records, gauge={"beta": beta}, quarks=[quark])
    for runs, words in [("a", "single run"), ("ab", "no plateau"), ("abc", "several parameters")]:
        done = hmcctl_report(*runs, "--json", "--target=pion_mass=0.3", status=2, cwd=tmp_path)
        assert words in done.stderr
    done = hmcctl_report(tmp_path, "--output", tmp_path / "b" / "history.jsonl", status=2)
    assert "reserved" in done.stderr


def test_real_replicas(hmcd, tmp_path):
    measure = {"every": 1, "gauge": {}, "flow": {"until": "t0", "eps": 0.1}}
    for seed in (1, 2):
        hmcd.run(quenched(seed=seed, measure=measure), 3, dir=f"real{seed}")
    (point,) = several(*tmp_path.glob("**/real[12]"))["points"]
    assert [point["results"][name]["count"] for name in ("t0", "polyakov_loop")] == [6, 6]


def test_page_in_a_browser(kappas, tmp_path):
    if not (program := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    text = hmcctl_report(kappas, "--target", "pion_sqrt_t0=0.7").stdout
    (finding,) = (line for line in text.splitlines() if line.startswith("Target: "))
    with Browser(program, tmp_path / "profile") as browser:
        browser.open(kappas / "report.html")
        shown = browser.evaluate("document.body.innerText")
        assert finding in shown and "<b>0" in shown
        assert "m_pi sqrt(t0) of light, against heavy.kappa" in shown
        labels = "[...document.querySelectorAll('svg text')].map(text => text.textContent)"
        assert "heavy.kappa" in browser.evaluate(labels)
        assert shown.count("Effective pion mass of light: 0.") == 3
        assert browser.evaluate("document.querySelectorAll('b, script').length") == 0
        for width in (1280, 360):
            browser.resize(width)
            assert browser.evaluate("document.documentElement.scrollWidth") <= width
        assert not browser.seen("Log.entryAdded")
