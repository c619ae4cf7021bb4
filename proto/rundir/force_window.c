/* Sums the force statistics of the latest trajectories from their records in the history. */
#include "proto/ensemble/ensemble_file.h"
#include "proto/json/limits.h"
#include "proto/rundir/history.h"

#include <math.h>
#include <stdlib.h>

struct window {
  struct json *settings; /* the settings that are in force now */
  size_t bytes;
  int from, to, trajectories;
  int own_count, count;
  struct force_info own[MAX_OWN_FORCES];
  struct force_stats forces[MAX_FORCES];
};

/* A record that lacks a number makes the statistic NaN. */
static void add_norm(struct norm_stats *stats, const struct json *term, const char *mean,
                     const char *max) {
  const double largest = json_number(json_get(term, max));
  stats->sum += json_number(json_get(term, mean)) * json_number(json_get(term, "count"));
  stats->max = isnan(stats->max) || largest < stats->max ? stats->max : largest;
}

/* Finds or adds the statistics of a force. Returns NULL if there are too many forces. */
static struct force_stats *stats_of(struct window *window, const char *name) {
  for (int i = 0; i < window->count; i++)
    if (strcmp(window->forces[i].name, name) == 0)
      return &window->forces[i];
  if (window->count == MAX_FORCES)
    return NULL;
  snprintf(window->forces[window->count].name, TERM_NAME_SIZE, "%s", name);
  return &window->forces[window->count++];
}

static void add_term(struct force_stats *stats, const struct json *term) {
  if (!stats || !(json_number(json_get(term, "count")) >= 0))
    return;
  stats->count += (int64_t)json_number(json_get(term, "count"));
  stats->iterations += (int64_t)fmax(json_number(json_get(term, "iterations")), 0);
  stats->seconds += json_number(json_get(term, "seconds"));
  add_norm(&stats->l1, term, "l1_mean", "l1_max");
  add_norm(&stats->l2, term, "l2_mean", "l2_max");
  add_norm(&stats->rms, term, "rms_mean", "rms_max");
}

static bool same_masses(const struct json *a, const struct json *b) {
  return json_equal(json_get(a, "hasenbusch"), json_get(b, "hasenbusch"));
}

/* With other Hasenbusch masses or members, a name stands for another force. */
static bool has_present_forces(const struct window *window, const struct json *record) {
  const struct json *settings = json_get(record, "settings");
  const struct json *then = json_first(json_get(settings, "quarks"));
  bool same = same_masses(json_get(window->settings, "dsdr"), json_get(settings, "dsdr"));
  for (const struct json *now = json_first(json_get(window->settings, "quarks")); now;
       now = json_next(now), then = json_next(then))
    same = same && same_masses(now, then);
  for (int i = 0; i < window->own_count && same; i++) {
    const struct json *term = json_get(json_get(record, "terms"), window->own[i].name);
    uint64_t members = 0;
    EACH_JSON (name, json_get(term, "members"))
      for (int k = 0; k < window->own_count && k < MAX_TERMS; k++)
        members |= (uint64_t)(strcmp(window->own[k].name, json_string(name)) == 0) << k;
    same = term && (!members || members == window->own[i].terms);
  }
  return same;
}

static enum status add_record(const struct json *record, size_t length, void *context,
                              struct error *error) {
  struct window *window = context;
  window->bytes += length;
  if (window->bytes > MAX_FORCE_WINDOW_BYTES)
    return error_set(error, STATUS_INPUT, "those records exceed %d bytes; give a smaller \"last\"",
                     MAX_FORCE_WINDOW_BYTES);
  if (!has_present_forces(window, record))
    return STATUS_OK;
  window->to = json_int(json_get(record, "trajectory"));
  if (window->trajectories++ == 0)
    window->from = window->to;
  EACH_JSON (term, json_get(record, "terms"))
    add_term(stats_of(window, json_key(term)), term);
  return STATUS_OK;
}

static struct json *describe(const struct window *window) {
  struct json *result = json_object(), *by_name = json_put(result, "terms", json_object());
  for (int i = 0; i < window->count; i++)
    result_put_force_stats(json_put(by_name, window->forces[i].name, json_object()),
                           &window->forces[i]);
  json_put_number(result, "from", window->trajectories ? (double)window->from : NAN);
  json_put_number(result, "to", window->trajectories ? (double)window->to : NAN);
  json_put_integer(result, "trajectories", window->trajectories);
  return result;
}

enum status force_window(const char *path, const struct snapshot *snapshot, int last,
                         struct json **result, struct error *error) {
  struct window *window = calloc(1, sizeof *window);
  if (!window)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  window->settings = ensemble_settings(&snapshot->ensemble);
  window->own_count = ensemble_forces(&snapshot->ensemble, window->own);
  for (int i = 0; i < window->own_count; i++)
    stats_of(window, window->own[i].name);
  const int latest = snapshot->summary.trajectory;
  const enum status status = snapshot->history_bytes == 0
                                 ? STATUS_OK
                                 : history_walk(path, snapshot->history_bytes, latest - last + 1,
                                                add_record, window, error);
  if (status == STATUS_OK)
    *result = describe(window);
  json_free(window->settings);
  free(window);
  return status;
}
