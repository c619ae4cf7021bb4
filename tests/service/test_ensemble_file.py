"""What hmcd --check accepts, and how it explains what it refuses."""

import json

import pytest
from harness import DATA, LIGHT, quenched, run_program, two_flavour

MINIMAL = {"lattice": [4, 4, 4, 8], "seed": 1, "gauge": {"beta": 6}}
TEXT = json.dumps(MINIMAL, indent=1)


def quark(**changes):
    return {"quarks": [{**LIGHT, **changes}]}


def levels(*terms):
    return {"trajectory": {"levels": [{"terms": names} if names else {} for names in terms]}}


def test_defaults(hmcd):
    daemon = hmcd.run({**MINIMAL, **quark(hasenbusch=[], stout={"steps": 0, "rho": 0.1})}, 0)
    light = {"name": "light", "kind": "clover", "flavours": 2, "mass": 1.0, "csw": 1.0}
    light |= {"stout": {"steps": 0, "rho": 0.0}, "hasenbusch": [], "chronological": 0}
    light |= {"multigrid_below": "auto", "force_tolerances": []}
    level = {"integrator": "omf4", "steps": 8, "terms": ["gauge", "light.logdet", "light.0"]}
    assert json.loads((daemon.dir / "checkpoint.json").read_text())["ensemble"] == {
        "name": "ensemble",
        "lattice": [4, 4, 4, 8],
        "seed": "1",
        "start": "hot",
        "warmup": 20,
        "gauge": {"beta": 6.0, "c1": 0.0},
        "quarks": [
            {**light, "solver": "auto", "solver_precision": "auto", "max_iterations": 50000}
        ],
        "trajectory": {"length": 1.0, "group_smeared": False, "levels": [level]},
        "tolerance": {"force": "auto", "action": "auto"},
        "save": {"every": 10, "format": "nersc", "precision": 64},
    }


def test_plan(check):
    plan = check(two_flavour(lattice=[4, 4, 4, 32], **levels(["light"], ["gauge"])), "--ranks", 4)
    assert "terms light.logdet light.0\n" in plan and "terms gauge\n" in plan
    assert "grid 1,1,1,4: 4x4x4x8 sites" in plan and "MiB" in plan
    assert "grid 2,1,1,2" in check(MINIMAL, "--grid", "2,1,1,2")
    assert "grid" in check(MINIMAL, "--ranks", 3, status=2)


