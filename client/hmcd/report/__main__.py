"""The command line: python3 -m hmcd.report RUN... The manuals are docs/report.md and results.md."""

from __future__ import annotations

import argparse
import contextlib
import errno
import logging
import math
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from .._command import Parser, path, run_command, show
from . import several_text
from .alarms import find_warnings
from .axis import LOGARITHMIC, SQUARED
from .export import as_pyerrors
from .files import InputError, vet_output, write_whole
from .members import runs_within
from .reading import Run
from .results import MEANINGS, Inputs, Results, kind_of
from .several import Several
from .summary import summarise
from .text import as_json, as_text, printable
from .weights import Sample

MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def trajectory_number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,15}", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not the number of a trajectory')
    return int(text)


def real(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(value := float(text)) and abs(value) < 1e100:
            return value
    raise argparse.ArgumentTypeError(f'"{text}" is not a number')


def length(text: str) -> float:
    if not 0.01 <= real(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0.01 and 1 fm")
    return real(text)


def result_name(text: str) -> str:
    if kind_of(name := text.strip()) not in MEANINGS:
        raise argparse.ArgumentTypeError(f'"{name}" is none of {", ".join(MEANINGS)}')
    return name


def target(text: str) -> tuple[str, float]:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f'"{text}" is not NAME=VALUE, such as pion_sqrt_t0=0.3')
    words = text.rsplit("=", 1)
    name, goal = result_name(words[0]), real(words[1])
    if (kind_of(name) in SQUARED and goal < 0) or (kind_of(name) in LOGARITHMIC and goal <= 0):
        raise argparse.ArgumentTypeError(f"{name} cannot be {goal:g}")
    return name, goal


def parse_arguments() -> argparse.Namespace:
    parser = Parser("hmcd.report")
    parser.add_argument("runs", metavar="RUN", type=path, nargs="*", help="a run, or their folder")
    parser.add_argument("--output", metavar="FILE", type=path, help="where to write the page")
    parser.add_argument("--export", metavar="FILE", type=path, help="write a json.gz for pyerrors")
    parser.add_argument(
        "--cut", metavar="N", type=trajectory_number, help="drop the trajectories up to N"
    )
    parser.add_argument("--ca", metavar="X", type=real, default=0.0, help="cA in the PCAC mass")
    scale = parser.add_mutually_exclusive_group()
    scale.add_argument("--sqrt-t0", metavar="FM", type=length, help="sqrt(t0) in fm")
    scale.add_argument("--w0", metavar="FM", type=length, help="w0 in fm")
    parser.add_argument("--target", metavar="NAME=VALUE", type=target, help="interpolate to this")
    parser.add_argument("--peak", metavar="NAME", type=result_name, help="locate this one's peak")
    arguments, later_runs = parser.parse_known_args()  # runs may stand between the options
    if unknown := [word for word in later_runs if word.startswith("-")]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    arguments.runs = [*filter(None, [arguments.dir]), *arguments.runs, *map(Path, later_runs)]
    return arguments if arguments.runs else parser.error("name a run directory")


def inputs_of(arguments: argparse.Namespace) -> Inputs:
    for scale in ("sqrt_t0", "w0"):
        if fm := getattr(arguments, scale):
            return Inputs(arguments.ca, scale, fm, "as given")
    return Inputs(arguments.ca)


@contextlib.contextmanager
def needing_matplotlib() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise RuntimeError(
            f"the page needs matplotlib, and {sys.executable} says: {error}. Install "
            "python3-matplotlib, or name another interpreter in HMCD_PYTHON. --json works without."
        ) from error


def write(target: Path, content: str | bytes) -> None:
    try:
        write_whole(target, content)
    except OSError as error:
        kind = RuntimeError if error.errno in MACHINE_FAULTS else InputError
        raise kind(f"cannot write {target}: {error.strerror}") from error


class Outputs:
    """The files to write, refused before the work if they would harm a run."""

    def __init__(self, arguments: argparse.Namespace, runs: list[Path], home: Path) -> None:
        self.shown = arguments.output or (None if arguments.json else home / "report.html")
        self.page = self.shown and vet_output(runs, self.shown)
        self.export = arguments.export and vet_output(runs, arguments.export)
        if self.export and not arguments.export.name.endswith(".json.gz"):
            raise InputError(f"pyerrors needs a name that ends in .json.gz, not {arguments.export}")
        if self.export and self.export == self.page:
            raise InputError("--output and --export name the same file")

    def text(self, lines: list[str]) -> str:
        return "\n".join(map(printable, [*lines, "", f"The page is {self.shown}"]))


def report_on_one(arguments: argparse.Namespace, folder: Path) -> str:
    run, inputs = Run(folder), inputs_of(arguments)
    if arguments.target or arguments.peak:
        raise InputError("--target and --peak need the runs of a scan, and this is a single run")
    outputs = Outputs(arguments, [folder], folder)
    report = summarise(run, arguments.cut, inputs)
    report["warnings"] = find_warnings(run, report)
    if outputs.page:
        with needing_matplotlib():
            from .page import as_html
            from .plots import draw_plots
        write(outputs.page, as_html(report, draw_plots(run, report)))
    if outputs.export:
        results = Results(Sample({run: report["cut"]}), inputs)
        write(outputs.export, as_pyerrors([([folder.resolve().name], results)]))
    return as_json(report) if arguments.json else outputs.text(as_text(report))


def report_on_several(arguments: argparse.Namespace, paths: list[Path]) -> str:
    runs = [run for path in paths for run in runs_within(path) or [path]]
    outputs = Outputs(arguments, runs, paths[0] if len(paths) == 1 else Path())
    if outputs.page:
        with needing_matplotlib():
            from .several_page import as_html
    several = Several(runs, arguments.cut, inputs_of(arguments))
    report = several.report
    report["target"] = arguments.target and several.locate(*arguments.target)
    report["peak"] = arguments.peak and several.locate(arguments.peak)
    if outputs.page:
        write(outputs.page, as_html(several))
    if outputs.export:
        names = [[member.name for member in members] for members in several.members]
        write(outputs.export, as_pyerrors(list(zip(names, several.results))))
    text = as_json(report) if arguments.json else outputs.text(several_text.as_text(report))
    for found in (report["target"], report["peak"]):
        if found and "refusal" in found:  # The rest is still of use, but a pipeline must stop.
            show(text)
            raise InputError(several_text.location(found))
    return text


def report_on(arguments: argparse.Namespace) -> str:
    """Writes the files that are wanted, and returns what is to be printed."""
    if len(arguments.runs) == 1 and not runs_within(arguments.runs[0]):
        return report_on_one(arguments, arguments.runs[0])
    return report_on_several(arguments, arguments.runs)


def main() -> int:
    # NumPy's and matplotlib's remarks on extreme values and on caches are of no use to a reader.
    warnings.simplefilter("ignore")
    logging.getLogger("matplotlib").setLevel(logging.CRITICAL)
    return run_command(lambda: report_on(parse_arguments()))


if __name__ == "__main__":
    sys.exit(main())
