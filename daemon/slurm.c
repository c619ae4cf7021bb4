#include "daemon/slurm.h"

#include "base/command_line.h"
#include "daemon/log.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *slurm_job_id(void) {
  const char *id = getenv("SLURM_JOB_ID");
  return id ? id : "";
}

const char *slurm_node(void) {
  const char *node = getenv("SLURMD_NODENAME");
  return node ? node : "";
}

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

double slurm_seconds_left(void) {
  const char *end = getenv("SLURM_JOB_END_TIME"); /* since Slurm 23.02 */
  if (end && strtod(end, NULL) > 0)
    return strtod(end, NULL) - (double)time(NULL);
  if (!slurm_job_id()[0])
    return INFINITY;
  const double seconds = ask_squeue(strtoul(slurm_job_id(), NULL, 10));
  if (!isnan(seconds))
    return seconds;
  log_line(LOG_WARNING,
           "squeue did not tell when job %s ends; only --walltime can stop hmcd in time",
           slurm_job_id());
  return INFINITY;
}
