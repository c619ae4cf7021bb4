"""hmcctl metrics and forces --last, and the files in deploy/prometheus."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from harness import BIN, DATA, ROOT, TIMEOUT, endless, quenched, run_program, two_flavour, wait_for
from hmcctl_support import HOSTILE, hmcctl, is_harmless, via_breaking

RECIPE = ROOT / "deploy" / "prometheus"
MANUAL = (ROOT / "docs" / "monitoring.md").read_text()
DOWN = {"up", "collected_timestamp_seconds"}

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")


def promtool(*arguments, text=""):
    done = subprocess.run(
        ["promtool", *arguments], input=text, capture_output=True, text=True, timeout=TIMEOUT
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def parse(text):
    """Returns the values by name, or by name and term."""
    promtool("check", "metrics", text=text)
    samples = re.findall(r'^hmcd_(\w+)\{run=.*?(?:,term="(.*)")?\} (\S+)$', text, re.M)
    values = {(name, term) if term else name: float(value) for name, term, value in samples}
    assert len(values) == sum(not line.startswith("#") for line in text.splitlines())
    return values


def metrics(daemon, *flags):
    return parse(hmcctl("--dir", daemon.dir, "metrics", *flags))


def collect(*arguments):
    done = subprocess.run(
        [RECIPE / "collect", *arguments],
        env={**os.environ, "HMCCTL": str(BIN / "hmcctl")},
        timeout=TIMEOUT,
    )
    return done.returncode


def test_the_rules():
    assert "SUCCESS" in promtool("check", "rules", RECIPE / "alerts.yml")
    assert "SUCCESS" in promtool("test", "rules", RECIPE / "alerts_test.yml")
    for alert in re.findall(r"alert: (\w+)", (RECIPE / "alerts.yml").read_text()):
        assert f"`{alert}`" in MANUAL and alert in (RECIPE / "alerts_test.yml").read_text()


def test_metrics_and_forces_follow_the_history_across_a_restart(hmcd):
    hmcd.run(two_flavour(), 2)
    daemon = hmcd.serve(two_flavour())
    assert ("force_l2", "gauge") not in metrics(daemon)
    daemon.call("hmc.run", until=4)
    records, found = daemon.history[1:], metrics(daemon, "--last", 3)
    for key in ("trajectory", "dh", "plaquette", "accepted"):
        assert found[key] == records[-1][key]
    assert (found["up"], found["busy"], found["window_trajectories"]) == (1, 0, 3)
    assert found["window_abs_dh_max"] == max(abs(record["dh"]) for record in records)
    assert found["window_acceptance_ratio"] == sum(record["accepted"] for record in records) / 3
    shown = hmcctl("--dir", daemon.dir, "forces", "--last", 3, match="^trajectories 2 to 4,")
    rows = {row[0]: row for row in map(str.split, shown.splitlines()[2:])}
    for name, live in daemon.call("forces.stats")["terms"].items():
        terms = [record["terms"][name] for record in records]
        assert found["force_l2", name] == live["l2"]
        assert found["force_iterations_total", name] == live["iterations"]
        assert found["window_iterations", name] == sum(term["iterations"] for term in terms)
        assert found["window_force_l2_max", name] == max(term["l2_max"] for term in terms)
        assert rows[name][5] == f"{found['window_force_l2_max', name]:.4g}"


def test_every_metric_of_the_manual_and_the_rules_is_printed(hmcd):
    daemon = hmcd.serve(quenched(), "--walltime", "9:00:00")
    assert "dh" not in metrics(daemon)
    hmcctl("--dir", daemon.dir, "forces", "--last", 1, match="no stored trajectory")
    daemon.call("hmc.run", until=1)
    daemon.call("md.begin")
    daemon.call("md.drift", dt=0.25)
    found = metrics(daemon)
    assert (found["open"], found["open_md_time"], found["open_broken"]) == (1, 0.25, 0)
    assert metrics(daemon, *via_breaking(hmcd.folder))["open_broken"] == 1
    daemon.call("md.end", decision="discard")
    daemon.call("hmc.configure", settings={"trajectory": endless()["trajectory"]})
    daemon.submit("hmc.run", until=7)
    wait_for(lambda: daemon.call("status")["progress"])
    found.update(metrics(daemon))
    assert (found["busy"], found["progress_until"]) == (1, 7)
    names = {key if isinstance(key, str) else key[0] for key in found}
    documented = set(re.findall(r"`hmcd_(\w+)`", MANUAL))
    # New settings leave the time of a trajectory unknown.
    assert names | {"progress_left_seconds"} == documented
    assert set(re.findall(r"hmcd_(\w+)", (RECIPE / "alerts.yml").read_text())) <= names


def test_a_dictated_decision_is_no_acceptance(hmcd):
    daemon = hmcd.serve(quenched())
    for decision in ("reject", "metropolis", "accept"):
        daemon.call("md.begin")
        daemon.call("md.end", decision=decision, extra_dh=0 if decision == "metropolis" else 3)
    assert metrics(daemon)["window_acceptance_ratio"] == 1
    assert "window_acceptance_ratio" not in metrics(daemon, "--last", 1)


def test_records_of_a_release_lack_some_norms(hmcd):
    run = shutil.copytree(DATA / "run-format-1", hmcd.folder / "run")
    daemon = hmcd.serve(json.loads((run / "ensemble.json").read_text()))
    found = metrics(daemon)
    assert found["window_force_l2_max", "gauge"] > 0
    assert ("window_force_l2_mean", "gauge") not in found
    hmcctl("--dir", run, "forces", "--last", 9, match=r"\ngauge +\d+ +- +[\d.]+ +- ")


def test_any_path_makes_a_sound_label(tmp_path):
    (run := tmp_path / os.fsdecode(f'a"b\\n\n{HOSTILE}'.encode() + b"\xff")).mkdir()
    done = run_program("hmcctl", "--dir", run.name, "metrics", cwd=tmp_path)
    assert done.returncode == 1 and set(parse(done.stdout)) == DOWN and is_harmless(done.stdout)
    assert f'hmcd_up{{run="{tmp_path}/a\\"b\\\\n?' in done.stdout


def test_bad_options_are_refused(tmp_path):
    hmcctl("metrics", status=2, match="name the daemon")
    hmcctl("--dir", tmp_path, "metrics", "--json", status=2, match="no JSON")
    for command in ("metrics", "forces"):
        hmcctl("--dir", tmp_path, command, "--last", 10001, status=2, match="from 1 to 10000")
    assert collect(tmp_path / "a.txt", "--dir", tmp_path) == collect() == 2
    assert collect(tmp_path / "absent" / "a.prom", "--dir", tmp_path) == 2


def test_the_collector_reports_a_daemon_that_hangs_or_is_dead(hmcd):
    daemon = hmcd.serve(quenched())
    (folder := hmcd.folder / "textfiles").mkdir()
    arguments = [file := folder / "run.prom", "--dir", daemon.dir]
    assert collect(*arguments) == 0 and parse(before := file.read_text())["up"] == 1
    assert file.stat().st_mode & 0o777 == 0o644
    assert collect(*arguments, "--typo") == 2 and file.read_text() == before
    for mishap in (lambda: os.kill(daemon.endpoint["pid"], signal.SIGSTOP), daemon.kill):
        file.unlink()
        mishap()
        assert collect(*arguments) == 1
        assert set(found := parse(file.read_text())) == DOWN and found["up"] == 0
    assert list(folder.iterdir()) == [file]
