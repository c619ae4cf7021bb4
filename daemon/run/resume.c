#include "daemon/run/resume.h"

#include "comm/shared_file.h"
#include "core/gauge/observables.h"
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
  stored_follow_tolerances(stored, &file->tolerance);
  start_file_follow(&stored->ensemble.start, &file->start);
  /* Blocks that were added to the file are an edit, even if they are those that hmcd had chosen. */
  if (stored->file.multigrid.omitted && !file->multigrid.omitted)
    memset(stored->file.multigrid.block, 0, sizeof stored->file.multigrid.block);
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

struct search {
  const struct run_dir *dir;
  const struct ensemble *given; /* the ensemble file */
  struct run *run;              /* NULL if links are judged by their headers alone */
  bool warns;
  /* The state that is being tried has a checkpoint and two ensembles, as struct run does. */
  struct checkpoint checkpoint;
  struct ensemble file, ensemble;
};

#define WARN(search, ...) ((search)->warns ? log_line(LOG_WARNING, __VA_ARGS__) : (void)0)

/* Chooses the ensembles for the checkpoint that rank 0 has, and gives all three to every rank. */
static enum status share_ensembles(struct search *s, struct error *error) {
  s->file = *s->given;
  TRY(ON_RANK_0(choose_ensemble(&s->checkpoint, &s->file, &s->ensemble, error), error));
  comm_broadcast(&s->file, sizeof s->file);
  comm_broadcast(&s->checkpoint, sizeof s->checkpoint);
  comm_broadcast(&s->ensemble, sizeof s->ensemble);
  return STATUS_OK;
}

static enum status create_chain(const struct search *s, const struct ensemble *ensemble,
                                struct error *error) {
  s->run->checkpoint = s->checkpoint;
  s->run->file = s->file;
  s->run->snapshot.ensemble = *ensemble;
  return run_create_chain(s->run, error);
}

static enum checkpoint_damage agree_on_damage(enum status status, const char *path) {
  enum checkpoint_damage damage =
      comm_rank() == 0 ? checkpoint_damage_of(status, path) : DAMAGE_NONE;
  comm_broadcast(&damage, sizeof damage);
  return damage;
}

/* `source` is the file that has given the checkpoint its checksum. Without one, the name and the
 * header must vouch for the links. */
static enum status judge_links(struct search *s, const char *path, const char *source,
                               const struct gauge_file_info *info, struct error *error) {
  struct chain_summary *summary = &s->checkpoint.summary;
  if (source)
    return !info->has_links_checksum || info->links_checksum == summary->checksum
               ? STATUS_OK
               : error_set(error, STATUS_INPUT, "%s does not have the checksum in %s", path,
                           source);
  const struct path stem = path_of("%s.%d.", s->ensemble.name, summary->trajectory);
  const struct gauge_label *label = &info->header.label;
  if (info->reunitarised || strncmp(basename(path), stem.text, strlen(stem.text)) != 0 ||
      (label->ensemble[0] && label->trajectory != summary->trajectory))
    return error_set(error, STATUS_INPUT, "%s is no exact configuration of this run", path);
  summary->plaquette = info->plaquette;
  summary->checksum = info->links_checksum;
  return STATUS_OK;
}

/* Returns the digest of what SMD goes on with, or 0. */
static uint64_t carried_digest_of(const struct search *s) {
  return ensemble_has_same_masses(&s->checkpoint.ensemble, &s->ensemble) ? s->checkpoint.carried
                                                                         : 0;
}

static enum status try_header(struct search *s, const char *path, const char *source,
                              struct error *error) {
  struct gauge_file_info info = {0};
  TRY(gauge_file_check(path, &s->ensemble, false, &info.header, error));
  info.has_links_checksum = info.header.has_links_checksum;
  info.links_checksum = info.header.links_checksum;
  if (carried_digest_of(s))
    TRY(ON_RANK_0(chain_check_carried(&s->ensemble, path, error), error));
  return judge_links(s, path, source, &info, error);
}

