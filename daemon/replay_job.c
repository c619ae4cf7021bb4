/* hmc.replay, which borrows the chain. */
#include "comm/heartbeat.h"
#include "daemon/faults.h"
#include "daemon/job.h"
#include "daemon/log.h"
#include "daemon/start_file.h"
#include "daemon/stop.h"
#include "daemon/trace.h"
#include "proto/ensemble_file.h"
#include "proto/history.h"
#include "proto/stored_links.h"

#include <sys/param.h>

/* Trajectories on the way that need no consent: always, and at most between two exact saves. */
enum { FREE_TRAJECTORIES = 10, MOST_FREE_TRAJECTORIES = 100 };

/* What the history says of a trajectory. */
struct past {
  bool recorded, accepted, manual;
  bool comparable; /* a replay must give the same bits */
  struct outcome outcome;
  struct ensemble ensemble; /* to replay it with */
};

static enum status read_record(const struct job *job, const struct json *record, int trajectory,
                               const struct json *changes, struct past *past) {
  *past = (struct past){record != NULL, json_true(json_get(record, "accepted")),
                        json_true(json_get(record, "manual")), .ensemble = *job->ensemble};
  if (record) {
    TRY(stored_outcome(record, &past->outcome, job->error));
    struct json *settings = stored_settings(record);
    const enum status status =
        ensemble_amend(job->ensemble, settings, 0, &past->ensemble, job->error);
    json_free(settings);
    TRY(status);
    past->ensemble.warmup =
        json_true(json_get(record, "warmup")) ? trajectory - past->ensemble.start.trajectory : 0;
  }
  if (changes) {
    const struct ensemble of_its_time = past->ensemble;
    TRY(ensemble_amend(&of_its_time, changes, 0, &past->ensemble, job->error));
    TRY(error_prefix(job->error,
                     ensemble_check_tolerances(&past->ensemble, &of_its_time, job->error),
                     "settings"));
  }
  struct json *origin = json_object();
  stored_put_origin(origin, job->run->setup, &past->ensemble);
  json_put_bool(origin, "warmup", ensemble_warms_up(&past->ensemble, trajectory));
  past->comparable = stored_made_alike(record, origin);
  json_free(origin);
  return STATUS_OK;
}

static enum status read_past(const struct job *job, int trajectory, const struct json *changes,
                             struct past *past) {
  const struct path path = run_dir_file(&job->run->dir, LOG_FILES[LOG_HISTORY]);
  /* A spike may be in a record beyond the checkpoint that --inspect has opened. */
  struct json *records;
  enum status status = history_records(path.text, history_length(path.text), trajectory, trajectory,
                                       &records, job->error);
  if (status == STATUS_OK)
    status = read_record(job, json_first(records), trajectory, changes, past);
  json_free(records);
  return status;
}

static enum status recall(const struct job *job, int trajectory, const struct json *changes,
                          struct past *past) {
  heartbeat();
  TRY(ON_RANK_0(read_past(job, trajectory, changes, past), job->error));
  comm_broadcast(past, sizeof *past);
  return STATUS_OK;
}

static enum status refuse_unrecorded(const struct job *job, int trajectory) {
  return error_set(job->error, STATUS_INPUT, "trajectory: the history has no record of %d",
                   trajectory);
}

static enum status check_consent(const struct job *job, int from, int to, int needed) {
  const struct ensemble *ensemble = job->ensemble;
  const int between_saves =
      ensemble->save.precision == 64 ? MIN(ensemble->save.every, MOST_FREE_TRAJECTORIES) : 0;
  const int allowed = job->request->recompute >= 0 ? job->request->recompute
                                                   : MAX(FREE_TRAJECTORIES, between_saves);
  if (needed > allowed)
    return error_set(job->error, STATUS_INPUT,
                     "the nearest exact links before trajectory %d are those of %d, so %d "
                     "trajectories must be computed first, and no other job runs meanwhile; "
                     "\"recompute\": %d (in hmcctl, --recompute %d) allows that",
                     to, from, needed, needed, needed);
  if (needed > 0)
    log_line(LOG_INFO, "the replay of trajectory %d computes %d on its way from %d", to, needed,
             from);
  return STATUS_OK;
}

/* Before hours are spent on the way. A rejected trajectory need not be computed. */
static enum status check_way(const struct job *job, int from, int to) {
  int needed = 0;
  for (int trajectory = from + 1; trajectory < to; trajectory++) {
    struct past past = {0};
    TRY(recall(job, trajectory, NULL, &past));
    if (!past.recorded)
      return refuse_unrecorded(job, trajectory);
    if (past.manual && past.accepted)
      return error_set(job->error, STATUS_STATE,
                       "trajectory %d was manual, and no links are stored between it and %d",
                       trajectory, to);
    needed += past.accepted;
  }
  return check_consent(job, from, to, needed);
}

