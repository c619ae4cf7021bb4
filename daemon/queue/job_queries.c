/* The queries job.*. */
#include "daemon/queue/state.h"

#include <inttypes.h>

static bool cancel(struct ticket *ticket, struct waiter *waiter) {
  /* Whoever cancels a run no longer wants its links. */
  if (ticket->job.method == METHOD_HMC_RUN || method_is_step(ticket->job.method)) {
    intents_forget();
    *waiter->client = (struct intent){0};
  }
  if (ticket == queue.running) {
    queue.cancel_wanted = true;
    return waiter_join(waiter, ticket);
  }
  struct ticket *behind = TAILQ_NEXT(ticket, link);
  ticket_withdraw(ticket, RPC_CANCELLED, CANCELLED_MESSAGE);
  const bool waits = waiter_join(waiter, ticket);
  const struct ticket cancelled = *ticket; /* those that it takes along may push it out */
  dependants_withdraw(&cancelled, behind, false, false);
  plan_redo();
  pthread_cond_signal(&queue.changed);
  return waits;
}

static bool inquire(const struct request *request, struct waiter *waiter, struct ticket *spare) {
  struct error *error = &waiter->answer.error;
  struct ticket *ticket;
  enum status status = keys_find(NULL, request->job, spare, &ticket, error);
  if (status == STATUS_OK && !ticket)
    status = error_set(
        error, STATUS_INPUT, "job: %" PRId64 " is unknown%s", request->job,
        request->job > 0 && request->job <= queue.ledger.last_id ? ", or ended too long ago" : "");
  if (status != STATUS_OK || !ticket) {
    waiter->answer.code = rpc_code_of(status);
    return false;
  }
  return request->method == METHOD_JOB_CANCEL && !job_has_ended(&ticket->job)
             ? cancel(ticket, waiter)
             : waiter_join(waiter, ticket);
}

bool queue_inquire(const struct request *request, struct waiter *waiter) {
  struct ticket spare = {0};
  bool waits = false;
  pthread_mutex_lock(&queue.lock);
  if (request->method == METHOD_JOB_LIST)
    waiter->answer.result = ledger_list(&queue.ledger);
  else
    waits = inquire(request, waiter, &spare);
  waiters_post(waiters_take_answered());
  pthread_mutex_unlock(&queue.lock);
  job_entry_clear(&spare.job);
  return waits;
}
