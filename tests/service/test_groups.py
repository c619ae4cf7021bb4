"""group_smeared: terms of a level with the same smearing are kicked and logged as one."""

import json

import pytest
from clover_support import LIGHT, STRANGE, ensemble
from field_support import assert_norms
from harness import INVALID_PARAMS, force_rows, request, run_program, stored_chain
from numpy_lattice import Daemons, distance

OTHER = {"steps": 1, "rho": 0.12}
QUARKS = [
    LIGHT,
    STRANGE,
    {"name": "charm", "mass": 2, "csw": 1.0, "stout": OTHER},
    {"name": "thin", "mass": 2, "csw": 1.0},
]
# The terms are not in the order of the quarks. light.2 has no partner on its level, and thin links
# form no group.
OUTER = ["charm.0", "strange.0", "thin", "light.0", "charm.logdet"]
MIDDLE = ["light.1", "strange.logdet", "light.logdet"]
INNER = ["light.2", "gauge"]
LEVELS = [{"integrator": "leapfrog", "steps": 1, "terms": t} for t in (OUTER, MIDDLE, INNER)]
GROUPS = {
    "stout:0": ["charm.logdet", "charm.0"],
    "stout:1": ["light.0", "strange.0"],
    "stout:2": ["light.logdet", "light.1", "strange.logdet"],
}
KICKS = ["stout:0", "stout:1", "thin.logdet", "thin.0", "stout:2", "light.2", "gauge"]
TERMS = ["gauge", "light.logdet", "light.0", "light.1", "light.2"]
TERMS += [f"{name}.{part}" for name in ("strange", "charm", "thin") for part in ("logdet", "0")]


def mixed(grouped=True):
    return ensemble(*QUARKS, levels=LEVELS, grouped=grouped, lattice=[2, 2, 2, 4])


@pytest.fixture(scope="module")
def begun(module_hmcd):
    """Returns a daemon after one trajectory, and the forces that it announced."""
    daemon = module_hmcd.serve(mixed())
    with daemon.connect() as client:
        client.exchange(request("subscribe", topics=["force"]))
        client.send(request("hmc.run", until=1))
        return daemon, [params for _, params in client.until_reply()]


@pytest.fixture(scope="module")
def started_open(module_hmcd):
    return Daemons(module_hmcd, mixed(), [(1, 1, 1, 2)])


@pytest.fixture
def opened(started_open):
    started_open.reset().call("md.begin")
    return started_open


@pytest.mark.parametrize("grouped", [True, False])
def test_plan(tmp_path, grouped):
    (file := tmp_path / "ensemble.json").write_text(json.dumps(mixed(grouped)))
    plan = run_program("hmcd", file, "--check").stdout.splitlines()
    assert [line for line in plan if line.startswith("links")] == [
        "links of light: stout steps 2, rho 0.1",
        "links of strange: stout steps 2, rho 0.1",
        "links of charm: stout steps 1, rho 0.12",
    ]
    groups = [f"group {name}: {' '.join(terms)}" for name, terms in GROUPS.items()]
    assert [line for line in plan if line.startswith("group")] == (groups if grouped else [])


def test_rows_notifications_and_the_trace_agree(begun):
    daemon, heard = begun
    rows = [[term, *map(float, numbers)] for term, *numbers, _ in force_rows(daemon)]
    assert [row[0] for row in rows[: len(KICKS)]] == KICKS
    assert sorted(row[0] for row in rows) == sorted(2 * KICKS)
    replay = daemon.call("hmc.replay", trajectory=1)
    assert replay["identical"] and replay["peak"]["term"] in KICKS
    for kicks in (heard, replay["trace"]):
        assert [[kick[key] for key in ("term", "l1", "l2", "dt")] for kick in kicks] == rows


