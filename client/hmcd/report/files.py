"""Reads JSON files and checks their values, and writes the page. Failures name their place."""

from __future__ import annotations

import contextlib
import json
import math
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Callable, TypeVar

import numpy as np

from .._endpoint import holds_a_run
from ..analysis import Floats

Json = dict[str, Any]
T = TypeVar("T")

FORMAT_VERSION = 1
SMD_FORMAT_VERSION = 2  # of a checkpoint
OWN_ENTRIES = """chain.jsonl checkpoint.json checkpoints configs endpoint.json ensemble.json
    force.tsv hardware-faults.jsonl history.jsonl hmcd.lock hmcd.record.lock hmcd.sock jobs.jsonl
    measurements.jsonl spikes start.nersc superseded.jsonl""".split()
KIND_NAMES = {dict: "an object", list: "a list", str: "a string", bool: "true or false"}


class InputError(Exception):
    """An argument or a file is bad."""


def field(record: Json, key: str, kind: type[T], default: T | None = None) -> T:
    """Returns the value of a key, which is required unless it has a default."""
    value = record.get(key, default)
    if type(value) is not kind:
        raise ValueError(f'"{key}" must be {KIND_NAMES.get(kind, "a whole number")}')
    return value


def number(record: Json, key: str, required: bool = False) -> float:
    """Returns a finite number, or NaN if the key is absent."""
    value: Any = record.get(key)
    if value is None and not required:
        return math.nan
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f'"{key}" must be a finite number')
    return float(value)


def numbers(record: Json, key: str, length: int | None = None) -> Floats:
    values = field(record, key, list)
    if not values or set(map(type, values)) - {int, float} or not all(map(math.isfinite, values)):
        raise ValueError(f'"{key}" must be a list of finite numbers')
    if length not in (None, len(values)):
        raise ValueError(f'"{key}" has {len(values)} numbers, and should have {length}')
    return np.array(values, dtype=np.float64)


def rows_of_numbers(record: Json, key: str, count: int, length: int) -> Floats:
    if len(rows := field(record, key, list)) != count:
        raise ValueError(f'"{key}" has {len(rows)} lists, and should have {count}')
    return np.array([numbers({key: row}, key, length) for row in rows])


def members(record: Json, key: str) -> Iterator[tuple[str, Json]]:
    """Yields the named objects within the object `key`, which may be absent."""
    parent: Json = field(record, key, dict, {})
    return ((name, field(parent, name, dict)) for name in parent)


def objects(record: Json, key: str) -> list[Json]:
    """Returns the objects in the list `key`, which may be absent."""
    items: list[Json] = field(record, key, list, [])
    if not all(isinstance(item, dict) for item in items):
        raise ValueError(f'"{key}" must be a list of objects')
    return items


@contextlib.contextmanager
def _reading(path: Path, place: Callable[[], str] = str) -> Iterator[None]:
    try:
        if not path.is_file():
            raise InputError(f"{path} is not a regular file")
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except json.JSONDecodeError as error:
        where = place() or f", line {error.lineno}"
        raise InputError(f"{path}{where}: not JSON: {error.msg}") from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}{place()}: {error}") from error


def _checked(record: Any, newest: int = FORMAT_VERSION) -> Json:
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    known = range(FORMAT_VERSION, newest + 1)
    if record.get("format_version", FORMAT_VERSION) not in known:
        versions = " or ".join(map(str, known))
        raise ValueError(f'"format_version" is not {versions}; a newer hmcd may read it')
    return record


def read_ensemble(checkpoint: Path) -> Json:
    if not os.path.lexists(checkpoint):
        return {}
    with _reading(checkpoint):
        text = checkpoint.read_text(encoding="utf-8-sig")
        ensemble: Json = field(_checked(json.loads(text), SMD_FORMAT_VERSION), "ensemble", dict)
        field(ensemble, "parent", dict, {})
        field(ensemble, "boundary", dict, {})
        number(field(ensemble, "gauge", dict, {}), "u0")
        if "lattice" in ensemble and numbers(ensemble, "lattice", 4).min() < 1:
            raise ValueError('"lattice" must be positive')
        field(field(ensemble, "save", dict, {}), "every", int, 0)
        for quark in objects(ensemble, "quarks"):
            field(quark, "name", str)
            field(quark, "kind", str, "")
            field(quark, "flavours", int, 0)
            field(quark, "theta", list, [])
            number(quark, "mu")
            number(quark, "epsbar")
        return ensemble


def read_log(path: Path, take: Callable[[int, Json], None]) -> None:
    """Passes each record to `take`, with its trajectory. A missing log is an empty one."""
    if not os.path.lexists(path):
        return
    line_number, previous = 0, -1
    with _reading(path, lambda: f", line {line_number}" * (line_number > 0)), path.open(
        "rb"
    ) as log:
        for line_number, line in enumerate(log, 1):
            line = line.removeprefix(b"\xef\xbb\xbf")
            complete = line.endswith(b"\n")
            if not line.strip():
                continue
            try:
                record = json.loads(line.decode())
            except ValueError:
                if complete:
                    raise
                return  # the daemon is still writing it
            trajectory = field(_checked(record), "trajectory", int)
            if not 0 <= trajectory < 2**53:
                raise ValueError('"trajectory" is out of range')
            if trajectory <= previous:
                raise ValueError(f"trajectory {trajectory} follows {previous}")
            take(trajectory, record)
            previous = trajectory
            if not complete:
                return  # Reading on would take the rest of this line for the next record.


def read_faults(path: Path) -> list[str]:
    """Returns the message of each finding of faulty hardware. A damaged line counts as one."""
    if not os.path.lexists(path):
        return []
    with _reading(path):
        lines = [line for line in path.read_bytes().splitlines() if line.strip()]
    messages = []
    for line in lines:
        try:
            messages.append(field(_checked(json.loads(line)), "message", str))
        except (ValueError, RecursionError):
            messages.append(f"FAULTY HARDWARE: see {path.name}")
    return messages


def _belongs_to(run: Path, target: Path) -> bool:
    for name in OWN_ENTRIES:
        own = Path(os.path.realpath(run / name))
        linked = os.path.exists(own) and os.path.exists(target) and own.samefile(target)
        draft = own.suffix and own.parent == target.parent and target.name.startswith(f"{name}.")
        if linked or draft or target.is_relative_to(own):
            return True
    return target.match("slurm-*.progress") and target.parent == Path(os.path.realpath(run))


def vet_output(runs: list[Path], output: Path) -> Path:
    """Resolves `output`, and refuses it if writing there would harm any run or cannot work."""
    target = Path(os.path.realpath(output))
    above = [folder for path in (output.absolute(), target) for folder in list(path.parents)[:2]]
    if any(_belongs_to(folder, target) for folder in (*runs, *filter(holds_a_run, above))):
        raise InputError(f"{output} is reserved for a run directory's own files")
    if target.name == "scan.json":
        raise InputError(f"{output} is reserved for hmcctl scan")
    if os.path.isfile(target) and not (
        target.stat().st_mode & 0o222 and os.access(target, os.W_OK)
    ):
        raise InputError(f"{output} is write-protected")
    if os.path.lexists(target) and not os.path.isfile(target):
        raise InputError(f"cannot write {output}: it is not a regular file")
    if not os.path.isdir(target.parent):
        raise InputError(f"cannot write {output}: there is no directory {target.parent}")
    return target


def write_whole(target: Path, text: str | bytes) -> None:
    """Replaces the file atomically, so that a reader sees either the old or the new one."""
    draft = target.with_name(f".report.{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            file.write(text.encode() if isinstance(text, str) else text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
