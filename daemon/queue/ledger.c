#include "daemon/queue/ledger.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static const int SHELF_LIMITS[SHELF_COUNT] = {
    [SHELF_ASYNC] = MAX_ASYNC_JOBS, [SHELF_PLAIN] = MAX_PLAIN_JOBS};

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
  for (int shelf = 0; shelf < SHELF_COUNT; shelf++)
    TAILQ_INIT(&ledger->shelves[shelf].tickets);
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

/* The ticket keeps its place until ledger_shelve(). */
static void take_key(struct ledger *ledger, struct ticket *ticket) {
  if (ticket->job.key)
    tdelete(ticket, &ledger->by_key, compare_keys);
  free(ticket->job.key);
  ticket->job.key = NULL;
}

static void take_down(struct ledger *ledger, struct ticket *ticket) {
  TAILQ_REMOVE(&ledger->shelves[ticket->shelf].tickets, ticket, link);
  ledger->shelves[ticket->shelf].count--;
  ledger->shelves[ticket->shelf].bytes -= ticket->bytes;
}

void ledger_remove(struct ledger *ledger, struct ticket *ticket) {
  take_key(ledger, ticket);
  tdelete(ticket, &ledger->by_id, compare_ids);
  take_down(ledger, ticket);
  job_entry_clear(&ticket->job);
  free(ticket);
}

void ledger_free(struct ledger *ledger) {
  while (ledger->by_id)
    ledger_remove(ledger, *(struct ticket **)ledger->by_id);
}

static void put_up(struct ledger *ledger, struct ticket *ticket) {
  struct job_entry *job = &ticket->job;
  const enum shelf shelf = !job_has_ended(job) ? (ticket->of_until ? SHELF_UNTIL : SHELF_PENDING)
                           : job->key          ? SHELF_KEYED
                           : job->async        ? SHELF_ASYNC
                                               : SHELF_PLAIN;
  /* Only a repeat is compared with them, and an hmc.run may have to be done again. */
  if (shelf > SHELF_KEYED && job->method != METHOD_HMC_RUN) {
    free(job->params);
    job->params = NULL;
  }
  ticket->shelf = shelf;
  ticket->bytes = job_entry_bytes(job);
  TAILQ_INSERT_TAIL(&ledger->shelves[shelf].tickets, ticket, link);
  ledger->shelves[shelf].count++;
  ledger->shelves[shelf].bytes += ticket->bytes;
}

static void forget_oldest(struct ledger *ledger, enum shelf shelf) {
  while (shelf > SHELF_KEYED && ledger->shelves[shelf].count > 1 &&
         (ledger->shelves[shelf].count > SHELF_LIMITS[shelf] ||
          ledger->shelves[shelf].bytes > MAX_ENDED_BYTES))
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): removing a ticket takes it off its shelf. */
    ledger_remove(ledger, TAILQ_FIRST(&ledger->shelves[shelf].tickets));
}

void ledger_shelve(struct ledger *ledger, struct ticket *ticket) {
  take_down(ledger, ticket);
  put_up(ledger, ticket);
  forget_oldest(ledger, ticket->shelf);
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
  put_up(ledger, ticket);
  if (!tsearch(ticket, &ledger->by_id, compare_ids) ||
      (job.key && !tsearch(ticket, &ledger->by_key, compare_keys))) {
    ledger_remove(ledger, ticket);
    return NULL;
  }
  ledger->last_id = job.id > ledger->last_id ? job.id : ledger->last_id;
  forget_oldest(ledger, ticket->shelf);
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
  for (int shelf = SHELF_KEYED; shelf < SHELF_COUNT; shelf++)
    listing.to_skip += ledger->shelves[shelf].count;
  ledger_walk(ledger, list_job, &listing);
  return result;
}
