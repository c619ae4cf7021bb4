/* The named fields that lack what a job should have written, or would get it twice, until they are
 * written afresh. */
#include "daemon/queue/state.h"

#include <search.h>
#include <stdlib.h>

struct field_state {
  char name[NAME_SIZE]; /* first, so that a name finds it */
  struct lapses lapses;
  bool only_lost;     /* all are jobs that ran before a restart */
  int64_t updated_id; /* the first keyed job that changed it in place, or 0 */
};

enum { MAX_FIELD_STATES = 4 * MAX_NAMED_FIELDS };

static void *states; /* a tree of tsearch() */
static int state_count;
static int64_t remade_id; /* the last keyed job that may have run before the restart too */

static int compare_names(const void *a, const void *b) {
  return strcmp(a, b);
}

static struct field_state *find_state(const char *name) {
  struct field_state **found = tfind(name, &states, compare_names);
  return found ? *found : NULL;
}

/* NULL if there is no room, or if no job can write a field of that name. */
static struct field_state *make_state(const char *name) {
  struct field_state *state = find_state(name);
  if (state || state_count == MAX_FIELD_STATES || !field_name_is_writable(name) ||
      !(state = calloc(1, sizeof *state)))
    return state;
  snprintf(state->name, sizeof state->name, "%s", name);
  if (!tsearch(state, &states, compare_names)) {
    free(state);
    return NULL;
  }
  state_count++;
  return state;
}

static void drop_if_clean(struct field_state *state) {
  if (state->lapses.count > 0 || state->updated_id)
    return;
  tdelete(state, &states, compare_names);
  state_count--;
  free(state);
}

void spoilt_fields_free(void) {
  tdestroy(states, free);
  states = NULL;
}

static bool is_among(const char *name, const struct field_names *names) {
  for (int i = 0; i < names->count; i++)
    if (strcmp(name, names->names[i]) == 0)
      return true;
  return false;
}

static bool spoil_outputs(enum method method, const struct json *params, const char *key,
                          int64_t id, const char *cause, bool lost) {
  const struct field_names written = fields_written(method, params);
  bool noted = true;
  for (int i = 0; i < written.count && method != METHOD_FIELD_FREE; i++) {
    struct field_state *state = make_state(written.names[i]);
    noted &= state != NULL;
    if (!state)
      continue;
    state->only_lost = lost && (state->lapses.count == 0 || state->only_lost);
    lapses_add(&state->lapses, method, key, id, cause, lost);
  }
  return noted;
}

bool spoilt_fields_add(enum method method, const struct json *params, const char *key, int64_t id,
                       const char *cause) {
  return spoil_outputs(method, params, key, id, cause, false);
}

/* The client takes the field to be as that job left it. */
void spoilt_fields_note_repeat(const struct job_entry *job, const struct json *params) {
  if (job->id <= queue.inherited_id && job_has_ended(job)) {
    spoil_outputs(job->method, params, NULL, queue.ledger.last_id,
                  "its field was lost in a restart", true);
    return;
  }
  const struct field_names read = fields_read(job->method, params),
                           written = fields_written(job->method, params);
  for (int i = 0; i < written.count && job->id >= remade_id; i++) {
    struct field_state *state = find_state(written.names[i]);
    if (state && state->only_lost && !is_among(state->name, &read) &&
        job->stands_on != BEYOND_CHECKPOINTS) {
      state->lapses.count = 0;
      drop_if_clean(state);
    }
  }
}

bool spoilt_fields_were_lost(enum method method, const struct json *params) {
  const struct field_names names =
      (method == METHOD_FIELD_FREE ? fields_written : fields_read)(method, params);
  for (int i = 0; i < names.count; i++) {
    const struct field_state *state = find_state(names.names[i]);
    if (state && state->lapses.count > 0 && state->only_lost)
      return true;
  }
  return false;
}

/* Losing a trajectory releases the keys of its updates, but does not undo them. */
static void check_second_update(const struct ticket *ticket, struct field_state *state,
                                const struct json *params) {
  const struct job_entry *job = &ticket->job;
  if (!state->updated_id || state->updated_id > ticket->done_before_id)
    return;
  const struct field_names written = fields_written(job->method, params);
  if (is_among(state->name, &written))
    lapses_add(&state->lapses, job->method, NULL, job->id - 1,
               "it has been applied once, in a trajectory that was discarded", true);
}

const struct lapses *spoilt_input(const struct ticket *ticket, const struct lapses *hole,
                                  char name[NAME_SIZE]) {
  if (!states || !ticket->gist.needs.reads)
    return NULL;
  const struct job_entry *job = &ticket->job;
  struct json *params = job_entry_params(job);
  const struct field_names read = fields_read(job->method, params);
  const struct lapses *found = NULL;
  for (int i = 0; i < read.count && !found; i++) {
    struct field_state *state = find_state(read.names[i]);
    if (!state)
      continue;
    check_second_update(ticket, state, params);
    const struct lapses *all = &state->lapses;
    /* A step that fills a hole stood before the writers that went with it. */
    if (!lapses_concern(all, job->id) || lapses_sent_again(all, job) ||
        (hole && all->first.id > hole->first.id && all->last_id <= hole->last_id))
      continue;
    found = all;
    memcpy(name, state->name, NAME_SIZE);
  }
  json_free(params);
  return found;
}

static bool note_written(const struct job_entry *job, const struct json *params) {
  const struct field_names read = fields_read(job->method, params),
                           written = fields_written(job->method, params);
  bool noted = true;
  for (int i = 0; i < written.count; i++) {
    const bool in_place = is_among(written.names[i], &read), updates = in_place && job->key;
    struct field_state *state = (updates ? make_state : find_state)(written.names[i]);
    noted &= state || !updates;
    if (!state)
      continue;
    if (!in_place || (updates && !state->updated_id))
      state->updated_id = updates ? job->id : 0;
    lapses_mend(&state->lapses, job->id);
    drop_if_clean(state);
  }
  return noted;
}

/* Outputs are as good as the inputs. */
bool spoilt_fields_note_done(const struct ticket *ticket) {
  const struct job_entry *job = &ticket->job;
  if (job->key && job->stands_on == BEYOND_CHECKPOINTS)
    remade_id = job->id;
  if (!ticket->gist.needs.writes || !(states || (job->key && ticket->gist.needs.reads)))
    return true;
  struct json *params = job_entry_params(job);
  const bool noted =
      spoilt_input(ticket, NULL, (char[NAME_SIZE]){0})
          ? spoilt_fields_add(job->method, params, NULL, job->id, "an input of it was spoilt")
          : note_written(job, params);
  json_free(params);
  return noted;
}
