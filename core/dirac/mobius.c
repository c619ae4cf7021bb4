#include "core/dirac/mobius.h"

#include "core/fields/spinor.h"
#include "kernels/device.h"
#include "kernels/site/quark_force.h"

/* B's singular values lie within |c| of b. Below this one, B^-1 costs iterations. */
static const double LEAST_PRECONDITIONED_B = 0.5;

static struct mobius *mobius_of(struct dirac *dirac) {
  return (struct mobius *)dirac;
}

static struct field *scratch_like(const struct mobius *mobius, const struct field *field,
                                  int parity) {
  return field_recast(&mobius->space->scratch[parity], field->precision);
}

/* out = residual + factor matrix in for each system, where `residual` may be NULL. */
static void apply_fifth(struct mobius *mobius, struct fifth_product product,
                        const struct schur_batch *batch, struct face_traffic traffic) {
  struct fifth_args args[MAX_SYSTEMS];
  for (int i = 0; i < batch->count; i++)
    args[i] =
        (struct fifth_args){.out = field_write(batch->systems[i].out),
                            .in = field_read(batch->systems[i].in),
                            .local = field_read_if_any(batch->systems[i].residual),
                            .matrix = mobius->table.views[product.kind][product.dagger],
                            .factor = product.factor,
                            .weight = batch->systems[i].shift != 0 ? batch->systems[i].shift : 1};
  const struct field *first = batch->systems->in;
  struct launch launch = over_parity(first->lattice, first->precision);
  launch.team_size = first->ls;
  struct batch lanes;
  LAUNCH_BY_REGION(fifth, batch_launch(launch, batch, &lanes), traffic, args);
}

void mobius_fifth(struct mobius *mobius, struct field *out, struct fifth_product product,
                  const struct field *in, const struct field *local) {
  apply_fifth(mobius, product,
              &(struct schur_batch){1, .systems = {{out, (struct field *)in, .residual = local}}},
              NO_TRAFFIC);
}

/* out = factor matrix Hop in for each system, or with `add` out gains that. For a dagger, the
 * matrix is replaced by its adjoint. */
static void fifth_of_hop(struct mobius *mobius, double factor, enum fifth_kind kind, bool add,
                         const struct schur_batch *hop) {
  struct fifth_of_hop_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i] =
        (struct fifth_of_hop_args){.local = field_read_if_any(add ? hop->systems[i].out : NULL),
                                   .matrix = mobius->table.views[kind][hop->dagger],
                                   .factor = factor,
                                   .epilogue = epilogue_of(&hop->systems[i])};
  LAUNCH_HOP(fifth_of_hop, &mobius->space->hopping, hop, args);
}

/* A local term is a matrix times the inputs of a batch, which may be NULL. */
struct local_term {
  enum fifth_kind kind;
  const struct schur_batch *batch;
};

/* out = local + factor Hop in */
static void fifth_plus_hop(struct mobius *mobius, struct local_term local, double factor,
                           const struct schur_batch *hop) {
  struct fifth_plus_hop_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i] = (struct fifth_plus_hop_args){
        .local = field_read_if_any(local.batch ? local.batch->systems[i].in : NULL),
        .matrix = mobius->table.views[local.kind][hop->dagger],
        .factor = factor,
        .epilogue = epilogue_of(&hop->systems[i])};
  LAUNCH_HOP(fifth_plus_hop, &mobius->space->hopping, hop, args);
}

void mobius_hop(struct mobius *mobius, struct field *out, struct field *in) {
  const struct schur_batch hop = single_hop(out, in, false);
  fifth_plus_hop(mobius, (struct local_term){0}, 1, &hop);
}

/* out = local + factor Hop in, or for a dagger local + factor B^+ Hop^+ in. A kernel has one
 * matrix, so unless B is a number (Shamir), the latter takes a pass for the local term. */
