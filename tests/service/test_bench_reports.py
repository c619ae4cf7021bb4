"""The scripts that make the performance page's table, plot and prediction from measured rows."""

import json
import subprocess
from xml.etree import ElementTree

import pytest
from harness import ROOT, TIMEOUT


def row(extent, us, **rest):
    sizes = {"bytes": 4239e3 * 100, "flops": 1}
    name = {"name": "clover_cg_iteration", "lattice": f"{extent}^4", "precision": 16}
    return json.dumps({**name, "us": us, **sizes, **rest}) + "\n"


def run(script, text, *arguments):
    command = [ROOT / "bench" / script, *arguments]
    return subprocess.run(command, input=text.encode(), capture_output=True, timeout=TIMEOUT)


def cells(done):
    assert done.returncode == 0, done.stderr
    lines = done.stdout.decode().splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def test_the_floor_is_the_slower_of_bytes_and_flops(tmp_path):
    rows = [row(32, 420), row(16, 40, bytes=0, flops=67e6 * 10), row(12, 300)]
    text = "\ufeff" + "\n".join(rows).replace("\n", "\r\n")
    table = cells(run("table.py", text, tmp_path / "plot.svg"))
    assert [line[3:6] for line in table] == [
        ["420.0", "100.0", "4.20"],
        ["40.0", "10.0", "4.00"],
        ["300.0", "100.0", "3.00"],
    ]
    assert (
        "clover_cg_iteration 12^4" in ElementTree.parse(tmp_path / "plot.svg").getroot().itertext()
    )


TRACE = {"self_halos": 4, "waits": 0.1, "bytes_sent": 4 * 32**3 * 120, "sums": 1}
IN_LINE = row(16, 40) + row(32, 400) + row(16, 100, **TRACE) + row(32, 520, **TRACE, exchanges=4)
MEASURED = IN_LINE + row(32, 590, **TRACE, exchanges=8, name="overlapped_cg_iteration")


def test_the_prediction_for_a_volume_that_was_measured():
    table = cells(run("scaling.py", MEASURED, "--gb-per-s", "10", "--latency-us", "2"))
    assert [line[0] for line in table] == ["8", "16", "32", "64", "128", "256", "512"]
    # The smallest volume has no overlap.
    wire = 4 * 2 + 4 * 16**3 * 120 / 10e3
    sums = 6 + 1.1 * 2 * 9
    parts = [40, 60, wire, sums, 100 + wire + sums]
    assert table[-1][1:7] == ["16×16×16×16", *(f"{us:.0f}" for us in parts)]
    # 32 GPUs have the sites and the faces of 32^4.
    wire = 8 * (2 + 7) + 4 * 32**3 * 120 / 10e3 - 0.8 * 590
    assert table[2][2:5] == ["400", "190", f"{wire:.0f}"]
    assert cells(run("scaling.py", MEASURED, "--gb-per-s", "1e4"))[2][3:5] == ["120", "14"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (MEASURED + "wilson_hop 32^4\n", "line 6"),
        (row(16, 40), "on 32^4"),
        (IN_LINE, "needs NCCL"),
    ],
)
def test_bad_input_names_its_cause(text, cause):
    done = run("scaling.py", text)
    assert (done.returncode, done.stdout) == (1, b"")
    assert cause in done.stderr.decode()
