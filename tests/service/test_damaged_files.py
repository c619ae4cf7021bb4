"""Bad gauge files and bad disks: a clear error, and nothing changed."""

import ctypes
import os
import re
import resource
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import gauge_formats as formats
import nersc
import numpy as np
import pytest
from gauge_formats import WRITERS, hmcctl, lime, nersc_file, xml
from harness import DATA, INVALID_PARAMS, SYSTEM, quenched, run_program

LINKS = formats.random_links([4, 2, 6, 8])
PLAQUETTE = nersc.plaquette(LINKS)
ENSEMBLE = quenched(lattice=formats.extents(LINKS))
GOOD = {format: write(LINKS, 64) for format, write in WRITERS.items()}
QIO = formats.qio_records(LINKS)
SAVED = ["nersc", "ildg", "openqcd"]


def patched(format, offset, layout, *values):
    content = bytearray(GOOD[format])
    struct.pack_into(layout, content, offset, *values)
    return content


def flipped(content, byte, bit):
    return content[:byte] + bytes([content[byte] ^ 1 << bit]) + content[byte + 1 :]


def edited(name, old, new, records=QIO):
    assert old in records[name]
    return lime({**records, name: records[name].replace(old, new)})


SCIDAC = formats.read_lime(GOOD["scidac"])
HALF = {"scidac-sitelist": np.arange(192, dtype=">i4").tobytes(), **SCIDAC}
HALF["scidac-binary-data"] = formats.stored(LINKS[:4])
ABSURD = {
    "empty": (b"", "empty|format"),
    "noise": (np.random.default_rng(1).bytes(9999), "format"),
    "nersc_endless": (b"BEGIN_HEADER\n" + b"A = 1\n" * 99999, "END_HEADER"),
    "nersc_negative": (nersc_file(LINKS, DIMENSION_2=-2), "DIMENSION_2"),
    "nersc_wrapping": (nersc_file(LINKS, DIMENSION_1=2**32 + 4), "DIMENSION_1"),
    "nersc_huge": (nersc_file(LINKS, **{f"DIMENSION_{i}": 8192 for i in "1234"}), "bytes|lattice"),
    "nersc_su2": (nersc_file(LINKS, DATATYPE="4D_SU2_GAUGE"), "4D_SU2_GAUGE"),
    "nersc_not_ieee": (nersc_file(LINKS, FLOATING_POINT="TIDSP32"), "TIDSP32"),
    "nersc_nan": (nersc_file(LINKS, PLAQUETTE="nan"), "PLAQUETTE"),
    "nersc_link_trace": (nersc_file(LINKS, LINK_TRACE=0.125), "link trace.*0.125"),
    **{f"{name}_longer": (GOOD[name] + bytes(8), "bytes") for name in ("nersc", "milc", "openqcd")},
    "lime_length_wraps": (patched("ildg", 8, ">Q", 2**64 - 144), "record"),
    "lime_length_huge": (patched("ildg", 8, ">Q", 2**62), "record"),
    "lime_endless": (lime({"a": b""}) * 5000 + GOOD["ildg"], "4096"),
    "lime_no_links": (lime({**QIO, "ildg-binary-data": None}), "binary|links"),
    "lime_no_lattice": (lime({"ildg-binary-data": HALF["scidac-binary-data"][1152:]}), "lattice"),
    "ildg_zero": (edited("ildg-format", b">4<", b">0<"), "lx|extent"),
    "ildg_wrapping": (edited("ildg-format", b">4<", b">4294967300<"), "lx|extent"),
    "ildg_precision": (edited("ildg-format", b">64<", b">16<"), "precision"),
    "ildg_su2": (edited("ildg-format", b"su3", b"su2"), "su2gauge"),
    "ildg_checksum_wrong": (edited("scidac-checksum", b"<suma>", b"<suma>1</suma><x>"), "checksum"),
    "ildg_checksum_garbled": (edited("scidac-checksum", b"<suma>", b"<suma>z"), "checksum"),
    "scidac_garbled": (
        edited("scidac-private-file-xml", b"<dims>", b"<dims>x", SCIDAC),
        "lattice|dims",
    ),
    "scidac_part": (edited("scidac-private-file-xml", b"fmt>0", b"fmt>2", HALF), "part"),
    "milc_huge": (patched("milc", 4, "<4i", *[2**31 - 1] * 4), "extent|lattice"),
    "milc_site_list": (patched("milc", 84, "<i", 1), "order|checkpoint"),
    "openqcd_negative": (patched("openqcd", 0, "<2i", -8, -4), "format"),
    "openqcd_nan": (patched("openqcd", 16, "<d", np.nan), "format|plaquette"),
}
BAD_LINKS = {
    "nan": (np.s_[-1, -1, -1, -1, 2, 2, 2], np.nan, "finite"),
    "infinite": (np.s_[0, 0, 0, 0, 0, 0, 0], np.inf, "finite"),
    "stretched": (np.s_[5, 1, 1, 1, 1], np.array([[1.001], [1 / 1.001], [1]]), "unitar"),
    "phase": (np.s_[5, 1, 1, 1, 1], np.exp(0.001j), "determinant"),
    "some_links_missing": (np.s_[-1, 0, :, :, 3], 0, "unitar|zero"),
    "one_boundary_sign": (np.s_[-1, 0, 0, 0, 3], -1, "determinant"),
    "signs_on_another_slice": (np.s_[3, :, :, :, 3], -1, "determinant"),
}


