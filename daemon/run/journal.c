#include "daemon/run/journal.h"

#include "daemon/log.h"
#include "daemon/run/monitor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct path log_path(const struct journal *journal, enum log log) {
  return run_dir_file(journal->dir, LOG_FILES[log]);
}

static enum status append(struct journal *journal, enum log log, const char *data, size_t length,
                          struct error *error) {
  return disk_append(log_path(journal, log).text, &journal->bytes[log], data, length, error);
}

/* `bytes` becomes 0 for a log that was removed. */
static enum status find_length(const struct path *path, int64_t *bytes, struct error *error) {
  int64_t size;
  TRY(disk_look(path->text, &size, error));
  if (size < 0 && *bytes > 0) {
    log_line(LOG_WARNING, "%s is gone; starting a new one", path->text);
    *bytes = 0;
  }
  if (size >= 0 && size < *bytes)
    return error_set(error, STATUS_INPUT,
                     "%s has %" PRId64 " bytes, but had %" PRId64
                     " at the checkpoint; restore it, or move it away to start a new one",
                     path->text, size, *bytes);
  if (*bytes > 0 && faccessat(AT_FDCWD, path->text, R_OK | W_OK, AT_EACCESS) != 0)
    return disk_error(error, "read and write", path->text);
  return STATUS_OK;
}

enum status journal_open(struct journal *journal, const struct run_dir *dir,
                         const struct setup *setup, const struct checkpoint *checkpoint,
                         struct error *error) {
  *journal = (struct journal){dir, setup,
                              .measures = checkpoint->log_bytes[LOG_MEASUREMENTS] > 0 ||
                                          checkpoint->measures ||
                                          measure_is_given(&checkpoint->ensemble.measure)};
  journal->rows = open_memstream(&journal->rows_text, &journal->rows_length);
  if (!journal->rows)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  int64_t *bytes = memcpy(journal->bytes, checkpoint->log_bytes, sizeof journal->bytes);
  for (int log = 0; log < LOG_COUNT; log++) {
    const struct path path = log_path(journal, log);
    TRY(find_length(&path, &bytes[log], error));
  }

  const int trajectory = checkpoint->summary.trajectory;
  /* Records of the checkpoint's own trajectory tell from which links the next ones started. */
  TRY(cut_records_collect(&journal->cut, run_dir_file(dir, CUT_RECORDS_FILE).text, 0,
                          trajectory - 1, error));
  TRY(cut_records_collect(&journal->cut, log_path(journal, LOG_HISTORY).text, bytes[LOG_HISTORY],
                          trajectory, error));
  return cut_records_collect(&journal->cut, log_path(journal, LOG_SUPERSEDED).text,
                             bytes[LOG_SUPERSEDED], trajectory, error);
}

enum status journal_rewind(struct journal *journal, struct error *error) {
  TRY(cut_records_store(&journal->cut, run_dir_file(journal->dir, CUT_RECORDS_FILE).text, error));
  return journal_cut_back(journal, journal->bytes, error);
}

void journal_close(struct journal *journal) {
  if (journal->rows)
    fclose(journal->rows);
  free(journal->rows_text);
  cut_records_free(&journal->cut);
}

enum status journal_begin(struct journal *journal, struct error *error) {
  if (journal->bytes[LOG_FORCE] == 0)
    TRY(append(journal, LOG_FORCE, FORCE_HEADER, strlen(FORCE_HEADER), error));
  return append(journal, LOG_HISTORY, "", 0, error);
}

enum status journal_claim_measurements(struct journal *journal, struct error *error) {
  const struct path path = log_path(journal, LOG_MEASUREMENTS);
  if (!journal->measures && disk_size(path.text) > 0) {
    struct path aside;
    TRY(move_aside(path.text, &aside, error));
    log_line(LOG_WARNING, "the run needs %s for its own measurements; the file there is now %s",
             path.text, aside.text);
  }
  journal->measures = true;
  return STATUS_OK;
}

void journal_add_force(struct journal *journal, const char *term, const struct force_event *force,
                       int trajectory) {
  if (journal->rows)
    fprintf(journal->rows, "%s\t%s\t%s\t%s\t%d\n", term, numeral_of(force->l1).text,
            numeral_of(force->l2).text, numeral_of(force->dt).text, trajectory);
}

