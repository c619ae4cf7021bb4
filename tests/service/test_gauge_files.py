"""Good gauge files, into and out of the daemon."""

import itertools
import json

import gauge_formats as formats
import nersc
import numpy as np
import pytest
from gauge_formats import WRITERS, WRITTEN, hmcctl
from harness import DATA, INVALID_PARAMS, PUBLIC_CONFIGS, quenched

LINKS = formats.random_links([4, 6, 8, 12])
ENSEMBLE = quenched(name="nf2+1-b5.6_k0.138", lattice=formats.extents(LINKS))
GRIDS = [(1, 1, 1, 1), (2, 1, 1, 1), (1, 3, 1, 1), (1, 1, 2, 1), (1, 1, 1, 2), (2, 1, 2, 1)]
LAYOUTS = list(itertools.product([64, 32], "><"))
# Each file's source states its format, lattice, plaquette, link trace and checksum.
PUBLIC = """
t_nersc.cfg           nersc   4444 0.038242289324  0.463032209838 717938df
lat..400              nersc   4448 0.598545559083 -0.000774184638 f2ee7c36
nersc.l8t4b3360       nersc   8884 0.503866446950  0.005406083858 b379560a
lat.sample.l4444.ildg ildg    4444 0.594850158947  0.646758737419 37affb9c 2fc07bbf
conf.tmlqcd           ildg    4444 0.628065051764 -0.007069087995 17b93081 600235aa
ildg.l8t4b3360_QUDA   scidac  8884 0.311637548993  0.002564709374 1a34634c 6b294f06
lat.sample.l8888      milc    8888 0.593560240433 -0.000645638620 4f9d000e 8d72f72e
openQCD_qcd1_pb_L8T8_b6.0_c1.234_k0.13_r0_id4n1 openqcd 8888 0.001669681144 -0.000022162127
"""


@pytest.fixture(scope="module", params=GRIDS, ids=lambda grid: "x".join(map(str, grid)))
def daemon(module_hmcd, request):
    daemon = module_hmcd.serve(ENSEMBLE, dir=f"run{request.param_index}", grid=request.param)
    yield daemon
    daemon.stop()


def load(daemon, content):
    (daemon.dir / "given").write_bytes(content)
    return daemon.call("gauge.load", file=str(daemon.dir / "given"), into="u")


def save(daemon, format="nersc", gauge="u", **options):
    path = daemon.dir / f"saved.{format}"
    daemon.call("gauge.save", file=str(path), format=format, gauge=gauge, **options)
    return path


@pytest.mark.parametrize("format", WRITERS)
def test_every_precision_and_byte_order(daemon, format):
    for precision, order in LAYOUTS:
        result = load(daemon, WRITERS[format](LINKS, precision, order))
        assert (result["format"], result["precision"]) == (format, precision)
        assert result["verified"] == (format != "openqcd") and not result["boundary_signs_removed"]
        assert result["reunitarised"] == (precision == 32)
        assert len(result["notes"]) == (precision == 32) + (format == "openqcd")
        links = nersc.read(save(daemon))[1]
        assert np.abs(links - LINKS).max() <= (0 if precision == 64 else 1e-6)
        assert np.abs(np.linalg.det(links) - 1).max() < 1e-14


@pytest.mark.parametrize("format", WRITERS)
def test_boundary_signs_are_removed_and_reported(daemon, format):
    result = load(daemon, WRITERS[format](formats.with_boundary_signs(LINKS), 64))
    assert result["boundary_signs_removed"] and "sign" in " ".join(result["notes"])
    assert result["link_trace"] == pytest.approx(nersc.link_trace(LINKS), abs=1e-13)
    assert np.array_equal(formats.read(save(daemon)), LINKS)


@pytest.mark.parametrize(("format", "precision"), WRITTEN)
def test_every_grid_writes_the_bytes_that_convert_does(daemon, tmp_path, format, precision):
    load(daemon, formats.milc_file(LINKS, 64))
    path, converted = save(daemon, format, precision=precision), tmp_path / f"a.{format}"
    assert formats.stored(formats.read(path), precision) == formats.stored(LINKS, precision)
    labels = ["--ensemble", ENSEMBLE["name"], "--trajectory", 0, "--precision", precision]
    hmcctl("convert", daemon.dir / "given", converted, *labels)
    assert path.read_bytes() == converted.read_bytes()


