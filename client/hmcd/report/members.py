"""Finds and reads the runs of a report on several, and sorts them into sets of replicas."""

from __future__ import annotations

import multiprocessing
import os
import threading
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .action import Action
from .alarms import find_warnings
from .files import InputError, Json
from .reading import Run
from .summary import summarise

MOST_WORKERS = 8  # a login node is shared
OWN_KEYS = ("dir", "records", "first", "last", "suggested_cut", "acceptance", "warnings")


@dataclass
class Member:
    name: str
    run: Run
    report: Json  # of this run alone
    cut: int

    @property
    def seed(self) -> str:
        return str(self.run.ensemble.get("seed"))

    def as_json(self) -> Json:
        used = len(self.run.chain.series("plaquette").after(self.cut))
        own = {key: self.report[key] for key in OWN_KEYS}
        own["plaquette"] = self.report["observables"].get("plaquette")
        return {"name": self.name, **own, "cut": self.cut, "trajectories": used}


def has_begun(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in ("history.jsonl", "checkpoint.json"))


def _is_planned(folder: Path) -> bool:
    return os.path.lexists(folder / "ensemble.json")


def runs_within(folder: Path) -> list[Path]:
    """Returns the subfolders that are runs, begun or not. A run has none."""
    if has_begun(folder):
        return []
    try:
        inside = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot open {folder}: {error.strerror}") from error
    return [path for path in inside if has_begun(path) or _is_planned(path)]


def _read(cut: int | None, folder: Path) -> Member:
    report = summarise(run := Run(folder, with_terms=False), cut)
    report["warnings"] = find_warnings(run, report)
    return Member(folder.name, run, report, report["cut"])


def _end_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _read_all(folders: list[Path], cut: int | None) -> list[Member]:
    cores = len(os.sched_getaffinity(0))
    workers, forking = min(len(folders), cores, MOST_WORKERS), multiprocessing.get_context("fork")
    if workers < 2:
        return [_read(cut, folder) for folder in folders]
    with ProcessPoolExecutor(workers, forking, _end_with_parent) as pool:
        return list(pool.map(partial(_read, cut), folders))


class Members:
    """The runs that enter, by action, and those that do not."""

    def __init__(self, runs: list[Path], cut: int | None) -> None:
        self.skipped: list[Json] = []
        folders: dict[Path, Path] = {}
        for folder in runs:
            if _is_planned(folder) and not has_begun(folder):
                self._skip(folder, "it has not begun")
            elif (real := Path(os.path.realpath(folder))) in folders:
                self._skip(folder, "it is named twice")
            else:
                folders[real] = folder
        members = _read_all(list(folders.values()), cut)
        names = Counter(real.name for real in folders)
        self.sets: list[tuple[Action, list[Member]]] = []
        for member, (real, folder) in zip(members, folders.items()):
            member.name = real.name if names[real.name] == 1 else str(folder)
            self._place(member)
        self.sets = [(action, self._independent(members)) for action, members in self.sets]

    def _skip(self, folder: Path, reason: str) -> None:
        self.skipped.append({"dir": str(folder), "reason": reason})

    def _place(self, member: Member) -> None:
        run = member.run
        if not member.report["records"]:
            self._skip(run.directory, "it has not begun")
        elif not run.ensemble:
            raise InputError(f"{run.directory} has no checkpoint.json, so its action is unknown")
        else:
            action = Action(run.ensemble)
            if not (same := [members for other, members in self.sets if other.equals(action)]):
                self.sets.append((action, [member]))
            else:
                same[0].append(member)

    def _independent(self, members: list[Member]) -> list[Member]:
        """Counts each trajectory of a seed once, since the seed and its number fix the noise."""
        latest: dict[str, Member] = {}
        kept = []
        for member in sorted(members, key=lambda member: (member.run.first, -member.run.last)):
            if other := latest.get(member.seed):
                if member.run.last <= other.run.last:
                    reason = f"it has the seed of {other.name}, and no further trajectories"
                    self._skip(member.run.directory, reason)
                    continue
                member.cut = max(member.cut, other.run.last)
            latest[member.seed] = member
            kept.append(member.name)
        return [member for member in members if member.name in kept]
