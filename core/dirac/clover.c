#include "core/dirac/clover.h"

#include "core/dirac/site_term.h"
#include "core/fields/spinor.h"

#include <float.h>

/* CG takes M up to this shift over (4 + m0)^2, and up to this norm of A^-1 times 4 + m0. */
static const double LARGEST_PRECONDITIONED_SHIFT = 0.35, LARGEST_PRECONDITIONER = 2.2;

static struct clover_operator *operator_of(struct dirac *dirac) {
  return (struct clover_operator *)dirac;
}

static struct clover *clover_of(struct dirac *dirac) {
  return operator_of(dirac)->clover;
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
  clover->site_term->hop(clover, &batch);
}

void clover_piece(struct clover *clover, const struct field *image, struct piece piece) {
  const struct su3_view links = hopping_links(&clover->hopping, PRECISION_32);
  const struct view term = clover_term(clover, PRECISION_32, image->parity);
  LAUNCH(clover_piece, over_field(image), piece, links, hopping_phases(&clover->hopping), term);
}

/* Returns the twist of T + i shift gamma5, or of its adjoint. */
static struct twist twist_of(const struct clover_operator *op, double shift, bool dagger) {
  const double mu = op->twist.mu + shift;
  return (struct twist){dagger ? -mu : mu, op->twist.epsbar};
}

static void hop_plus_term(struct clover_operator *op, double shift, const struct schur_batch *hop,
                          const struct schur_batch *whole) {
  struct twist twist = twist_of(op, shift, hop->dagger);
  twist.mu += hop->hasenbusch_shift;
  op->clover->site_term->hop_plus_term(op->clover, twist, hop, whole);
}

static void hop_then_inverse(struct clover_operator *op, const struct schur_batch *hop) {
  op->clover->site_term->hop_then_inverse(op->clover, twist_of(op, 0, hop->dagger), hop);
}

static void apply_odd_inverse(struct clover_operator *op, struct field *out, const struct field *in,
                              bool dagger) {
  op->clover->site_term->apply_inverse(op->clover, twist_of(op, 0, dagger), out, in);
}

static enum status prepare(struct dirac *dirac, struct error *error) {
  struct clover *clover = clover_of(dirac);
  return clover->site_term->has_blocks ? clover_invert(clover, ODD, error) : STATUS_OK;
}

static void apply(struct dirac *dirac, struct field out[2], struct field in[2], bool dagger) {
  for (int parity = EVEN; parity <= ODD; parity++) {
    const struct schur_batch hop = single_hop(&out[parity], &in[!parity], dagger),
                             local = single_hop(&out[parity], &in[parity], dagger);
    hop_plus_term(operator_of(dirac), 0, &hop, &local);
  }
}

static struct view preconditioner_blocks(struct dirac *dirac, enum precision precision) {
  return clover_inverse(clover_of(dirac), precision, EVEN);
}

/* S leaves x_o = -T^-1 Hop x_e in the odd scratch, as complete() would. The caller of F has applied
 * its last factor. */
static void schur(struct dirac *dirac, const struct schur_batch *batch) {
  struct clover_operator *op = operator_of(dirac);
  struct schur_batch hops[2];
  split_hops(batch, &op->clover->odd, hops);
  hops[0].negated = !batch->preconditioned;
  for (int i = 0; i < batch->count && batch->preconditioned && !batch->dagger; i++)
    hops[0].systems[i].in = batch->systems[i].mapped;
  hop_then_inverse(op, &hops[0]);
  if (batch->preconditioned)
    op->clover->site_term->end_preconditioned(op->clover, twist_of(op, op->shift, batch->dagger).mu,
                                              &hops[1], batch);
  else
    hop_plus_term(op, op->shift, &hops[1], batch);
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
  const double mu = twist_of(operator_of(dirac), operator_of(dirac)->shift, false).mu;
  return clover->site_term->end_preconditioned && clover->csw != 0 && diagonal >= 1 &&
         shift + mu * mu <= LARGEST_PRECONDITIONED_SHIFT * diagonal * diagonal &&
         clover_invert_untwisted(clover) &&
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
  apply_odd_inverse(operator_of(dirac), odd, &b[ODD], dagger);
  clover_hop(clover, out, odd, dagger);
  spinor_combine(out, 1, &b[EVEN], -1, out);
}

static void complete(struct dirac *dirac, struct field x[2], const struct field *b_odd,
                     bool dagger) {
  struct clover *clover = clover_of(dirac);
  if (!b_odd) {
    struct schur_batch hop = single_hop(&x[ODD], &x[EVEN], dagger);
    hop.negated = true;
    hop_then_inverse(operator_of(dirac), &hop);
    return;
  }
  struct field *odd = field_recast(&clover->odd, x->precision);
  clover_hop(clover, odd, &x[EVEN], dagger);
  spinor_combine(odd, 1, b_odd, -1, odd);
  apply_odd_inverse(operator_of(dirac), &x[ODD], odd, dagger);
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

static const struct dirac_methods METHODS = {.prepare = prepare,
                                             .apply = apply,
                                             .schur = schur,
                                             .input_faces = input_faces,
                                             .prepare_preconditioner = prepare_preconditioner,
                                             .precondition = precondition,
                                             .preconditioner_blocks = preconditioner_blocks,
                                             .reduce = reduce,
                                             .complete = complete,
                                             .derivative = clover_derivative};

void clover_init_without_blocks(struct clover *clover, struct arena *arena, struct field *links,
                                double mass, const double theta[4]) {
  *clover = (struct clover){.own = {{&METHODS, hopping_shape(LS_4D), .twisted = true}, clover},
                            .site_term = &NUMBER_SITE_TERM,
                            .links = links,
                            .mass = mass};
  hopping_init(&clover->hopping, arena, links, LS_4D, theta);
  spinor_init(&clover->odd, arena, links->lattice, PRECISION_64, ODD, LS_4D);
}

void clover_init(struct clover *clover, struct arena *arena, struct field *links,
                 struct field *tensor, const struct quark_params *quark) {
  const int flavours = quark_source_flavours(quark);
  const struct site_term *site_term = flavours > 1     ? &DOUBLET_SITE_TERM
                                      : quark->mu != 0 ? &TWISTED_SITE_TERM
                                                       : &PLAIN_SITE_TERM;
  *clover = (struct clover){
      .own = {{&METHODS, hopping_shape(flavours), .twisted = site_term != &PLAIN_SITE_TERM},
              clover,
              .twist = {quark->mu, quark->epsbar}},
      .site_term = site_term,
      .links = links,
      .tensor = tensor,
      .mass = quark->mass,
      .csw = quark->csw,
      .order = series_order(quark),
      .exponent_mass = quark->mass};
  struct lattice *lattice = links->lattice;
  hopping_init(&clover->hopping, arena, links, flavours, quark->theta);
  for (int parity = EVEN; parity <= ODD && clover->order; parity++)
    field_init_on_parity(&clover->exponent[parity], arena, lattice, FIELD_BLOCKS, PRECISION_64,
                         parity, 1);
  spinor_init(&clover->odd, arena, lattice, PRECISION_64, ODD, flavours);
  for (enum precision precision = 0; precision < PRECISION_COUNT && clover_is_twisted(clover);
       precision++)
    field_init_on_parity(&clover->second[precision].field, arena, lattice, FIELD_BLOCKS, precision,
                         ODD, 1);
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
