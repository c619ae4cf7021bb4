#include "daemon/deadline.h"

#include "base/command_line.h"
#include "daemon/log.h"
#include "daemon/stop.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SLURM_MARGIN_SECONDS = 10 }; /* it lets a batch script requeue itself */
static const double TRAJECTORY_FACTOR = 1.25, CHECKPOINT_FACTOR = 3, EXIT_SECONDS = 1;

/* squeue leaves out the hours where there are none. */
static double parse_time_left(const char *text) {
  if (strcmp(text, "UNLIMITED") == 0 || strcmp(text, "NOT_SET") == 0)
    return INFINITY;
  char whole[40];
  snprintf(whole, sizeof whole, "%s%s", strchr(text, ':') == strrchr(text, ':') ? "0:" : "", text);
  double seconds;
  return argument_duration(whole, &seconds, &(struct error){""}) == STATUS_OK ? seconds : NAN;
}

static double ask_squeue(unsigned long id) {
  char command[96];
  snprintf(command, sizeof command, "squeue -h -j %lu -o '%%A %%L' </dev/null", id);
  /* NOLINTNEXTLINE(cert-env33-c): nothing but a number goes into the command. */
  FILE *output = popen(command, "re");
  if (!output)
    return NAN;
  double seconds = NAN;
  /* The ID of one task of an array stands for the whole array too. */
  for (char job[32], left[32]; fscanf(output, "%31s %31s", job, left) == 2;)
    if (strtoul(job, NULL, 10) == id)
      seconds = parse_time_left(left);
  pclose(output);
  return seconds;
}

/* Gives infinity outside a job or without a limit, and also, with a warning, if Slurm does not
 * tell. */
static double slurm_seconds_left(void) {
  const char *end = getenv("SLURM_JOB_END_TIME"); /* since Slurm 23.02 */
  if (end && strtod(end, NULL) > 0)
    return strtod(end, NULL) - (double)time(NULL);
  const char *job = getenv("SLURM_JOB_ID");
  if (!job || !job[0])
    return INFINITY;
  const double seconds = ask_squeue(strtoul(job, NULL, 10));
  if (!isnan(seconds))
    return seconds;
  log_line(LOG_WARNING,
           "squeue did not tell when job %s ends; only --walltime can stop hmcd in time", job);
  return INFINITY;
}

void deadline_set(struct deadline *deadline, double start, double walltime) {
  const double now = monotonic_seconds();
  const double slurm_end = now + slurm_seconds_left() - SLURM_MARGIN_SECONDS;
  deadline->end = fmin(start + walltime, slurm_end);
  if (isfinite(deadline->end))
    log_line(LOG_INFO, "time limit: %.0f s from now, by %s", deadline_seconds_left(deadline),
             deadline->end == slurm_end ? "Slurm" : "--walltime");
}

double deadline_seconds_left(struct deadline *deadline) {
  return fmax(deadline->end - monotonic_seconds(), 0);
}

double deadline_note_trajectory(struct deadline *deadline, double seconds) {
  return deadline->recent[deadline->timed++ % RECENT_TRAJECTORIES] =
             stopwatch_undelayed(deadline->trajectory, seconds);
}

/* A slow disk also shows as one long pause, so a delay counts once it has happened twice. */
void deadline_note_checkpoint(struct deadline *deadline, struct stopwatch watch) {
  const double seconds = monotonic_seconds() - watch.start;
  const double typical =
      fmax(stopwatch_undelayed(watch, seconds), fmin(seconds, deadline->slowest_checkpoint));
  deadline->checkpoint = fmax(deadline->checkpoint, typical);
  deadline->slowest_checkpoint = fmax(deadline->slowest_checkpoint, seconds);
}

double deadline_trajectory_seconds(struct deadline *deadline) {
  double sum = 0;
  for (int i = 0; i < RECENT_TRAJECTORIES; i++)
    sum += deadline->recent[i];
  return deadline->timed > 0 ? sum / fmin((double)deadline->timed, RECENT_TRAJECTORIES)
                             : deadline->expected;
}

static double seconds_for_work(struct deadline *deadline) {
  return deadline_seconds_left(deadline) - EXIT_SECONDS - CHECKPOINT_FACTOR * deadline->checkpoint;
}

void deadline_check_trajectory(struct deadline *deadline, double measuring) {
  /* The first trajectory gets no margin: if it only just fitted before, it must not be refused for
   * ever. */
  double need = deadline->timed > 0 ? 0 : fmax(deadline->expected, 0);
  for (int i = 0; i < RECENT_TRAJECTORIES; i++)
    need = fmax(need, TRAJECTORY_FACTOR * deadline->recent[i]);
  need += measuring;
  if (stop_is_pending() || need < seconds_for_work(deadline))
    return;
  log_line(deadline->timed > 0 ? LOG_INFO : LOG_WARNING,
           "the next trajectory would not fit before the time limit: it may take %.1f s, and %.1f "
           "s are left for it",
           need, fmax(seconds_for_work(deadline), 0));
  stop_early();
}

bool deadline_check(struct deadline *deadline) {
  if (seconds_for_work(deadline) > 0)
    return false;
  if (!stop_is_pending())
    log_line(LOG_INFO, "the time limit has come");
  stop_early();
  return true;
}
