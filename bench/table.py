#!/usr/bin/python3
"""Prints the rows of `hmcd-bench --json` as a table against an H200's floor, and plots their
ratios. It reads standard input, and needs Matplotlib."""

import argparse
from pathlib import Path

import matplotlib  # type: ignore[import-not-found]
from matplotlib.figure import Figure  # type: ignore[import-not-found]
from rows import Row, read_rows, typeset

# A copy's measured bandwidth, and the nominal peaks. Fields of 16 bits are computed on in 32.
BYTES_A_MICROSECOND = 4239e3
FLOPS_A_MICROSECOND = {64: 34e6, 32: 67e6, 16: 67e6}

COLOURS = {64: "#1b6ca8", 32: "#e08a1e", 16: "#3a9b57"}


def floor(row: Row) -> float:
    return max(row.bytes / BYTES_A_MICROSECOND, row.flops / FLOPS_A_MICROSECOND[row.precision])


def print_table(rows: list[Row]) -> None:
    print("| Kernel | Lattice | Bits | µs | Floor | Ratio | Iterations, residual |")
    print("|---" * 7 + "|")
    for row in rows:
        cells = [f"`{row.name}`", typeset(row.lattice)]
        cells += [str(row.precision), f"{row.us:.1f}", f"{floor(row):.1f}"]
        cells += [f"{row.us / floor(row):.2f}"]
        cells += [f"{row.iterations}, {row.residual:.1e}" if row.iterations else ""]
        print(f"| {' | '.join(cells)} |")


def plot(rows: list[Row], file: Path) -> None:
    figure = Figure(figsize=(8, 1 + 0.18 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for bits, colour in COLOURS.items():
        places = [place for place, row in enumerate(rows) if row.precision == bits]
        ratios = [rows[place].us / floor(rows[place]) for place in places]
        axes.plot(ratios, places, "o", color=colour, label=f"{bits} bits")
    axes.axvline(1, color="grey")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("time over the hardware's floor")
    axes.set_yticks(range(len(rows)), [f"{row.name} {row.lattice}" for row in rows], fontsize=8)
    axes.set_ylim(len(rows), -1)
    axes.grid(color="0.92")
    axes.legend()
    # So that the same rows give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "hmcd", "svg.fonttype": "none"}):
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", type=Path, help="the SVG file to write")
    options = parser.parse_args()
    if not options.plot.parent.is_dir():
        parser.error(f"there is no folder {options.plot.parent}")
    # A whole solve or set-up has no floor.
    rows = [row for row in read_rows() if floor(row) > 0]
    print_table(rows)
    plot(rows, options.plot)


if __name__ == "__main__":
    main()
