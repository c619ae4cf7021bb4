/* The inside of the queue, for its parts alone. Every member and every function of the parts needs
 * `lock`, unless it is atomic or says otherwise. */
#pragma once

#include "daemon/queue/idempotency.h"
#include "daemon/queue/invalid_fields.h"
#include "daemon/queue/key_archive.h"
#include "daemon/queue/ledger_file.h"
#include "daemon/queue/saved_file.h"
#include "daemon/queue/target_links.h"
#include "daemon/queue/trajectory_check.h"

#include <pthread.h>
#include <stdatomic.h>

#define CANCELLED_MESSAGE "the job was cancelled"

struct queue {
  pthread_mutex_t lock;
  pthread_mutex_t sync_lock; /* so that no thread returns while another's sync is under way */
  pthread_cond_t changed;
  struct mailbox *mailbox;
  struct ledger ledger;
  struct ledger_file file;
  struct key_archive archive;
  struct key_tracking keys;
  struct target_tracking targets;
  struct invalid_fields fields;
  struct trajectory_check check;
  struct ticket *running;   /* the first pending job, the run of --until, or NULL */
  enum job_verdict verdict; /* on the running job */
  int64_t inherited_id;     /* the last job from before the restart */
  int64_t ready_id;         /* the last job that may start */
  struct waiter *answered;  /* calls whose answers are not posted yet, the latest first */
  int waiting_calls;
  bool has_until, closed;
  struct position position; /* where the last job left the chain */
  atomic_bool cancel_wanted, unsynced;
};

static inline struct tickets *pending_jobs(struct queue *queue) {
  return ledger_group(&queue->ledger, GROUP_PENDING);
}

int queued_count(struct queue *queue);

/* Gives the ID of the first job that has not ended, or else that of the next to come. */
int64_t next_job_id(struct queue *queue);

/* Sends the job's state to the subscribers. */
void ticket_announce(struct queue *queue, const struct ticket *ticket);

/* These write the job's line. The second is for a change that can no longer be refused. */
enum status ticket_store(struct queue *queue, struct ticket *ticket, struct error *error);
void ticket_store_or_warn(struct queue *queue, struct ticket *ticket);

/* Fails a job that has not started. */
void ticket_withdraw(struct queue *queue, struct ticket *ticket, enum rpc_code code,
                     const char *message);

/* Fails the jobs that depend on one that has failed. `behind` is the first job after it. `ran` says
 * whether it had started, and `lost` whether the open trajectory ended with it. */
void cascade_failure(struct queue *queue, const struct ticket *failed, struct ticket *behind,
                     bool ran, bool lost);

/* Answers the call with an error. It returns false, for "the call does not wait". */
bool waiter_refuse(struct waiter *waiter, enum rpc_code code, const char *message);

/* Makes the call wait for the job, or answers it at once. Says whether it waits. */
bool waiter_join(struct queue *queue, struct waiter *waiter, struct ticket *ticket);

/* Takes the collected answers, oldest first. Call it under the lock that collected them. */
struct waiter *waiters_take_answered(struct queue *queue);

/* Answers all who wait for the job: with its outcome, or with `stop_message` if that is not
 * NULL. */
void waiters_dismiss(struct queue *queue, struct ticket *ticket, const char *stop_message);

/* Sends a list of answers to the socket thread. */
void waiters_post(struct queue *queue, struct waiter *first);
