"""A saved header states the whole action and the logical file name, and hands them on."""

import json
import xml.etree.ElementTree as ElementTree

import gauge_formats as formats
import nersc
import pytest
from gauge_formats import hmcctl
from harness import ROOT, quenched, run_program

CLOVER = {"kappa": 0.1234567, "csw": 1.1, "clover": "exponential", "theta": [0.1, 0, 1 / 3, 0]}
QUARKS = [
    {"name": "light", **CLOVER, "regulator": {"kind": 2, "rho": 0.01}, "hasenbusch": [0.3]},
    {"name": "1", "kind": "mobius", "mass": 0.5, "ls": 2, "m5": 1.8},
]
TADPOLE = {"action": "tadpole", "beta": 6.3, "u0": 0.84570646}
ENSEMBLE = quenched(name="b63", lattice=[2, 2, 2, 4], gauge=TADPOLE, quarks=QUARKS, seed=7)
PATTERN = "lfn://<a>&/{name}/{seed}/conf.{trajectory:04}"


def leaves(value, path=""):
    if isinstance(value, dict):
        parts = [(f"{path}.{key}".lstrip("."), item) for key, item in value.items()]
    elif isinstance(value, list):
        parts = [(f"{path}[{index}]", item) for index, item in enumerate(value)]
    else:
        return {path: value}
    return {key: leaf for inner, item in parts for key, leaf in leaves(item, inner).items()}


def stated_action(path):
    """Reads the action without hmcd."""
    if path.suffix == ".nersc":
        lines = [f"{key} = {value}" for key, value in nersc.read(path)[0].items()]
        lines = [line.removeprefix("ACTION.") for line in lines if line.startswith("ACTION.")]
    else:
        record = formats.read_lime(path.read_bytes())["scidac-file-xml"].rstrip(b"\0")
        lines = ElementTree.fromstring(record).findtext("action", "").strip().splitlines()
    return {line.split(" = ")[0]: json.loads(line.split(" = ")[1]) for line in lines}


def stated_lfn(path):
    return formats.read_lime(path.read_bytes())["ildg-data-lfn"].rstrip(b"\0").decode()


def save(daemon, path, **params):
    return daemon.call("gauge.save", file=str(path), format=path.suffix[1:], **params)


def test_the_action_is_stated_and_handed_on(hmcd, tmp_path):
    daemon = hmcd.serve(ENSEMBLE)
    paths = [tmp_path / name for name in ("1.nersc", "2.ildg", "3.nersc", "4.ildg")]
    result = save(daemon, paths[0])
    action = stated_action(paths[0])
    given = leaves({"gauge": TADPOLE, "quarks": QUARKS})
    del given["quarks[0].hasenbusch[0]"]
    assert given.items() <= action.items() and "hasenbusch" not in str(action)
    assert action["quarks[0].mass"] == 1 / (2 * CLOVER["kappa"]) - 4
    assert (action["quarks[1].flavours"], action["quarks[1].b"]) == (2, 1)

    hmcctl("convert", paths[0], paths[1])
    hmcctl("convert", paths[1], paths[2])
    assert paths[2].read_bytes() == paths[0].read_bytes()
    daemon.call("gauge.load", file=str(paths[1]), into="copy")
    save(daemon, paths[3], gauge="copy")
    for path in paths:
        assert stated_action(path) == action == hmcctl("verify", path)["origin"]["action"]
    assert result["origin"] == hmcctl("verify", paths[0])["origin"]
    shown = run_program("hmcctl", "verify", paths[1]).stdout
    assert "lfn        lfn://b63/b63.0\n" in shown and " quarks[0].kappa = 0.1234567\n" in shown

    daemon.call("gauge.load", file=str(ROOT / "tests/data/tiny.3x3.nersc"), into="copy")
    assert "action" not in save(daemon, paths[3], gauge="copy")["origin"]
    assert stated_action(paths[3]) == {}


