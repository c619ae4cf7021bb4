/* Starting a run, or resuming it from the best checkpoint. */
#include "daemon/checkpoint.h"
#include "daemon/deadline.h"
#include "daemon/describe.h"
#include "daemon/log.h"
#include "daemon/monitor.h"
#include "proto/ensemble_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double SU3_DISTANCE_TO_WARN = 1e-10;

/* Stored settings may need another grid than the ensemble file does. */
static enum status create_chain(struct run *run, struct error *error) {
  struct chain_options options = {.solver_batch = run->options->solver_batch};
  int *grid = memcpy(options.grid, run->options->grid, sizeof options.grid);
  TRY(chain_resolve_grid(&run->snapshot.ensemble, run->setup->ranks, grid, error));
  if (memcmp(grid, run->setup->grid, sizeof options.grid) != 0)
    log_line(LOG_INFO, "the stored settings take the grid %d,%d,%d,%d instead", grid[0], grid[1],
             grid[2], grid[3]);
  memcpy(run->setup->grid, grid, sizeof options.grid);
  return chain_create(&run->chain, &run->snapshot.ensemble, &options, error);
}

static enum status start(struct run *run, struct error *error) {
  TRY(create_chain(run, error));
  struct gauge_file_info info = {0};
  TRY(error_prefix(error, chain_start(run->chain, &info, error), "start"));
  struct field *links = chain_links(run->chain);
  struct standing *standing = &run->checkpoint.standing;
  standing->trajectory = chain_trajectory(run->chain);
  standing->plaquette = gauge_plaquette(links);
  standing->checksum = gauge_checksum(links);
  const struct start_params *params = &run->snapshot.ensemble.start;
  if (params->kind == START_FILE)
    describe_gauge_file(params->file, &info);
  /* Such links enter the first energy as they are, and the last one projected. */
  if (!info.reunitarised && info.su3_distance > SU3_DISTANCE_TO_WARN &&
      run->snapshot.ensemble.warmup == 0)
    log_line(LOG_WARNING,
             "the links of %s are up to %.1e away from SU(3), which adds to dH until a trajectory "
             "is accepted; \"warmup\": 1 avoids that",
             params->file, info.su3_distance);
  log_line(LOG_INFO, "starting at trajectory %d, plaquette %.8f", standing->trajectory,
           standing->plaquette);
  return STATUS_OK;
}

/* What hmc.configure has set holds until the file is edited, so that the same command gives the
 * same chain. */
static bool keeps_settings(const struct run *run) {
  const struct checkpoint *stored = &run->checkpoint;
  return stored->configured &&
         (stored->auto_is_cg ? ensemble_equivalent(&stored->file, run->setup->file)
                             : ensemble_equal(&stored->file, run->setup->file));
}

static enum status resume_from(struct run *run, const char *name, bool *damaged,
                               struct error *error) {
  struct checkpoint *checkpoint = &run->checkpoint;
  enum status status =
      ON_RANK_0(checkpoint_read(&run->dir, name, checkpoint, damaged, error), error);
  comm_broadcast(damaged, sizeof *damaged);
  TRY(status);
  comm_broadcast(checkpoint, sizeof *checkpoint);
  const struct standing *standing = &checkpoint->standing;
  const struct ensemble *ensemble = keeps_settings(run) ? &checkpoint->ensemble : run->setup->file;
  TRY(ensemble_continues(&checkpoint->ensemble, ensemble, standing->trajectory, error));
  run->snapshot.ensemble = *ensemble;
  chain_destroy(run->chain);
  TRY(create_chain(run, error));

  const struct path path = run_dir_file(&run->dir, checkpoint->links);
  const double start_time = monotonic_seconds();
  status = chain_resume(run->chain, path.text, standing->trajectory, error);
  deadline_note_checkpoint(monotonic_seconds() - start_time); /* a guess, until one is written */
  if (status == STATUS_OK && gauge_checksum(chain_links(run->chain)) != standing->checksum)
    status = error_set(error, STATUS_INPUT, "%s does not have the checksum in %s", path.text, name);
  *damaged = status == STATUS_INPUT;
  return status;
}

