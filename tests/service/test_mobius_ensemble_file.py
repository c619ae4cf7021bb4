"""Moebius quarks in the ensemble file: the plan, the examples, and what is refused and why."""

import json
import math
import re

import pytest
from harness import LIGHT, ROOT, quenched, run_program

SHAMIR = {"name": "light", "kind": "mobius", "mass": 0.2, "ls": 4, "m5": 1.8}
EXAMPLES = {
    name: json.loads((ROOT / "etc" / f"{name}.json").read_text())
    for name in ("domain-wall", "rbc-ukqcd")
}


@pytest.fixture
def check(tmp_path):
    def run(ensemble, *flags, status=0):
        path = tmp_path / "ensemble.json"
        path.write_text(json.dumps(ensemble))
        result = run_program("hmcd", path, "--check", *flags)
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    return run


def quark(without=None, **changes):
    keys = {key: value for key, value in SHAMIR.items() if key != without}
    return quenched(quarks=[{**keys, **changes}])


def one_level(*terms, **changes):
    return {**quark(**changes), "trajectory": {"levels": [{"terms": terms}]}}


def ladder(count):
    return [(30 + rung) / 100 for rung in range(count)]


def ladders(*counts):
    return [{**SHAMIR, "name": f"q{i}", "hasenbusch": ladder(n)} for i, n in enumerate(counts)]


def planned_bytes(plan):
    return float(re.search(r"([\d.]+) MiB of memory per rank", plan)[1]) * 2**20


def test_defaults(hmcd):
    ensemble = json.loads((hmcd.run(quark(), 0).dir / "checkpoint.json").read_text())["ensemble"]
    defaults = {"flavours": 2, "b": 1, "c": 0, "hasenbusch": [], "solver": "auto"}
    defaults |= {"stout": {"steps": 0, "rho": 0}, "chronological": 0, "solver_precision": "auto"}
    assert ensemble["quarks"] == [{**SHAMIR, **defaults, "max_iterations": 50000}]
    assert ensemble["trajectory"]["levels"][0]["terms"] == ["gauge", "light.0"]


def test_plan(check):
    strange = {**SHAMIR, "name": "strange", "flavours": 1, "mass": 0.3, "ls": 8, "b": 1.5, "c": 0.5}
    quarks = [{**SHAMIR, "hasenbusch": [0.4, 0.7]}, {**strange, "hasenbusch": [0.6]}]
    levels = [{"terms": ["strange", "light.0"]}, {"terms": ["light.2", "light.1", "gauge"]}]
    plan = check(quenched(quarks=quarks, trajectory={"levels": levels})).splitlines()
    assert [line for line in plan if line.startswith(("quark", "term", "level"))] == [
        "quark light: mobius, flavours 2, mass 0.2, ls 4, m5 1.8, b 1, c 0",
        "term light.0: mass 0.2 over 0.4",
        "term light.1: mass 0.4 over 0.7",
        "term light.2: mass 0.7 over 1",
        "quark strange: mobius, flavours 1, mass 0.3, ls 8, m5 1.8, b 1.5, c 0.5",
        "term strange.0: mass 0.3 over 0.6, by EOFA",
        "term strange.1: mass 0.6 over 1, by EOFA",
        "level 0: omf4, steps 8, terms strange.0 strange.1 light.0",
        "level 1: omf4, steps 8, terms light.2 light.1 gauge",
    ]


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_planned_memory_is_what_a_daemon_takes(check, hmcd, ranks):
    strange = {**SHAMIR, "name": "strange", "flavours": 1, "ls": 12, "hasenbusch": [0.5]}
    quarks = [{**SHAMIR, "ls": 8, "hasenbusch": [0.5]}, strange, {**LIGHT, "name": "clover"}]
    ensemble = quenched(lattice=[4, 4, 8, 8], quarks=quarks)
    taken = hmcd.serve(ensemble, ranks=ranks).call("status")["memory"]["allocated_bytes"]
    assert planned_bytes(check(ensemble, "--ranks", ranks)) == pytest.approx(taken, rel=0.02)


def test_the_rbc_ukqcd_example(check):
    example = EXAMPLES["rbc-ukqcd"]
    assert example["lattice"] == [16, 16, 16, 32]
    assert example["gauge"] == {"action": "iwasaki", "beta": 2.13}
    keys = ("kind", "flavours", "mass", "ls", "m5", "b", "c")
    assert [[quark[key] for key in keys] for quark in example["quarks"]] == [
        ["mobius", 2, 0.01, 16, 1.8, 1, 0],
        ["mobius", 1, 0.04, 16, 1.8, 1, 0],
    ]
    # At least one 64-bit spinor.
    assert 192 < planned_bytes(check(example)) / (16**3 * 32 * 16) <= 3000


def test_the_domain_wall_example_runs(hmcd):
    (record,) = hmcd.run(EXAMPLES["domain-wall"], 1).history
    counts = {name: term["count"] for name, term in record["terms"].items()}
    assert counts == {"gauge": 51, "light.0": 11, "light.1": 11, "strange.0": 11}
    assert record["warmup"] and record["accepted"] and math.isfinite(record["dh"])
    # From a hot start, where it is 0 within 0.03.
    assert 0.2 < record["plaquette"] < 0.7


