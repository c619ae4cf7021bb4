"""Turns words such as light.kappa=0.12:0.13:0.005 into points, and a point into settings."""

from __future__ import annotations

import copy
import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from ..report.files import InputError, Json

# Slurm's arrays have no more tasks than this by default.
MAX_RUNS = 1000
MAX_NAME = 63
NUMBER = r"[-+]?(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?"
# The scan itself gives each run these keys.
OWN_KEYS = ("name", "seed", "parent")
ALIASES = {"kappa": "mass", "mass": "kappa"}


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def parse_json(text: str, what: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> Json:
        if len(dict(pairs)) < len(pairs):
            raise ValueError("an object has a duplicate key")
        return dict(pairs)

    try:
        return json.loads(text, object_pairs_hook=unique, parse_float=lambda s: _plain(float(s)))
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{what}: not JSON: {error}") from None


def _plain(number: float) -> float:
    """Makes 6.0 the same value as 6, so that both give one name and one seed."""
    return int(number) if number == int(number) and abs(number) < 2**53 else number


def _range(text: str) -> list[Any]:
    if not re.fullmatch(f"{NUMBER}:{NUMBER}:{NUMBER}", text):
        raise InputError(f'"{text}" is not a range FIRST:LAST:STEP')
    # Decimal arithmetic gives the numbers that one would have typed.
    first, last, step = map(Decimal, text.split(":"))
    steps = (last - first) / step if step else Decimal(-1)
    if steps < 0 or steps != int(steps):
        raise InputError(
            f"steps of {step} do not lead from {first} to {last}; a range is FIRST:LAST:STEP"
        )
    if steps >= MAX_RUNS:
        raise InputError(f"{text} has over {MAX_RUNS} values")
    return [_plain(float(first + i * step)) for i in range(int(steps) + 1)]


def _items(text: str) -> Iterator[str]:
    """Splits at the commas that lie outside brackets."""
    depth = start = 0
    for i, letter in enumerate(text):
        depth += (letter in "[{") - (letter in "]}")
        if letter == "," and depth == 0:
            yield text[start:i].strip()
            start = i + 1
    yield text[start:].strip()


def _values(text: str) -> Iterator[Any]:
    for item in _items(text):
        if not item:
            raise InputError("a value is empty")
        if item[0] in '[{"' or item in ("true", "false"):
            yield parse_json(item, item)
        elif re.fullmatch(NUMBER, item):
            yield _plain(float(item))
        elif re.fullmatch("[0-9]{1,9}(x[0-9]{1,9}){3}", item):
            yield [int(extent) for extent in item.split("x")]
        elif ":" in item:
            yield from _range(item)
        else:
            yield item


def _axis(word: str) -> tuple[str, list[Any]]:
    key, equals, text = word.partition("=")
    key = re.sub(r"\[([0-9]+)\]", r".\1", key.strip()).removeprefix("quarks.")
    if not equals or not re.fullmatch(r"[\w+-]+(\.[\w+-]+){0,7}", key, re.ASCII):
        raise InputError(f'"{word}" is not KEY=VALUES, such as gauge.beta=5.7,5.8')
    if key.split(".")[0] in OWN_KEYS:
        raise InputError(f"{key} cannot vary, since the scan sets it; see --replicas")
    try:
        return key, list(_values(text))
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def read_points(words: Sequence[str], product: bool) -> list[Json]:
    """Returns each point as the value of each key. Without words there is one, with no keys."""
    axes = dict(map(_axis, words))
    if len(axes) < len(words):
        raise InputError("a key is given twice; put all its values in one list")
    counts = [len(values) for values in axes.values()]
    count = math.prod(counts) if product else max(counts, default=1)
    if count > MAX_RUNS:
        raise InputError(f"there are {count} points, and a folder holds at most {MAX_RUNS} runs")
    if not product and set(counts) - {1, count}:
        sizes = ", ".join(f"{key} has {len(values)}" for key, values in axes.items())
        raise InputError(
            f"keys that vary together need equally many values, but {sizes}; "
            "--product takes every combination"
        )
    if product or not axes:
        rows = list(itertools.product(*axes.values()))
    else:
        rows = list(zip(*(values * (count // len(values)) for values in axes.values())))
    points = [dict(zip(axes, row)) for row in rows]
    for i, point in enumerate(points):
        if point in points[:i]:
            raise InputError(f"{describe(point)} is given twice; --replicas repeats a point")
    return points


def spelling(value: Any) -> str:
    if isinstance(value, list) and len(value) == 4 and all(type(item) is int for item in value):
        return "x".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def describe(point: Json) -> str:
    return " ".join(f"{key}={spelling(value)}" for key, value in point.items())


def as_name(text: str, longest: int = MAX_NAME) -> str:
    """Returns a valid name of an ensemble, which differs for different texts."""
    name = re.sub(r"^[.+-]|[^A-Za-z0-9._+-]+", "_", text)
    if name == text and len(name) <= longest:
        return name
    return f"{name[: longest - 9]}_{digest(text)[:8]}"


def run_name(point: Json, replica: int) -> str:
    """Returns a name such as beta5.7_kappa0.12_r1."""
    ends = [key.split(".")[-1] for key in point]
    labels = [
        (end if ends.count(end) == 1 and not end.isdecimal() else key) + spelling(value)
        for end, (key, value) in zip(ends, point.items())
    ]
    return f"{as_name('_'.join(labels))}_r{replica}" if point else f"r{replica}"


def _is_named(quark: Any, name: str) -> bool:
    return isinstance(quark, dict) and quark.get("name") == name


def _section(parent: Any, key: str) -> Json:
    found = parent.get(key) if isinstance(parent, dict) else None
    return found if isinstance(found, dict) else {}


def _quark_paths(name: str, settings: Json, ensemble: Json) -> Iterator[list[str]]:
    """Yields the place of each quark of that name: in the sea, and spelt out in the schedule."""
    if any(_is_named(quark, name) for quark in ensemble.get("quarks", [])):
        yield ["quarks", name]
    old, new = _section(ensemble, "measure"), _section(settings, "measure")
    for kind in {**old, **new}:
        quarks = {**_section(old, kind), **_section(new, kind)}.get("quarks")
        if isinstance(quarks, list) and any(_is_named(quark, name) for quark in quarks):
            yield ["measure", kind, "quarks", name]


def _list_to_amend(key: str, old: list[Any], is_sea: bool) -> list[Any]:
    """Settings match sea quarks by name and levels by position, and replace any other list."""
    if is_sea:
        return []
    return [{} for _ in old] if key == "levels" else copy.deepcopy(old)


def _put(part: Json, whole: Json, path: list[str], value: Any, is_top: bool = True) -> None:
    """Sets a value in `part`, which is going to be laid over `whole`."""
    key, *rest = path
    if not rest:
        part.pop(ALIASES.get(key, ""), None)
        part[key] = value
        return
    if key == "theta":
        whole = {key: [0] * 4, **whole}  # A file may omit phases that are all 0.
    if not isinstance(part.get(key, whole.get(key)), list):
        part[key] = _section(part, key)
        _put(part[key], _section(whole, key), rest, value, False)
        return
    is_sea, (which, *rest) = is_top and key == "quarks", rest
    items = part.setdefault(key, _list_to_amend(key, whole.get(key, []), is_sea))
    if is_sea and not any(_is_named(item, which) for item in items):
        items.append({"name": which})
    places = [i for i, item in enumerate(items) if _is_named(item, which)]
    places += [i for i in range(len(items)) if str(i) == which and not is_sea]
    if not places or (rest and not isinstance(items[places[0]], dict)):
        raise InputError(f'{key} has no item "{which}"; it has {len(items)}, counted from 0')
    if rest:
        old = [quark for quark in whole.get(key, []) if _is_named(quark, which)] if is_sea else []
        _put(items[places[0]], old[0] if old else {}, rest, value, False)
    else:
        items[places[0]] = value


def settings_at(point: Json, settings: Json, ensemble: Json) -> Json:
    """Returns `settings` with the point's values, as a part to lay over `ensemble`."""
    part = copy.deepcopy(settings)
    for key, value in point.items():
        first, *rest = key.split(".")
        if rest and f"{first}.{ALIASES.get(rest[0])}" in point:
            raise InputError(f"vary {first}.kappa or {first}.mass, not both")
        quarks = list(_quark_paths(first, settings, ensemble)) if rest else []
        for path in quarks or [[first]]:
            _put(part, ensemble, [*path, *rest], value)
    return part
