#include "daemon/mailbox.h"

#include "daemon/stop.h"
#include "proto/limits.h"

#include <pthread.h>
#include <time.h>

struct queue {
  struct ticket *first, *last;
  int length;
};

static struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  struct queue waiting, finished;
  const struct ticket *running;
  struct snapshot snapshot;
} mailbox = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void push(struct queue *queue, struct ticket *ticket) {
  ticket->next = NULL;
  *(queue->first ? &queue->last->next : &queue->first) = ticket;
  queue->last = ticket;
  queue->length++;
}

static struct ticket *pop(struct queue *queue) {
  struct ticket *ticket = queue->first;
  if (ticket) {
    queue->first = ticket->next;
    queue->length--;
  }
  return ticket;
}

enum rpc_code mailbox_submit(struct ticket *ticket, struct error *error) {
  enum rpc_code code = RPC_OK;
  pthread_mutex_lock(&mailbox.lock);
  if (stop_is_pending()) {
    code = RPC_STOPPING;
    error_set(error, STATUS_STATE, "hmcd is stopping and takes no more jobs");
  } else if (mailbox.waiting.length >= MAX_QUEUED_JOBS) {
    code = RPC_BUSY;
    error_set(error, STATUS_STATE, "the queue is full: %d jobs are waiting", MAX_QUEUED_JOBS);
  } else {
    push(&mailbox.waiting, ticket);
    pthread_cond_signal(&mailbox.changed);
  }
  pthread_mutex_unlock(&mailbox.lock);
  return code;
}

struct ticket *mailbox_collect(void) {
  pthread_mutex_lock(&mailbox.lock);
  struct ticket *ticket = pop(&mailbox.finished);
  pthread_mutex_unlock(&mailbox.lock);
  return ticket;
}

void mailbox_read(struct snapshot *snapshot) {
  pthread_mutex_lock(&mailbox.lock);
  *snapshot = mailbox.snapshot;
  snapshot->queued = mailbox.waiting.length;
  snapshot->running = mailbox.running != NULL;
  if (mailbox.running) {
    snapshot->method = mailbox.running->request.method;
    snapshot->until = mailbox.running->request.until;
  }
  pthread_mutex_unlock(&mailbox.lock);
  snapshot->stopping = stop_is_pending();
}

void mailbox_wake(void) {
  pthread_mutex_lock(&mailbox.lock);
  pthread_cond_signal(&mailbox.changed);
  pthread_mutex_unlock(&mailbox.lock);
}

struct ticket *mailbox_take(int milliseconds) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  const long long nanoseconds = deadline.tv_nsec + milliseconds * 1000000LL;
  deadline.tv_sec += nanoseconds / 1000000000;
  deadline.tv_nsec = nanoseconds % 1000000000;

  pthread_mutex_lock(&mailbox.lock);
  while (!mailbox.waiting.first && !stop_is_pending())
    if (pthread_cond_timedwait(&mailbox.changed, &mailbox.lock, &deadline) != 0)
      break;
  struct ticket *ticket = pop(&mailbox.waiting);
  mailbox.running = ticket;
  pthread_mutex_unlock(&mailbox.lock);
  return ticket;
}

void mailbox_finish(struct ticket *ticket) {
  pthread_mutex_lock(&mailbox.lock);
  mailbox.running = NULL;
  push(&mailbox.finished, ticket);
  pthread_mutex_unlock(&mailbox.lock);
}

void mailbox_publish(const struct snapshot *snapshot) {
  pthread_mutex_lock(&mailbox.lock);
  mailbox.snapshot = *snapshot;
  pthread_mutex_unlock(&mailbox.lock);
}
