/* The queue as the main thread meets it, and the end of each job. */
#include "daemon/log.h"
#include "daemon/queue/state.h"
#include "daemon/stop.h"
#include "proto/rundir/stored.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

struct queue queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

struct gist gist_of(enum method method, const struct json *params) {
  const char *decision = json_string(json_get(params, "decision"));
  const bool ends = method == METHOD_MD_END;
  const bool discards = ends && strcmp(decision, ENDING_NAMES[END_DISCARD]) == 0;
  return (struct gist){.needs = job_needs(method, params),
                       .until = json_int(json_get(params, "until")),
                       .step = json_int(json_get(params, "step")),
                       .completes = ends && !discards,
                       .discards = discards,
                       .guarded = job_guard(method, params, &(struct position){0})};
}

int64_t next_job_id(void) {
  return TAILQ_EMPTY(PENDING) ? queue.ledger.last_id + 1 : TAILQ_FIRST(PENDING)->job.id;
}

int queued_count(void) {
  return queue.ledger.shelves[SHELF_PENDING].count - (queue.running && !queue.running->of_until);
}

enum status queue_open(const char *folder, int trajectory, struct error *error) {
  ledger_init(&queue.ledger);
  queue.position = (struct position){trajectory, false};
  if (!folder)
    return STATUS_OK;
  queue.file.path = path_of("%s/" JOBS_FILE, folder);
  queue.archive.path = path_of("%s/" KEYS_FILE, folder);
  TRY(key_archive_open(&queue.archive, trajectory, error));
  queue.ledger.last_id = queue.archive.last_id;
  TRY(ledger_file_open(&queue.file, &queue.ledger, trajectory, error));
  if (queue.file.archived_id > queue.archive.last_id)
    return error_set(
        error, STATUS_INPUT,
        "%s is missing or out of date, so old keyed jobs would run again; restore it, or "
        "delete the first line of " JOBS_FILE " to do without those keys",
        queue.archive.path.text);
  queue.inherited_id = queue.ready_id = queue.ledger.last_id;
  keys_archive_oldest();
  for (struct ticket *ticket = TAILQ_FIRST(PENDING); ticket; ticket = TAILQ_NEXT(ticket, link)) {
    struct json *params = job_entry_params(&ticket->job);
    ticket->gist = gist_of(ticket->job.method, params);
    json_free(params);
  }
  plan_redo();
  intents_restore();
  if (queued_count() > 0)
    log_line(LOG_INFO, "jobs taken over from before the restart: %d", queued_count());
  return STATUS_OK;
}

void queue_free(void) {
  ledger_free(&queue.ledger);
  key_archive_close(&queue.archive);
  spoilt_fields_free();
}

enum status ticket_store(struct ticket *ticket, struct error *error) {
  const enum status status = ledger_file_note(&queue.file, &queue.ledger, ticket, error);
  queue.unsynced = queue.file.bytes > 0;
  return status;
}

void ticket_store_or_warn(struct ticket *ticket) {
  struct error error;
  const bool was_stale = queue.file.stale;
  if (ticket_store(ticket, &error) != STATUS_OK && !was_stale)
    log_line(LOG_WARNING,
             "%s; until that is mended, a restart would forget how the latest jobs ended",
             error.message);
}

static enum status sync_file(struct error *error) {
  /* A lock of its own: no thread may return while another's sync is under way. */
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  const enum status status =
      atomic_exchange(&queue.unsynced, false) ? disk_sync(queue.file.path.text, error) : STATUS_OK;
  if (status != STATUS_OK) {
    pthread_mutex_lock(&queue.lock);
    queue.file.stale = true;
    pthread_mutex_unlock(&queue.lock);
  }
  pthread_mutex_unlock(&lock);
  return status;
}

enum status queue_mend(struct error *error) {
  sync_file(error);
  pthread_mutex_lock(&queue.lock);
  enum status status = key_archive_mend(&queue.archive, error);
  if (status == STATUS_OK)
    status = ledger_file_mend(&queue.file, &queue.ledger, error);
  pthread_mutex_unlock(&queue.lock);
  return status;
}

void queue_sync(void) {
  struct error error;
  if (sync_file(&error) != STATUS_OK && queue_mend(&error) != STATUS_OK)
    log_line(LOG_WARNING, "%s", error.message);
}

void ticket_announce(const struct ticket *ticket) {
  if (!mailbox_has_subscribers(TOPIC_JOB))
    return;
  struct json *status = job_entry_status(&ticket->job, false);
  mailbox_notify(TOPIC_JOB, status);
  json_free(status);
}

