"""deploy/snakemake under the real Snakemake."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from deploy_support import (
    AWKWARD,
    INSTALLED,
    examples,
    processes,
    ranks_among,
    recorded,
    send_signal,
)
from harness import (
    BACKEND,
    LIGHT,
    TIMEOUT,
    quenched,
    read_records,
    stored_chain,
    two_flavour,
    wait_for,
)

pytestmark = pytest.mark.skipif(not shutil.which("snakemake"), reason="snakemake is not installed")

ENSEMBLE = two_flavour(save={"every": 2, "format": "ILDG"})
FAR = 100
(EXAMPLE,) = examples("Snakemake")
COMMAND = EXAMPLE.splitlines()[-1]


class Workflow:
    def __init__(self, folder):
        self.folder, self.run = folder, folder / AWKWARD
        self.mark = f"WORKFLOW={folder}"

    def start(self, ensemble=ENSEMBLE, command=f"exec {COMMAND}", **config):
        (self.folder / "ensemble.json").write_text(json.dumps(ensemble))
        usual = {"ensemble": "ensemble.json", "run": AWKWARD, "options": ["--backend", BACKEND]}
        (self.folder / "config.yaml").write_text(json.dumps({**usual, **config}))
        private = {"WORKFLOW": self.folder, "XDG_CACHE_HOME": self.folder / "cache"}
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                ["bash", "-ec", command],
                cwd=self.folder,
                env={**INSTALLED, **private, "PYTHONDONTWRITEBYTECODE": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return self

    def ends(self, status):
        """Returns Snakemake's output, and checks that no process outlives it."""
        actual = self.process.wait(TIMEOUT)
        output = (self.folder / "output").read_text()
        assert actual == status, output
        wait_for(lambda: not self.processes())
        assert not (self.folder / "injected").exists()
        return output

    def processes(self):
        return processes(self.mark)

    def reach(self, file):
        wait_for(lambda: (self.folder / file).exists() or self.process.poll() is not None)
        assert self.process.poll() is None, self.ends(0)

    def kill(self):
        while found := self.processes():
            send_signal(found, signal.SIGKILL)

    def results(self, kind):
        return {int(p.stem): json.loads(p.read_text()) for p in self.folder.glob(f"{kind}/*.json")}


@pytest.fixture
def workflow(tmp_path):
    (tmp_path / "with space").mkdir()
    workflow = Workflow(tmp_path / "with space")
    yield workflow
    workflow.kill()


def assert_undisturbed(hmcd, workflow, ensemble, until):
    """Compares the outputs with a daemon that measures its own links, without any file."""
    daemon = hmcd.serve(ensemble, dir="undisturbed")

    def measured(method, **params):
        """Drops the chain's position, which the result for a loaded field does not state."""
        result = daemon.call(method, **params)
        return {key: result[key] for key in result.keys() - {"trajectory", "open"}}

    blocks, measurements = workflow.results("blocks"), workflow.results("measurements")
    every = ensemble["save"]["every"]
    assert sorted(measurements) == list(range(every, until + 1, every))
    assert {*measurements, until} <= set(blocks)
    for trajectory in sorted(blocks):
        assert blocks[trajectory] == daemon.call("hmc.run", until=trajectory)
        if trajectory in measurements:
            names = [quark["name"] for quark in ensemble.get("quarks", [])]
            assert measurements[trajectory] == {
                "format_version": 1,
                "trajectory": trajectory,
                "gauge": measured("measure.gauge"),
                "pion": {name: measured("measure.pion", quark=name) for name in names},
            }
    assert stored_chain(workflow.run) == stored_chain(daemon.stop().dir)


def test_example(hmcd, workflow):
    ensemble = quenched(save={"every": 10})
    workflow.run = workflow.folder / "run"
    workflow.start(ensemble, EXAMPLE).ends(0)
    assert "rank 1 on" in (workflow.folder / "hmcd.log").read_text()
    assert not (workflow.run / "endpoint.json").exists()
    assert_undisturbed(hmcd, workflow, ensemble, 20)


