/* The jobs that treat forces and momenta as fields. */
#include "core/gauge/links.h"
#include "core/gauge/momentum.h"
#include "daemon/jobs/job.h"

enum status force_compute_job(struct job *job) {
  struct field *links;
  struct resident *into;
  struct force_event force;
  TRY(job_gauge(job, &links));
  TRY(job_output(job, job->fields->outputs, 0, LINK_MATRICES, &into));
  TRY(chain_force(job->chain, job->request->terms, links, into->halves, &force, job->error));
  struct session *session = job->session;
  if (links == chain_links(job->chain)) {
    struct known_force *known = &session->forces[session->next_force];
    *known = (struct known_force){.links_version = links->version, .terms = job->request->terms};
    snprintf(known->name, NAME_SIZE, "%s", operand_name(job->fields, job->fields->outputs, 0));
    session->next_force = (session->next_force + 1) % MAX_OWN_FORCES;
  }
  job->result = result_force(&force);
  return STATUS_OK;
}

enum status force_apply_u_job(struct job *job) {
  struct field *links, *force;
  TRY(job_gauge(job, &links));
  TRY(job_matrices(job, job->fields->outputs, &force));
  links_apply(force, links);
  return STATUS_OK;
}

enum status momentum_action_job(struct job *job) {
  struct field *momentum;
  TRY(chain_momentum(job->chain, &momentum, job->error));
  const double action = momentum_action(momentum);
  TRY(require_finite(action, "action", job->error));
  job->result = json_object();
  json_put_number(job->result, "action", action);
  return STATUS_OK;
}
