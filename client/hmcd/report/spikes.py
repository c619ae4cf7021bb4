"""Finds spikes by the rule of daemon/spikes.c."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..analysis import Floats
from .files import Json
from .reading import Run
from .series import Table

WINDOW, FEWEST_RECORDS = 16, 3
FORCE_FACTOR, DH_FACTOR, HARMLESS_DH = 4, 20, 10


def _earlier(values: Floats) -> Floats:
    """Row i holds the WINDOW values before value i."""
    return sliding_window_view(np.concatenate([np.full(WINDOW, np.nan), values]), WINDOW)[:-1]


def _ratios(table: Table, column: str, identities: Floats) -> Floats:
    """Each size over the median of the comparable ones before it; 0 if those are too few."""
    sizes, trajectories = np.abs(table.column(column)), table.column("trajectory")
    comparable = (
        (_earlier(sizes) > 0)
        & (_earlier(trajectories) >= trajectories[:, None] - WINDOW)
        & (_earlier(identities) == identities[:, None])
    )
    ordered = np.sort(np.where(comparable, _earlier(sizes), np.inf))
    counts, rows = comparable.sum(axis=1), np.arange(len(sizes))
    medians = ordered[rows, (counts - 1) // 2] / 2 + ordered[rows, counts // 2] / 2
    return np.where(counts >= FEWEST_RECORDS, sizes / medians, 0)


def find_spikes(run: Run) -> list[Json]:
    """At most one for each trajectory: its worst force, or else dH, for which `term` is None."""
    found: dict[int, Json] = {}

    def note(table: Table, column: str, row: int, ratio: float, term: str | None) -> None:
        trajectory = int(table.column("trajectory")[row])
        if trajectory not in found or (term is not None and ratio > found[trajectory]["ratio"]):
            size = abs(float(table.column(column)[row]))
            found[trajectory] = dict(
                trajectory=trajectory, term=term, size=size, ratio=float(ratio)
            )

    for name, table in run.terms.items():
        ratios = _ratios(table, "l2_max", table.column("identity"))
        for row in np.flatnonzero(ratios > FORCE_FACTOR):
            note(table, "l2_max", row, ratios[row], name)
    dh = run.chain.column("dh")
    ratios = _ratios(run.chain, "dh", np.zeros_like(dh))
    for row in np.flatnonzero((ratios > DH_FACTOR) & (np.abs(dh) > HARMLESS_DH)):
        note(run.chain, "dh", row, ratios[row], None)
    return [found[trajectory] for trajectory in sorted(found)]
