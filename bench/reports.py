#!/usr/bin/env python3
"""Times hmcctl report on a scan of many long runs, whose records repeat a real one with noise."""

import json
import math
import random
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from served import daemon_parser, serve
from service import report, timed

SLICES, MEASURE_EVERY, REPLICAS = 32, 10, 4
ENSEMBLE = {
    "lattice": [4, 4, 4, SLICES],
    "seed": 1,
    "warmup": 0,
    "gauge": {"beta": 5.6},
    "quarks": [{"name": "light", "kappa": 0.1, "csw": 1.0, "hasenbusch": [0.3]}],
    "trajectory": {"length": 0.1, "levels": [{"integrator": "omf2", "steps": 2}]},
    "save": {"every": 0},
    "measure": {"every": 1, "flow": {}, "pion": {}, "gauge": {}, "condensate": {"sources": 4}},
}


def noisy(value: float) -> float:
    return value * random.gauss(1, 0.01)


def write_run(folder: Path, model: Path, number: int, trajectories: int) -> None:
    checkpoint, record, measured = (
        json.loads((model / name).read_text())
        for name in ("checkpoint.json", "history.jsonl", "measurements.jsonl")
    )
    mass = 0.1 * (1 + number // REPLICAS)
    ensemble, flow, pion = checkpoint["ensemble"], measured["flow"], measured["pion"]["light"]
    ensemble["seed"] = str(number)
    ensemble["quarks"][0]["mass"] = mass
    for kind in ("pion", "condensate"):
        measured[kind]["light"]["quark"]["mass"] = mass
    correlator = [math.cosh(math.sqrt(mass) * (t - SLICES / 2)) for t in range(SLICES)]

    def line(content: Any) -> str:
        return json.dumps(content, separators=(",", ":")) + "\n"

    history, measurements = [], []
    for trajectory in range(1, trajectories + 1):
        record.update(trajectory=trajectory, plaquette=noisy(0.6), dh=random.gauss(0.005, 0.1))
        history.append(line(record))
        if trajectory % MEASURE_EVERY == 0:
            slope = noisy(0.2)
            flow["energy"] = [slope / max(t, 0.01) for t in flow["t"]]
            flow["charge"] = [random.gauss(0, 2)] * len(flow["t"])
            pion["correlator"] = list(map(noisy, correlator))
            measurements.append(line({**measured, "trajectory": trajectory}))
    folder.mkdir(parents=True)
    (folder / "checkpoint.json").write_text(line(checkpoint))
    (folder / "history.jsonl").write_text("".join(history))
    (folder / "measurements.jsonl").write_text("".join(measurements))


def main() -> None:
    parser = daemon_parser(__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--trajectories", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model, scan = Path(folder) / "model", Path(folder) / "scan"
        with serve(options, ENSEMBLE, model) as daemon:
            daemon.call("hmc.run", until=1)
        for number in range(options.runs):
            write_run(scan / f"run{number}", model, number, options.trajectories)
        report("logs", sum(file.stat().st_size for file in scan.glob("*/*")) / 1e6, "MB")
        command = [str(Path(options.hmcd).with_name("hmcctl")), "report", str(scan)]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        report("report with its page", timed(lambda: subprocess.check_output(command)), "s")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        report("processor time", sum(after[:2]) - sum(before[:2]), "s")


if __name__ == "__main__":
    main()
