/* What reaches the socket thread from the main one: the snapshot that queries are answered from,
 * and letters, which keep their order. There is one per process, and any thread may use it. */
#ifndef HMCD_DAEMON_RUN_MAILBOX_H
#define HMCD_DAEMON_RUN_MAILBOX_H

#include "proto/rpc/results.h"

#include <pthread.h>
#include <stdatomic.h>

/* A notification, or else the head of a struct waiter that has its answer. */
struct letter {
  struct letter *next;
  char *params; /* NULL for an answer */
  enum topic topic;
  int dropped; /* of that topic, just before it */
};

/* Initialise `lock`, and zero the rest. */
struct mailbox {
  pthread_mutex_t lock;
  struct snapshot snapshot;
  int64_t edition; /* rises with each snapshot */
  struct letter *first, **end;
  atomic_int count, subscribers[TOPIC_COUNT], dropped[TOPIC_COUNT];
  void (*ring)(void *context);
  void *context;
};

void mailbox_publish(struct mailbox *mailbox, const struct snapshot *snapshot);

/* Starts as zeros. */
struct snapshot_copy {
  int64_t edition;
  struct snapshot snapshot;
};
void mailbox_refresh(struct mailbox *mailbox, struct snapshot_copy *copy);

/* `ring` is called for each letter. */
void mailbox_on_post(struct mailbox *mailbox, void (*ring)(void *context), void *context);

void mailbox_post(struct mailbox *mailbox, struct letter *letter);

/* All letters, oldest first. A notification and its `params` are the caller's to free. */
struct letter *mailbox_collect(struct mailbox *mailbox);

/* A client has changed its topics, of which each has a bit. */
void mailbox_subscribe(struct mailbox *mailbox, unsigned *topics, unsigned wanted);
bool mailbox_has_subscribers(struct mailbox *mailbox, enum topic topic);

/* Posts a notification. */
void mailbox_notify(struct mailbox *mailbox, enum topic topic, const struct json *params);

#endif
