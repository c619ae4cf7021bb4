#include "daemon/jobs.h"

#include "core/gauge/links.h"
#include "core/measure/quark.h"
#include "daemon/stop.h"
#include "proto/file_keys.h"
#include "proto/suggest.h"

#include <string.h>

/* All that a handler sees. It leaves its answer in `result`, or the cause of failure in `error`. */
struct job {
  const struct request *request;
  struct session *session;
  struct run *run;
  struct chain *chain;
  const struct ensemble *ensemble;
  struct json *result;
  struct error *error;
};

static enum status require_writable(const struct job *job) {
  if (job->run->setup->read_only)
    return error_set(job->error, STATUS_STATE, "the run is read-only under --inspect");
  return STATUS_OK;
}

static enum status require_closed(const struct job *job) {
  if (chain_is_open(job->chain))
    return error_set(job->error, STATUS_STATE, "a trajectory is already open; end it with md.end");
  return STATUS_OK;
}

static enum status require_next_step(const struct job *job) {
  if (!chain_is_open(job->chain))
    return error_set(job->error, STATUS_STATE, "no trajectory is open; call md.begin first");
  const int step = job->request->step, next = job->session->steps + 1;
  if (step != 0 && step != next)
    return error_set(job->error, STATUS_STATE, "step %d is a %s: the next step is %d", step,
                     step < next ? "repeat" : "gap", next);
  return STATUS_OK;
}

static enum status advance_until(struct job *job) {
  while (chain_trajectory(job->chain) < job->request->until) {
    job->session->interrupted = stop_agree() != STOP_NONE;
    if (job->session->interrupted)
      return error_set(job->error, STATUS_STATE, "hmcd is stopping at trajectory %d of %d",
                       chain_trajectory(job->chain), job->request->until);
    struct trajectory_record record;
    TRY(run_prepare(job->run, job->error));
    TRY(chain_advance(job->chain, &record, job->error));
    TRY(run_commit(job->run, &record, false, NULL, job->error));
  }
  return STATUS_OK;
}

static enum status hmc_run(struct job *job) {
  TRY(require_writable(job));
  TRY(require_closed(job));
  const enum status status = advance_until(job);
  /* Also after a failure, for the trajectories before it; but the first cause is the one to tell.
   */
  struct error later;
  const enum status durable = run_checkpoint(job->run, status == STATUS_OK ? job->error : &later);
  job->result = result_standing(&job->run->snapshot.standing);
  return status == STATUS_OK ? durable : status;
}

static enum status hmc_check(struct job *job) {
  struct check_report report;
  TRY(chain_check(job->chain, &report, job->error));
  job->result = result_check(job->ensemble, &report);
  return STATUS_OK;
}

static enum status md_begin(struct job *job) {
  TRY(require_closed(job));
  TRY(run_prepare(job->run, job->error));
  struct energy energy;
  TRY(chain_begin(job->chain, &energy, job->error));
  job->session->steps = 0;
  job->result = result_energy(job->ensemble, &energy);
  return STATUS_OK;
}

static enum status md_kick(struct job *job) {
  TRY(require_next_step(job));
  TRY(chain_kick(job->chain, job->request->dt, job->request->terms, job->error));
  job->session->steps++;
  job->result = result_kick(job->ensemble, job->run->snapshot.forces, job->request->terms);
  return STATUS_OK;
}

static enum status md_drift(struct job *job) {
  TRY(require_next_step(job));
  TRY(chain_drift(job->chain, job->request->dt, job->error));
  job->session->steps++;
  job->result = json_object();
  return STATUS_OK;
}

static enum status md_energy(struct job *job) {
  TRY(require_next_step(job));
  struct energy energy;
  TRY(chain_energy(job->chain, &energy, job->error));
  /* It changes nothing, so an onlooker's call must not upset the driver's count. */
  job->session->steps += job->request->step != 0;
  job->result = result_energy(job->ensemble, &energy);
  return STATUS_OK;
}

static enum status md_end(struct job *job) {
  TRY(require_next_step(job));
  if (job->request->decision == END_DISCARD) {
    job->result = result_discarded(chain_trajectory(job->chain));
    return chain_discard(job->chain, job->error);
  }
  TRY(require_writable(job));
  struct trajectory_record record;
  TRY(chain_end(job->chain,
                job->request->decision == END_ACCEPT ? DECIDE_ACCEPT : DECIDE_METROPOLIS, &record,
                job->error));
  return run_commit(job->run, &record, true, &job->result, job->error);
}

static struct named_field *find_named(struct session *session, const char *name) {
  for (int i = 0; i < session->field_count; i++)
    if (strcmp(session->fields[i].name, name) == 0)
      return &session->fields[i];
  return NULL;
}

