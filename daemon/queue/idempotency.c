#include "daemon/log.h"
#include "daemon/queue/state.h"

enum status keys_find(struct queue *queue, const char *key, int64_t id, struct ticket *spare,
                      struct ticket **found, struct error *error) {
  *spare = (struct ticket){0};
  *found = key ? ledger_find_key(&queue->ledger, key) : ledger_find(&queue->ledger, id);
  if (*found)
    return STATUS_OK;
  struct job_entry *job = &spare->job;
  TRY(key_archive_find(&queue->archive, key, id, job, error));
  if (job->id <= queue->inherited_id && job->durable_at == NEVER_DURABLE &&
      job->key_state == JOB_KEY_HELD)
    job_entry_lose_effect(job);
  job->async = true; /* it is durable already */
  *found = job->id ? spare : NULL;
  return STATUS_OK;
}

/* A field from the links of a closed chain, now asked for among the steps of the next trajectory,
 * was first sent for one that had been lost. */
static bool ran_without_its_trajectory(const struct job_entry *job,
                                       const struct requested_links *client) {
  return job->durable_at == NEVER_DURABLE && job_is_for_complete_links(job) && client->known &&
         client->at.open && !client->off_plan &&
         client->at.trajectory == job->target.trajectory + 1;
}

bool keys_hold(struct queue *queue, const struct job_entry *job,
               const struct requested_links *client) {
  if (job->key_state != JOB_KEY_EXPIRING)
    return job->key_state == JOB_KEY_HELD && !ran_without_its_trajectory(job, client);
  /* A client that sends discarded steps again gets all of them run and discarded again, or none. */
  const struct position plan = plan_end(queue);
  const bool of_complete_links =
      job_is_for_complete_links(job) && !method_has(job->method, METHOD_IS_STEP);
  if (plan.open && !of_complete_links)
    return job->method == METHOD_MD_BEGIN || queue->keys.repeats_discarded;
  return position_completed(plan) >= job->durable_at || job->method == METHOD_MD_END;
}

/* Walks back through the keyed jobs that ended after job `id`. NULL begins and ends the walk. */
static struct ticket *earlier(struct queue *queue, struct ticket *ticket, int64_t id) {
  ticket = ticket ? TAILQ_PREV(ticket, tickets, link)
                  : TAILQ_LAST(ledger_group(&queue->ledger, GROUP_KEYED), tickets);
  return ticket && ticket->job.id > id && ticket->job.id > queue->inherited_id ? ticket : NULL;
}

static enum status commit_steps(struct queue *queue, int trajectory, const struct json *record,
                                struct error *error) {
  for (struct ticket *ticket = NULL; (ticket = earlier(queue, ticket, queue->keys.last_closed_id));)
    if (ticket->job.durable_at == trajectory && ticket->job.key_state == JOB_KEY_HELD)
      TRY(ticket_store(queue, ticket, error));
  struct job_entry *end = &queue->running->job;
  if (!end->key && !end->async)
    return STATUS_OK;
  end->result = json_print(record);
  end->durable_at = trajectory;
  return ticket_store(queue, queue->running, error);
}

enum status queue_commit_steps(struct queue *queue, int trajectory, const struct json *record,
                               struct error *error) {
  pthread_mutex_lock(&queue->lock);
  const enum status status = commit_steps(queue, trajectory, record, error);
  pthread_mutex_unlock(&queue->lock);
  return status;
}

/* Releases the keys of a discarded trajectory's jobs. Those that wrote fields count too, since a
 * force must not outlive its links. */
static void release_keys(struct queue *queue, struct discard discard) {
  for (struct ticket *ticket = NULL; (ticket = earlier(queue, ticket, discard.after_id));)
    if (ticket->job.durable_at > discard.trajectory && ticket->job.key_state == JOB_KEY_HELD) {
      ticket->job.key_state = discard.key_state;
      if (ticket->on_disk || discard.key_state == JOB_KEY_EXPIRING)
        ticket_store_or_warn(queue, ticket);
    }
  if (discard.after_id < queue->inherited_id)
    discard.after_id = queue->inherited_id;
  key_archive_discard(&queue->archive, discard);
}

