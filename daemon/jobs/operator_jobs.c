/* These jobs apply and invert the Dirac operator of any quark on any gauge field. */
#include "core/fields/spinor.h"
#include "core/solvers/invert.h"
#include "core/solvers/solve.h"
#include "core/terms/eofa.h"
#include "core/terms/ratio.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/multigrid_jobs.h"
#include "proto/rpc/field_keys.h"

/* Gives the quark of the keys `quark` and `gauge`, and its operator with any shift. Both last for
 * this job. */
static enum status job_operator(const struct job *job, struct quark **quark, struct dirac **dirac) {
  struct field *links;
  TRY(job_gauge(job, &links));
  TRY(quark_check_grid(&job->request->quark, job->ensemble->lattice, links->lattice->grid,
                       job->error));
  TRY(operator_cache_use(&job->store->operators, links, &job->request->quark, quark, job->error));
  TRY(link_map_update((*quark)->map, job->error));
  *dirac = (*quark)->methods->get_operator(
      *quark, (struct operator_choice){.shift = job->request->op.shift});
  return STATUS_OK;
}

/* Finds spinor `i` of an operand, with that `ls`. If `even` is set, it must be of even parity or
 * zero on odd sites, as a field read from a file can be. */
static enum status job_spinor(const struct job *job, const struct operand *operand, int i, int ls,
                              bool even, struct resident **spinor) {
  TRY(job_field(job, operand, i, spinor));
  const struct resident_type type = (*spinor)->type;
  const bool staggered = quark_is_staggered(&job->request->quark);
  if (type.kind != (staggered ? FIELD_COLOUR : FIELD_SPINOR))
    return job_wrong_kind(job, operand, i, type, staggered ? "a colour vector" : "a spinor");
  if (type.ls != ls)
    return job_wrong_kind(job, operand, i, type, dimensions_phrase(ls).text);
  if (even && type.parity != EVEN &&
      (type.parity == ODD || spinor_norm2(resident_half(*spinor, ODD)) != 0))
    return job_wrong_kind(job, operand, i, type, "of even parity, or zero on odd sites");
  return STATUS_OK;
}

/* Chooses the type of output `i`, which will have values on `parity`. An existing field keeps its
 * parities, and a new one takes those of `in`. */
static enum status job_spinor_output_type(const struct job *job, int i, const struct resident *in,
                                          int parity, enum precision precision,
                                          struct resident_type *type) {
  const struct operand *out = job->fields->outputs;
  const struct resident *old = store_find(job->store, operand_name(job->fields, out, i));
  *type = (struct resident_type){in->type.kind, (old ? old : in)->type.parity, precision,
                                 .ls = in->type.ls};
  return job_check_type(
      job, out, i, (struct resident_type){in->type.kind, parity, precision, .ls = in->type.ls});
}

enum status sigma_trace_job(struct job *job) {
  const struct operand *into = job->fields->outputs;
  const struct resident *old = store_find(job->store, operand_name(job->fields, into, 0));
  const struct resident_type type = {FIELD_TENSOR, BOTH_PARITIES,
                                     old ? old->type.precision : PRECISION_64, .ls = LS_4D};
  struct quark *quark;
  struct resident *out;
  TRY(job_check_type(job, into, 0, type));
  TRY(job_operator(job, &quark, &(struct dirac *){NULL}));
  TRY(job_new(job, into, 0, type, &out));
  for (int parity = EVEN; parity <= ODD; parity++)
    if (job->fields->parity != !parity)
      TRY(clover_sigma_trace(&quark->clover, out->halves, parity, job->fields->coeff, job->error));
  return STATUS_OK;
}

/* These are the fields of out = x + a (op in). The result has values on `parity`; x may be NULL. */
struct application {
  struct resident *in, *out, *x;
  int parity;
};

static enum status get_addend(const struct job *job, struct application *a) {
  const struct operand *operand = &job->fields->inputs[1];
  const struct resident_type in = a->in->type;
  if (operand->count == 0)
    return STATUS_OK;
  TRY(job_spinor(job, operand, 0, in.ls, a->parity == EVEN, &a->x));
  const struct resident_type x = a->x->type, need = {in.kind, a->parity, in.precision, .ls = in.ls};
  if (x.precision == need.precision && (x.parity == need.parity || need.parity == EVEN))
    return STATUS_OK;
  return job_wrong_kind(job, operand, 0, x, type_phrase(need).text);
}

