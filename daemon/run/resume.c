#include "daemon/run/resume.h"

#include "comm/shared_file.h"
#include "core/fields/lattice.h"
#include "core/gauge/observables.h"
#include "core/model/multigrid_plan.h"
#include "daemon/log.h"
#include "daemon/run/checkpoint.h"
#include "daemon/run/recovery.h"
#include "daemon/run/start_file.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/rundir/history.h"
#include "proto/rundir/stored_links.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum status resume_check_view(const struct run_dir *dir, const char *name, struct error *error) {
  const struct path path = run_dir_file(dir, name);
  struct file file;
  const enum status status = shared_file_open(&file, path.text, error);
  return file_close(&file, status == STATUS_PATH ? STATUS_OK : status, error);
}

/* What hmc.configure has set holds for every key that was not edited since, so that the same
 * command gives the same chain. */
static enum status choose_ensemble(struct checkpoint *stored, struct ensemble *file,
                                   struct ensemble *chosen, struct error *error) {
  ensemble_follow(file, checkpoint_ensemble_file(stored));
  start_file_follow(&stored->ensemble.start, &file->start);
  *chosen = *file;
  if (stored->configured && ensemble_is_same_chain(&stored->ensemble, file, error) == STATUS_OK)
    TRY(error_prefix(error,
                     ensemble_apply_edits(&stored->ensemble, &stored->file, file, chosen, error),
                     "the edits of the ensemble file do not fit what hmc.configure has set (see "
                     "\"ensemble\" in " CHECKPOINT_FILE "), so edit these keys too"));
  chosen->multigrid.omitted = file->multigrid.omitted;
  ensemble_follow_blocks(chosen, &stored->ensemble);
  TRY(ensemble_continues(&stored->ensemble, chosen, stored->summary.trajectory, error));
  return ensemble_check_tolerances(chosen, &stored->ensemble, error);
}

void resume_foresee_blocks(const char *dir, struct ensemble *ensemble) {
  struct checkpoint stored;
  struct ensemble file = *ensemble, chosen;
  struct error error;
  if (dir && first_multigrid_quark(ensemble) &&
      stored_run_checkpoint(dir, &stored, &error) == STATUS_OK &&
      choose_ensemble(&stored, &file, &chosen, &error) == STATUS_OK)
    ensemble->multigrid = chosen.multigrid;
}

/* Makes the chain for the checkpoint that rank 0 has in `run`. */
static enum status prepare_chain(struct run *run, struct error *error) {
  run->file = *run->setup->file;
  TRY(ON_RANK_0(choose_ensemble(&run->checkpoint, &run->file, &run->snapshot.ensemble, error),
                error));
  comm_broadcast(&run->file, sizeof run->file);
  comm_broadcast(&run->checkpoint, sizeof run->checkpoint);
  comm_broadcast(&run->snapshot.ensemble, sizeof run->snapshot.ensemble);
  return run_create_chain(run, error);
}

static enum checkpoint_damage agree_on_damage(enum status status, const char *path) {
  enum checkpoint_damage damage =
      comm_rank() == 0 ? checkpoint_damage_of(status, path) : DAMAGE_NONE;
  comm_broadcast(&damage, sizeof damage);
  return damage;
}

static enum status load_links(struct run *run, const char *path, struct gauge_file_info *info,
                              struct error *error) {
  const struct stopwatch watch = stopwatch_start();
  const enum status status =
      chain_resume(run->chain, path, run->checkpoint.summary.trajectory, info, error);
  deadline_note_checkpoint(run->deadline, watch); /* writing will take no less */
  return status;
}

static enum status require_checksum(struct run *run, const char *path, const char *source,
                                    struct error *error) {
  const uint64_t checksum = gauge_checksum(chain_links(run->chain));
  TRY(devices_status(error));
  if (checksum != run->checkpoint.summary.checksum)
    return error_set(error, STATUS_INPUT, "%s does not have the checksum in %s", path, source);
  return STATUS_OK;
}

struct attempt {
  enum checkpoint_damage damage;
  bool readable; /* only its links failed, so its ensemble is known */
  struct checkpoint checkpoint;
};

