/* The mailbox carries two things from the main thread to the socket thread: the snapshot that
 * queries are answered from, and letters, which keep their order. Any thread may use it. */
#pragma once

#include "proto/rpc/results.h"

#include <pthread.h>
#include <stdatomic.h>

/* A letter is a notification, or else the head of a struct waiter that has its answer. */
struct letter {
  struct letter *next;
  char *params; /* NULL for an answer */
  enum topic topic;
  int dropped; /* how many of its topic were dropped just before it */
};

/* Initialise `lock`, and zero the rest. */
struct mailbox {
  pthread_mutex_t lock;
  struct snapshot snapshot;
  int64_t edition; /* rises with each snapshot */
  struct letter *first, **end;
  atomic_int count, subscribers[TOPIC_COUNT], dropped[TOPIC_COUNT];
  void (*ring)(void *context); /* the reader sets this, which is called for each letter */
  void *context;
};

void mailbox_publish(struct mailbox *mailbox, const struct snapshot *snapshot);

/* A copy starts as zeros, and mailbox_refresh() brings it up to date. */
struct snapshot_copy {
  int64_t edition;
  struct snapshot snapshot;
};
void mailbox_refresh(struct mailbox *mailbox, struct snapshot_copy *copy);

void mailbox_post(struct mailbox *mailbox, struct letter *letter);

/* Takes all letters, oldest first. A notification and its `params` are the caller's to free. */
struct letter *mailbox_collect(struct mailbox *mailbox);

/* Changes a client's `topics`, which has a bit for each, to `wanted`. */
void mailbox_subscribe(struct mailbox *mailbox, unsigned *topics, unsigned wanted);
bool mailbox_has_subscribers(struct mailbox *mailbox, enum topic topic);

/* Posts a notification, and frees `params`. */
void mailbox_notify(struct mailbox *mailbox, enum topic topic, struct json *params);
