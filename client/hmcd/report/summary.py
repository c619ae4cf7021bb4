"""The numbers of a report, as `--json` gives them. What is unknown is NaN until it is printed."""

from __future__ import annotations

import json
import math
import os
import subprocess
from functools import partial

import numpy as np

from .._via import find_hmcctl
from ..analysis import thermalisation_cut
from . import flow
from .estimates import column_estimates, estimate, estimates, without_empty
from .files import FORMAT_VERSION, Json
from .reading import Run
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


def slow_series(run: Run) -> dict[str, Series]:
    """Returns the observables by which thermalisation is judged."""
    return {"plaquette": run.chain.series("plaquette"), "t2e": run.at_latest_flow_time("t2e")}


def suggest_cut(run: Run) -> int:
    """Returns the last trajectory to drop."""
    cut = warmup = max(run.last_warmup, run.first - 1, 0)
    candidates = [series.after(warmup) for series in slow_series(run).values()]
    # The shortest flow has the earliest measurements, even if later ones were made longer.
    for _, curves in flow.curves(run, warmup):
        candidates[1] = Series(curves.trajectories, curves.values[:, -1])
        break
    for series in filter(len, candidates):
        if dropped := thermalisation_cut(series.values, series.trajectories):
            cut = max(cut, int(series.trajectories[dropped - 1]))
    return cut


def _observables(run: Run, sample: Sample) -> Json:
    dh, charge = run.judged("dh").after(sample.cut), run.at_latest_flow_time("charge")
    exp_minus_dh = Series(dh.trajectories, np.exp(np.minimum(-dh.values, LARGEST_EXPONENT)))
    named = {
        "plaquette": sample.of(run.chain.series("plaquette")),
        "dh": dh,
        "exp_minus_dh": exp_minus_dh,
        "acceptance": run.judged("accepted").after(sample.cut),
        "seconds": run.chain.series("seconds").after(sample.cut),
        "sign": sample.weights,
        "t2e": sample.of(run.at_latest_flow_time("t2e")),
        "charge": sample.of(charge),
        "charge_squared": sample.of(Series(charge.trajectories, np.nan_to_num(charge.values**2))),
    }
    return estimates(named)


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


def _flow(run: Run, sample: Sample) -> tuple[Json, Json | None]:
    """Returns the scales that the mean curve of t^2 E reaches, and that curve."""
    scales: Json = {}
    curve = None
    for times, measured in flow.curves(run, sample.cut):
        if not len(curves := sample.of(measured)):
            continue
        mean = curves.values.mean(axis=0)
        if np.isnan(mean).any():  # the weights cancel, and a scale within reach is unknown
            mean = measured.values.mean(axis=0)
        for name, scale in flow.SCALES.items():
            if name not in scales and math.isfinite(scale(times, mean)):
                scales[name] = estimate(curves, partial(scale, times))
        shown = np.unique(np.linspace(0, len(times) - 1, CURVE_POINTS).round().astype(int))
        points = Series(curves.trajectories, curves.values[:, shown])
        curve = {"t": times[shown].tolist(), **column_estimates(points)}
        if len(scales) == len(flow.SCALES):
            break
    return scales, curve


def _pions(run: Run, sample: Sample) -> Json:
    pions: Json = {}
    for quark, rows in run.correlators.items():
        if len(used := sample.of(rows.series())):
            pions[quark] = {"correlator": column_estimates(used)}
    for quark, rows in run.walls.items():
        if len(used := sample.of(rows.series())):
            both = used.values.reshape(len(used), 2, -1)
            slices = both.shape[2]
            sums = both[:, :, math.ceil(slices / 4) : 3 * slices // 4 + 1].sum(axis=2)
            pions[quark]["residual_mass"] = estimate(
                Series(used.trajectories, sums), lambda means: float(means[0] / means[1])
            )
    return pions


def summarise(run: Run, chosen_cut: int | None) -> Json:
    suggested = suggest_cut(run)
    cut = suggested if chosen_cut is None else max(chosen_cut, run.last_warmup)
    sample, stretches = Sample(run, cut), Stretches(run, cut)
    records = len(run.chain.column("trajectory"))
    scales, curve = _flow(run, sample)
    spectra = {
        quark: estimates({end: sample.of(table.series(end)) for end in ("min", "max")})
        for quark, table in run.spectra.items()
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
        "weighted": sample.is_weighted,
        "observables": {**_observables(run, sample), **scales},
        "latest_settings": stretches.latest_settings(),
        "terms": stretches.terms(),
        "phases": estimates(
            {name: t.series("seconds").after(cut) for name, t in run.phases.items()}
        ),
        "stretches": stretches.as_json(),
        "flow_time": float(run.flow.column("time")[-1]) if run.energies else None,
        "t2e_curve": curve,
        "pion": _pions(run, sample),
        "spectrum": without_empty(spectra),
        "spikes": find_spikes(run),
        "failures": run.failures,
    }
