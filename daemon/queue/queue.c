/* Opens and stores the queue, hands its jobs to the main thread, and ends them. */
#include "daemon/log.h"
#include "daemon/queue/state.h"
#include "daemon/stop.h"
#include "proto/rundir/stored.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int64_t next_job_id(struct queue *queue) {
  return TAILQ_EMPTY(pending_jobs(queue)) ? queue->ledger.last_id + 1
                                          : TAILQ_FIRST(pending_jobs(queue))->job.id;
}

int queued_count(struct queue *queue) {
  return queue->ledger.groups[GROUP_PENDING].count - (queue->running && !queue->running->of_until);
}

static enum status restore(struct queue *queue, const char *folder, int trajectory,
                           struct error *error) {
  queue->file.path = path_of("%s/" JOBS_FILE, folder);
  queue->archive.path = path_of("%s/" KEYS_FILE, folder);
  TRY(key_archive_open(&queue->archive, trajectory, error));
  queue->ledger.last_id = queue->archive.last_id;
  TRY(ledger_file_open(&queue->file, &queue->ledger, trajectory, error));
  if (queue->file.archived_id > queue->archive.last_id)
    return error_set(
        error, STATUS_INPUT,
        "%s is missing or out of date, so old keyed jobs would run again; restore it, or "
        "delete the first line of " JOBS_FILE " to do without those keys",
        queue->archive.path.text);
  queue->inherited_id = queue->ready_id = queue->ledger.last_id;
  keys_archive_oldest(queue);
  for (struct ticket *ticket = TAILQ_FIRST(pending_jobs(queue)); ticket;
       ticket = TAILQ_NEXT(ticket, link)) {
    struct json *params = job_entry_params(&ticket->job);
    ticket->summary = job_summary_read(ticket->job.method, params);
    json_free(params);
  }
  plan_redo(queue);
  targets_restore(queue);
  if (queued_count(queue) > 0)
    log_line(LOG_INFO, "jobs taken over from before the restart: %d", queued_count(queue));
  return STATUS_OK;
}

enum status queue_open(struct queue **opened, struct mailbox *mailbox, const char *folder,
                       int trajectory, struct error *error) {
  struct queue *queue = *opened = malloc(sizeof *queue);
  if (!queue)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  *queue = (struct queue){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .sync_lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .mailbox = mailbox,
                          .position.trajectory = trajectory};
  ledger_init(&queue->ledger);
  return folder ? restore(queue, folder, trajectory, error) : STATUS_OK;
}

void queue_free(struct queue *queue) {
  if (!queue)
    return;
  ledger_free(&queue->ledger);
  key_archive_close(&queue->archive);
  tdestroy(queue->fields.tree, free);
  free(queue);
}

enum status ticket_store(struct queue *queue, struct ticket *ticket, struct error *error) {
  const enum status status = ledger_file_note(&queue->file, &queue->ledger, ticket, error);
  queue->unsynced = queue->file.bytes > 0;
  return status;
}

void ticket_store_or_warn(struct queue *queue, struct ticket *ticket) {
  struct error error;
  const bool was_stale = queue->file.stale;
  if (ticket_store(queue, ticket, &error) != STATUS_OK && !was_stale)
    log_line(LOG_WARNING,
             "%s; until that is mended, a restart would forget how the latest jobs ended",
             error.message);
}

static enum status sync_file(struct queue *queue, struct error *error) {
  pthread_mutex_lock(&queue->sync_lock);
  const enum status status = atomic_exchange(&queue->unsynced, false)
                                 ? disk_sync(queue->file.path.text, error)
                                 : STATUS_OK;
  if (status != STATUS_OK) {
    pthread_mutex_lock(&queue->lock);
    queue->file.stale = true;
    pthread_mutex_unlock(&queue->lock);
  }
  pthread_mutex_unlock(&queue->sync_lock);
  return status;
}

enum status queue_repair_files(struct queue *queue, struct error *error) {
  sync_file(queue, error);
  pthread_mutex_lock(&queue->lock);
  enum status status = key_archive_repair(&queue->archive, error);
  if (status == STATUS_OK)
    status = ledger_file_repair(&queue->file, &queue->ledger, error);
  pthread_mutex_unlock(&queue->lock);
  return status;
}

void queue_sync(struct queue *queue) {
  struct error error;
  if (sync_file(queue, &error) != STATUS_OK && queue_repair_files(queue, &error) != STATUS_OK)
    log_line(LOG_WARNING, "%s", error.message);
}

void ticket_announce(struct queue *queue, const struct ticket *ticket) {
  if (mailbox_has_subscribers(queue->mailbox, TOPIC_JOB))
    mailbox_notify(queue->mailbox, TOPIC_JOB, job_entry_status(&ticket->job, false));
}

