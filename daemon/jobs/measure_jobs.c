/* This job makes any measurement on a gauge field. */
#include "core/gauge/observables.h"
#include "daemon/jobs/multigrid_jobs.h"
#include "daemon/run/measurements.h"

/* A saved configuration gets the sources that its chain drew for it. Links of no known chain get
 * them from their checksum, so that each configuration has its own. */
static void choose_noise(const struct job *job, struct measuring *m) {
  const struct gauge_label *label = store_label(job->store, job->request->gauge);
  if (m->links == chain_links(job->chain)) {
    m->seed = job->ensemble->seed;
    m->trajectory = session_position(job->session).trajectory;
  } else if (label && label->has_seed) {
    m->seed = label->seed;
    m->trajectory = label->trajectory;
  } else {
    m->seed = job->ensemble->seed ^ gauge_checksum(m->links);
  }
}

enum status measurement_job(struct job *job) {
  const struct request *request = job->request;
  const bool on_links = MEASUREMENT_KINDS[request->measurement].subject == SUBJECT_LINKS;
  struct measuring m = {.quark = on_links ? NULL : &request->quark,
                        .params = &request->measure,
                        .solver_batch = job->run->options->solver_batch,
                        .gauge = &job->ensemble->gauge};
  TRY(job_gauge(job, &m.links));
  if (m.quark)
    TRY(quark_check_grid(m.quark, job->ensemble->lattice, m.links->lattice->grid, job->error));
  if (m.params->sources > 0)
    choose_noise(job, &m);
  if (measurement_wants_multigrid(request->measurement, m.quark, job->ensemble->lattice)) {
    struct multigrid_quark *quark;
    TRY(job_multigrid(job, &quark));
    measuring_take(&m, quark);
  }
  return measurement_run(request->measurement, &m, &job->result, job->error);
}
