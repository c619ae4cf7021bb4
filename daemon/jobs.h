/* What each job does. Every rank runs the same handler on the same request. */
#ifndef HMCD_DAEMON_JOBS_H
#define HMCD_DAEMON_JOBS_H

#include "daemon/run.h"
#include "proto/limits.h"
#include "proto/request.h"

struct named_field {
  char name[NAME_SIZE];
  struct field *field;
};

/* What jobs work on. Set the first two members and zero the rest. */
struct session {
  struct run *run;
  const struct options *options;
  int steps;        /* taken in the open trajectory */
  bool interrupted; /* a stop ended the last job early */
  int field_count;
  struct named_field fields[MAX_NAMED_FIELDS];
};

/* Collective. `result` is the caller's to free, also after a failure. */
enum status job_run(struct session *session, const struct request *request, struct json **result,
                    struct error *error);

void session_close(struct session *session);

#endif