/* The field that the request's `gauge` names. */
static enum status find_gauge(const struct job *job, struct field **links) {
  const char *name = job->request->gauge;
  const struct named_field *named = find_named(job->session, name);
  *links = named ? named->field : chain_links(job->chain);
  if (named || strcmp(name, CHAIN_FIELD) == 0)
    return STATUS_OK;
  struct suggestion suggestion = {.word = name};
  suggest_offer(&suggestion, CHAIN_FIELD);
  for (int i = 0; i < job->session->field_count; i++)
    suggest_offer(&suggestion, job->session->fields[i].name);
  return error_prefix(job->error, suggest_refuse(&suggestion, "field", job->error), "gauge");
}

static enum status gauge_load(struct job *job) {
  struct session *session = job->session;
  struct named_field *named = find_named(session, job->request->into);
  if (!named && session->field_count == MAX_NAMED_FIELDS)
    return error_set(job->error, STATUS_STATE, "into: there are already %d named fields",
                     MAX_NAMED_FIELDS);
  /* Into a new field, so that a failure leaves the old one as it was. */
  struct field *links;
  TRY(links_create(&links, chain_lattice(job->chain), job->error));
  struct gauge_file_info info;
  const enum status status =
      gauge_file_read(links, job->request->file, job->request->read, &info, job->error);
  if (status != STATUS_OK) {
    links_destroy(links);
    return status;
  }
  if (named)
    links_destroy(named->field);
  else
    named = &session->fields[session->field_count++];
  memcpy(named->name, job->request->into, sizeof named->name);
  named->field = links;
  log_gauge_file(job->request->file, &info);
  job->result = result_gauge_file(&info);
  return STATUS_OK;
}

static enum status vet_output(const struct job *job, struct path *path) {
  TRY(run_dir_vet_output(&job->run->dir, job->request->file, path, job->error));
  if (disk_same_file(path->text, job->session->options->ensemble_file))
    return error_set(job->error, STATUS_INPUT, "%s is the run's own ensemble file",
                     job->request->file);
  return STATUS_OK;
}

static enum status gauge_save(struct job *job) {
  struct field *links;
  TRY(find_gauge(job, &links));
  struct path path = {""};
  TRY(error_prefix(job->error, ON_RANK_0(vet_output(job, &path), job->error), "file"));
  comm_broadcast(&path, sizeof path);
  struct gauge_write_options options = job->request->write;
  memcpy(options.label.ensemble, job->ensemble->name, NAME_SIZE);
  if (links == chain_links(job->chain)) {
    links = chain_completed_links(job->chain);
    options.label.trajectory = chain_trajectory(job->chain);
  }
  struct gauge_file_info info;
  TRY(gauge_file_write(links, path.text, &options, &info, job->error));
  job->result = result_gauge_file(&info);
  return STATUS_OK;
}

static enum status measure_gauge_job(struct job *job) {
  struct field *links;
  TRY(find_gauge(job, &links));
  struct gauge_measurement measurement;
  TRY(measure_gauge(links, &job->ensemble->gauge, &measurement, job->error));
  job->result = result_gauge(&measurement);
  return STATUS_OK;
}

static enum status measure_logdet_job(struct job *job) {
  struct field *links;
  TRY(find_gauge(job, &links));
  double logdet[2];
  TRY(measure_logdet(links, &job->request->quark, logdet, job->error));
  job->result = result_logdet(logdet);
  return STATUS_OK;
}

static enum status measure_pion_job(struct job *job) {
  struct field *links;
  TRY(find_gauge(job, &links));
  struct pion_options options = {.tolerance = job->request->tolerance,
                                 .solver_batch = job->session->options->solver_batch};
  memcpy(options.site, job->request->site, sizeof options.site);
  double correlator[MAX_EXTENT];
  int64_t iterations = 0;
  TRY(measure_pion(links, &job->request->quark, &options, correlator, &iterations, job->error));
  job->result = result_pion(correlator, job->ensemble->lattice[3], iterations);
  return STATUS_OK;
}

static enum status (*const HANDLERS[METHOD_COUNT])(struct job *) = {
    [METHOD_HMC_RUN] = hmc_run,
    [METHOD_HMC_CHECK] = hmc_check,
    [METHOD_MD_BEGIN] = md_begin,
    [METHOD_MD_KICK] = md_kick,
    [METHOD_MD_DRIFT] = md_drift,
    [METHOD_MD_ENERGY] = md_energy,
    [METHOD_MD_END] = md_end,
    [METHOD_GAUGE_LOAD] = gauge_load,
    [METHOD_GAUGE_SAVE] = gauge_save,
    [METHOD_MEASURE_GAUGE] = measure_gauge_job,
    [METHOD_MEASURE_LOGDET] = measure_logdet_job,
    [METHOD_MEASURE_PION] = measure_pion_job,
};

enum status job_run(struct session *session, const struct request *request, struct json **result,
                    struct error *error) {
  struct run *run = session->run;
  struct job job = {request, session, run, run->chain, run->setup->ensemble, NULL, error};
  session->interrupted = false;
  const enum status status = HANDLERS[request->method](&job);
  run->snapshot.forces_done = 0;
  run_publish(run);
  *result = job.result;
  return status;
}

void session_close(struct session *session) {
  while (session->field_count > 0)
    links_destroy(session->fields[--session->field_count].field);
}