struct activity queue_activity(void) {
  pthread_mutex_lock(&queue.lock);
  struct activity activity = {.from = position_completed(queue.position),
                              .queued = queued_count(),
                              .stopping = stop_is_pending()};
  if (queue.running) {
    activity.job = queue.running->job.id;
    activity.method = queue.running->job.method;
    activity.until = queue.running->gist.until;
  }
  snprintf(activity.flaw, sizeof activity.flaw, "%s", broken_cause());
  pthread_mutex_unlock(&queue.lock);
  return activity;
}

void queue_wake(void) {
  pthread_mutex_lock(&queue.lock);
  pthread_cond_signal(&queue.changed);
  pthread_mutex_unlock(&queue.lock);
}

static struct ticket *first_ready(void) {
  struct ticket *first = TAILQ_FIRST(PENDING);
  return first && first->job.id <= queue.ready_id ? first : NULL;
}

bool queue_has_jobs(void) {
  pthread_mutex_lock(&queue.lock);
  const bool any = first_ready() != NULL;
  pthread_mutex_unlock(&queue.lock);
  return any;
}

static struct ticket *next_ticket(void) {
  return TAILQ_EMPTY(PENDING) && !queue.position.open ? TAILQ_FIRST(SHELF(SHELF_UNTIL))
                                                      : first_ready();
}

static bool is_all_done(void) {
  return queue.has_until && TAILQ_EMPTY(SHELF(SHELF_UNTIL)) && TAILQ_EMPTY(PENDING);
}

static struct assignment start(struct ticket *ticket, struct error *objection) {
  struct job_entry *job = &ticket->job;
  queue.running = ticket;
  job->state = JOB_RUNNING;
  ticket_announce(ticket);
  if (ticket->of_until)
    intents_note_own_run();
  struct assignment assignment = {job->id, .of_until = ticket->of_until, .method = job->method,
                                  .params = job->params, .length = strlen(job->params)};
  assignment.ruling = queue.ruling = intent_check(ticket, objection) == STATUS_OK
                                         ? broken_check(ticket, assignment.field, objection)
                                         : RULING_REFUSE;
  return assignment;
}

struct assignment queue_take(int milliseconds, struct error *objection) {
  struct timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  const long long nanoseconds = deadline.tv_nsec + milliseconds * 1000000LL;
  deadline.tv_sec += nanoseconds / 1000000000;
  deadline.tv_nsec = nanoseconds % 1000000000;

  pthread_mutex_lock(&queue.lock);
  while (!next_ticket() && !is_all_done() && !stop_is_pending())
    if (pthread_cond_clockwait(&queue.changed, &queue.lock, CLOCK_MONOTONIC, &deadline) != 0)
      break;
  struct ticket *ticket = stop_is_pending() ? NULL : next_ticket();
  const struct assignment assignment =
      ticket ? start(ticket, objection) : (struct assignment){.all_done = is_all_done()};
  pthread_mutex_unlock(&queue.lock);
  return assignment;
}

bool queue_cancel_is_wanted(void) {
  return queue.cancel_wanted;
}

static void fail(struct job_entry *job, enum rpc_code code, const char *message) {
  job->state = code == RPC_CANCELLED ? JOB_CANCELLED : JOB_FAILED;
  job->code = code;
  job->message = strdup(message);
  job->stands_on = 0;
  job->hold = HOLD_RELEASED;
  free(job->result);
  job->result = NULL;
}

/* Must a keyed job's result be stored now? An open trajectory's jobs are stored with it, and a
 * field that needs no input is made again after a restart. */
static bool is_promised(const struct ticket *ticket) {
  const struct job_entry *job = &ticket->job;
  if (job->stands_on == BEYOND_CHECKPOINTS)
    return !queue.position.open &&
           (job->pinned || ticket->gist.needs.reads || job->method == METHOD_FIELD_FREE);
  return job->stands_on <= position_completed(queue.position) || job->hold == HOLD_LAPSED;
}

/* A result that a key promises to keep must be stored before its caller hears of it, unless its
 * effect is durable already. Of a failed job, the links that it is meant for are worth storing. */
