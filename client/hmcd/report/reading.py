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

from .files import (
    InputError,
    Json,
    field,
    members,
    number,
    numbers,
    objects,
    read_ensemble,
    read_faults,
    read_log,
)
from .series import Rows, Series, Table

TERM_KEYS = ("l2_max", "rms_mean", "iterations", "seconds")
OPERATOR_KEYS = ("kind", "mass", "csw", "stout", "ls", "m5", "b", "c")
MANUAL_KEYS = ("md_time", "step_count")
FORCED_DECISIONS = ("accept", "reject")
TAIL_MARGIN = 100  # a slice that far above the tolerance is right to about 1%
WRONG_TAIL = "its far slices are below the tolerance, and hmcd 0.1.0 got those wrong"


@dataclass(frozen=True)
class Identity:
    """The settings that decide which force a term's name stands for in a record."""

    masses: dict[str, list[float]]  # the Hasenbusch masses of each quark
    members: list[str] | None = None  # Only a group has members.


def may_be_negative(quark: Json) -> bool:
    """Says whether the quark's determinant may be negative. The chain samples only its modulus."""
    return (
        field(quark, "kind", str, "clover") == "clover" and field(quark, "flavours", int, 2) % 2 > 0
    )


def has_wrong_tail(pion: Json) -> bool:
    """Says whether hmcd 0.1.0 measured a correlator that falls to near its tolerance.

    That version did not solve again for such time slices.
    """
    if "tail_passes" in pion or "tolerance" not in pion:
        return False
    correlator, tolerance = numbers(pion, "correlator"), number(pion, "tolerance")
    return bool(correlator.min() < min((TAIL_MARGIN * tolerance) ** 2, tolerance) * correlator[0])


def hasenbusch_masses(settings: Json) -> dict[str, list[float]]:
    quarks = objects(settings, "quarks")
    return {field(quark, "name", str): field(quark, "hasenbusch", list, []) for quark in quarks}


def is_forced(record: Json) -> bool:
    decision = field(record, "decision", str, "metropolis")
    if decision not in ("metropolis", *FORCED_DECISIONS):
        raise ValueError('"decision" must be metropolis, accept or reject')
    return decision in FORCED_DECISIONS


