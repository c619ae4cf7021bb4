"""Jobs with Moebius quarks that cannot be done name the cause, and change nothing."""

import pytest
from field_support import LIGHT, assert_names
from harness import INVALID_PARAMS, NUMERICAL, quenched
from numpy_lattice import Daemons
from numpy_mobius import mobius, random_5d

WALL = mobius(4)
ENSEMBLE = quenched(
    lattice=[2, 2, 2, 4], quarks=[{"name": "wall", **WALL}, {"name": "light", **LIGHT}]
)


@pytest.fixture(scope="module")
def started(module_hmcd):
    return Daemons(module_hmcd, ENSEMBLE, [(1, 1, 1, 2)])


@pytest.fixture(scope="module")
def filled(started):
    """Refusals change nothing, so they can share their fields."""
    for name, *layout in (
        ("psi", 4),
        ("other", 4),
        ("half", 4, "even"),
        ("rest", 4, "odd"),
        ("single", 4, "both", 32),
        ("longer", 6),
    ):
        random_5d(started, name, *layout)
    started.random("flat")
    started.random("level")
    started.random("thin", precision=32)
    started.random("square", "matrix")
    return started


def without(key):
    return {name: value for name, value in WALL.items() if name != key}


# T = (4 - m5) b + 1 + ((4 - m5) c - 1) L, and the eigenvalues of L are the Ls-th roots of -mass.
SINGULAR = [
    mobius(4, m5=5, b=1, c=0, mass=0),
    mobius(4, m5=5, b=1, c=0, mass=1e-14),
    mobius(4, m5=4, b=1, c=0, mass=-1),
    mobius(4, m5=4.5, b=1, c=0, mass=-(0.5**4)),
    mobius(4, m5=5, b=1, c=-1),
]
BAD_QUARKS = [
    *[(mobius(ls), "ls") for ls in (3, 1, 0, -4, 50, 4.5, "4", 2**32 + 4, 1e300)],
    *[(without(key), key) for key in ("ls", "mass", "m5", "b", "c")],
    *[(mobius(4, **{key: value}), key) for key in ("m5", "b") for value in (0, -1)],
    *[(mobius(4, **{key: 0.1}), key) for key in ("kappa", "csw")],
    (mobius(4, hasenbusch=[0.5, 0.3]), "hasenbusch"),
    (mobius(4, hasenbusch=[0.1]), "hasenbusch"),
    (mobius(4, hasenbusch=[1]), "hasenbusch"),
    ({**LIGHT, "ls": 4}, "ls"),
    *[(quark, "singular") for quark in SINGULAR],
]


@pytest.mark.parametrize(("quark", "culprit"), BAD_QUARKS, ids=[row[1] for row in BAD_QUARKS])
def test_bad_quarks(filled, quark, culprit):
    for method, params in (
        ("operator.apply", {"op": "m5inv", "in": "psi", "out": "other"}),
        ("solve", {"in": "psi", "out": "new"}),
        ("measure.pion", {}),
    ):
        assert_names(filled.refusals(INVALID_PARAMS, method, quark=quark, **params), culprit)


def apply(op, **changes):
    fields = {"in": "flat" if op == "eofa_action" else "half" if "schur" in op else "psi"}
    return "operator.apply", {"op": op, "quark": "wall", **fields, "out": "new", **changes}


def solve(**changes):
    return "solve", {"quark": "wall", "in": "psi", "out": "new", **changes}


def create(**changes):
    return "field.create", {"name": "psi", "quark": "wall", **changes}


