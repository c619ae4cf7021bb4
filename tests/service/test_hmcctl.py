"""The command-line client."""

import contextlib
import fcntl
import json
import re
import subprocess

import pytest
from harness import FOREVER, ROOT, TIMEOUT, quenched, run_program, two_flavour
from hmcctl_support import (
    HOSTILE,
    Terminal,
    hmcctl,
    is_harmless,
    stand_ins,
    started_hmcctl,
    via_breaking,
)

MANUAL = (ROOT / "docs" / "hmcctl.md").read_text()


def test_a_session(hmcd):
    daemon = hmcd.serve(two_flavour(warmup=1), ranks=2)
    shown = hmcctl("--dir", daemon.dir, "run", "--until", 2)
    first, second = shown.splitlines()[:2]
    assert "warm-up" in first and f"{daemon.history[1]['plaquette']:.8f}" in second
    assert daemon.history[1]["checksum"] in shown and "\033" not in shown

    result = json.loads(hmcctl("run", "--json", "--until=3", "--socket", daemon.socket))
    assert result["checksum"] == daemon.history[2]["checksum"]
    assert "trajectory 3\n" in hmcctl("status", "--dir", daemon.dir)
    table = [line.split() for line in hmcctl("--dir", daemon.dir, "forces").splitlines()]
    assert [row[0] for row in table] == ["term", "gauge", "light.logdet", "light.0"]
    stats = json.loads(hmcctl("--dir", daemon.dir, "--json", "forces"))
    assert stats == daemon.call("forces.stats")

    call = ["--dir", daemon.dir, "call", "measure.logdet"]
    logdet = daemon.call("measure.logdet", quark="light")
    assert json.loads(hmcctl(*call, '{"quark": "light"}')) == logdet
    assert 'missing key "quark"' in hmcctl(*call, status=2)
    assert "column 2" in hmcctl(*call, "{quark}", status=2)
    assert "singular" in hmcctl(*call, '{"quark": {"mass": -4, "csw": 0}}', status=3)

    assert hmcctl("--dir", daemon.dir, "stop") == "stopped\n"
    with (daemon.dir / "hmcd.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # raises if the daemon still holds it
    assert "no daemon is running" in hmcctl("--dir", daemon.dir, "status", status=1)
    assert "stopped at trajectory 3" in daemon.exits(0).log


def test_progress_bar_and_a_daemon_that_stops_first(hmcd):
    daemon = hmcd.serve(quenched())
    command = ["--dir", daemon.dir, "run", "--until", FOREVER]
    with Terminal(*command, columns=60) as terminal:
        terminal.await_output(" left")
        daemon.stop()
        assert terminal.finish() == 75 and "stopping" in terminal.output
        bars = re.findall(r"\r\033\[K(\[.*? left)", terminal.output)
    assert f"/{FOREVER}" in bars[0] and max(map(len, bars)) < 60


def test_jobs_are_listed_awaited_and_cancelled(hmcd):
    daemon = hmcd.serve(quenched(), "--walltime", "2:00:00")
    at = ["--dir", daemon.dir]
    short = ["run", "--until", 2, "--key", HOSTILE]
    done = int(hmcctl(*at, *short, "--async"))
    assert json.loads(hmcctl(*at, *short, "--async", "--json")) == {"job": done}
    assert "trajectory 2\n" in hmcctl(*at, "wait", done, match="done")
    assert "trajectory 2\n" in hmcctl(*at, *short)
    hmcctl(*at, "run", "--until", 3, "--key", HOSTILE, status=2, match="key")
    hmcctl(*at, "cancel", done, match="done")

    failed = daemon.submit("measure.logdet", quark={"mass": -4, "csw": 0})
    hmcctl(*at, "wait", failed, status=3, match="singular")
    assert json.loads(run_program("hmcctl", *at, "--json", "wait", failed).stdout)["error"]

    endless = int(hmcctl(*at, "run", "--until", FOREVER, "--async"))
    daemon.reach(4)
    shown = hmcctl(*at, "status", match=r"time left  \d+:\d\d:\d\d\ntime limit in (1:5|2:00)")
    assert f"job        {endless}\n" in shown and "began at 2" in shown
    hmcctl(*at, "cancel", endless, match="cancelled")
    hmcctl(*at, "wait", endless, status=1, match="cancelled")
    hmcctl(*at, "wait", 10**6, status=2)

    table, listed = hmcctl(*at, "jobs"), hmcctl(*at, "--json", "jobs")
    assert is_harmless(table + listed) and json.loads(listed) == daemon.call("job.list")
    rows = {int(row[0]): row[1:3] for row in map(str.split, table.splitlines()[1:])}
    assert rows[done] == ["done", "hmc.run"] and rows[failed] == ["failed", "measure.logdet"]
    assert rows[endless] == ["cancelled", "hmc.run"] and "singular" in table


def test_replay_names_the_peak(hmcd):
    daemon = hmcd.serve(two_flavour())
    daemon.call("hmc.run", until=2)
    replay = ["--dir", daemon.dir, "replay", 2]
    peak = json.loads(hmcctl(*replay, "--json"))["peak"]
    shown = hmcctl(*replay, match="identical  yes")
    assert f"{peak['term']} in step {peak['step']}," in shown
    assert f"({','.join(map(str, peak['site']))}) direction {'xyzt'[peak['direction']]}" in shown
    starved = {"quarks": [{"name": "light", "max_iterations": 1}]}
    hmcctl(*replay, "--settings", json.dumps(starved), match="failure +.*light")


def test_watch_ends_with_its_reader_or_the_daemon(hmcd):
    daemon = hmcd.serve(quenched())
    watch = ["--dir", daemon.dir, "watch"]
    hmcctl(*watch, "forse", status=2, match="forse")
    daemon.submit("hmc.run", until=FOREVER)
    with started_hmcctl(*watch, "job", stdout=subprocess.PIPE) as idle:
        idle.stdout.close()
    with started_hmcctl(*watch, "trajectory", stdout=subprocess.PIPE) as client:
        lines = [client.stdout.readline()]
        daemon.call("shutdown")
        notes = [json.loads(line) for line in [*lines, *client.stdout]]
    assert client.returncode == 0 and {note["method"] for note in notes} == {"trajectory"}
    assert notes[-1]["params"]["checksum"] == daemon.history[-1]["checksum"]


@pytest.mark.parametrize("dies", [False, True])
def test_watch_tells_a_death_from_a_stop(hmcd, monkeypatch, dies):
    daemon = hmcd.serve(quenched(save={"every": 1}))
    stand_ins(hmcd.folder, monkeypatch)
    addresses = [["--dir", daemon.dir], ["--socket", daemon.socket]]
    addresses += [["--dir", daemon.dir, "--via", via] for via in ("ssh", "env")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    daemon.submit("hmc.run", until=FOREVER)
    with contextlib.ExitStack() as stack:
        clients = [
            stack.enter_context(started_hmcctl(*address, "watch", "saved", **pipes))
            for address in addresses
        ]
        for client in clients:
            assert (hmcd.folder / json.loads(client.stdout.readline())["params"]["file"]).exists()
        daemon.kill() if dies else daemon.stop()
        for client in clients:
            complaint = client.communicate(timeout=TIMEOUT)[1]
            assert (client.returncode, "the daemon died" in complaint) == (dies, dies), complaint


def test_watch_fails_with_a_daemon_that_fails(hmcd):
    daemon = hmcd.serve(quenched(save={"every": 1}), "--until", FOREVER)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with started_hmcctl("--dir", daemon.dir, "watch", "trajectory", **pipes) as client:
        for _ in range(20):
            client.stdout.readline()
        daemon.call("md.begin")
        (daemon.dir / "configs").rename(daemon.dir / "moved")
        (daemon.dir / "configs").touch()
        daemon.call("md.end", decision="discard")
        printed, complaint = client.communicate(timeout=TIMEOUT)
    assert client.returncode == 1 and "the daemon failed" in complaint and "configs" in complaint
    assert '"stop"' not in printed


def test_manual_trajectories_in_status_and_history(hmcd):
    daemon = hmcd.serve(quenched())
    daemon.call("hmc.run", until=1)
    for decision in ("accept", "reject"):
        daemon.call("md.begin")
        daemon.call("md.drift", dt=0.25)
        daemon.call("md.end", decision=decision, extra_dh=1.5)
    short, long = (
        [row.split() for row in hmcctl("--dir", daemon.dir, "history", *flags).splitlines()]
        for flags in ([], ["--long"])
    )
    assert [row[2] for row in short[2:]] == ["forced", "vetoed"]
    assert [row[:6] for row in long] == short
    first, last = (dict(zip(long[0], long[i])) for i in (1, 3))
    assert first["time"] == daemon.history[0]["provenance"]["time"] and first["ranks"] == "1"
    assert (first["md_time"], last["md_time"], last["extra_dh"]) == ("-", "0.25", "1.5")

    daemon.call("md.begin")
    daemon.call("md.drift", dt=0.5)
    status = ["--dir", daemon.dir, "status"]
    assert "broken" not in hmcctl(*status, match="open +trajectory 4 at MD time 0.5, next step")
    hmcctl(*status, *via_breaking(hmcd.folder), match=r"\nbroken +lost\?\n")


def test_history_is_the_same_from_the_file_and_the_daemon(hmcd):
    daemon = hmcd.serve(quenched(warmup=1))
    assert json.loads(hmcctl("--dir", daemon.dir, "--json", "history")) == {"records": []}
    daemon.call("hmc.run", until=6)
    for flags, wanted in (
        ([], slice(6)),
        (["--from", 2, "--to", 3], slice(1, 3)),
        (["--last", 2], slice(4, 6)),
        (["--last", 2, "--to", 4], slice(2, 4)),
        (["--last", 9, "--from", 6], slice(5, 6)),
        (["--last", 2, "--from", 7], slice(0)),
    ):
        for source in (["--dir", daemon.dir], ["--socket", daemon.socket]):
            records = json.loads(hmcctl(*source, "history", "--json", *flags))["records"]
            assert records == daemon.history[wanted]
            rows = map(str.split, hmcctl(*source, "history", *flags).splitlines()[1:])
            assert [(int(row[0]), row[-1]) for row in rows] == [
                (record["trajectory"], record["checksum"]) for record in records
            ]


def test_a_missing_torn_or_damaged_history(tmp_path):
    history = ["--dir", tmp_path, "history"]
    hmcctl(*history, status=2, match="history.jsonl: No such file")
    line = '{"trajectory":1,"dh":0.5,"accepted":true,"seconds":1,"terms":{}}\n'
    (tmp_path / "history.jsonl").write_text(line + '{"trajectory":2,"d')
    for flags in ([], ["--last", 1]):
        assert json.loads(hmcctl(*history, "--json", *flags)) == {"records": [json.loads(line)]}

    (tmp_path / "history.jsonl").write_text(line + "\033[2J\n")
    for flags in ([], ["--last", 1]):
        hmcctl(*history, *flags, status=1, match="damaged")


def test_no_text_commands_the_terminal(tmp_path):
    for arguments in ([HOSTILE], [f"--{HOSTILE}"], ["help", HOSTILE], ["verify", HOSTILE]):
        assert is_harmless(hmcctl(*arguments, status=2))
    record = {"trajectory": 1, "checksum": HOSTILE}
    (tmp_path / "history.jsonl").write_text(json.dumps(record, ensure_ascii=False) + "\n", "utf-8")
    table, whole = (hmcctl("--dir", tmp_path, "history", *flags) for flags in ([], ["--json"]))
    assert is_harmless(table + whole) and json.loads(whole) == {"records": [record]}


def test_manual_examples_run(hmcd, monkeypatch):
    daemon = hmcd.serve(two_flavour())
    logins = stand_ins(hmcd.folder, monkeypatch)
    (daemon.dir / "endpoint.json").write_text(json.dumps({**daemon.endpoint, "job": "42"}))
    script = "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL))
    subprocess.run(
        ["sh", "-ex", "-c", script],
        cwd=hmcd.folder,
        stdout=subprocess.DEVNULL,
        timeout=TIMEOUT,
        check=True,
    )
    assert len(logins()) == script.count("--via")


def test_help_and_manual_name_every_command():
    shown = hmcctl("--help")
    assert shown.startswith("Usage: hmcctl ") and max(map(len, shown.splitlines())) <= 80
    commands = set(re.findall(r"^  ([a-z]+) ", shown.split("\nOptions:")[0], re.MULTILINE))
    assert commands >= {"status", "report", "convert"}
    assert not [command for command in commands if f"`{command}" not in MANUAL]


def test_daemon_that_crashed(hmcd):
    daemon = hmcd.serve(quenched())
    daemon.kill()
    assert "no daemon answers" in hmcctl("--dir", daemon.dir, "status", status=1)
    hmcd.launch(quenched())
    assert "idle" in hmcctl("--dir", daemon.dir, "--wait", int(TIMEOUT), "status")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "usage"),
        (["status"], "--dir"),
        (["--dir", "run", "stauts"], 'did you mean "status"'),
        (["--dri", "run", "status"], 'did you mean "--dir"'),
        (["status", "--dir"], "--dir needs a value"),
        (["status", "--json=1"], "takes no value"),
        (["--dir", "run", "status", "--async"], "does not take --async"),
        (["--dir", "run", "run", "--until", 1, "--key", "\udcff"], "not UTF-8"),
        (["--dir", "run", "wait", "one"], "JOB: expected an integer"),
        (["--dir", "run", "replay", 0], "trajectory: expected an integer"),
        (["--dir", "run", "replay", 1, "--settings", "{"], "--settings: invalid JSON"),
        (["--dir", "run", "history", "--from", 2, "--to", 1], "is after"),
        (["--dir", "run", "history", "--last", 0], "--last: expected"),
        (["--dir", "run", "run"], "--until"),
        (["--dir", "run", "run", "--until", "ten"], "ten"),
        (["--dir", "run", "call"], "too few"),
        (["help", "md.kik"], 'did you mean "md.kick"'),
    ],
)
def test_bad_arguments(arguments, cause):
    assert cause in hmcctl(*arguments, status=2)


