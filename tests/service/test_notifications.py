"""The notifications that `subscribe` asks for."""

import socket

from harness import FOREVER, force_rows, quenched, request, two_flavour, wait_for


def test_notifications_agree_with_the_logs(hmcd):
    daemon = hmcd.serve(two_flavour(), ranks=2)
    with daemon.connect() as client:
        assert client.exchange(request("subscribe"))["result"] == {
            "topics": ["force", "trajectory", "job"]
        }
        client.send(request("hmc.run", until=2))
        heard = client.until_reply()
    assert [params.pop("sequence") for _, params in heard] == list(range(1, len(heard) + 1))

    def of(topic):
        return [params for method, params in heard if method == topic]

    assert of("trajectory") == daemon.history
    assert [job["state"] for job in of("job")] == ["queued", "running", "done"]
    rows = force_rows(daemon)
    assert [[f[key] for key in ("term", "l1", "l2", "dt", "trajectory")] for f in of("force")] == [
        [term, *map(float, numbers)] for term, *numbers in rows
    ]


def test_choosing_topics(hmcd):
    daemon = hmcd.serve(quenched())
    with daemon.connect() as client, daemon.connect() as listener:
        listener.exchange(request("subscribe", topics=["Trajectory"]))
        listener.socket.shutdown(socket.SHUT_WR)
        for until, topics in enumerate([["trajectory"], ["job"], []], 1):
            client.exchange(request("subscribe", topics=topics))
            client.send(request("hmc.run", until=until))
            assert {method for method, _ in client.until_reply()} == set(topics)
        daemon.stop()
        assert len(listener.replies.readlines()) == 3


def test_a_slow_subscriber_is_dropped_and_delays_nobody(hmcd):
    ensemble = quenched(lattice=[2, 2, 2, 2], trajectory={"levels": [{"steps": 200}]})
    daemon = hmcd.serve(ensemble)
    with daemon.connect() as client:
        client.exchange(request("subscribe", topics=["force"]))
        daemon.submit("hmc.run", until=FOREVER)
        wait_for(lambda: daemon.call("forces.stats")["terms"]["gauge"]["count"] > 60_000)
        assert 0 < len(client.replies.read()) < 8 << 20
    assert daemon.call("status")["state"] == "running"
