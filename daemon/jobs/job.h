/* The handlers of jobs, and their helpers. Every rank runs the same handler on the same request, so
 * all of these are collective. A helper's error starts with the key at fault. */
#pragma once

#include "daemon/jobs/jobs.h"

/* A handler leaves its answer in `result`, where NULL means {}, or its failure in `error`. */
struct job {
  const struct request *request;
  const struct field_request *fields;
  struct session *session;
  struct store *store;
  struct run *run;
  struct chain *chain;
  const struct ensemble *ensemble;
  struct json *result;
  struct error *error;
};

enum status job_require_closed(const struct job *job);

enum status job_require_writable(const struct job *job);

/* Refuses a further trajectory beyond --until. */
enum status job_check_ceiling(const struct job *job);

/* Finds the 64-bit matrix field that an operand names. */
enum status job_matrices(const struct job *job, const struct operand *operand,
                         struct field **field);

/* Finds the field that the key `gauge` names. */
enum status job_gauge(const struct job *job, struct field **links);

/* Finds field `i` of an operand, which must exist. */
enum status job_field(const struct job *job, const struct operand *operand, int i,
                      struct resident **field);

/* Refuses field `i` of an operand, which is of the type `found` and not what `need` describes. */
enum status job_wrong_kind(const struct job *job, const struct operand *operand, int i,
                           struct resident_type found, const char *need);

/* Refuses an existing field that cannot hold `type`. A field of both parities can hold either. */
enum status job_check_type(const struct job *job, const struct operand *operand, int i,
                           struct resident_type type);

/* Makes a new field under the name of field `i`, by store_make(). */
enum status job_new(const struct job *job, const struct operand *operand, int i,
                    struct resident_type type, struct resident **field);

/* Gives the existing field, which must be able to hold `type`, or makes one if there is none. */
enum status job_output(const struct job *job, const struct operand *operand, int i,
                       struct resident_type type, struct resident **field);

/* Replaces a spinor by a copy for this job, unless it has that parity and precision already. */
enum status job_widen(const struct job *job, struct resident **spinor, int parity,
                      enum precision precision);

#define DECLARE_JOB(id, handler) enum status handler(struct job *job);
EACH_JOB(DECLARE_JOB)
enum status measurement_job(struct job *job);
