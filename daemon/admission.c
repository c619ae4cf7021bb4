/* The queue as clients meet it: new jobs, repeats of keyed ones, and job.*. */
#include "daemon/queue_state.h"
#include "daemon/stop.h"

#include <inttypes.h>
#include <string.h>

/* Does it wait for the end of a trajectory that is driven by steps? */
static bool is_behind_steps(const struct ticket *ticket) {
  bool behind = queue.open;
  for (const struct ticket *ahead = TAILQ_FIRST(PENDING); ahead != ticket && !behind;
       ahead = TAILQ_NEXT(ahead, link))
    behind = method_is_step(ahead->job.method);
  return behind;
}

static enum status make_durable(struct ticket *ticket, struct error *error) {
  struct job_entry *job = &ticket->job;
  if (job->async)
    return STATUS_OK;
  const bool on_disk = ticket->on_disk;
  job->async = true;
  if (!job_has_ended(job) && job->frailty == FRAILTY_NONE && is_behind_steps(ticket))
    job->frailty = FRAILTY_ADRIFT;
  const enum status status = ticket_store(ticket, error);
  if (status != STATUS_OK) {
    job->async = false;
    ticket->on_disk = on_disk;
  }
  return status;
}

/* A job that comes back after a restart must find the chain as it would have without one. */
static enum status make_durable_with_those_ahead(struct ticket *ticket, struct error *error) {
  if (!job_has_ended(&ticket->job) && ticket->job.frailty == FRAILTY_NONE)
    for (struct ticket *ahead = TAILQ_FIRST(PENDING); ahead != ticket;
         ahead = TAILQ_NEXT(ahead, link))
      if (method_shapes_chain(ahead->job.method))
        TRY(make_durable(ahead, error));
  return make_durable(ticket, error);
}

/* Gives the job's ID as the answer, once the job is stored. */
static bool acknowledge(struct ticket *ticket, struct answer *answer) {
  if (make_durable_with_those_ahead(ticket, &answer->error) != STATUS_OK) {
    answer->code = RPC_SYSTEM;
    return false;
  }
  answer->result = json_object();
  json_put_integer(answer->result, "job", ticket->job.id);
  return true;
}

static bool is_repeat(const struct job_entry *job, const struct request *request,
                      const struct json *params) {
  struct json *first = NULL;
  struct error error;
  const struct type type = method_params(request->method);
  /* Checking adds the defaults of keys that are newer than the stored job. */
  const bool same = job->method == request->method &&
                    json_parse(job->params, strlen(job->params), &first, &error) == STATUS_OK &&
                    schema_check(&type, first, &error) == STATUS_OK && json_equal(first, params);
  json_free(first);
  return same;
}

static bool join(struct ticket *ticket, const struct request *request, const struct json *params,
                 struct waiter *waiter) {
  const struct job_entry *job = &ticket->job;
  if (!is_repeat(job, request, params)) {
    waiter->answer.code = rpc_code_of(
        error_set(&waiter->answer.error, STATUS_INPUT,
                  "key: \"%s\" belongs to job %" PRId64 ", which has other parameters: %s %.300s",
                  job->key, job->id, METHODS[job->method].name, job->params));
    return false;
  }
  if (!request->async)
    return waiter_join(waiter, ticket);
  acknowledge(ticket, &waiter->answer);
  return false;
}

static struct ticket *add(const struct request *request, const struct json *params) {
  struct job_entry job = {.id = queue.ledger.last_id + 1,
                          .method = request->method,
                          .frailty = request->needs.resident ? FRAILTY_RESIDENT : FRAILTY_NONE,
                          .key = request->key[0] ? strdup(request->key) : NULL,
                          .params = json_print(params)};
  if (!job.params || (request->key[0] && !job.key)) {
    job_entry_clear(&job);
    return NULL;
  }
  struct ticket *ticket = ledger_add(&queue.ledger, job);
  pthread_cond_signal(&queue.changed);
  return ticket;
}