struct activity queue_activity(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  struct activity activity = {.from = position_completed(queue->position),
                              .queued = queued_count(queue),
                              .stopping = stop_is_pending()};
  if (queue->running) {
    activity.job = queue->running->job.id;
    activity.method = queue->running->job.method;
    activity.until = queue->running->summary.until;
  }
  snprintf(activity.why_broken, sizeof activity.why_broken, "%s", trajectory_why_broken(queue));
  pthread_mutex_unlock(&queue->lock);
  return activity;
}

void queue_wake(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  pthread_cond_signal(&queue->changed);
  pthread_mutex_unlock(&queue->lock);
}

static struct ticket *first_ready(struct queue *queue) {
  struct ticket *first = TAILQ_FIRST(pending_jobs(queue));
  return first && first->job.id <= queue->ready_id ? first : NULL;
}

bool queue_has_jobs(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  const bool any = first_ready(queue) != NULL;
  pthread_mutex_unlock(&queue->lock);
  return any;
}

static struct ticket *next_ticket(struct queue *queue) {
  return TAILQ_EMPTY(pending_jobs(queue)) && !queue->position.open
             ? TAILQ_FIRST(ledger_group(&queue->ledger, GROUP_UNTIL))
             : first_ready(queue);
}

static bool is_all_done(struct queue *queue) {
  return queue->has_until && TAILQ_EMPTY(ledger_group(&queue->ledger, GROUP_UNTIL)) &&
         TAILQ_EMPTY(pending_jobs(queue));
}

static struct assignment start(struct queue *queue, struct ticket *ticket, struct error *reason) {
  struct job_entry *job = &ticket->job;
  queue->running = ticket;
  job->state = JOB_RUNNING;
  ticket_announce(queue, ticket);
  /* The run of --until moves the chain unasked. A save for a trajectory that a client has asked for
   * must not take a later one. */
  if (ticket->of_until && !queue->targets.latest_completes)
    targets_forget(queue);
  struct assignment assignment = {.id = job->id,
                                  .of_until = ticket->of_until,
                                  .method = job->method,
                                  .request = ticket->request,
                                  .params = job->params,
                                  .length = strlen(job->params)};
  assignment.verdict = queue->verdict =
      targets_check(queue, ticket, reason) == STATUS_OK
          ? trajectory_judge(queue, ticket, assignment.field, reason)
          : VERDICT_REFUSE;
  return assignment;
}

struct assignment queue_take(struct queue *queue, int milliseconds, struct error *reason) {
  struct timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  const long long nanoseconds = deadline.tv_nsec + milliseconds * 1000000LL;
  deadline.tv_sec += nanoseconds / 1000000000;
  deadline.tv_nsec = nanoseconds % 1000000000;

  pthread_mutex_lock(&queue->lock);
  while (!next_ticket(queue) && !is_all_done(queue) && !stop_is_pending())
    if (pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC, &deadline) != 0)
      break;
  struct ticket *ticket = stop_is_pending() ? NULL : next_ticket(queue);
  const struct assignment assignment =
      ticket ? start(queue, ticket, reason) : (struct assignment){.all_done = is_all_done(queue)};
  pthread_mutex_unlock(&queue->lock);
  return assignment;
}

bool queue_cancel_is_wanted(struct queue *queue) {
  return queue->cancel_wanted;
}

static void fail(struct job_entry *job, enum rpc_code code, const char *message) {
  job->state = code == RPC_CANCELLED ? JOB_CANCELLED : JOB_FAILED;
  job->code = code;
  job->message = strdup(message);
  job->durable_at = 0;
  job->key_state = JOB_KEY_RELEASED;
  free(job->result);
  job->result = NULL;
}

/* Says whether a keyed job's result must be stored now. An open trajectory's jobs are stored with
 * it, and a field that needs no input is made again after a restart. */
static bool is_promised(struct queue *queue, const struct ticket *ticket) {
  const struct job_entry *job = &ticket->job;
  if (job->durable_at == NEVER_DURABLE)
    return !queue->position.open &&
           (job->has_target || ticket->summary.needs.reads || job->method == METHOD_FIELD_FREE);
  return job->durable_at <= position_completed(queue->position) ||
         job->key_state == JOB_KEY_EXPIRING;
}

/* A result that a key promises to keep must be stored before its caller hears of it, unless its
 * effect is durable already. A failed job is stored for the sake of its target. */
static void store_ending(struct queue *queue, struct ticket *ticket) {
  const struct job_entry *job = &ticket->job;
  const bool done = job->state == JOB_DONE;
  const bool wanted =
      job->key && (done ? is_promised(queue, ticket) : job_is_for_complete_links(job));
  if (wanted || ticket->on_disk)
    ticket_store_or_warn(queue, ticket);
  ticket->result_unstored = wanted && done && queue->file.stale && !ticket->summary.needs.writes &&
                            !method_has(job->method, METHOD_COMMITS);
}

