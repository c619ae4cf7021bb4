"""The Python package: installing, calls, lost daemons, fields, and its manual."""

import inspect
import json
import os
import pickle
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import numpy as np
import pytest
from harness import FOREVER, ROOT, TIMEOUT, quenched, two_flavour, wait_for
from hmcctl_support import stand_ins
from python_support import CLIENT, ENVIRONMENT, ctrl_c, launch, package

MANUAL = (ROOT / "docs" / "python.md").read_text()
SPINOR = (4, 4, 4, 4, 4, 3)


def python(*arguments, cwd, **variables):
    command = [sys.executable, *map(str, arguments)]
    env = {**ENVIRONMENT, **variables}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, timeout=TIMEOUT)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def listing(folder):
    return sorted(folder.rglob("*"))


@pytest.fixture(scope="module")
def daemon(module_hmcd):
    return module_hmcd.serve(two_flavour())


@pytest.fixture
def client(daemon):
    with package.connect(daemon.dir) as client:
        yield client


@pytest.fixture
def peer(tmp_path, monkeypatch):
    """Returns a client, and the other end of its socket in place of a daemon."""
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        listener.listen()
        with package.connect(socket="socket") as client, listener.accept()[0] as stream:
            stream.settimeout(TIMEOUT)
            with stream.makefile("rwb") as lines:
                yield client, lines


def write(lines, text):
    lines.write(text.encode())
    lines.flush()


