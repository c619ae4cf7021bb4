"""The numbers of a report, as `--json` gives them. What is unknown is NaN until it is printed."""

from __future__ import annotations

import json
import math
import os
import subprocess
from dataclasses import asdict
from functools import partial

import numpy as np

from .._via import find_hmcctl
from ..analysis import Floats, thermalisation_cut
from . import flow
from .estimates import estimates, without_empty
from .files import FORMAT_VERSION, Json
from .quantity import Quantity
from .reading import Run
from .results import DEFAULT_INPUTS, Inputs, Results
from .series import Series
from .stretches import Stretches, cost
from .weights import Sample

LARGEST_EXPONENT = 700  # exp overflows above 709
CURVE_POINTS = 51


def find_spikes(run: Run) -> list[Json]:
    """Asks `hmcctl spikes`, so that the report and the daemon share one rule.

    There is at most one spike for each trajectory. That of dH has None as its `term`.
    """
    hmcctl = os.environ.get("HMCCTL") or find_hmcctl()  # `hmcctl report` names itself there
    try:
        done = subprocess.run([hmcctl, "spikes", run.directory.absolute()], capture_output=True)
    except OSError as error:
        raise RuntimeError(f"cannot run {hmcctl} to find the spikes: {error.strerror}") from error
    if done.returncode != 0:
        cause = done.stderr.decode(errors="replace").strip().removeprefix("hmcctl: error: ")
        raise RuntimeError(f"cannot find the spikes: {cause or f'exit status {done.returncode}'}")
    # A live run may have grown since it was read.
    spikes = map(json.loads, done.stdout.splitlines())
    return [spike for spike in spikes if spike["trajectory"] <= run.last]


def slow_series(run: Run, flow_time: float | None) -> dict[str, Series]:
    """Returns the observables by which thermalisation is judged."""
    t2e = flow.at_time(flow_time, flow.T2E, run)
    return {"plaquette": run.chain.series("plaquette"), "t2e": t2e}


def suggest_cut(run: Run) -> int:
    """Returns the last trajectory to drop."""
    cut = warmup = max(run.last_warmup, run.first - 1, 0)
    candidates = run.chain.series("plaquette").after(warmup), flow.at_shortest_end(run, warmup)
    for series in filter(len, candidates):
        if dropped := thermalisation_cut(series.values, series.trajectories):
            cut = max(cut, int(series.trajectories[dropped - 1]))
    return cut


def _estimated(named: dict[str, Quantity | None]) -> Json:
    return {name: quantity.estimate() for name, quantity in named.items() if quantity}


def _observables(run: Run, results: Results) -> Json:
    sample, time = results.sample, results.flow_time
    dh = run.judged("dh").after(cut := sample.cuts[run])
    plain = {
        "dh": dh,
        "exp_minus_dh": dh.map(lambda values: np.exp(np.minimum(-values, LARGEST_EXPONENT))),
        "acceptance": run.judged("accepted").after(cut),
        "seconds": run.chain.series("seconds").after(cut),
        "sign": sample.signs[run],
    }
    physical = {
        **{name: results.known.get(name) for name in ("plaquette", *flow.SCALES)},
        "t2e": sample.mean(partial(flow.at_time, time, flow.T2E)),
        "charge": sample.mean(partial(flow.at_time, time, flow.CHARGE)),
        "charge_squared": sample.mean(partial(flow.charge_squared, time)),
    }
    return {**_estimated(physical), **estimates(plain)}


def _forced_decisions(run: Run) -> Json | None:
    """Counts the forced decisions after the warm-up, since earlier ones do no harm."""
    if not len(forced := run.forced("accepted").after(run.last_warmup)):
        return None
    return {
        "accept": int(forced.values.sum()),
        "reject": int((1 - forced.values).sum()),
        "first": int(forced.trajectories[0]),
        "last": int(forced.trajectories[-1]),
    }


def _t2e_curve(results: Results) -> Json | None:
    if not results.t2e_curve:
        return None
    times, t2e = results.t2e_curve
    shown = np.unique(np.linspace(0, len(times) - 1, CURVE_POINTS).round().astype(int))
    return {"t": times[shown].tolist(), **t2e[shown].estimates()}


def _middle_half(slices: Floats) -> Floats:
    return np.asarray(slices[math.ceil(len(slices) / 4) : 3 * len(slices) // 4 + 1].sum(axis=0))


def _pions(sample: Sample) -> Json:
    pions: Json = {}
    for quark in sample.quarks("pion"):
        if correlator := sample.measured("pion", quark, "correlator"):
            pions[quark] = {"correlator": correlator.estimates()}
        if pair := sample.measured("pion", quark, "axial"):
            pions[quark]["axial"] = pair[0].estimates()
        if pair := sample.measured("pion", quark, "midpoint"):
            midpoint, pion = (pair[row].linear(_middle_half) for row in (0, 1))
            pions[quark]["residual_mass"] = (midpoint / pion).estimate()
    return pions


def summarise(run: Run, chosen_cut: int | None, inputs: Inputs = DEFAULT_INPUTS) -> Json:
    suggested = suggest_cut(run)
    cut = suggested if chosen_cut is None else max(chosen_cut, run.last_warmup)
    sample, stretches = Sample({run: cut}), Stretches(run, cut)
    records = len(run.chain.column("trajectory"))
    results = Results(sample, inputs)
    spectra = {
        quark: _estimated({end: sample.measured("spectrum", quark, end) for end in ("min", "max")})
        for quark in sample.quarks("spectrum")
    }
    return {
        "format_version": FORMAT_VERSION,
        "name": run.name,
        "dir": str(run.directory.resolve()),
        "ensemble": run.ensemble,
        "parent": run.ensemble.get("parent"),
        "records": records,
        "first": run.first if records else None,
        "last": run.last if records else None,
        "cut": cut,
        "suggested_cut": suggested,
        **cost(run, stretches.rows),
        "forced_decisions": _forced_decisions(run),
        "observables": _observables(run, results),
        "latest_settings": stretches.latest_settings(),
        "terms": stretches.terms(),
        "phases": estimates(
            {name: t.series("seconds").after(cut) for name, t in run.phases.items()}
        ),
        "stretches": stretches.as_json(),
        "inputs": asdict(inputs),
        **results.as_json(),
        "t2e_curve": _t2e_curve(results),
        "pion": _pions(sample),
        "spectrum": without_empty(spectra),
        "spikes": find_spikes(run),
        "failures": run.failures,
    }
