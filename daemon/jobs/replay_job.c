/* hmc.replay: it puts the chain on the nearest stored links before a trajectory, computes its way
 * there, and traces that trajectory's kicks. */
#include "base/heartbeat.h"
#include "core/gauge/observables.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/trace.h"
#include "daemon/log.h"
#include "daemon/run/monitor.h"
#include "daemon/run/solver_choice.h"
#include "daemon/run/start_file.h"
#include "daemon/stop.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/rundir/history.h"
#include "proto/rundir/stored_links.h"

#include <inttypes.h>
#include <sys/param.h>

/* A replay may compute this many trajectories on its way without the key `recompute`. It may also
 * bridge the gap between two exact saves, up to the second number. */
enum { FREE_TRAJECTORIES = 10, MOST_FREE_TRAJECTORIES = 100 };

/* What the history says of a trajectory. */
struct past_trajectory {
  bool recorded, manual;
  bool moved;       /* it has changed the state: it was accepted, or a cycle of SMD */
  uint64_t carried; /* as in its record */
  bool comparable;  /* a replay must give the same bits */
  bool may_repeat;  /* it may start again, with wider ranges or finer steps */
  struct outcome outcome;
  struct judgement judgement;
  struct ensemble ensemble; /* the settings to replay it with */
  struct error obstacle;    /* why a manual one cannot be replayed, or empty */
};

/* The steps go into the session's list, which is free since no trajectory is open. */
static void read_manual(const struct job *job, const struct json *record,
                        struct past_trajectory *past) {
  past->judgement = judgement_read(record);
  struct error error;
  if (md_steps_read(record, &past->ensemble, &job->session->steps, &error) != STATUS_OK)
    past->obstacle = error;
}

static bool may_repeat(const struct past_trajectory *past, const struct json *record,
                       int trajectory) {
  bool rational = false;
  for (int q = 0; q < past->ensemble.quark_count; q++)
    rational |= quark_follows_spectrum(&past->ensemble.quarks[q]);
  const bool known = past->comparable && json_int(json_get(record, "repeats")) == 0;
  return !past->manual && !known && (rational || ensemble_warms_up(&past->ensemble, trajectory));
}

static enum status read_record(const struct job *job, const struct json *record, int trajectory,
                               const struct json *changes, struct past_trajectory *past) {
  *past = (struct past_trajectory){.recorded = record != NULL,
                                   .moved = json_true(json_get(record, "accepted")) ||
                                            ensemble_is_smd(job->ensemble),
                                   .carried = stored_carried(record),
                                   .manual = json_true(json_get(record, "manual")),
                                   .ensemble = *job->ensemble};
  if (record) {
    TRY(stored_outcome(record, &past->outcome, job->error));
    struct json *settings = stored_settings(record, job->ensemble);
    const enum status status =
        ensemble_amend(job->ensemble, settings, 0, &past->ensemble, job->error);
    json_free(settings);
    TRY(status);
    past->ensemble.warmup =
        json_true(json_get(record, "warmup")) ? trajectory - past->ensemble.start.trajectory : 0;
  }
  if (past->manual)
    read_manual(job, record, past);
  if (changes) {
    const struct ensemble of_its_time = past->ensemble;
    TRY(ensemble_amend(&of_its_time, changes, 0, &past->ensemble, job->error));
    TRY(error_prefix(job->error,
                     ensemble_check_tolerances(&past->ensemble, &of_its_time, job->error),
                     "settings"));
    if (past->manual && (json_get(changes, "trajectory") ||
                         !ensemble_has_same_forces(&past->ensemble, &of_its_time)))
      return error_set(job->error, STATUS_INPUT,
                       "settings: trajectory %d was manual, so its steps and terms are fixed",
                       trajectory);
  }
  struct json *origin = json_object();
  stored_put_origin(origin, job->run->setup, &past->ensemble);
  json_put_bool(origin, "warmup", ensemble_warms_up(&past->ensemble, trajectory));
  if (past->carried)
    result_put_checksum(origin, "carried", past->carried);
  past->comparable = stored_made_alike(record, origin);
  json_free(origin);
  past->may_repeat = may_repeat(past, record, trajectory);
  return STATUS_OK;
}