PLAIN = ["dirac", "schur", "m5", "m5inv"]
SHIFTED = ["eofa_m5", "eofa_m5inv", "eofa_schur"]
EOFA = [*SHIFTED, "eofa_action"]
UNUSED = {"sign": 1, "shift": 0, "m1": 0.2, "m2": 1, "tolerance": 1e-10}
# The job, and the field or key that the message must name.
REFUSALS = [
    *[(apply(op, **{key: value}), key) for op in PLAIN for key, value in UNUSED.items()],
    *[(apply(op, tolerance=1e-10), "tolerance") for op in SHIFTED],
    *[(apply("eofa_action", **{key: UNUSED[key]}), key) for key in ("sign", "shift")],
    *[(apply("eofa_action", tolerance=value), "tolerance") for value in (0, 1, -1)],
    *[(apply("eofa_m5", sign=value), "sign") for value in (0, 2, 0.5, "up", True)],
    (apply("eofa_m5", shift=[0, 1]), "shift"),
    # Masses out of order, also by a default.
    *[
        (apply(op, **masses), "(m1|m2)")
        for op in ("eofa_m5inv", "eofa_action")
        for masses in (
            {"m1": 0.5, "m2": 0.4},
            {"m1": 0.5, "m2": 0.5},
            {"m1": 0},
            {"m1": -0.1},
            {"m1": 1.5},
            {"m2": 0.1},
            {"quark": mobius(4, mass=0)},
            {"quark": mobius(4, mass=1)},
        )
    ],
    (apply("eofa_action", quark=SINGULAR[1]), "singular"),
    # A quark of the other kind.
    *[
        (apply(op, quark="light", **{"in": "flat"}), "(Moebius|mobius)")
        for op in ["m5", "m5inv", *EOFA]
    ],
    (("measure.logdet", {"quark": "wall"}), "clover"),
    (("measure.logdet", {"quark": WALL}), "clover"),
    (("clover.sigma_trace", {"quark": "wall", "into": "new"}), "clover"),
    (("force.compute", {"term": "wall.logdet", "into": "new"}), "wall.logdet"),
    # Fields of another Ls or dimension.
    *[(apply(op, **{"in": name}), name) for op in PLAIN + SHIFTED for name in ("longer", "flat")],
    *[(apply(op, out=name), name) for op in PLAIN + SHIFTED for name in ("longer", "flat")],
    *[(apply(op, xpay={"x": name}), name) for op in PLAIN for name in ("longer", "flat")],
    (apply("dirac", quark="light"), "psi"),
    (apply("dirac", quark="light", out="psi", **{"in": "flat"}), "psi"),
    (apply("dirac", quark="light", xpay={"x": "psi"}, **{"in": "flat"}), "psi"),
    (apply("eofa_action", **{"in": "psi"}), "psi"),
    (apply("eofa_action", out="psi"), "psi"),
    (apply("eofa_action", xpay={"x": "psi"}), "psi"),
    *[(solve(**{key: name}), name) for key in ("in", "out") for name in ("longer", "flat")],
    (solve(quark="light"), "psi"),
    (solve(out=["new", "longer"], shifts=[0, 1], **{"in": "half"}), "longer"),
    *[
        (job, name)
        for name in ("longer", "flat")
        for job in (
            ("field.dot", {"a": "psi", "b": name}),
            ("blas.dot", {"x": ["psi", name], "y": "psi"}),
            ("blas.caxpy", {"a": [[1, 1]], "x": "psi", "y": ["other", name]}),
            ("blas.caxpyz", {"a": [[1]], "x": "psi", "y": "other", "w": name}),
            (
                "blas.axpy_bzpcx",
                {"a": [1], "b": [1], "c": [1], "x": name, "y": "psi", "w": "other"},
            ),
            ("blas.caxpy_bxpz", {"a": [1], "b": [1], "x": "psi", "y": "other", "z": name}),
        )
    ],
    # Parities, precisions and kinds.
    *[
        (apply(op, **{"in": name}), name)
        for op in ("schur", "eofa_schur")
        for name in ("psi", "rest")
    ],
    *[(apply("schur", xpay={"x": name}), name) for name in ("psi", "rest")],
    (apply("schur", out="rest"), "rest"),
    (apply("dirac", out="half"), "half"),
    (apply("m5", out="half"), "half"),
    (apply("m5", out="rest", **{"in": "half"}), "rest"),
    (apply("m5", xpay={"x": "rest"}, **{"in": "half"}), "rest"),
    (apply("m5", xpay={"x": "psi"}, **{"in": "half"}), "psi"),
    (apply("m5", out="single"), "single"),
    (apply("m5", xpay={"x": "single"}), "single"),
    (apply("m5", xpay={"x": "square"}), "square"),
    (apply("eofa_action", out="thin"), "thin"),
    (apply("eofa_action", xpay={"x": "thin"}), "thin"),
    (solve(out="single"), "single"),
    (solve(shifts=[1]), "psi"),
    (solve(shifts=[1], dagger=True, **{"in": "half"}), "dagger"),
    # Aliases, and xpay itself.
    *[(apply(op, out="psi"), "psi") for op in ("dirac", "m5", "eofa_m5inv")],
    *[(apply(op, out="other", xpay={"x": "other"}), "other") for op in ("dirac", "m5inv")],
    (apply("eofa_action", out="flat"), "flat"),
    (apply("eofa_action", out="level", xpay={"x": "level"}), "level"),
    (apply("dirac", quark="light", out="level", xpay={"x": "level"}, **{"in": "flat"}), "level"),
    (apply("m5", xpay={"x": "new"}), "new"),
    (apply("m5", xpay={"a": 2}), "x"),
    (apply("m5", xpay={"x": "other", "a": [0, 1]}), "a"),
    (apply("m5", xpay={"x": "other", "b": 1}), "b"),
    (apply("m5", xpay="other"), "xpay"),
    # Creating.
    *[(create(fill={"point": {"s": s}}), "s") for s in (4, -1)],
    (create(fill={"point": {"s": 1}}, quark="light"), "s"),
    *[(create(quark=mobius(ls)), "ls") for ls in (0, 3, 50)],
]


@pytest.mark.parametrize(
    ("job", "culprit"),
    REFUSALS,
    ids=[f"{params.get('op', method)}-{culprit}" for (method, params), culprit in REFUSALS],
)
def test_refusals_name_the_culprit_and_change_nothing(filled, job, culprit):
    method, params = job
    assert_names(filled.refusals(INVALID_PARAMS, method, **params), culprit)


def test_a_failed_solve_changes_nothing(filled):
    quark = {**WALL, "max_iterations": 4}
    for method, params in (
        solve(quark=quark),
        solve(quark=quark, out="other", dagger=True),
        solve(quark=quark, out=["other", "new"], shifts=[1e12, 0], **{"in": "half"}),
        apply("eofa_action", quark=quark),
        apply("eofa_action", quark=quark, out="level"),
        ("measure.pion", {"quark": quark}),
    ):
        assert_names(filled.refusals(NUMERICAL, method, **params), "residual")
