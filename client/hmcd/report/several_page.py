"""The page of a report on several runs, with its plots."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from . import several_text as words
from .files import Json
from .page import HEAD, figures, grid, heading, paragraph, title, warning_section
from .plots import COLOURS, Plot, bounded, finish, new_axes, plateau_plots, styled, thinned
from .results import MEANINGS, kind_of, result_names
from .several import Several

# These differ from other results by little more than a factor, and get a plot only if asked for.
UNPLOTTED = {"pion_l", "pion_w0", "pion_mev", "spacing_fm", "charge_susceptibility_t0"}
UNPLOTTED |= {"u0", "plaquette_root"}
MOST_PLATEAUS = 24  # Drawing is most of the time that a large report takes.
MARK = COLOURS[3]


def _scan_plots(report: Json) -> Iterator[Plot]:
    key, marks = report["parameter"], [report["target"], report["peak"], *report["peaks"].values()]
    for number, name in enumerate(result_names(report)):
        found = [
            (point["parameters"][key], point["results"].get(name)) for point in report["points"]
        ]
        rows = [(x, e["mean"], e["error"]) for x, e in found if e and np.isfinite(e["mean"])]
        own = [mark for mark in marks if mark and mark["name"] == name and "refusal" not in mark]
        if not rows or (kind_of(name) in UNPLOTTED and not own):
            continue
        axes, legend = new_axes(key), {}
        axes.locator_params(axis="x", nbins=5)
        x, y, errors = bounded(rows).T
        axes.errorbar(x, y, np.nan_to_num(errors), fmt="o:", ms=4, color=COLOURS[0])
        for mark in own:
            low, high = mark["value"] - mark["error"], mark["value"] + mark["error"]
            axes.axvspan(low, high, color=MARK, alpha=0.25, lw=0)
            axes.axvline(mark["value"], color=MARK)
            if "goal" in mark:
                axes.axhline(mark["goal"], color=MARK, linestyle=":")
            legend["target" if "goal" in mark else "peak"] = MARK
        quark = name.partition(".")[2]
        label = MEANINGS[kind_of(name)] + f" of {quark}" * bool(quark)
        yield finish(axes, f"scan{number}", f"{label}, against {key}", legend)


def _histories(several: Several) -> Iterator[Plot]:
    """Plots the plaquette of the first runs after their cuts."""
    members = [member for members in several.members for member in members]
    axes, shown = new_axes("trajectory"), members[: len(COLOURS)]
    for member, colour in zip(shown, COLOURS):
        series = thinned(member.run.chain.series("plaquette").after(member.cut))
        axes.plot(series.trajectories, bounded(series.values), color=colour, alpha=0.8)
    remark = f" (the first {len(shown)} of {len(members)} runs)" * (len(shown) < len(members))
    legend = {member.name: colour for member, colour in zip(shown, COLOURS)}
    yield finish(axes, "plaquette", "Plaquette after the cut" + remark, legend)


def _points(report: Json) -> Iterator[str]:
    """Shows each point's plateaus, and how its replicas agree."""
    plateaus = [name for point in report["points"] for name in point["plateaus"]]
    only_pions = len(plateaus) > MOST_PLATEAUS
    for number, point in enumerate(report["points"]):
        if not point["plateaus"] and not point["agreement"]:
            continue
        yield heading(words.point_label(report, point) or "Plateaus and replicas")
        names = [n for n in point["plateaus"] if kind_of(n) == "pion_mass" or not only_pions]
        yield figures(list(plateau_plots(point, names, f"point{number}_")))
        if point["agreement"]:
            yield from grid(words.AGREEMENT_HEADINGS, words.agreement_rows(point))


def _body(several: Several) -> Iterator[str]:
    report = several.report
    scanned = " and ".join(report["varied"])
    yield from title(f"Scan of {scanned}" if report["parameter"] else "Several runs")
    yield from map(paragraph, words.overview(report))
    yield from (paragraph(finding, "finding") for finding in words.findings(report))
    yield from warning_section(report)
    if not report["points"]:
        return
    yield heading("Results")
    for headings, rows in words.result_tables(report):
        yield from grid(headings, rows)
    yield from (paragraph(note, "note") for note in words.notes(report))
    yield heading("Plots")
    yield figures([*(_scan_plots(report) if report["parameter"] else ()), *_histories(several)])
    yield heading("Runs")
    yield from grid(*words.run_table(report))
    yield from _points(report)


def as_html(several: Several) -> str:
    with styled():
        return "\n".join([HEAD, *_body(several), "</html>\n"])
