"""A file above 4 GiB, through hmcctl and one rank. Needs 18 GB of memory and as much of disk."""

import hashlib
import json
import re
import shutil
import subprocess
import time
import zlib
from pathlib import Path

import gauge_formats as formats
import harness
import nersc
import numpy as np
import pytest

LATTICE = [48, 48, 48, 68]
PAYLOAD_BYTES = 576 * int(np.prod(LATTICE))


def kilobytes(path, key):
    found = re.search(rf"{key}:\s*(\d+)", Path(path).read_text())
    return int(found[1]) if found else 0


@pytest.fixture
def folder(tmp_path, monkeypatch):
    if (
        min(1024 * kilobytes("/proc/meminfo", "MemAvailable"), shutil.disk_usage(tmp_path)[2])
        < 18e9
    ):
        pytest.skip("needs 18 GB of free memory and disk")
    monkeypatch.setattr(harness, "TIMEOUT", 1800)
    yield tmp_path
    shutil.rmtree(tmp_path)


def write_large(path):
    """Writes gauge transforms of one time slice: all differ, and the plaquette is that slice's.

    Returns the plaquette, the SciDAC checksum and a hash of the payload.
    """
    links = formats.random_links([*LATTICE[:3], 1])
    plaquette, digest, crcs = nersc.plaquette(links), hashlib.sha256(), []
    angles = np.random.default_rng(2).normal(size=(LATTICE[3], 3))
    phases = np.exp(1j * (angles - angles.mean(axis=1, keepdims=True)))
    header = formats.nersc_file(links, DIMENSION_4=LATTICE[3], CHECKSUM=None)[: -links.nbytes]
    with path.open("wb") as file:
        file.write(header)
        for here, later in zip(phases, np.roll(phases, -1, axis=0)):
            ends = np.array([here, here, here, later]).conj()
            payload = formats.stored(links * (here[:, None] * ends[:, None, :]))
            file.write(payload)
            digest.update(payload)
            sites = range(0, len(payload), 576)
            crcs.append(np.array([zlib.crc32(payload[i : i + 576]) for i in sites], np.uint32))
    checksum = "{:08x} {:08x}".format(*formats.rotated_sums(np.concatenate(crcs)))
    return plaquette, checksum, digest.digest()


def hmcctl_in_little_memory(*arguments):
    """Polls hmcctl's peak memory, since the peak that wait4 gives includes this interpreter's."""
    command, peak = [harness.BIN / "hmcctl", "--json", *arguments], 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=harness.ENVIRONMENT) as process:
        while process.poll() is None:
            peak = max(peak, kilobytes(f"/proc/{process.pid}/status", "VmHWM"))
            time.sleep(0.01)
        assert process.returncode == 0 and 0 < 1024 * peak < 100e6
        return json.load(process.stdout)


def convert(old, new):
    result = hmcctl_in_little_memory("convert", old, new)
    old.unlink()
    return result


def test_more_than_4_gib_on_one_rank_round_trip(folder):
    assert PAYLOAD_BYTES > 2**32
    plaquette, checksum, digest = write_large(folder / "1.nersc")
    results = [convert(folder / "1.nersc", folder / "2.ildg")]
    results += [convert(folder / "2.ildg", folder / "3.openqcd")]
    with harness.Launcher(folder) as hmcd:
        daemon = hmcd.serve(harness.quenched(lattice=LATTICE, start={"file": "3.openqcd"}))
        (folder / "3.openqcd").unlink()
        results += [daemon.call("gauge.save", file="4.ildg", format="ildg")]
        daemon.stop()
    results += [hmcctl_in_little_memory("verify", folder / "4.ildg")]
    results += [convert(folder / "4.ildg", folder / "5.nersc")]
    for result in results:
        assert result["plaquette"] == pytest.approx(plaquette, abs=1e-12)
        assert result["format"] != "ildg" or result["file_checksum"] == checksum
    with (folder / "5.nersc").open("rb") as file:
        file.seek(-PAYLOAD_BYTES, 2)
        returned = hashlib.sha256()
        while piece := file.read(2**24):
            returned.update(piece)
    assert returned.digest() == digest
