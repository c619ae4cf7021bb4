"""What a record says of a manual trajectory, one's own algorithm, and replays of both."""

import datetime

import numpy as np
import pytest
from harness import BACKEND, INVALID_PARAMS, WRONG_STATE, force_rows, quenched, request, two_flavour
from workflow_support import leapfrog_by_fields, pipelined, results

SMALL = quenched(lattice=[2, 2, 2, 4])
KICKS = [("md.kick", {"dt": 0.02}), ("md.drift", {"dt": 0.04}), ("md.kick", {"dt": 0.02})]


def drive(daemon, steps, **ending):
    return results(pipelined(daemon, [("md.begin", {}), *steps, ("md.end", ending)]))[-1]


def fetch(daemon, name):
    daemon.call("field.save", name=name, file="field.npy")
    return np.load(daemon.dir.parent / "field.npy")


def test_decisions_are_recorded_and_only_judged_ones_count(hmcd):
    daemon = hmcd.serve(SMALL)
    wild = [("md.kick", {"dt": 50}), ("md.drift", {"dt": 0.1})]
    forced = drive(daemon, wild, decision="accept")
    vetoed = drive(daemon, KICKS, decision="reject")
    plain = drive(daemon, KICKS, extra_dh=1e3)
    assert [(r["decision"], r["accepted"]) for r in daemon.history] == [
        ("accept", True),
        ("reject", False),
        ("metropolis", False),
    ]
    assert forced["dh"] > 1e3 and vetoed["checksum"] == forced["checksum"]
    assert plain["extra_dh"] == 1e3 and plain["dh"] == pytest.approx(1e3, abs=0.5)
    assert drive(daemon, wild, extra_dh=-1e9)["accepted"]
    assert daemon.call("status")["acceptance"] == 0.5
    assert forced["steps"] == [
        {"method": "md.kick", "dt": 50, "terms": ["gauge"]},
        {"method": "md.drift", "dt": 0.1},
    ]
    assert forced["md_time"] == 0.1 and "length" not in forced["settings"]["trajectory"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_manual_trajectories_are_replayed(hmcd, ranks):
    ensemble = two_flavour(lattice=[2, 2, 2, 4])
    daemon = hmcd.serve(ensemble)
    drive(daemon, [*KICKS, ("md.energy", {})], decision="accept", extra_dh=0.25)
    drive(daemon, KICKS, decision="reject")
    drive(daemon, leapfrog_by_fields(term="light")[1:-1], decision="accept")
    daemon.call("hmc.run", until=5)
    daemon.stop()
    daemon = hmcd.serve(ensemble, ranks=ranks)
    for record in daemon.history:
        replay = daemon.call("hmc.replay", trajectory=record["trajectory"])
        assert replay["identical"] and replay["dh"] == record["dh"]
        rows = [row for row in force_rows(daemon) if int(row[4]) == record["trajectory"]]
        assert [kick["term"] for kick in replay["trace"]] == [row[0] for row in rows]


@pytest.mark.parametrize(
    "change",
    [
        [("md.drift", {"dt": 0.01})],
        [("force.apply_u", {"force": "f"})],
        [("field.free", {"name": "f"}), ("field.create", {"name": "f", "kind": "matrix"})],
    ],
    ids=["links", "field", "name"],
)
def test_a_force_that_has_been_changed_is_an_outside_field(hmcd, change):
    daemon = hmcd.serve(SMALL)
    _, compute, update, *_ = leapfrog_by_fields()
    assert drive(daemon, [compute, *change, update])["steps"][-1]["force"] == "f"
    assert '"f"' in daemon.refusal(WRONG_STATE, "hmc.replay", trajectory=1)


@pytest.mark.parametrize("ranks", [1, 2])
def test_replaced_momenta_and_drifts_along_a_field(hmcd, ranks):
    daemon = hmcd.serve(SMALL, ranks=ranks)
    daemon.call("field.create", name="v", kind="matrix", fill={"gaussian": 3})
    raw = fetch(daemon, "v")
    v = (raw - raw.conj().swapaxes(-1, -2)) / 2
    v -= np.trace(v, axis1=-2, axis2=-1)[..., None, None] * np.eye(3) / 3

    start = daemon.call("md.begin")
    before = fetch(daemon, "links")
    daemon.call("md.drift", dt=0.1, along="v")
    values, vectors = np.linalg.eigh(1j * v)
    rotation = vectors * np.exp(-0.1j * values)[..., None, :] @ vectors.conj().swapaxes(-1, -2)
    assert np.allclose(fetch(daemon, "links"), rotation @ before, rtol=0, atol=1e-13)

    daemon.call("md.kick", dt=0.1)
    middle = daemon.call("md.energy")
    kinetic = daemon.call("momentum.set", **{"from": "v"})["kinetic"]
    assert np.allclose(fetch(daemon, "momentum"), v, rtol=0, atol=1e-15)
    replaced = daemon.call("md.energy")
    assert replaced["kinetic"] == kinetic and abs(kinetic - middle["kinetic"]) > 10
    results(pipelined(daemon, KICKS))
    end = daemon.call("md.energy")
    true_dh = middle["h"] - start["h"] + end["h"] - replaced["h"]
    assert daemon.call("md.end")["dh"] == pytest.approx(true_dh, abs=1e-9)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_replay_stops_at_a_kick(hmcd, ranks):
    levels = [{"integrator": "leapfrog", "steps": 2}]
    ensemble = two_flavour(lattice=[2, 2, 2, 4], trajectory={"length": 0.125, "levels": levels})
    by_hand = hmcd.serve(ensemble, dir="by hand")
    steps = [("md.begin", {}), ("md.kick", {"dt": 1 / 32}), ("md.drift", {"dt": 1 / 16})]
    results(pipelined(by_hand, [*steps, ("force.compute", {"term": "light.0", "into": "f"})]))

    daemon = hmcd.serve(ensemble, ranks=ranks)
    checksum = daemon.call("hmc.run", until=2)["checksum"]
    whole = daemon.call("hmc.replay", trajectory=1)["trace"]
    replay = daemon.call("hmc.replay", trajectory=1, kick=6, links_into="u", force_into="f")
    assert replay["stopped"]["term"] == "light.0" and len(replay["trace"]) == 6
    assert replay["stopped"]["l2"] == whole[5]["l2"]
    assert np.array_equal(fetch(daemon, "u"), fetch(by_hand, "links"))
    assert np.allclose(fetch(daemon, "f"), fetch(by_hand, "f"), rtol=0, atol=1e-14)
    assert daemon.call("measure.gauge")["checksum"] == checksum
    assert "only 9" in daemon.refusal(INVALID_PARAMS, "hmc.replay", trajectory=1, kick=10)
    assert "kick" in daemon.refusal(INVALID_PARAMS, "hmc.replay", trajectory=1, links_into="u")


def test_the_last_forces_span_restarts_and_leave_out_discarded_kicks(hmcd):
    hmcd.run(SMALL, 3)
    daemon = hmcd.serve(SMALL)
    drive(daemon, [("md.kick", {"dt": 9}), *KICKS], decision="discard")
    drive(daemon, KICKS)
    for last, first in [(1, 4), (3, 2), (100, 1)]:
        stats = daemon.call("forces.stats", last=last)
        assert (stats["from"], stats["to"], stats["trajectories"]) == (first, 4, 5 - first)
        rows = np.array([row[1:3] for row in force_rows(daemon) if int(row[4]) >= first], float)
        gauge = stats["terms"]["gauge"]
        assert gauge["count"] == len(rows)
        assert [gauge["l1_mean"], gauge["l2_mean"]] == pytest.approx(rows.mean(0), rel=1e-6)
        assert [gauge["l1_max"], gauge["l2_max"]] == pytest.approx(rows.max(0), rel=1e-6)


def test_provenance_phases_and_saved_files(hmcd):
    ensemble = {**SMALL, "save": {"every": 2}, "measure": {"every": 3, "flow": {"steps": 200}}}
    daemon = hmcd.serve(ensemble, ranks=2, env={"SLURM_JOB_ID": "4711"})
    with daemon.connect() as client:
        client.exchange(request("subscribe", topics=["saved"]))
        client.send(request("hmc.run", until=3))
        saved = client.until_reply()
        client.send(request("gauge.save", file="own.nersc"))
        saved += client.until_reply()
    history = daemon.history
    assert [(p["trajectory"], p["checksum"]) for _, p in saved] == [
        (record["trajectory"], record["checksum"]) for record in history[1:]
    ]
    assert all((hmcd.folder / params["file"]).exists() for _, params in saved)

    provenance = history[2]["provenance"]
    assert (provenance["ranks"], provenance["slurm_job"]) == (2, "4711")
    assert (provenance["cores"], provenance["devices"]) == (2, int(BACKEND == "cuda"))
    time = datetime.datetime.strptime(provenance["time"], "%Y-%m-%dT%H:%M:%S%z")
    assert abs(time.timestamp() - (daemon.dir / "history.jsonl").stat().st_mtime) < 600
    phases = {name: phase["seconds"] for name, phase in history[2]["phases"].items()}
    assert phases["measure"] > 0 and phases["io"] > 0
    assert sum(phases.values()) <= history[2]["seconds"] * (1 + 1e-9)
