"""bench/quda.py, with the real hmcd-bench on a tiny lattice and a mock in place of QUDA's driver."""

import json
import subprocess
import sys

import pytest
from harness import BACKEND, BIN, ENVIRONMENT, ROOT, TIMEOUT

# Each job takes a second, and then gets the changes that MOCK has for any part of its text.
DRIVER = """
import json, os, re, sys, time
from pathlib import Path

header = Path(sys.argv[1]).read_bytes().partition(b"END_HEADER")[0].decode()
common = {"links_plaquette": float(re.search("PLAQUETTE = (.*)", header)[1])}
common |= {"version": "1.2.3", "tuning": "full"}
RATIOS = "gauge logdet pseudofermion pseudofermion_hop pseudofermion_clover heatbath".split()
for job in ["ready", *sys.argv[2:]]:
    name = job.partition(",")[0]
    line = {"job": job, "seconds": 1, **common}
    if "cg" in job or "multi" in job:
        line |= {"iterations": 77, "residual": 9e-11}
    line |= {"forces": dict.fromkeys(RATIOS, 1), "trajectory": {"rms_dh": 0.1, "plaquette": 0.5}}.get(name, {})
    for part, changes in json.loads(os.environ["MOCK"]).items():
        line |= changes if part in job else {}
    if "skipped" in line:
        line = {"job": job, "skipped": line["skipped"], **common}
    time.sleep(line.get("sleep", 0))
    if line.get("fails"):
        Path(os.environ["QUDA_RESOURCE_PATH"], "tunecache_error.tsv").write_text("tuned")
        sys.exit(1)
    for row in ["multigrid_setup", "multigrid_solve"] if name == "multigrid" else [name]:
        print(json.dumps({"name": row, **line}), flush=True)
"""


def script(folder, *arguments, **environment):
    command = [ROOT / "bench" / "quda.py", "--work", folder / "work", *arguments]
    environment = {**ENVIRONMENT, "OMP_NUM_THREADS": "1", **environment}
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, env=environment)


TINY = ["--hmcd-bench", BIN / "hmcd-bench", "--backend", BACKEND, "--lattice", "2", "--evolve", "0"]


def compare(folder, *arguments, mock=None):
    driver = folder / "driver"
    driver.write_text(f"#!{sys.executable}{DRIVER}")
    driver.chmod(0o755)
    return script(folder, "--driver", driver, *TINY, *arguments, MOCK=json.dumps(mock or {}))


def table(done):
    """Gives the cells of hmcd, QUDA, the ratio and the setting, for each row's first precision."""
    rows = [line.split("|")[1:-1] for line in done.stdout.splitlines() if line.startswith("| `")]
    return {row[0].strip(" `"): [cell.strip() for cell in row[3:]] for row in reversed(rows)}


def lines(folder, side):
    return list(map(json.loads, (folder / "work" / f"{side}.jsonl").read_text().splitlines()))


def test_every_row_has_a_ratio_and_can_be_printed_again(tmp_path):
    done = compare(tmp_path)
    assert done.returncode == 0, done.stderr
    assert "QUDA 1.2.3" in done.stdout and "none" not in done.stdout
    assert len(table(done)) == 33
    hop = next(line for line in lines(tmp_path, "hmcd") if line["name"] == "wilson_hop")
    assert table(done)["wilson_hop"][1:3] == ["1000000.0", f"{1e6 / hop['us']:.2f}"]
    jobs = " ".join(line["job"] for line in lines(tmp_path, "quda"))
    assert "shifts=7.86e-05:" in jobs and "steps=6" in jobs
    assert all(("probe=" in job) == job.startswith("hisq") for job in jobs.split())
    assert all("shifts=" in job for job in jobs.split() if "multishift" in job)
    assert done.stdout.count("`hisq_hop`") == 3 and "probe" not in done.stdout
    assert script(tmp_path, "--table").stdout == done.stdout


def test_each_side_has_its_best_solve_that_met_the_residual(tmp_path):
    mock = {"bits=32": {"seconds": 0.5}, "pipeline": {"seconds": 0.1, "residual": 2e-10}}
    done = compare(tmp_path, "--only", "clover_cg:16", mock=mock)
    best = min(line["seconds"] for line in lines(tmp_path, "hmcd"))
    setting = "bits=32, symmetric=1 (of 3)"
    assert table(done)["clover_cg"][1:] == ["0.5 (77)", f"{0.5 / best:.2f}", setting]


PROBE_FAULT = "QUDA misses hmcd's probe by {}, so their conventions differ"


