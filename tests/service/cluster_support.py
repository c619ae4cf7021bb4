"""Makes one machine act as a cluster, with faulty file systems, long waits and two hosts."""

import collections
import os
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from harness import BIN, ENVIRONMENT, TIMEOUT

INTERPOSE = BIN.parent / "tests" / "libinterpose.so"
Access = collections.namedtuple("Access", "rank verb offset bytes path")


class FileSystem:
    """Drives interpose.c in the daemons that are started with `options`."""

    def __init__(self, folder):
        self.faults, self.log = folder / "faults", folder / "io.log"
        self.faults.mkdir()
        self.log.touch()
        variables = [f"LD_PRELOAD={INTERPOSE}", f"HMCD_TEST_FAULTS={self.faults}"]
        self.options = {"wrapper": ["env", *variables, f"HMCD_TEST_IO_LOG={self.log}"]}

    def fail(self, fault, content=""):
        (self.faults / fault).write_text(content)

    def mend(self, fault):
        (self.faults / fault).unlink()

    def accesses(self):
        """Returns the reads, writes and syncs since the last call."""
        rows = [line.split(" ", 4) for line in self.log.read_text().splitlines()]
        self.log.write_text("")
        return [Access(int(r), verb, int(at), int(n), path) for r, verb, at, n, path in rows]


class Clock:
    """Controls the time of the daemons that are started with `options`, through interpose.c.

    A test gives them generous limits, and makes those expire once the daemons are ready.
    """

    def __init__(self, folder):
        self.shared = np.memmap(folder / "clock", dtype="l", mode="w+", shape=2)
        self.set_watchdog_speed(1)
        variables = [f"LD_PRELOAD={INTERPOSE}", f"HMCD_TEST_CLOCK={folder / 'clock'}"]
        self.options = {"wrapper": ["env", *variables]}

    def advance(self, seconds):
        self.shared[0] += seconds

    def set_watchdog_speed(self, factor):
        self.shared[1] = round(100 / factor)


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-100] ^= 1
    path.write_bytes(data)


def require_namespaces():
    if os.geteuid() != 0 or not shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin"):
        pytest.skip("this needs root and iproute2")
    if subprocess.run(["unshare", "--net", "--uts", "--mount", "true"]).returncode != 0:
        pytest.skip("this user cannot make namespaces")


# This prefix leaves root only an ordinary user's rights to files.
WITHOUT_OVERRIDE = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search,-fowner"]


class TwoHosts:
    """The hosts `first` and `second`, each with its own network, name, mounts and shared memory.

    A virtual cable joins the two networks, and nothing else reaches them.
    """

    ADDRESSES = {"first": "192.0.2.1", "second": "192.0.2.2"}

    def __init__(self, folder):
        require_namespaces()
        self.holders = {}
        table = folder / "hosts"
        lines = [f"{address} {name}" for name, address in self.ADDRESSES.items()]
        table.write_text("\n".join(["127.0.0.1 localhost", *lines, ""]))
        for name in self.ADDRESSES:
            # The shell holds the namespaces until its input ends, which it does with pytest.
            command = ["unshare", "--net", "--uts", "--mount", "sh", "-c", "echo; read _"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self.holders[name] = subprocess.Popen(command, **pipes)
            self.holders[name].stdout.readline()
            self.run(name, "hostname", name)
            self.run(name, "mount", "--bind", table, "/etc/hosts")
            self.run(name, "mount", "-t", "tmpfs", "tmpfs", "/dev/shm")
        cable = f"link add cable type veth peer name cable netns {self.holders['second'].pid}"
        self.run("first", "ip", *cable.split())
        for name, address in self.ADDRESSES.items():
            for words in (
                f"address add {address}/24 dev cable",
                "link set cable up",
                "link set lo up",
            ):
                self.run(name, "ip", *words.split())

        login = folder / "login"
        login.write_text(f'#!/bin/sh\nshift\nexec {shlex.join(self.enter("second"))} sh -c "$*"\n')
        login.chmod(0o755)
        self.options = {
            "ranks": 2,
            "launcher": [*self.enter("first"), "mpirun", "--host", "first,second"],
            "env": {"OMPI_MCA_plm_rsh_agent": str(login), "OMPI_MCA_btl": "self,tcp"},
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for holder in self.holders.values():
            holder.communicate(timeout=TIMEOUT)

    def enter(self, name):
        """Entering a mount namespace leaves the working directory, so a shell goes back to it."""
        enter = f"nsenter -t {self.holders[name].pid} --net --uts --mount"
        return ["sh", "-c", f'exec {enter} env --chdir="$PWD" "$@"', "sh"]

    def run(self, name, *command):
        path = f"{ENVIRONMENT['PATH']}:/usr/sbin:/sbin"
        words = [*self.enter(name), *map(str, command)]
        subprocess.run(words, check=True, timeout=TIMEOUT, env={**ENVIRONMENT, "PATH": path})

    def alone_on(self, name):
        return {"launcher": [*self.enter(name), "mpirun"]}
