"""The plots, as SVG. Titles and legends are left to the page."""

from __future__ import annotations

import contextlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import matplotlib  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from matplotlib import figure, ticker
from numpy.typing import ArrayLike

from ..analysis import Floats
from .files import Json
from .flow import CHARGE, REFERENCE, T2E, at_time
from .reading import Run
from .results import MEANINGS
from .series import Series
from .stretches import changes_of_meaning
from .text import printable, with_error
from .weights import has_both_signs, known_signs

BINS = 300
ZOOM = 20  # errors of one slice, on either side of a plateau
LARGEST = 1e100  # matplotlib overflows in laying out an axis that nears the range of a double
COLOURS = "#1f77b4 #ff7f0e #2ca02c #d62728 #9467bd #8c564b #e377c2 #7f7f7f #bcbd22 #17becf".split()
FORCED_COLOUR = COLOURS[3]
STYLE = {
    "svg.fonttype": "none",
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1,
    "lines.markersize": 3,
}


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    svg: str
    legend: dict[str, str]  # the colour of each name


def bounded(values: Any) -> Floats:
    clipped: Floats = np.clip(values, -LARGEST, LARGEST)
    return clipped


def _is_known(estimate: Json) -> bool:
    """A mean is unknown where the weights cancel."""
    return bool(np.isfinite(estimate["mean"]).all())


def thinned(series: Series) -> Series:
    """Keeps the lowest and the highest point of each bin, so that no spike is lost."""
    if len(series) <= 2 * BINS:
        return series
    kept = {0, len(series) - 1}
    for rows in np.array_split(np.arange(len(series)), BINS):
        kept |= {rows[series.values[rows].argmin()], rows[series.values[rows].argmax()]}
    return Series(series.trajectories[sorted(kept)], series.values[sorted(kept)])


def _largest(named: dict[str, Series]) -> tuple[dict[str, str], str]:
    """Chooses the series worth drawing and their colours, with a remark if some are left out."""
    sizes = {name: np.abs(s.values).max() for name, s in named.items() if s.values.any()}
    kept = sorted(sizes, key=lambda name: -sizes[name])[: len(COLOURS)]
    remark = f" (the largest {len(kept)} of {len(sizes)})" if len(kept) < len(sizes) else ""
    # Where colours suffice, a term has the same one in every plot.
    order = [name for name in named if name in kept or len(named) <= len(COLOURS)]
    return {name: colour for name, colour in zip(order, COLOURS) if name in kept}, remark


def _log_scale_if_wide(axes: Any, factor: float) -> None:
    low, high = axes.dataLim.intervaly
    if 0 < low < high / factor:
        axes.set_yscale("log")
        if low > high / 1000:
            axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5), numticks=12))


def new_axes(xlabel: str) -> Any:
    drawing = figure.Figure(figsize=(5.4, 3))
    drawing.subplots_adjust(left=0.16, right=0.96, bottom=0.17, top=0.93)
    # A label may hold a quark's name, in which matplotlib would take $ for the start of a formula.
    return drawing.add_subplot(xlabel=printable(xlabel).replace("$", r"\$"))


def finish(axes: Any, name: str, title: str, legend: dict[str, str]) -> Plot:
    if axes.get_yscale() != "linear":
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(ticker.NullFormatter())
    matplotlib.rcParams["svg.hashsalt"] = name  # the plots share the page's ids
    text = io.StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    axes.figure.savefig(text, format="svg", metadata=metadata)
    svg = re.sub(r'<g id="[^"]*"', "<g", text.getvalue()[text.getvalue().index("<svg") :])
    return Plot(name, title, svg, legend)


def plateau_plots(part: Json, names: list[str], prefix: str = "") -> Iterator[Plot]:
    """Plots masses slice by slice, each with its plateau if it has one."""
    for number, name in enumerate(names):
        plateau, found = part["plateaus"][name], part["results"][name]
        times, mean, error = (bounded(plateau[key]) for key in ("t", "mean", "error"))
        if not np.isfinite(mean).any():
            continue
        axes = new_axes("time slice")
        axes.xaxis.set_major_locator(ticker.MaxNLocator(8, integer=True))
        axes.errorbar(times, mean, np.nan_to_num(error), fmt="o", color=COLOURS[0])
        remark, legend = found.get("reason"), {}
        if not remark:
            ends = [plateau["first"] - 0.3, plateau["last"] + 0.3]
            low, high = bounded([found["mean"] - found["error"], found["mean"] + found["error"]])
            axes.fill_between(ends, low, high, color=COLOURS[3], alpha=0.3, lw=0)
            axes.hlines((low + high) / 2, *ends, COLOURS[3])
            _zoom(axes, (low + high) / 2, error[plateau["t"].index(plateau["first"])])
            remark = with_error(found).replace("+-", "±")
            legend = {f"plateau from {plateau['first']} to {plateau['last']}": COLOURS[3]}
        kind, _, quark = name.partition(".")
        title = f"Effective {MEANINGS[kind]} of {quark}: {remark}"
        yield finish(axes, f"{prefix}{kind}{number}", title, legend)


