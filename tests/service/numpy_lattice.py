"""The lattice in plain NumPy, written from the formulas and sharing nothing with hmcd's kernels.

Arrays have the axes t, z, y, x and then those of a site. `Daemons` takes them to hmcd and back.
"""

import itertools

import numpy as np
from harness import request, without_timings

SITE_SHAPES = {"spinor": (4, 3), "matrix": (4, 3, 3), "tensor": (6, 3, 3)}
PLANES = list(itertools.combinations(range(4), 2))

PAULI = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
GAMMA = [np.kron([[0, -1j], [1j, 0]], pauli) for pauli in PAULI] + [np.kron(PAULI[0], np.eye(2))]
GAMMA5 = GAMMA[0] @ GAMMA[1] @ GAMMA[2] @ GAMMA[3]
SIGMA = np.array([0.5j * (GAMMA[m] @ GAMMA[n] - GAMMA[n] @ GAMMA[m]) for m, n in PLANES])


def gaussian(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def on_parity(field, parity):
    """Returns the field with zeros on the sites of the other parity."""
    if parity == "both":
        return field
    field = field.copy()
    field[np.indices(field.shape[:4]).sum(axis=0) % 2 == (parity == "even")] = 0
    return field


def stored(field, precision):
    return field.astype({32: np.complex64, 64: complex}[precision]).astype(complex)


def distance(result, expected):
    assert np.shape(result) == np.shape(expected)
    return np.linalg.norm(np.subtract(result, expected)) / np.linalg.norm(expected)


def pairs(value):
    """Converts complex numbers to the protocol's pairs."""
    return np.stack([np.real(value), np.imag(value)], axis=-1).tolist()


def from_pairs(value):
    return np.array(value) @ [1, 1j]


def dagger(m):
    return m.conj().swapaxes(-1, -2)


def ta(m):
    a = (m - dagger(m)) / 2
    return a - np.trace(a, axis1=-2, axis2=-1)[..., None, None] * np.eye(3) / 3


def shifted(field, mu, step):
    """Returns the field whose value at x is that of `field` at x + step mu."""
    return np.roll(field, -step, axis=3 - mu)


def path(links, *steps):
    """Multiplies the links from each site along steps (mu, +1 or -1)."""
    product = np.broadcast_to(np.eye(3), links[..., 0, :, :].shape)
    for mu, step in reversed(steps):
        link = links[..., mu, :, :]
        link = link if step > 0 else dagger(shifted(link, mu, -1))
        product = link @ shifted(product, mu, step)
    return product


def gauge_force(links, beta, c1):
    loops = np.zeros_like(links)
    for (mu, nu), side in itertools.product(itertools.permutations(range(4), 2), (1, -1)):
        f, b, u, d = (mu, 1), (mu, -1), (nu, side), (nu, -side)
        rectangles = [(f, f, u, b, b, d), (f, u, b, b, d, f), (f, u, u, b, d, d)]
        loops[..., mu, :, :] += (1 - 8 * c1) * path(links, f, u, b, d)
        loops[..., mu, :, :] += c1 * sum(path(links, *steps) for steps in rectangles)
    return -beta / 3 * ta(loops)


def force_norms(force):
    squares = (abs(force) ** 2).sum(axis=(-2, -1))
    return {
        "l1": abs(force).sum(axis=-2).max(),
        "l2": np.sqrt(squares.max()),
        "norm2": squares.sum(),
        "rms": np.sqrt(squares.mean()),
    }


def field_strength(links, mu, nu):
    turn = [(mu, 1), (nu, 1), (mu, -1), (nu, -1)]
    leaves = sum(path(links, *turn[first:], *turn[:first]) for first in range(4))
    return (leaves - dagger(leaves)) / 8


class Clover:
    """The Wilson-clover operator. `a` holds A as a 12x12 matrix on each site."""

    def __init__(self, links, mass, csw):
        strength = np.stack([field_strength(links, mu, nu) for mu, nu in PLANES], axis=4)
        sigma_f = np.einsum("pst,...pab->...satb", SIGMA, strength)
        self.a = (4 + mass) * np.eye(12) + csw * 0.5j * sigma_f.reshape(*links.shape[:4], 12, 12)
        self.a_inverse = np.linalg.inv(self.a)
        self.extents = links.shape[:4]
        self.links = links.copy()
        self.links[-1, :, :, :, 3] *= -1

    @staticmethod
    def times(blocks, psi):
        return (blocks @ psi.reshape(*psi.shape[:4], 12, 1)).reshape(psi.shape)

    def hop(self, psi):
        total = 0
        for mu, gamma in enumerate(GAMMA):
            link = self.links[..., mu, :, :]
            total += (np.eye(4) - gamma) @ shifted(psi, mu, 1) @ link.swapaxes(-1, -2)
            total += (np.eye(4) + gamma) @ shifted(psi @ link.conj(), mu, -1)
        return -total / 2

    def dirac(self, psi, dagger=False):
        if dagger:
            return GAMMA5 @ self.dirac(GAMMA5 @ psi)
        return self.times(self.a, psi) + self.hop(psi)

    def schur(self, even, dagger=False):
        if dagger:
            return GAMMA5 @ self.schur(GAMMA5 @ even)
        return self.times(self.a, even) - self.hop(self.times(self.a_inverse, self.hop(even)))

    def sigma_trace(self):
        inverse = self.a_inverse.reshape(*self.a.shape[:4], 4, 3, 4, 3)
        return np.einsum("pst,...tasb->...pab", SIGMA, inverse)


def schur_spectrum(operator, *fifth):
    """Returns the ends of the spectrum of the dense S^+ S. `fifth` is a Moebius quark's ls."""
    shape = (*operator.extents, *fifth, 4, 3)
    even = np.flatnonzero(on_parity(np.ones(shape), "even"))
    units = (np.eye(1, np.prod(shape), entry, complex).reshape(shape) for entry in even)
    columns = np.array([operator.schur(unit).ravel()[even] for unit in units])
    return np.linalg.svd(columns, compute_uv=False)[[-1, 0]] ** 2


class Daemons:
    """One ensemble on several process grids. All get every request, and must give the same bits."""

    def __init__(self, launcher, ensemble, grids, **options):
        self.extents = tuple(ensemble["lattice"][::-1])
        self.file = launcher.folder / "transfer.npy"
        started = [
            launcher.launch(ensemble, grid=grid, dir="run" + "".join(map(str, grid)), **options)
            for grid in grids
        ]
        self.all = [daemon.ready() for daemon in started]
        self.clients = [launcher.enter_context(daemon.connect()) for daemon in self.all]
        self.rng = np.random.default_rng(0)
        self.frozen_contents = None  # tests that never change a field set this, to read less

    def reset(self):
        """Frees all fields and discards any open trajectory, so that tests are independent."""
        self.rng, self.frozen_contents = np.random.default_rng(0), None
        if self.all[0].call("status")["open"]:
            self.call("md.end", decision="discard")
        for name in self.names():
            self.call("field.free", name=name)
        return self

    def replies(self, method, params):
        params = {key.rstrip("_"): value for key, value in params.items()}
        for client in self.clients:
            client.send(request(method, **params))
        return [client.receive() for client in self.clients]

    def call(self, method, **params):
        """Checks that all grids give the same result, and returns it."""
        replies = self.replies(method, params)
        assert all("result" in reply for reply in replies), replies
        first, *others = [self.comparable(reply["result"]) for reply in replies]
        assert all(other == first for other in others), (method, first, others)
        return replies[0]["result"]

    @classmethod
    def comparable(cls, result):
        if not isinstance(result, dict):
            return result
        return {k: cls.comparable(v) for k, v in without_timings(result).items() if k != "bytes"}

    def refusals(self, code, method, **params):
        """Returns each grid's message for a call that must fail with `code` and change no field."""
        before = self.frozen_contents or self.contents()
        replies = self.replies(method, params)
        assert all(reply.get("error", {}).get("code") == code for reply in replies), replies
        assert self.contents() == before, f"a refused {method} changed a field"
        return [reply["error"]["message"] for reply in replies]

    def names(self):
        return sorted(set(self.call("field.list")["fields"]) - {"links", "momentum"})

    def contents(self):
        """Returns the layout and a hash of every field, including `links` and `momentum`."""
        listed = self.call("field.list")["fields"]
        return {name: (listed[name], hash(self.get(name).tobytes())) for name in listed}

    def describe(self, name):
        field = self.call("field.list")["fields"][name]
        return field["kind"], field["parity"], field["precision"]

    def get(self, name):
        files = [daemon.dir.with_suffix(".npy") for daemon in self.all]
        for client, file in zip(self.clients, files):
            client.send(request("field.save", name=name, file=str(file)))
        replies = [client.receive() for client in self.clients]
        assert all("result" in reply for reply in replies), replies
        assert len({file.read_bytes() for file in files}) == 1, f"{name} depends on the grid"
        return np.load(files[0])

    def put(self, name, array, **params):
        np.save(self.file, array)
        return self.call("field.load", name=name, file=str(self.file), **params)

    def noise(self, kind="spinor", site=None):
        return gaussian(self.rng, *self.extents, *(site or SITE_SHAPES[kind]))

    def random(self, name, kind="spinor", parity="both", precision=64, site=None):
        """Creates a random field and returns its values. `site` replaces the kind's axes."""
        array = stored(on_parity(self.noise(kind, site), parity), precision)
        self.put(name, array, kind=kind, parity=parity, precision=precision)
        return array
