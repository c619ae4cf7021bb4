"""Chroma's fermion monomials, each as the determinants that it contributes."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Callable, NamedTuple

from .chroma_actions import read_fermion_action
from .determinants import DIAGONALS, Determinant, Factor, Part
from .xml_tags import Tag

TWO = Fraction(2)
# Coefficients that a file lists must give a power with at most this denominator and relative error.
MAX_ROOT = 64
COEFFICIENT_TOLERANCE = 1e-4


class Monomial(NamedTuple):
    """A monomial that the Hamiltonian lists, with the form of operator that its name demands."""

    tag: Tag
    id: str
    level: int
    part: Part
    five_dimensional: bool
    notes: list[str]

    def determinant(self, holder: Tag) -> Determinant:
        holder.skip("InvertParam")
        action = holder["FermionAction"]
        found = read_fermion_action(action, self.notes)
        if found.part is not self.part or bool(found.operator.wall) != self.five_dimensional:
            raise action.error(f"{action['FermAct'].text()} does not fit {self.tag['Name'].text()}")
        return found

    def factor(self, flavours: Fraction, *determinants: Determinant) -> Factor:
        return Factor(self.id, self.level, flavours, *determinants)


def two_flavours(monomial: Monomial) -> list[Factor]:
    return [monomial.factor(TWO, monomial.determinant(monomial.tag))]


def logdet(monomial: Monomial) -> list[Factor]:
    operator = monomial.determinant(monomial.tag).operator
    flavours = Fraction(monomial.tag["num_flavors"].integer(least=-1000))
    parts = DIAGONALS if monomial.part is Part.SYMMETRIC else (Part.DIAGONAL,)
    return [monomial.factor(flavours, Determinant(operator, part)) for part in parts]


def two_flavours_with_logdet(monomial: Monomial) -> list[Factor]:
    """Chroma adds one parity's clover term, even for the symmetric operator, which lacks both."""
    schur = monomial.determinant(monomial.tag)
    diagonal = Determinant(schur.operator, Part.DIAGONAL)
    return [monomial.factor(TWO, schur), monomial.factor(TWO, diagonal)]


def ratio(monomial: Monomial) -> list[Factor]:
    light, heavy = (monomial.determinant(monomial.tag[name]) for name in ("Action", "PrecAction"))
    if (light.operator.stout, light.operator.theta) != (heavy.operator.stout, heavy.operator.theta):
        raise monomial.tag["PrecAction"].error(
            "its smearing or boundary differs from that of <Action>, which Chroma uses for both"
        )
    return [monomial.factor(TWO, light, heavy)]


def shifted(monomial: Monomial, holder: Tag, count: int) -> list[Determinant]:
    operator, part, twist = monomial.determinant(holder)
    if twist:
        raise holder.error("hmcd cannot import <TwistedM> together with <ShiftedMass>")
    part = Part.SCALED if part is Part.SYMMETRIC else part
    return [Determinant(operator, part, abs(mu)) for mu in monomial.tag["ShiftedMass"].reals(count)]


def shifted_ratios(monomial: Monomial) -> list[Factor]:
    count = monomial.tag["NumofHasenTerms"].integer(least=1)
    chain = shifted(monomial, monomial.tag["Action"], count + 1)
    return [monomial.factor(TWO, light, heavy) for light, heavy in zip(chain, chain[1:])]


def shifted_cancellation(monomial: Monomial) -> list[Factor]:
    return [monomial.factor(TWO, *shifted(monomial, monomial.tag, 1))]


def power_of(listed: Tag) -> Fraction:
    """Finds the power of x that partial fractions give amid their poles, where their range lies."""
    norm, residues = listed["norm"].real(), listed["res"].reals()
    poles = listed["pole"].reals(len(residues))
    if poles and min(poles) > 0:
        middle = math.sqrt(min(poles) * max(poles))
        points = [middle * 2 ** (i / 4) for i in range(-4, 5)]
        values = [norm + sum(r / (x + p) for r, p in zip(residues, poles)) for x in points]
        if min(values) > 0:
            slope = math.log(values[-1] / values[0]) / math.log(points[-1] / points[0])
            power = Fraction(slope).limit_denominator(MAX_ROOT)
            constants = [value / (x / middle) ** float(power) for x, value in zip(points, values)]
            if max(constants) / min(constants) < 1 + COEFFICIENT_TOLERANCE:
                return power
    raise listed.error(f"these coefficients give no power of x within {COEFFICIENT_TOLERANCE}")


