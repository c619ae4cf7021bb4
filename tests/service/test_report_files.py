"""hmcctl report: the files that it reads, its refusals, and its page."""

import copy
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
from harness import BIN, DATA, TIMEOUT, quenched, read_records, run_program
from python_support import ENVIRONMENT  # which also puts the package on the path
from report_support import (
    Browser,
    analysed,
    healthy_flows,
    healthy_history,
    numbers,
    page,
    quark_records,
    term,
    warnings,
    write_run,
)

# isort: split
from hmcd.report.files import InputError, vet_output
from hmcd.report.plots import thinned
from hmcd.report.reading import Run
from hmcd.report.series import Series
from hmcd.report.text import as_text, with_error

HOSTILE = '_<img src="x" onerror="document.title=1"></svg></title>$\\frac{$ &amp; \x1b[2J \ud800'
HOSTILE_SHOWN = HOSTILE.replace("\x1b", "?").replace("\ud800", "?")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def run(tmp_path, rng):
    return write_run(tmp_path / "run", healthy_history(rng, 200))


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


@pytest.mark.parametrize("name", sorted(path.name for path in DATA.glob("run-format-1*")))
def test_stored_runs(name):
    assert numbers(DATA / name)["records"] == 2
    plots = 9 if name.endswith("measure") else 6
    assert as_text(analysed(DATA / name)[1]) and page(DATA / name).count("<svg") == plots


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
            vet_output([run], tmp_path / name)
    with pytest.raises(InputError, match="reserved"):
        vet_output([run], run / "start.nersc")
    os.mkfifo(tmp_path / "pipe")
    for name in ("pipe", "run", "missing/page.html"):
        with pytest.raises(InputError, match="cannot write"):
            vet_output([run], tmp_path / name)
    (run / "report.html").symlink_to("history.jsonl")
    assert "reserved" in error_of(command(run), 2)


def test_refusals(run, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "--cut" in error_of(command("--cut=-1", run), 2)
    assert "not a run directory" in error_of(command(tmp_path / "empty"), 2)
    assert "no?such: No such file" in error_of(command(tmp_path / "no\x1bsuch"), 2)
    (run / "checkpoint.json").write_text("{\n\n?")
    assert "checkpoint.json, line 3" in error_of(command(run), 2)


def test_the_spikes_need_hmcctl(run):
    assert "cannot run /absent" in error_of(command(run, env={"HMCCTL": "/absent"}), 1)
    assert "exit status 1" in error_of(command(run, env={"HMCCTL": "false"}), 1)


def test_spikes_of_a_stored_run_of_the_release(tmp_path):
    """The release wrote no list of spikes, so they must come from its records alone."""
    first = read_records(DATA / "run-format-1" / "history.jsonl")[1]
    history = [{**copy.deepcopy(first), "trajectory": number} for number in range(1, 9)]
    history[5]["terms"]["gauge"]["l2_max"] *= 8
    done = run_program("hmcctl", "--dir", write_run(tmp_path, history), "report", "--json")
    (spike,) = json.loads(done.stdout)["spikes"]
    assert (spike["trajectory"], spike["term"], spike["ratio"]) == (6, "gauge", 8)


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

        plots = "plaquette dh forces rms_forces iterations phases t0 flow charge pion"
        plots += " pion_mass0 residual_mass1 spectrum"
        assert each("figure", "e.id") == plots.split()
        for width, columns in ((1280, 2), (360, 1)):
            browser.resize(width)
            boxes = each("figure > svg", "e.getBoundingClientRect().toJSON()")
            assert len(boxes) == 13 and len({box["left"] for box in boxes}) == columns
            assert all(box["width"] > 300 and box["height"] > 160 for box in boxes)
            assert browser.evaluate("document.documentElement.scrollWidth") <= width
        # Only the data is clipped to the axes.
        curves = "[...e.querySelectorAll('path[clip-path]')].map(path => path.getBBox())"
        lines = 'figure:not([id*="_mass"])'
        assert all(each(lines, f"{curves}.some(box => box.width > 200 && box.height > 5)"))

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


def test_a_python_that_will_not_do_is_named(run, tmp_path):
    bare = tmp_path / "python"
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    bare.chmod(0o755)
    for python, cause in [(bare, "No module named 'numpy'"), (tmp_path / "absent", "cannot run")]:
        words = [BIN / "hmcctl", "--dir", run, "report"]
        done = subprocess.run(words, env={"HMCD_PYTHON": python}, capture_output=True, text=True)
        assert cause in error_of(done, 1) and "HMCD_PYTHON" in done.stderr
