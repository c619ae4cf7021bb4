/* These jobs make measurements on a gauge field. */
#include "core/measure/gauge.h"
#include "core/measure/quark.h"
#include "daemon/jobs/multigrid_jobs.h"
#include "daemon/run/measurements.h"

enum status measure_gauge_job(struct job *job) {
  struct field *links;
  TRY(job_gauge(job, &links));
  struct gauge_measurement measurement;
  TRY(measure_smeared(links, job->request->stout, &job->ensemble->gauge, &measurement, job->error));
  struct json *result = job->result = json_object();
  json_put_number(result, "plaquette", measurement.plaquette);
  json_put_number(result, "plaquette_spatial", measurement.plaquette_spatial);
  json_put_number(result, "plaquette_temporal", measurement.plaquette_temporal);
  json_put_number(result, "rectangle", measurement.rectangle);
  json_put_number(result, "link_trace", measurement.link_trace);
  json_put_numbers(result, "polyakov_loop", measurement.polyakov_loop, 2);
  json_put_number(result, "action", measurement.action);
  result_put_checksum(result, "checksum", measurement.checksum);
  return STATUS_OK;
}

enum status measure_logdet_job(struct job *job) {
  struct field *links;
  TRY(job_gauge(job, &links));
  double logdet[2];
  TRY(measure_logdet(links, &job->request->quark, logdet, job->error));
  struct json *result = job->result = json_object();
  json_put_number(result, "even", logdet[0]);
  json_put_number(result, "odd", logdet[1]);
  return STATUS_OK;
}

enum status measurement_job(struct job *job) {
  const struct request *request = job->request;
  const bool on_links = MEASUREMENT_KINDS[request->measurement].subject == SUBJECT_LINKS;
  struct measuring m = {.quark = on_links ? NULL : &request->quark,
                        .params = &request->measure,
                        .solver_batch = job->run->options->solver_batch};
  TRY(job_gauge(job, &m.links));
  if (measurement_wants_multigrid(request->measurement, m.quark, job->ensemble->lattice))
    TRY(job_multigrid(job, &m.multigrid));
  return measurement_run(request->measurement, &m, &job->result, job->error);
}
