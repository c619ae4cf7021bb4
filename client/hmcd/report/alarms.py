"""The warnings. Each check yields its messages, and its name is their `kind`."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ..analysis import FEWEST_SAMPLES, Floats, drift
from .files import Json
from .flow import CHARGE, at_time
from .reading import Run
from .results import kind_of
from .summary import slow_series
from .text import LABELS, with_error
from .weights import known_log_weights, known_signs

EXP_SIGMAS, EXP_FEWEST = 4, 20
DRIFT_SIGMAS = 3.5
SIGN_SIGMAS = 3
UNLIKELY = 1e-4
LOW_ACCEPTANCE = 0.5
FROZEN_SHARE = 0.9
FEWEST_TAUS = 50
FEWEST_SIGN_CHANGES = 10
LEAST_EFFECTIVE_SHARE = 0.5
SLOW_OBSERVABLES = ("plaquette", "t2e", "t0", "w0", "charge", "charge_squared")
SLOW_RESULTS = ("pion_mass", "pcac_mass", "condensate", "polyakov_loop")


def _is_far_from(value: float, estimate: Json, sigmas: float) -> bool:
    error = estimate["error"] + estimate["error_of_error"]
    return bool(abs(estimate["mean"] - value) > sigmas * error)


def faulty_hardware(run: Run, report: Json) -> Iterator[str]:
    if faults := run.hardware_faults:
        count = f" That is the latest of {len(faults)} findings." * (len(faults) > 1)
        yield f"{faults[-1]}.{count} Other trajectories from those nodes may be wrong too."


def no_data(run: Run, report: Json) -> Iterator[str]:
    if not report["records"]:
        yield "There are no trajectories yet."
    elif run.last_warmup == run.last:
        yield "All trajectories so far are warm-up, so there are no means."
    elif not report["trajectories"]:
        yield f"The cut leaves nothing: the last trajectory is {run.last}."


def forced_decisions(run: Run, report: Json) -> Iterator[str]:
    if forced := report["forced_decisions"]:
        first, last = forced["first"], forced["last"]
        where = f"trajectory {first}" if first == last else f"trajectories {first} to {last}"
        effect = (
            f"Physical means include {report['forced']} of them, and may be biased."
            if report["forced"]
            else "The cut drops them all."
        )
        yield (
            f"Decisions were forced in {where}: {forced['accept']} to accept and "
            f"{forced['reject']} to reject. The chain is not exact there. {effect}"
        )


def exp_minus_dh(run: Run, report: Json) -> Iterator[str]:
    dh = run.judged("dh").after(report["cut"])
    if not len(dh):
        return
    estimate, lowest = report["observables"]["exp_minus_dh"], int(dh.values.argmin())
    advice = (
        "The chain may not be thermalised, the steps too coarse, or the solves too loose to be "
        "reversible."
    )
    # One huge value inflates the error as much as the mean, and would pass the second test.
    # But <exp(-dH)> = 1 bounds the probability of dH < -x by exp(-x).
    if dh.values[lowest] < math.log(UNLIKELY / len(dh)):
        yield (
            f"<exp(-dH)> is off 1: dH was {dh.values[lowest]:.3g} in trajectory "
            f"{dh.trajectories[lowest]:.0f}, too far below 0 for a chain in equilibrium. {advice}"
        )
    elif len(dh) >= EXP_FEWEST and _is_far_from(1, estimate, EXP_SIGMAS):
        yield f"<exp(-dH)> is {with_error(estimate)}, and should be 1. {advice}"


def sign_problem(run: Run, report: Json) -> Iterator[str]:
    if report["signed"] and not _is_far_from(0, sign := report["observables"]["sign"], SIGN_SIGMAS):
        yield (
            f"The mean sign of the determinant is {with_error(sign)}, which may be 0. Weighted "
            "means divide by it, so neither they nor their errors can be trusted."
        )


def frozen_sign(run: Run, report: Json) -> Iterator[str]:
    """The determinant's zeros repel the chain, so its sign can freeze as topology does."""
    weights = known_signs(run).after(report["cut"]).values
    changes = int(np.count_nonzero(np.diff(weights)))
    if np.any(weights < 0) and changes < FEWEST_SIGN_CHANGES:
        yield (
            f"The determinant is negative in {np.sum(weights < 0)} of {len(weights)} measurements, "
            f"and its sign changes only {changes} time{'s' * (changes != 1)}. The chain has not "
            "sampled both signs in their proportion, so means and errors cannot be trusted."
        )


