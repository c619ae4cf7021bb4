"""JSON-RPC as the specification has it, and requests that are wrong in every way."""

import contextlib
import json
import random
import socket
import struct

import pytest
from harness import (
    BACKEND,
    BUSY,
    FOREVER,
    INVALID_PARAMS,
    INVALID_REQUEST,
    PARSE_ERROR,
    UNKNOWN_METHOD,
    quenched,
    request,
    two_flavour,
    wait_for,
)


@pytest.fixture(scope="module")
def daemon(module_hmcd):
    """The tests share this daemon, and must all leave its chain alone."""
    daemon = module_hmcd.serve(two_flavour(), ranks=2)
    before = daemon.call("measure.gauge")
    yield daemon
    assert daemon.call("measure.gauge") == before
    assert not daemon.stop().history


@pytest.fixture
def client(daemon):
    with daemon.connect() as client:
        yield client


def raw(method, params):
    return b'{"jsonrpc":"2.0","id":1,"method":"%s","params":%s}' % (method, params)


def test_status(daemon):
    status = daemon.call("status")
    assert (status["state"], status["trajectory"], status["queue"]) == ("idle", 0, 0)
    assert (status["ranks"], sorted(status["grid"])) == (2, [1, 1, 1, 2])
    assert status["backend"] == BACKEND and f"backend {BACKEND}" in daemon.log
    assert [device["rank"] for device in status["devices"]] == [0, 1]
    assert status["memory"]["allocated_bytes"] > 0
    assert status["build"].startswith(status["version"] + "+")


@pytest.mark.parametrize("method", [b"status", b"measure.gauge", b"nothing"])
@pytest.mark.parametrize(
    "id", [b"0", b"-1.50", b"1e999", b"123456789012345678901234567890", b"null", '"é\\n"'.encode()]
)
def test_id_is_echoed_exactly(client, method, id):
    client.send(b'{"jsonrpc":"2.0","method":"%s","id":%s}' % (method, id))
    assert client.replies.readline().startswith(b'{"jsonrpc":"2.0","id":%s,' % id)


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        (b"hello", PARSE_ERROR, "column 1"),
        (b'{"jsonrpc":"2.0"', PARSE_ERROR, "ends too early"),
        (raw(b"status", b"{}") + b" 1", PARSE_ERROR, "after the end"),
        (b"\0", PARSE_ERROR, "UTF-8"),
        (raw(b"gauge.save", b'{"file":"\xc0\xaf"}'), PARSE_ERROR, "UTF-8"),
        (raw(b"gauge.save", b'{"file":"a\\u0000b"}'), PARSE_ERROR, "NUL"),
        (raw(b"gauge.save", b'{"file":"a\\uZZZZ"}'), PARSE_ERROR, "escape"),
        (raw(b"md.drift", b'{"dt":NaN}'), PARSE_ERROR, "finite"),
        (raw(b"hmc.run", b'{"until":012}'), PARSE_ERROR, "number"),
        (b"[" * 5000, PARSE_ERROR, "nested"),
        (b"1", INVALID_REQUEST, "object"),
        (b"[]", INVALID_REQUEST, "batch"),
        ([1] * 1025, INVALID_REQUEST, "1024"),
        (b'"' + b"x" * 3_000_000, INVALID_REQUEST, "too large"),
        ({"id": 1, "method": "status"}, INVALID_REQUEST, "jsonrpc"),
        ({"jsonrpc": "2.0", "method": 1}, INVALID_REQUEST, "method"),
        (request("status", id=[1]), INVALID_REQUEST, "id"),
        ({**request("status"), "param": {}}, INVALID_REQUEST, '"params"'),
        (raw(b"status", b"3"), INVALID_REQUEST, "params"),
        (request("hmc.rnu"), UNKNOWN_METHOD, '"hmc.run"'),
        (request("é" * 999), UNKNOWN_METHOD, "unknown method"),
        (raw(b"hmc.run", b"[1]"), INVALID_PARAMS, "named"),
        (raw(b"hmc.run", b'{"until":1,"until":2}'), INVALID_PARAMS, 'duplicate key "until"'),
        (raw(b"md.drift", b'{"dt":1e999}'), INVALID_PARAMS, "dt: expected a finite"),
        (request("hmc.run"), INVALID_PARAMS, 'missing key "until"'),
        (request("hmc.run", untl=1), INVALID_PARAMS, 'did you mean "until"'),
        (request("hmc.run", until="1"), INVALID_PARAMS, "until"),
        (request("hmc.run", until=1.5), INVALID_PARAMS, "until"),
        (request("hmc.run", until=2**32 + 1), INVALID_PARAMS, "until"),
        (request("hmc.run", until=1, asnyc=True), INVALID_PARAMS, 'did you mean "async"'),
        (request("status", key="a"), INVALID_PARAMS, 'unknown key "key"'),
        (request("hmc.check", key="k" * 257), INVALID_PARAMS, "key: expected a string"),
        (request("subscribe", topics=["forces"]), INVALID_PARAMS, 'did you mean "force"'),
        (request("job.wait", job=10**9), INVALID_PARAMS, "job: 1000000000 is unknown"),
        (request("status", verbose=True), INVALID_PARAMS, "verbose"),
        (request("md.kick", dt=1, terms=["ligth"]), INVALID_PARAMS, 'did you mean "light"'),
        (request("md.kick", dt=1, terms=["light", "light.0"]), INVALID_PARAMS, "twice"),
        (request("md.end", decision="acept"), INVALID_PARAMS, 'did you mean "accept"'),
        (request("measure.logdet", quark="lite"), INVALID_PARAMS, '"light"'),
        (request("measure.logdet", quark={"csw": 1}), INVALID_PARAMS, "kappa"),
        (request("measure.gauge", gauge="link"), INVALID_PARAMS, 'did you mean "links"'),
        (request("gauge.load", file="f", into="links"), INVALID_PARAMS, "into"),
        (request("gauge.save", file="f", format="hirep"), INVALID_PARAMS, '"hirep"'),
        (request("gauge.save", file="f", precision=48), INVALID_PARAMS, "precision"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_malformed_request(client, line, code, cause):
    error = client.exchange(line)["error"]
    assert error["code"] == code and cause in error["message"]
    assert client.exchange(request("status", id="next"))["id"] == "next"


def test_damaged_requests_each_get_one_reply(client):
    damage = random.Random(2)
    intact = raw(b"history", b'{"from":1e0,"to":[{"a":"\\u00e9\\n"},-2.5,true,null]}')
    for _ in range(3000):
        line = bytearray(intact)
        for _ in range(damage.randint(1, 3)):
            at = damage.randrange(len(line))
            line[at : at + damage.randint(0, 2)] = damage.choices(b'{}[]",:\\-.0e u\0\xc3\xff')
        assert "error" in client.exchange(bytes(line))


def test_batches_and_notifications(client):
    notification = {"jsonrpc": "2.0", "method": "measure.gauge"}
    client.send(notification)
    client.send([notification, {"jsonrpc": "2.0", "method": "nothing"}])
    batch = [request("measure.gauge", id="a"), notification, 7, request("status", id="b")]
    job, invalid, query = client.exchange(batch)
    assert (job["id"], invalid["id"], query["id"]) == ("a", None, "b")
    assert job["result"]["checksum"] == query["result"]["checksum"]
    assert invalid["error"]["code"] == INVALID_REQUEST


def test_framing(client):
    client.socket.sendall(b"\r\n \n\xef\xbb\xbf")
    for byte in raw(b"status", b"[]") + b"\r\n" + raw(b"status", b"null") + b"\n":
        client.socket.sendall(bytes([byte]))
    assert "result" in client.receive() and "result" in client.receive()


def test_half_closed_client_is_answered(client):
    client.socket.sendall(raw(b"measure.logdet", b'{"quark":"light"}'))
    client.socket.shutdown(socket.SHUT_WR)
    assert set(client.receive()["result"]) == {"even", "odd", "trajectory", "open"}
    assert client.replies.read() == b""


def test_client_that_does_not_read_is_dropped(daemon, client):
    with pytest.raises(ConnectionError):
        for _ in range(100):
            client.send(request("status", id="x" * 1_000_000))
    assert daemon.call("status")["state"] == "idle"


def test_too_many_clients(daemon):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(daemon.connect()) for _ in range(513)]
        assert clients[-1].receive()["error"]["code"] == BUSY
        assert "result" in clients[0].exchange(request("status"))
        for client in clients:
            client.socket.shutdown(socket.SHUT_WR)
            client.replies.read()
    assert daemon.call("status")["state"] == "idle"


