/* Solves with the Dirac operator of any quark on any gauge field. */
#include "core/solvers/invert.h"
#include "core/solvers/solve.h"
#include "daemon/jobs/multigrid_jobs.h"
#include "daemon/jobs/spinor_operands.h"
#include "proto/rpc/field_keys.h"

/* Solutions go into new fields, so that a solve that fails leaves the old ones alone. */

static enum status solve_all_sites(struct job *job, struct dirac *dirac, struct resident *in,
                                   struct solve_options options) {
  struct resident *out;
  struct solve_outcome outcome;
  TRY(job_widen(job, &in, BOTH_PARITIES, PRECISION_64));
  TRY(job_check_type(job, job->fields->outputs, 0, in->type));
  TRY(job_new(job, job->fields->outputs, 0, in->type, &out));
  TRY(solve_dirac(dirac, out->halves, in->halves, job->fields->dagger, options, &outcome,
                  job->error));
  TRY(require_finite(outcome.residual, "residual", job->error));
  job->result = result_solve(&outcome, NULL, 0);
  return STATUS_OK;
}

static enum status solve_shifts(struct job *job, struct dirac *dirac, struct resident *in,
                                struct solve_options options) {
  const double(*numbers)[2] = job->fields->lists;
  double shifts[MAX_LIST];
  struct shifted_systems systems = {dirac, shifts, .x.count = job->fields->number_count};
  for (int i = 0; i < systems.x.count; i++) {
    struct resident_type type;
    struct resident *out;
    TRY(job_spinor_output_type(job, i, in, EVEN, PRECISION_64, &type));
    TRY(job_new(job, job->fields->outputs, i, type, &out));
    systems.x.fields[i] = out->halves;
    shifts[i] = numbers[i][0];
  }
  TRY(job_widen(job, &in, EVEN, PRECISION_64));
  systems.b = in->halves;
  struct solve_outcome outcome;
  TRY(solve_shifted(&systems, options, &outcome, job->error));
  job->result = result_solve(&outcome, systems.residuals, systems.x.count);
  return STATUS_OK;
}

enum status solve_job(struct job *job) {
  const bool shifted = job->fields->number_count > 0;
  struct solve_options options = {dirac_target(&job->request->quark, job->request->tolerance),
                                  job->run->options->solver_batch};
  struct resident *in;
  struct dirac *dirac;
  TRY(job_spinor(job, job->fields->inputs, job->fields->ls, shifted, &in));
  /* A single solve does not repay a set-up, so "auto" never means multigrid here. */
  struct multigrid_quark *quark = NULL;
  if (job->request->quark.solver == SOLVER_MULTIGRID) {
    TRY(job_multigrid(job, &quark));
    dirac = quark_operator(&quark->valence.quark);
    options.target.preconditioner = &quark->multigrid.preconditioner;
  } else {
    TRY(job_operator(job, &dirac));
  }
  TRY((shifted ? solve_shifts : solve_all_sites)(job, dirac, in, options));
  job_report_multigrid(job, quark);
  return STATUS_OK;
}
