"""`hmcctl import` as a command: its files, options and messages."""

import json
import re

import pytest
from harness import ROOT, run_program
from hmcctl_support import hmcctl, is_harmless
from import_support import INPUTS, edited

SAMPLE = INPUTS / "chroma.xml"


def test_the_manual_s_examples_work(tmp_path):
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    page = (ROOT / "docs" / "conventions.md").read_text()
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        result = run_program(*line.split(), cwd=tmp_path)
        assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "imported.json").read_text())["seed"] == "7"


def test_a_file_is_written_once_and_runs(tmp_path, hmcd):
    output = tmp_path / "ensemble.json"
    options = "--lattice", "4,4,4,4", "--settings", '{"quarks": [{"name": "light", "mass": 1}]}'
    hmcctl("import", SAMPLE, output, *options, match="(?s)wrote .*from Chroma.*Quark light")
    written = output.read_text()
    hmcctl("import", SAMPLE, output, status=2, match="exists")
    assert output.read_text() == written
    ensemble = json.loads(written)
    assert (ensemble["lattice"], ensemble["quarks"][0]["mass"]) == ([4, 4, 4, 4], 1)
    assert ensemble["seed"] != json.loads(hmcctl("import", SAMPLE))["seed"]
    assert len(hmcd.run(ensemble, 1).history) == 1


def test_files_as_people_save_them(tmp_path):
    text = edited(SAMPLE.read_text(), "Two light", "L\xfcscher's", "6.1<", " 6.<!-- x -->1\n<")
    (tmp_path / "input").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode("latin-1"))
    assert hmcctl("import", tmp_path / "input", "--seed", 1) == hmcctl(
        "import", SAMPLE, "--seed", 1
    )


BAD_FILES = {
    "not an HMC input file of Chroma": b'{"beta": 6}',
    "UTF-16": SAMPLE.read_text().encode("utf-16"),
    "larger than 1 MiB": b"<Params>" + b" " * 2**20,
    "nested more than 64": b"<a>" * 100_000,
    "DOCTYPE": b'<!DOCTYPE a [<!ENTITY b "c">]><Params>&b;</Params>',
    "bad XML: .* line 2": b"<Params>\n<HMCTrj>",
    "lattice": SAMPLE.read_bytes().replace(b"4 4 4 8", b"4 4 4 7"),
    r"line 21, <Name>: .* action \?2J": SAMPLE.read_bytes().replace(b"LW_TREE", "\x9b2J".encode()),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_writes_nothing(tmp_path, cause):
    (tmp_path / "input").write_bytes(BAD_FILES[cause])
    message = hmcctl("import", tmp_path / "input", tmp_path / "output", status=2, match=cause)
    assert is_harmless(message) and message.count("\n") == 1
    assert [file.name for file in tmp_path.iterdir()] == ["input"]


def test_a_missing_file_or_python_is_named(tmp_path):
    hmcctl("import", tmp_path / "absent", status=2, match="absent: cannot read")
    for python, cause in ("/absent", "cannot run /absent"), ("true", "without a result"):
        hmcctl("import", SAMPLE, variables={"HMCD_PYTHON": python}, status=1, match=cause)
