/* The Dirac operator of any quark on any gauge field, applied to named fields. */
#include "core/fields/spinor.h"
#include "daemon/job.h"
#include "proto/field_keys.h"

static enum status get_clover(const struct job *job, struct clover **clover) {
  struct field *links;
  TRY(job_gauge(job, &links));
  return store_clover(job->store, links, &job->request->quark, clover, job->error);
}

enum status sigma_trace_job(struct job *job) {
  const struct operand *into = job->fields->outputs;
  const struct resident *old = store_find(job->store, operand_name(job->fields, into, 0));
  const struct resident_type type = {FIELD_TENSOR, BOTH_PARITIES,
                                     old ? old->type.precision : PRECISION_64};
  struct clover *clover;
  struct resident *out;
  TRY(job_check_type(job, into, 0, type));
  TRY(get_clover(job, &clover));
  TRY(job_new(job, into, 0, type, &out));
  for (int parity = EVEN; parity <= ODD; parity++)
    if (job->fields->parity != !parity)
      TRY(clover_sigma_trace(clover, out->halves, parity, job->fields->coeff, job->error));
  return STATUS_OK;
}

/* With `even`, one that is zero on odd sites, as a field read from a file can be. */
static enum status get_source(const struct job *job, bool even, struct resident **in) {
  const struct operand *operand = job->fields->inputs;
  TRY(job_field(job, operand, 0, in));
  const struct resident_type type = (*in)->type;
  if (type.kind != FIELD_SPINOR)
    return job_wrong_kind(job, operand, 0, type, "a spinor");
  if (even && type.parity != EVEN &&
      (type.parity == ODD || spinor_norm2(resident_half(*in, ODD)) != 0))
    return job_wrong_kind(job, operand, 0, type, "of even parity, or zero on odd sites");
  return STATUS_OK;
}

/* Replaces the spinor by a copy, unless it has that parity and precision. */
static enum status widen(const struct job *job, struct resident **spinor, int parity,
                         enum precision precision) {
  const struct resident *original = *spinor;
  if (original->type.precision == precision &&
      (parity != BOTH_PARITIES || original->type.parity == parity))
    return STATUS_OK;
  TRY(store_make(job->store, "", (struct resident_type){FIELD_SPINOR, parity, precision}, spinor,
                 job->error));
  resident_copy(*spinor, original);
  return STATUS_OK;
}

/* Of an output on even sites: an existing field keeps its parity, and a new one takes that of `in`.
 */
static enum status even_output_type(const struct job *job, int i, const struct resident *in,
                                    enum precision precision, struct resident_type *type) {
  const struct operand *out = job->fields->outputs;
  const struct resident *old = store_find(job->store, operand_name(job->fields, out, i));
  *type = (struct resident_type){FIELD_SPINOR, (old ? old : in)->type.parity, precision};
  return job_check_type(job, out, i, (struct resident_type){FIELD_SPINOR, EVEN, precision});
}

static enum status apply_schur(const struct job *job, struct dirac *dirac, struct resident *in) {
  struct resident_type type;
  struct resident *out;
  TRY(even_output_type(job, 0, in, in->type.precision, &type));
  TRY(job_output(job, job->fields->outputs, 0, type, &out));
  TRY(dirac->methods->prepare(dirac, job->error));
  dirac->methods->schur(dirac, out->halves, in->halves,
                        (struct schur_options){.dagger = job->fields->dagger});
  if (type.parity == BOTH_PARITIES)
    field_zero(resident_half(out, ODD));
  return STATUS_OK;
}

enum status operator_apply_job(struct job *job) {
  struct resident *in, *out;
  struct clover *clover;
  TRY(get_source(job, job->fields->op == OPERATOR_SCHUR, &in));
  TRY(get_clover(job, &clover));
  struct dirac *dirac = &clover->dirac;
  if (job->fields->op == OPERATOR_SCHUR)
    return apply_schur(job, dirac, in);
  TRY(widen(job, &in, BOTH_PARITIES, in->type.precision));
  TRY(job_output(job, job->fields->outputs, 0, in->type, &out));
  dirac->methods->apply(dirac, out->halves, in->halves, job->fields->dagger);
  return STATUS_OK;
}

/* Solutions go into new fields, so that a solve that fails leaves the old ones alone. */

static enum status solve_all_sites(const struct job *job, struct dirac *dirac, struct resident *in,
                                   struct solve_options options, struct solve_outcome *outcome) {
  struct resident *out;
  TRY(widen(job, &in, BOTH_PARITIES, PRECISION_64));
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
    TRY(even_output_type(job, i, in, PRECISION_64, &type));
    TRY(job_new(job, job->fields->outputs, i, type, &out[i]));
  }
  TRY(widen(job, &in, EVEN, PRECISION_64));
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
  struct clover *clover;
  struct solve_outcome outcomes[MAX_LIST];
  TRY(get_source(job, shifts > 0, &in));
  TRY(get_clover(job, &clover));
  TRY((shifts > 0 ? solve_shifts : solve_all_sites)(job, &clover->dirac, in, options, outcomes));
  job->result = result_solve(outcomes, shifts);
  return STATUS_OK;
}
