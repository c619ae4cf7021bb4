"""Gauge files in NumPy, sharing nothing with hmcd. Links have axes t, z, y, x, mu, row, column."""

import json
import struct
import zlib
from xml.etree import ElementTree

import nersc
import numpy as np
from harness import run_program

LIME_HEADER, LIME_MAGIC = struct.Struct(">IHHQ128s"), 0x456789AB
QIO_RECORDS = """scidac-private-file-xml scidac-file-xml scidac-private-record-xml scidac-record-xml
    ildg-format ildg-data-lfn ildg-binary-data scidac-checksum""".split()
WRITTEN = [("nersc", 64), ("nersc", 32), ("ildg", 64), ("ildg", 32), ("openqcd", 64)]
WRITTEN += [("milc", 32)]


def hmcctl(*arguments, status=0, **options):
    """Returns the result, or the message of a command that must exit with `status`."""
    done = run_program("hmcctl", *arguments, "--json", errors="replace", **options)
    assert done.returncode == status, done.stderr + done.stdout
    return done.stderr if status else json.loads(done.stdout)


def random_links(lattice, seed=1):
    """Returns links so close to 1 that misplacing some changes the plaquette."""
    noise = np.random.default_rng(seed).normal(0, 0.2, (2, *lattice[::-1], 4, 6)).view(complex)
    first, second = noise[0] + [1, 0, 0], noise[1] + [0, 1, 0]
    first /= np.linalg.norm(first, axis=-1, keepdims=True)
    second -= first * (first.conj() * second).sum(axis=-1, keepdims=True)
    second /= np.linalg.norm(second, axis=-1, keepdims=True)
    return np.stack([first, second, np.cross(first, second).conj()], axis=-2)


def scaled(links, where, factor):
    links = links.copy()
    links[where] *= factor
    return links


def with_boundary_signs(links):
    return scaled(links, np.s_[-1, :, :, :, 3], -1)


def extents(links):
    return list(links.shape[3::-1])


def stored(links, precision=64, order=">", rows=3):
    return links[..., :rows, :].astype(f"{order}c{precision // 4}").tobytes()


def rotated_sums(words):
    words, index = np.array(words, np.uint64), np.arange(len(words), dtype=np.uint64)
    shifted = [words << index % period for period in (29, 31)]
    return [int(np.bitwise_xor.reduce(wide | wide >> 32)) % 2**32 for wide in shifted]


def scidac_sums(payload, links):
    size = len(payload) // np.prod(extents(links))
    return rotated_sums([zlib.crc32(payload[i : i + size]) for i in range(0, len(payload), size)])


def nersc_file(links, precision=64, order=">", rows=3, plaquette=None, **changes):
    """`changes` are header keys; None leaves one out."""
    payload = stored(links, precision, order, rows)
    header = {
        "DATATYPE": "4D_SU3_GAUGE" + "_3x3" * (rows == 3),
        **{f"DIMENSION_{axis}": extent for axis, extent in enumerate(extents(links), 1)},
        "CHECKSUM": f"{np.frombuffer(payload, order + 'u4').sum(dtype=np.uint32):x}",
        "PLAQUETTE": plaquette or nersc.plaquette(links),
        "FLOATING_POINT": f"IEEE{precision}{'BIG' if order == '>' else 'LITTLE'}",
        **changes,
    }
    lines = "".join(f"{key} = {value}\n" for key, value in header.items() if value is not None)
    return f"BEGIN_HEADER\n{lines}END_HEADER\n".encode() + payload


def xml(root, **children):
    body = "".join(f"<{name}>{value}</{name}>" for name, value in children.items())
    return f'<?xml version="1.0" encoding="UTF-8"?><{root}>{body}</{root}>'.encode()


def qio_records(links, precision=64, order=">", rows=3, plaquette=None):
    payload, lattice = stored(links, precision, order, rows), extents(links)
    suma, sumb = scidac_sums(payload, links)
    layout = {"field": "su3gauge", **({"rows": 2} if rows == 2 else {}), "precision": precision}
    contents = [
        xml("scidacFile", spacetime=4, dims=" ".join(map(str, lattice)), volfmt=0),
        b"A title that is no XML",
        xml("scidacRecord", precision="FD"[precision == 64], colors=3, datacount=4),
        xml("usqcdInfo", version=1.0, plaq=plaquette or nersc.plaquette(links)),
        xml("ildgFormat", **layout, **dict(zip(["lx", "ly", "lz", "lt"], lattice))),
        b"lfn://made/by/numpy",
        payload,
        xml("scidacChecksum", version=1.0, suma=f"{suma:x}", sumb=f"{sumb:x}"),
    ]
    return dict(zip(QIO_RECORDS, contents))


def lime(records, flags=0xC000):
    """`records` maps types to contents; None leaves one out."""
    return b"".join(
        LIME_HEADER.pack(LIME_MAGIC, 1, flags, len(content), name.encode())
        + content
        + bytes(-len(content) % 8)
        for name, content in records.items()
        if content is not None
    )


def ildg_file(links, *layout, **options):
    return lime(qio_records(links, *layout, **options))


