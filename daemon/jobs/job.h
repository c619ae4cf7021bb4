/* What the handlers of jobs see and share. An error of a helper here starts with the key. */
#ifndef HMCD_DAEMON_JOBS_JOB_H
#define HMCD_DAEMON_JOBS_JOB_H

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

/* The 64-bit matrix field that an operand names. */
enum status job_matrices(const struct job *job, const struct operand *operand,
                         struct field **field);

/* For work that needs a chain, since a second one might not fit. Until it is returned, as it was,
 * the chain tells no one of its forces. Refused while a trajectory is open. */
struct saved_chain {
  struct resident *links;
  int trajectory;
  struct observer observer;
};
enum status job_borrow_chain(const struct job *job, struct saved_chain *saved_chain);
void job_return_chain(const struct job *job, const struct saved_chain *saved_chain);

/* The field that the key `gauge` names. */
enum status job_gauge(const struct job *job, struct field **links);

/* Field `i` of an operand, which must exist. */
enum status job_field(const struct job *job, const struct operand *operand, int i,
                      struct resident **field);

/* Refuses it as not being what `need` describes. */
enum status job_wrong_kind(const struct job *job, const struct operand *operand, int i,
                           struct resident_type found, const char *need);

/* Refuses an existing field that cannot hold `type`. Both parities can hold either. */
enum status job_check_type(const struct job *job, const struct operand *operand, int i,
                           struct resident_type type);

/* A new field under that name, as store_make(). */
enum status job_new(const struct job *job, const struct operand *operand, int i,
                    struct resident_type type, struct resident **field);

/* The existing field if it can hold `type`, or a new one if there is none. */
enum status job_output(const struct job *job, const struct operand *operand, int i,
                       struct resident_type type, struct resident **field);

#define DECLARE_JOB(id, handler) enum status handler(struct job *job);
EACH_JOB(DECLARE_JOB)

#endif
