/* The Dirac operator of any quark on any gauge field, applied to named fields. */
#include "core/fields/spinor.h"
#include "core/hmc/eofa.h"
#include "daemon/job.h"
#include "proto/field_keys.h"

static enum status get_operator(const struct job *job, struct dirac **dirac) {
  struct field *links;
  TRY(job_gauge(job, &links));
  TRY(store_prepare_quark(job->store, links, &job->request->quark, job->error));
  *dirac = valence_operator(&job->store->valence, job->request->op.shift);
  return STATUS_OK;
}

enum status sigma_trace_job(struct job *job) {
  const struct operand *into = job->fields->outputs;
  const struct resident *old = store_find(job->store, operand_name(job->fields, into, 0));
  const struct resident_type type = {FIELD_TENSOR, BOTH_PARITIES,
                                     old ? old->type.precision : PRECISION_64, LS_4D};
  struct dirac *dirac;
  struct resident *out;
  TRY(job_check_type(job, into, 0, type));
  TRY(get_operator(job, &dirac));
  TRY(job_new(job, into, 0, type, &out));
  for (int parity = EVEN; parity <= ODD; parity++)
    if (job->fields->parity != !parity)
      TRY(clover_sigma_trace(&job->store->valence.clover, out->halves, parity, job->fields->coeff,
                             job->error));
  return STATUS_OK;
}

/* With `even`, one that is zero on odd sites, as a field read from a file can be. */
static enum status get_spinor(const struct job *job, const struct operand *operand, int ls,
                              bool even, struct resident **spinor) {
  TRY(job_field(job, operand, 0, spinor));
  const struct resident_type type = (*spinor)->type;
  if (type.kind != FIELD_SPINOR)
    return job_wrong_kind(job, operand, 0, type, "a spinor");
  if (type.ls != ls)
    return job_wrong_kind(job, operand, 0, type, dimensions_phrase(ls).text);
  if (even && type.parity != EVEN &&
      (type.parity == ODD || spinor_norm2(resident_half(*spinor, ODD)) != 0))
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
  TRY(store_make(job->store, "",
                 (struct resident_type){FIELD_SPINOR, parity, precision, original->type.ls}, spinor,
                 job->error));
  resident_copy(*spinor, original);
  return STATUS_OK;
}

/* Of an output with values on `parity`: an existing field keeps its parities, and a new one takes
 * those of `in`. */
static enum status output_type(const struct job *job, int i, const struct resident *in, int parity,
                               enum precision precision, struct resident_type *type) {
  const struct operand *out = job->fields->outputs;
  const struct resident *old = store_find(job->store, operand_name(job->fields, out, i));
  *type =
      (struct resident_type){FIELD_SPINOR, (old ? old : in)->type.parity, precision, in->type.ls};
  return job_check_type(job, out, i,
                        (struct resident_type){FIELD_SPINOR, parity, precision, in->type.ls});
}

/* The fields of out = x + a (op in), which has values on `parity`. There may be no x. */
struct application {
  struct resident *in, *out, *x;
  int parity;
};

static enum status get_addend(const struct job *job, struct application *a) {
  const struct operand *operand = &job->fields->inputs[1];
  const struct resident_type in = a->in->type;
  if (operand->count == 0)
    return STATUS_OK;
  TRY(get_spinor(job, operand, in.ls, a->parity == EVEN, &a->x));
  const struct resident_type x = a->x->type, need = {FIELD_SPINOR, a->parity, in.precision, in.ls};
  if (x.precision == need.precision && (x.parity == need.parity || need.parity == EVEN))
    return STATUS_OK;
  return job_wrong_kind(job, operand, 0, x, type_phrase(need).text);
}

static enum status apply_fifth(const struct job *job, struct dirac *dirac,
                               const struct application *a) {
  const struct operator_request *op = &job->request->op;
  const struct fifth_product product = {op->name == OPERATOR_M5 ? FIFTH_T : FIFTH_T_INVERSE,
                                        job->fields->dagger, op->factor};
  if (op->name == OPERATOR_M5INV)
    TRY(dirac->methods->prepare(dirac, job->error));
  for (int i = 0; i < a->in->half_count; i++) {
    const struct field *in = &a->in->halves[i];
    mobius_fifth(&job->store->valence.mobius, resident_half(a->out, in->parity), product, in,
                 a->x ? resident_half(a->x, in->parity) : NULL);
  }
  return STATUS_OK;
}

