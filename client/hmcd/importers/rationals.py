"""Zolotarev's rationals, whose poles openQCD and tmLQCD share out among several terms."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

from ..report.files import InputError
from .conversion import rounded
from .determinants import Operator, Quark


class Rational(NamedTuple):
    operator: Operator
    degree: int
    lower: float
    upper: float

    def zero(self, index: int) -> float:
        """Gives Zolotarev's zero that lies between the poles index - 1 and index, as a mass."""
        # The descending Landen transformation gives the amplitude, whose cotangent is cn / sn.
        a, b, ratios = 1.0, self.lower / self.upper, []
        while a - b > 1e-14 * a:
            ratios.append((a - b) / (a + b))
            a, b = (a + b) / 2, math.sqrt(a * b)
        amplitude = 2 ** len(ratios) * math.pi / 2 * (2 * index + 1) / (2 * self.degree + 1)
        for ratio in reversed(ratios):
            amplitude = (amplitude + math.asin(ratio * math.sin(amplitude))) / 2
        return self.upper / math.tan(amplitude)


class Poles(NamedTuple):
    """One term's share of a rational. Both codes number the poles from the largest."""

    first: int
    last: int
    source: str
    level: int


def rational_quarks(rational: Rational, shares: list[Poles]) -> list[Quark]:
    """Makes a quark of each set of terms that has every pole of the rational once."""
    keys = {"rational": {"degree": rational.degree, "range": [rational.lower, rational.upper]}}
    by_last: dict[int, list[Poles]] = defaultdict(list)
    for share in shares:
        by_last[share.last].append(share)
    quarks = []
    while any(by_last.values()):
        quark = Quark(rational.operator, 1 if rational.operator.epsbar is None else 2, [], [], keys)
        pole = rational.degree - 1
        while pole >= 0:
            if not by_last[pole]:
                raise InputError(
                    f"{', '.join(share.source for share in shares[:8])} do not have each pole of "
                    f"their rational equally often: a further term must end at pole {pole}"
                )
            share = by_last[pole].pop()
            quark.levels.append(share.level)
            if share.first:
                quark.hasenbusch.append(rounded(rational.zero(share.first)))
            pole = share.first - 1
        quarks.append(quark)
    return quarks
