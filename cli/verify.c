/* `hmcctl verify` checks gauge files by themselves, and a run's configurations against its history.
 */
#include "base/status.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/show.h"
#include "proto/ensemble/file_keys.h"
#include "proto/rundir/history.h"
#include "proto/rundir/stored.h"
#include "proto/rundir/stored_links.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

struct verification {
  struct gauge_source source; /* its path is that of the file being checked */
  struct json *result;        /* NULL without --json */
  int checked, failed, missing;
  bool system_failed; /* a failure was the system's, and not a file's */
};

/* This holds the check of one run directory among the arguments. */
struct run_check {
  struct verification *verification;
  const char *dir;
  struct path configs, history;
  struct present {
    int *trajectories; /* in rising order */
    size_t count, next;
  } present;
  struct json *missing;
};

static void tell_failure(struct verification *verification, const char *path, enum status status,
                         const struct error *cause) {
  verification->checked++;
  verification->failed++;
  verification->system_failed |= status == STATUS_SYSTEM;
  if (!verification->result) {
    printf("FAILED  %s\n", printable_of(cause->message).text);
    fflush(stdout);
    return;
  }
  struct json *entry = json_put(json_get(verification->result, "files"), NULL, json_object());
  json_put_string(entry, "file", path);
  json_put_bool(entry, "ok", false);
  json_put_string(entry, "error", cause->message);
}

/* `trajectory` is -1 for a file that was checked by itself. */
static void tell_success(struct verification *verification, const struct gauge_file_info *info,
                         int trajectory) {
  verification->checked++;
  struct json *entry = file_describe(info);
  json_put_string(entry, "file", verification->source.path);
  json_put_bool(entry, "ok", true);
  if (trajectory >= 0)
    json_put_integer(entry, "trajectory", trajectory);
  if (verification->result) {
    json_put(json_get(verification->result, "files"), NULL, entry);
    return;
  }
  const bool has_links_checksum = json_kind(json_get(entry, "links_checksum")) == JSON_STRING;
  printf("ok      %s: %s, %d bits, plaquette %.12f, %s\n", text_of(entry, "file").text,
         text_of(entry, "format").text, info->header.payload.precision,
         trajectory < 0 ? info->plaquette : info->chain_plaquette,
         trajectory < 0       ? info->header.has_checksum ? "verified" : "unverified"
         : has_links_checksum ? "the history's checksum"
                              : "the history's plaquette");
  if (trajectory < 0)
    file_print_notes("  note", entry);
  fflush(stdout);
  json_free(entry);
}

/* The history's length is taken anew each time, since a running daemon adds to it. */
static enum status compare_with_history(const struct run_check *run, int trajectory,
                                        const struct gauge_file_info *info, struct error *error) {
  struct json *records;
  enum status status = history_records(run->history.text, history_length(run->history.text),
                                       trajectory, trajectory, &records, error);
  if (status == STATUS_OK)
    status = json_first(records)
                 ? audit_links(info, json_first(records), error)
                 : error_set(error, STATUS_INPUT, "the history has no trajectory %d", trajectory);
  json_free(records);
  return error_prefix(error, status, "%s", run->verification->source.path);
}

/* `run` is NULL if the file is not checked against a history. */
static void check_file(struct verification *verification, const char *path,
                       const struct run_check *run, int trajectory) {
  struct gauge_file_info info;
  struct error cause;
  verification->source.path = path;
  enum status status = gauge_stream_verify(&verification->source, &info, &cause);
  if (status == STATUS_OK && run)
    status = compare_with_history(run, trajectory, &info, &cause);
  if (status == STATUS_OK)
    tell_success(verification, &info, trajectory);
  else
    tell_failure(verification, path, status, &cause);
}

/* A move to tape may leave a link that leads nowhere. */
static bool has_gone(const char *path) {
  return stat(path, &(struct stat){0}) != 0 && errno == ENOENT;
}

/* Fails a gauge file without a number in its name, which the list of a run's links leaves out. */
static void refuse_unnumbered(const char *name, void *context) {
  const struct run_check *run = context;
  const struct path path = path_of("%s/%s", run->configs.text, name);
  if (!format_of_ending(name) || stored_links_number(name) >= 0 || has_gone(path.text))
    return;
  struct error cause;
  error_set(&cause, STATUS_INPUT, "%s: its name tells no trajectory", path.text);
  tell_failure(run->verification, path.text, STATUS_INPUT, &cause);
}