def scidac_file(links, *layout, **options):
    records = qio_records(links, *layout, **options)
    del records["ildg-format"], records["ildg-data-lfn"]
    return lime({name.replace("ildg", "scidac"): content for name, content in records.items()})


def milc_file(links, precision=32, order="<", plaquette=None):
    payload = stored(links, precision, order)
    sums = rotated_sums(np.frombuffer(payload, order + "u4"))
    return struct.pack(order + "5i64si2I", 20103, *extents(links), b"today", 0, *sums) + payload


def openqcd_order(shape):
    """Returns the index of each of the file's matrices in the usual order of links."""
    numbers = np.arange(4 * np.prod(shape)).reshape(*shape, 4)
    eight = [np.roll(numbers[..., mu], back, 3 - mu) for mu in (3, 0, 1, 2) for back in (0, 1)]
    by_txyz = np.stack(eight, axis=-1).transpose(0, 3, 2, 1, 4)
    return by_txyz[np.indices(by_txyz.shape[:4]).sum(axis=0) % 2 == 1].ravel()


def openqcd_file(links, precision=64, order="<", plaquette=None):
    x, y, z, t = extents(links)
    header = struct.pack(order + "4id", t, x, y, z, 3 * (plaquette or nersc.plaquette(links)))
    matrices = links.reshape(-1, 3, 3)[openqcd_order(links.shape[:4])]
    return header + stored(matrices, precision, order)


WRITERS = {
    "nersc": nersc_file,
    "ildg": ildg_file,
    "scidac": scidac_file,
    "milc": milc_file,
    "openqcd": openqcd_file,
}


def read_lime(content):
    """Returns the records by type. Messages must open and close in turn, and padding be zero."""
    records, start, inside = {}, 0, False
    while start < len(content):
        magic, version, flags, length, name = LIME_HEADER.unpack_from(content, start)
        assert (magic, version, flags & ~0x4000) == (LIME_MAGIC, 1, 0 if inside else 0x8000)
        inside, end = not flags & 0x4000, start + LIME_HEADER.size + length
        records[name.rstrip(b"\0").decode()] = content[end - length : end]
        start = end + -length % 8
        assert content[end:start] == bytes(-length % 8)
    assert start == len(content) and not inside
    return records


def read_xml(record):
    """Returns the text of each element of a record, by its name without the namespace."""
    root = ElementTree.fromstring(record.removesuffix(b"\0"))
    return {element.tag.split("}")[-1]: element.text or "" for element in root.iter()}


def read_nersc(path):
    header, links = nersc.read(path)
    assert abs(float(header["LINK_TRACE"]) - nersc.link_trace(links)) < 1e-6
    return links, float(header["PLAQUETTE"])


def read_ildg(path):
    records = read_lime(path.read_bytes())
    file, _, record, info, layout, sums = (
        read_xml(records[name]) for name in QIO_RECORDS if "data" not in name
    )
    lattice, size = [int(layout["l" + axis]) for axis in "xyzt"], int(layout["precision"]) // 4
    assert layout["field"] == "su3gauge" and list(map(int, file["dims"].split())) == lattice
    assert record["precision"] == {8: "F", 16: "D"}[size] and record["datacount"] == "4"
    assert int(record["typesize"]) == 9 * size and file["volfmt"] == "0"
    payload = records["ildg-binary-data"]
    links = np.frombuffer(payload, f">c{size}").astype(complex).reshape(*lattice[::-1], 4, 3, 3)
    assert scidac_sums(payload, links) == [int(sums[name], 16) for name in ("suma", "sumb")]
    assert abs(float(info["linktr"]) - nersc.link_trace(links)) < 1e-6
    return links, float(info["plaq"])


def read_openqcd(path):
    content = path.read_bytes()
    t, x, y, z, trace = struct.unpack_from("<4id", content)
    matrices = np.frombuffer(content, "<c16", offset=24).reshape(4 * t * z * y * x, 3, 3)
    return matrices[openqcd_order((t, z, y, x)).argsort()].reshape(t, z, y, x, 4, 3, 3), trace / 3


def read_milc(path):
    content = path.read_bytes()
    magic, *lattice, date, order, sum29, sum31 = struct.unpack_from("<5i64si2I", content)
    assert (magic, order, date[-1]) == (20103, 0, 0)
    assert list(rotated_sums(np.frombuffer(content, "<u4", offset=96))) == [sum29, sum31]
    return np.frombuffer(content, "<c8", offset=96).astype(complex).reshape(*lattice[::-1], 4, 3, 3)


def read(path):
    """Returns the links of a file whose ending is its format, and checks its header."""
    if path.suffix == ".milc":
        return read_milc(path)
    readers = {".nersc": read_nersc, ".ildg": read_ildg, ".openqcd": read_openqcd}
    links, plaquette = readers[path.suffix](path)
    # openQCD compares the plaquette to rounding when it imports a file.
    assert abs(plaquette - nersc.plaquette(links)) < (1e-14 if path.suffix == ".openqcd" else 1e-6)
    return links
