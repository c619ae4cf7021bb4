"""Asks `hmcctl spikes` for a run's spikes, so that the report and the daemon share one rule."""

from __future__ import annotations

import json
import os
import subprocess

from .._via import find_hmcctl
from .files import Json
from .reading import Run


def find_spikes(run: Run) -> list[Json]:
    """Returns at most one spike for each trajectory. That of dH has None as its `term`."""
    hmcctl = os.environ.get("HMCCTL") or find_hmcctl()  # `hmcctl report` names itself there
    try:
        done = subprocess.run([hmcctl, "spikes", run.directory.absolute()], capture_output=True)
    except OSError as error:
        raise RuntimeError(f"cannot run {hmcctl} to find the spikes: {error.strerror}") from error
    if done.returncode != 0:
        cause = done.stderr.decode(errors="replace").strip().removeprefix("hmcctl: error: ")
        raise RuntimeError(f"cannot find the spikes: {cause or f'exit status {done.returncode}'}")
    # A live run may have grown since it was read.
    spikes = map(json.loads, done.stdout.splitlines())
    return [spike for spike in spikes if spike["trajectory"] <= run.last]