static enum status load_links(struct search *s, const char *path, const char *source,
                              struct error *error) {
  struct gauge_file_info info;
  const struct stopwatch watch = stopwatch_start();
  const enum status status = chain_resume(s->run->chain, path, s->checkpoint.summary.trajectory,
                                          carried_digest_of(s), &info, error);
  deadline_note_checkpoint(s->run->deadline, watch); /* writing will take no less */
  TRY(status);
  if (info.header.payload.open) /* The file's own has no weights. */
    info.plaquette = gauge_plaquette(chain_links(s->run->chain));
  return judge_links(s, path, source, &info, error);
}

/* The header comes first, since the settings of links that are lost need not suit the grid. */
static enum status try_links(struct search *s, const char *path, const char *source,
                             enum checkpoint_damage *damage, struct error *error) {
  *damage = DAMAGE_NONE;
  enum status status = try_header(s, path, source, error);
  if (status == STATUS_OK && s->run) {
    TRY(create_chain(s, &s->ensemble, error));
    status = load_links(s, path, source, error);
  }
  *damage = agree_on_damage(status, path);
  return status;
}

struct attempt {
  enum checkpoint_damage damage;
  bool readable; /* only its links failed, so its ensemble is known */
  struct checkpoint checkpoint;
};

/* Says whether a live run has replaced the checkpoint since it was read, and so its links. */
static bool has_moved_on(const struct search *s) {
  struct checkpoint now;
  bool moved = comm_rank() == 0 &&
               stored_run_checkpoint(s->dir->path.text, &now, &(struct error){""}) == STATUS_OK &&
               now.summary.trajectory > s->checkpoint.summary.trajectory;
  comm_broadcast(&moved, sizeof moved);
  return moved;
}

static enum status try_checkpoint(struct search *s, const char *name, struct attempt *attempt,
                                  struct error *error) {
  *attempt = (struct attempt){0};
  if (s->run) /* Without the lock, the file may be replaced while the ranks look. */
    TRY(resume_check_view(s->dir, name, error));
  const enum status status =
      ON_RANK_0(checkpoint_read(s->dir, name, &s->checkpoint, &attempt->damage, error), error);
  comm_broadcast(&attempt->damage, sizeof attempt->damage);
  TRY(status);
  TRY(share_ensembles(s, error));
  attempt->readable = true;
  attempt->checkpoint = s->checkpoint;
  return try_links(s, run_dir_file(s->dir, s->checkpoint.links).text, name, &attempt->damage,
                   error);
}

static bool is_known_at(const struct attempt *known, int trajectory) {
  return known->readable && known->checkpoint.summary.trajectory == trajectory;
}

/* Sets `damage` unless the file holds the exact links of its trajectory. */
static enum status try_configuration(struct search *s, const struct exact_links *links,
                                     const struct attempt *known, enum checkpoint_damage *damage,
                                     struct error *error) {
  if (is_known_at(known, links->trajectory))
    return try_links(s, links->path.text, CHECKPOINT_FILE, damage, error);
  const enum status status =
      ON_RANK_0(recovery_read_logs(s->dir, links->trajectory, &s->checkpoint, error), error);
  *damage = status == STATUS_INPUT ? DAMAGE_MISMATCH : DAMAGE_NONE;
  TRY(status);
  comm_broadcast(&s->checkpoint, sizeof s->checkpoint);
  const char *source = s->checkpoint.log_bytes[LOG_HISTORY] > 0 ? LOG_FILES[LOG_HISTORY] : NULL;
  return try_links(s, links->path.text, source, damage, error);
}

/* Gives the next configuration in rank 0's list. One that was moved away is not listed, or is a
 * link without a size. */
static struct exact_links next_configuration(const struct search *s,
                                             const struct stored_links *stored, size_t *index) {
  struct exact_links links;
  do
    links = stored_links_next_exact(stored, index, s->ensemble.lattice, MAX_TRAJECTORY);
  while (links.trajectory >= 0 && !links.configuration);
  comm_broadcast(&links, sizeof links);
  return links;
}

