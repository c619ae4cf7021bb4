/* Watches a run for spikes, and keeps the links from which the latest of them started. Only rank 0
 * calls these functions, except spike_links_name(). */
#pragma once

#include "daemon/run/run_dir.h"
#include "proto/rundir/spike_rule.h"

/* Fills the watch from the history, so that a restart changes no verdict. */
void spikes_recall(struct spike_watch *watch, const struct run_dir *dir, int64_t history_bytes,
                   int trajectory);

/* Says whether `record` is a spike, and if so describes it in `finding` for the log. */
bool spikes_judge(const struct spike_watch *watch, const struct json *record,
                  struct error *finding);

/* Names the file for a spike's starting links, relative to the run directory. */
struct path spike_links_name(int trajectory);

/* Removes the links of all but the latest spikes. */
void spikes_prune(const struct run_dir *dir);
