#!/usr/bin/env python3
"""Checks that two builds of hmcd compute the same bits.

Both builds run each row of CASES: a short chain, and then some jobs. Everything that they store or
answer must be equal, except for times and the build's name. The exit status is 1 if a row differs
or fails.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

START = {"file": str(Path(__file__).resolve().parent / "data" / "small.3x3.nersc")}
IGNORED_KEYS = {"seconds", "provenance", "build"}
TIMEOUT_SECONDS = 600
SHOWN_DIFFERENCES = 5
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    **os.environ,
}


@dataclass
class Case:
    ensemble: Json
    jobs: list[tuple[str, Json]] = field(default_factory=list)
    trajectories: int = 2
    ranks: int = 1


def level(integrator: str, *terms: str, steps: int = 1) -> Json:
    return {"integrator": integrator, "steps": steps, **({"terms": terms} if terms else {})}


def trajectory(*levels: Json, **more: Any) -> Json:
    return {"length": 0.05, "levels": levels, **more}


def ensemble(*quarks: Json, **changes: Any) -> Json:
    """The first trajectory is a warm-up, so the links move whatever dH is."""
    return {
        "lattice": [2, 2, 4, 4],
        "seed": 7,
        "warmup": 1,
        "gauge": {"beta": 5.7},
        "quarks": quarks,
        "trajectory": trajectory(level("leapfrog")),
        "tolerance": {"force": 1e-5, "action": 1e-7},
        "save": {"every": 2},
        **changes,
    }


def clover(name: str = "light", **changes: Any) -> Json:
    return {"name": name, "kappa": 0.11, "csw": 1.2, **changes}


def mobius(name: str = "wall", **changes: Any) -> Json:
    wall = {"kind": "mobius", "mass": 0.4, "ls": 4, "m5": 1.0, "b": 1.25, "c": 0.25}
    return {"name": name, **wall, **changes}


def field_jobs(quark: str, *operators: str) -> list[tuple[str, Json]]:
    """Jobs that apply the quark's operators and solve with them, and save each result."""
    source = {"name": "b", "quark": quark, "parity": "even", "fill": {"gaussian": 1}}
    solve = {"quark": quark, "in": "b", "tolerance": 1e-8}
    jobs: list[tuple[str, Json]] = [
        ("field.create", source),
        ("solve", {**solve, "out": "x"}),
        ("solve", {**solve, "out": "y", "dagger": True}),
        ("solve", {**solve, "out": ["s", "t"], "shifts": [0.01, 0.5]}),
        ("blas.caxpy", {"a": [[[0.5, 2]]], "x": ["x"], "y": ["y"]}),
        ("blas.dot", {"x": ["x", "y"], "y": ["y"]}),
        *(("operator.apply", {"op": op, "quark": quark, "in": "b", "out": op}) for op in operators),
        ("hmc.check", {}),
        ("md.begin", {}),
        ("force.compute", {"term": quark, "into": "f"}),
        ("momentum.update", {"force": "f", "coeff": 0.01}),
        ("md.drift", {"dt": 0.02}),
        ("md.kick", {"dt": 0.01}),
        ("md.energy", {}),
        ("md.end", {"decision": "accept"}),
        ("measure.gauge", {"stout": STOUT}),
    ]
    saved = ("x", "y", "s", "t", "f", *operators)
    return jobs + [("field.save", {"name": name, "file": f"{name}.npy"}) for name in saved]


