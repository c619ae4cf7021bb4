#include "daemon/jobs/job.h"

#include "base/clock.h"
#include "proto/rpc/field_keys.h"

#include <stdlib.h>

#define JOB_HANDLER(id, handler) [id] = (handler),
#define MEASUREMENT_HANDLER(ID, ...) [METHOD_MEASURE_##ID] = measurement_job,
static enum status (*const HANDLERS[METHOD_COUNT])(struct job *) = {
    EACH_JOB(JOB_HANDLER) MEASUREMENTS(MEASUREMENT_HANDLER)};

enum status session_open(struct session *session, struct run *run, struct error *error) {
  *session = (struct session){.run = run, .store.chain = run->chain};
  session->steps.steps = host_allocate(MAX_RECORDED_STEPS * sizeof(struct md_step), error);
  return session->steps.steps ? STATUS_OK : STATUS_SYSTEM;
}

void session_close(struct session *session) {
  store_close(&session->store);
  free(session->steps.steps);
}

struct position session_position(const struct session *session) {
  const struct chain *chain = session->run->chain;
  return (struct position){chain_trajectory(chain) + chain_is_open(chain), chain_is_open(chain)};
}

static void forget_overwritten_forces(struct session *session, const struct field_request *fields) {
  for (const struct operand *output = fields->outputs; output < fields->outputs + 2; output++)
    for (int i = 0; i < output->count; i++)
      for (int k = 0; k < MAX_OWN_FORCES; k++)
        if (strcmp(session->forces[k].name, operand_name(fields, output, i)) == 0)
          session->forces[k] = (struct known_force){0};
}

enum status job_run(struct session *session, const struct request *request, struct json **result,
                    struct error *error) {
  struct run *run = session->run;
  struct job job = {.request = request,
                    .fields = &request->fields,
                    .session = session,
                    .store = &session->store,
                    .run = run,
                    .chain = run->chain,
                    .ensemble = &run->snapshot.ensemble,
                    .error = error};
  forget_overwritten_forces(session, &request->fields);
  enum status status = HANDLERS[request->method](&job);
  /* Kernels may still be running, and an answer says that they are done. */
  device_wait();
  /* Whatever else went wrong may be due to a device that has failed. */
  struct error fault;
  if (devices_status(&fault) != STATUS_OK)
    status = error_set(error, STATUS_SYSTEM, "%s", fault.message);
  store_settle(&session->store, status == STATUS_OK);
  run->snapshot.forces_done = 0;
  if (method_has(request->method, METHOD_IS_STEP) || request->summary.needs.writes)
    run->snapshot.manual.stepped = monotonic_seconds();
  run_publish(run);
  *result = job.result ? job.result : json_object();
  if (request->summary.needs.links && job.result && request->method != METHOD_MD_END)
    position_put(*result, position_seen(request->method, session_position(session)));
  return status;
}

enum status job_require_closed(const struct job *job) {
  if (chain_is_open(job->chain))
    return error_set(job->error, STATUS_STATE, "a trajectory is already open; end it with md.end");
  return STATUS_OK;
}

enum status job_require_writable(const struct job *job) {
  if (job->run->setup->read_only)
    return error_set(job->error, STATUS_STATE, "the run is read-only under --inspect");
  return STATUS_OK;
}

enum status job_check_ceiling(const struct job *job) {
  const int until = job->run->options->until;
  if (until != NO_UNTIL && chain_trajectory(job->chain) >= until)
    return error_set(job->error, STATUS_STATE, "--until allows no trajectory after %d", until);
  return STATUS_OK;
}

enum status job_gauge(const struct job *job, struct field **links) {
  return error_prefix(job->error,
                      store_get_gauge(job->store, job->request->gauge, links, job->error), "gauge");
}

static enum status blame(const struct job *job, const struct operand *operand, int i,
                         enum status status) {
  if (operand->count == 1)
    return error_prefix(job->error, status, "%s", operand->key);
  return error_prefix(job->error, status, "%s[%d]", operand->key, i);
}

enum status job_field(const struct job *job, const struct operand *operand, int i,
                      struct resident **field) {
  const char *name = operand_name(job->fields, operand, i);
  return blame(job, operand, i, store_get(job->store, name, field, job->error));
}

enum status job_wrong_kind(const struct job *job, const struct operand *operand, int i,
                           struct resident_type found, const char *need) {
  error_set(job->error, STATUS_INPUT, "\"%s\" is of the wrong kind: it is %s, and must be %s",
            operand_name(job->fields, operand, i), type_phrase(found).text, need);
  blame(job, operand, i, STATUS_INPUT);
  return STATUS_INPUT;
}

enum status job_check_type(const struct job *job, const struct operand *operand, int i,
                           struct resident_type type) {
  const struct resident *field = store_find(job->store, operand_name(job->fields, operand, i));
  if (!field || (types_alike(field->type, type) && field->type.precision == type.precision &&
                 (field->type.parity == type.parity || field->type.parity == BOTH_PARITIES)))
    return STATUS_OK;
  return job_wrong_kind(job, operand, i, field->type, type_phrase(type).text);
}

enum status job_matrices(const struct job *job, const struct operand *operand,
                         struct field **field) {
  struct resident *resident;
  TRY(job_field(job, operand, 0, &resident));
  *field = resident->halves;
  return job_check_type(job, operand, 0, LINK_MATRICES);
}

enum status job_new(const struct job *job, const struct operand *operand, int i,
                    struct resident_type type, struct resident **field) {
  const char *name = operand_name(job->fields, operand, i);
  return blame(job, operand, i, store_make(job->store, name, type, field, job->error));
}

enum status job_output(const struct job *job, const struct operand *operand, int i,
                       struct resident_type type, struct resident **field) {
  *field = store_find(job->store, operand_name(job->fields, operand, i));
  return *field ? job_check_type(job, operand, i, type) : job_new(job, operand, i, type, field);
}

enum status job_widen(const struct job *job, struct resident **spinor, int parity,
                      enum precision precision) {
  const struct resident *original = *spinor;
  if (original->type.precision == precision &&
      (parity != BOTH_PARITIES || original->type.parity == parity))
    return STATUS_OK;
  struct resident_type type = original->type;
  type.parity = parity;
  type.precision = precision;
  TRY(store_make(job->store, "", type, spinor, job->error));
  resident_copy(*spinor, original);
  return STATUS_OK;
}