@pytest.mark.parametrize(
    ("changes", "shown"),
    [
        ({"seed": str(2**64 - 1)}, f"seed {2**64 - 1}"),
        ({"seed": 2**53 + 1}, f"seed {2**53 + 1}"),
        ({"seed": 1e6, "warmup": 3.0}, "seed 1000000, start hot, warmup 3"),
        ({"start": "COLD"}, "start cold"),
        ({"name": "nf2+1-b5.6_k0.138"}, "nf2+1-b5.6_k0.138"),
        ({"gauge": {"beta": 2, "action": "Iwasaki"}}, "c1 -0.331"),
        ({"gauge": {"beta": 2, "action": "symanzik", "c1": -1 / 12}}, "c1 -0.08333"),
        ({"gauge": {"beta": 2, "c1": -1.4088}}, "c1 -1.4088"),
        (quark(stout={"steps": 100, "rho": 1}), "links of light: stout steps 100, rho 1\n"),
    ],
)
def test_accepted(check, changes, shown):
    assert shown in check(quenched(**changes))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"Seed": 1}, 'did you mean "seed"'),
        ({"gauge": {"betta": 6}}, 'gauge: unknown key "betta"; did you mean "beta"'),
        ({"gauge": {}}, 'gauge: missing key "beta"'),
        ({"gauge": {"beta": "6"}}, "gauge.beta: expected a finite number"),
        ({"gauge": {"beta": 6, "action": "iwasake"}}, 'did you mean "iwasaki"'),
        ({"gauge": {"beta": 6, "action": "dbw2", "c1": -1.4088}}, "-1.4067"),
        ({"lattice": [4, 4, 4]}, "lattice: expected a list of 4"),
        ({"lattice": [4, 4, 5, 4]}, "must be even"),
        ({"lattice": [4, 4, 0, 4]}, "lattice[2]"),
        ({"seed": -1}, "seed"),
        ({"seed": 1.5}, "seed"),
        ({"seed": str(2**64)}, "seed"),
        ({"name": "../up"}, "name: expected a name"),
        ({"name": "a\nPLAQUETTE = 1"}, "name: expected a name"),
        ({"name": "n" * 64}, "name: expected a name"),
        ({"start": {"trajectory": 5}}, 'start: missing key "file"'),
        ({"tolerance": {"force": 0}}, "tolerance.force"),
        ({"save": {"precision": 40}}, "precision"),
        ({"trajectory": {"length": 0}}, "trajectory.length"),
        ({"trajectory": {"levels": [{"steps": 0}]}}, "trajectory.levels[0].steps"),
        (levels(["light"]), '"gauge" is on no level'),
        (levels(["light", "gauge"], ["light.0"]), '"light.0" is listed twice'),
        (levels(["light"], None), "trajectory.levels[1].terms"),
        (levels(["light.1", "gauge"]), 'did you mean "light.0"'),
        (quark(name="gauge"), "gauge term"),
        (quark(name="u.d"), "quarks[0].name"),
        (quark(flavours=0), "quarks[0].flavours"),
        (quark(flavours=1.5), "quarks[0].flavours"),
        (quark(flavours=33), '"flavours" is 33, but a quark may have at most 32'),
        ({"quarks": [LIGHT, LIGHT]}, 'quarks[1]: the name "light" is used twice'),
        (quark(stout=2), "quarks[0].stout: expected an object"),
        (quark(stout={"steps": 2}), 'quarks[0].stout: missing key "rho"'),
        (quark(stout={"rho": 0.1}), 'quarks[0].stout: missing key "steps"'),
        (quark(stout={"steps": -1, "rho": 0.1}), "quarks[0].stout.steps"),
        (quark(stout={"steps": 101, "rho": 0.1}), 'stout: "steps" is 101'),
        (quark(stout={"steps": 1, "rho": -0.1}), '"rho" is -0.1, but must be from 0 to 1'),
        (quark(stout={"steps": 1, "rho": 1.1}), '"rho" is 1.1, but must be from 0 to 1'),
        ({**quark(hasenbusch=[1]), **levels(["gauge", "light.logdet", "light.0"])}, '"light.1"'),
        (quark(chronological=17), "quarks[0].chronological: expected an integer from 0 to 16"),
        (quark(chronological=True), "quarks[0].chronological: expected an integer"),
        ({"trajectory": {"group_smeared": 1}}, "trajectory.group_smeared"),
        (quark(solver="bicgstb"), 'did you mean "bicgstab"'),
        (quark(solver="multi-grid"), 'did you mean "multigrid"'),
        ({"save": {"format": "hirep"}}, '"hirep"'),
        ({"save": {"format": "milc", "precision": 64}}, "a milc file has 32 bits, not 64"),
    ],
)
def test_refused(check, changes, cause):
    message = check(two_flavour(**changes), status=2)
    assert "ensemble.json: " in message and cause in message


def test_saved_on_windows(check):
    windows = b"\xef\xbb\xbf\r\n" + TEXT.replace("\n", "\r\n\t").encode() + b"\r\n\r\n"
    assert check(windows) == check(MINIMAL)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.replace('"seed": 1,', '"seed": 1').encode(), "line 9, column 2"),
        (
            TEXT.replace('"seed": 1,', '"seed": 1, // why').encode(),
            "line 8, column 13: JSON has no",
        ),
        (TEXT.replace('"seed": 1,', '"seed": 1, "seed": 2,').encode(), 'duplicate key "seed"'),
        (TEXT.replace('"beta": 6', '"beta": 6,').encode(), "comma"),
        (TEXT.replace('"', "'").encode(), "double quotes"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        (TEXT.encode() * 2, "after the end"),
        (b"", "ends too early"),
        (b"[]", "expected an object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_syntax(check, content, cause):
    assert cause in check(content, status=2)


def test_missing_file(tmp_path):
    result = run_program("hmcd", tmp_path / "absent.json", "--check")
    assert result.returncode == 2 and "absent.json: No such file" in result.stderr


def test_the_start_file_is_checked(check):
    start = {"file": str(DATA / "small.3x3.nersc")}
    assert "4x4x4x8 differs" in check(quenched(start=start), status=2)
    assert "lattice 8x4x4x8" in check(quenched(lattice=[8, 4, 4, 8], start={**start, "tile": True}))


def test_a_message_is_one_line_of_utf8(tmp_path):
    file = tmp_path / "two\nlines\x1b.json"
    file.write_text(json.dumps(quenched(start={"file": "é" * 2048})))
    (line,) = run_program("hmcd", file, "--check").stderr.splitlines()
    assert "two?lines?.json" in line and "é?..." in line