STOUT = {"steps": 2, "rho": 0.1}
THETA = [0.3, 0, -1.1, 0.5]
IWASAKI = {"action": "iwasaki", "beta": 2.2}
THREE_STEPS = trajectory(level("leapfrog", steps=3))
CASES = {
    "wilson-gauge": Case(
        ensemble(lattice=[4, 4, 4, 4], start="cold", trajectory=trajectory(level("omf4", steps=2))),
        [("hmc.check", {}), ("measure.gauge", {})],
    ),
    "rectangles": Case(
        ensemble(lattice=[4, 4, 4, 6], gauge=IWASAKI, trajectory=trajectory(level("omf2")))
    ),
    "nested-integrators": Case(
        ensemble(
            clover(hasenbusch=[0.3]),
            trajectory=trajectory(
                level("force_gradient", "light.0"),
                level("leapfrog", "light.1"),
                level("omf2", "light.logdet"),
                level("omf4", "gauge"),
            ),
        )
    ),
    "badadab": Case(ensemble(clover(), trajectory=trajectory(level("badadab")))),
    "automatic-tolerances": Case(
        ensemble(
            clover(flavours=3, hasenbusch=[0.3]),
            mobius(flavours=3),
            trajectory=trajectory(level("force_gradient")),
            tolerance={},
        ),
        trajectories=1,
    ),
    "wilson-quarks": Case(ensemble(clover(csw=0), clover("odd", csw=0, flavours=1))),
    "clover-1": Case(ensemble(clover(flavours=1, hasenbusch=[0.3]))),
    "clover-2-cg": Case(ensemble(clover(solver="cg", hasenbusch=[0.1, 0.5]))),
    "clover-2-bicgstab": Case(ensemble(clover(solver="bicgstab", hasenbusch=[0.3]))),
    "clover-3": Case(ensemble(clover(flavours=3))),
    "clover-4": Case(ensemble(clover(flavours=4, hasenbusch=[0.3]))),
    "clover-stout": Case(ensemble(clover(stout=STOUT, hasenbusch=[0.3]))),
    "group-smeared": Case(
        ensemble(
            clover(stout=STOUT),
            clover("strange", flavours=1, stout=STOUT),
            mobius(stout=STOUT),
            trajectory=trajectory(level("force_gradient"), group_smeared=True),
        ),
        trajectories=1,
    ),
    "chronological": Case(
        ensemble(
            clover(chronological=3, solver="cg"),
            clover("other", chronological=2, solver="bicgstab", hasenbusch=[0.3]),
            mobius(chronological=2),
            mobius("odd", chronological=2, flavours=1),
            trajectory=THREE_STEPS,
        ),
        trajectories=1,
    ),
    "precision-16": Case(
        ensemble(
            clover(solver_precision=16, solver="cg", flavours=3),
            clover("other", solver_precision=16, solver="bicgstab"),
            mobius(solver_precision=16, flavours=3),
        ),
        trajectories=1,
    ),
    "precision-32": Case(
        ensemble(clover(solver_precision=32), mobius(solver_precision=32)), trajectories=1
    ),
    "multigrid": Case(
        ensemble(
            clover(solver="multigrid", hasenbusch=[0.3], flavours=3),
            lattice=[4, 4, 4, 8],
            start=START,
        ),
        trajectories=1,
    ),
    "multigrid-on-all-terms": Case(
        ensemble(clover(solver="multigrid", hasenbusch=[0.03]), lattice=[4, 4, 4, 8], start=START),
        trajectories=1,
    ),
    "mobius-2": Case(ensemble(mobius(hasenbusch=[0.7]), gauge=IWASAKI)),
    "mobius-eofa": Case(ensemble(mobius(flavours=1, hasenbusch=[0.7]))),
    "shamir-stout": Case(ensemble(mobius(flavours=3, b=1, c=0, stout=STOUT)), trajectories=1),
    "staggered": Case(
        ensemble(
            {"name": "light", "kind": "hisq", "mass": 0.1, "hasenbusch": [0.5]},
            {"name": "charm", "kind": "hisq", "flavours": 1, "mass": 0.8, "naik_epsilon": -0.3},
            {"name": "stout", "kind": "staggered", "flavours": 5, "mass": 0.3, "stout": STOUT},
            measure={"every": 1, "pion": {}, "condensate": {"sources": 2}},
        ),
        trajectories=1,
    ),
    "open-exponential": Case(
        ensemble(
            clover(clover="exponential", regulator={"kind": 2, "rho": 0.1}, hasenbusch=[0.3]),
            clover("strange", flavours=1, rational={"degree": 4, "range": [0.3, 8]}),
            lattice=[2, 2, 4, 6],
            boundary={"time": "open", "cg": 1.1, "cf": 0.9},
        )
    ),
    "phases": Case(
        ensemble(
            clover(theta=THETA, solver_precision=16, flavours=3),
            mobius(theta=THETA, solver_precision=16),
            measure={"every": 1, "condensate": {"sources": 4, "tolerance": 1e-6}},
        ),
        trajectories=1,
    ),
    "smd": Case(
        ensemble(clover(flavours=3), trajectory=trajectory(level("omf2"), friction=1.5)),
        trajectories=3,
    ),
    "twisted": Case(
        ensemble(
            clover(mu=0.05, hasenbusch=[0.3]),
            clover("narrow", mu=-0.002, solver_precision=16),
            clover("heavy", mu=0.15, epsbar=0.1),
        ),
        field_jobs("light", "dirac", "schur"),
        trajectories=1,
    ),
    "twisted-multigrid": Case(
        ensemble(clover(mu=0.01, solver="multigrid"), lattice=[4, 4, 4, 8], start=START),
        trajectories=1,
    ),
    "dsdr": Case(
        ensemble(mobius(), dsdr={"m5": 1.0, "eps_f": 0.1, "eps_b": 0.5, "hasenbusch": [0.3]}),
        trajectories=1,
    ),
    "measurements": Case(
        ensemble(
            clover(flavours=1),
            mobius(),
            measure={
                "every": 1,
                "flow": {"eps": 0.05, "steps": 4},
                "pion": {
                    "quarks": ["light", "wall", clover("heavy", kappa=0.1)],
                    "tolerance": 1e-5,
                },
                "spectrum": {"tolerance": 1e-3},
                "sign": {},
            },
        ),
        [("measure.logdet", {"quark": "light"})],
        trajectories=1,
    ),
    "two-ranks": Case(
        ensemble(clover(flavours=3, stout=STOUT), mobius(flavours=3), gauge=IWASAKI),
        trajectories=1,
        ranks=2,
    ),
    "clover-jobs": Case(
        ensemble(clover(hasenbusch=[0.3])),
        [*field_jobs("light", "dirac", "schur"), ("hmc.replay", {"trajectory": 2})],
        trajectories=1,
    ),
    "mobius-jobs": Case(
        ensemble(mobius(flavours=3)),
        field_jobs("wall", "dirac", "schur", "m5", "m5inv", "eofa_schur"),
        trajectories=1,
    ),
}


