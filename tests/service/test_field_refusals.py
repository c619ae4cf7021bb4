"""Jobs on named fields that are refused name the culprit and change nothing."""

import numpy as np
import pytest
from field_support import assert_names
from harness import (
    INVALID_PARAMS,
    WRONG_STATE,
)


def point(**changes):
    return {"point": {"site": [0, 0, 0, 0], "spin": 0, "colour": 0, **changes}}


# Each row has the method, its parameters, and the field or key that the message must name.
REFUSALS = [
    ("field.create", {"name": "links", "kind": "matrix"}, "links"),
    ("field.create", {"name": "momentum", "kind": "matrix"}, "momentum"),
    ("field.create", {"name": ""}, "name"),
    ("field.create", {"name": "psi", "kind": "vector"}, "kind"),
    ("field.create", {"name": "psi", "precision": 48}, "precision"),
    ("field.create", {"name": "psi", "quark": "absent"}, "absent"),
    ("field.create", {"name": "psi", "fill": "ones"}, "fill"),
    ("field.create", {"name": "psi", "fill": {"gaussian": 1, **point()}}, "fill"),
    ("field.create", {"name": "psi", "fill": point(site=[2, 0, 0, 0])}, "site"),
    ("field.create", {"name": "psi", "fill": point(spin=4)}, "spin"),
    ("field.create", {"name": "psi", "fill": point(colour=3)}, "colour"),
    ("field.create", {"name": "psi", "fill": point(), "parity": "odd"}, "(site|parity)"),
    ("field.create", {"name": "psi", "fill": point(), "kind": "matrix"}, "(point|fill)"),
    ("field.load", {"name": "links", "file": "matrix.npy"}, "links"),
    ("field.load", {"name": "psi", "file": "matrix.npy", "kind": "tensor"}, "(kind|tensor)"),
    ("field.load", {"name": "psi", "file": "absent.npy"}, "absent.npy"),
    ("field.save", {"name": "absent", "file": "f.npy"}, "absent"),
    ("field.free", {"name": "absent"}, "absent"),
    ("field.free", {"name": "links"}, "links"),
    ("field.free", {"name": "momentum"}, "momentum"),
    ("field.dot", {"a": "psi", "b": "square"}, "square"),
    ("field.dot", {"a": "psi", "b": "absent"}, "absent"),
    ("force.compute", {"term": "absent", "into": "new"}, "absent"),
    ("force.compute", {"term": "gauge", "into": "psi"}, "psi"),
    ("force.compute", {"term": "gauge", "into": "narrow"}, "narrow"),
    ("force.compute", {"term": "gauge", "into": "links"}, "links"),
    ("force.compute", {"term": "gauge", "into": "momentum"}, "momentum"),
    ("force.compute", {"term": "gauge", "into": "copy", "gauge": "copy"}, "copy"),
    ("force.compute", {"term": "gauge", "into": "new", "gauge": "planes"}, "planes"),
    ("force.compute", {"term": "gauge", "into": "new", "gauge": "square"}, "square"),
    ("force.apply_u", {"force": "absent"}, "absent"),
    ("force.apply_u", {"force": "planes"}, "planes"),
    ("force.apply_u", {"force": "links"}, "links"),
    ("force.apply_u", {"force": "momentum"}, "momentum"),
    ("force.apply_u", {"force": "copy", "gauge": "copy"}, "copy"),
    ("momentum.update", {"force": "absent", "coeff": 1}, "absent"),
    ("momentum.update", {"force": "psi", "coeff": 1}, "psi"),
    ("momentum.update", {"force": "narrow", "coeff": 1}, "narrow"),
    ("momentum.update", {"force": "square", "coeff": 1, "label": "a\tb"}, "label"),
    ("clover.sigma_trace", {"quark": "light", "into": "square"}, "square"),
    ("clover.sigma_trace", {"quark": "absent", "into": "new"}, "absent"),
    ("measure.gauge", {"gauge": "psi"}, "psi"),
    ("measure.gauge", {"stout": {"steps": 1}}, "rho"),
    ("measure.gauge", {"stout": {"steps": 1001, "rho": 0.1}}, "steps"),
    ("measure.spectrum", {"quark": "light", "gauge": "square"}, "square"),
    ("measure.spectrum", {"quark": "light", "tolerance": 1}, "tolerance"),
    ("gauge.save", {"gauge": "square", "file": "f.nersc"}, "square"),
]


@pytest.mark.parametrize(
    ("method", "params", "culprit"), REFUSALS, ids=[f"{row[0]}-{row[2]}" for row in REFUSALS]
)
def test_refusals_name_the_culprit_and_change_nothing(small, method, params, culprit):
    for name, *layout in (
        ("psi", "spinor"),
        ("square", "matrix"),
        ("narrow", "matrix", "both", 32),
        ("planes", "tensor"),
    ):
        small.random(name, *layout)
    small.put("copy", small.get("links"))
    np.save(small.file.with_name("matrix.npy"), small.get("links"))
    small.call("md.begin")
    assert_names(small.refusals(INVALID_PARAMS, method, **params), culprit)


def test_jobs_that_need_an_open_trajectory(small):
    small.random("f", "matrix")
    for method, params in (
        ("force.compute", {"term": "light.0", "into": "new"}),
        ("momentum.update", {"force": "f", "coeff": 1}),
        ("momentum.action", {}),
        ("field.save", {"name": "momentum", "file": "p.npy"}),
    ):
        assert_names(small.refusals(WRONG_STATE, method, **params), "(md.begin|open)")
