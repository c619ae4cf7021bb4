#include "core/model/quark_keys.h"

#include "base/suggest.h"
#include "core/model/boundary.h"

enum { MAX_STOUT_RHO = 1 };

static const struct key STOUT_KEYS[] = {
    {"steps", TYPE(TYPE_INTEGER, .min = 0, .max = 1000), KEY_REQUIRED,
     "how often the links are smeared; at most 100 in an ensemble", IDENTITY(stout_params, steps)},
    {"rho", &REAL_TYPE, KEY_OPTIONAL, "the weight of a staple, from 0 to 1; needed with any steps",
     IDENTITY(stout_params, rho)},
    {0}};

static enum status check_stout(void *object, struct error *error) {
  struct stout_params *stout = object;
  if (stout->steps == 0)
    stout->rho = 0;
  if (isnan(stout->rho))
    return key_refuse_missing(key_find(&STOUT_TYPE, NO_VARIANT, "rho"), error);
  if (stout->rho < 0 || stout->rho > MAX_STOUT_RHO)
    return error_set(error, STATUS_INPUT, "\"rho\" is %.15g, but must be from 0 to %d", stout->rho,
                     MAX_STOUT_RHO);
  return STATUS_OK;
}

const struct type STOUT_TYPE = {TYPE_OBJECT, .keys = STOUT_KEYS, .check = check_stout};
const struct type SOLVER_TYPE = {TYPE_CHOICE, .choices = SOLVER_NAMES};

static bool is_nonzero(const void *bits) {
  return *(const int *)bits != 0;
}

const struct type SOLVER_PRECISION_TYPE = {
    TYPE_EITHER, .plain = &AUTO_TYPE,
    .other = TYPE(TYPE_INTEGER, .min = 16, .max = 32, .ends_only = true, .is_set = is_nonzero)};

static bool has_phases(const void *theta) {
  return !theta_is_zero(theta);
}

const struct type THETA_TYPE = {TYPE_LIST, .min = 4, .max = 4, .item = &REAL_TYPE,
                                .is_set = has_phases};

/* A quark's name has no '.', since that ends it within a term's name. */
static const struct type QUARK_NAME = {TYPE_NAME, .punctuation = "_+-"};

/* Records keep the name too, to say whose settings they hold. */
#define NAME_KEY(fallback)                                                                         \
  KEYS({"name", &QUARK_NAME, fallback, "names the quark and its terms",                            \
        MEMBER(KEY_IDENTITY | KEY_SETTING, quark_params, name), .not_operator = true})

static const struct key QUARK_KEYS[] = {
    {"kind", TYPE(TYPE_CHOICE, .choices = QUARK_KIND_NAMES), "\"clover\"", "the Dirac operator",
     IDENTITY(quark_params, kind)},
    {"flavours", &COUNT_TYPE, "2", "the number of degenerate flavours; at most 32 in an ensemble",
     IDENTITY(quark_params, flavours), .not_operator = true},
    STOUT_KEY,
    {"mass", &REAL_TYPE, KEY_OPTIONAL,
     "the bare mass, required unless kappa is given; for clover 1 / (2 kappa) - 4",
     IDENTITY(quark_params, mass)},
    THETA_KEY,
    {"hasenbusch", TYPE(TYPE_LIST, .max = MAX_HASENBUSCH, .item = &POSITIVE_TYPE), KEY_OPTIONAL,
     "rising Hasenbusch masses; for mobius they lie between the quark's mass and 1, and for "
     "staggered quarks above it",
     SETTING(quark_params, hasenbusch), COUNTED_BY(quark_params, hasenbusch_count)},
    {"solver", &SOLVER_TYPE, "\"auto\"", "the solver; bicgstab and multigrid are for clover",
     SETTING(quark_params, solver)},
    SOLVER_SETTING_KEYS,
    {0}};

static enum status check_quark(void *object, struct error *error) {
  struct quark_params *quark = object;
  TRY(quark_check_solver(quark, error));
  return quark_family(quark)->check(quark, error);
}

