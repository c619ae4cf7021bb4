"""Turns each kind of result in measurements.jsonl into the lists that the report averages."""

from __future__ import annotations

from collections import defaultdict
from typing import Callable, NamedTuple

import numpy as np

from ..analysis import Floats
from .action import is_same, operator_of
from .files import Json, field, number, numbers, rows_of_numbers
from .lattice import Lattice
from .series import Rows

STAGGERED_KINDS, TASTES = ("staggered", "hisq"), 4


class FlowShape(NamedTuple):
    times: tuple[float, ...]
    has_until: bool  # The flow ran until it had passed a scale, so its length depends on the links.


class Measurement:
    """The results of one observable."""

    def __init__(self, definition: Json, lattice: Lattice, source_time: int | None) -> None:
        self.definition, self.lattice = definition, lattice
        self.source_time = source_time  # Only a pion between open boundaries depends on it.
        self.lists: dict[str, Rows] = defaultdict(Rows)
        # Only the flow has these: t^2 E and the charges, and the shape of the latest result.
        self.flows: dict[FlowShape, Rows] = defaultdict(Rows)
        self.latest = FlowShape((), False)

    @property
    def is_staggered(self) -> bool:
        return self.definition.get("kind") in STAGGERED_KINDS


def _bulk_sums(flow: Json, key: str, steps: int, lattice: Lattice) -> Floats:
    sums: Floats = rows_of_numbers(flow, key, steps, lattice.slices)[:, lattice.bulk].sum(axis=1)
    return sums


def _take_flow(into: Measurement, trajectory: int, flow: Json) -> None:
    times = numbers(flow, "t")
    if np.any(times[1:] <= times[:-1]):
        raise ValueError('"t" must rise')
    energy, charge = numbers(flow, "energy", len(times)), numbers(flow, "charge", len(times))
    bulk_charge, lattice = charge, into.lattice
    if lattice.has_open_boundary:
        energy = _bulk_sums(flow, "energy_slices", len(times), lattice) / lattice.bulk_sites
        bulk_charge = _bulk_sums(flow, "charge_slices", len(times), lattice)
    elif "energy_slices" in flow and not lattice.is_known:
        raise ValueError("a flow between open boundaries needs the lattice of checkpoint.json")
    t2e = times**2 * energy
    if not np.isfinite(t2e).all():
        raise ValueError('"energy" is out of range')
    into.latest = FlowShape(tuple(times.tolist()), bool(flow.get("until")))
    into.flows[into.latest].append(trajectory, [t2e, charge, bulk_charge])
    into.lists["t0"].append(trajectory, number(flow, "t0"))


def _take_gauge(into: Measurement, trajectory: int, gauge: Json) -> None:
    if into.lattice.has_open_boundary:  # No loop winds around time.
        into.lists["boundary"].append(trajectory, number(gauge, "plaquette_boundary", True))
    else:
        into.lists["polyakov"].append(trajectory, np.hypot(*numbers(gauge, "polyakov_loop", 2)))


def _take_pion(into: Measurement, trajectory: int, pion: Json) -> None:
    shape = (into.lattice.slices,) if into.source_time else into.lists["correlator"].shape
    correlator = numbers(pion, "correlator", *shape)
    into.lists["correlator"].append(trajectory, correlator)
    # A ratio takes both of its correlators from the same configurations.
    for key in pion.keys() & {"midpoint", "axial"}:
        into.lists[key].append(trajectory, [numbers(pion, key, len(correlator)), correlator])


def _take_spectrum(into: Measurement, trajectory: int, spectrum: Json) -> None:
    into.lists["min"].append(trajectory, number(spectrum, "min", required=True))
    if spectrum.get("max") is not None:
        into.lists["max"].append(trajectory, number(spectrum, "max"))


def _take_condensate(into: Measurement, trajectory: int, result: Json) -> None:
    # The trace of D^-1 covers so many flavours.
    flavours = TASTES if into.is_staggered else 2 if into.definition.get("epsbar") else 1
    into.lists["condensate"].append(trajectory, number(result, "condensate", True) / flavours)
    if "twisted_condensate" in result:
        into.lists["twisted_condensate"].append(
            trajectory, number(result, "twisted_condensate", True)
        )
    samples = numbers(result, "samples") / flavours if "samples" in result else np.empty(0)
    if (count := len(samples)) > 1:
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


def _source_time(pion: Json, lattice: Lattice) -> int:
    """Beside an open boundary, the default source and the mean of random ones lie on slice 1."""
    if pion.get("sources") or "site" not in pion:
        return 1
    if not 0 <= (time := int(numbers(pion, "site", 4)[3])) < lattice.slices - 1:
        raise ValueError('"site" must lie between the open boundaries')
    return time or 1


def take_result(
    kind: str, known: Measurement | None, lattice: Lattice, trajectory: int, result: Json
) -> Measurement:
    """Adds a result to the known ones, or starts afresh if they are of another observable."""
    definition = _definition(kind, result)
    source = _source_time(result, lattice) if kind == "pion" and lattice.has_open_boundary else None
    if not known or known.source_time != source or not is_same(known.definition, definition):
        known = Measurement(definition, lattice, source)
    (OF_LINKS.get(kind) or OF_QUARKS[kind])(known, trajectory, result)
    return known
