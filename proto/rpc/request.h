/* A call that has been checked and read into plain data.
 *
 * The socket thread reads each call once. The queue keeps the result, and the job runs from it on
 * rank 0. The text of the parameters is kept too, since that is what the other ranks get and what a
 * restart finds. Rank 0 reads the text only if it has no request that is still good: after a
 * restart, after hmc.configure has changed the settings, and for the few jobs whose requests would
 * take too much memory while they wait (daemon/queue/admission.c). */
#pragma once

#include "core/model/ensemble.h"
#include "core/model/fifth.h"
#include "core/model/multigrid_plan.h"
#include "proto/json/limits.h"
#include "proto/rpc/field_request.h"
#include "proto/rpc/job_summary.h"

/* These are the choices of the key `op` of operator.apply, in the order of OPERATOR_TYPE. */
enum operator_name {
  OPERATOR_DIRAC,
  OPERATOR_SCHUR,
  OPERATOR_M5,
  OPERATOR_M5INV,
  OPERATOR_EOFA_M5,
  OPERATOR_EOFA_M5INV,
  OPERATOR_EOFA_SCHUR,
  OPERATOR_EOFA_ACTION,
  OPERATOR_DSDR_ACTION,
};
extern const struct type OPERATOR_TYPE;

/* A member is filled by its key's row in methods.c, or else by its hook. It means nothing for a
 * method without that key. */
struct request {
  /* The parameters fit the method's table. The next four are then set even if reading fails. */
  bool fits_table;
  enum method method;
  bool async;
  char key[MAX_KEY_BYTES + 1];
  struct job_summary summary;
  bool valid;           /* rpc_read_call() has found no fault */
  int settings_edition; /* the daemon's mark of the settings that it was read with */
  int64_t job;
  unsigned topics;             /* a bit for each enum topic */
  const struct json *settings; /* points into the parameters */
  int from, to, trajectory, trials;
  int last, kick; /* 0 if not given */
  int recompute;  /* -1 if not given */
  double dt;
  uint64_t terms; /* a bit for each index of ensemble_terms() */
  struct judgement judgement;
  char file[PATH_SIZE], gauge[NAME_SIZE];
  struct gauge_read_options read;
  struct save_params write;
  struct quark_params quark;
  enum measurement measurement;
  int solver;
  struct measurement_params measure;
  double tolerance;
  struct {
    enum operator_name name; /* eofa_m5, eofa_m5inv and eofa_schur become their plain forms */
    struct eofa_shift shift; /* eofa_action uses only its masses */
    double factor;           /* a of xpay, or 1 */
  } op;
  struct multigrid_plan plan;
  struct field_request fields;
};

/* What the hooks in a method's row work on. `params` has been checked, and has its defaults. */
struct reading {
  const struct json *params;
  const struct ensemble *ensemble;
  struct request *request;
  struct error *error;
};

/* Checks and reads `params`, adds the defaults to it, and takes `async` and `key` out of it. An
 * error names the key. request_free() must follow, also after a failure. */
enum status request_read(enum method method, struct json *params, const struct ensemble *ensemble,
                         struct request *request, struct error *error);
void request_free(struct request *request);

/* This is the hook of operator.apply. */
enum status operator_request_read(const struct reading *in);

/* Turns a list of terms and quarks into a mask of terms. NULL stands for all terms. */
enum status request_read_terms(const struct json *names, const struct ensemble *ensemble,
                               uint64_t *mask, struct error *error);

/* Reads the keys `decision` and `extra_dh`, from an md.end or from its trajectory's record. */
struct judgement judgement_read(const struct json *object);
