#include "base/clock.h"
#include "daemon/jobs/job.h"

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
