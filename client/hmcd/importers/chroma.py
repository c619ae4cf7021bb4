"""The input of Chroma's programs hmc and t_leapfrog.

The action is the sum of the monomials that the Hamiltonian lists, since only those enter the accept
step. Every tag in them is either understood or refused.
"""

from __future__ import annotations

import math
from fractions import Fraction

from ..report.files import Json
from .chroma_actions import read_gauge_action, sum_gauge_actions
from .chroma_monomials import read_fermion_monomial
from .conversion import (
    DRIFTS_PER_STEP,
    Conversion,
    Level,
    describe,
    ensemble_name,
    length_of,
    note_lambda,
    trajectory_section,
)
from .determinants import Product, Splitting
from .xml_tags import Tag, parse_xml

SAME_INTEGRATORS = {
    "LCM_STS_LEAPFROG": "leapfrog",
    "LCM_STS_MIN_NORM_2": "omf2",
    "LCM_STS_MIN_NORM_2_DTAU": "omf2",
    "LCM_STS_FORCE_GRAD": "force_gradient",
    "LCM_4MN5FV": "omf4",
}
INTEGRATORS = SAME_INTEGRATORS | {
    "LCM_TST_LEAPFROG": "leapfrog",
    "LCM_TST_MIN_NORM_2": "omf2",
    "LCM_TST_MIN_NORM_2_DTAU": "omf2",
    "LCM_4MN5FP": "omf4",
    "LCM_4MN4FP": "omf4",
    "LCM_CREUTZ_GOCKSCH_4": "omf4",
}
FRESH_STARTS = {"UNIT": "cold", "WEAK_FIELD": "cold", "DISORDERED": "hot"}
FILE_STARTS = ("SZINQIO", "SCIDAC", "NERSC", "MILC", "CERN")


def positive(tag: Tag) -> Fraction:
    if tag.real() <= 0:
        raise tag.error("it must be positive")
    return tag.real()


def listed_monomials(hmc: Tag, notes: list[str]) -> dict[str, Tag]:
    defined: dict[str, Tag] = {}
    for monomial in hmc["Monomials"].all("elem"):
        id = monomial["NamedObject"]["monomial_id"]
        if defined.setdefault(id.text(), monomial) is not monomial:
            raise id.error(f"two monomials are named {id.text()}")
    listed: dict[str, Tag] = {}
    for id in hmc["Hamiltonian"]["monomial_ids"].all("elem"):
        if id.text() in listed or id.text() not in defined:
            fault = "twice" if id.text() in listed else "but no monomial has that name"
            raise id.error(f"the Hamiltonian lists {id.text()} {fault}")
        listed[id.text()] = defined[id.text()]
    hmc["Hamiltonian"].refuse_unread()
    if not listed:
        raise hmc["Hamiltonian"].error("it lists no monomial")
    if others := [id for id in defined if id not in listed]:
        notes.append(f"The Hamiltonian omits {', '.join(others)}, so the action does too.")
    return listed


def read_level(tag: Tag, span: float, notes: list[str]) -> Level:
    """`span` is the MD time that the level covers in one call."""
    name = tag["Name"].choice(INTEGRATORS, "integrator")
    integrator = INTEGRATORS[name]
    if name not in SAME_INTEGRATORS:
        notes.append(f"{integrator} stands in for {name}, which has the same order.")
    elif integrator == "omf2" and (given := tag.get("lambda")):
        note_lambda(given.real(), notes)
    elif integrator == "omf4" and any(map(tag.get, ("theta", "rho", "lambda", "mu"))):
        notes.append("omf4 has its standard coefficients, whatever the file gives.")
    if name.endswith("_DTAU"):
        # The margin keeps rounding from adding a step.
        return Level(integrator, math.ceil(span / positive(tag["delta_tau_max"]) * (1 - 1e-12)))
    return Level(integrator, tag["n_steps"].integer(least=1))


def read_levels(md: Tag, notes: list[str]) -> tuple[list[Level], dict[str, int]]:
    """Returns the levels, outermost first, and the level of each monomial."""
    levels: list[Level] = []
    level_of: dict[str, int] = {}
    span = float(positive(md["tau0"]))
    tag: Tag | None = md["Integrator"]
    while tag and not (levels and tag["Name"].text() == "LCM_EXP_T"):
        level = read_level(tag, span, notes)
        level_of |= {id.text(): len(levels) for id in tag["monomial_ids"].all("elem")}
        levels.append(level)
        span /= level.steps * DRIFTS_PER_STEP[level.integrator]
        tag = tag.get("SubIntegrator")
    # A monomial may lend its pseudofermion to a cheaper one, which gives the force in its place.
    for copies in md.all("copyList"):
        for pair in copies.all("elem"):
            if pair["copyTo"].text() in level_of:
                level_of.setdefault(pair["copyFrom"].text(), level_of[pair["copyTo"].text()])
    if (flag := md.get("anisoP")) and flag.flag() and md["xi_mom"].real() != 1:
        notes.append("All links take the same steps here, so <xi_mom> has no counterpart.")
    return levels, level_of


