/* What keeps an open trajectory from its accept step: a missing step, a spoilt field, or the steps
 * of a second driver. */
#include "daemon/queue/state.h"
#include "base/suggest.h"

static struct lapses flaw;

/* The last md.begin that was admitted in this process, and what has followed it. */
static struct {
  int64_t id;
  bool has_blind_steps; /* with neither key nor number, so that a repeat is not known for one */
  int64_t repeated_id;  /* the last job before a repeat that such steps may follow, or 0 */
} begin;

/* The jobs that came while another trajectory was being sent again; `after` is 0 for none. */
static struct { int64_t after, last; } foreign;

/* The last md.begin and the last moving step that have run. */
static int64_t begun_id, moved_id;

static bool makes_force(enum method method) {
  return method == METHOD_FORCE_COMPUTE || method == METHOD_FORCE_APPLY_U;
}

void broken_note_job(enum method method, const struct json *params, const char *key, int64_t id,
                     const char *cause) {
  const bool noted = spoilt_fields_add(method, params, key, id, cause);
  /* The steps after a refused md.begin are another driver's. */
  const bool final = method == METHOD_MD_BEGIN ||
                     (makes_force(method) && (!noted || fields_written(method, params).count == 0));
  if (final || method_moves(method))
    lapses_add(&flaw, method, key, id, cause, final);
}

/* A number shows that no step is missing, but nothing shows that of a force. */
void broken_note_unknown(const char *name, const char *cause) {
  struct suggestion suggestion = {.word = name};
  for (int i = 0; i < METHOD_COUNT; i++)
    suggest_offer(&suggestion, METHODS[i].name);
  enum method meant;
  method_find(suggestion.nearest, &meant, &(struct error){""});
  const bool near = 2 * suggestion.distance <= strlen(suggestion.nearest);
  if (near && (method_moves(meant) || makes_force(meant) || meant == METHOD_MD_BEGIN))
    lapses_add(&flaw, METHOD_COUNT, NULL, queue.ledger.last_id, cause, !method_moves(meant));
}

void broken_note_unread(const char *text, size_t length, const struct intent *client,
                        const char *cause) {
  bool of_driver = client->known && client->at.open;
  for (enum method method = 0; method < METHOD_COUNT && !of_driver; method++)
    of_driver = (method_is_step(method) || makes_force(method)) &&
                memmem(text, length, METHODS[method].name, strlen(METHODS[method].name));
  if (of_driver)
    lapses_add(&flaw, METHOD_COUNT, NULL, queue.ledger.last_id, cause, true);
}

static bool is_blind(const struct ticket *ticket) {
  return method_moves(ticket->job.method) && !ticket->job.key && ticket->gist.step == 0;
}

void broken_note_admission(const struct ticket *ticket) {
  if (ticket->job.method == METHOD_MD_BEGIN) {
    begin.id = ticket->job.id;
    begin.has_blind_steps = false;
  }
  begin.has_blind_steps |= is_blind(ticket);
}

void broken_note_repeat(const struct job_entry *job) {
  const int64_t now = queue.ledger.last_id;
  if (!plan_end().open || !(job->method == METHOD_MD_BEGIN || method_moves(job->method)))
    return;
  if (job->id < begin.id) {
    foreign.after = foreign.after ? foreign.after : now;
    foreign.last = INT64_MAX;
  } else if (job->method == METHOD_MD_BEGIN) {
    foreign.last = foreign.last < now ? foreign.last : now;
    if (begin.has_blind_steps && !begin.repeated_id)
      begin.repeated_id = now;
  }
}

static void note_step(const struct job_entry *job) {
  const bool begins = job->method == METHOD_MD_BEGIN;
  if (!begins && !method_moves(job->method))
    return;
  lapses_mend(&flaw, job->id);
  *(begins ? &begun_id : &moved_id) = job->id;
  if (begins && job->id > begin.repeated_id)
    begin.repeated_id = 0;
  if (begins && job->id > foreign.after)
    foreign.after = 0;
}

