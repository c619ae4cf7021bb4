"""Adds runs to a scan. hmcctl init or fork makes each one, and hmcd --check judges it."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..report.files import FORMAT_VERSION, InputError, Json, read_ensemble
from .folder import DRAFT, ENSEMBLE, RECORD, checkpoint_of, commit, locked, read_record, write_json
from .points import MAX_RUNS, OWN_KEYS, as_name, describe, digest, run_name, settings_at

BAD_INPUT = 2
FORK_START = "start.nersc"
SEED_DIGITS = 12  # 48 bits in hexadecimal, which no JSON tool rounds
HINTS = {
    "the links of trajectory": "; --trajectory names the links for new runs",
    "unknown key": "; a quark's key begins with the quark's name, as in light.kappa",
}


@dataclass(frozen=True)
class Request:
    """What the command line asks for. None stands for what the folder already has."""

    file: Path | None
    parent: Path | None
    trajectory: str | None
    points: list[Json] | None
    replicas: int | None
    settings: Json | None
    seed: str | None


def find_program(name: str) -> str:
    """Prefers the program beside the hmcctl that started this one."""
    beside = os.path.dirname(os.environ.get("HMCCTL", ""))
    found = (beside and shutil.which(name, path=beside)) or shutil.which(name)
    if not found:
        raise RuntimeError(f"{name} is not on the PATH")
    return found


def _call(program: str, *words: object) -> Json:
    done = subprocess.run(
        [find_program(program), *map(str, words)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        close_fds=False,  # passes the lock on
    )
    if done.returncode == 0:
        return dict(json.loads(done.stdout))
    cause = done.stderr.rpartition(f"{program}: error: ")[2].strip()
    if done.returncode == BAD_INPUT:
        raise InputError(cause or json.loads(done.stdout)["error"])
    raise RuntimeError(cause or f"{program} ended with status {done.returncode}")


def _read_file(file: Path) -> Json:
    """Returns an ensemble file without its seed. Its start file is found from any folder."""
    ensemble = _call("hmcctl", "init", "--", file.absolute())
    del ensemble["seed"]
    if isinstance(start := ensemble.get("start"), dict):
        beside = file.parent / FORK_START
        is_fork = "parent" in ensemble and Path(start["file"]).name == FORK_START
        start["file"] = os.path.realpath(beside if is_fork and beside.exists() else start["file"])
    return ensemble


def _read_parent(run: Path) -> Json:
    ensemble = read_ensemble(run / "checkpoint.json")
    if not ensemble:
        raise InputError(f"{run} has no checkpoint.json, so it has no links to start from")
    return ensemble


def _origin(run: Path, trajectory: str | None) -> Json:
    """Names the first links of a scan. Scans from different links must not share their noise."""
    seed = _read_parent(run)["seed"]
    if trajectory and trajectory.isdecimal():
        return {"seed": seed, "links": trajectory.lstrip("0") or "0"}
    return {"seed": seed, "links": str(checkpoint_of(run, 0))}


def _new_record(folder: Path, request: Request) -> Json:
    if not request.file and not request.parent:
        raise InputError(f"{folder} holds no scan; name an ensemble file or a run to make one from")
    if not request.points and not request.replicas:
        raise InputError("give KEY=VALUES, such as gauge.beta=5.7,5.8, or --replicas N")
    settings = request.settings or {}
    return {
        "format_version": FORMAT_VERSION,
        "name": str(settings.get("name", os.path.basename(os.path.abspath(folder)))),
        "seed": request.seed or str(secrets.randbits(4 * SEED_DIGITS)),
        "ensemble": request.file and _read_file(request.file),
        "parent": request.parent and _origin(request.parent, request.trajectory),
        "settings": settings,
        "keys": list(request.points[0]) if request.points else [],
        "runs": [],
    }


def _require_same_scan(folder: Path, record: Json, request: Request) -> None:
    parent = record["parent"] or {}
    differences = {
        "another ensemble file, or before it was edited": request.file
        and _read_file(request.file) != record["ensemble"],
        "another run": request.parent
        and _read_parent(request.parent)["seed"] != parent.get("seed"),
        "other --settings": request.settings not in (None, record["settings"]),
        "another --seed": request.seed not in (None, record["seed"]),
    }
    for what, differs in differences.items():
        if differs:
            raise InputError(
                f"{folder} was made with {what}; leave that out to extend the scan as it began, "
                "or take another folder"
            )
    if request.points and set(request.points[0]) != set(record["keys"]):
        raise InputError(
            f"the scan in {folder} varies {' and '.join(record['keys']) or 'no key'}; "
            "other keys need another folder"
        )


def _wanted_runs(folder: Path, record: Json, request: Request) -> list[Json]:
    """Lists the new runs in the record. Returns them, and any wanted ones that were removed."""
    runs = record["runs"]
    known = {run["name"]: run for run in runs}
    present = [run["values"] for run in runs if (folder / run["name"]).exists()]
    points = request.points or present or [run["values"] for run in runs] or [{}]
    wanted: dict[str, Json] = {}
    for point in points:
        values = {key: point[key] for key in record["keys"]}
        for replica in range(1, (request.replicas or 1) + 1):
            name = run_name(values, replica)
            exists = os.path.lexists(folder / name)
            if exists and name not in known:
                raise InputError(f"{folder / name} exists, and is not a run of this scan")
            if name not in known:
                # The source is a part of the seed, so that two scans with one --seed share no noise.
                parent = record["parent"] or {}
                source = [record["ensemble"], parent.get("seed")]
                source += [parent["links"]] if "links" in parent else []
                noise = digest([record["seed"], source, record["settings"], values, replica])
                seed = str(int(noise[:SEED_DIGITS], 16))
                known[name] = {"name": name, "values": values, "replica": replica, "seed": seed}
                runs.append(known[name])
            if known[name]["values"] != values:
                raise InputError(f"{describe(values)} would get the name of the run {name}")
            if len(runs) > MAX_RUNS:
                raise InputError(f"a folder holds at most {MAX_RUNS} runs")
            if not exists:
                wanted[name] = known[name]
    return list(wanted.values())


def _parent_ensemble(parent: Json) -> Json:
    dir = Path(parent["dir"])
    ensemble = read_ensemble(dir / "checkpoint.json")
    if ensemble.get("seed") != parent["seed"]:
        raise InputError(f"{dir} no longer holds the run that the scan began from; name its folder")
    return ensemble


def _make_run(folder: Path, record: Json, run: Json, trajectory: object) -> None:
    draft, parent = (folder / DRAFT).absolute(), record["parent"]
    dir = draft / run["name"]
    source = record["ensemble"] or _parent_ensemble(parent)
    settings = settings_at(run["values"], record["settings"], source)
    settings["name"] = as_name(f"{record['name']}_{run['name']}")
    options = ["--json", "--seed", run["seed"], "--settings", json.dumps(settings)]
    file = [draft / ENSEMBLE] if record["ensemble"] else []
    if parent:
        fork = _call("hmcctl", *options, "--dir", parent["dir"], "fork", trajectory, dir, *file)
        ensemble = fork["ensemble"]
        ensemble["start"]["file"] = os.path.realpath(folder / run["name"] / FORK_START)
    else:
        dir.mkdir()
        ensemble = _call("hmcctl", *options, "init", *file)
        if isinstance(start := ensemble.get("start"), dict):
            start["file"] = os.path.realpath(start["file"])
            if not os.path.exists(start["file"]):
                raise InputError(f"start.file: {start['file']} does not exist")
    write_json(dir / ENSEMBLE, ensemble)
    start = _call("hmcd", dir / ENSEMBLE, "--check", "--json")["ensemble"]["start"]
    run["start"] = start.get("trajectory", 0) if isinstance(start, dict) else 0


def _make_runs(folder: Path, record: Json, runs: list[Json], trajectory: object) -> None:
    draft, parent = folder / DRAFT, record["parent"]
    draft.mkdir()
    if record["ensemble"]:
        write_json(draft / ENSEMBLE, {**record["ensemble"], "seed": 0})
    if parent:
        _parent_ensemble(parent)
        trajectory = trajectory or parent.get("trajectory", "last")
    for run in runs:
        try:
            _make_run(folder, record, run, trajectory)
        except InputError as error:
            cause = str(error).replace(f"{draft.absolute()}/", "").removeprefix("--settings: ")
            cause += "".join(hint for start, hint in HINTS.items() if cause.startswith(start))
            raise InputError(f"{describe(run['values']) or run['name']}: {cause}") from None
        # A running parent moves on, so "last" means what it did for the first run.
        trajectory = run["start"]
    if parent:
        parent.setdefault("trajectory", trajectory)
    (draft / ENSEMBLE).unlink(missing_ok=True)
    commit(folder, record)


def extend(folder: Path, request: Request) -> list[str]:
    """Makes those of the requested runs that the folder lacks, and returns their names."""
    for key in set(request.settings or {}) & set(OWN_KEYS) - {"name"}:
        raise InputError(f"--settings: the scan itself sets each run's {key}")
    with locked(folder):
        record = read_record(folder)
        if record is None:
            record = _new_record(folder, request)
        elif {"ensemble", "parent"} <= record.keys():
            _require_same_scan(folder, record, request)
        else:
            raise InputError(f"{folder / RECORD} does not say what the scan was made from")
        if request.trajectory and not record["parent"]:
            raise InputError("--trajectory names links of a run, and this scan is made from a file")
        if request.parent:
            record["parent"]["dir"] = os.path.realpath(request.parent)
        runs = _wanted_runs(folder, record, request)
        if runs:
            _make_runs(folder, record, runs, request.trajectory)
        return [run["name"] for run in runs]
