"""A job with a quark that cannot be done names the cause and changes nothing, for every action."""

import functools

import pytest
from actions import ACTIONS, each
from actions.row import apply, solve
from field_support import LIGHT, assert_names
from harness import INVALID_PARAMS, quenched


@pytest.fixture(scope="module")
def filled(daemons_of):
    """Returns a function that gives an action's daemons, with the fields that the jobs name.

    A refusal changes nothing, so the tests share those fields.
    """

    @functools.cache
    def fill(kind):
        (action,) = (action for action in ACTIONS if action.kind == kind)
        quarks = [{"name": "own", **action.quark}, {"name": "light", **LIGHT}]
        daemons = daemons_of(quenched(lattice=[2, 2, 2, 4], quarks=quarks), [(1, 1, 1, 2)])
        for name, *layout in (
            ("psi",),
            ("other",),
            ("half", "even"),
            ("rest", "odd"),
            ("single", "both", 32),
        ):
            action.random(daemons, name, *layout)
        for name, site in action.foreign_fields.items():
            daemons.random(name, site=site)
        for name, *layout in (
            ("level", "spinor"),
            ("thin", "spinor", "both", 32),
            ("square", "matrix"),
            ("narrow", "matrix", "both", 32),
            ("planes", "tensor"),
        ):
            daemons.random(name, *layout)
        daemons.frozen_contents = daemons.contents()
        return daemons

    return lambda action: fill(action.kind)


@each("bad_quarks", "quark, culprit")
def test_bad_quarks(filled, action, quark, culprit):
    for method, params in (
        apply("dirac", quark=quark, out="other"),
        solve(quark=quark),
        ("measure.pion", {"quark": quark}),
    ):
        assert_names(filled(action).refusals(INVALID_PARAMS, method, **params), culprit)


def shifted(**changes):
    return solve(**{"in": "half", "out": ["new", "next"], "shifts": [0, 1], **changes})


# Each row has a job, and the field or key that the message must name.
COMMON = [
    (apply("laplace"), "op"),
    (apply("dirac", gauge="narrow"), "narrow"),
    *[(apply("dirac", **{"in": name}), name) for name in ("absent", "square")],
    *[(apply("dirac", out=name), name) for name in ("psi", "half", "single")],
    *[(apply("schur", **{"in": name}), name) for name in ("psi", "rest")],
    *[(apply("schur", xpay={"x": name}), name) for name in ("psi", "rest")],
    (apply("schur", out="rest"), "rest"),
    (apply("dirac", out="other", xpay={"x": "other"}), "other"),
    (apply("dirac", xpay={"x": "new"}), "new"),
    (apply("dirac", xpay={"a": 2}), "x"),
    (apply("dirac", xpay={"x": "other", "a": [0, 1]}), "a"),
    (apply("dirac", xpay={"x": "other", "b": 1}), "b"),
    (apply("dirac", xpay="other"), "xpay"),
    (solve(**{"in": "planes"}), "planes"),
    *[(solve(out=name), name) for name in ("psi", "single")],
    (solve(out=["new", "next"]), "out"),
    (solve(tolerance=0), "tolerance"),
    (solve(solver="guess"), "solver"),
    (solve(shifts=[1]), "psi"),
    (shifted(**{"in": "psi"}), "psi"),
    (shifted(shifts=[1]), "(out|shifts)"),
    (shifted(shifts=[1, -1]), "shifts"),
    (shifted(dagger=True), "dagger"),
    (shifted(out=["new", "new"]), "new"),
    (shifted(out=["new", "square"]), "square"),
]


def jobs_on_a_foreign_field(name):
    for op in ("dirac", "schur"):
        yield apply(op, **{"in": name})
        yield apply(op, out=name)
        yield apply(op, xpay={"x": name})
    yield solve(**{"in": name})
    yield solve(out=name)
    yield shifted(out=["new", name])
    yield "field.dot", {"a": "psi", "b": name}
    yield "blas.dot", {"x": ["psi", name], "y": "psi"}
    yield "blas.caxpy", {"a": [[1, 1]], "x": "psi", "y": ["other", name]}
    yield "blas.caxpyz", {"a": [[1]], "x": "psi", "y": "other", "w": name}
    yield "blas.axpy_bzpcx", {"a": [1], "b": [1], "c": [1], "x": name, "y": "psi", "w": "other"}
    yield "blas.caxpy_bxpz", {"a": [1], "b": [1], "x": "psi", "y": "other", "z": name}


def cases_of(action):
    foreign = [
        (job, name) for name in action.foreign_fields for job in jobs_on_a_foreign_field(name)
    ]
    for (method, params), culprit in [*COMMON, *foreign, *action.refusals]:
        label = f"{action}-{params.get('op', method)}-{culprit}"
        yield pytest.param(action, method, params, culprit, id=label)


@pytest.mark.parametrize(
    ("action", "method", "params", "culprit"),
    [case for action in ACTIONS for case in cases_of(action)],
)
def test_refusals_name_the_culprit_and_change_nothing(filled, action, method, params, culprit):
    assert_names(filled(action).refusals(INVALID_PARAMS, method, **params), culprit)
