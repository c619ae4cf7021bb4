"""hmcctl report on forced decisions, on manual records, and on the cost of a chain."""

import json

import numpy as np
import pytest
from harness import BACKEND, quenched, run_program
from report_support import analysed, healthy_history, numbers, page, warnings, write_run

# isort: split
from hmcd.report.files import InputError
from hmcd.report.text import as_text


@pytest.fixture
def history():
    return healthy_history(np.random.default_rng(7), 200)


def force(records, decision, **keys):
    for record in records:
        record.update(manual=True, decision=decision, accepted=decision == "accept", **keys)


def place(records, ranks, devices, cores, accepted):
    for i, record in enumerate(records):
        record["provenance"] = {"ranks": ranks, "devices": devices, "cores": cores}
        record.update(seconds=36, accepted=accepted[i % len(accepted)])


def test_forced_decisions_are_not_judged(tmp_path, history):
    force(history[40:50], "accept", dh=-30)
    force(history[50:160], "reject", dh=3)
    judged = history[:40] + history[160:]
    report = numbers(write_run(tmp_path, history), cut=0)
    assert (report["trajectories"], report["forced"]) == (200, 120)
    assert report["forced_decisions"] == {"accept": 10, "reject": 110, "first": 41, "last": 160}
    found = report["observables"]
    dh, accepted = (np.array([record[key] for record in judged]) for key in ("dh", "accepted"))
    for name, values in {"dh": dh, "exp_minus_dh": np.exp(-dh), "acceptance": accepted}.items():
        assert (found[name]["mean"], found[name]["count"]) == (pytest.approx(values.mean()), 80)
    assert report["acceptance"] == accepted.mean() and found["plaquette"]["count"] == 200
    assert [stretch["forced"] for stretch in report["stretches"]] == [0, 120, 0]
    assert report["stretches"][1]["acceptance"] is None
    assert warnings(report).keys() == {"forced_decisions", "force_spikes"}
    assert "not exact there. Physical means include 120" in warnings(report)["forced_decisions"]
    shown = page(tmp_path)
    assert "<td>- (120 forced)</td>" in shown and shown.count("forced decision</span>") == 2


def test_forced_decisions_that_the_means_drop(tmp_path, history):
    force(history[:5], "accept", warmup=True)
    assert not numbers(write_run(tmp_path, history))["warnings"]
    force(history[5:6], "accept")
    report = numbers(write_run(tmp_path, history), cut=6)
    assert report["forced"] == 0
    assert warnings(report) == {
        "forced_decisions": "Decisions were forced in trajectory 6: 1 to accept and 0 to reject. "
        "The chain is not exact there. The cut drops them all."
    }


def test_forced_accepts_do_not_hide_a_low_acceptance(tmp_path, history):
    force(history, "accept")
    run = write_run(tmp_path, history)
    assert numbers(run)["acceptance"] is None and "acceptance -," in page(run)
    assert "exp_minus_dh" not in numbers(run)["observables"]
    for record in history[:20]:
        record.update(decision="metropolis", accepted=False)
    report = numbers(write_run(tmp_path, history), cut=0)
    assert "0% of the 20 judged" in warnings(report)["low_acceptance"]


def test_cost_follows_the_machine_of_each_record(tmp_path, history):
    assert numbers(write_run(tmp_path, history))["gpu_hours_per_accepted"] is None
    assert "-hours" not in page(tmp_path)
    place(history[40:80], ranks=2, devices=0, cores=16, accepted=[True, False])
    place(history[80:160], ranks=4, devices=2, cores=4, accepted=[True])
    place(history[160:], ranks=8, devices=8, cores=8, accepted=[True, False, False, False])
    report = analysed(write_run(tmp_path, history), cut=0)[1]
    assert report["core_hours_per_accepted"] == pytest.approx(40 * 0.16 / 20)
    assert report["gpu_hours_per_accepted"] == pytest.approx((80 * 0.02 + 40 * 0.08) / 90)
    assert [stretch["ranks"] for stretch in report["stretches"]] == [None, 2, 4, 8]
    assert "An accepted trajectory costs 0.0533 GPU-hours or 0.32 core-hours." in as_text(report)
    assert "<td>0.32 GPU-hours</td><td>ranks = 8, devices = 8, cores = 8</td>" in page(tmp_path)


@pytest.mark.parametrize("damage", [{"decision": "<b>"}, {"provenance": {"cores": "many"}}])
def test_damage_is_located(tmp_path, history, damage):
    history[2].update(damage)
    with pytest.raises(InputError, match='line 3: "(decision|cores)" must be'):
        numbers(write_run(tmp_path, history))


def test_a_real_chain(hmcd):
    ensemble = quenched(save={"every": 1}, measure={"every": 1, "flow": {"eps": 0.1, "steps": 1}})
    hmcd.run(ensemble, 2)
    daemon = hmcd.serve(ensemble, ranks=2)
    daemon.call("hmc.run", until=3)
    for decision in ("accept", "reject", "metropolis"):
        daemon.call("md.begin")
        daemon.call("md.drift", dt=0.001)
        daemon.call("md.end", decision=decision, extra_dh=-5)
    daemon.call("hmc.run", until=7)

    done = run_program("hmcctl", "--dir", daemon.dir, "report", "--json", "--cut", 0)
    report, records = json.loads(done.stdout), daemon.history
    assert report["forced_decisions"] == {"accept": 1, "reject": 1, "first": 4, "last": 5}
    acceptance = np.mean([record["accepted"] for record in records[:3] + records[5:]])
    unit, size = ("gpu", "devices") if BACKEND == "cuda" else ("core", "cores")
    hours = np.mean([record["seconds"] * record["provenance"][size] / 3600 for record in records])
    assert report[f"{unit}_hours_per_accepted"] == pytest.approx(hours / acceptance)
    assert [stretch["ranks"] for stretch in report["stretches"]] == [1, 2, 2, 2]

    shown = page(daemon.dir)
    assert "<td>manual = true, mean md_time = 0.001, mean step_count = 1</td>" in shown
    assert "<td>manual = false</td>" in shown
    for phase in ("measure", "io"):
        assert report["phases"][phase]["mean"] > 0 and f"<tr><td>{phase}</td>" in shown
