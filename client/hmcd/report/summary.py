"""The numbers of a report, as `--json` gives them. What is unknown is NaN until it is printed."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from ..analysis import Estimate, Floats, derived, gamma_method, thermalisation_cut
from . import flow
from .files import FORMAT_VERSION, Json
from .reading import TERM_KEYS, Run, Series
from .spikes import find_spikes

LARGEST_EXPONENT = 700  # exp overflows above 709
CURVE_POINTS = 51


def slow_series(run: Run) -> dict[str, Series]:
    """The observables by which thermalisation is judged."""
    return {"plaquette": run.chain.series("plaquette"), "t2e": run.at_latest_flow_time("t2e")}


def suggest_cut(run: Run) -> int:
    """The last trajectory to drop."""
    cut = warmup = max(run.last_warmup, run.first - 1, 0)
    candidates = [series.after(warmup) for series in slow_series(run).values()]
    # The shortest flow has the earliest measurements, even if later ones were made longer.
    for _, curves in flow.curves(run, warmup):
        candidates[1] = Series(curves.trajectories, curves.values[:, -1])
        break
    for series in filter(len, candidates):
        if dropped := thermalisation_cut(series.values):
            cut = max(cut, int(series.trajectories[dropped - 1]))
    return cut


def _in_trajectories(estimate: Estimate, series: Series) -> Json:
    span = float(series.trajectories[-1] - series.trajectories[0])
    spacing = span / (len(series) - 1) if span else math.nan
    return {
        "mean": estimate.mean,
        "error": estimate.error,
        "error_of_error": estimate.error_of_error,
        "tau_int": estimate.tau_int * spacing,
        "tau_int_error": estimate.tau_int_error * spacing,
        "window": estimate.window,
        "count": estimate.count,
        "spacing": spacing,
    }


def _estimates(named: dict[str, Series], cut: int) -> Json:
    used = {name: series.after(cut) for name, series in named.items()}
    return {
        name: _in_trajectories(gamma_method(series.values), series)
        for name, series in used.items()
        if len(series)
    }


def _columns(rows: Floats) -> Json:
    estimates = [gamma_method(column) for column in rows.T]
    return {"mean": [e.mean for e in estimates], "error": [e.error for e in estimates]}


def _observables(run: Run, cut: int) -> Json:
    dh, charge = run.chain.series("dh"), run.at_latest_flow_time("charge")
    named = {
        "plaquette": run.chain.series("plaquette"),
        "dh": dh,
        "exp_minus_dh": Series(dh.trajectories, np.exp(np.minimum(-dh.values, LARGEST_EXPONENT))),
        "acceptance": run.chain.series("accepted"),
        "seconds": run.chain.series("seconds"),
        "t2e": run.at_latest_flow_time("t2e"),
        "charge": charge,
        "charge_squared": Series(charge.trajectories, np.nan_to_num(charge.values**2)),
    }
    return _estimates(named, cut)


def _flow(run: Run, cut: int) -> tuple[Json, Json | None]:
    """The scales that the mean curve reaches, and that curve."""
    scales: Json = {}
    curve = None
    for times, curves in flow.curves(run, cut):
        for name, scale in flow.SCALES.items():
            if name not in scales and math.isfinite(scale(times, curves.values.mean(axis=0))):
                estimate = derived(partial(scale, times), curves.values)
                scales[name] = _in_trajectories(estimate, curves)
        shown = np.unique(np.linspace(0, len(times) - 1, CURVE_POINTS).round().astype(int))
        curve = {"t": times[shown].tolist(), **_columns(curves.values[:, shown])}
        curve["count"] = len(curves)
        if len(scales) == len(flow.SCALES):
            break
    return scales, curve


def _pions(run: Run, cut: int) -> Json:
    pions: Json = {}
    for quark, rows in run.correlators.items():
        if len(used := rows.series().after(cut)):
            pions[quark] = {"correlator": {**_columns(used.values), "count": len(used)}}
    for quark, rows in run.walls.items():
        if len(used := rows.series().after(cut)):
            both = used.values.reshape(len(used), 2, -1)
            slices = both.shape[2]
            sums = both[:, :, math.ceil(slices / 4) : 3 * slices // 4 + 1].sum(axis=2)
            mass = derived(lambda means: float(means[0] / means[1]), sums)
            pions[quark]["residual_mass"] = _in_trajectories(mass, used)
    return pions


def _cost(accepted: Floats, seconds: Floats) -> Json:
    acceptance = float(accepted.mean()) if len(accepted) else math.nan
    timed = seconds[~np.isnan(seconds)]
    pace = float(timed.mean()) if len(timed) else math.nan
    return {
        "trajectories": len(accepted),
        "acceptance": acceptance,
        "seconds_per_trajectory": pace,
        "seconds_per_accepted": pace / acceptance if acceptance else math.nan,
    }


def _stretches(run: Run, used: dict[str, Floats]) -> list[Json]:
    """Each run of equal settings. Manual trajectories do not follow theirs, and so stand apart."""
    changes = np.flatnonzero((np.diff(used["settings"]) != 0) | (np.diff(used["manual"]) != 0))
    edges = [0, *(changes + 1), len(used["trajectory"])]
    return [
        {
            "first": int(used["trajectory"][start]),
            "last": int(used["trajectory"][end - 1]),
            **_cost(used["accepted"][start:end], used["seconds"][start:end]),
            "manual": bool(used["manual"][start]),
            "settings": run.settings[int(used["settings"][start])],
        }
        for start, end in zip(edges, edges[1:])
        if start < end
    ]


def summarise(run: Run, chosen_cut: int | None) -> Json:
    suggested = suggest_cut(run)
    cut = suggested if chosen_cut is None else max(chosen_cut, run.last_warmup)
    kept = run.chain.column("trajectory") > cut
    used = {name: run.chain.column(name)[kept] for name in run.chain.columns}
    scales, curve = _flow(run, cut)

    def present(named: Json) -> Json:
        return {name: estimates for name, estimates in named.items() if estimates}

    terms = {
        name: _estimates({key: table.series(key) for key in TERM_KEYS}, cut)
        for name, table in run.terms.items()
    }
    spectra = {
        quark: _estimates({end: table.series(end) for end in ("min", "max")}, cut)
        for quark, table in run.spectra.items()
    }
    return {
        "format_version": FORMAT_VERSION,
        "name": run.name,
        "dir": str(run.directory.resolve()),
        "ensemble": run.ensemble,
        "parent": run.ensemble.get("parent"),
        "records": len(kept),
        "first": run.first if len(kept) else None,
        "last": run.last if len(kept) else None,
        "cut": cut,
        "suggested_cut": suggested,
        **_cost(used["accepted"], used["seconds"]),
        "observables": {**_observables(run, cut), **scales},
        "terms": present(terms),
        "phases": _estimates({name: t.series("seconds") for name, t in run.phases.items()}, cut),
        "stretches": _stretches(run, used),
        "flow_time": float(run.flow.column("time")[-1]) if run.energies else None,
        "t2e_curve": curve,
        "pion": _pions(run, cut),
        "spectrum": present(spectra),
        "spikes": find_spikes(run),
        "failures": run.failures,
    }
