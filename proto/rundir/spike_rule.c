#include "proto/rundir/spike_rule.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_RECORDS = 3 };
static const double FORCE_FACTOR = 4, DH_FACTOR = 20, HARMLESS_DH = 10;

void spikes_add(struct spike_watch *watch, const struct json *record) {
  json_free(watch->records[watch->next]);
  watch->records[watch->next] = json_copy(record);
  watch->next = (watch->next + 1) % SPIKE_WINDOW;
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

/* Returns the largest force of `term`, or |dH| if `term` is NULL. */
static double size_in(const struct json *record, const char *term) {
  return fabs(json_number(term ? json_get(json_get(json_get(record, "terms"), term), "l2_max")
                               : json_get(record, "dh")));
}

static const struct json *members_in(const struct json *record, const char *term) {
  return json_get(json_get(json_get(record, "terms"), term), "members");
}

static bool same_setting(const struct json *a, const struct json *b, const char *key) {
  return json_equal(json_get(json_get(a, "settings"), key), json_get(json_get(b, "settings"), key));
}

/* With other Hasenbusch masses or members, the same name stands for another force. */
static bool is_same_term(const struct json *a, const struct json *b, const char *term) {
  return same_setting(a, b, "quarks") && same_setting(a, b, "dsdr") &&
         (!members_in(a, term) || json_equal(members_in(a, term), members_in(b, term)));
}

/* Returns the size in `record` over its median in the watch, if that may exceed `factor`. */
static double ratio_to_median(const struct spike_watch *watch, const struct json *record,
                              const char *term, double factor) {
  const int first = json_int(json_get(record, "trajectory")) - SPIKE_WINDOW;
  const double size = size_in(record, term);
  double sizes[SPIKE_WINDOW], least = INFINITY;
  for (int i = 0; i < SPIKE_WINDOW; i++) {
    sizes[i] = size_in(watch->records[i], term);
    least = fmin(least, sizes[i]);
  }
  /* Most records end here, which saves comparing their settings. */
  if (!(size / least > factor))
    return 0;
  size_t count = 0;
  for (int i = 0; i < SPIKE_WINDOW; i++)
    if (sizes[i] > 0 && json_int(json_get(watch->records[i], "trajectory")) >= first &&
        (!term || is_same_term(watch->records[i], record, term)))
      sizes[count++] = sizes[i];
  return count >= FEWEST_RECORDS ? size / median_of(sizes, count) : 0;
}

bool spikes_find(const struct spike_watch *watch, const struct json *record, struct spike *spike) {
  *spike = (struct spike){.ratio = FORCE_FACTOR};
  EACH_JSON (term, json_get(record, "terms")) {
    const char *name = json_key(term);
    const double ratio = ratio_to_median(watch, record, name, FORCE_FACTOR);
    if (ratio > spike->ratio)
      *spike = (struct spike){.term = name, .size = size_in(record, name), .ratio = ratio};
  }
  if (spike->term)
    return true;
  spike->size = size_in(record, NULL);
  spike->ratio = ratio_to_median(watch, record, NULL, DH_FACTOR);
  return spike->size > HARMLESS_DH && spike->ratio > DH_FACTOR;
}
