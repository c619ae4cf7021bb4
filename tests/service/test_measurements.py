"""The ensemble file's section `measure`: what it stores, and that it does so exactly once."""

import json
import shutil

import pytest
from harness import (
    CANCELLED,
    DATA,
    INVALID_PARAMS,
    LIGHT,
    go_back,
    quenched,
    read_records,
    run_program,
    stored_chain,
    stored_measurements,
    two_flavour,
    wait_for,
    without_timings,
)

WALL = {"name": "wall", "kind": "mobius", "mass": 0.3, "ls": 2, "m5": 1.5}
FLOW = {"eps": 0.05, "steps": 4}
PION = {"site": [1, 0, 1, 3], "tolerance": 1e-6}
MEASURE = {
    "every": 2,
    "flow": FLOW,
    "pion": {"every": 3, "quarks": ["light", WALL], **PION},
    "spectrum": {},
}
PLAIN = two_flavour(lattice=[4, 2, 2, 4], save={"every": 3})
MEASURED = {**PLAIN, "measure": MEASURE}


def values(result):
    """Drops the keys that say which links were measured."""
    return {key: value for key, value in result.items() if key not in ("trajectory", "open")}


@pytest.fixture(scope="module")
def undisturbed(module_hmcd):
    return module_hmcd.run(MEASURED, 6)


def test_the_chain_is_that_without_them_and_the_values_those_of_the_jobs(hmcd, undisturbed):
    plain = hmcd.serve(PLAIN)
    plain.call("hmc.run", until=6)
    assert stored_chain(plain.dir) == {**stored_chain(undisturbed.dir), "measurements": []}
    assert not (plain.dir / "measurements.jsonl").exists()
    assert plain.call("measurements") == {"records": []}

    stored = stored_measurements(undisturbed)
    kinds = {line["trajectory"]: line.keys() & MEASURE.keys() for line in stored}
    both = {"flow", "spectrum"}
    assert kinds == {2: both, 3: {"pion"}, 4: both, 6: both | {"pion"}}
    last = stored[-1]
    assert last["checksum"] == plain.history[-1]["checksum"] and last["format_version"] == 1
    assert last["flow"] == {**values(plain.call("measure.flow", **FLOW)), **FLOW, "traceless": True}
    for quark in last["pion"].values():
        result = values(plain.call("measure.pion", quark=quark["quark"], **PION))
        assert quark == {**result, **PION, "quark": quark["quark"]}
    assert last["pion"]["wall"]["midpoint"] and last["pion"]["light"]["quark"]["mass"] == 1
    spectrum = values(plain.call("measure.spectrum", quark="light"))
    assert last["spectrum"]["light"].items() >= spectrum.items()


def test_each_is_stored_once_after_going_back_and_on_other_ranks(hmcd, undisturbed):
    first = hmcd.run(MEASURED, 5)
    go_back(first.dir)
    with (first.dir / "measurements.jsonl").open("a") as log:
        log.write('{"format_version":1,"traj')
    second = hmcd.serve(MEASURED, grid=(1, 1, 1, 2))
    assert [line["trajectory"] for line in second.call("measurements")["records"]] == [2, 3]
    second.call("hmc.run", until=6)
    assert stored_measurements(second) == stored_measurements(undisturbed)
    answer = second.call("measurements", **{"from": 3, "to": 4})
    assert without_timings(answer["records"]) == stored_measurements(undisturbed)[1:3]


def test_those_of_a_stored_run_go_on_and_are_reported(hmcd):
    stored = DATA / "run-format-1-measure"
    shutil.copytree(stored, hmcd.folder / "run")
    daemon = hmcd.run(json.loads((stored / "ensemble.json").read_text()), 4)
    now = read_records(daemon.dir / "measurements.jsonl")
    assert len(now) == 4 and now[:2] == read_records(stored / "measurements.jsonl")
    report = json.loads(run_program("hmcctl", "--dir", daemon.dir, "report", "--json").stdout)
    assert report["parent"]["name"] == "first" and report["spectrum"]["light"]["min"]["count"] == 1


def test_a_file_of_the_user_in_its_place_is_kept(hmcd):
    (file := hmcd.folder / "run" / "measurements.jsonl").parent.mkdir()
    file.write_text("mine\n")
    for until in (1, 2):
        hmcd.run(PLAIN, until)
        assert file.read_text() == "mine\n"
    daemon = hmcd.run(MEASURED, 3)
    assert [line["trajectory"] for line in stored_measurements(daemon)] == [3]
    assert file.with_suffix(".jsonl.superseded.1").read_text() == "mine\n"
    assert "measurements.jsonl.superseded.1" in daemon.log


