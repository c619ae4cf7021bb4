"""hmcctl report: its numbers, warnings, refusals and page."""

import json
import math
import os
import re
import resource
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from harness import DATA, TIMEOUT, quenched, read_records, run_program
from python_support import ENVIRONMENT  # which also puts the package on the path
from report_support import (
    SETTINGS,
    Browser,
    ar1,
    flow_records,
    healthy_flows,
    healthy_history,
    term,
    write_run,
)

# isort: split
from hmcd.analysis import gamma_method
from hmcd.report.alarms import find_warnings
from hmcd.report.files import InputError, vet_output
from hmcd.report.page import as_html
from hmcd.report.plots import draw_plots, thinned
from hmcd.report.reading import Run, Series
from hmcd.report.summary import summarise
from hmcd.report.text import as_json, as_text, with_error

HOSTILE = '_<img src="x" onerror="document.title=1"></svg></title>$\\frac{$ &amp; \x1b[2J \ud800'
HOSTILE_SHOWN = HOSTILE.replace("\x1b", "?").replace("\ud800", "?")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def run(tmp_path, rng):
    return write_run(tmp_path / "run", healthy_history(rng, 200))


def analysed(folder, cut=None):
    report = summarise(run := Run(folder), cut)
    return run, {**report, "warnings": find_warnings(run, report)}


def numbers(folder, cut=None):
    return json.loads(as_json(analysed(folder, cut)[1]), parse_constant=pytest.fail)


def page(folder):
    run, report = analysed(folder)
    return as_html(report, draw_plots(run, report))


def warnings(report):
    return {warning["kind"]: warning["message"] for warning in report["warnings"]}


