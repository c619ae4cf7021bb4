"""client/examples/fourier_hmc.py is exact, and these tests would notice if it were not.

HMCD_TEST_LONG makes the chains long.
"""

import os
import sys

import pytest
from python_support import CLIENT, ENVIRONMENT, launch

sys.path.insert(0, str(CLIENT / "examples"))
import fourier_hmc as example  # noqa: E402

LONG = "HMCD_TEST_LONG" in os.environ
COUNT, FAULTY_COUNT = (3000, 300) if LONG else (80, 12)
KERNEL = example.inverse_mass(example.LATTICE, example.MASS)


class Altered:
    """A client that rewrites the keys of one method, or drops its calls if that gives None."""

    def __init__(self, client, method, rewrite):
        self.client, self.method, self.rewrite = client, method, rewrite
        self.get_field, self.set_field = client.get_field, client.set_field

    def call(self, method, **keys):
        keys = self.rewrite(keys) if method == self.method else keys
        return None if keys is None else self.client.call(method, **keys)


FAULTS = {
    "no extra_dh": ("md.end", lambda keys: {}),
    "half of extra_dh": ("md.end", lambda keys: {"extra_dh": keys["extra_dh"] / 2}),
    "twice extra_dh": ("md.end", lambda keys: {"extra_dh": keys["extra_dh"] * 2}),
    "no along": ("md.drift", lambda keys: {"dt": keys["dt"]}),
    "no momentum.set": ("momentum.set", lambda keys: None),
}


def chain(folder, count, fault=None):
    with launch(example.ENSEMBLE, folder) as client:
        return example.accelerated_chain(Altered(client, *fault) if fault else client, count)


def test_it_samples_the_built_in_chains_distribution(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    assert example.main(COUNT) == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fault", ["none", *FAULTS])
def test_a_faulty_algorithm_is_noticed(tmp_path, fault):
    records = chain(tmp_path, FAULTY_COUNT, FAULTS.get(fault))
    assert example.weight_is_one(records) == (fault == "none")


def test_dh_vanishes_with_the_square_of_the_step(tmp_path):
    """This is far sharper than a mean, since any error in extra_dh would not vanish."""

    def dh(steps):
        with launch(example.ENSEMBLE, tmp_path / str(steps)) as client:
            client.call("hmc.run", until=example.THERMALISED)
            return example.trajectory(client, KERNEL, example.THERMALISED + 1, steps)["dh"]

    assert dh(20) / dh(40) == pytest.approx(4, rel=0.01)
