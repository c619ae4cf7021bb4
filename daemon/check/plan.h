/* A plan is what hmcd --check has found out. After a refusal, the later parts are zero. */
#pragma once

#include "comm/arrangement.h"
#include "daemon/check/disk_need.h"
#include "daemon/run/rank_counts.h"

struct plan {
  struct ensemble ensemble;
  bool listed; /* the ensemble is sound, and `list` is filled */
  struct rank_counts list;
  bool count_refused;
  struct rank_count chosen;
  struct halo_sites halo; /* zero without --ranks-per-node */
  struct disk_need disk;
  bool has_total; /* --until was given */
  struct disk_total total;
};

/* Logs the disk and the rank counts of a whole plan, with `table` also their grids and memory. */
void plan_log(const struct plan *plan, bool table);

/* Prints the plan, or the refusal in `error`, as one JSON object on standard output. */
enum status plan_print_json(const struct plan *plan, enum status status, struct error *error);

/* Returns how many nodes so many ranks take, or 0 without --ranks-per-node. */
static inline int plan_nodes(const struct plan *plan, int ranks) {
  const int size = plan->list.limits.node_size;
  return size ? (ranks + size - 1) / size : 0;
}
