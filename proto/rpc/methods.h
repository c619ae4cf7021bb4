/* The table of methods. Validation, help and the answer to rpc.discover all come from it. */
#ifndef HMCD_PROTO_RPC_METHODS_H
#define HMCD_PROTO_RPC_METHODS_H

#include "core/model/record.h"
#include "proto/json/schema.h"

enum method {
  METHOD_STATUS,
  METHOD_FORCES_STATS,
  METHOD_HISTORY,
  METHOD_MEASUREMENTS,
  METHOD_DISCOVER,
  METHOD_SHUTDOWN,
  METHOD_SUBSCRIBE,
  METHOD_JOB_STATUS,
  METHOD_JOB_WAIT,
  METHOD_JOB_CANCEL,
  METHOD_JOB_LIST,
  METHOD_HMC_RUN,
  METHOD_HMC_CONFIGURE,
  METHOD_HMC_REPLAY,
  METHOD_HMC_CHECK,
  METHOD_HMC_TUNE,
  METHOD_MD_BEGIN,
  METHOD_MD_KICK,
  METHOD_MD_DRIFT,
  METHOD_MD_ENERGY,
  METHOD_MD_END,
  METHOD_GAUGE_LOAD,
  METHOD_GAUGE_SAVE,
  METHOD_MEASURE_GAUGE,
  METHOD_MEASURE_FLOW,
  METHOD_MEASURE_LOGDET,
  METHOD_MEASURE_PION,
  METHOD_MEASURE_SPECTRUM,
  METHOD_MEASURE_SIGN,
  METHOD_FIELD_CREATE,
  METHOD_FIELD_LOAD,
  METHOD_FIELD_SAVE,
  METHOD_FIELD_DOT,
  METHOD_FIELD_LIST,
  METHOD_FIELD_FREE,
  METHOD_FORCE_COMPUTE,
  METHOD_FORCE_APPLY_U,
  METHOD_MOMENTUM_UPDATE,
  METHOD_MOMENTUM_SET,
  METHOD_MOMENTUM_ACTION,
  METHOD_SIGMA_TRACE,
  METHOD_OPERATOR_APPLY,
  METHOD_SOLVE,
  METHOD_CAXPY,
  METHOD_CAXPYZ,
  METHOD_AXPY_BZPCX,
  METHOD_CAXPY_BXPZ,
  METHOD_BLAS_DOT,
  METHOD_MULTIGRID_SETUP,
  METHOD_MULTIGRID_PROLONG,
  METHOD_MULTIGRID_RESTRICT,
  METHOD_MULTIGRID_APPLY,
  METHOD_MULTIGRID_FREE,
  METHOD_COUNT
};

/* A query is answered at once; a job is queued and runs on all ranks. */
enum method_kind { QUERY, JOB };

struct method_info {
  const char *name;
  enum method_kind kind;
  const char *summary, *result;
  const struct key *params; /* or NULL */
};

extern const struct method_info METHODS[METHOD_COUNT];

/* The values of md.end's `decision`: those of enum decision, and then this one. */
enum { END_DISCARD = DECIDE_REJECT + 1 };
extern const char *const ENDING_NAMES[];

enum topic { TOPIC_FORCE, TOPIC_TRAJECTORY, TOPIC_JOB, TOPIC_SAVED, TOPIC_STOP, TOPIC_COUNT };
extern const char *const TOPIC_NAMES[];

/* Does it belong to an open trajectory, from md.begin to md.end? */
bool method_is_step(enum method method);

/* Is it a step that changes the links or the momenta of an open trajectory? */
bool method_moves(enum method method);

/* Is it hmc.run or hmc.configure? */
bool method_shapes_chain(enum method method);

enum status method_find(const char *name, enum method *method, struct error *error);

/* The type of the method's `params`. */
struct type method_params(enum method method);

void method_help(enum method method, FILE *out);

/* The OpenRPC document. */
struct json *methods_describe(void);

#endif
