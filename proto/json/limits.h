/* What the service promises to bear. docs/protocol.md states these numbers. */
#ifndef HMCD_PROTO_JSON_LIMITS_H
#define HMCD_PROTO_JSON_LIMITS_H

#include "kernels/geometry.h"

enum {
  MAX_MESSAGE_BYTES = 1 << 20, /* a request, a batch or an ensemble file */
  MAX_NESTING = 32,
  MAX_BATCH = 1024,
  MAX_CLIENTS = 512,
  MAX_QUEUED_JOBS = 4096,
  MAX_QUEUED_BYTES = 256 << 20, /* of their parameters */
  MAX_WAITING_CALLS = 16384,
  MAX_KEY_BYTES = 256,
  MAX_SETTINGS_BYTES = 32 << 10,
  MAX_KEYED_JOBS = 8192, /* these three count jobs that have ended and are in memory */
  MAX_ASYNC_JOBS = 8192,
  MAX_PLAIN_JOBS = 256,
  MAX_ENDED_BYTES = 64 << 20, /* of each of the last two kinds */
  MAX_KEYED_BYTES = 16 << 20,
  MAX_LISTED_JOBS = 4096,
  MAX_BACKLOG_BYTES = 8 << 20, /* of notifications to one client */
  MAX_FLOW_STEPS = 20000,
  MAX_RECORDED_STEPS = 10000, /* of a manual trajectory */
  MAX_RECORDED_STEP_BYTES = 768 << 10,
  MAX_FORCE_WINDOW = 10000, /* trajectories in forces.stats */
  MAX_FORCE_WINDOW_BYTES = 64 << 20,
  MAX_TRACED_KICKS = 100000,
  MAX_UNREAD_BYTES = 64 << 20,  /* of replies to one client */
  MAX_CLIENT_BYTES = 256 << 20, /* held for all clients together */
  MAX_HISTORY_BYTES = 8 << 20,  /* of records in one reply */
  MAX_NAMED_FIELDS = 4096,
};

/* Within these, no coefficient of a Moebius operator overflows, in 32 bits either. */
enum { MAX_C_OVER_B = 10, MAX_MOBIUS_MASS = 1000000, MAX_EOFA_SHIFT = 1000000000 };

enum { MAX_HASENBUSCH_SHIFT = 1000, MAX_STOUT_RHO = 1 };

#endif
