/* Runs jobs, and declares their handlers and helpers. Every rank runs the same handler on the same
 * request, so all of these are collective. A helper's error starts with the key at fault. */
#pragma once

#include "daemon/jobs/store.h"
#include "daemon/run/run.h"
#include "proto/rpc/request.h"

/* A force that force.compute has found on the chain's own links. Until they or the field change, an
 * update by it uses no outside field. */
struct known_force {
  char name[NAME_SIZE];
  uint64_t links_version, terms;
};

/* A session holds what lasts from one job to the next: the named fields, and the steps of the open
 * trajectory. */
struct session {
  struct run *run;
  struct store store;
  bool makes_way;        /* the running hmc.run ends early if another job waits */
  struct md_steps steps; /* those taken in the open trajectory */
  struct known_force forces[MAX_OWN_FORCES]; /* the latest, in a ring */
  int next_force;
};

/* Both are collective. session_close() must follow also after a failure. */
enum status session_open(struct session *session, struct run *run, struct error *error);
void session_close(struct session *session);

struct position session_position(const struct session *session);

/* Collective. `result` is the caller's to free, also after a failure. */
enum status job_run(struct session *session, const struct request *request, struct json **result,
                    struct error *error);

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
