#include "daemon/run/same_chain.h"

#include "daemon/log.h"
#include "daemon/run/recovery.h"
#include "daemon/run/start_file.h"
#include "proto/rundir/history.h"

#include <math.h>

/* Leaves room for another build or device, whose solves end elsewhere within their tolerance. */
static const double RELATIVE_TOLERANCE = 1e-4;

/* The change of kinetic energy depends on the seed and on every coupling, as dH hardly does. It
 * stays NaN if the first trajectory cannot be repeated. */
static enum status read_first_record(struct run *run, double *kinetic_change, struct error *error) {
  const struct ensemble *file = &run->file;
  const struct path history = run_dir_file(&run->dir, LOG_FILES[LOG_HISTORY]);
  const int64_t bytes = history_length(history.text);
  const int first = file->start.trajectory + 1;
  if (bytes == 0 ||
      (file->start.kind == START_FILE && disk_size(start_file_find(file, run->options).text) < 0))
    return STATUS_OK;
  struct json *records;
  enum status status = history_records(history.text, bytes, first, first, &records, error);
  const struct json *record = json_first(records);
  if (status == STATUS_OK && record && !json_true(json_get(record, "manual"))) {
    *kinetic_change = json_number(json_get(record, "kinetic_change"));
    status = recovery_take_settings(file, record, &run->checkpoint, error);
    run->snapshot.ensemble = run->checkpoint.ensemble;
  }
  json_free(records);
  return status;
}

enum status same_chain_check(struct run *run, struct error *error) {
  double recorded = NAN;
  TRY(ON_RANK_0(read_first_record(run, &recorded, error), error));
  comm_broadcast(&recorded, sizeof recorded);
  if (isnan(recorded)) {
    log_line(LOG_WARNING, "nothing is left to check the ensemble file's seed and action against");
    return STATUS_OK;
  }
  log_line(LOG_INFO, "computing the first trajectory again, to check the ensemble file");
  comm_broadcast(&run->snapshot.ensemble, sizeof run->snapshot.ensemble);
  TRY(run_create_chain(run, error));
  TRY(start_file_load(run->chain, &run->snapshot.ensemble, run->options,
                      &(struct gauge_file_info){0}, error));
  struct trajectory_record record;
  TRY(chain_advance(run->chain, &record, error));
  if (fabs(record.kinetic_change - recorded) <= RELATIVE_TOLERANCE * (1 + fabs(recorded)))
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "the ensemble file does not give the history's trajectory %d, so its seed, "
                   "start, gauge action or quarks are not this run's",
                   record.trajectory);
}
