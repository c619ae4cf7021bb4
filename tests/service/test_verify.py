"""The history's checksum in headers, and hmcctl verify on many files and on runs."""

import json
import re
import shutil

import pytest
from harness import DATA, quenched, read_records, run_program
from hmcctl_support import HOSTILE, hmcctl, is_harmless

KINDS = [("nersc", 64), ("nersc", 32), ("ildg", 64), ("ildg", 32), ("openqcd", 64)]


def stated(path):
    found = re.search(rb"(?:\nHMCD_CHECKSUM = |<hmcd_checksum>)(\w+)", path.read_bytes())
    return found and found[1].decode()


def verify(*arguments, status=0):
    done = run_program("hmcctl", "--json", "verify", *arguments)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def failures(run):
    result = verify(run, status=2)
    found = {
        file["file"].split("/")[-1]: file["error"] for file in result["files"] if not file["ok"]
    }
    assert result["failed"] == len(found)
    return found


@pytest.fixture(scope="module", params=KINDS, ids=lambda kind: f"{kind[0]}-{kind[1]}")
def made(request, module_hmcd):
    """Returns a run on two ranks, and another run of the same name."""
    format, precision = request.param
    ensemble = quenched(
        lattice=[4, 2, 6, 4],
        warmup=6,
        save={"every": 1, "format": format, "precision": precision},
    )
    own = module_hmcd.run(ensemble, 6, dir=f"{format}{precision}", ranks=2)
    other = module_hmcd.run({**ensemble, "seed": 8}, 1, dir=f"other-{format}{precision}")
    return own.dir, other.dir, format, precision


@pytest.fixture
def run(made, tmp_path):
    return shutil.copytree(made[0], tmp_path / "run")


@pytest.fixture
def config(made, run):
    return lambda number: run / "configs" / f"test.{number}.{made[2]}"


def test_a_sound_run_has_the_checksums_of_its_history(made, run, config):
    checksums = [record["checksum"] for record in read_records(run / "history.jsonl")]
    result = verify(run)
    assert [file["links_checksum"] for file in result["files"]] == checksums
    assert [file["trajectory"] for file in result["files"]] == [1, 2, 3, 4, 5, 6]
    assert (result["missing"], result["failed"]) == ({str(run): []}, 0)
    assert stated(config(3)) == (None if made[2] == "openqcd" else checksums[2])
    assert hmcctl("--dir", run, "verify").endswith("6 checked, 0 failed\n")


def test_wrong_files_are_caught(made, run, config):
    config(1).rename(spare := run / "spare")
    config(2).rename(config(1))
    spare.rename(config(2))
    config(3).write_bytes(config(3).read_bytes()[:-700])
    flipped = bytearray(config(4).read_bytes())
    # Flip the lowest bit of a number, which no check of unitarity or of the plaquette would see.
    tail = len(flipped) - flipped.rfind(b"\x45\x67\x89\xab") if made[2] == "ildg" else 0
    flipped[-tail - (8 if made[2] == "openqcd" else 1)] ^= 1
    config(4).write_bytes(flipped)
    shutil.copy(config(5), config("five"))
    config(5).rename(config(7))
    (run / "configs" / "README").write_text("passed over")
    shutil.copy(config(1), f"{config(6)}.superseded.1")
    found = failures(run)
    assert set(found) == {config(n).name for n in (1, 2, 3, 4, 7, "five")}
    assert "truncated" in found[config(3).name] and "checksum" in found[config(4).name]
    assert "no trajectory 7" in found[config(7).name]

    shutil.copy(made[1] / "configs" / config(1).name, config(1))
    assert "but the history has" in failures(run)[config(1).name]
    refusal = hmcctl("--dir", run, "fork", 1, run.parent / "new", status=2)
    assert "but the history has" in refusal


def test_missing_configurations_are_named(run, config):
    for number in (1, 2, 3, 5):
        config(number).unlink()
    config(2).symlink_to("on-tape")
    assert verify(run, status=2)["missing"] == {str(run): [1, 2, 3, 5]}
    assert ": 1 to 3 in steps of 1, 5\n" in hmcctl("verify", run, "--missing-ok")
    hmcctl("verify", run, status=2, match="missing configurations: 4")
    shutil.rmtree(run / "configs")
    assert verify(run, status=2)["missing"] == {str(run): [1, 2, 3, 4, 5, 6]}
    (run / "history.jsonl").unlink()
    assert "history.jsonl" in failures(run)["run"]


