"""The words and tables of a report on several runs, for the terminal and the page alike."""

from __future__ import annotations

import json
from collections.abc import Iterator

from .files import Json
from .results import result_names
from .text import (
    RESULT_HEADINGS,
    aligned,
    input_notes,
    plain,
    result_rows,
    result_text,
    warning_lines,
    weight_spread,
    with_error,
)

RUN_HEADINGS = ["run", "trajectories", "cut", "used", "acceptance", "plaquette"]
AGREEMENT_HEADINGS = ["result", "replicas", "chi^2", "probability"]
MOST_COLUMNS = 5  # of results in one table of a scan
CURVES = {1: "a line", 2: "a parabola"}


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _values(report: Json, point: Json) -> list[str]:
    values = [point["parameters"].get(key) for key in report["varied"]]
    return [f"{value:.9g}" if type(value) is float else json.dumps(value) for value in values]


def point_label(report: Json, point: Json) -> str:
    return ", ".join(map(" = ".join, zip(report["varied"], _values(report, point))))


def location(found: Json) -> str:
    """Says where a target or a peak lies, or why that is unknown."""
    name = found["name"]
    subject = f"{name} = {found['goal']:g}" if "goal" in found else f"the peak of {name}"
    if "refusal" in found:
        return f"cannot locate {subject}: {found['refusal']}"
    keys = [word.partition("=")[0] for word in found["arguments"].split()]
    place = " and ".join(f"{k} = {with_error(found['parameters'][k], 'value')}" for k in keys)
    if "goal" not in found:
        return f"{subject} is at {place}"
    how = "EXTRAPOLATED beyond the scan" if found["extrapolated"] else "interpolated"
    curve = (
        f"{CURVES[found['degree']]} through {len(found['points'])} points of {found['variable']}"
    )
    return f"{subject} at {place}, {how} by {curve}"


def findings(report: Json) -> list[str]:
    asked = [("Target", report["target"]), ("Peak", report["peak"])]
    peaks = [("Peak", peak) for peak in report["peaks"].values() if peak != report["peak"]]
    return [f"{title}: {location(found)}." for title, found in [*asked, *peaks] if found]


def overview(report: Json) -> Iterator[str]:
    points = report["points"]
    runs = _count(sum(len(point["runs"]) for point in points), "run")
    if report["parameter"]:
        yield f"A scan of {' and '.join(report['varied'])}: {runs} at {len(points)} points."
    elif len(points) == 1:
        yield f"{runs} of one action, combined as replicas."
    else:
        yield f"{runs} of {len(points)} actions. Nothing is interpolated, as {report['obstacle']}."
    yield from (f"Left out {run['dir']}: {run['reason']}." for run in report["skipped"])
    for name, operator in report["valence_quarks"].items():
        yield f"The valence quark {name} is {json.dumps(operator)}."
    if any(point["signed"] for point in points):
        yield "Where the determinant has both signs, physical means are weighted by it."
    for point in (point for point in points if point["reweighting"]):
        yield ": ".join(
            filter(None, [point_label(report, point), weight_spread(point["reweighting"])])
        )
    tests = [test["probability"] for point in points for test in point["agreement"].values()]
    if tests:
        yield (
            f"In {_count(len(tests), 'comparison')} between replicas, the lowest probability is "
            f"{min(tests):.2g}."
        )


def run_table(report: Json) -> tuple[list[str], list[list[str]]]:
    rows = [
        [
            run["name"],
            f"{run['first']} to {run['last']}",
            str(run["cut"]),
            str(run["trajectories"]),
            plain(run["acceptance"], ".0%"),
            result_text(run["plaquette"]),
            *_values(report, point),
        ]
        for point in report["points"]
        for run in point["runs"]
    ]
    return [*RUN_HEADINGS, *report["varied"]], rows


def result_tables(report: Json) -> Iterator[tuple[list[str], list[list[str]]]]:
    """Yields the results of one action as a list, and those of a scan with a row for each point."""
    points, names = report["points"], result_names(report)
    if len(points) == 1:
        yield RESULT_HEADINGS, result_rows(points[0])
        return
    for start in range(0, len(names), MOST_COLUMNS):
        shown = names[start : start + MOST_COLUMNS]
        rows = [
            [*_values(report, point), *(result_text(point["results"].get(name)) for name in shown)]
            for point in points
        ]
        yield [*report["varied"], *shown], rows


def agreement_rows(point: Json) -> list[list[str]]:
    return [
        [name, str(len(test["replicas"])), plain(test["chi2"]), plain(test["probability"], ".2g")]
        for name, test in point["agreement"].items()
    ]


def notes(report: Json) -> list[str]:
    times = [point["flow_time"] for point in report["points"]]
    conventions = dict.fromkeys(note for point in report["points"] for note in point["notes"])
    return [*conventions, *input_notes(report["inputs"], result_names(report), times)]


def as_text(report: Json) -> list[str]:
    lines = [*overview(report), ""]
    for headings, rows in [run_table(report), *result_tables(report)]:
        lines += aligned(headings, rows)
    found = findings(report)
    return [*lines, *notes(report), *warning_lines(report), *[""] * bool(found), *found]
