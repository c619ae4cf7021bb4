"""The input of tmLQCD's program hmc_tm. Every monomial is a part of the action."""

from __future__ import annotations

import math
from fractions import Fraction

from ..report.files import InputError, Json
from .conversion import (
    MD_TIME_RATIO,
    Conversion,
    Level,
    describe,
    gauge_section,
    length_of,
    note_lambda,
    trajectory_section,
)
from .determinants import ZERO, Splitting
from .tmlqcd_blocks import Block, parse_blocks
from .tmlqcd_monomials import Monomials

DEFAULTS = {
    **dict.fromkeys(("l", "t"), "4"),
    **dict.fromkeys(("lx", "ly", "lz", "thetax", "thetay", "thetaz", "thetat"), "0"),
    "useevenodd": "yes",
    "bc": "no",
    "usestoutsmearing": "no",
    "startcondition": "cold",
    "gaugeconfiginputfile": "conf",
    "initialstorecounter": "0",
    "thermalisationsweeps": "0",
    "measurements": "1",
    "nsave": "9",
    "gaugeconfigwriteprecision": "64",
}
OTHER_TAGS = (
    "kappa csw 2kappamu 2kappamubar 2kappaepsbar seed ranluxdlevel rlxdstateinfile rlxdinputfile"
    " reproducerandomnumbers nrxprocs nryprocs nrzprocs nbcorespernode ompnumthreads stdioprocessor"
    " debuglevel writecheckpoints checkpointinterval gaugeconfigreadprecision disableiochecks"
    " disablegaugeiochecks disablesourceiochecks reversibilitycheck reversibilitycheckintervall"
    " userelativeprecision strictresidualcheck usesloppyprecision usepreconditioning usecompression"
    " barriermonomialsconverge gmresmparameter gmresdrnrev gcrpreconditioner mixcginnereps"
    " mixcgmaxiter noblockst noblocksx noblocksy noblocksz dflfielditer dflpolyiter noeigenvalues"
    " eigenvalueprecision computeevs subtractevforcg stoutrho stoutnoiterations indices readsource"
    " sourcefilename sourcelocation sourcetimeslice sourcetype nosamples propagatorfilename"
    " propagatortype writepropagatorformat splittedpropagator propagatorcomparison"
    " computereweightingfactor noreweightingsamples"
    # Older versions had these.
    " strictcheckresidual bcgstabmaxiter cgmaxiter performonlinemeasurements onlinemeasurementsfreq"
)
C1_OF_TYPE = {
    "wilson": ZERO,
    "tlsym": Fraction(-1, 12),
    "iwasaki": Fraction("-0.331"),
    "dbw2": Fraction("-1.4088"),
}
INTEGRATORS = {
    "leapfrog": "leapfrog",
    "2mn": "omf2",
    "2mnposition": "omf2",
    "2mnfg": "force_gradient",
    "omf4": "omf4",
}
MAX_TIMESCALES = 10


def the_only(blocks: list[Block], what: str) -> Block:
    if len(blocks) != 1:
        raise InputError(f"it needs one {what}, and has {len(blocks)}")
    return blocks[0]


def read_gauge(block: Block, notes: list[str]) -> Json:
    block.allow_only(
        "type beta userectanglestaples rectanglecoefficient lambda timescale name useexternallibrary"
    )
    block.assume({"beta": "6", "lambda": "0"})
    if block.real("lambda"):
        raise block.error("lambda", "hmcd has no anisotropy")
    c1, rectangles = ZERO, False
    for tag in block.lines:  # each of these may undo an earlier one
        if tag == "type" and (name := block.keyword(tag, (*C1_OF_TYPE, "user"))) != "user":
            c1, rectangles = C1_OF_TYPE[name], name != "wilson"
        elif tag == "rectanglecoefficient":
            c1 = block.real(tag)
        elif tag == "userectanglestaples":
            rectangles = block.is_on(tag)
            c1 = c1 if rectangles else ZERO
    if c1 and not rectangles:
        notes.append(
            "tmLQCD ignores RectangleCoefficient without UseRectangleStaples, as does hmcd."
        )
    gauge = gauge_section(block.real("beta"), c1 if rectangles else ZERO)
    notes.append(f"Gauge: {describe(gauge)}.")
    return gauge


def read_theta(outside: Block, blocks: list[Block]) -> tuple[float, ...]:
    *space, time = (outside.real(f"theta{axis}") for axis in "xyzt")
    for block in blocks:
        if "fermionbc" in block and block.kind == "externalinverter":
            forced = {"apbc": 1, "pbc": 0}.get(block.keyword("fermionbc", ("theta", "apbc", "pbc")))
            if forced is not None and (any(space) or time != forced):
                raise block.error("fermionbc", "it contradicts ThetaX, ThetaY, ThetaZ and ThetaT")
    return tuple(math.pi * turn if turn else 0 for turn in (*space, time - 1))


