/* Jobs that did not run, and what that spoils for those sent after them: the fields that they
 * should have written, and the open trajectory. A call may be refused while earlier jobs still
 * wait, so each lapse notes its place in the queue. */
#include "daemon/queue_state.h"

#include <search.h>
#include <stdlib.h>

struct lapse {
  int64_t id; /* it concerns the jobs after this one */
  enum method method;
  bool final; /* sending it again does not mend the trajectory */
  char key[MAX_KEY_BYTES + 1], cause[200];
};

/* Those of one field, or of the trajectory. Of a third and more only the last place is kept, which
 * can refuse a job too early but never too late. */
struct lapses {
  char field[NAME_SIZE]; /* first, so that a name finds it */
  int count;             /* up to 2 */
  struct lapse first, second;
  int64_t last_id;
};

enum { MAX_SPOILT_FIELDS = 4 * MAX_NAMED_FIELDS };

static void *spoilt; /* a tree of tsearch() */
static int spoilt_count;
static struct lapses flaw;

/* Of the last md.begin that was admitted in this process. */
static struct {
  int64_t id;
  bool has_blind_steps; /* with neither key nor number, so that a repeat is not known for one */
  int64_t repeated_id;  /* the last job before a repeat that such steps may follow, or 0 */
} begin;

static int64_t next_job_id(void) {
  return TAILQ_EMPTY(PENDING) ? queue.ledger.last_id + 1 : TAILQ_FIRST(PENDING)->job.id;
}

static void add_lapse(struct lapses *all, enum method method, const char *key, int64_t id,
                      const char *cause, bool final) {
  struct lapse lapse = {.id = id, .method = method, .final = final};
  snprintf(lapse.key, sizeof lapse.key, "%s", key ? key : "");
  snprintf(lapse.cause, sizeof lapse.cause, "%s: %.170s",
           method == METHOD_COUNT ? "a request" : METHODS[method].name, cause);
  /* Those that concern every job to come count as one. */
  if (all->count == 2 && all->last_id < next_job_id() && all->last_id < id) {
    all->first.final |= all->second.final;
    all->count = 1;
  }
  const bool later_final = all->count == 2 && all->second.final;
  if (all->count == 0 || id < all->first.id) {
    all->second = all->first;
    all->first = lapse;
  } else if (all->count == 1 || id < all->second.id) {
    all->second = lapse;
  } else {
    all->second.final |= final;
  }
  all->second.final |= later_final;
  all->last_id = all->count > 0 && all->last_id > id ? all->last_id : id;
  all->count += all->count < 2;
}

/* Drops those that job `id` has made up for. */
static void mend(struct lapses *all, int64_t id) {
  if (id > all->last_id) {
    all->count = 0;
  } else if (all->count == 2 && id > all->first.id) {
    all->first = all->second;
    all->count -= all->second.id == all->last_id;
  }
}

static bool concerns(const struct lapses *all, int64_t id) {
  return all->count > 0 && id > all->first.id;
}

static bool is_final(const struct lapses *all, int64_t id) {
  return all->first.final || (all->count == 2 && id > all->second.id && all->second.final);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(a, b);
}

static struct lapses *find_spoilt(const char *name) {
  struct lapses **found = tfind(name, &spoilt, compare_names);
  return found ? *found : NULL;
}

static void spoil(const char *name, enum method method, const char *key, int64_t id,
                  const char *cause) {
  struct lapses *lapse = find_spoilt(name);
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
    add_lapse(lapse, method, key, id, cause, false);
  else
    add_lapse(&flaw, method, key, id, cause, true);
}

