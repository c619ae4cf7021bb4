/* hmc.tune: it lends the chain to the tuner, and reports the trials and the proposal. */
#include "core/tune/tune.h"
#include "daemon/jobs/job.h"
#include "daemon/log.h"
#include "daemon/stop.h"
#include "proto/ensemble/ensemble_file.h"

/* Links that have moved in fewer trajectories than this are surely not thermalised. */
enum { FEWEST_TRAJECTORIES = 10 };

static struct json *take_tuned_keys(struct json *quark) {
  struct json *part = json_object();
  for (const char *const *key =
           WORDS("name", "hasenbusch", "solver", "multigrid_below", "force_tolerances");
       *key; key++)
    if (json_get(quark, *key))
      json_put(part, *key, json_take(quark, *key));
  return part;
}

/* Gives the settings that hmc.tune chooses. */
static struct json *tuned_settings(const struct ensemble *ensemble) {
  struct json *all = ensemble_to_json(ensemble), *settings = json_object();
  struct json *quarks = json_put(settings, "quarks", json_array());
  EACH_JSON (quark, json_get(all, "quarks"))
    json_put(quarks, NULL, take_tuned_keys(quark));
  if (ensemble_has_dsdr(ensemble))
    json_put(settings, "dsdr", take_tuned_keys(json_get(all, "dsdr")));
  json_put(settings, "trajectory", json_take(all, "trajectory"));
  json_free(all);
  return settings;
}

static enum status on_trial(void *context, const struct ensemble *tried,
                            const struct trajectory_record *record, struct error *error) {
  struct json *trials = context, *trial = json_put(trials, NULL, json_object());
  json_put(trial, "settings", tuned_settings(tried));
  json_put_number(trial, "dh", record ? record->dh : NAN);
  json_put_number(trial, "seconds", record ? record->seconds : NAN);
  if (record)
    log_line(LOG_INFO, "tuning, trial %d: dH %+.4e, %.2f s", json_count(trials), record->dh,
             record->seconds);
  else
    log_line(LOG_INFO, "tuning, trial %d: %s", json_count(trials), error->message);
  return stop_point(error);
}

static bool is_young(const struct job *job) {
  const struct chain_summary *summary = &job->run->snapshot.summary;
  const int moves =
      summary->trajectory - job->ensemble->start.trajectory - (summary->judged - summary->accepted);
  return job->ensemble->start.kind != START_FILE && moves < FEWEST_TRAJECTORIES;
}

static enum status run_tuner(struct job *job, struct json *trials) {
  struct tuning tuning;
  TRY(tune(job->chain, job->ensemble, job->request->trials,
           (struct tuning_observer){on_trial, trials}, &tuning, job->error));
  struct json *result = job->result = json_object();
  json_put(result, "ensemble", ensemble_to_json(&tuning.ensemble));
  json_put(result, "settings", tuned_settings(&tuning.ensemble));
  json_put_number(result, "acceptance", tuning.acceptance);
  json_put_number(result, "acceptance_error", tuning.acceptance_error);
  json_put_number(result, "seconds", tuning.seconds);
  json_put_number(result, "cost", tuning.seconds / tuning.acceptance);
  if (is_young(job))
    json_put_string(job->result, "warning",
                    "the links have hardly left their start; thermalise, and tune again");
  return STATUS_OK;
}

enum status hmc_tune_job(struct job *job) {
  struct chain_backup backup;
  TRY(chain_borrow(job->chain, &backup, job->error));
  struct json *trials = json_array();
  const enum status status = run_tuner(job, trials);
  chain_return(job->chain, &backup);
  if (status == STATUS_OK)
    json_put(job->result, "trials", trials);
  else
    json_free(trials);
  return status;
}
