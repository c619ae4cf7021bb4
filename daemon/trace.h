/* The kicks of one trajectory, and which of them stands out. */
#ifndef HMCD_DAEMON_TRACE_H
#define HMCD_DAEMON_TRACE_H

#include "core/hmc/record.h"
#include "proto/json.h"

struct trace {
  struct force_event *kicks;
  double *sizes; /* work space */
  size_t count;
  int step_factor;
};

/* Collective. trace_close() must follow, also after a failure. */
enum status trace_open(struct trace *trace, int64_t kicks, struct error *error);
void trace_close(struct trace *trace);

struct observer trace_observer(struct trace *trace);

/* Adds `trace` and `peak`. */
void trace_put(struct json *result, struct trace *trace, const struct ensemble *ensemble);

#endif
