/* The keys of operator.apply that choose the operator. */
#pragma once

#include "core/model/fifth.h"
#include "proto/json/schema.h"

/* These are in the order of the choices of OPERATOR_TYPE. */
enum operator_name {
  OPERATOR_DIRAC,
  OPERATOR_SCHUR,
  OPERATOR_M5,
  OPERATOR_M5INV,
  OPERATOR_EOFA_M5,
  OPERATOR_EOFA_M5INV,
  OPERATOR_EOFA_SCHUR,
  OPERATOR_EOFA_ACTION,
};

extern const struct type OPERATOR_TYPE, SIGN_TYPE, SHIFT_TYPE, MASS_TYPE, XPAY_TYPE;

/* eofa_m5, eofa_m5inv and eofa_schur arrive as their plain forms with a shift. */
struct operator_request {
  enum operator_name name;
  struct eofa_shift shift; /* eofa_action uses only its masses */
  double factor;           /* a of xpay, or 1 */
};

/* Reads parameters that have passed schema_check(). */
enum status operator_request_read(const struct json *params, const struct quark_params *quark,
                                  struct operator_request *request, struct error *error);
