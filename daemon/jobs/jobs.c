#include "daemon/jobs/job.h"
#include "base/clock.h"

#include <stdlib.h>

static handler *const HANDLERS[METHOD_COUNT] = {
    [METHOD_HMC_RUN] = hmc_run_job,
    [METHOD_HMC_CONFIGURE] = hmc_configure_job,
    [METHOD_HMC_REPLAY] = hmc_replay_job,
    [METHOD_HMC_CHECK] = hmc_check_job,
    [METHOD_HMC_TUNE] = hmc_tune_job,
    [METHOD_MD_BEGIN] = md_begin_job,
    [METHOD_MD_KICK] = md_kick_job,
    [METHOD_MD_DRIFT] = md_drift_job,
    [METHOD_MD_ENERGY] = md_energy_job,
    [METHOD_MD_END] = md_end_job,
    [METHOD_GAUGE_LOAD] = gauge_load_job,
    [METHOD_GAUGE_SAVE] = gauge_save_job,
    [METHOD_MEASURE_GAUGE] = measure_gauge_job,
    [METHOD_MEASURE_FLOW] = measure_flow_job,
    [METHOD_MEASURE_LOGDET] = measure_logdet_job,
    [METHOD_MEASURE_PION] = measure_pion_job,
    [METHOD_MEASURE_SPECTRUM] = measure_spectrum_job,
    [METHOD_MEASURE_SIGN] = measure_sign_job,
    [METHOD_FIELD_CREATE] = field_create_job,
    [METHOD_FIELD_LOAD] = field_load_job,
    [METHOD_FIELD_SAVE] = field_save_job,
    [METHOD_FIELD_DOT] = dot_job,
    [METHOD_FIELD_LIST] = field_list_job,
    [METHOD_FIELD_FREE] = field_free_job,
    [METHOD_FORCE_COMPUTE] = force_compute_job,
    [METHOD_FORCE_APPLY_U] = force_apply_u_job,
    [METHOD_MOMENTUM_UPDATE] = momentum_update_job,
    [METHOD_MOMENTUM_SET] = momentum_set_job,
    [METHOD_MOMENTUM_ACTION] = momentum_action_job,
    [METHOD_SIGMA_TRACE] = sigma_trace_job,
    [METHOD_OPERATOR_APPLY] = operator_apply_job,
    [METHOD_SOLVE] = solve_job,
    [METHOD_CAXPY] = caxpy_job,
    [METHOD_CAXPYZ] = caxpyz_job,
    [METHOD_AXPY_BZPCX] = axpy_bzpcx_job,
    [METHOD_CAXPY_BXPZ] = caxpy_job,
    [METHOD_BLAS_DOT] = dot_job,
    [METHOD_MULTIGRID_SETUP] = multigrid_setup_job,
    [METHOD_MULTIGRID_PROLONG] = multigrid_prolong_job,
    [METHOD_MULTIGRID_RESTRICT] = multigrid_restrict_job,
    [METHOD_MULTIGRID_APPLY] = multigrid_apply_job,
    [METHOD_MULTIGRID_FREE] = multigrid_free_job,
};

enum status session_open(struct session *session, struct run *run, const struct options *options,
                         struct error *error) {
  *session = (struct session){run, options, .store.chain = run->chain};
  session->steps.steps = host_allocate(MAX_RECORDED_STEPS * sizeof(struct md_step), error);
  return session->steps.steps ? STATUS_OK : STATUS_SYSTEM;
}

void session_close(struct session *session) {
  store_close(&session->store);
  free(session->steps.steps);
}

struct position session_position(const struct session *session) {
  const struct chain *chain = session->run->chain;
  return (struct position){chain_trajectory(chain) + chain_is_open(chain), chain_is_open(chain)};
}

static void forget_overwritten_forces(struct session *session, const struct field_request *fields) {
  for (const struct operand *output = fields->outputs; output < fields->outputs + 2; output++)
    for (int i = 0; i < output->count; i++)
      for (int k = 0; k < MAX_OWN_FORCES; k++)
        if (strcmp(session->forces[k].name, operand_name(fields, output, i)) == 0)
          session->forces[k] = (struct known_force){0};
}

enum status job_run(struct session *session, const struct request *request, struct json **result,
                    struct error *error) {
  struct run *run = session->run;
  struct job job = {request,
                    &request->fields,
                    session,
                    &session->store,
                    run,
                    run->chain,
                    &run->snapshot.ensemble,
                    NULL,
                    error};
  forget_overwritten_forces(session, &request->fields);
  enum status status = HANDLERS[request->method](&job);
  /* Kernels may still be running, and an answer says that they are done. */
  device_wait();
  /* Whatever else went wrong may be due to a device that has failed. */
  struct error fault;
  if (devices_status(&fault) != STATUS_OK)
    status = error_set(error, STATUS_SYSTEM, "%s", fault.message);
  store_settle(&session->store, status == STATUS_OK);
  run->snapshot.forces_done = 0;
  if (method_is_step(request->method) || request->needs.writes)
    run->snapshot.manual.stepped = monotonic_seconds();
  run_publish(run);
  *result = job.result ? job.result : json_object();
  if (request->needs.links && job.result && request->method != METHOD_MD_END)
    position_put(*result, position_seen(request->method, session_position(session)));
  return status;
}
