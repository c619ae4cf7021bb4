/* Records the kicks of a replayed trajectory, finds the one that stands out, and can keep the links
 * and the force at a chosen kick. */
#pragma once

#include "core/model/record.h"
#include "proto/json/json.h"

struct traced_kick {
  struct force_event event;
  int step;
};

/* Where a replay is to stop. */
struct trace_stop {
  int kick;                    /* from 1, or 0 for nowhere */
  struct field *links, *force; /* to be filled there; either may be NULL */
  bool final; /* the trajectory cannot start again, so the work may end at that kick */
};

struct trace {
  const struct ensemble *ensemble;
  struct trace_stop stop;
  struct traced_kick *kicks;
  double *sizes; /* work space */
  size_t count;
  int step_factor;
  int manual_step; /* the number of the step that is running, or 0 for the ensemble's integrator */
  int name_count;
  char names[MAX_FORCES][TERM_NAME_SIZE];
};

/* Collective. trace_close() must follow, also after a failure. */
enum status trace_open(struct trace *trace, const struct ensemble *ensemble, int64_t kicks,
                       struct trace_stop stop, struct error *error);
void trace_close(struct trace *trace);

/* Gives the observer that fills the trace. At a final stop it fails with STATUS_INTERRUPTED. */
struct observer trace_observer(struct trace *trace);

bool trace_has_reached_stop(const struct trace *trace);

/* Gives the index under which a force with that label is traced. */
int trace_force_index(struct trace *trace, const char *label);

/* Adds `trace`, `peak` and, if there is a stop, `stopped`. */
void trace_put(struct json *result, struct trace *trace);
