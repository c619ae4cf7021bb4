/* How long a key holds while the daemon runs. ledger_file.c has what a restart does to it. */
#include "daemon/log.h"
#include "daemon/queue/state.h"

static int64_t last_closed_id; /* the jobs of an open trajectory come after this one */
static int64_t loss_id;        /* that ended the last trajectory by failing; 0 for a restart */
static bool repeats_discarded; /* the last md.begin got the result of a discarded trajectory */
static bool goes_on;           /* the chain has moved since */

enum status keys_find(const char *key, int64_t id, struct ticket *spare, struct ticket **found,
                      struct error *error) {
  *spare = (struct ticket){0};
  *found = key ? ledger_find_key(&queue.ledger, key) : ledger_find(&queue.ledger, id);
  if (*found)
    return STATUS_OK;
  struct job_entry *job = &spare->job;
  TRY(key_archive_find(&queue.archive, key, id, job, error));
  if (job->id <= queue.inherited_id && job->stands_on == BEYOND_CHECKPOINTS &&
      job->hold == HOLD_KEPT)
    job_entry_lose_effect(job);
  job->async = true; /* it is durable already */
  *found = job->id ? spare : NULL;
  return STATUS_OK;
}

/* A field from the links of a closed chain, now asked for among the steps of the next trajectory,
 * was first sent for one that had been lost. */
static bool ran_without_its_trajectory(const struct job_entry *job, const struct intent *client) {
  return job->stands_on == BEYOND_CHECKPOINTS && job_is_for_complete_links(job) && client->known &&
         client->at.open && !client->apart &&
         client->at.trajectory == job->meant_for.trajectory + 1;
}

bool keys_hold(const struct job_entry *job, const struct intent *client) {
  if (job->hold != HOLD_LAPSED)
    return job->hold == HOLD_KEPT && !ran_without_its_trajectory(job, client);
  /* A client that sends discarded steps again gets all of them run and discarded again, or none. */
  const struct position plan = plan_end();
  const bool of_complete_links = job_is_for_complete_links(job) && !method_is_step(job->method);
  if (plan.open && !of_complete_links)
    return job->method == METHOD_MD_BEGIN || repeats_discarded;
  return position_completed(plan) >= job->stands_on || job->method == METHOD_MD_END;
}

void keys_note_begin(const struct job_entry *repeated) {
  repeats_discarded = repeated && repeated->hold == HOLD_LAPSED;
}

/* Goes back through the keyed jobs that ended after job `id`. NULL begins and ends that. */
static struct ticket *earlier(struct ticket *ticket, int64_t id) {
  ticket = ticket ? TAILQ_PREV(ticket, tickets, link) : TAILQ_LAST(SHELF(SHELF_KEYED), tickets);
  return ticket && ticket->job.id > id && ticket->job.id > queue.inherited_id ? ticket : NULL;
}

static enum status commit_steps(int trajectory, const struct json *record, struct error *error) {
  for (struct ticket *ticket = NULL; (ticket = earlier(ticket, last_closed_id));)
    if (ticket->job.stands_on == trajectory && ticket->job.hold == HOLD_KEPT)
      TRY(ticket_store(ticket, error));
  struct job_entry *end = &queue.running->job;
  if (!end->key && !end->async)
    return STATUS_OK;
  end->result = json_print(record);
  end->stands_on = trajectory;
  return ticket_store(queue.running, error);
}

enum status queue_commit_steps(int trajectory, const struct json *record, struct error *error) {
  pthread_mutex_lock(&queue.lock);
  const enum status status = commit_steps(trajectory, record, error);
  pthread_mutex_unlock(&queue.lock);
  return status;
}

/* Fields that were written meanwhile count too: a force must not outlive the links that it is of.
 */
