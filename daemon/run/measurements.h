/* Measurements as JSON, for jobs and for the ensemble's schedule. All collective. */
#ifndef HMCD_DAEMON_RUN_MEASUREMENTS_H
#define HMCD_DAEMON_RUN_MEASUREMENTS_H

#include "core/model/record.h"
#include "core/measure/quark.h"
#include "proto/json/json.h"

/* These set `result` only on success. */
enum status measure_flow_json(struct field *links, const struct flow_params *params,
                              struct json **result, struct error *error);
enum status measure_pion_json(struct field *links, const struct quark_params *quark,
                              const struct pion_options *options, struct json **result,
                              struct error *error);
enum status measure_spectrum_json(struct field *links, const struct quark_params *quark,
                                  double tolerance, struct json **result, struct error *error);
enum status measure_sign_json(struct field *links, const struct quark_params *quark,
                              struct json **result, struct error *error);

struct measuring {
  const struct ensemble *ensemble;
  struct field *links;
  int solver_batch;
  double *seconds; /* for each kind, what it took when it was last made */
};

/* What those that are due after that trajectory took when they were last made. */
double measurements_seconds(const struct ensemble *ensemble, int trajectory, const double *seconds);

/* The line of measurements.jsonl that is due after a trajectory, or NULL; the caller frees it in
 * any case. A numerical failure would come again, so it is recorded and holds no chain up. */
enum status measurements_take(const struct measuring *measuring,
                              const struct trajectory_record *record, struct json **line,
                              struct error *error);

#endif
