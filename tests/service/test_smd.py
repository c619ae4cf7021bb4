"""SMD carries momenta and pseudofermions through cycles, checkpoints and other jobs."""

import json
import shutil

import numpy as np
import pytest
from harness import (
    DATA,
    WRONG_STATE,
    quenched,
    read_records,
    run_program,
    stored_chain,
    without_timings,
)

LIGHT = {"name": "light", "mass": 0.5, "csw": 1.0, "hasenbusch": [0.9]}
STRANGE = {"name": "strange", "flavours": 1, "mass": 0.8, "csw": 1.0}


def ensemble(length=0.2, friction=1.5, steps=2, **changes):
    trajectory = {"length": length, "friction": friction, "levels": [{"steps": steps}]}
    defaults = {"lattice": [2, 2, 4, 4], "quarks": [LIGHT, STRANGE], "trajectory": trajectory}
    return quenched(**(defaults | changes))


def carried(daemon):
    """Returns the numbers in each file of the checkpoint, the momenta first."""
    links = daemon.dir / daemon.checkpoint["links"]
    files = sorted(links.parent.glob(f"{links.name}.smd*"))
    return [np.frombuffer(file.read_bytes().split(b"\n", 1)[1][:-18]) for file in files]


def momentum(daemon):
    daemon.call("field.save", name="momentum", file="p.npy")
    return np.load(daemon.dir.parent / "p.npy").view(float).ravel()


def correlation(a, b):
    return a @ b / np.sqrt(a @ a * (b @ b))


@pytest.mark.parametrize("decision", ["accept", "reject"])
def test_fields_keep_their_share_and_a_rejection_flips_the_momenta(hmcd, decision):
    """The cycles have no steps, so only the mixing changes the fields."""
    daemon = hmcd.serve(ensemble(length=0.4, friction=1.5, lattice=[4, 4, 4, 8]))
    starts, fields = [], []
    for _ in range(3):
        daemon.call("md.begin")
        starts.append(momentum(daemon))
        daemon.call("md.end", decision=decision)
        fields.append(carried(daemon))
    kept, sign = np.exp(-0.4 * 1.5), 1 if decision == "accept" else -1
    assert len(fields[0]) == 3
    for apart in (1, 2):
        expected = (sign * kept) ** apart
        assert correlation(starts[0], starts[apart]) == pytest.approx(expected, abs=0.03)
        for first, later in zip(fields[0][1:], fields[apart][1:]):
            assert correlation(first, later) == pytest.approx(kept**apart, abs=0.04)
            assert later @ later == pytest.approx(first @ first, rel=0.06)
    assert starts[2] @ starts[2] == pytest.approx(starts[0] @ starts[0], rel=0.04)


def test_a_rejection_flips_the_momenta_from_after_their_mixing(hmcd):
    ends = {}
    for decision, dt in (("accept", 0), ("reject", 0.3)):
        daemon = hmcd.serve(ensemble(), dir=decision)
        daemon.call("hmc.run", until=1)
        daemon.call("md.begin")
        if dt:
            daemon.call("md.kick", dt=dt)
            daemon.call("md.drift", dt=dt)
        daemon.call("md.end", decision=decision)
        ends[decision] = carried(daemon)
    assert np.array_equal(ends["reject"][0], -ends["accept"][0])
    assert all(map(np.array_equal, ends["reject"][1:], ends["accept"][1:]))


def test_a_huge_friction_is_hmc(hmcd):
    hmc = ensemble()
    del hmc["trajectory"]["friction"]
    chains = [
        hmcd.run(file, 3, dir=name).history
        for name, file in (("hmc", hmc), ("smd", ensemble(friction=1000)))
    ]
    for ours, theirs in zip(*chains):
        assert ours["plaquette"] == pytest.approx(theirs["plaquette"], abs=1e-12)
        assert ours["dh"] == pytest.approx(theirs["dh"], abs=1e-4)