def test_kills_and_a_larger_target_change_nothing(hmcd, workflow):
    workflow.start(until=FAR).reach("blocks/2.json")
    workflow.kill()
    workflow.ends(-signal.SIGKILL)

    workflow.start(until=FAR, launcher="mpirun -n 2 --bind-to none").reach("measurements/4.json")
    send_signal(ranks_among(workflow.processes())[-1:], signal.SIGKILL)
    assert "From hmcd.log" in workflow.ends(1)

    # Only Snakemake dies here, and the rerun does not wait for the daemon to notice.
    reached = max(workflow.results("blocks"))
    workflow.start(until=FAR).reach(f"blocks/{reached + 2}.json")
    workflow.process.kill()
    workflow.process.wait()
    until = max(workflow.results("blocks")) + 5
    workflow.start(until=until).ends(0)

    def times():
        return {path: path.stat().st_mtime_ns for path in workflow.folder.glob("measurements/*")}

    before = times()
    workflow.start(command=f"{COMMAND} --cores 4", until=until + 3).ends(0)
    assert before.items() < times().items()
    assert_undisturbed(hmcd, workflow, ENSEMBLE, until + 3)


def test_forced_rerun_leaves_the_daemons_files_alone(hmcd, workflow):
    ensemble = quenched(save={"every": 2})
    workflow.start(ensemble, until=4).ends(0)
    workflow.start(ensemble, f"{COMMAND} --forceall", until=4).ends(0)
    assert_undisturbed(hmcd, workflow, ensemble, 4)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_daemon_ends_with_snakemake_in_the_middle_of_a_block(workflow, number):
    workflow.start(quenched(save={"every": 10**6}), until=10**6)
    workflow.reach(f"{AWKWARD}/force.tsv")
    wait_for(lambda: recorded(workflow.run))
    os.killpg(workflow.process.pid, number)  # as a terminal would; the daemon is in another group
    workflow.ends(1 if number == signal.SIGINT else -number)
    assert not workflow.results("blocks")


@pytest.mark.parametrize(
    ("ensemble", "config", "message"),
    [
        (ENSEMBLE, {"options": "--grid 1,1,1,3"}, "hmcd: error: "),
        (ENSEMBLE, {"launcher": "absent $(touch injected)"}, "absent: No such file"),
        (ENSEMBLE, {"until": "many"}, "a whole number for `until`"),
        (quenched(), {}, "nothing to measure"),
        ({**ENSEMBLE, "quarks": [{**LIGHT, "max_iterations": 3}]}, {}, "did not converge"),
    ],
    ids=["start", "launcher", "until", "no saves", "numerical"],
)
def test_failure_is_explained(workflow, ensemble, config, message):
    assert message in workflow.start(ensemble, **{"until": 2, **config}).ends(1)
    assert not workflow.results("blocks")


def test_another_daemon_is_left_alone(hmcd, workflow):
    other = hmcd.serve(ENSEMBLE, dir=workflow.run)
    assert "another hmcd" in workflow.start(until=2).ends(1)
    assert other.call("status")["trajectory"] == 0


def test_plan_of_a_long_chain_from_a_file(workflow):
    ensemble = quenched(save={"every": 10}, start={"file": "old", "trajectory": 1505})
    output = workflow.start(ensemble, f"{COMMAND} --dry-run", until=6505).ends(0)
    planned = {line.split()[1] for line in output.splitlines() if line.startswith("    output:")}
    saved = range(1510, 6501, 10)
    assert planned == {
        *(f"blocks/{trajectory}.json" for trajectory in (*saved, 6505)),
        *(f"measurements/{trajectory}.json" for trajectory in saved),
    }
    assert not workflow.run.exists()


def test_plan_follows_the_default_saving_of_smd(workflow):
    ensemble = quenched(save={}, trajectory={"length": 0.25, "friction": 1})
    output = workflow.start(ensemble, f"{COMMAND} --dry-run", until=90).ends(0)
    planned = {line.split()[1] for line in output.splitlines() if "output: measurements" in line}
    assert planned == {"measurements/40.json", "measurements/80.json"}


SAVING = quenched(save={"every": 2})
FINER = {"length": 0.1, "levels": [{"integrator": "omf2", "steps": 3}]}
FOREIGN = "these outputs are not of the chain"


def outputs(workflow):
    paths = [*workflow.folder.glob("blocks/*"), *workflow.folder.glob("measurements/*")]
    return {
        f"{path.parent.name}/{path.name}": (path.read_bytes(), path.stat().st_mtime_ns)
        for path in paths
    }


def refused(workflow, *arguments, **config):
    """Returns the output of a workflow that must fail and change no output file."""
    before = outputs(workflow)
    output = workflow.start(*arguments, **{"until": 4, **config}).ends(1)
    assert outputs(workflow) == before
    return output