def test_pip_installs_it(tmp_path, daemon):
    source, target = tmp_path / "client", tmp_path / "target"
    shutil.copytree(CLIENT, source, ignore=shutil.ignore_patterns("build", "*.egg-info"))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    python("-m", "pip", "install", *offline, "--target", target, source, cwd=tmp_path)
    version = re.search(r"project\(hmcd VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert {path.name for path in target.iterdir()} == {"hmcd", f"hmcd-{version}.dist-info"}
    assert (target / "hmcd" / "py.typed").exists()
    metadata = (target / f"hmcd-{version}.dist-info" / "METADATA").read_text()
    needs = re.findall(r"Requires-Dist: (\w+).*?(?:extra == .(\w+).)?$", metadata, re.M)
    assert needs == [("numpy", ""), ("matplotlib", "report")]

    script = "import hmcd; print(hmcd.__file__, hmcd.connect('run').call('status')['version'])"
    shown = python("-c", script, cwd=daemon.dir.parent, PYTHONPATH=str(target))
    assert shown.split() == [str(target / "hmcd" / "__init__.py"), version]


def test_manual_examples_run(hmcd, monkeypatch):
    hmcd.serve(two_flavour())
    stand_ins(hmcd.folder, monkeypatch)
    blocks = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    shown = python("-c", "\n".join(blocks), cwd=hmcd.folder, PATH=os.environ["PATH"])
    assert "-32001 no trajectory is open" in shown


def test_manual_names_all_that_is_public():
    names = set(package.__all__) - {"Client", "Job"}
    names |= {name for name in [*vars(package.Client), *vars(package.Job)] if name[0] != "_"}
    for function in (package.connect, package.launch):
        names |= set(inspect.signature(function).parameters)
    for name in names:
        assert re.search(rf"[`.(]{name}\b", MANUAL), name


@pytest.mark.parametrize("ranks", [1, 2])
def test_own_integrator_reproduces_dh(tmp_path, ranks):
    shown = python(CLIENT / "examples" / "own_integrator.py", ranks, cwd=tmp_path)
    own, built_in = map(float, re.findall(r"dH (\S+)", shown))
    assert own == built_in != 0
    assert not listing(tmp_path)


def test_parameters_are_encoded(peer):
    client, lines = peer
    client.submit(
        "m",
        {"from": (1, range(2)), "method": None},
        in_=Path("a/é"),
        other_="a",
        a=np.array([[1 + 2j], [3]], np.complex64),
        scalars=[np.int8(3), np.True_, np.float32(0.5), np.longdouble(2), np.array(7), -1j],
        names=np.array(["x", "y"]),
    )
    assert json.loads(lines.readline())["params"] == {
        "from": [1, [0, 1]],
        "method": None,
        "in": str(Path.cwd() / "a/é"),
        "other_": "a",
        "a": [[[1, 2]], [[3, 0]]],
        "scalars": [3, True, 0.5, 2, 7, [0, -1]],
        "names": ["x", "y"],
    }


def test_doubles_keep_their_bits(client):
    values = [0.1 + 0.2, -0.0, 5e-324, 1.0, *np.random.default_rng(1).normal(size=30)]
    client.call("md.begin")
    kicks = [client.call("md.kick", dt=dt, terms=["gauge"]) for dt in values]
    client.call("md.end", decision="discard")
    assert [kick["terms"]["gauge"]["dt"].hex() for kick in kicks] == [dt.hex() for dt in values]


@pytest.mark.parametrize(
    ("value", "kind", "words"),
    [
        (np.nan, ValueError, "key: nan is not a finite number"),
        (np.array([[1, complex(0, np.inf)]]), ValueError, "key[0][1]: inf"),
        ({"inner": np.float32("nan")}, ValueError, "key.inner: nan"),
        ({1, 2}, TypeError, "key: cannot send a value of type set"),
        ("a\0b", ValueError, "NUL"),
        ("\udc80", ValueError, "surrogates"),
        (["x" * 2**20], ValueError, "the limit is 1048576"),
        (json.loads("[" * 31 + "]" * 31), ValueError, "nested too deeply"),
    ],
)
def test_what_cannot_be_sent_is_refused(client, value, kind, words):
    with pytest.raises(kind, match=re.escape(words)):
        client.call("status", key=value)
    assert client.call("status")["name"] == "test"


def test_the_daemon_reads_whatever_can_be_sent(client):
    for value in (json.loads("[" * 30 + "]" * 30), "x" * (2**20 - 100)):
        with pytest.raises(package.ParameterError, match="key"):
            client.call("status", key=value)


@pytest.mark.parametrize(
    ("kind", "code", "method", "params"),
    [
        (package.RequestError, harness.UNKNOWN_METHOD, "statuss", {}),
        (package.ParameterError, harness.INVALID_PARAMS, "hmc.run", {"untill": 1}),
        (package.StateError, harness.WRONG_STATE, "md.drift", {"dt": 0.1}),
        (
            package.NumericalError,
            harness.NUMERICAL,
            "measure.pion",
            {"quark": {"kappa": 0.1, "csw": 1, "max_iterations": 1}},
        ),
    ],
)
def test_errors_carry_the_daemons_words(daemon, client, kind, code, method, params):
    with pytest.raises(kind) as raised:
        client.call(method, params)
    message = daemon.refusal(code, method, **params)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (type(error), error.code, error.message, str(error)) == (kind, code, *[message] * 2)


def test_replies_match_in_any_order_and_in_pieces(peer):
    client, lines = peer
    kinds = {-32003: package.ResourceError, -32005: package.BusyError, -1: package.Error}
    first, *others = [client.submit("m") for _ in range(4)]
    ids = [json.loads(lines.readline())["id"] for _ in range(4)]
    for id, job, (code, kind) in reversed(list(zip(ids[1:], others, kinds.items()))):
        write(lines, json.dumps({"id": id, "error": {"code": code, "message": "no"}}) + "\n")
        with pytest.raises(package.Error) as raised:
            job.wait(TIMEOUT)
        assert (type(raised.value), raised.value.code) == (kind, code)

    write(lines, f'{{"id": {ids[0]}, "res')
    for timeout in (0, 0.01):
        with pytest.raises(TimeoutError):
            first.wait(timeout)
    with ctrl_c():
        first.wait()
    assert not first.done()
    write(lines, 'ult": {"a": 1}}\n')
    assert first.wait(TIMEOUT) == first.wait(0) == {"a": 1} and first.done()


def test_ctrl_c_does_not_cut_a_request(peer):
    client, lines = peer
    with ctrl_c():
        while True:  # until the socket is full
            client.submit("long", text="x" * 999_999)
    with ThreadPoolExecutor() as pool:
        pool.submit(client.submit, "next")
        while (request := json.loads(lines.readline()))["method"] != "next":
            assert len(request["params"]["text"]) == 999_999


@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ('{"id": null, "error": {"code": -32005, "message": "full"}}', package.BusyError, "full"),
        ("hello", package.DisconnectedError, "is not hmcd's"),
    ],
)
def test_a_reply_to_nobody_fails_every_call(peer, line, kind, words):
    client, lines = peer
    job = client.submit("m")
    write(lines, line + "\n")
    for attempt in (job.wait, lambda: client.call("m")):
        with pytest.raises(kind, match=words):
            attempt()


