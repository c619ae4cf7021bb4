/* From a message to its reply, on the socket thread: queries are answered from the snapshot, jobs
 * go to the queue, and a batch is answered when its last member is. */
#ifndef HMCD_DAEMON_DISPATCH_H
#define HMCD_DAEMON_DISPATCH_H

#include "daemon/queue.h"

struct service {
  const struct setup *setup;
  struct path history_file, measurement_file;
};

/* A client, as far as its messages are concerned. */
struct sender {
  /* Called once per message, at once or later. Takes over `reply`, which is NULL if none is due. */
  void (*deliver)(struct sender *sender, char *reply);
  unsigned topics; /* a bit for each that it has subscribed to */
};

void dispatch_message(const struct service *service, const char *text, size_t length,
                      struct sender *sender);

/* Replies for a call that had to wait. */
void dispatch_answer(struct waiter *waiter);

void dispatch_subscribe(struct sender *sender, unsigned topics);

#endif
