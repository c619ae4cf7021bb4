"""What the tests of scans share: the command, the docs' examples, and undisturbed runs."""

import json
import re
import subprocess

from deploy_support import INSTALLED, recorded
from harness import BACKEND, BIN, ROOT, TIMEOUT, stored_chain

ENVIRONMENT = {**INSTALLED, **({"CUDA_VISIBLE_DEVICES": ""} if BACKEND == "cpu" else {})}


def examples(page, heading=None):
    """Returns the shell blocks of a section of the docs, or of the whole page."""
    text = (ROOT / "docs" / page).read_text()
    section = text.split(f"# {heading}\n")[1].split("\n## ")[0] if heading else text
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def start(folder, *words, **variables):
    return subprocess.Popen(
        list(map(str, words)),
        cwd=folder,
        env={**ENVIRONMENT, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process, status=0):
    """Returns the output of a process that ends well, and otherwise its errors."""
    output, errors = process.communicate(timeout=TIMEOUT)
    assert process.returncode == status, output + errors
    return errors if status else output


class Scans:
    """Calls hmcctl scan in a folder."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, ensemble, name="ensemble.json"):
        (self.folder / name).write_text(json.dumps(ensemble))
        return name

    def start(self, *words, **variables):
        return start(self.folder, BIN / "hmcctl", "scan", "--json", *words, **variables)

    def __call__(self, *words):
        return json.loads(finish(self.start(*words)))["runs"]

    def refusal(self, *words, status=2):
        """Returns the message of a command that must fail and change nothing."""
        before = self.files()
        message = finish(self.start(*words), status)
        assert self.files() == before
        return message

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}


def ensemble_of(run):
    with open(f"{run['dir']}/ensemble.json") as file:
        return json.load(file)


def assert_undisturbed(run, until, scratch):
    """Compares a run directory with one daemon's run of its ensemble file."""
    assert recorded(run) == until
    whole = scratch / f"undisturbed-{run.name}"
    finish(start(scratch, BIN / "hmcd", run / "ensemble.json", "--dir", whole, "--until", until))
    assert stored_chain(run) == stored_chain(whole)
    assert not (run / "superseded.jsonl").exists()
