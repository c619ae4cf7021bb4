"""Chroma's <GaugeAction> and <FermionAction>. docs/conventions.md cites the source of each rule."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ..report.files import InputError, Json
from .conversion import gauge_section, spelt
from .determinants import ZERO, Determinant, Operator, Part, Wall, mass_of
from .xml_tags import Tag

GAUGE_ACTIONS = tuple(
    f"{name}_GAUGEACT" for name in ("WILSON", "PLAQ", "RECT", "LW_TREE", "RBC", "RG")
)
FERMION_ACTIONS = {
    "WILSON": Part.SCHUR,
    "PARWILSON": Part.SCHUR,
    "CLOVER": Part.SCHUR,
    "DWF": Part.SCHUR,
    "NEF": Part.SCHUR,
    "SEOPREC_CLOVER": Part.SYMMETRIC,
    "UNPRECONDITIONED_WILSON": Part.FULL,
    "UNPRECONDITIONED_PARWILSON": Part.FULL,
    "UNPRECONDITIONED_CLOVER": Part.FULL,
    "UNPRECONDITIONED_DWF": Part.FULL,
    "UNPRECONDITIONED_NEF": Part.FULL,
}


class Loops(NamedTuple):
    """The action is minus these weights times Re tr / 3 of every plaquette and rectangle."""

    plaquette: Fraction
    rectangle: Fraction
    u0: Fraction | None = None


def says_anisotropic(action: Tag) -> bool:
    """Refuses a real anisotropy. The flag alone, with factors of 1, selects other tags."""
    anisotropy = action.get("AnisoParam")
    if not anisotropy:
        return False
    flagged = anisotropy["anisoP"].flag()
    for name in ("xi_0", "nu"):
        if (factor := anisotropy.get(name)) and flagged and factor.real() != 1:
            raise factor.error(f"hmcd has no anisotropy, and this is {factor.text()}")
    anisotropy.skip("t_dir")
    return flagged


def common_value(tags: Sequence[Tag]) -> Fraction:
    for tag in tags[1:]:
        if tag.real() != tags[0].real():
            raise tag.error(f"hmcd has no anisotropy, and this differs from <{tags[0].name}>")
    return tags[0].real()


def check_gauge_state(action: Tag) -> None:
    if state := action.get("GaugeState"):
        states = ("SIMPLE_GAUGE_STATE", "PERIODIC_GAUGE_STATE")
        if state["Name"].choice(states, "gauge state") == "PERIODIC_GAUGE_STATE":
            return
    (state or action)["GaugeBC"]["Name"].choice(("PERIODIC_GAUGEBC",), "gauge boundary")


def plaquette_weight(matrix: Tag) -> Fraction:
    rows = [row.reals(4) for row in matrix.all("elem")]
    weights = {weight for mu, row in enumerate(rows) for weight in row[:mu] + row[mu + 1 :]}
    if len(rows) != 4 or len(weights) != 1:
        raise matrix.error("hmcd has no anisotropy, and needs four rows with one weight")
    return weights.pop()


def read_gauge_action(action: Tag) -> Loops:
    name = action["Name"].choice(GAUGE_ACTIONS, "gauge action").removesuffix("_GAUGEACT")
    check_gauge_state(action)
    flagged = says_anisotropic(action)
    if name == "PLAQ":
        return Loops(plaquette_weight(action["coeffs"]), ZERO)
    if name == "RECT":
        if (omitted := action.get("no_temporal_2link")) and omitted.flag():
            raise omitted.error("hmcd cannot leave out the rectangles that are long in time")
        weights = ("coeff_s", "coeff_t1", "coeff_t2") if flagged else ("coeff",)
        return Loops(ZERO, common_value([action[weight] for weight in weights]))
    beta = action["beta"].real()
    if name == "WILSON":
        return Loops(beta, ZERO)
    if name == "LW_TREE":
        if (u0 := action["u0"].real()) <= 0:
            raise action["u0"].error("it must be positive")
        return Loops(beta, -beta / (20 * u0**2), u0)
    c1 = action["c1"].real()
    return Loops(beta * (1 - 8 * c1) if name == "RBC" else beta, beta * c1)


def sum_gauge_actions(actions: Sequence[Loops]) -> Json:
    if len(actions) == 1 and (u0 := actions[0].u0):
        return {"action": "tadpole", "beta": float(actions[0].plaquette), "u0": float(u0)}
    plaquette = sum((action.plaquette for action in actions), ZERO)
    rectangle = sum((action.rectangle for action in actions), ZERO)
    beta = plaquette + 8 * rectangle
    if beta < 0 or (beta == 0 and rectangle):
        raise InputError(
            f"the gauge monomials weigh plaquettes by {spelt(plaquette)} and rectangles by "
            f"{spelt(rectangle)}, which makes no positive beta"
        )
    return gauge_section(beta, rectangle / beta if rectangle else ZERO)


def read_phases(state: Tag, smeared: bool) -> tuple[float, ...]:
    """Gives hmcd's `theta`, which is 0 for quarks that are antiperiodic in time only."""
    boundary = state.get("FermionBC")
    kinds = ("SIMPLE_FERMBC", "PERIODIC_FERMBC", "TWISTED_FERMBC")
    kind = boundary["FermBC"].choice(kinds, "quark boundary") if boundary else kinds[0]
    if kind == "PERIODIC_FERMBC":
        return phases_of([1, 1, 1, 1])
    signs = (boundary or state)["boundary"]
    if any(abs(sign) != 1 for sign in signs.reals(4)):
        raise signs.error("hmcd takes only the signs 1 and -1 across a boundary")
    theta = list(phases_of(signs.reals(4)))
    if boundary and kind == "TWISTED_FERMBC":
        if smeared:
            raise boundary.error("Chroma applies TWISTED_FERMBC at every stout step, hmcd once")
        axes = boundary["phases_dir"]
        if max(axes.integers(3)) > 3:
            raise axes.error("the directions are 0 to 3")
        for axis, angle in zip(axes.integers(3), boundary["phases_by_pi"].reals(3)):
            theta[axis] += math.pi * angle
    return tuple(theta)


