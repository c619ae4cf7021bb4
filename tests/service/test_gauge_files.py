"""NERSC files, in and out."""

import nersc
import numpy as np
import pytest
from harness import DATA, INVALID_PARAMS, PUBLIC_CONFIGS, quenched

SMALL = DATA / "small.3x3.nersc"
GOOD = SMALL.read_bytes()
ENSEMBLE = quenched(name="nf2+1-b5.6_k0.138", lattice=[4, 4, 4, 8])

DAMAGED = {
    "truncated": (GOOD[:-8], "bytes"),
    "bit_flipped": (GOOD[:-100] + bytes([GOOD[-100] ^ 1]) + GOOD[-99:], "checksum"),
    "wrong_plaquette": (GOOD.replace(b"PLAQUETTE  = 0.6", b"PLAQUETTE  = 0.5"), "plaquette"),
    "wrong_lattice": ((DATA / "tiny.3x3.nersc").read_bytes(), "2x2x2x4"),
    "no_header": (GOOD[1000:], "nersc"),
    "empty": (b"", "nersc"),
}


@pytest.fixture(scope="module", params=[1, 2], ids=["one_rank", "two_ranks"])
def daemon(module_hmcd, request):
    daemon = module_hmcd.serve(ENSEMBLE, dir=f"run{request.param}", ranks=request.param)
    yield daemon
    daemon.stop()


@pytest.mark.parametrize(("precision", "accuracy"), [(64, 1e-14), (32, 1e-6)])
def test_saved_files_are_read_by_numpy_and_equal_on_every_grid(hmcd, precision, accuracy):
    ensemble = {**ENSEMBLE, "warmup": 2, "save": {"every": 2, "precision": precision}}
    runs = [
        hmcd.run(ensemble, 3, dir=f"run{index}", grid=grid)
        for index, grid in enumerate([(1, 1, 1, 1), (2, 1, 1, 2), (1, 2, 2, 1)])
    ]
    paths = [path for run in runs for path in (run.dir / "configs").iterdir()]
    assert [path.name for path in paths] == ["nf2+1-b5.6_k0.138.2.nersc"] * 3
    assert len({path.read_bytes() for path in paths}) == 1

    header, links = nersc.read(paths[0])
    assert header["FLOATING_POINT"] == f"IEEE{precision}BIG"
    assert header["SEQUENCE_NUMBER"] == "2" and ENSEMBLE["name"] in header.values()
    plaquette = nersc.plaquette(links)
    assert plaquette == pytest.approx(runs[0].history[1]["plaquette"], abs=accuracy)
    assert plaquette == pytest.approx(float(header["PLAQUETTE"]), abs=max(accuracy, 1e-10))
    trace = nersc.link_trace(links)
    assert trace == pytest.approx(float(header["LINK_TRACE"]), abs=max(accuracy, 1e-10))
    assert np.abs(np.linalg.det(links) - 1).max() < accuracy


def test_round_trip_keeps_every_bit(daemon, tmp_path):
    daemon.call("gauge.load", file=str(SMALL), into="u")
    saved = daemon.call("gauge.save", gauge="u", file=str(tmp_path / "copy"))
    assert np.array_equal(nersc.read(tmp_path / "copy")[1], nersc.read(SMALL)[1])
    assert daemon.call("gauge.load", file=str(tmp_path / "copy"), into="v") == saved
    assert daemon.call("measure.gauge", gauge="v") == daemon.call("measure.gauge", gauge="u")


@pytest.mark.parametrize("damage", DAMAGED)
def test_damaged_file_leaves_the_fields_alone(daemon, tmp_path, damage):
    content, cause = DAMAGED[damage]
    assert content != GOOD
    path = tmp_path / "file"
    path.write_bytes(content)
    daemon.call("gauge.load", file=str(SMALL), into="u")
    before = [daemon.call("measure.gauge", gauge=name) for name in ("u", "links")]
    for into in ("u", "fresh"):
        message = daemon.refusal(INVALID_PARAMS, "gauge.load", file=str(path), into=into)
        assert str(path) in message and cause in message.replace(str(path), "").lower()
    assert [daemon.call("measure.gauge", gauge=name) for name in ("u", "links")] == before
    assert "unknown field" in daemon.refusal(INVALID_PARAMS, "measure.gauge", gauge="fresh")