void journal_drop_forces(struct journal *journal) {
  if (journal->rows)
    rewind(journal->rows);
}

/* Says whether every cut record of the trajectory before this one ended on the same links. */
static bool started_alike(const struct cut_records *cut, int trajectory, uint64_t start_checksum) {
  for (size_t i = cut_records_find(cut, trajectory - 1); i < cut_records_find(cut, trajectory); i++)
    if (cut->records[i].outcome.checksum != start_checksum)
      return false;
  return true;
}

static void warn_of_difference(const struct journal *journal, const struct cut_record *old,
                               const struct json *record, bool same_start) {
  struct json *before = json_of(old->line, strlen(old->line));
  const bool faulty = same_start && stored_made_alike(before, record);
  json_free(before);
  struct error finding;
  error_set(&finding, STATUS_OK,
            "trajectory %d came out differently before the restart, %s; that record is in %s",
            old->outcome.trajectory,
            faulty ? "from the same links on the same build, device and settings"
                   : "by md.* steps, from other links, or on another build, device or setting",
            LOG_FILES[LOG_SUPERSEDED]);
  if (faulty)
    faults_report(journal->dir, journal->setup, old->outcome.trajectory, finding.message);
  else
    log_line(LOG_WARNING, "%s", finding.message);
}

static enum status keep_superseded(struct journal *journal, const struct json *record,
                                   uint64_t start_checksum, struct error *error) {
  const struct cut_records *cut = &journal->cut;
  struct outcome outcome;
  TRY(stored_outcome(record, &outcome, error));
  for (size_t i = cut_records_find(cut, outcome.trajectory);
       i < cut->count && cut->records[i].outcome.trajectory == outcome.trajectory; i++) {
    const struct cut_record *old = &cut->records[i];
    if (outcome_compare(&old->outcome, &outcome) == 0)
      continue;
    TRY(append(journal, LOG_SUPERSEDED, old->line, strlen(old->line), error));
    warn_of_difference(journal, old, record,
                       started_alike(cut, outcome.trajectory, start_checksum));
  }
  return STATUS_OK;
}

enum status journal_append(struct journal *journal, const struct json *record,
                           uint64_t start_checksum, struct error *error) {
  if (fflush(journal->rows) != 0 || ferror(journal->rows))
    return error_set(error, STATUS_SYSTEM, "out of memory for the rows of force.tsv");
  TRY(append(journal, LOG_FORCE, journal->rows_text, journal->rows_length, error));
  TRY(keep_superseded(journal, record, start_checksum, error));
  return journal_append_line(journal, LOG_HISTORY, record, error);
}

enum status journal_append_line(struct journal *journal, enum log log, const struct json *line,
                                struct error *error) {
  return disk_append_json(log_path(journal, log).text, &journal->bytes[log], json_copy(line),
                          error);
}

enum status journal_cut_back(struct journal *journal, const int64_t bytes[LOG_COUNT],
                             struct error *error) {
  memmove(journal->bytes, bytes, sizeof journal->bytes);
  for (int log = 0; log < LOG_COUNT; log++) {
    if (log == LOG_MEASUREMENTS && !journal->measures)
      continue;
    const struct path path = log_path(journal, log);
    if (disk_size(path.text) > bytes[log] && truncate(path.text, bytes[log]) != 0)
      return disk_error(error, "cut back", path.text);
  }
  return STATUS_OK;
}

enum status journal_sync(const struct journal *journal, struct error *error) {
  for (int log = 0; log < LOG_COUNT; log++)
    if (journal->bytes[log] > 0)
      TRY(disk_sync(log_path(journal, log).text, error));
  return STATUS_OK;
}

void journal_settle(struct journal *journal, int trajectory) {
  const struct cut_records *cut = &journal->cut;
  if (cut->count == 0 || cut->records[cut->count - 1].outcome.trajectory > trajectory)
    return;
  cut_records_free(&journal->cut);
  unlink(run_dir_file(journal->dir, CUT_RECORDS_FILE).text);
}
