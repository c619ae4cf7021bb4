"""A NERSC reader in NumPy that shares nothing with hmcd's."""

import numpy as np

FLOATS = {"IEEE64BIG": ">f8", "IEEE32BIG": ">f4", "IEEE64LITTLE": "<f8"}
ROWS = {"4D_SU3_GAUGE_3x3": 3, "4D_SU3_GAUGE": 2}


def read(path):
    """Returns the header, and the links with axes t, z, y, x, mu, row, column."""
    text, payload = path.read_bytes().split(b"END_HEADER\n", 1)
    pairs = (line.split("=", 1) for line in text.decode().splitlines()[1:])
    header = {key.strip(): value.strip() for key, value in pairs}
    floats = FLOATS[header["FLOATING_POINT"]]
    words = np.frombuffer(payload, floats[0] + "u4")
    assert int(words.sum(dtype=np.uint64)) % 2**32 == int(header["CHECKSUM"], 16)

    extents = [int(header[f"DIMENSION_{axis}"]) for axis in (4, 3, 2, 1)]
    links = np.frombuffer(payload, floats).astype(float).view(complex)
    links = links.reshape(*extents, 4, ROWS[header["DATATYPE"]], 3)
    if links.shape[-2] == 2:
        third = np.cross(links[..., 0, :], links[..., 1, :]).conj()
        links = np.concatenate([links, third[..., None, :]], axis=-2)
    return header, links


def link_trace(links):
    return np.trace(links, axis1=-2, axis2=-1).real.mean() / 3


def plaquette(links):
    def two_steps(mu, nu):
        return links[..., mu, :, :] @ np.roll(links[..., nu, :, :], -1, axis=3 - mu)

    planes = [(mu, nu) for mu in range(4) for nu in range(mu)]
    return 3 * np.mean([(two_steps(mu, nu) * two_steps(nu, mu).conj()).real for mu, nu in planes])