def test_help_needs_no_daemon():
    assert "measure.pion" in hmcctl("help")
    assert "default 1e-12" in hmcctl("help", "measure.pion")
    assert "max_iterations" in hmcctl("help", "ensemble")
    for program in ("hmcd", "hmcctl"):
        assert "--dir" in run_program(program, "--help").stdout
        assert run_program(program, "--version").stdout.startswith(f"{program} ")


def test_spikes_refuses_a_damaged_history_and_a_folder_without_a_run(tmp_path):
    done = run_program("hmcctl", "spikes", tmp_path)
    assert done.returncode == 2 and "history.jsonl" in done.stderr
    sound = '{"trajectory": 1}\r\n\r\n{"trajectory": 2}\n{"traj'
    (tmp_path / "history.jsonl").write_text(sound)
    assert run_program("hmcctl", "spikes", tmp_path).returncode == 0
    (tmp_path / "history.jsonl").write_text(sound + '\n{"trajectory": 4}\n')
    done = run_program("hmcctl", "spikes", tmp_path)
    assert done.returncode == 2 and "the record after trajectory 2 is damaged" in done.stderr


def test_an_ambiguous_option_names_those_that_it_begins(tmp_path):
    done = run_program("hmcctl", "--dir", tmp_path, "history", "--la", "1")
    assert done.returncode == 2 and "--last" in done.stderr and "--lattice" in done.stderr
