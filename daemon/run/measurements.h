/* Makes measurements for jobs and for the schedule, and gives their results as JSON. Every function
 * is collective. */
#pragma once

#include "core/measure/measurement.h"
#include "core/model/record.h"
#include "proto/json/json.h"

/* Sets `result` only on success. */
enum status measurement_run(enum measurement kind, const struct measuring *measuring,
                            struct json **result, struct error *error);

struct scheduler {
  const struct ensemble *ensemble;
  struct field *links;
  int solver_batch;
  double *seconds; /* for each kind, what it took when it was last made */
};

/* Returns what the measurements that are due after that trajectory took when they were last made.
 */
double measurements_seconds(const struct ensemble *ensemble, int trajectory, const double *seconds);

/* Gives the line of measurements.jsonl that is due after a trajectory, or NULL; the caller frees it
 * in any case. A numerical failure would come again, so it is recorded and holds no chain up. */
enum status measurements_take(const struct scheduler *scheduler,
                              const struct trajectory_record *record, struct json **line,
                              struct error *error);