@pytest.fixture(scope="module", params=[1, 2], ids=["one_rank", "two_ranks"])
def daemon(module_hmcd, request):
    daemon = module_hmcd.serve(ENSEMBLE, dir=f"run{request.param}", grid=(1, 1, 1, request.param))
    yield daemon
    daemon.stop()


@pytest.fixture
def refused(daemon, tmp_path):
    """Checks that the daemon and the tools refuse some bytes, and leave everything as it was."""
    path = tmp_path / "file"
    path.write_bytes(nersc_file(formats.random_links(ENSEMBLE["lattice"], seed=2)))
    daemon.call("gauge.load", file=str(path), into="u")
    before = [daemon.call("measure.gauge", gauge=name) for name in ("u", "links")]

    def check(content, cause, tools=True, ignore_plaquette=False):
        path.write_bytes(content)
        params = {"file": str(path), "ignore_plaquette": ignore_plaquette}
        messages = [daemon.refusal(INVALID_PARAMS, "gauge.load", into=f, **params) for f in "uv"]
        flags = ["--ignore-plaquette"] * ignore_plaquette
        for command in [("verify", path), ("convert", path, tmp_path / "new.ildg")] * tools:
            messages.append(hmcctl(*command, *flags, status=2))
        for message in messages:
            assert str(path) in message and re.search(cause, message.replace(str(path), ""))
        assert [daemon.call("measure.gauge", gauge=name) for name in ("u", "links")] == before
        assert "unknown field" in daemon.refusal(INVALID_PARAMS, "measure.gauge", gauge="v")
        assert list(tmp_path.iterdir()) == [path]

    return check


@pytest.mark.parametrize("name", ABSURD)
def test_absurd_headers(refused, name):
    refused(*ABSURD[name])


