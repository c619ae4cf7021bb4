/* Measurements on a gauge field. */
#include "core/measure/quark.h"
#include "daemon/multigrid_jobs.h"
#include "proto/limits.h"

enum status measure_gauge_job(struct job *job) {
  struct field *links;
  TRY(job_gauge(job, &links));
  struct gauge_measurement measurement;
  TRY(measure_smeared(links, job->request->stout, &job->ensemble->gauge, &measurement, job->error));
  job->result = result_gauge(&measurement);
  return STATUS_OK;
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
                                 .solver_batch = job->session->options->solver_batch};
  memcpy(options.site, job->request->site, sizeof options.site);
  const struct quark_params *quark = &job->request->quark;
  if (quark_wants_multigrid(quark, job->ensemble->lattice))
    TRY(job_multigrid(job, &options.multigrid));
  double correlator[MAX_EXTENT], midpoint[MAX_EXTENT];
  struct pion pion = {correlator, .midpoint = quark->kind == QUARK_MOBIUS ? midpoint : NULL};
  TRY(measure_pion(links, quark, &options, &pion, job->error));
  job->result = result_pion(&pion, job->ensemble->lattice[3]);
  job_report_multigrid(job, options.multigrid);
  return STATUS_OK;
}

enum status measure_spectrum_job(struct job *job) {
  struct field *links;
  TRY(job_gauge(job, &links));
  struct spectrum spectrum;
  TRY(measure_spectrum(links, &job->request->quark, job->request->tolerance, &spectrum,
                       job->error));
  job->result = result_spectrum(&spectrum);
  return STATUS_OK;
}
