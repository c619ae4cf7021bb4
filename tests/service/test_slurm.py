"""deploy/slurm under a real Slurm. Jobs that wait for a time limit run beside the other tests."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from deploy_support import AWKWARD, INSTALLED, examples, recorded, send_signal
from harness import (
    BACKEND,
    FOREVER,
    LIGHT,
    ROOT,
    TIMEOUT,
    quenched,
    stored_chain,
    two_flavour,
)
from private_slurm import Job, Slurm, Throttle, obstacle, poll

RUN, ACCEPT = (ROOT / "deploy" / "slurm" / name for name in ("run.sbatch", "accept.sbatch"))
LAUNCHERS = {"srun": "srun --mpi=pmix", "mpirun": "mpirun --bind-to none"}
SAVING = quenched(save={"every": 20})
# This body for wrapped() drops --until. The daemon then idles, which costs little.
IDLE = 'exec "$real" "${@:1:3}" "${@:6}"'

each_launcher = pytest.mark.parametrize("launcher", LAUNCHERS)


def submit(slurm, folder, ensemble, until, *options, launcher="srun", sbatch=(), **variables):
    folder = folder / "with space"
    folder.mkdir()
    command = ["sbatch", "-n2", *sbatch, RUN, "ensemble.json", AWKWARD, until]
    variables = {"HMCD_LAUNCHER": LAUNCHERS[launcher], **variables}
    return Job(slurm, folder, ensemble, *command, "--backend", BACKEND, *options, **variables)


def assert_undisturbed(hmcd, job, ensemble):
    whole = hmcd.run(ensemble, recorded(job.run), dir="undisturbed")
    assert stored_chain(job.run) == stored_chain(whole.dir)
    assert not (job.run / "superseded.jsonl").exists()
    assert not list(job.run.glob("slurm-*"))


def wrapped(folder, body, program="hmcd"):
    """Returns a PATH on which the program is a shell script. Its $real is the real program."""
    (folder / "bin").mkdir(exist_ok=True)
    script = folder / "bin" / program
    real = shlex.quote(shutil.which(program, path=INSTALLED["PATH"]))
    script.write_text(f"#!/bin/bash\nreal={real}\n{body}\n")
    script.chmod(0o755)
    return f"{script.parent}:{INSTALLED['PATH']}"


@pytest.fixture(scope="module")
def idle_slurm(tmp_path_factory):
    if reason := obstacle():
        pytest.skip(reason)
    with Slurm(tmp_path_factory.mktemp("slurm")) as slurm:
        yield slurm


@pytest.fixture(scope="module")
def expiring(idle_slurm, tmp_path_factory):
    def start(launcher, minutes):
        folder, limit = tmp_path_factory.mktemp("expiring"), ["-t", minutes]
        return submit(idle_slurm, folder, SAVING, FOREVER, launcher=launcher, sbatch=limit)

    jobs = {launcher: start(launcher, 1) for launcher in LAUNCHERS}
    jobs["lowered"] = start("srun", 60)
    for job in jobs.values():
        Throttle(job)
    jobs["lowered"].advance()
    idle_slurm.output("scontrol", "update", f"job={jobs['lowered'].id}", "EndTime=now+1")
    return jobs


@pytest.fixture
def slurm(idle_slurm, expiring):
    return idle_slurm


@pytest.mark.parametrize("index", [0, 1], ids=LAUNCHERS)
def test_examples_complete_the_chain(slurm, tmp_path, index):
    example = examples("A chain under Slurm")[index].replace(" 1000", " 3")
    job = Job(slurm, tmp_path, SAVING, "bash", "-c", example, run="run")
    assert job.settle() == ("COMPLETED", 0, 0), job.log()
    assert recorded(job.run) == 3 and "rank 1 on" in job.log()
    again = Job(slurm, tmp_path, SAVING, "bash", "-c", example, run="run")
    assert again.settle() == ("COMPLETED", 0, 0) and recorded(job.run) == 3, again.log()


@each_launcher
def test_signal_and_dead_rank_requeue_and_scancel_does_not(slurm, hmcd, launcher):
    job = submit(slurm, hmcd.folder, SAVING, FOREVER, launcher=launcher)
    job.advance()
    slurm.output("scancel", "-b", "-s", "USR1", job.id)
    job.resume()
    job.advance()
    send_signal(job.ranks()[-1:], signal.SIGKILL)
    job.resume()
    job.advance()
    slurm.output("scancel", job.id)
    assert job.settle()[:2] == ("CANCELLED", 2), job.log()
    assert "hmcd stopped with work left" in job.log() and "hmcd failed with status" in job.log()

    (job.run / f"slurm-{job.id}.progress").unlink()
    command = ["sbatch", "-n2", RUN, "ensemble.json", AWKWARD, recorded(job.run) + 2]
    again = Job(slurm, job.folder, SAVING, *command, "--backend", BACKEND)
    assert again.settle() == ("COMPLETED", 0, 0), again.log()
    assert_undisturbed(hmcd, again, SAVING)


@each_launcher
def test_stall_requeues(slurm, tmp_path, launcher):
    path = wrapped(tmp_path, IDLE)
    job = submit(slurm, tmp_path, SAVING, 1, "--stall", "0:00:02", launcher=launcher, PATH=path)
    poll(lambda: "listening on" in job.log() or "requeueing" in job.log(), job.log)
    send_signal(job.ranks()[:1], signal.SIGSTOP)
    assert job.settle()[:2] == ("PENDING", 1) and "stall" in job.log(), job.log()
    slurm.output("scancel", job.id)


@each_launcher
@pytest.mark.parametrize(
    ("ensemble", "status"),
    [(quenched(seed=-1), 2), (two_flavour(quarks=[{**LIGHT, "max_iterations": 3}]), 3)],
    ids=["input", "numerical"],
)
def test_failure_that_would_repeat_is_final(slurm, tmp_path, launcher, ensemble, status):
    # One rank lingers, as it may while it releases a GPU. Killing it must not hide the status.
    linger = '"$real" "$@"; status=$?; [[ $PMIX_RANK == 0 ]] || sleep 0.5; exit $status'
    job = submit(slurm, tmp_path, ensemble, 1, launcher=launcher, PATH=wrapped(tmp_path, linger))
    assert job.settle() == ("FAILED", 0, status), job.log()
    assert "hmcd: error: " in job.log() and "would repeat; not requeueing" in job.log()


@pytest.mark.parametrize(
    ("variables", "message"),
    [({"HMCD_LAUNCHER": "absent -x"}, "absent is not on"), ({"PATH": "/usr/bin:/bin"}, "hmcd is")],
    ids=["launcher", "hmcd"],
)
def test_missing_program_is_final(slurm, tmp_path, variables, message):
    if "PATH" in variables and slurm.run("which", "hmcd", **variables).returncode == 0:
        pytest.skip("an hmcd is installed")
    job = submit(slurm, tmp_path, SAVING, 1, **variables)
    assert job.settle() == ("FAILED", 0, 2) and message in job.log()


def test_only_three_fruitless_attempts_in_a_row_end_the_job(slurm, tmp_path):
    # The second attempt makes a trajectory. In all others none fits the time limit.
    body = """if [[ $SLURM_RESTART_COUNT == 1 ]]; then "$real" "${@:1:4}" 1; exit 75; fi
        exec "$real" "$@" --walltime 0:00:01"""
    # Slurm's SIGTERM for a requeued job may reach scontrol before that has exited.
    late = '"$real" "$@" || exit; [[ $1 != requeue ]] || kill -TERM $$'
    wrapped(tmp_path, late, program="scontrol")
    job = submit(slurm, tmp_path, SAVING, FOREVER, PATH=wrapped(tmp_path, body))
    for _ in range(4):
        job.resume()
    assert job.settle() == ("FAILED", 4, 75), job.log()
    assert "giving up, since 3 attempts in a row did not get beyond trajectory 1" in job.log()


def test_gives_up_when_it_cannot_even_count(slurm, hmcd):
    # Without a rank that calls MPI, nothing but SLURM_WAIT ends the one that hangs.
    path = wrapped(hmcd.folder, "[[ $SLURM_PROCID == 0 ]] && exit 1; exec sleep 1000")
    job = submit(slurm, hmcd.folder, SAVING, 2, sbatch=["--hold"], PATH=path, SLURM_WAIT="1")
    hmcd.run(SAVING, 1, dir=job.run)
    (job.run / f"slurm-{job.id}.progress").symlink_to("/dev/full")
    slurm.output("scontrol", "release", job.id)
    job.resume()
    job.resume()
    assert job.settle()[:2] == ("FAILED", 2) and "giving up" in job.log()


def test_step_that_slurm_fails_to_launch_is_not_taken_for_success(slurm, tmp_path):
    job = submit(slurm, tmp_path, SAVING, 1, sbatch=["--hold"])
    # The PMIx plugin refuses a step whose folder exists. Its name depends on the version.
    for uid in ("", "0_"):
        (slurm.folder / "tmp" / f"spmix_appdir_{uid}{job.id}.0").mkdir()
    slurm.output("scontrol", "release", job.id)
    assert job.settle()[:2] == ("PENDING", 1) and "launch failed" in job.log(), job.log()
    slurm.output("scancel", job.id)


def test_scancel_just_before_the_requeue_holds(slurm, tmp_path):
    wrapped(tmp_path, "exit 75")
    late = """trap '' TERM; scancel "$SLURM_JOB_ID"; "$real" "$@"; echo asked"""
    job = submit(slurm, tmp_path, SAVING, 1, PATH=wrapped(tmp_path, late, "scontrol"))
    assert job.settle()[:2] == ("CANCELLED", 0) and "asked" in job.log(), job.log()


def test_a_task_of_an_array_requeues_only_itself(slurm, tmp_path):
    path = wrapped(tmp_path, "[[ $SLURM_ARRAY_TASK_ID == 2 ]] && exit 75; exec sleep 1000")
    job = submit(slurm, tmp_path, SAVING, 1, sbatch=["--array=1-2"], PATH=path)

    def states():
        return slurm.output("squeue", "-h", "-r", "-Si", "-j", job.id, "-o%T %r").splitlines()

    assert poll(lambda: "PENDING BeginTime" in (now := states()) and now, states) == [
        "RUNNING None",
        "PENDING BeginTime",
    ]
    slurm.output("scancel", job.id)


@each_launcher
def test_clients_reach_the_job(slurm, tmp_path, launcher):
    job = submit(slurm, tmp_path, SAVING, 1, launcher=launcher, PATH=wrapped(tmp_path, IDLE))
    poll((job.run / "endpoint.json").exists, job.log)
    (job.folder / "run").symlink_to(job.run)

    def via(*words):
        return slurm.output("hmcctl", "--via", "slurm", "--dir", job.run, "--json", *words)

    assert json.loads(via("run", "--until", 30))["trajectory"] == 30
    (shell,) = examples("Reaching a job from a login node")
    assert "idle" in slurm.output("bash", "-c", shell, cwd=job.folder)

    (script,) = examples("Reaching a job from a login node", "python")
    script += f"""\
    import subprocess
    assert "hmcctl" in subprocess.getoutput("squeue -h --steps -j {job.id} -o %j")
    # Lines far longer than a terminal's, in both directions.
    assert len(client.call("history")["records"]) == 30
    try:
        client.call("measure.gauge", gauge="x" * 200_000)
    except hmcd.ParameterError:
        print("refused")
