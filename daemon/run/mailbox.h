/* What reaches the socket thread from the main one: the snapshot that queries are answered from,
 * and letters, which keep their order. There is one per process, and any thread may use it. */
#ifndef HMCD_DAEMON_RUN_MAILBOX_H
#define HMCD_DAEMON_RUN_MAILBOX_H

#include "proto/rpc/results.h"

/* A notification, or else the head of a struct waiter that has its answer. */
struct letter {
  struct letter *next;
  char *params; /* NULL for an answer */
  enum topic topic;
  int dropped; /* of that topic, just before it */
};

void mailbox_publish(const struct snapshot *snapshot);

/* Starts as zeros. */
struct snapshot_copy {
  int64_t edition;
  struct snapshot snapshot;
};
void mailbox_refresh(struct snapshot_copy *copy);

/* `ring` is called for each letter. */
void mailbox_on_post(void (*ring)(void));

void mailbox_post(struct letter *letter);

/* All letters, oldest first. A notification and its `params` are the caller's to free. */
struct letter *mailbox_collect(void);

/* A client has changed its topics, of which each has a bit. */
void mailbox_subscribe(unsigned before, unsigned after);
bool mailbox_has_subscribers(enum topic topic);

/* Posts a notification. */
void mailbox_notify(enum topic topic, const struct json *params);

#endif
