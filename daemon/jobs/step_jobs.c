/* The steps of a manual trajectory, from md.begin to md.end. */
#include "base/clock.h"
#include "daemon/jobs/job.h"
#include "daemon/run/monitor.h"

static enum status require_turn(const struct job *job) {
  if (!chain_is_open(job->chain))
    return error_set(job->error, STATUS_STATE, "no trajectory is open; call md.begin first");
  const int step = job->request->summary.step, next = job->run->snapshot.manual.next_step;
  if (step != 0 && step != next)
    return error_set(job->error, STATUS_STATE, "step %d is a %s: the next step is %d", step,
                     step < next ? "repeat" : "gap", next);
  return STATUS_OK;
}

/* md.energy changes nothing, so an onlooker's call must not upset the driver's count. */
static void count_step(const struct job *job, struct md_step step) {
  step.method = job->request->method;
  if (!method_has(step.method, METHOD_MOVES) && job->request->summary.step == 0)
    return;
  job->run->snapshot.manual.next_step++;
  md_steps_add(&job->session->steps, &step);
}

/* Counts a step that has used a field from outside, which a replay will not have. */
static void count_outside_step(const struct job *job, struct md_step step) {
  snprintf(step.field, sizeof step.field, "%s", operand_name(job->fields, job->fields->inputs, 0));
  count_step(job, step);
}

enum status md_begin_job(struct job *job) {
  TRY(job_require_closed(job));
  TRY(job_check_ceiling(job));
  TRY(run_prepare(job->run, job->error));
  job->run->snapshot.manual =
      (struct manual_progress){.next_step = 1, .begun = monotonic_seconds()};
  job->session->steps.count = 0;
  memset(job->session->forces, 0, sizeof job->session->forces);
  struct energy energy;
  TRY(chain_begin(job->chain, &energy, job->error));
  job->result = result_energy(job->ensemble, &energy);
  return STATUS_OK;
}

enum status md_kick_job(struct job *job) {
  const struct request *request = job->request;
  TRY(require_turn(job));
  TRY(chain_kick(job->chain, request->dt, request->terms, job->error));
  count_step(job, (struct md_step){.dt = request->dt, .terms = request->terms});
  job->result = result_kick(&job->run->snapshot, request->terms);
  return STATUS_OK;
}

enum status md_drift_job(struct job *job) {
  struct field *along = NULL;
  TRY(require_turn(job));
  if (job->fields->inputs->count > 0)
    TRY(job_matrices(job, job->fields->inputs, &along));
  TRY(chain_drift(job->chain, job->request->dt, along, job->error));
  (along ? count_outside_step : count_step)(job, (struct md_step){.dt = job->request->dt});
  return STATUS_OK;
}

/* Gives the terms whose force on the present links the input field holds, or 0. */
static uint64_t terms_in(const struct job *job) {
  for (int i = 0; i < MAX_OWN_FORCES; i++) {
    const struct known_force *known = &job->session->forces[i];
    if (strcmp(known->name, operand_name(job->fields, job->fields->inputs, 0)) == 0 &&
        known->links_version == chain_links(job->chain)->version)
      return known->terms;
  }
  return 0;
}

enum status momentum_update_job(struct job *job) {
  struct field *force;
  int index;
  TRY(require_turn(job));
  TRY(job_matrices(job, job->fields->inputs, &force));
  struct md_step step = {.dt = job->fields->coeff, .terms = terms_in(job)};
  const char *label = job->fields->label;
  memcpy(step.label, label[0] ? label : operand_name(job->fields, job->fields->inputs, 0),
         NAME_SIZE);
  TRY(monitor_force_index(job->run, step.label, &index, job->error));
  TRY(chain_kick_by(job->chain, force, step.dt, index, job->error));
  (step.terms ? count_step : count_outside_step)(job, step);
  job->result = result_force(&job->run->snapshot.forces[index].latest);
  return STATUS_OK;
}

enum status momentum_set_job(struct job *job) {
  struct field *from;
  double kinetic;
  TRY(require_turn(job));
  TRY(job_matrices(job, job->fields->inputs, &from));
  TRY(chain_set_momenta(job->chain, from, &kinetic, job->error));
  count_outside_step(job, (struct md_step){0});
  job->result = json_object();
  json_put_number(job->result, "kinetic", kinetic);
  return STATUS_OK;
}

enum status md_energy_job(struct job *job) {
  TRY(require_turn(job));
  struct energy energy;
  TRY(chain_energy(job->chain, &energy, job->error));
  count_step(job, (struct md_step){0});
  job->result = result_energy(job->ensemble, &energy);
  return STATUS_OK;
}

enum status md_end_job(struct job *job) {
  TRY(require_turn(job));
  if (job->request->summary.discards) {
    job->result = json_object();
    json_put_integer(job->result, "trajectory", chain_trajectory(job->chain));
    json_put_bool(job->result, "discarded", true);
    return chain_discard(job->chain, job->error);
  }
  TRY(job_require_writable(job));
  struct trajectory_record record;
  TRY(chain_end(job->chain, job->request->judgement, &record, job->error));
  return run_commit(job->run, &record, &job->session->steps, &job->result, job->error);
}