def test_leaving_does_not_cancel_and_the_queue_is_bounded(hmcd):
    daemon = hmcd.serve(quenched())
    with daemon.connect() as client:
        client.send(request("status"))
        client.send(request("hmc.run", until=FOREVER))
    daemon.reach(3)
    with daemon.connect() as client:
        for _ in range(4):
            client.send([request("measure.gauge")] * 1024)
        wait_for(lambda: daemon.call("status")["queue"] == 4096)
        assert "queue is full" in daemon.refusal(BUSY, "measure.gauge")
    daemon.stop()


def test_doubles_survive_bit_for_bit(daemon):
    draw = random.Random(3)
    steps = [0.30000000000000004, -0.0, 5e-324, 1.0, 2.0**53 - 1]
    steps += [draw.uniform(-1, 1) * 10 ** draw.randint(-30, 3) for _ in range(50)]
    daemon.call("md.begin")
    for dt in steps:
        echoed = daemon.call("md.kick", dt=dt, terms=["gauge"])["terms"]["gauge"]["dt"]
        assert struct.pack("d", echoed) == struct.pack("d", dt)
    daemon.call("md.end", decision="DISCARD")


def test_discover_describes_what_is_checked(daemon):
    document = daemon.call("rpc.discover")
    assert len(document["methods"]) == 55
    for method in document["methods"]:
        assert "bogus" in daemon.refusal(INVALID_PARAMS, method["name"], bogus=1)
        for param in method["params"]:
            message = daemon.refusal(INVALID_PARAMS, method["name"], **{param["name"]: None})
            assert message.startswith(param["name"] + ": expected")


def test_schemas_are_valid(daemon):
    validator = pytest.importorskip("jsonschema").Draft7Validator
    document = daemon.call("rpc.discover")
    for method in document["methods"]:
        for param in method["params"]:
            validator.check_schema(param["schema"])
    schema = document["components"]["schemas"]["ensemble"]
    validator.check_schema(schema)
    validator(schema).validate(two_flavour())
    validator(schema).validate(json.loads((daemon.dir / "checkpoint.json").read_text())["ensemble"])
    for wrong in ({"name": "a/b"}, {"seed": -1}, {"start": {}}, {"sead": 1}):
        assert not validator(schema).is_valid(two_flavour(**wrong))
