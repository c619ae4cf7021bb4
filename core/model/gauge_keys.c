/* The keys of the gauge action, and the couplings that they give. */
#include "base/numeral.h"
#include "core/model/ensemble_keys.h"

static const char *const ACTION_NAMES[] = {"wilson", "symanzik", "iwasaki",
                                           "dbw2",   "tadpole",  NULL};
static const double ACTION_C1[] = {0, -1.0 / 12, -0.331, -1.4067};

/* Any other action is stored as its c1. */
static bool is_tadpole(const void *action) {
  return *(const enum gauge_action *)action == ACTION_TADPOLE;
}

/* The least u0 lies just above sqrt(2/5), where the tadpole action's beta would change sign. */
static const struct key ACTION_KEYS[] = {
    {"action", TYPE(TYPE_CHOICE, .choices = ACTION_NAMES, .is_set = is_tadpole), KEY_OPTIONAL,
     "tadpole, or a named value of c1; wilson if neither is given",
     IDENTITY(gauge_params, given.action), .alias_of = "c1"},
    {"beta", TYPE(TYPE_REAL, .min = 0, .max = INFINITY), KEY_REQUIRED,
     "the coupling, 6 / g^2; for tadpole, the weight of plaquettes",
     IDENTITY(gauge_params, given.beta)},
    {"c1", &REAL_TYPE, KEY_OPTIONAL, "the weight of rectangles; plaquettes have 1 - 8 c1",
     IDENTITY(gauge_params, given.c1)},
    {"u0", TYPE(TYPE_REAL, .min = 0.64, .max = 1), KEY_OPTIONAL,
     "the mean link, which tadpole needs", IDENTITY(gauge_params, given.u0),
     .belongs_to = "action"},
    {0}};

/* Plaquettes have the weight b of the file, and rectangles -b / (20 u0^2). These two are
 * beta (1 - 8 c1) and beta c1. */
static enum status complete_tadpole(struct gauge_params *gauge, struct error *error) {
  if (isnan(gauge->given.u0))
    return error_set(error, STATUS_INPUT, "action \"tadpole\" needs the key \"u0\"");
  if (!isnan(gauge->given.c1))
    return error_set(error, STATUS_INPUT, "action \"tadpole\" takes its c1 from u0; leave c1 out");
  const double rectangles = -1 / (20 * gauge->given.u0 * gauge->given.u0);
  gauge->beta = gauge->given.beta * (1 + 8 * rectangles);
  gauge->c1 = rectangles / (1 + 8 * rectangles);
  return STATUS_OK;
}

static enum status check_gauge(void *object, struct error *error) {
  struct gauge_params *gauge = object;
  const int action = (int)gauge->given.action;
  const double c1 = gauge->given.c1;
  if (action == ACTION_TADPOLE)
    return complete_tadpole(gauge, error);
  if (!isnan(gauge->given.u0))
    return error_set(error, STATUS_INPUT, "only the action \"tadpole\" has the key \"u0\"");
  /* The comparison is not exact, since -1/12 has no finite decimal. */
  if (action != KEY_ABSENT && fabs(c1 - ACTION_C1[action]) > 1e-9)
    return error_set(error, STATUS_INPUT, "action \"%s\" has c1 = %s, not %.15g; give only one",
                     ACTION_NAMES[action], numeral_of(ACTION_C1[action]).text, c1);
  gauge->given.c1 = action != KEY_ABSENT ? ACTION_C1[action] : isnan(c1) ? 0 : c1;
  gauge->given.action = 0;
  gauge->beta = gauge->given.beta;
  gauge->c1 = gauge->given.c1;
  return STATUS_OK;
}

const struct type GAUGE_TYPE = {TYPE_OBJECT, .keys = ACTION_KEYS, .check = check_gauge};
