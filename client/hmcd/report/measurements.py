"""Turns each kind of result in measurements.jsonl into the lists that the report averages."""

from __future__ import annotations

from collections import defaultdict
from typing import Callable, NamedTuple

import numpy as np

from .action import is_same, operator_of
from .files import Json, field, number, numbers
from .series import Rows


class FlowShape(NamedTuple):
    times: tuple[float, ...]
    is_open: bool  # The flow ran until it had passed a scale, so its length depends on the links.


class Measurement:
    """The results of one observable."""

    def __init__(self, definition: Json) -> None:
        self.definition = definition
        self.lists: dict[str, Rows] = defaultdict(Rows)
        # Only the flow has these: t^2 E and the charge, and the shape of the latest result.
        self.flows: dict[FlowShape, Rows] = defaultdict(Rows)
        self.latest = FlowShape((), False)


def _take_flow(into: Measurement, trajectory: int, flow: Json) -> None:
    times = numbers(flow, "t")
    if np.any(times[1:] <= times[:-1]):
        raise ValueError('"t" must rise')
    energy, charge = numbers(flow, "energy", len(times)), numbers(flow, "charge", len(times))
    t2e = times**2 * energy
    if not np.isfinite(t2e).all():
        raise ValueError('"energy" is out of range')
    into.latest = FlowShape(tuple(times.tolist()), bool(flow.get("until")))
    into.flows[into.latest].append(trajectory, [t2e, charge])
    into.lists["t0"].append(trajectory, number(flow, "t0"))


def _take_gauge(into: Measurement, trajectory: int, gauge: Json) -> None:
    into.lists["polyakov"].append(trajectory, np.hypot(*numbers(gauge, "polyakov_loop", 2)))


def _take_pion(into: Measurement, trajectory: int, pion: Json) -> None:
    correlator = numbers(pion, "correlator", *into.lists["correlator"].shape)
    into.lists["correlator"].append(trajectory, correlator)
    # A ratio takes both of its correlators from the same configurations.
    for key in pion.keys() & {"midpoint", "axial"}:
        into.lists[key].append(trajectory, [numbers(pion, key, len(correlator)), correlator])


def _take_spectrum(into: Measurement, trajectory: int, spectrum: Json) -> None:
    into.lists["min"].append(trajectory, number(spectrum, "min", required=True))
    if spectrum.get("max") is not None:
        into.lists["max"].append(trajectory, number(spectrum, "max"))


def _take_condensate(into: Measurement, trajectory: int, result: Json) -> None:
    into.lists["condensate"].append(trajectory, number(result, "condensate", required=True))
    if "samples" in result and (count := len(samples := numbers(result, "samples"))) > 1:
        # The mean product of different noise vectors, which has no bias from their variance.
        square = samples.mean() ** 2 - samples.var(ddof=1) / count
        into.lists["moments"].append(trajectory, [samples.mean(), square])


Reader = Callable[[Measurement, int, Json], None]
OF_LINKS: dict[str, Reader] = {"flow": _take_flow, "gauge": _take_gauge}
OF_QUARKS: dict[str, Reader] = {
    "pion": _take_pion,
    "spectrum": _take_spectrum,
    "condensate": _take_condensate,
}


def _definition(kind: str, result: Json) -> Json:
    """Returns what decides which observable a result is."""
    if kind in OF_QUARKS:
        return operator_of(field(result, "quark", dict)) if "quark" in result else {}
    if kind == "flow":
        return {"traceless": result.get("traceless", True)}
    return operator_of({"stout": result.get("stout")})


def take_result(kind: str, known: Measurement | None, trajectory: int, result: Json) -> Measurement:
    """Adds a result to the known ones, or starts afresh if they are of another observable."""
    definition = _definition(kind, result)
    if not known or not is_same(known.definition, definition):
        known = Measurement(definition)
    (OF_LINKS.get(kind) or OF_QUARKS[kind])(known, trajectory, result)
    return known