/* Finds the ensembles of the time after `trajectory`, from the best source that is left. `stated`
 * is false if they are guessed. */
static enum status find_ensembles(struct search *s, int trajectory, const struct attempt *known,
                                  bool *stated, struct error *error) {
  s->checkpoint = known->checkpoint;
  *stated = true;
  if (is_known_at(known, trajectory))
    return STATUS_OK;
  TRY(recovery_recall_chain(s->dir, trajectory, &s->checkpoint, stated, error));
  *stated |= known->readable;
  return *stated ? STATUS_OK : recovery_guess_ensemble(s->dir, s->given, &s->checkpoint, error);
}

static enum status share_ensembles_at(struct search *s, int trajectory, const struct attempt *known,
                                      bool *stated, struct error *error) {
  TRY(ON_RANK_0(find_ensembles(s, trajectory, known, stated, error), error));
  comm_broadcast(stated, sizeof *stated);
  s->checkpoint.carried = 0; /* A configuration holds only links. */
  return share_ensembles(s, error);
}

/* Leaves room for another build or device, whose solves end elsewhere within their tolerance. */
static const double RELATIVE_TOLERANCE = 1e-4;

/* The change of kinetic energy depends on the seed and on every coupling, as dH hardly does. It
 * stays NaN if the first trajectory cannot be repeated. */
static enum status read_first_record(const struct search *s, struct ensemble *ensemble,
                                     double *kinetic_change, struct error *error) {
  const struct ensemble *file = &s->file;
  const struct path history = run_dir_file(s->dir, LOG_FILES[LOG_HISTORY]);
  const int64_t bytes = history_length(history.text);
  const int first = file->start.trajectory + 1;
  if (bytes == 0 || (file->start.kind == START_FILE &&
                     disk_size(start_file_find(file, s->run->options).text) < 0))
    return STATUS_OK;
  struct json *records;
  enum status status = history_records(history.text, bytes, first, first, &records, error);
  const struct json *record = json_first(records);
  if (status == STATUS_OK && record && !json_true(json_get(record, "manual"))) {
    *kinetic_change = json_number(json_get(record, "kinetic_change"));
    struct checkpoint recorded;
    status = recovery_take_settings(file, record, &recorded, error);
    *ensemble = recorded.ensemble;
  }
  json_free(records);
  return status;
}

/* Checks the ensemble file of a run that has lost every file that states its seed and action, by
 * computing the first trajectory again. This replaces the run's chain and ensemble. */
static enum status same_chain_check(const struct search *s, struct error *error) {
  double recorded = NAN;
  struct ensemble first = s->ensemble;
  TRY(ON_RANK_0(read_first_record(s, &first, &recorded, error), error));
  comm_broadcast(&recorded, sizeof recorded);
  if (isnan(recorded)) {
    WARN(s, "nothing is left to check the ensemble file's seed and action against");
    return STATUS_OK;
  }
  log_line(LOG_INFO, "computing the first trajectory again, to check the ensemble file");
  comm_broadcast(&first, sizeof first);
  /* The grid need suit only the latest solvers and blocks. */
  first.multigrid = s->ensemble.multigrid;
  for (int q = 0; q < first.quark_count; q++)
    first.quarks[q].solver = s->ensemble.quarks[q].solver;
  TRY(create_chain(s, &first, error));
  const struct run *run = s->run;
  TRY(start_file_load(run->chain, &first, run->options, &(struct gauge_file_info){0}, error));
  struct trajectory_record record;
  TRY(chain_advance(run->chain, &record, error));
  if (fabs(record.kinetic_change - recorded) <= RELATIVE_TOLERANCE * (1 + fabs(recorded)))
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "the ensemble file does not give the history's trajectory %d, so its seed, "
                   "start, gauge action or quarks are not this run's",
                   record.trajectory);
}

