#include "daemon/run/measurements.h"

#include "base/clock.h"
#include "base/heartbeat.h"
#include "core/model/quark_keys.h"
#include "daemon/log.h"
#include "proto/rundir/stored.h"

static void put_integer(void *object, const char *name, int64_t value) {
  json_put_integer(object, name, value);
}

static void put_number(void *object, const char *name, double value) {
  json_put_number(object, name, value);
}

static void put_numbers(void *object, const char *name, const double *values, int count) {
  json_put_numbers(object, name, values, count);
}

enum status measurement_run(enum measurement kind, const struct measuring *measuring,
                            struct json **result, struct error *error) {
  struct json *object = json_object();
  const enum status status = measurement_methods_of(kind)->run(
      measuring, &(struct results){put_integer, put_number, put_numbers, object}, error);
  if (status != STATUS_OK) {
    json_free(object);
    return status;
  }
  if (measuring->multigrid)
    json_put(object, "multigrid", result_multigrid(&measuring->multigrid->multigrid.record));
  *result = object;
  return STATUS_OK;
}

static enum status run_scheduled(const struct scheduler *s, enum measurement kind,
                                 const struct quark_params *quark, struct json **result,
                                 struct error *error) {
  struct measuring m = {.links = s->links,
                        .quark = quark,
                        .params = &s->ensemble->measure.schedules[kind].params,
                        .solver_batch = s->solver_batch};
  enum status status = STATUS_OK;
  if (measurement_wants_multigrid(kind, quark, s->ensemble->lattice)) {
    const struct multigrid_options options = {plan_for(s->ensemble->lattice),
                                              .solver_batch = s->solver_batch};
    TRY(multigrid_quark_create(&m.multigrid, s->links, quark, &options, error));
    status = multigrid_quark_begin(m.multigrid, error);
  }
  if (status == STATUS_OK)
    status = measurement_run(kind, &m, result, error);
  multigrid_quark_destroy(&m.multigrid);
  return status;
}

/* No one need have asked for a weight, and the memory that it takes may depend on the links. So a
 * lack of memory for it must not hold the chain up, as a failed device must. */
static bool is_recorded_failure(enum measurement kind, enum status status) {
  return status == STATUS_NUMERICAL || (status == STATUS_SYSTEM && MEASUREMENT_KINDS[kind].weighs &&
                                        devices_status(&(struct error){""}) == STATUS_OK);
}

/* Puts the result under the quark's name, or without a quark under the measurement's. */
static enum status take_one(const struct scheduler *s, enum measurement kind,
                            const struct quark_params *quark, int trajectory, struct json *parent,
                            struct error *error) {
  const struct measurement_kind *row = &MEASUREMENT_KINDS[kind];
  const double start = monotonic_seconds();
  struct json *result = NULL;
  const enum status status = run_scheduled(s, kind, quark, &result, error);
  error_prefix(error, status, "measure.%s%s%s", row->name, quark ? " of " : "",
               quark ? quark->name : "");
  if (is_recorded_failure(kind, status)) {
    log_line(LOG_WARNING, "after trajectory %d, %s", trajectory, error->message);
    result = json_object();
    json_put_string(result, "failure", error->message);
  }
  if (!result)
    return status;
  schema_write(result, &row->params, KEY_WRITTEN, &s->ensemble->measure.schedules[kind].params);
  if (quark)
    json_put(result, "quark", schema_write(json_object(), &VALENCE_QUARK_TYPE, KEY_WRITTEN, quark));
  json_put_number(result, "seconds", monotonic_seconds() - start);
  json_put(parent, quark ? quark->name : row->name, result);
  return STATUS_OK;
}

static enum status take_kind(const struct scheduler *s, enum measurement kind, int trajectory,
                             struct json *line, struct error *error) {
  if (MEASUREMENT_KINDS[kind].subject == SUBJECT_LINKS)
    return take_one(s, kind, NULL, trajectory, line, error);
  const struct schedule *schedule = &s->ensemble->measure.schedules[kind];
  struct json *by_name = json_put(line, MEASUREMENT_KINDS[kind].name, json_object());
  for (int q = 0; q < schedule->quark_count; q++)
    TRY(take_one(s, kind, &schedule->quarks[q], trajectory, by_name, error));
  return STATUS_OK;
}

double measurements_seconds(const struct ensemble *ensemble, int trajectory,
                            const double *seconds) {
  double sum = 0;
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++)
    sum += measurement_is_due(ensemble, kind, trajectory) ? seconds[kind] : 0;
  return sum;
}

enum status measurements_take(const struct scheduler *s, const struct trajectory_record *record,
                              struct json **line, struct error *error) {
  *line = NULL;
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++) {
    if (!measurement_is_due(s->ensemble, kind, record->trajectory))
      continue;
    if (!*line) {
      *line = stored_object();
      json_put_integer(*line, "trajectory", record->trajectory);
      result_put_checksum(*line, record->checksum);
    }
    const struct stopwatch watch = stopwatch_start();
    TRY(take_kind(s, kind, record->trajectory, *line, error));
    s->seconds[kind] = stopwatch_undelayed(watch, monotonic_seconds() - watch.start);
  }
  return STATUS_OK;
}
