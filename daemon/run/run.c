#include "daemon/run/run.h"

#include "comm/arena.h"
#include "daemon/log.h"
#include "daemon/run/checkpoint.h"
#include "daemon/run/measurements.h"
#include "daemon/run/monitor.h"
#include "daemon/run/recovery.h"
#include "daemon/run/run_dir.h"
#include "daemon/run/solver_choice.h"
#include "daemon/stop.h"
#include "proto/ensemble/ensemble_file.h"

#include <math.h>
#include <string.h>

void run_show_logs(struct run *run, const int64_t bytes[LOG_COUNT]) {
  run->snapshot.history_bytes = bytes[LOG_HISTORY];
  run->snapshot.measurement_bytes = bytes[LOG_MEASUREMENTS];
}

void run_publish(struct run *run) {
  run->snapshot.manual.open = chain_is_open(run->chain);
  run->snapshot.manual.md_time = chain_md_time(run->chain);
  run->snapshot.counters = device_counters();
  run->snapshot.spare_bytes = arena_spare_bytes();
  run->snapshot.trajectory_seconds = deadline_trajectory_seconds(run->deadline);
  mailbox_publish(&run->mailbox, &run->snapshot);
}

enum status run_write_state(struct run *run, bool starting, int trajectory, const char *name,
                            struct error *error) {
  struct gauge_label label;
  ensemble_label(&run->snapshot.ensemble, trajectory, &label);
  const double start = monotonic_seconds();
  const enum status status =
      chain_write_state(run->chain, starting, run_dir_file(&run->dir, name).text, &label, error);
  run->io_seconds += monotonic_seconds() - start;
  return status;
}

static enum status publish_checkpoint(struct run *run, const struct checkpoint *next,
                                      struct error *error) {
  ownership_confirm(run->dir.ownership);
  if (run->hooks.before_checkpoint)
    TRY(run->hooks.before_checkpoint(run->hooks.queue, error));
  if (ensemble_measures(&next->ensemble))
    TRY(journal_claim_measurements(&run->journal, error));
  TRY(journal_sync(&run->journal, error));
  return checkpoint_write(&run->dir, next, &run->checkpoint, error);
}

static enum status write_checkpoint(struct run *run, const struct chain_summary *summary,
                                    struct error *error) {
  const struct stopwatch watch = stopwatch_start();
  struct checkpoint next = {.summary = *summary,
                            .carried = chain_carried(run->chain),
                            .pace = {.seconds = run->pace, .starts = run->pace_starts},
                            .ensemble = run->snapshot.ensemble,
                            .file = run->file,
                            .blind_warmup = run->checkpoint.blind_warmup};
  next.configured = !ensemble_equal(&next.ensemble, &next.file);
  memcpy(next.pace.machine, machine_name(run->setup).text, sizeof next.pace.machine);
  /* These record how the chain began, which a later ensemble file cannot undo. */
  next.ensemble.start.read.ignore_plaquette |= run->checkpoint.ensemble.start.read.ignore_plaquette;
  if (run->checkpoint.ensemble.parent.dir[0])
    next.ensemble.parent = run->checkpoint.ensemble.parent;
  checkpoint_name_links(&next);
  memcpy(next.log_bytes, run->journal.bytes, sizeof next.log_bytes);
  if (strcmp(next.links, run->checkpoint.links) != 0)
    TRY(run_write_state(run, false, summary->trajectory, next.links, error));
  const double start = monotonic_seconds();
  TRY(ON_RANK_0(publish_checkpoint(run, &next, error), error));
  run->io_seconds += monotonic_seconds() - start;
  journal_settle(&run->journal, summary->trajectory);
  run->checkpoint = next;
  run->checkpoint_time = monotonic_seconds();
  deadline_note_checkpoint(run->deadline, watch);
  return STATUS_OK;
}

static struct path configuration_name(const struct run *run) {
  const struct ensemble *ensemble = &run->snapshot.ensemble;
  return path_of(CONFIGS_DIR "/%s.%d.%s", ensemble->name, chain_trajectory(run->chain),
                 FORMAT_NAMES[ensemble->save.format]);
}

/* A configuration follows its checkpoint, so that no restart can outdate it. */
static enum status save_if_owed(struct run *run, struct error *error) {
  if (!run->configuration_owed)
    return STATUS_OK;
  const struct ensemble *ensemble = &run->snapshot.ensemble;
  const struct path name = configuration_name(run);
  const struct path path = run_dir_file(&run->dir, name.text);
  struct gauge_write_options options = {ensemble->save.format, ensemble->save.precision};
  ensemble_label(ensemble, chain_trajectory(run->chain), &options.label);
  struct path aside = {""};
  /* A move to tape may have taken the folder too. */
  TRY(ON_RANK_0(run_dir_make(&run->dir, CONFIGS_DIR, error), error));
  TRY(ON_RANK_0(move_aside(path.text, &aside, error), error));
  const double start = monotonic_seconds();
  const enum status status = gauge_file_write(chain_completed_links(run->chain), path.text,
                                              &options, &(struct gauge_file_info){0}, error);
  run->io_seconds += monotonic_seconds() - start;
  move_aside_finish(path.text, &aside);
  TRY(status);
  log_line(LOG_INFO, "saved %s", name.text);
  monitor_saved(run, path.text, FORMAT_NAMES[options.format], options.precision,
                &run->snapshot.summary);
  run->configuration_owed = false;
  return STATUS_OK;
}

/* Only warns of a failure, since the job's effect is durable already and a retry would do harm. */
static void save_or_warn(struct run *run) {
  struct error error;
  if (save_if_owed(run, &error) != STATUS_OK)
    log_line(LOG_WARNING, "%s; no trajectory will begin until that configuration is saved",
             error.message);
}