def test_subscriptions_time_out_replace_each_other_and_end(hmcd):
    daemon = hmcd.serve(quenched())
    client = package.connect(daemon.dir)
    first = client.subscribe("trajectory", timeout=0.01)
    with pytest.raises(TimeoutError):
        next(first)
    with pytest.raises(package.ParameterError, match="forse"):
        client.subscribe("forse")
    client.call("hmc.run", until=2)
    with client.subscribe() as second:
        first.close()
        client.call("hmc.run", until=3, key="third")
    assert [item["params"]["trajectory"] for item in first] == [1, 2]
    assert {item["method"] for item in second} == {"force", "trajectory", "job"}

    third = client.subscribe("job")
    with ctrl_c():
        next(third)
    daemon.stop()
    for _ in range(2):
        with pytest.raises(package.DisconnectedError):
            next(third)


def test_unread_notifications_are_bounded_and_hold_up_no_call(peer):
    client, lines = peer

    def answer(before=""):
        write(lines, before + json.dumps({"id": json.loads(lines.readline())["id"], "result": {}}))
        write(lines, "\n")

    with ThreadPoolExecutor() as pool:
        pool.submit(answer)
        notifications = client.subscribe()
        pool.submit(answer, "".join(f'{{"method": "m", "params": {n}}}\n' for n in range(12_000)))
        client.call("m")
    client.close()
    assert [item["params"] for item in notifications] == list(range(2000, 12_000))


def test_a_cancelled_job_raises(hmcd):
    client = package.connect(hmcd.serve(quenched()).dir)
    id = client.call("hmc.run", until=FOREVER, async_=True, key="k")["job"]
    repeat = client.submit("hmc.run", until=FOREVER, key="k")
    client.call("job.cancel", job=id)
    with pytest.raises(package.CancelledError) as raised:
        repeat.wait(TIMEOUT)
    assert raised.value.code == -32006


def test_more_jobs_than_the_queue_holds(client):
    client.call("md.begin")
    # Behind these slow jobs the queue would overflow if the client did not hold back.
    slow = [client.submit("measure.pion", quark="light") for _ in range(10)]
    jobs = [client.submit("md.drift", dt=0, step=step + 1) for step in range(6000)]
    assert all(job.wait(TIMEOUT) is not None for job in reversed(slow + jobs))
    client.call("md.end", decision="discard", step=6001)


def test_threads_share_a_client(client):
    def refusal(number):
        with pytest.raises(package.ParameterError, match=f'"field{number}"'):
            client.call("measure.gauge", gauge=f"field{number}")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(refusal, range(200)))


def test_a_forked_child_leaves_the_connection_alone(daemon):
    script = """
import os, hmcd
client = hmcd.connect("run")
if os.fork() == 0:
    try:
        client.call("status")
    except hmcd.DisconnectedError as error:
        print(error)
else:
    os.wait()
    client.call("status")
"""
    assert "connect again" in python("-c", script, cwd=daemon.dir.parent)


def test_closing_cancels_nothing_and_leaks_nothing(hmcd):
    daemon = hmcd.serve(quenched())
    threads = set(threading.enumerate())
    with package.connect(socket=daemon.socket) as client:
        job = client.submit("hmc.run", until=FOREVER)
    for attempt in (job.wait, lambda: client.call("status")):
        with pytest.raises(package.DisconnectedError, match="closed"):
            attempt()
    daemon.reach(2)
    package.connect(daemon.dir).submit("status").wait(TIMEOUT)
    wait_for(lambda: set(threading.enumerate()) <= threads)


