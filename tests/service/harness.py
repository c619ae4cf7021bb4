"""Runs the real hmcd and hmcctl, and talks to them as a user would.

HMCD_BIN is the folder of the binaries, HMCD_TEST_BACKEND is cpu or cuda, and HMCD_PUBLIC_CONFIGS
is a folder of other codes' configurations, without which those tests are skipped.
HMCD_TEST_TIMEOUT is how many seconds any wait may take.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DATA = ROOT / "tests" / "data"
BIN = Path(os.environ.get("HMCD_BIN", ROOT / "build" / "bin")).resolve()
BACKEND = os.environ.get("HMCD_TEST_BACKEND", "cpu")
PUBLIC_CONFIGS = Path(
    os.environ.get("HMCD_PUBLIC_CONFIGS", ROOT.parent / "shared" / "public-configs")
).resolve()
TIMEOUT = float(os.environ.get("HMCD_TEST_TIMEOUT", 180))
LAUNCHER_GRACE = 10

ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    # One host needs no network, and probing for one slows every start.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Only builds with HMCD_SANITIZE read this.
    "LSAN_OPTIONS": f"suppressions={HERE}/lsan.supp:fast_unwind_on_malloc=0:print_suppressions=0",
    **{name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"},
}

PARSE_ERROR, INVALID_REQUEST, UNKNOWN_METHOD, INVALID_PARAMS = -32700, -32600, -32601, -32602
WRONG_STATE, NUMERICAL, SYSTEM, STOPPING, BUSY = -32001, -32002, -32003, -32004, -32005
CANCELLED, FORBIDDEN = -32006, -32007

LIGHT = {"name": "light", "kappa": 0.1, "csw": 1.0}
FOREVER = 10**9


def quenched(**changes):
    """Returns an ensemble whose trajectories take a few milliseconds."""
    return {
        "name": "test",
        "lattice": [4, 4, 4, 4],
        "seed": 7,
        "warmup": 0,
        "gauge": {"beta": 5.7},
        "trajectory": {"length": 0.1, "levels": [{"integrator": "omf2", "steps": 2}]},
        "save": {"every": 0},
        **changes,
    }


def two_flavour(**changes):
    return quenched(**{"quarks": [LIGHT], **changes})


def endless(**changes):
    """Returns an ensemble whose trajectories take hours."""
    return quenched(trajectory={"levels": [{"steps": 10**8}]}, **changes)


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return value


def process_state(pid):
    """Returns the kernel's letter for a process: R if it runs, S if it sleeps, T if stopped."""
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


def suspend(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: process_state(pid) == "T")


def run_program(name, *arguments, **options):
    command = [BIN / name, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT, env=ENVIRONMENT, **options
    )


def planned_bytes(plan):
    """Returns the memory per rank in the output of hmcd --check."""
    return float(re.search(r"([\d.]+) MiB of memory per rank", plan)[1]) * 2**20


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def without_timings(value):
    if isinstance(value, list):
        return [without_timings(item) for item in value]
    if isinstance(value, dict):
        return {
            key: without_timings(item)
            for key, item in value.items()
            if key not in ("seconds", "provenance")
        }
    return value


def read_records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def stored_measurements(daemon):
    return without_timings(read_records(daemon.dir / "measurements.jsonl"))


def stored_chain(directory):
    """Reads everything that must be equal between two runs of one chain."""
    return {
        "history": without_timings(read_records(directory / "history.jsonl")),
        "forces": (directory / "force.tsv").read_text(),
        "measurements": [
            without_timings(read_records(path)) for path in directory.glob("measurements.jsonl")
        ],
        "configs": {path.name: path.read_bytes() for path in (directory / "configs").iterdir()},
    }


def force_rows(daemon):
    return [line.split("\t") for line in (daemon.dir / "force.tsv").read_text().splitlines()[1:]]


def go_back(directory):
    """Makes the previous checkpoint the current one."""
    shutil.copy(directory / "checkpoints" / "previous.json", directory / "checkpoint.json")


def lose_all_but_the_logs(directory):
    """Deletes every file that states the ensemble."""
    shutil.rmtree(directory / "checkpoints")
    for name in ("checkpoint.json", "chain.jsonl"):
        (directory / name).unlink()


class Client:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.socket.settimeout(TIMEOUT)
        self.replies = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.replies.close()
        self.socket.close()

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.socket.sendall(line + b"\n")

    def receive(self):
        return json.loads(self.replies.readline().decode())

    def exchange(self, message):
        self.send(message)
        return self.receive()

    def until_reply(self):
        """Returns the (topic, params) of the notifications that come before the next reply."""
        notifications = []
        while "method" in (message := self.receive()):
            assert "id" not in message
            notifications.append((message["method"], message["params"]))
        return notifications


