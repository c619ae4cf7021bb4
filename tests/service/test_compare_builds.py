"""tests/compare_builds.py passes equal builds, and notices a changed bit and a failed run."""

import json
import subprocess
import sys

from harness import BACKEND, BIN, ROOT, TIMEOUT


def compare(new, cache):
    command = [sys.executable, ROOT / "tests" / "compare_builds.py", BIN, new, "--cache", cache]
    command += ["--only", "clover-jobs", "--backend", BACKEND]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    return done.returncode, " ".join(done.stdout.split())


def test_verdicts(tmp_path):
    assert compare(BIN, tmp_path) == (0, "clover-jobs same")

    (cached,) = tmp_path.iterdir()
    results = json.loads(cached.read_text())
    results["history.jsonl"][0]["terms"]["light.1"]["l2_max"] *= 1 + 2**-52
    cached.write_text(json.dumps(results))
    status, output = compare(BIN, tmp_path)
    assert status == 1 and "DIFFERS in 1 places /history.jsonl/0/terms/light.1/l2_max" in output

    status, output = compare(tmp_path / "absent", tmp_path)
    assert status == 1 and output.startswith("clover-jobs FAILED")
