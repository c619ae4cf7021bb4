#include "daemon/queue/state.h"

void missing_jobs_add(struct queue *queue, struct missing_jobs *all, enum method method,
                      const char *key, int64_t id, const char *cause, bool final) {
  struct missing_job added = {.id = id, .method = method, .final = final};
  snprintf(added.key, sizeof added.key, "%s", key ? key : "");
  snprintf(added.cause, sizeof added.cause, "%s: %.170s",
           method == METHOD_COUNT ? "a request" : METHODS[method].name, cause);
  /* Missing jobs that precede every job to come count as one. */
  if (all->count == 2 && all->last_id < next_job_id(queue) && all->last_id < id) {
    all->first.final |= all->second.final;
    all->count = 1;
  }
  const bool later_final = all->count == 2 && all->second.final;
  if (all->count == 0 || id < all->first.id) {
    all->second = all->first;
    all->first = added;
  } else if (all->count == 1 || id < all->second.id) {
    all->second = added;
  } else {
    all->second.final |= final;
  }
  all->second.final |= later_final;
  all->last_id = all->count > 0 && all->last_id > id ? all->last_id : id;
  all->count += all->count < 2;
}

void missing_jobs_make_up(struct missing_jobs *all, int64_t id) {
  if (id > all->last_id) {
    all->count = 0;
  } else if (all->count == 2 && id > all->first.id) {
    all->first = all->second;
    all->count -= all->second.id == all->last_id;
  }
}

bool missing_jobs_precede(const struct missing_jobs *all, int64_t id) {
  return all->count > 0 && id > all->first.id;
}

bool missing_jobs_are_final(const struct missing_jobs *all, int64_t id) {
  return all->first.final || (all->count == 2 && id > all->second.id && all->second.final);
}

bool missing_jobs_sent_again(struct queue *queue, const struct missing_jobs *all,
                             const struct job_entry *job) {
  const char *key = all->first.key;
  return !missing_jobs_are_final(all, job->id) && job->id > all->last_id &&
         job->method == all->first.method &&
         (job->key ? strcmp(job->key, key) == 0 : !key[0] && !queue->position.open);
}
