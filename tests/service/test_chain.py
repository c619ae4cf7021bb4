"""Starts, single steps, statistics, and failures that must leave the chain alone."""

import math
import os
import shutil

import nersc
import numpy as np
import pytest
from harness import (
    BACKEND,
    DATA,
    FOREVER,
    INVALID_PARAMS,
    LIGHT,
    NUMERICAL,
    STOPPING,
    WRONG_STATE,
    quenched,
    request,
    stored_chain,
    two_flavour,
    wait_for,
    without_timings,
)

TERMS = ["gauge", "light.logdet", "light.0"]
TINY = DATA / "tiny.3x3.nersc"


def leapfrog(length, steps):
    return {"length": length, "levels": [{"integrator": "leapfrog", "steps": steps}]}


def test_cold_and_hot_starts(hmcd):
    cold = hmcd.serve(quenched(start="cold"), dir="cold").call("measure.gauge")
    assert (cold["plaquette"], cold["action"], cold["polyakov_loop"]) == (1, 0, [1, 0])
    hot = [hmcd.serve(quenched(seed=n), dir=f"hot{n}").call("measure.gauge") for n in (1, 2)]
    assert all(abs(start["plaquette"]) < 0.03 for start in hot)
    assert hot[0]["checksum"] != hot[1]["checksum"]


def test_file_start_continues_a_chain_and_needs_the_file_once(hmcd):
    first = hmcd.run(quenched(save={"every": 2}), 4, dir="first")
    shutil.copy(first.dir / "configs" / "test.2.nersc", hmcd.folder / "start.nersc")
    continued = quenched(start={"file": "start.nersc", "trajectory": 2})
    hmcd.run(continued, 3, ranks=2)
    (hmcd.folder / "start.nersc").unlink()
    assert without_timings(hmcd.run(continued, 4).history) == without_timings(first.history[2:])


def test_tiling(hmcd):
    start = {"file": str(TINY), "tile": True}
    daemon = hmcd.serve(quenched(lattice=[4, 6, 2, 8], start=start), grid=(1, 3, 1, 1))
    daemon.call("gauge.save", file="tiled.nersc")
    expected = np.tile(nersc.read(TINY)[1], (2, 1, 3, 2, 1, 1, 1))
    assert np.array_equal(nersc.read(hmcd.folder / "tiled.nersc")[1], expected)
    assert "2x2x2x4" in hmcd.launch(quenched(start={"file": str(TINY)}), dir="whole").failure(2)


@pytest.mark.parametrize("ranks", [1, 2])
def test_huge_dh_fails_the_warmup_and_is_rejected_after_it(hmcd, ranks):
    ensemble = quenched(start="cold", warmup=1, gauge={"beta": 5000}, trajectory=leapfrog(1, 1))
    daemon = hmcd.serve(ensemble, ranks=ranks)
    assert "the warm-up is unstable" in daemon.refusal(NUMERICAL, "hmc.run", until=1)
    daemon.call("hmc.configure", settings={"warmup": 0})
    start = daemon.call("status")
    assert start["acceptance"] == 1 and daemon.call("hmc.run", until=9)["acceptance"] == 0
    for record in daemon.history:
        assert record["dh"] > 1e4 and not record["accepted"] and not record["warmup"]
        assert record["checksum"] == start["checksum"]
    assert "stuck" in daemon.refusal(NUMERICAL, "hmc.run", until=11)
    assert "10 trajectories in a row were rejected" in daemon.stop().log