static void note_if_missing(struct run_check *run, int trajectory) {
  struct present *present = &run->present;
  while (present->next < present->count && present->trajectories[present->next] < trajectory)
    present->next++;
  if (present->next == present->count || present->trajectories[present->next] != trajectory)
    json_put_integer(run->missing, NULL, trajectory);
}

/* A period has one value of `save.every`, and lasts until the next period begins. */
struct save_schedule {
  struct period {
    int after, every;
  } * periods;
  size_t count;
  bool lacked_memory;
};

/* A restart from an earlier checkpoint outdates what was noted beyond that. */
static void add_period(struct save_schedule *schedule, int after, const struct ensemble *ensemble) {
  while (schedule->count > 0 && schedule->periods[schedule->count - 1].after >= after)
    schedule->count--;
  struct period *periods = reallocarray(schedule->periods, schedule->count + 1, sizeof *periods);
  schedule->lacked_memory |= !periods;
  if (!periods)
    return;
  schedule->periods = periods;
  /* The first period reaches back to the start of the chain. */
  periods[schedule->count] = (struct period){
      schedule->count > 0 ? after : ensemble->start.trajectory, ensemble->save.every};
  schedule->count++;
}

/* A line that a crash has torn is passed over. */
static void add_note(struct json *note, void *schedule) {
  struct checkpoint noted;
  if (json_get(note, "ensemble") &&
      stored_read_ensembles(note, &noted, &(struct error){""}) == STATUS_OK)
    add_period(schedule, json_int(json_get(note, "trajectory")), &noted.ensemble);
}

static enum status read_schedule(const char *dir, struct save_schedule *schedule,
                                 struct error *error) {
  TRY(notes_read(path_of("%s/" CHAIN_FILE, dir).text, add_note, schedule, error));
  if (schedule->count == 0) {
    struct checkpoint checkpoint;
    TRY(stored_run_checkpoint(dir, &checkpoint, error));
    add_period(schedule, 0, &checkpoint.ensemble);
  }
  return schedule->lacked_memory ? error_set(error, STATUS_SYSTEM, "out of memory") : STATUS_OK;
}

/* Lists the configurations up to `latest` that the run should have saved, and that are not there.
 */
static enum status find_missing(struct run_check *run, int latest, struct error *error) {
  struct save_schedule schedule = {0};
  const enum status status = read_schedule(run->dir, &schedule, error);
  for (size_t i = 0; i < schedule.count && status == STATUS_OK; i++) {
    const int64_t every = schedule.periods[i].every;
    const int end = i + 1 < schedule.count ? schedule.periods[i + 1].after : latest;
    if (every == 0)
      continue;
    for (int64_t n = (schedule.periods[i].after / every + 1) * every; n <= end && n <= latest;
         n += every)
      note_if_missing(run, (int)n);
  }
  free(schedule.periods);
  return status;
}

/* Three or more trajectories at equal distances are printed as one range. */
static void print_missing(const char *dir, const struct json *missing) {
  printf("missing %s: %d of its configurations:", printable_of(dir).text, json_count(missing));
  for (const struct json *first = json_first(missing), *last; first; first = json_next(last)) {
    const int step = json_int(json_next(first)) - json_int(first);
    for (last = first; json_next(last) && json_int(json_next(last)) - json_int(last) == step;)
      last = json_next(last);
    last = last == json_next(first) ? first : last;
    printf(" %d", json_int(first));
    if (last != first)
      printf(" to %d in steps of %d", json_int(last), step);
    putchar(json_next(last) ? ',' : '\n');
  }
}