static enum status apply_fifth(const struct job *job, struct quark *quark, struct dirac *dirac,
                               const struct application *a) {
  const enum operator_name name = job->request->op.name;
  const struct fifth_product product = {name == OPERATOR_M5 ? FIFTH_T : FIFTH_T_INVERSE,
                                        job->fields->dagger, job->request->op.factor};
  if (name == OPERATOR_M5INV)
    TRY(dirac->methods->prepare(dirac, job->error));
  for (int i = 0; i < a->in->half_count; i++) {
    const struct field *in = &a->in->halves[i];
    mobius_fifth(quark->workspace->operators, resident_half(a->out, in->parity), product, in,
                 a->x ? resident_half(a->x, in->parity) : NULL);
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
  struct quark *quark;
  struct dirac *dirac;
  TRY(job_operator(job, &quark, &dirac));
  if (name == OPERATOR_M5 || name == OPERATOR_M5INV)
    return apply_fifth(job, quark, dirac, a);
  if (name == OPERATOR_DIRAC) {
    dirac->methods->apply(dirac, a->out->halves, a->in->halves, job->fields->dagger);
  } else {
    TRY(dirac->methods->prepare(dirac, job->error));
    dirac_schur(dirac, a->out->halves, a->in->halves, job->fields->dagger);
  }
  add_afterwards(job, a);
  return STATUS_OK;
}

static enum status solve_action(const struct job *job, struct valence_quark *valence,
                                const struct application *a) {
  const struct request *request = job->request;
  const struct solve_target target = dirac_target(&request->quark, request->tolerance);
  TRY(link_map_update(&valence->map, job->error));
  if (request->op.name == OPERATOR_DSDR_ACTION)
    return ratio_apply(&valence->quark, a->out->halves, a->in->halves, target, job->error);
  const struct eofa eofa = {.mobius = request->quark.mobius,
                            .m1 = request->op.shift.m1,
                            .m2 = request->op.shift.m2,
                            .target = target,
                            .workspace = &valence->workspace};
  return eofa_apply(&eofa, a->out->halves, a->in->halves, job->error);
}

static enum status apply_action(struct job *job, const struct application *a) {
  struct field *links;
  TRY(job_gauge(job, &links));
  TRY(check_solver_source(a->out->halves, a->in->halves, a->parity == EVEN ? 1 : 2, job->error));
  struct valence_quark valence;
  valence_init(&valence, links, &job->request->quark);
  quark_reserve_terms(&valence.quark, &valence.arena, job->run->options->solver_batch);
  TRY(arena_commit(&valence.arena, "the solver", job->error));
  const enum status status = solve_action(job, &valence, a);
  arena_release(&valence.arena);
  TRY(status);
  add_afterwards(job, a);
  job->result = json_object();
  json_put_integer(job->result, "iterations", valence.workspace.krylov.total_iterations);
  return STATUS_OK;
}

enum status operator_apply_job(struct job *job) {
  const enum operator_name name = job->request->op.name;
  const bool solves = name == OPERATOR_EOFA_ACTION || name == OPERATOR_DSDR_ACTION,
             even = name == OPERATOR_SCHUR || name == OPERATOR_DSDR_ACTION;
  struct application a = {0};
  TRY(job_spinor(job, job->fields->inputs, 0, solves ? LS_4D : job->fields->ls, even, &a.in));
  const int given = a.in->type.parity;
  if (name == OPERATOR_DIRAC || solves)
    TRY(job_widen(job, &a.in, even ? given : BOTH_PARITIES,
                  solves ? PRECISION_64 : a.in->type.precision));
  a.parity = even ? EVEN : a.in->type.parity;
  TRY(get_addend(job, &a));
  struct resident_type type;
  TRY(job_spinor_output_type(job, 0, a.in, a.parity, a.in->type.precision, &type));
  TRY((solves ? job_new : job_output)(job, job->fields->outputs, 0, type, &a.out));
  TRY(solves ? apply_action(job, &a) : apply_operator(job, &a));
  if (type.parity != a.parity)
    field_zero(resident_half(a.out, !a.parity));
  return STATUS_OK;
}

/* Solutions go into new fields, so that a solve that fails leaves the old ones alone. */
static enum status solve_all_sites(struct job *job, struct dirac *dirac,
                                   struct solve_options options, struct solve_outcome *outcome) {
  const int count = job->fields->inputs->count;
  struct dirac_system systems[MAX_LIST];
  for (int i = 0; i < count; i++) {
    struct resident *in, *out;
    TRY(job_field(job, job->fields->inputs, i, &in));
    TRY(job_widen(job, &in, BOTH_PARITIES, PRECISION_64));
    TRY(job_check_type(job, job->fields->outputs, i, in->type));
    TRY(job_new(job, job->fields->outputs, i, in->type, &out));
    systems[i] = (struct dirac_system){out->halves, .b = in->halves};
  }
  const enum status status =
      solve_dirac(dirac, job->fields->dagger, systems, count, options, outcome, job->error);
  double residuals[MAX_LIST];
  for (int i = 0; i < count; i++) {
    residuals[i] = systems[i].report.residual;
    if (count > 1 && systems[i].report.gave_up)
      return error_prefix(job->error, status, "in[%d]", i);
    if (status == STATUS_OK)
      TRY(require_finite(residuals[i], "residual", job->error));
  }
  if (count > 1)
    json_put_numbers(job->result, "residuals", residuals, count);
  return status;
}

static enum status solve_shifts(struct job *job, struct dirac *dirac, struct solve_options options,
                                struct solve_outcome *outcome) {
  const double(*numbers)[2] = job->fields->lists;
  struct resident *in;
  TRY(job_field(job, job->fields->inputs, 0, &in));
  double shifts[MAX_LIST];
  struct shifted_systems systems = {dirac, shifts, .x.count = job->fields->number_count};
  for (int i = 0; i < systems.x.count; i++) {
    struct resident_type type;
    struct resident *out;
    TRY(job_spinor_output_type(job, i, in, EVEN, PRECISION_64, &type));
    TRY(job_new(job, job->fields->outputs, i, type, &out));
    systems.x.fields[i] = out->halves;
    shifts[i] = numbers[i][0] + dirac->hop_mass * dirac->hop_mass;
  }
  TRY(job_widen(job, &in, EVEN, PRECISION_64));
  systems.b = in->halves;
  TRY(solve_shifted(&systems, options, outcome, job->error));
  double residuals[MAX_LIST];
  for (int i = 0; i < systems.x.count; i++)
    residuals[i] = systems.reports[i].residual;
  json_put_numbers(job->result, "residuals", residuals, systems.x.count);
  return STATUS_OK;
}

enum status solve_job(struct job *job) {
  const bool shifted = job->fields->number_count > 0;
  struct solve_options options = {dirac_target(&job->request->quark, job->request->tolerance),
                                  job->run->options->solver_batch};
  struct dirac *dirac;
  for (int i = 0; i < job->fields->inputs->count; i++)
    TRY(job_spinor(job, job->fields->inputs, i, job->fields->ls, shifted,
                   &(struct resident *){NULL}));
  /* A single solve does not repay a set-up, so "auto" never means multigrid here. */
  struct multigrid_quark *quark = NULL;
  if (job->request->quark.solver == SOLVER_MULTIGRID) {
    TRY(job_multigrid(job, &quark));
    dirac = quark_operator(&quark->valence.quark);
    options.target.preconditioner = &quark->multigrid.preconditioner;
  } else {
    TRY(job_operator(job, &(struct quark *){NULL}, &dirac));
  }
  struct solve_outcome outcome;
  job->result = json_object();
  TRY((shifted ? solve_shifts : solve_all_sites)(job, dirac, options, &outcome));
  json_put_integer(job->result, "iterations", outcome.iterations);
  json_put_number(job->result, "residual", outcome.residual);
  json_put_number(job->result, "seconds", outcome.seconds);
  if (quark)
    json_put(job->result, "multigrid", result_multigrid(&quark->multigrid.record));
  return STATUS_OK;
}