"""
    shown = slurm.output(sys.executable, "-c", script, cwd=job.folder, PYTHONPATH=ROOT / "client")
    assert shown == "30\nrefused\n"
    via("stop")
    assert job.settle() == ("COMPLETED", 0, 0), job.log()


@each_launcher
def test_machine_is_accepted(slurm, tmp_path, launcher):
    command = ["bash", "-c", examples("Accepting a machine")[0]]
    job = Job(slurm, tmp_path, {}, *command, HMCD_LAUNCHER=LAUNCHERS[launcher])
    assert job.settle() == ("COMPLETED", 0, 0), job.log()
    assert "\nACCEPTED: 4 trajectories" in job.log() and job.log().count(": checksum ") == 8
    assert "  backend " in job.log() and "  rank 1 on " in job.log()
    for step in ("a halo of \\d+ bytes", "a sum", "a CG iteration"):
        assert len(re.findall(f"  {step}: [\\d.]+ us", job.log())) == 2, job.log()
    assert not list(tmp_path.glob("hmcd-accept-*"))


def accept(folder, ensemble, *command, **variables):
    """Runs the command outside Slurm."""
    (folder / "ensemble.json").write_text(json.dumps(ensemble))
    environment = {**INSTALLED, "HMCD_RANKS": "2", **variables}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=TIMEOUT
    )


def test_acceptance_continues_the_numbering_of_a_users_ensemble(hmcd):
    hmcd.run(quenched(save={"every": 1}), 1)
    folder = hmcd.folder / AWKWARD
    folder.mkdir()
    ensemble = quenched(start={"file": "../run/configs/test.1.nersc", "trajectory": 1500})
    result = accept(folder, ensemble, "bash", "-c", examples("Accepting a machine")[1])
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("trajectory 1504: checksum") == 2


def test_own_ensemble_suits_an_odd_number_of_ranks(tmp_path):
    result = accept(tmp_path, {}, ACCEPT, "--backend", BACKEND, HMCD_RANKS="3")
    assert result.returncode == 0 and "grid 1,1,1,3" in result.stdout, result.stdout


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (":", """sed -i '3s/"checksum":"/&0/' "$3/history.jsonl" """, "trajectory 3 differs"),
        (":", """sed -i '4s/,"accepted"/1&/' "$3/history.jsonl" """, "trajectory 4 differs"),
        ('rm -r "$3"', ":", "the restart did not continue"),
        ("exit 1", ":", "status 1 on 2 of 2 ranks"),
    ],
    ids=["checksum", "last digit of dH", "restart", "crash"],
)
def test_faulty_machine_is_not_accepted(tmp_path, before, after, message):
    body = f"""[[ $3 == */all && $5 == 4 && $PMIX_RANK == 0 ]] || exec "$real" "$@"
        {before}; "$real" "$@"; {after}"""
    result = accept(tmp_path, quenched(), ACCEPT, "ensemble.json", PATH=wrapped(tmp_path, body))
    assert result.returncode == 1 and "NOT ACCEPTED" in result.stdout and message in result.stdout
    assert list(tmp_path.glob("hmcd-accept-*/one/history.jsonl"))


def test_bad_arguments(tmp_path):
    result = accept(tmp_path, quenched(), ACCEPT, "ensemble.json", HMCD_RANKS="5")
    assert result.returncode == 2 and "no grid of 5 ranks" in result.stderr
    result = accept(tmp_path, quenched(), RUN, "ensemble.json", "run", "1")
    assert result.returncode == 2 and "usage: sbatch" in result.stderr


@pytest.mark.parametrize("name", ["lowered", *LAUNCHERS])
def test_time_limit_requeues(expiring, hmcd, name):
    job = expiring[name]
    job.resume()
    # Slurm steps in only if it has moved the limit; otherwise hmcd has stopped by itself.
    assert ("DUE TO TIME LIMIT" in job.log()) == (name == "lowered"), job.log()
    reached = recorded(job.run)
    assert f"stopped at trajectory {reached}, with work left" in job.log()
    job.advance()
    job.stop()
    assert f"attempt 2 of job {job.id}, from trajectory {reached}\n" in job.log()
    assert recorded(job.run) > reached > 0
    assert_undisturbed(hmcd, job, SAVING)
