/* Reads the keys of operator.apply that choose the operator and its EOFA shift. */
#include "proto/rpc/request.h"

const struct type OPERATOR_TYPE = {
    TYPE_CHOICE, .choices = WORDS("dirac", "schur", "m5", "m5inv", "eofa_m5", "eofa_m5inv",
                                  "eofa_schur", "eofa_action", "dsdr_action")};

static const char *const EOFA_KEYS[] = {"sign", "shift", "m1", "m2", "tolerance", NULL};

/* A row gives the operator without its shift, and the keys that it refuses as meaningless. */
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
    [OPERATOR_DSDR_ACTION] = {OPERATOR_DSDR_ACTION, WORDS("quark", "sign", "shift", "m1", "m2")},
};

static enum status complete_shift(const struct json *params, const struct quark_params *quark,
                                  struct eofa_shift *shift, struct error *error) {
  const struct json *sign = json_get(params, "sign");
  const bool minus =
      json_number(sign) == -1 || schema_word_index(WORDS("minus", "-"), json_string(sign)) >= 0;
  shift->chirality = minus ? MINUS : PLUS;
  shift->m1 = json_get(params, "m1") ? shift->m1 : quark->mass;
  shift->m2 = json_get(params, "m2") ? shift->m2 : PAULI_VILLARS_MASS;
  if (shift->m1 > 0 && shift->m1 < shift->m2)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "the masses are out of order: m1 is %s and m2 is %s, but EOFA needs 0 < m1 < m2",
                   numeral_of(shift->m1).text, numeral_of(shift->m2).text);
}

/* Without its Hasenbusch masses, the first ratio of DSDR is the whole. */
static enum status take_dsdr(const struct reading *in) {
  if (!ensemble_has_dsdr(in->ensemble))
    return error_set(in->error, STATUS_INPUT, "op: dsdr_action needs the ensemble's key \"dsdr\"");
  in->request->quark = in->ensemble->quarks[DSDR_INDEX];
  in->request->quark.hasenbusch_count = 0;
  in->request->fields.ls = LS_4D;
  return STATUS_OK;
}

static enum status check_quark(const struct reading *in, enum operator_name name) {
  const struct type params = method_params(in->request->method);
  if (!json_get(in->params, "quark"))
    return key_refuse_missing(key_find(&params, NO_VARIANT, "quark"), in->error);
  const unsigned needs = name >= OPERATOR_M5 ? FEATURE_FIFTH_DIMENSION : 0;
  return error_prefix(
      in->error, quark_require(&in->request->quark, needs, OPERATOR_TYPE.choices[name], in->error),
      "op");
}

enum status operator_request_read(const struct reading *in) {
  struct request *request = in->request;
  const enum operator_name name = request->op.name;
  const char *word = OPERATOR_TYPE.choices[name];
  const struct json *xpay = json_get(in->params, "xpay");
  request->op.name = OPERATORS[name].plain;
  request->op.factor = xpay ? json_number(json_get(xpay, "a")) : 1;
  TRY(name == OPERATOR_DSDR_ACTION ? take_dsdr(in) : check_quark(in, name));
  if (name == OPERATOR_SCHUR && quark_is_staggered(&request->quark))
    return error_set(
        in->error, STATUS_INPUT,
        "op: a staggered quark has only \"dirac\", since its D^+ D already keeps the parity");
  for (const char *const *key = OPERATORS[name].unused; *key; key++)
    if (json_get(in->params, *key))
      return error_set(in->error, STATUS_INPUT, "%s: it has no meaning for \"%s\"", *key, word);
  if (name < OPERATOR_EOFA_M5 || name == OPERATOR_DSDR_ACTION)
    return STATUS_OK;
  return complete_shift(in->params, &request->quark, &request->op.shift, in->error);
}