static void last_hop(struct mobius *mobius, struct local_term local, double factor,
                     const struct schur_batch *hop) {
  const struct mobius_params *params = &mobius->params.mobius;
  if (!hop->dagger || params->c == 0) {
    fifth_plus_hop(mobius, local, hop->dagger ? factor * params->b : factor, hop);
    return;
  }
  struct schur_batch pass = {hop->count};
  for (int i = 0; i < hop->count && local.batch; i++)
    pass.systems[i] = (struct schur_system){hop->systems[i].out, local.batch->systems[i].in,
                                            .lane.halt = hop->systems[i].lane.halt};
  if (local.batch)
    apply_fifth(mobius, (struct fifth_product){local.kind, true, 1}, &pass, NO_TRAFFIC);
  fifth_of_hop(mobius, factor, FIFTH_B, local.batch != NULL, hop);
}

/* Applies B to the inputs of a hop. That takes a pass into the outputs of `spare`, unless B is a
 * number (Shamir), which this function returns. */
static double apply_b_first(struct mobius *mobius, struct schur_batch *hop,
                            const struct schur_batch *spare) {
  if (mobius->params.mobius.c == 0)
    return mobius->params.mobius.b;
  struct schur_batch pass = *hop;
  for (int i = 0; i < hop->count; i++)
    hop->systems[i].in = pass.systems[i].out = spare->systems[i].out;
  apply_fifth(mobius, (struct fifth_product){FIFTH_B, false, 1}, &pass,
              traffic_into_hop(&mobius->space->hopping, hop));
  hop->faces_sent = true;
  return 1;
}

/* out = on_local local + factor (Hop B) in, where the adjoint of Hop B is B^+ Hop^+. */
static void hop_b_plus(struct mobius *mobius, struct field *out, double factor, struct field *in,
                       enum fifth_kind on_local, const struct field *local, bool dagger) {
  struct schur_batch hop = single_hop(out, in, dagger);
  const struct schur_batch others =
      single_hop(scratch_like(mobius, in, in->parity), (struct field *)local, dagger);
  if (!dagger)
    factor *= apply_b_first(mobius, &hop, &others);
  last_hop(mobius, (struct local_term){on_local, local ? &others : NULL}, factor, &hop);
}

static enum status prepare(struct dirac *dirac, struct error *error) {
  return ON_RANK_0(fifth_check(&mobius_of(dirac)->params, error), error);
}

static void apply(struct dirac *dirac, struct field out[2], struct field in[2], bool dagger) {
  for (int parity = EVEN; parity <= ODD; parity++)
    hop_b_plus(mobius_of(dirac), &out[parity], 1, &in[!parity], FIFTH_T, &in[parity], dagger);
}

/* B^-1 gains nothing where it is a number, and loses where a shift outweighs the hops. */
static bool prepare_preconditioner(struct dirac *dirac, double shift) {
  const struct mobius_params *params = &mobius_of(dirac)->params.mobius;
  return params->c != 0 && params->b - fabs(params->c) >= LEAST_PRECONDITIONED_B &&
         shift <= params->b * params->b;
}

static void precondition(struct dirac *dirac, const struct schur_batch *batch) {
  apply_fifth(mobius_of(dirac), (struct fifth_product){FIFTH_B_INVERSE, batch->dagger, 1}, batch,
              NO_TRAFFIC);
}

/* Applies M^+ to the vectors that a shift multiplies. */
static void map_back(struct dirac *dirac, const struct schur_batch *batch) {
  struct schur_batch pass = {.dagger = true};
  for (const struct schur_system *s = batch->systems; s < batch->systems + batch->count; s++)
    if (s->shift != 0)
      pass.systems[pass.count++] =
          (struct schur_system){s->mapped, s->mapped, .lane.halt = s->lane.halt};
  if (pass.count > 0)
    precondition(dirac, &pass);
}

/* F = T B^-1 - Hop (B T^-1) Hop, and F^+ has the same form. */
static void apply_preconditioned(struct mobius *mobius, const struct schur_batch *batch,
                                 const struct schur_batch hops[2]) {
  map_back(&mobius->dirac, batch);
  fifth_of_hop(mobius, 1, FIFTH_B_T_INVERSE, false, &hops[0]);
  fifth_plus_hop(mobius, (struct local_term){FIFTH_T_B_INVERSE, batch}, -1, &hops[1]);
}

