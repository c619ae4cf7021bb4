"""Integrates a two-flavour trajectory with an OMF2 of its own, and gets the dH of hmc.run.

python3 own_integrator.py [RANKS]
"""

from __future__ import annotations

import sys
import tempfile

import hmcd

LENGTH, STEPS = 0.5, 6
TERMS = ["gauge", "light.logdet", "light.0"]
ENSEMBLE = {
    "lattice": [4, 4, 4, 4],
    "seed": 1,
    "warmup": 2,
    "gauge": {"action": "wilson", "beta": 5.6},
    "quarks": [{"name": "light", "kappa": 0.125, "csw": 1.0}],
    "trajectory": {
        "length": LENGTH,
        "levels": [{"integrator": "omf2", "steps": STEPS, "terms": TERMS}],
    },
}
LAMBDA = 0.1931833275037836  # Omelyan, Mryglod and Folk, Comput. Phys. Commun. 151 (2003) 272


def kick(client: hmcd.Client, dt: float) -> None:
    # The terms are kicked in the ensemble's order, since the rounding depends on it.
    for term in TERMS:
        client.call("force.compute", term=term, into="force")
        client.call("momentum.update", force="force", coeff=dt, label=term)


def omf2(client: hmcd.Client, length: float, steps: int) -> None:
    dt = length / steps
    kick(client, LAMBDA * dt)
    for step in range(1, steps + 1):
        client.call("md.drift", dt=dt / 2)
        kick(client, (1 - 2 * LAMBDA) * dt)
        client.call("md.drift", dt=dt / 2)
        # A step's last kick and the next one's first see the same links, so they merge.
        kick(client, (1 if step == steps else 2) * LAMBDA * dt)


def main(ranks: int) -> int:
    # Two runs of one chain draw the same momenta and pseudofermions.
    with tempfile.TemporaryDirectory(prefix="hmcd-example-", dir=".") as folder:
        with hmcd.launch(ENSEMBLE, f"{folder}/own", ranks=ranks) as client:
            client.call("hmc.run", until=2)
            client.call("md.begin")
            omf2(client, LENGTH, STEPS)
            own = client.call("md.end")
        with hmcd.launch(ENSEMBLE, f"{folder}/built-in", ranks=ranks) as client:
            client.call("hmc.run", until=3)
            (built_in,) = client.call("history", from_=3)["records"]

    for name, record in (("own OMF2", own), ("hmc.run", built_in)):
        print(f"{name:8}  dH {record['dh']!r}  links {record['checksum']}")
    same = (own["dh"], own["checksum"]) == (built_in["dh"], built_in["checksum"])
    print("The same bits." if same else "They differ.")
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 1))
