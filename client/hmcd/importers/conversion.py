"""What all importers share: numbers, names, the gauge action and the integrator's levels."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ..report.files import InputError, Json

NAMED_C1 = {"wilson": 0.0, "symanzik": -1 / 12, "iwasaki": -0.331, "dbw2": -1.4067}
DRIFTS_PER_STEP = {"leapfrog": 1, "omf2": 2, "force_gradient": 2, "omf4": 5}
MAX_VALUES = 1000  # in one tag
OMF2_LAMBDA = 0.1931833275037836
# Chroma's and openQCD's kinetic term is twice hmcd's, so their MD time runs faster by this factor.
# tmLQCD's is half of hmcd's.
MD_TIME_RATIO = math.sqrt(2)


class Conversion(NamedTuple):
    ensemble: Json
    notes: list[str]


class Level(NamedTuple):
    integrator: str
    steps: int


def real_of(word: str, place: str) -> Fraction:
    """Reads a number exactly, so that determinants cancel without rounding."""
    valid = len(word) < 100 and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", word, re.A)
    if not valid or not (float(word) == 0 or 1e-60 < abs(float(word)) < 1e60):
        raise InputError(f'{place}: "{word[:40]}" is not a number of ordinary size')
    return Fraction(repr(float(word)))


def integer_of(word: str, place: str, least: int = 0) -> int:
    if not re.fullmatch(r"[-+]?\d{1,10}", word, re.A):
        raise InputError(f'{place}: "{word[:40]}" is not a whole number of up to 10 digits')
    if int(word) < least:
        raise InputError(f"{place}: {word} is below {least}")
    return int(word)


def counted(words: list[str], count: int | None, place: str) -> list[str]:
    if count not in (None, len(words)) or len(words) > MAX_VALUES:
        wanted = f"at most {MAX_VALUES}" if count in (None, len(words)) else count
        raise InputError(f"{place}: it has {len(words)} values, and should have {wanted}")
    return words


def spelt(value: Fraction | float) -> str:
    return f"{float(value):.15g}"


def rounded(value: Fraction | float) -> float:
    """Rounds a mass that only steers the algorithm."""
    return float(f"{float(value):.4g}")


def ensemble_name(text: str) -> str:
    return re.sub(r"[^\w.+-]", "_", text, flags=re.A).lstrip(".+-")[:63] or "ensemble"


def gauge_section(beta: Fraction, c1: Fraction) -> Json:
    for action, named in NAMED_C1.items():
        if abs(c1 - named) < 1e-12:
            return {"action": action, "beta": float(beta)}
    return {"beta": float(beta), "c1": float(c1)}


def describe(keys: Json) -> str:
    """Lists an object's keys and values for a note."""
    return ", ".join(
        f"{key} ({describe(value)})" if isinstance(value, dict) else f"{key} {value}"
        for key, value in keys.items()
    )


def note_lambda(value: Fraction, notes: list[str]) -> None:
    if abs(value - OMF2_LAMBDA) > 1e-4:
        notes.append(f"omf2 has lambda 0.19318 in place of {spelt(value)}.")


def length_of(tau: Fraction, notes: list[str], ratio: float = MD_TIME_RATIO) -> float:
    """`ratio` is the other code's MD time for a length of 1."""
    length, change = float(tau) / ratio, "shorter" if ratio > 1 else "longer"
    notes.append(f"The MD time {spelt(tau)} is a length of {length:.6g} here, {change} by sqrt(2).")
    return length


def trajectory_section(
    length: float, levels: Sequence[Level], terms: Sequence[tuple[str, int]]
) -> Json:
    """Takes the levels outermost first, and each term's name with the index of its level."""
    kept: list[Json] = []
    repeats = 1
    for index, (integrator, steps) in enumerate(levels):
        names = [name for name, level in terms if level == index]
        if names:
            kept.append({"integrator": integrator, "steps": steps * repeats, "terms": names})
        # A level that is left without terms hands its steps to the next, whose step size stays.
        repeats = 1 if names else repeats * steps * DRIFTS_PER_STEP[integrator]
    return {"length": length, "levels": kept}