def test_a_daemon_that_dies_and_one_that_follows(hmcd):
    with pytest.raises(package.DisconnectedError, match="no daemon is running in .*run"):
        package.connect(hmcd.folder / "run", wait=0.05)
    daemon = hmcd.launch(quenched())
    client = package.connect(daemon.dir, wait=TIMEOUT)
    job = client.submit("hmc.run", until=FOREVER)
    daemon.kill()
    for attempt in (job.wait, lambda: client.call("status")):
        with pytest.raises(ConnectionError, match="has stopped or died"):
            attempt()

    with pytest.raises(package.DisconnectedError, match="no daemon answers at"):
        package.connect(daemon.dir)
    (daemon.dir / "endpoint.json").write_text(json.dumps({**daemon.endpoint, "host": "node7"}))
    with pytest.raises(package.DisconnectedError, match="was started on node7"):
        package.connect(daemon.dir)

    hmcd.launch(quenched())
    client = package.connect(daemon.dir, wait=TIMEOUT)
    job = client.submit("hmc.run", until=FOREVER)
    client.call("shutdown")
    with pytest.raises(package.StoppingError):
        job.wait(TIMEOUT)


def test_a_socket_too_deep_for_its_address(tmp_path):
    (folder := tmp_path / ("deep" * 30)).mkdir()
    with harness.Launcher(folder) as launcher:
        daemon = launcher.launch(quenched(), "--socket", "here")
        assert package.connect(daemon.dir, wait=TIMEOUT).call("status")["name"] == "test"


def test_fields_travel_and_leave_nothing(daemon, client):
    before = listing(daemon.dir)
    a, b = np.random.default_rng(2).normal(size=(2, *SPINOR, 2)).view(complex)[..., 0]
    for array in (a.real, a.astype(np.complex64), np.asfortranarray(a), a[::-1], a.tolist(), a):
        client.set_field("a", array)
        assert np.array_equal(client.get_field("a"), array)
    assert client.set_field("b", b, precision=32)["precision"] == 32
    b = client.get_field("b")

    assert type(client.dot("a", "b")) is complex
    assert client.dot("a", "b") == pytest.approx(np.vdot(a, b))
    block = np.array([[np.vdot(x, y) for y in (a, b, a)] for x in (a, b)])
    assert client.dot(["a", "b"], ("a", "b", "a")) == pytest.approx(block)
    assert client.dot(["a", "b"], "b") == pytest.approx(block[:, 1])
    assert client.dot("a", ["b"]) == pytest.approx(block[0, 1:2])

    with pytest.raises(package.ParameterError, match="absent"):
        client.get_field("absent")
    with pytest.raises(package.ParameterError):
        client.set_field("a", a[0])
    assert listing(daemon.dir) == before


def test_fields_travel_through_the_right_folder(daemon, tmp_path):
    def transfer_folder(client):
        """Finds the folder through which fields travel, from a refusal that names the file."""
        client.set_field("u", client.get_field("links"))
        with pytest.raises(package.ParameterError) as raised:
            client.set_field("u", [1])
        return Path(re.search(r"(/\S*)/\.hmcd-transfer-", raised.value.message)[1])

    temporary = Path(tempfile.gettempdir())
    assert transfer_folder(package.connect(daemon.dir)) == daemon.dir
    assert transfer_folder(package.connect(daemon.dir, scratch=tmp_path)) == tmp_path
    assert transfer_folder(package.connect(socket=daemon.socket)) == temporary
    with launch(two_flavour(), daemon.dir, options=["--inspect"]) as client:
        assert transfer_folder(client) == temporary
    assert not listing(tmp_path)


def test_guards_and_saved_configurations(tmp_path):
    with launch(quenched(save={"every": 2}), tmp_path / "run") as client:
        with client.subscribe("saved", timeout=TIMEOUT) as notifications:
            checksum = client.call("hmc.run", until=2)["checksum"]
            saved = next(notifications)["params"]
        assert (saved["trajectory"], saved["checksum"]) == (2, checksum)
        assert Path(saved["file"]).is_file()

        links = client.get_field("links", trajectory=2)
        assert client.dot("links", "links", trajectory=2) == pytest.approx(np.vdot(links, links))
        client.call("md.begin", trajectory=3)
        assert np.array_equal(client.get_field("links", trajectory=3, open=True), links)
        with pytest.raises(package.StateError):
            client.get_field("links", trajectory=2)
        with pytest.raises(package.StateError):
            client.dot("links", "links", trajectory=2)
