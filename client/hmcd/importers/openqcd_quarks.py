"""openQCD's pseudofermion actions, and the quarks, regulators and rationals that they make."""

from __future__ import annotations

import dataclasses
import math
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

from ..report.files import InputError
from .conversion import spelt
from .determinants import Determinant, Factor, Operator, Part, Product, Quark, Splitting, mass_of
from .rationals import Poles, Rational, rational_quarks
from .sections import Section, Sections

TWO = Fraction(2)
TWISTED_ACTIONS = {
    "ACF_TM1": Part.FULL,
    "ACF_TM2": Part.FULL,
    "ACF_TM1_EO": Part.SCHUR,
    "ACF_TM1_EO_SDET": Part.SCHUR,
    "ACF_TM2_EO": Part.SCHUR,
}
ACTIONS = ("ACG", *TWISTED_ACTIONS, "ACF_RAT", "ACF_RAT_SDET")


def read_operators(sections: Sections) -> list[Operator]:
    lattice, boundary = sections["Lattice parameters"], sections["Boundary conditions"]
    exponential = "isw" in lattice and lattice.choice("isw", ("0", "1")) == "1"
    theta = (*map(float, boundary.reals("theta", 3)), 0) if "theta" in boundary else (0, 0, 0, 0)
    csw, place = lattice.real("csw"), lattice.place("csw")
    return [
        Operator(mass_of(kappa, place), kappa, csw, exponential, theta=theta)
        for kappa in lattice.reals("kappa")
    ]


def twisted(operator: Operator, part: Part, mu: Fraction) -> Determinant:
    """Without even-odd preconditioning the twisted mass is on all sites, as a physical one is."""
    if part is Part.FULL:
        return Determinant(dataclasses.replace(operator, mu=mu), part)
    return Determinant(operator, part, mu)


def indices(action: Section, tag: str, count: int, choices: int) -> list[int]:
    found = action.integers(tag, count)
    if max(found) >= choices:
        raise action.error(tag, f"the index {max(found)} points past a list of {choices}")
    return found


class Actions:
    """Collects the quarks' actions. `parameters` is the section that lists the twisted masses."""

    def __init__(self, sections: Sections, parameters: Section, notes: list[str]) -> None:
        self.sections, self.notes = sections, notes
        self.operators = read_operators(sections)
        self.masses = list(map(abs, parameters.reals("mu"))) if "mu" in parameters else []
        self.typed = dict(zip(self.masses, parameters.words("mu"))) if self.masses else {}
        self.factors: list[Factor] = []
        self.poles: dict[Rational, list[Poles]] = defaultdict(list)
        self.fields: set[int] = set()

    def add(self, action: Section, level: int) -> None:
        kind, source = action.choice("action", ACTIONS), f"[{action.title}]"
        if action.integer("ipf") in self.fields:
            raise action.error("ipf", "two actions share this pseudofermion")
        self.fields.add(action.integer("ipf"))
        operator = self.operators[indices(action, "im0", 1, len(self.operators))[0]]
        if part := TWISTED_ACTIONS.get(kind):
            chosen = indices(action, "imu", 2 if "TM2" in kind else 1, len(self.masses))
            ratio = (twisted(operator, part, self.masses[index]) for index in chosen)
            self.factors.append(Factor(source, level, TWO, *ratio))
        else:
            number, first, last = action.integers("irat", 3)
            rational = self.read_rational(self.sections[f"Rational {number}"], operator)
            if not first <= last < rational.degree:
                raise action.error("irat", f"the poles are 0 to {rational.degree - 1}")
            self.poles[rational].append(Poles(first, last, source, level))
        if kind.endswith("_SDET"):
            diagonal = Determinant(operator, Part.DIAGONAL)
            self.factors.append(Factor(source, level, TWO if part else Fraction(1), diagonal))

    @staticmethod
    def read_rational(section: Section, operator: Operator) -> Rational:
        section.allow_only("degree range")
        lower, upper = map(float, section.reals("range", 2))
        if not 0 < lower < upper:
            raise section.error("range", "it must be positive and rising")
        return Rational(operator, section.integer("degree", least=1), lower, upper)

    def is_root_two_times(self, high: Fraction, rho: Fraction) -> bool:
        """Allows for a rounded or truncated last digit, if at least two digits were typed."""
        _, digits, exponent = Decimal(self.typed[high]).as_tuple()
        last_place = 10.0 ** int(exponent) if len(digits) > 1 else 0
        exact = math.sqrt(2) * rho
        return abs(high - exact) <= min(max(last_place, 1e-6 * exact), 0.02 * exact)

    def regularised(
        self, product: Product, operator: Operator, splitting: Splitting
    ) -> Quark | None:
        """Recognises a regulator, and puts the determinant that it stands for into the product."""
        left = sorted(
            (determinant.shift, power)
            for determinant, power in product.powers.items()
            if determinant.operator == operator and determinant.shift and power
        )
        if not left:
            return None
        (rho, power), (high, high_power) = left[0], left[-1]
        if len(left) == 1 and power > 0:
            kind, flavours = 1, int(power)
        elif len(left) == 2 and power == -2 * high_power > 0 and self.is_root_two_times(high, rho):
            kind, flavours = 2, int(-high_power)
        else:
            listed = ", ".join(f"{power} at mu {spelt(mu)}" for mu, power in left[:8])
            raise InputError(
                f"the actions of kappa {spelt(operator.kappa or 0)} leave the powers {listed}. "
                "A regulator leaves 2 at mu, or 4 at mu and -2 at sqrt(2) mu"
            )
        for mu, power in left:
            product.multiply(Determinant(operator, Part.SCHUR, mu), -power, "the regulator")
        product.multiply(Determinant(operator, Part.SCHUR), Fraction(flavours), "the regulator")

        lowest = Determinant(operator, Part.SCHUR, rho)
        extra = splitting.take_level(lowest, lowest._replace(shift=high)) if kind == 2 else 0
        if kind == 2 and not math.isclose(high, math.sqrt(2) * rho, rel_tol=1e-12):
            self.notes.append(f"mu {self.typed[high]} is taken for sqrt(2) times {spelt(rho)}.")
        quark = splitting.quark(operator, flavours, rho)
        # The extra ratio of kind 2 is a part of NAME.0, which takes the finer of their levels.
        quark.levels[0] = max(quark.levels[0], extra)
        quark.further_keys["regulator"] = {"kind": kind, "rho": float(rho)}
        return quark

    def quarks(self, splitting: Splitting) -> list[Quark]:
        product = Product(self.factors)
        found = (self.regularised(product, op, splitting) for op in dict.fromkeys(self.operators))
        quarks = [quark for quark in found if quark]
        for rational, shares in self.poles.items():
            for quark in rational_quarks(rational, shares):
                product.multiply(Determinant(quark.operator, Part.SCHUR), Fraction(1), "a rational")
                quarks.append(quark)
        quarks = splitting.all_quarks(product, quarks)
        if any(quark.operator.mu for quark in quarks):
            self.notes.append(
                "A regulator on all sites is the twisted mass mu here, and hmcd does not reweight it."
            )
        return quarks