def test_multigrid_solves_as_in_the_job(hmcd):
    quark = {**LIGHT, "solver": "multigrid"}
    daemon = hmcd.serve(quenched(measure={"every": 1, "pion": {"quarks": [quark], **PION}}))
    daemon.call("hmc.run", until=1)
    result = without_timings(values(daemon.call("measure.pion", quark=quark, **PION)))
    assert (
        "multigrid" in result
        and stored_measurements(daemon)[0]["pion"]["light"].items() >= result.items()
    )


def test_configuring_and_manual_trajectories(hmcd):
    daemon = hmcd.serve(PLAIN)

    def configure(**measure):
        return daemon.call("hmc.configure", settings={"measure": measure})["settings"]["measure"]

    assert configure(every=1, flow=FLOW) == {"every": 1, "flow": {**FLOW, "traceless": True}}
    for decision in ("discard", "accept"):
        daemon.call("md.begin")
        daemon.call("md.drift", dt=0.1)
        daemon.call("md.end", decision=decision)
    assert stored_measurements(daemon)[0]["flow"]["plaquette"][0] == daemon.history[0]["plaquette"]
    configure(every=0, spectrum={"every": 2, "quarks": [WALL]})
    assert configure(spectrum={"quarks": ["light"]})["spectrum"]["quarks"] == ["light"]
    daemon.call("hmc.replay", trajectory=2)
    daemon.stop()
    again = hmcd.run(PLAIN, 3)
    assert [line.keys() & MEASURE.keys() for line in stored_measurements(again)] == [
        {"flow"},
        {"spectrum"},
    ]


def test_a_failure_is_recorded_and_the_chain_goes_on(hmcd):
    capped = {**LIGHT, "name": "capped", "max_iterations": 2}
    measure = {"every": 1, "pion": {"quarks": [capped, "light"]}}
    daemon = hmcd.run({**PLAIN, "measure": measure}, 2)
    assert "after trajectory 1, measure.pion of capped" in daemon.log
    assert len(stored_measurements(daemon)) == 2
    for pion in (line["pion"] for line in stored_measurements(daemon)):
        assert "max_iterations" in pion["capped"]["failure"] and pion["light"]["correlator"]


def test_a_cancel_while_measuring_takes_the_trajectory_back(hmcd):
    measure = {"every": 2, "flow": {"eps": 1e-4, "steps": 20000}}
    daemon = hmcd.serve(quenched(lattice=[8, 8, 8, 8], measure=measure))
    first = daemon.call("hmc.run", until=1)
    job = daemon.submit("hmc.run", until=2)
    wait_for(lambda: (daemon.call("status")["progress"] or {}).get("fraction") == 1)
    assert daemon.call("job.cancel", job=job)["error"]["code"] == CANCELLED
    assert daemon.call("measure.gauge")["checksum"] == first["checksum"]
    assert len(daemon.history) == 1 and daemon.call("measurements") == {"records": []}


@pytest.mark.parametrize(
    ("ensemble", "cause"),
    [
        (quenched(measure={}), "nothing is to be measured"),
        (quenched(measure={"pion": {}}), "measure.pion: the ensemble has no quarks"),
        (quenched(measure={"flwo": {}}), 'did you mean "flow"'),
        (quenched(measure={"flow": {"eps": 0}}), "measure.flow.eps"),
        (two_flavour(measure={"pion": {"quarks": ["ligth"]}}), 'did you mean "light"'),
        (two_flavour(measure={"pion": {"site": [4, 0, 0, 0]}}), "outside the lattice"),
        (two_flavour(measure={"spectrum": {"quarks": ["light", LIGHT]}}), "used twice"),
    ],
)
def test_mistakes_are_named(tmp_path, ensemble, cause):
    (tmp_path / "e.json").write_text(json.dumps(ensemble))
    done = run_program("hmcd", tmp_path / "e.json", "--check")
    assert done.returncode == 2 and cause in done.stderr


def test_a_mistake_in_configuring_changes_nothing(hmcd):
    daemon = hmcd.serve(MEASURED)
    settings = {"measure": {"pion": {"quarks": ["heavy"]}}}
    assert "heavy" in daemon.refusal(INVALID_PARAMS, "hmc.configure", settings=settings)
    assert daemon.checkpoint["ensemble"]["measure"]["pion"]["quarks"][0] == "light"
