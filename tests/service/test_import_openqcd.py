"""openQCD's actions become the same ensemble here, or are refused by name."""

import json
import math
import re

import numpy as np
import pytest
from harness import ROOT
from hmcctl_support import hmcctl
from import_support import INPUTS, edited, imported, levels_of, poles, refused

SAMPLE = re.sub(" +", " ", (INPUTS / "openqcd.in").read_text())
LIGHT = {"name": "light", "flavours": 2, "kind": "clover", "kappa": 0.131, "csw": 1.8}
KIND_1 = "actions 0 1 2 3 4 5", "actions 0 1 2 4 5"
UNREGULARISED = *KIND_1, "mu 0.01 ", "mu 0.0 "
ON_ALL_SITES = "ACF_TM1_EO_SDET", "ACF_TM1", "ACF_TM2_EO", "ACF_TM2"
SMD = (
    *("[HMC parameters]", "[SMD parameters]", "tau 2.0", "gamma 0.3\neps 0.31\niacc 1"),
    *("[MD trajectories]", "[Update cycles]", "ntr ", "ntot ", "dtr_ms", "dnms"),
    *("dtr_cnfg", "dncnfg"),
)


def test_the_sample():
    ensemble = imported(SAMPLE)
    notes = ensemble.pop("notes")
    assert "--until 400" in notes and "in place of 0.1666667" in notes
    assert levels_of(ensemble) == [
        ("omf2", 6, ["strange.0"]),
        ("leapfrog", 2, ["light", "strange.logdet", "strange.1"]),
        ("omf4", 1, ["gauge"]),
    ]
    assert ensemble.pop("trajectory")["length"] == pytest.approx(math.sqrt(2), rel=1e-15)
    (cut,) = ensemble["quarks"][1].pop("hasenbusch")
    assert poles(8, 0.05, 7.5)[6] < cut < poles(8, 0.05, 7.5)[5]
    strange = {"name": "strange", "flavours": 1, "kappa": 0.129}
    assert ensemble == {
        "name": "open21",
        "gauge": {"action": "symanzik", "beta": 3.5},
        "boundary": {"time": "open", "cg": 1.1, "cf": 0.9},
        "quarks": [
            {**LIGHT, "regulator": {"kind": 2, "rho": 0.01}, "hasenbusch": [0.4]},
            {**LIGHT, **strange, "rational": {"degree": 8, "range": [0.05, 7.5]}},
        ],
        "save": {"every": 4, "format": "openqcd"},
        "measure": {"every": 2, "flow": {"eps": 0.02, "steps": 50}},
    }


@pytest.mark.parametrize("degree, lower, first", [(2, 3.0, 1), (14, 1e-3, 1), (14, 1e-3, 13)])
def test_poles_are_cut_where_openqcd_cuts_them(degree, lower, first):
    text = edited(SAMPLE, "degree 8", f"degree {degree}", "range 0.05", f"range {lower}")
    text = edited(text, "0 0 5", f"0 0 {first - 1}", "0 6 7", f"0 {first} {degree - 1}")
    (cut,) = imported(text)["quarks"][1]["hasenbusch"]
    assert np.sum(poles(degree, lower, 7.5) > cut) == first


@pytest.mark.parametrize(
    "edits, keys",
    [
        (KIND_1, {"regulator": {"kind": 1, "rho": 0.01}, "hasenbusch": [0.4]}),
        (UNREGULARISED, {"hasenbusch": [0.4]}),
        (UNREGULARISED + ON_ALL_SITES, {"hasenbusch": [0.8]}),
        (KIND_1 + ON_ALL_SITES, {"mu": 0.01, "hasenbusch": [0.78]}),
        (
            ("imu 0 2", "imu 0 1", "imu 2", "imu 1"),
            {"regulator": {"kind": 2, "rho": 0.01}, "hasenbusch": [0.01414214]},
        ),
        (
            (*UNREGULARISED, "isw 0", "isw 1", "_SDET", ""),
            {"clover": "exponential", "hasenbusch": [0.4]},
        ),
        (
            (*UNREGULARISED, "theta 0.0 0.0 0.0", "theta 0.1 0.2 -0.3"),
            {"theta": [0.1, 0.2, -0.3, 0], "hasenbusch": [0.4]},
        ),
    ],
)
def test_the_light_quark(edits, keys):
    assert imported(edited(SAMPLE, *edits))["quarks"][0] == {**LIGHT, **keys}


@pytest.mark.parametrize(
    "inner, outer, outermost",
    [("1 4", "2 3 5", ["light.0", "strange.0"]), ("1 3 4", "2 5", ["strange.0"])],
)
def test_the_extra_ratio_of_kind_2_is_a_part_of_the_first_term(inner, outer, outermost):
    text = edited(SAMPLE, "forces 1 2 4", f"forces {inner}", "forces 3 5", f"forces {outer}")
    assert levels_of(imported(text))[0] == ("omf2", 6, outermost)


