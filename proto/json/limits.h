/* These are the limits on requests, queues and replies. docs/protocol.md states them to users. */
#pragma once

#include "kernels/geometry.h"

enum {
  MAX_MESSAGE_BYTES = 1 << 20, /* in a request, a batch or an ensemble file */
  MAX_NESTING = 32,
  MAX_BATCH = 1024,
  MAX_CLIENTS = 512,
  MAX_QUEUED_JOBS = 4096,
  MAX_QUEUED_BYTES = 256 << 20, /* in the parameters of queued jobs */
  MAX_WAITING_CALLS = 16384,
  MAX_KEY_BYTES = 256,
  MAX_SETTINGS_BYTES = 32 << 10,
  MAX_KEYED_JOBS = 8192, /* this and the next two count ended jobs in memory */
  MAX_ASYNC_JOBS = 8192,
  MAX_PLAIN_JOBS = 256,
  MAX_ENDED_BYTES = 64 << 20, /* for ended async jobs, and again for plain ones */
  MAX_KEYED_BYTES = 16 << 20,
  MAX_LISTED_JOBS = 4096,
  MAX_BACKLOG_BYTES = 8 << 20, /* of unread notifications to one client */
  MAX_RECORDED_STEPS = 10000,  /* in the record of a manual trajectory */
  MAX_RECORDED_STEP_BYTES = 768 << 10,
  MAX_FORCE_WINDOW = 10000, /* trajectories in forces.stats */
  MAX_FORCE_WINDOW_BYTES = 64 << 20,
  MAX_TRACED_KICKS = 100000,
  MAX_UNREAD_BYTES = 64 << 20,  /* of unread replies to one client */
  MAX_CLIENT_BYTES = 256 << 20, /* held for all clients together */
  MAX_HISTORY_BYTES = 8 << 20,  /* of records in one reply */
  MAX_NAMED_FIELDS = 4096,
};