static enum status try_listed(struct search *s, const struct stored_links *stored,
                              const struct attempt *known, struct exact_links *used,
                              struct error *error) {
  bool stated = false;
  TRY(share_ensembles_at(s, MAX_TRAJECTORY, known, &stated, error));
  if (!stated && s->run)
    TRY(same_chain_check(s, error));
  else if (!stated)
    WARN(s, "no file states the run's seed and action, so only a start can check them");
  for (size_t index = 0;;) {
    *used = next_configuration(s, stored, &index);
    if (used->trajectory <= s->ensemble.start.trajectory)
      return error_set(error, STATUS_INPUT, CONFIGS_DIR "/ has no whole 64-bit configuration");
    TRY(share_ensembles_at(s, used->trajectory, known, &stated, error));
    TRY(ON_RANK_0(recovery_check_distance(s->dir, &s->ensemble, used->trajectory, error), error));
    enum checkpoint_damage damage;
    const enum status status = try_configuration(s, used, known, &damage, error);
    if (damage == DAMAGE_NONE)
      return status;
    WARN(s, "%s", error->message);
  }
}

static enum status try_configurations(struct search *s, const struct attempt *known,
                                      struct exact_links *used, struct error *error) {
  struct stored_links stored = {0};
  enum status status = ON_RANK_0(stored_links_list(s->dir->path.text, &stored, error), error);
  if (status == STATUS_OK)
    status = try_listed(s, &stored, known, used, error);
  stored_links_free(&stored);
  s->checkpoint.links[0] = '\0';
  s->checkpoint.pace.seconds = NAN;
  return status;
}

static enum status fall_back(struct search *s, const struct attempt *latest, struct error *error) {
  const struct error first = *error;
  struct attempt previous;
  enum status status = try_checkpoint(s, PREVIOUS_CHECKPOINT_FILE, &previous, error);
  if (status == STATUS_OK) {
    WARN(s,
         "the checkpoint is damaged, so the run goes back to the previous one, at trajectory "
         "%d: %s",
         s->checkpoint.summary.trajectory, first.message);
    return STATUS_OK;
  }
  const struct error second = *error;
  if (latest->damage != DAMAGE_LOST || previous.damage != DAMAGE_LOST)
    return error_set(error, status, "%.450s; nor does the previous checkpoint serve: %.450s",
                     first.message, second.message);
  struct exact_links used;
  status = try_configurations(s, latest->readable ? latest : &previous, &used, error);
  TRY(error_prefix(
      error, status,
      "%.280s; nor does the previous checkpoint serve: %.280s; nor does a configuration",
      first.message, second.message));
  WARN(s, "both checkpoints are lost, so the run goes on from %s: %s; %s", used.path.text,
       first.message, second.message);
  return STATUS_OK;
}

static enum status find_best(struct search *s, bool *passed_over, struct error *error) {
  struct attempt latest;
  const enum status status = try_checkpoint(s, CHECKPOINT_FILE, &latest, error);
  if (status != STATUS_OK && latest.readable && !s->run && has_moved_on(s))
    return STATUS_OK;
  *passed_over = latest.damage != DAMAGE_NONE;
  return *passed_over ? fall_back(s, &latest, error) : status;
}

enum status resume_foresee(const struct run_dir *dir, const struct ensemble *file, bool warns,
                           struct outlook *outlook, struct error *error) {
  struct search s = {dir, file, .warns = warns};
  TRY(find_best(&s, &(bool){false}, error));
  outlook->ensemble = s.ensemble;
  outlook->trajectory = s.checkpoint.summary.trajectory;
  return STATUS_OK;
}

static void tell_of_settings(const struct run *run) {
  const struct checkpoint *stored = &run->checkpoint;
  if (!stored->configured)
    return;
  if (!ensemble_equal(&stored->file, &run->file))
    log_line(LOG_WARNING, "the ensemble file was edited; those keys change, and the rest of what "
                          "the warm-up or hmc.configure has set stays");
  char *text = json_print_and_free(result_settings(&run->snapshot.ensemble));
  log_line(LOG_INFO, "what the warm-up or hmc.configure has set stays in force: %s",
           text ? text : "");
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
  struct search s = {&run->dir, run->setup->file, run, .warns = true};
  TRY(find_best(&s, passed_over, error));
  run->checkpoint = s.checkpoint;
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
