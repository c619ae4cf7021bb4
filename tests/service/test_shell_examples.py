"""The shell examples in the README and the docs, where no other test follows their page."""

import re
import shutil
import subprocess

import pytest
from harness import BACKEND, BIN, ENVIRONMENT, ROOT, TIMEOUT, read_records


def commands(page, *programs):
    text = (ROOT / page).read_text()
    found = re.findall(
        rf"^    ((?:\w+=\w+ )?(?:{'|'.join(programs)})(?: [^#\n]*)?)(?:#.*)?$", text, re.M
    )
    assert found
    return found


def shell(lines, folder, **variables):
    environment = {
        **ENVIRONMENT,
        "PATH": f"{folder}/bin:{BIN}:{ENVIRONMENT['PATH']}",
        "OMP_NUM_THREADS": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        **({"CUDA_VISIBLE_DEVICES": ""} if BACKEND == "cpu" else {}),
        **variables,
    }
    script = "\n".join(
        ["set -e", "trap 'kill $(jobs -p) 2>/dev/null || :' EXIT", *lines, "wait $!"]
    )
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def follow(page, folder):
    return shell(commands(page, "mpirun", "hmcd", "hmcctl"), folder)


@pytest.fixture
def folder(tmp_path):
    """Stands for a checkout that has been built."""
    for name in ("etc", "bench", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "bin").symlink_to(BIN)
    (tmp_path / "build" / "tests").symlink_to(BIN.parent / "tests")
    return tmp_path


def test_a_first_trajectory_and_its_replay(folder):
    ensemble = re.search(r"```json\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    # On the README's own lattice, two cores would take minutes.
    assert "[8, 8, 8, 8]" in ensemble
    (folder / "ensemble.json").write_text(ensemble.replace("[8, 8, 8, 8]", "[4, 2, 2, 4]"))
    follow("README.md", folder)
    assert len(read_records(folder / "run" / "history.jsonl")) == 10
    assert (folder / "ten.ildg").exists()
    assert "identical  yes" in follow("docs/monitoring.md", folder)


def test_running(folder):
    follow("docs/running.md", folder)
    assert len(read_records(folder / "run" / "history.jsonl")) == 20


def test_the_tutorial_on_a_smaller_lattice(folder):
    text = (ROOT / "docs" / "tutorial.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    script = script.replace("--seed 1", "--seed 1 --lattice 2,2,2,4")
    script = script.replace("--apply", "--apply --trials 3")
    script = re.sub(r"\b([34])00\b", r"\g<1>0", script.replace("until 40\n", "until 20\n"))
    shown = shell([script], folder)
    assert "now in force" in shown and "Forked from clover at trajectory 30" in shown
    for run, numbers in (("run", range(1, 31)), ("finer", range(31, 41))):
        measured = read_records(folder / run / "measurements.jsonl")
        assert [line["trajectory"] for line in measured] == [n for n in numbers if n % 5 == 0]
        assert "<svg" in (folder / run / "report.html").read_text()


def test_the_scan_of_the_tuner_at_its_smallest(folder):
    (line,) = commands("docs/validation.md", "hmcctl")
    settings = '{"quarks": [{"name": "light", "mass": 3}, {"name": "strange", "mass": 3}]}'
    line = line.replace("--seed 1", f"--seed 1 --lattice 2,2,2,2 --settings '{settings}'")
    smaller = "--thermalise 2 --trials 2 --scan 1 --rivals 1 --confirm 2"
    assert "of the best of" in shell([f"{line} {smaller}"], folder)


def test_published_values_need_their_statistics(folder):
    (line,) = commands("docs/validation.md", r"bench/published\.py")
    shown = shell([f"{line} --backend auto --only clover --until 24 || echo missed"], folder)
    assert "| clover | plaquette | 0.5905(3) | 0.5" in shown and shown.endswith("missed\n")


def test_demo(folder):
    shutil.copytree(ROOT / "deploy", folder / "deploy")
    # The programs under test must not be rebuilt.
    (folder / "bin").mkdir()
    (folder / "bin" / "cmake").symlink_to(shutil.which("true"))
    (folder / "bin" / "dpkg-query").write_text("#!/bin/sh\necho installed\n")
    (folder / "bin" / "dpkg-query").chmod(0o755)
    shell(commands("README.md", "deploy/demo"), folder, BUILD_DIR=str(folder / "build"))
    (history,) = folder.glob("runs/*/history.jsonl")
    assert len(read_records(history)) == 30


@pytest.mark.parametrize(
    "line", commands("docs/performance.md", "hmcd-bench", "hmcd", r"bench/\w+\.py")
)
def test_benchmarks_at_their_smallest(folder, line):
    (folder / "FOLDER").mkdir()
    if "table.py" in line:
        (folder / "docs").mkdir()
        line = line.replace("--json", "--json --lattice 2 --evolve 0 --only '*_hop'")
        smaller, shown = "", "| `dwf_hop` | 2⁴×12 | 16 |"
    elif "quda.py" in line:
        smaller, shown = "2>&1 || true", "QUDA_PREFIX is no installed QUDA"
    elif "hmcd-bench" in line:
        line = re.sub(r"--lattice \S+", "", line)
        smaller, shown = "--lattice 2 --evolve 0", "2^4"
    elif "service.py" in line:
        smaller, shown = "--extent 2 --steps 1 --pairs 2 --only slowdown --backend auto", "slowdown"
    elif "trajectories.py" in line:
        smaller = "--lattice 2,2,2,4 --start tests/data/tiny.3x3.nersc --evolve 1 --trials 1"
        smaller, shown = f"{smaller} --trajectories 1 --backend auto", "iterations"
    elif "actions.py" in line:
        smaller = "--lattice 2,2,2,4 --start tests/data/tiny.3x3.nersc --repeats 1 --backend auto"
        shown = "times as fast"
    elif "batches.py" in line:
        smaller, shown = "--lattice 2,2,2,4 --tile 2 --evolve 1 --backend auto", "iterations"
    else:
        smaller, shown = "--check", "memory per rank"
    assert shown in shell([f"{line} {smaller}"], folder)


@pytest.mark.skipif(BACKEND != "cuda", reason="needs a GPU")
@pytest.mark.parametrize("line", commands("docs/architecture.md", "compute-sanitizer"))
def test_compute_sanitizer(folder, line):
    assert "ERROR SUMMARY: 0 errors" in shell([line], folder)