/* For the operators whose kernels do not add. */
static void add_afterwards(const struct job *job, const struct application *a) {
  for (int parity = EVEN; parity <= ODD && a->x; parity++) {
    struct field *out = resident_half(a->out, parity);
    if (a->parity != !parity)
      spinor_combine(out, job->request->op.factor, out, 1, resident_half(a->x, parity));
  }
}

static enum status apply_operator(const struct job *job, const struct application *a) {
  const enum operator_name name = job->request->op.name;
  struct dirac *dirac;
  TRY(get_operator(job, &dirac));
  if (name == OPERATOR_M5 || name == OPERATOR_M5INV)
    return apply_fifth(job, dirac, a);
  if (name == OPERATOR_DIRAC) {
    dirac->methods->apply(dirac, a->out->halves, a->in->halves, job->fields->dagger);
  } else {
    TRY(dirac->methods->prepare(dirac, job->error));
    dirac->methods->schur(dirac, a->out->halves, a->in->halves,
                          (struct schur_options){.dagger = job->fields->dagger});
  }
  add_afterwards(job, a);
  return STATUS_OK;
}

static enum status apply_eofa_action(struct job *job, const struct application *a) {
  const struct request *request = job->request;
  struct field *links;
  TRY(job_gauge(job, &links));
  TRY(check_solver_source(a->out->halves, a->in->halves, 2, job->error));
  struct arena arena = {0};
  struct quark_workspace workspace = {0};
  quark_workspace_init(&workspace, &arena, links, request->quark.mobius.ls,
                       job->session->options->solver_batch);
  TRY(arena_commit(&arena, "the solver", job->error));
  const struct eofa eofa = {request->quark.mobius,
                            request->op.shift.m1,
                            request->op.shift.m2,
                            {request->tolerance, request->quark.max_iterations},
                            &workspace};
  const enum status status = eofa_apply(&eofa, a->out->halves, a->in->halves, job->error);
  arena_release(&arena);
  TRY(status);
  add_afterwards(job, a);
  job->result = json_object();
  json_put_integer(job->result, "iterations", workspace.cg.total_iterations);
  return STATUS_OK;
}

enum status operator_apply_job(struct job *job) {
  const enum operator_name name = job->request->op.name;
  const bool solves = name == OPERATOR_EOFA_ACTION;
  struct application a = {0};
  TRY(get_spinor(job, job->fields->inputs, solves ? LS_4D : job->fields->ls, name == OPERATOR_SCHUR,
                 &a.in));
  if (name == OPERATOR_DIRAC || solves)
    TRY(widen(job, &a.in, BOTH_PARITIES, solves ? PRECISION_64 : a.in->type.precision));
  a.parity = name == OPERATOR_SCHUR ? EVEN : a.in->type.parity;
  TRY(get_addend(job, &a));
  struct resident_type type;
  TRY(output_type(job, 0, a.in, a.parity, a.in->type.precision, &type));
  TRY((solves ? job_new : job_output)(job, job->fields->outputs, 0, type, &a.out));
  TRY(solves ? apply_eofa_action(job, &a) : apply_operator(job, &a));
  if (type.parity != a.parity)
    field_zero(resident_half(a.out, !a.parity));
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
    TRY(output_type(job, i, in, EVEN, PRECISION_64, &type));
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
  struct dirac *dirac;
  struct solve_outcome outcomes[MAX_LIST];
  TRY(get_spinor(job, job->fields->inputs, job->fields->ls, shifts > 0, &in));
  TRY(get_operator(job, &dirac));
  TRY((shifts > 0 ? solve_shifts : solve_all_sites)(job, dirac, in, options, outcomes));
  job->result = result_solve(outcomes, shifts);
  return STATUS_OK;
}
