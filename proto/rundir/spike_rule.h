/* The rule for a spike: a trajectory whose largest force, or else whose |dH|, is far above the
 * median of the trajectories just before it. The rule reads only records of the history, so the
 * daemon and `hmcctl spikes` find the same spikes. */
#pragma once

#include "proto/json/json.h"

enum { SPIKE_WINDOW = 16 };

/* Holds whole copies of the latest records, which the daemon also reads for their times. A
 * zero-initialised watch is empty. */
struct spike_watch {
  struct json *records[SPIKE_WINDOW];
  int next;
};

void spikes_add(struct spike_watch *watch, const struct json *record);
void spikes_free(struct spike_watch *watch);

struct spike {
  const char *term;   /* points into the record; NULL for a spike of dH */
  double size, ratio; /* the ratio is the size over the median */
};

/* Says whether `record`, which follows those in the watch, is a spike, and describes the worst. */
bool spikes_find(const struct spike_watch *watch, const struct json *record, struct spike *spike);

/* Sorts the values and returns their median, or NaN if there are none. */
double median_of(double *values, size_t count);
