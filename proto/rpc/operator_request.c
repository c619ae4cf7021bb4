#include "proto/rpc/operator_request.h"

#include "core/model/ensemble_keys.h"
#include "proto/json/limits.h"

const struct type OPERATOR_TYPE = {TYPE_CHOICE,
                                   .choices = WORDS("dirac", "schur", "m5", "m5inv", "eofa_m5",
                                                    "eofa_m5inv", "eofa_schur", "eofa_action")};

/* The words alternate as enum chirality does. */
const struct type SIGN_TYPE = {
    TYPE_EITHER, .plain = TYPE(TYPE_CHOICE, .choices = WORDS("plus", "minus", "+", "-")),
    .other = TYPE(TYPE_INTEGER, .min = -1, .max = 1, .ends_only = true)};

const struct type SHIFT_TYPE = {TYPE_REAL, .min = -MAX_EOFA_SHIFT, .max = MAX_EOFA_SHIFT};
const struct type MASS_TYPE = {TYPE_REAL, .min = -MAX_MOBIUS_MASS, .max = MAX_MOBIUS_MASS};

const struct type XPAY_TYPE = {TYPE_OBJECT,
                               .keys = KEYS({"x", &NAME_TYPE, KEY_REQUIRED, "a field like out"},
                                            {"a", &REAL_TYPE, "1", "the operator's factor"})};

static const char *const EOFA_KEYS[] = {"sign", "shift", "m1", "m2", "tolerance", NULL};

/* Each operator has a form without a shift, and keys that it refuses since they would do nothing.
 */
static const struct {
  enum operator_name plain;
  const char *const *unused;
} OPERATORS[] = {
    [OPERATOR_DIRAC] = {OPERATOR_DIRAC, EOFA_KEYS},
    [OPERATOR_SCHUR] = {OPERATOR_SCHUR, EOFA_KEYS},
    [OPERATOR_M5] = {OPERATOR_M5, EOFA_KEYS},
    [OPERATOR_M5INV] = {OPERATOR_M5INV, EOFA_KEYS},
    [OPERATOR_EOFA_M5] = {OPERATOR_M5, WORDS("tolerance")},
    [OPERATOR_EOFA_M5INV] = {OPERATOR_M5INV, WORDS("tolerance")},
    [OPERATOR_EOFA_SCHUR] = {OPERATOR_SCHUR, WORDS("tolerance")},
    [OPERATOR_EOFA_ACTION] = {OPERATOR_EOFA_ACTION, WORDS("sign", "shift")},
};

static double number_or(const struct json *object, const char *key, double fallback) {
  return json_get(object, key) ? json_number(json_get(object, key)) : fallback;
}

static enum status read_shift(const struct json *params, const struct quark_params *quark,
                              struct eofa_shift *shift, struct error *error) {
  const struct json *sign = json_get(params, "sign");
  const bool minus = json_number(sign) == -1 ||
                     schema_word_index(SIGN_TYPE.plain->choices, json_string(sign)) % 2 == MINUS;
  *shift = (struct eofa_shift){minus ? MINUS : PLUS, number_or(params, "shift", 0),
                               number_or(params, "m1", quark->mass),
                               number_or(params, "m2", PAULI_VILLARS_MASS)};
  if (shift->m1 > 0 && shift->m1 < shift->m2)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "the masses are out of order: m1 is %s and m2 is %s, but EOFA needs 0 < m1 < m2",
                   numeral_of(shift->m1).text, numeral_of(shift->m2).text);
}

enum status operator_request_read(const struct json *params, const struct quark_params *quark,
                                  struct operator_request *request, struct error *error) {
  const enum operator_name name =
      schema_word_index(OPERATOR_TYPE.choices, json_string(json_get(params, "op")));
  *request = (struct operator_request){OPERATORS[name].plain,
                                       .factor = number_or(json_get(params, "xpay"), "a", 1)};
  TRY(error_prefix(error,
                   quark_require(quark, name >= OPERATOR_M5 ? FEATURE_FIFTH_DIMENSION : 0,
                                 OPERATOR_TYPE.choices[name], error),
                   "op"));
  for (const char *const *key = OPERATORS[name].unused; *key; key++)
    if (json_get(params, *key))
      return error_set(error, STATUS_INPUT, "%s: it has no meaning for \"%s\"", *key,
                       OPERATOR_TYPE.choices[name]);
  return name >= OPERATOR_EOFA_M5 ? read_shift(params, quark, &request->shift, error) : STATUS_OK;
}