static void let_go(struct discard discard) {
  for (struct ticket *ticket = NULL; (ticket = earlier(ticket, discard.after_id));)
    if (ticket->job.stands_on > discard.trajectory && ticket->job.hold == HOLD_KEPT) {
      ticket->job.hold = discard.hold;
      if (ticket->on_disk || discard.hold == HOLD_LAPSED)
        ticket_store_or_warn(ticket);
    }
  if (discard.after_id < queue.inherited_id)
    discard.after_id = queue.inherited_id;
  key_archive_discard(&queue.archive, discard);
}

static int stands_on(const struct ticket *ticket, struct position after) {
  const enum method method = ticket->job.method;
  const struct needs needs = ticket->gist.needs;
  /* What follows a restart may need these fields again, and they owe nothing to the trajectory. */
  if (method == METHOD_FIELD_CREATE || method == METHOD_GAUGE_LOAD || (needs.writes && !after.open))
    return BEYOND_CHECKPOINTS;
  if (ticket->gist.discards)
    return after.trajectory + 1;
  const bool within =
      position_seen(method, after).open && (needs.links || needs.writes || ticket->job.pinned);
  return within || method_shapes_chain(method) || method == METHOD_MD_END ? after.trajectory : 0;
}

void keys_settle(struct ticket *ticket, const struct ending_report *report) {
  struct job_entry *job = &ticket->job;
  const struct position before = queue.position, after = report->position;
  const bool done = report->status == STATUS_OK;
  const bool discarded = before.open && after.trajectory < before.trajectory;
  if (discarded)
    let_go((struct discard){after.trajectory, last_closed_id,
                            done && job->key ? HOLD_LAPSED : HOLD_RELEASED});
  /* A keyed step without a trajectory shows that the fields before it were meant for a lost one. */
  if (!before.open && !goes_on && job->key && method_moves(job->method)) {
    let_go((struct discard){after.trajectory, loss_id, HOLD_RELEASED});
    loss_id = job->id;
  }
  if (position_order(before) != position_order(after)) {
    goes_on = done || !discarded;
    loss_id = job->id;
  }
  if (!after.open && job->id > last_closed_id)
    last_closed_id = job->id;

  job->stands_on = done ? stands_on(ticket, after) : 0;
  if (done && ticket->gist.discards)
    job->hold = HOLD_LAPSED;
  if (job->key && ticket->gist.needs.links && !method_is_step(job->method) &&
      queue.ruling == RULING_RUN && report->status != STATUS_INTERRUPTED) {
    job->pinned = true;
    job->meant_for = position_seen(job->method, before);
  }
}

void keys_archive_oldest(void) {
  static bool warned;
  int count = queue.ledger.shelves[SHELF_KEYED].count;
  size_t bytes = queue.ledger.shelves[SHELF_KEYED].bytes;
  if (count <= MAX_KEYED_JOBS && bytes <= MAX_KEYED_BYTES)
    return;
  struct ticket *first = TAILQ_FIRST(SHELF(SHELF_KEYED)), *end = first;
  for (; count > MAX_KEYED_JOBS / 2 || bytes > MAX_KEYED_BYTES / 2; count--) {
    bytes -= end->bytes;
    end = TAILQ_NEXT(end, link);
  }
  struct error error;
  const bool failed = key_archive_add(&queue.archive, first, end, &error) != STATUS_OK;
  if (failed && !warned)
    log_line(LOG_WARNING, "%s; until that is mended, all keys stay in memory", error.message);
  warned = failed;
  if (failed)
    return;
  for (struct ticket *next; first != end; first = next) {
    next = TAILQ_NEXT(first, link);
    if (first->job.key)
      ledger_remove(&queue.ledger, first);
    else
      ledger_shelve(&queue.ledger, first);
  }
  queue.file.archived_id = queue.archive.last_id;
  /* Their lines would hide what becomes of them in the archive. */
  queue.file.stale = queue.file.path.text[0] != 0;
  ledger_file_mend(&queue.file, &queue.ledger, &error);
}
