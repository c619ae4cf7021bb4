#include "core/dirac/clover.h"

#include "core/fields/spinor.h"
#include "core/gauge/flux.h"
#include "kernels/site/quark_force.h"

#include <float.h>

/* CG takes M up to this shift over (4 + m0)^2, and up to this norm of A^-1 times 4 + m0. */
static const double LARGEST_PRECONDITIONED_SHIFT = 0.35, LARGEST_PRECONDITIONER = 2.2;

static struct clover *clover_of(struct dirac *dirac) {
  return (struct clover *)dirac;
}

void clover_set_mass(struct clover *clover, double mass) {
  clover->mass = mass;
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
    for (int parity = EVEN; parity <= ODD; parity++)
      clover->term[precision][parity].links_version =
          clover->inverse[precision][parity].links_version = 0;
}

void clover_hop(struct clover *clover, struct field *out, struct field *in, bool dagger) {
  const struct schur_batch batch = single_hop(out, in, dagger);
  struct plain_hop_args args[1];
  LAUNCH_HOP(plain_hop, &clover->hopping, &batch, args);
}

void clover_piece(struct clover *clover, const struct field *image, struct piece piece) {
  const struct su3_view links = hopping_links(&clover->hopping, PRECISION_32);
  const struct view term = clover_term(clover, PRECISION_32, image->parity);
  LAUNCH(clover_piece, over_field(image), piece, links, hopping_phases(&clover->hopping), term);
}

/* out = A local + Hop in, where `local` is the input of the same system of `whole`. */
static void hop_plus_term(struct clover *clover, const struct schur_batch *hop,
                          const struct schur_batch *whole) {
  const struct field *first = whole->systems->in;
  const struct view blocks = clover_term(clover, first->precision, first->parity);
  struct hop_plus_clover_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i] = (struct hop_plus_clover_args){.blocks = blocks,
                                            .local = field_read(whole->systems[i].in),
                                            .hasenbusch_shift = hop->hasenbusch_shift,
                                            .other = field_read_if_any(hop->systems[i].other),
                                            .epilogue = epilogue_of(&hop->systems[i])};
  LAUNCH_HOP(hop_plus_clover, &clover->hopping, hop, args);
}

static void hop_then_inverse(struct clover *clover, const struct schur_batch *hop) {
  const struct view blocks = clover_inverse(clover, hop->systems->in->precision, ODD);
  struct hop_then_clover_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i].blocks = blocks;
  LAUNCH_HOP(hop_then_clover, &clover->hopping, hop, args);
}

static void apply_odd_inverse(struct clover *clover, struct field *out, const struct field *in) {
  LAUNCH(clover_apply, over_field(out), field_write(out),
         clover_inverse(clover, out->precision, ODD), .in = field_read(in));
}

static enum status prepare(struct dirac *dirac, struct error *error) {
  return clover_invert(clover_of(dirac), ODD, error);
}

static void apply(struct dirac *dirac, struct field out[2], struct field in[2], bool dagger) {
  for (int parity = EVEN; parity <= ODD; parity++) {
    const struct schur_batch hop = single_hop(&out[parity], &in[!parity], dagger),
                             local = single_hop(&out[parity], &in[parity], dagger);
    hop_plus_term(clover_of(dirac), &hop, &local);
  }
}

static struct view preconditioner_blocks(struct dirac *dirac, enum precision precision) {
  return clover_inverse(clover_of(dirac), precision, EVEN);
}

/* F = 1 - Hop A^-1 Hop A^-1, of which the caller has applied the last factor. */
static void apply_preconditioned(struct clover *clover, const struct schur_batch *batch,
                                 struct schur_batch hops[2]) {
  struct minus_hop_args args[MAX_SYSTEMS];
  for (int i = 0; i < batch->count; i++) {
    hops[0].systems[i].in = batch->systems[i].mapped;
    args[i].local = field_read(batch->systems[i].in);
  }
  hop_then_inverse(clover, &hops[0]);
  LAUNCH_HOP(minus_hop, &clover->hopping, &hops[1], args);
}

/* F^+ = 1 - A^-1 Hop^+ A^-1 Hop^+ */
static void apply_preconditioned_adjoint(struct clover *clover, const struct schur_batch *batch,
                                         struct schur_batch hops[2]) {
  const struct view blocks = clover_inverse(clover, batch->systems->in->precision, EVEN);
  struct minus_clover_hop_args args[MAX_SYSTEMS];
  for (int i = 0; i < batch->count; i++) {
    const struct epilogue epilogue = epilogue_of(&batch->systems[i]);
    args[i] = (struct minus_clover_hop_args){.local = field_read(batch->systems[i].in),
                                             .blocks = blocks,
                                             .shifted = epilogue.shifted,
                                             .shift = epilogue.shift};
  }
  hop_then_inverse(clover, &hops[0]);
  LAUNCH_HOP(minus_clover_hop, &clover->hopping, &hops[1], args);
}

