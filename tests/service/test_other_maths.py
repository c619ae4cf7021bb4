"""Ranks on hosts with different maths libraries compute the chain of rank 0's library."""

import re
import subprocess

import pytest
from harness import BIN, DATA, quenched, stored_chain, without_timings

LIBRARY = BIN.parent / "tests" / "libother_maths.so"
ON_RANK_1 = f'[ "$OMPI_COMM_WORLD_RANK" = 0 ] || export LD_PRELOAD={LIBRARY}; exec "$@"'
# A rank that goes its own way hangs, and the stall limit then ends the test.
MIXED = {"grid": (1, 1, 1, 2), "wrapper": ["sh", "-c", ON_RANK_1, "sh"]}
STALL = ("--stall", "0:00:30")

WALL = {"kind": "mobius", "ls": 4, "m5": 1.5, "b": 1.5, "c": 0.5}
CLOVER = {"name": "light", "mass": -0.3, "csw": 1.5, "hasenbusch": [0.3]}
ROUGHLY = {"tolerance": {"force": 1e-5, "action": 1e-7}}


def small(*quarks, **changes):
    return quenched(**{"lattice": [2, 2, 2, 4], "quarks": list(quarks), **ROUGHLY, **changes})


CHAINS = {
    "accept": (small(trajectory={"length": 0.5, "levels": [{"steps": 2}]}), 20),
    "rhmc": (small({**CLOVER, "flavours": 3, "solver": "bicgstab"}), 1),
    "smd": (
        small(
            {**CLOVER, "flavours": 1, "rational": {"degree": 3, "range": [0.1, 9]}},
            {**CLOVER, "name": "pair", "regulator": {"kind": 2, "rho": 0.2}},
            trajectory={"length": 0.1, "friction": 2, "levels": [{"steps": 1}]},
            measure={"every": 2, "reweighting": {"sources": 2}, "sign": {"every": 0}},
        ),
        2,
    ),
    "mobius": (small({"name": "light", "flavours": 3, "mass": 0.3, **WALL}), 1),
}


@pytest.mark.parametrize("name", CHAINS)
def test_chains(hmcd, name):
    ensemble, until = CHAINS[name]
    mixed = hmcd.run(ensemble, until, *STALL, dir="mixed", **MIXED)
    assert stored_chain(mixed.dir) == stored_chain(hmcd.run(ensemble, until).dir)


def test_the_refreshes_of_multigrid(hmcd):
    ensemble = small(
        {**CLOVER, "mass": -0.45, "solver": "multigrid"},
        lattice=[4, 4, 4, 8],
        start={"file": str(DATA / "small.3x3.nersc")},
        trajectory={"length": 0.8, "levels": [{"integrator": "leapfrog", "steps": 6}]},
    )
    (record,) = hmcd.run(ensemble, 1, *STALL, **MIXED).history
    assert record["multigrid"]["light"]["refreshes"] > 0


def test_measurements(hmcd):
    rough = quenched(lattice=[2, 2, 2, 12], start={"file": str(DATA / "rough.nersc"), "tile": True})
    mixed, alone = hmcd.serve(rough, *STALL, dir="mixed", **MIXED), hmcd.serve(rough)

    def measure(method, **quark):
        result = without_timings(mixed.call(method, quark=quark))
        assert result == without_timings(alone.call(method, quark=quark))
        return result

    assert measure("measure.pion", mass=100, csw=0)["tail_passes"] > 0
    measure("measure.sign", mass=-1.1, csw=1.5)  # this passes a zero of det D, and so deflates


def test_the_tuner(hmcd):
    # The quark is light enough for the tuner to offer it Hasenbusch masses.
    daemon = hmcd.serve(small({"name": "light", "mass": 0.1, **WALL, "ls": 2}), *STALL, **MIXED)
    assert len(daemon.call("hmc.tune", trials=3)["trials"]) == 3


def symbols(path, which):
    table = subprocess.check_output(["nm", "--dynamic", f"--{which}-only", path], text=True)
    return {line.split()[-1].split("@")[0] for line in table.splitlines()}


def test_every_inexact_function_is_played():
    """A new one needs comm_from_rank_0() around it, a line in other_maths.c, and a case above."""
    libm = re.search(r"\S*/libm\.so\S*", subprocess.check_output(["ldd", BIN / "hmcd"], text=True))
    maths, used = symbols(libm[0], "defined"), symbols(BIN / "hmcd", "undefined")
    maths |= {name for name in used if name.startswith("LAPACKE_")}
    exact = "ceil|fabs|floor|fma|fmax|fmin|fmod|frexp|ldexp|l*rint|l*round|nearbyint|sqrt|trunc"
    harmless = f"({exact})[fl]?|sin|cos|sincos|LAPACKE_dlamch"
    inexact = {name for name in used & maths if not re.fullmatch(harmless, name)}
    assert "pow" in inexact and inexact <= symbols(LIBRARY, "defined")