def _saved_or_measured(run: Run, cut: int) -> Floats:
    used = run.chain.series("dh").after(cut).trajectories
    saved = used[used % run.save_every == 0] if run.save_every else []
    wanted: Floats = np.intersect1d(used, np.union1d(run.measured, saved))
    return wanted


def missing_signs(run: Run, report: Json) -> Iterator[str]:
    if not run.signs.quarks or not report["trajectories"]:
        return
    known = known_signs(run).after(report["cut"]).trajectories
    measured = _saved_or_measured(run, report["cut"])
    lacking = len(np.setdiff1d(measured, known))
    subject = f"The determinant of {' or '.join(run.signs.quarks)} may be negative"
    advice = 'To measure it, add "measure": {"sign": {"every": 10}} to the ensemble.'
    if not len(known):
        yield (
            f"{subject}, and its sign is known for no trajectory after the cut. The means take it "
            f"as positive. {advice}"
        )
    elif 2 * lacking > len(measured):
        effect = "leave those out" if report["signed"] else "assume that it never changes"
        yield (
            f"{subject}, and its sign is unknown for {lacking} of the {len(measured)} saved or "
            f"measured trajectories after the cut. The means {effect}. {advice}"
        )


def missing_weights(run: Run, report: Json) -> Iterator[str]:
    if not report["reweighting"] or not report["trajectories"]:
        return
    measured = _saved_or_measured(run, report["cut"])
    lacking = len(np.setdiff1d(measured, known_log_weights(run).trajectories))
    subject = f"The chain needs the weights of {' and '.join(run.reweighting.quarks)}"
    advice = 'To measure them, add "measure": {"reweighting": {"every": 10}} to the ensemble.'
    if not report["reweighting"]["count"]:
        yield f"{subject}, and no trajectory after the cut has them all. {advice}"
    elif 2 * lacking > len(measured):
        yield (
            f"{subject}, and {lacking} of the {len(measured)} saved or measured trajectories after "
            f"the cut lack them. The means leave those out. {advice}"
        )


def uneven_weights(run: Run, report: Json) -> Iterator[str]:
    spread = report["reweighting"]
    if spread and spread["effective_count"] < LEAST_EFFECTIVE_SHARE * spread["count"]:
        yield (
            f"The {spread['count']} weights are worth only {spread['effective_count']:.1f} equal "
            "ones, so a few trajectories decide the means, and errors may be too small. Take more "
            "sources for the reweighting, a smaller regulator or a better rational."
        )


def low_acceptance(run: Run, report: Json) -> Iterator[str]:
    for part in (report, *filter(None, [report["latest_settings"]])):
        judged = part["trajectories"] - part.get("forced", 0)
        if judged >= FEWEST_SAMPLES and part["acceptance"] < LOW_ACCEPTANCE:
            which = "judged " * (judged < part["trajectories"]) + "trajectories "
            which += "used" if part is report else "with the latest settings"
            yield (
                f"Only {part['acceptance']:.0%} of the {judged} {which} were accepted. "
                "Take more steps."
            )
            return