static enum status read_past(const struct job *job, int trajectory, const struct json *changes,
                             struct past_trajectory *past) {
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
                          struct past_trajectory *past) {
  heartbeat();
  TRY(ON_RANK_0(read_past(job, trajectory, changes, past), job->error));
  comm_broadcast(past, sizeof *past);
  struct md_steps *steps = &job->session->steps;
  if (past->manual) {
    comm_broadcast(&steps->count, sizeof steps->count);
    comm_broadcast(steps->steps, (size_t)steps->count * sizeof *steps->steps);
  }
  return STATUS_OK;
}

static enum status refuse_unrecorded(const struct job *job, int trajectory) {
  return error_set(job->error, STATUS_INPUT, "trajectory: the history has no record of %d",
                   trajectory);
}

static enum status check_grid(const struct job *job, const struct past_trajectory *past,
                              int trajectory, const char *remark) {
  const struct setup *setup = job->run->setup;
  int grid[4];
  memcpy(grid, setup->grid, sizeof grid);
  return error_prefix(
      job->error, chain_resolve_grid(&past->ensemble, setup->ranks, grid, job->error),
      "the replay computes trajectory %d with the solvers and blocks of that record%s", trajectory,
      remark);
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

/* Checks the whole way before hours are spent on it. A rejected trajectory need not be computed. */
static enum status check_way(const struct job *job, int from, int to) {
  int needed = 0;
  for (int trajectory = from + 1; trajectory < to; trajectory++) {
    struct past_trajectory past = {0};
    TRY(recall(job, trajectory, NULL, &past));
    if (!past.recorded)
      return refuse_unrecorded(job, trajectory);
    if (past.obstacle.message[0] && past.moved)
      return error_set(
          job->error, STATUS_STATE,
          "trajectory %d was manual, and no links are stored between it and %d: %.300s", trajectory,
          to, past.obstacle.message);
    if (past.moved)
      TRY(check_grid(job, &past, trajectory, ", on its way"));
    needed += past.moved;
  }
  return check_consent(job, from, to, needed);
}

/* Takes the terms of a cycle of SMD, and gives the digest of what it must begin with. A cycle
 * without a record begins with what the chain carries now. */
static enum status expect_carried(const struct job *job, int cycle, uint64_t carried_now,
                                  uint64_t *carried) {
  struct past_trajectory past = {0};
  TRY(recall(job, cycle, NULL, &past));
  *carried = past.recorded ? past.carried : carried_now;
  /* Fields that the chain has no terms for cannot be read, which the caller will find. */
  chain_configure(job->chain, &past.ensemble, &(struct error){""});
  return STATUS_OK;
}

/* Sets `found` if the chain is now on the links of a listed file. */
static enum status try_stored(const struct job *job, const struct stored_links *stored,
                              int trajectory, uint64_t carried_now, bool *found, bool *vouched) {
  const int first = job->ensemble->start.trajectory;
  for (size_t index = 0; !*found;) {
    struct exact_links links =
        stored_links_next_exact(stored, &index, job->ensemble->lattice, trajectory - 1);
    comm_broadcast(&links, sizeof links);
    if (links.trajectory < first)
      break;
    struct past_trajectory past = {0};
    TRY(recall(job, links.trajectory, NULL, &past));
    *vouched = past.recorded;
    uint64_t carried = 0;
    if (ensemble_is_smd(job->ensemble))
      TRY(expect_carried(job, links.trajectory + 1, carried_now, &carried));
    *found = (past.recorded || links.trajectory == first) && !(carried && links.configuration) &&
             chain_resume(job->chain, links.path.text, links.trajectory, carried,
                          &(struct gauge_file_info){0}, job->error) == STATUS_OK &&
             (!past.recorded || gauge_checksum(chain_links(job->chain)) == past.outcome.checksum);
  }
  return STATUS_OK;
}

/* Puts the chain on the nearest links before `trajectory` that the history vouches for. */
static enum status go_back(const struct job *job, int trajectory, uint64_t carried_now,
                           bool *vouched) {
  struct stored_links stored = {0};
  bool found = false;
  enum status status =
      ON_RANK_0(stored_links_list(job->run->dir.path.text, &stored, job->error), job->error);
  if (status == STATUS_OK)
    status = try_stored(job, &stored, trajectory, carried_now, &found, vouched);
  stored_links_free(&stored);
  if (status != STATUS_OK || found)
    return status;
  *vouched = false;
  return error_prefix(job->error,
                      start_file_load(job->chain, job->ensemble, job->run->options,
                                      &(struct gauge_file_info){0}, job->error),
                      "start");
}

static enum status take_step(struct chain *chain, const struct md_step *step, struct field *force,
                             struct trace *trace, struct error *error) {
  switch (step->method) {
  case METHOD_MD_KICK:
    return chain_kick(chain, step->dt, step->terms, error);
  case METHOD_MD_DRIFT:
    return chain_drift(chain, step->dt, NULL, error);
  case METHOD_MOMENTUM_UPDATE:
    TRY(chain_force(chain, step->terms, chain_links(chain), force, &(struct force_event){0},
                    error));
    return chain_kick_by(chain, force, step->dt, trace ? trace_force_index(trace, step->label) : 0,
                         error);
  default:
    return chain_energy(chain, &(struct energy){0}, error);
  }
}

/* Runs a manual trajectory from its recorded steps. `force` is a matrix field to work in. */
static enum status replay_steps(struct chain *chain, const struct md_steps *steps,
                                struct judgement judgement, struct field *force,
                                struct trace *trace, struct trajectory_record *record,
                                struct error *error) {
  enum status status = chain_begin(chain, &(struct energy){0}, error);
  for (int i = 0; i < steps->count && status == STATUS_OK; i++) {
    if (trace)
      trace->manual_step = i + 1;
    status = take_step(chain, &steps->steps[i], force, trace, error);
  }
  if (status == STATUS_OK)
    return chain_end(chain, judgement, record, error);
  if (chain_is_open(chain)) /* a force that fails discards nothing */
    chain_discard(chain, error);
  return status;
}

struct replay {
  bool exact;             /* the chain's links are the recorded ones */
  struct resident *force; /* work space for manual steps, once there are any */
};

/* Computes the trajectory that was recalled last. `trace` may be NULL. */
static enum status advance(const struct job *job, struct replay *replay,
                           const struct past_trajectory *past, struct trace *trace,
                           struct trajectory_record *record) {
  TRY(chain_configure(job->chain, &past->ensemble, job->error));
  if (past->recorded && !past->carried)
    chain_drop_carried(job->chain);
  if (!past->manual)
    return chain_advance(job->chain, record, job->error);
  if (!replay->force)
    TRY(store_make(job->store, "", LINK_MATRICES, &replay->force, job->error));
  return replay_steps(job->chain, &job->session->steps, past->judgement, replay->force->halves,
                      trace, record, job->error);
}

static enum status recompute(const struct job *job, struct replay *replay,
                             const struct past_trajectory *past, struct trace *trace,
                             struct trajectory_record *record) {
  TRY(advance(job, replay, past, trace, record));
  const struct outcome outcome = {record->trajectory, record->dh, record->checksum};
  const bool identical = outcome_compare(&outcome, &past->outcome) == 0;
  if (replay->exact && past->comparable && !identical && comm_rank() == 0) {
    struct error finding;
    error_set(&finding, STATUS_OK,
              "the replay of trajectory %d differs from its record, from the same links on the "
              "same build, device and settings",
              record->trajectory);
    faults_report(&job->run->dir, job->run->setup, record->trajectory, finding.message);
  }
  replay->exact = identical;
  return STATUS_OK;
}

static enum status approach(const struct job *job, struct replay *replay, int trajectory) {
  TRY(check_way(job, chain_trajectory(job->chain), trajectory));
  while (chain_trajectory(job->chain) + 1 < trajectory) {
    TRY(stop_point(job->error));
    const int next = chain_trajectory(job->chain) + 1;
    struct past_trajectory past = {0};
    TRY(recall(job, next, NULL, &past));
    if (past.moved)
      TRY(recompute(job, replay, &past, NULL, &(struct trajectory_record){0}));
    else
      chain_place(job->chain, chain_links(job->chain), next);
  }
  return STATUS_OK;
}

static int64_t count_kicks(const struct job *job, const struct past_trajectory *past) {
  if (!past->manual)
    return chain_forces_per_trajectory(job->chain);
  const struct md_steps *steps = &job->session->steps;
  int64_t kicks = 0;
  for (const struct md_step *step = steps->steps; step < steps->steps + steps->count; step++)
    kicks += step->method == METHOD_MD_KICK ? ensemble_kicks(&past->ensemble, step->terms).count
                                            : step->method == METHOD_MOMENTUM_UPDATE;
  return kicks;
}

static enum status refuse_kick(const struct job *job, int64_t kicks) {
  return error_set(job->error, STATUS_INPUT, "kick: the trajectory has only %" PRId64, kicks);
}

static enum status open_trace(const struct job *job, const struct past_trajectory *past,
                              struct trace *trace) {
  TRY(chain_configure(job->chain, &past->ensemble, job->error));
  const int64_t kicks = count_kicks(job, past);
  struct trace_stop stop = {job->request->kick, .final = !past->may_repeat};
  if (stop.kick > kicks && stop.final)
    return refuse_kick(job, kicks);
  struct field **places[] = {&stop.links, &stop.force};
  for (int k = 0; k < 2; k++) {
    struct resident *field;
    if (job->fields->outputs[k].count == 0)
      continue;
    TRY(job_new(job, &job->fields->outputs[k], 0, LINK_MATRICES, &field));
    *places[k] = field->halves;
  }
  return trace_open(trace, &past->ensemble, kicks, stop, job->error);
}

static void put_outcome(const struct job *job, enum status status,
                        const struct trajectory_record *record) {
  if (status != STATUS_OK) {
    json_put_string(job->result, "failure", job->error->message);
    return;
  }
  json_put_number(job->result, "dh", record->dh);
  json_put_bool(job->result, "accepted", record->accepted);
  json_put_number(job->result, "plaquette", record->plaquette);
  result_put_checksum(job->result, "checksum", record->checksum);
}

static enum status run_replay(struct job *job, struct past_trajectory *past, struct trace *trace) {
  const int trajectory = job->request->trajectory;
  const uint64_t carried_now = chain_carried(job->chain);
  const bool is_next = chain_trajectory(job->chain) == trajectory - 1;
  TRY(open_trace(job, past, trace));
  struct replay replay = {0};
  TRY(go_back(job, trajectory, carried_now, &replay.exact));
  job->result = json_object();
  json_put_integer(job->result, "trajectory", trajectory);
  json_put_integer(job->result, "from", chain_trajectory(job->chain));
  TRY(approach(job, &replay, trajectory));

  TRY(stop_point(job->error));
  /* approach() has overwritten its steps */
  TRY(recall(job, trajectory, job->request->settings, past));
  if (!past->recorded) { /* It takes the solvers that hmc.run would choose. */
    TRY(chain_configure(job->chain, &past->ensemble, job->error));
    if (is_next && !carried_now)
      chain_drop_carried(job->chain);
    TRY(solver_choice_find(job->chain, &past->ensemble, job->error));
  }
  chain_observe(job->chain, trace_observer(trace));
  struct trajectory_record record = {0};
  const enum status status = recompute(job, &replay, past, trace, &record);
  const bool stopped = trace_has_reached_stop(trace);
  /* A numerical failure is a result, unless it comes before the kick that was asked for. */
  const bool expected =
      status == STATUS_NUMERICAL ? stopped || !trace->stop.kick : stopped && trace->stop.final;
  if (!expected)
    TRY(status);
  if (trace->stop.kick && !stopped)
    return refuse_kick(job, (int64_t)trace->count);
  if (!stopped && past->recorded)
    json_put_bool(job->result, "identical", status == STATUS_OK && replay.exact);
  if (!stopped)
    put_outcome(job, status, &record);
  trace_put(job->result, trace);
  return STATUS_OK;
}

static enum status find_past(const struct job *job, struct past_trajectory *past) {
  const int trajectory = job->request->trajectory;
  TRY(recall(job, trajectory - 1, NULL, past));
  const bool follows = past->recorded || trajectory - 1 == job->ensemble->start.trajectory;
  TRY(recall(job, trajectory, job->request->settings, past));
  if (!past->recorded && !follows)
    return refuse_unrecorded(job, trajectory);
  if (past->obstacle.message[0])
    return error_set(job->error, STATUS_STATE, "trajectory %d was manual, and %.300s", trajectory,
                     past->obstacle.message);
  return check_grid(job, past, trajectory, ", unless \"settings\" gives others");
}

enum status hmc_replay_job(struct job *job) {
  TRY(job_require_closed(job));
  struct past_trajectory past = {0};
  TRY(find_past(job, &past));
  struct chain_backup backup;
  TRY(chain_borrow(job->chain, &backup, job->error));
  struct trace trace = {0};
  const enum status status = run_replay(job, &past, &trace);
  trace_close(&trace);
  chain_return(job->chain, &backup);
  return status;
}
