"""Converts input files in this process, which is quick, and has hmcd check each result."""

import json
import sys

import numpy as np
import pytest
from harness import ROOT, run_program

sys.path.insert(0, str(ROOT / "client"))

from hmcd.importers.__main__ import InputError, convert

INPUTS = ROOT / "tests" / "data" / "inputs"


def imported(text):
    """Returns the ensemble, with the notes as one text under "notes"."""
    conversion = json.loads(convert(text))
    file = json.dumps(
        {"lattice": [4, 4, 4, 8], "seed": 1, **conversion["ensemble"], "start": "hot"}
    )
    checked = run_program("hmcd", "/dev/stdin", "--check", input=file)
    assert checked.returncode == 0, checked.stderr
    return {**conversion["ensemble"], "notes": "\n".join(conversion["notes"])}


def refused(text, cause):
    with pytest.raises(InputError, match=cause):
        convert(text)


def edited(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2]):
        assert old in text
        text = text.replace(old, new)
    return text


def levels_of(ensemble):
    return [tuple(level.values()) for level in ensemble["trajectory"]["levels"]]


def poles(degree, lower, upper):
    """Zolotarev's poles as masses, from the largest, by inverting the elliptic integral."""
    masses = upper * np.exp(np.linspace(25, -25, 200_001))
    slope = masses / np.sqrt((masses**2 + lower**2) * (masses**2 + upper**2))
    integral = np.cumsum(slope) / np.sum(slope)
    return np.interp(2 * np.arange(1, degree + 1) / (2 * degree + 1), integral, masses)
