"""The command line: python3 -m hmcd.scan FOLDER [SOURCE] [KEY=VALUES...] [OPTION...]."""

from __future__ import annotations

import argparse
import errno
import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Callable

from .._command import Parser, path, run_command
from .._errors import LaunchError
from ..report.files import FORMAT_VERSION, InputError, Json
from ..report.text import printable, table_lines
from .folder import open_scan, trajectory_of
from .making import Request, extend
from .points import MAX_RUNS, parse_json, read_points, spelling
from .running import LOG, WORK_LEFT, run_until, say

PATH_FAULTS = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EROFS, errno.ENAMETOOLONG)


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch("[0-9]{1,20}", text) or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(
                f'expected an integer from {least} to {most}, got "{text}"'
            )
        return int(text)

    return read


def parse_arguments() -> argparse.Namespace:
    parser = Parser("hmcd.scan")
    parser.add_argument("folder", metavar="FOLDER", type=path)
    parser.add_argument("words", metavar="[SOURCE] KEY=VALUES", nargs="*")
    parser.add_argument("--replicas", metavar="N", type=whole_number(1, MAX_RUNS))
    parser.add_argument("--product", action="store_true")
    parser.add_argument("--trajectory", metavar="N")
    parser.add_argument("--settings", metavar="JSON")
    parser.add_argument("--seed", metavar="N", type=whole_number(0, 2**64 - 1))
    parser.add_argument("--until", metavar="N", type=whole_number(1, 2**31 - 1))
    parser.add_argument("--parallel", metavar="N", type=whole_number(1, MAX_RUNS))
    parser.add_argument("--only", metavar="RUN")
    parser.add_argument("--launcher", metavar="WORDS", type=shlex.split)
    parser.add_argument("--options", metavar="WORDS", type=shlex.split)
    arguments = parser.parse_args()
    for option in ("parallel", "only", "launcher", "options"):
        if getattr(arguments, option) is not None and not arguments.until:
            parser.error(f"--{option} is for running, so it needs --until")
    if arguments.trajectory is not None and not re.fullmatch(
        "(?i)last|[0-9]+", arguments.trajectory
    ):
        parser.error(f'--trajectory: expected a number or "last", got "{arguments.trajectory}"')
    return arguments


def read_request(arguments: argparse.Namespace) -> Request:
    words, file, parent = list(arguments.words), None, arguments.dir
    if words and ("=" not in words[0] or os.path.exists(words[0])):
        source = Path(words.pop(0))
        if not source.exists():
            raise InputError(f'"{source}" is neither an ensemble file, a run, nor KEY=VALUES')
        if source.is_dir() and parent:
            raise InputError(f"both --dir and {source} name a run to start from")
        file, parent = (None, source) if source.is_dir() else (source, parent)
    settings = None if arguments.settings is None else parse_json(arguments.settings, "--settings")
    if arguments.settings is not None and not isinstance(settings, dict):
        raise InputError("--settings: expected an object")
    points = read_points(words, arguments.product) if words else None
    seed = None if arguments.seed is None else str(arguments.seed)
    return Request(file, parent, arguments.trajectory, points, arguments.replicas, settings, seed)


def listing(folder: Path, record: Json, made: list[str]) -> Json:
    runs = [
        {
            "index": index,
            **run,
            "dir": str((folder / run["name"]).absolute()),
            "trajectory": trajectory_of(folder, run),
            "new": run["name"] in made,
        }
        for index, run in enumerate(record["runs"], 1)
    ]
    return {"format_version": FORMAT_VERSION, "keys": record["keys"], "runs": runs}


def as_table(scan: Json) -> str:
    """deploy/slurm/scan.sbatch reads the first three columns."""
    rows = [["index", "run", "trajectory", *scan["keys"], "seed", ""]]
    for run in scan["runs"]:
        trajectory = "removed" if run["trajectory"] is None else str(run["trajectory"])
        values = [printable(spelling(run["values"].get(key))) for key in scan["keys"]]
        state = "new" if run["new"] else ""
        rows.append([str(run["index"]), run["name"], trajectory, *values, run["seed"], state])
    return "\n".join(table_lines(rows))


def run_scan(arguments: argparse.Namespace, record: Json) -> int:
    """Returns the exit status of the first run that failed, or else of one with work left."""
    folder = arguments.folder
    runs = [run for run in record["runs"] if trajectory_of(folder, run) is not None]
    if arguments.only is not None:
        runs = [run for run in runs if run["name"] == Path(arguments.only).name]
    if not runs:
        raise InputError(f"{folder} has no run {arguments.only or 'left'}")
    launcher = arguments.launcher or shlex.split(os.environ.get("HMCD_LAUNCHER", ""))
    statuses = run_until(
        folder, runs, arguments.until, arguments.parallel or 1, launcher, arguments.options or []
    )
    failed = [name for name, status in statuses.items() if status not in (0, WORK_LEFT)]
    if failed:
        say(f"hmcctl: error: {', '.join(failed)} failed; see {LOG} in the run's directory")
        return statuses[failed[0]]
    if WORK_LEFT in statuses.values():
        say("hmcctl: stopped with work left; the same command goes on")
    return max(statuses.values())


def main() -> int:
    status = 0

    def command() -> str:
        nonlocal status
        arguments = parse_arguments()
        folder, request = arguments.folder, read_request(arguments)
        try:
            asks = any(value is not None for value in vars(request).values())
            made = extend(folder, request) if asks else []
            record = open_scan(folder)
            status = run_scan(arguments, record) if arguments.until else 0
        except LaunchError as error:
            raise InputError(str(error)) from error
        except OSError as error:
            kind = InputError if error.errno in PATH_FAULTS else RuntimeError
            raise kind(f"{error.filename or folder}: {error.strerror}") from error
        scan = listing(folder, record, made)
        return json.dumps(scan) if arguments.json else as_table(scan)

    return run_command(command) or status


if __name__ == "__main__":
    sys.exit(main())