@pytest.mark.parametrize("format", WRITERS)
def test_truncated_files(refused, format):
    content = GOOD[format]
    for length in [1, 3, 4, 15, 23, 24, 95, 96, 143, 144, 145, 300]:
        refused(content[:length], "truncated|bytes|format")
    for missing in [8, 9, 100, 200, 576, 1152, 99999]:
        refused(content[:-missing], "truncated")
    # Half of the payload is as long as a whole one in 32 bits.
    refused(content[: -LINKS.nbytes // 2], "")


@pytest.mark.parametrize("format", ["nersc", "ildg", "scidac", "milc"])
def test_flipped_bits_in_the_links(refused, format):
    start = GOOD[format].index(formats.stored(LINKS, 64, "<" if format == "milc" else ">"))
    bits = [0, 8 * LINKS.nbytes - 1, *np.random.default_rng(1).integers(8 * LINKS.nbytes, size=8)]
    for bit in bits:
        refused(flipped(GOOD[format], start + bit // 8, bit % 8), "checksum", ignore_plaquette=True)


@pytest.mark.parametrize("format", WRITERS)
def test_flipped_bits_in_the_header_never_give_other_links(tmp_path, format):
    for bit in np.random.default_rng(1).integers(8 * (len(GOOD[format]) - LINKS.nbytes), size=60):
        (tmp_path / "file").write_bytes(flipped(GOOD[format], bit // 8, bit % 8))
        done = run_program("hmcctl", "convert", "file", "new.nersc", "--force", cwd=tmp_path)
        assert done.returncode in (0, 2), done.stderr
        assert done.returncode or np.array_equal(nersc.read(tmp_path / "new.nersc")[1], LINKS)


@pytest.mark.parametrize("format", WRITERS)
def test_wrong_lattice_of_the_same_volume(refused, format):
    refused(WRITERS[format](formats.random_links([2, 4, 6, 8])), "2x4x6x8.*4x2x6x8", tools=False)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", BAD_LINKS)
def test_bad_links_behind_a_good_checksum(refused, name):
    where, factor, cause = BAD_LINKS[name]
    links = formats.scaled(LINKS, where, factor)
    for write in WRITERS.values():
        refused(write(links, 64, plaquette=PLAQUETTE), cause)
        refused(write(links, 32, plaquette=PLAQUETTE), cause, ignore_plaquette=True)


@pytest.mark.parametrize("format", ["nersc", "ildg", "scidac", "openqcd", "xlf", "grid"])
def test_a_plaquette_off_by_a_factor_needs_the_override(daemon, refused, tmp_path, format):
    stated, bare = PLAQUETTE / 3, lime({**QIO, "scidac-record-xml": None})
    content = {
        "xlf": lime({"xlf-info": b"plaquette = %.12f\n" % stated}) + bare,
        "grid": lime({"grid-format": xml("FieldMetaData", plaquette=stated)}) + bare,
    }.get(format) or WRITERS[format](LINKS, plaquette=stated)
    refused(content, f"plaquette.*{str(stated)[:7]}.*{str(PLAQUETTE)[:7]}")
    old, new = tmp_path / "file", tmp_path / "new.ildg"
    for result in (
        daemon.call("gauge.load", file=str(old), into="u", ignore_plaquette=True),
        hmcctl("convert", old, new, "--ignore-plaquette")["source"],
    ):
        assert result["plaquette_ignored"] and "plaquette" in " ".join(result["notes"])
        assert result["stated_plaquette"] == pytest.approx(stated)
    assert np.array_equal(formats.read(new), LINKS)


def test_a_run_records_the_override_of_its_start_file(hmcd):
    (hmcd.folder / "start").write_bytes(nersc_file(LINKS, plaquette=0.125))
    assert "0.125" in hmcd.launch({**ENSEMBLE, "start": {"file": "start"}}, ranks=2).failure(2)
    run = hmcd.run({**ENSEMBLE, "start": {"file": "start", "ignore_plaquette": True}}, 1)
    assert re.search("ignor|waive", run.log)
    hmcd.run({**ENSEMBLE, "start": {"file": "start"}}, 2)
    assert re.search(r'"ignore_plaquette":\s*true', (run.dir / "checkpoint.json").read_text())


def assert_cannot_write(daemon, folder, cause, code=SYSTEM, **options):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    measured = daemon.call("measure.gauge")
    for format, path in [(format, folder / name) for format in SAVED for name in ("old", "new")]:
        saving = daemon.refusal(code, "gauge.save", file=str(path), format=format)
        arguments = ["convert", DATA / "small.ildg", path, "--format", format, "--force"]
        for message in saving, hmcctl(*arguments, status=1 if code == SYSTEM else 2, **options):
            assert str(path) in message and cause in message
        assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert daemon.call("measure.gauge") == measured


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "old").write_bytes(b"precious")
    return tmp_path / "folder"


@pytest.mark.parametrize("limit", [10, 200_000], ids=["header", "links"])
def test_file_size_limit(hmcd, folder, limit):
    def restrict(pid=0):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (limit, limit))

    daemon = hmcd.serve(ENSEMBLE, grid=(1, 1, 1, 2))
    for pid in daemon.ranks():
        restrict(pid)
    assert_cannot_write(daemon, folder, "File too large", preexec_fn=restrict)


def test_full_disk(daemon, folder):
    mount = ["mount", "-t", "tmpfs", "-o", "size=160k", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user may not mount a small tmpfs")
    try:
        (folder / "old").write_bytes(b"precious")
        assert_cannot_write(daemon, folder, "No space left")
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_read_only_folder(hmcd, folder):
    """Root ignores permissions, so the programs start from a thread that has given that up."""
    drop_from_bounding_set, dac_override = 24, 1

    def check():
        if os.geteuid() == 0 and ctypes.CDLL(None).prctl(drop_from_bounding_set, dac_override):
            pytest.skip("root cannot give up CAP_DAC_OVERRIDE here")
        daemon = hmcd.serve(ENSEMBLE, ranks=2)
        assert_cannot_write(daemon, folder, "Permission denied", INVALID_PARAMS)

    folder.chmod(0o555)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(check).result()
