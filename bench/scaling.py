#!/usr/bin/env python3
"""Predicts the strong scaling of a 16-bit clover CG iteration on 64^3 x 128.

It reads that row of `hmcd-bench --json` from standard input, for 16^4 and 32^4, each without halos
and with `--self-halos 4`. Messages, bytes, sums and waits are counted as those rows' traces do.
"""

import argparse
import itertools
import math
import sys
from typing import NamedTuple

from rows import Row, read_rows

LATTICE = (64, 64, 64, 128)
GPUS = [2**power for power in range(3, 10)]
MEASURED = (16, 32)

# hmcd overlaps halos with kernels from this volume on, if those of a hop take this long.
OVERLAPPED_SITES, OVERLAPPED_US, HOPS = 2**18, 20, 4
# Of the five kernels of an iteration, half of the first and of the last hide no message.
HIDING_SHARE = 0.8
LATE_START_US = 7  # the mean wait of an overlapped exchange for room on the GPU
SUM_KERNEL_US = 6  # NCCL's all-reduce within a node, which one rank cannot time

Extents = tuple[int, ...]


class Network(NamedTuple):
    gb_per_s: float  # each way, for each GPU
    latency_us: float  # of a message, and of each stage of a sum


class Times(NamedTuple):
    """The parts of an iteration, in microseconds."""

    kernels: float
    packing: float  # with NCCL's kernels, the host's waits and any second region
    wire: float  # beyond what the kernels hide
    sums: float


def face_sites(local: Extents, split: list[bool]) -> int:
    """Counts the sites that a hop sends: two faces of one parity along each split axis."""
    return sum(math.prod(local) // extent for extent, cut in zip(local, split) if cut)


def splits(local: Extents) -> list[bool]:
    return [extent < whole for extent, whole in zip(local, LATTICE)]


def best_local(gpus: int) -> Extents:
    """Returns the local lattice with the least halo, as hmcd chooses it."""
    choices = itertools.product(*([extent >> k for k in range(5)] for extent in LATTICE))
    fitting = (local for local in choices if math.prod(local) * gpus == math.prod(LATTICE))
    return min(fitting, key=lambda local: face_sites(local, splits(local)))


def on_line(x: float, xs: list[int], ys: list[float]) -> float:
    return ys[0] + (ys[1] - ys[0]) * (x - xs[0]) / (xs[1] - xs[0])


def measured(rows: list[Row], extent: int, self_halos: int, name: str = "clover") -> Row:
    wanted = (f"{name}_cg_iteration", f"{extent}^4", 16, self_halos)
    for row in rows:
        if (row.name, row.lattice, row.precision, row.self_halos) == wanted:
            return row
    sys.exit(
        f"the input has no 16-bit {wanted[0]} on {extent}^4 with --self-halos {self_halos}"
        + (", which needs NCCL" if name == "overlapped" else "")
    )


def predict(rows: list[Row], network: Network, gpus: int) -> Times:
    plain = [measured(rows, extent, 0).us for extent in MEASURED]
    in_line = [measured(rows, extent, 4) for extent in MEASURED]
    measured_faces = [4 * extent**3 for extent in MEASURED]
    local = best_local(gpus)
    volume, faces = math.prod(local), face_sites(local, splits(local))
    kernels = on_line(volume, [extent**4 for extent in MEASURED], plain)
    packing = on_line(faces, measured_faces, [row.us - us for row, us in zip(in_line, plain)])
    trace = in_line[-1]
    sending = trace.bytes_sent * faces / measured_faces[-1] / (1e3 * network.gb_per_s)
    hidden = 0.0
    if volume >= OVERLAPPED_SITES and sending > HOPS * OVERLAPPED_US:
        trace = measured(rows, MEASURED[-1], 4, "overlapped")
        packing += trace.us - in_line[-1].us
        hidden = HIDING_SHARE * (kernels + packing) - trace.exchanges * LATE_START_US
    wire = max(trace.exchanges * network.latency_us + sending - hidden, 0)
    stages = network.latency_us * math.log2(gpus)
    # After each wait, the hosts agree on something through MPI.
    return Times(
        kernels, packing, wire, trace.sums * (SUM_KERNEL_US + stages) + trace.waits * stages
    )


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gb-per-s", type=positive, default=50, help="each way, for each GPU")
    parser.add_argument("--latency-us", type=positive, default=3)
    options = parser.parse_args()
    rows, network = read_rows(), Network(options.gb_per_s, options.latency_us)
    predictions = {gpus: predict(rows, network, gpus) for gpus in GPUS}
    print("| GPUs | Local lattice | Kernels | Packing | Wire | Sums | Predicted µs | Efficiency |")
    print("|---" * 8 + "|")
    for gpus, times in predictions.items():
        cells = [str(gpus), "×".join(map(str, best_local(gpus)))]
        cells += [f"{us:.0f}" for us in (*times, sum(times))]
        cells += [f"{GPUS[0] * sum(predictions[GPUS[0]]) / (gpus * sum(times)):.0%}"]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
