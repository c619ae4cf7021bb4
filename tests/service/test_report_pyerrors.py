"""The report's errors against those of pyerrors, which must also read its export."""

import gzip
import json
import subprocess

import numpy as np
import pytest
from harness import BIN, HERE, TIMEOUT
from results_support import LIGHT, hmcctl_report, listed, make_run, measurements

PYTHON = BIN.parent / "pyerrors" / "bin" / "python"
REGULATED = {**LIGHT, "regulator": {"kind": 2, "rho": 0.01}}


@pytest.mark.skipif(not PYTHON.exists(), reason="deploy/test installs pyerrors")
@pytest.mark.parametrize(
    ("counts", "pion_every", "tolerance"),
    [([800], 1, 0.01), ([500, 700], 1, 0.03), ([1600], 2, 0.01)],
)
def test_against_pyerrors(tmp_path, counts, pion_every, tolerance):
    rng, runs = np.random.default_rng(23), []
    for count in counts:
        records = measurements(rng, count, quark=REGULATED, every=4)
        for index, (record, energy) in enumerate(zip(records, listed(records, "flow", "energy"))):
            record["reweighting"] = {"light": {"log_weight": 50 * energy[2], "quark": REGULATED}}
            if index % pion_every:
                del record["pion"]
        runs.append(make_run(tmp_path / f"run {count}", rng, records, quarks=[REGULATED]))
    export = tmp_path / "results.json.gz"
    report = json.loads(hmcctl_report(*runs, "--json", "--cut=0", "--export", export).stdout)
    point = report["points"][0] if len(runs) > 1 else report
    command = [
        PYTHON,
        "-I",
        HERE / "with_pyerrors.py",
        export,
        json.dumps(point["plateaus"]),
        *runs,
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr
    own, read = json.loads(done.stdout)

    ours = {name: (each["mean"], each["error"]) for name, each in point["results"].items()}
    assert read.pop("product") == pytest.approx(read["pion_sqrt_t0.light"], rel=tolerance)
    assert read.pop("slice")[0] == pytest.approx(np.exp(-2) + 0.5 * np.exp(-6), rel=0.01)
    assert read.keys() == ours.keys()
    print({name: round(ours[name][1] / error, 4) for name, (_, error) in own.items()})
    for name, (value, error) in own.items():
        assert ours[name][0] == pytest.approx(value, abs=0.02 * error), name
        assert ours[name][1] == pytest.approx(error, rel=tolerance), name
    for name, (value, error) in read.items():
        assert ours[name][0] == pytest.approx(value, rel=1e-12), name
        assert ours[name][1] == pytest.approx(error, rel=tolerance), name


def test_exports_of_other_runs_are_other_ensembles(tmp_path):
    """pyerrors would take ensembles of one name for one chain."""
    rng, export, names = np.random.default_rng(5), tmp_path / "results.json.gz", []
    for seed, beta in [("1", 6), ("1", 6), ("2", 6), ("1", 6.1)]:
        run = make_run(tmp_path / "run", rng, [{"trajectory": 20}], seed=seed, gauge={"beta": beta})
        hmcctl_report(run, "--json", "--export", export)
        names.append(
            json.loads(gzip.decompress(export.read_bytes()))["obsdata"][0]["data"][0]["id"]
        )
    assert names[0] == names[1] and len(set(names)) == 3