static int find_durable_at(const struct ticket *ticket, struct position after) {
  const enum method method = ticket->job.method;
  const struct needs needs = ticket->summary.needs;
  /* What follows a restart may need these fields again, and they owe nothing to the trajectory. */
  if (method_has(method, METHOD_MAKES_SOURCE) || (needs.writes && !after.open))
    return NEVER_DURABLE;
  if (ticket->summary.discards)
    return after.trajectory + 1;
  const bool within =
      position_seen(method, after).open && (needs.links || needs.writes || ticket->job.has_target);
  return within || method_has(method, METHOD_CHANGES_RUN | METHOD_COMMITS) ? after.trajectory : 0;
}

void keys_settle(struct queue *queue, struct ticket *ticket, const struct ending_report *report) {
  struct job_entry *job = &ticket->job;
  const struct position before = queue->position, after = report->position;
  const bool done = report->status == STATUS_OK;
  const bool discarded = before.open && after.trajectory < before.trajectory;
  if (discarded)
    release_keys(queue, (struct discard){after.trajectory, queue->keys.last_closed_id,
                                         done && job->key ? JOB_KEY_EXPIRING : JOB_KEY_RELEASED});
  /* A keyed step without a trajectory shows that the fields before it were meant for a lost one. */
  if (!before.open && !queue->keys.chain_moved && job->key &&
      method_has(job->method, METHOD_MOVES)) {
    release_keys(queue, (struct discard){after.trajectory, queue->keys.loss_id, JOB_KEY_RELEASED});
    queue->keys.loss_id = job->id;
  }
  if (position_order(before) != position_order(after)) {
    queue->keys.chain_moved = done || !discarded;
    queue->keys.loss_id = job->id;
  }
  if (!after.open && job->id > queue->keys.last_closed_id)
    queue->keys.last_closed_id = job->id;

  job->durable_at = done ? find_durable_at(ticket, after) : 0;
  if (done && ticket->summary.discards)
    job->key_state = JOB_KEY_EXPIRING;
  if (job->key && ticket->summary.needs.links && !method_has(job->method, METHOD_IS_STEP) &&
      queue->verdict == VERDICT_RUN && report->status != STATUS_INTERRUPTED) {
    job->has_target = true;
    job->target = position_seen(job->method, before);
  }
}

void keys_archive_oldest(struct queue *queue) {
  int count = queue->ledger.groups[GROUP_KEYED].count;
  size_t bytes = queue->ledger.groups[GROUP_KEYED].bytes;
  if (count <= MAX_KEYED_JOBS && bytes <= MAX_KEYED_BYTES)
    return;
  struct ticket *first = TAILQ_FIRST(ledger_group(&queue->ledger, GROUP_KEYED)), *end = first;
  for (; count > MAX_KEYED_JOBS / 2 || bytes > MAX_KEYED_BYTES / 2; count--) {
    bytes -= end->bytes;
    end = TAILQ_NEXT(end, link);
  }
  struct error error;
  const bool failed = key_archive_add(&queue->archive, first, end, &error) != STATUS_OK;
  if (failed && !queue->keys.warned)
    log_line(LOG_WARNING, "%s; until that is mended, all keys stay in memory", error.message);
  queue->keys.warned = failed;
  if (failed)
    return;
  for (struct ticket *next; first != end; first = next) {
    next = TAILQ_NEXT(first, link);
    if (first->job.key)
      ledger_remove(&queue->ledger, first);
    else
      ledger_regroup(&queue->ledger, first);
  }
  queue->file.archived_id = queue->archive.last_id;
  /* The lines of archived jobs would hide later changes in the archive, so the file is
   * rewritten. */
  queue->file.stale = queue->file.path.text[0] != 0;
  ledger_file_repair(&queue->file, &queue->ledger, &error);
}
