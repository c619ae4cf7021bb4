#include "daemon/stuck.h"

#include "proto/ensemble_file.h"

#include <math.h>

enum { STUCK_REJECTIONS = 10 };
static const double STUCK_ACCEPTANCE = 0.01;

_Static_assert((int)STUCK_REJECTIONS <= (int)SPIKE_WINDOW, "the records are those kept for spikes");

static enum status judge(const struct run *run, struct error *error) {
  const int latest = run->snapshot.standing.trajectory, first = latest - STUCK_REJECTIONS + 1;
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
  return error_set(
      error, STATUS_NUMERICAL,
      "the chain is stuck: trajectories %d to %d were all rejected, with a dH of %.3g or more and "
      "a "
      "mean acceptance probability of %.2g. Raise \"steps\" in trajectory.levels, in the file or "
      "by "
      "hmc.configure. If the links are not thermalised, begin a run with a \"warmup\" instead: "
      "hmcctl fork last NEW --settings '{\"warmup\": %d}'",
      first, latest, least_dh, probability, 2 * ensemble_default_warmup(&run->snapshot.ensemble));
}

enum status stuck_check(const struct run *run, struct error *error) {
  if (run->snapshot.standing.rejections < STUCK_REJECTIONS)
    return STATUS_OK;
  return ON_RANK_0(judge(run, error), error);
}
