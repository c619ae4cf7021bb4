/* Every method, with the function of the daemon that serves it. These lists give enum method and
 * the daemon's tables of handlers. A new method is a line here, its row in methods.c, and its
 * handler. The jobs of core/model/measurements.h need none of those. */
#pragma once

/* clang-format off */
#define EACH_QUERY(X) \
  X(METHOD_STATUS, status_query) \
  X(METHOD_FORCES_STATS, forces_stats_query) \
  X(METHOD_HISTORY, log_query) \
  X(METHOD_MEASUREMENTS, log_query) \
  X(METHOD_DISCOVER, discover_query) \
  X(METHOD_SHUTDOWN, shutdown_query) \
  X(METHOD_SUBSCRIBE, subscribe_query) \
  X(METHOD_JOB_STATUS, job_query) \
  X(METHOD_JOB_WAIT, job_query) \
  X(METHOD_JOB_CANCEL, job_query) \
  X(METHOD_JOB_LIST, job_list_query)

#define EACH_JOB(X) \
  X(METHOD_HMC_RUN, hmc_run_job) \
  X(METHOD_HMC_CONFIGURE, hmc_configure_job) \
  X(METHOD_HMC_REPLAY, hmc_replay_job) \
  X(METHOD_HMC_CHECK, hmc_check_job) \
  X(METHOD_HMC_TUNE, hmc_tune_job) \
  X(METHOD_MD_BEGIN, md_begin_job) \
  X(METHOD_MD_KICK, md_kick_job) \
  X(METHOD_MD_DRIFT, md_drift_job) \
  X(METHOD_MD_ENERGY, md_energy_job) \
  X(METHOD_MD_END, md_end_job) \
  X(METHOD_GAUGE_LOAD, gauge_load_job) \
  X(METHOD_GAUGE_SAVE, gauge_save_job) \
  X(METHOD_FIELD_CREATE, field_create_job) \
  X(METHOD_FIELD_LOAD, field_load_job) \
  X(METHOD_FIELD_SAVE, field_save_job) \
  X(METHOD_FIELD_DOT, blas_dot_job) \
  X(METHOD_FIELD_LIST, field_list_job) \
  X(METHOD_FIELD_FREE, field_free_job) \
  X(METHOD_FORCE_COMPUTE, force_compute_job) \
  X(METHOD_FORCE_APPLY_U, force_apply_u_job) \
  X(METHOD_MOMENTUM_UPDATE, momentum_update_job) \
  X(METHOD_MOMENTUM_SET, momentum_set_job) \
  X(METHOD_MOMENTUM_ACTION, momentum_action_job) \
  X(METHOD_SIGMA_TRACE, sigma_trace_job) \
  X(METHOD_OPERATOR_APPLY, operator_apply_job) \
  X(METHOD_SOLVE, solve_job) \
  X(METHOD_CAXPY, caxpy_job) \
  X(METHOD_CAXPYZ, caxpyz_job) \
  X(METHOD_AXPY_BZPCX, axpy_bzpcx_job) \
  X(METHOD_CAXPY_BXPZ, caxpy_job) \
  X(METHOD_BLAS_DOT, blas_dot_job) \
  X(METHOD_MULTIGRID_SETUP, multigrid_setup_job) \
  X(METHOD_MULTIGRID_PROLONG, multigrid_prolong_job) \
  X(METHOD_MULTIGRID_RESTRICT, multigrid_restrict_job) \
  X(METHOD_MULTIGRID_APPLY, multigrid_apply_job) \
  X(METHOD_MULTIGRID_FREE, multigrid_free_job)
/* clang-format on */
