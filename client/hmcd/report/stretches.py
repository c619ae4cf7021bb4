"""Splits the chain into stretches: runs of trajectories with equal settings and machine.

The acceptance, the cost and the terms' forces are given for each stretch.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..analysis import FEWEST_SAMPLES, Floats
from .estimates import estimates, without_empty
from .files import Json
from .reading import MANUAL_KEYS, TERM_KEYS, Identity, Run, hasenbusch_masses
from .series import Series

MOST_STRETCHES = 20  # Only this many of the last stretches list their terms and are on the page.


def known_mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan


def cost(run: Run, rows: slice | NDArray[np.bool_]) -> Json:
    """Says what those trajectories have cost, and how many of them were accepted."""
    accepted, forced = (run.chain.column(name)[rows] for name in ("accepted", "forced"))
    verdicts = np.where(forced, math.nan, accepted)

    def per_accepted(column: str) -> float:
        """Averages only over the trajectories that have this cost, since the machine may change."""
        spent = run.chain.column(column)[rows]
        acceptance = known_mean(verdicts[~np.isnan(spent)])
        return known_mean(spent) / acceptance if acceptance else math.nan

    return {
        "trajectories": len(accepted),
        "forced": int(forced.sum()),
        "acceptance": known_mean(verdicts),
        "seconds_per_trajectory": known_mean(run.chain.column("seconds")[rows]),
        "seconds_per_accepted": per_accepted("seconds"),
        "gpu_hours_per_accepted": per_accepted("gpu_hours"),
        "core_hours_per_accepted": per_accepted("core_hours"),
    }


@dataclass(frozen=True)
class Setup:
    """What a trajectory's cost depends on.

    Manual trajectories count apart, since they ignore the integrator in their settings.
    """

    settings: int
    machine: int
    manual: int


@dataclass(frozen=True)
class Stretch:
    setup: Setup
    rows: slice  # of the run's chain


def _meaning(name: str, identity: Identity) -> object:
    """Returns a value that is equal wherever the name stands for the same force."""
    if identity.members is not None:
        return {member: _meaning(member, Identity(identity.masses)) for member in identity.members}
    quark, _, index = name.partition(".")
    return identity.masses.get(quark) if index.isdigit() else None


def changes_of_meaning(run: Run, name: str) -> Floats:
    """Returns the trajectories at which a term's name begins to stand for another force."""
    trajectories, codes = (run.terms[name].column(key) for key in ("trajectory", "identity"))

    def meaning(row: int) -> object:
        return _meaning(name, run.identities[int(codes[row])])

    rows = 1 + np.flatnonzero(np.diff(codes))
    return trajectories[[row for row in rows if meaning(row) != meaning(row - 1)]]


def _find_stretches(run: Run, start: int) -> list[Stretch]:
    setups = np.array([run.chain.column(name) for name in ("settings", "machine", "manual")])
    changes = start + 1 + np.flatnonzero(np.diff(setups[:, start:]).any(axis=0))
    edges = [start, *changes, setups.shape[1]]
    return [
        Stretch(Setup(*map(int, setups[:, first])), slice(first, end))
        for first, end in zip(edges, edges[1:])
        if first < end
    ]


def _latest_setup(stretches: list[Stretch]) -> Setup | None:
    """Returns the last setup, but a few manual trajectories do not displace an automatic one."""
    manual = 0
    for stretch in reversed(stretches):
        if not stretch.setup.manual:
            return stretch.setup
        manual += stretch.rows.stop - stretch.rows.start
        if manual >= FEWEST_SAMPLES:
            break
    return stretches[-1].setup if stretches else None


class Stretches:
    """The chain after the cut, split wherever its setup changes."""

    def __init__(self, run: Run, cut: int) -> None:
        self.run, self.cut = run, cut
        trajectories = run.chain.column("trajectory")
        self.rows = slice(int(np.searchsorted(trajectories, cut, side="right")), None)
        self.all = _find_stretches(run, self.rows.start)
        self.setup = _latest_setup(self.all)
        parts = [trajectories[stretch.rows] for stretch in self.all if stretch.setup == self.setup]
        self.latest = np.concatenate([np.empty(0), *parts])  # the trajectories with that setup

    def latest_settings(self) -> Json | None:
        if not self.setup:
            return None
        found = cost(self.run, np.isin(self.run.chain.column("trajectory"), self.latest))
        return {
            "first": int(self.latest[0]),
            "last": int(self.latest[-1]),
            "trajectories": len(self.latest),
            "manual": bool(self.setup.manual),
            "acceptance": found["acceptance"],
            **without_empty({"forced": found["forced"]}),
        }

    def terms(self) -> Json:
        """Averages each term over the trajectories in which its name has its latest meaning."""
        return without_empty({name: estimates(self._term(name)) for name in self.run.terms})

    def _term(self, name: str) -> dict[str, Series]:
        if not self.setup:
            return {}
        table, identities = self.run.terms[name], self.run.identities
        codes = table.series("identity").after(self.cut)
        if len(latest := codes.at(self.latest)):
            identity = identities[int(latest.values[-1])]
        else:  # a label, or else a term or group that no longer exists and so matches nothing
            identity = Identity(hasenbusch_masses(self.run.settings[self.setup.settings]))
        meaning = _meaning(name, identity)
        same = [c for c in np.unique(codes.values) if _meaning(name, identities[int(c)]) == meaning]
        meant = codes.trajectories[np.isin(codes.values, same)]
        return {key: table.series(key).at(meant) for key in TERM_KEYS}

    def as_json(self) -> list[Json]:
        run = self.run
        described = [
            {
                "first": int(run.chain.column("trajectory")[stretch.rows][0]),
                "last": int(run.chain.column("trajectory")[stretch.rows][-1]),
                **cost(run, stretch.rows),
                "manual": bool(stretch.setup.manual),
                **{key: known_mean(run.chain.column(key)[stretch.rows]) for key in MANUAL_KEYS},
                "settings": run.settings[stretch.setup.settings],
                **run.machines[stretch.setup.machine],
            }
            for stretch in self.all
        ]
        for stretch in described[-MOST_STRETCHES:]:
            stretch["terms"] = self._terms_between(stretch["first"], stretch["last"])
        return described

    def _terms_between(self, first: int, last: int) -> Json:
        return without_empty(
            {
                name: estimates({key: table.series(key).between(first, last) for key in TERM_KEYS})
                for name, table in self.run.terms.items()
            }
        )