static enum status fall_back(struct run *run, struct error *error) {
  struct error damage = *error;
  bool damaged = false;
  const enum status status = resume_from(run, PREVIOUS_CHECKPOINT_FILE, &damaged, error);
  TRY(error_prefix(error, status, "%.450s; nor does the previous checkpoint serve",
                   damage.message));
  log_line(
      LOG_WARNING,
      "the checkpoint is damaged, so the run goes back to the previous one, at trajectory %d: %s",
      run->checkpoint.standing.trajectory, damage.message);
  if (comm_rank() == 0 && !run->setup->read_only)
    checkpoint_set_aside(&run->dir, &run->checkpoint);
  return STATUS_OK;
}

static void tell_of_settings(const struct run *run) {
  if (!run->checkpoint.configured)
    return;
  if (!keeps_settings(run)) {
    log_line(LOG_WARNING,
             "the ensemble file was edited, so it replaces what hmc.configure had set");
    return;
  }
  struct json *settings = result_settings(&run->snapshot.ensemble);
  char *text = json_print(settings);
  log_line(LOG_INFO, "what hmc.configure has set stays in force: %s", text ? text : "");
  free(text);
  json_free(settings);
}

static enum status resume(struct run *run, struct error *error) {
  bool damaged = false;
  enum status status = resume_from(run, CHECKPOINT_FILE, &damaged, error);
  if (damaged)
    status = fall_back(run, error);
  TRY(error_prefix(error, status, "cannot resume %s", run->options->dir));
  const struct checkpoint *checkpoint = &run->checkpoint;
  tell_of_settings(run);
  log_line(LOG_INFO, "resuming at trajectory %d, plaquette %.8f", checkpoint->standing.trajectory,
           checkpoint->standing.plaquette);
  if (strcmp(checkpoint->pace.machine, machine_name(run->setup).text) == 0 &&
      ensemble_runs_alike(&checkpoint->ensemble, &run->snapshot.ensemble))
    run->pace = checkpoint->pace.seconds;
  deadline_expect_trajectory(run->pace);
  return STATUS_OK;
}

static enum status open_directory(struct run *run, bool *found, struct error *error) {
  TRY(run_dir_open(&run->dir, run->options->dir, run->setup->read_only, error));
  *found = checkpoint_is_expected(&run->dir);
  if (!*found && run->setup->read_only)
    return error_set(error, STATUS_INPUT, "%s holds no run to inspect", run->options->dir);
  return STATUS_OK;
}

enum status run_open(struct run *run, struct setup *setup, const struct options *options,
                     struct error *error) {
  *run = (struct run){setup, options, .dir.locks = {-1, -1}, .pace = NAN,
                      .snapshot.ensemble = *setup->file};
  bool found = false;
  TRY(ON_RANK_0(open_directory(run, &found, error), error));
  comm_broadcast(&found, sizeof found);
  comm_broadcast(&run->dir.path, sizeof run->dir.path);
  TRY(found ? resume(run, error) : start(run, error));
  monitor_follow(run, NULL);
  run->snapshot.standing = run->checkpoint.standing;
  run_show_logs(run, run->checkpoint.log_bytes);

  if (!setup->read_only) {
    const struct ensemble before = run->checkpoint.ensemble;
    TRY(ON_RANK_0(journal_open(&run->journal, &run->dir, &run->checkpoint, error), error));
    TRY(run_record_settings(run, &before, error));
    TRY(ON_RANK_0(journal_begin(&run->journal, error), error));
    TRY(run_checkpoint(run, error));
    run_show_logs(run, run->journal.bytes);
  }
  if (comm_rank() == 0)
    spikes_recall(&run->spikes, &run->dir, run->snapshot.history_bytes,
                  chain_trajectory(run->chain));
  run_publish(run);
  return STATUS_OK;
}

void run_close(struct run *run) {
  chain_destroy(run->chain);
  spikes_free(&run->spikes);
  journal_close(&run->journal);
  run_dir_close(&run->dir);
}
