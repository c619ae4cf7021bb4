/* The clover term and its inverse are rebuilt here when the links have changed. */
#include "core/dirac/clover.h"

#include "core/model/site_name.h"

static struct diagonal diagonal_of(const struct clover *clover, double mass) {
  return (struct diagonal){4 + mass, 4 + mass + (clover->links->lattice->boundary.cf - 1)};
}

struct exponent clover_exponent(const struct clover *clover, int parity) {
  return (struct exponent){field_read(&clover->exponent[parity]), clover->order,
                           diagonal_of(clover, clover->exponent_mass)};
}

/* The tensor holds the field strength. */
static void build_blocks(struct clover *clover, int parity) {
  const struct launch launch = over_parity(clover->links->lattice, PRECISION_64);
  const struct view term = derived_write(&clover->term[PRECISION_64][parity], clover->links),
                    tensor = field_read(clover->tensor);
  /* No quark lives on an open boundary, but a doublet's T must be invertible there too. */
  const double boundary = 1 + fabs(clover->own.twist.epsbar);
  if (clover->order == 0) {
    LAUNCH(clover_build, launch, term, tensor, parity, diagonal_of(clover, clover->mass),
           clover->csw, boundary);
    return;
  }
  LAUNCH(clover_build, launch, field_write(&clover->exponent[parity]), tensor, parity,
         .csw = clover->csw / (4 + clover->exponent_mass));
  LAUNCH(clover_exponentiate, launch, term, clover_exponent(clover, parity), parity,
         clover->mass - clover->exponent_mass, boundary);
}

static void build_term(struct clover *clover) {
  const struct lattice *lattice = clover->links->lattice;
  if (clover->csw == 0)
    field_zero(clover->tensor);
  else
    LAUNCH(field_strength,
           over_neighbourhoods(lattice, PLANES, 4 * TWO_ROW_REALS + PLANES * SKEW_REALS),
           field_write(clover->tensor), field_read_su3_halo(clover->links));
  for (int parity = EVEN; parity <= ODD; parity++)
    build_blocks(clover, parity);
}

static struct view in_precision(const struct clover *clover, struct derived copies[][2],
                                enum precision precision, int parity) {
  const struct field *high = &copies[PRECISION_64][parity].field;
  if (precision == PRECISION_64)
    return field_read(high);
  return field_read(derived_narrowed(&copies[precision][parity], high, clover->links));
}

struct view clover_term(struct clover *clover, enum precision precision, int parity) {
  if (!derived_is_current(&clover->term[PRECISION_64][parity], clover->links))
    build_term(clover);
  return in_precision(clover, clover->term, precision, parity);
}

static enum status invert(struct clover *clover, int parity, bool twisted, struct error *error) {
  struct derived *inverse = &clover->inverse[PRECISION_64][parity];
  if (derived_is_current(inverse, clover->links) && clover->inverts_twist[parity] == twisted)
    return STATUS_OK;
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
    clover->inverse[precision][parity].links_version = 0;
  clover->inverts_twist[parity] = twisted;
  struct lattice *lattice = clover->links->lattice;
  const struct launch launch = tallied(lattice, over_parity(lattice, PRECISION_64));
  const struct view term = clover_term(clover, PRECISION_64, parity);
  struct twisted_inverse fields = {derived_write(inverse, clover->links),
                                   .twist = clover->own.twist};
  if (twisted && parity == ODD) {
    for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
      clover->second[precision].links_version = 0;
    fields.second = derived_write(&clover->second[PRECISION_64], clover->links);
  }
  if (twisted)
    LAUNCH(twisted_invert, launch, fields, term, parity);
  else
    LAUNCH(clover_invert, launch, fields.first, term, parity);
  const struct totals totals = lattice_totals(lattice);
  clover->logdet[parity] = totals.sum[0];
  clover->largest_inverse[parity] = totals.max[1];
  if (isfinite(totals.sum[0]))
    return STATUS_OK;
  inverse->links_version = 0;
  TRY(devices_status(error));
  return error_set(error, STATUS_NUMERICAL, "the clover term is singular or not finite at site %s",
                   site_name(lattice->geometry.global, (int64_t)totals.max[0] - 1).text);
}

enum status clover_invert(struct clover *clover, int parity, struct error *error) {
  return invert(clover, parity, clover_is_twisted(clover), error);
}

bool clover_invert_untwisted(struct clover *clover) {
  return invert(clover, EVEN, false, &(struct error){""}) == STATUS_OK;
}

struct view clover_inverse(struct clover *clover, enum precision precision, int parity) {
  return in_precision(clover, clover->inverse, precision, parity);
}

struct twisted_inverse clover_twisted_inverse(struct clover *clover, enum precision precision,
                                              struct twist twist) {
  const struct field *second = &clover->second[PRECISION_64].field;
  if (precision != PRECISION_64)
    second = derived_narrowed(&clover->second[precision], second, clover->links);
  return (struct twisted_inverse){clover_inverse(clover, precision, ODD), field_read(second),
                                  twist};
}