class RunFailed(Exception):
    pass


def call_all(
    process: subprocess.Popen[bytes], path: Path, calls: list[tuple[str, Json]]
) -> list[Json]:
    """Waits for the daemon's socket, makes the calls in order and returns their results."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with socket.socket(socket.AF_UNIX) as connection:
        while connection.connect_ex(str(path)) != 0:
            if process.poll() is not None or time.monotonic() > deadline:
                raise RunFailed("hmcd did not start")
            time.sleep(0.01)
        connection.settimeout(TIMEOUT_SECONDS)
        results = []
        with connection.makefile("rb") as replies:
            for method, params in calls:
                request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
                connection.sendall(json.dumps(request).encode() + b"\n")
                reply = json.loads(replies.readline() or "{}")
                if "result" not in reply:
                    raise RunFailed(f"{method}: {reply.get('error', 'no answer')}")
                results.append({method: reply["result"]})
    return results


def stored(folder: Path) -> Json:
    """Reads what a run has left in `folder`. A binary file is represented by its hash."""
    run = folder / "run"
    found: Json = {"force.tsv": (run / "force.tsv").read_text().splitlines()}
    found["ensemble"] = json.loads((run / "checkpoint.json").read_text())["ensemble"]
    for name in ("history.jsonl", "measurements.jsonl", "chain.jsonl"):
        if (run / name).exists():
            found[name] = [json.loads(line) for line in (run / name).read_text().splitlines()]
    for path in (*folder.glob("*.npy"), *run.glob("configs/*")):
        data = path.read_bytes().split(b"END_HEADER\n", 1)[-1]  # a header may say more
        found[path.name] = hashlib.sha256(data).hexdigest()
    return found


def run_case(binaries: Path, case: Case, backend: str) -> Json:
    with tempfile.TemporaryDirectory(prefix="hmcd-compare-") as name:
        folder = Path(name)
        (folder / "ensemble.json").write_text(json.dumps(case.ensemble))
        command = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(case.ranks)]
        command += [str(binaries / "hmcd"), "ensemble.json", "--dir", "run", "--socket", "socket"]
        command += ["--backend", backend]
        calls = [("hmc.run", {"until": case.trajectories}), *case.jobs, ("shutdown", {})]
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            results = call_all(process, folder / "socket", calls)
            if process.wait(TIMEOUT_SECONDS) != 0:
                raise RunFailed(f"exit status {process.returncode}")
            return {**stored(folder), "jobs": results}
        except (RunFailed, OSError, subprocess.TimeoutExpired) as error:
            log_tail = (folder / "log").read_text().splitlines()[-8:]
            raise RunFailed("\n    ".join([f"{binaries}: {error}", *log_tail])) from error
        finally:
            process.terminate()
            process.wait()


def run_cached(binaries: Path, case: Case, backend: str, cache: Path | None) -> Json:
    if cache is None:
        return run_case(binaries, case, backend)
    digest = hashlib.sha256((binaries / "hmcd").read_bytes() + repr((case, backend)).encode())
    path = cache / f"{digest.hexdigest()}.json"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(run_case(binaries, case, backend)))
        partial.replace(path)
    return dict(json.loads(path.read_text()))


def differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """Yields a line for each place where two JSON values differ, apart from IGNORED_KEYS."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            if key not in IGNORED_KEYS:
                yield from differences(old.get(key, ...), new.get(key, ...), f"{path}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (left, right) in enumerate(zip(old, new)):
            yield from differences(left, right, f"{path}/{index}")
    elif old != new:
        shown = ["nothing" if value is ... else f"{value!r:.80}" for value in (old, new)]
        yield f"{path}: {shown[0]} became {shown[1]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="the folder of the old build's hmcd")
    parser.add_argument("new", type=Path, help="the folder of the new build's hmcd")
    parser.add_argument("--backend", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument(
        "--only", action="append", metavar="NAME", help="run the rows whose names contain NAME"
    )
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep the old build's results")
    options = parser.parse_args()
    names = [name for name in CASES if any(part in name for part in options.only or [""])]
    if not names:
        parser.error(f"--only matches none of {', '.join(CASES)}")

    status = 0
    for name in names:
        try:
            old = run_cached(options.old.resolve(), CASES[name], options.backend, options.cache)
            new = run_case(options.new.resolve(), CASES[name], options.backend)
            details = list(differences(old, new))
            verdict = f"DIFFERS in {len(details)} places" if details else "same"
        except (RunFailed, OSError) as error:
            verdict, details = "FAILED", [str(error)]
        print(f"{name:20} {verdict}", *details[:SHOWN_DIFFERENCES], sep="\n  ", flush=True)
        status |= bool(details)
    return status


if __name__ == "__main__":
    sys.exit(main())