@pytest.mark.parametrize(
    ("row", "mock", "cause"),
    [
        ("eofa_cg", {"eofa": {"residual": 1.1e-10}}, "QUDA missed the residual"),
        ("multigrid_setup", {"multigrid": {"residual": float("nan")}}, "QUDA missed the residual"),
        ("apply_u", {"apply_u": {"links_plaquette": 0.5}}, "the plaquettes differ"),
        ("trajectory", {"trajectory": {"rms_dh": 300}}, "QUDA does not conserve H"),
        ("trajectory", {"forces": {"logdet": 2}}, "QUDA's forces have not passed their check"),
        ("hisq_force", {"hisq": {"probe_error": 2e-6}}, PROBE_FAULT.format("2.0e-06")),
        ("hisq_multishift", {"hisq": {"probe_error": float("nan")}}, PROBE_FAULT.format("nan")),
        ("hisq_hop", {"hisq": {"hop_error": 0.02}}, "QUDA misses its own 64-bit hop by 2.0e-02"),
    ],
)
def test_a_row_that_is_not_the_same_work_gets_no_ratio(tmp_path, row, mock, cause):
    done = compare(tmp_path, "--only", row, mock=mock)
    assert (done.returncode, table(done)[row][2]) == (1, f"none: {cause}")


def test_a_setting_that_misses_the_probe_cannot_win(tmp_path):
    mock = {"links=13": {"seconds": 0.1, "probe_error": 0.3}}
    done = compare(tmp_path, "--only", "hisq_force", mock=mock)
    assert (done.returncode, table(done)["hisq_force"][3]) == (0, "links=18 (of 2)")


def test_a_quda_without_staggered_quarks_gives_the_other_rows(tmp_path):
    mock = {"hisq": {"skipped": "it has none"}}
    done = compare(tmp_path, "--only", "hisq*", "apply_u", mock=mock)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("|  | none: skipped, since it has none |") == 6
    assert table(done)["apply_u"][1] == "1000000.0"
    assert compare(tmp_path, "--only", "hisq_force", mock=mock).returncode == 1


def test_a_probe_does_not_depend_on_the_rows_before_it(tmp_path):
    probes = []
    for only in "hisq*", "hisq_smearing", "hisq_force":
        compare(tmp_path, "--only", only, "--candidates", "0")
        probes += [(line["name"], line["probe"]) for line in lines(tmp_path, "hmcd")]
    assert len(set(probes)) == 4 and all(value > 0 for _, value in probes)


def test_an_error_loses_neither_other_jobs_nor_tuning(tmp_path):
    mock = {"plaq,bits=64,links=12": {"fails": True}, "apply_u": {"fails": True}}
    done = compare(tmp_path, "--only", "*_plaq", "apply_u", "sigma_trace", mock=mock)
    assert done.returncode == 1
    assert table(done)["gauge_force_plaq"][3] == "links=18"
    assert table(done)["apply_u"][2] == "none: QUDA has no result"
    assert table(done)["sigma_trace"][1] == "1000000.0"
    assert (tmp_path / "work" / "tuning" / "tunecache.tsv").read_text() == "tuned"

    again = compare(tmp_path, "--only", "apply_u")
    assert again.returncode == 0
    assert len(table(again)) == 3 and "none" not in again.stdout and "2 runs" in again.stdout


def test_a_run_that_is_out_of_time_prints_what_it_has(tmp_path):
    mock = {"sigma_trace": {"sleep": 10 * TIMEOUT}}
    done = compare(tmp_path, "--only", "sigma_trace", "--seconds", "5", mock=mock)
    assert done.returncode == 1 and done.stdout.startswith("hmcd beside QUDA")


def test_the_driver_is_compiled_against_the_prefix(tmp_path):
    (tmp_path / "include").mkdir()
    assert "no include/quda.h" in script(tmp_path, tmp_path, *TINY).stderr
    (tmp_path / "include" / "quda.h").touch()
    done = script(tmp_path, tmp_path, *TINY, CXX="false")
    assert done.returncode == 1
    assert all(part in done.stderr for part in (f"-L{tmp_path}/lib", "-lquda", "quda/main.cpp"))


def test_an_unknown_row_is_refused(tmp_path):
    done = compare(tmp_path, "--only", "hop")
    assert done.returncode == 1 and "no row matches hop" in done.stderr


def test_the_ranks_need_not_divide_the_tiled_seed(tmp_path):
    options = ["--lattice", "2,2,2,12", "--only", "wilson_hop", "--evolve", "0", "--json"]
    command = [
        "mpirun",
        "--oversubscribe",
        "-n",
        "3",
        BIN / "hmcd-bench",
        "--backend",
        BACKEND,
        *options,
    ]
    shown = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert shown.stdout.count("wilson_hop") == 3, shown.stderr
