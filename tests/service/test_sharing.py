"""--share, as the owner, members of the run directory's group and an outsider meet it."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import (
    BACKEND,
    BIN,
    BUSY,
    ENVIRONMENT,
    FORBIDDEN,
    FOREVER,
    ROOT,
    TIMEOUT,
    Client,
    Launcher,
    endless,
    quenched,
    request,
)

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as several users")

TEAM = 54400
OWNER = {"user": 54321, "group": 54321, "extra_groups": [TEAM]}
MEMBER = {"user": 54322, "group": 54322, "extra_groups": [*range(54330, 54400), TEAM]}
PRIMARY_MEMBER = {"user": 54323, "group": TEAM, "extra_groups": []}
# This user is in the owner's primary group, which is not the run's.
OUTSIDER = {"user": 54324, "group": 54321, "extra_groups": [54399]}

CONNECT = """
import socket, sys
for descriptor in sys.argv[2:]:
    socket.socket(fileno=int(descriptor)).connect(sys.argv[1])
"""


class Connected(Client):
    def __init__(self, stream):
        self.socket = stream
        self.socket.settimeout(TIMEOUT)
        self.replies = stream.makefile("rb")

    def call(self, method, **params):
        return self.exchange(request(method, **params))["result"]


class Site(Launcher):
    """A folder that all users reach, with the programs, since the build may be closed to them."""

    def __init__(self, folder):
        super().__init__(folder)
        folder.chmod(0o1777)
        for name in ("hmcd", "hmcctl"):
            shutil.copy(BIN / name, folder)
        shutil.copytree(ROOT / "client" / "hmcd", folder / "python" / "hmcd")
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        self.env = {"HOME": str(folder), "TMPDIR": str(folder), "OMPI_MCA_plm": "isolated"}

    def make_dir(self, name, group=TEAM):
        (dir := self.folder / name).mkdir(0o700)
        os.chown(dir, OWNER["user"], group)
        return dir

    def start(self, ensemble, *flags, dir="run", umask="077", limits=()):
        if not (self.folder / dir).exists():
            self.make_dir(dir)
        ids = [f"--reuid={OWNER['user']}", f"--regid={OWNER['group']}", f"--groups={TEAM}"]
        own_copy = [*limits, "sh", "-c", f'shift; umask {umask}; exec ./hmcd "$@"', "sh"]
        launcher = ["setpriv", *ids, "mpirun"]
        options = {"dir": dir, "launcher": launcher, "wrapper": own_copy, "env": self.env}
        return self.launch(ensemble, *flags, **options)

    def options(self, user):
        env = {**ENVIRONMENT, **self.env, "PYTHONPATH": "python", "OMP_NUM_THREADS": "1"}
        return {"cwd": self.folder, "env": env, "umask": 0o077, **user}

    def execute(self, user, *command, **options):
        options = {"capture_output": True, "text": True, **self.options(user), **options}
        return subprocess.run(list(map(str, command)), timeout=TIMEOUT, **options)

    def hmcctl(self, user, daemon, *words):
        return self.execute(user, "./hmcctl", "--dir", daemon.dir, "--json", *words)

    def python(self, user, script, *arguments):
        done = self.execute(user, sys.executable, "-c", script, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def connect(self, user, daemon, count=1):
        """A socket has the credentials of the process that connects it."""
        streams = [self.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(count)]
        numbers = [stream.fileno() for stream in streams]
        command = [sys.executable, "-S", "-c", CONNECT, daemon.socket, *numbers]
        done = self.execute(user, *command, pass_fds=numbers)
        assert done.returncode == 0, done.stderr
        return [self.enter_context(Connected(stream)) for stream in streams]


@pytest.fixture
def site():
    with tempfile.TemporaryDirectory(dir="/tmp") as name, Site(Path(name)) as site:
        yield site


def assert_gets_nothing(site, user, daemon):
    """Asserts that the user cannot reach the daemon, even if the files were open to all."""
    done = site.hmcctl(user, daemon, "status")
    assert (done.returncode != 0, done.stdout) == (True, "") and "Permission denied" in done.stderr
    daemon.socket.parent.chmod(0o755)
    daemon.socket.chmod(0o666)
    (client,) = site.connect(user, daemon)
    with contextlib.suppress(ConnectionError):
        client.send(request("shutdown"))
        assert client.replies.read() == b""
    (owner,) = site.connect(OWNER, daemon)
    assert owner.call("status")["state"] == "idle"


def test_a_run_is_private_by_default(site):
    daemon = site.start(quenched(), umask="002").ready()
    assert (daemon.dir.stat().st_mode & 0o777, daemon.socket.stat().st_mode & 0o777) == (
        0o700,
        0o600,
    )
    assert_gets_nothing(site, MEMBER, daemon)


def test_a_watcher_sees_all_and_changes_nothing(site):
    daemon = site.start(quenched(), "--share", "watch").ready()
    (owner,), (watcher,) = site.connect(OWNER, daemon), site.connect(MEMBER, daemon)
    (subscriber,) = site.connect(PRIMARY_MEMBER, daemon)
    subscriber.call("subscribe", topics=["trajectory"])
    job = owner.call("hmc.run", until=1, **{"async": True})["job"]
    assert watcher.call("job.wait", job=job)["state"] == "done"
    assert subscriber.receive()["method"] == "trajectory"
    assert watcher.call("history")["records"] == daemon.history
    assert watcher.call("forces.stats") == owner.call("forces.stats")

    methods = watcher.call("rpc.discover")["methods"]
    jobs = [method["name"] for method in methods if {"name": "job"} in method["tags"]]
    assert "md.kick" in jobs
    attempts = [
        *(request(name) for name in jobs),
        request("shutdown"),
        request("job.cancel", job=job),
        request("hmc.run", until=5, key="next", **{"async": True}),
        request("md.kick", dt=0.01),
        request("md.kick", dt="bad"),
        request("md.end", decision="discard"),
    ]
    notifications = [{k: v for k, v in attempt.items() if k != "id"} for attempt in attempts]

    def trajectory(meddle):
        owner.call("md.begin")
        for step in ("md.kick", "md.drift", "md.kick"):
            meddle()
            owner.call(step, dt=0.01)
        meddle()
        return owner.call("md.energy")

    def meddle():
        before = owner.call("job.list")
        watcher.send(notifications)
        codes = [reply["error"]["code"] for reply in watcher.exchange(attempts)]
        assert codes == [FORBIDDEN] * len(attempts)
        assert owner.call("job.list") == before

    undisturbed = trajectory(lambda: None)
    owner.call("md.end", decision="discard")
    assert trajectory(meddle) == undisturbed
    assert owner.call("md.end")["trajectory"] == 2
    owner.call("hmc.run", until=3, key="next")
    assert_gets_nothing(site, OUTSIDER, daemon)


WATCH = """
import hmcd, sys
with hmcd.connect(sys.argv[1]) as client:
    try:
        client.call("hmc.run", until=1)
    except hmcd.ForbiddenError as error:
        print(error.code, client.call("status")["trajectory"])
