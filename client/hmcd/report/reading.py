"""Turns a run directory into columns of numbers. It takes no lock, so the run may be live."""

from __future__ import annotations

import json
import math
import os
from array import array
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..analysis import Floats
from .files import (
    InputError,
    Json,
    field,
    members,
    number,
    numbers,
    read_ensemble,
    read_faults,
    read_log,
)

TERM_KEYS = ("l2_max", "rms_mean", "iterations", "seconds")
OPERATOR_KEYS = ("kind", "mass", "csw", "stout", "ls", "m5", "b", "c")


@dataclass(frozen=True)
class Series:
    """Values, or rows of values, at rising trajectory numbers."""

    trajectories: Floats
    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    def after(self, cut: float) -> Series:
        start = int(np.searchsorted(self.trajectories, cut, side="right"))
        return Series(self.trajectories[start:], self.values[start:])


class Table:
    """Named columns that grow by rows, at 8 bytes a number. NaN stands for a missing value."""

    def __init__(self, *columns: str) -> None:
        self.columns = ("trajectory", *columns)
        self.cells = array("d")

    def append(self, trajectory: int, *values: float) -> None:
        self.cells.extend((trajectory, *values))

    def column(self, name: str) -> Floats:
        return np.frombuffer(self.cells)[self.columns.index(name) :: len(self.columns)]

    def series(self, name: str) -> Series:
        known = ~np.isnan(self.column(name))
        return Series(self.column("trajectory")[known], self.column(name)[known])


class Rows:
    """Lists of one length, one for each measurement."""

    def __init__(self) -> None:
        self.trajectories, self.cells = array("d"), array("d")

    @property
    def width(self) -> int | None:
        return len(self.cells) // len(self.trajectories) if self.trajectories else None

    def append(self, trajectory: int, row: Floats) -> None:
        self.trajectories.append(trajectory)
        self.cells.frombytes(row.tobytes())

    def series(self) -> Series:
        rows = np.frombuffer(self.cells).reshape(len(self.trajectories), -1)
        return Series(np.frombuffer(self.trajectories), rows)