def test_conversions_and_forks_keep_the_checksum_while_it_is_true(made, run, config, tmp_path):
    checksum = read_records(run / "history.jsonl")[2]["checksum"]
    for name in ("narrow.ildg", "narrow.nersc"):
        hmcctl("convert", config(3), tmp_path / name, "--precision", 32)
        assert stated(tmp_path / name) == checksum
    hmcctl("convert", config(3), wide := tmp_path / "wide.nersc", "--precision", 64)
    assert stated(wide) == verify(wide)["links_checksum"]
    assert (stated(wide) == checksum) == (made[3] == 64)
    hmcctl("--dir", run, "fork", 3, tmp_path / "fork")
    assert stated(tmp_path / "fork" / "start.nersc") == checksum


def test_a_32_bit_file_without_the_checksum_gets_none_and_is_known_by_its_plaquette(tmp_path):
    run = shutil.copytree(DATA / "run-format-1", tmp_path / "run")
    old = run / "configs" / "tiny.2.nersc"
    hmcctl("convert", old, narrow := tmp_path / "narrow.nersc", "--precision", 32)
    old.write_bytes(re.sub(rb"HMCD_CHECKSUM = \w+\n", b"", narrow.read_bytes()))
    hmcctl("convert", old, again := tmp_path / "again.ildg")
    assert stated(again) is None and verify(again)["links_checksum"] is None
    hmcctl("verify", run, match="ok .*the history's plaquette")
    hmcctl("convert", run / "checkpoints" / "links.0.nersc", narrow, "--precision", 32, "--force")
    old.write_bytes(re.sub(rb"HMCD_CHECKSUM = \w+\n", b"", narrow.read_bytes()))
    assert "plaquette" in failures(run)[old.name]


@pytest.mark.parametrize("name", ["run-format-1", "run-format-1-jobs", "release-starts/loose"])
def test_runs_of_a_release(name):
    (file,) = verify(DATA / name)["files"]
    assert stated(DATA / file["file"]) is None
    assert file["links_checksum"] == read_records(DATA / name / "history.jsonl")[1]["checksum"]


def test_the_header_tells_what_a_sum_of_words_cannot(hmcd, tmp_path):
    daemon = hmcd.serve(quenched())
    daemon.call("hmc.run", until=1)
    daemon.call("gauge.save", file=str(path := tmp_path / "saved.nersc"))
    assert stated(path) == daemon.history[0]["checksum"]
    content = bytearray(path.read_bytes())
    content[-4:], content[-12:-8] = content[-12:-8], content[-4:]
    # Those low words are worth 1e-6 at most, which the other checks allow.
    path.write_bytes(content)
    hmcctl("verify", path, status=2, match="links' checksum")
    assert "links' checksum" in daemon.refusal(-32602, "gauge.load", file=str(path), into="u")
    assert verify(path, "--ignore-plaquette")["plaquette_ignored"]


def test_expected_configurations_follow_the_settings_of_their_time(hmcd):
    daemon = hmcd.serve(quenched(save={"every": 2}))
    for until, every in ((5, 0), (9, 3), (13, 1)):
        daemon.call("hmc.run", until=until)
        daemon.call("hmc.configure", settings={"save": {"every": every}})
    result = verify(daemon.dir)
    assert {file["trajectory"] for file in result["files"]} >= {2, 4, 12}
    shutil.rmtree(daemon.dir / "configs")
    assert verify(daemon.dir, status=2)["missing"] == {str(daemon.dir): [2, 4, 12]}


def test_many_files_go_on_after_a_bad_one(tmp_path):
    good, bad = DATA / "small.ildg", tmp_path / "cut.ildg"
    bad.write_bytes(good.read_bytes()[:5000])
    shutil.copy(DATA / "small.openqcd", odd := tmp_path / HOSTILE)
    files = verify(bad, good, tmp_path / "absent", odd, status=2)["files"]
    assert [file["ok"] for file in files] == [False, True, False, True]
    assert files[1] == {**verify(good), "file": str(good), "ok": True}
    done = run_program("hmcctl", "verify", bad, odd)
    assert done.stdout.startswith(f"FAILED  {bad}") and is_harmless(done.stdout)
    assert "unverified" in done.stdout and "1 of 2 failed" in done.stderr
    assert hmcctl("verify", good, odd).endswith("2 checked, 0 failed\n")
    hmcctl("verify", status=2, match="too few arguments")
    hmcctl("verify", "--dir", tmp_path, status=2, match="no run directory")