/* Sets `found` if the chain is now on the links of a listed file. */
static enum status try_stored(const struct job *job, const struct stored_links *stored,
                              int trajectory, bool *found, bool *vouched) {
  const int first = job->ensemble->start.trajectory;
  for (size_t index = 0; !*found;) {
    struct exact_links links =
        stored_links_next_exact(stored, &index, job->ensemble->lattice, trajectory - 1);
    comm_broadcast(&links, sizeof links);
    if (links.trajectory < first)
      break;
    struct past past = {0};
    TRY(recall(job, links.trajectory, NULL, &past));
    *vouched = past.recorded;
    *found = (past.recorded || links.trajectory == first) &&
             chain_resume(job->chain, links.path.text, links.trajectory,
                          &(struct gauge_file_info){0}, job->error) == STATUS_OK &&
             (!past.recorded || gauge_checksum(chain_links(job->chain)) == past.outcome.checksum);
  }
  return STATUS_OK;
}

/* Puts the chain on the nearest links before `trajectory` that the history vouches for. */
static enum status go_back(const struct job *job, int trajectory, bool *vouched) {
  struct stored_links stored = {0};
  bool found = false;
  enum status status =
      ON_RANK_0(stored_links_list(job->run->dir.path.text, &stored, job->error), job->error);
  if (status == STATUS_OK)
    status = try_stored(job, &stored, trajectory, &found, vouched);
  stored_links_free(&stored);
  if (status != STATUS_OK || found)
    return status;
  *vouched = false;
  return error_prefix(job->error,
                      start_file_load(job->chain, job->ensemble, job->session->options,
                                      &(struct gauge_file_info){0}, job->error),
                      "start");
}

/* `exact` says that the chain's links are the recorded ones, before and after. */
static enum status recompute(const struct job *job, const struct past *past, bool *exact,
                             struct trajectory_record *record) {
  TRY(chain_configure(job->chain, &past->ensemble, job->error));
  TRY(chain_advance(job->chain, record, job->error));
  const struct outcome outcome = {record->trajectory, record->dh, record->checksum};
  const bool identical = outcome_compare(&outcome, &past->outcome) == 0;
  if (*exact && past->comparable && !identical && comm_rank() == 0) {
    struct error finding;
    error_set(&finding, STATUS_OK,
              "the replay of trajectory %d differs from its record, from the same links on the "
              "same build, device and settings",
              record->trajectory);
    faults_report(&job->run->dir, job->run->setup, record->trajectory, finding.message);
  }
  *exact = identical;
  return STATUS_OK;
}

static enum status approach(const struct job *job, int trajectory, bool *exact) {
  TRY(check_way(job, chain_trajectory(job->chain), trajectory));
  while (chain_trajectory(job->chain) + 1 < trajectory) {
    TRY(stop_point(job->error));
    const int next = chain_trajectory(job->chain) + 1;
    struct past past = {0};
    TRY(recall(job, next, NULL, &past));
    if (past.accepted)
      TRY(recompute(job, &past, exact, &(struct trajectory_record){0}));
    else
      chain_place(job->chain, chain_links(job->chain), next);
  }
  return STATUS_OK;
}

static enum status replay(struct job *job, const struct past *past, struct trace *trace) {
  const int trajectory = job->request->trajectory;
  TRY(chain_configure(job->chain, &past->ensemble, job->error));
  TRY(trace_open(trace, chain_forces_per_trajectory(job->chain), job->error));
  bool exact = false;
  TRY(go_back(job, trajectory, &exact));
  job->result = json_object();
  json_put_integer(job->result, "trajectory", trajectory);
  json_put_integer(job->result, "from", chain_trajectory(job->chain));
  TRY(approach(job, trajectory, &exact));

  TRY(stop_point(job->error));
  chain_observe(job->chain, trace_observer(trace));
  struct trajectory_record record = {0};
  const enum status status = recompute(job, past, &exact, &record);
  if (status != STATUS_NUMERICAL)
    TRY(status);
  if (past->recorded)
    json_put_bool(job->result, "identical", status == STATUS_OK && exact);
  if (status == STATUS_OK) {
    json_put_number(job->result, "dh", record.dh);
    json_put_bool(job->result, "accepted", record.accepted);
    json_put_number(job->result, "plaquette", record.plaquette);
    result_put_checksum(job->result, record.checksum);
  } else {
    json_put_string(job->result, "failure", job->error->message);
  }
  trace_put(job->result, trace, &past->ensemble);
  return STATUS_OK;
}

static enum status find_past(const struct job *job, struct past *past) {
  const int trajectory = job->request->trajectory;
  TRY(recall(job, trajectory - 1, NULL, past));
  const bool follows = past->recorded || trajectory - 1 == job->ensemble->start.trajectory;
  TRY(recall(job, trajectory, job->request->settings, past));
  if (!past->recorded && !follows)
    return refuse_unrecorded(job, trajectory);
  if (past->manual)
    return error_set(job->error, STATUS_STATE,
                     "trajectory %d was manual, and its steps are not stored", trajectory);
  return STATUS_OK;
}

enum status hmc_replay_job(struct job *job) {
  TRY(job_require_closed(job));
  struct past past = {0};
  TRY(find_past(job, &past));
  struct loan loan;
  TRY(job_borrow_chain(job, &loan));
  struct trace trace = {0};
  const enum status status = replay(job, &past, &trace);
  trace_close(&trace);
  job_return_chain(job, &loan);
  return status;
}
