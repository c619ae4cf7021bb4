"""A scan's folder: its record scan.json, its lock, and adding runs all at once or not at all.

New runs and the new record are made in .draft/. One rename, to .ready/, decides that they exist.
Whoever holds the lock then moves them into place, so a kill at any time leaves nothing half made.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from .._endpoint import holds_a_run
from ..report.files import FORMAT_VERSION, InputError, Json, field, objects, write_whole

RECORD, LOCK, DRAFT, READY = "scan.json", ".scan.lock", ".draft", ".ready"
ENSEMBLE = "ensemble.json"
RECORD_KEYS: Json = {"name": str, "seed": str, "settings": dict, "keys": list, "runs": list}
RUN_KEYS: Json = {"values": dict, "replica": int, "start": int, "seed": str}


def write_json(path: Path, value: Json) -> None:
    write_whole(path, json.dumps(value, indent=2) + "\n")


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _finish_adding(folder: Path) -> None:
    ready = folder / READY
    if not ready.exists():
        return
    # The record goes last, so that it never lists a run that is still on its way.
    for entry in sorted(ready.iterdir(), key=lambda entry: entry.name == RECORD):
        entry.replace(folder / entry.name)
        _sync(folder)
    ready.rmdir()


def _take_lock(folder: Path) -> int | None:
    """Waits for the lock. Returns None if its holder has failed and removed it."""
    with contextlib.suppress(FileNotFoundError):
        lock = os.open(folder / LOCK, os.O_RDWR | os.O_CREAT, 0o666)
        fcntl.flock(lock, fcntl.LOCK_EX)
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(lock), os.stat(folder / LOCK)):
                return lock
        os.close(lock)
    return None


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder if need be, and removes it again if it does not become a scan."""
    if holds_a_run(folder):
        raise InputError(f"{folder} is a run; the first argument is the folder for the new runs")
    made, lock = False, None
    while lock is None:
        try:
            folder.mkdir()
            made = True
        except FileExistsError:
            if not folder.is_dir():
                raise InputError(
                    f"{folder} is a file; the first argument is the folder for the new runs"
                ) from None
        lock = _take_lock(folder)
    # A program that outlives a killed scan keeps the lock, for it may still write into the draft.
    os.set_inheritable(lock, True)
    try:
        _finish_adding(folder)
        shutil.rmtree(folder / DRAFT, ignore_errors=True)
        yield
    finally:
        shutil.rmtree(folder / DRAFT, ignore_errors=True)
        with contextlib.suppress(OSError):
            if not (folder / RECORD).exists() and not (folder / READY).exists():
                (folder / LOCK).unlink()
                if made:
                    folder.rmdir()
        os.close(lock)


def commit(folder: Path, record: Json) -> None:
    """Turns the runs in the draft into runs of the folder."""
    draft = folder / DRAFT
    write_json(draft / RECORD, record)
    for run in filter(Path.is_dir, draft.iterdir()):
        _sync(run)
    _sync(draft)
    draft.rename(folder / READY)
    _sync(folder)
    _finish_adding(folder)


def read_record(folder: Path) -> Json | None:
    path = folder / RECORD
    if not os.path.lexists(path):
        return None
    try:
        record: Json = field({RECORD: json.loads(path.read_bytes())}, RECORD, dict)
        if record.get("format_version") != FORMAT_VERSION:
            raise ValueError(f'"format_version" is not {FORMAT_VERSION}')
        for key, kind in RECORD_KEYS.items():
            field(record, key, kind)
        for run in objects(record, "runs"):
            if not re.fullmatch(r"\w[\w.+-]*", field(run, "name", str), re.ASCII):
                raise ValueError(f"{run['name']} is not the name of a run")
            for key, kind in RUN_KEYS.items():
                field(run, key, kind)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not the record of a scan: {error}") from None
    return record


def open_scan(folder: Path) -> Json:
    """Returns the record. It writes nothing, unless a killed scan has left runs to move."""
    if (folder / READY).exists():
        with locked(folder):
            pass
    record = read_record(folder)
    if record is None:
        raise InputError(f"{folder} holds no scan; name an ensemble file or a run to make one from")
    return record


def checkpoint_of(dir: Path, default: int) -> int:
    """Returns the number of a run's checkpoint. hmcd itself deals with a damaged one."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        return int(json.loads((dir / "checkpoint.json").read_bytes())["trajectory"])
    return default


def trajectory_of(folder: Path, run: Json) -> int | None:
    """Returns the number of a run's checkpoint or first links, or None if it has been removed."""
    dir = folder / run["name"]
    return checkpoint_of(dir, run["start"]) if dir.exists() else None