@pytest.mark.parametrize("ranks", [1, 2])
def test_single_steps_equal_hmc_run(hmcd, ranks):
    dt, steps = 1 / 32, 2
    ensemble = two_flavour(trajectory=leapfrog(dt * steps, steps))
    expected = stored_chain(hmcd.run(ensemble, 1, dir="whole").dir)

    daemon = hmcd.serve(ensemble, ranks=ranks)
    start = daemon.call("md.begin")
    assert start["h"] == pytest.approx(start["kinetic"] + sum(start["terms"].values()))
    daemon.call("md.kick", dt=dt / 2)
    for step in range(1, steps + 1):
        daemon.call("md.drift", dt=dt)
        for terms in (["gauge"], ["light"]):
            daemon.call("md.kick", dt=dt if step < steps else dt / 2, terms=terms)
    end = daemon.call("md.energy")
    record = daemon.call("md.end")
    assert record["dh"] == pytest.approx(end["h"] - start["h"], abs=1e-8)
    assert daemon.history == [record]

    # An answered md.end is durable.
    daemon.kill()
    stepped = stored_chain(hmcd.run(ensemble, 1).dir)
    by_hand, whole = stepped["history"][0], expected["history"][0]
    assert by_hand.pop("manual") and not whole.pop("manual")
    assert (by_hand.pop("decision"), by_hand.pop("md_time")) == ("metropolis", dt * steps)
    assert len(by_hand.pop("steps")) == by_hand.pop("step_count") == 1 + 3 * steps
    assert by_hand["settings"].pop("trajectory")["levels"] == [{"terms": TERMS}]
    del whole["settings"]["trajectory"]
    # md.energy cost one more solve.
    assert by_hand["terms"]["light.0"].pop("iterations") > whole["terms"]["light.0"].pop(
        "iterations"
    )
    assert stepped == expected


def test_steps_out_of_order(hmcd):
    daemon = hmcd.serve(quenched(), ranks=2)
    before = daemon.call("status")["checksum"]
    daemon.call("gauge.save", file="before.nersc")
    assert "md.begin" in daemon.refusal(WRONG_STATE, "md.kick", dt=0.1)
    assert "md.begin" in daemon.refusal(WRONG_STATE, "md.end")

    daemon.call("md.begin")
    assert daemon.call("status")["open"]
    for method, params in [("md.begin", {}), ("hmc.run", {"until": 1}), ("hmc.check", {})]:
        assert "md.end" in daemon.refusal(WRONG_STATE, method, **params)
    daemon.call("md.kick", dt=0.1, step=1)
    assert "repeat" in daemon.refusal(WRONG_STATE, "md.kick", dt=0.1, step=1)
    assert "gap" in daemon.refusal(WRONG_STATE, "md.drift", dt=0.1, step=3)
    daemon.call("md.energy")
    daemon.call("md.drift", dt=0.1, step=2)

    assert daemon.call("measure.gauge")["checksum"] != before
    daemon.call("gauge.save", file="during.nersc")
    assert (hmcd.folder / "during.nersc").read_bytes() == (
        hmcd.folder / "before.nersc"
    ).read_bytes()
    assert daemon.call("md.end", decision="discard") == {"trajectory": 0, "discarded": True}
    assert daemon.call("measure.gauge")["checksum"] == before

    daemon.call("md.begin")
    daemon.call("md.kick", dt=50.0, step=1)
    record = daemon.call("md.end", decision="accept", step=2)
    assert record["accepted"] and record["dh"] > 1000
    assert len((daemon.dir / "force.tsv").read_text().splitlines()) == 2


def test_force_statistics_agree_with_the_logs(hmcd):
    daemon = hmcd.serve(two_flavour(trajectory=leapfrog(0.125, 2)))
    daemon.call("hmc.run", until=2)
    header, *lines = (daemon.dir / "force.tsv").read_text().splitlines()
    assert header.split("\t") == ["Force", "L1", "L2", "dt", "trajectory"]
    rows = [line.split("\t") for line in lines]
    assert [row[0] for row in rows] == TERMS * 6
    stats = daemon.call("forces.stats")["terms"]
    assert list(stats) == TERMS
    for name, term in stats.items():
        l1, l2, dt, trajectory = np.array([row[1:] for row in rows if row[0] == name], float).T
        assert list(dt) == [1 / 32, 1 / 16, 1 / 32] * 2 and list(trajectory) == [1, 1, 1, 2, 2, 2]
        assert (term["l1"], term["l2"], term["dt"], term["count"]) == (l1[-1], l2[-1], dt[-1], 6)
        assert term["l2_max"] == l2.max() and term["l1_mean"] == pytest.approx(l1.mean())
        assert term["rms"] == pytest.approx(math.sqrt(term["norm2"] / (4 * 4**4)))
        assert (term["iterations"] > 0) == (name == "light.0")
        assert daemon.history[1]["terms"][name]["l1_max"] == l1[3:].max()
    for record in daemon.history:
        changes = [term["action_change"] for term in record["terms"].values()]
        assert record["dh"] == pytest.approx(record["kinetic_change"] + sum(changes), abs=1e-9)
        phases = [phase["seconds"] for phase in record["phases"].values()]
        assert record["seconds"] == pytest.approx(sum(phases))


