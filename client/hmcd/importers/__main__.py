"""python3 -m hmcd.importers FILE prints an ensemble and notes on it, as one JSON object.

`hmcctl import` runs this, and then adds the seed, validates the ensemble and writes it.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Callable, NamedTuple

from .._command import Parser, path, run_command
from ..report.files import InputError
from . import chroma, openqcd, tmlqcd
from .conversion import Conversion

MAX_BYTES = 1 << 20


class Importer(NamedTuple):
    code: str
    signature: str  # a regular expression that finds this format in a file's text
    convert: Callable[[str], Conversion]


IMPORTERS = (
    Importer("Chroma", r"\A\s*<", chroma.convert),
    Importer("openQCD", r"\[[ \t]*Lattice[ \t]+parameters[ \t]*\]", openqcd.convert),
    Importer("tmLQCD", r"(?i)BeginMonomial[ \t]", tmlqcd.convert),
)


def read_text(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from error
    if b"\0" in data:
        raise InputError("it is binary or UTF-16; save it as UTF-8 text")
    if len(data) > MAX_BYTES:
        raise InputError("it is larger than 1 MiB")
    # Bytes of another encoding do no harm in a comment, and make any number or keyword invalid.
    return data.decode("utf-8-sig", "replace")


def convert(text: str) -> str:
    for importer in IMPORTERS:
        if re.search(importer.signature, text):
            ensemble, notes = importer.convert(text)
            notes = [*dict.fromkeys(notes), "hmcd has its own solvers and random numbers."]
            return json.dumps({"code": importer.code, "ensemble": ensemble, "notes": notes})
    *codes, last = (importer.code for importer in IMPORTERS)
    raise InputError(f"it is not an HMC input file of {', '.join(codes)} or {last}")


def import_file() -> str:
    parser = Parser("hmcd.importers")
    parser.add_argument("file", metavar="FILE", type=path, help="another code's input file")
    file = parser.parse_args().file
    try:
        return convert(read_text(file))
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


if __name__ == "__main__":
    sys.exit(run_command(import_file))