/* Leaves x_o = -A^-1 Hop x_e in the odd scratch, as complete() would. */
static void schur(struct dirac *dirac, const struct schur_batch *batch) {
  struct clover *clover = clover_of(dirac);
  struct schur_batch hops[2];
  split_hops(batch, &clover->odd, hops);
  if (batch->preconditioned) {
    (batch->dagger ? apply_preconditioned_adjoint : apply_preconditioned)(clover, batch, hops);
    return;
  }
  hops[0].negated = true;
  hop_then_inverse(clover, &hops[0]);
  hop_plus_term(clover, &hops[1], batch);
}

static struct faces *input_faces(struct dirac *dirac, const struct schur_batch *batch) {
  (void)batch;
  return &clover_of(dirac)->hopping.faces;
}

/* M gains nothing where A is a number, and loses where a shift outweighs the hops, or where rough
 * links make A nearly singular on some site. */
static bool prepare_preconditioner(struct dirac *dirac, double shift) {
  struct clover *clover = clover_of(dirac);
  const double diagonal = 4 + clover->mass;
  return clover->csw != 0 && diagonal >= 1 &&
         shift <= LARGEST_PRECONDITIONED_SHIFT * diagonal * diagonal &&
         clover_invert(clover, EVEN, &(struct error){""}) == STATUS_OK &&
         clover->largest_inverse[EVEN] * diagonal <= LARGEST_PRECONDITIONER;
}

static void precondition(struct dirac *dirac, const struct schur_batch *batch) {
  const struct field *first = batch->systems->in;
  const struct view blocks = preconditioner_blocks(dirac, first->precision);
  struct clover_apply_args args[MAX_SYSTEMS];
  for (int i = 0; i < batch->count; i++) {
    const struct schur_system *system = &batch->systems[i];
    args[i] = (struct clover_apply_args){field_write(system->out), blocks, field_read(system->in),
                                         field_read_if_any(system->residual)};
  }
  kernel_clover_apply(batch_launch(over_field(first), batch, &(struct batch){0}), args);
}

static void reduce(struct dirac *dirac, struct field *out, struct field b[2], bool dagger) {
  struct clover *clover = clover_of(dirac);
  struct field *odd = field_recast(&clover->odd, PRECISION_64);
  apply_odd_inverse(clover, odd, &b[ODD]);
  clover_hop(clover, out, odd, dagger);
  spinor_combine(out, 1, &b[EVEN], -1, out);
}

static void complete(struct dirac *dirac, struct field x[2], const struct field *b_odd,
                     bool dagger) {
  struct clover *clover = clover_of(dirac);
  if (!b_odd) {
    struct schur_batch hop = single_hop(&x[ODD], &x[EVEN], dagger);
    hop.negated = true;
    hop_then_inverse(clover, &hop);
    return;
  }
  struct field *odd = field_recast(&clover->odd, x->precision);
  clover_hop(clover, odd, &x[EVEN], dagger);
  spinor_combine(odd, 1, b_odd, -1, odd);
  apply_odd_inverse(clover, &x[ODD], odd);
}

static struct hop_sides sides_of(struct field x[2], struct field y[2]) {
  struct hop_sides sides = {0};
  for (int parity = EVEN; parity <= ODD; parity++) {
    sides.x[parity] = field_read_halo(&x[parity]);
    sides.y[parity] = field_read_halo(&y[parity]);
  }
  return sides;
}

/* Kicks with the clover leaves, weighted by the scratch tensor, and with any hop that `args`
 * has. */
static struct force_norms gather_force(struct clover *clover, struct clover_force_args args,
                                       struct kick kick) {
  struct lattice *lattice = clover->links->lattice;
  args.links = hopping_links(&clover->hopping, PRECISION_64);
  args.sides.phases = hopping_phases(&clover->hopping);
  args.kick = (struct kick_args){field_write(kick.momentum), kick.dt};
  if (clover->csw != 0) {
    args.tensor = field_read_halo(clover->tensor);
    args.flux = flux_view(lattice, CLOVER_FLUXES);
    LAUNCH(clover_flux, over_loop_bases(lattice, CLOVER_FLUXES), args.flux, args.tensor,
           args.links);
  }
  kernel_clover_force(tallied(lattice, over_flux_links(lattice, CLOVER_FLUXES)), &args);
  return force_norms_take(lattice);
}

/* A change -tr(M dA), with M Hermitian, is one of sum Re tr(i T Q) over the leaves Q, where
 * T = leaf_weight() tr_spin(sigma M). For the exponential term, M is the derivative of A along M.
 */
static double leaf_weight(const struct clover *clover) {
  return -clover->csw / 8 / (clover->order ? 4 + clover->exponent_mass : 1);
}

