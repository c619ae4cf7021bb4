"""Clients take no more descriptors and memory than the limits say, alone or together."""

import contextlib
import json
import re
import resource
import socket
from pathlib import Path

import pytest
from harness import BUSY, FOREVER, endless, quenched, request
from workflow_support import block

MIB = 1 << 20
SHORT = b'{"jsonrpc":"2.0","id":1,"method":"subscribe","params":{"topics":[]}}\n'


def peak_memory(daemon):
    status = Path(f"/proc/{daemon.endpoint['pid']}/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


def flood(client, data, most_bytes):
    """Says whether the daemon has disconnected it."""
    try:
        for _ in range(most_bytes // len(data)):
            client.socket.sendall(data)
    except ConnectionError:
        return True
    return False


@pytest.fixture
def descriptors():
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (usual[1], usual[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, usual)


@pytest.mark.parametrize("limit", [200, 1024])
def test_a_burst_of_connections_leaves_the_chain_its_files(hmcd, descriptors, limit):
    wrapper = ["prlimit", f"--nofile={limit}"]
    daemon = hmcd.serve(quenched(save={"every": 5}), "--until", FOREVER, wrapper=wrapper)
    with daemon.connect() as first, contextlib.ExitStack() as stack:
        first.exchange(request("status"))
        clients = [stack.enter_context(daemon.connect()) for _ in range(1500)]
        refusal = clients[-1].receive()["error"]
        assert refusal["code"] == BUSY and ("ulimit" in refusal["message"]) == (limit == 200)
        reached = first.exchange(request("status"))["result"]["trajectory"]
        daemon.says(f"trajectory {reached + 11}:")
    assert "Too many open files" not in daemon.log


def test_short_replies_take_only_their_text(hmcd):
    daemon = hmcd.serve(quenched())
    before = peak_memory(daemon)
    with daemon.connect() as client:
        assert flood(client, SHORT * 10_000, 200 * MIB)
    assert peak_memory(daemon) - before < 75 * MIB


def test_held_replies_take_only_their_text(hmcd):
    daemon = hmcd.serve(endless())
    batch = [
        request("job.wait", job=daemon.submit("hmc.run", until=1)),
        *[request("status")] * 1023,
    ]
    before = peak_memory(daemon)
    with daemon.connect() as client:
        assert flood(client, json.dumps(batch).encode() + b"\n", 200 * MIB)
    assert peak_memory(daemon) - before < 75 * MIB


def test_held_replies_keep_their_order(hmcd):
    methods = ["status", "status", "measure.gauge", "status", "measure.gauge", *["status"] * 3]
    with hmcd.serve(quenched()).connect() as client:
        replies = client.exchange([request(method, i) for i, method in enumerate(methods)])
    assert [reply["id"] for reply in replies if "result" in reply] == list(range(len(methods)))


def test_nothing_is_read_for_a_client_that_will_not_hear(hmcd):
    def bytes_read():
        return int(Path(f"/proc/{daemon.endpoint['pid']}/io").read_text().split()[1])

    daemon = hmcd.serve(quenched(lattice=[2, 2, 2, 2]))
    daemon.call("hmc.run", until=50)
    before, size = bytes_read(), (daemon.dir / "history.jsonl").stat().st_size
    calls = [{"jsonrpc": "2.0", "method": "history"}, request("history")] * 100
    with daemon.connect() as client:
        client.socket.shutdown(socket.SHUT_RD)
        for call in [*calls, request("hmc.run", until=51)]:
            client.send(call)
        daemon.says("trajectory 51:")
    assert bytes_read() - before < 20 * size


def test_replies_that_were_held_back_arrive_whole_and_in_order(hmcd):
    with hmcd.serve(quenched()).connect() as client:
        methods = ["status", "rpc.discover", "job.list"] * 100
        client.socket.sendall(
            b"".join(json.dumps(request(m, i)).encode() + b"\n" for i, m in enumerate(methods))
        )
        assert [client.receive()["id"] for _ in methods] == list(range(len(methods)))


@pytest.mark.parametrize("kind", ["unread", "held batches", "long ids", "unfinished lines"])
def test_all_clients_together_are_bounded(hmcd, kind):
    daemon = hmcd.serve(endless())
    job = daemon.submit("hmc.run", until=1)
    wait, echo = request("job.wait", job=job), request("status", "x" * 900_000)
    message, clients, each = {
        "unread": (echo, 12, 50),
        "held batches": ([wait, echo], 12, 50),
        "long ids": ({**wait, "id": echo["id"]}, 12, 50),
        "unfinished lines": (None, 500, 1),
    }[kind]
    data = json.dumps(message).encode() + b"\n" if message else b" " * (MIB - 1)
    before = peak_memory(daemon)
    with contextlib.ExitStack() as stack:
        for _ in range(clients):
            flood(stack.enter_context(daemon.connect()), data, each * MIB)
        assert daemon.call("status")["state"] == "running"
    assert 200 * MIB < peak_memory(daemon) - before < 330 * MIB


def test_those_who_wait_for_a_large_result_share_it(hmcd):
    daemon = hmcd.serve(quenched(lattice=[2, 2, 2, 2]))
    blocker = block(daemon)
    flow = daemon.submit("measure.flow", steps=4000, eps=0.001)
    before = peak_memory(daemon)
    with daemon.connect() as client:
        for _ in range(8):
            client.send([request("job.wait", job=flow)] * 1000)
        client.exchange(request("status"))
        daemon.call("job.cancel", job=blocker)
        assert len(daemon.outcome(flow)["result"]["t"]) == 4001
    assert peak_memory(daemon) - before < 330 * MIB


def test_clients_that_have_died_make_room(hmcd):
    daemon = hmcd.serve(quenched(), wrapper=["prlimit", "--nofile=200"])
    with contextlib.ExitStack() as stack:
        while True:
            client = stack.enter_context(daemon.connect())
            with contextlib.suppress(ConnectionError):
                client.send(request("subscribe", topics=["trajectory"]))
            if "error" in client.receive():
                break
            client.socket.shutdown(socket.SHUT_WR)
    assert daemon.call("status")["state"] == "idle"
