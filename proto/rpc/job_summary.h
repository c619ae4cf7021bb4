/* What a job needs and touches, as far as its method and parameters tell. */
#ifndef HMCD_PROTO_RPC_JOB_SUMMARY_H
#define HMCD_PROTO_RPC_JOB_SUMMARY_H

#include "proto/rpc/methods.h"

/* Where the chain is: on the links of a complete trajectory, or within an open one. */
struct position {
  int trajectory;
  bool open;
};

enum { ANY_TRAJECTORY = -1 };

/* Adds `trajectory` and `open`. */
void position_put(struct json *object, struct position position);

/* Rises along the chain. */
static inline int64_t position_order(struct position position) {
  return 2 * (int64_t)position.trajectory - position.open;
}

/* The last complete trajectory. */
static inline int position_completed(struct position position) {
  return position.trajectory - position.open;
}

struct needs {
  bool links;    /* its outcome depends on where the chain is */
  bool open;     /* it makes sense only in an open trajectory */
  bool reads;    /* a named field */
  bool writes;   /* a named field or the hierarchy */
  bool resident; /* a restart would lose what it works on */
};

struct needs job_needs(enum method method, const struct json *params);

/* The position of the links that the job would work on, with the chain at `chain`. */
struct position position_seen(enum method method, struct position chain);

/* Says whether the keys `trajectory` and `open` guard the job, and gives what they ask for. */
bool job_guard(enum method method, const struct json *params, struct position *wanted);

#endif
