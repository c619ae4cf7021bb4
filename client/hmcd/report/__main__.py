"""The command line: python3 -m hmcd.report RUN [--json] [--output FILE] [--cut N]."""

from __future__ import annotations

import argparse
import errno
import logging
import re
import sys
import warnings
from pathlib import Path

from .._command import Parser, path, run_command
from .alarms import find_warnings
from .files import InputError, Json, vet_output, write_whole
from .reading import Run
from .summary import summarise
from .text import as_json, as_text, printable

MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def trajectory_number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,15}", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not the number of a trajectory')
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = Parser("hmcd.report")
    parser.add_argument("run", metavar="RUN", type=path, nargs="?", help="a run directory")
    parser.add_argument("--output", metavar="FILE", type=path, help="where to write the page")
    parser.add_argument(
        "--cut", metavar="N", type=trajectory_number, help="drop the trajectories up to N"
    )
    arguments = parser.parse_args()
    arguments.run = arguments.run or arguments.dir or parser.error("name a run directory")
    return arguments


def write_page(run: Run, report: Json, target: Path) -> None:
    try:
        from .page import as_html
        from .plots import draw_plots
    except ImportError as error:
        raise RuntimeError(
            f"the page needs matplotlib, and {sys.executable} says: {error}. Install "
            "python3-matplotlib, or name another interpreter in HMCD_PYTHON. --json works without."
        ) from error
    page = as_html(report, draw_plots(run, report))
    try:
        write_whole(target, page)
    except OSError as error:
        kind = RuntimeError if error.errno in MACHINE_FAULTS else InputError
        raise kind(f"cannot write {target}: {error.strerror}") from error


def report_on(arguments: argparse.Namespace) -> str:
    """Writes the page if one is wanted, and returns what is to be printed."""
    output = arguments.output or (None if arguments.json else arguments.run / "report.html")
    run = Run(arguments.run)
    target = output and vet_output(arguments.run, output)
    report = summarise(run, arguments.cut)
    report["warnings"] = find_warnings(run, report)
    if target:
        write_page(run, report, target)
    if arguments.json:
        return as_json(report)
    return "\n".join(map(printable, [*as_text(report), "", f"The page is {output}"]))


def main() -> int:
    # NumPy's and matplotlib's remarks on extreme values and on caches are of no use to a reader.
    warnings.simplefilter("ignore")
    logging.getLogger("matplotlib").setLevel(logging.CRITICAL)
    return run_command(lambda: report_on(parse_arguments()))


if __name__ == "__main__":
    sys.exit(main())
