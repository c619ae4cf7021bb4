"""hmcctl top, on a pseudo-terminal and off one."""

import json
import os
import re
import signal
import socket
import threading
import unicodedata

import pytest
from harness import FOREVER, LIGHT, quenched, two_flavour, wait_for
from hmcctl_support import HOSTILE, Terminal, hmcctl, is_harmless, stand_ins

HOME, ERASE, LEAVE = "\033[H", "\033[K", "\033[?25h\033[?1049l"
BLOCKS = "[▁▂▃▄▅▆▇█]"


@pytest.fixture(scope="module")
def daemon(module_hmcd):
    daemon = module_hmcd.serve(two_flavour(), "--walltime", "2:00:00")
    daemon.call("hmc.run", until=6)
    return daemon


@pytest.fixture
def mock(tmp_path, monkeypatch):
    """Mocks a daemon at ./socket with many terms and hostile texts.

    Gives its status and its requests.
    """
    monkeypatch.chdir(tmp_path)
    names = [HOSTILE, "クォーク" * 9, *(f"quark{i}.0" for i in range(30))]
    terms = dict.fromkeys(names, {"l2": 1, "l2_max": 2, "iterations": 30_000, "seconds": 1e-5})
    status = {"name": HOSTILE, "state": "idle", "trajectory": 1000, "acceptance": 1}
    status["warnings"] = ["old"] * 7 + [f"spike {HOSTILE}" + "格" * 99]
    requests = []

    def answer(method, params):
        requests.append((method, params))
        if method != "history":
            return status if method == "status" else {"terms": terms}
        numbers = range(params["from"], params["to"] + 1)
        records = [{"trajectory": n, "dh": n % 8, "terms": terms} for n in numbers[:100]]
        return {"records": records, **({"next": numbers[100]} if numbers[100:] else {})}

    def serve():
        with listener.accept()[0] as stream, stream.makefile("rb") as lines:
            try:
                for call in map(json.loads, lines):
                    reply = {"id": call["id"], "result": answer(call["method"], call.get("params"))}
                    stream.sendall(json.dumps(reply).encode() + b"\n")
            except ConnectionError:
                return

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        listener.listen()
        threading.Thread(target=serve, daemon=True).start()
        yield status, requests


def frame(terminal, text, rows=24):
    """Returns the rows of the latest frame, once it has that many and shows `text`."""

    def latest():
        assert terminal.process.poll() is None, terminal.output
        shown = terminal.output.partition(HOME)[2].rpartition(HOME)[2]
        lines = re.split(r"\r+\n", shown.replace(ERASE, ""))
        return len(lines) == rows and text in shown and lines

    return wait_for(latest)


def width(line):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line)


def test_one_frame_off_a_terminal(daemon):
    top = ["--dir", daemon.dir, "top"]
    shown = hmcctl(*top, variables={"LC_ALL": "C.UTF-8"}, match=r"acceptance.*time limit in \d:")
    assert is_harmless(shown) and re.search(rf"dH +\S+ {BLOCKS}{{6}}\n", shown)
    for key, label in (("l2_max", "light.0 +max force"), ("iterations", "iterations")):
        latest = daemon.history[-1]["terms"]["light.0"][key]
        assert re.search(rf"{label} +{latest:.4g} {BLOCKS}{{6}}\n", shown)
    assert hmcctl(*top, variables={"LC_ALL": "C"}, match=r"dH +\S+ \S{6}\n").isascii()

    whole = json.loads(hmcctl(*top, "--json"))
    assert whole["records"] == daemon.history and whole["status"]["trajectory"] == 6
    assert whole["terms"] == daemon.call("forces.stats")["terms"]
    with Terminal(*top, TERM="dumb") as terminal:
        assert terminal.finish() == 0 and "light.0" in terminal.output
        assert "\033" not in terminal.output


@pytest.mark.parametrize("way", ["q", "\x03", signal.SIGTERM])
def test_leaving_restores_the_terminal(daemon, tmp_path, monkeypatch, way):
    stand_ins(tmp_path, monkeypatch)
    with Terminal("--via", "ssh", "--dir", daemon.dir, "top") as terminal:
        frame(terminal, "light.0")
        assert terminal.modes() != terminal.first_modes
        (terminal.type if isinstance(way, str) else terminal.process.send_signal)(way)
        assert terminal.finish() == (0 if isinstance(way, str) else -way)
        assert terminal.modes() == terminal.first_modes and terminal.output.endswith(LEAVE)


