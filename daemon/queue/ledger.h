/* The ledger holds the jobs in memory, and finds them by ID and by key. Of those that have ended
 * without a key, it forgets the oldest. It has no lock of its own. */
#pragma once

#include "proto/rundir/job_entry.h"

#include <sys/queue.h>

/* GROUP_PENDING holds the jobs that have not ended, in their order, except the run of --until.
 * Those that have ended are in three groups, so that a flood of one kind does not push out
 * another. */
enum group { GROUP_PENDING, GROUP_UNTIL, GROUP_KEYED, GROUP_ASYNC, GROUP_PLAIN, GROUP_COUNT };

/* A ticket is a job in memory. */
struct ticket {
  struct job_entry job;
  struct job_summary summary;     /* set if the job was pending in this process */
  struct request *request;        /* as it was read on arrival, or NULL */
  struct position position_after; /* where the chain will be, if it and all before it succeed */
  const void *client;             /* identifies its connection, which may be gone */
  bool of_until;
  /* These are the IDs of earlier jobs with the same key and parameters, or 0: the last that was
   * done, and the first that failed by itself. */
  int64_t done_before_id, first_failed_id;
  bool on_disk;
  bool result_unstored;   /* storing its result has failed */
  struct waiter *waiters; /* the latest first */
  enum group group;
  size_t bytes; /* as its group counted them */
  TAILQ_ENTRY(ticket) link;
};
TAILQ_HEAD(tickets, ticket);

struct ledger {
  void *by_id, *by_key; /* trees of tsearch() */
  int64_t last_id;
  struct {
    struct tickets tickets;
    int count;
    size_t bytes;
  } groups[GROUP_COUNT];
};

static inline struct tickets *ledger_group(struct ledger *ledger, enum group group) {
  return &ledger->groups[group].tickets;
}

void ledger_init(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

/* Takes over the texts of `job`, also if memory runs out and it gives NULL. It replaces a job with
 * that ID, and takes the key from one that has it. */
struct ticket *ledger_add(struct ledger *ledger, struct job_entry job);
void ledger_remove(struct ledger *ledger, struct ticket *ticket);

/* These give NULL if there is no such job. */
struct ticket *ledger_find(const struct ledger *ledger, int64_t id);
struct ticket *ledger_find_key(const struct ledger *ledger, const char *key);

/* Moves a job whose state has changed to its new group, which may then forget its oldest jobs. */
void ledger_regroup(struct ledger *ledger, struct ticket *ticket);

/* Visits the jobs by rising ID. `visit` may not add, remove or regroup any. */
void ledger_walk(const struct ledger *ledger, void (*visit)(struct ticket *, void *),
                 void *context);

/* Gives the result of job.list. */
struct json *ledger_list(const struct ledger *ledger);
