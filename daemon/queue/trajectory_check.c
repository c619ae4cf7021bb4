#include "base/suggest.h"
#include "daemon/queue/state.h"

void trajectory_note_missing(struct queue *queue, enum method method,
                             const struct job_summary *summary, const char *key, int64_t id,
                             const char *cause) {
  const bool noted = invalid_fields_add(queue, method, summary, key, id, cause, false);
  /* The steps after a refused md.begin are another driver's. */
  const bool final = method == METHOD_MD_BEGIN || (method_has(method, METHOD_MAKES_FORCE) &&
                                                   (!noted || summary->written.bytes == 0));
  if (final || method_has(method, METHOD_MOVES))
    missing_jobs_add(queue, &queue->check.missing, method, key, id, cause, final);
}

/* Numbered steps can show that none is missing, but nothing shows that for a misspelt force. */
void trajectory_note_unknown(struct queue *queue, const char *name, const char *cause) {
  struct suggestion suggestion = {.word = name};
  for (int i = 0; i < METHOD_COUNT; i++)
    suggest_offer(&suggestion, METHODS[i].name);
  enum method meant;
  method_find(suggestion.nearest, &meant, &(struct error){""});
  const bool near = 2 * suggestion.distance <= strlen(suggestion.nearest);
  if (near && method_has(meant, METHOD_OPENS | METHOD_MOVES | METHOD_MAKES_FORCE))
    missing_jobs_add(queue, &queue->check.missing, METHOD_COUNT, NULL, queue->ledger.last_id, cause,
                     !method_has(meant, METHOD_MOVES));
}

void trajectory_note_unread(struct queue *queue, const char *text, size_t length,
                            const struct requested_links *client, const char *cause) {
  bool of_driver = client->known && client->at.open;
  for (enum method method = 0; method < METHOD_COUNT && !of_driver; method++)
    of_driver = method_has(method, METHOD_IS_STEP | METHOD_MAKES_FORCE) &&
                memmem(text, length, METHODS[method].name, strlen(METHODS[method].name));
  if (of_driver)
    missing_jobs_add(queue, &queue->check.missing, METHOD_COUNT, NULL, queue->ledger.last_id, cause,
                     true);
}

static bool is_anonymous(const struct ticket *ticket) {
  return method_has(ticket->job.method, METHOD_MOVES) && !ticket->job.key &&
         ticket->summary.step == 0;
}

void trajectory_note_admission(struct queue *queue, const struct ticket *ticket) {
  if (ticket->job.method == METHOD_MD_BEGIN) {
    queue->check.begin_id = ticket->job.id;
    queue->check.has_anonymous_steps = false;
  }
  queue->check.has_anonymous_steps |= is_anonymous(ticket);
}

void trajectory_note_repeat(struct queue *queue, const struct job_entry *job) {
  const int64_t now = queue->ledger.last_id;
  if (!plan_end(queue).open || !method_has(job->method, METHOD_OPENS | METHOD_MOVES))
    return;
  if (job->id < queue->check.begin_id) {
    queue->check.foreign_after = queue->check.foreign_after ? queue->check.foreign_after : now;
    queue->check.foreign_last = INT64_MAX;
  } else if (job->method == METHOD_MD_BEGIN) {
    queue->check.foreign_last = queue->check.foreign_last < now ? queue->check.foreign_last : now;
    if (queue->check.has_anonymous_steps && !queue->check.repeated_id)
      queue->check.repeated_id = now;
  }
}

static void note_step(struct queue *queue, const struct job_entry *job) {
  const bool begins = job->method == METHOD_MD_BEGIN;
  if (!begins && !method_has(job->method, METHOD_MOVES))
    return;
  missing_jobs_make_up(&queue->check.missing, job->id);
  *(begins ? &queue->check.begun_id : &queue->check.moved_id) = job->id;
  if (begins && job->id > queue->check.repeated_id)
    queue->check.repeated_id = 0;
  if (begins && job->id > queue->check.foreign_after)
    queue->check.foreign_after = 0;
}

/* Whoever goes on from step 1 of an untouched trajectory gets the one that it asked for. */
static bool is_harmless_begin(struct queue *queue, const struct job_entry *job, int next_step) {
  return job->method == METHOD_MD_BEGIN && queue->position.open && next_step == 1 &&
         (!job->has_target || job->target.trajectory == position_completed(queue->position));
}

