/* The jobs that run whole trajectories, check one, or change their settings. */
#include "daemon/jobs/job.h"
#include "daemon/log.h"
#include "daemon/run/stuck.h"
#include "daemon/stop.h"
#include "proto/ensemble/ensemble_file.h"

static bool should_make_way(const struct job *job) {
  if (!job->session->makes_way)
    return false;
  const struct run_hooks *hooks = &job->run->hooks;
  bool wanted = comm_rank() == 0 && hooks->jobs_are_waiting(hooks->context);
  comm_broadcast(&wanted, sizeof wanted);
  return wanted;
}

static enum status advance_until(struct job *job) {
  while (chain_trajectory(job->chain) < job->request->summary.until && !should_make_way(job)) {
    /* The job stays in the queue, for a later start. */
    if (job_check_ceiling(job) != STATUS_OK) {
      log_line(LOG_INFO, "an hmc.run to trajectory %d goes beyond --until, and ends here for now",
               job->request->summary.until);
      stop_request();
      return STATUS_INTERRUPTED;
    }
    struct trajectory_record record;
    TRY(stuck_check(job->run, job->error));
    TRY(run_prepare(job->run, job->error));
    TRY(chain_advance(job->chain, &record, job->error));
    struct json *line;
    const enum status status = run_commit(job->run, &record, NULL, &line, job->error);
    json_free(line);
    TRY(status);
  }
  /* A request for less than is there was met before the chain got stuck. */
  return chain_trajectory(job->chain) == job->request->summary.until
             ? stuck_check(job->run, job->error)
             : STATUS_OK;
}

enum status hmc_run_job(struct job *job) {
  TRY(job_require_writable(job));
  TRY(job_require_closed(job));
  const enum status status = advance_until(job);
  /* The trajectories before a failure get their checkpoint too, but the first error is reported. */
  struct error later;
  const enum status durable = run_checkpoint(job->run, status == STATUS_OK ? job->error : &later);
  job->result = result_chain_summary(&job->run->snapshot.summary);
  return status == STATUS_OK ? durable : status;
}

enum status hmc_configure_job(struct job *job) {
  TRY(job_require_writable(job));
  TRY(job_require_closed(job));
  const int trajectory = chain_trajectory(job->chain);
  struct ensemble amended;
  TRY(ensemble_amend(job->ensemble, job->request->settings, trajectory, &amended, job->error));
  TRY(run_configure(job->run, &amended, job->error));
  log_line(LOG_INFO, "hmc.configure has changed the settings after trajectory %d", trajectory);
  job->result = json_object();
  json_put_integer(job->result, "trajectory", trajectory);
  json_put(job->result, "settings", result_settings(job->ensemble));
  return STATUS_OK;
}

enum status hmc_check_job(struct job *job) {
  struct check_report report;
  TRY(chain_check(job->chain, &report, job->error));
  job->result = result_check(job->ensemble, &report);
  return STATUS_OK;
}
