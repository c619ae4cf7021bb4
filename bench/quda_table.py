"""Prints the results of hmcd-bench and of QUDA's driver side by side, as Markdown."""

import math
from dataclasses import dataclass
from typing import Optional

from quda_rows import COMPARISONS, FORCES, Comparison, Line, hmcd_lines, keys_of
from rows import typeset

TOLERANCE = 1e-10
PLAQUETTE_TOLERANCE = 1e-11
FORCE_TOLERANCE = 0.01
PROBE_TOLERANCE = 1e-7
HOP_TOLERANCE = 1e-3  # This admits 16 bits, but no wrong long links.
LARGEST_DH = 10  # A wrong force gives hundreds.
FORCE_RATIOS = "gauge logdet pseudofermion pseudofermion_hop pseudofermion_clover heatbath".split()


@dataclass(frozen=True)
class Result:
    """These are the lines of one row, from one run on the same links."""

    comparison: Comparison
    hmcd: list[Line]
    quda: list[Line]
    forces: list[Line]
    skipped: str  # why this QUDA cannot run the row, if it cannot


def results_of(hmcd: list[Line], quda: list[Line]) -> list[Result]:
    """A row that was run several times has its latest result."""
    results = {}
    for run, links in dict.fromkeys((line["run"], line["links"]) for line in hmcd):
        ours = [line for line in hmcd if (line["run"], line["links"]) == (run, links)]
        theirs = [line for line in quda if (line["run"], line["links"]) == (run, links)]
        forces = [line for line in quda if (line["run"], line["name"]) == (run, FORCES)]
        for c in COMPARISONS:
            lines = [line for line in hmcd_lines(c, ours) if c.name in line["rows"]]
            if lines and c.name != FORCES:
                named = [line for line in theirs if line["name"] == c.name]
                tried = [line for line in named if c.bits in (None, bits_of(line))]
                skipped = next((line["skipped"] for line in named if "skipped" in line), "")
                tried = [] if skipped else tried
                results[c.name, links, c.bits] = Result(c, lines, tried, forces, skipped)
    names = [c.name for c in COMPARISONS]
    return sorted(results.values(), key=lambda result: names.index(result.comparison.name))


def bits_of(line: Line) -> int:
    return int(keys_of(line["job"]).get("bits", 64))


def seconds_of(line: Line) -> float:
    return float(line["seconds"] if "seconds" in line else line["us"] / 1e6)


def fault_of(line: Line) -> str:
    """Says why a result does not count, if it does not."""
    if not line.get("probe_error", 0) <= PROBE_TOLERANCE:
        return f"misses hmcd's probe by {line['probe_error']:.1e}, so their conventions differ"
    if not line.get("hop_error", 0) <= HOP_TOLERANCE:
        return f"misses its own 64-bit hop by {line['hop_error']:.1e}"
    if not line.get("residual", 0) <= TOLERANCE:
        return "missed the residual"
    if not line.get("rms_dh", 0) <= LARGEST_DH:
        return "does not conserve H"
    return "" if 0 < seconds_of(line) < math.inf else "has no time"


def best_of(lines: list[Line]) -> Optional[Line]:
    ranked = sorted(lines, key=lambda line: (bool(fault_of(line)), seconds_of(line)))
    return ranked[0] if ranked else None


def has_right_forces(line: Line) -> bool:
    return all(abs(line[key] - 1) <= FORCE_TOLERANCE for key in FORCE_RATIOS)


def refusal(result: Result) -> str:
    """Says why the row gets no ratio, if it gets none."""
    ours, theirs = best_of(result.hmcd), best_of(result.quda)
    if result.skipped:
        return f"skipped, since {result.skipped}"
    if not ours or not theirs:
        return "QUDA has no result"
    for side, line in ("hmcd", ours), ("QUDA", theirs):
        if fault_of(line):
            return f"{side} {fault_of(line)}"
    if not abs(ours["links_plaquette"] - theirs["links_plaquette"]) <= PLAQUETTE_TOLERANCE:
        return "the plaquettes differ"
    if result.comparison.name == "trajectory" and not any(map(has_right_forces, result.forces)):
        return "QUDA's forces have not passed their check"
    return ""


def time_cell(line: Optional[Line], is_kernel: bool) -> str:
    if not line:
        return ""
    if is_kernel:
        return f"{1e6 * seconds_of(line):.1f}"
    return f"{seconds_of(line):.3g}" + (
        f" ({line['iterations']:.0f})" if "iterations" in line else ""
    )


def setting_cell(result: Result) -> str:
    best = best_of(result.quda)
    if not best:
        return ""
    hidden = {"shifts", "steps", "probe"} | ({"bits"} if result.comparison.bits else set())
    keys = [f"{key}={value}" for key, value in keys_of(best["job"]).items() if key not in hidden]
    return ", ".join(keys) + (f" (of {len(result.quda)})" if len(result.quda) > 1 else "")


def print_rows(title: str, results: list[Result]) -> None:
    if not results:
        return
    print(f"\n| {title} | Lattice | Bits | hmcd | QUDA | QUDA over hmcd | QUDA's best setting |")
    print("|---" * 7 + "|")
    for result in results:
        ours, theirs = best_of(result.hmcd), best_of(result.quda)
        assert ours
        ratio = f"none: {refusal(result)}"
        if theirs and not refusal(result):
            ratio = f"{seconds_of(theirs) / seconds_of(ours):.2f}"
        is_kernel = result.comparison.bits is not None
        has_bits = is_kernel or "residual" in ours
        cells = [f"`{result.comparison.name}`", typeset(ours["lattice"])]
        cells += [str(ours["precision"]) if has_bits else ""]
        cells += [time_cell(ours, is_kernel), time_cell(theirs, is_kernel)]
        print(f"| {' | '.join([*cells, ratio, setting_cell(result)])} |")


def notes_on(results: list[Result], quda: list[Line]) -> list[str]:
    notes = []
    for result in results:
        ours, theirs = best_of(result.hmcd), best_of(result.quda)
        if result.comparison.name == "trajectory" and ours and theirs:
            notes.append(
                f"On {typeset(ours['lattice'])} the rms dH is {ours['rms_dh']:.2g} in hmcd and "
                f"{theirs['rms_dh']:.2g} in QUDA, and the plaquette {ours['plaquette']:.5f} and "
                f"{theirs['plaquette']:.5f}."
            )
    for line in [line for line in quda if line["name"] == FORCES][-1:]:
        ratios = ", ".join(f"{key} {line[key]:.5f}" for key in FORCE_RATIOS)
        notes.append(f"These ratios of QUDA's forces must be 1: {ratios}.")
    if any(line["tuning"] != "full" for result in results for line in result.quda):
        notes.append("QUDA was not fully tuned, so it may be faster than this.")
    runs = {result.hmcd[0]["run"] for result in results}
    if len(runs) > 1:
        notes.append(f"The rows come from {len(runs)} runs, and each row from one.")
    return notes


def print_table(hmcd: list[Line], quda: list[Line]) -> None:
    results = results_of(hmcd, quda)
    versions = sorted({line["version"] for line in quda})
    print(f"hmcd beside QUDA {' and '.join(versions)}".rstrip())
    print_rows("Kernel, µs", [result for result in results if result.comparison.bits])
    print_rows("Seconds (iterations)", [result for result in results if not result.comparison.bits])
    notes = notes_on(results, quda)
    if notes:
        print("", *(f"- {note}" for note in notes), sep="\n")