def test_record_and_statistics(begun):
    daemon, heard = begun
    (record,), stats = daemon.history, daemon.call("forces.stats")["terms"]
    terms = record["terms"]
    assert list(terms) == list(stats) == [*TERMS, *GROUPS]
    assert {name: term["members"] for name, term in terms.items() if "members" in term} == GROUPS
    for name, term in terms.items():
        sizes = [kick["l2"] for kick in heard if kick["term"] == name]
        assert term["count"] == stats[name]["count"] == len(sizes), name
        assert term["l2_max"] == stats[name]["l2_max"] == max(sizes, default=0), name
        # Actions and iterations stay with the terms, so that none is counted twice.
        assert (term["action_change"] != 0) == (name in TERMS), name
        assert (term["iterations"] > 0) == (name in TERMS and name[-1].isdigit()), name
    change = record["kinetic_change"] + sum(term["action_change"] for term in terms.values())
    assert change == pytest.approx(record["dh"], abs=1e-10)


@pytest.mark.parametrize(
    ("terms", "kicked"),
    [
        (["charm"], ["stout:0"]),
        (["light.0", "strange.0"], ["stout:1"]),
        (["light.0"], ["light.0"]),
        (["light"], ["light.0", "light.1", "light.logdet", "light.2"]),
        (["light.0", "light.1", "strange"], ["stout:1", "light.1", "strange.logdet"]),
        (TERMS, KICKS),
    ],
    ids=lambda names: "+".join(names[:3]),
)
def test_a_kick_takes_a_group_only_whole(opened, terms, kicked):
    expected = opened.get("momentum")
    for term in terms:
        opened.call("force.compute", term=term, into="f")
        expected += 0.1 * opened.get("f")
    assert sorted(opened.call("md.kick", dt=0.1, terms=terms)["terms"]) == sorted(kicked)
    assert distance(opened.get("momentum"), expected) < 1e-14
    opened.call("md.end", decision="accept")
    assert [row[0] for row in force_rows(opened.all[0])[-len(kicked) :]] == kicked


def test_a_group_has_the_norms_of_its_sum(opened):
    total = 0
    for term in GROUPS["stout:2"]:
        opened.call("force.compute", term=term, into="f")
        total += opened.get("f")
    assert_norms(opened.call("md.kick", dt=0.1, terms=GROUPS["stout:2"])["terms"]["stout:2"], total)


def test_a_group_is_no_term(opened):
    (message,) = opened.refusals(INVALID_PARAMS, "md.kick", dt=0.1, terms=["stout:0"])
    assert 'unknown term "stout:0"' in message


def test_single_steps_equal_hmc_run(hmcd, begun):
    daemon = hmcd.serve(mixed())
    daemon.call("md.begin")
    daemon.call("md.kick", dt=1 / 32)
    daemon.call("md.drift", dt=1 / 16)
    for terms in (OUTER, MIDDLE, INNER):
        daemon.call("md.kick", dt=1 / 32, terms=terms)
    record, (whole,) = daemon.call("md.end"), begun[0].history
    assert (record["checksum"], record["dh"]) == (whole["checksum"], whole["dh"])
    assert force_rows(daemon) == force_rows(begun[0])


def test_configure_turns_groups_off_and_on(hmcd, begun):
    daemon = hmcd.serve(mixed())
    for until, grouped in enumerate([False, True], 1):
        daemon.call("hmc.configure", settings={"trajectory": {"group_smeared": grouped}})
        daemon.call("hmc.run", until=until)
        record = daemon.history[-1]
        assert record["settings"]["trajectory"]["group_smeared"] == grouped
        names = [*TERMS, *GROUPS] if grouped else TERMS
        assert list(record["terms"]) == list(daemon.call("forces.stats")["terms"]) == names
        kicked = {row[0] for row in force_rows(daemon) if row[-1] == str(until)}
        assert kicked == set(KICKS if grouped else TERMS)
        restarted = hmcd.run(mixed(grouped), until, dir="restarted")
    assert stored_chain(daemon.dir) == stored_chain(restarted.dir)
    replay = daemon.call("hmc.replay", trajectory=1)
    assert replay["identical"] and {kick["term"] for kick in replay["trace"]} == set(TERMS)
    # Groups change only the rounding.
    assert replay["dh"] == pytest.approx(begun[0].history[0]["dh"], abs=1e-9)
