#!/usr/bin/env bash
#SBATCH --job-name=hmcd
#SBATCH --requeue
#SBATCH --open-mode=append
#
# Runs a chain to trajectory N, and requeues itself until it is there.
#
#   sbatch [SLURM OPTIONS] run.sbatch ENSEMBLE RUN N [HMCD OPTIONS]
#
# For GPUs, give sbatch as many ranks on a node as cards: --ntasks-per-node=4 --gpus-per-node=4.
# With --gpus-per-task a rank cannot see the other cards, which MPI needs for direct copies.
# HMCD_LAUNCHER holds the words that start the ranks. hmcd must be on the PATH.
set -uo pipefail

readonly MAX_FRUITLESS_ATTEMPTS=3

say() { echo "run.sbatch: $*" >&2; }

refuse() {
  say "$@"
  exit 2
}

[[ $# -ge 3 && ${SLURM_JOB_ID-} ]] ||
  refuse "usage: sbatch [SLURM OPTIONS] run.sbatch ENSEMBLE RUN N [HMCD OPTIONS]"
ensemble=$1 run=$2 target=$3
shift 3
read -ra launcher <<<"${HMCD_LAUNCHER:-srun --mpi=pmix}"
command -v "${launcher[0]}" >/dev/null || refuse "the launcher ${launcher[0]} is not on the PATH"
hmcd=$(command -v hmcd) || refuse "hmcd is not on the PATH"

job=$SLURM_JOB_ID
# The plain number of an array's last task names the whole array.
[[ ${SLURM_ARRAY_JOB_ID-} ]] && job=${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID-}
attempt=$((${SLURM_RESTART_COUNT:-0} + 1))
# This file holds a trajectory, and the first attempt that started from it.
progress_file=$run/slurm-$job.progress

# srun reports the worst status of all ranks, so killing them as the first one exits would hide
# hmcd's own. They get a while instead, which still ends a step that has lost a rank.
export SLURM_KILL_BAD_EXIT=0 SLURM_WAIT=${SLURM_WAIT:-30}
# The srun of Slurm 22.05 does not inherit --cpus-per-task.
[[ ${SLURM_CPUS_PER_TASK-} ]] && export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

checkpointed_trajectory() {
  local first='"trajectory":[[:space:]]*([0-9]+)'
  if [[ -r $run/checkpoint.json && $(<"$run/checkpoint.json") =~ $first ]]; then
    echo "${BASH_REMATCH[1]}"
  else
    echo 0
  fi
}

# Progress is noted before an attempt, since a preempted one never reaches its end. If a full disk
# refuses the file, earlier attempts count as fruitless too, so the job still gives up.
note_progress() {
  noted_trajectory=0 first_attempt=1
  [[ -s $progress_file ]] && read -r noted_trajectory first_attempt <"$progress_file"
  if ((started_from != noted_trajectory)) && echo "$started_from $attempt" >"$progress_file"; then
    first_attempt=$attempt
  fi
}

# Any daemon that ran has changed the directory's time, by making and removing endpoint.json.
directory_time() { stat --format=%y -- "$run" 2>/dev/null; }

timed_out() { [[ $(squeue --noheader --states=all --jobs="$job" --format=%r) == TimeLimit ]]; }

finish() {
  say "$@"
  rm -f -- "$progress_file"
}

requeue_unless_stuck() {
  local cause=$1 reached
  reached=$(checkpointed_trajectory)
  if ((reached <= started_from && attempt - first_attempt + 1 >= MAX_FRUITLESS_ATTEMPTS)); then
    finish "$cause; giving up, since $MAX_FRUITLESS_ATTEMPTS attempts in a row did not get beyond" \
      "trajectory $reached. Look for errors above, and see that a trajectory fits the time limit."
    return
  fi
  say "$cause; requeueing at trajectory $reached of $target"
  # Without Incomplete, scontrol would revive a job that has just been cancelled.
  local only_if_running=(Incomplete)
  timed_out && only_if_running=()
  # A requeue sends SIGTERM to the whole job, and a killed scontrol would look like a refusal.
  (trap '' TERM && exec scontrol requeue "${only_if_running[@]}" "$job") ||
    finish "Slurm did not requeue the job; submit it again to go on"
}

# Returns when the launcher has exited, with `status` set, or on a new SIGTERM.
await_launcher() {
  local was_terminated=$terminated
  while [[ $terminated == "$was_terminated" ]]; do
    interrupted=false
    wait "$launcher_pid"
    status=$?
    $interrupted || break
  done
}

started_from=$(checkpointed_trajectory)
note_progress
time_before=$(directory_time)
say "attempt $attempt of job $job, from trajectory $started_from"

# The launcher runs in the background, since bash runs no trap during a foreground command.
"${launcher[@]}" "$hmcd" "$ensemble" --dir "$run" --until "$target" "$@" &
launcher_pid=$!
terminated=false
trap 'interrupted=true; kill -USR1 "$launcher_pid" 2>/dev/null' USR1
trap 'interrupted=true terminated=true' TERM
await_launcher

if $terminated; then
  # Slurm is ending the job. Decide now, since SIGKILL may come before the ranks are gone.
  if timed_out; then
    requeue_unless_stuck "Slurm ended the job at its time limit"
  else
    say "the job was cancelled or preempted; leaving it to Slurm"
    # SIGTERM may have come to this shell alone, and a second one makes mpirun abandon its ranks.
    kill -USR1 "$launcher_pid" 2>/dev/null
  fi
  await_launcher
  exit "$status"
fi

# srun exits with 0 if a node fails to launch the step.
if ((status == 0)) && [[ $(directory_time) == "$time_before" ]]; then
  requeue_unless_stuck "the launcher did not start hmcd"
  exit 1
fi

case $status in
  0) finish "hmcd has finished at trajectory $(checkpointed_trajectory) of $target" ;;
  2 | 3) finish "hmcd failed with status $status, which would repeat; not requeueing" ;;
  75) requeue_unless_stuck "hmcd stopped with work left" ;;
  *) requeue_unless_stuck "hmcd failed with status $status" ;;
esac
exit "$status"
