#include "daemon/queue/state.h"

void lapses_add(struct lapses *all, enum method method, const char *key, int64_t id,
                const char *cause, bool final) {
  struct lapse lapse = {.id = id, .method = method, .final = final};
  snprintf(lapse.key, sizeof lapse.key, "%s", key ? key : "");
  snprintf(lapse.cause, sizeof lapse.cause, "%s: %.170s",
           method == METHOD_COUNT ? "a request" : METHODS[method].name, cause);
  /* Lapses that concern every job to come count as one. */
  if (all->count == 2 && all->last_id < next_job_id() && all->last_id < id) {
    all->first.final |= all->second.final;
    all->count = 1;
  }
  const bool later_final = all->count == 2 && all->second.final;
  if (all->count == 0 || id < all->first.id) {
    all->second = all->first;
    all->first = lapse;
  } else if (all->count == 1 || id < all->second.id) {
    all->second = lapse;
  } else {
    all->second.final |= final;
  }
  all->second.final |= later_final;
  all->last_id = all->count > 0 && all->last_id > id ? all->last_id : id;
  all->count += all->count < 2;
}

void lapses_mend(struct lapses *all, int64_t id) {
  if (id > all->last_id) {
    all->count = 0;
  } else if (all->count == 2 && id > all->first.id) {
    all->first = all->second;
    all->count -= all->second.id == all->last_id;
  }
}

bool lapses_concern(const struct lapses *all, int64_t id) {
  return all->count > 0 && id > all->first.id;
}

bool lapses_are_final(const struct lapses *all, int64_t id) {
  return all->first.final || (all->count == 2 && id > all->second.id && all->second.final);
}

bool lapses_sent_again(const struct lapses *all, const struct job_entry *job) {
  const char *key = all->first.key;
  return !lapses_are_final(all, job->id) && job->id > all->last_id &&
         job->method == all->first.method &&
         (job->key ? strcmp(job->key, key) == 0 : !key[0] && !queue.position.open);
}
