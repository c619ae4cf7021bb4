"""The tutorial that goes from a pion mass through a scan to two replicas, at a small size."""

import json
import re
import shutil

import pytest
from import_support import edited
from report_support import Browser
from scan_support import examples, finish, start

# At this coupling even so small a box confines, and the pion is heavier.
TARGET = 1.33
SMALLER = "4, 4, 4, 16", "2, 2, 2, 16", "5.0", "3.0", '"every": 2', '"every": 1'


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """Returns the folder, the scan's finding and the output of the later steps."""
    folder = tmp_path_factory.mktemp("tutorial")
    write, scan, interpolate, *production = examples("target-mass.md")
    script = edited(
        write + scan + interpolate, *SMALLER, "until 100", "until 40", "=1.1", f"={TARGET}"
    )
    (finding,) = re.findall("^Target: .*", finish(start(folder, "bash", "-ec", script)), re.M)
    kappa = re.search(r"light\.kappa = ([\d.]+)", finding)[1]
    script = edited("".join(production), "0.1529", kappa, "300", "80")
    return folder, finding, finish(start(folder, "bash", "-ec", script))


def test_the_replicas_have_the_mass_that_was_asked_for(followed):
    folder, finding, shown = followed
    assert "interpolated" in finding and "2 runs of one action, combined as replicas" in shown
    assert "8 checked, 0 failed" in shown and re.search(r"quarks\[0\]\.kappa = 0\.1[45]", shown)
    assert (folder / "results.json.gz").stat().st_size > 0
    report = json.loads(finish(start(folder, "hmcctl", "report", "streams", "--json")))
    result = report["points"][0]["results"]["pion_sqrt_t0.light"]
    # The interpolation has an error of the same size as the result's.
    assert result["error"] < 0.02 and abs(result["mean"] - TARGET) < 6 * result["error"]


def test_its_pages_in_a_browser(followed, tmp_path):
    if not (program := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    folder, finding, _ = followed
    for name, summary in ("kappas", finding), ("streams", "combined as replicas"):
        with Browser(program, tmp_path / name) as browser:
            browser.open(folder / name / "report.html")
            shown = browser.evaluate("document.body.innerText")
            assert summary in shown and "Effective pion mass of light: 2." in shown
            assert browser.evaluate("document.querySelectorAll('svg').length") > 2
            assert not browser.seen("Log.entryAdded")