void trajectory_note_end(struct queue *queue, const struct ticket *ticket, int next_step) {
  const struct job_entry *job = &ticket->job;
  const char *cause = job->message ? job->message : "";
  const bool late_copy = ticket->summary.step != 0 && ticket->summary.step < next_step;
  if (job->state == JOB_DONE) {
    note_step(queue, job);
    if (!invalid_fields_note_done(queue, ticket))
      missing_jobs_add(queue, &queue->check.missing, job->method, NULL, job->id,
                       "too many fields are spoilt", true);
  } else if (is_harmless_begin(queue, job, next_step)) {
    missing_jobs_add(queue, &queue->check.missing, job->method, job->key, job->id, cause, false);
  } else if (!late_copy) {
    trajectory_note_missing(queue, job->method, &ticket->summary, job->key, job->id, cause);
  }
}

static enum job_verdict check_trajectory(struct queue *queue, const struct ticket *ticket,
                                         bool step, struct error *error) {
  const struct job_entry *job = &ticket->job;
  if (is_anonymous(ticket) && queue->check.repeated_id && job->id > queue->check.repeated_id) {
    error_set(error, STATUS_STATE,
              "md.begin was repeated, and a step with neither key nor number may be a repeat too");
    return VERDICT_DISCARD;
  }
  if (step && !job->key && queue->check.foreign_after && job->id > queue->check.foreign_after &&
      job->id <= queue->check.foreign_last) {
    error_set(
        error, STATUS_STATE,
        "steps of another trajectory were repeated, and one without a key may belong to them");
    return VERDICT_DISCARD;
  }
  if (ticket->first_failed_id > queue->check.begun_id &&
      queue->check.moved_id > ticket->first_failed_id) {
    error_set(error, STATUS_STATE, "the open trajectory has moved on since this job first failed");
    return VERDICT_REFUSE;
  }
  if (!missing_jobs_precede(&queue->check.missing, job->id))
    return VERDICT_RUN;
  const bool repairs =
      !missing_jobs_are_final(&queue->check.missing, job->id) &&
      (ticket->summary.step != 0 || missing_jobs_sent_again(queue, &queue->check.missing, job));
  const bool keeps_proposal = job->key && ticket->summary.needs.links &&
                              !method_has(job->method, METHOD_IS_STEP) &&
                              position_seen(job->method, queue->position).open;
  if (step ? repairs : !keeps_proposal)
    return VERDICT_RUN;
  error_set(error, STATUS_STATE, "the open trajectory is broken by an earlier failure (%s)",
            queue->check.missing.first.cause);
  return step ? VERDICT_DISCARD : VERDICT_REFUSE;
}

enum job_verdict trajectory_judge(struct queue *queue, const struct ticket *ticket,
                                  char field[NAME_SIZE], struct error *error) {
  const struct job_entry *job = &ticket->job;
  const bool step =
      queue->position.open && (method_has(job->method, METHOD_MOVES) || ticket->summary.completes);
  const bool keeps_energy = job->method == METHOD_MD_ENERGY && job->key;
  const enum job_verdict verdict =
      queue->position.open ? check_trajectory(queue, ticket, step || keeps_energy, error)
                           : VERDICT_RUN;
  if (verdict != VERDICT_RUN || !(step || (job->key && !method_has(job->method, METHOD_IS_STEP))))
    return verdict;
  const bool fills_hole = missing_jobs_precede(&queue->check.missing, job->id) &&
                          missing_jobs_sent_again(queue, &queue->check.missing, job);
  const struct missing_jobs *input =
      invalid_fields_find_input(queue, ticket, fills_hole ? &queue->check.missing : NULL, field);
  if (!input)
    return VERDICT_RUN;
  error_set(error, STATUS_STATE,
            "the field \"%s\" is not as the jobs before this one should have left it (%s)", field,
            input->first.cause);
  return step ? VERDICT_DISCARD : VERDICT_REFUSE;
}

const char *trajectory_why_broken(struct queue *queue) {
  return queue->position.open && missing_jobs_precede(&queue->check.missing, next_job_id(queue))
             ? queue->check.missing.first.cause
             : "";
}