/* Whoever goes on from step 1 of an untouched trajectory gets the one that it asked for. */
static bool is_harmless_begin(const struct job_entry *job, int next_step) {
  return job->method == METHOD_MD_BEGIN && queue.position.open && next_step == 1 &&
         (!job->pinned || job->meant_for.trajectory == position_completed(queue.position));
}

void broken_note_end(const struct ticket *ticket, int next_step) {
  const struct job_entry *job = &ticket->job;
  const char *cause = job->message ? job->message : "";
  const bool late_copy = ticket->gist.step != 0 && ticket->gist.step < next_step;
  if (job->state == JOB_DONE) {
    note_step(job);
    if (!spoilt_fields_note_done(ticket))
      lapses_add(&flaw, job->method, NULL, job->id, "too many fields are spoilt", true);
  } else if (is_harmless_begin(job, next_step)) {
    lapses_add(&flaw, job->method, job->key, job->id, cause, false);
  } else if (!late_copy) {
    struct json *params = job_entry_params(job);
    broken_note_job(job->method, params, job->key, job->id, cause);
    json_free(params);
  }
}

static enum ruling check_trajectory(const struct ticket *ticket, bool step, struct error *error) {
  const struct job_entry *job = &ticket->job;
  if (is_blind(ticket) && begin.repeated_id && job->id > begin.repeated_id) {
    error_set(error, STATUS_STATE,
              "md.begin was repeated, and a step with neither key nor number may be a repeat too");
    return RULING_DISCARD;
  }
  if (step && !job->key && foreign.after && job->id > foreign.after && job->id <= foreign.last) {
    error_set(
        error, STATUS_STATE,
        "steps of another trajectory were repeated, and one without a key may belong to them");
    return RULING_DISCARD;
  }
  if (ticket->missed_id > begun_id && moved_id > ticket->missed_id) {
    error_set(error, STATUS_STATE, "the open trajectory has moved on since this job first failed");
    return RULING_REFUSE;
  }
  if (!lapses_concern(&flaw, job->id))
    return RULING_RUN;
  const bool mends = !lapses_are_final(&flaw, job->id) &&
                     (ticket->gist.step != 0 || lapses_sent_again(&flaw, job));
  const bool keeps_proposal = job->key && ticket->gist.needs.links &&
                              !method_is_step(job->method) &&
                              position_seen(job->method, queue.position).open;
  if (step ? mends : !keeps_proposal)
    return RULING_RUN;
  error_set(error, STATUS_STATE, "the open trajectory is broken by an earlier failure (%s)",
            flaw.first.cause);
  return step ? RULING_DISCARD : RULING_REFUSE;
}

enum ruling broken_check(const struct ticket *ticket, char field[NAME_SIZE], struct error *error) {
  const struct job_entry *job = &ticket->job;
  const bool step = queue.position.open && (method_moves(job->method) || ticket->gist.completes);
  const bool keeps_energy = job->method == METHOD_MD_ENERGY && job->key;
  const enum ruling ruling =
      queue.position.open ? check_trajectory(ticket, step || keeps_energy, error) : RULING_RUN;
  if (ruling != RULING_RUN || !(step || (job->key && !method_is_step(job->method))))
    return ruling;
  const bool fills_hole = lapses_concern(&flaw, job->id) && lapses_sent_again(&flaw, job);
  const struct lapses *input = spoilt_input(ticket, fills_hole ? &flaw : NULL, field);
  if (!input)
    return RULING_RUN;
  error_set(error, STATUS_STATE,
            "the field \"%s\" is not as the jobs before this one should have left it (%s)", field,
            input->first.cause);
  return step ? RULING_DISCARD : RULING_REFUSE;
}

const char *broken_cause(void) {
  return queue.position.open && lapses_concern(&flaw, next_job_id()) ? flaw.first.cause : "";
}
