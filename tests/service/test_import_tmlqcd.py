"""tmLQCD's monomials become the same ensemble here, or are refused by name."""

import math
import re

import pytest
from import_support import INPUTS, edited, imported, levels_of, poles, refused

SAMPLE = (INPUTS / "tmlqcd.input").read_text()
LIGHT = {"name": "light", "flavours": 2, "kind": "clover", "kappa": 0.125, "csw": 1.5, "mu": 0.02}
HEAVY = {**LIGHT, "name": "heavy", "mu": 0.16, "epsbar": 0.12}
CORRECTION = re.search(r"BeginMonomial NDCLOVERRATCOR.*?EndMonomial", SAMPLE, re.DOTALL)[0]
INTEGRATOR = "BeginIntegrator\nNumberOfTimescales = 1\nIntegrationSteps0 = 5\nEndIntegrator\n"


def monomial(kind, **values):
    """A leading underscore stands for 2Kappa."""
    lines = (f"{key.replace('_', '2Kappa')} = {value}\n" for key, value in values.items())
    return f"BeginMonomial {kind}\n{''.join(lines)}EndMonomial\n"


def input_of(*monomials, head="ThetaT = 1\n", **gauge):
    return head + monomial("GAUGE", **gauge) + "".join(monomials) + INTEGRATOR


def test_the_sample():
    ensemble = imported(SAMPLE)
    notes = ensemble.pop("notes")
    assert "--until 300" in notes and "becomes RHMC" in notes and "PERIODIC" not in notes
    assert levels_of(ensemble) == [
        ("force_gradient", 4, ["light.0", "heavy.0"]),
        ("omf2", 2, ["light.logdet", "light.1", "heavy.logdet", "heavy.1"]),
        ("omf4", 1, ["gauge"]),
    ]
    assert ensemble.pop("trajectory")["length"] == pytest.approx(math.sqrt(2) / 2, rel=1e-15)
    (cut,) = ensemble["quarks"][1].pop("hasenbusch")
    assert poles(8, 0.04, 8)[6] < cut < poles(8, 0.04, 8)[5]
    assert ensemble == {
        "lattice": [4, 4, 4, 8],
        "gauge": {"action": "iwasaki", "beta": 1.8},
        "quarks": [{**LIGHT, "hasenbusch": [0.4]}, HEAVY],
        "start": "hot",
        "warmup": 15,
        "save": {"every": 5, "format": "ildg", "precision": 64},
        "measure": {"pion": {"every": 3, "sources": 1, "quarks": ["light"]}},
    }


def test_a_rational_without_correction_is_a_part_of_the_action():
    heavy = imported(edited(SAMPLE, CORRECTION, ""))["quarks"][1]
    assert heavy["rational"] == {"degree": 8, "range": [0.04, 8]}


def test_signs_and_spelling_do_not_matter():
    signs = "= 0.005", "= -0.005", "= 0.1\n", "= -0.1\n", "= 0.04", "= -4e-2", "= 0.03", "= -0.03"
    text = edited(SAMPLE, *signs, "ThetaT = 1", "ThetaT = 0\nBCAngleT=1.").replace("\n", " \r\n")
    assert imported(text.swapcase()) == imported(SAMPLE)


@pytest.mark.parametrize(
    "head, theta",
    [("", [0, 0, 0, -1]), ("ThetaX = 0.5\nThetaZ = -1\nThetaT = 1.25\n", [0.5, 0, -1, 0.25])],
)
def test_quarks_are_periodic_by_default(head, theta):
    ensemble = imported(input_of(monomial("DET"), head=head))
    assert ensemble["quarks"][0]["theta"] == [math.pi * turn for turn in theta]
    assert ("PERIODIC" in ensemble["notes"]) == (not head)


DET = monomial("DET", kappa=0.2, _Mu=0.1)
RATIO = monomial("DETRATIO", kappa=0.2, _Mu=0.02, kappa2=0.2, _Mu2=0.1)
RANGE = {"kappa": 0.2, "StildeMin": 0.04, "StildeMax": 4}
DOUBLET = {"kappa": 0.2, "_Mubar": 0.2, "_Epsbar": 0.1}


