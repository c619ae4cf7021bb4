/* These jobs set up a multigrid hierarchy, and apply its transfers and its coarse operators. */
#include "daemon/jobs/multigrid_jobs.h"

#include "core/io/transfer.h"
#include "core/multigrid/subspace.h"
#include "kernels/device.h"
#include "proto/rpc/field_keys.h"

static enum status create(const struct job *job, struct field *links, struct multigrid_plan plan,
                          struct multigrid_quark **quark) {
  const struct multigrid_options options = {plan, job->run->options->solver_batch,
                                            transfer_memory(links->lattice)};
  return multigrid_quark_create(quark, links, &job->request->quark, &options, job->error);
}

enum status job_multigrid(const struct job *job, struct multigrid_quark **quark) {
  struct store *store = job->store;
  struct field *links;
  TRY(job_gauge(job, &links));
  const bool kept =
      store->hierarchy && valence_is(&store->hierarchy->valence, links, &job->request->quark);
  if (!kept)
    TRY(create(job, links, plan_for(job->ensemble), &store->passing_hierarchy));
  *quark = kept ? store->hierarchy : store->passing_hierarchy;
  return multigrid_quark_begin(*quark, job->error);
}

enum status multigrid_setup_job(struct job *job) {
  struct store *store = job->store;
  struct multigrid_plan plan = job->request->plan;
  TRY(plan_complete_for(&plan, job->ensemble, job->error));
  struct field *links;
  TRY(job_gauge(job, &links));
  TRY(create(job, links, plan, &store->passing_hierarchy));
  struct multigrid_quark *quark = store->passing_hierarchy;
  const double start = device_clock();
  TRY(multigrid_quark_begin(quark, job->error));
  TRY(multigrid_prepare(&quark->multigrid, job->error));
  TRY(subspace_check(&quark->multigrid.hierarchy, job->error));
  struct json *result = job->result = json_object();
  json_put_integer(result, "levels", plan.level_count);
  for (int i = 0; i < plan.level_count - 1; i++) {
    json_put_integer(result, PLAN_KEYS[i].vectors, plan.levels[i].vectors);
    json_put_ints(result, PLAN_KEYS[i].block, plan.levels[i].block, 4);
  }
  struct json *lattices = json_put(result, "lattices", json_array());
  for (int i = 0; i < plan.level_count; i++)
    json_put_ints(lattices, NULL, plan.levels[i].lattice, 4);
  json_put_integer(result, "bytes", (int64_t)quark->valence.arena.device_bytes);
  json_put_number(result, "seconds", device_clock() - start);
  multigrid_quark_destroy(&store->hierarchy);
  store->hierarchy = quark;
  store->passing_hierarchy = NULL;
  return STATUS_OK;
}

enum status multigrid_free_job(struct job *job) {
  multigrid_quark_destroy(&job->store->hierarchy);
  return STATUS_OK;
}

static enum status get_hierarchy(const struct job *job, struct hierarchy **h) {
  if (!job->store->hierarchy) {
    error_set(job->error, STATUS_STATE, "there is no hierarchy; multigrid.setup makes one");
    return STATUS_STATE;
  }
  *h = &job->store->hierarchy->multigrid.hierarchy;
  return STATUS_OK;
}

static struct resident_type type_on(const struct hierarchy *h, int level,
                                    struct resident_type like) {
  if (level == 0)
    return (struct resident_type){FIELD_SPINOR, like.parity, like.precision, .ls = LS_4D};
  struct resident_type type = {FIELD_COARSE, like.parity, like.precision,
                               .vectors = h->plan.levels[level - 1].vectors, .level = level};
  memcpy(type.lattice, h->plan.levels[level].lattice, sizeof type.lattice);
  return type;
}

enum status job_coarse_type(const struct job *job, int level, struct resident_type *type) {
  struct hierarchy *h;
  TRY(get_hierarchy(job, &h));
  if (level >= h->plan.level_count)
    return error_set(job->error, STATUS_INPUT, "level: the hierarchy ends at level %d",
                     h->plan.level_count - 1);
  *type = type_on(h, level, *type);
  return STATUS_OK;
}

void job_set_basis(const struct job *job, struct resident *field) {
  if (field->type.kind == FIELD_COARSE)
    field->basis = multigrid_quark_basis(job->store->hierarchy);
}

struct operands {
  struct resident *in, *out;
  struct level *finer; /* the finer of their two levels */
};

/* Finds `in`, and an `out` that is `step` levels coarser, and brings the hierarchy up to date. */
static enum status get_operands(const struct job *job, int step, struct operands *o) {
  struct hierarchy *h;
  TRY(get_hierarchy(job, &h));
  TRY(job_field(job, job->fields->inputs, 0, &o->in));
  const struct resident_type in = o->in->type;
  const int level = (int)fmin(fmax(in.level, step <= 0), h->plan.level_count - 1 - (step > 0));
  if (!types_alike(in, type_on(h, level, in)))
    return job_wrong_kind(job, job->fields->inputs, 0, in, type_phrase(type_on(h, level, in)).text);

  const struct operand *out = job->fields->outputs;
  const struct resident *old = store_find(job->store, operand_name(job->fields, out, 0));
  struct resident_type type = type_on(h, level + step, in);
  type.parity = old && step != 0 ? old->type.parity : BOTH_PARITIES;
  TRY(job_output(job, out, 0, type, &o->out));
  o->finer = &h->levels[step < 0 ? level - 1 : level];
  struct multigrid_quark *quark = job->store->hierarchy;
  TRY(store_check_gauge(job->store, quark->valence.map.thin, job->error));
  const uint64_t basis = multigrid_quark_basis(quark);
  if (o->in->basis != 0 && o->in->basis != basis)
    return error_set(job->error, STATUS_STATE,
                     "in: \"%s\" is stale: the links or the hierarchy have changed since it was "
                     "made, and with them the basis that gave it a meaning; make it again",
                     operand_name(job->fields, job->fields->inputs, 0));
  TRY(multigrid_quark_begin(quark, job->error));
  TRY(multigrid_prepare(&quark->multigrid, job->error));
  job_set_basis(job, o->out);
  return STATUS_OK;
}

static struct halves halves_of(const struct resident *field) {
  return (struct halves){{resident_half(field, EVEN), resident_half(field, ODD)}};
}

enum status multigrid_prolong_job(struct job *job) {
  struct operands o;
  TRY(get_operands(job, -1, &o));
  prolong(&o.finer->prolongator, halves_of(o.out), halves_of(o.in));
  return STATUS_OK;
}

enum status multigrid_restrict_job(struct job *job) {
  struct operands o;
  TRY(get_operands(job, 1, &o));
  restrict_to(&o.finer->prolongator, halves_of(o.out), halves_of(o.in));
  return STATUS_OK;
}

enum status multigrid_apply_job(struct job *job) {
  struct operands o;
  TRY(get_operands(job, 0, &o));
  TRY(job_widen(job, &o.in, BOTH_PARITIES, o.in->type.precision));
  coarse_dirac(&o.finer->op, job->store->hierarchy->valence.params.mu, o.out->halves, o.in->halves);
  return STATUS_OK;
}
