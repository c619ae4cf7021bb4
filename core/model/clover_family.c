/* The Wilson-clover family: its keys, its rules and its terms. */
#include "base/numeral.h"
#include "core/model/quark_family.h"

#include <stdio.h>

#define MIN_SHIFT 1e-10
#define MAX_SHIFT 1000.0

/* Beyond this bound on the exponent of the clover term, its series would lose digits. */
static const double MAX_EXPONENT = 6;

static enum status mark_given(void *number, struct error *error) {
  (void)error;
  ((struct automatic *)number)->given = true;
  return STATUS_OK;
}

static bool is_given(const void *number) {
  return ((const struct automatic *)number)->given;
}

static const struct type MULTIGRID_LIMIT = {
    TYPE_EITHER, .plain = &AUTO_TYPE,
    .other = TYPE(TYPE_REAL, .min = 0, .max = INFINITY, .check = mark_given, .is_set = is_given)};

/* The form, a regulator's kind and a rational's degree each come first, and are 0 by default. */
static bool is_chosen(const void *first) {
  return *(const int *)first != 0;
}

static bool is_nonzero(const void *number) {
  return *(const double *)number != 0;
}

static const struct type TWIST_TYPE = {TYPE_REAL, .min = -MAX_SHIFT, .max = MAX_SHIFT,
                                       .is_set = is_nonzero};

static const struct key REGULATOR_KEYS[] = {
    {"kind", TYPE(TYPE_INTEGER, .min = 1, .max = 2), KEY_REQUIRED,
     "1 takes K + rho^2 for K, and 2 takes (K + rho^2)^2 / (K + 2 rho^2)",
     IDENTITY(regulator_params, kind)},
    {"rho", TYPE(TYPE_REAL, .min = MIN_SHIFT, .max = MAX_SHIFT), KEY_REQUIRED,
     "the twisted mass, on even sites", IDENTITY(regulator_params, rho)},
    {0}};

static const struct key RATIONAL_KEYS[] = {
    {"degree", TYPE(TYPE_INTEGER, .min = 1, .max = MAX_POLES), KEY_REQUIRED, "the number of poles",
     IDENTITY(rational_params, degree)},
    {"range",
     TYPE(TYPE_LIST, .min = 2, .max = 2,
          .item = TYPE(TYPE_REAL, .min = MIN_SHIFT, .max = MAX_SHIFT)),
     KEY_REQUIRED, "the least and the largest singular value of S that it is made for",
     IDENTITY(rational_params, range)},
    {0}};

const struct key CLOVER_KEYS[] = {
    {"kappa", &POSITIVE_TYPE, KEY_OPTIONAL, "clover: the hopping parameter; give this or mass",
     ALIAS("mass", quark_params, kappa)},
    {"csw", &REAL_TYPE, KEY_REQUIRED,
     "clover, required: the coefficient of the clover term; 0 is plain Wilson",
     IDENTITY(quark_params, csw)},
    {"clover", TYPE(TYPE_CHOICE, .choices = WORDS("standard", "exponential"), .is_set = is_chosen),
     "\"standard\"", "clover: the form of the clover term", IDENTITY(quark_params, clover)},
    {"mu", &TWIST_TYPE, "0", "clover: the twisted mass, not times 2 kappa",
     IDENTITY(quark_params, mu)},
    {"epsbar", &TWIST_TYPE, "0", "clover: splits the masses of a twisted doublet",
     IDENTITY(quark_params, epsbar)},
    {"regulator", TYPE(TYPE_OBJECT, .keys = REGULATOR_KEYS, .is_set = is_chosen), KEY_OPTIONAL,
     "clover: keeps pairs of flavours from zero modes, and needs reweighting",
     IDENTITY(quark_params, regulator), .not_operator = true},
    {"rational", TYPE(TYPE_OBJECT, .keys = RATIONAL_KEYS, .is_set = is_chosen), KEY_OPTIONAL,
     "clover: a fixed approximation for an odd flavour or a split doublet; needs reweighting",
     IDENTITY(quark_params, rational), .not_operator = true},
    {"multigrid_below", &MULTIGRID_LIMIT, "\"auto\"",
     "clover: multigrid takes the terms below this Hasenbusch mass, and CG the others",
     SETTING(quark_params, multigrid_below)},
    {0}};

