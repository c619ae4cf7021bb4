#include "daemon/queue/state.h"

#include <search.h>
#include <stdlib.h>

struct field_state {
  char name[NAME_SIZE]; /* first, so that a name finds it */
  struct missing_jobs missing;
  bool only_lost;     /* every missing job did run, but before a restart */
  int64_t updated_id; /* the first keyed job that changed it in place, or 0 */
};

enum { MAX_FIELD_STATES = 4 * MAX_NAMED_FIELDS };

static int compare_names(const void *a, const void *b) {
  return strcmp(a, b);
}

static struct field_state *find_state(struct queue *queue, const char *name) {
  struct field_state **found = tfind(name, &queue->fields.tree, compare_names);
  return found ? *found : NULL;
}

/* Finds or adds a field's state. Gives NULL if there is no room, or if no job can write that
 * name. */
static struct field_state *make_state(struct queue *queue, const char *name) {
  struct field_state *state = find_state(queue, name);
  if (state || queue->fields.count == MAX_FIELD_STATES || !field_name_is_writable(name) ||
      !(state = calloc(1, sizeof *state)))
    return state;
  snprintf(state->name, sizeof state->name, "%s", name);
  if (!tsearch(state, &queue->fields.tree, compare_names)) {
    free(state);
    return NULL;
  }
  queue->fields.count++;
  return state;
}

static void drop_if_clean(struct queue *queue, struct field_state *state) {
  if (state->missing.count > 0 || state->updated_id)
    return;
  tdelete(state, &queue->fields.tree, compare_names);
  queue->fields.count--;
  free(state);
}

static bool is_among(const char *name, struct name_list list) {
  FOR_EACH_NAME(other, list) {
    if (strcmp(name, other) == 0)
      return true;
  }
  return false;
}

bool invalid_fields_add(struct queue *queue, enum method method, const struct job_summary *summary,
                        const char *key, int64_t id, const char *cause, bool lost) {
  if (method == METHOD_FIELD_FREE)
    return true;
  bool noted = true;
  FOR_EACH_NAME(name, summary->written) {
    struct field_state *state = make_state(queue, name);
    noted &= state != NULL;
    if (!state)
      continue;
    state->only_lost = lost && (state->missing.count == 0 || state->only_lost);
    missing_jobs_add(queue, &state->missing, method, key, id, cause, lost);
  }
  return noted;
}

void invalid_fields_note_repeat(struct queue *queue, const struct job_entry *job,
                                const struct job_summary *summary) {
  if (job->id <= queue->inherited_id && job_has_ended(job)) {
    invalid_fields_add(queue, job->method, summary, NULL, queue->ledger.last_id,
                       "its field was lost in a restart", true);
    return;
  }
  if (job->id < queue->fields.remade_id || job->durable_at == NEVER_DURABLE)
    return;
  FOR_EACH_NAME(name, summary->written) {
    struct field_state *state = find_state(queue, name);
    if (state && state->only_lost && !is_among(name, summary->read)) {
      state->missing.count = 0;
      drop_if_clean(queue, state);
    }
  }
}

bool invalid_fields_were_lost(struct queue *queue, enum method method,
                              const struct job_summary *summary) {
  const struct name_list used = method == METHOD_FIELD_FREE ? summary->written : summary->read;
  FOR_EACH_NAME(name, used) {
    const struct field_state *state = find_state(queue, name);
    if (state && state->missing.count > 0 && state->only_lost)
      return true;
  }
  return false;
}

/* Losing a trajectory releases the keys of its updates, but does not undo them. */
static void check_second_update(struct queue *queue, const struct ticket *ticket,
                                struct field_state *state) {
  const struct job_entry *job = &ticket->job;
  if (state->updated_id && state->updated_id <= ticket->done_before_id &&
      is_among(state->name, ticket->summary.written))
    missing_jobs_add(queue, &state->missing, job->method, NULL, job->id - 1,
                     "it has been applied once, in a trajectory that was discarded", true);
}

const struct missing_jobs *invalid_fields_find_input(struct queue *queue,
                                                     const struct ticket *ticket,
                                                     const struct missing_jobs *hole,
                                                     char name[NAME_SIZE]) {
  const struct job_entry *job = &ticket->job;
  FOR_EACH_NAME(input, ticket->summary.read) {
    struct field_state *state = find_state(queue, input);
    if (!state)
      continue;
    check_second_update(queue, ticket, state);
    const struct missing_jobs *all = &state->missing;
    /* A step that fills a hole stood before the writers that went with it. */
    if (!missing_jobs_precede(all, job->id) || missing_jobs_sent_again(queue, all, job) ||
        (hole && all->first.id > hole->first.id && all->last_id <= hole->last_id))
      continue;
    memcpy(name, state->name, NAME_SIZE);
    return all;
  }
  return NULL;
}

static bool note_written(struct queue *queue, const struct job_entry *job,
                         const struct job_summary *summary) {
  bool noted = true;
  FOR_EACH_NAME(name, summary->written) {
    const bool in_place = is_among(name, summary->read), updates = in_place && job->key;
    struct field_state *state = updates ? make_state(queue, name) : find_state(queue, name);
    noted &= state || !updates;
    if (!state)
      continue;
    if (!in_place || (updates && !state->updated_id))
      state->updated_id = updates ? job->id : 0;
    missing_jobs_make_up(&state->missing, job->id);
    drop_if_clean(queue, state);
  }
  return noted;
}

bool invalid_fields_note_done(struct queue *queue, const struct ticket *ticket) {
  const struct job_entry *job = &ticket->job;
  if (job->key && job->durable_at == NEVER_DURABLE)
    queue->fields.remade_id = job->id;
  if (!ticket->summary.needs.writes)
    return true;
  if (invalid_fields_find_input(queue, ticket, NULL, (char[NAME_SIZE]){0}))
    return invalid_fields_add(queue, job->method, &ticket->summary, NULL, job->id,
                              "an input of it was spoilt", false);
  return note_written(queue, job, &ticket->summary);
}