@pytest.mark.parametrize(
    "monomials, keys",
    [
        ([DET], {"mu": 0.25}),
        ([monomial("DET")], {"kappa": 0.125}),
        ([DET, RATIO] * 2, {"flavours": 4, "mu": 0.05, "hasenbusch": [0.4]}),
        ([DET, edited(RATIO, "0.02", "0")], {"hasenbusch": [0.5]}),
        ([monomial("RAT", **RANGE), monomial("RATCOR", **RANGE)], {"flavours": 1}),
        (
            [monomial("CLOVERRAT", **RANGE, CSW=1, AddTrLog="yes", _Mu=0.3)],
            {"flavours": 1, "csw": 1, "rational": {"degree": 12, "range": [0.5, 5]}},
        ),
        ([monomial("NDPOLY", **DOUBLET)], {"name": "heavy", "mu": 0.5, "epsbar": 0.25}),
        (
            [monomial("NDCLOVER", **DOUBLET, CSW=1)],
            {"name": "heavy", "csw": 1, "mu": 0.5, "epsbar": 0.25},
        ),
    ],
)
def test_monomials_multiply_to_a_quark(monomials, keys):
    plain = {"name": "light", "flavours": 2, "kind": "clover", "kappa": 0.2, "csw": 0}
    assert imported(input_of(*monomials))["quarks"] == [{**plain, **keys}]


@pytest.mark.parametrize(
    "values, gauge",
    [
        ({}, {"action": "wilson"}),
        ({"Type": "tlsym"}, {"action": "symanzik"}),
        ({"Type": "DBW2"}, {"c1": -1.4088}),
        ({"RectangleCoefficient": -0.2}, {"action": "wilson"}),
        ({"RectangleCoefficient": -0.2, "UseRectangleStaples": "yes"}, {"c1": -0.2}),
        ({"RectangleCoefficient": -0.2, "Type": "Iwasaki"}, {"action": "iwasaki"}),
        ({"Type": "Iwasaki", "RectangleCoefficient": -0.2}, {"c1": -0.2}),
    ],
)
def test_the_gauge_action_follows_the_order_of_its_lines(values, gauge):
    assert imported(input_of(**values))["gauge"] == {**gauge, "beta": 6}


def test_the_lattice_and_the_start():
    head = "L = 6\nLY = 2\nT = 10\nStartCondition = continue\nGaugeConfigInputFile = Conf.0007\n"
    ensemble = imported(input_of(head=head))
    assert (ensemble["lattice"], ensemble["start"]) == ([6, 2, 6, 10], {"file": "Conf.0007"})


QUDA = "BeginExternalInverter QUDA\nFermionBC = pbc\nEndExternalInverter\nBeginIntegrator"


@pytest.mark.parametrize(
    "edits, cause",
    [
        (
            ("rho = 0.0", "rho = 0.01"),
            "twisted mass 0.04 .* power 2 from CLOVERDETRATIO of line 31",
        ),
        (("rho2 = 0.1", "rho2 = -0.1"), "twisted mass 0.4 .* power 2"),
        (("AddTrLog = yes", ""), "clover term .* epsbar 0.12.* power 0, but needs 2"),
        (("Cmin = 6", "Cmin = 6\nAddTrLog = yes"), "power 4 .* but needs 2"),
        (("Cmin = 6", "Cmin = 7"), "must end at pole 6"),
        (("Cmax = 7", ""), "within 0 to 7"),
        ((CORRECTION, CORRECTION * 2), "neither KEY = VALUE"),
        ((CORRECTION, f"{CORRECTION}\n" * 2), "corrects no rational"),
        ((CORRECTION, edited(CORRECTION, "= 8", "= 9")), "corrects no rational"),
        (("  CSW = 1.5\n", ""), "lacks csw"),
        (("CLOVERDETRATIO", "POLYDETRATIO"), "line 31: hmcd cannot import the monomial POLYDET"),
        (("beta = 1.8", "beta = 1.8\nLambda = 0.1"), "no anisotropy"),
        (("ThetaT", "ThetaTime"), "line 5, .* thetatime: hmcd does not know"),
        (("rho2 =", "kappa2 ="), "kappa2: hmcd does not know"),
        (("NSave = 5", "Bc = yes\ng_Tbsf = 3"), "Schroedinger"),
        (("NSave = 5", "UseEvenOdd = no"), "needs UseEvenOdd = yes"),
        (("BeginIntegrator", QUDA), "contradicts"),
        (("GAUGE", "DET"), "one GAUGE monomial, and has 0"),
        (("EndIntegrator", ""), "block of line 77 has no end"),
        (("beta = 1.8", "beta = 1,8"), "not a number"),
    ],
)
def test_another_theory_is_refused(edits, cause):
    refused(edited(SAMPLE, *edits), cause)
