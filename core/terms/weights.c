#include "core/terms/weights.h"

#include "comm/comm.h"

/* The lowest eigenvalue moves far more within a trajectory than the highest. */
static const double LOW_MARGIN = 2, HIGH_MARGIN = 1.2;

static double squared_shift(const struct quark_params *quark, int rung) {
  return quark_shift_at(quark, rung) * quark_shift_at(quark, rung);
}

/* (K + upper) / (K + lower) */
static struct rational ratio_of(double lower, double upper) {
  return (struct rational){1, 1, .residue = {upper - lower}, .pole = {lower}, .zero = {upper}};
}

struct rational two_flavour_weight(const struct quark_params *quark, int rung) {
  const double lower = squared_shift(quark, rung);
  if (rung == quark->hasenbusch_count)
    return (struct rational){1, .residue = {1}, .pole = {lower}};
  return ratio_of(lower, squared_shift(quark, rung + 1));
}

struct rational regulator_weight(const struct quark_params *quark) {
  return ratio_of(squared_shift(quark, 0), 2 * squared_shift(quark, 0));
}

void fixed_rational_weight(const struct quark_params *quark, int rung, struct rational *r) {
  struct rational whole;
  zolotarev_of_degree(&quark->rational, &whole);
  const bool last = rung == quark->hasenbusch_count;
  *r = (struct rational){.constant = last ? whole.constant : 1, .error = whole.error};
  for (int l = 0; l < whole.degree; l++)
    if (whole.pole[l] >= squared_shift(quark, rung) &&
        (last || whole.pole[l] < squared_shift(quark, rung + 1))) {
      r->pole[r->degree] = whole.pole[l];
      r->zero[r->degree++] = whole.zero[l];
    }
  for (int l = 0; l < r->degree; l++) {
    r->residue[l] = r->constant;
    for (int m = 0; m < r->degree; m++)
      r->residue[l] *= (r->zero[m] - r->pole[l]) / (m == l ? 1 : r->pole[m] - r->pole[l]);
  }
}

/* z + p = (1 + p) (K + (lower + p upper) / (1 + p)) / (K + upper), so a function that is rational
 * in z is so in K, with the same degree. */
static void from_ratio(struct rational *r, double lower, double upper) {
  for (int l = 0; l < r->degree; l++) {
    const double p = r->pole[l], n = r->zero[l];
    r->constant += r->residue[l] / (1 + p);
    r->residue[l] *= (upper - lower) / ((1 + p) * (1 + p));
    r->pole[l] = (lower + p * upper) / (1 + p);
    r->zero[l] = (lower + n * upper) / (1 + n);
  }
}

enum status one_flavour_weight(const struct quark_params *quark, int rung, struct interval range,
                               double tolerance, struct rational *r, struct error *error) {
  const double lower = squared_shift(quark, rung);
  if (rung < quark->hasenbusch_count) {
    const double upper = squared_shift(quark, rung + 1);
    TRY(zolotarev((range.low + lower) / (range.low + upper),
                  (range.high + lower) / (range.high + upper), tolerance, r, error));
    from_ratio(r, lower, upper);
    return STATUS_OK;
  }
  TRY(zolotarev(range.low + lower, range.high + lower, tolerance, r, error));
  for (int l = 0; l < r->degree; l++) {
    r->pole[l] += lower;
    r->zero[l] += lower;
  }
  return STATUS_OK;
}

struct interval range_around(struct interval spectrum) {
  return (struct interval){comm_from_rank_0(exp2(2 * floor(log2(spectrum.low / LOW_MARGIN) / 2))),
                           comm_from_rank_0(exp2(2 * ceil(log2(spectrum.high * HIGH_MARGIN) / 2)))};
}

struct interval range_covering(struct interval range, struct interval spectrum) {
  /* Lanczos's values lie within the spectrum, by up to its tolerance. */
  while (range.low > spectrum.low * (1 - SPECTRUM_TOLERANCE))
    range.low /= 4;
  while (range.high < spectrum.high * (1 + SPECTRUM_TOLERANCE))
    range.high *= 4;
  return range;
}
