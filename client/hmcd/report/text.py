"""Numbers as words, for the terminal and the page alike."""

from __future__ import annotations

import json
import math
from typing import Any

from .files import Json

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
    named += [(f"residual mass of {q}", p.get("residual_mass")) for q, p in report["pion"].items()]
    named += [(f"lowest eigenvalue of {q}", s["min"]) for q, s in report["spectrum"].items()]
    return [
        [label, with_error(e), with_error(e, "tau_int", "tau_int_error"), str(e["count"])]
        for label, e in named
        if e
    ]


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
            if report["weighted"]
            else f"The determinant has one sign in {known}, so the means are not weighted."
        )
    for stretch in report["stretches"][-1:]:
        lines.append(
            f"From {stretch['first']} on, {'manual' if stretch['manual'] else 'latest settings'}: "
            f"acceptance {plain(stretch['acceptance'], '.0%')}, "
            f"{plain(stretch['seconds_per_trajectory'])} s a trajectory, "
            f"{plain(stretch['seconds_per_accepted'])} s per accepted one"
            f"{''.join(f' ({hours})' for hours in hours_per_accepted(stretch))}."
        )
    return lines


def as_text(report: Json) -> list[str]:
    lines = [f"{report['name']} in {report['dir']}", *overview(report), ""]
    if rows := mean_rows(report):
        rows.insert(0, MEAN_HEADINGS)
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows] + [""]
    return lines + ([f"Warning: {w['message']}" for w in report["warnings"]] or ["No warnings."])


def as_json(report: Json) -> str:
    def strict(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: strict(item) for key, item in value.items()}
        if isinstance(value, list):
            return [strict(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(strict(report), allow_nan=False)
