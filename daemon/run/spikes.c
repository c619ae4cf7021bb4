#include "daemon/run/spikes.h"

#include "proto/rundir/history.h"
#include "proto/rundir/stored.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { FEWEST_RECORDS = 3, KEPT_LINKS = 8 };
static const double FORCE_FACTOR = 4, DH_FACTOR = 20, HARMLESS_DH = 10;

void spikes_add(struct spike_watch *watch, const struct json *record) {
  json_free(watch->records[watch->next]);
  watch->records[watch->next] = json_copy(record);
  watch->next = (watch->next + 1) % SPIKE_WINDOW;
}

void spikes_recall(struct spike_watch *watch, const struct run_dir *dir, int64_t history_bytes,
                   int trajectory) {
  struct json *records;
  history_records(run_dir_file(dir, LOG_FILES[LOG_HISTORY]).text, history_bytes,
                  trajectory - SPIKE_WINDOW + 1, trajectory, &records, &(struct error){""});
  for (const struct json *record = json_first(records); record; record = json_next(record))
    spikes_add(watch, record);
  json_free(records);
}

void spikes_free(struct spike_watch *watch) {
  for (int i = 0; i < SPIKE_WINDOW; i++)
    json_free(watch->records[i]);
}

static int compare_numbers(const void *a, const void *b) {
  const double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

double median_of(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare_numbers);
  return count > 0 ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

/* The largest force of a term, or |dH| if that is NULL. */
static double size_in(const struct json *record, const char *term) {
  return fabs(json_number(term ? json_get(json_get(json_get(record, "terms"), term), "l2_max")
                               : json_get(record, "dh")));
}

static const struct json *members_in(const struct json *record, const char *term) {
  return json_get(json_get(json_get(record, "terms"), term), "members");
}

/* With other Hasenbusch masses or members, a term or group of the same name is another one. */
static bool is_same_term(const struct json *a, const struct json *b, const char *term) {
  return json_equal(json_get(json_get(a, "settings"), "quarks"),
                    json_get(json_get(b, "settings"), "quarks")) &&
         (!members_in(a, term) || json_equal(members_in(a, term), members_in(b, term)));
}

static double usual_size(const struct spike_watch *watch, const struct json *record,
                         const char *term) {
  double sizes[SPIKE_WINDOW];
  size_t count = 0;
  for (int i = 0; i < SPIKE_WINDOW; i++)
    if (size_in(watch->records[i], term) > 0 &&
        (!term || is_same_term(watch->records[i], record, term)))
      sizes[count++] = size_in(watch->records[i], term);
  return count >= FEWEST_RECORDS ? median_of(sizes, count) : NAN;
}

bool spikes_judge(const struct spike_watch *watch, const struct json *record,
                  struct error *finding) {
  double worst = FORCE_FACTOR;
  for (const struct json *term = json_first(json_get(record, "terms")); term;
       term = json_next(term)) {
    const char *name = json_key(term);
    const double size = size_in(record, name), ratio = size / usual_size(watch, record, name);
    if (ratio > worst) {
      worst = ratio;
      error_set(finding, STATUS_OK, "the force of %s reached %.3g, %.3g times the usual", name,
                size, ratio);
    }
  }
  if (worst > FORCE_FACTOR)
    return true;
  const double dh = size_in(record, NULL), ratio = dh / usual_size(watch, record, NULL);
  error_set(finding, STATUS_OK, "|dH| is %.3g, %.3g times the usual", dh, ratio);
  return dh > HARMLESS_DH && ratio > DH_FACTOR;
}

struct path spike_links_name(int trajectory) {
  return path_of(SPIKES_DIR "/before.%d.nersc", trajectory);
}

struct pruning {
  struct path folder;
  int surplus;
};

static bool is_spike(const char *name) {
  return fnmatch("before.*.nersc", name, 0) == 0;
}

static void count_links(const char *name, void *context) {
  ((struct pruning *)context)->surplus += is_spike(name);
}

static void remove_surplus(const char *name, void *context) {
  struct pruning *pruning = context;
  if (is_spike(name) && pruning->surplus-- > 0)
    unlink(path_of("%s/%s", pruning->folder.text, name).text);
}

void spikes_prune(const struct run_dir *dir) {
  struct pruning pruning = {run_dir_file(dir, SPIKES_DIR), -KEPT_LINKS};
  disk_list(pruning.folder.text, count_links, &pruning);
  disk_list(pruning.folder.text, remove_surplus, &pruning);
}
