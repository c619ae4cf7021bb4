"""A real Slurm of one node. It authenticates nobody, so it has a network namespace to itself."""

import json
import os
import re
import shutil
import signal
import subprocess
import threading
import time

from deploy_support import AWKWARD, INSTALLED, processes, ranks_among, recorded, send_signal
from harness import TIMEOUT

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
TmpFS={folder}/tmp
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
KillWait=10
# A site's default that would mask hmcd's exit status.
KillOnBadExit=1
# More CPUs than there are, so that jobs overlap.
NodeName=localhost CPUs=32
PartitionName=all Nodes=ALL Default=YES
"""

# This is process 1 of its namespace, and its input ends when pytest does. All others die with it.
INIT = """
set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # Slurm resolves no name on a host with only 127.0.0.1
mount -t tmpfs tmpfs /dev/shm      # killed launchers leave their shared memory behind
slurmctld -D >&2 &
slurmd -D -N localhost >&2 &
echo ready
read -r _
"""
UNSHARE = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
ENVIRONMENT = {**INSTALLED, "PATH": f"{INSTALLED['PATH']}:/usr/sbin:/sbin"}
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT"}


def obstacle():
    """Says why Slurm cannot run here, or returns None."""
    for program in ("slurmctld", "slurmd", "sbatch", "ip", "unshare", "nsenter"):
        if not shutil.which(program, path=ENVIRONMENT["PATH"]):
            return f"{program} is not installed"
    if os.geteuid() != 0 or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        return "Slurm needs a private network namespace, and this user cannot make one"
    return None


def poll(condition, explain):
    """Waits like wait_for, but looks less often, since each look starts a process."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, str(explain())[-4000:]
        time.sleep(0.1)
    return value


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        for name in ("state", "spool", "tmp"):
            (folder / name).mkdir()
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.mark = f"SLURM_CONF={folder}/slurm.conf"
        self.environment = {
            **ENVIRONMENT,
            "SLURM_CONF": f"{folder}/slurm.conf",
            "OMPI_MCA_oob_tcp_if_include": "lo",
            # Open MPI names its folders by pid, and those outside the namespace are the same.
            "TMPDIR": f"{folder}/tmp",
        }
        with (folder / "log").open("w") as log:
            self.init = subprocess.Popen(
                [*UNSHARE, "bash", "-c", INIT],
                env=self.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def __enter__(self):
        assert self.init.stdout.readline() == b"ready\n", self.log()
        poll(lambda: self.run("sinfo", "-h", "-o%T").stdout == "idle\n", self.log)
        return self

    def __exit__(self, *exception):
        self.init.communicate(timeout=TIMEOUT)
        assert not processes(self.mark)

    def log(self):
        return (self.folder / "log").read_text()

    def run(self, *command, cwd="/", **variables):
        spaces = f"/proc/{self.init.pid}/ns"
        enter = ["nsenter", f"--net={spaces}/net", f"--mount={spaces}/mnt"]
        enter += [f"--pid={spaces}/pid_for_children", "env", f"--chdir={cwd}"]
        return subprocess.run(
            [*enter, *map(str, command)],
            env={**self.environment, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )

    def output(self, *command, **options):
        result = self.run(*command, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout


class Job:
    """The job that `command` submits from `folder`, where it finds ensemble.json."""

    def __init__(self, slurm, folder, ensemble, *command, run=AWKWARD, **variables):
        self.slurm, self.folder, self.run = slurm, folder, folder / run
        self.resumed = 0
        (folder / "ensemble.json").write_text(json.dumps(ensemble))
        self.id = slurm.output(*command, cwd=folder, **variables).split()[-1]

    def log(self):
        path = self.folder / f"slurm-{self.id}.out"
        return path.read_text() if path.exists() else ""

    def outcome(self):
        """Returns the state, how often the job was requeued, and the script's exit status."""
        words = self.slurm.output("scontrol", "show", "job", self.id).split()
        shown = dict(word.split("=", 1) for word in words if "=" in word)
        return shown["JobState"], int(shown["Restarts"]), int(shown["ExitCode"].split(":")[0])

    def settle(self):
        """Returns outcome() once an attempt is over. The attempt must leave no process behind."""

        def settled():
            state, restarts, _ = outcome = self.outcome()
            is_waiting = state == "PENDING" and restarts > self.resumed
            return outcome if state in ENDED or is_waiting else None

        outcome = poll(settled, self.log)
        poll(lambda: not self.processes(), self.processes)
        return outcome

    def resume(self):
        """Starts a requeued job at once, without the two minutes that Slurm would make it wait."""
        assert self.settle()[:2] == ("PENDING", self.resumed + 1), self.log()
        self.resumed += 1
        # slurmd refuses a start within the second in which it ended the last attempt.
        self.slurm.output("scontrol", "update", f"job={self.id}", "StartTime=now+1")

    def processes(self):
        return processes(self.slurm.mark, f"SLURM_JOB_ID={self.id}")

    def ranks(self):
        return ranks_among(self.processes())

    def advance(self):
        """Returns when the current attempt has completed a trajectory."""

        def news():
            attempt = self.log().partition(f"attempt {self.resumed + 1} of")[2]
            return re.search(r"^(trajectory|run.sbatch:) ", attempt, re.MULTILINE)

        assert poll(news, self.log)[1] == "trajectory", self.log()

    def stop(self):
        self.slurm.output("hmcctl", "--dir", self.run, "stop")
        assert self.settle() == ("COMPLETED", self.resumed, 0), self.log()


class Throttle(threading.Thread):
    """Lets a job's ranks run for a hundredth of the time, so that a minute costs little."""

    def __init__(self, job):
        super().__init__(daemon=True)
        self.job = job
        self.start()

    def run(self):
        poll(lambda: recorded(self.job.run), self.job.log)
        ranks = set(self.job.ranks())
        while ranks := ranks.intersection(self.job.ranks()):
            send_signal(ranks, signal.SIGSTOP)
            time.sleep(0.5)
            send_signal(ranks, signal.SIGCONT)
            time.sleep(0.005)