static enum status check_shifts(const struct quark_params *quark, struct error *error) {
  for (int rung = 1; rung <= quark->hasenbusch_count; rung++) {
    const double lower = quark_shift_at(quark, rung - 1), upper = quark_shift_at(quark, rung);
    if (rung == 1 && lower >= upper)
      return error_set(error, STATUS_INPUT,
                       "\"hasenbusch\" has %s, but its masses must exceed the regulator's rho, %s",
                       numeral_of(upper).text, numeral_of(lower).text);
    if (lower >= upper)
      return error_set(error, STATUS_INPUT,
                       "the Hasenbusch masses are out of order: %s is not below %s, but "
                       "\"hasenbusch\" must rise",
                       numeral_of(lower).text, numeral_of(upper).text);
    if (upper < MIN_SHIFT || upper > MAX_SHIFT)
      return error_set(error, STATUS_INPUT,
                       "\"hasenbusch\" has %s, but a Hasenbusch mass is from %g to %g",
                       numeral_of(upper).text, MIN_SHIFT, MAX_SHIFT);
  }
  return STATUS_OK;
}

static enum status check_exponential(const struct quark_params *quark, struct error *error) {
  if (quark->clover != CLOVER_EXPONENTIAL ||
      (quark->mass > -4 && clover_exponent_bound(quark) <= MAX_EXPONENT))
    return STATUS_OK;
  return error_set(
      error, STATUS_INPUT,
      "the exponential clover term needs a positive 4 + mass, and |csw| up to %g times "
      "that",
      MAX_EXPONENT / 3);
}

static enum status check_reweighted(const struct quark_params *quark, struct error *error) {
  if (quark->regulator.kind && (quark->flavours % 2 || quark->flavours > MAX_FLAVOURS / 2))
    return error_set(error, STATUS_INPUT,
                     "\"regulator\" is for an even number of \"flavours\" up to %d, not for %d",
                     MAX_FLAVOURS / 2, quark->flavours);
  if (quark->rational.degree && !quark_is_rational(quark))
    return error_set(error, STATUS_INPUT,
                     "\"rational\" is for a doublet with \"epsbar\" or an odd number of "
                     "\"flavours\", not for %d",
                     quark->flavours);
  if (quark->rational.degree && quark->rational.range[0] >= quark->rational.range[1])
    return error_set(error, STATUS_INPUT, "rational: \"range\" must rise");
  return STATUS_OK;
}

static enum status check_even_flavours(const struct quark_params *quark, const char *key,
                                       struct error *error) {
  if (quark->flavours % 2 == 0)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "\"%s\" is for doublets, so \"flavours\" must be even, and not %d", key,
                   quark->flavours);
}

static enum status check_twist(const struct quark_params *quark, struct error *error) {
  if ((quark->mu != 0 || quark_is_doublet(quark)) && quark->regulator.kind)
    return error_set(error, STATUS_INPUT, "\"regulator\" is for a quark without \"%s\"",
                     quark->mu != 0 ? "mu" : "epsbar");
  if (!quark_is_doublet(quark))
    return STATUS_OK;
  if (quark->multigrid_below.value > 0)
    return error_set(error, STATUS_INPUT,
                     "\"multigrid_below\": multigrid does not serve a doublet with \"epsbar\"");
  return check_even_flavours(quark, "epsbar", error);
}

/* The determinant of a single twisted flavour is complex. */
static enum status check_sea(const struct quark_params *quark, struct error *error) {
  return quark->mu != 0 ? check_even_flavours(quark, "mu", error) : STATUS_OK;
}

static enum status check(struct quark_params *quark, struct error *error) {
  if (!isnan(quark->kappa) == !isnan(quark->mass))
    return error_set(error, STATUS_INPUT, "give exactly one of \"kappa\" and \"mass\"");
  if (isnan(quark->mass))
    quark->mass = 1 / (2 * quark->kappa) - 4;
  quark->kappa = 0;
  if (!isfinite(quark->mass))
    return error_set(error, STATUS_INPUT, "\"kappa\" is too small to give a finite mass");
  TRY(check_exponential(quark, error));
  TRY(check_twist(quark, error));
  TRY(check_reweighted(quark, error));
  return check_shifts(quark, error);
}

