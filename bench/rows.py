"""The lines of `hmcd-bench --json`."""

import json
import sys
from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Row:
    name: str
    lattice: str
    precision: int
    us: float
    bytes: float
    flops: float
    iterations: int = 0
    residual: float = 0
    self_halos: int = 0
    # A solver with halos has this trace, for each iteration.
    waits: float = 0
    exchanges: float = 0
    bytes_sent: float = 0
    sums: float = 0


def typeset(lattice: str) -> str:
    return lattice.replace("^4", "⁴").replace("^3", "³").replace("x", "×")


def read_rows() -> list[Row]:
    """Reads standard input. Exits with a message unless it has rows, and nothing else."""
    rows = []
    for number, line in enumerate(sys.stdin.buffer, 1):
        if not line.strip():
            continue
        try:
            given = json.loads(line)
            rows.append(Row(**{f.name: given[f.name] for f in fields(Row) if f.name in given}))
        except (ValueError, TypeError):
            sys.exit(f"line {number} of the input is not a kernel's row from hmcd-bench --json")
    if not rows:
        sys.exit("the input is empty; it should come from hmcd-bench --json")
    return rows