static void restore(struct lapses *lapse, int64_t id) {
  mend(lapse, id);
  if (lapse->count > 0)
    return;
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
    add_lapse(&flaw, method, key, id, cause, final);
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

/* A number shows that no step is missing, but nothing shows that of a force. */
void lapses_note_unknown(const char *name, const struct intent *client, const char *cause) {
  const bool step = starts_with(name, "md.") || starts_with(name, "momentum.");
  if (step || starts_with(name, "force.") || (!name[0] && client->known && client->at.open))
    add_lapse(&flaw, METHOD_COUNT, NULL, queue.ledger.last_id, cause, !step);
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

static bool is_sent_again(const struct lapses *all, const struct job_entry *job) {
  const char *key = all->first.key;
  return job->id > all->last_id && job->method == all->first.method &&
         (job->key ? strcmp(job->key, key) == 0 : !key[0] && !queue.position.open);
}

static const struct lapses *spoilt_input(const struct job_entry *job, const struct json *params) {
  /* A step that fills its hole stood before the jobs that went with it. */
  const bool fills_hole = concerns(&flaw, job->id) && is_sent_again(&flaw, job);
  const struct field_names read = fields_read(job->method, params);
  for (int i = 0; i < read.count; i++) {
    const struct lapses *lapse = find_spoilt(read.names[i]);
    if (lapse && concerns(lapse, job->id) && !is_sent_again(lapse, job) &&
        !(fills_hole && lapse->first.id > flaw.first.id && lapse->last_id <= flaw.last_id))
      return lapse;
  }
  return NULL;
}

/* Outputs are as good as the inputs. */
static void note_written(const struct job_entry *job, const struct json *params) {
  const struct lapses *input = spoilt_input(job, params);
  const struct field_names written = fields_written(job->method, params);
  for (int i = 0; i < written.count; i++) {
    struct lapses *lapse = find_spoilt(written.names[i]);
    if (input)
      spoil(written.names[i], job->method, NULL, job->id, "an input of it was spoilt");
    else if (lapse)
      restore(lapse, job->id);
  }
}

static void note_step(const struct job_entry *job) {
  const bool begins = job->method == METHOD_MD_BEGIN;
  if (begins || method_moves(job->method))
    mend(&flaw, job->id);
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
    add_lapse(&flaw, job->method, job->key, job->id, job->message ? job->message : "", false);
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
  if (!concerns(&flaw, job->id))
    return RULING_RUN;
  const bool mends =
      !is_final(&flaw, job->id) && (ticket->gist.step != 0 || is_sent_again(&flaw, job));
  const bool keeps_proposal = job->key && ticket->gist.needs.links &&
                              !method_is_step(job->method) &&
                              position_seen(job->method, queue.position).open;
  if (step ? mends : !keeps_proposal)
    return RULING_RUN;
  error_set(error, STATUS_STATE, "the open trajectory is broken by an earlier failure (%s)",
            flaw.first.cause);
  return step ? RULING_DISCARD : RULING_REFUSE;
}

enum ruling lapses_check(const struct ticket *ticket, char field[NAME_SIZE], struct error *error) {
  const struct job_entry *job = &ticket->job;
  const bool step =
      queue.position.open &&
      (method_moves(job->method) || (job->method == METHOD_MD_END && !ticket->gist.discards));
  const bool keeps_energy = job->method == METHOD_MD_ENERGY && job->key;
  const enum ruling ruling =
      queue.position.open ? check_trajectory(ticket, step || keeps_energy, error) : RULING_RUN;
  if (ruling != RULING_RUN || !spoilt || !ticket->gist.needs.reads ||
      !(step || (job->key && !method_is_step(job->method))))
    return ruling;
  struct json *params = job_entry_params(job);
  const struct lapses *input = spoilt_input(job, params);
  json_free(params);
  if (!input)
    return RULING_RUN;
  memcpy(field, input->field, NAME_SIZE);
  error_set(error, STATUS_STATE,
            "the field \"%s\" lacks what an earlier job should have written (%s)", input->field,
            input->first.cause);
  return step ? RULING_DISCARD : RULING_REFUSE;
}

const char *lapses_flaw(void) {
  return queue.position.open && concerns(&flaw, next_job_id()) ? flaw.first.cause : "";
}
