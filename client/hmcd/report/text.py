"""Numbers as words, for the terminal and the page alike."""

from __future__ import annotations

import json
import math
from collections.abc import Container, Iterable
from typing import Any

from .files import Json
from .results import MEANINGS, kind_of

# The observables are shown in this order.
LABELS = {
    "plaquette": "plaquette",
    "dh": "dH",
    "exp_minus_dh": "exp(-dH)",
    "acceptance": "acceptance",
    "seconds": "seconds",
    "sign": "sign",
    "t0": "t0",
    "w0": "w0",
    "t2e": "t^2 E",
    "charge": "charge",
    "charge_squared": "charge^2",
}
HOURS = {"gpu_hours_per_accepted": "GPU-hours", "core_hours_per_accepted": "core-hours"}
MEAN_HEADINGS = ["observable", "mean", "tau_int (traj.)", "count"]
RESULT_HEADINGS = ["result", "value", "tau_int (traj.)", "count", "meaning"]


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


def plain(value: float, style: str = ".3g") -> str:
    return format(value, style) if math.isfinite(value) else "-"


def with_error(estimate: Json, value_key: str = "mean", error_key: str = "error") -> str:
    """Formats a value with two digits of its error."""
    value, error = estimate[value_key], estimate[error_key]
    if not 0 < error < math.inf:
        return plain(value, ".7g")
    decimals = 1 - math.floor(math.log10(error))
    if -4 <= decimals <= 9 and abs(value) < 1e9:
        return f"{value:.{max(decimals, 0)}f} +- {error:.{max(decimals, 0)}f}"
    digits = math.floor(math.log10(max(abs(value), error))) + decimals
    return f"{value:.{min(digits, 16)}e} +- {error:.1e}"


def mean_rows(report: Json) -> list[list[str]]:
    observables = report["observables"]
    named = [(label, observables.get(name)) for name, label in LABELS.items()]
    named += [(f"lowest eigenvalue of {q}", s["min"]) for q, s in report["spectrum"].items()]
    return [[label, with_error(found), *_statistics(found)] for label, found in named if found]


def _statistics(found: Json) -> list[str]:
    if "count" not in found:
        return ["-", "-"]
    return [with_error(found, "tau_int", "tau_int_error"), str(found["count"])]


def result_text(found: Json | None) -> str:
    return found.get("reason") or with_error(found) if found else "-"


def result_rows(part: Json, shown_elsewhere: Container[str] = ()) -> list[list[str]]:
    """Lists the results of one run, or of one point's replicas."""
    rows = []
    for name, found in part["results"].items():
        meaning, plateau = MEANINGS[kind_of(name)], part["plateaus"].get(name)
        if plateau and plateau["first"]:
            meaning += f", from slices {plateau['first']} to {plateau['last']}"
        if name not in shown_elsewhere:
            rows.append([name, result_text(found), *_statistics(found), meaning])
    return rows


def input_notes(inputs: Json, names: Iterable[str], flow_times: list[float | None]) -> list[str]:
    """States what the results with those names assume."""
    kinds, notes = set(map(kind_of, names)), []
    if "spacing_fm" in kinds:
        scale = "sqrt(t0)" if inputs["scale"] == "sqrt_t0" else inputs["scale"]
        notes.append(
            f"fm and MeV follow from {scale} = {inputs['fm']:g} fm ({inputs['source']}), whose own "
            "error is not included. All else is in lattice units."
        )
    if "pcac_mass" in kinds:
        notes.append(f"The PCAC mass is bare, with cA = {inputs['ca']:g}.")
    times = ["-" if time is None else f"{time:g}" for time in flow_times]
    if set(times) - {"-"}:
        which = times[0] if len(set(times)) == 1 else f"{', '.join(times)}, point by point"
        notes.append(f"t^2 E and the charge are at flow time {which}.")
    return notes


def run_notes(report: Json) -> list[str]:
    inputs = input_notes(report["inputs"], report["results"], [report["flow_time"]])
    return [*report["notes"], *inputs]


def weight_spread(spread: Json) -> str:
    """Says how a run or a set of replicas is reweighted."""
    quarks = " and ".join(spread["quarks"])
    if not spread["count"]:
        return f"There are no physical means without the weights of {quarks}."
    noise = f" The error of one log weight is about {spread['noise']:.2g}."
    return (
        f"Physical means are reweighted for {quarks}, over the {spread['count']} trajectories with "
        f"weights. Those range from {plain(spread['min'])} to {plain(spread['max'])} of their mean, "
        f"spread by {plain(spread['spread'], '.2g')} of it, and are worth "
        f"{plain(spread['effective_count'], '.0f')} equal ones."
    ) + noise * math.isfinite(spread["noise"])


def hours_per_accepted(part: Json) -> list[str]:
    """Formats the cost of the report or of a stretch, for each kind of machine that it ran on."""
    return [f"{part[key]:.3g} {unit}" for key, unit in HOURS.items() if math.isfinite(part[key])]


def overview(report: Json) -> list[str]:
    lines = []
    if parent := report["parent"]:
        name, trajectory, folder = (parent.get(key, "?") for key in ("name", "trajectory", "dir"))
        lines.append(f"Forked from {name} at trajectory {trajectory}, in {folder}.")
    if report["records"]:
        lines.append(
            f"Trajectories {report['first']} to {report['last']}; the means use the "
            f"{report['trajectories']} after the cut at {report['cut']} "
            f"(suggested cut: {report['suggested_cut']})."
        )
    if report["forced"]:
        lines.append(
            f"The decision was forced in {report['forced']} of those, which the acceptance, dH and "
            "exp(-dH) leave out."
        )
    if hours := hours_per_accepted(report):
        lines.append(f"An accepted trajectory costs {' or '.join(hours)}.")
    if sign := report["observables"].get("sign"):
        known = f"the {sign['count']} trajectories where it is known"
        lines.append(
            f"The determinant has both signs, so physical means are weighted by it, over {known}."
            if report["signed"]
            else f"The determinant has one sign in {known}, so the means are not weighted by it."
        )
    if report["reweighting"]:
        lines.append(weight_spread(report["reweighting"]))
    for stretch in report["stretches"][-1:]:
        lines.append(
            f"From {stretch['first']} on, {'manual' if stretch['manual'] else 'latest settings'}: "
            f"acceptance {plain(stretch['acceptance'], '.0%')}, "
            f"{plain(stretch['seconds_per_trajectory'])} s a trajectory, "
            f"{plain(stretch['seconds_per_accepted'])} s per accepted one"
            f"{''.join(f' ({hours})' for hours in hours_per_accepted(stretch))}."
        )
    return lines


def table_lines(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def aligned(headings: list[str], rows: list[list[str]]) -> list[str]:
    """Returns a table's lines and an empty one, or nothing if it has no rows."""
    return [*table_lines([headings, *rows]), ""] if rows else []


def warning_lines(report: Json) -> list[str]:
    return [f"Warning: {warning['message']}" for warning in report["warnings"]] or ["No warnings."]


def as_text(report: Json) -> list[str]:
    return [
        f"{report['name']} in {report['dir']}",
        *overview(report),
        "",
        *aligned(MEAN_HEADINGS, mean_rows(report)),
        *aligned(RESULT_HEADINGS, result_rows(report, LABELS)),
        *run_notes(report),
        *warning_lines(report),
    ]


def as_json(report: Json) -> str:
    def strict(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: strict(item) for key, item in value.items()}
        if isinstance(value, list):
            return [strict(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(strict(report), allow_nan=False)
