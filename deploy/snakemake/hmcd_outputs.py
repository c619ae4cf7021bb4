"""Tells whether the outputs in the working directory are those of a run's chain.

Only links are compared. So paths, names and settings may change, and no output needs a label.
"""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Saving in 32 bits changes the plaquette by less than this.
ROUNDING = 1e-7
TRAJECTORY = re.compile(rb'"trajectory": *(\d+)')


def read_object(path: Path) -> dict[str, Any]:
    """Returns an empty object for a file that is absent or damaged."""
    with contextlib.suppress(OSError, ValueError):
        if isinstance(value := json.loads(path.read_bytes()), dict):
            return value
    return {}


def read_checkpoint(run: str) -> dict[str, Any]:
    return read_object(Path(run, "checkpoint.json"))


def chain_at(run: str, trajectories: Collection[int]) -> dict[int, Any]:
    """Returns the `checksum` and `plaquette` of those trajectories that the run knows."""
    known = {}
    if (checkpoint := read_checkpoint(run)).get("trajectory") in trajectories:
        known[checkpoint["trajectory"]] = checkpoint
    with contextlib.suppress(FileNotFoundError), Path(run, "history.jsonl").open("rb") as history:
        for line in history:
            if (found := TRAJECTORY.search(line)) and int(found[1]) in trajectories:
                with contextlib.suppress(ValueError):  # a kill has cut the line short
                    known[int(found[1])] = json.loads(line)
    return known


def same_links(stated: Any, record: Any, exact: bool) -> bool:
    if exact:
        return bool(stated.get("checksum") == record["checksum"])
    return bool(abs(stated["plaquette"] - record["plaquette"]) < ROUNDING)


@dataclass(frozen=True)
class Output:
    path: Path
    trajectory: int
    content: dict[str, Any]

    def fits(self, record: Any, quarks: list[str]) -> bool:
        if self.path.parent.name == "blocks":
            return same_links(self.content, record, exact=True)
        # A user's own measurements may lack either key. Then only their block is compared.
        gauge, pions = self.content.get("gauge", record), self.content.get("pion", quarks)
        return same_links(gauge, record, exact=False) and set(pions) == set(quarks)


def find_outputs() -> list[Output]:
    found = []
    for path in (*Path("blocks").glob("*.json"), *Path("measurements").glob("*.json")):
        if path.stem.isdecimal():
            content = read_object(path)
            found.append(Output(path, content.get("trajectory", int(path.stem)), content))
    return sorted(found, key=lambda output: output.trajectory)


@dataclass(frozen=True)
class Verdict:
    foreign: list[Output]  # of another chain
    ahead: list[int]  # trajectories with outputs, which the chain has yet to reach


def judge_outputs(run: str, first: int, quarks: list[str]) -> Verdict:
    """Compares the outputs with the run's chain. `first` is the number of its starting links."""
    outputs = find_outputs()
    if not any(Path(run, name).exists() for name in ("checkpoint.json", "history.jsonl")):
        return Verdict(outputs, [])
    known = chain_at(run, {output.trajectory for output in outputs})
    wrong = {
        output.trajectory
        for output in outputs
        if output.trajectory < first
        or (output.trajectory in known and not output.fits(known[output.trajectory], quarks))
    }
    # Equal links imply an equal past, so they also confirm the earlier records that are missing.
    confirmed = max(known.keys() - wrong, default=-1)
    reached = max(read_checkpoint(run).get("trajectory", -1), confirmed)
    unknown = {output.trajectory for output in outputs if output.trajectory > confirmed}
    wrong |= {trajectory for trajectory in unknown if trajectory <= reached}
    if wrong:
        wrong |= unknown
    return Verdict(
        [output for output in outputs if output.trajectory in wrong], sorted(unknown - wrong)
    )
