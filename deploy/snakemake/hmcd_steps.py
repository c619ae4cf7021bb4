"""The Snakefile's plan and daemon, and as a program its two steps. Needs only hmcd and hmcctl.

hmcd_steps.py RUN block TRAJECTORY OUTPUT
hmcd_steps.py RUN measure TRAJECTORY OUTPUT FILE [QUARK ...]
"""

from __future__ import annotations

import bisect
import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hmcd_outputs import chain_at, judge_outputs, read_checkpoint, read_object, same_links

DEFAULTS = {"run": "run", "launcher": "mpirun -n 1 --bind-to none", "options": []}
# The daemon of a workflow that was just killed may take this long to exit.
PREDECESSOR_SECONDS = 5
IN_USE_STATUS = 1
POLL_SECONDS = 0.05
FORMATS = ("nersc", "ildg", "openqcd", "milc")
# This file records the ensemble file with which hmcd last started, and that run's ensemble.
ACCEPTED = Path(".snakemake/hmcd.accepted.json")
MOST_NAMED = 6


class Failure(Exception):
    """An error whose message is shown without a traceback."""


def words(value: Any) -> list[str]:
    return shlex.split(value) if isinstance(value, str) else [str(word) for word in value or []]


def execute(*command: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise Failure(result.stderr.strip())
    return result.stdout


class Plan:
    """What the workflow's configuration and the ensemble file ask for."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        config = {**DEFAULTS, **config}
        if "ensemble" not in config or not str(config.get("until")).isdecimal():
            raise Failure("the configuration needs `ensemble`, and a whole number for `until`")
        for program in ("hmcd", "hmcctl"):
            if not shutil.which(program):
                raise Failure(f"{program} is not on the PATH")
        # The paths are made absolute, so that neither can pass for an option.
        file, self.run = (os.path.abspath(str(config[key])) for key in ("ensemble", "run"))
        self.until = int(config["until"])
        self.command = [*words(config["launcher"]), "hmcd", file, "--dir", self.run]
        self.command += words(config["options"])

        planned = json.loads(execute("hmcd", file, "--check", "--json", "--dir", self.run))
        self.ensemble = ensemble = json.loads(Path(file).read_bytes())
        save = ensemble.get("save", {})
        # The number of the starting links may come from the run, or from the start file's header.
        start = planned["ensemble"]["start"]
        self.first = first = start.get("trajectory", 0) if isinstance(start, dict) else 0
        every = int(save.get("every", planned["ensemble"]["save"]["every"]))  # SMD saves less often
        if every == 0:
            raise Failure(f"{file}: save.every is 0, so there would be nothing to measure")
        self.saved = range(first - first % every + every, self.until + 1, every)
        self.stem = os.path.join(self.run, "configs", ensemble.get("name", "ensemble"))
        self.format = save.get("format", "nersc").lower()
        self.quarks = [quark["name"] for quark in ensemble.get("quarks", [])]
        # Only hmcd can say whether an edited file still describes the run's chain.
        in_doubt = bool(self.check_outputs()) or read_object(ACCEPTED) != self.ensembles()
        self.forces_start = in_doubt and Path(f"blocks/{self.until}.json").exists()

    def ensembles(self) -> dict[str, Any]:
        return {"file": self.ensemble, "run": read_checkpoint(self.run).get("ensemble")}

    def check_outputs(self) -> list[int]:
        """Refuses outputs of another chain. Returns the trajectories that cannot be checked yet."""
        verdict = judge_outputs(self.run, self.first, self.quarks)
        if not verdict.foreign:
            return verdict.ahead
        names = [str(output.path) for output in verdict.foreign]
        if len(names) > MOST_NAMED:
            names[MOST_NAMED - 1 : -1] = [f"{len(names) - MOST_NAMED} more"]
        raise Failure(
            f"these outputs are not of the chain in {self.run}: {', '.join(names)}. Name their own "
            "`run`, or work in another folder, or move them out of blocks/ and measurements/."
        )

    def saved_before(self, trajectory: int) -> range:
        """Returns the last saved trajectory below that one, if there is any."""
        return self.saved[: bisect.bisect_left(self.saved, trajectory)][-1:]


class Daemon:
    def __init__(self, plan: Plan, log: str) -> None:
        self.plan, self.log = plan, Path(log)
        # Only this daemon can be behind this socket, whoever else may hold the run directory.
        self.socket = f".snakemake/hmcd.{os.getpid()}.sock"

    def start(self) -> None:
        """Returns when the daemon serves the chain that the existing outputs belong to."""
        deadline = time.monotonic() + PREDECESSOR_SECONDS
        while not self.launch():
            if self.launcher.returncode != IN_USE_STATUS or time.monotonic() > deadline:
                raise Failure(f"hmcd did not start. {self.error_message()}")
        try:
            write_whole(ACCEPTED, self.plan.ensembles())
            self.catch_up()
        except Failure:
            self.stop()
            raise

    def catch_up(self) -> None:
        """Runs up to the existing outputs, and checks them.

        A chain that has gone back, as after a damaged checkpoint, may come out differently.
        """
        while ahead := self.plan.check_outputs():
            print(f"Running to trajectory {ahead[0]} again, to check its outputs.", file=sys.stderr)
            call(self.plan.run, "hmc.run", until=ahead[0])

    def launch(self) -> bool:
        with self.log.open("ab") as log:
            self.log_start = log.tell()
            self.launcher = subprocess.Popen(
                # The daemon ends with Snakemake, however that ends.
                ["setpriv", "--pdeathsig", "TERM", *self.plan.command, "--socket", self.socket],
                # SLURM_WAIT ends a step that has lost a rank, as in run.sbatch.
                env={"SLURM_WAIT": "30", **os.environ},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C must not reach mpirun, which leaves its ranks behind on a second signal.
                start_new_session=True,
            )
        while self.launcher.poll() is None:
            if self.state():
                return True
            time.sleep(POLL_SECONDS)
        return False

    def ask(self, method: str) -> Any:
        return json.loads(execute("hmcctl", "--socket", self.socket, "call", method))

    def state(self) -> Any:
        try:
            return self.ask("status")["state"]
        except Failure:
            return None

    def stop(self) -> None:
        """Returns when the daemon has exited. A trajectory that it is computing is abandoned."""
        state = self.state()
        if state == "idle":
            with contextlib.suppress(Failure):  # it has died in between
                self.ask("shutdown")
        else:
            self.launcher.terminate()
        self.launcher.wait()
        if state is None:
            print(f"hmcd ended early. {self.error_message()}", file=sys.stderr)

    def error_message(self) -> str:
        with self.log.open("rb") as log:
            log.seek(self.log_start)
            lines = log.read().decode(errors="replace").splitlines()
        errors = [line for line in lines if line.startswith("hmcd: error: ")]
        return "\n".join([f"From {self.log}:", *(errors or lines[-20:])])


def call(run: str, method: str, **params: Any) -> Any:
    return json.loads(execute("hmcctl", "--dir", run, "call", method, json.dumps(params)))


def block(run: str, trajectory: int) -> Any:
    # With a key, a repeat gets the first result even if the chain has moved on since.
    return call(run, "hmc.run", until=trajectory, key=f"snakemake block {trajectory}")


def load(run: str, trajectory: int, file: Path, field: str) -> Any:
    """Loads the chain's links, which may have been saved under an earlier name or format."""
    record = chain_at(run, {trajectory}).get(trajectory)
    others = (path for format in FORMATS for path in file.parent.glob(f"*.{trajectory}.{format}"))
    # Without a record to compare with, only the file of the expected name is trusted.
    candidates = [file, *sorted(set(others) - {file})] if record else [file]
    for candidate in filter(Path.exists, candidates):
        loaded = call(run, "gauge.load", file=str(candidate), into=field)
        gauge = call(run, "measure.gauge", gauge=field)
        if not record or same_links(gauge, record, exact=loaded["precision"] == 64):
            return gauge
    fault = "holds other links than" if file.exists() else "is missing, and no other file holds"
    raise Failure(f"{file} {fault} the chain's trajectory {trajectory}")


def measure(run: str, trajectory: int, file: str, *quarks: str) -> Any:
    field = f"snakemake_{trajectory}"
    results = {
        "format_version": 1,
        "trajectory": trajectory,
        "gauge": load(run, trajectory, Path(file), field),
        "pion": {name: call(run, "measure.pion", gauge=field, quark=name) for name in quarks},
    }
    call(run, "field.free", name=field)
    return results


def write_whole(path: Path, value: Any) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w") as file:
        print(json.dumps(value), file=file, flush=True)
        os.fsync(file.fileno())
    partial.replace(path)


def main(run: str, step: str, trajectory: str, output: str, *arguments: str) -> None:
    steps: dict[str, Any] = {"block": block, "measure": measure}
    try:
        write_whole(Path(output), steps[step](run, int(trajectory), *arguments))
    except Failure as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main(*sys.argv[1:])
