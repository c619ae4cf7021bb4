/* Solves with the Dirac operator of any quark on any gauge field. */
#include "daemon/spinor_operands.h"
#include "proto/field_keys.h"

/* Solutions go into new fields, so that a solve that fails leaves the old ones alone. */

static enum status solve_all_sites(const struct job *job, struct dirac *dirac, struct resident *in,
                                   struct solve_options options, struct solve_outcome *outcome) {
  struct resident *out;
  TRY(job_widen(job, &in, BOTH_PARITIES, PRECISION_64));
  TRY(job_check_type(job, job->fields->outputs, 0, in->type));
  TRY(job_new(job, job->fields->outputs, 0, in->type, &out));
  TRY(solve_dirac(dirac, out->halves, in->halves, job->fields->dagger, options, outcome,
                  job->error));
  return require_finite(outcome->residual, "residual", job->error);
}

static enum status solve_shifts(const struct job *job, struct dirac *dirac, struct resident *in,
                                struct solve_options options, struct solve_outcome *outcomes) {
  const int count = job->fields->number_count;
  const double(*shifts)[2] = job->fields->lists;
  struct resident *out[MAX_LIST];
  for (int i = 0; i < count; i++) {
    struct resident_type type;
    TRY(job_spinor_output_type(job, i, in, EVEN, PRECISION_64, &type));
    TRY(job_new(job, job->fields->outputs, i, type, &out[i]));
  }
  TRY(job_widen(job, &in, EVEN, PRECISION_64));
  for (int i = 0; i < count; i++)
    TRY(error_prefix(job->error,
                     solve_shifted(dirac, shifts[i][0], out[i]->halves, in->halves, options,
                                   &outcomes[i], job->error),
                     "shifts[%d]", i));
  return STATUS_OK;
}

enum status solve_job(struct job *job) {
  const int shifts = job->fields->number_count;
  const struct solve_options options = {
      {job->request->tolerance, job->request->quark.max_iterations},
      job->session->options->solver_batch};
  struct resident *in;
  struct dirac *dirac;
  struct solve_outcome outcomes[MAX_LIST];
  TRY(job_spinor(job, job->fields->inputs, job->fields->ls, shifts > 0, &in));
  TRY(job_operator(job, &dirac));
  TRY((shifts > 0 ? solve_shifts : solve_all_sites)(job, dirac, in, options, outcomes));
  job->result = result_solve(outcomes, shifts);
  return STATUS_OK;
}