def read_levels(block: Block, notes: list[str]) -> list[Level]:
    """Returns the levels from the outermost, which has the highest timescale."""
    numbers = range(MAX_TIMESCALES)
    tags = (
        f"{tag}{number}" for tag in ("type", "lambda", "integrationsteps") for number in numbers
    )
    block.allow_only(f"tau numberoftimescales monitorforces {' '.join(tags)}")
    count = block.integer("numberoftimescales", least=1)
    if count > MAX_TIMESCALES:
        raise block.error("numberoftimescales", f"there are at most {MAX_TIMESCALES}")
    levels = []
    for number in reversed(range(count)):
        block.assume({f"type{number}": "2mn", f"lambda{number}": "0.1938"})
        name = block.keyword(f"type{number}", tuple(INTEGRATORS))
        if name == "2mnposition":
            notes.append("omf2 stands in for 2MNPOSITION, which has the same order.")
        elif name == "2mn":
            note_lambda(block.real(f"lambda{number}"), notes)
        levels.append(Level(INTEGRATORS[name], block.integer(f"integrationsteps{number}", least=1)))
    return levels


def level_of(monomial: Block, count: int, notes: list[str]) -> int:
    monomial.assume({"timescale": "1"})
    timescale = monomial.integer("timescale")
    if timescale >= count and not monomial.type.endswith("COR"):
        notes.append(f"No timescale has line {monomial.line}, so it goes on the outermost level.")
    return max(count - 1 - timescale, 0)


def read_dynamics(outside: Block, blocks: list[Block], notes: list[str]) -> Json:
    """Returns the sections gauge, quarks and trajectory."""
    integrator = the_only([each for each in blocks if each.kind == "integrator"], "BeginIntegrator")
    monomials = [block for block in blocks if block.kind == "monomial"]
    links = the_only([block for block in monomials if block.type == "GAUGE"], "GAUGE monomial")
    gauge, levels = read_gauge(links, notes), read_levels(integrator, notes)
    fermions = Monomials(read_theta(outside, blocks), outside.is_on("useevenodd"), notes)
    for block in monomials:
        if block is not links:
            fermions.add(block, level_of(block, len(levels), notes))
    splitting = Splitting(fermions.factors, notes)
    quarks, terms = splitting.sections(fermions.quarks(splitting))
    if quarks:
        notes.append("Only each monomial's own kappa, CSW and twisted masses enter the action.")
    if quarks and outside.real("thetat") == 0:
        notes.append("ThetaT is 0, as by default, so the quarks are PERIODIC in time.")
    terms.append(("gauge", level_of(links, len(levels), notes)))
    integrator.assume({"tau": "1"})
    length = length_of(integrator.real("tau"), notes, 1 / MD_TIME_RATIO)
    trajectory = trajectory_section(length, levels, terms)
    return {"gauge": gauge, "quarks": quarks, "trajectory": trajectory}


def read_control(outside: Block, notes: list[str]) -> Json:
    """Returns the keys start, warmup and save."""
    start = outside.keyword("startcondition", ("cold", "hot", "restart", "continue"))
    precision = int(outside.choice("gaugeconfigwriteprecision", ("32", "64")))
    save = {"every": outside.integer("nsave"), "format": "ildg", "precision": precision}
    keys: Json = {"start": start, "save": save}
    if start in ("restart", "continue"):
        (file,) = outside.words("gaugeconfiginputfile", 1)
        keys["start"] = {"file": file}
        notes.append(f"The chain starts from {file}; hmcd does not read nstore_counter.")
    if warmup := outside.integer("thermalisationsweeps"):
        keys["warmup"] = warmup
    count = outside.integer("measurements")
    notes.append(f"tmLQCD's run is as long as `hmcctl run --until {count}`.")
    return keys


def read_measurements(blocks: list[Block], quarks: list[Json], notes: list[str]) -> Json:
    measure: Json = {}
    for block in blocks:
        if block.kind != "measurement":
            continue
        block.assume(
            {"frequency": "10", "nosamples": "1", "stepsize": "0.01", "maxflowtime": "9.99"}
        )
        every = {"every": block.integer("frequency")}
        if block.type == "CORRELATORS" and quarks:
            sources = block.integer("nosamples", least=1)
            measure["pion"] = {**every, "sources": sources, "quarks": [quarks[0]["name"]]}
            notes.append(
                f"CORRELATORS is the pion of {quarks[0]['name']}, whatever BeginOperator says."
            )
        elif block.type == "GRADIENTFLOW":
            if (eps := block.real("stepsize")) <= 0:
                raise block.error("stepsize", "it must be positive")
            steps = math.ceil(block.real("maxflowtime") / eps)
            measure["flow"] = {**every, "eps": float(eps), "steps": steps}
        elif block.type in ("POLYAKOVLOOP", "ORIENTEDPLAQUETTES"):
            measure["gauge"] = every
        else:
            notes.append(f"The measurement {block.type} is not converted.")
    return {"measure": measure} if measure else {}


def convert(text: str) -> Conversion:
    outside, blocks = parse_blocks(text)
    outside.assume(DEFAULTS)
    if outside.is_on("bc"):
        raise outside.error("bc", "hmcd has no Schroedinger-functional boundary")
    outside.allow_only(f"{' '.join(DEFAULTS)} {OTHER_TAGS}")
    notes: list[str] = []
    if outside.is_on("usestoutsmearing"):
        notes.append("tmLQCD's HMC ignores UseStoutSmearing, and so does hmcd.")
    space = [outside.integer(f"l{axis}") or outside.integer("l") for axis in "xyz"]
    ensemble = {"lattice": [*space, outside.integer("t")], **read_dynamics(outside, blocks, notes)}
    ensemble |= read_control(outside, notes) | read_measurements(blocks, ensemble["quarks"], notes)
    return Conversion(ensemble, notes)
