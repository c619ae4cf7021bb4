"""hmcctl verify and hmcctl convert."""

import subprocess

import gauge_formats as formats
import nersc
import numpy as np
import pytest
from gauge_formats import WRITERS, WRITTEN, hmcctl
from harness import BIN, DATA, ENVIRONMENT

LINKS = formats.random_links([4, 2, 6, 8])
SMALL = DATA / "small.ildg"
# The time slices, planes or lines of these lattices exceed or do not divide a piece of 16384 sites.
AWKWARD = [[26, 22, 30, 2], [7, 9, 13, 23], [131, 127, 1, 2], [8192, 1, 1, 3], [1, 1, 1, 1]]


@pytest.mark.parametrize("order", "><", ids=["big", "little"])
@pytest.mark.parametrize("precision", [64, 32])
@pytest.mark.parametrize("format", WRITERS)
def test_every_format_converts_to_every_other(tmp_path, format, precision, order):
    (old := tmp_path / "misnamed.nersc").write_bytes(WRITERS[format](LINKS, precision, order))
    result = hmcctl("verify", old)
    assert (result["format"], result["precision"]) == (format, precision)
    accuracy = 1e-14 if precision == 64 else 1e-6
    assert result["plaquette"] == pytest.approx(nersc.plaquette(LINKS), abs=accuracy)
    for target, bits in WRITTEN:
        flags = [] if bits == precision or target in ("openqcd", "milc") else ["--precision", bits]
        converted = hmcctl("convert", old, new := tmp_path / f"new.{target}", "--force", *flags)
        assert converted["source"]["file_checksum"] == result["checksum"]
        assert converted["checksum"] == hmcctl("verify", new)["file_checksum"]
        assert converted["precision"] == bits
        links = formats.read(new)
        if bits <= precision:
            assert formats.stored(links, bits) == formats.stored(LINKS, bits)
        else:
            assert np.abs(links - LINKS).max() < 1e-6
            assert np.abs(np.linalg.det(links) - 1).max() < 1e-14


@pytest.mark.parametrize("lattice", AWKWARD, ids=str)
def test_awkward_lattices(tmp_path, lattice):
    links = formats.random_links(lattice)
    (old := tmp_path / "old").write_bytes(formats.milc_file(formats.with_boundary_signs(links), 64))
    if odd := any(extent % 2 for extent in lattice):
        assert "even" in hmcctl("convert", old, tmp_path / "new.openqcd", status=2)
    for target in ["ildg", "nersc"] if odd else ["openqcd", "ildg", "nersc"]:
        result = hmcctl("convert", old, old := tmp_path / f"new.{target}")
        assert np.array_equal(formats.read(old), links)
    assert result["plaquette"] == pytest.approx(nersc.plaquette(links), abs=1e-13)


@pytest.mark.parametrize("name", ["small.ildg", "small.f32.ildg", "small.openqcd"])
def test_reference_files_survive_a_round_trip(tmp_path, name):
    hmcctl("convert", DATA / name, tmp_path / "between", "--format", "nersc")
    hmcctl("convert", tmp_path / "between", tmp_path / name)
    assert formats.read(tmp_path / name).tobytes() == formats.read(DATA / name).tobytes()


def test_labels_stay_text_and_are_handed_on(tmp_path):
    first, second, third = (tmp_path / name for name in ("1.ildg", "2.ildg", "3.nersc"))
    name, lfn = "a<plaq>0.1</plaq>&\"b'", "lfn://<x>&amp;"
    hmcctl("convert", SMALL, first, "--ensemble", name, "--trajectory", 31, "--lfn", lfn)
    hmcctl("convert", first, second)
    hmcctl("convert", second, third)
    assert first.read_bytes() == second.read_bytes() and formats.read(first).size
    records = formats.read_lime(first.read_bytes())
    assert list(records) == formats.QIO_RECORDS
    assert records["ildg-data-lfn"].removesuffix(b"\0") == lfn.encode()
    header = nersc.read(third)[0]
    assert (header["ENSEMBLE_ID"], header["SEQUENCE_NUMBER"]) == (name, "31")

    hmcctl("convert", SMALL, third, "--force")
    header = nersc.read(third)[0]
    assert (header["ENSEMBLE_ID"], header["SEQUENCE_NUMBER"]) == ("quenched_iwasaki_b2.3", "200")


def test_mistakes_on_the_command_line(tmp_path):
    (tmp_path / "old.ildg").write_bytes(SMALL.read_bytes())
    (tmp_path / "alias.ildg").symlink_to("old.ildg")
    for cause, arguments in [
        ("No such file", "verify absent"),
        ("regular file", "verify ."),
        ("No such file", "convert old.ildg absent/new.ildg"),
        ("--format", "convert old.ildg new"),
        ("hirep", "convert old.ildg new --format hirep"),
        ("32 bits", "convert old.ildg new.milc --precision 64"),
        ("precision", "convert old.ildg new.ildg --precision 16"),
        ("64", "convert old.ildg new.openqcd --precision 32"),
        ("trajectory", "convert old.ildg new.ildg --trajectory -1"),
        ("old.ildg", "convert old.ildg ./old.ildg --force"),
        ("old.ildg", "convert alias.ildg old.ildg --force"),
    ]:
        assert cause in hmcctl(*arguments.split(), status=2, cwd=tmp_path), arguments
    assert sorted(path.name for path in tmp_path.iterdir()) == ["alias.ildg", "old.ildg"]
    assert (tmp_path / "old.ildg").read_bytes() == SMALL.read_bytes()


def test_verify_reports_in_words_where_mpi_and_cuda_cannot_start():
    broken = {**ENVIRONMENT, "OMPI_MCA_pml": "absent", "CUDA_VISIBLE_DEVICES": ""}
    shown = subprocess.check_output([BIN / "hmcctl", "verify", SMALL], env=broken, text=True)
    assert "0.62048641" in shown and "3561a41" in shown
