"""Stout smearing and its chain rule in plain NumPy, by eigenvectors where hmcd sums series."""

import itertools

import numpy as np
from numpy_lattice import dagger, path, shifted, ta

# Each entry is a direction, and one of the six plaquettes that begin with a link along it.
PLAQUETTES = [
    (mu, [(mu, 1), (nu, side), (mu, -1), (nu, -side)])
    for (mu, nu), side in itertools.product(itertools.permutations(range(4), 2), (1, -1))
]


def exponential(q):
    """Exponentiates anti-Hermitian matrices."""
    values, vectors = np.linalg.eigh(-1j * q)
    return vectors * np.exp(1j * values)[..., None, :] @ dagger(vectors)


def exponent(links, rho):
    loops = np.zeros_like(links)
    for mu, steps in PLAQUETTES:
        loops[..., mu, :, :] += path(links, *steps)
    return -rho * ta(loops)


def smear(links, steps, rho=0):
    for _ in range(steps):
        links = exponential(exponent(links, rho)) @ links
    return links


def loop_force(links, weights):
    """Returns the force of the sum of Re tr(weight plaquette).

    The product is rotated to start at each of its links in turn.
    """
    force = np.zeros_like(links)
    for mu, steps in PLAQUETTES:
        loop = path(links, *steps) @ weights[..., mu, :, :]
        for nu, step in steps:
            link = links[..., nu, :, :]
            if step > 0:
                force[..., nu, :, :] += ta(loop)
                loop = shifted(dagger(link) @ loop @ link, nu, -1)
            else:
                loop = link @ shifted(loop, nu, 1) @ dagger(link)
                force[..., nu, :, :] -= ta(loop)
    return force


def pull_back(force, links, steps, rho):
    """Pulls a force on the smeared links back to `links`, by the chain rule."""
    if steps == 0:
        return force
    q = exponent(links, rho)
    rotation = exponential(q)
    force = pull_back(force, rotation @ links, steps - 1, rho)
    values, vectors = np.linalg.eigh(-1j * q)
    d = values[..., None, :] - values[..., :, None]
    integral = dagger(vectors) @ force @ vectors * np.exp(0.5j * d) * np.sinc(d / (2 * np.pi))
    weights = -rho * vectors @ integral @ dagger(vectors)
    return dagger(rotation) @ force @ rotation + loop_force(links, weights)