@pytest.mark.parametrize("typed", ["0.014", "1.41e-2", "0.0141421", "0.01414213562373095049"])
def test_the_root_of_two_as_people_type_it(typed):
    light = imported(edited(SAMPLE, "0.01414214", typed))["quarks"][0]
    assert light["regulator"] == {"kind": 2, "rho": 0.01}


@pytest.mark.parametrize("edits", [("0.131 0.129", "0.131 0.131"), ("im0 1", "im0 0")])
def test_degenerate_quarks_keep_their_own_actions(edits):
    light, strange = imported(edited(SAMPLE, *edits))["quarks"]
    assert (light["flavours"], strange["flavours"], strange["kappa"]) == (2, 1, 0.131)
    assert "regulator" in light and "rational" in strange


def test_smd_has_the_published_length_and_friction():
    ensemble = imported(edited(SAMPLE, *SMD, "type 0", "type 3"))
    example = json.loads((ROOT / "etc" / "openlat.json").read_text())["trajectory"]
    for key, value in ("length", 0.219203), ("friction", 0.424264):
        assert ensemble["trajectory"][key] == pytest.approx(value, abs=1e-6)
        assert example[key] == pytest.approx(value, abs=1e-6)
    assert "boundary" not in ensemble and ensemble["save"]["every"] == 4


def test_version_1_6_and_crlf():
    old = edited(SAMPLE, "isw 0\n", "", "ntot 50", "nstep 50", "[Level 0]", "\t[ Level\t0 ] ")
    assert imported(old.replace("\n", "\r\n")) == imported(SAMPLE)


def test_pure_gauge_theory():
    text = SAMPLE.partition("[HMC")[0] + "[MD" + SAMPLE.partition("[MD")[2].partition("[Level")[0]
    text += "[Trajectory length]\ntau 3\n[MD integrator]\nintegrator OMF4\nnstep 16"
    ensemble = imported(edited(text, "1.666666666666667", "1.6667", "cF 0.9\n", ""))
    assert ensemble["gauge"] == {"beta": 3.5, "c1": -0.0833375}
    assert (ensemble["quarks"], ensemble["boundary"]) == ([], {"time": "open", "cg": 1.1})
    assert levels_of(ensemble) == [("omf4", 16, ["gauge"])]


@pytest.mark.parametrize(
    "edits, cause",
    [
        (("type 0", "type 1"), "line 15, .* no Schroedinger-functional boundary"),
        (("type 0", "type 2"), "no open-SF boundary"),
        (("type 0", "type 4"), "cannot import 4"),
        (ON_ALL_SITES, "mu 0.01414214.* power -2 from .Action 3., but needs a whole number"),
        (("0.01414214", "0.01415214"), "4 at mu 0.01, -2 at mu 0.01415214"),
        (("0.01414214", "0.015"), "-2 at mu 0.015"),
        (("actions 0 1 ", "actions 0 "), "-2 at mu 0.4"),
        (("TM1_EO_SDET", "TM1_EO"), "clover term .* 0.131, .* power 0, but needs 2"),
        (("RAT_SDET", "RAT"), "clover term .* 0.129, .* power 0, but needs 1"),
        (("ACF_RAT\n", "ACF_RAT_SDET\n"), r"power 2 from \[Action 4\], \[Action 5\], but needs 1"),
        (("0 6 7", "0 7 7"), "must end at pole 6"),
        (("0 6 7", "0 5 7"), "must end at pole 4"),
        (("0 6 7", "0 6 8"), "poles are 0 to 7"),
        (("0 6 7", "1 6 7"), r"\[Rational 1\] is missing"),
        (("imu 2", "imu 3"), "past a list of 3"),
        (("ipf 4", "ipf 3"), "share this pseudofermion"),
        (("actions 0 ", "actions "), "gauge action 0 times"),
        (("forces 3 5", "forces 3"), "force of action 5"),
        (("ACF_RAT\n", "ACF_NEW\n"), "cannot import ACF_NEW"),
        (("csw 1.8", "csw 1.8\nxi 3.5"), "xi: hmcd does not know"),
        (("csw 1.8", "csw 1.8\ncsw 1.9"), "occurs twice"),
        (("csw 1.8", "csw 1,8"), "not a number"),
        (("[Rational 0]", "[Smearing parameters]\n[Rational 0]"), "Smearing parameters"),
        (("[Action 5]", "[Action 4]"), "occurs twice"),
    ],
)
def test_another_theory_is_refused(edits, cause):
    refused(edited(SAMPLE, *edits), cause)


def test_the_lattice_is_an_option():
    hmcctl("import", INPUTS / "openqcd.in", status=2, match="no lattice; give it as --lattice")
    printed = hmcctl("import", INPUTS / "openqcd.in", "--lattice", "4,4,6,8")
    assert json.loads(printed)["lattice"] == [4, 4, 6, 8]