/* det D = det A_oo det S. NAME.logdet is the first factor, and the ladder is the second. */
static int list_terms(const struct ensemble *ensemble, int quark, struct term_info *terms) {
  const struct quark_params *params = &ensemble->quarks[quark];
  *terms = (struct term_info){
      .quark = quark, .rung = NO_RUNG, .part_count = 1, .parts = {{TERM_LOGDET, params->flavours}}};
  snprintf(terms->name, sizeof terms->name, "%s.logdet", params->name);
  struct term_info *ladder = terms + 1;
  const enum term_kind root = params->rational.degree ? TERM_FIXED_RATIONAL : TERM_RHMC;
  const enum term_kind pair = quark_is_doublet(params) ? root
                              : params->mu != 0        ? TERM_RATIO
                                                       : TERM_CLOVER_PAIR;
  const int rungs = terms_of_ladder(ensemble, quark, pair, root, ladder);
  for (int i = 0; i < params->flavours / 2 && params->regulator.kind == 2; i++)
    ladder->parts[ladder->part_count++] = (struct term_part){TERM_REGULATOR, 2};
  return 1 + rungs;
}

static unsigned lacks(const struct quark_params *quark) {
  return quark_is_doublet(quark) ? FEATURE_WILSON_SOLVERS : 0;
}

/* Beyond the critical mass BiCGStab wanders, and smearing brings that mass nearer to zero. A twist
 * spreads the spectrum across the real axis, which is as bad. */
static bool prefers_bicgstab(const struct quark_params *quark) {
  return quark->mu == 0 && !quark_is_doublet(quark) &&
         quark->mass > (quark->stout.steps > 0 ? -0.5 : -1);
}

/* The first Hasenbusch mass is tuned to the low modes. */
static bool looks_light(const struct quark_params *quark) {
  return quark->hasenbusch_count > 0 && quark->hasenbusch[0] <= 0.1;
}

/* A force grows with the upper mass, until that covers the spectrum. Its relative error grows as
 * the least singular value falls, which on rung 0 is only a guess. One flavour is far milder. */
static struct rung_estimate estimate_rung(const struct quark_params *quark, int rung) {
  const double upper =
      rung < quark->hasenbusch_count ? fmin(quark_shift_at(quark, rung + 1), 3) : 3;
  const double least = quark_is_twisted_pair(quark) ? quark_twist_at(quark, rung)
                                                    : fmax(quark_shift_at(quark, rung),
                                                           rung > 0 ? 0 : fmin(upper / 4, 0.02));
  const double scale = quark_is_doublet(quark) ? 4 : quark->flavours > 1 ? 16 : 2;
  return (struct rung_estimate){least, scale * upper * sqrt(upper / least)};
}

static void describe(const struct quark_params *quark, line_printer *print) {
  print("quark %s: %sclover, flavours %d, mass %.12g (kappa %.12g), csw %.12g", quark->name,
        quark->clover == CLOVER_EXPONENTIAL ? "exponential " : "", quark->flavours, quark->mass,
        1 / (2 * (quark->mass + 4)), quark->csw);
  if (quark->mu != 0 || quark_is_doublet(quark))
    print("quark %s: twisted mass %.12g, epsbar %.12g", quark->name, quark->mu, quark->epsbar);
  if (quark->regulator.kind)
    print("quark %s: regulator of kind %d, rho %.12g", quark->name, quark->regulator.kind,
          quark->regulator.rho);
  if (quark->rational.degree)
    print("quark %s: rational of degree %d, from %.12g to %.12g", quark->name,
          quark->rational.degree, quark->rational.range[0], quark->rational.range[1]);
  const char *method = quark_is_doublet(quark)    ? ", by RHMC"
                       : quark_is_rational(quark) ? ", one flavour by RHMC"
                                                  : "";
  const int last = quark->hasenbusch_count;
  for (int rung = 0; rung < last; rung++)
    print("term %s.%d: Hasenbusch mass %.12g over %.12g%s", quark->name, rung,
          quark_shift_at(quark, rung), quark_shift_at(quark, rung + 1), method);
  if (last > 0 || quark_is_rational(quark))
    print("term %s.%d: Hasenbusch mass %.12g%s", quark->name, last, quark_shift_at(quark, last),
          method);
}

const struct quark_family CLOVER_FAMILY = {
    .features = FEATURE_CLOVER_TERM | FEATURE_WILSON_SOLVERS,
    .uses_rhmc = true,
    .operator_name = "the clover term",
    .lacks = lacks,
    .lacking_quark = "a doublet with \"epsbar\"",
    .check = check,
    .check_sea = check_sea,
    .ls = quark_source_flavours,
    .list_terms = list_terms,
    .estimate_rung = estimate_rung,
    .prefers_bicgstab = prefers_bicgstab,
    .looks_light = looks_light,
    .describe = describe,
};
