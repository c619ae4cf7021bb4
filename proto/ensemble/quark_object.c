#include "proto/ensemble/quark_object.h"

#include "base/suggest.h"
#include "core/model/ensemble_keys.h"
#include "core/model/fifth.h"
#include "proto/json/limits.h"

#include <string.h>

/* The keys that only one kind has, and those that it cannot do without. */
static const struct {
  const char *const *own, *const *required;
} KINDS[] = {
    [QUARK_CLOVER] = {WORDS("kappa", "csw"), WORDS("csw")},
    [QUARK_MOBIUS] = {WORDS("ls", "m5", "b", "c"), WORDS("mass", "ls", "m5")},
};

/* The heatbath needs more poles as the mass falls, and this leaves it enough. */
static const double MIN_EOFA_MASS = 1e-10;

static const double MIN_HASENBUSCH_SHIFT = 1e-10;

static enum status check_keys(const struct json *object, enum quark_kind kind,
                              struct error *error) {
  const enum quark_kind other = kind == QUARK_CLOVER ? QUARK_MOBIUS : QUARK_CLOVER;
  for (const char *const *key = KINDS[other].own; *key; key++)
    if (json_get(object, *key))
      return error_set(error, STATUS_INPUT,
                       "the key \"%s\" is for the kind \"%s\", but the kind is \"%s\"", *key,
                       QUARK_KIND_NAMES[other], QUARK_KIND_NAMES[kind]);
  for (const char *const *key = KINDS[kind].required; *key; key++)
    if (!json_get(object, *key))
      return schema_refuse_missing(&LONE_QUARK_TYPE, *key, error);
  return STATUS_OK;
}

static enum status check_twists(const struct quark_params *quark, struct error *error) {
  for (int rung = 1; rung <= quark->hasenbusch_count; rung++) {
    const double lower = quark_shift_at(quark, rung - 1), upper = quark_shift_at(quark, rung);
    if (lower >= upper)
      return error_set(
          error, STATUS_INPUT,
          "the twisted masses are out of order: %s is not below %s, but \"hasenbusch\" must rise",
          json_numeral(lower).text, json_numeral(upper).text);
    if (upper < MIN_HASENBUSCH_SHIFT || upper > MAX_HASENBUSCH_SHIFT)
      return error_set(error, STATUS_INPUT,
                       "\"hasenbusch\" has %s, but a twisted mass is from %g to %d",
                       json_numeral(upper).text, MIN_HASENBUSCH_SHIFT, MAX_HASENBUSCH_SHIFT);
  }
  return STATUS_OK;
}

static enum status read_clover(const struct json *object, struct quark_params *quark,
                               struct error *error) {
  const struct json *kappa = json_get(object, "kappa"), *mass = json_get(object, "mass");
  if (!kappa == !mass)
    return error_set(error, STATUS_INPUT, "give exactly one of \"kappa\" and \"mass\"");
  quark->mass = mass ? json_number(mass) : 1 / (2 * json_number(kappa)) - 4;
  quark->csw = json_number(json_get(object, "csw"));
  if (!isfinite(quark->mass))
    return error_set(error, STATUS_INPUT, "\"kappa\" is too small to give a finite mass");
  return check_twists(quark, error);
}

static enum status check_mass_order(const struct quark_params *quark, struct error *error) {
  for (int rung = 0; rung <= quark->hasenbusch_count; rung++) {
    const double lower = quark_mass_at(quark, rung), upper = quark_mass_at(quark, rung + 1);
    if (lower >= upper)
      return error_set(
          error, STATUS_INPUT,
          "the masses are out of order: %s is not below %s; they must rise from \"mass\" "
          "through \"hasenbusch\" to the Pauli-Villars mass 1, which is not listed",
          json_numeral(lower).text, json_numeral(upper).text);
  }
  return STATUS_OK;
}

static enum status check_block(const struct quark_params *quark, int rung, struct error *error) {
  return fifth_check(&(struct fifth_params){quark->mobius, .mass = quark_mass_at(quark, rung)},
                     error);
}

static enum status read_mobius(const struct json *object, struct quark_params *quark,
                               struct error *error) {
  const struct json *b = json_get(object, "b"), *c = json_get(object, "c");
  /* Some codes take b - c = 1 for granted, so a default for one of them would mislead. */
  if (!b != !c)
    return error_set(error, STATUS_INPUT,
                     "give both \"b\" and \"c\", or neither for Shamir's 1 and 0");
  quark->mass = json_number(json_get(object, "mass"));
  quark->mobius =
      (struct mobius_params){json_int(json_get(object, "ls")), json_number(json_get(object, "m5")),
                             b ? json_number(b) : 1, c ? json_number(c) : 0};
  if (fabs(quark->mobius.c) > MAX_C_OVER_B * quark->mobius.b)
    return error_set(error, STATUS_INPUT, "\"c\" is %s, but |c| may be at most %d b",
                     json_spelling(c), MAX_C_OVER_B);
  if (fabs(quark->mass) > MAX_MOBIUS_MASS)
    return error_set(error, STATUS_INPUT, "\"mass\" is %s, but its modulus may be at most %d",
                     json_numeral(quark->mass).text, MAX_MOBIUS_MASS);
  if (quark->mobius.ls % 2)
    return error_set(error, STATUS_INPUT, "\"ls\" is %d, which is odd; Ls must be even",
                     quark->mobius.ls);
  if (quark->hasenbusch_count > 0)
    TRY(check_mass_order(quark, error));
  return check_block(quark, 0, error);
}

