#!/usr/bin/env bash
#SBATCH --job-name=hmcd-accept
#
# Accepts a machine: a short chain must have the same bits on one rank, and on all ranks with a
# restart half-way. The status is 0 if it has, 2 for bad arguments, and otherwise 1. It then times a
# halo, a sum and a CG iteration on one rank and on all.
#
#   [sbatch [SLURM OPTIONS]] accept.sbatch [ENSEMBLE] [HMCD OPTIONS]
#
# For GPUs, give sbatch as many ranks on a node as cards: --ntasks-per-node=4 --gpus-per-node=4.
# HMCD_LAUNCHER holds the words that start the ranks, without their number. HMCD_RANKS is that
# number; by default, as many as the launcher starts. hmcd and hmcd-bench must be on the PATH.
set -uo pipefail

readonly TRAJECTORIES=4

refuse() {
  echo "accept.sbatch: $*" >&2
  exit 2
}

reject() {
  echo "NOT ACCEPTED: $*. The runs and their logs are in $work"
  exit 1
}

default_launcher="mpirun --bind-to none"
[[ ${SLURM_JOB_ID-} ]] && default_launcher="srun --mpi=pmix"
read -ra launcher <<<"${HMCD_LAUNCHER:-$default_launcher}"
# A rank that dies must end its step, whatever the site's default is.
export SLURM_KILL_BAD_EXIT=1
# The srun of Slurm 22.05 does not inherit --cpus-per-task.
[[ ${SLURM_CPUS_PER_TASK-} ]] && export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

hmcd=$(command -v hmcd) || refuse "hmcd is not on the PATH"
ranks=${HMCD_RANKS:-$("${launcher[@]}" echo rank </dev/null | grep -c 'rank$')}
[[ $ranks =~ ^[1-9][0-9]*$ ]] || refuse "'${launcher[*]}' cannot start $ranks ranks"

# Prints an ensemble with 4^4 sites for each rank, so that any number of ranks can divide it.
own_ensemble() {
  local extents=(4 4 4 4) axis=3 prime
  for prime in $(factor "$ranks" | cut -d: -f2); do
    extents[axis]=$((extents[axis] * prime))
    axis=$(((axis + 3) % 4))
  done
  local IFS=,
  cat <<EOF
{
  "name": "accept",
  "lattice": [${extents[*]}],
  "seed": 1,
  "warmup": 2,
  "gauge": {"action": "iwasaki", "beta": 2.0},
  "quarks": [{"name": "light", "kappa": 0.12, "csw": 1.0}],
  "trajectory": {"length": 0.1, "levels": [{"integrator": "omf2", "steps": 2}]}
}
EOF
}

ensemble=
if [[ $# -gt 0 && $1 != -* ]]; then
  ensemble=$1
  shift
  "$hmcd" "$ensemble" --check --ranks "$ranks" >/dev/null || exit 2
fi
options=("$@")
# The work folder is not in TMPDIR, since every node must see it.
work=$(mktemp -d "$PWD/hmcd-accept-XXXXXX") || exit 1
if [[ ! $ensemble ]]; then
  ensemble=$work/ensemble.json
  own_ensemble >"$ensemble"
fi

# run_chain NAME RANKS UNTIL
run_chain() {
  "${launcher[@]}" -n "$2" "$hmcd" "$ensemble" --dir "$work/$1" --until "$3" "${options[@]}" \
    >"$work/$1.$3.log" 2>&1 </dev/null && return
  local status=$?
  tail -n 20 "$work/$1.$3.log"
  reject "hmcd ended with status $status on $2 of $ranks ranks"
}

# values KEY FILE prints the first plain value of that key on each line.
values() {
  local line pattern="\"$1\":[[:space:]]*\"?([-+.[:alnum:]]+)"
  while read -r line; do
    [[ $line =~ $pattern ]] && echo "${BASH_REMATCH[1]}"
  done <"$2"
}

# The summary comes from the history, since the log rounds dH.
summary() {
  local history=$work/$1/history.jsonl
  paste <(values trajectory "$history") <(values checksum "$history") <(values dh "$history")
}

# An ensemble that starts from a file may continue its numbering.
run_chain one 1 0
start=$(values trajectory "$work/one/checkpoint.json" | head -n 1)
last=$((start + TRAJECTORIES))

run_chain one 1 "$last"
run_chain all "$ranks" $((start + TRAJECTORIES / 2))
before_restart=$(<"$work/all/history.jsonl")
run_chain all "$ranks" "$last"

for name in one all; do
  echo "On $name of $ranks ranks:"
  grep -E '^(hmcd|grid|backend|rank|halos) ' "$work/$name.$last.log" | sed 's/^/  /'
  summary "$name" | sed -E 's/(.*)\t(.*)\t/  trajectory \1: checksum \2, dH /'
done

(($(summary one | grep -cE $'^[0-9]+\t[0-9a-f]{16}\t.') == TRAJECTORIES)) ||
  reject "one rank did not record $TRAJECTORIES trajectories"
[[ $(grep -oE '^rank [0-9]+ on ' "$work/all.$last.log" | sort -u | wc -l) == "$ranks" ]] ||
  reject "the launcher did not start one world of $ranks ranks"
differing=$(diff <(summary one) <(summary all) | grep -m 1 -oE '^[<>] [0-9]+')
[[ ! $differing ]] || reject "trajectory ${differing#? } differs between one rank and $ranks"
# Records that were computed again would have other timings.
[[ $before_restart && $(<"$work/all/history.jsonl") == "$before_restart"?* ]] ||
  reject "the restart did not continue the chain"

# Of the options, only those that choose the device and the path of the halos concern the timing.
timing=(--machine)
for i in "${!options[@]}"; do
  case ${options[i]} in
  --backend | --halos) timing+=("${options[@]:i:2}") ;;
  --backend=* | --halos=*) timing+=("${options[i]}") ;;
  esac
done

# time_ranks NAME RANKS
time_ranks() {
  echo "Times on $1 of $ranks ranks:"
  "${launcher[@]}" -n "$2" hmcd-bench "${timing[@]}" 2>&1 </dev/null | sed 's/^/  /' ||
    echo "  hmcd-bench failed, so there are none."
}

time_ranks one 1
((ranks == 1)) || time_ranks all "$ranks"

rm -rf "$work"
((ranks > 1)) || echo "With a single rank, only the restart has been tested."
echo "ACCEPTED: $TRAJECTORIES trajectories have equal checksums and dH on one rank and on $ranks."