static void weigh_leaves(struct clover *clover, struct field x[2], struct field y[2], bool add) {
  for (int parity = EVEN; parity <= ODD && clover->csw != 0; parity++) {
    const struct sigma_outer_args args = {.tensor = field_write(clover->tensor),
                                          .x = field_read(&x[parity]),
                                          .y = field_read(&y[parity]),
                                          .parity = parity,
                                          .coefficient = leaf_weight(clover),
                                          .add = add};
    if (clover->order)
      LAUNCH(sigma_exponential, over_field(x), args, clover_exponent(clover, parity));
    else
      kernel_sigma_outer(over_field(x), &args);
  }
}

static struct force_norms derivative(struct dirac *dirac, struct field x[2], struct field y[2],
                                     struct kick kick) {
  struct clover *clover = clover_of(dirac);
  weigh_leaves(clover, x, y, false);
  return gather_force(clover, (struct clover_force_args){.sides = sides_of(x, y), .hop = true},
                      kick);
}

void clover_sum_add(struct clover_sum *sum, struct field x[2], struct field y[2]) {
  const bool add = sum->count++ > 0;
  weigh_leaves(sum->clover, x, y, add);
  LAUNCH(hop_outer, over_sites(x->lattice, 4), field_write(sum->staples), sides_of(x, y), add);
}

struct force_norms clover_sum_kick(const struct clover_sum *sum, struct kick kick) {
  return gather_force(sum->clover, (struct clover_force_args){.kept = field_read(sum->staples)},
                      kick);
}

enum status clover_logdet(struct clover *clover, int parity, double *logdet, struct error *error) {
  TRY(clover_invert(clover, parity, error));
  *logdet = clover->logdet[parity];
  return STATUS_OK;
}

enum status clover_sigma_trace(struct clover *clover, struct field *out, int parity,
                               double coefficient, struct error *error) {
  TRY(clover_invert(clover, parity, error));
  const struct view inverse = clover_inverse(clover, out->precision, parity);
  LAUNCH(sigma_trace, over_field(out), field_write(out), inverse, parity, coefficient,
         out->kind == FIELD_SKEW_TENSOR);
  return STATUS_OK;
}

enum status clover_logdet_force(struct clover *clover, int flavours, struct kick kick,
                                struct force_norms *norms, struct error *error) {
  *norms = (struct force_norms){0};
  if (clover->order) /* det exp(X) is 1 */
    return STATUS_OK;
  TRY(clover_invert(clover, ODD, error)); /* first, since it may use the tensor */
  field_zero(clover->tensor);
  TRY(clover_sigma_trace(clover, clover->tensor, ODD, flavours * leaf_weight(clover), error));
  *norms = gather_force(clover, (struct clover_force_args){0}, kick);
  return STATUS_OK;
}

/* Returns the order after which the series of exp(X), and of its derivative, are below rounding. */
static int series_order(const struct quark_params *quark) {
  if (quark->clover != CLOVER_EXPONENTIAL || quark->csw == 0)
    return 0;
  int order = 1;
  for (double term = clover_exponent_bound(quark); term > DBL_EPSILON / 4;)
    term *= clover_exponent_bound(quark) / ++order;
  return order;
}

void clover_init(struct clover *clover, struct arena *arena, struct field *links,
                 struct field *tensor, const struct quark_params *quark) {
  static const struct dirac_methods methods = {.prepare = prepare,
                                               .apply = apply,
                                               .schur = schur,
                                               .input_faces = input_faces,
                                               .prepare_preconditioner = prepare_preconditioner,
                                               .precondition = precondition,
                                               .preconditioner_blocks = preconditioner_blocks,
                                               .reduce = reduce,
                                               .complete = complete,
                                               .derivative = derivative};
  *clover = (struct clover){.dirac = {&methods, hopping_shape(LS_4D)},
                            .links = links,
                            .tensor = tensor,
                            .mass = quark->mass,
                            .csw = quark->csw,
                            .order = series_order(quark),
                            .exponent_mass = quark->mass};
  struct lattice *lattice = links->lattice;
  hopping_init(&clover->hopping, arena, links, LS_4D, quark->theta);
  for (int parity = EVEN; parity <= ODD && clover->order; parity++)
    field_init_on_parity(&clover->exponent[parity], arena, lattice, FIELD_BLOCKS, PRECISION_64,
                         parity, 1);
  spinor_init(&clover->odd, arena, lattice, PRECISION_64, ODD, LS_4D);
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
    for (int parity = EVEN; parity <= ODD; parity++) {
      /* Only S and F are applied in 16 bits, and they need no A on odd sites. */
      if (precision != PRECISION_16 || parity == EVEN)
        field_init_on_parity(&clover->term[precision][parity].field, arena, lattice, FIELD_BLOCKS,
                             precision, parity, 1);
      field_init_on_parity(&clover->inverse[precision][parity].field, arena, lattice, FIELD_BLOCKS,
                           precision, parity, 1);
    }
}