def _zoom(axes: Any, centre: float, error: float) -> None:
    """Lets the first slices leave the plot, since they would hide how flat the plateau is."""
    low, high = axes.get_ylim()
    if error > 1e-9 * abs(centre):
        axes.set_ylim(max(low, centre - ZOOM * error), min(high, centre + ZOOM * error))


class Plotter:
    def __init__(self, run: Run, report: Json) -> None:
        self.run, self.report = run, report

    def chain_axes(self) -> Any:
        """Makes axes with the trajectories along x, and shades those that the cut drops."""
        axes = new_axes("trajectory")
        left, right = self.run.first - 0.5, self.run.last + 0.5
        axes.set_xlim(left, right)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True, min_n_ticks=1))
        if self.report["cut"] >= self.run.first:
            axes.axvspan(left, min(self.report["cut"] + 0.5, right), color="black", alpha=0.1, lw=0)
        return axes

    def draw(
        self, axes: Any, series: Series, colour: str = COLOURS[0], breaks: ArrayLike = ()
    ) -> None:
        """Draws a line, which is interrupted before each trajectory in `breaks`."""
        shown = thinned(series)
        style = ".-" if len(shown) < 60 else "-"
        gaps = np.unique(np.searchsorted(shown.trajectories, breaks))
        points = np.insert([shown.trajectories, bounded(shown.values)], gaps, np.nan, axis=1)
        axes.plot(*points, style, color=colour)

    def mark_forced(self, axes: Any, column: str) -> dict[str, str]:
        """Marks the forced decisions, and returns their legend."""
        shown = thinned(self.run.forced(column))
        axes.plot(shown.trajectories, bounded(shown.values), "x", color=FORCED_COLOUR, ms=5)
        return {"forced decision": FORCED_COLOUR} if len(shown) else {}

    def history(self, name: str, title: str, series: Series) -> Iterator[Plot]:
        """Plots one observable, and its mean over the trajectories used."""
        if not len(series):
            return
        axes = self.chain_axes()
        self.draw(axes, series)
        legend = self.mark_forced(axes, name) if name in ("plaquette", "dh") else {}
        if name == "dh" and np.abs(series.values).max() > 10:
            axes.set_yscale("symlog", linthresh=1)
            axes.yaxis.get_major_locator().set_params(numticks=6)
        elif (estimate := self.report["observables"].get(name)) and _is_known(estimate):
            start = max(self.report["cut"] + 0.5, self.run.first - 0.5)
            axes.hlines(bounded(estimate["mean"]), start, self.run.last + 0.5, "black", zorder=3)
        yield finish(axes, name, title, legend)

    def histories(
        self, name: str, title: str, named: dict[str, Series], breaks: dict[str, Floats]
    ) -> Iterator[Plot]:
        shown, remark = _largest(named)
        if not shown:
            return
        axes = self.chain_axes()
        for label, colour in shown.items():
            self.draw(axes, named[label], colour, breaks.get(label, ()))
        _log_scale_if_wide(axes, 20)
        yield finish(axes, name, title + remark, shown)

    def phases(self) -> Iterator[Plot]:
        named = {name: table.series("seconds") for name, table in self.run.phases.items()}
        shown, remark = _largest(named)
        if not shown:
            return
        first, span = self.run.first, self.run.last - self.run.first + 1
        edges = first - 0.5 + np.unique(np.linspace(0, span, BINS + 1).round())
        counts = np.maximum(np.histogram(self.run.chain.column("trajectory"), edges)[0], 1)
        parts = [named[name] for name in shown]
        sums = [np.histogram(part.trajectories, edges, weights=part.values)[0] for part in parts]
        axes = self.chain_axes()
        heights = [bounded(np.append(total / counts, 0)) for total in sums]
        axes.stackplot(edges, heights, colors=list(shown.values()), step="post", lw=0, zorder=0)
        yield finish(axes, "phases", "Seconds by phase" + remark, shown)

    def log_weights(self) -> Iterator[Plot]:
        """Only differences between trajectories matter, and a quark's constant would hide them."""
        logs = self.run.reweighting.by_quark("log_weight")
        named = {q: s.map(lambda values: values - np.median(values)) for q, s in logs.items()}
        yield from self.histories("weights", "Log weight by quark, less its median", named, {})

    def t0(self) -> Iterator[Plot]:
        found = self.run.series("flow", "", "t0")
        singles, flows = found.part(~np.isnan(found.values)), len(found)
        if len(singles):
            remark = f" (reached in {len(singles)} of {flows})" if len(singles) < flows else ""
            yield from self.history("t0", "t0 of single configurations" + remark, singles)
        if len(singles) < flows:
            remark = "not always" if len(singles) else "not"
            title = f"t² E at flow time {self.report['flow_time']:g}, as t0 is {remark} reached"
            yield from self.history("t2e", title, at_time(self.report["flow_time"], T2E, self.run))

    def flow_curve(self) -> Iterator[Plot]:
        if (curve := self.report["t2e_curve"]) and _is_known(curve):
            axes = new_axes("flow time t")
            times, mean, error = (bounded(curve[key]) for key in ("t", "mean", "error"))
            axes.plot(times, mean)
            axes.fill_between(times, mean - error, mean + error, color=COLOURS[0], alpha=0.3, lw=0)
            axes.axhline(REFERENCE, color="black", linestyle=":")
            yield finish(axes, "flow", f"t² ⟨E(t)⟩, which is {REFERENCE} at t0", {})

    def pions(self) -> Iterator[Plot]:
        known = [
            name for name, pion in self.report["pion"].items() if _is_known(pion["correlator"])
        ]
        if shown := dict(zip(known, COLOURS)):
            axes = new_axes("time slice")
            axes.xaxis.set_major_locator(ticker.MaxNLocator(8, integer=True))
            for quark, colour in shown.items():
                correlator = self.report["pion"][quark]["correlator"]
                mean, error = bounded(correlator["mean"]), bounded(correlator["error"])
                mean[mean == 0] = np.nan  # An open boundary's slices would forbid a log scale.
                axes.errorbar(range(len(mean)), mean, np.nan_to_num(error), fmt=".-", color=colour)
            _log_scale_if_wide(axes, 10)
            yield finish(axes, "pion", "Pion correlator", shown)

    def everything(self) -> Iterator[Plot]:
        run = self.run
        yield from self.history("plaquette", "Plaquette", run.chain.series("plaquette"))
        yield from self.history("dh", "dH", run.chain.series("dh"))
        if has_both_signs(signs := known_signs(run)):
            yield from self.history("sign", "Sign of the determinant", signs)
        yield from self.log_weights()
        breaks = {term: changes_of_meaning(run, term) for term in run.terms}
        for name, key, title in (
            ("forces", "l2_max", "Largest force by term"),
            ("rms_forces", "rms_mean", "RMS force by term"),
            ("iterations", "iterations", "Solver iterations by term"),
        ):
            by_term = {term: table.series(key) for term, table in run.terms.items()}
            yield from self.histories(name, title, by_term, breaks)
        yield from self.phases()
        yield from self.t0()
        yield from self.flow_curve()
        if (time := self.report["flow_time"]) is not None:
            title = f"Topological charge at flow time {time:g}"
            yield from self.history("charge", title, at_time(time, CHARGE, run))
        yield from self.pions()
        yield from plateau_plots(self.report, list(self.report["plateaus"]))
        yield from self.history("polyakov", "|Polyakov loop|", run.series("gauge", "", "polyakov"))
        values = {q: run.series("condensate", q, "condensate") for q in run.quarks("condensate")}
        yield from self.histories("condensate", "Condensate by quark", values, {})
        lowest = {quark: run.series("spectrum", quark, "min") for quark in run.quarks("spectrum")}
        yield from self.histories("spectrum", "Lowest eigenvalue by quark", lowest, {})


@contextlib.contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context():
        matplotlib.rcdefaults()  # a user's matplotlibrc may ask for TeX, or for a dark ground
        matplotlib.rcParams.update(STYLE)
        yield


def draw_plots(run: Run, report: Json) -> list[Plot]:
    with styled():
        return list(Plotter(run, report).everything())
