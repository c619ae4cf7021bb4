"""Multiplies the determinants of another code's terms, and finds the quarks that they make.

Powers count flavours: 2 stands for det M^+ M, or for det M of a non-degenerate doublet.
They are exact fractions, and whatever does not cancel to whole quarks is refused. How the terms
split a determinant and which level has them only steers hmcd's algorithm, so that part may be
approximate.
"""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum
from fractions import Fraction
from typing import NamedTuple

from ..report.files import InputError, Json
from .conversion import describe, rounded, spelt

QUARK_NAMES = ("light", "strange", "charm")
ZERO = Fraction(0)
APPROXIMATE_MASSES = (
    "The file's Hasenbusch terms have another form than hmcd's, so the masses only resemble its "
    "own. That changes the algorithm, and not the ensemble."
)


class Wall(NamedTuple):
    ls: int
    m5: float
    b: float
    c: float


@dataclasses.dataclass(frozen=True)
class Operator:
    """A Dirac operator. Two are equal if they have the same determinant."""

    mass: Fraction
    kappa: Fraction | None = dataclasses.field(default=None, compare=False)  # if the file gave it
    csw: Fraction = ZERO
    exponential: bool = False
    wall: Wall | None = None
    stout: tuple[int, Fraction] | None = None
    theta: tuple[float, ...] = (0, 0, 0, 0)
    mu: Fraction = ZERO  # the size of a twisted mass on all sites
    epsbar: Fraction | None = None  # makes it the operator of a non-degenerate doublet

    def keys(self) -> Json:
        keys: Json = {"kind": "mobius" if self.wall else "clover"}
        keys |= {"kappa": float(self.kappa)} if self.kappa else {"mass": float(self.mass)}
        keys |= self.wall._asdict() if self.wall else {"csw": float(self.csw)}
        if self.mu or self.epsbar is not None:
            keys["mu"] = float(spelt(self.mu))
        if self.epsbar is not None:
            keys["epsbar"] = float(spelt(self.epsbar))
        if self.exponential:
            keys["clover"] = "exponential"
        if self.stout:
            keys["stout"] = {"steps": self.stout[0], "rho": float(self.stout[1])}
        if any(self.theta):
            keys["theta"] = list(self.theta)
        return keys

    def has_constant_diagonal(self) -> bool:
        return self.csw == 0 or (self.exponential and not self.mu)


def mass_of(kappa: Fraction, place: str) -> Fraction:
    if kappa <= 0:
        raise InputError(f"{place}: kappa must be positive")
    return 1 / (2 * kappa) - 4


class Part(Enum):
    """The matrices, with A the diagonal of D and S its Schur operator, whose determinants occur."""

    FULL = "the whole operator"  # D
    SCHUR = "the Schur operator"  # S + i shift gamma5
    SYMMETRIC = "the symmetric Schur operator"  # S / A + i shift gamma5
    SCALED = "the shifted symmetric Schur operator"  # S / A + i shift gamma5 A
    DIAGONAL = "the clover term on the eliminated sites"
    KEPT_DIAGONAL = "the clover term on the Schur operator's sites"


# Without a shift, these determinants are products of the others.
PRODUCTS = {
    Part.FULL: {Part.SCHUR: 1, Part.DIAGONAL: 1},
    Part.SYMMETRIC: {Part.SCHUR: 1, Part.KEPT_DIAGONAL: -1},
    Part.SCALED: {Part.SCHUR: 1, Part.KEPT_DIAGONAL: -1},
}
DIAGONALS = (Part.DIAGONAL, Part.KEPT_DIAGONAL)


class Determinant(NamedTuple):
    operator: Operator
    part: Part
    shift: Fraction = ZERO

    def __str__(self) -> str:
        twist = f" at twisted mass {spelt(self.shift)}" if self.shift else ""
        return f"the determinant of {self.part.value}{twist} ({describe(self.operator.keys())})"

    def in_chain(self) -> Determinant:
        """Gives the same value for all unshifted forms of one operator."""
        unshifted = not self.shift and self.part not in DIAGONALS
        return Determinant(self.operator, Part.SCHUR) if unshifted else self


