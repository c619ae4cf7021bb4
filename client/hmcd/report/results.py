"""The numbers that go into a paper, from one run or from replicas."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Callable

import numpy as np

from . import flow, masses
from .files import Json
from .measurements import TASTES
from .quantity import Quantity
from .weights import Sample

HBAR_C = 197.3269804  # in MeV fm
# Each result's name, in the order shown. That of a quark is followed by "." and the quark's name.
MEANINGS = {
    "plaquette": "plaquette",
    "plaquette_boundary": "plaquette of the boundaries",
    "u0": "u0 of the gauge action",
    "plaquette_root": "plaquette^(1/4)",
    "u0_offset": "plaquette^(1/4) - u0",
    "pion_mass": "pion mass",
    "pion_l": "m_pi L",
    "pion_sqrt_t0": "m_pi sqrt(t0)",
    "pion_w0": "m_pi w0",
    "pion_mev": "m_pi in MeV",
    "pcac_mass": "PCAC mass",
    "residual_mass": "residual mass",
    "t0": "t0",
    "w0": "w0",
    "spacing_fm": "spacing in fm",
    "charge_susceptibility": "<Q^2> / V",
    "charge_susceptibility_t0": "t0^2 <Q^2> / V",
    "condensate": "condensate",
    "twisted_condensate": "twisted condensate",
    "condensate_susceptibility": "disconnected susceptibility",
    "polyakov_loop": "|Polyakov loop|",
    "polyakov_susceptibility": "susceptibility of |Polyakov loop|",
}


@dataclass(frozen=True)
class Inputs:
    """What the results take from outside the runs."""

    ca: float = 0.0
    scale: str = "sqrt_t0"  # or w0
    fm: float = 0.14428
    source: str = "2+1 flavours, arXiv:2502.08061v2"


DEFAULT_INPUTS = Inputs()


def kind_of(name: str) -> str:
    return name.partition(".")[0]


class Results:
    def __init__(self, sample: Sample, inputs: Inputs) -> None:
        self.sample = sample
        self.known: dict[str, Quantity] = {}
        self.reasons: dict[str, str] = {}  # why a result that was measured has no value
        self.plateaus: dict[str, masses.Plateau] = {}
        model = next(iter(sample.cuts))
        self.lattice = model.lattice
        self.u0: float | None = model.ensemble.get("gauge", {}).get("u0")

        self._add("plaquette", sample.mean(lambda run: run.chain.series("plaquette")))
        self._add("plaquette_boundary", sample.measured("gauge", "", "boundary"))
        if u0 := self.u0:
            self._derive("plaquette_root", lambda plaquette: plaquette**0.25, "plaquette")
            self._derive("u0_offset", lambda root: root - u0, "plaquette_root")
        self.flow_time = flow.shared_time(sample.cuts)
        scales, self.t2e_curve = flow.scales(sample)
        self.known.update(scales)
        if self.t2e_curve:
            self.reasons = {n: f"{n} is not reached" for n in flow.SCALES if n not in scales}
        scale, power = ("t0", 0.5) if inputs.scale == "sqrt_t0" else ("w0", 1)
        self._derive("spacing_fm", lambda length: length**-power * inputs.fm, scale)
        for quark, measurement in sample.quarks("pion").items():
            self._add_masses(quark, measurement.source_time, inputs.ca)
        for quark in sample.quarks("condensate"):
            for key in ("condensate", "twisted_condensate"):
                self._add(f"{key}.{quark}", sample.measured("condensate", quark, key))
        self._add("polyakov_loop", sample.measured("gauge", "", "polyakov"))
        if self.lattice.is_known:
            self._add_susceptibilities()

    def _add(self, name: str, quantity: Quantity | None) -> None:
        if quantity:
            self.known[name] = quantity

    def _derive(self, name: str, function: Callable[..., Quantity], *needed: str) -> None:
        """Adds a function of other results. It shares the reason of any that has no value."""
        if all(each in self.known for each in needed):
            self.known[name] = function(*(self.known[each] for each in needed))
        elif all(each in self.known or each in self.reasons for each in needed):
            self.reasons[name] = next(self.reasons[each] for each in needed if each in self.reasons)

    def _add_plateau(self, name: str, plateau: masses.Plateau) -> None:
        self.plateaus[name] = plateau
        self._add(name, plateau.mass)
        if plateau.reason:
            self.reasons[name] = plateau.reason

    def _add_masses(self, quark: str, source_time: int | None, ca: float) -> None:
        mass, measured = f"pion_mass.{quark}", partial(self.sample.measured, "pion", quark)
        if not (pion := measured("correlator")):
            return
        extent = len(pion.value)
        form: masses.Form = masses.Periodic(extent)
        if source_time is not None:
            form = masses.Open(extent, source_time)
        if not len(form.slices):
            self.reasons[mass] = masses.NO_PLATEAU
            return
        self._add_plateau(mass, masses.pion_mass(form, pion))
        if pair := measured("axial"):
            self._add_plateau(f"pcac_mass.{quark}", masses.pcac_mass(form, pair[0], pair[1], ca))
        if pair := measured("midpoint"):
            self._add_plateau(
                f"residual_mass.{quark}", masses.residual_mass(form, pair[0], pair[1])
            )
        if self.lattice.is_known:
            self._derive(f"pion_l.{quark}", lambda m: m * min(self.lattice.space), mass)
        self._derive(f"pion_sqrt_t0.{quark}", lambda m, t0: m * t0**0.5, mass, "t0")
        self._derive(f"pion_w0.{quark}", lambda m, w0: m * w0, mass, "w0")
        self._derive(f"pion_mev.{quark}", lambda m, a: m / a * HBAR_C, mass, "spacing_fm")

    def _add_susceptibilities(self) -> None:
        sample, lattice = self.sample, self.lattice
        if square := sample.mean(partial(flow.bulk_times_charge, self.flow_time)):
            self._add("charge_susceptibility", square / lattice.bulk_sites)
        self._derive(
            "charge_susceptibility_t0", lambda chi, t0: chi * t0**2, "charge_susceptibility", "t0"
        )
        for quark in sample.quarks("condensate"):
            name = f"condensate_susceptibility.{quark}"
            if moments := sample.measured("condensate", quark, "moments"):
                self._add(name, (moments[1] - moments[0] ** 2) * lattice.quark_sites)
            elif f"condensate.{quark}" in self.known:
                self.reasons[name] = "needs 2 sources"
        if square := sample.mean(lambda run: run.series("gauge", "", "polyakov").map(np.square)):
            variance = square - self.known["polyakov_loop"] ** 2
            self._add("polyakov_susceptibility", variance * lattice.slice_sites)

    def _notes(self) -> Iterator[str]:
        """States the conventions that depend on the action."""
        if self.lattice.has_open_boundary:
            yield (
                "The boundary is open, so t^2 E, t0, w0, the charge's susceptibility and the "
                f"plateaus come from the central slices {self.lattice.bulk[0]} to "
                f"{self.lattice.bulk[-1]}."
            )
        if any(each.is_staggered for each in self.sample.quarks("pion").values()):
            yield "The pion of a staggered quark is the Goldstone pion."
        if any(each.is_staggered for each in self.sample.quarks("condensate").values()):
            yield (
                f"A staggered condensate is that of one flavour, tr D^-1 / {TASTES}V. Its "
                "susceptibility is V times the variance of that."
            )

    def as_json(self) -> Json:
        found = {name: quantity.estimate() for name, quantity in self.known.items()}
        for name, reason in self.reasons.items():
            found[name] = {"mean": math.nan, "error": math.nan, "reason": reason}
        if self.u0:
            found["u0"] = {"mean": self.u0, "error": 0.0}
        bulk = self.lattice.bulk
        return {
            "weighted": self.sample.is_weighted,
            "signed": self.sample.is_signed,
            "reweighting": self.sample.spread(),
            "flow_time": self.flow_time,
            "central_slices": [bulk[0], bulk[-1]] if self.lattice.has_open_boundary else None,
            "notes": list(self._notes()),
            "results": {name: found[name] for name in in_order(found)},
            "plateaus": {name: plateau.as_json() for name, plateau in self.plateaus.items()},
        }


def in_order(names: Json) -> list[str]:
    return sorted(names, key=lambda name: list(MEANINGS).index(kind_of(name)))


def result_names(report: Json) -> list[str]:
    """Returns the results that any point of a report on several runs has."""
    return in_order({name: None for point in report["points"] for name in point["results"]})