@pytest.mark.parametrize("grid", [(1, 1, 1, 1), (1, 1, 3, 1)], ids=["whole", "split"])
def test_a_lattice_of_several_pieces(hmcd, grid):
    links = formats.random_links([26, 22, 30, 2])
    daemon = hmcd.serve(quenched(lattice=formats.extents(links), start="cold"), grid=grid)
    for given, saved in [("milc", "ildg"), ("ildg", "openqcd"), ("openqcd", "nersc")]:
        load(daemon, WRITERS[given](links, 64))
        assert np.array_equal(formats.read(save(daemon, saved)), links)


@pytest.mark.parametrize("format", WRITERS)
def test_tiled_start(hmcd, format):
    tile = formats.random_links([2, 6, 4, 4])
    (hmcd.folder / "tile").write_bytes(WRITERS[format](formats.with_boundary_signs(tile), 64))
    daemon = hmcd.serve({**ENSEMBLE, "start": {"file": "tile", "tile": True}}, grid=(1, 1, 1, 2))
    links = formats.read(save(daemon, gauge="links"))
    assert "sign" in daemon.stop().log.replace(str(hmcd.folder), "")
    assert np.array_equal(links, np.tile(tile, (3, 2, 1, 2, 1, 1, 1)))


@pytest.mark.parametrize(("format", "precision"), WRITTEN)
def test_a_chain_saves_its_ensemble_and_trajectory(hmcd, format, precision):
    saving = {"every": 2, "format": format, "precision": precision}
    run = hmcd.run(quenched(name=ENSEMBLE["name"], warmup=2, save=saving), 3, ranks=2)
    (path,) = (run.dir / "configs").iterdir()
    assert path.name == f"nf2+1-b5.6_k0.138.2.{format}"
    plaquette = pytest.approx(run.history[1]["plaquette"], abs=1e-14 if precision == 64 else 1e-6)
    assert nersc.plaquette(formats.read(path)) == plaquette
    assert hmcctl("verify", path)["stated_plaquette"] == (None if format == "milc" else plaquette)
    if format == "nersc":
        header = nersc.read(path)[0]
        assert header["SEQUENCE_NUMBER"] == "2" and header["ENSEMBLE_ID"] == ENSEMBLE["name"]
    if format == "ildg":
        assert b"lfn://nf2+1-b5.6_k0.138/nf2+1-b5.6_k0.138.2" in path.read_bytes()


def test_a_header_describes_the_field_that_is_written(hmcd):
    """Three fields are at hand here: the chain's, its open proposal and a named one."""
    daemon = hmcd.serve({**ENSEMBLE, "start": "cold"}, ranks=2)
    load(daemon, formats.ildg_file(LINKS))
    daemon.call("md.begin")
    daemon.call("md.drift", dt=0.3)
    for format in ("nersc", "ildg", "openqcd"):
        assert np.array_equal(formats.read(save(daemon, format)), LINKS)
        assert nersc.plaquette(formats.read(save(daemon, format, "links"))) == pytest.approx(1)


@pytest.mark.parametrize("ranks", [1, 2])
def test_reference_files(hmcd, ranks):
    daemon = hmcd.serve(quenched(lattice=[4, 4, 4, 8]), ranks=ranks)
    for entry in json.loads((DATA / "values.json").read_text()):
        name, quantity, params = entry["config"], entry["quantity"], entry["params"]
        if name.startswith("small") and quantity in ("plaquette", "link_trace", "link"):
            results = [load(daemon, (DATA / name).read_bytes()), hmcctl("verify", DATA / name)]
            values = [result.get(quantity) for result in results]
            if quantity == "link":
                link = nersc.read(save(daemon))[1][(*params["link_site"][::-1], params["link_mu"])]
                values = [link.view(float).reshape(3, 3, 2)]
            for error in np.subtract(values, entry["value"]):
                assert np.linalg.norm(error) <= entry["rel_tol"] * np.linalg.norm(entry["value"])

    for name, precision in [("small.ildg", 64), ("small.f32.ildg", 32)]:
        load(daemon, (DATA / "small.ildg").read_bytes())
        paths = save(daemon, "ildg", precision=precision, lfn="lfn://<a>&b"), DATA / name
        ours, theirs = (formats.read_lime(path.read_bytes()) for path in paths)
        assert ours["ildg-binary-data"] == theirs["ildg-binary-data"]
        assert ours["ildg-data-lfn"].removesuffix(b"\0") == b"lfn://<a>&b"

    for name in ("small.openqcd", "openqcd-4x4x4x8.cnfg"):
        load(daemon, theirs := (DATA / name).read_bytes())
        ours = save(daemon, "openqcd").read_bytes()
        assert (ours[:16], ours[24:]) == (theirs[:16], theirs[24:])
    stated, links = json.loads((DATA / "openqcd.json").read_text()), nersc.read(save(daemon))[1]
    measured = daemon.call("measure.gauge", gauge="u")
    assert measured["polyakov_loop"] == pytest.approx(stated["polyakov_loop"]["t"], abs=1e-12)
    for quantity in ("plaquette", "link_trace"):
        assert measured[quantity] == pytest.approx(stated[quantity], abs=1e-12)
    samples = [complex(*stated["sample_link"][axis]) for axis in "xyzt"]
    assert list(links[0, 3, 2, 1, :, 0, 1]) == samples