static enum status check_configurations(struct run_check *run, struct stored_links *stored,
                                        struct error *error) {
  if (disk_size(run->history.text) < 0)
    return disk_error(error, "read", run->history.text);
  /* This is read before the files are listed, or one that is saved in between would seem missing.
   */
  int latest;
  TRY(history_latest(run->history.text, history_length(run->history.text), &latest, error));
  TRY(stored_links_add(run->dir, CONFIGS_DIR, stored, error));
  run->present.trajectories = calloc(stored->count + 1, sizeof(int));
  if (!run->present.trajectories)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  for (size_t i = stored->count; i-- > 0 && !ferror(stdout);) {
    const struct links_file *file = &stored->files[i];
    if (has_gone(file->path))
      continue;
    run->present.trajectories[run->present.count++] = file->trajectory;
    check_file(run->verification, file->path, run, file->trajectory);
  }
  disk_list(run->configs.text, refuse_unnumbered, run);
  /* A configuration follows its record, so a daemon may still be writing the latest. */
  const bool served = !disk_is_absent(path_of("%s/" ENDPOINT_FILE, run->dir).text);
  return find_missing(run, latest - served, error);
}

static void check_run(struct verification *verification, const char *dir) {
  struct run_check run = {.verification = verification,
                          .dir = dir,
                          .configs = path_of("%s/" CONFIGS_DIR, dir),
                          .history = path_of("%s/%s", dir, LOG_FILES[LOG_HISTORY]),
                          .missing = json_array()};
  struct stored_links stored = {0};
  struct error cause;
  const enum status status = check_configurations(&run, &stored, &cause);
  if (status != STATUS_OK)
    tell_failure(verification, dir, status, &cause);
  else if (verification->result)
    json_set(json_get(verification->result, "missing"), printable_of(dir).text,
             json_copy(run.missing));
  else if (json_first(run.missing))
    print_missing(dir, run.missing);
  verification->missing += json_count(run.missing);
  json_free(run.missing);
  free(run.present.trajectories);
  stored_links_free(&stored);
}

static enum status check_all(const struct invocation *invocation, struct gauge_source source,
                             struct error *error) {
  struct verification verification = {.source = source,
                                      .result = invocation->json ? json_object() : NULL};
  if (verification.result) {
    json_put(verification.result, "files", json_array());
    json_put(verification.result, "missing", json_object());
  }
  if (invocation->argument_count == 0)
    check_run(&verification, invocation->address.dir);
  for (int i = 0; i < invocation->argument_count && !ferror(stdout); i++) {
    if (stored_is_run(invocation->arguments[i]))
      check_run(&verification, invocation->arguments[i]);
    else
      check_file(&verification, invocation->arguments[i], NULL, -1);
  }
  if (verification.result) {
    json_put_integer(verification.result, "failed", verification.failed);
    show_json_line(verification.result);
    json_free(verification.result);
  } else {
    printf("%d checked, %d failed\n", verification.checked, verification.failed);
  }
  if (verification.failed > 0)
    return error_set(error, verification.system_failed ? STATUS_SYSTEM : STATUS_INPUT,
                     "%d of %d failed the check", verification.failed, verification.checked);
  if (verification.missing > 0 && !invocation->missing_ok)
    return error_set(error, STATUS_INPUT,
                     "missing configurations: %d; if they were moved away, give --missing-ok",
                     verification.missing);
  return STATUS_OK;
}

static enum status verify_prepare(struct invocation *invocation, struct error *error) {
  if (invocation->argument_count > 0)
    return STATUS_OK;
  if (!invocation->address.dir)
    return error_set(error, STATUS_INPUT,
                     "too few arguments for verify; name gauge files or a run directory");
  if (!stored_is_run(invocation->address.dir))
    return error_set(error, STATUS_INPUT, "%s is no run directory", invocation->address.dir);
  return STATUS_OK;
}

static enum rpc_code verify_command(struct invocation *invocation, struct error *error) {
  const struct gauge_source source = file_source(invocation);
  if (invocation->argument_count != 1 || stored_is_run(source.path))
    return rpc_code_of(check_all(invocation, source, error));
  struct gauge_file_info info;
  const enum status status = gauge_stream_verify(&source, &info, error);
  if (status == STATUS_OK)
    command_show(invocation, file_describe(&info), file_print);
  return rpc_code_of(status);
}

static const struct option_row VERIFY_OPTIONS[] = {
    FILE_SOURCE_OPTIONS,
    {"missing-ok", NULL, INTO(missing_ok), .help = "let a run lack configurations"},
    {0}};

const struct command VERIFY_COMMAND = {
    "verify [FILE|RUN]...",
    "check gauge files of any known format, or a run's configurations against its history",
    NEEDS_NOTHING,
    VERIFY_OPTIONS,
    .prepare = verify_prepare,
    .run = verify_command};
