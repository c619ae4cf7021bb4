"""The gauge action tadpole, whose beta and u0 are Chroma's."""

import json

import pytest
from harness import quenched, run_program

TADPOLE = {"action": "tadpole", "beta": 6.3, "u0": 0.84570646}


def hmcctl(*arguments):
    done = run_program("hmcctl", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_plan_gives_the_couplings_and_keeps_the_keys(check):
    plan = json.loads(check(quenched(gauge=TADPOLE), "--json"))
    assert plan["effective_gauge"] == pytest.approx({"beta": 2.7766057, "c1": -0.1586197}, abs=5e-8)
    assert plan["ensemble"]["gauge"] == TADPOLE
    assert json.loads(check(plan["ensemble"], "--json")) == plan
    assert "gauge: beta 2.77660" in check(quenched(gauge=TADPOLE))
    plain = json.loads(check(quenched(gauge={**TADPOLE, "u0": 1}), "--json"))
    assert plain["effective_gauge"] == pytest.approx({"beta": 6.3 * 3 / 5, "c1": -1 / 12}, 1e-15)


@pytest.mark.parametrize(
    ("gauge", "cause"),
    [
        ({"action": "tadpole", "beta": 6.3}, 'needs the key "u0"'),
        ({"beta": 6.3, "u0": 0.85}, '"one_loop" have the key "u0"'),
        ({**TADPOLE, "action": "symanzik"}, '"one_loop" have the key "u0"'),
        ({**TADPOLE, "c1": -0.1}, "leave c1 out"),
        ({**TADPOLE, "u0": 0.5}, "gauge.u0: expected"),
    ],
)
def test_refused(check, gauge, cause):
    assert cause in check(quenched(gauge=gauge), status=2)


def test_a_chain_is_converted_once_through_a_restart_and_a_fork(hmcd, check):
    ensemble = quenched(gauge=TADPOLE)
    couplings = json.loads(check(ensemble, "--json"))["effective_gauge"]
    hmcd.run(ensemble, 1)
    resumed = hmcd.serve(ensemble)
    resumed.call("hmc.configure", settings={"name": "renamed"})
    resumed.call("hmc.run", until=2)
    loops = resumed.call("measure.gauge")
    rectangles = -12 * (1 - loops["rectangle"]) / (20 * TADPOLE["u0"] ** 2)
    chroma = TADPOLE["beta"] * 4**4 * (6 * (1 - loops["plaquette"]) + rectangles)
    assert loops["action"] == pytest.approx(chroma, rel=1e-13)
    assert resumed.stop().checkpoint["ensemble"]["gauge"] == TADPOLE
    plain = hmcd.run(quenched(gauge=couplings), 2, dir="plain")
    assert [r["checksum"] for r in plain.history] == [r["checksum"] for r in resumed.history]

    other = quenched(gauge={**TADPOLE, "u0": 0.85})
    assert "gauge.u0 is 0.85" in check(other, "--dir", resumed.dir, status=2)
    forked = hmcctl("--dir", resumed.dir, "fork", 2, hmcd.folder / "fork", "--json")["ensemble"]
    assert forked["gauge"] == TADPOLE


def test_an_edit_keeps_u0_only_with_its_action(hmcd):
    parent = hmcd.run(quenched(gauge=TADPOLE, lattice=[2, 2, 2, 2]), 0)
    edits = [
        ({"beta": 6.1}, {**TADPOLE, "beta": 6.1}),
        ({"action": "tadpole"}, TADPOLE),
        ({"action": "iwasaki", "beta": 2}, {"action": "iwasaki", "beta": 2}),
        ({"c1": -0.2, "beta": 2}, {"beta": 2, "c1": -0.2}),
    ]
    for n, (edit, gauge) in enumerate(edits):
        settings = ["--settings", json.dumps({"gauge": edit}), "--json"]
        made = hmcctl("--dir", parent.dir, "fork", 0, hmcd.folder / f"fork{n}", *settings)
        assert made["ensemble"]["gauge"] == gauge
