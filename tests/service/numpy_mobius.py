"""Moebius quarks and EOFA in plain NumPy, written from the formulas alone.

A five-dimensional spinor has the axes t, z, y, x, s, spin, colour. What acts within a site is a
`block`: a dense real matrix over s and spin, with spin running fastest.
"""

import copy

import numpy as np
from numpy_lattice import GAMMA5, Clover

PROJECTOR = {sign: (np.eye(4) + sign * GAMMA5.real) / 2 for sign in (1, -1)}


def mobius(ls, **changes):
    """Returns a quark for the protocol. Its b - c is not 1, so that the two cannot be confused."""
    return {"kind": "mobius", "ls": ls, "mass": 0.13, "m5": 1.7, "b": 1.6, "c": 0.35, **changes}


def random_5d(daemons, name, ls, parity="both", precision=64):
    """Creates a random five-dimensional spinor, and returns what it holds."""
    return daemons.random(name, "spinor", parity, precision, site=(ls, 4, 3))


def times(block, psi):
    """Applies `block` to each site and colour of psi."""
    rows = np.moveaxis(psi, -1, 4)
    flat = rows.reshape(-1, len(block))
    product = flat.real.copy() @ block.T + 1j * (flat.imag.copy() @ block.T)
    return np.moveaxis(product.reshape(rows.shape), 4, -1)


class Blocks:
    """The blocks of one quark. A `sign` is 1 or -1."""

    def __init__(self, ls, mass, m5, b=1, c=0, m1=None, m2=1, **_):
        self.ls, self.mass, self.m5, self.b, self.c = ls, mass, m5, b, c
        self.m1, self.m2 = mass if m1 is None else m1, m2
        self.one = np.eye(4 * ls)
        self.gamma5_r = np.kron(np.eye(ls)[::-1], GAMMA5.real)
        self.r = np.float64(c / b) ** ls
        self.k = (b + c) * (m2 - self.m1) / ((1 + self.m1 * self.r) * (1 + m2 * self.r))
        omega = (-c / b) ** np.arange(ls) / b
        self.omega = {-1: omega, 1: omega[::-1]}

    def l_block(self, mass):
        below = np.eye(self.ls, k=-1)
        below[0, -1] = -mass
        return np.kron(below, PROJECTOR[1]) + np.kron(below.T, PROJECTOR[-1])

    def b_block(self, mass):
        return self.b * self.one + self.c * self.l_block(mass)

    def delta(self, sign):
        """Returns Delta P of that sign."""
        return self.k * np.kron(np.outer(self.omega[sign], self.omega[sign]), PROJECTOR[sign])

    def t_block(self, sign=1, shift=0):
        """Returns T with its rank-one term, as defined by H + shift Delta P = gamma5 R D B^-1."""
        b = self.b_block(self.mass)
        t = (4 - self.m5) * b + self.one - self.l_block(self.mass)
        return t + shift * self.gamma5_r @ self.delta(sign) @ b if shift else t

    def rank_one(self, sign):
        """Returns what a shift of 1 adds to T, in closed form."""
        u = sign * self.k * (1 + self.mass * self.r) * self.omega[-sign]
        return np.kron(np.outer(u, np.eye(self.ls)[-1 if sign > 0 else 0]), PROJECTOR[sign])

    def singular_shift(self, sign):
        """Returns the shift at which the Sherman-Morrison denominator vanishes."""
        return -2 / np.trace(np.linalg.solve(self.t_block(), self.rank_one(sign)))

    def h_block(self, mass):
        """Returns H without its hopping term."""
        quotient = (self.one - self.l_block(mass)) @ np.linalg.inv(self.b_block(mass))
        return self.gamma5_r @ ((4 - self.m5) * self.one + quotient)


class Mobius(Blocks):
    """The operators on a gauge field. With a `shift`, D and S are those of EOFA."""

    def __init__(self, links, sign=1, shift=0, **quark):
        super().__init__(**quark)
        self.extents = links.shape[:4]
        self.wilson = Clover(links, 0, 0)
        self.slices = copy.copy(self.wilson)
        self.slices.links = self.wilson.links[:, :, :, :, None]
        self.t = self.t_block(sign, shift)

    def hop_b(self, psi, dagger):
        b = self.b_block(self.mass)
        if dagger:
            return times(b.T, GAMMA5 @ self.slices.hop(GAMMA5 @ psi))
        return self.slices.hop(times(b, psi))

    def dirac(self, psi, dagger=False):
        return times(self.t.T if dagger else self.t, psi) + self.hop_b(psi, dagger)

    def schur(self, even, dagger=False):
        t = self.t.T if dagger else self.t
        odd = times(np.linalg.inv(t), self.hop_b(even, dagger))
        return times(t, even) - self.hop_b(odd, dagger)

    def dense(self, block, left, right):
        """Returns the matrix of block + left Hop right. Its rows are ordered like a field."""
        volume = np.prod(self.extents)
        # The columns of the unit matrix take the place of the slices.
        basis = np.moveaxis(np.eye(12 * volume).reshape(*self.extents, 4, 3, -1), -1, 4)
        hop = self.slices.hop(basis + 0j).reshape(volume, volume, 4, 3, 4, 3)
        left, right = (matrix.reshape(self.ls, 4, self.ls, 4) for matrix in (left, right))
        matrix = np.einsum("saup,xyqjpi,uqtb->xsaiytbj", left, hop, right, optimize=True)
        local = np.kron(np.eye(volume), np.kron(block, np.eye(3)))
        return local + matrix.reshape(local.shape)

    def eofa_action(self, phis):
        """Applies M to each of a list of four-dimensional spinors."""
        results = np.array(phis)
        h1, h2 = self.h_block(self.m1), self.h_block(self.m2)
        for sign, block in ((-1, h1), (1, h2 - self.delta(1))):
            sources = [(PROJECTOR[sign] @ phi)[:, :, :, :, None] for phi in phis]
            sources = np.array(sources) * self.omega[sign][:, None, None]
            chi = solve(self.dense(block, self.gamma5_r, self.one), sources)
            projected = PROJECTOR[sign] @ np.tensordot(self.omega[sign], chi, (0, 5))
            results += sign * self.k * projected
        return results

    def propagate(self, etas):
        """Returns the quark field and that at the midpoint, for each four-dimensional source."""
        sources = np.zeros((len(etas), *self.extents, self.ls, 4, 3), complex)
        for source, eta in zip(sources, etas):
            source[..., 0, :, :], source[..., -1, :, :] = PROJECTOR[1] @ eta, PROJECTOR[-1] @ eta
            source -= self.c * ((4 - self.m5) * source + self.slices.hop(source))
        psi = solve(self.dense(self.t, self.one, self.b_block(self.mass)), sources)
        psi, half = np.moveaxis(psi, 5, 0), self.ls // 2
        q = PROJECTOR[-1] @ psi[0] + PROJECTOR[1] @ psi[-1]
        return q, PROJECTOR[1] @ psi[half - 1] + PROJECTOR[-1] @ psi[half]

    def correlators(self, site):
        """Returns the pion and midpoint correlators, from the time slice of `site` (x, y, z, t)."""
        etas = np.zeros((12, *self.extents, 4, 3))
        etas[(slice(None), *site[::-1])] = np.eye(12).reshape(12, 4, 3)
        fields = self.propagate(etas)
        return [np.roll((abs(f) ** 2).sum(axis=(0, 2, 3, 4, 5, 6)), -site[3]) for f in fields]


def solve(matrix, sources):
    return np.linalg.solve(matrix, sources.reshape(len(sources), -1).T).T.reshape(sources.shape)
