/* Keeps the calls that wait for a job, and answers them. Answers are collected under the lock, and
 * posted to the socket thread only after what they promise has been synced. */
#include "daemon/queue/state.h"

#include <stdlib.h>
#include <string.h>

/* The two answers about a job, each printed once: for its callers, and for queries about it. */
struct outcomes {
  struct shared_text *result, *status;
};

static struct shared_text *share(const char *text) {
  struct shared_text *shared = text ? malloc(sizeof *shared + strlen(text) + 1) : NULL;
  if (shared) {
    shared->users = 1;
    memcpy(shared->text, text, strlen(text) + 1);
  }
  return shared;
}

void shared_text_release(struct shared_text *shared) {
  if (shared && --shared->users == 0)
    free(shared);
}

static void outcomes_release(struct outcomes *outcomes) {
  shared_text_release(outcomes->result);
  shared_text_release(outcomes->status);
}

bool waiter_refuse(struct waiter *waiter, enum rpc_code code, const char *message) {
  waiter->answer.code = code;
  error_set(&waiter->answer.error, STATUS_STATE, "%s", message);
  return false;
}

static void tell(const struct job_entry *job, struct outcomes *outcomes, struct waiter *waiter) {
  const bool asks_about_it = METHODS[waiter->method].kind == QUERY;
  struct shared_text **shared = asks_about_it ? &outcomes->status : &outcomes->result;
  if (!*shared) {
    char *changed = saved_file_changed_result(job);
    struct job_entry shown = *job;
    shown.result = changed ? changed : job->result;
    char *status = asks_about_it ? json_print_and_free(job_entry_status(&shown, true)) : NULL;
    *shared = share(asks_about_it ? status : shown.result ? shown.result : "{}");
    free(status);
    free(changed);
  }
  waiter->answer.shared = *shared;
  if (*shared)
    (*shared)->users++;
  else
    waiter_refuse(waiter, RPC_SYSTEM, "out of memory");
}

static void answer(struct queue *queue, const struct ticket *ticket, struct outcomes *outcomes,
                   struct waiter *waiter) {
  const struct job_entry *job = &ticket->job;
  struct error *error = &waiter->answer.error;
  if (waiter->method == METHOD_JOB_CANCEL && ticket->on_disk && job->state == JOB_CANCELLED &&
      ledger_file_repair(&queue->file, &queue->ledger, error) != STATUS_OK)
    waiter->answer.code = rpc_code_of(error_prefix(
        error, STATUS_SYSTEM, "the job is cancelled, but a restart would bring it back"));
  else if (METHODS[waiter->method].kind == JOB && ticket->result_unstored &&
           ledger_file_repair(&queue->file, &queue->ledger, error) != STATUS_OK)
    waiter->answer.code = rpc_code_of(
        error_prefix(error, STATUS_SYSTEM, "the job is done, but a restart would forget its key"));
  else if (METHODS[waiter->method].kind == QUERY || job->state == JOB_DONE)
    tell(job, outcomes, waiter);
  else
    waiter_refuse(waiter, job->code, job->message ? job->message : "");
}

bool waiter_join(struct queue *queue, struct waiter *waiter, struct ticket *ticket) {
  if (job_has_ended(&ticket->job) || waiter->method == METHOD_JOB_STATUS) {
    struct outcomes outcomes = {0};
    answer(queue, ticket, &outcomes, waiter);
    outcomes_release(&outcomes);
    return false;
  }
  if (queue->closed)
    return waiter_refuse(waiter, RPC_STOPPING, "hmcd is stopping before this job has ended");
  if (queue->waiting_calls >= MAX_WAITING_CALLS)
    return waiter_refuse(waiter, RPC_BUSY, "too many calls are waiting for jobs");
  waiter->next = ticket->waiters;
  ticket->waiters = waiter;
  queue->waiting_calls++;
  return true;
}

static struct waiter *turn_around(struct waiter **list) {
  struct waiter *first = NULL;
  while (*list) {
    struct waiter *waiter = *list;
    *list = waiter->next;
    waiter->next = first;
    first = waiter;
  }
  return first;
}

struct waiter *waiters_take_answered(struct queue *queue) {
  return turn_around(&queue->answered);
}

void waiters_dismiss(struct queue *queue, struct ticket *ticket, const char *stop_message) {
  struct outcomes outcomes = {0};
  for (struct waiter *waiter = turn_around(&ticket->waiters), *next; waiter; waiter = next) {
    next = waiter->next;
    if (stop_message)
      waiter_refuse(waiter, RPC_STOPPING, stop_message);
    else
      answer(queue, ticket, &outcomes, waiter);
    waiter->next = queue->answered;
    queue->answered = waiter;
    queue->waiting_calls--;
  }
  outcomes_release(&outcomes);
}

void waiters_post(struct queue *queue, struct waiter *first) {
  for (struct waiter *next; first; first = next) {
    next = first->next;
    mailbox_post(queue->mailbox, &first->letter);
  }
}

static void forget_client(struct queue *queue, struct tickets *tickets,
                          const struct requested_links *client) {
  for (struct ticket *ticket = TAILQ_FIRST(tickets); ticket; ticket = TAILQ_NEXT(ticket, link))
    for (struct waiter **place = &ticket->waiters; *place;) {
      struct waiter *waiter = *place;
      if (waiter->client != client) {
        place = &waiter->next;
        continue;
      }
      *place = waiter->next;
      queue->waiting_calls--;
      waiter_refuse(waiter, RPC_SYSTEM, "the client has gone");
      mailbox_post(queue->mailbox, &waiter->letter);
    }
}

void queue_forget_client(struct queue *queue, const struct requested_links *client) {
  pthread_mutex_lock(&queue->lock);
  forget_client(queue, pending_jobs(queue), client);
  forget_client(queue, ledger_group(&queue->ledger, GROUP_UNTIL), client);
  pthread_mutex_unlock(&queue->lock);
}