static void store_ending(struct ticket *ticket) {
  const struct job_entry *job = &ticket->job;
  const bool done = job->state == JOB_DONE;
  const bool wanted = job->key && (done ? is_promised(ticket) : job_is_for_complete_links(job));
  if (wanted || ticket->on_disk)
    ticket_store_or_warn(ticket);
  ticket->owes_line = wanted && done && queue.file.stale && !ticket->gist.needs.writes &&
                      job->method != METHOD_MD_END && job->method != METHOD_HMC_CONFIGURE;
}

/* For a job whose final state is stored. */
static void conclude(struct ticket *ticket) {
  ticket_announce(ticket);
  waiters_dismiss(ticket, NULL);
  ledger_shelve(&queue.ledger, ticket);
}

void ticket_withdraw(struct ticket *ticket, enum rpc_code code, const char *message) {
  fail(&ticket->job, code, message);
  intent_note_failure(ticket, false);
  store_ending(ticket);
  broken_note_end(ticket, 0);
  conclude(ticket);
}

/* The steps that they waited for are past, so a restart can lose nothing before them. */
static void anchor_next_jobs(void) {
  for (struct ticket *ticket = TAILQ_FIRST(PENDING); ticket && !method_is_step(ticket->job.method);
       ticket = TAILQ_NEXT(ticket, link))
    if (ticket->job.frailty == FRAILTY_ADRIFT) {
      ticket->job.frailty = FRAILTY_NONE;
      ticket_store_or_warn(ticket);
    }
}

/* `lost` says whether it has failed and taken the open trajectory along. */
static void end_job(struct ticket *ticket, const struct ending_report *report, bool lost) {
  struct job_entry *job = &ticket->job;
  const bool done = job->state == JOB_DONE;
  if (!done)
    intent_note_failure(ticket, true);
  saved_file_stamp(job);
  store_ending(ticket);
  broken_note_end(ticket, report->next_step);
  if (lost || (done && method_is_step(job->method)))
    intent_note_loss(lost);
  struct ticket *behind = TAILQ_NEXT(ticket, link);
  const struct ticket ended = *ticket;
  conclude(ticket);
  if (!done)
    dependants_withdraw(&ended, behind, true, lost);
  else if (ended.job.method == METHOD_MD_END)
    anchor_next_jobs();
  if (position_order(ended.leaves) != position_order(queue.position) || !done)
    plan_redo();
  keys_archive_oldest();
}

enum rpc_code queue_finish(const struct ending_report *report) {
  char *result = report->status == STATUS_OK ? json_print(report->result) : NULL;
  pthread_mutex_lock(&queue.lock);
  struct ticket *ticket = queue.running;
  struct job_entry *job = &ticket->job;
  const bool made_way = report->status == STATUS_OK && ticket->of_until &&
                        report->position.trajectory < ticket->gist.until;
  const bool cancelled = atomic_exchange(&queue.cancel_wanted, false) &&
                         (report->status == STATUS_INTERRUPTED || made_way);
  const enum rpc_code code = cancelled ? RPC_CANCELLED : rpc_code_of(report->status);
  const bool lost = queue.position.open && !report->position.open && code != RPC_OK;
  keys_settle(ticket, report);
  queue.running = NULL;
  queue.position = report->position;
  const bool stays = code == RPC_STOPPING || (made_way && !cancelled);
  free(job->result);
  job->result = stays ? NULL : result;
  job->state = stays ? JOB_QUEUED : JOB_DONE;
  if (stays) {
    free(result);
    plan_redo();
    if (code == RPC_STOPPING)
      waiters_dismiss(ticket, report->error->message);
  } else {
    if (code != RPC_OK)
      fail(job, code, cancelled ? CANCELLED_MESSAGE : report->error->message);
    end_job(ticket, report, lost);
  }
  struct waiter *answered = waiters_take_answered();
  pthread_mutex_unlock(&queue.lock);
  queue_sync();
  waiters_post(answered);
  return code;
}

bool queue_close(void) {
  pthread_mutex_lock(&queue.lock);
  queue.closed = true;
  if (queue.running)
    queue.running->job.state = JOB_QUEUED;
  queue.running = NULL;
  bool any = false;
  for (enum shelf shelf = SHELF_PENDING; shelf <= SHELF_UNTIL; shelf++)
    for (struct ticket *ticket = TAILQ_FIRST(SHELF(shelf)); ticket;
         ticket = TAILQ_NEXT(ticket, link)) {
      waiters_dismiss(ticket, "hmcd is stopping, and did not start this job");
      any = true;
    }
  waiters_post(waiters_take_answered());
  pthread_mutex_unlock(&queue.lock);
  return any;
}
