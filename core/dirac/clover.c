#include "core/dirac/clover.h"

#include "core/fields/spinor.h"
#include "kernels/site/clover.h"
#include "kernels/site/quark_force.h"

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
  struct hop_args args;
  struct hop_launches hop = hop_launches_begin(&clover->hopping, &args, out, in,
                                               (struct schur_options){.dagger = dagger});
  while (hop_launches_next(&hop))
    kernel_hop(hop.launch, &args);
}

void clover_piece(struct clover *clover, const struct field *image, struct piece piece) {
  const struct su3_view links = hopping_links(&clover->hopping, PRECISION_32);
  const struct view term = clover_term(clover, PRECISION_32, image->parity);
  LAUNCH(clover_piece, over_field(image), piece, links, term);
}

/* out = A local + factor Hop neighbours */
static void hop_plus_term(struct clover *clover, struct field *out, const struct field *local,
                          double factor, struct field *neighbours, struct schur_options options) {
  struct hop_plus_clover_args args = {.blocks = clover_term(clover, local->precision, out->parity),
                                      .local = field_read(local),
                                      .factor = factor,
                                      .hasenbusch_shift = options.hasenbusch_shift,
                                      .epilogue = epilogue_of(options)};
  struct hop_launches hop =
      hop_launches_begin(&clover->hopping, &args.hop, out, neighbours, options);
  while (hop_launches_next(&hop))
    kernel_hop_plus_clover(hop.launch, &args);
}

static void apply_odd_inverse(struct clover *clover, struct field *out, const struct field *in) {
  LAUNCH(clover_apply, over_field(out), field_write(out),
         clover_inverse(clover, out->precision, ODD), field_read(in));
}

static enum status prepare(struct dirac *dirac, struct error *error) {
  return clover_invert(clover_of(dirac), ODD, error);
}

static void apply(struct dirac *dirac, struct field out[2], struct field in[2], bool dagger) {
  for (int parity = EVEN; parity <= ODD; parity++)
    hop_plus_term(clover_of(dirac), &out[parity], &in[parity], 1, &in[!parity],
                  (struct schur_options){.dagger = dagger});
}

static void schur(struct dirac *dirac, struct field *out, struct field *in,
                  struct schur_options options) {
  struct clover *clover = clover_of(dirac);
  struct field *odd = &clover->odd[in->precision];
  struct hop_then_clover_args args = {.blocks = clover_inverse(clover, in->precision, ODD)};
  struct hop_launches hop =
      hop_launches_begin(&clover->hopping, &args.hop, odd, in,
                         (struct schur_options){options.dagger, .halt = options.halt});
  while (hop_launches_next(&hop))
    kernel_hop_then_clover(hop.launch, &args);
  hop_plus_term(clover, out, in, -1, odd, options);
}

static void reduce(struct dirac *dirac, struct field *out, struct field b[2], bool dagger) {
  struct clover *clover = clover_of(dirac);
  struct field *odd = &clover->odd[PRECISION_64];
  apply_odd_inverse(clover, odd, &b[ODD]);
  clover_hop(clover, out, odd, dagger);
  spinor_combine(out, 1, &b[EVEN], -1, out);
}

static void complete(struct dirac *dirac, struct field x[2], const struct field *b_odd,
                     bool dagger) {
  struct clover *clover = clover_of(dirac);
  struct field *odd = &clover->odd[x->precision];
  clover_hop(clover, odd, &x[EVEN], dagger);
  spinor_combine(odd, b_odd ? 1 : 0, b_odd ? b_odd : odd, -1, odd);
  apply_odd_inverse(clover, &x[ODD], odd);
}

static struct hop_sides sides_of(struct field x[2], struct field y[2]) {
  struct hop_sides sides;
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
  args.leaves = clover->csw != 0;
  args.kick = (struct kick_args){field_write(kick.momentum), kick.dt};
  if (args.leaves)
    args.tensor = field_read_halo(clover->tensor);
  kernel_clover_force(tallied(lattice, over_sites(lattice, 4)), &args);
  return force_norms_take(lattice);
}

/* A change -tr(M dA), with M Hermitian, is one of sum Re tr(i T Q) over the leaves Q, where
 * T = leaf_weight() tr_spin(sigma M). */
static double leaf_weight(const struct clover *clover) {
  return -clover->csw / 8;
}

static void weigh_leaves(struct clover *clover, struct field x[2], struct field y[2], bool add) {
  for (int parity = EVEN; parity <= ODD && clover->csw != 0; parity++) {
    const struct sigma_outer_args args = {.tensor = field_write(clover->tensor),
                                          .x = field_read(&x[parity]),
                                          .y = field_read(&y[parity]),
                                          .parity = parity,
                                          .coefficient = leaf_weight(clover),
                                          .add = add};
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
  LAUNCH(sigma_trace, over_field(out), field_write(out), inverse, parity, coefficient);
  return STATUS_OK;
}

enum status clover_logdet_force(struct clover *clover, int flavours, struct kick kick,
                                struct force_norms *norms, struct error *error) {
  TRY(clover_invert(clover, ODD, error)); /* first, since it may use the tensor */
  field_zero(clover->tensor);
  TRY(clover_sigma_trace(clover, clover->tensor, ODD, flavours * leaf_weight(clover), error));
  *norms = gather_force(clover, (struct clover_force_args){0}, kick);
  return STATUS_OK;
}

void clover_init(struct clover *clover, struct arena *arena, struct field *links,
                 struct field *tensor, const struct quark_params *quark) {
  static const struct dirac_methods methods = {prepare, apply, schur, reduce, complete, derivative};
  *clover = (struct clover){.dirac = {&methods},
                            .links = links,
                            .tensor = tensor,
                            .mass = quark->mass,
                            .csw = quark->csw};
  struct lattice *lattice = links->lattice;
  hopping_init(&clover->hopping, arena, links, PRECISION_16, LS_4D);
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
    spinor_init(&clover->odd[precision], arena, lattice, precision, ODD, LS_4D);
    /* Only S is applied in 16 bits, and it needs A on even sites and A^-1 on odd ones. */
    for (int parity = EVEN; parity <= ODD; parity++) {
      if (precision != PRECISION_16 || parity == EVEN)
        field_init_on_parity(&clover->term[precision][parity].field, arena, lattice, FIELD_BLOCKS,
                             precision, parity, 1);
      if (precision != PRECISION_16 || parity == ODD)
        field_init_on_parity(&clover->inverse[precision][parity].field, arena, lattice,
                             FIELD_BLOCKS, precision, parity, 1);
    }
  }
}