@pytest.mark.parametrize("row", PUBLIC.strip().splitlines(), ids=lambda row: row.split()[0][:21])
def test_public_files(hmcd, row):
    name, format, digits, plaquette, link_trace, *checksum = row.split()
    path, lattice = PUBLIC_CONFIGS / name, list(map(int, digits))
    if not path.exists():
        pytest.skip(f"{name} is not in HMCD_PUBLIC_CONFIGS")
    daemon = hmcd.serve(quenched(lattice=lattice, start={"file": str(path)}), ranks=2)
    results = [daemon.call("gauge.load", file=str(path), into="u"), hmcctl("verify", path)]
    for result in results:
        assert (result["format"], result["lattice"]) == (format, lattice)
        assert result["file_checksum"] == (" ".join(checksum) or None)
        assert result["verified"] == bool(checksum)
        assert result["boundary_signs_removed"] == ("QUDA" in name)
    accuracy = 1e-12 if results[0]["precision"] == 64 else 1e-6
    for result in (*results, daemon.call("measure.gauge")):
        assert result["plaquette"] == pytest.approx(float(plaquette), abs=accuracy)
        assert result["link_trace"] == pytest.approx(float(link_trace), abs=accuracy)


def test_saves_that_are_refused(hmcd):
    daemon, folder = hmcd.serve(quenched(), ranks=2), hmcd.folder
    for cause, params in [
        ("No such file", {"file": "no/file"}),
        ("regular file", {"file": "."}),
        ("format", {"file": "a", "format": "hirep"}),
        ("32 bits", {"file": "a", "format": "milc", "precision": 64}),
        ("64", {"file": "a", "format": "openqcd", "precision": 32}),
    ]:
        assert cause in daemon.refusal(INVALID_PARAMS, "gauge.save", **params)
    single = quenched(save={"format": "openqcd", "precision": 32})
    assert "precision" in hmcd.launch(single, dir="other").failure(2)

    (folder / "alias").symlink_to(daemon.dir)
    (folder / "shortcut").symlink_to(daemon.dir / "force.tsv")
    names = ["history.jsonl", "force.tsv", "superseded.jsonl", "checkpoint.json", "endpoint.json"]
    names += ["hmcd.sock", "hmcd.lock", "configs/new.nersc", "checkpoints/links.0.nersc"]
    paths = [daemon.dir / name for name in [*names, "configs/../force.tsv"]]
    paths += [folder / "alias" / "history.jsonl", folder / "shortcut", daemon.ensemble_file]
    for path in paths:
        assert "own" in daemon.refusal(INVALID_PARAMS, "gauge.save", file=str(path))
    assert daemon.call("gauge.save", file=str(daemon.dir / "mine.nersc"))["format"] == "nersc"


def test_a_start_file_off_the_group_is_warned_of(hmcd):
    (hmcd.folder / "off").write_bytes(formats.nersc_file(LINKS * (1 + 1e-7)))
    (hmcd.folder / "good").write_bytes(formats.nersc_file(LINKS))
    assert "e-07 away from SU(3)" in hmcd.run({**ENSEMBLE, "start": {"file": "off"}}, 0).log
    assert "SU(3)" not in hmcd.run({**ENSEMBLE, "start": {"file": "good"}}, 0, dir="other").log
