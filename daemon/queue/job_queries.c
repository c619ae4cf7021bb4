/* Answers the queries about jobs: job.status, job.wait, job.cancel and job.list. */
#include "daemon/queue/state.h"

#include <inttypes.h>

static bool cancel(struct queue *queue, struct ticket *ticket, struct waiter *waiter) {
  /* Whoever cancels a run no longer wants its links. */
  if (method_has(ticket->job.method, METHOD_SETS_TARGET | METHOD_IS_STEP)) {
    targets_forget(queue);
    *waiter->client = (struct requested_links){0};
  }
  if (ticket == queue->running) {
    queue->cancel_wanted = true;
    return waiter_join(queue, waiter, ticket);
  }
  struct ticket *behind = TAILQ_NEXT(ticket, link);
  ticket_withdraw(queue, ticket, RPC_CANCELLED, CANCELLED_MESSAGE);
  const bool waits = waiter_join(queue, waiter, ticket);
  const struct ticket cancelled = *ticket; /* the jobs that fail with it may evict it */
  cascade_failure(queue, &cancelled, behind, false, false);
  plan_redo(queue);
  pthread_cond_signal(&queue->changed);
  return waits;
}

bool queue_query(struct queue *queue, int64_t id, struct waiter *waiter) {
  struct error *error = &waiter->answer.error;
  struct ticket spare, *ticket;
  bool waits = false;
  pthread_mutex_lock(&queue->lock);
  enum status status = keys_find(queue, NULL, id, &spare, &ticket, error);
  if (status == STATUS_OK && !ticket)
    status = error_set(error, STATUS_INPUT, "job: %" PRId64 " is unknown%s", id,
                       id > 0 && id <= queue->ledger.last_id ? ", or ended too long ago" : "");
  if (status != STATUS_OK || !ticket)
    waiter->answer.code = rpc_code_of(status);
  else if (waiter->method == METHOD_JOB_CANCEL && !job_has_ended(&ticket->job))
    waits = cancel(queue, ticket, waiter);
  else
    waits = waiter_join(queue, waiter, ticket);
  waiters_post(queue, waiters_take_answered(queue));
  pthread_mutex_unlock(&queue->lock);
  job_entry_clear(&spare.job);
  return waits;
}

struct json *queue_list(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  struct json *list = ledger_list(&queue->ledger);
  pthread_mutex_unlock(&queue->lock);
  return list;
}
