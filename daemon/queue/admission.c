/* The queue as clients meet it: new jobs, and repeats of keyed ones. */
#include "daemon/queue/state.h"
#include "daemon/stop.h"

#include <inttypes.h>
#include <string.h>

/* Does it wait for the end of a trajectory that is driven by steps? */
static bool is_behind_steps(const struct ticket *ticket) {
  bool behind = queue.position.open;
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

/* A job that comes back after a restart must find the chain as it would have without one, and must
 * not take it past the links that a keyed job is meant for. */
static enum status make_durable_with_those_ahead(struct ticket *ticket, struct error *error) {
  if (!job_has_ended(&ticket->job) && ticket->job.frailty == FRAILTY_NONE)
    for (struct ticket *ahead = TAILQ_FIRST(PENDING); ahead != ticket;
         ahead = TAILQ_NEXT(ahead, link))
      if (method_shapes_chain(ahead->job.method) ||
          (ticket->job.method == METHOD_HMC_RUN && ahead->job.key && ahead->job.pinned &&
           ahead->job.frailty == FRAILTY_NONE))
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

static struct ticket *add(struct job_entry job, const char *key, const struct json *params,
                          struct gist gist) {
  job.id = queue.ledger.last_id + 1;
  job.frailty = gist.needs.resident ? FRAILTY_RESIDENT : FRAILTY_NONE;
  job.key = key[0] ? strdup(key) : NULL;
  job.params = json_print(params);
  if (!job.params || (key[0] && !job.key)) {
    job_entry_clear(&job);
    return NULL;
  }
  struct ticket *ticket = ledger_add(&queue.ledger, job);
  if (ticket) {
    ticket->gist = gist;
    plan_extend(ticket);
  }
  return ticket;
}

/* `earlier` is NULL, or the same job under the same key, which is to run again. */
static bool admit(const struct request *request, const struct json *params, struct waiter *waiter,
                  const struct ticket *earlier) {
  if (stop_is_pending())
    return waiter_refuse(waiter, RPC_STOPPING, "hmcd is stopping and takes no more jobs");
  if (queued_count() >= MAX_QUEUED_JOBS ||
      queue.ledger.shelves[SHELF_PENDING].bytes > MAX_QUEUED_BYTES) {
    waiter->answer.code = RPC_BUSY;
    error_set(&waiter->answer.error, STATUS_STATE, "the queue is full: %d jobs are waiting",
              queued_count());
    return false;
  }
  const bool keyed = request->key[0];
  const struct gist gist = gist_of(request->method, params);
  struct job_entry job = {.method = request->method};
  const struct ticket before = earlier ? *earlier : (struct ticket){0};
  const bool was_done = earlier && before.job.state == JOB_DONE;
  /* A job that runs again because its effect was lost is meant for the links of its new place. */
  const bool keeps_links = earlier && (!was_done || job.method == METHOD_MD_BEGIN ||
                                       (before.job.hold == HOLD_KEPT && !gist.needs.writes));
  const struct job_entry *former = keeps_links ? &before.job : NULL;
  intent_pin(&job, params, gist, keyed, waiter->client, former);
  intent_note(waiter->client, request->method, gist, keyed, NULL);
  struct ticket *ticket = add(job, request->key, params, gist);
  if (!ticket)
    return waiter_refuse(waiter, RPC_SYSTEM, "out of memory");
  ticket->client = waiter->client;
  ticket->done_before_id = was_done ? before.job.id : before.done_before_id;
  ticket->missed_id = before.missed_id;
  if (request->method == METHOD_MD_BEGIN)
    keys_note_begin(NULL);
  if (request->async ? acknowledge(ticket, &waiter->answer) : waiter_join(waiter, ticket)) {
    ticket_announce(ticket);
    broken_note_admission(ticket);
    return !request->async;
  }
  /* It has taken the key from the former job, and must remember the links in its place. */
  if (former)
    ticket_withdraw(ticket, waiter->answer.code, waiter->answer.error.message);
  else
    ledger_remove(&queue.ledger, ticket);
  return false;
}

static bool save_again(const struct ticket *ticket, const struct request *request,
                       const struct json *params, struct waiter *waiter) {
  const struct job_entry *job = &ticket->job;
  const struct position next = plan_end();
  if (job->pinned && !next.open && position_order(job->meant_for) == position_order(next) &&
      !request->needs.reads)
    return admit(request, params, waiter, ticket);
  return refuse(waiter,
                error_set(&waiter->answer.error, STATUS_STATE,
                          "file: %.300s was saved by job %" PRId64 " and is gone since, and hmcd "
                          "cannot vouch that it still has that field",
                          request->file, job->id));
}

static bool submit_again(struct ticket *ticket, const struct request *request,
                         const struct json *params, struct waiter *waiter) {
  const struct job_entry *job = &ticket->job;
  const bool same = is_repeat(job, request, params);
  /* What followed a job that cannot run again cannot either. */
  const bool follows_loss = same && job->state == JOB_DONE && job->id <= queue.inherited_id &&
                            job->stands_on == BEYOND_CHECKPOINTS &&
                            spoilt_fields_were_lost(job->method, params);
  if (!(follows_loss || keys_hold(job, waiter->client)) || (!same && job->hold != HOLD_KEPT))
    return admit(request, params, waiter, same ? ticket : NULL);
  if (!same)
    return refuse(waiter, error_set(&waiter->answer.error, STATUS_INPUT,
                                    "key: \"%s\" belongs to job %" PRId64
                                    ", which has other parameters: %s %.300s",
                                    job->key, job->id, METHODS[job->method].name, job->params));
  if (saved_file_is_gone(job))
    return save_again(ticket, request, params, waiter);
  if (job->method == METHOD_MD_BEGIN)
    keys_note_begin(job);
  broken_note_repeat(job);
  spoilt_fields_note_repeat(job, params);
  intent_note(waiter->client, job->method, gist_of(job->method, params), true, ticket);
  if (!request->async)
    return waiter_join(waiter, ticket);
  acknowledge(ticket, &waiter->answer);
  return false;
}

bool queue_submit(const struct request *request, const struct json *params, struct waiter *waiter) {
  pthread_mutex_lock(&queue.lock);
  struct ticket spare = {0}, *first = NULL;
  const enum status status = request->key[0]
                                 ? keys_find(request->key, 0, &spare, &first, &waiter->answer.error)
                                 : STATUS_OK;
  const bool waits = status != STATUS_OK ? refuse(waiter, status)
                     : first             ? submit_again(first, request, params, waiter)
                                         : admit(request, params, waiter, NULL);
  job_entry_clear(&spare.job);
  pthread_mutex_unlock(&queue.lock);
  return waits;
}

void queue_note_refusal(const struct json *message, const char *key, struct intent *client,
                        const char *cause) {
  const char *name = json_string(json_get(message, "method"));
  const struct json *params = json_get(message, "params");
  enum method method;
  const bool known = method_find(name, &method, &(struct error){""}) == STATUS_OK;
  if (known && METHODS[method].kind == QUERY)
    return;
  pthread_mutex_lock(&queue.lock);
  if (!known) {
    broken_note_unknown(name, cause);
  } else {
    const struct gist gist = gist_of(method, params);
    broken_note_job(method, params, key, queue.ledger.last_id, cause);
    if (method == METHOD_MD_END || gist.until > 0)
      intent_note(client, method, gist, key[0], NULL);
  }
  pthread_mutex_unlock(&queue.lock);
}

void queue_note_unread(const char *text, size_t length, const struct intent *client,
                       const char *cause) {
  pthread_mutex_lock(&queue.lock);
  broken_note_unread(text, length, client, cause);
  pthread_mutex_unlock(&queue.lock);
}

void queue_go(void) {
  pthread_mutex_lock(&queue.lock);
  if (queue.ready_id != queue.ledger.last_id)
    pthread_cond_signal(&queue.changed);
  queue.ready_id = queue.ledger.last_id;
  pthread_mutex_unlock(&queue.lock);
}

/* Takes over `params`. */
static enum status add_own(enum method method, struct json *params, struct error *error) {
  pthread_mutex_lock(&queue.lock);
  struct ticket *ticket =
      add((struct job_entry){.method = method}, "", params, gist_of(method, params));
  if (ticket && method == METHOD_HMC_RUN) {
    ticket->of_until = queue.has_until = true;
    ledger_shelve(&queue.ledger, ticket);
  }
  pthread_mutex_unlock(&queue.lock);
  json_free(params);
  queue_go();
  return ticket ? STATUS_OK : error_set(error, STATUS_SYSTEM, "out of memory");
}

enum status queue_own_run(int until, struct error *error) {
  struct json *params = json_object();
  json_put_integer(params, "until", until);
  return add_own(METHOD_HMC_RUN, params, error);
}

void queue_own_discard(void) {
  struct json *params = json_object();
  json_put_string(params, "decision", ENDING_NAMES[END_DISCARD]);
  add_own(METHOD_MD_END, params, &(struct error){""});
}

bool queue_may_take(const struct request *request) {
  pthread_mutex_lock(&queue.lock);
  struct ticket spare = {0}, *first = NULL;
  if (request->key[0])
    keys_find(request->key, 0, &spare, &first, &(struct error){""});
  bool may = first && first->job.hold != HOLD_RELEASED;
  job_entry_clear(&spare.job);
  for (const struct ticket *ticket = TAILQ_FIRST(PENDING); ticket && !may;
       ticket = TAILQ_NEXT(ticket, link))
    may = ticket->job.method == METHOD_HMC_CONFIGURE;
  pthread_mutex_unlock(&queue.lock);
  return may;
}
