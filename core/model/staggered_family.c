/* The two families of staggered quarks, HISQ and naive or stout: their keys, rules and terms. */
#include "base/numeral.h"
#include "core/model/quark_keys.h"

#include <stdio.h>

/* Between these, every rational function has few enough poles. */
static const double MIN_MASS = 1e-5, MAX_MASS = 100;

const struct key STAGGERED_KEYS[] = {{0}};

/* A hop's 16 bits, and the range of the rational functions, rely on the limits of epsilon. */
const struct key HISQ_KEYS[] = {
    {"naik_epsilon", TYPE(TYPE_REAL, .min = -1, .max = 1, .open = true), "0",
     "hisq: corrects the Naik term of a heavy quark, such as -0.358197 at the mass 0.838",
     IDENTITY(quark_params, naik_epsilon)},
    {"force_filter", TYPE(TYPE_REAL, .min = 0, .max = 1), "5e-5",
     "hisq: tames the force of links whose V^+ V has an eigenvalue below this; 0 is no filter",
     SETTING(quark_params, force_filter)},
    {0}};

static enum status check(struct quark_params *quark, struct error *error) {
  if (isnan(quark->mass))
    return key_refuse_missing(key_find(&SEA_QUARK_TYPE, NO_VARIANT, "mass"), error);
  for (int rung = 0; rung <= quark->hasenbusch_count; rung++) {
    const double mass = quark_mass_at(quark, rung);
    if (mass < MIN_MASS || mass > MAX_MASS)
      return error_set(error, STATUS_INPUT, "\"%s\" has %s, but a staggered mass is from %g to %g",
                       rung ? "hasenbusch" : "mass", numeral_of(mass).text, MIN_MASS, MAX_MASS);
    if (rung > 0 && mass <= quark_mass_at(quark, rung - 1))
      return error_set(error, STATUS_INPUT,
                       "the masses are out of order: %s is not below %s; they must rise from "
                       "\"mass\" through \"hasenbusch\"",
                       numeral_of(quark_mass_at(quark, rung - 1)).text, numeral_of(mass).text);
  }
  if (quark->chronological > 0)
    return error_set(error, STATUS_INPUT,
                     "\"chronological\" must be 0 for staggered quarks, since a multishift solve "
                     "takes no guess");
  if (quark_has_hisq_links(quark) && quark->stout.steps > 0)
    return error_set(error, STATUS_INPUT,
                     "\"stout\" is for the kind \"staggered\"; \"hisq\" has its own smearing");
  return STATUS_OK;
}

/* A term's pseudofermions share its flavours equally, and each takes up to four. */
static int list_terms(const struct ensemble *ensemble, int quark, struct term_info *terms) {
  const struct quark_params *params = &ensemble->quarks[quark];
  const enum term_kind kind = quark_has_hisq_links(params) ? TERM_HISQ : TERM_STAGGERED;
  const int rungs = terms_of_ladder(ensemble, quark, kind, kind, terms);
  for (int rung = 0; rung < rungs; rung++)
    terms[rung].part_count = (params->flavours + TASTES - 1) / TASTES;
  return rungs;
}

static struct rung_estimate estimate_rung(const struct quark_params *quark, int rung) {
  const double least = quark_mass_at(quark, rung);
  const double upper = rung < quark->hasenbusch_count ? fmin(quark_mass_at(quark, rung + 1), 1) : 1;
  return (struct rung_estimate){least, 4 * quark->flavours * upper * sqrt(upper / least)};
}

static void describe(const struct quark_params *quark, line_printer *print) {
  char hisq[96] = "";
  if (quark_has_hisq_links(quark))
    snprintf(hisq, sizeof hisq, ", naik_epsilon %.12g, force_filter %.12g", quark->naik_epsilon,
             quark->force_filter);
  print("quark %s: %s, flavours %d, mass %.12g%s", quark->name, QUARK_KIND_NAMES[quark->kind],
        quark->flavours, quark->mass, hisq);
  const int last = quark->hasenbusch_count;
  for (int rung = 0; rung < last; rung++)
    print("term %s.%d: mass %.12g over %.12g, by RHMC", quark->name, rung,
          quark_mass_at(quark, rung), quark_mass_at(quark, rung + 1));
  print("term %s.%d: mass %.12g, by RHMC", quark->name, last, quark_mass_at(quark, last));
}

#define STAGGERED_RULES                                                                            \
  .check = check, .list_terms = list_terms, .estimate_rung = estimate_rung, .describe = describe

const struct quark_family HISQ_FAMILY = {.features = FEATURE_COLOUR_VECTORS | FEATURE_HISQ_LINKS,
                                         .operator_name = "the HISQ operator",
                                         STAGGERED_RULES};
const struct quark_family STAGGERED_FAMILY = {
    .features = FEATURE_COLOUR_VECTORS, .operator_name = "the staggered operator", STAGGERED_RULES};
