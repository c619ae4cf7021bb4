#!/usr/bin/env python3
"""Runs the ensembles of etc/published, and prints their results beside the published ones.

It goes on from the run directories that are there. The exit status is 1 if a result is more than
three combined standard errors off, or less precise than it should be.
"""

import argparse
import json
import math
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from served import daemon_parser

ENSEMBLES = Path(__file__).resolve().parents[1] / "etc" / "published"


class Case(NamedTuple):
    trajectories: int
    cut: int  # well beyond the suggested one
    observable: str
    published: str  # without an error where it is not for this very ensemble
    wanted_error: float = math.inf


CASES = {
    "quenched-plaquette": Case(5000, 200, "plaquette", "0.593678(24)", 4e-5),
    "quenched-t0": Case(1000, 200, "t0", "2.7854(62)", 0.03),
    "wilson": Case(900, 200, "plaquette", "0.56991(2)", 1.5e-4),
    "clover": Case(4700, 200, "plaquette", "0.5905(3)", 3e-4),
    "domain-wall": Case(200, 100, "plaquette", "0.5883"),
}


def with_error(value: float, error: float) -> str:
    """Formats a value as 0.593678(24)."""
    decimals = max(1 - math.floor(math.log10(error)), 0) if error > 0 else 6
    return f"{value:.{decimals}f}({error * 10**decimals:.0f})"


def run(name: str, case: Case, options: argparse.Namespace) -> Any:
    dir, until = options.dir / name, options.until or case.trajectories
    command = [options.hmcd, ENSEMBLES / f"{name}.json", "--dir", dir, "--until", str(until)]
    if not options.no_run:
        subprocess.run(
            [*command, "--backend", options.backend], check=True, stdout=subprocess.DEVNULL
        )
    command = [Path(options.hmcd).with_name("hmcctl"), "--dir", dir, "report", "--json"]
    return json.loads(subprocess.check_output([*command, "--cut", str(min(case.cut, until // 2))]))


def judge(name: str, case: Case, report: Any) -> bool:
    found, weight = (report["observables"][key] for key in (case.observable, "exp_minus_dh"))
    cells = [name, case.observable, case.published, with_error(found["mean"], found["error"]), ""]
    agrees = found["error"] <= case.wanted_error
    value, _, digits = case.published.removesuffix(")").partition("(")
    if digits:
        error = int(digits) / 10 ** len(value.partition(".")[2])
        distance = (found["mean"] - float(value)) / math.hypot(found["error"], error)
        cells[4] = f"{distance:+.1f}"
        agrees &= abs(distance) <= 3
    cells += [str(report["trajectories"]), with_error(found["tau_int"], found["tau_int_error"])]
    cells += [f"{report['acceptance']:.0%}", with_error(weight["mean"], weight["error"])]
    print("|", " | ".join(cells), "|", flush=True)
    return bool(agrees)


def main() -> None:
    parser = daemon_parser(__doc__)
    parser.add_argument("--dir", type=Path, default=Path("runs/published"))
    parser.add_argument("--only", choices=CASES, action="append")
    parser.add_argument("--until", type=int, help="in place of each case's own length")
    parser.add_argument("--no-run", action="store_true", help="only analyse what is there")
    options = parser.parse_args()
    print("| Ensemble | Observable | Published | hmcd | Errors apart ", end="")
    print("| Trajectories | τ_int | Acceptance | ⟨exp(−dH)⟩ |\n" + "|---" * 9 + "|")
    names = options.only or CASES
    verdicts = [judge(name, CASES[name], run(name, CASES[name], options)) for name in names]
    raise SystemExit(not all(verdicts))


if __name__ == "__main__":
    main()