def read_dynamics(hmc: Tag, notes: list[str]) -> Json:
    """Returns the sections gauge, quarks and trajectory."""
    monomials = listed_monomials(hmc, notes)
    levels, level_of = read_levels(hmc["MDIntegrator"], notes)
    loops, gauge_levels, factors = [], [], []
    for id, tag in monomials.items():
        if id not in level_of:
            notes.append(f"No integrator has {id}, so it goes on the outermost level.")
        if tag["Name"].text() == "GAUGE_MONOMIAL":
            loops.append(read_gauge_action(tag["GaugeAction"]))
            gauge_levels.append(level_of.get(id, 0))
        else:
            factors += read_fermion_monomial(tag, id, level_of.get(id, 0), notes)
        tag.refuse_unread()

    gauge = sum_gauge_actions(loops)
    notes.append(f"Gauge: {describe(gauge)}{'' if loops else ', as there is no gauge monomial'}.")
    splitting = Splitting(factors, notes)
    found = splitting.all_quarks(Product(factors), [])
    if factors and not found:
        notes.append("The fermion monomials cancel each other, so there is no quark.")
    quarks, terms = splitting.sections(found)
    terms.append(("gauge", max(gauge_levels, default=len(levels) - 1)))
    length = length_of(hmc["MDIntegrator"]["tau0"].real(), notes)
    trajectory = trajectory_section(length, levels, terms)
    return {"gauge": gauge, "quarks": quarks, "trajectory": trajectory}


def read_start(tag: Tag, trajectory: int, notes: list[str]) -> Json | str:
    kind = tag["cfg_type"].choice((*FRESH_STARTS, *FILE_STARTS), "start")
    if kind in FRESH_STARTS:
        notes.append(f"The start {kind} becomes {FRESH_STARTS[kind]}, at trajectory 0.")
        return FRESH_STARTS[kind]
    file = tag["cfg_file"].text()
    if "\N{REPLACEMENT CHARACTER}" in file:
        raise tag["cfg_file"].error("the name is not in UTF-8")
    notes.append(f"The chain starts from {file}, as trajectory {trajectory}.")
    return {"file": file, "trajectory": trajectory}


def read_control(control: Tag, notes: list[str]) -> Json:
    """Returns the keys name, start, warmup and save."""
    done, warmup = control["StartUpdateNum"].integer(), control["NWarmUpUpdates"].integer()
    last = warmup + control["NProductionUpdates"].integer()
    keys: Json = {"start": read_start(control["Cfg"], done, notes)}
    if warmup > done:
        keys["warmup"] = warmup - done
    keys["save"] = {"every": control["SaveInterval"].integer(), "format": "ildg"}
    until = last if isinstance(keys["start"], dict) else max(last - done, 0)
    notes.append(f"Chroma's chain ends where `hmcctl run --until {until}` does.")
    for measurements in control.all("InlineMeasurements"):
        if names := [tag["Name"].text() for tag in measurements.all("elem")]:
            notes.append(f"Inline measurements are not converted: {', '.join(names)}.")
    return {"name": ensemble_name(control["SavePrefix"].text().rpartition("/")[2]), **keys}


def convert(text: str) -> Conversion:
    root = parse_xml(text)
    if root.name not in ("Params", "LeapfrogTest"):
        raise root.error("this is no input of Chroma's hmc, which begins with <Params>")
    hmc = root["HMCTrj"] if root.name == "Params" else root
    notes: list[str] = []
    dynamics = read_dynamics(hmc, notes)
    if hmc is root:
        control = {"start": read_start(root["GaugeStartup"], 0, notes)}
    else:
        control = read_control(root["MCControl"], notes)
        hmc.skip("Monomials", "MDIntegrator")
    ensemble = {"name": "ensemble", "lattice": hmc["nrow"].integers(4), **dynamics, **control}
    if hmc is not root:
        hmc.refuse_unread()
    return Conversion(ensemble, notes)