def phases_of(signs: Sequence[Fraction | int]) -> tuple[float, ...]:
    return tuple(0 if sign == own else math.pi for sign, own in zip(signs, (1, 1, 1, -1)))


def read_stout(state: Tag) -> tuple[int, Fraction] | None:
    steps, rho = state["n_smear"].integer(), state["rho"].real()
    version = state.get("version")
    if version and version.choice(("1", "2"), "version of stout parameters") == "2":
        directions: Tag | None = state["smear_in_this_dirP"]
        everywhere = state["smear_in_this_dirP"].words(4) == ["true"] * 4
    else:
        directions = state.get("orthog_dir")
        everywhere = not (directions and 0 <= directions.real() < 4)
    if not (steps and rho):
        return None
    if directions and not everywhere:
        raise directions.error("hmcd smears in all four directions, and this leaves one out")
    return steps, rho


def with_links(operator: Operator, action: Tag) -> Operator:
    state = action.get("FermState")
    kinds = ("SIMPLE_FERM_STATE", "STOUT_FERM_STATE", "PERIODIC_FERM_STATE")
    kind = state["Name"].choice(kinds, "fermion state") if state else kinds[0]
    periodic, smeared = kind == "PERIODIC_FERM_STATE", kind == "STOUT_FERM_STATE"
    return dataclasses.replace(
        operator,
        theta=phases_of([1, 1, 1, 1]) if periodic else read_phases(state or action, smeared),
        stout=read_stout(state) if state and smeared else None,
    )


def note_unused(action: Tag, name: str, effective: Fraction, notes: list[str]) -> None:
    """Chroma accepts some tags that its operator never uses, so they are no part of the action."""
    if (tag := action.get(name)) and tag.real() != effective:
        notes.append(f"Chroma's operator ignores <{name}> {tag.text()} here, and so does hmcd.")


def read_csw(action: Tag, flagged: bool, notes: list[str]) -> Fraction:
    plain, directed = ["clovCoeff"], ["clovCoeffR", "clovCoeffT"]
    used, unused = (directed, plain) if flagged else (plain, directed)
    csw = common_value([action[name] for name in used])
    for name in unused:
        note_unused(action, name, csw, notes)
    note_unused(action, "u0", Fraction(1), notes)
    return csw


def read_wilson(action: Tag, csw: Fraction) -> Operator:
    mass, kappa = action.get("Mass"), action.get("Kappa")
    if mass and not kappa:
        return Operator(mass.real(), csw=csw)
    if kappa and not mass:
        return Operator(mass_of(kappa.real(), kappa.place), kappa.real(), csw)
    raise action.error("it needs either <Mass> or <Kappa>")


def read_wall(action: Tag, moebius: bool, notes: list[str]) -> Operator:
    b, c = (float(action["b5"].real()), float(action["c5"].real())) if moebius else (1.0, 0.0)
    note_unused(action, "a5", Fraction(1), notes)
    wall = Wall(action["N5"].integer(), float(action["OverMass"].real()), b, c)
    return Operator(action["Mass"].real(), wall=wall)


def read_fermion_action(action: Tag, notes: list[str]) -> Determinant:
    name = action["FermAct"].choice(FERMION_ACTIONS, "fermion action")
    family, part = name.rpartition("_")[2], FERMION_ACTIONS[name]
    flagged = says_anisotropic(action)
    action.skip("ChronologicalPredictor")
    if family in ("DWF", "NEF"):
        operator = read_wall(action, family == "NEF", notes)
    else:
        csw = read_csw(action, flagged, notes) if family == "CLOVER" else ZERO
        operator = read_wilson(action, csw)
    if family == "PARWILSON":
        operator = dataclasses.replace(operator, mu=abs(action["H"].real()))
    twist = action.get("TwistedM") if family == "CLOVER" and part is not Part.FULL else None
    return Determinant(with_links(operator, action), part, abs(twist.real()) if twist else ZERO)
