/* DSDR is a ratio of two-flavour determinants of twisted Wilson operators. So it is a quark of a
 * family of its own, which only the key "dsdr" declares. Its masses are the twists, from eps_f to
 * eps_b. */
#include "base/numeral.h"
#include "core/model/quark_keys.h"

#include <stdio.h>

#define MAX_TWIST 1000.0

static const struct key DSDR_KEYS[] = {
    {"m5", TYPE(TYPE_REAL, .min = 0, .max = 100, .open = true), KEY_REQUIRED,
     "minus the Wilson mass; usually the quarks' wall height", IDENTITY(quark_params, dsdr.m5)},
    {"eps_f", TYPE(TYPE_REAL, .min = 0, .max = MAX_TWIST), KEY_REQUIRED,
     "the twisted mass of the numerator", IDENTITY(quark_params, mass)},
    {"eps_b", TYPE(TYPE_REAL, .min = 0, .max = MAX_TWIST), KEY_REQUIRED,
     "that of the denominator, which is larger", IDENTITY(quark_params, dsdr.eps_b)},
    {"hasenbusch", TYPE(TYPE_LIST, .max = MAX_HASENBUSCH, .item = &POSITIVE_TYPE), KEY_OPTIONAL,
     "rising twisted masses between those two", SETTING(quark_params, hasenbusch),
     COUNTED_BY(quark_params, hasenbusch_count)},
    STOUT_KEY,
    THETA_KEY,
    SOLVER_SETTING_KEYS,
    {0}};

static enum status complete(void *object, struct error *error) {
  struct quark_params *quark = object;
  snprintf(quark->name, sizeof quark->name, "dsdr");
  quark->kind = QUARK_DSDR;
  quark->flavours = 2;
  return SEA_QUARK_TYPE.check(quark, error);
}

static bool is_declared(const void *quark) {
  return ((const struct quark_params *)quark)->kind == QUARK_DSDR;
}

const struct type DSDR_TYPE = {TYPE_OBJECT, .keys = DSDR_KEYS, .check = complete,
                               .is_set = is_declared};

static enum status check(struct quark_params *quark, struct error *error) {
  for (int rung = 0; rung <= quark->hasenbusch_count; rung++)
    if (quark_mass_at(quark, rung) >= quark_mass_at(quark, rung + 1))
      return error_set(error, STATUS_INPUT,
                       "the twisted masses are out of order: %s is not below %s, but they must "
                       "rise from \"eps_f\" through \"hasenbusch\" to \"eps_b\"",
                       numeral_of(quark_mass_at(quark, rung)).text,
                       numeral_of(quark_mass_at(quark, rung + 1)).text);
  return STATUS_OK;
}

/* The determinant on odd sites is a constant, and needs no term. */
static int list_terms(const struct ensemble *ensemble, int quark, struct term_info *terms) {
  return terms_of_ladder(ensemble, quark, TERM_RATIO, TERM_RATIO, terms);
}

/* The sensitivity is a rough bound on those measured on 8^4, from 10 to 400. */
static struct rung_estimate estimate_rung(const struct quark_params *quark, int rung) {
  const double eps = quark_mass_at(quark, rung), gap = quark_mass_at(quark, rung + 1) - eps;
  const double least = eps + 0.002;
  return (struct rung_estimate){least, 12 * sqrt(fmin(gap, 1)) / least};
}

static void describe(const struct quark_params *quark, line_printer *print) {
  print("dsdr: m5 %.12g, eps_f %.12g, eps_b %.12g", quark->dsdr.m5, quark->mass, quark->dsdr.eps_b);
  for (int rung = 0; rung <= quark->hasenbusch_count; rung++)
    print("term dsdr.%d: twisted mass %.12g over %.12g", rung, quark_mass_at(quark, rung),
          quark_mass_at(quark, rung + 1));
}

const struct quark_family DSDR_FAMILY = {
    .operator_name = "the twisted Wilson operator",
    .check = check,
    .list_terms = list_terms,
    .estimate_rung = estimate_rung,
    .describe = describe,
};
