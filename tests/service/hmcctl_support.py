"""Runs hmcctl as a user would: also on a terminal, and through stand-ins for srun and ssh."""

import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios

from harness import BIN, ENVIRONMENT, TIMEOUT, read_records, wait_for

HOSTILE = "\033[2J\033]0;title\a\x9b2J\x7f\u202e\r"

# This stand-in for ssh and srun logs its arguments, and runs the command on this host. As ssh it
# passes the command through a shell.
STAND_IN = f"""#!{sys.executable} -IS
import json, os, sys
words = sys.argv[1:]
slurm = [name for name in os.environ if name.startswith(("SLURM_", "SRUN_"))]
with open(os.path.dirname(sys.argv[0]) + "/logins", "a") as log:
    log.write(json.dumps(dict(words=words, slurm=slurm, pid=os.getpid())) + "\\n")
command = words[next(i for i, word in enumerate(words) if "hmcctl" in word and "/" in word):]
if sys.argv[0].endswith("ssh"):
    command = ["/bin/sh", "-c", " ".join(command)]
os.execv(command[0], command)
"""


def stand_ins(folder, monkeypatch):
    """Puts a fake ssh and srun first on the PATH. Returns a function that lists their calls."""
    (folder := folder / "stand-ins").mkdir()
    for name in ("srun", "ssh"):
        (folder / name).write_text(STAND_IN)
        (folder / name).chmod(0o755)
    (folder / "logins").touch()
    monkeypatch.setenv("PATH", f"{folder}:{BIN}:{os.environ['PATH']}")
    monkeypatch.setenv("HMCD_BIN", str(BIN))
    return lambda: read_records(folder / "logins")


@contextlib.contextmanager
def started_hmcctl(*arguments, variables=(), **options):
    command = [BIN / "hmcctl", *map(str, arguments)]
    env = {**ENVIRONMENT, **os.environ, **dict(variables)}
    with subprocess.Popen(command, env=env, **options) as process:
        try:
            yield process
            process.wait(TIMEOUT)
        finally:
            process.kill()


def hmcctl(*arguments, status=0, match="", **options):
    """Returns hmcctl's output, or its error message if it is expected to fail."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with started_hmcctl(*arguments, encoding="utf-8", **pipes, **options) as process:
        output, complaint = process.communicate(timeout=TIMEOUT)
    assert process.returncode == status, complaint
    shown = complaint if status else output
    assert re.search(match, shown), shown
    return shown


def via_breaking(folder):
    """Returns options for a transport that reports any open trajectory as broken.

    The cause that it gives holds control characters.
    """
    edit = 's/"broken":null/"broken":"lost\\\\u001b"/'
    (folder / "breaking").write_text(f"\"$@\" | sed -u '{edit}'\n")
    return "--via", f"sh {folder}/breaking"


def is_harmless(text):
    return text.replace("\n", "").isprintable()


class Terminal(contextlib.ExitStack):
    """hmcctl in the foreground of a pseudo-terminal."""

    def __init__(self, *arguments, rows=24, columns=80, **variables):
        super().__init__()
        self.master, self.slave = pty.openpty()
        self.callback(os.close, self.master)
        self.callback(os.close, self.slave)
        self.first_modes = self.modes()
        self.resize(rows, columns)
        self.process = self.enter_context(
            started_hmcctl(
                *arguments,
                variables={"TERM": "xterm", "LC_ALL": "C.UTF-8", **variables},
                **dict.fromkeys(["stdin", "stdout", "stderr"], self.slave),
                start_new_session=True,
                preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            )
        )
        self.callback(self.process.kill)

    def modes(self):
        return termios.tcgetattr(self.slave)

    def resize(self, rows, columns):
        """Resizes the terminal, and forgets the output so far."""
        self.received = b""
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    @property
    def output(self):
        while select.select([self.master], [], [], 0)[0]:
            self.received += os.read(self.master, 1 << 16)
        return self.received.decode(errors="replace")

    def await_output(self, text):
        wait_for(lambda: self.process.poll() is not None or text in self.output)
        assert text in self.output

    def finish(self):
        """Returns the exit status. It keeps reading, since a full terminal would block hmcctl."""
        wait_for(lambda: self.output is not None and self.process.poll() is not None)
        return self.process.returncode
