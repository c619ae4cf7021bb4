/* A validated call as plain data. */
#ifndef HMCD_PROTO_RPC_REQUEST_H
#define HMCD_PROTO_RPC_REQUEST_H

#include "core/model/ensemble.h"
#include "core/model/multigrid_plan.h"
#include "proto/rpc/field_request.h"
#include "proto/json/limits.h"
#include "proto/rpc/job_summary.h"
#include "proto/rpc/operator_request.h"

/* A member is named after its key, and means nothing for a method without that key. */
struct request {
  enum method method;
  bool suits_table; /* if so, `method`, the next two and `needs` are set also after a failure */
  bool async;
  char key[MAX_KEY_BYTES + 1];
  int64_t job;
  unsigned topics;             /* a bit for each */
  const struct json *settings; /* within the parameters */
  int from, to, until, trajectory, trials;
  int last, kick; /* 0 if not given */
  int recompute;  /* -1 if not given */
  int step;       /* 0 if not given */
  double dt;
  uint64_t terms; /* a bit for each index of ensemble_terms() */
  struct judgement judgement;
  bool discards;
  char file[PATH_SIZE], gauge[NAME_SIZE];
  struct needs needs;
  struct gauge_read_options read;
  struct gauge_write_options write;
  struct quark_params quark;
  struct stout_params stout;
  struct flow_params flow;
  int site[4];
  double tolerance;
  struct operator_request op;
  struct multigrid_plan plan;
  struct field_request fields;
};

/* Validates `params`, to which it adds the defaults, and from which it takes `async` and `key`. An
 * error names the key. After a success, `fields.lists` is the caller's to free; a query has none.
 */
enum status request_read(enum method method, struct json *params, const struct ensemble *ensemble,
                         struct request *request, struct error *error);

/* From a list of terms and quarks, or for all if that is NULL. */
enum status request_read_terms(const struct json *names, const struct ensemble *ensemble,
                               uint64_t *mask, struct error *error);

/* The limits for a request that has just arrived, which a job that was stored earlier is spared. */
enum status request_check_new(const struct request *request, const struct ensemble *ensemble,
                              struct error *error);

#endif
