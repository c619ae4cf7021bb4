/* Makes measurements for jobs and for the schedule, and gives their results as JSON. Every function
 * is collective. */
#pragma once

#include "core/measure/measurement.h"
#include "daemon/run/run.h"

/* Makes one measurement, and sets `result` only on success. */
enum status measurement_run(enum measurement kind, const struct measuring *measuring,
                            struct json **result, struct error *error);

/* Returns what the measurements that are due after `trajectory` took when they were last made. */
double measurements_seconds(const struct run *run, int trajectory);

/* Makes the measurements that are due after a trajectory, and appends them to measurements.jsonl. A
 * numerical failure would come again, so it is recorded and does not hold the chain up. After any
 * other failure, call journal_cut_back(). */
enum status measurements_take(struct run *run, const struct trajectory_record *record,
                              struct error *error);
