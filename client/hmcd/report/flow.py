"""The scales t0 and w0 from the averaged flow energy, and observables at one flow time.

A flow with `until` stops once it has passed a scale, so its length depends on the links. To choose
among such flows by their lengths would bias every mean, and so they are used all or not at all.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..analysis import Floats
from .measurements import FlowShape
from .quantity import Quantity
from .reading import Run
from .series import EMPTY, Series
from .weights import Sample

REFERENCE = 0.3
T2E, CHARGE, BULK_CHARGE = 0, 1, 2  # the rows of a stored flow
SLACK = 1 + 1e-9  # for the rounding of flow times


def _flows(run: Run, cut: int = -1) -> dict[FlowShape, Series]:
    flows = run.measurements["flow", ""].flows if ("flow", "") in run.measurements else {}
    used = {shape: rows.series().after(cut) for shape, rows in flows.items()}
    return {shape: series for shape, series in used.items() if len(series)}


def _resampled(times: Floats, rows: Floats, grid: Floats, bend: bool) -> Floats:
    """Interpolates linearly. Beyond the last time it follows a line, or with `bend` a parabola."""
    if len(times) == 1:
        return np.repeat(rows, len(grid), axis=1)
    left = np.clip(np.searchsorted(times, grid) - 1, 0, len(times) - 2)
    part = (grid - times[left]) / np.diff(times)[left]
    values: Floats = rows[:, left] * (1 - part) + rows[:, left + 1] * part
    if bend and len(times) > 2:
        curvatures = np.diff(np.diff(rows[:, -3:]) / np.diff(times[-3:])) / (times[-1] - times[-3])
        values += curvatures * np.maximum(grid - times[-1], 0) * (grid - times[-2])
    return values


def _on_grid(grid: Floats, row: int, shapes: set[FlowShape], bend: bool, run: Run) -> Series:
    """Returns one row of all flows with those shapes, at the times of the grid."""
    if not (flows := {shape: each for shape, each in _flows(run).items() if shape in shapes}):
        return EMPTY
    trajectories = np.concatenate([series.trajectories for series in flows.values()])
    tables = [
        _resampled(np.array(shape.times), series.values[:, row], grid, bend)
        for shape, series in flows.items()
    ]
    order = np.argsort(trajectories)
    return Series(trajectories[order], np.concatenate(tables)[order])


def _like_the_latest(run: Run, cut: int = -1) -> set[FlowShape]:
    """Leaves out flows whose length was set otherwise than that of the latest."""
    if ("flow", "") not in run.measurements:
        return set()
    latest = run.measurements["flow", ""].latest
    return {
        shape
        for shape in _flows(run, cut)
        if shape.has_until == latest.has_until
        and (shape.has_until or math.isclose(shape.times[-1], latest.times[-1]))
    }


def shared_time(cuts: dict[Run, int]) -> float | None:
    """Returns the last time that all flows after the cuts reach, or else the latest one's end."""
    ends = [shape.times[-1] for run, cut in cuts.items() for shape in _like_the_latest(run, cut)]
    flowed = [run.measurements["flow", ""] for run in cuts if ("flow", "") in run.measurements]
    return min(ends or [flows.latest.times[-1] for flows in flowed], default=None)


def at_time(time: float | None, row: int, run: Run) -> Series:
    """Returns t^2 E or the charge. At the shared time, only flows before the cut can be missing."""
    if time is None:
        return EMPTY
    shapes = {shape for shape in _like_the_latest(run) if shape.times[-1] * SLACK >= time}
    return _on_grid(np.array([time]), row, shapes, False, run).map(lambda values: values[:, 0])


def charge_squared(time: float | None, run: Run) -> Series:
    return at_time(time, CHARGE, run).map(lambda charges: np.nan_to_num(charges**2))


