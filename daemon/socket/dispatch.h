/* Takes a message to its reply, on the socket thread. Queries are answered from the snapshot, jobs
 * go to the queue, and a batch is answered when its last member is. */
#pragma once

#include "daemon/socket/queries.h"

#include <sys/queue.h>

/* A sender is a client, as far as its messages are concerned. Set `service`, the two functions and
 * `watcher`, and zero the rest. */
struct sender {
  struct service *service;
  /* This is called once per message, at once or later. It takes over `reply`, which may be NULL. */
  void (*deliver)(struct sender *sender, char *reply);
  /* This is called when `held_bytes` has grown. */
  void (*on_held_bytes)(struct sender *sender);
  bool watcher;      /* it may change nothing */
  size_t held_bytes; /* of its waiting calls, and of replies that wait for the rest of a batch */
  LIST_HEAD(, exchange) waiting;
  struct requested_links asked;
  bool deaf;       /* nothing reaches it, though its messages may still come in */
  unsigned topics; /* a bit for each that it has subscribed to */
};

void dispatch_message(const char *text, size_t length, struct sender *sender);

/* Tells the queue of a message that was refused unread. */
void dispatch_note_unread(struct sender *sender, const char *text, size_t length,
                          const char *cause);

/* Replies for a call that had to wait. */
void dispatch_answer(struct waiter *waiter);

/* Frees the replies of a sender that has gone. deliver() is still called for each message. */
void dispatch_abandon(struct sender *sender);
