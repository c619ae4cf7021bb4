/* Jobs that did not run, and what that spoils for those sent after them: the fields that they
 * should have written, and the open trajectory. A call may be refused while earlier jobs still
 * wait, so each lapse notes its place in the queue. */
#include "daemon/queue_state.h"

#include <search.h>
#include <stdlib.h>

/* One or more of them, between the jobs `first` and `last`. The rest is of the first. */
struct lapse {
  char field[NAME_SIZE]; /* first, so that a name finds it */
  int64_t first, last;
  enum method method;
  bool present, final; /* if final, sending it again does not mend the trajectory */
  char key[MAX_KEY_BYTES + 1], cause[200];
};

enum { MAX_SPOILT_FIELDS = 4 * MAX_NAMED_FIELDS };

static void *spoilt; /* a tree of tsearch() */
static int spoilt_count;
static struct lapse flaw;

/* Of the last md.begin that was admitted in this process. */
static struct {
  int64_t id;
  bool has_blind_steps; /* with neither key nor number, so that a repeat is not known for one */
  int64_t repeated_id;  /* the last job before a repeat that such steps may follow, or 0 */
} begin;

static void add_lapse(struct lapse *lapse, enum method method, const char *key, int64_t id,
                      const char *cause) {
  if (!lapse->present || id < lapse->first) {
    lapse->first = id;
    lapse->method = method;
    snprintf(lapse->key, sizeof lapse->key, "%s", key ? key : "");
    snprintf(lapse->cause, sizeof lapse->cause, "%s: %.170s",
             method == METHOD_COUNT ? "a request" : METHODS[method].name, cause);
  }
  lapse->last = lapse->present && lapse->last > id ? lapse->last : id;
  lapse->present = true;
}

static void add_flaw(enum method method, const char *key, int64_t id, const char *cause,
                     bool final) {
  flaw.final = final || (flaw.present && flaw.final);
  add_lapse(&flaw, method, key, id, cause);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(a, b);
}

static struct lapse *find_spoilt(const char *name) {
  struct lapse **found = tfind(name, &spoilt, compare_names);
  return found ? *found : NULL;
}

static void spoil(const char *name, enum method method, const char *key, int64_t id,
                  const char *cause) {
  struct lapse *lapse = find_spoilt(name);
  if (!lapse && spoilt_count < MAX_SPOILT_FIELDS && (lapse = calloc(1, sizeof *lapse))) {
    snprintf(lapse->field, sizeof lapse->field, "%s", name);
    if (tsearch(lapse, &spoilt, compare_names)) {
      spoilt_count++;
    } else {
      free(lapse);
      lapse = NULL;
    }
  }
  if (lapse)
    add_lapse(lapse, method, key, id, cause);
  else
    add_flaw(method, key, id, cause, true);
}

static void restore(struct lapse *lapse) {
  tdelete(lapse, &spoilt, compare_names);
  spoilt_count--;
  free(lapse);
}

void lapses_free(void) {
  tdestroy(spoilt, free);
  spoilt = NULL;
}