def test_the_largest_action_fits_the_readers_of_other_codes(hmcd, tmp_path):
    """Chroma takes lines of 127 characters, and MILC 512 lines."""
    long = 0.012345678901234567
    quark = {**CLOVER, "csw": long, "theta": [-long * 1e-100] * 3 + [0], "flavours": 1}
    quark |= {"stout": {"steps": 1, "rho": long}, "rational": {"degree": 2, "range": [long, 7.1]}}
    quarks = [{**quark, "name": str(index) * 63} for index in range(8)]
    boundary = {"time": "open", "cg": 1 + long, "cf": 1 + long}
    path = tmp_path / "links.nersc"
    save(hmcd.serve({**ENSEMBLE, "quarks": quarks, "boundary": boundary}), path)
    assert leaves({"quarks": quarks, "boundary": boundary}).items() <= stated_action(path).items()
    lines = path.read_bytes().partition(b"\nEND_HEADER\n")[0].splitlines()
    assert len(lines) < 512 and max(map(len, lines)) <= 127


def test_no_name_ends_the_header_early(hmcd, tmp_path):
    """Grid stops at the first line that contains END_HEADER."""
    quark = {**QUARKS[1], "name": "END_HEADEREND_HEADER"}
    daemon = hmcd.serve({**ENSEMBLE, "name": "a_END_HEADER", "quarks": [quark]})
    paths = [tmp_path / name for name in ("1.nersc", "2.ildg", "3.nersc")]
    save(daemon, paths[0])
    save(daemon, paths[1])
    hmcctl("convert", paths[1], paths[2])
    assert paths[2].read_bytes() == paths[0].read_bytes()
    assert paths[0].read_bytes().count(b"END_HEADER") == 1
    origin = hmcctl("verify", paths[0])["origin"]
    assert origin["ensemble"] == "a_END-HEADER"
    assert origin["action"]["quarks[0].name"] == "END-HEADEREND-HEADER"


def test_a_foreign_action_stays_text(hmcd, tmp_path):
    first, second = tmp_path / "1.nersc", tmp_path / "2.ildg"
    save(hmcd.serve(quenched(lattice=[2, 2, 2, 2])), first)
    sound = first.read_bytes()
    first.write_bytes(sound.replace(b"ACTION.", b"ACTION.x = </action><seed>&\nACTION.", 1))
    hmcctl("convert", first, second)
    assert hmcctl("verify", second)["origin"]["action"]["x"] == "</action><seed>&"
    first.write_bytes(sound.replace(b"ACTION.", b"ACTION.x = \x1b[2J\nACTION.", 1))
    assert "action" not in hmcctl("verify", first)["origin"]


def test_the_logical_file_name(hmcd, tmp_path):
    saving = {"every": 1, "format": "ildg", "lfn": PATTERN}
    daemon = hmcd.serve(quenched(name="b57", lattice=[2, 2, 2, 4], seed=7, save=saving), ranks=2)
    daemon.call("hmc.run", until=1)
    daemon.call("hmc.configure", settings={"save": {"lfn": "lfn://plain"}})
    daemon.call("hmc.run", until=2)
    first, second = sorted((daemon.dir / "configs").iterdir())
    assert stated_lfn(first) == "lfn://<a>&/b57/7/conf.0001"
    assert stated_lfn(second) == "lfn://plain.2" == hmcctl("verify", second)["origin"]["lfn"]
    assert stated_action(first)["gauge.c1"] == 0

    path = tmp_path / "links.ildg"
    for lfn, name in [(None, "lfn://plain.2"), ("x{trajectory}", "x2"), ("{a}%d", "{a}%d")]:
        save(daemon, path, **({"lfn": lfn} if lfn else {}))
        assert stated_lfn(path) == name
    hmcctl("convert", first, path, "--force", "--lfn", "{name}-{trajectory}", "--trajectory", 9)
    assert stated_lfn(path) == "b57-9"
    daemon.call("hmc.configure", settings={"save": {"format": "nersc"}})
    daemon.call("hmc.run", until=3)
    assert (daemon.dir / "configs" / "b57.3.nersc").exists()


@pytest.mark.parametrize(
    "saving, cause",
    [
        ({"lfn": "a\nb"}, "printable ASCII"),
        ({"lfn": "conf.{traj}"}, "its fields are"),
        ({"lfn": "conf.%06d"}, "its fields are"),
        ({"lfn": "{name}" * 20}, "longer than 1023"),
        ({"lfn": "a", "format": "nersc"}, "only an ildg file"),
    ],
)
def test_a_bad_pattern_is_refused(saving, cause):
    file = json.dumps(quenched(save={"format": "ildg", **saving}))
    result = run_program("hmcd", "/dev/stdin", "--check", input=file)
    assert result.returncode == 2 and "save: lfn: " in result.stderr and cause in result.stderr