def command(*arguments, env=(), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    words = [sys.executable, "-m", "hmcd.report", *map(str, arguments)]
    env = {**ENVIRONMENT, **dict(env)}
    return subprocess.run(words, env=env, text=True, timeout=TIMEOUT, **options)


def error_of(done, status):
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    (line,) = done.stderr.splitlines()
    assert line.startswith("hmcctl: error: ")
    return line


def test_means_and_scales(tmp_path, rng):
    history = healthy_history(rng, 3000, first=1501, tau_int=4)
    slopes = 0.15 * (1 + 0.1 * ar1(rng, 2, 600))
    charges = np.round(2 * ar1(rng, 1, 600))
    flows = flow_records(range(1505, 4501, 5), slopes, charges)
    report = numbers(write_run(tmp_path, history, flows))
    found = report["observables"]
    assert (report["cut"], report["suggested_cut"], report["trajectories"]) == (1500, 1500, 3000)
    assert report["acceptance"] == np.mean([record["accepted"] for record in history])
    assert not report["warnings"]

    for name, truth, tau_int in [
        ("plaquette", 0.6, 4),
        ("dh", 0.1, 0.5),
        ("exp_minus_dh", 1, 0.5),
        ("t0", 2, 10),
        ("w0", 2**0.5, 10),
    ]:
        assert abs(found[name]["mean"] - truth) < 3 * found[name]["error"], name
        assert abs(found[name]["tau_int"] - tau_int) < 3 * found[name]["tau_int_error"], name
    slope = gamma_method(slopes)
    for name, power in (("t0", 1), ("w0", 0.5)):
        scale = (0.3 / slope.mean) ** power  # which is not the mean of the single values
        assert found[name]["mean"] == pytest.approx(scale, rel=1e-9)
        assert found[name]["error"] == pytest.approx(
            power * scale * slope.error / slope.mean, rel=1e-4
        )
        assert found[name]["tau_int"] == pytest.approx(5 * slope.tau_int, rel=1e-4)
    assert found["charge"]["mean"] == pytest.approx(charges.mean())
    assert found["charge_squared"]["mean"] == pytest.approx(np.mean(charges**2))
    assert report["terms"]["light.0"]["l2_max"]["mean"] == pytest.approx(2, rel=0.01)
    assert report["terms"]["light.0"]["iterations"]["mean"] == pytest.approx(500, rel=0.01)
    assert report["phases"]["solver"]["mean"] == 1.2


def test_scales_of_a_bent_curve(tmp_path, rng):
    (record,) = flow_records([1], [1], [0], eps=0.02, steps=200)
    record["flow"]["energy"] = [0.05] * 201  # t^2 E = 0.05 t^2, whose t d/dt is twice that
    found = numbers(write_run(tmp_path, healthy_history(rng, 1), [record]))["observables"]
    assert found["t0"]["mean"] == pytest.approx(6**0.5, rel=1e-4)
    assert found["w0"]["mean"] == pytest.approx(3**0.25, rel=1e-4)
    assert found["t0"]["error"] is None


def test_error_of_w0_with_fine_steps(tmp_path, rng):
    slope = gamma_method(slopes := 0.03 * (1 + 0.05 * rng.standard_normal(30)))
    flows = flow_records(range(1, 31), slopes, np.zeros(30), eps=0.01, steps=1200)
    w0 = numbers(write_run(tmp_path, healthy_history(rng, 30), flows), cut=0)["observables"]["w0"]
    assert w0["error"] / w0["mean"] == pytest.approx(slope.error / slope.mean / 2, rel=1e-4)


def test_flow_settings_that_change(tmp_path, rng):
    slopes, charges = 0.15 * (1 + 0.02 * rng.standard_normal(60)), rng.integers(-3, 4, 60)
    flows = flow_records(range(1, 21), slopes, charges, steps=10)  # too short for t0
    flows += flow_records(range(22, 61, 2), slopes[20:], charges[20:], eps=0.04, steps=100)
    flows += flow_records(range(62, 101, 2), slopes[40:], charges[40:])
    report = numbers(write_run(tmp_path, healthy_history(rng, 100), flows), cut=0)
    t0, charge = report["observables"]["t0"], report["observables"]["charge"]
    assert (t0["count"], t0["spacing"]) == (40, 2)
    assert t0["mean"] == pytest.approx(0.3 / slopes[20:].mean())
    assert (charge["count"], report["flow_time"]) == (20, 3)

    write_run(tmp_path, healthy_history(rng, 20), flows)  # the rest is ahead of the history
    assert not {"t0", "w0"} & set(numbers(tmp_path)["observables"])
    assert "t² E at flow time 1, as t0 is not reached" in page(tmp_path)


def quark_records(rng, trajectories, quark="light"):
    sizes = np.exp(rng.standard_normal(len(trajectories)))
    shape = np.cosh(np.arange(8) - 4)
    return [
        {
            "trajectory": trajectory,
            "pion": {quark: {"correlator": list(size * shape), "midpoint": list(range(8))}},
            "spectrum": {quark: {"min": 0.01 * size, "max": 45.0}},
        }
        for trajectory, size in zip(trajectories, sizes)
    ]


def test_quark_measurements_and_failures(tmp_path, rng):
    records = quark_records(rng, range(1, 50))
    size = gamma_method([record["pion"]["light"]["correlator"][4] for record in records])
    failed = {"failure": "no convergence"}
    records.append({"trajectory": 50, "flow": failed, "pion": {"light": failed}})
    report = numbers(write_run(tmp_path, healthy_history(rng, 50), records), cut=0)
    pion = report["pion"]["light"]
    mass = (2 + 3 + 4 + 5 + 6) / np.cosh(np.arange(-2, 3)).sum() / size.mean
    assert pion["residual_mass"]["mean"] == pytest.approx(mass)
    assert pion["residual_mass"]["error"] == pytest.approx(mass * size.error / size.mean, rel=1e-5)
    assert pion["correlator"]["error"][4] == pytest.approx(size.error)
    assert report["spectrum"]["light"]["min"]["mean"] == pytest.approx(0.01 * size.mean)
    message = warnings(report)["failed_measurements"]
    assert re.match("2 measurements.*pion of light in trajectory 50: no convergence", message)


def test_cuts(tmp_path, rng):
    history = healthy_history(rng, 1000)
    for i, record in enumerate(history):
        record["plaquette"] -= 0.1 * math.exp(-i / 10)
        record["warmup"] = i < 5
    report = numbers(write_run(tmp_path, history))
    assert 40 < (suggested := report["suggested_cut"]) == report["cut"] < 120
    assert report["trajectories"] == 1000 - suggested and not report["warnings"]

    early, late, beyond = (numbers(tmp_path, cut) for cut in (2, 600, 5000))
    assert (early["cut"], early["trajectories"]) == (5, 995) and "early_cut" in warnings(early)
    assert (late["cut"], late["suggested_cut"]) == (600, suggested)
    mean = np.mean([record["plaquette"] for record in history[600:]])
    assert late["observables"]["plaquette"]["mean"] == pytest.approx(mean)
    assert not beyond["observables"] and list(warnings(beyond)) == ["no_data"]

    slopes = 0.15 * (1 + 0.02 * rng.standard_normal(200) + np.exp(-np.arange(200) / 10))
    write_run(tmp_path, history, flow_records(range(5, 1001, 5), slopes, np.zeros(200)))
    assert 200 < numbers(tmp_path)["suggested_cut"] <= 505


def test_stretches_of_equal_settings(tmp_path, rng):
    history = healthy_history(rng, 100)
    for i, record in enumerate(history[60:]):
        record.update(settings={**SETTINGS, "trajectory": {"length": 2}}, seconds=3.0)
        record.update(accepted=i % 4 == 0, terms={"light.1": term(1)})
    for record in history[:60]:
        record.update(accepted=True, manual=record["trajectory"] == 30)
    report = numbers(write_run(tmp_path, history), cut=10)
    keys = ("first", "last", "manual", "acceptance", "seconds_per_trajectory")
    assert [[stretch[key] for key in keys] for stretch in report["stretches"]] == [
        [11, 29, False, 1, 2],
        [30, 30, True, 1, 2],
        [31, 60, False, 1, 2],
        [61, 100, False, 0.25, 3],
    ]
    assert report["stretches"][-1]["seconds_per_accepted"] == 12
    assert {name: found["seconds"]["count"] for name, found in report["terms"].items()} == {
        "gauge": 50,
        "light.0": 50,
        "light.1": 40,
    }
    assert "25% of the 40 trajectories with the latest" in warnings(report)["low_acceptance"]


def test_healthy_chains_are_quiet(tmp_path, rng):
    raised = []
    for _ in range(replicas := int(os.environ.get("HMCD_TEST_REPLICAS", 30))):
        history, flows = healthy_history(rng, 400), healthy_flows(rng, range(2, 401, 2))
        raised.append(list(warnings(numbers(write_run(tmp_path, history, flows)))))
    print(f"\nfalse alarms in {replicas} chains:", list(filter(None, raised)))
    assert sum(map(bool, raised)) <= 0.04 * replicas


@pytest.mark.parametrize(
    ("kind", "words", "key", "values"),
    [
        ("exp_minus_dh", "should be 1", "dh", lambda rng: rng.normal(0.3, 0.4, 400)),
        ("exp_minus_dh", "should be 1", "dh", lambda rng: [1e6] * 400),
        ("exp_minus_dh", "-800 in trajectory 400", "dh", lambda rng: [0.0] * 399 + [-800]),
        ("force_spikes", "|dH| reached 1e+06", "dh", lambda rng: [0.1, -0.1] * 9 + [1e6]),
        ("low_acceptance", "40% of the 400", "accepted", lambda rng: np.arange(400) % 5 < 2),
        ("short_chain", "plaquette", "plaquette", lambda rng: ar1(rng, 60, 400)),
        ("drifting", "rises", "plaquette", lambda rng: ar1(rng, 1, 400) + np.arange(400) / 50),
    ],
)
def test_sick_chains(tmp_path, rng, kind, words, key, values):
    history = healthy_history(rng, 400)
    for record, value in zip(history, np.array(values(rng)).tolist()):
        record[key] = value
    report = numbers(write_run(tmp_path, history))
    assert words in warnings(report)[kind]
    assert math.isfinite(report["observables"]["exp_minus_dh"]["error"])


@pytest.mark.parametrize(
    ("charges", "words"),
    [
        ([2] * 40, "frozen: the charge is near 2.0"),
        ([0, 1, -2, 1] * 5 + [-3] * 20, "frozen: the charge is near -3.0"),
        ([0] * 40, "small box"),
    ],
)
def test_frozen_topology(tmp_path, rng, charges, words):
    flows = flow_records(range(1, 41), [0.15] * 40, charges + 0.03 * rng.standard_normal(40))
    report = numbers(write_run(tmp_path, healthy_history(rng, 40), flows))
    assert words in warnings(report)["frozen_topology"]


def test_spikes_follow_the_daemons_rule(tmp_path, rng):
    history = healthy_history(rng, 120)
    forces = {3: 50, 30: 4.1, 40: 3.9}  # the first has only two before it
    for record in history:
        number = record["trajectory"]
        record["dh"] = {50: 10.5, 60: 9.9}.get(number, 0.1)
        record["terms"] = {"light.0": term(forces.get(number, 1))}
        if number in (1, 2, 3, 25):  # too long ago to compare with
            record["terms"]["label"] = term(number)
        if number > 70:  # another term by the same name
            record["settings"] = {**SETTINGS, "quarks": [{"name": "light", "hasenbusch": [0.1]}]}
            record["terms"]["light.0"] = term(10)
            group = term(1, members=["a"]) if number < 100 else term(9, members=["a", "b"])
            record["terms"]["stout:0"] = group
    report = numbers(write_run(tmp_path, history))
    assert report["spikes"] == [
        {"trajectory": 30, "term": "light.0", "size": 4.1, "ratio": 4.1},
        {"trajectory": 50, "term": None, "size": 10.5, "ratio": 105},
    ]
    assert warnings(report)["force_spikes"].startswith("2 spikes")


@pytest.mark.parametrize("name", sorted(path.name for path in DATA.glob("run-format-1*")))
def test_stored_runs(name):
    assert numbers(DATA / name)["records"] == 2
    assert as_text(analysed(DATA / name)[1]) and page(DATA / name).count("<svg") == 6


def test_run_without_trajectories(tmp_path):
    report = numbers(write_run(tmp_path, []))
    assert (report["trajectories"], report["acceptance"], report["observables"]) == (0, None, {})
    assert "no trajectories yet" in page(tmp_path)


def test_live_and_edited_logs(run):
    expected, file = numbers(run), run / "history.jsonl"
    text = file.read_bytes()
    for variant in (
        text + b'{"trajectory":201,"device":"\xc3',
        b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n \r\n"),
        text.rstrip(),
    ):
        file.write_bytes(variant)
        assert numbers(run) == expected


GOOD = '"trajectory":900,"dh":0,"accepted":true,"plaquette":0.5'


@pytest.mark.parametrize(
    ("name", "line", "words"),
    [
        ("history", "{" + GOOD, "not JSON"),
        ("history", "[1]", "not a JSON object"),
        ("history", "[" * 10**5, "recursion"),
        ("history", '{"trajectory":900}', '"plaquette" must be'),
        ("history", "{" + GOOD + ',"dh":NaN}', '"dh" must be a finite number'),
        ("history", "{" + GOOD + ',"dh":1' + "0" * 400 + "}", "too large"),
        ("history", "{" + GOOD + ',"terms":{"a":3}}', '"a" must be an object'),
        ("history", "{" + GOOD + ',"trajectory":200}', "200 follows 200"),
        ("history", "{" + GOOD + ',"format_version":2}', "format_version"),
        ("measurements", '{"trajectory":1,"flow":{"t":[0,1],"energy":[1]}}', "should have 2"),
        ("measurements", '{"trajectory":1,"pion":{"a":{"correlator":["1"]}}}', "finite numbers"),
    ],
    ids=lambda text: text[-20:],
)
def test_damage_is_located(run, name, line, words):
    with (run / f"{name}.jsonl").open("a") as log:
        log.write(line + "\n")
    place = f"{name}.jsonl, line {201 if name == 'history' else 1}: "
    with pytest.raises(InputError, match=f"{place}.*{words}"):
        Run(run)


def test_own_files_are_not_overwritten(run, tmp_path):
    (tmp_path / "soft").symlink_to(run / "history.jsonl")
    (tmp_path / "dangling").symlink_to(run / "jobs.jsonl")
    (tmp_path / "folder").symlink_to(run)
    os.link(run / "checkpoint.json", tmp_path / "hard")
    for name in "soft dangling hard folder/force.tsv run/configs/a run/checkpoint.json.new".split():
        with pytest.raises(InputError, match="reserved"):
            vet_output(run, tmp_path / name)
    os.mkfifo(tmp_path / "pipe")
    for name in ("pipe", "run", "missing/page.html"):
        with pytest.raises(InputError, match="cannot write"):
            vet_output(run, tmp_path / name)
    (run / "report.html").symlink_to("history.jsonl")
    assert "reserved" in error_of(command(run), 2)


def test_refusals(run, tmp_path):
    assert "--cut" in error_of(command("--cut=-1", run), 2)
    assert "not a run directory" in error_of(command(tmp_path), 2)
    assert "no?such: No such file" in error_of(command(tmp_path / "no\x1bsuch"), 2)
    (run / "checkpoint.json").write_text("{\n\n?")
    assert "checkpoint.json, line 3" in error_of(command(run), 2)


def test_json_needs_no_matplotlib_and_writes_nothing(run, tmp_path):
    (tmp_path / "matplotlib.py").write_text("raise ImportError('hidden')")
    env = {"PYTHONPATH": f"{tmp_path}:{ENVIRONMENT['PYTHONPATH']}"}
    before = sorted(run.iterdir())
    assert json.loads(command("--json", "--cut=9", "--", run, env=env).stdout) == numbers(run, 9)
    assert re.search("python3-matplotlib.*HMCD_PYTHON", error_of(command(run, env=env), 1))
    assert sorted(run.iterdir()) == before


def test_closed_pipe_is_quiet(run):
    reader, writer = os.pipe()
    os.close(reader)
    done = command("--json", run, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


def test_failed_write_keeps_the_old_page(tmp_path):
    (write_run(tmp_path, []) / "report.html").write_text("old")
    before = sorted(tmp_path.iterdir())
    done = command(
        tmp_path,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert "cannot write" in error_of(done, 1)
    assert (tmp_path / "report.html").read_text() == "old" and sorted(tmp_path.iterdir()) == before


def test_long_history(tmp_path, rng):
    assert len(page(write_run(tmp_path, healthy_history(rng, 10_000)))) < 300_000
    write_run(tmp_path, healthy_history(rng, 1000))
    tracemalloc.start()
    analysed(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 1000

    values = rng.standard_normal(100_000)
    values[[31_415, 31_416]] = 50, -60
    shown = thinned(Series(np.arange(100_000), values))
    assert len(shown) <= 602 and {50, -60} <= set(shown.values)


@pytest.mark.parametrize(
    ("mean", "error", "text"),
    [
        (0.593412, 0.000234, "0.59341 +- 0.00023"),
        (1234.5, 120.0, "1234 +- 120"),
        (2.5e301, 2.4e301, "2.5e+301 +- 2.4e+301"),
        (1.234e-12, 5.6e-14, "1.234e-12 +- 5.6e-14"),
        (0.5, math.nan, "0.5"),
    ],
)
def test_rounding(mean, error, text):
    assert with_error({"mean": mean, "error": error}) == text


def test_page_in_a_browser(tmp_path, rng):
    if not (program := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    history = healthy_history(rng, 200)
    history[150]["dh"], history[160]["dh"] = 1e6, -800
    for record in history:
        record["terms"][HOSTILE] = term(1, iterations=3)
    flows, quarks = healthy_flows(rng, range(2, 200, 2)), quark_records(rng, range(99), HOSTILE)
    records = [{**quark, **flow} for quark, flow in zip(quarks, flows)]
    records.append({"trajectory": 200, "flow": {"failure": HOSTILE}})
    parent = {"dir": HOSTILE, "name": "elder", "seed": "7", "trajectory": 40}
    run = write_run(tmp_path / "<b>run", history, records, name=HOSTILE, parent=parent)
    done = command(run)
    assert (done.returncode, done.stderr) == (0, "")
    assert HOSTILE_SHOWN in done.stdout and done.stdout.endswith(f"{run}/report.html\n")

    with Browser(program, tmp_path / "profile") as browser:
        browser.open(run / "report.html")

        def each(selector, expression):
            script = f"[...document.querySelectorAll('{selector}')].map(e => {expression})"
            return browser.evaluate(script)

        plots = "plaquette dh forces rms_forces iterations phases t0 flow charge pion spectrum"
        assert each("figure", "e.id") == plots.split()
        for width, columns in ((1280, 2), (360, 1)):
            browser.resize(width)
            boxes = each("figure > svg", "e.getBoundingClientRect().toJSON()")
            assert len(boxes) == 11 and len({box["left"] for box in boxes}) == columns
            assert all(box["width"] > 300 and box["height"] > 160 for box in boxes)
            assert browser.evaluate("document.documentElement.scrollWidth") <= width
        # Only the data is clipped to the axes.
        curves = "[...e.querySelectorAll('path[clip-path]')].map(path => path.getBBox())"
        assert all(each("figure", f"{curves}.some(box => box.width > 200 && box.height > 5)"))

        assert each("img, script, b", "e.tagName") == []
        assert browser.evaluate("document.title") == f"{HOSTILE_SHOWN}: hmcd report"
        assert each("#forces .legend span", "e.textContent") == ["gauge", "light.0", HOSTILE_SHOWN]
        assert each(".warning", "e.textContent") == [
            message.replace(HOSTILE, HOSTILE_SHOWN) for message in warnings(numbers(run)).values()
        ]
        text = browser.evaluate("document.body.innerText")
        assert f"Forked from elder at trajectory 40, in {HOSTILE_SHOWN}" in text
        assert with_error(numbers(run)["observables"]["t0"]).replace("+-", "±") in text

        requests = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
        assert requests == [(run / "report.html").as_uri()]
        for complaint in ("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"):
            assert not browser.seen(complaint)


def test_hmcctl_reports_on_a_live_and_a_finished_run(hmcd):
    measure = {"every": 2, "flow": {"eps": 0.05, "steps": 20}}
    trajectory = {"length": 1.0, "levels": [{"integrator": "omf4", "steps": 3}]}
    ensemble = quenched(gauge={"beta": 4.5}, warmup=3, trajectory=trajectory, measure=measure)
    daemon = hmcd.serve(ensemble)
    daemon.call("hmc.run", until=30)

    def report(*flags):
        done = run_program("hmcctl", "--dir", daemon.dir, "report", *flags)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    live = json.loads(report("--json", "--cut", 10))
    plaquettes = [record["plaquette"] for record in daemon.history[10:]]
    assert live["observables"]["plaquette"]["mean"] == pytest.approx(np.mean(plaquettes))
    assert live["observables"]["charge"]["count"] == 10
    assert not (daemon.dir / "report.html").exists()
    daemon.stop()

    # Over one configuration, the ensemble's scales are those that the daemon found.
    output = daemon.dir.parent / "page.html"
    last = json.loads(report("--json", "--cut", 29, "--output", output))["observables"]
    flow = read_records(daemon.dir / "measurements.jsonl")[-1]["flow"]
    assert last["t0"]["mean"] == pytest.approx(flow["t0"], rel=1e-12)
    assert last["charge"]["mean"] == flow["charge"][-1]
    assert '<figure id="t0">' in output.read_text()
    assert "suggested cut" in report() and (daemon.dir / "report.html").exists()
