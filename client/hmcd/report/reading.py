"""Turns a run directory into columns of numbers. It takes no lock, so the run may be live."""

from __future__ import annotations

import json
import math
import os
from array import array
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable

from .action import determinant_of, is_reweighted, is_same, operator_of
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
from .lattice import Lattice
from .measurements import OF_LINKS, OF_QUARKS, Measurement, take_result
from .series import EMPTY, Series, Table

TERM_KEYS = ("l2_max", "rms_mean", "iterations", "seconds")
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
    flavours, split = field(quark, "flavours", int, 2), abs(number(quark, "epsbar"))
    if split > 0:  # A doublet has one determinant, which a larger twist keeps positive.
        return flavours // 2 % 2 > 0 and not abs(number(quark, "mu")) > split
    return field(quark, "kind", str, "clover") == "clover" and flavours % 2 > 0


def has_wrong_tail(pion: Json, lattice: Lattice) -> bool:
    """Says whether hmcd 0.1.0 measured a correlator that falls to near its tolerance.

    That version did not solve again for such time slices. It had no open boundaries.
    """
    if (
        pion.keys() & {"tail_passes", "failure"}
        or "tolerance" not in pion
        or lattice.has_open_boundary
    ):
        return False
    correlator, tolerance = numbers(pion, "correlator"), number(pion, "tolerance")
    return bool(correlator.min() < min((TAIL_MARGIN * tolerance) ** 2, tolerance) * correlator[0])


def hasenbusch_masses(settings: Json) -> dict[str, list[float]]:
    quarks = objects(settings, "quarks")
    if "dsdr" in settings:
        quarks = [*quarks, {**field(settings, "dsdr", dict), "name": "dsdr"}]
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


class WeightFactors:
    """One kind of factor in the weights, which each sea quark that `needs` it contributes."""

    def __init__(
        self,
        ensemble: Json,
        needs: Callable[[Json], bool],
        definition: Callable[[Json], Json],
        *columns: str,
    ) -> None:
        self.needs, self.definition = needs, definition
        self.quarks = {quark["name"]: quark for quark in ensemble.get("quarks", []) if needs(quark)}
        self.tables: dict[str, Table] = defaultdict(partial(Table, *columns))

    def includes(self, name: str, quark: Json) -> bool:
        """A valence quark may have the name of a sea quark."""
        if name not in self.quarks:
            return False
        return not quark or is_same(self.definition(quark), self.definition(self.quarks[name]))

    def by_quark(self, column: str) -> dict[str, Series]:
        return {name: self.tables[name].series(column) for name in self.quarks}


class Run:
    """What the report needs of a run directory. Only a run's own page shows terms and phases."""

    def __init__(self, directory: Path, with_terms: bool = True) -> None:
        self.directory, self._with_terms = directory, with_terms
        history, checkpoint = directory / "history.jsonl", directory / "checkpoint.json"
        try:
            names = os.listdir(directory)
        except OSError as error:
            raise InputError(f"cannot open {directory}: {error.strerror}") from error
        if history.name not in names and checkpoint.name not in names:
            raise InputError(f"{directory} is not a run directory: it has no {history.name}")
        self.ensemble = read_ensemble(checkpoint)
        self.name = str(self.ensemble.get("name", directory.resolve().name))
        self.lattice = Lattice(self.ensemble)
        self.save_every: int = self.ensemble.get("save", {}).get("every", 0)

        # "settings", "machine" and "identity" are keys of the three dictionaries below.
        self.chain = Table(
            *("plaquette", "dh", "accepted", "forced", "manual", *MANUAL_KEYS),
            *("seconds", "gpu_hours", "core_hours", "settings", "machine"),
        )
        self.terms: dict[str, Table] = defaultdict(partial(Table, *TERM_KEYS, "identity"))
        self.phases: dict[str, Table] = defaultdict(partial(Table, "seconds"))
        self.settings: dict[int, Json] = {}
        self.machines: dict[int, Json] = {}
        self.identities: dict[int, Identity] = {}
        self.first = self.last = self.last_warmup = -1
        self._codes: dict[str, int] = {}
        self._settings_code = self._quarks_code = self._machine_code = -1
        read_log(history, self._take_trajectory)

        # The keys are the kind of measurement and the quark's name, or "" if it has no quark.
        self.measurements: dict[tuple[str, str], Measurement] = {}
        self.signs = WeightFactors(self.ensemble, may_be_negative, operator_of, "sign")
        self.reweighting = WeightFactors(
            self.ensemble, is_reweighted, determinant_of, "log_weight", "error"
        )
        self.measured = array("d")  # the trajectories with a measurement other than weights
        self.failures: list[Json] = []
        self.hardware_faults = read_faults(directory / "hardware-faults.jsonl")
        read_log(directory / "measurements.jsonl", self._take_measurement)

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
            self._quarks_code = self._code([settings.get("quarks"), settings.get("dsdr")])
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
        if self._with_terms:
            self._take_terms(trajectory, record)

    def _take_terms(self, trajectory: int, record: Json) -> None:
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

        results = [(kind, "", field(record, kind, dict)) for kind in OF_LINKS if kind in record]
        results += [(kind, *named) for kind in OF_QUARKS for named in members(record, kind)]
        for kind, quark, result in results:
            if kind == "pion" and has_wrong_tail(result, self.lattice):
                result = {"failure": WRONG_TAIL}
            if succeeded(f"{kind} of {quark}" if kind in OF_QUARKS else kind, result):
                known = self.measurements.get((kind, quark))
                known = take_result(kind, known, self.lattice, trajectory, result)
                self.measurements[kind, quark] = known
        for quark, result in members(record, "sign"):
            is_weight = self._enters_the_weight(self.signs, quark, result)
            if succeeded(f"sign of {quark}", result) and is_weight:
                if abs(sign := number(result, "sign", required=True)) != 1:
                    raise ValueError('"sign" must be 1 or -1')
                self.signs.tables[quark].append(trajectory, sign)
        for quark, result in members(record, "reweighting"):
            is_weight = self._enters_the_weight(self.reweighting, quark, result)
            if succeeded(f"reweighting of {quark}", result) and is_weight:
                values = number(result, "log_weight", required=True), number(result, "error")
                self.reweighting.tables[quark].append(trajectory, *values)
        if results:
            self.measured.append(trajectory)

    def _enters_the_weight(self, factors: WeightFactors, name: str, result: Json) -> bool:
        quark: Json = field(result, "quark", dict, {})
        # Without a checkpoint, the records' settings name the sea quarks.
        named = self.identities[self._quarks_code].masses
        if not self.ensemble and factors.needs(quark) and name in named:
            factors.quarks.setdefault(name, quark)
        return factors.includes(name, quark)

    def series(self, kind: str, quark: str, key: str) -> Series:
        """Returns one of a measurement's lists, which is empty if the run lacks it."""
        measurement = self.measurements.get((kind, quark))
        return (
            measurement.lists[key].series() if measurement and key in measurement.lists else EMPTY
        )

    def quarks(self, kind: str) -> list[str]:
        return [quark for measured, quark in self.measurements if measured == kind]

    def judged(self, column: str) -> Series:
        """Returns the chain's `dh` or `accepted`, where no client has forced the decision."""
        return self.chain.series(column).part(self.chain.column("forced") == 0)

    def forced(self, column: str) -> Series:
        return self.chain.series(column).part(self.chain.column("forced") != 0)