class Daemon:
    """One launch of hmcd in `folder`, which is its working directory.

    `launcher` holds the words up to mpirun's options, and `wrapper` those before each rank's hmcd.
    """

    def __init__(
        self,
        folder,
        ensemble,
        *flags,
        dir="run",
        grid=None,
        ranks=1,
        threads=1,
        env=(),
        launcher=("mpirun",),
        wrapper=(),
    ):
        self.dir = folder / dir
        self.name = f"launch-{time.monotonic_ns()}"
        self.ensemble_file = folder / f"{self.name}.json"
        self.ensemble_file.write_text(json.dumps(ensemble))
        self.stdout, self.stderr = folder / f"{self.name}.out", folder / f"{self.name}.err"
        if grid:
            ranks = grid[0] * grid[1] * grid[2] * grid[3]
            flags = ("--grid", ",".join(map(str, grid)), *flags)
        command = [
            *launcher,
            "--oversubscribe",
            "--bind-to",
            "none",
            "-n",
            ranks,
            *wrapper,
            BIN / "hmcd",
        ]
        command += [self.ensemble_file, "--dir", dir, "--backend", BACKEND, *flags]
        if threads:
            env = {"OMP_NUM_THREADS": str(threads), **dict(env)}
        with self.stdout.open("w") as stdout, self.stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                list(map(str, command)),
                cwd=folder,
                env={**ENVIRONMENT, **dict(env)},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    @property
    def log(self):
        return self.stdout.read_text() + self.stderr.read_text()

    @property
    def history(self):
        return read_records(self.dir / "history.jsonl")

    @property
    def checkpoint(self):
        return json.loads((self.dir / "checkpoint.json").read_text())

    @property
    def endpoint(self):
        return json.loads((self.dir / "endpoint.json").read_text())

    def says(self, text):
        """Waits for the text in the log, and returns the log.

        mpirun forwards the log, so it lags behind any reply.
        """
        wait_for(lambda: text in self.log or self.process.poll() is not None)
        assert text in (log := self.log), log
        return log

    def ready(self):
        name = self.says("listening on ").split("listening on ")[1].splitlines()[0]
        self.socket = self.stdout.parent / name
        return self

    def connect(self):
        return Client(self.socket)

    def reply(self, method, **params):
        with self.connect() as client:
            return client.exchange(request(method, **params))

    def call(self, method, **params):
        reply = self.reply(method, **params)
        assert "result" in reply, reply
        return reply["result"]

    def submit(self, method, **params):
        return self.call(method, **params, **{"async": True})["job"]

    def job(self, id):
        return self.call("job.status", job=id)

    def outcome(self, id):
        return self.call("job.wait", job=id)

    def refusal(self, code, method, **params):
        """Returns the message of a call that must fail with `code`."""
        reply = self.reply(method, **params)
        assert reply.get("error", {}).get("code") == code, reply
        return reply["error"]["message"]

    def reach(self, trajectory):
        wait_for(lambda: self.call("status")["trajectory"] >= trajectory)

    def exits(self, status=0):
        assert self.process.wait(TIMEOUT) == status, self.log
        return self

    def failure(self, status):
        """Returns the one message of a launch that must exit with `status`."""
        lines = self.exits(status).stderr.read_text().splitlines()
        (message,) = [line for line in lines if line.startswith("hmcd: error: ")]
        return message

    def stop(self):
        self.call("shutdown")
        return self.exits(0)

    def ranks(self):
        """Returns the live processes in the launcher's session, other than itself."""
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                state, _, _, session = stat.read_text().rsplit(")", 1)[1].split()[:4]
                pid = int(stat.parent.name)
                if int(session) == self.process.pid != pid and state != "Z":
                    found.append(pid)
        return found

    def other_rank(self):
        """Returns the process of rank 1, in a launch of two ranks."""
        (pid,) = set(self.ranks()) - {self.endpoint["pid"]}
        return pid

    def kill(self):
        """Kills the ranks first, so that the launcher can remove its shared memory.

        mpirun can deadlock over a rank that dies, so it gets only a few seconds for that.
        """
        deadline = time.monotonic() + LAUNCHER_GRACE
        while self.process.poll() is None:
            for pid in self.ranks():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            if time.monotonic() > deadline:
                self.process.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(0.05)

    def end_after_kill(self):
        """Lets the launcher end the ranks that outlived a killed one, or does so in its place."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(LAUNCHER_GRACE)
        self.kill()


class Launcher(contextlib.ExitStack):
    """Starts daemons in one folder, and leaves none behind."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def launch(self, ensemble, *flags, **options):
        daemon = Daemon(self.folder, ensemble, *flags, **options)
        self.callback(daemon.kill)
        return daemon

    def serve(self, ensemble, *flags, **options):
        return self.launch(ensemble, *flags, **options).ready()

    def run(self, ensemble, until, *flags, **options):
        return self.launch(ensemble, "--until", until, *flags, **options).exits(0)
