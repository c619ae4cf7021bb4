"""The HTML page. It has no script, and refers to no other file."""

from __future__ import annotations

import html
import json
import math
from collections.abc import Iterator, Sequence

from .action import leaves
from .files import Json
from .plots import Plot
from .reading import MANUAL_KEYS, TERM_KEYS
from .stretches import MOST_STRETCHES
from .text import (
    LABELS,
    MEAN_HEADINGS,
    RESULT_HEADINGS,
    hours_per_accepted,
    mean_rows,
    overview,
    plain,
    printable,
    result_rows,
    run_notes,
    with_error,
)

MOST_ROWS = 300
STRETCH_HEADINGS = [
    "trajectories",
    "acceptance",
    "seconds each",
    "per accepted",
    "cost per accepted",
    "what changed",
]
SETUP_KEYS = ("manual", "backend", "device", "ranks", "devices", "cores")
TERM_HEADINGS = ["term", "largest force", "RMS force", "iterations", "seconds"]
HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<style>
body { font: 16px/1.45 system-ui, sans-serif; color: #1c1c1c; background: white;
  max-width: 72rem; margin: auto; padding: 1rem; overflow-wrap: anywhere }
h1 { margin: 0 } h2 { margin: 1.8rem 0 .5rem } p { margin: .3rem 0 }
.note { color: #595959; font-size: .9rem }
.warning { background: #fff3df; border-left: 4px solid #d97500; padding: .5rem .8rem }
.finding { background: #e8f3ea; border-left: 4px solid #2c7a3f; padding: .5rem .8rem }
.table { overflow-x: auto } .table + .table { margin-top: 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { text-align: left; padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid #ddd }
td + td { white-space: nowrap }
.plots { display: grid; gap: 1.2rem 2rem;
  grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)) }
figure { margin: 0 } figcaption { font-weight: 600 }
figure svg { display: block; width: 100%; height: auto }
figure text { font-family: sans-serif !important }
.legend { font-size: .9rem; display: flex; flex-wrap: wrap; gap: 0 1rem }
.legend i { display: inline-block; width: .8em; height: .8em; margin-right: .3em }
pre { white-space: pre-wrap }
@media (max-width: 30rem) { table { font-size: .8rem } th, td { padding-right: .6rem } }
</style>"""


def _text(text: str) -> str:
    return html.escape(printable(text))


def paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{_text(text)}</p>'


def title(text: str) -> Iterator[str]:
    yield f"<title>{_text(text)}: hmcd report</title>"
    yield f"<h1>{_text(text)}</h1>"


def heading(text: str) -> str:
    return f"<h2>{_text(text)}</h2>"


def warning_section(report: Json) -> Iterator[str]:
    yield heading("Warnings")
    warnings = [paragraph(warning["message"], "warning") for warning in report["warnings"]]
    yield from warnings or [paragraph("None.")]


def grid(headings: Sequence[str], rows: list[list[str]]) -> Iterator[str]:
    yield '<div class="table"><table>'
    for tag, row in [("th", headings), *(("td", row) for row in rows[:MOST_ROWS])]:
        cells = "".join(f"<{tag}>{_text(cell).replace(' +- ', ' ± ')}</{tag}>" for cell in row)
        yield f"<tr>{cells}</tr>"
    yield "</table></div>"
    if len(rows) > MOST_ROWS:
        yield paragraph(f"These are {MOST_ROWS} of {len(rows)} rows; --json gives all.", "note")


def _table(name: str, headings: Sequence[str], rows: list[list[str]], note: str) -> Iterator[str]:
    if rows:
        yield heading(name)
        yield from grid(headings, rows)
        yield paragraph(note, "note")


def _figure(plot: Plot) -> str:
    legend = "".join(
        f'<span><i style="background: {colour}"></i>{_text(name)}</span>'
        for name, colour in plot.legend.items()
    )
    return (
        f'<figure id="{plot.name}"><figcaption>{_text(plot.title)}</figcaption>{plot.svg}'
        f'<div class="legend">{legend}</div></figure>'
    )


def figures(plots: list[Plot]) -> str:
    return f'<div class="plots">{"".join(map(_figure, plots))}</div>'


def _is_of_the_integrator(key: str) -> bool:
    return key.startswith("trajectory.") and key.endswith((".length", ".integrator", ".steps"))


def _stretch_rows(stretches: list[Json]) -> Iterator[list[str]]:
    before: Json = {}
    for stretch in stretches[-MOST_STRETCHES:]:
        now = leaves(stretch["settings"])
        now.update({key: stretch[key] for key in SETUP_KEYS})
        # A manual record leaves out the integrator, and that is no change of settings.
        if stretch["manual"]:
            now = {key: before[key] for key in filter(_is_of_the_integrator, before)} | now
        before = before or {**now, "manual": False}
        changed = [key for key in {**before, **now} if before.get(key) != now.get(key)]
        remarks = [f"{key} = {json.dumps(now.get(key))}" for key in changed]
        remarks += [
            f"mean {k} = {stretch[k]:.4g}" for k in MANUAL_KEYS if math.isfinite(stretch[k])
        ]
        forced = f" ({stretch['forced']} forced)" if stretch["forced"] else ""
        yield [
            f"{stretch['first']} to {stretch['last']}",
            plain(stretch["acceptance"], ".1%") + forced,
            plain(stretch["seconds_per_trajectory"]),
            plain(stretch["seconds_per_accepted"]),
            "".join(hours_per_accepted(stretch)) or "-",
            ", ".join(remarks),
        ]
        before = now


def _term_rows(terms: Json) -> list[list[str]]:
    return [
        [name, *(with_error(term[key]) if key in term else "-" for key in TERM_KEYS)]
        for name, term in terms.items()
    ]


def _by_settings(report: Json) -> Iterator[str]:
    """Makes the tables whose numbers depend on the settings."""
    stretches = report["stretches"]
    note = "Stretches of equal settings on one kind and size of machine, after the cut."
    if len(stretches) > MOST_STRETCHES:
        note += f" These are the last {MOST_STRETCHES} of {len(stretches)}."
    yield from _table("Settings", STRETCH_HEADINGS, list(_stretch_rows(stretches)), note)

    note = (
        "Means for a trajectory, over those in which each name stands for its latest Hasenbusch "
        "masses and members. A member of a group has no force of its own."
    )
    yield from _table("Terms", TERM_HEADINGS, _term_rows(report["terms"]), note)
    for stretch in stretches[-MOST_STRETCHES:] if len(stretches) > 1 else []:
        yield f"<details><summary>Terms from {stretch['first']} to {stretch['last']}</summary>"
        yield from grid(TERM_HEADINGS, _term_rows(stretch["terms"]))
        yield "</details>"

    total = sum(phase["mean"] * phase["count"] for phase in report["phases"].values()) or 1
    rows = [
        [name, with_error(phase), plain(phase["mean"] * phase["count"] / total, ".1%")]
        for name, phase in report["phases"].items()
    ]
    yield from _table("Phases", ["phase", "seconds", "share"], rows, "Means for a trajectory.")


def _body(report: Json, plots: list[Plot]) -> Iterator[str]:
    yield from title(report["name"])
    yield paragraph(report["dir"], "note")
    yield from map(paragraph, overview(report))
    yield from warning_section(report)

    note = "Errors are one standard deviation, by the Gamma method. For independent values, "
    note += "tau_int is half their spacing."
    yield from _table("Means", MEAN_HEADINGS, mean_rows(report), note)
    yield from _table(
        "Results", RESULT_HEADINGS, result_rows(report, LABELS), " ".join(run_notes(report))
    )

    if plots:
        yield "<h2>Plots</h2>"
        yield paragraph("The cut drops what is shaded. A black line is the mean.", "note")
        yield figures(plots)

    if report["stretches"]:
        yield from _by_settings(report)

    yield "<h2>Ensemble</h2><details><summary>As in the last checkpoint</summary><pre>"
    yield from map(_text, json.dumps(report["ensemble"], indent=2, ensure_ascii=False).split("\n"))
    yield "</pre></details></html>\n"


def as_html(report: Json, plots: list[Plot]) -> str:
    return "\n".join([HEAD, *_body(report, plots)])
