"""tmLQCD's fermion monomials, and the quarks that they make. Its operator is 2 kappa times ours."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from fractions import Fraction

from ..report.files import InputError
from .determinants import (
    ZERO,
    Determinant,
    Factor,
    Operator,
    Part,
    Product,
    Quark,
    Splitting,
    mass_of,
)
from .rationals import Poles, Rational, rational_quarks
from .tmlqcd_blocks import Block

TWO = Fraction(2)
SINGLE, DOUBLET = "kappa 2kappamu", "kappa 2kappamubar 2kappaepsbar"
RANGE = "stildemin stildemax"
RATIONAL = f"{RANGE} degreeofrational"
POLYNOMIAL = (
    f"{RANGE} exactpolynomial degreeofmdpolynomial maxptildedegree precisionptilde precisionhfinal"
    " locnormconst rootsfile computeonlyevs"
)
MONOMIALS = {
    "DET": f"{SINGLE} kappa2 2kappamu2",
    "DETRATIO": f"{SINGLE} kappa2 2kappamu2",
    "CLOVERDET": f"{SINGLE} csw rho",
    "CLOVERDETRATIO": f"{SINGLE} csw rho rho2",
    "RAT": f"{SINGLE} {RATIONAL} cmin cmax",
    "RATCOR": f"{SINGLE} {RATIONAL}",
    "CLOVERRAT": f"{SINGLE} csw {RATIONAL} cmin cmax addtrlog",
    "CLOVERRATCOR": f"{SINGLE} csw {RATIONAL}",
    "NDRAT": f"{DOUBLET} {RATIONAL} cmin cmax",
    "NDRATCOR": f"{DOUBLET} {RATIONAL}",
    "NDCLOVERRAT": f"{DOUBLET} csw {RATIONAL} cmin cmax addtrlog",
    "NDCLOVERRATCOR": f"{DOUBLET} csw {RATIONAL}",
    "NDPOLY": f"{DOUBLET} {POLYNOMIAL}",
    "NDCLOVER": f"{DOUBLET} csw {POLYNOMIAL}",
}
SOLVER_TAGS = (
    "timescale name solver maxsolveriterations forceprecision acceptanceprecision mcgdelta"
    " csghistory csghistory2 useexternalinverter useexternallibrary usesloppyprecision"
    " usecompression refinementprecision hb_solver hb_maxsolveriterations hb_useexternalinverter"
    " hb_usesloppyprecision hb_usecompression computeevfreq useexternaleigsolver eigsolverpolymin"
    " eigsolverpolymax eigsolverpolynomialdegree eigsolverkrylovsubspacesize"
)
DEFAULTS = {
    **dict.fromkeys(("kappa", "kappa2"), "0.125"),
    **dict.fromkeys(("2kappamu", "2kappamu2", "2kappamubar", "2kappaepsbar", "rho", "rho2"), "0"),
    "stildemin": "0.01",
    "stildemax": "3",
    "degreeofrational": "12",
    "cmin": "0",
    "cmax": "11",
}


class Monomials:
    def __init__(self, theta: tuple[float, ...], even_odd: bool, notes: list[str]) -> None:
        self.theta, self.even_odd, self.notes = theta, even_odd, notes
        self.factors: list[Factor] = []
        self.poles: dict[Rational, list[Poles]] = defaultdict(list)
        self.corrections: Counter[Rational] = Counter()

    def operator(self, block: Block, suffix: str = "") -> Operator:
        """The suffix 2 gives the denominator of a DETRATIO."""
        kappa = block.real(f"kappa{suffix}")
        mass = mass_of(kappa, block.place(f"kappa{suffix}"))
        csw = block.real("csw") if "CLOVER" in block.type else ZERO
        mu, epsbar = ZERO, None
        if block.type.startswith("ND"):
            mu, epsbar = block.real("2kappamubar"), abs(block.real("2kappaepsbar")) / (2 * kappa)
        elif "DET" in block.type:
            mu = block.real(f"2kappamu{suffix}")
        elif block.real("2kappamu"):
            self.notes.append(f"tmLQCD ignores the 2KappaMu of {block.type}, and so does hmcd.")
        return Operator(mass, kappa, csw, theta=self.theta, mu=abs(mu) / (2 * kappa), epsbar=epsbar)

    def shifted(self, block: Block, tag: str) -> Determinant:
        """Counts rho in the direction of mu, since no determinant sees their common sign."""
        rho, mu = block.real(tag) / (2 * block.real("kappa")), block.real("2kappamu")
        shift = abs(rho) if mu == 0 else rho if mu > 0 else -rho
        return Determinant(self.operator(block), Part.SCHUR, shift)

    def rational(self, block: Block) -> Rational:
        lower, upper = block.real("stildemin"), block.real("stildemax")
        if not 0 < lower < upper:
            raise block.error("stildemin", "it must be positive, and below stildemax")
        operator, degree = self.operator(block), block.integer("degreeofrational", least=1)
        ends = (math.sqrt(end) / float(2 * block.real("kappa")) for end in (lower, upper))
        return Rational(operator, degree, *ends)

    def check(self, block: Block) -> None:
        if block.type not in MONOMIALS:
            raise InputError(
                f"line {block.line}: hmcd cannot import the monomial {block.type}; it takes GAUGE, "
                + ", ".join(MONOMIALS)
            )
        block.allow_only(f"{MONOMIALS[block.type]} {SOLVER_TAGS}")
        if "kappa" not in block:
            self.notes.append(
                f"{block.type} of line {block.line} has tmLQCD's default kappa, 0.125."
            )
        block.assume(DEFAULTS)
        if block.is_on("exactpolynomial"):
            raise block.error("exactpolynomial", "hmcd has no polynomial in place of a determinant")
        if not self.even_odd and (
            block.real("rho") or block.type not in ("DET", "DETRATIO", "CLOVERDET")
        ):
            raise InputError(f"line {block.line}: this {block.type} needs UseEvenOdd = yes")

    def add(self, block: Block, level: int) -> None:
        self.check(block)
        kind, source, operator = (
            block.type,
            f"{block.type} of line {block.line}",
            self.operator(block),
        )
        if kind.endswith("COR"):
            self.corrections[self.rational(block)] += 1
        elif kind.endswith("RAT"):
            rational, first, last = (
                self.rational(block),
                block.integer("cmin"),
                block.integer("cmax"),
            )
            if not first <= last < rational.degree:
                raise block.error(
                    "cmax", f"cmin to cmax must lie within 0 to {rational.degree - 1}"
                )
            self.poles[rational].append(Poles(first, last, source, level))
        elif kind == "CLOVERDETRATIO":
            ratio = self.shifted(block, "rho"), self.shifted(block, "rho2")
            self.factors.append(Factor(source, level, TWO, *ratio))
        elif kind == "DETRATIO":
            heavy = Determinant(self.operator(block, "2"), Part.SCHUR)
            self.factors.append(
                Factor(source, level, TWO, Determinant(operator, Part.SCHUR), heavy)
            )
        else:
            self.factors.append(Factor(source, level, TWO, self.shifted(block, "rho")))
        if kind in ("CLOVERDET", "NDCLOVER") or block.is_on("addtrlog"):
            flavours = Fraction(1) if kind == "CLOVERRAT" else TWO
            self.factors.append(
                Factor(source, level, flavours, Determinant(operator, Part.DIAGONAL))
            )

    def quarks(self, splitting: Splitting) -> list[Quark]:
        """A correction makes a rational exact, as hmcd's RHMC is without the key `rational`."""
        product, quarks = Product(self.factors), []
        for rational, shares in self.poles.items():
            for quark in rational_quarks(rational, shares):
                if self.corrections[rational]:
                    self.corrections[rational] -= 1
                    quark.further_keys = {}
                    self.notes.append("A corrected rational becomes RHMC, with hmcd's own range.")
                schur = Determinant(quark.operator, Part.SCHUR)
                product.multiply(schur, Fraction(quark.flavours), "a rational")
                quarks.append(quark)
        if any(self.corrections.values()):
            raise InputError(
                "a RATCOR monomial corrects no rational: none is left with its kappa, CSW, twisted "
                "masses, StildeMin, StildeMax and DegreeOfRational"
            )
        return splitting.all_quarks(product, quarks)