class Run:
    """What the report needs of a run directory."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        history, checkpoint = directory / "history.jsonl", directory / "checkpoint.json"
        try:
            names = os.listdir(directory)
        except OSError as error:
            raise InputError(f"cannot open {directory}: {error.strerror}") from error
        if history.name not in names and checkpoint.name not in names:
            raise InputError(f"{directory} is not a run directory: it has no {history.name}")
        self.ensemble = read_ensemble(checkpoint)
        self.name = str(self.ensemble.get("name", directory.resolve().name))

        # "settings" is a key of self.settings. "identity" is equal where a term is the same.
        self.chain = Table("plaquette", "dh", "accepted", "manual", "seconds", "settings")
        self.terms: dict[str, Table] = defaultdict(lambda: Table(*TERM_KEYS, "identity"))
        self.phases: dict[str, Table] = defaultdict(lambda: Table("seconds"))
        self.settings: dict[int, Json] = {}
        self.first = self.last = self.last_warmup = -1
        self._codes: dict[str, int] = {}
        self._settings_code = self._quarks_code = -1
        read_log(history, self._take_trajectory)

        self._start_flows()
        self.correlators: dict[str, Rows] = defaultdict(Rows)
        self.walls: dict[str, Rows] = defaultdict(Rows)  # the midpoint, then the pion correlator
        self.spectra: dict[str, Table] = defaultdict(lambda: Table("min", "max"))
        self.failures: list[Json] = []
        self.hardware_faults = read_faults(directory / "hardware-faults.jsonl")
        self._definitions: dict[str, object] = {}
        read_log(directory / "measurements.jsonl", self._take_measurement)

    def _start_flows(self) -> None:
        self.flow = Table("time", "t2e", "charge", "t0")  # the first three at the last flow time
        self.energies: dict[tuple[float, ...], Rows] = defaultdict(Rows)  # by their flow times

    def _is_redefined(self, what: str, result: Json) -> bool:
        """Whether the earlier results of that name are of another observable."""
        quark: Json = field(result, "quark", dict, {})
        definition = [result.get("traceless"), *map(quark.get, OPERATOR_KEYS)]
        before, self._definitions[what] = self._definitions.get(what), definition
        return before != definition

    def _code(self, value: object) -> int:
        """A number that is the same for equal values."""
        text = json.dumps(value, sort_keys=True, allow_nan=False)
        return self._codes.setdefault(text, len(self._codes))

    def _take_trajectory(self, trajectory: int, record: Json) -> None:
        if self.first < 0:
            self.first = trajectory
        self.last = trajectory
        if field(record, "warmup", bool, False):
            self.last_warmup = trajectory
        settings: Json = field(record, "settings", dict, {})
        if settings != self.settings.get(self._settings_code):
            self._settings_code = self._code(settings)
            self.settings.setdefault(self._settings_code, settings)
            self._quarks_code = self._code(settings.get("quarks"))
        self.chain.append(
            trajectory,
            number(record, "plaquette", required=True),
            number(record, "dh", required=True),
            field(record, "accepted", bool),
            field(record, "manual", bool, False),
            number(record, "seconds"),
            self._settings_code,
        )
        for name, term in members(record, "terms"):
            values = [number(term, key) for key in TERM_KEYS]
            if term.get("count") == 0:  # never kicked by itself, as in a group
                values[:2] = math.nan, math.nan
            identity = self._quarks_code
            if "members" in term:
                identity = self._code([identity, term["members"]])
            self.terms[name].append(trajectory, *values, identity)
        for name, phase in members(record, "phases"):
            self.phases[name].append(trajectory, number(phase, "seconds"))

    def _take_measurement(self, trajectory: int, record: Json) -> None:
        if trajectory > self.last:  # written since the history was read
            return

        def succeeded(what: str, result: Json) -> bool:
            if "failure" in result:
                message = field(result, "failure", str)
                self.failures.append({"trajectory": trajectory, "what": what, "message": message})
            return "failure" not in result

        if "flow" in record and succeeded("flow", field(record, "flow", dict)):
            if self._is_redefined("flow", record["flow"]):
                self._start_flows()
            self._take_flow(trajectory, record["flow"])
        for quark, pion in members(record, "pion"):
            if succeeded(f"pion of {quark}", pion):
                if self._is_redefined(f"pion of {quark}", pion):
                    self.correlators.pop(quark, None)
                    self.walls.pop(quark, None)
                correlator = numbers(pion, "correlator", self.correlators[quark].width)
                self.correlators[quark].append(trajectory, correlator)
                if "midpoint" in pion:
                    midpoint = numbers(pion, "midpoint", len(correlator))
                    self.walls[quark].append(trajectory, np.concatenate([midpoint, correlator]))
        for quark, spectrum in members(record, "spectrum"):
            if succeeded(f"spectrum of {quark}", spectrum):
                if self._is_redefined(f"spectrum of {quark}", spectrum):
                    self.spectra.pop(quark, None)
                ends = number(spectrum, "min", required=True), number(spectrum, "max")
                self.spectra[quark].append(trajectory, *ends)

    def _take_flow(self, trajectory: int, flow: Json) -> None:
        times = numbers(flow, "t")
        if np.any(times[1:] <= times[:-1]):
            raise ValueError('"t" must rise')
        energy, charge = numbers(flow, "energy", len(times)), numbers(flow, "charge", len(times))
        t2e = times**2 * energy
        if not np.isfinite(t2e).all():
            raise ValueError('"energy" is out of range')
        self.energies[tuple(times.tolist())].append(trajectory, energy)
        self.flow.append(trajectory, times[-1], t2e[-1], charge[-1], number(flow, "t0"))

    def at_latest_flow_time(self, column: str) -> Series:
        """Where the flow ended at another time, its last values are another observable."""
        series, times = self.flow.series(column), self.flow.column("time")
        same = np.isclose(times, times[-1:], rtol=1e-9, atol=0)
        return Series(series.trajectories[same], series.values[same])
