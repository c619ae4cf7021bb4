"""The manual's links lead somewhere, and its tables of keys are those of the program."""

import json
import re
import subprocess

import pytest
from harness import ROOT, TIMEOUT, quenched

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    """Names a page's headings as GitHub does."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_anchors_exist(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    for page in PAGES[1:]:
        assert f"]({page.relative_to(ROOT)})" in PAGES[0].read_text()


@pytest.fixture(scope="module")
def schema(module_hmcd):
    return module_hmcd.serve(quenched()).call("rpc.discover")["components"]["schemas"]["ensemble"]


def check_tables(schema, folder):
    (folder / "schema.json").write_text(json.dumps(schema))
    command = [ROOT / "deploy" / "key-tables", "--check", folder / "schema.json"]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)


def test_key_tables_are_fresh(schema, tmp_path):
    done = check_tables(schema, tmp_path)
    assert done.returncode == 0, done.stderr


def test_a_new_key_makes_a_table_stale(schema, tmp_path):
    keys = {**schema["properties"], "new": schema["properties"]["name"]}
    done = check_tables({**schema, "properties": keys}, tmp_path)
    assert done.returncode == 1 and "docs/ensemble.md has a stale table" in done.stderr


def key_names(node):
    if isinstance(node, dict):
        yield from node.get("properties", {})
        node = list(node.values())
    for part in node if isinstance(node, list) else []:
        yield from key_names(part)


def test_every_key_is_in_a_table(schema):
    manual = "".join(page.read_text() for page in PAGES)
    tables = "".join(re.findall(r"^<!-- keys.*?^<!-- end", manual, re.DOTALL | re.M))
    listed = ".".join(re.findall(r"^\| (?:Key in )?`([\w.]+)`", tables, re.M)).split(".")
    assert set(key_names(schema)) == set(listed)
