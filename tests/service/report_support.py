"""Synthetic chains of known statistics, run directories made of them, and a browser."""

import contextlib
import json
import os
import select
import signal
import subprocess

import numpy as np
import pytest
import python_support  # noqa: F401  (puts the package on the path)
from harness import BIN, TIMEOUT

# isort: split
from hmcd.report.alarms import find_warnings
from hmcd.report.page import as_html
from hmcd.report.plots import draw_plots
from hmcd.report.reading import Run
from hmcd.report.summary import summarise
from hmcd.report.text import as_json

os.environ["HMCCTL"] = str(BIN / "hmcctl")  # the report asks it for the spikes

PHASES = {"solver": 0.6, "gauge_force": 0.3, "drift": 0.1}
SETTINGS = {"quarks": [{"name": "light", "hasenbusch": []}], "trajectory": {"length": 1.0}}


def ar1(rng, tau_int, shape):
    """Returns AR(1) series along the last axis, with mean 0, variance 1 and Gamma(t) = a^t."""
    a = (2 * tau_int - 1) / (2 * tau_int + 1)
    series = rng.standard_normal(shape)
    series[..., 1:] *= np.sqrt(1 - a * a)
    # x[i] += a x[i - 1] for every i in turn, in log2(n) passes.
    for lag in 2 ** np.arange(series.shape[-1].bit_length()):
        series[..., lag:] += a**lag * series[..., :-lag]
    return series


def column(estimates, name):
    return np.array([getattr(estimate, name) for estimate in estimates])


def coverage(estimates, truth, sigmas=1):
    return np.mean(abs(column(estimates, "mean") - truth) < sigmas * column(estimates, "error"))


def healthy_history(rng, count, first=1, tau_int=2, mean_dh=0.1):
    plaquettes = 0.6 + 0.002 * ar1(rng, tau_int, count)
    dhs = rng.normal(mean_dh, np.sqrt(2 * mean_dh), count)  # which makes <exp(-dH)> = 1
    accepted = rng.random(count) < np.exp(-dhs)
    noise = 1 + 0.05 * rng.standard_normal(count)
    return [
        {
            "format_version": 1,
            "trajectory": first + i,
            "dh": dhs[i],
            "accepted": bool(accepted[i]),
            "warmup": False,
            "manual": False,
            "plaquette": plaquettes[i],
            "seconds": 2.0,
            "terms": {
                "gauge": term(8 * noise[i], iterations=0),
                "light.0": term(2 * noise[i], iterations=int(500 * noise[i])),
            },
            "phases": {name: {"seconds": 2 * share} for name, share in PHASES.items()},
            "settings": SETTINGS,
        }
        for i in range(count)
    ]


def term(force, iterations=0, **more):
    sizes = {"l1_max": 1.2 * force, "l2_max": force, "rms_mean": force / 2}
    return {"count": 5, **sizes, "iterations": iterations, "seconds": 1.0, **more}


def flow(slope, charge, eps=0.1, steps=30):
    """Returns a flow with t^2 E = slope t, so that t0 = w0^2 = 0.3 / slope."""
    times = eps * np.arange(steps + 1)
    result = {
        "eps": eps,
        "steps": steps,
        "t": times.tolist(),
        "energy": [3.0, *(slope / times[1:])],
        "charge": (charge * times / times[-1]).tolist(),
    }
    if slope * times[-1] >= 0.3:
        result.update(t0=0.3 / slope, w0=np.sqrt(0.3 / slope))
    return result


def flow_records(trajectories, slopes, charges, **options):
    return [
        {"format_version": 1, "trajectory": trajectory, "flow": flow(slope, charge, **options)}
        for trajectory, slope, charge in zip(trajectories, slopes, charges)
    ]


def healthy_flows(rng, trajectories, **options):
    count = len(trajectories)
    slopes = 0.15 * (1 + 0.05 * ar1(rng, 1, count))
    return flow_records(trajectories, slopes, np.round(2 * ar1(rng, 1, count)), **options)


def write_run(folder, history, measurements=(), **ensemble):
    folder.mkdir(exist_ok=True)
    ensemble = {"name": "synthetic", "lattice": [8, 8, 8, 8], "seed": "1", **ensemble}
    (folder / "checkpoint.json").write_text(json.dumps({"format_version": 1, "ensemble": ensemble}))
    (folder / "measurements.jsonl").unlink(missing_ok=True)
    for name, records in (("history.jsonl", history), ("measurements.jsonl", measurements)):
        if records or name == "history.jsonl":
            (folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder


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


class Browser(contextlib.AbstractContextManager):
    """One page of a headless Chromium, driven by the DevTools protocol over a pair of pipes."""

    def __init__(self, program, profile):
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe"]
        flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags]
            + [f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self.unread, self.events, self.session = b"", [], {}

    def __exit__(self, *exception):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "timed out"
            assert (data := self.process.stdout.read(1 << 16)), "the browser has gone"
            self.unread += data
        text, self.unread = self.unread.split(b"\0", 1)
        if "method" in (message := json.loads(text)):
            self.events.append(message)
        return message

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        assert "result" in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, file):
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Page.navigate", url=file.as_uri())
        while not self.evaluate(
            "location.protocol == 'file:' && document.readyState == 'complete'"
        ):
            self.receive()

    def resize(self, width):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def evaluate(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"]["value"]
