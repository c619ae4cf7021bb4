/* A lapse is a job that did not run, although those sent after it may rely on it. A call may be
 * refused while earlier jobs still wait, so each lapse has its place in the queue. */
#ifndef HMCD_DAEMON_QUEUE_MISSING_JOBS_H
#define HMCD_DAEMON_QUEUE_MISSING_JOBS_H

#include "proto/rundir/job_entry.h"

struct lapse {
  int64_t id; /* it concerns the jobs after this one */
  enum method method;
  bool final; /* sending it again mends nothing */
  char key[MAX_KEY_BYTES + 1], cause[200];
};

/* The lapses of one field, or of the trajectory. Beyond two, only the last one's place is kept,
 * which can refuse a job too early but never too late. */
struct lapses {
  int count; /* up to 2 */
  struct lapse first, second;
  int64_t last_id;
};

void lapses_add(struct lapses *all, enum method method, const char *key, int64_t id,
                const char *cause, bool final);

/* Drops the lapses that job `id` has made up for. */
void lapses_mend(struct lapses *all, int64_t id);

/* Does any lapse stand before job `id`, and is one of those final? */
bool lapses_concern(const struct lapses *all, int64_t id);
bool lapses_are_final(const struct lapses *all, int64_t id);

/* Is `job` the first lapse, sent again? */
bool lapses_sent_again(const struct lapses *all, const struct job_entry *job);

#endif
