/* The handlers of the queries. They run on the socket thread, and answer from a copy of the
 * snapshot, so that no query waits for a job unless that is its purpose. */
#pragma once

#include "daemon/deadline.h"
#include "daemon/queue/queue.h"
#include "daemon/run/run_dir.h"
#include "daemon/sharing.h"

/* What the socket thread serves. Set the first group of members, and zero the rest. */
struct service {
  const struct setup *setup;
  const struct run_dir *dir;
  const struct sharing *sharing;
  struct queue *queue;
  struct mailbox *mailbox;
  struct deadline *deadline;

  struct snapshot_copy seen;
  int watchers_calls; /* how many calls of watchers are waiting */
  /* Many clients ask for the status more often than it changes, so its text is kept. */
  struct {
    char *text;
    struct activity activity;
    int64_t edition, warnings;
  } status;
};

/* A handler fills in the waiter's answer, or sets `waits`. */
struct query {
  struct service *service;
  const struct request *request;
  struct waiter *waiter;
  unsigned *topics; /* those that the connection has subscribed to */
  bool waits;
  bool changes_ledger; /* the queue's file must be synced before the reply */
};

void query_run(struct query *query);
