"""measure.spectrum against dense NumPy, on one rank and split."""

import nersc
import numpy as np
import pytest
from clover_support import STOUT
from harness import DATA, NUMERICAL, quenched
from numpy_lattice import Clover, Daemons, schur_spectrum
from numpy_mobius import Mobius, mobius
from numpy_stout import smear

START = DATA / "tiny.3x3.nersc"
LINKS = nersc.read(START)[1]
CLOVER = {"mass": -0.3, "csw": 1.3}


@pytest.fixture(scope="module")
def tiny(module_hmcd):
    quarks = [{"name": "light", **CLOVER, "hasenbusch": [0.5]}]
    ensemble = quenched(lattice=[2, 2, 2, 4], start={"file": str(START)}, quarks=quarks)
    return Daemons(module_hmcd, ensemble, [(1, 1, 1, 1), (1, 1, 1, 2)])


def assert_ends(result, spectrum, tolerance):
    """The estimates approach the ends of the spectrum from within."""
    low, high = spectrum
    assert -1e-11 < result["min"] / low - 1 <= tolerance
    assert -1e-11 < 1 - result["max"] / high <= tolerance


def test_a_tighter_tolerance_takes_longer(tiny):
    spectrum = schur_spectrum(Clover(LINKS, **CLOVER))
    loose = tiny.call("measure.spectrum", quark="light", tolerance=0.01)
    default = tiny.call("measure.spectrum", quark="light")
    assert_ends(loose, spectrum, 0.01)
    assert_ends(default, spectrum, 1e-6)
    assert 0 < loose["iterations"] < default["iterations"]
    assert tiny.call("measure.spectrum", quark=CLOVER, tolerance=1e-6) == default


@pytest.mark.parametrize(
    ("quark", "stout"),
    [
        ({"mass": -2.5, "csw": 0}, {"steps": 0}),
        (CLOVER, STOUT),
        (mobius(2), {"steps": 0}),
        (mobius(2), STOUT),
    ],
    ids=["beyond the critical mass", "smeared clover", "mobius", "smeared mobius"],
)
def test_other_quarks_on_another_field(tiny, quark, stout):
    tiny.put("u", links := LINKS.conj() * np.exp(2j * np.pi / 3))
    links = smear(links, **stout)
    job = {"quark": {**quark, "stout": stout}, "gauge": "u"}
    if "ls" in quark:
        spectrum = schur_spectrum(Mobius(links, **quark), quark["ls"])
    else:
        spectrum = schur_spectrum(Clover(links, **quark))
    assert_ends(tiny.call("measure.spectrum", **job), spectrum, 1e-6)
    for tolerance in (1e-2, 1e-4):  # These start in 32 bits.
        assert_ends(tiny.call("measure.spectrum", tolerance=tolerance, **job), spectrum, tolerance)


def test_max_iterations(tiny):
    before = tiny.call("measure.spectrum", quark=CLOVER)
    capped = {**CLOVER, "max_iterations": before["iterations"] // 2}
    for message in tiny.refusals(NUMERICAL, "measure.spectrum", quark=capped):
        assert f"max_iterations, {capped['max_iterations']}," in message and "residual" in message
    assert tiny.call("measure.spectrum", quark=CLOVER) == before


def test_a_spectrum_beyond_the_range_of_32_bits(tiny):
    result = tiny.call("measure.spectrum", quark={"mass": 1e20, "csw": 0}, tolerance=0.01)
    assert [result["min"], result["max"]] == pytest.approx([1e40, 1e40], rel=1e-9)
