"""Gauge files with the quirks of other programs must all be read."""

import re

import gauge_formats as formats
import nersc
import pytest
from gauge_formats import hmcctl, lime, nersc_file, xml

LINKS = formats.random_links([4, 2, 6, 8])
PLAQUETTE = nersc.plaquette(LINKS)
QIO = formats.qio_records(LINKS)
FILE, _, RECORD, INFO, FORMAT, LFN, DATA, SUMS = QIO
GRID = xml("FieldMetaData", dimension="<elem>4</elem><elem>2</elem><elem>6</elem><elem>8</elem>")
GRID = GRID.replace(b"</dimension>", b"</dimension><plaquette>0</plaquette>")
XLF = xml("xlf-info", plaquette=PLAQUETTE, **{"2kappamu": 0.1})
MILC_KEYS = {"checksums": '"0 0"', "nx": 4, "MILC_INFO": "begin\nMILC_INFO = end"}
PHASES = {FORMAT: QIO[FORMAT].replace(b"su3gauge", b"u1phase"), DATA: bytes(384 * 4 * 8)}


def qio(name, content):
    return lime({**QIO, name: content})


def only(*names):
    return lime({name: QIO[name] for name in names})


def nersc_text(change):
    text, end, payload = nersc_file(LINKS).partition(b"END_HEADER\n")
    return change(text + end) + payload


# These files state a plaquette and have a checksum, and both must be found.
COMPLETE = {
    "nersc_bom": nersc_text(lambda text: b"\xef\xbb\xbf" + text),
    "nersc_crlf": nersc_text(lambda text: text.replace(b"\n", b"\r\n")),
    "nersc_lower_case": nersc_text(bytes.lower),
    "nersc_blank_lines": nersc_text(lambda text: b"\n" + text.replace(b"\n", b" \n\n")[:-1]),
    "nersc_tabs": nersc_text(lambda text: text.replace(b" = ", b"\t=")),
    "nersc_0x": nersc_text(lambda text: text.replace(b"CHECKSUM = ", b"CHECKSUM = 0x")),
    "nersc_other_keys": nersc_file(LINKS, BOUNDARY_4="ANTIPERIODIC", A="", B="é=" * 9000),
    "nersc_two_rows": nersc_file(LINKS, 64, "<", 2),
    "nersc_unnamed_big": nersc_file(LINKS, 32, ">", FLOATING_POINT="IEEE32"),
    "nersc_unnamed_little": nersc_file(LINKS, 64, "<", FLOATING_POINT="IEEE64"),
    "nersc_by_milc": nersc_file(LINKS, 32, ">", 2, FLOATING_POINT=None, **MILC_KEYS),
    "qio_final_nul": lime({name: QIO[name] + b"\0" * (name != DATA) for name in QIO}),
    "qio_raw_info": qio(INFO, xml("usqcdInfo", plaq=f" {PLAQUETTE:e}", info="a < b & c")),
    "glu": lime({**QIO, FILE: QIO[FILE].replace(b"</scidacF", b"</ScidacF")}, flags=0x8000),
    "simulateqcd": lime({**QIO, FORMAT: None, RECORD: xml("scidacRecord", precision="IEEE64BIG")}),
    "tmlqcd_text": lime({"xlf-info": b"\n plaquette = %e\n" % PLAQUETTE})
    + only(FORMAT, DATA, SUMS, LFN),
    "tmlqcd_xml": lime({"xlf-info": XLF}) + only(FORMAT, DATA, SUMS),
    "ildg_two_rows": formats.ildg_file(LINKS, rows=2),
    "ildg_phases_first": lime(PHASES) + lime(QIO),
    "ildg_phases_last": lime(QIO) + lime(PHASES),
    "second_field": lime(QIO) + formats.ildg_file(formats.random_links([4, 2, 6, 8], seed=2)),
    "unknown_records": lime({"a": b"", "b": b"<\xff" * 99999, **QIO, "ildg-update": b"<<"}),
    "xml_bom": qio(FORMAT, b"\xef\xbb\xbf" + QIO[FORMAT]),
    "xml_blanks": qio(FORMAT, b"\n " + QIO[FORMAT].replace(b">", b">\r\n ") + b" " * 99),
    "xml_prefix": qio(FORMAT, re.sub(rb"<(/?)\b", rb"<\1i:", QIO[FORMAT])),
    "xml_comment": qio(FORMAT, QIO[FORMAT].replace(b"<lx>", b"<!-- <lx>9</lx> --><lx>")),
    "xml_unclosed": qio(SUMS, QIO[SUMS].removesuffix(b"</scidacChecksum>")),
    "xml_no_slashes": lime({**QIO, FILE: None, SUMS: QIO[SUMS].replace(b"</", b"<")}),
    "xml_misspelt_ends": lime({**QIO, FILE: None, FORMAT: QIO[FORMAT].replace(b"</l", b"</L")}),
    "precision_as_a_word": qio(FORMAT, QIO[FORMAT].replace(b">64<", b">double<")),
    "xlf_prose": lime({"xlf-info": b"action = plaquette 1x1\nplaquette = %e" % PLAQUETTE})
    + only(FORMAT, DATA, SUMS),
    "xml_unneeded": lime({**QIO, FILE: b"<a><b></a>", RECORD: b"\xff&<"}),
}
WITHOUT_PLAQUETTE = {
    "nersc_minimal": nersc_file(LINKS, PLAQUETTE=None),
    "grid_scidac": lime({"grid-format": GRID}) + only(RECORD, DATA, SUMS),
    "chroma": qio(INFO, xml("Params", plaquette=1.7, plaq=1.7)),
    "qio_no_number": qio(INFO, xml("usqcdInfo", plaq="missing", linktr="")),
    "qio_zero": qio(INFO, xml("usqcdInfo", plaq=0, linktr=0)),
    "xml_garbage": qio(INFO, b"<usqcdInfo><<\xff"),
}
MILC = formats.milc_file(LINKS)
WITHOUT_CHECKSUM = {
    "nersc": nersc_file(LINKS, CHECKSUM=None),
    "ildg": only(FORMAT, DATA, LFN),
    "ildg_checksum_of_next_field": only(FORMAT, DATA) + lime({**PHASES, SUMS: QIO[SUMS]}),
    "scidac_zeros": qio(SUMS, xml("scidacChecksum", suma=0, sumb=0)),
    "unreadable": qio(SUMS, b"\xff<<"),
    "milc": MILC[:88] + bytes(8) + MILC[96:],
}


def verify(folder, content):
    (folder / "file").write_bytes(content)
    result = hmcctl("verify", folder / "file")
    assert result["plaquette"] == pytest.approx(PLAQUETTE, abs=1e-7)
    return result


@pytest.mark.parametrize("name", COMPLETE)
def test_checksum_and_plaquette_are_found(tmp_path, name):
    result = verify(tmp_path, COMPLETE[name])
    assert result["verified"] and result["stated_plaquette"] == pytest.approx(PLAQUETTE, abs=1e-6)


@pytest.mark.parametrize("name", WITHOUT_PLAQUETTE)
def test_no_plaquette_is_stated(tmp_path, name):
    result = verify(tmp_path, WITHOUT_PLAQUETTE[name])
    assert result["verified"] and result["stated_plaquette"] is None


@pytest.mark.parametrize("name", WITHOUT_CHECKSUM)
def test_a_file_without_a_checksum_is_unverified(tmp_path, name):
    result = verify(tmp_path, WITHOUT_CHECKSUM[name])
    assert not result["verified"] and "checksum" in " ".join(result["notes"])
