#include "daemon/run/measurements.h"
#include "core/measure/flow.h"
#include "core/measure/sign.h"

#include "base/clock.h"
#include "base/heartbeat.h"
#include "core/model/measurements.h"
#include "core/quarks/valence_multigrid.h"
#include "daemon/log.h"
#include "proto/ensemble/quark_object.h"
#include "proto/rpc/multigrid_keys.h"
#include "proto/rundir/stored.h"

enum status measure_flow_json(struct field *links, const struct flow_params *params,
                              struct json **result, struct error *error) {
  struct flow flow;
  const enum status status = measure_flow(links, params, &flow, error);
  if (status == STATUS_OK)
    *result = result_flow(&flow);
  flow_free(&flow);
  return status;
}

enum status measure_pion_json(struct field *links, const struct quark_params *quark,
                              const struct pion_options *options, struct json **result,
                              struct error *error) {
  double correlator[MAX_EXTENT], midpoint[MAX_EXTENT];
  struct pion pion = {correlator, .midpoint = quark->kind == QUARK_MOBIUS ? midpoint : NULL};
  TRY(measure_pion(links, quark, options, &pion, error));
  *result = result_pion(&pion, links->lattice->geometry.global[TIME_AXIS]);
  if (options->multigrid)
    json_put(*result, "multigrid", result_multigrid(&options->multigrid->multigrid.record));
  return STATUS_OK;
}

enum status measure_spectrum_json(struct field *links, const struct quark_params *quark,
                                  double tolerance, struct json **result, struct error *error) {
  struct spectrum spectrum;
  TRY(measure_spectrum(links, quark, tolerance, &spectrum, error));
  *result = result_spectrum(&spectrum);
  return STATUS_OK;
}

enum status measure_sign_json(struct field *links, const struct quark_params *quark,
                              struct json **result, struct error *error) {
  struct determinant_sign sign;
  TRY(measure_sign(links, quark, &sign, error));
  *result = result_sign(&sign);
  return STATUS_OK;
}

static enum status scheduled_pion(const struct measuring *m, const struct quark_params *quark,
                                  struct json **result, struct error *error) {
  const struct schedule *schedule = &m->ensemble->measure.schedules[MEASURE_PION];
  struct pion_options options = {.tolerance = schedule->tolerance, .solver_batch = m->solver_batch};
  memcpy(options.site, schedule->site, sizeof options.site);
  enum status status = STATUS_OK;
  if (quark_wants_multigrid(quark, m->ensemble->lattice)) {
    const struct multigrid_options how = {plan_for(m->ensemble->lattice),
                                          .solver_batch = m->solver_batch};
    TRY(multigrid_quark_create(&options.multigrid, m->links, quark, &how, error));
    status = multigrid_quark_begin(options.multigrid, error);
  }
  if (status == STATUS_OK)
    status = measure_pion_json(m->links, quark, &options, result, error);
  multigrid_quark_destroy(&options.multigrid);
  return status;
}

static enum status measure_one(const struct measuring *m, enum measurement kind,
                               const struct quark_params *quark, struct json **result,
                               struct error *error) {
  const struct measure_params *params = &m->ensemble->measure;
  if (!quark)
    return measure_flow_json(m->links, &params->flow, result, error);
  if (kind == MEASURE_PION)
    return scheduled_pion(m, quark, result, error);
  if (kind == MEASURE_SIGN)
    return measure_sign_json(m->links, quark, result, error);
  return measure_spectrum_json(m->links, quark, params->schedules[kind].tolerance, result, error);
}

/* No one need have asked for the sign, and how much memory it takes depends on the links. So a lack
 * of that must not hold the chain up, as a failed device must. */
static bool is_recorded_failure(enum measurement kind, enum status status) {
  return status == STATUS_NUMERICAL || (status == STATUS_SYSTEM && kind == MEASURE_SIGN &&
                                        devices_status(&(struct error){""}) == STATUS_OK);
}

/* Under the quark's name, or that of the flow, which has none. */
static enum status take_one(const struct measuring *m, enum measurement kind,
                            const struct quark_params *quark, int trajectory, struct json *parent,
                            struct error *error) {
  const struct measure_params *params = &m->ensemble->measure;
  const double start = monotonic_seconds();
  struct json *result = NULL;
  const enum status status = measure_one(m, kind, quark, &result, error);
  error_prefix(error, status, "measure.%s%s%s", MEASUREMENT_NAMES[kind], quark ? " of " : "",
               quark ? quark->name : "");
  if (is_recorded_failure(kind, status)) {
    log_line(LOG_WARNING, "after trajectory %d, %s", trajectory, error->message);
    result = json_object();
    json_put_string(result, "failure", error->message);
  }
  if (!result)
    return status;
  measurement_put_params(result, params, kind);
  if (quark)
    json_put(result, "quark", quark_to_json(quark));
  json_put_number(result, "seconds", monotonic_seconds() - start);
  json_put(parent, quark ? quark->name : MEASUREMENT_NAMES[kind], result);
  return STATUS_OK;
}

static enum status take_kind(const struct measuring *m, enum measurement kind, int trajectory,
                             struct json *line, struct error *error) {
  if (kind == MEASURE_FLOW)
    return take_one(m, kind, NULL, trajectory, line, error);
  const struct schedule *schedule = &m->ensemble->measure.schedules[kind];
  struct json *by_name = json_put(line, MEASUREMENT_NAMES[kind], json_object());
  for (int q = 0; q < schedule->quark_count; q++)
    TRY(take_one(m, kind, &schedule->quarks[q], trajectory, by_name, error));
  return STATUS_OK;
}

double measurements_seconds(const struct ensemble *ensemble, int trajectory,
                            const double *seconds) {
  double sum = 0;
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++)
    sum += measurement_is_due(ensemble, kind, trajectory) ? seconds[kind] : 0;
  return sum;
}

enum status measurements_take(const struct measuring *m, const struct trajectory_record *record,
                              struct json **line, struct error *error) {
  *line = NULL;
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++) {
    if (!measurement_is_due(m->ensemble, kind, record->trajectory))
      continue;
    if (!*line) {
      *line = stored_object();
      json_put_integer(*line, "trajectory", record->trajectory);
      result_put_checksum(*line, record->checksum);
    }
    const struct stopwatch watch = stopwatch_start();
    TRY(take_kind(m, kind, record->trajectory, *line, error));
    m->seconds[kind] = stopwatch_undelayed(watch, monotonic_seconds() - watch.start);
  }
  return STATUS_OK;
}
