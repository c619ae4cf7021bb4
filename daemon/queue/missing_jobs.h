/* A lapse is a job that did not run, although those sent after it may rely on it. A call may be
 * refused while earlier jobs still wait, so each lapse has its place in the queue. */
#ifndef HMCD_DAEMON_QUEUE_MISSING_JOBS_H
#define HMCD_DAEMON_QUEUE_MISSING_JOBS_H

#include "proto/rundir/job_entry.h"

struct queue;

struct missing_job {
  int64_t id; /* it concerns the jobs after this one */
  enum method method;
  bool final; /* sending it again mends nothing */
  char key[MAX_KEY_BYTES + 1], cause[200];
};

/* The lapses of one field, or of the trajectory. Beyond two, only the last one's place is kept,
 * which can refuse a job too early but never too late. */
struct missing_jobs {
  int count; /* up to 2 */
  struct missing_job first, second;
  int64_t last_id;
};

void missing_jobs_add(struct queue *queue, struct missing_jobs *all, enum method method,
                      const char *key, int64_t id, const char *cause, bool final);

/* Drops the lapses that job `id` has made up for. */
void missing_jobs_make_up(struct missing_jobs *all, int64_t id);

/* Does any lapse stand before job `id`, and is one of those final? */
bool missing_jobs_precede(const struct missing_jobs *all, int64_t id);
bool missing_jobs_are_final(const struct missing_jobs *all, int64_t id);

/* Is `job` the first lapse, sent again? */
bool missing_jobs_sent_again(struct queue *queue, const struct missing_jobs *all,
                             const struct job_entry *job);

#endif
