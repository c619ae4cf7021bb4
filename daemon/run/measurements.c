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

static void put_checksum(void *object, const char *name, uint64_t checksum) {
  result_put_checksum(object, name, checksum);
}

static struct json *list_in(struct json *object, const char *name) {
  struct json *list = json_get(object, name);
  return list ? list : json_put(object, name, json_array());
}

static void append_site(void *object, const char *list, const int site[4]) {
  json_put_ints(list_in(object, list), NULL, site, 4);
}

static void append_numbers(void *object, const char *list, const double *values, int count) {
  json_put_numbers(list_in(object, list), NULL, values, count);
}

enum status measurement_run(enum measurement kind, const struct measuring *measuring,
                            struct json **result, struct error *error) {
  struct json *object = json_object();
  const enum status status = measurement_methods_of(kind)->run(
      measuring,
      &(struct results){put_integer, put_number, put_numbers, put_checksum, append_site,
                        append_numbers, object},
      error);
  if (status != STATUS_OK) {
    json_free(object);
    return status;
  }
  if (measuring->multigrid)
    json_put(object, "multigrid", result_multigrid(&measuring->multigrid->record));
  *result = object;
  return STATUS_OK;
}

static enum status run_scheduled(const struct run *run, enum measurement kind,
                                 const struct quark_params *quark, int trajectory,
                                 struct json **result, struct error *error) {
  struct measuring m = {.links = chain_links(run->chain),
                        .quark = quark,
                        .params = &run->snapshot.ensemble.measure.schedules[kind].params,
                        .solver_batch = run->options->solver_batch,
                        .gauge = &run->snapshot.ensemble.gauge,
                        .seed = run->snapshot.ensemble.seed,
                        .trajectory = trajectory};
  if (measuring_borrow(&m, kind, chain_terms(run->chain)) ||
      !measurement_wants_multigrid(kind, quark, run->snapshot.ensemble.lattice))
    return measurement_run(kind, &m, result, error);
  const struct multigrid_options options = {plan_for(&run->snapshot.ensemble),
                                            .solver_batch = run->options->solver_batch};
  struct multigrid_quark *own;
  TRY(multigrid_quark_create(&own, m.links, quark, &options, error));
  measuring_take(&m, own);
  enum status status = multigrid_quark_begin(own, error);
  if (status == STATUS_OK)
    status = measurement_run(kind, &m, result, error);
  multigrid_quark_destroy(&own);
  return status;
}

/* A weight is measured even if the user has not asked for it, and its memory may depend on the
 * links. So a lack of memory for it is only recorded, whereas a failed device stops the chain. */
static bool is_recorded_failure(enum measurement kind, enum status status) {
  return status == STATUS_NUMERICAL || (status == STATUS_SYSTEM && MEASUREMENT_KINDS[kind].weighs &&
                                        devices_status(&(struct error){""}) == STATUS_OK);
}

/* Puts the result under the quark's name, or without a quark under the measurement's. */
static enum status take_one(const struct run *run, enum measurement kind,
                            const struct quark_params *quark, int trajectory, struct json *parent,
                            struct error *error) {
  const struct measurement_kind *row = &MEASUREMENT_KINDS[kind];
  const double start = monotonic_seconds();
  struct json *result = NULL;
  const enum status status = run_scheduled(run, kind, quark, trajectory, &result, error);
  error_prefix(error, status, "measure.%s%s%s", row->name, quark ? " of " : "",
               quark ? quark->name : "");
  if (is_recorded_failure(kind, status)) {
    log_line(LOG_WARNING, "after trajectory %d, %s", trajectory, error->message);
    result = json_object();
    json_put_string(result, "failure", error->message);
  }
  if (!result)
    return status;
  schema_write(result, &row->params, KEY_WRITTEN,
               &run->snapshot.ensemble.measure.schedules[kind].params);
  if (quark)
    json_put(result, "quark", schema_write(json_object(), &VALENCE_QUARK_TYPE, KEY_WRITTEN, quark));
  json_put_number(result, "seconds", monotonic_seconds() - start);
  json_put(parent, quark ? quark->name : row->name, result);
  return STATUS_OK;
}

static enum status take_kind(const struct run *run, enum measurement kind, int trajectory,
                             struct json *line, struct error *error) {
  if (MEASUREMENT_KINDS[kind].subject == SUBJECT_LINKS)
    return take_one(run, kind, NULL, trajectory, line, error);
  const struct schedule *schedule = &run->snapshot.ensemble.measure.schedules[kind];
  struct json *by_name = json_put(line, MEASUREMENT_KINDS[kind].name, json_object());
  for (int q = 0; q < schedule->quark_count; q++)
    TRY(take_one(run, kind, &schedule->quarks[q], trajectory, by_name, error));
  return STATUS_OK;
}

double measurements_seconds(const struct run *run, int trajectory) {
  double sum = 0;
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++)
    if (measurement_is_due(&run->snapshot.ensemble, kind, trajectory))
      sum += run->measuring_seconds[kind];
  return sum;
}

enum status measurements_take(struct run *run, const struct trajectory_record *record,
                              struct error *error) {
  struct json *line = NULL;
  enum status status = STATUS_OK;
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT && status == STATUS_OK; kind++) {
    if (!measurement_is_due(&run->snapshot.ensemble, kind, record->trajectory))
      continue;
    if (!line) {
      line = stored_object();
      json_put_integer(line, "trajectory", record->trajectory);
      result_put_checksum(line, "checksum", record->checksum);
    }
    const struct stopwatch watch = stopwatch_start();
    status = take_kind(run, kind, record->trajectory, line, error);
    if (status == STATUS_OK)
      run->measuring_seconds[kind] = stopwatch_undelayed(watch, monotonic_seconds() - watch.start);
  }
  if (status == STATUS_OK && line)
    status = ON_RANK_0(journal_append_line(&run->journal, LOG_MEASUREMENTS, line, error), error);
  json_free(line);
  return status;
}
