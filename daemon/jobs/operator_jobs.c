/* The Dirac operator of any quark on any gauge field, applied to named fields. */
#include "core/fields/spinor.h"
#include "core/solvers/solve.h"
#include "core/terms/eofa.h"
#include "daemon/jobs/spinor_operands.h"
#include "proto/rpc/field_keys.h"

enum status sigma_trace_job(struct job *job) {
  const struct operand *into = job->fields->outputs;
  const struct resident *old = store_find(job->store, operand_name(job->fields, into, 0));
  const struct resident_type type = {FIELD_TENSOR, BOTH_PARITIES,
                                     old ? old->type.precision : PRECISION_64, .ls = LS_4D};
  struct dirac *dirac;
  struct resident *out;
  TRY(job_check_type(job, into, 0, type));
  TRY(job_operator(job, &dirac));
  TRY(job_new(job, into, 0, type, &out));
  for (int parity = EVEN; parity <= ODD; parity++)
    if (job->fields->parity != !parity)
      TRY(clover_sigma_trace(&job_quark(job)->clover, out->halves, parity, job->fields->coeff,
                             job->error));
  return STATUS_OK;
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
  TRY(job_spinor(job, operand, in.ls, a->parity == EVEN, &a->x));
  const struct resident_type x = a->x->type,
                             need = {FIELD_SPINOR, a->parity, in.precision, .ls = in.ls};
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
    mobius_fifth(job_quark(job)->workspace->operators, resident_half(a->out, in->parity), product,
                 in, a->x ? resident_half(a->x, in->parity) : NULL);
  }
  return STATUS_OK;
}

/* Adds x for the operators whose kernels do not. */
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
  TRY(job_operator(job, &dirac));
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
  struct valence_quark valence;
  valence_init(&valence, links, &request->quark);
  quark_reserve_terms(&valence.quark, &valence.arena, job->run->options->solver_batch);
  TRY(arena_commit(&valence.arena, "the solver", job->error));
  const struct eofa eofa = {.mobius = request->quark.mobius,
                            .m1 = request->op.shift.m1,
                            .m2 = request->op.shift.m2,
                            .target = dirac_target(&request->quark, request->tolerance),
                            .workspace = &valence.workspace};
  enum status status = link_map_update(&valence.map, job->error);
  if (status == STATUS_OK)
    status = eofa_apply(&eofa, a->out->halves, a->in->halves, job->error);
  arena_release(&valence.arena);
  TRY(status);
  add_afterwards(job, a);
  job->result = json_object();
  json_put_integer(job->result, "iterations", valence.workspace.krylov.total_iterations);
  return STATUS_OK;
}

enum status operator_apply_job(struct job *job) {
  const enum operator_name name = job->request->op.name;
  const bool solves = name == OPERATOR_EOFA_ACTION;
  struct application a = {0};
  TRY(job_spinor(job, job->fields->inputs, solves ? LS_4D : job->fields->ls, name == OPERATOR_SCHUR,
                 &a.in));
  if (name == OPERATOR_DIRAC || solves)
    TRY(job_widen(job, &a.in, BOTH_PARITIES, solves ? PRECISION_64 : a.in->type.precision));
  a.parity = name == OPERATOR_SCHUR ? EVEN : a.in->type.parity;
  TRY(get_addend(job, &a));
  struct resident_type type;
  TRY(job_spinor_output_type(job, 0, a.in, a.parity, a.in->type.precision, &type));
  TRY((solves ? job_new : job_output)(job, job->fields->outputs, 0, type, &a.out));
  TRY(solves ? apply_eofa_action(job, &a) : apply_operator(job, &a));
  if (type.parity != a.parity)
    field_zero(resident_half(a.out, !a.parity));
  return STATUS_OK;
}
