"""A small 2+1 flavour ensemble on stout links, and jobs that must not disturb its chain."""

from harness import NUMERICAL, quenched

STOUT = {"steps": 2, "rho": 0.1}
# The quarks are heavy, so that solves are short.
LIGHT = {"name": "light", "mass": 0.5, "csw": 1.0, "stout": STOUT, "hasenbusch": [0.5, 2]}
LIGHT |= {"solver": "bicgstab", "chronological": 2}
STRANGE = {"name": "strange", "flavours": 1, "mass": 0.8, "csw": 1.0, "stout": STOUT}
LAST = 2


def ensemble(*quarks, levels=None, grouped=True, **changes):
    """The default has three kicks a trajectory, so that a guess is made from two solutions."""
    levels = levels or [{"integrator": "leapfrog", "steps": 2}]
    defaults = {
        "lattice": [2, 2, 4, 4],
        "warmup": LAST,
        "gauge": {"action": "symanzik", "beta": 3.3},
        "quarks": quarks or (LIGHT, STRANGE),
        "trajectory": {"length": 1 / 16, "levels": levels, "group_smeared": grouped},
        "tolerance": {"force": 1e-5, "action": 1e-7},
    }
    return quenched(**{**defaults, **changes})


def other_jobs(daemon):
    """Calls jobs with the chain's smearing and with another."""
    other = {"mass": 1.0, "csw": 0.5, "stout": {"steps": 3, "rho": 0.05}}
    daemon.call("measure.gauge", stout=other["stout"])
    daemon.call("field.create", name="b", parity="even", fill={"gaussian": 1})
    for quark in ("light", other):
        daemon.call("measure.spectrum", quark=quark, tolerance=0.1)
        daemon.call("solve", quark=quark, out=["x", "y"], shifts=[0, 1], **{"in": "b"})
    daemon.refusal(NUMERICAL, "measure.pion", quark={**LIGHT, "max_iterations": 2})
