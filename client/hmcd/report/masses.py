"""Masses from correlators: their values on each time slice, and the plateau of those.

Everything that depends on the boundary in time is in the class `Periodic`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..analysis import FEWEST_SAMPLES, Floats
from .files import Json
from .quantity import Quantity

FEWEST_SLICES = 3
SIGNAL_SIGMAS = 2  # a correlator that is closer to 0 has drowned in noise
FLAT_SIGMAS = 3
MARGIN = 1.5  # an excited state goes on decaying after noise has hidden it
ACCURACY = 1e-8  # of the solves; smaller differences mean nothing
NO_PLATEAU = "no plateau"


class Periodic:
    """Correlators around a periodic lattice, folded onto the slices from 1 to the middle."""

    def __init__(self, extent: int) -> None:
        self.extent = extent
        self.slices = np.arange(1, extent // 2 + 1)

    def at(self, correlator: Quantity, shift: int = 0, parity: float = 1) -> Quantity:
        """Returns C(n + shift) for each slice n."""
        times = self.slices + shift
        return (correlator[times % self.extent] + correlator[-times % self.extent] * parity) / 2

    def decay(self, pion: Quantity) -> Quantity:
        """Returns the function of the effective mass that is averaged: its cosh."""
        return (self.at(pion, 1) + self.at(pion, -1)) / self.at(pion) / 2

    @staticmethod
    def mass(decay: Quantity) -> Quantity:
        cosh = np.where(decay.value > 1, decay.value, math.nan)
        return decay.through(np.arccosh(cosh), 1 / np.sqrt(cosh**2 - 1))

    def pcac(self, axial: Quantity, pion: Quantity, ca: float) -> Quantity:
        derivative = (self.at(axial, 1, -1) - self.at(axial, -1, -1)) / 2
        return derivative / self.at(pion) / 2 + (self.decay(pion) - 1) * ca


@dataclass(frozen=True)
class Plateau:
    slices: list[int]
    shown: Quantity  # the mass on each slice
    mass: Quantity | None = None
    window: tuple[int, int] | None = None  # the first and the last slice
    reason: str = ""  # why there is no mass

    def as_json(self) -> Json:
        first, last = self.window or (None, None)
        return {"t": self.slices, **self.shown.estimates(), "first": first, "last": last}


def _covariance(values: Quantity, errors: Floats) -> Floats:
    """Takes the correlation between slices as that within one configuration."""
    terms = np.concatenate(list(values.terms.values()), axis=1)
    sizes = np.linalg.norm(terms, axis=1)
    scaled = terms * (errors / np.where(sizes > 0, sizes, 1))[:, None]
    covariance: Floats = scaled @ scaled.T + np.diag((ACCURACY * values.value) ** 2 + 1e-200)
    return covariance


def _is_flat(values: Floats, covariance: Floats) -> bool:
    """Says whether the means of the earlier and the later slices agree, wherever they are split."""
    weights = 1 / np.diag(covariance)
    earlier = np.tri(len(values) - 1, len(values)) * weights
    later = weights - earlier
    contrasts = earlier / earlier.sum(axis=1)[:, None] - later / later.sum(axis=1)[:, None]
    variances = np.sum(contrasts @ covariance * contrasts, axis=1)
    return bool(np.all((contrasts @ values) ** 2 <= FLAT_SIGMAS**2 * variances))


def find_plateau(form: Periodic, values: Quantity, pion: Quantity) -> Plateau:
    """Averages a ratio whose denominator is the correlator `pion`, where it has become constant."""
    slices, signal = form.slices.tolist(), form.at(pion).estimates()
    if signal["count"] < FEWEST_SAMPLES:
        reason = f"{NO_PLATEAU} in fewer than {FEWEST_SAMPLES} measurements"
        return Plateau(slices, values, reason=reason)
    errors = np.array(values.estimates()["error"])
    clear = np.array(signal["mean"]) > SIGNAL_SIGMAS * np.array(signal["error"])
    end = int(np.argmin([*(clear & np.isfinite(errors)), False]))
    covariance = _covariance(values[:end], errors[:end])
    for flat in range(end):
        start = math.ceil(MARGIN * slices[flat]) - slices[0]
        if end - start < FEWEST_SLICES:
            break
        if _is_flat(values.value[flat:end], covariance[flat:, flat:]):
            weights = 1 / np.diag(covariance)[start:]
            mean = values[start:end].linear((weights / weights.sum()).dot)
            return Plateau(slices, values, mean, (slices[start], slices[end - 1]))
    return Plateau(slices, values, reason=NO_PLATEAU)


def pion_mass(pion: Quantity) -> Plateau:
    form = Periodic(len(pion.value))
    found = find_plateau(form, form.decay(pion), pion)
    shown, mass = form.mass(found.shown), found.mass and form.mass(found.mass)
    # Near 0 the mass is the root of what was averaged, and has no linear error.
    if mass and not float(mass) > 2 * FLAT_SIGMAS * mass.estimate()["error"]:
        return Plateau(found.slices, shown, reason=f"{NO_PLATEAU} above the noise")
    return Plateau(found.slices, shown, mass, found.window, found.reason)


def pcac_mass(axial: Quantity, pion: Quantity, ca: float) -> Plateau:
    form = Periodic(len(pion.value))
    return find_plateau(form, form.pcac(axial, pion, ca), pion)


def residual_mass(midpoint: Quantity, pion: Quantity) -> Plateau:
    form = Periodic(len(pion.value))
    return find_plateau(form, form.at(midpoint) / form.at(pion), pion)