def listed_power(approximation: Tag) -> Fraction:
    # Chroma reads only the coefficients, whatever these tags say of them.
    approximation.skip("Param", "ApproxInfo")
    power = power_of(approximation["PFECoeffs"])
    if power_of(approximation["IPFECoeffs"]) != -power:
        raise approximation["IPFECoeffs"].error("these are not the inverse of <PFECoeffs>")
    return power


def rational(monomial: Monomial) -> list[Factor]:
    """Each pseudofermion has the action |(M^+ M)^power phi|^2, which is -4 power flavours."""
    action = monomial.tag["Action"]
    action.skip("ForceApprox")
    action["ActionApprox"].skip("InvertParam")
    approximation = action["ActionApprox"]["RationalApprox"]
    if approximation["ratApproxType"].choice(("REMEZ", "READ_COEFFS"), "rational") == "REMEZ":
        approximation.skip("lowerMin", "upperMax", "degree", "digitPrecision")
        numerator = approximation["numPower"].integer(least=-1000)
        power = Fraction(numerator, approximation["denPower"].integer(least=1))
    else:
        power = listed_power(approximation)
    flavours = -4 * power * monomial.tag["num_pf"].integer(least=1)
    monomial.notes.append(
        f"{monomial.id} has the power {flavours} of a flavour. hmcd takes it exactly, without "
        "the error of Chroma's rational function."
    )
    return [monomial.factor(flavours, monomial.determinant(action))]


Reader = Callable[[Monomial], list[Factor]]
FORMS = {
    "UNPREC": Part.FULL,
    "EOPREC_CONSTDET": Part.SCHUR,
    "SEOPREC_CONSTDET": Part.SYMMETRIC,
}
MONOMIALS: dict[str, tuple[Reader, Part]] = {
    "N_FLAVOR_LOGDET_EVEN_EVEN_FERM_MONOMIAL": (logdet, Part.SCHUR),
    "N_FLAVOR_LOGDET_DIAG_FERM_MONOMIAL": (logdet, Part.SYMMETRIC),
    "TWO_FLAVOR_EOPREC_LOGDET_FERM_MONOMIAL": (two_flavours_with_logdet, Part.SCHUR),
    "TWO_FLAVOR_SEOPREC_LOGDET_FERM_MONOMIAL": (two_flavours_with_logdet, Part.SYMMETRIC),
}
for form, part in FORMS.items():
    for ending in ("",) if part is Part.SYMMETRIC else ("", "5D"):
        MONOMIALS[f"TWO_FLAVOR_{form}_FERM_MONOMIAL{ending}"] = two_flavours, part
        MONOMIALS[f"TWO_FLAVOR_{form}_RATIO_CONV_CONV_FERM_MONOMIAL{ending}"] = ratio, part
        MONOMIALS[f"ONE_FLAVOR_{form}_FERM_RAT_MONOMIAL{ending}"] = rational, part
    if part is not Part.FULL:
        prefix = f"TWO_FLAVOR_{form}"
        MONOMIALS[f"{prefix}_RATIO_CONV_CONV_MULTIHASEN_FERM_MONOMIAL"] = shifted_ratios, part
        MONOMIALS[f"{prefix}_MULTIHASEN_CANCEL_FERM_MONOMIAL"] = shifted_cancellation, part


def read_fermion_monomial(tag: Tag, id: str, level: int, notes: list[str]) -> list[Factor]:
    name = tag["Name"].text()
    if name not in MONOMIALS:
        raise tag["Name"].error(f"hmcd cannot import the monomial {name[:100]}")
    tag.skip("ChronologicalPredictor")
    reader, part = MONOMIALS[name]
    return reader(Monomial(tag, id, level, part, name.endswith("5D"), notes))