def machine_of(record: Json) -> Json:
    """Returns the device and the size of the machine. Records of hmcd 0.1.0 have no size."""
    provenance: Json = field(record, "provenance", dict, {})
    sizes = {
        key: field(provenance, key, int) if key in provenance else None
        for key in ("ranks", "devices", "cores")
    }
    return {key: field(record, key, str, "") for key in ("backend", "device")} | sizes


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
        self.save_every: int = self.ensemble.get("save", {}).get("every", 0)

        # "settings", "machine" and "identity" are keys of the three dictionaries below.
        self.chain = Table(
            *("plaquette", "dh", "accepted", "forced", "manual", *MANUAL_KEYS),
            *("seconds", "gpu_hours", "core_hours", "settings", "machine"),
        )
        self.terms: dict[str, Table] = defaultdict(lambda: Table(*TERM_KEYS, "identity"))
        self.phases: dict[str, Table] = defaultdict(lambda: Table("seconds"))
        self.settings: dict[int, Json] = {}
        self.machines: dict[int, Json] = {}
        self.identities: dict[int, Identity] = {}
        self.first = self.last = self.last_warmup = -1
        self._codes: dict[str, int] = {}
        self._settings_code = self._quarks_code = self._machine_code = -1
        read_log(history, self._take_trajectory)

        self._start_flows()
        self.correlators: dict[str, Rows] = defaultdict(Rows)
        self.walls: dict[str, Rows] = defaultdict(Rows)  # the midpoint, then the pion correlator
        self.spectra: dict[str, Table] = defaultdict(lambda: Table("min", "max"))
        self.signs: dict[str, Table] = defaultdict(lambda: Table("sign"))  # of `signed_quarks`
        self.signed_quarks = {  # the sea quarks whose determinant may be negative
            quark["name"]: quark
            for quark in self.ensemble.get("quarks", [])
            if may_be_negative(quark)
        }
        self.measured = array("d")  # the trajectories with a measurement other than the sign
        self.failures: list[Json] = []
        self.hardware_faults = read_faults(directory / "hardware-faults.jsonl")
        self._definitions: dict[str, object] = {}
        read_log(directory / "measurements.jsonl", self._take_measurement)

    def _start_flows(self) -> None:
        # The first three columns are taken at the last flow time.
        self.flow = Table("time", "t2e", "charge", "t0")
        # The keys are the flow times.
        self.energies: dict[tuple[float, ...], Rows] = defaultdict(Rows)

    def _is_redefined(self, what: str, result: Json) -> bool:
        """Says whether the earlier results of that name are of another observable."""
        quark: Json = field(result, "quark", dict, {})
        definition = [result.get("traceless"), *map(quark.get, OPERATOR_KEYS)]
        before, self._definitions[what] = self._definitions.get(what), definition
        return before != definition

    def _code(self, value: object) -> int:
        """Returns a number that is the same for equal values."""
        text = json.dumps(value, sort_keys=True, allow_nan=False)
        return self._codes.setdefault(text, len(self._codes))

    def _identity(self, term: Json) -> int:
        if "members" not in term:
            return self._quarks_code
        code = self._code([self._quarks_code, term["members"]])
        if code not in self.identities:
            names = list(map(str, field(term, "members", list)))
            self.identities[code] = Identity(self.identities[self._quarks_code].masses, names)
        return code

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
            self.identities[self._quarks_code] = Identity(hasenbusch_masses(settings))
        machine = machine_of(record)
        if machine != self.machines.get(self._machine_code):
            self._machine_code = self._code(machine)
            self.machines[self._machine_code] = machine
        seconds, gpus, cores = number(record, "seconds"), machine["devices"], machine["cores"]
        self.chain.append(
            trajectory,
            number(record, "plaquette", required=True),
            number(record, "dh", required=True),
            field(record, "accepted", bool),
            is_forced(record),
            field(record, "manual", bool, False),
            *(number(record, key) for key in MANUAL_KEYS),
            seconds,
            gpus * seconds / 3600 if gpus else math.nan,
            cores * seconds / 3600 if cores and not gpus else math.nan,
            self._settings_code,
            self._machine_code,
        )
        for name, term in members(record, "terms"):
            values = [number(term, key) for key in TERM_KEYS]
            if term.get("count") == 0:  # never kicked by itself, as in a group
                values[:2] = math.nan, math.nan
            self.terms[name].append(trajectory, *values, self._identity(term))
        for name, phase in members(record, "phases"):
            self.phases[name].append(trajectory, number(phase, "seconds"))

    def _take_measurement(self, trajectory: int, record: Json) -> None:
        if trajectory > self.last:  # The daemon wrote it after the history was read.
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
            if "failure" not in pion and has_wrong_tail(pion):
                pion = {"failure": WRONG_TAIL}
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
        for quark, result in members(record, "sign"):
            is_weight = self._enters_the_weight(quark, field(result, "quark", dict, {}))
            if succeeded(f"sign of {quark}", result) and is_weight:
                if abs(sign := number(result, "sign", required=True)) != 1:
                    raise ValueError('"sign" must be 1 or -1')
                self.signs[quark].append(trajectory, sign)
        if record.keys() & {"flow", "pion", "spectrum"}:
            self.measured.append(trajectory)

    def _enters_the_weight(self, name: str, quark: Json) -> bool:
        # Without a checkpoint, the records' settings name the sea quarks.
        named = self.identities[self._quarks_code].masses
        if not self.ensemble and may_be_negative(quark) and name in named:
            self.signed_quarks.setdefault(name, quark)
        if (sea := self.signed_quarks.get(name)) is None:
            return False
        # A valence quark may have the name of a sea quark.
        return all(quark[key] == sea[key] for key in OPERATOR_KEYS if key in quark and key in sea)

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

    def judged(self, column: str) -> Series:
        """Returns the chain's `dh` or `accepted`, where no client has forced the decision."""
        return self.chain.series(column).part(self.chain.column("forced") == 0)

    def forced(self, column: str) -> Series:
        return self.chain.series(column).part(self.chain.column("forced") != 0)

    def at_latest_flow_time(self, column: str) -> Series:
        """Leaves out flows that ended at another time, since they measure another observable."""
        series, times = self.flow.series(column), self.flow.column("time")
        same = np.isclose(times, times[-1:], rtol=1e-9, atol=0)
        return Series(series.trajectories[same], series.values[same])