def bulk_times_charge(time: float | None, run: Run) -> Series:
    """Returns the bulk's charge times the whole one, which is Q^2 on a periodic lattice.

    The square of the bulk's charge would lack the correlations that cross the edges of the bulk.
    """
    whole = at_time(time, CHARGE, run).values
    return at_time(time, BULK_CHARGE, run).map(lambda bulk: np.nan_to_num(bulk * whole))


def at_shortest_end(run: Run, cut: int) -> Series:
    """Returns t^2 E of all flows after the cut, even if later ones were made longer."""
    shapes = {shape for shape in _flows(run, cut) if len(shape.times) > 1}
    end = np.array([min((shape.times[-1] for shape in shapes), default=0)])
    return _on_grid(end, T2E, shapes, False, run).after(cut).map(lambda values: values[:, 0])


def _grids(sample: Sample) -> Iterator[tuple[Floats, set[FlowShape]]]:
    """Yields flow times, and the flows that count as reaching the last of them.

    There is one such pair for each length of flow that was set, and the shortest comes first. Flows
    with `until` all count as having their median length.
    """
    flows = [pair for run, cut in sample.cuts.items() for pair in _flows(run, cut).items()]
    flows = sorted((p for p in flows if len(p[0].times) > 1), key=lambda pair: pair[0].times[-1])
    ended = [shape for shape, series in flows if shape.has_until for _ in range(len(series))]
    usual = {shape: ended[len(ended) // 2] if shape.has_until else shape for shape, _ in flows}
    for end in sorted({shape.times[-1] for shape in usual.values()}):
        shapes = {shape for shape in usual if usual[shape].times[-1] * SLACK >= end}
        # Interpolating onto finer steps would put kinks into the derivative.
        grids = [np.array(usual[shape].times) for shape in usual if shape in shapes]
        yield min((times[times <= end * SLACK] for times in grids), key=len), shapes


def _energy(times: Floats, t2e: Quantity) -> tuple[Floats, Quantity]:
    return times, t2e


def _slope(times: Floats, t2e: Quantity) -> tuple[Floats, Quantity]:
    midpoints = (times[1:] + times[:-1]) / 2
    return midpoints, (t2e[1:] - t2e[:-1]) * (midpoints / np.diff(times))


# Each scale is a power of the flow time at which a curve rises through the reference.
SCALES = {"t0": (_energy, 1.0), "w0": (_slope, 0.5)}


def _first_rise(curve: Floats) -> int | None:
    (rises,) = np.nonzero((curve[:-1] < REFERENCE) & (curve[1:] >= REFERENCE))
    return int(rises[0]) if len(rises) else None


def _crossing(times: Floats, curve: Quantity) -> Quantity:
    """Interpolates between the first two points."""
    part = (curve[0] - REFERENCE) / (curve[0] - curve[1])
    return part * float(times[1] - times[0]) + float(times[0])


def scales(sample: Sample) -> tuple[dict[str, Quantity], tuple[Floats, Quantity] | None]:
    """Returns the scales that the mean curve of t^2 E reaches, and that curve with its times."""
    found: dict[str, Quantity] = {}
    last = None
    for times, shapes in _grids(sample):
        if not (t2e := sample.mean(select := partial(_on_grid, times, T2E, shapes, True))):
            continue
        last, guide = (times, t2e), t2e
        if np.isnan(t2e.value).any():  # the weights cancel, and a scale within reach is unknown
            guide = sample.unweighted().mean(select) or t2e
        if any(shape.times[-1] * SLACK < times[-1] for shape in shapes):
            # Short flows were continued. How much their bend matters counts as an error.
            straight = sample.mean(partial(_on_grid, times, T2E, shapes, False)) or t2e
            t2e = replace(t2e, systematic=straight.value - t2e.value)
        for name, (curve_of, power) in SCALES.items():
            index = _first_rise(curve_of(times, guide)[1].value)
            if name not in found and index is not None:
                near = slice(index, index + 3)
                found[name] = _crossing(*curve_of(times[near], t2e[near])) ** power
        if len(found) == len(SCALES):
            break
    return found, last
