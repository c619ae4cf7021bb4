/* Starts or resumes a run, and brings its directory in step with it. */
#include "core/gauge/observables.h"
#include "daemon/log.h"
#include "daemon/run/checkpoint.h"
#include "daemon/run/describe.h"
#include "daemon/run/monitor.h"
#include "daemon/run/rank_counts.h"
#include "daemon/run/resume.h"
#include "daemon/run/start_file.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/rundir/history.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { STARTS_ON_ONE_PACE = 2 }; /* the batch script gives up after three */

/* Collective. Adds to a refusal the rank counts that fit the least free memory of any rank. */
static enum status advise_on_memory(const struct run *run, struct error *error) {
  const struct setup *setup = run->setup;
  int64_t negated = -(int64_t)device_available_bytes(setup->placements[comm_rank()].sharers);
  comm_max(&negated, 1);
  struct rank_counts list;
  rank_counts_list(&list, &run->snapshot.ensemble, (struct rank_limits){.memory = -negated});
  struct rank_count refused = {.ranks = setup->ranks};
  memcpy(refused.grid, setup->grid, sizeof refused.grid);
  return rank_counts_advise(&list, &refused, STATUS_SYSTEM, error);
}

/* Damage that run_foresee() has missed may lead to other settings, and so to another grid. */
enum status run_create_chain(struct run *run, struct error *error) {
  chain_destroy(run->chain);
  run->chain = NULL;
  struct chain_options options = {.solver_batch = run->options->solver_batch,
                                  .blind_warmup = run->checkpoint.blind_warmup};
  const struct ensemble *ensemble = &run->snapshot.ensemble;
  int *grid = options.grid;
  TRY(rank_count_require(ensemble, run->setup->ranks, run->options->grid, grid, error));
  if (memcmp(grid, run->setup->grid, sizeof options.grid) != 0)
    log_line(LOG_INFO, "the stored settings take the grid %d,%d,%d,%d instead", grid[0], grid[1],
             grid[2], grid[3]);
  memcpy(run->setup->grid, grid, sizeof options.grid);
  describe_nodes(arrangement_choose(ensemble->lattice, grid));
  const enum status status = chain_create(&run->chain, ensemble, &options, error);
  return status == STATUS_SYSTEM ? advise_on_memory(run, error) : status;
}

static enum status start(struct run *run, struct error *error) {
  TRY(ensemble_check_tolerances(&run->file, NULL, error));
  TRY(run_create_chain(run, error));
  struct gauge_file_info info = {0};
  TRY(error_prefix(error, start_file_load(run->chain, &run->file, run->options, &info, error),
                   "start"));
  const struct path file = start_file_find(&run->file, run->options);
  if (run->file.start.kind == START_FILE)
    describe_gauge_file(file.text, &info);
  TRY(ON_RANK_0(start_defaults_fill(&run->file, file.text, &info, error), error));
  comm_broadcast(&run->file, sizeof run->file);
  run->snapshot.ensemble = run->file;
  struct field *links = chain_links(run->chain);
  TRY(chain_configure(run->chain, &run->file, error));
  chain_place(run->chain, links, run->file.start.trajectory);

  struct chain_summary *summary = &run->checkpoint.summary;
  summary->trajectory = chain_trajectory(run->chain);
  summary->plaquette = gauge_plaquette(links);
  summary->checksum = gauge_checksum(links);
  log_line(LOG_INFO, "starting at trajectory %d, plaquette %.8f, with a warm-up of %d",
           summary->trajectory, summary->plaquette, run->file.warmup);
  return STATUS_OK;
}

/* Fills the watch for spikes from the history, so that a restart changes no verdict. */
static void recall_records(struct run *run) {
  const int64_t *bytes = run->setup->read_only ? run->checkpoint.log_bytes : run->journal.bytes;
  const int latest = chain_trajectory(run->chain);
  struct json *records;
  history_records(run_dir_file(&run->dir, LOG_FILES[LOG_HISTORY]).text, bytes[LOG_HISTORY],
                  latest - SPIKE_WINDOW + 1, latest, &records, &(struct error){""});
  EACH_JSON (record, records)
    spikes_add(&run->spikes, record);
  json_free(records);
}

/* Recalls how long a trajectory took before the restart. One slow trajectory or node must not keep
 * every later start from trying, so the fastest recent one counts, and only for a few starts. */
static void recall_pace(struct run *run) {
  const struct checkpoint *checkpoint = &run->checkpoint;
  if (checkpoint->pace.starts >= STARTS_ON_ONE_PACE ||
      strcmp(checkpoint->pace.machine, machine_name(run->setup).text) != 0 ||
      !ensemble_runs_alike(&checkpoint->ensemble, &run->snapshot.ensemble))
    return;
  run->pace = checkpoint->pace.seconds;
  run->pace_starts = checkpoint->pace.starts + 1;
  struct json *settings = ensemble_settings(&run->snapshot.ensemble);
  for (int i = 0; i < SPIKE_WINDOW; i++) {
    const struct json *record = run->spikes.records[i];
    const double seconds = stored_dynamics_seconds(record);
    if (json_int(json_get(record, "trajectory")) < checkpoint->summary.trajectory &&
        !json_true(json_get(record, "manual")) &&
        json_equal(json_get(record, "settings"), settings) && seconds < run->pace)
      run->pace = seconds;
  }
  json_free(settings);
  run->deadline->expected = run->pace;
}