def force_spikes(run: Run, report: Json) -> Iterator[str]:
    spikes = [spike for spike in report["spikes"] if spike["trajectory"] > run.last_warmup]
    if spikes:
        worst = max(spikes, key=lambda spike: spike["ratio"])
        what = "|dH|" if worst["term"] is None else f"the force of {worst['term']}"
        count = "One spike" if len(spikes) == 1 else f"{len(spikes)} spikes. The worst"
        yield (
            f"{count}: in trajectory {worst['trajectory']}, {what} reached {worst['size']:.3g}, "
            f"{worst['ratio']:.3g} times the usual. To see where, use \"hmcctl replay "
            f"{worst['trajectory']}\"."
        )


def frozen_topology(run: Run, report: Json) -> Iterator[str]:
    charges = at_time(report["flow_time"], CHARGE, run).after(report["cut"]).values
    if len(charges) < FEWEST_SAMPLES:
        return
    late = charges[-max(FEWEST_SAMPLES, len(charges) // 2) :]
    usual = float(np.median(late))
    staying = int(np.sum(np.abs(late - usual) < 0.5))
    if staying > FROZEN_SHARE * len(late):
        finding = f"in {staying} of the last {len(late)} measurements"
        if abs(usual) < 0.5:
            yield (
                f"The topological charge is 0 {finding}. In a small box or with light quarks that "
                "is physical, since other sectors are rare. Otherwise topology is frozen."
            )
        else:
            yield (
                f"Topology is frozen: the charge is near {usual:.1f} {finding}. Means hold for "
                "that sector only, and their errors do not show it."
            )


def short_chain(run: Run, report: Json) -> Iterator[str]:
    slow = (*SLOW_OBSERVABLES, "sign") if report["signed"] else SLOW_OBSERVABLES
    estimates = {LABELS[k]: found for k, found in report["observables"].items() if k in slow}
    estimates |= {k: found for k, found in report["results"].items() if kind_of(k) in SLOW_RESULTS}
    lengths = {k: found["length_in_taus"] for k, found in estimates.items() if "count" in found}
    few = [name for name in lengths if estimates[name]["count"] < FEWEST_TAUS / 2]
    short = [name for name in lengths if lengths[name] < FEWEST_TAUS and name not in few]
    if few:
        yield f"With fewer than {FEWEST_TAUS // 2} values, errors are rough for: {', '.join(few)}."
    if short:
        spans = ", ".join(f"{name} ({lengths[name]:.0f})" for name in short)
        yield (
            f"The chain is shorter than {FEWEST_TAUS} autocorrelation times, so errors may be too "
            f"small, for: {spans}."
        )


def drifting(run: Run, report: Json) -> Iterator[str]:
    for name, series in slow_series(run, report["flow_time"]).items():
        used = series.after(report["cut"])
        if len(used) and abs(slope := drift(used.values, used.trajectories)) > DRIFT_SIGMAS:
            yield (
                f"After the cut, {LABELS[name]} still {'rises' if slope > 0 else 'falls'}. The "
                "chain is not thermalised, and its means are biased."
            )


def early_cut(run: Run, report: Json) -> Iterator[str]:
    suggested = report["suggested_cut"]
    if max(report["cut"], run.first - 1) < suggested:
        yield f"The means include trajectories before the chain had settled, at about {suggested}."


def failed_measurements(run: Run, report: Json) -> Iterator[str]:
    if run.failures:
        latest, count = run.failures[-1], len(run.failures)
        yield (
            f"{count} measurement{'s' * (count > 1)} failed, and means lack those configurations. "
            f"The latest is the {latest['what']} in trajectory {latest['trajectory']}: "
            f"{latest['message']}"
        )


CHECKS = (
    faulty_hardware,
    no_data,
    forced_decisions,
    exp_minus_dh,
    sign_problem,
    frozen_sign,
    missing_signs,
    missing_weights,
    uneven_weights,
    frozen_topology,
    force_spikes,
    low_acceptance,
    drifting,
    early_cut,
    short_chain,
    failed_measurements,
)


def find_warnings(run: Run, report: Json) -> list[Json]:
    return [
        {"kind": check.__name__, "message": message}
        for check in CHECKS
        for message in check(run, report)
    ]