/* S = T - Hop (B T^-1) Hop B and S^+ = T^+ - B^+ Hop^+ (B T^-1)^+ Hop^+. Every matrix that follows
 * a hop is fused with it. */
static void schur(struct dirac *dirac, const struct schur_batch *batch) {
  struct mobius *mobius = mobius_of(dirac);
  struct schur_batch hops[2];
  split_hops(batch, &mobius->space->scratch[ODD], hops);
  if (batch->preconditioned) {
    apply_preconditioned(mobius, batch, hops);
    return;
  }
  const double factor = batch->dagger ? 1 : apply_b_first(mobius, &hops[0], batch);
  fifth_of_hop(mobius, factor, FIFTH_B_T_INVERSE, false, &hops[0]);
  last_hop(mobius, (struct local_term){FIFTH_T, batch}, -1, &hops[1]);
}

static struct faces *input_faces(struct dirac *dirac, const struct schur_batch *batch) {
  const struct mobius *mobius = mobius_of(dirac);
  const bool begins_with_b =
      !batch->preconditioned && !batch->dagger && mobius->params.mobius.c != 0;
  return begins_with_b ? NULL : &mobius->space->hopping.faces;
}

static void reduce(struct dirac *dirac, struct field *out, struct field b[2], bool dagger) {
  struct mobius *mobius = mobius_of(dirac);
  struct field *odd = scratch_like(mobius, out, ODD);
  mobius_fifth(mobius, odd, (struct fifth_product){FIFTH_T_INVERSE, dagger, 1}, &b[ODD], NULL);
  hop_b_plus(mobius, out, -1, odd, FIFTH_ONE, &b[EVEN], dagger);
}

static void complete(struct dirac *dirac, struct field x[2], const struct field *b_odd,
                     bool dagger) {
  struct mobius *mobius = mobius_of(dirac);
  hop_b_plus(mobius, &x[ODD], -1, &x[EVEN], FIFTH_ONE, b_odd, dagger);
  mobius_fifth(mobius, &x[ODD], (struct fifth_product){FIFTH_T_INVERSE, dagger, 1}, &x[ODD], NULL);
}

/* Only the hop depends on the links, and it acts on B x. */
static struct force_norms derivative(struct dirac *dirac, struct field x[2], struct field y[2],
                                     struct kick kick) {
  struct mobius *mobius = mobius_of(dirac);
  struct hop_force_args args = {.links = field_read_su3_halo(mobius->space->hopping.links),
                                .sides.phases = hopping_phases(&mobius->space->hopping),
                                .ls = x->ls,
                                .kick = {field_write(kick.momentum), kick.dt}};
  for (int parity = EVEN; parity <= ODD; parity++) {
    struct field *bx = scratch_like(mobius, x, parity);
    mobius_fifth(mobius, bx, (struct fifth_product){FIFTH_B, false, 1}, &x[parity], NULL);
    args.sides.x[parity] = field_read_halo(bx);
    args.sides.y[parity] = field_read_halo(&y[parity]);
  }
  kernel_hop_force(
      tallied(x->lattice, over_neighbourhoods(x->lattice, 4, 2 * SPINOR_REALS * x->ls)), &args);
  return force_norms_take(x->lattice);
}

void mobius_space_init(struct mobius_space *space, struct arena *arena, struct field *links, int ls,
                       const double theta[4]) {
  hopping_init(&space->hopping, arena, links, ls, theta);
  spinor_pair_init(space->scratch, arena, links->lattice, ls);
}

