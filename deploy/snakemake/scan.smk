"""Runs the runs of a scan to a trajectory, and then makes their report.

    snakemake -s scan.smk --config folder=FOLDER until=N --cores 2 --nolock --rerun-incomplete

`threads` is the cores that one run takes, and `launcher` and `options` are as in config.yaml.
Snakemake deletes outputs before a rerun and after a failure. So none of the daemon's files is an
output: the empty file RUN/reached.N stands for them.
"""

import json
import os
import shlex

from snakemake.exceptions import WorkflowError

import hmcd_steps

if "folder" not in config or not str(config.get("until")).isdecimal():
    raise WorkflowError("the configuration needs `folder`, and a whole number for `until`")
FOLDER, UNTIL = str(config["folder"]), int(config["until"])
OPTIONS = [
    f"--{key}={shlex.join(hmcd_steps.words(config[key]))}"
    for key in ("launcher", "options")
    if key in config
]
# Snakemake would give each of a launcher's ranks a thread on every core of the run.
HAS_LAUNCHER = config.get("launcher") or os.environ.get("HMCD_LAUNCHER")
RANK_THREADS = os.environ.get("OMP_NUM_THREADS") or (1 if HAS_LAUNCHER else None)
VARIABLES = [f"OMP_NUM_THREADS={RANK_THREADS}"] if RANK_THREADS else []

try:
    SCAN = json.loads(hmcd_steps.execute("hmcctl", "scan", "--json", "--", FOLDER))
except (hmcd_steps.Failure, OSError) as failure:
    raise WorkflowError(str(failure)) from None


# Snakemake's own files stay with the scan, and the folder's name enters no pattern.
workdir: FOLDER


RECEIPTS = []
for listed in SCAN["runs"]:
    if listed["trajectory"] is not None:
        RECEIPTS.append(f"{listed['name']}/reached.{UNTIL}")
        # A chain may have gone back, as after a damaged checkpoint.
        if listed["trajectory"] < UNTIL and os.path.exists(RECEIPTS[-1]):
            os.remove(RECEIPTS[-1])


rule all:
    input:
        RECEIPTS,
        "report.html",


rule chain:
    output:
        touch(f"{{name}}/reached.{UNTIL}"),
    threads: int(config.get("threads", 1))
    shell:
        # The run ends with Snakemake, however that ends.
        "exec env {VARIABLES:q} setpriv --pdeathsig TERM"
        " hmcctl scan . --until {UNTIL} --only {wildcards.name} {OPTIONS:q} >/dev/null"


rule scan_report:
    input:
        RECEIPTS,
    output:
        "report.html",
    shell:
        "hmcctl report . --output {output}"
