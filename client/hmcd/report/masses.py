"""Masses from correlators: their values on each time slice, and the plateau of those.

Everything that depends on the boundary in time is in the classes `Periodic` and `Open`.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple, Union

import numpy as np

from ..analysis import FEWEST_SAMPLES, Floats
from .files import Json
from .lattice import central_slices
from .quantity import Quantity

FEWEST_SLICES = 3
SIGNAL_SIGMAS = 2  # a correlator that is closer to 0 has drowned in noise
FLAT_SIGMAS = 3
MARGIN = 1.5  # an excited state goes on decaying after noise has hidden it
ACCURACY = 1e-8  # of the solves; smaller differences mean nothing
NO_PLATEAU = "no plateau"


class Window(NamedTuple):
    """Indices of slices: those that must be flat, and those of them that are then averaged."""

    tested: range
    averaged: range
    splits: int  # The test compares the first 1, 2, ... up to so many slices with the rest.


def _with_margin(distance: int) -> int:
    return math.ceil(MARGIN * distance)


class Periodic:
    """Correlators around a periodic lattice, folded onto the slices from 1 to the middle."""

    def __init__(self, extent: int) -> None:
        self.extent = extent
        self.slices = np.arange(1, extent // 2 + 1)

    def at(self, correlator: Quantity, shift: int = 0, parity: float = 1) -> Quantity:
        """Returns C(t + shift) for each slice t."""
        times = self.slices + shift
        return (correlator[times % self.extent] + correlator[-times % self.extent] * parity) / 2

    def decay(self, pion: Quantity) -> Quantity:
        """Returns the function of the effective mass that is averaged: its cosh."""
        return _neighbours(self, pion)

    @staticmethod
    def mass(decay: Quantity) -> Quantity:
        cosh = np.where(decay.value > 1, decay.value, math.nan)
        return decay.through(np.arccosh(cosh), 1 / np.sqrt(cosh**2 - 1))

    def windows(self, end: int) -> list[Window]:
        """Returns the candidates for a plateau before the index `end`, the best first.

        All share the last slices, so noise on one of those must not be tested by itself.
        """
        return [
            Window(range(n, end), range(_with_margin(n + 1) - 1, end), (end - n + 1) // 2)
            for n in range(end)
        ]


class Open:
    """Correlators from a source towards the farther open boundary.

    Time is reflected for a source in the later half, so that the slices always rise.
    """

    def __init__(self, extent: int, source: int) -> None:
        self.extent, self.is_reflected = extent, 2 * source >= extent
        self.source = extent - 1 - source if self.is_reflected else source
        self.slices = np.arange(self.source + 1, extent - 2)

    def at(self, correlator: Quantity, shift: int = 0, parity: float = 1) -> Quantity:
        distances = self.slices + shift - self.source
        return correlator[-distances] * parity if self.is_reflected else correlator[distances]

    def decay(self, pion: Quantity) -> Quantity:
        """Returns the exponential of the effective mass."""
        return self.at(pion) / self.at(pion, 1)

    @staticmethod
    def mass(decay: Quantity) -> Quantity:
        ratio = np.where(decay.value > 0, decay.value, math.nan)
        return decay.through(np.log(ratio), 1 / ratio)

    def windows(self, end: int) -> list[Window]:
        """The far boundary excites states as the source does, so both ends keep a margin."""
        central, origin, edge = central_slices(self.extent), self.source + 1, self.extent - 1
        # Each end of the average gets the nearest end of the test that leaves it the margin.
        starts = {
            max(self.source + _with_margin(n + 1), central[0]) - origin: n for n in range(end)
        }
        stops = {}
        for stop in range(len(self.slices), 0, -1):
            last = min(edge - _with_margin(edge - (origin + stop - 1)), central[-1])
            stops[min(last - origin + 1, end)] = min(stop, end)
        windows = []
        for start, stop in itertools.product(starts, stops):
            tested = range(starts[start], stops[stop])
            windows.append(Window(tested, range(start, stop), len(tested) - 1))
        return sorted(windows, key=lambda window: -len(window.averaged))


Form = Union[Periodic, Open]


def _neighbours(form: Form, pion: Quantity) -> Quantity:
    return (form.at(pion, 1) + form.at(pion, -1)) / form.at(pion) / 2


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


def _is_flat(values: Floats, covariance: Floats, splits: int) -> bool:
    """Says whether the means of the earlier and the later slices agree, at the first `splits`."""
    weights = 1 / np.diag(covariance)
    earlier = np.tri(splits, len(values)) * weights
    later = weights - earlier
    contrasts = earlier / earlier.sum(axis=1)[:, None] - later / later.sum(axis=1)[:, None]
    variances = np.sum(contrasts @ covariance * contrasts, axis=1)
    return bool(np.all((contrasts @ values) ** 2 <= FLAT_SIGMAS**2 * variances))


def find_plateau(form: Form, values: Quantity, pion: Quantity) -> Plateau:
    """Averages a ratio whose denominator is the correlator `pion`, where it has become constant."""
    slices, signal = form.slices.tolist(), form.at(pion).estimates()
    if signal["count"] < FEWEST_SAMPLES:
        reason = f"{NO_PLATEAU} in fewer than {FEWEST_SAMPLES} measurements"
        return Plateau(slices, values, reason=reason)
    errors = np.array(values.estimates()["error"])
    clear = np.array(signal["mean"]) > SIGNAL_SIGMAS * np.array(signal["error"])
    end = int(np.argmin([*(clear & np.isfinite(errors)), False]))
    covariance = _covariance(values[:end], errors[:end])
    for tested, averaged, splits in form.windows(end):
        if len(averaged) < FEWEST_SLICES:
            break
        if _is_flat(values.value[tested], covariance[np.ix_(tested, tested)], splits):
            weights = 1 / np.diag(covariance)[averaged]
            mean = values[averaged].linear((weights / weights.sum()).dot)
            return Plateau(slices, values, mean, (slices[averaged[0]], slices[averaged[-1]]))
    return Plateau(slices, values, reason=NO_PLATEAU)


def pion_mass(form: Form, pion: Quantity) -> Plateau:
    found = find_plateau(form, form.decay(pion), pion)
    shown, mass = form.mass(found.shown), found.mass and form.mass(found.mass)
    # Near 0 the mass is the root of its cosh, and has no linear error.
    if mass and not float(mass) > 2 * FLAT_SIGMAS * mass.estimate()["error"]:
        return Plateau(found.slices, shown, reason=f"{NO_PLATEAU} above the noise")
    return Plateau(found.slices, shown, mass, found.window, found.reason)


def pcac_mass(form: Form, axial: Quantity, pion: Quantity, ca: float) -> Plateau:
    derivative = (form.at(axial, 1, -1) - form.at(axial, -1, -1)) / 2
    masses = derivative / form.at(pion) / 2 + (_neighbours(form, pion) - 1) * ca
    return find_plateau(form, masses, pion)


def residual_mass(form: Form, midpoint: Quantity, pion: Quantity) -> Plateau:
    return find_plateau(form, form.at(midpoint) / form.at(pion), pion)
