"""The input of openQCD's programs qcd1, qcd2, ym1 and ym2, in the versions 1.6 to 2.4."""

from __future__ import annotations

from ..report.files import InputError, Json
from .conversion import (
    MD_TIME_RATIO,
    Conversion,
    Level,
    describe,
    ensemble_name,
    gauge_section,
    length_of,
    note_lambda,
    spelt,
    trajectory_section,
)
from .determinants import Splitting
from .openqcd_quarks import ACTIONS, Actions
from .sections import Section, Sections, parse_sections

TITLES = (
    "Run name|Directories|Log and data directories|Initial configuration|Configurations"
    "|Random number generator|Lattice parameters|Boundary conditions|HMC parameters|SMD parameters"
    "|Trajectory length|MD integrator|MD trajectories|Update cycles|Wilson flow|SAP"
    "|Deflation (subspace|subspace generation|projection|update scheme)"
    "|(Level|Action|Force|Solver|Rational) [0-9]+"
)
ALGORITHMS = ("HMC parameters", "SMD parameters", "Trajectory length")
INTEGRATORS = {"LPFR": "leapfrog", "OMF2": "omf2", "OMF4": "omf4"}
REFUSED_BOUNDARIES = {1: "Schroedinger-functional", 2: "open-SF"}


def read_gauge(lattice: Section, notes: list[str]) -> Json:
    lattice.allow_only("beta c0 kappa isw csw")
    gauge = gauge_section(lattice.real("beta"), (1 - lattice.real("c0")) / 8)
    notes.append(f"Gauge: {describe(gauge)}.")
    return gauge


def read_boundary(boundary: Section, has_quarks: bool, notes: list[str]) -> Json:
    boundary.allow_only("type phi phi' cG cG' cF cF' theta")
    if name := REFUSED_BOUNDARIES.get(boundary.integer("type")):
        raise boundary.error("type", f"hmcd has no {name} boundary")
    if boundary.choice("type", ("0", "3")) == "3":
        return {}
    keys = {"time": "open", "cg": float(boundary.real("cG"))}
    if has_quarks:
        keys["cf"] = float(boundary.real("cF"))
    notes.append(f"Boundary: {describe(keys)}.")
    return {"boundary": keys}


def read_level(level: Section, notes: list[str]) -> Level:
    integrator = INTEGRATORS[level.choice("integrator", INTEGRATORS)]
    if integrator == "omf2":
        note_lambda(level.real("lambda"), notes)
    return Level(integrator, level.integer("nstep", least=1))


def has_actions(parameters: Section) -> bool:
    """Tells the programs qcd1 and qcd2 from ym1 and ym2, which have the gauge action alone."""
    return any(tag in parameters for tag in ("actions", "npf", "mu", "nlv"))


def read_terms(
    sections: Sections, parameters: Section, notes: list[str]
) -> tuple[list[Json], list[Level], list[tuple[str, int]]]:
    """Returns the quarks, the levels from the outermost, and the name and level of each term."""
    if not has_actions(parameters):
        return [], [read_level(sections["MD integrator"], notes)], [("gauge", 0)]
    levels: list[Level] = []
    level_of: dict[int, int] = {}
    for number in reversed(range(parameters.integer("nlv", least=1))):
        level = sections[f"Level {number}"]
        level_of |= dict.fromkeys(level.integers("forces"), len(levels))
        levels.append(read_level(level, notes))

    actions = Actions(sections, parameters, notes)
    gauge = []
    for number in parameters.integers("actions"):
        action = sections[f"Action {number}"]
        action.allow_only("action ipf im0 imu irat isp")
        if number not in level_of:
            raise parameters.error("actions", f"no level has the force of action {number}")
        if action.choice("action", ACTIONS) == "ACG":
            gauge.append(("gauge", level_of[number]))
        else:
            actions.add(action, level_of[number])
    if len(gauge) != 1:
        raise parameters.error("actions", f"it lists the gauge action {len(gauge)} times")
    splitting = Splitting(actions.factors, notes)
    quarks, terms = splitting.sections(actions.quarks(splitting))
    return quarks, levels, terms + gauge


def read_friction(smd: Section, notes: list[str]) -> float:
    gamma = smd.real("gamma")
    friction = MD_TIME_RATIO * gamma
    notes.append(f"SMD's gamma {spelt(gamma)} is a friction of {friction:.6g}, larger by sqrt(2).")
    if smd.choice("iacc", ("0", "1")) == "0":
        notes.append("hmcd has an accept step despite iacc 0, so it has no step-size error.")
    return friction


def read_schedule(sections: Sections, smd: bool, notes: list[str]) -> Json:
    """Returns the sections save and measure."""
    schedule = sections["Update cycles" if smd else "MD trajectories"]
    total, save, measure = ("ntot", "dncnfg", "dnms") if smd else ("ntr", "dtr_cnfg", "dtr_ms")
    keys: Json = {"save": {"every": schedule.integer(save), "format": "openqcd"}}
    if (flow := sections.get("Wilson flow")) and measure in schedule:
        steps = flow.integer("ntot" if "ntot" in flow else "nstep")
        keys["measure"] = {
            "every": schedule.integer(measure),
            "flow": {"eps": float(flow.real("eps")), "steps": steps},
        }
    notes.append(f"openQCD's run ends where `hmcctl run --until {schedule.integer(total)}` does.")
    if thermalisation := schedule.integer("nth"):
        notes.append(f"hmcd saves and measures during the first {thermalisation} updates too.")
    return keys


def convert(text: str) -> Conversion:
    sections = parse_sections(text, TITLES)
    notes: list[str] = []
    given = [sections[title] for title in ALGORITHMS if title in sections]
    if len(given) != 1:
        raise InputError(f"it needs exactly one of [{'], ['.join(ALGORITHMS)}]")
    (parameters,) = given
    smd = parameters.title == "SMD parameters"
    parameters.allow_only("actions npf mu nlv " + ("gamma eps iacc" if smd else "tau"))

    ensemble = {
        "name": ensemble_name(sections["Run name"].words("name", 1)[0]),
        "gauge": read_gauge(sections["Lattice parameters"], notes),
        **read_boundary(sections["Boundary conditions"], has_actions(parameters), notes),
    }
    quarks, levels, terms = read_terms(sections, parameters, notes)
    length = length_of(parameters.real("eps" if smd else "tau"), notes)
    trajectory = trajectory_section(length, levels, terms)
    if smd:
        trajectory["friction"] = read_friction(parameters, notes)
    ensemble |= {"quarks": quarks, "trajectory": trajectory, **read_schedule(sections, smd, notes)}
    notes.append("The start is hot, as without openQCD's option -c. --settings may name a file.")
    return Conversion(ensemble, notes)
