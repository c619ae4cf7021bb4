/* Admits new jobs to the queue, and answers repeats of keyed ones. */
#include "daemon/queue/state.h"
#include "daemon/stop.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Says whether the job waits for the end of a manual trajectory. */
static bool is_behind_steps(struct queue *queue, const struct ticket *ticket) {
  bool behind = queue->position.open;
  for (const struct ticket *ahead = TAILQ_FIRST(pending_jobs(queue)); ahead != ticket && !behind;
       ahead = TAILQ_NEXT(ahead, link))
    behind = method_has(ahead->job.method, METHOD_IS_STEP);
  return behind;
}

static enum status make_durable(struct queue *queue, struct ticket *ticket, struct error *error) {
  struct job_entry *job = &ticket->job;
  if (job->async)
    return STATUS_OK;
  const bool on_disk = ticket->on_disk;
  job->async = true;
  if (!job_has_ended(job) && job->restart_risk == RISK_NONE && is_behind_steps(queue, ticket))
    job->restart_risk = RISK_BEHIND_STEPS;
  const enum status status = ticket_store(queue, ticket, error);
  if (status != STATUS_OK) {
    job->async = false;
    ticket->on_disk = on_disk;
  }
  return status;
}

/* A job that comes back after a restart must find the chain as it would have without one, and must
 * not take it past the links that a keyed job is meant for. */
static enum status make_durable_with_those_ahead(struct queue *queue, struct ticket *ticket,
                                                 struct error *error) {
  if (!job_has_ended(&ticket->job) && ticket->job.restart_risk == RISK_NONE)
    for (struct ticket *ahead = TAILQ_FIRST(pending_jobs(queue)); ahead != ticket;
         ahead = TAILQ_NEXT(ahead, link))
      if (method_has(ahead->job.method, METHOD_CHANGES_RUN) ||
          (ticket->job.method == METHOD_HMC_RUN && ahead->job.key && ahead->job.has_target &&
           ahead->job.restart_risk == RISK_NONE))
        TRY(make_durable(queue, ahead, error));
  return make_durable(queue, ticket, error);
}

/* Gives the job's ID as the answer, once the job is stored. */
static bool acknowledge(struct queue *queue, struct ticket *ticket, struct answer *answer) {
  if (make_durable_with_those_ahead(queue, ticket, &answer->error) != STATUS_OK) {
    answer->code = RPC_SYSTEM;
    return false;
  }
  answer->result = json_object();
  json_put_integer(answer->result, "job", ticket->job.id);
  return true;
}

static bool is_repeat(const struct job_entry *job, const struct request *request,
                      const struct json *params) {
  struct json *first = job_entry_params(job);
  struct error error;
  const struct type type = method_params(request->method);
  /* Checking adds the defaults of keys that are newer than the stored job. */
  const bool same = job->method == request->method && first &&
                    schema_check(&type, first, &error) == STATUS_OK && json_equal(first, params);
  json_free(first);
  return same;
}

static bool refuse(struct waiter *waiter, enum status status) {
  waiter->answer.code = rpc_code_of(status);
  return false;
}

/* Takes over the names in `summary`. */
static struct ticket *add(struct queue *queue, struct job_entry job, const char *key,
                          const struct json *params, struct job_summary *summary) {
  job.id = queue->ledger.last_id + 1;
  job.restart_risk = summary->needs.memory ? RISK_NEEDS_MEMORY : RISK_NONE;
  job.key = key[0] ? strdup(key) : NULL;
  job.params = json_print(params);
  if (!job.params || (key[0] && !job.key)) {
    job_entry_clear(&job);
    return NULL;
  }
  struct ticket *ticket = ledger_add(&queue->ledger, job);
  if (ticket) {
    ticket->summary = *summary;
    summary->read = summary->written = (struct name_list){0};
    plan_extend(queue, ticket);
  }
  return ticket;
}

/* Moves the request to the ticket, so that the job need not be read again. A request takes many
 * times the memory of its text, so a long backlog and jobs with `settings` wait as text alone. */
static void keep_request(struct queue *queue, struct ticket *ticket, struct request *request) {
  if (!request->valid || request->settings || queued_count(queue) > MAX_BATCH)
    return;
  ticket->request = malloc(sizeof *request);
  if (!ticket->request)
    return;
  *ticket->request = *request;
  request->fields.lists = NULL;
}

