/* All that the two threads of rank 0 share: jobs on their way to the main thread, finished ones on
 * their way back, and the snapshot that queries are answered from. There is one per process. */
#ifndef HMCD_DAEMON_MAILBOX_H
#define HMCD_DAEMON_MAILBOX_H

#include "proto/results.h"
#include "proto/rpc.h"

/* A job. It belongs to the main thread from mailbox_take() until mailbox_finish(). */
struct ticket {
  struct request request;
  enum rpc_code code; /* RPC_OK goes with `result`, any other with `error` */
  struct json *result;
  struct error error;
  struct ticket *next;
};

/* For the socket thread. A job is refused once the queue is full or a stop is pending. */
enum rpc_code mailbox_submit(struct ticket *ticket, struct error *error);
struct ticket *mailbox_collect(void); /* a finished job, or NULL */
void mailbox_read(struct snapshot *snapshot);

/* Ends the wait in mailbox_take(). */
void mailbox_wake(void);

/* For the main thread. Gives NULL if no job comes in time, or at once if a stop is pending. */
struct ticket *mailbox_take(int milliseconds);
void mailbox_finish(struct ticket *ticket);

/* What it says of the running job and the queue is replaced by the mailbox's own knowledge. */
void mailbox_publish(const struct snapshot *snapshot);

#endif