def test_hmc_check(hmcd):
    daemon = hmcd.serve(two_flavour(tolerance={"force": 1e-13, "action": 1e-13}))
    report = daemon.call("hmc.check")
    assert max(report["reversibility"].values()) < 1e-9
    assert list(report["terms"]) == TERMS
    assert all(term["relative_error"] < 1e-6 for term in report["terms"].values())
    daemon.call("hmc.run", until=1)
    assert report["dh"] == pytest.approx(daemon.history[0]["dh"], abs=1e-9)


def test_queries_and_shutdown_during_a_job(hmcd):
    daemon = hmcd.serve(two_flavour(), ranks=2)
    with daemon.connect() as client:
        client.send(request("hmc.run", id="run", until=FOREVER))
        client.send(request("measure.gauge", id="behind"))
        wait_for(lambda: daemon.call("forces.stats")["terms"]["light.0"]["count"])
        status = client.exchange(request("status"))["result"]
        assert (status["state"], status["queue"], status["ranks"]) == ("running", 1, 2)
        assert status["progress"]["until"] == FOREVER
        assert 0 <= status["progress"]["fraction"] <= 1
        daemon.stop()
        replies = [client.receive(), client.receive()]
    assert [(r["id"], r["error"]["code"]) for r in replies] == [
        ("run", STOPPING),
        ("behind", STOPPING),
    ]
    resumed = hmcd.serve(two_flavour())
    assert resumed.call("status")["trajectory"] == len(resumed.history) >= 1


def test_failed_solve_ends_a_batch_run_and_better_settings_resume_it(hmcd):
    capped = two_flavour(quarks=[{**LIGHT, "max_iterations": 3}])
    assert "light.0" in hmcd.launch(capped, "--until", 1, ranks=2).failure(3)
    assert len(hmcd.run(two_flavour(), 1).history) == 1


@pytest.mark.parametrize("ranks", [1, 2])
def test_values_that_are_not_finite(hmcd, ranks):
    daemon = hmcd.serve(quenched(), ranks=ranks)
    before = daemon.call("measure.gauge")
    daemon.call("md.begin")
    daemon.call("md.kick", dt=1e300)
    assert "finite" in daemon.refusal(NUMERICAL, "md.end")
    assert "singular" in daemon.refusal(NUMERICAL, "measure.logdet", quark={"mass": -4, "csw": 0})
    assert "site" in daemon.refusal(INVALID_PARAMS, "measure.pion", quark=LIGHT, site=[0, 4, 0, 0])
    assert daemon.call("measure.gauge") == before
    assert daemon.call("hmc.run", until=1)["trajectory"] == 1


@pytest.mark.parametrize(
    ("flags", "ranks", "cause"),
    [
        (["--grid", "1,1,1,3"], 3, "grid"),
        (["--grid", "1,1,2,2"], 2, "grid"),
        ([], 3, "grid"),
        (["--grid", "1,2"], 2, "--grid"),
        (["--untill", "3"], 2, '"--until"'),
        (["--until", "-3"], 1, "--until"),
        (["--walltime", "1:30"], 1, "--walltime: expected H:MM:SS"),
        (["--stall", "0:00:00"], 1, "--stall: it is zero"),
    ],
)
def test_bad_launch(hmcd, flags, ranks, cause):
    assert cause in hmcd.launch(quenched(), *flags, ranks=ranks).failure(2)
    assert not (hmcd.folder / "run").exists()


@pytest.mark.parametrize("ranks", [1, 2])
def test_lattice_that_does_not_fit(hmcd, ranks):
    huge = two_flavour(lattice=[128, 128, 128, 128])
    assert "memory" in hmcd.launch(huge, ranks=ranks).failure(1)
    assert len(hmcd.run(quenched(), 1).history) == 1


def test_history_takes_any_upper_bound(hmcd):
    daemon = hmcd.serve(quenched())
    daemon.call("hmc.run", until=2)
    assert daemon.call("history", to=10**12)["records"] == daemon.history


@pytest.mark.skipif(BACKEND != "cpu", reason="only the CPU back end has threads")
def test_unbound_ranks_share_the_cores(hmcd):
    share = max(1, len(os.sched_getaffinity(0)) // 2)
    assert hmcd.run(quenched(), 0, ranks=2, threads=None).log.count(f"threads {share}\n") == 2
