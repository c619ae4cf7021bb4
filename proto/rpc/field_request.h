/* The part of a request that names fields and says what to do with them. */
#pragma once

#include "core/model/field_type.h"
#include "core/model/params.h"
#include "kernels/site/lists.h"
#include "proto/rpc/methods.h"

/* These names stand for the chain's own fields. */
#define LINKS_FIELD "links"
#define MOMENTUM_FIELD "momentum"

/* An operand is the range of field names that one key gives. */
struct operand {
  char key[16];
  int first, count;
};

enum { NOT_GIVEN = -1 };

struct field_request {
  /* Operands are in the order of the method's field_roles. No output is also another output, an
   * input, the gauge field or a field of the chain. */
  struct operand inputs[2], outputs[2];
  int kind, parity, precision, ls; /* as in struct resident_type, or NOT_GIVEN */
  int level;                       /* 0 if not given */
  struct fill fill;

  bool dagger;
  enum triangle triangle;
  double coeff;
  char label[NAME_SIZE];

  /* `lists` holds complex numbers and then names. It is on the heap, since lists can be long. The
   * numbers are the shifts, or the coefficients in the order of kernels/site/lists.h. */
  int number_count;
  void *lists;
};

/* These three follow the rows of the keys, in this order. The first turns `kind` and `precision`
 * from the words and bits that were given into their enums. The second is the hook of field.create.
 * The third reads the names and the coefficients into `lists`, which is the caller's to free, also
 * after a failure. */
enum status field_request_complete_type(struct field_request *request, struct error *error);
enum status field_request_read_fill(const struct reading *in);
enum status field_request_read_lists(const struct field_roles *roles, const struct json *params,
                                     struct field_request *request, struct error *error);

/* Gives the keys under which `params` names the input fields. */
const char *const *input_keys(const struct field_roles *roles, const struct json *params);

/* Gives the name or the list of names under `key`, which may be a path such as "xpay.x". */
const struct json *operand_value(const struct json *params, const char *key);

/* A lone name counts as a list of one. */
int list_length(const struct json *value);

const char *operand_name(const struct field_request *request, const struct operand *operand, int i);

/* Says whether a job could write a field of that name. */
bool field_name_is_writable(const char *name);