static enum status look_around(struct run *run, bool *found, struct error *error) {
  TRY(checkpoint_is_expected(&run->dir, found, error));
  if (run->setup->read_only)
    return *found ? STATUS_OK
                  : error_set(error, STATUS_INPUT, "%s holds no run to inspect", run->options->dir);
  return run_dir_check_access(&run->dir, error);
}

/* This changes no file, so a failure leaves the run as it was. */
static enum status find_state(struct run *run, bool *found, bool *passed_over,
                              struct error *error) {
  TRY(resume_check_view(&run->dir, CHECKPOINT_FILE, error));
  TRY(ON_RANK_0(look_around(run, found, error), error));
  comm_broadcast(found, sizeof *found);
  TRY(*found ? resume(run, passed_over, error) : start(run, error));
  if (run->setup->read_only)
    return STATUS_OK;
  return ON_RANK_0(journal_open(&run->journal, &run->dir, run->setup, &run->checkpoint, error),
                   error);
}

static enum status clear_up(struct run *run, bool passed_over, struct error *error) {
  ownership_confirm(run->dir.ownership);
  TRY(run_dir_tidy(&run->dir, error));
  if (passed_over)
    checkpoint_set_aside(&run->dir, &run->checkpoint);
  return journal_rewind(&run->journal, error);
}

static enum status take_over(struct run *run, bool passed_over, struct error *error) {
  const struct ensemble before = run->checkpoint.ensemble;
  TRY(ON_RANK_0(clear_up(run, passed_over, error), error));
  TRY(run_record_settings(run, &before, error));
  TRY(ON_RANK_0(journal_begin(&run->journal, error), error));
  TRY(run_checkpoint(run, error));
  run_show_logs(run, run->journal.bytes);
  return STATUS_OK;
}

static enum status refuse_run(const struct options *options, bool found, enum status status,
                              struct error *error) {
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof host - 1);
  return error_prefix(error, status, "cannot %s %s on %s", found ? "resume" : "start", options->dir,
                      host);
}

static enum status look_ahead(const char *path, struct run_dir *dir, bool *found,
                              struct error *error) {
  if (!path || disk_is_absent(path))
    return STATUS_OK;
  TRY(run_dir_open(dir, path, true, error));
  return checkpoint_is_expected(dir, found, error);
}

enum status run_foresee(const struct options *options, struct ensemble *file,
                        struct outlook *outlook, struct error *error) {
  TRY(ON_RANK_0(ensemble_read_file(options->ensemble_file, file, error), error));
  comm_broadcast(file, sizeof *file);
  *outlook = (struct outlook){.ensemble = *file};
  struct run_dir dir = {0};
  enum status status = ON_RANK_0(look_ahead(options->dir, &dir, &outlook->resumes, error), error);
  comm_broadcast(&dir.path, sizeof dir.path);
  comm_broadcast(&outlook->resumes, sizeof outlook->resumes);
  /* A real start warns when it resumes. */
  if (status == STATUS_OK && outlook->resumes)
    status = resume_foresee(&dir, file, options->mode == MODE_CHECK, outlook, error);
  if (status != STATUS_OK || outlook->resumes)
    return refuse_run(options, outlook->resumes, status, error);
  return error_prefix(error, ensemble_check_tolerances(file, NULL, error), "%s",
                      options->ensemble_file);
}

enum status run_open(struct run *run, struct setup *setup, const struct options *options,
                     struct deadline *deadline, struct error *error) {
  *run = (struct run){.setup = setup,
                      .options = options,
                      .deadline = deadline,
                      .mailbox.lock = PTHREAD_MUTEX_INITIALIZER,
                      .file = *setup->file,
                      .pace = NAN,
                      .snapshot.ensemble = *setup->file};
  const char *host = setup->placements[0].host;
  TRY(error_prefix(error,
                   ON_RANK_0(run_dir_open(&run->dir, options->dir, setup->read_only, error), error),
                   "on %s", host));
  comm_broadcast(&run->dir.path, sizeof run->dir.path);
  bool found = false, passed_over = false;
  const enum status status = find_state(run, &found, &passed_over, error);
  TRY(refuse_run(options, found, status, error));
  monitor_follow(run, NULL);
  run->snapshot.summary = run->checkpoint.summary;
  run_show_logs(run, run->checkpoint.log_bytes);
  if (comm_rank() == 0) {
    faults_recall(&run->dir);
    recall_records(run);
    recall_pace(run);
  }
  if (!setup->read_only)
    TRY(take_over(run, passed_over, error));
  run_publish(run);
  return STATUS_OK;
}

void run_close(struct run *run) {
  chain_destroy(run->chain);
  spikes_free(&run->spikes);
  journal_close(&run->journal);
  ownership_release(run->dir.ownership);
}