void mobius_init(struct mobius *mobius, struct arena *arena, struct mobius_space *space) {
  static const struct dirac_methods methods = {.prepare = prepare,
                                               .apply = apply,
                                               .schur = schur,
                                               .input_faces = input_faces,
                                               .prepare_preconditioner = prepare_preconditioner,
                                               .precondition = precondition,
                                               .reduce = reduce,
                                               .complete = complete,
                                               .derivative = derivative};
  const int ls = space->scratch->ls;
  *mobius = (struct mobius){.dirac = {&methods, hopping_shape(ls)}, .space = space};
  const size_t bytes = sizeof(struct fifth_weight[FIFTH_KINDS][2][2]) * (size_t)(ls * ls);
  arena_reserve(arena, &mobius->table.device, MEMORY_DEVICE, bytes);
  arena_reserve(arena, &mobius->table.host, MEMORY_STAGING, bytes);
}

/* In 32 bits, weights below this fraction of the largest are dropped. They would add nothing but
 * slow subnormal numbers. */
static const double NEGLIGIBLE = 1e-20;

/* Appends Ls weights to the table, and returns where the device will have them. */
static const struct fifth_weight *append(struct fifth_table *table, int *used, const double *values,
                                         int ls) {
  double largest = 0;
  for (int s = 0; s < ls; s++)
    largest = fmax(largest, fabs(values[s]));
  struct fifth_weight *weights = (struct fifth_weight *)table->host.data + *used;
  for (int s = 0; s < ls; s++)
    weights[s] = (struct fifth_weight){
        values[s], fabs(values[s]) < NEGLIGIBLE * largest ? 0 : (float)values[s]};
  *used += ls;
  return (const struct fifth_weight *)table->device.data + (*used - ls);
}

static struct recurrence *recurrence_in(struct fifth_table *table, enum fifth_kind kind,
                                        bool dagger, enum chirality chirality) {
  struct fifth_view *view = &table->views[kind][dagger];
  view->reflected = kind == FIFTH_REFLECTED_B;
  return chirality == PLUS ? &view->plus : &view->minus;
}

/* Both of these take rank 0's numbers, since hosts may round powers differently. */
static void add_recurrences(struct fifth_table *table, int *used, const struct fifth_params *params,
                            enum fifth_kind kind, enum chirality chirality) {
  struct fifth_recurrence both[2];
  fifth_recurrences(params, kind, chirality, both);
  comm_broadcast(both, sizeof both);
  for (int dagger = 0; dagger < 2; dagger++) {
    const struct fifth_recurrence *r = &both[dagger];
    const struct fifth_weight *column = append(table, used, r->column, params->mobius.ls),
                              *row = append(table, used, r->row, params->mobius.ls);
    *recurrence_in(table, kind, dagger, chirality) =
        (struct recurrence){r->own, r->earlier, r->ratio, column, row, .step = r->step};
  }
}

static void add_dense(struct fifth_table *table, int *used, const struct fifth_params *params,
                      enum fifth_kind kind, enum chirality chirality) {
  const int ls = params->mobius.ls;
  struct fifth_matrix m;
  fifth_matrix(params, kind, chirality, &m);
  comm_broadcast(m.e, (size_t)ls * sizeof m.e[0]);
  for (int dagger = 0; dagger < 2; dagger++)
    for (int t = 0; t < ls; t++) {
      double column[MAX_LS];
      for (int s = 0; s < ls; s++)
        column[s] = dagger ? m.e[t][s] : m.e[s][t];
      const struct fifth_weight *weights = append(table, used, column, ls);
      if (t == 0)
        *recurrence_in(table, kind, dagger, chirality) =
            (struct recurrence){.column = weights, .dense = true};
    }
}

void mobius_set(struct mobius *mobius, const struct fifth_params *params) {
  mobius->params = *params;
  struct fifth_table *table = &mobius->table;
  const bool dense = comm_from_rank_0(fifth_is_lopsided(params)) != 0;
  int used = 0;
  for (enum fifth_kind kind = 0; kind < FIFTH_KINDS; kind++)
    for (enum chirality chirality = PLUS; chirality <= MINUS; chirality++)
      (dense ? add_dense : add_recurrences)(table, &used, params, kind, chirality);
  device_upload(table->device.data, table->host.data, (size_t)used * sizeof(struct fifth_weight));
}