enum status run_checkpoint(struct run *run, struct error *error) {
  const struct chain_summary *summary = &run->snapshot.summary;
  if (run->checkpoint.summary.trajectory != summary->trajectory)
    TRY(error_prefix(error, write_checkpoint(run, summary, error), "checkpoint"));
  return save_if_owed(run, error);
}

enum status run_record_settings(struct run *run, const struct ensemble *before,
                                struct error *error) {
  const struct chain_summary *summary = &run->snapshot.summary;
  TRY(write_checkpoint(run, summary, error));
  if (comm_rank() == 0)
    recovery_note_chain(&run->dir, &run->checkpoint);
  run->configuration_owed =
      ensemble_saves(before, summary->trajectory) &&
      disk_is_absent(run_dir_file(&run->dir, configuration_name(run).text).text);
  comm_broadcast(&run->configuration_owed, sizeof run->configuration_owed);
  return STATUS_OK;
}

enum status run_configure(struct run *run, const struct ensemble *ensemble, struct error *error) {
  TRY(run_checkpoint(run, error));
  TRY(chain_configure(run->chain, ensemble, error));
  const struct ensemble before = run->snapshot.ensemble;
  run->snapshot.ensemble = *ensemble;
  run->snapshot.settings_edition++;
  if (!ensemble_runs_alike(&before, ensemble))
    run->pace = NAN;
  /* A restart would save what the new settings ask for, so an undisturbed run does too. */
  const enum status status = run_record_settings(run, ensemble, error);
  if (status != STATUS_OK) {
    run->snapshot.ensemble = before;
    chain_configure(run->chain, &before, &(struct error){""});
    return status;
  }
  chain_settle(run->chain);
  monitor_follow(run, &before);
  save_or_warn(run);
  return STATUS_OK;
}

enum status run_prepare(struct run *run, struct error *error) {
  deadline_check_trajectory(run->deadline,
                            measurements_seconds(run, chain_trajectory(run->chain) + 1));
  TRY(error_prefix(error, stop_point(error), "at trajectory %d", chain_trajectory(run->chain)));
  journal_drop_forces(&run->journal);
  TRY(solver_choice_make(run, error));
  run->snapshot.forces_per_trajectory = chain_forces_per_trajectory(run->chain);
  TRY(save_if_owed(run, error));
  run->deadline->trajectory = stopwatch_start();
  return STATUS_OK;
}

static bool checkpoint_is_old(const struct run *run) {
  bool old = monotonic_seconds() - run->checkpoint_time >= run->options->checkpoint_seconds;
  comm_broadcast(&old, sizeof old);
  return old;
}

static enum status store(struct run *run, const struct json *line,
                         const struct chain_summary *summary, bool manual, struct error *error) {
  TRY(monitor_check_spike(run, line, error));
  TRY(ON_RANK_0(journal_append(&run->journal, line, run->snapshot.summary.checksum, error), error));
  if (manual)
    TRY(ON_RANK_0(run->hooks.commit_steps(run->hooks.queue, summary->trajectory, line, error),
                  error));
  if (manual || ensemble_saves(&run->snapshot.ensemble, summary->trajectory) ||
      checkpoint_is_old(run))
    TRY(write_checkpoint(run, summary, error));
  return STATUS_OK;
}

static enum status store_or_take_back(struct run *run, const struct trajectory_record *record,
                                      const struct md_steps *steps,
                                      const struct chain_summary *summary, struct json **line,
                                      struct error *error) {
  int64_t lengths[LOG_COUNT];
  memcpy(lengths, run->journal.bytes, sizeof lengths);
  ownership_confirm(run->dir.ownership);
  const double start = monotonic_seconds();
  enum status status = measurements_take(run, record, error);
  const struct overhead overhead = {monotonic_seconds() - start, run->io_seconds};
  run->io_seconds = 0;
  *line = stored_record(run->setup, &run->snapshot, record, overhead, steps);
  if (status == STATUS_OK)
    status = store(run, *line, summary, steps != NULL, error);
  if (status == STATUS_OK)
    return STATUS_OK;

  chain_rewind(run->chain);
  struct error cut_error;
  if (ON_RANK_0(journal_cut_back(&run->journal, lengths, &cut_error), &cut_error) != STATUS_OK)
    log_line(LOG_WARNING, "%s", cut_error.message);
  /* Whatever the cause, the request is not to blame. */
  return error_prefix(error, status == STATUS_INTERRUPTED ? status : STATUS_SYSTEM,
                      "trajectory %d could not be stored and is taken back", summary->trajectory);
}

enum status run_commit(struct run *run, const struct trajectory_record *record,
                       const struct md_steps *steps, struct json **line, struct error *error) {
  const struct chain_summary after = chain_summary_after(&run->snapshot.summary, record);
  run->pace = deadline_note_trajectory(run->deadline, record->seconds);
  run->pace_starts = 0;
  TRY(store_or_take_back(run, record, steps, &after, line, error));

  run->snapshot.summary = after;
  run_show_logs(run, run->journal.bytes);
  run->snapshot.forces_done = 0;
  run->configuration_owed = ensemble_saves(&run->snapshot.ensemble, record->trajectory);
  /* Whoever hears of a trajectory may go on to read its configuration. */
  enum status status = STATUS_OK;
  if (steps)
    save_or_warn(run);
  else
    status = save_if_owed(run, error);
  run_publish(run);
  monitor_trajectory(run, record, *line);
  return error_prefix(error, status, "trajectory %d is stored, but not its configuration",
                      record->trajectory);
}