static bool admit(const struct request *request, const struct json *params, struct waiter *waiter) {
  if (stop_is_pending())
    return waiter_refuse(waiter, RPC_STOPPING, "hmcd is stopping and takes no more jobs");
  if (queued_count() >= MAX_QUEUED_JOBS ||
      queue.ledger.shelves[SHELF_PENDING].bytes > MAX_QUEUED_BYTES) {
    waiter->answer.code = RPC_BUSY;
    error_set(&waiter->answer.error, STATUS_STATE, "the queue is full: %d jobs are waiting",
              queued_count());
    return false;
  }
  struct ticket *ticket = add(request, params);
  if (!ticket)
    return waiter_refuse(waiter, RPC_SYSTEM, "out of memory");
  if (request->async ? acknowledge(ticket, &waiter->answer) : waiter_join(waiter, ticket)) {
    ticket_announce(ticket);
    if (request->method == METHOD_MD_BEGIN)
      keys_reopen();
    return !request->async;
  }
  ledger_remove(&queue.ledger, ticket);
  return false;
}

bool queue_submit(const struct request *request, const struct json *params, struct waiter *waiter) {
  pthread_mutex_lock(&queue.lock);
  struct ticket *first = request->key[0] ? ledger_find_key(&queue.ledger, request->key) : NULL;
  const bool waits = first ? join(first, request, params, waiter) : admit(request, params, waiter);
  pthread_mutex_unlock(&queue.lock);
  return waits;
}

enum status queue_own_run(int until, int64_t *id, struct error *error) {
  struct json *params = json_object();
  json_put_integer(params, "until", until);
  pthread_mutex_lock(&queue.lock);
  const struct ticket *ticket = add(&(struct request){.method = METHOD_HMC_RUN}, params);
  *id = queue.ledger.last_id;
  pthread_mutex_unlock(&queue.lock);
  json_free(params);
  return ticket ? STATUS_OK : error_set(error, STATUS_SYSTEM, "out of memory");
}

bool queue_may_take(const struct request *request) {
  pthread_mutex_lock(&queue.lock);
  bool may = request->key[0] && ledger_find_key(&queue.ledger, request->key);
  for (const struct ticket *ticket = TAILQ_FIRST(PENDING); ticket && !may;
       ticket = TAILQ_NEXT(ticket, link))
    may = ticket->job.method == METHOD_HMC_CONFIGURE;
  pthread_mutex_unlock(&queue.lock);
  return may;
}

/* The steps behind a step go with it, or their trajectory would have a hole. */
static void cancel_queued(struct ticket *ticket) {
  for (struct ticket *behind = TAILQ_NEXT(ticket, link), *next; behind; behind = next) {
    next = TAILQ_NEXT(behind, link);
    if (method_is_step(ticket->job.method) && method_is_step(behind->job.method))
      ticket_withdraw(behind, RPC_CANCELLED, "a step before this one was cancelled");
  }
  ticket_withdraw(ticket, RPC_CANCELLED, CANCELLED_MESSAGE);
}

static bool inquire(const struct request *request, struct waiter *waiter) {
  if (request->method == METHOD_JOB_LIST) {
    waiter->answer.result = ledger_list(&queue.ledger);
    return false;
  }
  struct ticket *ticket = ledger_find(&queue.ledger, request->job);
  if (!ticket) {
    waiter->answer.code = rpc_code_of(error_set(
        &waiter->answer.error, STATUS_INPUT, "job: %" PRId64 " is unknown%s", request->job,
        request->job > 0 && request->job <= queue.ledger.last_id ? ", or ended too long ago" : ""));
    return false;
  }
  if (request->method == METHOD_JOB_CANCEL && ticket == queue.running)
    queue.cancel_wanted = true;
  else if (request->method == METHOD_JOB_CANCEL && !job_has_ended(&ticket->job))
    cancel_queued(ticket);
  return waiter_join(waiter, ticket);
}

bool queue_inquire(const struct request *request, struct waiter *waiter) {
  pthread_mutex_lock(&queue.lock);
  const bool waits = inquire(request, waiter);
  pthread_mutex_unlock(&queue.lock);
  return waits;
}