def test_suspending_restores_it_too(daemon):
    with Terminal("--dir", daemon.dir, "top") as terminal:
        frame(terminal, "light.0")
        terminal.type("\x1a")
        os.waitid(os.P_PID, terminal.process.pid, os.WSTOPPED)
        assert terminal.modes() == terminal.first_modes and terminal.output.endswith(LEAVE)
        terminal.process.send_signal(signal.SIGCONT)
        wait_for(lambda: "light.0" in terminal.output.rpartition(LEAVE)[2])


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_it_fits_any_window_and_fetches_only_what_is_new(mock, locale):
    status, requests = mock
    with Terminal("--socket", "socket", "top", LC_ALL=locale) as terminal:
        assert "more terms" in frame(terminal, "spike")[-2]
        for rows, columns in ((200, 300), (40, 100), (12, 40), (10, 21), (3, 7), (1, 1), (24, 80)):
            terminal.resize(rows, columns)
            lines = frame(terminal, "spike" if rows >= 10 else "?", rows)
            assert max(map(width, lines)) <= columns and all(map(is_harmless, lines))
            assert "\033[2J" not in terminal.output and (locale != "C" or terminal.output.isascii())
        status["trajectory"] = 1002
        frame(terminal, "trajectory 1002")
    ranges = [(params["from"], params["to"]) for method, params in requests if method == "history"]
    assert ranges == [(761, 1000), (861, 1000), (961, 1000), (1001, 1002)]


def smeared_quarks(group_smeared):
    """Returns two quarks of six terms each, which is more than a small window has rows."""
    stout = {"steps": 1, "rho": 0.1}
    quarks = [{**LIGHT, "name": name, "stout": stout, "hasenbusch": [1, 2, 3, 4]} for name in "ab"]
    ensemble = quenched(lattice=[2, 2, 2, 4], warmup=0, quarks=quarks)
    ensemble["trajectory"]["group_smeared"] = group_smeared
    return ensemble


def forces_now(text):
    line = text.partition("force now")[2].partition("warning")[0]
    return dict(item.split() for item in line.split(","))


def latest_kicks(daemon):
    terms = daemon.call("forces.stats")["terms"]
    return {name: f"{term['l2']:.4g}" for name, term in terms.items() if term["count"]}


def test_a_group_comes_before_its_members(hmcd):
    daemon = hmcd.serve(smeared_quarks(True))
    top = ["--dir", daemon.dir, "top"]
    assert "force now" not in hmcctl(*top)
    daemon.call("hmc.run", until=3)
    forces = {name: f"{term['l2_max']:.4g}" for name, term in daemon.history[-1]["terms"].items()}
    assert list(latest_kicks(daemon)) == ["gauge", "stout:0"]

    plain = hmcctl(*top)
    shown = re.findall(r"(\S+) +max force +(\S+)", plain)
    assert shown[:2] == [(name, forces[name]) for name in ("stout:0", "gauge")]
    assert [force for _, force in shown[2:]] == ["-"] * 12
    assert forces_now(plain) == latest_kicks(daemon)

    with Terminal(*top) as terminal:
        lines = frame(terminal, "force now")
        rows = [tuple(line.split()[:2]) for line in lines[10:]]
        assert rows[:2] == shown[:2] and rows[2] == ("a.logdet", "-") and "more terms" in lines[-2]
        assert forces_now(lines[-1]) == latest_kicks(daemon)
        terminal.resize(12, 80)
        assert [tuple(line.split()[:2]) for line in frame(terminal, "gauge", 12)[10:]] == shown[:2]


def test_latest_kicks_go_on_over_several_rows(hmcd):
    daemon = hmcd.serve(smeared_quarks(False))
    daemon.call("hmc.run", until=1)
    with Terminal("--dir", daemon.dir, "top", rows=30) as terminal:
        assert forces_now("\n".join(frame(terminal, "force now", 30))) == latest_kicks(daemon)


@pytest.mark.parametrize("grouped", [False, True])
def test_a_sparkline_leaves_out_other_hasenbusch_masses(hmcd, grouped):
    daemon = hmcd.serve(smeared_quarks(grouped))
    daemon.call("hmc.run", until=3)
    daemon.call("hmc.configure", settings={"quarks": [{"name": "a", "hasenbusch": [5, 6, 7, 8]}]})
    daemon.call("hmc.run", until=5)
    shown = hmcctl("--dir", daemon.dir, "top", variables={"LC_ALL": "C.UTF-8"})
    lines = dict(re.findall(r"(\S+) +max force +\S+ (.*)", shown))
    assert re.fullmatch(f"   {BLOCKS}{{2}}", lines["stout:0" if grouped else "a.0"])
    for name in ["gauge"] if grouped else ["gauge", "a.logdet", "b.0"]:
        assert re.fullmatch(f"{BLOCKS}{{5}}", lines[name])


def test_a_daemon_that_runs_hangs_and_goes(hmcd):
    daemon = hmcd.serve(quenched())
    top = ["--dir", daemon.dir, "top"]
    with Terminal(*top) as terminal:
        frame(terminal, "idle")
        daemon.submit("hmc.run", until=FOREVER)
        assert re.match(rf"\[\.+\] +0% +\d+/{FOREVER} +[\d:]+ left", frame(terminal, " left")[2])

        os.kill(daemon.endpoint["pid"], signal.SIGSTOP)
        with Terminal(*top) as second:
            frame(terminal, "NO ANSWER")
            second.type("q")
            assert second.finish() == 0
        daemon.kill()
        assert terminal.finish() == 1 and terminal.modes() == terminal.first_modes
        assert "the daemon has gone" in terminal.output.rpartition(LEAVE)[2]