/* Answers for a job whose final state is stored. This may free the ticket. */
static void conclude(struct queue *queue, struct ticket *ticket) {
  ticket_announce(queue, ticket);
  waiters_dismiss(queue, ticket, NULL);
  ledger_regroup(&queue->ledger, ticket);
}

void ticket_withdraw(struct queue *queue, struct ticket *ticket, enum rpc_code code,
                     const char *message) {
  fail(&ticket->job, code, message);
  targets_note_failure(queue, ticket, false);
  store_ending(queue, ticket);
  trajectory_note_end(queue, ticket, 0);
  conclude(queue, ticket);
}

/* After md.end, a restart can no longer lose the steps that the next jobs waited for. */
static void clear_restart_risks(struct queue *queue) {
  for (struct ticket *ticket = TAILQ_FIRST(pending_jobs(queue));
       ticket && !method_has(ticket->job.method, METHOD_IS_STEP); ticket = TAILQ_NEXT(ticket, link))
    if (ticket->job.restart_risk == RISK_BEHIND_STEPS) {
      ticket->job.restart_risk = RISK_NONE;
      ticket_store_or_warn(queue, ticket);
    }
}

/* `lost` says whether the job has failed and taken the open trajectory along. */
static void end_job(struct queue *queue, struct ticket *ticket, const struct ending_report *report,
                    bool lost) {
  struct job_entry *job = &ticket->job;
  const bool done = job->state == JOB_DONE;
  if (!done)
    targets_note_failure(queue, ticket, true);
  saved_file_stamp(job);
  store_ending(queue, ticket);
  trajectory_note_end(queue, ticket, report->next_step);
  if (lost || (done && method_has(job->method, METHOD_IS_STEP)))
    queue->targets.trajectory_lost = lost;
  struct ticket *behind = TAILQ_NEXT(ticket, link);
  const struct ticket ended = *ticket;
  conclude(queue, ticket);
  if (!done)
    cascade_failure(queue, &ended, behind, true, lost);
  else if (ended.job.method == METHOD_MD_END)
    clear_restart_risks(queue);
  if (position_order(ended.position_after) != position_order(queue->position) || !done)
    plan_redo(queue);
  keys_archive_oldest(queue);
}

enum rpc_code queue_finish(struct queue *queue, const struct ending_report *report) {
  char *result = report->status == STATUS_OK ? json_print(report->result) : NULL;
  pthread_mutex_lock(&queue->lock);
  struct ticket *ticket = queue->running;
  struct job_entry *job = &ticket->job;
  const bool made_way = report->status == STATUS_OK && ticket->of_until &&
                        report->position.trajectory < ticket->summary.until;
  const bool cancelled = atomic_exchange(&queue->cancel_wanted, false) &&
                         (report->status == STATUS_INTERRUPTED || made_way);
  const enum rpc_code code = cancelled ? RPC_CANCELLED : rpc_code_of(report->status);
  const bool lost = queue->position.open && !report->position.open && code != RPC_OK;
  keys_settle(queue, ticket, report);
  queue->running = NULL;
  queue->position = report->position;
  const bool stays = code == RPC_STOPPING || (made_way && !cancelled);
  free(job->result);
  job->result = stays ? NULL : result;
  job->state = stays ? JOB_QUEUED : JOB_DONE;
  if (stays) {
    free(result);
    plan_redo(queue);
    if (code == RPC_STOPPING)
      waiters_dismiss(queue, ticket, report->error->message);
  } else {
    if (code != RPC_OK)
      fail(job, code, cancelled ? CANCELLED_MESSAGE : report->error->message);
    end_job(queue, ticket, report, lost);
  }
  struct waiter *answered = waiters_take_answered(queue);
  pthread_mutex_unlock(&queue->lock);
  queue_sync(queue);
  waiters_post(queue, answered);
  return code;
}

bool queue_close(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  queue->closed = true;
  if (queue->running)
    queue->running->job.state = JOB_QUEUED;
  queue->running = NULL;
  bool any = false;
  for (enum group group = GROUP_PENDING; group <= GROUP_UNTIL; group++)
    for (struct ticket *ticket = TAILQ_FIRST(ledger_group(&queue->ledger, group)); ticket;
         ticket = TAILQ_NEXT(ticket, link)) {
      waiters_dismiss(queue, ticket, "hmcd is stopping, and did not start this job");
      any = true;
    }
  waiters_post(queue, waiters_take_answered(queue));
  pthread_mutex_unlock(&queue->lock);
  return any;
}