@pytest.mark.parametrize(
    ("ensemble", "shown"),
    [
        (quark(kind="Mobius"), "light: mobius,"),
        (quark(kind="MOBIUS"), "light: mobius,"),
        (quark(ls=8.0), "ls 8,"),
        (quark(ls=2), "ls 2,"),
        (quark(ls=48), "ls 48,"),
        (quark(flavours=1.0), "mass 0.2 over 1, by EOFA"),
        (quark(flavours=1, mass=1e-10), "mass 1e-10 over 1, by EOFA"),
        (quark(flavours=3), "mass 0.2 over 1, one flavour by EOFA"),
        (quark(flavours=4, mass=0), "mass 0 over 1\n"),
        (quark(stout={"steps": 2, "rho": 0.1}), "links of light: stout steps 2, rho 0.1"),
        (quark(mass=0), "mass 0 over 1"),
        (quark(mass=-0.01, hasenbusch=[0.1]), "mass -0.01 over 0.1"),
        (quark(flavours=1, b=2, c=0.25), "b 2, c 0.25"),
        (quark(hasenbusch=[], stout={"steps": 0}), "terms gauge light.0\n"),
        (quark(hasenbusch=ladder(16)), "term light.16: mass 0.45 over 1"),
        (quenched(quarks=ladders(16, 16, 16, 11)), "q3.10 q3.11\n"),
        (quark(m5=5, mass=-0.5, hasenbusch=[1e-3]), "mass -0.5 over 0.001"),
    ],
    ids=lambda value: value.strip() if isinstance(value, str) else "",
)
def test_accepted(check, ensemble, shown):
    assert shown in check(ensemble)


def singular(m5, c, mass):
    return f"block is singular for ls 4, m5 {m5}, b 1, c {c} and mass {mass}\n"


@pytest.mark.parametrize(
    ("ensemble", "cause"),
    [
        (quark(ls=7), '"ls" is 7, which is odd'),
        *[
            (quark(ls=ls), f"quarks[0].ls: expected an integer from 2 to 48, got {json.dumps(ls)}")
            for ls in (0, -2, 50, 8.5, "8")
        ],
        (quark(m5=-1.8), "quarks[0].m5: expected a finite number above 0"),
        (quark(b=0, c=1), "quarks[0].b: expected a finite number of at least 0.01"),
        (quark(b=1.5), 'give both "b" and "c"'),
        (quark(c=0.5), 'give both "b" and "c"'),
        *[(quark(without=key), f'quarks[0]: missing key "{key}"') for key in ("mass", "ls", "m5")],
        (quark(without="kind"), '"ls" is for the kind "mobius", but the kind is "clover"'),
        (quark(without="mass", kappa=0.12), '"kappa" is for the kind "clover"'),
        (quark(csw=0), '"csw" is for the kind "clover"'),
        *[
            (quenched(quarks=[{**LIGHT, key: 2}]), f'"{key}" is for the kind "mobius"')
            for key in ("ls", "m5", "b", "c")
        ],
        (quark(flavours=33), '"flavours" is 33, but a quark may have at most 32'),
        (quark(flavours=3, mass=0), "that of one flavour must be positive"),
        (quark(flavours=0), "quarks[0].flavours"),
        (quark(flavours=1, mass=0), '"mass" is 0.0, but that of one flavour must be positive'),
        (quark(flavours=1, mass=-0.1), '"mass" is -0.1, but that of one flavour must be positive'),
        (quark(flavours=1, mass=1e-11), "1e-10 at least"),
        (quark(hasenbusch=0.5), "quarks[0].hasenbusch: expected a list"),
        (quark(hasenbusch=ladder(17)), "quarks[0].hasenbusch: expected a list of 0 to 16"),
        (quark(mass=-0.1, hasenbusch=[0]), "hasenbusch[0]: expected a finite number above 0"),
        (quenched(quarks=ladders(16, 16, 16, 12)), "over 64 terms"),
        (quenched(quarks=[*ladders(16, 16, 16, 10), LIGHT]), "over 64 terms"),
        (quark(solver="bicgstab"), '"bicgstab" does not converge for the kind "mobius"'),
        (one_level("gauge", "light.0", "light.logdet"), 'unknown term "light.logdet"'),
        (one_level("gauge", "light.0", "light.1"), 'unknown term "light.1"'),
        (one_level("gauge", "light.0", hasenbusch=[0.5]), '"light.1" is on no level'),
        (one_level("gauge", "light", "light.1", hasenbusch=[0.5]), '"light.1" is listed twice'),
        # With d = 4 - M5, each chirality of T has the determinant (d b + 1)^Ls + m (d c - 1)^Ls.
        (quark(m5=5, mass=0), singular(5, 0, 0)),
        (quark(m5=3, mass=-16), singular(3, 0, -16)),
        (quark(m5=5, b=1, c=-1, flavours=1), singular(5, -1, 0.2)),
        (quark(m5=5, mass=-0.5, hasenbusch=[1e-14]), singular(5, 0, 1e-14)),
    ],
    ids=lambda value: value.strip() if isinstance(value, str) else "",
)
def test_refused(check, ensemble, cause):
    message = check(ensemble, status=2)
    assert "ensemble.json: " in message and cause in message


