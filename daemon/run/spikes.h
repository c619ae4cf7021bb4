/* Tells a trajectory that stands out from those before it. Rank 0 only. */
#ifndef HMCD_DAEMON_RUN_SPIKES_H
#define HMCD_DAEMON_RUN_SPIKES_H

#include "daemon/run/run_dir.h"

enum { SPIKE_WINDOW = 16 };

/* Zero-initialised it is empty. */
struct spike_watch {
  struct json *records[SPIKE_WINDOW];
  int next;
};

/* Fills it from the history, so that a restart changes no verdict. */
void spikes_recall(struct spike_watch *watch, const struct run_dir *dir, int64_t history_bytes,
                   int trajectory);
void spikes_add(struct spike_watch *watch, const struct json *record);
void spikes_free(struct spike_watch *watch);

/* If `record` is a spike, `finding` says how. */
bool spikes_judge(const struct spike_watch *watch, const struct json *record,
                  struct error *finding);

/* Within the run directory. On any rank. */
struct path spike_links_name(int trajectory);

/* Removes all but the latest links. */
void spikes_prune(const struct run_dir *dir);

/* Sorts them. NaN if there are none. */
double median_of(double *values, size_t count);

#endif