enum status stout_read(const struct json *object, struct stout_params *stout, struct error *error) {
  const struct json *rho = json_get(object, "rho");
  *stout = (struct stout_params){.steps = json_int(json_get(object, "steps"))};
  if (stout->steps == 0)
    return STATUS_OK;
  if (!rho)
    return error_prefix(error, schema_refuse_missing(&STOUT_TYPE, "rho", error), "stout");
  stout->rho = json_number(rho);
  if (stout->rho < 0 || stout->rho > MAX_STOUT_RHO)
    return error_set(error, STATUS_INPUT, "stout: \"rho\" is %s, but must be from 0 to %d",
                     json_spelling(rho), MAX_STOUT_RHO);
  return STATUS_OK;
}

enum status quark_set_solver(struct quark_params *quark, const struct json *value,
                             struct error *error) {
  quark->solver = schema_word_index(SOLVER_NAMES, json_string(value));
  if (quark->solver > SOLVER_CG && quark->kind == QUARK_MOBIUS)
    return error_set(error, STATUS_INPUT,
                     "solver: \"%s\" does not converge for the kind \"mobius\"",
                     SOLVER_NAMES[quark->solver]);
  return STATUS_OK;
}

enum status quark_read(const struct json *object, struct quark_params *quark, struct error *error) {
  *quark = (struct quark_params){
      .kind = schema_word_index(QUARK_KIND_NAMES, json_string(json_get(object, "kind"))),
      .flavours = json_int(json_get(object, "flavours")),
      .max_iterations = json_int(json_get(object, "max_iterations")),
      .chronological = json_int(json_get(object, "chronological"))};
  snprintf(quark->name, sizeof quark->name, "%s", json_string(json_get(object, "name")));
  const struct json *bits = json_get(object, "solver_precision");
  quark->solver_precision = json_kind(bits) == JSON_NUMBER ? json_int(bits) : 0;
  TRY(check_keys(object, quark->kind, error));
  TRY(stout_read(json_get(object, "stout"), &quark->stout, error));
  TRY(quark_set_solver(quark, json_get(object, "solver"), error));
  for (const struct json *mass = json_first(json_get(object, "hasenbusch")); mass;
       mass = json_next(mass))
    quark->hasenbusch[quark->hasenbusch_count++] = json_number(mass);
  return (quark->kind == QUARK_CLOVER ? read_clover : read_mobius)(object, quark, error);
}

enum status quark_check_sea(const struct quark_params *quark, struct error *error) {
  if (quark->flavours > MAX_FLAVOURS)
    return error_set(error, STATUS_INPUT, "\"flavours\" is %d, but a quark may have at most %d",
                     quark->flavours, MAX_FLAVOURS);
  if (quark->stout.steps > MAX_SEA_STOUT_STEPS)
    return error_set(
        error, STATUS_INPUT,
        "stout: \"steps\" is %d, but an ensemble keeps the links of each, and at most %d",
        quark->stout.steps, MAX_SEA_STOUT_STEPS);
  if (quark->kind == QUARK_CLOVER)
    return STATUS_OK;
  TRY(check_mass_order(quark, error));
  if (quark->flavours % 2 && quark->mass < MIN_EOFA_MASS)
    return error_set(error, STATUS_INPUT,
                     "\"mass\" is %s, but that of one flavour must be positive, and %g at least",
                     json_numeral(quark->mass).text, MIN_EOFA_MASS);
  for (int rung = 1; rung <= quark->hasenbusch_count + 1; rung++)
    TRY(check_block(quark, rung, error));
  return STATUS_OK;
}

enum status quark_read_any(const struct json *value, const struct ensemble *ensemble,
                           struct quark_params *quark, struct error *error) {
  if (json_kind(value) == JSON_OBJECT)
    return quark_read(value, quark, error);
  struct suggestion suggestion = {.word = json_string(value)};
  for (int i = 0; i < ensemble->quark_count; i++) {
    *quark = ensemble->quarks[i];
    if (strcmp(quark->name, suggestion.word) == 0)
      return STATUS_OK;
    suggest_offer(&suggestion, quark->name);
  }
  return suggest_refuse(&suggestion, "quark", error);
}

void quark_put_action(struct json *object, const struct quark_params *quark) {
  json_put_string(object, "name", quark->name);
  json_put_string(object, "kind", QUARK_KIND_NAMES[quark->kind]);
  json_put_integer(object, "flavours", quark->flavours);
  struct json *stout = json_put(object, "stout", json_object());
  json_put_integer(stout, "steps", quark->stout.steps);
  json_put_number(stout, "rho", quark->stout.rho);
  json_put_number(object, "mass", quark->mass);
  if (quark->kind == QUARK_CLOVER) {
    json_put_number(object, "csw", quark->csw);
    return;
  }
  json_put_integer(object, "ls", quark->mobius.ls);
  json_put_number(object, "m5", quark->mobius.m5);
  json_put_number(object, "b", quark->mobius.b);
  json_put_number(object, "c", quark->mobius.c);
}

void quark_put_settings(struct json *object, const struct quark_params *quark) {
  json_put_string(object, "solver", SOLVER_NAMES[quark->solver]);
  if (quark->solver_precision == 0)
    json_put_string(object, "solver_precision", "auto");
  else
    json_put_integer(object, "solver_precision", quark->solver_precision);
  json_put_integer(object, "max_iterations", quark->max_iterations);
  json_put_numbers(object, "hasenbusch", quark->hasenbusch, quark->hasenbusch_count);
  json_put_integer(object, "chronological", quark->chronological);
}

struct json *quark_to_json(const struct quark_params *quark) {
  struct json *object = json_object();
  quark_put_action(object, quark);
  quark_put_settings(object, quark);
  return object;
}
