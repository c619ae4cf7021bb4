#include "daemon/queue/ledger.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static const int GROUP_LIMITS[GROUP_COUNT] = {
    [GROUP_ASYNC] = MAX_ASYNC_JOBS, [GROUP_PLAIN] = MAX_PLAIN_JOBS};

static int compare_ids(const void *a, const void *b) {
  const struct ticket *first = a, *second = b;
  return (first->job.id > second->job.id) - (first->job.id < second->job.id);
}

static int compare_keys(const void *a, const void *b) {
  const struct ticket *first = a, *second = b;
  return strcmp(first->job.key, second->job.key);
}

void ledger_init(struct ledger *ledger) {
  *ledger = (struct ledger){0};
  for (int group = 0; group < GROUP_COUNT; group++)
    TAILQ_INIT(&ledger->groups[group].tickets);
}

struct ticket *ledger_find(const struct ledger *ledger, int64_t id) {
  struct ticket **found = tfind(&(struct ticket){.job.id = id}, &ledger->by_id, compare_ids);
  return found ? *found : NULL;
}

struct ticket *ledger_find_key(const struct ledger *ledger, const char *key) {
  struct ticket **found =
      tfind(&(struct ticket){.job.key = (char *)key}, &ledger->by_key, compare_keys);
  return found ? *found : NULL;
}

/* The ticket keeps its place until ledger_regroup(). */
static void take_key(struct ledger *ledger, struct ticket *ticket) {
  if (ticket->job.key)
    tdelete(ticket, &ledger->by_key, compare_keys);
  free(ticket->job.key);
  ticket->job.key = NULL;
}

static void leave_group(struct ledger *ledger, struct ticket *ticket) {
  TAILQ_REMOVE(&ledger->groups[ticket->group].tickets, ticket, link);
  ledger->groups[ticket->group].count--;
  ledger->groups[ticket->group].bytes -= ticket->bytes;
}

/* Frees what only a job that has not ended needs. */
static void forget_request(struct ticket *ticket) {
  job_summary_free(&ticket->summary);
  if (ticket->request)
    request_free(ticket->request);
  free(ticket->request);
  ticket->request = NULL;
}

void ledger_remove(struct ledger *ledger, struct ticket *ticket) {
  take_key(ledger, ticket);
  tdelete(ticket, &ledger->by_id, compare_ids);
  leave_group(ledger, ticket);
  forget_request(ticket);
  job_entry_clear(&ticket->job);
  free(ticket);
}

void ledger_free(struct ledger *ledger) {
  while (ledger->by_id)
    ledger_remove(ledger, *(struct ticket **)ledger->by_id);
}

static void join_group(struct ledger *ledger, struct ticket *ticket) {
  struct job_entry *job = &ticket->job;
  const enum group group = !job_has_ended(job) ? (ticket->of_until ? GROUP_UNTIL : GROUP_PENDING)
                           : job->key          ? GROUP_KEYED
                           : job->async        ? GROUP_ASYNC
                                               : GROUP_PLAIN;
  /* The parameters are needed only to recognise a repeat, and for an hmc.run that must run
   * again. */
  if (group > GROUP_KEYED && job->method != METHOD_HMC_RUN) {
    free(job->params);
    job->params = NULL;
  }
  if (job_has_ended(job))
    forget_request(ticket);
  ticket->group = group;
  ticket->bytes = job_entry_bytes(job);
  TAILQ_INSERT_TAIL(&ledger->groups[group].tickets, ticket, link);
  ledger->groups[group].count++;
  ledger->groups[group].bytes += ticket->bytes;
}

static void forget_oldest(struct ledger *ledger, enum group group) {
  while (group > GROUP_KEYED && ledger->groups[group].count > 1 &&
         (ledger->groups[group].count > GROUP_LIMITS[group] ||
          ledger->groups[group].bytes > MAX_ENDED_BYTES))
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): removing a ticket takes it out of its group. */
    ledger_remove(ledger, TAILQ_FIRST(&ledger->groups[group].tickets));
}

void ledger_regroup(struct ledger *ledger, struct ticket *ticket) {
  leave_group(ledger, ticket);
  join_group(ledger, ticket);
  forget_oldest(ledger, ticket->group);
}

struct ticket *ledger_add(struct ledger *ledger, struct job_entry job) {
  struct ticket *other = ledger_find(ledger, job.id);
  if (other)
    ledger_remove(ledger, other);
  other = job.key ? ledger_find_key(ledger, job.key) : NULL;
  if (other)
    take_key(ledger, other);

  struct ticket *ticket = malloc(sizeof *ticket);
  if (!ticket) {
    job_entry_clear(&job);
    return NULL;
  }
  *ticket = (struct ticket){.job = job};
  join_group(ledger, ticket);
  if (!tsearch(ticket, &ledger->by_id, compare_ids) ||
      (job.key && !tsearch(ticket, &ledger->by_key, compare_keys))) {
    ledger_remove(ledger, ticket);
    return NULL;
  }
  ledger->last_id = job.id > ledger->last_id ? job.id : ledger->last_id;
  forget_oldest(ledger, ticket->group);
  return ticket;
}

struct visitor {
  void (*visit)(struct ticket *, void *);
  void *context;
};

static void on_node(const void *node, VISIT order, void *context) {
  const struct visitor *visitor = context;
  if (order == postorder || order == leaf) /* between its two subtrees */
    visitor->visit(*(struct ticket *const *)node, visitor->context);
}

void ledger_walk(const struct ledger *ledger, void (*visit)(struct ticket *, void *),
                 void *context) {
  twalk_r(ledger->by_id, on_node, &(struct visitor){visit, context});
}

struct listing {
  struct json *jobs;
  int to_skip;
};

static void list_job(struct ticket *ticket, void *context) {
  struct listing *listing = context;
  if (!job_has_ended(&ticket->job) || listing->to_skip-- <= 0)
    json_put(listing->jobs, NULL, job_entry_status(&ticket->job, false));
}

struct json *ledger_list(const struct ledger *ledger) {
  struct json *result = json_object();
  struct listing listing = {json_put(result, "jobs", json_array()), -MAX_LISTED_JOBS};
  for (int group = GROUP_KEYED; group < GROUP_COUNT; group++)
    listing.to_skip += ledger->groups[group].count;
  ledger_walk(ledger, list_job, &listing);
  return result;
}
