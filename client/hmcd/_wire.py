"""Python values to JSON.

The daemon refuses an unreadable line without its id, so nobody could tell whose it was. Whatever
would make one is therefore refused here, with the limits of proto/json/limits.h.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Union

import numpy as np

StrPath = Union[str, "os.PathLike[str]"]

MAX_LINE_BYTES = 1 << 20
MAX_NESTING = 32


def plain(value: object, key: str = "", depth: int = 1) -> Any:
    """Converts `value` to the types of JSON. An error names its place by `key`."""
    if isinstance(value, (float, np.floating)):
        if not math.isfinite(value):
            raise ValueError(f"{key}: {value} is not a finite number")
        return float(value)
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError(f"{key}: a string may not hold NUL")
        return value
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, (np.integer, np.bool_)):
        return value.item()
    if isinstance(value, os.PathLike):
        # The daemon has another working directory.
        return plain(str(Path(value).absolute()), key)
    if isinstance(value, np.ndarray):
        return plain(value.tolist(), key, depth)

    if depth > MAX_NESTING:
        raise ValueError(f"{key}: nested too deeply")
    if isinstance(value, (complex, np.complexfloating)):
        return [plain(value.real, key), plain(value.imag, key)]
    if isinstance(value, (list, tuple, range)):
        return [plain(item, f"{key}[{i}]", depth + 1) for i, item in enumerate(value)]
    if isinstance(value, Mapping):
        prefix = f"{key}." if key else ""
        return {
            plain(str(name), key): plain(item, f"{prefix}{name}", depth + 1)
            for name, item in value.items()
        }
    raise TypeError(f"{key}: cannot send a value of type {type(value).__name__}")


def encode_request(id: int, method: str, params: Mapping[str, object]) -> bytes:
    request = {
        "jsonrpc": "2.0",
        "id": id,
        "method": plain(method, "method"),
        "params": plain(params, depth=2),
    }
    line = json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode()
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"the request has {len(line)} bytes; the limit is {MAX_LINE_BYTES}")
    return line + b"\n"
