#include "daemon/recovery.h"

#include "comm/heartbeat.h"
#include "proto/ensemble_file.h"
#include "proto/history.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum status recovery_note_chain(const struct run_dir *dir, const struct ensemble *file,
                                struct error *error) {
  struct json *chain = stored_object();
  json_put(chain, "ensemble", ensemble_to_json(file));
  return disk_replace_json(run_dir_file(dir, CHAIN_FILE).text, chain, error);
}

/* Leaves `file` as it is if chain.json is lost too. */
static enum status read_chain(const struct run_dir *dir, struct ensemble *file,
                              struct error *error) {
  const struct path path = run_dir_file(dir, CHAIN_FILE);
  struct json *chain;
  const enum status status = stored_read(path.text, &chain, error);
  struct ensemble noted;
  if (status == STATUS_OK && ensemble_read(json_get(chain, "ensemble"), &noted, error) == STATUS_OK)
    *file = noted;
  json_free(chain);
  return status == STATUS_INPUT || disk_is_absent(path.text) ? STATUS_OK : status;
}

static enum status take_settings(const struct json *record, struct checkpoint *checkpoint,
                                 struct error *error) {
  struct json *recorded = stored_settings(record), *own = ensemble_settings(&checkpoint->file);
  checkpoint->configured = !json_equal(recorded, own);
  const enum status status = checkpoint->configured ? ensemble_amend(&checkpoint->file, recorded, 0,
                                                                     &checkpoint->ensemble, error)
                                                    : STATUS_OK;
  json_free(recorded);
  json_free(own);
  return error_prefix(error, status, "the history is not of this ensemble");
}

enum status recovery_find_ensemble(const struct run_dir *dir, const struct ensemble *file,
                                   struct checkpoint *checkpoint, struct error *error) {
  *checkpoint = (struct checkpoint){.file = *file};
  TRY(read_chain(dir, &checkpoint->file, error));
  checkpoint->ensemble = checkpoint->file;
  const struct path history = run_dir_file(dir, LOG_FILES[LOG_HISTORY]);
  const int64_t bytes = history_length(history.text);
  if (bytes == 0)
    return STATUS_OK;
  int latest;
  TRY(history_latest(history.text, bytes, &latest, error));
  struct json *records;
  enum status status = history_records(history.text, bytes, latest, latest, &records, error);
  if (status == STATUS_OK)
    status = take_settings(json_first(records), checkpoint, error);
  json_free(records);
  return status;
}

/* Whether a whole line of the log was written by the end of `trajectory`. A record that was goes
 * into `standing`. */
static bool precedes(enum log log, const char *line, size_t length, int trajectory,
                     struct standing *standing) {
  if (log == LOG_SUPERSEDED) /* it has no order, and loses nothing by staying whole */
    return true;
  if (log == LOG_FORCE) {
    const char *last_tab = memrchr(line, '\t', length);
    return !last_tab || strtol(last_tab + 1, NULL, 10) <= trajectory;
  }
  struct json *record = NULL;
  struct outcome outcome = {0};
  if (json_parse(line, length, &record, &(struct error){""}) == STATUS_OK)
    stored_outcome(record, &outcome, &(struct error){""});
  if (log == LOG_HISTORY && outcome.trajectory > 0 && outcome.trajectory <= trajectory)
    *standing = standing_after(
        standing,
        &(struct trajectory_record){.trajectory = outcome.trajectory,
                                    .plaquette = json_number(json_get(record, "plaquette")),
                                    .checksum = outcome.checksum,
                                    .warmup = json_true(json_get(record, "warmup")),
                                    .accepted = json_true(json_get(record, "accepted"))});
  json_free(record);
  return outcome.trajectory <= trajectory;
}

static enum status read_log(const struct run_dir *dir, enum log log, int trajectory,
                            struct checkpoint *checkpoint, struct error *error) {
  const struct path path = run_dir_file(dir, LOG_FILES[log]);
  FILE *file = fopen(path.text, "rbe");
  if (!file)
    return errno == ENOENT ? STATUS_OK : disk_error(error, "read", path.text);
  char *line = NULL;
  size_t capacity = 0;
  for (ssize_t length; (length = getline(&line, &capacity, file)) > 0 && line[length - 1] == '\n' &&
                       precedes(log, line, (size_t)length, trajectory, &checkpoint->standing);
       heartbeat())
    checkpoint->log_bytes[log] += length;
  const enum status status = ferror(file) ? disk_error(error, "read", path.text) : STATUS_OK;
  free(line);
  fclose(file);
  return status;
}

/* In a run that has never measured, a file of that name is the user's. */
static bool has_own_measurements(const struct run_dir *dir, const struct ensemble *ensemble) {
  const struct path path = run_dir_file(dir, LOG_FILES[LOG_MEASUREMENTS]);
  int latest = 0;
  history_latest(path.text, history_length(path.text), &latest, &(struct error){""});
  return measure_is_given(&ensemble->measure) || latest > 0;
}

enum status recovery_read_logs(const struct run_dir *dir, int trajectory,
                               struct checkpoint *checkpoint, struct error *error) {
  checkpoint->standing = (struct standing){0};
  memset(checkpoint->log_bytes, 0, sizeof checkpoint->log_bytes);
  for (enum log log = 0; log < LOG_COUNT; log++)
    if (log != LOG_MEASUREMENTS || has_own_measurements(dir, &checkpoint->ensemble))
      TRY(read_log(dir, log, trajectory, checkpoint, error));
  if (checkpoint->standing.trajectory != trajectory &&
      history_length(run_dir_file(dir, LOG_FILES[LOG_HISTORY]).text) > 0)
    return error_set(error, STATUS_INPUT, "the history has no record of trajectory %d", trajectory);
  checkpoint->standing.trajectory = trajectory;
  return STATUS_OK;
}
