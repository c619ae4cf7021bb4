"""A Fourier-accelerated HMC, compared with the built-in chain.

python3 fourier_hmc.py [TRAJECTORIES]

In the built-in HMC every mode of the links has the same mass, so the long waves, whose forces are
weak, move slowest. Here they are lighter:

    H = <P, K P> / 2 + S(U),        dU/dt = (K P) U,        dP/dt = F(U)

K is the inverse mass, a positive number for each wave vector. Three things make the chain exact:

1. The momenta are drawn from exp(-<P, K P> / 2).
2. K does not depend on the links. So a drift changes U by an amount that depends only on P, a kick
   does the opposite, and a symmetric sequence of them is reversible and keeps the measure.
3. The accept step sees the change of this H. hmcd knows <P, P> / 2 + S, and `extra_dh` is the rest.

This K is not gauge covariant. That costs no exactness, but its waves are the physical ones only in a
smooth gauge. Without gauge fixing, expect the right answer and no gain in speed.
"""

from __future__ import annotations

import sys
import tempfile
from typing import Any

import hmcd
import numpy as np
from hmcd.analysis import Estimate, gamma_method
from numpy.typing import NDArray

Field = NDArray[np.complex128]  # axes t, z, y, x, direction, row, column
Kernel = NDArray[np.float64]  # a number for each wave vector
Record = dict[str, Any]

LATTICE = [4, 4, 4, 4]
THERMALISED = 30
ENSEMBLE = {
    "lattice": LATTICE,
    "seed": 1,
    "warmup": 10,
    "gauge": {"action": "wilson", "beta": 6.2},
    "trajectory": {"length": 1.0, "levels": [{"integrator": "omf2", "steps": 8}]},
    "save": {"every": 0},
}
LENGTH, STEPS = 0.6, 5
LAMBDA = 0.1931833275037836  # as in own_integrator.py
MASS = 2.0  # A smaller mass makes the long waves lighter.
SIGMAS = 3
# The error of <exp(-dH)> is bounded, since one huge value inflates it as much as the mean.
LARGEST_ERROR = 0.25
SITE_AXES = (0, 1, 2, 3)


def inverse_mass(lattice: list[int], mass: float) -> Kernel:
    """K = (16 + m^2) / (p^2 + m^2), which is 1 for the shortest wave."""
    waves = np.meshgrid(*(2 * np.pi * np.fft.fftfreq(n) for n in lattice[::-1]), indexing="ij")
    p_squared: Kernel = np.sum(4 * np.sin(np.array(waves) / 2) ** 2, axis=0)
    return (16 + mass**2) / (p_squared + mass**2)


def apply(kernel: Kernel, field: Field) -> Field:
    """The kernel is real and even in p, so a traceless anti-Hermitian field stays one."""
    modes = np.fft.fftn(field, axes=SITE_AXES)
    return np.fft.ifftn(kernel[..., None, None, None] * modes, axes=SITE_AXES)


def extra_energy(kernel: Kernel, momentum: Field) -> float:
    """Returns <P, K P> / 2 less hmcd's own <P, P> / 2. <A, B> sums tr A^+ B over the links."""
    return float(np.vdot(momentum, apply(kernel - 1, momentum)).real) / 2


def drift(client: hmcd.Client, kernel: Kernel, dt: float) -> None:
    client.set_field("velocity", apply(kernel, client.get_field("momentum")))
    client.call("md.drift", dt=dt, along="velocity")


def omf2(client: hmcd.Client, kernel: Kernel, length: float, steps: int) -> None:
    dt = length / steps
    for _ in range(steps):
        client.call("md.kick", dt=LAMBDA * dt)
        drift(client, kernel, dt / 2)
        client.call("md.kick", dt=(1 - 2 * LAMBDA) * dt)
        drift(client, kernel, dt / 2)
        client.call("md.kick", dt=LAMBDA * dt)


def trajectory(client: hmcd.Client, kernel: Kernel, number: int, steps: int = STEPS) -> Record:
    client.call("md.begin", trajectory=number)
    # md.begin has drawn white noise from the run's seed, and P = K^(-1/2) noise.
    momentum = apply(kernel**-0.5, client.get_field("momentum"))
    client.set_field("drawn", momentum)
    client.call("momentum.set", from_="drawn")
    before = extra_energy(kernel, momentum)
    omf2(client, kernel, LENGTH, steps)
    after = extra_energy(kernel, client.get_field("momentum"))
    return client.call("md.end", extra_dh=after - before)


def accelerated_chain(client: hmcd.Client, count: int) -> list[Record]:
    kernel = inverse_mass(LATTICE, MASS)
    client.call("hmc.run", until=THERMALISED)
    return [trajectory(client, kernel, THERMALISED + 1 + i) for i in range(count)]


def built_in_chain(client: hmcd.Client, count: int) -> list[Record]:
    client.call("hmc.run", until=THERMALISED + count)
    records: list[Record] = []
    while len(records) < count:  # a reply holds only so many
        records += client.call("history", from_=THERMALISED + 1 + len(records))["records"]
    return records


def mean(records: list[Record], key: str) -> Estimate:
    return gamma_method([record[key] for record in records])


def weight_is_one(records: list[Record]) -> bool:
    """<exp(-dH)> = 1 holds if the momenta are drawn from the same H that dH is the change of."""
    weight = gamma_method(np.exp([-record["dh"] for record in records]))
    print(f"<exp(-dH)>  {weight.mean:.4g} +- {weight.error:.2g}")
    return abs(weight.mean - 1) < SIGMAS * weight.error and weight.error < LARGEST_ERROR


def plaquettes_agree(own: list[Record], built_in: list[Record]) -> bool:
    ours, theirs = mean(own, "plaquette"), mean(built_in, "plaquette")
    print(f"plaquette   {ours.mean:.5f} +- {ours.error:.5f}")
    print(f"built-in    {theirs.mean:.5f} +- {theirs.error:.5f}")
    return bool(abs(ours.mean - theirs.mean) < SIGMAS * np.hypot(ours.error, theirs.error))


def main(count: int) -> int:
    with tempfile.TemporaryDirectory(prefix="hmcd-example-", dir=".") as folder:
        with hmcd.launch(ENSEMBLE, f"{folder}/own") as client:
            own = accelerated_chain(client, count)
        # Another seed makes the two errors independent.
        with hmcd.launch({**ENSEMBLE, "seed": 2}, f"{folder}/built-in") as client:
            built_in = built_in_chain(client, count)
    print(f"acceptance  {mean(own, 'accepted').mean:.2f}")
    agree = all([weight_is_one(own), plaquettes_agree(own, built_in)])
    print(f"Both agree within {SIGMAS} errors." if agree else "They disagree.")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 200))