class Factor(NamedTuple):
    """(det numerator / det denominator) ^ flavours, from the term `source` on that `level`."""

    source: str
    level: int
    flavours: Fraction
    numerator: Determinant
    denominator: Determinant | None = None


class Product:
    """The power of each determinant in a product of factors, and the terms that it comes from."""

    def __init__(self, factors: Sequence[Factor]) -> None:
        self.powers: dict[Determinant, Fraction] = defaultdict(Fraction)
        self.sources: dict[Determinant, dict[str, None]] = defaultdict(dict)
        for factor in factors:
            self.multiply(factor.numerator, factor.flavours, factor.source)
            if factor.denominator:
                self.multiply(factor.denominator, -factor.flavours, factor.source)

    def multiply(self, determinant: Determinant, power: Fraction, source: str) -> None:
        operator, part, shift = determinant
        for piece, sign in ({part: 1} if shift else PRODUCTS.get(part, {part: 1})).items():
            if not (piece in DIAGONALS and operator.has_constant_diagonal()):
                self.powers[Determinant(operator, piece, shift)] += sign * power
                self.sources[Determinant(operator, piece, shift)][source] = None

    def leftover(self, determinant: Determinant, needed: str) -> InputError:
        sources = ", ".join(list(self.sources[determinant])[:8])
        return InputError(
            f"the terms do not multiply to whole quarks: {determinant} has the power "
            f"{self.powers[determinant]}{sources and f' from {sources}'}, but needs {needed}"
        )

    def flavours(self) -> dict[Operator, int]:
        """Returns the flavours of each quark, or refuses the first leftover."""
        flavours = {}
        for determinant, power in self.powers.items():
            operator, part, shift = determinant
            if power and (shift or part is Part.KEPT_DIAGONAL):
                raise self.leftover(determinant, "0")
            if power and part is Part.SCHUR and operator != pauli_villars(operator):
                if power < 0 or power.denominator != 1:
                    raise self.leftover(determinant, "a whole number of flavours")
                flavours[operator] = int(power)
        for determinant, (count, reason) in self._companions(flavours).items():
            if self.powers[determinant] != count:
                raise self.leftover(determinant, f"{count}, {reason}")
        return flavours

    def _companions(self, flavours: dict[Operator, int]) -> dict[Determinant, tuple[int, str]]:
        """Gives the powers of clover terms and Pauli-Villars fields that such quarks must have."""
        needed: dict[Determinant, tuple[int, str]] = {}
        for operator in dict.fromkeys(determinant.operator for determinant in self.powers):
            count = flavours.get(operator, 0)
            if regulator := pauli_villars(operator):
                determinant = Determinant(regulator, Part.SCHUR)
                so_far = needed.get(determinant, (0, ""))[0]
                needed[determinant] = so_far - count, "as the Pauli-Villars field"
            elif not operator.has_constant_diagonal():
                needed[Determinant(operator, Part.DIAGONAL)] = count, "like its Schur operator"
        return needed


def pauli_villars(operator: Operator) -> Operator | None:
    return dataclasses.replace(operator, mass=Fraction(1)) if operator.wall else None


def hasenbusch_mass(quark: Operator, heavy: Determinant) -> float:
    """Gives hmcd's Hasenbusch mass for `heavy`: its equal, or one that lifts low modes as far."""
    operator, part, shift = heavy
    if quark.wall:
        return float(operator.mass)
    if operator == quark and part is Part.SCHUR:
        return float(spelt(shift))
    # On the quark's low modes S is about M - M0^2 / M + 2 i mu, where M = 4 + mass.
    own, diagonal = float(4 + quark.mass), float(4 + operator.mass)
    if diagonal < own or diagonal <= 0:
        return 0
    scale = {Part.SYMMETRIC: diagonal, Part.SCALED: diagonal**2}.get(part, 1)
    lifted = complex(diagonal - own**2 / diagonal, 2 * operator.mu + scale * float(shift))
    return rounded(abs(lifted) - 2 * quark.mu)


