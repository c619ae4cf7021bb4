/* The keys of the gauge action, and the couplings that they give. */
#include "base/numeral.h"
#include "core/model/ensemble_keys.h"

static const char *const ACTION_NAMES[] = {"wilson",  "symanzik", "iwasaki", "dbw2",
                                           "tadpole", "one_loop", NULL};
static const double ACTION_C1[] = {0, -1.0 / 12, -0.331, -1.4067};

/* Any other action is stored as its c1. */
static bool has_u0(const void *action) {
  const enum gauge_action value = *(const enum gauge_action *)action;
  return value == ACTION_TADPOLE || value == ACTION_ONE_LOOP;
}

/* The least u0 lies just above sqrt(2/5), where the tadpole action's beta would change sign. */
static const struct key ACTION_KEYS[] = {
    {"action", TYPE(TYPE_CHOICE, .choices = ACTION_NAMES, .is_set = has_u0), KEY_OPTIONAL,
     "tadpole, one_loop, or a named value of c1; wilson if neither is given",
     IDENTITY(gauge_params, given.action), .alias_of = "c1"},
    {"beta", TYPE(TYPE_REAL, .min = 0, .max = INFINITY), KEY_REQUIRED,
     "the coupling, 6 / g^2; for tadpole and one_loop, the weight of plaquettes",
     IDENTITY(gauge_params, given.beta)},
    {"c1", &REAL_TYPE, KEY_OPTIONAL, "the weight of rectangles; plaquettes have 1 - 8 c1",
     IDENTITY(gauge_params, given.c1)},
    {"u0", TYPE(TYPE_REAL, .min = 0.64, .max = 1), KEY_OPTIONAL,
     "the mean link, which tadpole and one_loop need", IDENTITY(gauge_params, given.u0),
     .belongs_to = "action"},
    {"nf", TYPE(TYPE_INTEGER, .min = 0, .max = 16), KEY_OPTIONAL,
     "the number of HISQ flavours in the weights of one_loop, which needs it",
     IDENTITY(gauge_params, given.nf), .belongs_to = "action"},
    {0}};

/* Every rank derives the weights itself, and the log() of its host might differ. For u0 from 0.64
 * to 1 this series of 2 atanh((u0 - 1) / (u0 + 1)) reaches the rounding of doubles. */
static double logarithm(double u0) {
  const double z = (u0 - 1) / (u0 + 1);
  double sum = 0;
  for (int n = 25; n > 0; n -= 2)
    sum = 1.0 / n + z * z * sum;
  return 2 * z * sum;
}

/* Plaquettes have the weight b of the file, and the other loops b times `rectangles` and
 * `parallelograms`. These three are beta (1 - 8 c1 - 8 c2), beta c1 and beta c2. */
static enum status complete_with_u0(struct gauge_params *gauge, struct error *error) {
  const char *name = ACTION_NAMES[gauge->given.action];
  const double u0 = gauge->given.u0;
  const int nf = gauge->given.nf;
  if (isnan(u0))
    return error_set(error, STATUS_INPUT, "action \"%s\" needs the key \"u0\"", name);
  if (!isnan(gauge->given.c1))
    return error_set(error, STATUS_INPUT, "action \"%s\" takes its c1 from u0; leave c1 out", name);
  double rectangles = -1 / (20 * u0 * u0), parallelograms = 0;
  if (gauge->given.action == ACTION_ONE_LOOP && nf == KEY_ABSENT)
    return error_set(error, STATUS_INPUT, "action \"one_loop\" needs the key \"nf\"");
  if (gauge->given.action == ACTION_ONE_LOOP && u0 < 1) {
    rectangles *= 1 - (0.6264 - 1.1746 * nf) * logarithm(u0);
    parallelograms = (0.0433 - 0.0156 * nf) * logarithm(u0) / (u0 * u0);
  }
  const double sum = 1 + 8 * rectangles + 8 * parallelograms;
  if (sum <= 0)
    return error_set(error, STATUS_INPUT,
                     "u0 %g is too small for nf %d: smooth fields would have a negative action", u0,
                     nf);
  gauge->beta = gauge->given.beta * sum;
  gauge->c1 = rectangles / sum;
  gauge->c2 = parallelograms / sum;
  return STATUS_OK;
}

static enum status check_gauge(void *object, struct error *error) {
  struct gauge_params *gauge = object;
  const int action = (int)gauge->given.action;
  const double c1 = gauge->given.c1;
  if (action != ACTION_ONE_LOOP && gauge->given.nf != KEY_ABSENT)
    return error_set(error, STATUS_INPUT, "only the action \"one_loop\" has the key \"nf\"");
  if (has_u0(&gauge->given.action))
    return complete_with_u0(gauge, error);
  if (!isnan(gauge->given.u0))
    return error_set(error, STATUS_INPUT,
                     "only the actions \"tadpole\" and \"one_loop\" have the key \"u0\"");
  /* The comparison is not exact, since -1/12 has no finite decimal. */
  if (action != KEY_ABSENT && fabs(c1 - ACTION_C1[action]) > 1e-9)
    return error_set(error, STATUS_INPUT, "action \"%s\" has c1 = %s, not %.15g; give only one",
                     ACTION_NAMES[action], numeral_of(ACTION_C1[action]).text, c1);
  gauge->given.c1 = action != KEY_ABSENT ? ACTION_C1[action] : isnan(c1) ? 0 : c1;
  gauge->given.action = 0;
  gauge->beta = gauge->given.beta;
  gauge->c1 = gauge->given.c1;
  gauge->c2 = 0;
  return STATUS_OK;
}

const struct type GAUGE_TYPE = {TYPE_OBJECT, .keys = ACTION_KEYS, .check = check_gauge};