def test_cycles_are_replayed_and_tuned_without_a_trace(hmcd):
    file = ensemble(save={"every": 2})
    daemon = hmcd.serve(file)
    daemon.call("hmc.run", until=2)
    daemon.call("hmc.run", until=4)
    for trajectory in (3, 4):
        replay = daemon.call("hmc.replay", trajectory=trajectory)
        assert replay["dh"] == daemon.history[trajectory - 1]["dh"]
    daemon.call("hmc.tune", trials=2)
    daemon.call("hmc.run", until=6)
    assert stored_chain(daemon.stop().dir) == stored_chain(hmcd.run(file, 6, dir="whole").dir)


def test_new_settings_keep_the_fields_unless_the_terms_change(hmcd):
    daemon = hmcd.serve(ensemble())
    daemon.call("hmc.run", until=1)
    daemon.call("hmc.configure", settings={"trajectory": {"friction": 0.5, "length": 0.1}})
    daemon.call("hmc.run", until=2)
    daemon.call("hmc.configure", settings={"quarks": [{"name": "light", "hasenbusch": [0.5, 2]}]})
    daemon.call("hmc.run", until=4)
    assert ["carried" in record for record in daemon.history] == [False, True, False, True]
    assert all(abs(record["dh"]) < 1 for record in daemon.history)
    daemon.stop()
    assert "carried" in hmcd.run(ensemble(), 5).history[-1]


def test_a_chain_stays_smd_and_keeps_its_momenta(hmcd):
    daemon = hmcd.serve(ensemble())
    daemon.call("field.create", name="p", kind="matrix")
    daemon.call("md.begin")
    assert "friction" in daemon.refusal(WRONG_STATE, "momentum.set", **{"from": "p"})
    daemon.call("md.end", decision="discard")
    assert daemon.stop().checkpoint["format_version"] == 2
    hmc = ensemble()
    del hmc["trajectory"]["friction"]
    assert "this chain is SMD" in hmcd.launch(hmc).failure(2)


@pytest.mark.parametrize("damage", ["flip", "cut", "remove", "swap"])
def test_damaged_fields_lead_back_to_the_previous_checkpoint(hmcd, damage):
    hmcd.run(ensemble(), 2)
    daemon = hmcd.run(ensemble(), 4)
    file = daemon.dir / f"{daemon.checkpoint['links']}.smd1"
    data = bytearray(file.read_bytes())
    data[500] ^= 1
    if damage == "remove":
        file.unlink()
    elif damage == "swap":
        shutil.copy(file.with_name(file.name.replace(".4.", ".2.")), file)
    else:
        file.write_bytes(data if damage == "flip" else data[:1000])
    if damage in ("cut", "remove"):
        plan = run_program("hmcd", daemon.ensemble_file, "--dir", daemon.dir, "--check")
        assert "resumes at trajectory 2" in plan.stdout and file.name in plan.stderr
    resumed, whole = hmcd.run(ensemble(), 5), hmcd.run(ensemble(), 5, dir="whole")
    assert without_timings(resumed.history) == without_timings(whole.history)
    assert "warning" in resumed.log


def test_a_stored_run_of_format_2_goes_on(hmcd):
    shutil.copytree(DATA / "run-format-2", hmcd.folder / "run")
    (hmcd.folder / "run" / "configs").mkdir(exist_ok=True)
    stored = hmcd.folder / "run" / "ensemble.json"
    before = read_records(hmcd.folder / "run" / "history.jsonl")
    daemon = hmcd.run(json.loads(stored.read_text()), len(before) + 1, grid=(1, 1, 1, 2))
    expected = json.loads((DATA / "run-format-2" / "next.json").read_text())
    assert daemon.history[:-1] == before and daemon.history[-1]["carried"] == expected["carried"]
    assert daemon.history[-1]["plaquette"] == pytest.approx(expected["plaquette"], abs=1e-7)
    assert run_program("hmcctl", "report", daemon.dir).returncode == 0