"""


@pytest.mark.parametrize("dir", ["run", "deep" * 30])
def test_a_member_finds_the_socket_whatever_the_umask(site, dir):
    daemon = site.start(quenched(), "--share", "watch", dir=dir).ready()
    assert (daemon.socket.parent == daemon.dir) == (dir == "run")
    assert json.loads(site.hmcctl(MEMBER, daemon, "status").stdout)["trajectory"] == 0
    assert site.python(PRIMARY_MEMBER, WATCH, daemon.dir) == f"{FORBIDDEN} 0"
    done = site.hmcctl(MEMBER, daemon, "stop")
    assert done.returncode == 1 and "watching only" in done.stderr
    assert site.hmcctl(OWNER, daemon, "stop").returncode == 0
    assert "warning" not in daemon.exits(0).log


DRIVE = """
import hmcd, sys
with hmcd.connect(sys.argv[1]) as client:
    links = client.get_field("links")
    client.set_field("u", links)
    print((client.get_field("u") == links).all(), client.call("hmc.run", until=1)["trajectory"])
"""


def test_a_driver_acts_as_the_owner(site):
    daemon = site.start(quenched(), "--share", "drive", umask="027").ready()
    assert site.python(MEMBER, DRIVE, daemon.dir) == "True 1"
    (driver,) = site.connect(PRIMARY_MEMBER, daemon)
    driver.call("gauge.save", file="saved.nersc")
    assert (site.folder / "saved.nersc").stat().st_uid == OWNER["user"]
    assert_gets_nothing(site, OUTSIDER, daemon)
    assert site.hmcctl(MEMBER, daemon, "stop").returncode == 0
    daemon.exits(0)


@pytest.mark.parametrize("descriptors", [200, 1024])
def test_watchers_leave_room_for_the_owner(site, descriptors):
    limits = ["prlimit", f"--nofile={descriptors}"]
    daemon = site.start(endless(), "--share", "watch", limits=limits).ready()
    job = site.connect(OWNER, daemon)[0].call("hmc.run", until=FOREVER, **{"async": True})["job"]
    watchers = site.connect(MEMBER, daemon, 520)
    refusal = watchers[-1].receive()["error"]
    assert refusal["code"] == BUSY
    assert ("ulimit" if descriptors == 200 else "too many watchers") in refusal["message"]
    owners = site.connect(OWNER, daemon, 30)
    assert all(owner.call("status")["trajectory"] == 0 for owner in owners)

    # Together these are more calls than may wait for jobs.
    for _ in range(17):
        watchers[0].send([request("job.wait", job=job)] * 1024)
    assert watchers[0].receive()[0]["error"]["code"] == BUSY
    assert owners[0].call("job.cancel", job=job)["state"] == "cancelled"

    watchers[1].__exit__()
    assert site.connect(MEMBER, daemon)[0].call("status")["trajectory"] == 0


LAUNCH = """
import hmcd, json, sys
options = {"binary": "./hmcd", "backend": sys.argv[3], "options": ["--share", "watch"]}
with hmcd.launch(json.loads(sys.argv[1]), sys.argv[2], **options):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_run_that_python_has_launched(site):
    dir = site.make_dir("run")
    command = [sys.executable, "-c", LAUNCH, json.dumps(quenched()), dir, BACKEND]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **site.options(OWNER), **pipes) as script:
        assert script.stdout.readline() == b"\n"
        assert site.python(MEMBER, WATCH, dir) == f"{FORBIDDEN} 0"
    assert script.returncode == 0


def test_what_keeps_the_group_out_is_named(site):
    site.make_dir("foreign", group=54399)
    message = site.start(quenched(), "--share", "watch", dir="foreign").failure(2)
    assert "not in the run directory's group 54399" in message

    site.make_dir("closed")
    site.make_dir("closed/run")
    site.start(quenched(), "--share", "watch", dir="closed/run").says(
        f"may not enter {site.folder}/closed\n"
    )
    done = site.execute(OWNER, "./hmcd", "--share", "all")
    assert done.returncode == 2 and "expected watch or drive" in done.stderr
