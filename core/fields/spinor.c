#include "core/fields/spinor.h"

#include "kernels/site/coarse.h"
#include "kernels/site/fields.h"
#include "kernels/site/narrow.h"
#include "kernels/site/staggered.h"

void spinor_init(struct field *spinor, struct arena *arena, struct lattice *lattice,
                 enum precision precision, int parity, int ls) {
  field_init_on_parity(spinor, arena, lattice, FIELD_SPINOR, precision, parity, ls);
}

void spinor_pair_init(struct field pair[2], struct arena *arena, struct lattice *lattice, int ls) {
  for (int parity = EVEN; parity <= ODD; parity++)
    spinor_init(&pair[parity], arena, lattice, PRECISION_64, parity, ls);
}

void spinor_set_noise(struct field *out, struct noise noise) {
  if (out->kind == FIELD_COARSE)
    LAUNCH(coarse_noise, over_field(out), field_write(out), out->parity, out->colours, noise);
  else if (out->kind == FIELD_COLOUR)
    LAUNCH(colour_fill, over_field(out), field_write(out), out->parity, COLOUR_GAUSSIAN, noise);
  else
    LAUNCH(spinor_noise, over_field(out), field_write(out), out->parity, out->ls, noise);
}

void spinor_set_z4(struct field *out, struct noise noise) {
  if (out->kind == FIELD_COLOUR)
    LAUNCH(colour_fill, over_field(out), field_write(out), out->parity, COLOUR_Z4, noise);
  else
    LAUNCH(spinor_z4, over_field(out), field_write(out), out->parity, out->ls, noise);
}

void spinor_set_point(struct field *out, const int site[4], int component) {
  if (out->kind == FIELD_COARSE)
    LAUNCH(coarse_point, over_field(out), field_write(out), out->parity, out->colours,
           .site = {site[0], site[1], site[2], site[3]}, .component = component);
  else if (out->kind == FIELD_COLOUR)
    LAUNCH(colour_fill, over_field(out), field_write(out), out->parity, COLOUR_POINT,
           .site = {site[0], site[1], site[2], site[3]}, .component = component);
  else
    LAUNCH(spinor_point, over_field(out), field_write(out), out->parity, out->ls,
           .site = {site[0], site[1], site[2], site[3]}, .component = component);
}

void spinor_combine(struct field *out, double a, const struct field *x, double b,
                    const struct field *y) {
  LAUNCH(spinor_combine, over_field(out), .out = field_write(out), .x = field_read(x),
         .y = field_read(y), .a = a, .b = b);
}

double spinor_combine_norm2(struct field *out, double a, const struct field *x, double b,
                            const struct field *y) {
  LAUNCH(spinor_combine, tallied(out->lattice, over_field(out)), .out = field_write(out),
         .x = field_read(x), .y = field_read(y), .a = a, .b = b);
  return lattice_totals(out->lattice).sum[0];
}

void spinor_add_i_gamma5(struct field *out, double mu, const struct field *x) {
  LAUNCH(spinor_add_i_gamma5, over_field(out), field_write(out), field_read(x), mu,
         .swap = x->ls == 2);
}

void spinor_mask(struct field *out, double factor, const bool kept[]) {
  struct spinor_mask_args args = {field_write(out), out->parity, out->ls, .factor = factor};
  for (int t = 0; t < out->lattice->geometry.global[TIME_AXIS]; t++)
    args.slices.bits[t / 32] |= (uint32_t)kept[t] << t % 32;
  kernel_spinor_mask(over_field(out), &args);
}

void spinor_accumulate(struct field *sum, double factor, const struct field *x) {
  LAUNCH(widen_add, over_field(x), field_write(sum), field_read(x), factor);
}

struct product spinor_product(const struct field *x, const struct field *y) {
  LAUNCH(spinor_product, tallied(x->lattice, over_field(x)), field_read(x), field_read(y));
  const struct totals totals = lattice_totals(x->lattice);
  return (struct product){totals.sum[0], totals.sum[1]};
}

double spinor_norm2(const struct field *x) {
  return spinor_product(x, x).re;
}

static void take_slices(const struct field *x, struct reduction *reduction, double sums[]) {
  const int slices = x->lattice->geometry.global[TIME_AXIS];
  const struct tally *tallies = reduction_take_sums(reduction, slices);
  for (int t = 0; t < slices; t++)
    sums[t] = sum_value(tallies[t].sum[0]) + sum_value(tallies[t].sum[1]);
}

void spinor_slice_norms2(const struct field *x, int halves, struct reduction *reduction,
                         double norms2[]) {
  const struct launch launch = by_slices(over_field(x), reduction);
  LAUNCH(slice_norms, launch, {field_read(x), halves == 2 ? field_read(&x[1]) : (struct view){0}},
         launch.items);
  take_slices(x, reduction, norms2);
}

void spinor_slice_gamma3(const struct field x[2], struct reduction *reduction, double sums[]) {
  const struct launch launch = by_slices(over_field(x), reduction);
  LAUNCH(slice_gamma3, launch, {field_read(&x[EVEN]), field_read(&x[ODD])}, launch.items);
  take_slices(x, reduction, sums);
}
