#!/usr/bin/env python3
"""Times hmcd and an installed QUDA on the same links, and prints both as a table.

It compiles the driver in bench/quda with $CXX and $CXXFLAGS. QUDA must be built for one GPU, with
Wilson, clover and domain-wall quarks, and multigrid with 24 vectors. Without staggered quarks
(QUDA_DIRAC_STAGGERED) the HISQ rows are skipped. QUDA's first run tunes each kernel, which takes much
longer than the timing. The exit status is 1 if any other row got no ratio, or if all were skipped.
"""

import argparse
import contextlib
import dataclasses
import fnmatch
import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from quda_rows import COMPARISONS, FORCES, TWO_FLAVOUR, Comparison, Line, completed, hmcd_lines
from quda_table import has_right_forces, print_table, refusal, results_of

SOURCES = Path(__file__).resolve().parent / "quda"
TRAJECTORIES = 3


def say(message: str) -> None:
    print(f"quda.py: {message}", file=sys.stderr, flush=True)


def compile_driver(prefix: Path, driver: Path) -> None:
    include = prefix / "include"
    if not (include / "quda.h").is_file():
        sys.exit(f"quda.py: {prefix} is no installed QUDA, since it has no include/quda.h")
    nvcc = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")
    cuda = Path(os.environ.get("CUDA_HOME", nvcc.parents[1]))
    command = [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++17", "-O2", "-pthread"]
    for folder in include, include / "targets/cuda", include / "targets/generic", cuda / "include":
        command += ["-isystem", str(folder)]
    command += [*map(str, sorted(SOURCES.glob("*.cpp"))), "-o", str(driver)]
    for folder in prefix / "lib", prefix / "lib64":
        command += [f"-L{folder}", f"-Wl,-rpath,{folder}"]
    command += ["-lquda", *shlex.split(os.environ.get("CXXFLAGS", ""))]
    say("compiling the driver")
    if subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(f"quda.py: this failed: {shlex.join(command)}")


def chosen(options: argparse.Namespace) -> list[Comparison]:
    rows = []
    for pattern in options.only or ["*"]:
        matching = [
            c
            for c in COMPARISONS
            if any(
                fnmatch.fnmatchcase(label, pattern) for label in (c.name, f"{c.name}:{c.extent}")
            )
        ]
        if not matching:
            names = ", ".join(dict.fromkeys(c.name for c in COMPARISONS))
            sys.exit(f"quda.py: no row matches {pattern}; the rows are {names}")
        rows += matching
    checks = any(c.name == "trajectory" for c in rows)
    return [
        dataclasses.replace(c, extent=options.lattice or c.extent)
        for c in COMPARISONS
        if c in rows or (checks and c.name == FORCES)
    ]


def read_lines(file: Path) -> list[Line]:
    try:
        return [json.loads(line) for line in file.read_text().splitlines()]
    except ValueError:
        sys.exit(f"quda.py: {file} has a line that is not JSON")


class Run:
    """Appends both sides' lines to the work folder, each marked with the run and the links."""

    def __init__(self, options: argparse.Namespace, driver: Path) -> None:
        self.options, self.driver = options, driver
        self.work: Path = options.work
        # QUDA would take the results of its quicker, partial tuning for those of a full one.
        partial = os.environ.get("QUDA_ENABLE_TUNING_SHARED") == "0"
        self.tuning = self.work / ("partial-tuning" if partial else "tuning")
        self.tuning.mkdir(exist_ok=True)
        self.number = 1 + max((line["run"] for line in read_lines(self.file("hmcd"))), default=0)
        self.start = time.monotonic()

    def file(self, side: str) -> Path:
        file = self.work / f"{side}.jsonl"
        file.touch()
        return file

    def seconds_left(self) -> float:
        return float(self.options.seconds - (time.monotonic() - self.start))

    @contextlib.contextmanager
    def process(self, command: list[str]) -> Iterator["subprocess.Popen[str]"]:
        environment = {**os.environ, "QUDA_RESOURCE_PATH": str(self.tuning)}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
            timer = threading.Timer(self.seconds_left(), child.terminate)
            timer.start()
            try:
                yield child
                child.wait()
            finally:
                timer.cancel()
                child.terminate()

    def record(self, side: str, command: list[str], **marks: object) -> tuple[list[Line], int]:
        """Runs a program, and returns its lines and its exit status."""
        lines = []
        with self.process(command) as child, self.file(side).open("a") as file:
            for text in child.stdout or []:
                if not (text.startswith("{") and text.endswith("}\n")):
                    sys.stderr.write(text)
                    continue
                lines.append({**json.loads(text), "run": self.number, **marks})
                print(json.dumps(lines[-1]), file=file, flush=True)
                if side == "quda":
                    say(f"{time.monotonic() - self.start:.0f} s: {lines[-1]['job'][:80]}")
        return lines, child.returncode

    def time_hmcd(self, rows: list[Comparison], links: Path) -> list[Line]:
        command = [str(self.options.hmcd_bench), "--json", "--save", str(links.parent)]
        command += ["--lattice", str(rows[0].extent), "--backend", self.options.backend]
        if self.options.evolve is not None:
            command += ["--evolve", str(self.options.evolve)]
        if rows[0].links == TWO_FLAVOUR:
            command += ["--trajectories", str(TRAJECTORIES)]
        else:
            command += ["--only", f"@({'|'.join(dict.fromkeys(c.hmcd_row for c in rows))})"]
        names = list(dict.fromkeys(c.name for c in rows))
        lines, status = self.record("hmcd", command, links=links.stem, rows=names)
        if status:
            say(f"this ended with status {status}: {shlex.join(command)}")
        return lines

    def jobs_for(self, rows: list[Comparison], hmcd: list[Line]) -> list[str]:
        """Every row's first job comes before any second one, in case time runs out."""
        lists = []
        for c in rows:
            row = c.jobs[0].partition(",")[0]
            extra = [job for job in self.options.also if job.partition(",")[0] == row]
            for line in hmcd_lines(c, hmcd)[:1]:
                jobs = [*c.jobs[: self.options.candidates], *extra]
                lists.append([completed(job, line) for job in jobs])
        ranked = itertools.chain.from_iterable(itertools.zip_longest(*lists))
        return list(dict.fromkeys(filter(None, ranked)))

    def time_quda(self, jobs: list[str], links: Path) -> None:
        """An error of QUDA ends its process, so a new one goes on after the job that failed."""
        rescued = self.tuning / "tunecache_error.tsv"  # where QUDA saves its tuning after an error
        while jobs and self.seconds_left() > 0:
            for stale in *self.tuning.glob("*.lock"), rescued:
                stale.unlink(missing_ok=True)
            command = [str(self.driver), str(links), *jobs]
            lines, status = self.record("quda", command, links=links.stem)
            if lines and rescued.exists():
                rescued.replace(self.tuning / "tunecache.tsv")
            if not lines and self.seconds_left() > 0:
                sys.exit(f"quda.py: the driver did not start, and ended with status {status}")
            left = [job for job in jobs if job not in {line["job"] for line in lines}]
            if left:
                say(f"the driver ended with status {status} in {left[0]}")
            jobs = left[1:]

    def compare(self, rows: list[Comparison]) -> bool:
        """Returns whether hmcd-bench has timed every row."""
        timed = True
        for kind, extent in dict.fromkeys((c.links, c.extent) for c in rows):
            if self.seconds_left() <= 0:
                say("the time is up")
                return False
            group = [c for c in rows if (c.links, c.extent) == (kind, extent)]
            say(f"{time.monotonic() - self.start:.0f} s: {kind} links on {extent}^4")
            with tempfile.TemporaryDirectory() as folder:
                links = Path(folder, f"{kind}.{extent}^4.nersc")
                hmcd = self.time_hmcd(group, links)
                timed &= {c.hmcd_row for c in group} <= {line["name"] for line in hmcd}
                self.time_quda(self.jobs_for(group, hmcd), links)
        return timed

    def has_all_ratios(self, rows: list[Comparison]) -> bool:
        hmcd, quda = (
            [line for line in read_lines(self.file(side)) if line["run"] == self.number]
            for side in ("hmcd", "quda")
        )
        checks = [line for line in quda if line["name"] == FORCES]
        checked = any(map(has_right_forces, checks)) or all(c.name != FORCES for c in rows)
        results = results_of(hmcd, quda)
        possible = [result for result in results if not result.skipped]
        return checked and not any(map(refusal, possible or results))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("prefix", nargs="?", type=Path, help="where QUDA is installed")
    source.add_argument("--driver", type=Path, help="take this compiled driver instead")
    source.add_argument("--table", action="store_true", help="only print the work folder's table")
    add = parser.add_argument
    add("--work", type=Path, default="build/quda", help="keeps the results and QUDA's tuning")
    add("--only", nargs="+", metavar="PATTERN", help="rows such as '*_hop' or trajectory:16")
    add("--candidates", type=int, metavar="N", help="try at most so many settings of QUDA a row")
    add("--also", nargs="+", default=[], metavar="JOB", help="try these too: multigrid,batch=4")
    add("--seconds", type=float, default=1e6, help="stop after this time, and print what there is")
    add("--lattice", type=int, metavar="N", help="time every row on N^4")
    add("--evolve", type=int, metavar="N", help="as for hmcd-bench")
    add("--backend", default="cuda", help="as for hmcd-bench")
    add("--hmcd-bench", type=Path, default="build/bin/hmcd-bench")
    options = parser.parse_args()
    if options.candidates is not None and options.candidates < 0:
        parser.error("--candidates must not be negative")
    if not options.seconds > 0:
        parser.error("--seconds must be positive")
    if options.lattice is not None and (options.lattice < 2 or options.lattice % 2):
        parser.error("--lattice must be even and positive")
    known = {job.partition(",")[0] for c in COMPARISONS for job in c.jobs}
    for job in options.also:
        if job.partition(",")[0] not in known:
            parser.error(f"--also: {job} begins with none of {', '.join(sorted(known))}")
    if options.table and not (options.work / "hmcd.jsonl").is_file():
        parser.error(f"{options.work} has no results")
    for program in options.hmcd_bench, options.driver:
        if program and not options.table and not os.access(program, os.X_OK):
            parser.error(f"there is no program {program}")
    options.hmcd_bench = options.hmcd_bench.absolute()
    return options


def main() -> None:
    options = parse_options()
    complete = True
    try:
        if not options.table:
            rows = chosen(options)
            options.work.mkdir(parents=True, exist_ok=True)
            driver = (options.driver or options.work / "time_quda").absolute()
            if not options.driver:
                compile_driver(options.prefix.absolute(), driver)
            run = Run(options, driver)
            timed = run.compare(rows)
            complete = run.has_all_ratios(rows) and timed
        print_table(*(read_lines(options.work / f"{side}.jsonl") for side in ("hmcd", "quda")))
    except OSError as error:
        sys.exit(f"quda.py: {error}")
    sys.exit(0 if complete else 1)


if __name__ == "__main__":
    main()
