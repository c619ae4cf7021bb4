"""Files as they are found in public: without a lattice, with placeholders, in other layouts."""

import shutil
import struct

import gauge_formats as formats
import nersc
import numpy as np
import pytest
from gauge_formats import hmcctl, lime, nersc_file
from harness import DATA, INVALID_PARAMS, quenched

INPUTS = DATA / "public-layouts"
TINY = nersc.read(DATA / "tiny.3x3.nersc")[1]
# These links are thermalised, and have four different extents.
LINKS = nersc.read(DATA / "uneven.2row.nersc")[1]
NEAR_ONE = formats.random_links(formats.extents(LINKS))
COLD = np.broadcast_to(np.eye(3, dtype=complex), LINKS.shape)


def random_field():
    rows = np.linalg.qr(np.random.default_rng(1).normal(size=(*LINKS.shape[:-1], 6)).view(complex))[
        0
    ]
    return np.concatenate(
        [rows[..., :2, :], np.cross(rows[..., 0, :], rows[..., 1, :]).conj()[..., None, :]], axis=-2
    )


FIELDS = {"thermalised": LINKS, "near_one": NEAR_ONE, "cold": COLD, "random": random_field()}


def ddalphaamg_file(links, plaquette=None):
    header = struct.pack("<4id", *links.shape[:4], 3 * (plaquette or nersc.plaquette(links)))
    return header + formats.stored(links[..., ::-1, :, :], order="<")


def hirep_file(links, colours=3):
    x, y, z, t = formats.extents(links)
    header = struct.pack(">5id", colours, t, x, y, z, nersc.plaquette(links))
    by_txyz = links.transpose(0, 3, 2, 1, 4, 5, 6)[..., [3, 0, 1, 2], :colours, :colours]
    return header + formats.stored(by_txyz)


@pytest.fixture(scope="module")
def daemon(module_hmcd):
    return module_hmcd.serve(quenched(lattice=formats.extents(LINKS)), grid=(2, 1, 1, 2))


def read_both_ways(daemon, folder, content, *flags, **params):
    """Returns the result and the links, on which the daemon and hmcctl must agree."""
    (given := folder / "given").write_bytes(content)
    result = daemon.call("gauge.load", file=str(given), into="u", **params)
    daemon.call("gauge.save", file=str(folder / "saved.nersc"), gauge="u")
    source = hmcctl("convert", given, folder / "converted.nersc", "--force", *flags)["source"]
    links = formats.read(folder / "saved.nersc")
    assert np.array_equal(links, formats.read(folder / "converted.nersc"))
    assert (source["format"], source["notes"]) == (result["format"], result["notes"])
    return result, links


def refusals(daemon, folder, content, *flags, **params):
    (given := folder / "given").write_bytes(content)
    return [
        daemon.refusal(INVALID_PARAMS, "gauge.load", file=str(given), into="u", **params),
        hmcctl("verify", given, *flags, status=2),
    ]


@pytest.mark.parametrize(
    ("name", "verified", "note"),
    [
        ("bare.lime", False, "2x2x2x4 was assumed"),
        ("bare-checksum.lime", True, "2x2x2x4 was assumed"),
        ("placeholders.nersc", False, "placeholder"),
        ("zero-trace.nersc", True, "placeholder"),
        ("newline.nersc", True, "newline"),
        ("site-order.cnfg", False, "no checksum"),
        ("colours-first.cnfg", False, "no checksum"),
    ],
)
def test_samples_that_load(hmcd, name, verified, note):
    result = hmcctl("convert", INPUTS / name, hmcd.folder / "new.nersc", "--lattice", "2,2,2,4")
    assert result["source"]["verified"] == verified and note in " ".join(result["source"]["notes"])
    assert np.array_equal(formats.read(hmcd.folder / "new.nersc"), TINY)
    shutil.copy(INPUTS / name, hmcd.folder / "start")
    run = hmcd.run(quenched(lattice=[2, 2, 2, 4], start={"file": "start"}), 0)
    assert note in run.log and run.checkpoint["plaquette"] == pytest.approx(
        0.549173328147, abs=1e-12
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bare.lime", "--lattice"),
        ("two-colours.nersc", "size and checksum fit 2 x 2 matrices"),
        ("spinor.lime", "no gauge field"),
        ("pointer.nersc", "pointer, and the data were not fetched"),
    ],
)
def test_samples_that_are_refused(name, cause):
    assert cause in hmcctl("verify", INPUTS / name, status=2)


