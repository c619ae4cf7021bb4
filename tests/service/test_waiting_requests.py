"""The queue and the job itself take a request to mean the same."""

import pytest
from harness import quenched
from workflow_support import keyed, pipelined, results, singly

SMALL = quenched(lattice=[2, 2, 2, 2])


@pytest.mark.parametrize("word", ["discard", "DISCARD"])
def test_a_repeated_discard_ends_the_repeated_trajectory(hmcd, word):
    jobs = keyed([("md.begin", {}), ("md.drift", {"dt": 0.1}), ("md.end", {"decision": word})], 1)
    daemon = hmcd.serve(SMALL)
    assert results(singly(daemon, jobs)) == results(singly(daemon, jobs))
    assert not daemon.call("status")["open"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_waiting_job_gets_the_terms_of_its_turn(hmcd, ranks):
    quark = {"name": "light", "kappa": 0.1, "csw": 0}
    daemon = hmcd.serve(quenched(quarks=[quark]), ranks=ranks)
    settings = {"quarks": [{"name": "light", "hasenbusch": [0.3]}]}
    jobs = [("hmc.configure", {"settings": settings}), ("md.begin", {}), ("md.kick", {"dt": 0.1})]
    kick = results(pipelined(daemon, jobs))[-1]
    assert kick["terms"].keys() == daemon.call("md.kick", dt=0.1)["terms"].keys()
    assert "light.1" in kick["terms"]