def test_too_many_terms_are_not_blamed_on_masses_that_a_quark_lacks(check):
    message = check(quenched(quarks=[*ladders(16, 16, 16, 10), LIGHT]), status=2)
    assert 'quarks[4]: with its "hasenbusch"' not in message


@pytest.mark.parametrize("flavours", [2, 1])
@pytest.mark.parametrize(
    ("masses", "pair"),
    [
        ([1], (1.0, 1.0)),
        ([1.5], (1.5, 1.0)),
        ([0.2, 0.1], (0.2, 0.1)),
        ([0.2, 0.2], (0.2, 0.2)),
        ([0.2, 0.5, 0.3], (0.5, 0.3)),
        ([0.2, 0.3, 0.3], (0.3, 0.3)),
        ([0.2, 0.3, 0.6, 0.5, 0.7], (0.6, 0.5)),
        ([0.2, 0.5, 1], (1.0, 1.0)),
        ([0.2, 0.5, 1.5], (1.5, 1.0)),
    ],
    ids=str,
)
def test_masses_out_of_order(check, masses, pair, flavours):
    second = {**SHAMIR, "name": "s", "flavours": flavours, "mass": masses[0]}
    message = check(quenched(quarks=[SHAMIR, {**second, "hasenbusch": masses[1:]}]), status=2)
    assert f"quarks[1]: the masses are out of order: {pair[0]} is not below {pair[1]};" in message


@pytest.mark.parametrize("typed", ["moebius", "Moebius", "möbius", "Möbius", "mobius "])
def test_other_spellings_of_the_kind(check, typed):
    assert 'did you mean "mobius"' in check(quark(kind=typed), status=2)


@pytest.mark.parametrize("typed", ["dwf", "domain-wall", "domain_wall", "shamir"])
def test_other_names_of_the_kind_are_told_the_choices(check, typed):
    message = check(quark(kind=typed), status=2)
    assert "quarks[0].kind" in message and "mobius" in message


@pytest.mark.parametrize(
    ("typed", "key"),
    [
        ("Ls", "ls"),
        ("L_s", "ls"),
        ("L5", "ls"),
        ("M5", "m5"),
        ("M_5", "m5"),
        ("B", "b"),
        # As in QUDA and Chroma.
        ("b5", "b"),
        ("c5", "c"),
        ("flavors", "flavours"),
        ("Hasenbusch", "hasenbusch"),
        ("hasenbush", "hasenbusch"),
    ],
)
def test_other_spellings_of_keys(check, typed, key):
    keys = {**SHAMIR, "b": 1.5, "c": 0.5, "flavours": 1, "hasenbusch": [0.5]}
    keys[typed] = keys.pop(key)
    message = check(quenched(quarks=[keys]), status=2)
    assert f'unknown key "{typed}"; did you mean "{key}"' in message


def test_a_launch_is_refused_like_a_check(hmcd):
    assert "odd" in hmcd.launch(quark(ls=3), ranks=2).failure(2)
    assert not (hmcd.folder / "run").exists()


@pytest.mark.parametrize("ranks", [1, 2])
def test_five_dimensional_fields_that_do_not_fit(check, hmcd, ranks):
    # The links alone would.
    huge = {**quark(ls=48), "lattice": [48] * 4}
    assert planned_bytes(check(huge, "--ranks", ranks)) > 192 * 48**5 / ranks
    assert "does not fit in memory: it needs" in hmcd.launch(huge, ranks=ranks).failure(1)
    assert len(hmcd.run(quenched(), 1).history) == 1


def test_too_many_five_dimensional_sites_for_a_rank(check, hmcd):
    # No machine could run this on so few ranks, so it is bad input like too many sites in four.
    huge = {**quark(ls=48), "lattice": [128] * 4}
    assert "sites and" in check(huge, "--ranks", 64)
    assert "use more ranks" in check(huge, status=2)
    assert "use more ranks" in hmcd.launch(huge, ranks=2).failure(2)


def test_the_schema(hmcd):
    daemon = hmcd.serve(EXAMPLES["domain-wall"])
    schema = daemon.call("rpc.discover")["components"]["schemas"]["ensemble"]
    validator = pytest.importorskip("jsonschema").Draft7Validator(schema)
    stored = json.loads((daemon.dir / "checkpoint.json").read_text())["ensemble"]
    for ensemble in (*EXAMPLES.values(), stored, quark(), quark(hasenbusch=ladder(16))):
        validator.validate(ensemble)
    for wrong in ({"ls": 50}, {"Ls": 4}, {"m5": 0}, {"hasenbusch": ladder(17)}, {"kind": "dwf"}):
        assert not validator.is_valid(quark(**wrong)), wrong