@dataclasses.dataclass
class Quark:
    operator: Operator
    flavours: int
    hasenbusch: list[float]
    levels: list[int]  # of the terms NAME.0, NAME.1, ...
    further_keys: Json = dataclasses.field(default_factory=dict)

    def rank(self) -> tuple[bool, Fraction, int, Fraction]:
        """Orders quarks from the lightest."""
        operator = self.operator
        return operator.epsbar is not None, operator.mass, -self.flavours, operator.mu


class Splitting:
    """Hands out the other code's ratios to the quarks, each of them once."""

    def __init__(self, factors: Sequence[Factor], notes: list[str]) -> None:
        self.notes = notes
        self.ratios: dict[Determinant, list[Factor]] = defaultdict(list)
        self.levels: dict[Determinant, int] = {}
        for factor in factors:
            if factor.denominator:
                self.ratios[factor.numerator.in_chain()].append(factor)
            elif factor.flavours > 0:
                self.levels.setdefault(factor.numerator.in_chain(), factor.level)

    def take_level(self, numerator: Determinant, denominator: Determinant) -> int:
        """Removes that ratio and returns its level, which is the outermost if there is none."""
        for ratio in self.ratios[numerator]:
            if ratio.denominator == denominator:
                self.ratios[numerator].remove(ratio)
                return ratio.level
        return 0

    def quark(self, operator: Operator, flavours: int, shift: Fraction = ZERO) -> Quark:
        """Follows the ratios upwards from the quark's own determinant at that twisted mass."""
        quark = Quark(operator, flavours, [], [])
        at = Determinant(operator, Part.SCHUR, shift)
        lowest = float(operator.mass if operator.wall else shift)
        while flavours > 1 and self.ratios[at]:
            ratio = self.ratios[at].pop(0)
            assert ratio.denominator
            at = ratio.denominator.in_chain()
            if at.operator == pauli_villars(operator):
                quark.levels.append(ratio.level)
                return quark
            mass = hasenbusch_mass(operator, at)
            if max([lowest, *quark.hasenbusch]) < mass < (1 if operator.wall else 1000):
                quark.hasenbusch.append(mass)
                quark.levels.append(ratio.level)
                if not operator.wall and at[:2] != (operator, Part.SCHUR):
                    self.notes.append(APPROXIMATE_MASSES)
        quark.levels.append(self.levels.get(at, max(quark.levels, default=0)))
        return quark

    def all_quarks(self, product: Product, special: list[Quark]) -> list[Quark]:
        """Adds plain quarks for those flavours of the product that the special ones leave."""
        quarks = list(special)
        for operator, flavours in product.flavours().items():
            plain = flavours - sum(
                quark.flavours for quark in special if quark.operator == operator
            )
            if plain < 0:
                raise product.leftover(Determinant(operator, Part.SCHUR), f"{flavours - plain}")
            if plain:
                quarks.append(self.quark(operator, plain))
        return sorted(quarks, key=Quark.rank)

    def sections(self, quarks: Sequence[Quark]) -> tuple[list[Json], list[tuple[str, int]]]:
        """Returns the ensemble's `quarks`, and the name and level of each of their terms."""
        sections, terms = [], []
        for index, quark in enumerate(quarks):
            name = QUARK_NAMES[index] if index < len(QUARK_NAMES) else f"quark{index + 1}"
            if quark.operator.epsbar is not None and index == len(quarks) - 1:
                name = "heavy"
            keys = {"flavours": quark.flavours, **quark.operator.keys(), **quark.further_keys}
            if quark.hasenbusch:
                keys["hasenbusch"] = quark.hasenbusch
            self.notes.append(f"Quark {name}: {describe(keys)}.")
            sections.append({"name": name, **keys})
            own = [(f"{name}.{i}", level) for i, level in enumerate(quark.levels)]
            if not quark.operator.wall:
                diagonal = Determinant(quark.operator, Part.DIAGONAL)
                own.insert(0, (f"{name}.logdet", self.levels.get(diagonal, quark.levels[-1])))
            together = len({level for _, level in own}) == 1
            terms += [(name, quark.levels[0])] if together else own
        return sections, terms