/* `earlier` is NULL, or the same job under the same key, which is to run again. */
static bool admit(struct queue *queue, struct request *request, const struct json *params,
                  struct waiter *waiter, const struct ticket *earlier) {
  if (stop_is_pending())
    return waiter_refuse(waiter, RPC_STOPPING, "hmcd is stopping and takes no more jobs");
  if (queued_count(queue) >= MAX_QUEUED_JOBS ||
      queue->ledger.groups[GROUP_PENDING].bytes > MAX_QUEUED_BYTES) {
    waiter->answer.code = RPC_BUSY;
    error_set(&waiter->answer.error, STATUS_STATE, "the queue is full: %d jobs are waiting",
              queued_count(queue));
    return false;
  }
  const bool keyed = request->key[0];
  struct job_summary *summary = &request->summary;
  struct job_entry job = {.method = request->method};
  const struct ticket before = earlier ? *earlier : (struct ticket){0};
  const bool was_done = earlier && before.job.state == JOB_DONE;
  /* A job that runs again because its effect was lost is meant for the links of its new place. */
  const bool keeps_links =
      earlier && (!was_done || job.method == METHOD_MD_BEGIN ||
                  (before.job.key_state == JOB_KEY_HELD && !summary->needs.writes));
  const struct job_entry *former = keeps_links ? &before.job : NULL;
  targets_assign(queue, &job, summary, keyed, waiter->client, former);
  targets_note_call(queue, waiter->client, request->method, summary, keyed, NULL);
  struct ticket *ticket = add(queue, job, request->key, params, summary);
  if (!ticket)
    return waiter_refuse(waiter, RPC_SYSTEM, "out of memory");
  keep_request(queue, ticket, request);
  ticket->client = waiter->client;
  ticket->done_before_id = was_done ? before.job.id : before.done_before_id;
  ticket->first_failed_id = before.first_failed_id;
  if (request->method == METHOD_MD_BEGIN)
    queue->keys.repeats_discarded = false;
  if (request->async ? acknowledge(queue, ticket, &waiter->answer)
                     : waiter_join(queue, waiter, ticket)) {
    ticket_announce(queue, ticket);
    trajectory_note_admission(queue, ticket);
    return !request->async;
  }
  /* The new job has taken the key from the former one, so it must stay to remember the target. */
  if (former)
    ticket_withdraw(queue, ticket, waiter->answer.code, waiter->answer.error.message);
  else
    ledger_remove(&queue->ledger, ticket);
  return false;
}

static bool save_again(struct queue *queue, const struct ticket *ticket, struct request *request,
                       const struct json *params, struct waiter *waiter) {
  const struct job_entry *job = &ticket->job;
  const struct position next = plan_end(queue);
  if (job->has_target && !next.open && position_order(job->target) == position_order(next) &&
      !request->summary.needs.reads)
    return admit(queue, request, params, waiter, ticket);
  return refuse(waiter,
                error_set(&waiter->answer.error, STATUS_STATE,
                          "file: %.300s was saved by job %" PRId64 " and is gone since, and hmcd "
                          "cannot vouch that it still has that field",
                          request->file, job->id));
}

static bool submit_again(struct queue *queue, struct ticket *ticket, struct request *request,
                         const struct json *params, struct waiter *waiter) {
  const struct job_entry *job = &ticket->job;
  const bool same = is_repeat(job, request, params);
  /* If a repeat could not make a lost field again, the jobs on that field get their old results
   * too. */
  const bool follows_loss = same && job->state == JOB_DONE && job->id <= queue->inherited_id &&
                            job->durable_at == NEVER_DURABLE &&
                            invalid_fields_were_lost(queue, job->method, &request->summary);
  if (!(follows_loss || keys_hold(queue, job, waiter->client)) ||
      (!same && job->key_state != JOB_KEY_HELD))
    return admit(queue, request, params, waiter, same ? ticket : NULL);
  if (!same)
    return refuse(waiter, error_set(&waiter->answer.error, STATUS_INPUT,
                                    "key: \"%s\" belongs to job %" PRId64
                                    ", which has other parameters: %s %.300s",
                                    job->key, job->id, METHODS[job->method].name, job->params));
  if (saved_file_is_gone(job))
    return save_again(queue, ticket, request, params, waiter);
  if (job->method == METHOD_MD_BEGIN)
    queue->keys.repeats_discarded = job->key_state == JOB_KEY_EXPIRING;
  trajectory_note_repeat(queue, job);
  invalid_fields_note_repeat(queue, job, &request->summary);
  targets_note_call(queue, waiter->client, job->method, &request->summary, true, ticket);
  if (!request->async)
    return waiter_join(queue, waiter, ticket);
  acknowledge(queue, ticket, &waiter->answer);
  return false;
}

