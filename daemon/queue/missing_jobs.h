/* Remembers the jobs that did not run, although jobs sent after them may rely on them. A call may
 * be refused while earlier jobs still wait, so each missing job has its place in the queue. */
#pragma once

#include "proto/rundir/job_entry.h"

struct queue;

struct missing_job {
  int64_t id; /* only the jobs after this ID miss it */
  enum method method;
  bool final; /* sending it again repairs nothing */
  char key[MAX_KEY_BYTES + 1], cause[200];
};

/* The jobs that are missing from one field, or from the trajectory. Beyond two, only the last one's
 * place is kept, which can refuse a job too early but never too late. */
struct missing_jobs {
  int count; /* up to 2 */
  struct missing_job first, second;
  int64_t last_id;
};

void missing_jobs_add(struct queue *queue, struct missing_jobs *all, enum method method,
                      const char *key, int64_t id, const char *cause, bool final);

/* Forgets the missing jobs that job `id` has made up for. */
void missing_jobs_make_up(struct missing_jobs *all, int64_t id);

/* These say whether any job is missing before job `id`, and whether one of those is final. */
bool missing_jobs_precede(const struct missing_jobs *all, int64_t id);
bool missing_jobs_are_final(const struct missing_jobs *all, int64_t id);

/* Says whether `job` is the first missing one, sent again. */
bool missing_jobs_sent_again(struct queue *queue, const struct missing_jobs *all,
                             const struct job_entry *job);
