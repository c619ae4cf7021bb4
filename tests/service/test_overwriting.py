"""No command or job overwrites a run's own files, or write-protected ones."""

import json
import shutil

import pytest
from cluster_support import contents
from harness import DATA, INVALID_PARAMS, quenched, run_program

ENSEMBLE = quenched(lattice=[2, 2, 2, 4], save={"every": 1})


@pytest.fixture(scope="module")
def daemon(module_hmcd):
    """Serves a fork, which lies beside its parent, an unstarted fork and a protected file."""
    folder = module_hmcd.folder
    parent = module_hmcd.run(ENSEMBLE, 2, dir="parent").dir
    (parent / "spikes").mkdir()
    shutil.copy(parent / "configs" / "test.1.nersc", parent / "spikes" / "before.2.nersc")
    # The parent's configurations lie on another disk.
    (parent / "configs").rename(folder / "disk")
    (parent / "configs").symlink_to(folder / "disk")
    (folder / "alias").symlink_to(parent / "checkpoints")
    for name in ("run", "unstarted"):
        assert run_program("hmcctl", "--dir", parent, "fork", 2, folder / name).returncode == 0
    shutil.copy(DATA / "tiny.3x3.nersc", folder / "protected")
    (folder / "protected").chmod(0o444)
    daemon = module_hmcd.serve(json.loads((folder / "run" / "ensemble.json").read_text()))
    daemon.call("field.create", name="x")
    (folder / "parent" / "slurm-7.progress").write_text("2 1\n")
    return daemon


PRECIOUS = """run/start.nersc run/ensemble.json unstarted/start.nersc parent/history.jsonl
    parent/force.tsv parent/checkpoint.json parent/chain.jsonl parent/checkpoints/links.2.nersc
    parent/checkpoints/previous.json parent/configs/test.1.nersc parent/spikes/before.2.nersc
    parent/slurm-7.progress alias/links.2.nersc protected""".split()


@pytest.mark.parametrize("name", PRECIOUS)
def test_nothing_replaces_it(daemon, name):
    folder = daemon.dir.parent
    before = (folder / name).read_bytes()
    cause = "write-protected" if name == "protected" else "own"
    assert cause in daemon.refusal(INVALID_PARAMS, "gauge.save", file=name)
    assert cause in daemon.refusal(INVALID_PARAMS, "field.save", file=name, name="x")
    commands = [["convert", DATA / "small.ildg", name, "--format", "nersc", "--force"]]
    commands += [["--dir", "run", "report", "--output", name]]
    commands += [["--dir", "run", "tune", "--output", name]] * (name != "run/ensemble.json")
    for command in commands:
        done = run_program("hmcctl", *command, cwd=folder)
        assert done.returncode == 2 and cause in done.stderr, (command, done.stderr)
    assert (folder / name).read_bytes() == before


def test_other_files_may_be_saved_in_any_run(daemon):
    for name in ["parent/mine.nersc", "run/mine.nersc", "run/mine.nersc", "history.jsonl"]:
        assert daemon.call("gauge.save", file=name)["verified"]


def test_a_start_file_is_kept(hmcd):
    shutil.copy(DATA / "tiny.3x3.nersc", hmcd.folder / "first")
    daemon = hmcd.serve({**ENSEMBLE, "start": {"file": "first"}})
    assert "start file" in daemon.refusal(INVALID_PARAMS, "gauge.save", file="./first")


def test_convert_needs_force_to_replace(tmp_path):
    (new := tmp_path / "new.nersc").write_text("mine")
    refused = run_program("hmcctl", "convert", DATA / "small.ildg", new)
    assert refused.returncode == 2 and "--force" in refused.stderr and new.read_text() == "mine"
    assert run_program("hmcctl", "convert", DATA / "small.ildg", new, "--force").returncode == 0
    assert new.read_bytes().startswith(b"BEGIN_HEADER")


@pytest.mark.parametrize("by", ["--dir", "--socket"])
def test_tune_keeps_the_file_of_another_chain(daemon, by):
    other = daemon.dir.parent / "unstarted"
    before = contents(other)
    address = [by, daemon.dir if by == "--dir" else daemon.socket]
    done = run_program(
        "hmcctl", *address, "tune", "--trials", 1, "--output", other / "ensemble.json"
    )
    assert done.returncode == 2 and "another chain" in done.stderr and contents(other) == before