static enum status check_sea_quark(void *object, struct error *error) {
  const struct quark_params *quark = object;
  TRY(check_quark(object, error));
  if (quark->flavours > MAX_FLAVOURS)
    return error_set(error, STATUS_INPUT, "\"flavours\" is %d, but a quark may have at most %d",
                     quark->flavours, MAX_FLAVOURS);
  if (quark->stout.steps > MAX_SEA_STOUT_STEPS)
    return error_set(
        error, STATUS_INPUT,
        "stout: \"steps\" is %d, but an ensemble keeps the links of each, and at most %d",
        quark->stout.steps, MAX_SEA_STOUT_STEPS);
  const struct quark_family *family = quark_family(quark);
  return family->check_sea ? family->check_sea(quark, error) : STATUS_OK;
}

static bool is_spelt_out(const void *quark) {
  return !((const struct quark_params *)quark)->by_name;
}

#define AS_KEYS(ID, name) ID##_KEYS,
static const struct key *const FAMILY_KEYS[] = {QUARK_FAMILIES(AS_KEYS) NULL};

const struct type SEA_QUARK_TYPE = {TYPE_OBJECT, .keys = NAME_KEY(KEY_REQUIRED),
                                    .more_keys = QUARK_KEYS, .variants = FAMILY_KEYS,
                                    .check = check_sea_quark};
const struct type VALENCE_QUARK_TYPE = {TYPE_OBJECT,
                                        .keys = NAME_KEY("\"quark\""),
                                        .more_keys = QUARK_KEYS,
                                        .variants = FAMILY_KEYS,
                                        .check = check_quark,
                                        .is_set = is_spelt_out};
const struct type ANY_QUARK_TYPE = {TYPE_EITHER, .plain = &QUARK_NAME,
                                    .other = &VALENCE_QUARK_TYPE};

enum status quark_resolve(struct quark_params *quark, const struct ensemble *ensemble,
                          struct error *error) {
  /* A quark that was spelt out has flavours, and a mere name has none. */
  if (quark->flavours > 0)
    return boundary_check_quark(&ensemble->boundary, quark, error);
  struct suggestion suggestion = {.word = quark->name};
  for (int q = 0; q < ensemble->quark_count; q++) {
    if (strcmp(ensemble->quarks[q].name, quark->name) == 0) {
      *quark = ensemble->quarks[q];
      quark->by_name = true;
      return STATUS_OK;
    }
    suggest_offer(&suggestion, ensemble->quarks[q].name);
  }
  return suggest_refuse(&suggestion, "quark", error);
}

enum status quark_check_name(const struct quark_params *quarks, int count, struct error *error) {
  for (int other = 0; other < count - 1; other++)
    if (strcmp(quarks[other].name, quarks[count - 1].name) == 0)
      return error_set(error, STATUS_INPUT, "the name \"%s\" is used twice", quarks[other].name);
  return STATUS_OK;
}

/* Copies member by member, so that no padding is copied. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables
static void copy_operator_keys(const struct type *object, unsigned char *to,
                               const unsigned char *from) {
  EACH_KEY (at, object, key_variant(object, from)) {
    const struct key *key = at.key;
    if (!(key->roles & KEY_IDENTITY) || key->not_operator)
      continue;
    if (key->type->kind == TYPE_OBJECT)
      copy_operator_keys(key->type, to + key->offset, from + key->offset);
    else if (key->type->kind != TYPE_REAL || *(const double *)(from + key->offset) != 0) /* or -0 */
      memcpy(to + key->offset, from + key->offset, key->size);
    if (key->count_offset)
      memcpy(to + key->count_offset, from + key->count_offset, sizeof(int));
  }
}

struct operator_identity quark_operator_identity(const struct quark_params *quark) {
  struct operator_identity identity = {{0}};
  copy_operator_keys(&SEA_QUARK_TYPE, identity.bytes, (const unsigned char *)quark);
  return identity;
}

bool quark_operators_equal(const struct quark_params *a, const struct quark_params *b) {
  const struct operator_identity first = quark_operator_identity(a),
                                 second = quark_operator_identity(b);
  return memcmp(first.bytes, second.bytes, sizeof first.bytes) == 0;
}
