#include "daemon/run/stuck.h"

#include "proto/ensemble/ensemble_file.h"

#include <math.h>

enum { STUCK_REJECTIONS = 10 };
static const double STUCK_ACCEPTANCE = 0.01;

_Static_assert((int)STUCK_REJECTIONS <= (int)SPIKE_WINDOW, "the records are those kept for spikes");

/* A warm-up has tried finer steps already, and rejects only for a quark's force. */
static struct error advice(const struct run *run, int latest) {
  const struct ensemble *ensemble = &run->snapshot.ensemble;
  struct error text;
  if (ensemble_warms_up(ensemble, latest))
    error_set(&text, STATUS_OK,
              "That is within the warm-up, where finer steps did not help: a quark has nearly zero "
              "modes on these links, and the log names its term. Begin a new run with \"start\": "
              "\"cold\", or thermalise with a heavier quark and fork from that");
  else
    error_set(&text, STATUS_OK,
              "Raise \"steps\" in trajectory.levels, in the file or by hmc.configure. If the links "
              "are not thermalised, begin a run with a \"warmup\" instead: hmcctl --dir RUN fork "
              "last NEW --settings '{\"warmup\": %d}'",
              2 * ensemble_default_warmup(ensemble));
  return text;
}

static enum status judge(const struct run *run, struct error *error) {
  const int latest = run->snapshot.summary.trajectory, first = latest - STUCK_REJECTIONS + 1;
  struct json *settings = ensemble_settings(&run->snapshot.ensemble);
  int count = 0;
  double probability = 0, least_dh = INFINITY;
  for (int i = 0; i < SPIKE_WINDOW; i++) {
    const struct json *record = run->spikes.records[i];
    if (!record || json_int(json_get(record, "trajectory")) < first ||
        json_true(json_get(record, "manual")) ||
        !json_equal(json_get(record, "settings"), settings))
      continue;
    const double dh = json_number(json_get(record, "dh"));
    count++;
    probability += exp(-dh) / STUCK_REJECTIONS;
    least_dh = fmin(least_dh, dh);
  }
  json_free(settings);
  if (count < STUCK_REJECTIONS || !(probability < STUCK_ACCEPTANCE))
    return STATUS_OK;
  return error_set(error, STATUS_NUMERICAL,
                   "the chain is stuck: trajectories %d to %d were all rejected, with a dH of %.3g "
                   "or more and a mean acceptance probability of %.2g. %.700s",
                   first, latest, least_dh, probability, advice(run, latest).message);
}

enum status stuck_check(const struct run *run, struct error *error) {
  if (run->snapshot.summary.rejections < STUCK_REJECTIONS)
    return STATUS_OK;
  return ON_RANK_0(judge(run, error), error);
}