void lapses_note_job(enum method method, const struct json *params, const char *key, int64_t id,
                     const char *cause) {
  const struct field_names written = fields_written(method, params);
  for (int i = 0; i < written.count && method != METHOD_FIELD_FREE; i++)
    if (field_check_writable(written.names[i], &(struct error){""}) == STATUS_OK)
      spoil(written.names[i], method, key, id, cause);
  /* The steps after a refused md.begin are another driver's. */
  const bool final =
      method == METHOD_MD_BEGIN || (method == METHOD_FORCE_COMPUTE && written.count == 0);
  if (final || method_moves(method))
    add_flaw(method, key, id, cause, final);
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

/* A number shows that no step is missing, but nothing shows that of a force. */
void lapses_note_unknown(const char *name, const struct intent *client, const char *cause) {
  const bool step = starts_with(name, "md.") || starts_with(name, "momentum.");
  if (step || starts_with(name, "force.") || (!name[0] && client->known && client->at.open))
    add_flaw(METHOD_COUNT, NULL, queue.ledger.last_id, cause, !step);
}

static bool is_blind(const struct ticket *ticket) {
  return method_moves(ticket->job.method) && !ticket->job.key && ticket->gist.step == 0;
}

void lapses_note_admission(const struct ticket *ticket) {
  if (ticket->job.method == METHOD_MD_BEGIN) {
    begin.id = ticket->job.id;
    begin.has_blind_steps = false;
  }
  begin.has_blind_steps |= is_blind(ticket);
}

void lapses_note_repeat(const struct job_entry *job, const struct json *params) {
  if (job->method == METHOD_MD_BEGIN && plan_end().open && !begin.repeated_id &&
      (job->id != begin.id || begin.has_blind_steps))
    begin.repeated_id = queue.ledger.last_id;
  /* The client takes its field to be there. Once new steps have come, the field is theirs. */
  if (job->id <= queue.inherited_id && !begin.id && job_has_ended(job))
    if (fields_written(job->method, params).count > 0)
      lapses_note_job(job->method, params, NULL, queue.ledger.last_id,
                      "its field was lost in a restart");
}

static bool is_sent_again(const struct lapse *lapse, const struct job_entry *job) {
  return job->id > lapse->last && job->method == lapse->method &&
         (job->key ? strcmp(job->key, lapse->key) == 0 : !lapse->key[0] && !queue.position.open);
}

static const struct lapse *spoilt_input(const struct job_entry *job, const struct json *params) {
  const struct field_names read = fields_read(job->method, params);
  for (int i = 0; i < read.count; i++) {
    const struct lapse *lapse = find_spoilt(read.names[i]);
    if (lapse && job->id > lapse->first && !is_sent_again(lapse, job))
      return lapse;
  }
  return NULL;
}

/* Outputs are as good as the inputs. */
static void note_written(const struct job_entry *job, const struct json *params) {
  const struct lapse *input = spoilt_input(job, params);
  const struct field_names written = fields_written(job->method, params);
  for (int i = 0; i < written.count; i++) {
    struct lapse *lapse = find_spoilt(written.names[i]);
    if (input)
      spoil(written.names[i], job->method, NULL, job->id, "an input of it was spoilt");
    else if (lapse && job->id > lapse->last)
      restore(lapse);
  }
}

static void note_step(const struct job_entry *job) {
  const bool begins = job->method == METHOD_MD_BEGIN;
  if (job->id > flaw.last && (begins || method_moves(job->method)))
    flaw.present = false;
  if (begins && job->id > begin.repeated_id)
    begin.repeated_id = 0;
}

void lapses_note_end(const struct ticket *ticket, const struct ending_report *report) {
  const struct job_entry *job = &ticket->job;
  const bool done = job->state == JOB_DONE;
  if (done)
    note_step(job);
  /* Whoever goes on from step 1 of an untouched trajectory gets the one that it asked for. */
  if (!done && job->method == METHOD_MD_BEGIN && queue.position.open && report->next_step == 1 &&
      (!job->pinned || job->meant_for.trajectory == position_completed(queue.position))) {
    add_flaw(job->method, job->key, job->id, job->message ? job->message : "", false);
    return;
  }
  const bool late_copy = ticket->gist.step != 0 && ticket->gist.step < report->next_step;
  if (done ? !spoilt || !ticket->gist.needs.writes : late_copy)
    return;
  struct json *params = job_entry_params(job);
  if (done)
    note_written(job, params);
  else
    lapses_note_job(job->method, params, job->key, job->id, job->message ? job->message : "");
  json_free(params);
}

static enum ruling check_trajectory(const struct ticket *ticket, bool step, struct error *error) {
  const struct job_entry *job = &ticket->job;
  if (is_blind(ticket) && begin.repeated_id && job->id > begin.repeated_id) {
    error_set(error, STATUS_STATE,
              "md.begin was repeated, and a step with neither key nor number may be a repeat too");
    return RULING_DISCARD;
  }
  if (!flaw.present || job->id <= flaw.first)
    return RULING_RUN;
  const bool mends = !flaw.final && (ticket->gist.step != 0 || is_sent_again(&flaw, job));
  const bool keeps_proposal = job->key && ticket->gist.needs.links &&
                              !method_is_step(job->method) &&
                              position_seen(job->method, queue.position).open;
  if (step ? mends : !keeps_proposal)
    return RULING_RUN;
  error_set(error, STATUS_STATE, "the open trajectory is broken by an earlier failure (%s)",
            flaw.cause);
  return step ? RULING_DISCARD : RULING_REFUSE;
}

enum ruling lapses_check(const struct ticket *ticket, char field[NAME_SIZE], struct error *error) {
  const struct job_entry *job = &ticket->job;
  const bool step =
      queue.position.open &&
      (method_moves(job->method) || (job->method == METHOD_MD_END && !ticket->gist.discards));
  const enum ruling ruling =
      queue.position.open ? check_trajectory(ticket, step, error) : RULING_RUN;
  if (ruling != RULING_RUN || !spoilt || !ticket->gist.needs.reads ||
      !(step || (job->key && !method_is_step(job->method))))
    return ruling;
  struct json *params = job_entry_params(job);
  const struct lapse *input = spoilt_input(job, params);
  json_free(params);
  if (!input)
    return RULING_RUN;
  memcpy(field, input->field, NAME_SIZE);
  error_set(error, STATUS_STATE,
            "the field \"%s\" lacks what an earlier job should have written (%s)", input->field,
            input->cause);
  return step ? RULING_DISCARD : RULING_REFUSE;
}

const char *lapses_flaw(void) {
  const struct ticket *next = TAILQ_FIRST(PENDING);
  const bool due = !next || next->job.id > flaw.first;
  return queue.position.open && flaw.present && due ? flaw.cause : "";
}
