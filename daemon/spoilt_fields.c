/* The named fields that lack what a job should have written, until they are written again. */
#include "daemon/queue_state.h"

#include <search.h>
#include <stdlib.h>

enum { MAX_SPOILT_FIELDS = 4 * MAX_NAMED_FIELDS };

static void *spoilt; /* a tree of tsearch() */
static int spoilt_count;

static int compare_names(const void *a, const void *b) {
  return strcmp(a, b);
}

static struct lapses *find_spoilt(const char *name) {
  struct lapses **found = tfind(name, &spoilt, compare_names);
  return found ? *found : NULL;
}

static bool spoil(const char *name, enum method method, const char *key, int64_t id,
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
    lapses_add(lapse, method, key, id, cause, false);
  return lapse != NULL;
}

static void restore(struct lapses *lapse, int64_t id) {
  lapses_mend(lapse, id);
  if (lapse->count > 0)
    return;
  tdelete(lapse, &spoilt, compare_names);
  spoilt_count--;
  free(lapse);
}

void spoilt_fields_free(void) {
  tdestroy(spoilt, free);
  spoilt = NULL;
}

bool spoilt_fields_add(enum method method, const struct json *params, const char *key, int64_t id,
                       const char *cause) {
  const struct field_names written = fields_written(method, params);
  bool noted = true;
  for (int i = 0; i < written.count && method != METHOD_FIELD_FREE; i++)
    if (field_check_writable(written.names[i], &(struct error){""}) == STATUS_OK)
      noted &= spoil(written.names[i], method, key, id, cause);
  return noted;
}

const struct lapses *spoilt_input(const struct ticket *ticket, const struct lapses *hole) {
  if (!spoilt || !ticket->gist.needs.reads)
    return NULL;
  const struct job_entry *job = &ticket->job;
  struct json *params = job_entry_params(job);
  const struct field_names read = fields_read(job->method, params);
  const struct lapses *found = NULL;
  for (int i = 0; i < read.count && !found; i++) {
    const struct lapses *lapse = find_spoilt(read.names[i]);
    /* A step that fills a hole stood before the writers that went with it. */
    if (lapse && lapses_concern(lapse, job->id) && !lapses_sent_again(lapse, job) &&
        !(hole && lapse->first.id > hole->first.id && lapse->last_id <= hole->last_id))
      found = lapse;
  }
  json_free(params);
  return found;
}

/* Outputs are as good as the inputs. */
bool spoilt_fields_note_done(const struct ticket *ticket) {
  if (!spoilt || !ticket->gist.needs.writes)
    return true;
  const struct job_entry *job = &ticket->job;
  struct json *params = job_entry_params(job);
  const bool bad = spoilt_input(ticket, NULL) != NULL;
  const bool noted =
      !bad || spoilt_fields_add(job->method, params, NULL, job->id, "an input of it was spoilt");
  const struct field_names written = fields_written(job->method, params);
  for (int i = 0; i < written.count && !bad; i++) {
    struct lapses *lapse = find_spoilt(written.names[i]);
    if (lapse)
      restore(lapse, job->id);
  }
  json_free(params);
  return noted;
}
