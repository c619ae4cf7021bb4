"""A chain's solver, chronological guess and Hasenbusch masses, and how they may change."""

import pytest
from actions.mobius import WALL
from clover_support import LIGHT, STOUT, STRANGE, ensemble
from field_support import allocated
from harness import force_rows, stored_chain, two_flavour

LATTICE = [2, 2, 2, 4]
PLAIN = {"solver": "auto", "chronological": 0, "hasenbusch": []}


def configure(daemon, name="light", **changes):
    return daemon.call("hmc.configure", settings={"quarks": [{"name": name, **changes}]})


@pytest.mark.parametrize(
    "quark",
    [LIGHT, {**LIGHT, "solver": "cg"}, {"name": "light", **WALL, "mass": 0.3}],
    ids=["bicgstab", "cg", "mobius"],
)
def test_check_shows_what_guesses_save_and_cost(hmcd, quark):
    levels = [{"integrator": "leapfrog", "steps": 6}]
    daemon = hmcd.serve(ensemble({**quark, "chronological": 3}, levels=levels, lattice=LATTICE))
    guessing = daemon.call("hmc.check")
    configure(daemon, chronological=0)
    plain = daemon.call("hmc.check")
    assert "without_guesses" not in plain
    assert guessing["without_guesses"] == {
        key: plain[key] for key in ("dh", "iterations", "reversibility")
    }
    assert guessing["iterations"] < plain["iterations"]
    assert guessing["dh"] == pytest.approx(plain["dh"], abs=1e-3)
    assert guessing["terms"] == plain["terms"]
    errors = [report["reversibility"]["momentum_error"] for report in (plain, guessing)]
    assert errors[0] < errors[1] < 1e-4


def test_looking_at_an_open_trajectory_leaves_its_guesses_alone(hmcd):
    wall = {"name": "wall", **WALL, "ls": 2, "mass": 0.5, "chronological": 2}
    setup = ensemble(LIGHT, wall, lattice=LATTICE)
    whole, daemon = hmcd.run(setup, 1, dir="whole"), hmcd.serve(setup)
    daemon.call("gauge.save", file="start.nersc")
    daemon.call("gauge.load", file="start.nersc", into="start")
    daemon.call("md.begin")
    for number, dt in enumerate([1 / 64, 1 / 32, 1 / 32, 1 / 32, 1 / 64]):
        daemon.call("md.drift" if number % 2 else "md.kick", dt=dt)
        daemon.call("md.energy")
        for term in ("light", "wall"):
            daemon.call("force.compute", term=term, into="f")
            daemon.call("force.compute", term=term, into="f", gauge="start")
    record, (expected,) = daemon.call("md.end"), whole.history
    assert (record["checksum"], record["dh"]) == (expected["checksum"], expected["dh"])
    assert force_rows(daemon) == force_rows(whole)


def test_settings_come_and_go_in_flat_memory(hmcd):
    full = {"solver": "bicgstab", "chronological": 4, "hasenbusch": [0.3, 1, 3]}
    daemon = hmcd.serve(ensemble({**LIGHT, **PLAIN}, STRANGE, lattice=LATTICE), ranks=2)
    sizes = []
    for until, settings in enumerate([full, PLAIN] * 2, 1):
        configure(daemon, **settings)
        configure(daemon, "strange", hasenbusch=settings["hasenbusch"][:1])
        daemon.call("hmc.run", until=until)
        sizes.append(allocated(daemon))
        record = daemon.history[-1]
        used = {**settings, "solver": settings["solver"].replace("auto", "cg")}
        assert record["settings"]["quarks"][0].items() >= used.items()
        assert daemon.checkpoint["ensemble"]["quarks"][0].items() >= settings.items()
        rungs = [name for name in record["terms"] if name.startswith("light.")][1:]
        assert rungs == [f"light.{rung}" for rung in range(len(settings["hasenbusch"]) + 1)]
    assert sizes[2:] == sizes[:2]
    assert all(daemon.call("hmc.replay", trajectory=n)["identical"] for n in (1, 2, 3, 4))

    strange = {**STRANGE, "hasenbusch": [0.3]}
    edited = hmcd.run(ensemble({**LIGHT, **full}, strange, lattice=LATTICE), 1, dir="edited")
    assert stored_chain(edited.dir)["history"] == stored_chain(daemon.dir)["history"][:1]


def test_the_solver_changes_a_trajectory_only_within_the_tolerances(hmcd):
    tolerance = {"force": 1e-9, "action": 1e-11}
    daemon = hmcd.serve(
        ensemble({**LIGHT, "chronological": 0}, lattice=LATTICE, tolerance=tolerance)
    )
    bicgstab, cg, auto = (
        daemon.call(
            "hmc.replay", trajectory=1, settings={"quarks": [{"name": "light", "solver": s}]}
        )
        for s in ("bicgstab", "cg", "auto")
    )
    assert auto["checksum"] == cg["checksum"] != bicgstab["checksum"]
    assert bicgstab["dh"] == pytest.approx(cg["dh"], abs=1e-7)


def test_the_solver_precision_is_recorded_and_replayed(hmcd):
    tolerance = {"force": 1e-9, "action": 1e-11}
    daemon = hmcd.serve(
        ensemble({**LIGHT, "chronological": 0}, lattice=LATTICE, tolerance=tolerance)
    )
    for until, bits in enumerate(("auto", 16, 32), 1):
        configure(daemon, solver_precision=bits)
        daemon.call("hmc.run", until=until)
    asked = [record["settings"]["quarks"][0]["solver_precision"] for record in daemon.history]
    assert asked == ["auto", 16, 32]
    daemon.call("hmc.configure", settings=daemon.history[0]["settings"])
    daemon.call("hmc.run", until=4)
    assert daemon.history[3]["settings"] == daemon.history[0]["settings"]
    configure(daemon, solver_precision=16)
    assert all(daemon.call("hmc.replay", trajectory=n)["identical"] for n in (1, 2, 3))
    settings = {"quarks": [{"name": "light", "solver_precision": 32}]}
    wider, stored = daemon.call("hmc.replay", trajectory=2, settings=settings), daemon.history[1]
    assert wider["checksum"] != stored["checksum"]
    assert wider["dh"] == pytest.approx(stored["dh"], abs=1e-7)


@pytest.mark.parametrize("bits", [64, 24, 16.5, "half", True])
def test_other_solver_precisions_are_refused(hmcd, bits):
    message = hmcd.launch(ensemble({**LIGHT, "solver_precision": bits})).failure(2)
    assert "quarks[0].solver_precision" in message


def test_the_smearing_of_a_chain_is_fixed(hmcd):
    daemon = hmcd.run(ensemble(lattice=LATTICE), 1)
    before = stored_chain(daemon.dir), daemon.checkpoint
    for stout, key in (({**STOUT, "rho": 0.11}, "rho"), ({"steps": 0}, "steps")):
        changed = ensemble(LIGHT, {**STRANGE, "stout": stout}, lattice=LATTICE)
        assert f"quarks[1].stout.{key}" in hmcd.launch(changed).failure(2)
    assert (stored_chain(daemon.dir), daemon.checkpoint) == before


def test_writing_cg_into_the_file_is_an_edit(hmcd):
    setup = two_flavour(lattice=LATTICE)
    daemon = hmcd.serve(setup)
    configure(daemon, solver="bicgstab")
    daemon.stop()
    edited = {**setup, "quarks": [{**setup["quarks"][0], "solver": "cg"}]}
    (record,) = hmcd.run(edited, 1).history
    assert record["settings"]["quarks"][0]["solver"] == "cg"
