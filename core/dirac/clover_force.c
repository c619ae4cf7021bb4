/* The forces of a clover operator and of its determinant on odd sites. */
#include "core/dirac/clover.h"

#include "core/gauge/flux.h"
#include "kernels/site/quark_force.h"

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
  const struct launch launch = over_parity(x->lattice, PRECISION_64);
  for (int parity = EVEN; parity <= ODD && clover->csw != 0; parity++)
    for (int flavour = 0; flavour < clover_flavours(clover); flavour++) {
      const struct sigma_outer_args args = {.tensor = field_write(clover->tensor),
                                            .x = field_read(&x[parity]),
                                            .y = field_read(&y[parity]),
                                            .parity = parity,
                                            .flavours = clover_flavours(clover),
                                            .flavour = flavour,
                                            .coefficient = leaf_weight(clover),
                                            .add = add || flavour > 0};
      if (clover->order)
        LAUNCH(sigma_exponential, launch, args, clover_exponent(clover, parity));
      else
        kernel_sigma_outer(launch, &args);
    }
}

struct force_norms clover_derivative(struct dirac *dirac, struct field x[2], struct field y[2],
                                     struct kick kick) {
  struct clover *clover = ((struct clover_operator *)dirac)->clover;
  weigh_leaves(clover, x, y, false);
  return gather_force(clover, (struct clover_force_args){.sides = sides_of(x, y), .hop = true},
                      kick);
}

void clover_sum_add(struct clover_sum *sum, struct field x[2], struct field y[2]) {
  const bool add = sum->count++ > 0;
  weigh_leaves(sum->clover, x, y, add);
  LAUNCH(hop_outer, over_sites(x->lattice, 4), field_write(sum->staples), sides_of(x, y), x->ls,
         add);
}

struct force_norms clover_sum_kick(const struct clover_sum *sum, struct kick kick) {
  return gather_force(sum->clover, (struct clover_force_args){.kept = field_read(sum->staples)},
                      kick);
}

enum status clover_logdet(struct clover *clover, int parity, double *logdet, struct error *error) {
  TRY(clover_invert(clover, parity, error));
  *logdet = clover_flavours(clover) * clover->logdet[parity];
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
  if (clover->order && !clover_is_twisted(clover)) /* det exp(X) is 1 */
    return STATUS_OK;
  TRY(clover_invert(clover, ODD, error)); /* first, since it may use the tensor */
  field_zero(clover->tensor);
  double weight = flavours * leaf_weight(clover);
  struct view blocks = clover_inverse(clover, PRECISION_64, ODD);
  /* The inverse commutes with an exponential A, whose derivative so turns it into A^2 / (A^2 +
   * m^2). The 1 in that has no force. */
  if (clover->order) {
    const struct twist twist = clover->own.twist;
    weight *= twist.epsbar * twist.epsbar - twist.mu * twist.mu;
    blocks = clover_twisted_inverse(clover, PRECISION_64, twist).second;
  }
  LAUNCH(sigma_trace, over_parity(clover->links->lattice, PRECISION_64),
         field_write(clover->tensor), blocks, ODD, weight, .skew = true);
  *norms = gather_force(clover, (struct clover_force_args){0}, kick);
  return STATUS_OK;
}
