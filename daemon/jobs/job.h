/* What the handlers of jobs see and share. An error of a helper here starts with the key. */
#ifndef HMCD_DAEMON_JOBS_JOB_H
#define HMCD_DAEMON_JOBS_JOB_H

#include "daemon/jobs/jobs.h"

/* A handler leaves its answer in `result`, where NULL means {}, or its failure in `error`. */
struct job {
  const struct request *request;
  const struct field_request *fields;
  struct session *session;
  struct store *store;
  struct run *run;
  struct chain *chain;
  const struct ensemble *ensemble;
  struct json *result;
  struct error *error;
};

enum status job_require_closed(const struct job *job);

enum status job_require_writable(const struct job *job);

/* Refuses a further trajectory beyond --until. */
enum status job_check_ceiling(const struct job *job);

/* The 64-bit matrix field that an operand names. */
enum status job_matrices(const struct job *job, const struct operand *operand,
                         struct field **field);

/* For work that needs a chain, since a second one might not fit. Until it is returned, as it was,
 * the chain tells no one of its forces. Refused while a trajectory is open. */
struct loan {
  struct resident *links;
  int trajectory;
  struct observer observer;
};
enum status job_borrow_chain(const struct job *job, struct loan *loan);
void job_return_chain(const struct job *job, const struct loan *loan);

/* The field that the key `gauge` names. */
enum status job_gauge(const struct job *job, struct field **links);

/* Field `i` of an operand, which must exist. */
enum status job_field(const struct job *job, const struct operand *operand, int i,
                      struct resident **field);

/* Refuses it as not being what `need` describes. */
enum status job_wrong_kind(const struct job *job, const struct operand *operand, int i,
                           struct resident_type found, const char *need);

/* Refuses an existing field that cannot hold `type`. Both parities can hold either. */
enum status job_check_type(const struct job *job, const struct operand *operand, int i,
                           struct resident_type type);

/* A new field under that name, as store_make(). */
enum status job_new(const struct job *job, const struct operand *operand, int i,
                    struct resident_type type, struct resident **field);

/* The existing field if it can hold `type`, or a new one if there is none. */
enum status job_output(const struct job *job, const struct operand *operand, int i,
                       struct resident_type type, struct resident **field);

typedef enum status handler(struct job *job);

/* chain_jobs.c */
handler hmc_run_job, hmc_configure_job, hmc_check_job;

/* step_jobs.c */
handler md_begin_job, md_kick_job, md_drift_job, momentum_update_job, momentum_set_job,
    md_energy_job, md_end_job;

/* replay_job.c */
handler hmc_replay_job;

/* tune_job.c */
handler hmc_tune_job;

/* measure_jobs.c */
handler measure_gauge_job, measure_flow_job, measure_logdet_job, measure_pion_job,
    measure_spectrum_job, measure_sign_job;

/* field_jobs.c */
handler gauge_load_job, gauge_save_job, field_create_job, field_load_job, field_save_job,
    field_list_job, field_free_job;

/* force_jobs.c */
handler force_compute_job, force_apply_u_job, momentum_action_job;

/* operator_jobs.c */
handler sigma_trace_job, operator_apply_job;

/* solve_job.c */
handler solve_job;

/* multigrid_jobs.c */
handler multigrid_setup_job, multigrid_free_job, multigrid_prolong_job, multigrid_restrict_job,
    multigrid_apply_job;

/* blas_jobs.c */
handler caxpy_job, caxpyz_job, axpy_bzpcx_job, dot_job;

#endif