def test_damaged_start_file(hmcd):
    (hmcd.folder / "start").write_bytes(DAMAGED["bit_flipped"][0])
    assert "checksum" in hmcd.launch({**ENSEMBLE, "start": {"file": "start"}}, ranks=2).failure(2)


def test_paths_that_lead_nowhere(daemon):
    assert "No such file" in daemon.refusal(INVALID_PARAMS, "gauge.load", file="no", into="u")
    assert "No such file" in daemon.refusal(INVALID_PARAMS, "gauge.save", file="no/file")
    assert "regular file" in daemon.refusal(INVALID_PARAMS, "gauge.save", file=".")


def test_saving_spares_the_files_of_the_run(daemon, tmp_path):
    (tmp_path / "alias").symlink_to(daemon.dir)
    (tmp_path / "shortcut").symlink_to(daemon.dir / "force.tsv")
    names = ["history.jsonl", "force.tsv", "superseded.jsonl", "checkpoint.json", "endpoint.json"]
    names += ["hmcd.sock", "hmcd.lock", "configs/new.nersc", "checkpoints/links.0.nersc"]
    paths = [daemon.dir / name for name in [*names, "configs/../force.tsv"]]
    paths += [tmp_path / "alias" / "history.jsonl", tmp_path / "shortcut", daemon.ensemble_file]
    for path in paths:
        assert "own" in daemon.refusal(INVALID_PARAMS, "gauge.save", file=str(path))
    assert daemon.call("gauge.save", file=str(daemon.dir / "mine.nersc"))["format"] == "nersc"


@pytest.mark.parametrize(
    ("name", "lattice", "plaquette", "link_trace", "accuracy"),
    [
        ("t_nersc.cfg", [4, 4, 4, 4], 0.038242289324, 0.463032209838, 1e-6),
        ("lat..400", [4, 4, 4, 8], 0.598545559083, -0.000774184638, 1e-12),
        ("nersc.l8t4b3360", [8, 8, 8, 4], 0.503866446950, 0.005406083858, 1e-12),
    ],
)
def test_files_of_other_codes(hmcd, name, lattice, plaquette, link_trace, accuracy):
    path = PUBLIC_CONFIGS / name
    if not path.exists():
        pytest.skip(f"{name} is not in HMCD_PUBLIC_CONFIGS")
    daemon = hmcd.serve(quenched(lattice=lattice, start={"file": str(path)}), ranks=2)
    loaded = daemon.call("gauge.load", file=str(path), into="u")
    assert loaded["verified"]
    for result in (loaded, daemon.call("measure.gauge")):
        assert result["plaquette"] == pytest.approx(plaquette, abs=accuracy)
        assert result["link_trace"] == pytest.approx(link_trace, abs=accuracy)


def test_a_start_file_off_the_group_is_warned_of(hmcd):
    text, payload = GOOD.split(b"END_HEADER\n", 1)
    header = b"".join(line for line in text.splitlines(True) if b"CHECKSUM" not in line)
    scaled = (np.frombuffer(payload, ">f8") * (1 + 1e-7)).astype(">f8")
    (hmcd.folder / "off.nersc").write_bytes(header + b"END_HEADER\n" + scaled.tobytes())
    off, good = ({**ENSEMBLE, "start": {"file": str(path)}} for path in ("off.nersc", SMALL))
    assert "3.5e-07 away from SU(3)" in hmcd.run(off, 0).log
    assert "SU(3)" not in hmcd.run(good, 0, dir="good").log
