"""The examples in etc/ and in the docs work, and the docs name every method."""

import re
import subprocess
import sys

import pytest
from harness import ROOT, TIMEOUT, run_program, two_flavour

PAGES = {path.stem: path.read_text() for path in (ROOT / "docs").rglob("*.md")}
PAGES["README"] = (ROOT / "README.md").read_text()


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)
    assert found
    return found


ENSEMBLES = {path.name: path.read_text() for path in (ROOT / "etc").rglob("*.json")}
for page in ("ensemble", "measurements", "README"):
    ENSEMBLES.update({f"{page}.md-{i}": text for i, text in enumerate(blocks(page, "json"))})


@pytest.fixture(scope="module")
def daemon(module_hmcd):
    return module_hmcd.serve(two_flavour())


@pytest.mark.parametrize("name", sorted(ENSEMBLES))
def test_ensemble_is_accepted(tmp_path, name):
    (tmp_path / name).write_text(ENSEMBLES[name])
    result = run_program("hmcd", tmp_path / name, "--check", "--ranks", 4)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", ["protocol", "fields", "jobs"])
def test_requests_succeed(hmcd, page):
    with hmcd.serve(two_flavour()).connect() as client:
        for line in "".join(blocks(page, "jsonl")).splitlines():
            assert "result" in client.exchange(line.encode())


def test_file_commands_succeed(tmp_path):
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    for line in "".join(blocks("formats", "sh")).splitlines():
        result = run_program(*line.split(), cwd=tmp_path)
        assert result.returncode == 0, result.stderr


def test_python_example(module_hmcd, daemon):
    (script,) = blocks("protocol", "python")
    command = [sys.executable, "-c", script]
    shown = subprocess.check_output(command, cwd=module_hmcd.folder, text=True, timeout=TIMEOUT)
    assert daemon.history[1]["checksum"] in shown


def test_every_method_and_key_of_status_is_documented(daemon):
    manual = "".join(PAGES.values())
    for method in daemon.call("rpc.discover")["methods"]:
        # A method is defined with its parameters in braces, or at the head of a row or an item.
        name = re.escape(method["name"])
        assert re.search(rf"`{name} {{|^[|-] `{name}`", manual, re.M), method["name"]
    for key in daemon.call("status"):
        assert f"`{key}`" in PAGES["protocol"]