static enum status try_checkpoint(struct run *run, const char *name, struct attempt *attempt,
                                  struct error *error) {
  *attempt = (struct attempt){0};
  TRY(resume_check_view(&run->dir, name, error));
  enum status status =
      ON_RANK_0(checkpoint_read(&run->dir, name, &run->checkpoint, &attempt->damage, error), error);
  comm_broadcast(&attempt->damage, sizeof attempt->damage);
  TRY(status);
  TRY(prepare_chain(run, error));
  attempt->readable = true;
  attempt->checkpoint = run->checkpoint;
  const struct path path = run_dir_file(&run->dir, run->checkpoint.links);
  status = load_links(run, path.text, &(struct gauge_file_info){0}, error);
  if (status == STATUS_OK)
    status = require_checksum(run, path.text, name, error);
  attempt->damage = agree_on_damage(status, path.text);
  return status;
}

/* Gives STATUS_INPUT unless the file holds the exact links of that trajectory. */
static enum status try_configuration(struct run *run, const char *path, int trajectory,
                                     const struct attempt *known, struct error *error) {
  struct checkpoint *checkpoint = &run->checkpoint;
  checkpoint->summary.trajectory = trajectory;
  struct gauge_file_info info;
  TRY(load_links(run, path, &info, error));
  if (known->readable && known->checkpoint.summary.trajectory == trajectory) {
    *checkpoint = known->checkpoint;
    return require_checksum(run, path, CHECKPOINT_FILE, error);
  }
  TRY(ON_RANK_0(recovery_read_logs(&run->dir, trajectory, checkpoint, error), error));
  comm_broadcast(checkpoint, sizeof *checkpoint);
  if (checkpoint->log_bytes[LOG_HISTORY] > 0)
    return require_checksum(run, path, LOG_FILES[LOG_HISTORY], error);
  /* Without a history, the name and the header must vouch for it. */
  const struct path stem = path_of("%s.%d.", run->snapshot.ensemble.name, trajectory);
  if (info.reunitarised || strncmp(basename(path), stem.text, strlen(stem.text)) != 0 ||
      (info.header.label.ensemble[0] && info.header.label.trajectory != trajectory))
    return error_set(error, STATUS_INPUT, "%s is no exact configuration of this run", path);
  checkpoint->summary.plaquette = info.plaquette;
  checkpoint->summary.checksum = gauge_checksum(chain_links(run->chain));
  return devices_status(error);
}

/* Gives the next configuration in rank 0's list. One that was moved away is not listed, or is a
 * link without a size. */
static struct exact_links next_configuration(const struct run *run,
                                             const struct stored_links *stored, size_t *index) {
  struct exact_links links;
  do
    links = stored_links_next_exact(stored, index, run->snapshot.ensemble.lattice, MAX_TRAJECTORY);
  while (links.trajectory >= 0 && !links.configuration);
  comm_broadcast(&links, sizeof links);
  return links;
}

/* Finds the ensembles of the time after `trajectory`, from the best source that is left. `stated`
 * is false if they are guessed. */
static enum status find_ensembles(struct run *run, int trajectory, const struct attempt *known,
                                  bool *stated, struct error *error) {
  run->checkpoint = known->checkpoint;
  *stated = true;
  if (known->readable && known->checkpoint.summary.trajectory == trajectory)
    return STATUS_OK;
  TRY(recovery_recall_chain(&run->dir, trajectory, &run->checkpoint, stated, error));
  *stated |= known->readable;
  return *stated ? STATUS_OK
                 : recovery_guess_ensemble(&run->dir, run->setup->file, &run->checkpoint, error);
}

static enum status prepare_chain_at(struct run *run, int trajectory, const struct attempt *known,
                                    bool *stated, struct error *error) {
  TRY(ON_RANK_0(find_ensembles(run, trajectory, known, stated, error), error));
  comm_broadcast(stated, sizeof *stated);
  return prepare_chain(run, error);
}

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

/* Checks the ensemble file of a run that has lost every file that states its seed and action, by
 * computing the first trajectory again. This replaces the run's chain and ensemble. */