def test_outputs_of_another_chain_are_refused(hmcd, workflow):
    workflow.start(SAVING, until=4).ends(0)
    other = {**SAVING, "seed": 8}
    assert "seed is" in refused(workflow, other)
    assert "gauge.beta is" in refused(workflow, {**SAVING, "gauge": {"beta": 6}})
    assert "quarks is" in refused(workflow, {**SAVING, "quarks": [LIGHT]})
    assert FOREIGN in refused(workflow, other, f"{COMMAND} --forceall", run="new")
    assert not (workflow.folder / "new").exists()
    assert "Nothing to be done" in workflow.start(SAVING, until=4).ends(0)

    # The chain that replaces the run is first too short to be compared.
    shutil.rmtree(workflow.run)
    hmcd.run(other, 1, dir=workflow.run)
    assert FOREIGN in refused(workflow, other) and recorded(workflow.run) == 2
    shutil.move(workflow.folder / "blocks", workflow.folder / "old blocks")
    assert "measurements/2.json, measurements/4.json." in refused(workflow, other)
    shutil.move(workflow.folder / "measurements", workflow.folder / "old measurements")
    workflow.start(other, until=4).ends(0)
    assert_undisturbed(hmcd, workflow, other, 4)


def test_equal_links_with_other_quarks_are_refused(hmcd, workflow):
    workflow.start(until=2).ends(0)
    renamed = {**ENSEMBLE, "quarks": [{**LIGHT, "name": "up"}]}
    other = hmcd.run(renamed, 2, dir="renamed")
    assert other.history[-1]["checksum"] == workflow.results("blocks")[2]["checksum"]
    assert "measurements/2.json" in refused(workflow, renamed, run=str(other.dir))


def test_chain_that_goes_back(hmcd, workflow):
    def damage():
        latest = json.loads((workflow.run / "checkpoint.json").read_text())["trajectory"]
        for path in workflow.run.glob(f"c*s/*.{latest}.nersc"):
            path.write_text("damaged")

    workflow.start(SAVING, until=4).ends(0)
    before = outputs(workflow)
    damage()
    assert "trajectory 4 again" in workflow.start(SAVING, until=6).ends(0)
    assert before.items() < outputs(workflow).items()

    damage()
    finer = {**SAVING, "trajectory": FINER}
    assert ": blocks/6.json, measurements/6.json." in refused(workflow, finer, until=8)
    for kind in ("blocks", "measurements"):
        (workflow.folder / kind / "6.json").unlink()
    workflow.start(finer, until=8).ends(0)
    chain = [record["checksum"] for record in read_records(workflow.run / "history.jsonl")]
    assert {n: m["gauge"]["checksum"] for n, m in workflow.results("measurements").items()} == {
        n: chain[n - 1] for n in (2, 4, 6, 8)
    }


def test_the_same_chain_keeps_its_outputs(workflow):
    workflow.start({**SAVING, "save": {"every": 2, "precision": 32}}, until=4).ends(0)
    unmeasured = workflow.results("measurements")[2]
    (workflow.folder / "measurements" / "2.json").unlink()
    before = outputs(workflow)
    moved = Workflow(workflow.folder.rename(workflow.folder.with_name("moved")))
    workflow.mark = moved.mark  # for the fixture to clean up
    moved.run.rename(moved.folder / "elsewhere")
    edits = {"name": "renamed", "trajectory": FINER, "tolerance": {"force": 1e-8}}
    edited = {**SAVING, **edits, "save": {"every": 2, "format": "openqcd"}}
    moved.start(edited, until=6, run="elsewhere").ends(0)
    assert before.items() < outputs(moved).items()
    assert moved.results("measurements")[2] == unmeasured

    before = outputs(moved)
    (moved.folder / "elsewhere" / "history.jsonl").unlink()
    moved.start(edited, until=8, run="elsewhere").ends(0)
    assert before.items() < outputs(moved).items()


def test_folder_of_the_release_keeps_its_outputs(workflow):
    """A folder of the release lacks only the note of the accepted ensemble."""
    workflow.start(SAVING, until=4).ends(0)
    before = outputs(workflow)
    (workflow.folder / ".snakemake" / "hmcd.accepted.json").unlink()
    workflow.start(SAVING, until=4).ends(0)
    assert outputs(workflow) == before


def test_configuration_with_other_links_is_not_measured(workflow):
    workflow.start(SAVING, until=4).ends(0)
    (workflow.folder / "measurements" / "4.json").unlink()
    configs = workflow.run / "configs"
    shutil.copy(configs / "test.2.nersc", configs / "test.4.nersc")
    assert "holds other links than the chain's trajectory 4" in refused(workflow, SAVING)
