#!/usr/bin/env bash
#SBATCH --job-name=hmcd-scan
#SBATCH --requeue
#SBATCH --open-mode=append
#
# Runs the runs of a scan to trajectory N, each as a task of an array, and then makes their report.
#
#   sbatch --array=1-LAST [SLURM OPTIONS] scan.sbatch FOLDER N [HMCD OPTIONS]
#
# `hmcctl scan FOLDER` lists the indices. Each task is run.sbatch, and takes the same options.
# hmcd and hmcctl must be on the PATH.
set -uo pipefail

refuse() {
  echo "scan.sbatch: $*" >&2
  exit 2
}

[[ $# -ge 2 && $2 =~ ^[1-9][0-9]{0,9}$ && ${SLURM_ARRAY_TASK_ID-} ]] ||
  refuse "usage: sbatch --array=1-LAST [SLURM OPTIONS] scan.sbatch FOLDER N [HMCD OPTIONS]"
folder=$1 last=$2
shift 2
hmcctl=$(command -v hmcctl) || refuse "hmcctl is not on the PATH"
# Slurm runs a copy of this script, so its neighbour is found by way of hmcctl.
deploy=${HMCD_DEPLOY:-$(dirname "$(realpath "$hmcctl")")/../share/hmcd/deploy}
[[ -r $deploy/slurm/run.sbatch ]] ||
  refuse "there is no $deploy/slurm/run.sbatch; set HMCD_DEPLOY to the folder that holds slurm/"

runs=$("$hmcctl" scan -- "$folder") || exit
read -r _ name trajectory _ < <(awk -v task="$SLURM_ARRAY_TASK_ID" '$1 == task' <<<"$runs") ||
  refuse "$folder has no run of index $SLURM_ARRAY_TASK_ID; they count from 1"
if [[ $trajectory == removed ]]; then
  echo "scan.sbatch: $name has been removed, so there is nothing to do" >&2
  exit 0
fi

# Each task looks after its own run has ended, so the last one cannot miss that all are done.
# shellcheck disable=SC2317 # the trap calls it
report_if_all_are_done() {
  local ended_with=$? behind
  ((ended_with == 0)) || return
  behind=$("$hmcctl" scan -- "$folder" |
    awk -v last="$last" 'NR > 1 && $3 != "removed" && $3 < last { printf " %s", $2 }') &&
    if [[ $behind ]]; then
      echo "scan.sbatch: the report waits for$behind" >&2
    else
      "$hmcctl" report --output="$folder/report.html" -- "$folder"
    fi && return
  # An attempt that only has the report left would run out of time again.
  if ((trajectory < last)) && timed_out; then
    requeue_unless_stuck "the time limit came before the report"
  fi
  exit 1
}
trap report_if_all_are_done EXIT

# It runs in this shell, which is the one that Slurm signals.
# shellcheck source=deploy/slurm/run.sbatch
source "$deploy/slurm/run.sbatch" "$folder/$name/ensemble.json" "$folder/$name" "$last" "$@"
