/* Trajectories, whole and in single steps. */
#include "daemon/job.h"
#include "daemon/log.h"
#include "daemon/stuck.h"
#include "proto/ensemble_file.h"

static enum status require_writable(const struct job *job) {
  if (job->run->setup->read_only)
    return error_set(job->error, STATUS_STATE, "the run is read-only under --inspect");
  return STATUS_OK;
}

static enum status advance_until(struct job *job) {
  while (chain_trajectory(job->chain) < job->request->until) {
    struct trajectory_record record;
    TRY(stuck_check(job->run, job->error));
    TRY(run_prepare(job->run, job->error));
    TRY(chain_advance(job->chain, &record, job->error));
    struct json *line;
    const enum status status = run_commit(job->run, &record, false, &line, job->error);
    json_free(line);
    TRY(status);
  }
  /* A request for less than is there was met before the chain got stuck. */
  return chain_trajectory(job->chain) == job->request->until ? stuck_check(job->run, job->error)
                                                             : STATUS_OK;
}

enum status hmc_run_job(struct job *job) {
  TRY(require_writable(job));
  TRY(job_require_closed(job));
  const enum status status = advance_until(job);
  /* Also after a failure, for the trajectories before it; but the first cause is the one to tell.
   */
  struct error later;
  const enum status durable = run_checkpoint(job->run, status == STATUS_OK ? job->error : &later);
  job->result = result_standing(&job->run->snapshot.standing);
  return status == STATUS_OK ? durable : status;
}

enum status hmc_configure_job(struct job *job) {
  TRY(require_writable(job));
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

enum status md_begin_job(struct job *job) {
  TRY(job_require_closed(job));
  TRY(run_prepare(job->run, job->error));
  struct energy energy;
  TRY(chain_begin(job->chain, &energy, job->error));
  job->session->steps = 0;
  job->result = result_energy(job->ensemble, &energy);
  return STATUS_OK;
}

enum status md_kick_job(struct job *job) {
  TRY(job_require_step(job));
  TRY(chain_kick(job->chain, job->request->dt, job->request->terms, job->error));
  job->session->steps++;
  job->result = result_kick(&job->run->snapshot, job->request->terms);
  return STATUS_OK;
}

enum status md_drift_job(struct job *job) {
  TRY(job_require_step(job));
  TRY(chain_drift(job->chain, job->request->dt, job->error));
  job->session->steps++;
  return STATUS_OK;
}

enum status md_energy_job(struct job *job) {
  TRY(job_require_step(job));
  struct energy energy;
  TRY(chain_energy(job->chain, &energy, job->error));
  /* It changes nothing, so an onlooker's call must not upset the driver's count. */
  job->session->steps += job->request->step != 0;
  job->result = result_energy(job->ensemble, &energy);
  return STATUS_OK;
}

enum status md_end_job(struct job *job) {
  TRY(job_require_step(job));
  if (job->request->decision == END_DISCARD) {
    job->result = result_discarded(chain_trajectory(job->chain));
    return chain_discard(job->chain, job->error);
  }
  TRY(require_writable(job));
  struct trajectory_record record;
  TRY(chain_end(job->chain,
                job->request->decision == END_ACCEPT ? DECIDE_ACCEPT : DECIDE_METROPOLIS, &record,
                job->error));
  return run_commit(job->run, &record, true, &job->result, job->error);
}