def test_a_cut_file_is_not_taken_for_two_colours(tmp_path):
    content = nersc_file(TINY)
    (tmp_path / "cut").write_bytes(content[: len(content) - TINY.nbytes * 5 // 9])
    assert "truncated" in hmcctl("verify", tmp_path / "cut", status=2)
    (tmp_path / "su2").write_bytes(hirep_file(TINY, colours=2))
    assert "2 colours" in hmcctl("verify", tmp_path / "su2", status=2)


def test_a_true_checksum_of_zero_is_verified(tmp_path):
    content = nersc_file(np.broadcast_to(np.eye(3, dtype=complex), (4, 4, 8, 8, 4, 3, 3)))
    (tmp_path / "cold").write_bytes(content)
    assert b"CHECKSUM = 0\n" in content and hmcctl("verify", tmp_path / "cold")["verified"]


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize(
    ("format", "write"),
    [("ddalphaamg", ddalphaamg_file), ("hirep", hirep_file), ("openqcd", formats.openqcd_file)],
)
def test_each_order_gives_the_links(daemon, tmp_path, format, write, field):
    flags = ["--lattice", ",".join(map(str, formats.extents(LINKS)))] * (field == "cold")
    result, links = read_both_ways(daemon, tmp_path, write(FIELDS[field]), *flags)
    assert result["format"] == format and np.array_equal(links, FIELDS[field])


def test_the_override_keeps_the_right_order(daemon, tmp_path):
    content = ddalphaamg_file(LINKS, plaquette=0.125)
    links = read_both_ways(daemon, tmp_path, content, "--ignore-plaquette", ignore_plaquette=True)[
        1
    ]
    assert np.array_equal(links, LINKS)


@pytest.mark.parametrize("override", [False, True])
@pytest.mark.parametrize("axes", [(0, 3, 2, 1), (0, 1, 3, 2)], ids=["reversed", "swapped"])
@pytest.mark.parametrize("write", [nersc_file, formats.openqcd_file])
def test_links_out_of_order_have_no_override(daemon, tmp_path, write, axes, override):
    content = write(
        LINKS.transpose(*axes, 4, 5, 6).reshape(LINKS.shape), plaquette=nersc.plaquette(LINKS)
    )
    flags = ["--ignore-plaquette"] * override
    for message in refusals(daemon, tmp_path, content, *flags, ignore_plaquette=override):
        assert "out of order" in message and "ignore" not in message.replace(str(tmp_path), "")


@pytest.mark.parametrize("field", FIELDS)
def test_a_lattice_is_assumed_if_it_fits(daemon, tmp_path, field):
    content = lime({"ildg-binary-data": formats.stored(FIELDS[field])})
    flags = ["--lattice", ",".join(map(str, formats.extents(LINKS)))]
    assert np.array_equal(read_both_ways(daemon, tmp_path, content, *flags)[1], FIELDS[field])


def test_a_wrong_lattice_is_not_assumed(daemon, tmp_path):
    flags = ["--lattice", ",".join(map(str, formats.extents(LINKS)))]
    turned = LINKS.transpose(3, 2, 1, 0, 4, 5, 6)[..., ::-1, :, :]
    for links, cause in [
        (turned, "out of order"),
        (TINY, "do not fit the lattice"),
        (LINKS[::2], "do not fit the lattice"),
    ]:
        content = lime({"ildg-binary-data": formats.stored(links)})
        assert all(cause in message for message in refusals(daemon, tmp_path, content, *flags))
    assert "differs" in hmcctl("verify", DATA / "small.ildg", "--lattice", "4,4,8,4", status=2)


@pytest.mark.parametrize("signs", [False, True])
@pytest.mark.parametrize("field", FIELDS)
def test_two_rows_with_and_without_boundary_signs(daemon, tmp_path, field, signs):
    stored = formats.with_boundary_signs(FIELDS[field]) if signs else FIELDS[field]
    # Only a stated plaquette tells one random field from another.
    for stated in [{}] if field == "random" else [{}, {"PLAQUETTE": None}]:
        result, links = read_both_ways(daemon, tmp_path, nersc_file(stored, rows=2, **stated))
        assert result["boundary_signs_removed"] == signs
        assert np.abs(links - FIELDS[field]).max() < 1e-14


@pytest.mark.parametrize(("mu", "at"), [(3, 0), (0, -1), (1, 0), (2, -1)])
def test_two_rows_with_signs_elsewhere_are_refused(daemon, tmp_path, mu, at):
    stored = LINKS.copy()
    np.moveaxis(stored, 3 - mu, 0)[at, ..., mu, :, :] *= -1
    for message in refusals(daemon, tmp_path, nersc_file(stored, rows=2, PLAQUETTE=None)):
        assert f"along {'xyzt'[mu]} hold boundary signs" in message


@pytest.mark.parametrize(
    ("write", "at"), [(ddalphaamg_file, 16), (formats.openqcd_file, 16), (hirep_file, 20)]
)
def test_a_placeholder_in_a_format_without_a_checksum(daemon, tmp_path, write, at):
    def without_plaquette(links):
        content = write(links)
        return content[:at] + bytes(8) + content[at + 8 :]

    result, links = read_both_ways(daemon, tmp_path, without_plaquette(LINKS))
    assert np.array_equal(links, LINKS) and "placeholder" in str(result["notes"])
    for message in refusals(daemon, tmp_path, without_plaquette(FIELDS["random"])):
        assert "may be out of order" in message


def test_a_note_says_when_nothing_confirms_the_order(daemon, tmp_path):
    for field in ("random", "thermalised"):
        result = read_both_ways(daemon, tmp_path, nersc_file(FIELDS[field], PLAQUETTE=None))[0]
        assert ("nothing confirms" in str(result["notes"])) == (field == "random")


def test_signs_in_two_rows_of_the_smallest_lattice(tmp_path):
    content = nersc_file(formats.with_boundary_signs(TINY), 32, rows=2, PLAQUETTE=None)
    (tmp_path / "file").write_bytes(content)
    assert hmcctl("verify", tmp_path / "file")["plaquette"] == pytest.approx(0.549173328, abs=1e-6)


def test_a_32_bit_header_states_the_means_of_the_rounded_links(daemon, tmp_path):
    read_both_ways(daemon, tmp_path, nersc_file(LINKS))
    daemon.call("gauge.save", file=str(tmp_path / "1.nersc"), gauge="u", precision=32)
    hmcctl("convert", tmp_path / "given", tmp_path / "2.nersc", "--precision", 32)
    hmcctl("convert", DATA / "small.2row.f32.nersc", tmp_path / "3.nersc")
    for number in (1, 2, 3):
        header, links = nersc.read(tmp_path / f"{number}.nersc")
        assert float(header["PLAQUETTE"]) == pytest.approx(nersc.plaquette(links), abs=1e-14)
        assert float(header["LINK_TRACE"]) == pytest.approx(nersc.link_trace(links), abs=1e-14)
