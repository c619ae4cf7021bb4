/* The part of a request that names fields and says what to do with them. */
#ifndef HMCD_PROTO_RPC_FIELD_REQUEST_H
#define HMCD_PROTO_RPC_FIELD_REQUEST_H

#include "core/model/field_type.h"
#include "core/model/params.h"
#include "kernels/site/lists.h"
#include "proto/rpc/methods.h"

/* The chain's own fields. */
#define LINKS_FIELD "links"
#define MOMENTUM_FIELD "momentum"

/* The names that one key gives. */
struct operand {
  char key[16];
  int first, count;
};

enum { NOT_GIVEN = -1 };

struct field_request {
  /* In the order of the method's keys. No output is another output, an input, the gauge field or a
   * field of the chain. */
  struct operand inputs[2], outputs[2];
  int kind, parity, precision, ls; /* as in struct resident_type, or NOT_GIVEN */
  int level;                       /* or 0 */
  struct fill fill;

  bool dagger;
  enum triangle triangle;
  double coeff;
  char label[NAME_SIZE];

  /* Complex numbers, then names, on the heap: lists can be long, and thousands of jobs may wait.
   * The numbers are the shifts, or the coefficients in the order that kernels/site/lists.h asks. */
  int number_count;
  size_t list_bytes;
  void *lists;
};

/* For checked `params`, and a request that is zero but for `ls` and the site of its fill.
 * After a success, `lists` is the caller's to free. */
enum status field_request_read(enum method method, const struct json *params,
                               struct field_request *request, struct error *error);

/* The names of the fields that a job reads or writes. `params` need not have been checked. */
struct field_names {
  int count;
  const char *names[4 * MAX_LIST + 1];
};
struct field_names fields_read(enum method method, const struct json *params);
struct field_names fields_written(enum method method, const struct json *params);

const char *operand_name(const struct field_request *request, const struct operand *operand, int i);

/* Could a job write a field of that name? */
bool field_name_is_writable(const char *name);

/* Refuses the names of the chain's own fields. */
enum status field_check_writable(const char *name, struct error *error);

#endif
