/* Measurements on a gauge field. */
#include "core/measure/gauge.h"
#include "daemon/jobs/multigrid_jobs.h"
#include "daemon/run/measurements.h"

enum status measure_gauge_job(struct job *job) {
  struct field *links;
  TRY(job_gauge(job, &links));
  struct gauge_measurement measurement;
  TRY(measure_smeared(links, job->request->stout, &job->ensemble->gauge, &measurement, job->error));
  job->result = result_gauge(&measurement);
  return STATUS_OK;
}

enum status measure_flow_job(struct job *job) {
  struct field *links;
  TRY(job_gauge(job, &links));
  return measure_flow_json(links, &job->request->flow, &job->result, job->error);
}

enum status measure_logdet_job(struct job *job) {
  struct field *links;
  TRY(job_gauge(job, &links));
  double logdet[2];
  TRY(measure_logdet(links, &job->request->quark, logdet, job->error));
  job->result = result_logdet(logdet);
  return STATUS_OK;
}

enum status measure_pion_job(struct job *job) {
  struct field *links;
  TRY(job_gauge(job, &links));
  struct pion_options options = {.tolerance = job->request->tolerance,
                                 .solver_batch = job->run->options->solver_batch};
  memcpy(options.site, job->request->site, sizeof options.site);
  const struct quark_params *quark = &job->request->quark;
  if (quark_wants_multigrid(quark, job->ensemble->lattice))
    TRY(job_multigrid(job, &options.multigrid));
  return measure_pion_json(links, quark, &options, &job->result, job->error);
}

enum status measure_spectrum_job(struct job *job) {
  struct field *links;
  TRY(job_gauge(job, &links));
  return measure_spectrum_json(links, &job->request->quark, job->request->tolerance, &job->result,
                               job->error);
}

enum status measure_sign_job(struct job *job) {
  struct field *links;
  TRY(job_gauge(job, &links));
  return measure_sign_json(links, &job->request->quark, &job->result, job->error);
}
