/* Runs jobs. A session holds what lasts from one job to the next: the named fields, and the steps
 * of the open trajectory. */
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