bool queue_submit(struct queue *queue, struct request *request, const struct json *params,
                  struct waiter *waiter) {
  pthread_mutex_lock(&queue->lock);
  struct ticket spare = {0}, *first = NULL;
  const enum status status =
      request->key[0] ? keys_find(queue, request->key, 0, &spare, &first, &waiter->answer.error)
                      : STATUS_OK;
  const bool waits = status != STATUS_OK ? refuse(waiter, status)
                     : first             ? submit_again(queue, first, request, params, waiter)
                                         : admit(queue, request, params, waiter, NULL);
  job_entry_clear(&spare.job);
  pthread_mutex_unlock(&queue->lock);
  return waits;
}

void queue_note_refusal(struct queue *queue, const struct json *message, const char *key,
                        struct requested_links *client, const char *cause) {
  const char *name = json_string(json_get(message, "method"));
  const struct json *params = json_get(message, "params");
  enum method method;
  const bool known = method_find(name, &method, &(struct error){""}) == STATUS_OK;
  if (known && METHODS[method].kind == QUERY)
    return;
  pthread_mutex_lock(&queue->lock);
  if (!known) {
    trajectory_note_unknown(queue, name, cause);
  } else {
    struct job_summary summary = job_summary_read(method, params);
    trajectory_note_missing(queue, method, &summary, key, queue->ledger.last_id, cause);
    if (method == METHOD_MD_END || summary.until > 0)
      targets_note_call(queue, client, method, &summary, key[0], NULL);
    job_summary_free(&summary);
  }
  pthread_mutex_unlock(&queue->lock);
}

void queue_note_unread(struct queue *queue, const char *text, size_t length,
                       const struct requested_links *client, const char *cause) {
  pthread_mutex_lock(&queue->lock);
  trajectory_note_unread(queue, text, length, client, cause);
  pthread_mutex_unlock(&queue->lock);
}

void queue_start_submitted(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  if (queue->ready_id != queue->ledger.last_id)
    pthread_cond_signal(&queue->changed);
  queue->ready_id = queue->ledger.last_id;
  pthread_mutex_unlock(&queue->lock);
}

/* Takes over `params`. */
static enum status add_own(struct queue *queue, enum method method, struct json *params,
                           struct error *error) {
  pthread_mutex_lock(&queue->lock);
  struct job_summary summary = job_summary_read(method, params);
  struct ticket *ticket = add(queue, (struct job_entry){.method = method}, "", params, &summary);
  job_summary_free(&summary);
  if (ticket && method == METHOD_HMC_RUN) {
    ticket->of_until = queue->has_until = true;
    ledger_regroup(&queue->ledger, ticket);
  }
  pthread_mutex_unlock(&queue->lock);
  json_free(params);
  queue_start_submitted(queue);
  return ticket ? STATUS_OK : error_set(error, STATUS_SYSTEM, "out of memory");
}

enum status queue_own_run(struct queue *queue, int until, struct error *error) {
  struct json *params = json_object();
  json_put_integer(params, "until", until);
  return add_own(queue, METHOD_HMC_RUN, params, error);
}

void queue_own_discard(struct queue *queue) {
  struct json *params = json_object();
  json_put_string(params, "decision", ENDING_NAMES[END_DISCARD]);
  add_own(queue, METHOD_MD_END, params, &(struct error){""});
}

bool queue_may_take(struct queue *queue, const struct request *request) {
  pthread_mutex_lock(&queue->lock);
  struct ticket spare = {0}, *first = NULL;
  if (request->key[0])
    keys_find(queue, request->key, 0, &spare, &first, &(struct error){""});
  bool may = first && first->job.key_state != JOB_KEY_RELEASED;
  job_entry_clear(&spare.job);
  for (const struct ticket *ticket = TAILQ_FIRST(pending_jobs(queue)); ticket && !may;
       ticket = TAILQ_NEXT(ticket, link))
    may = ticket->job.method == METHOD_HMC_CONFIGURE;
  pthread_mutex_unlock(&queue->lock);
  return may;
}