static enum status same_chain_check(struct run *run, struct error *error) {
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

static enum status try_listed(struct run *run, const struct stored_links *stored,
                              const struct attempt *known, struct exact_links *used,
                              struct error *error) {
  bool stated = false;
  TRY(prepare_chain_at(run, MAX_TRAJECTORY, known, &stated, error));
  if (!stated)
    TRY(same_chain_check(run, error));
  for (size_t index = 0;;) {
    *used = next_configuration(run, stored, &index);
    if (used->trajectory <= run->snapshot.ensemble.start.trajectory)
      return error_set(error, STATUS_INPUT, CONFIGS_DIR "/ has no whole 64-bit configuration");
    TRY(prepare_chain_at(run, used->trajectory, known, &stated, error));
    TRY(ON_RANK_0(
        recovery_check_distance(&run->dir, &run->snapshot.ensemble, used->trajectory, error),
        error));
    const enum status status =
        try_configuration(run, used->path.text, used->trajectory, known, error);
    if (status != STATUS_INPUT)
      return status;
    log_line(LOG_WARNING, "%s", error->message);
  }
}

static enum status try_configurations(struct run *run, const struct attempt *known,
                                      struct exact_links *used, struct error *error) {
  struct stored_links stored = {0};
  enum status status = ON_RANK_0(stored_links_list(run->dir.path.text, &stored, error), error);
  if (status == STATUS_OK)
    status = try_listed(run, &stored, known, used, error);
  stored_links_free(&stored);
  run->checkpoint.links[0] = '\0';
  run->checkpoint.pace.seconds = NAN;
  return status;
}

static enum status fall_back(struct run *run, const struct attempt *latest, struct error *error) {
  const struct error first = *error;
  struct attempt previous;
  enum status status = try_checkpoint(run, PREVIOUS_CHECKPOINT_FILE, &previous, error);
  if (status == STATUS_OK) {
    log_line(LOG_WARNING,
             "the checkpoint is damaged, so the run goes back to the previous one, at trajectory "
             "%d: %s",
             run->checkpoint.summary.trajectory, first.message);
    return STATUS_OK;
  }
  const struct error second = *error;
  if (latest->damage != DAMAGE_LOST || previous.damage != DAMAGE_LOST)
    return error_set(error, status, "%.450s; nor does the previous checkpoint serve: %.450s",
                     first.message, second.message);
  struct exact_links used;
  status = try_configurations(run, latest->readable ? latest : &previous, &used, error);
  TRY(error_prefix(
      error, status,
      "%.280s; nor does the previous checkpoint serve: %.280s; nor does a configuration",
      first.message, second.message));
  log_line(LOG_WARNING, "both checkpoints are lost, so the run goes on from %s: %s; %s",
           used.path.text, first.message, second.message);
  return STATUS_OK;
}

static void tell_of_settings(const struct run *run) {
  const struct checkpoint *stored = &run->checkpoint;
  if (!stored->configured)
    return;
  if (!ensemble_equal(&stored->file, &run->file))
    log_line(LOG_WARNING, "the ensemble file was edited; those keys change, and the rest of what "
                          "hmc.configure has set stays");
  char *text = json_print_and_free(result_settings(&run->snapshot.ensemble));
  log_line(LOG_INFO, "what hmc.configure has set stays in force: %s", text ? text : "");
  free(text);
}

static void tell_of_lost_settings(const struct run *run) {
  struct checkpoint last = {0};
  struct ensemble file = run->file, wanted;
  struct error error;
  bool found = false;
  if (recovery_recall_chain(&run->dir, MAX_TRAJECTORY, &last, &found, &error) == STATUS_OK &&
      found && choose_ensemble(&last, &file, &wanted, &error) == STATUS_OK &&
      !ensemble_equal(&wanted, &run->snapshot.ensemble))
    log_line(LOG_WARNING,
             "an hmc.configure after trajectory %d is lost; " CHAIN_FILE " shows what it had set",
             run->checkpoint.summary.trajectory);
}

enum status resume(struct run *run, bool *passed_over, struct error *error) {
  struct attempt latest;
  enum status status = try_checkpoint(run, CHECKPOINT_FILE, &latest, error);
  *passed_over = latest.damage != DAMAGE_NONE;
  if (*passed_over)
    status = fall_back(run, &latest, error);
  TRY(status);
  if (*passed_over && comm_rank() == 0)
    tell_of_lost_settings(run);
  tell_of_settings(run);
  struct error limits;
  if (ensemble_check_tolerances(&run->snapshot.ensemble, NULL, &limits) != STATUS_OK)
    log_line(LOG_WARNING, "this run keeps a tolerance that no new one may have: %s",
             limits.message);
  log_line(LOG_INFO, "resuming at trajectory %d, plaquette %.8f",
           run->checkpoint.summary.trajectory, run->checkpoint.summary.plaquette);
  return STATUS_OK;
}
