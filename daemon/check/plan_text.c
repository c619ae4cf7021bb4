/* Writes a plan for people. */
#include "base/byte_size.h"
#include "daemon/check/plan.h"
#include "daemon/log.h"

#include <stdio.h>

/* Counts beyond the table's have a small part of a GPU's memory in use, and seldom pay. */
enum { TABLE_ROWS = 24, LINE_WIDTH = 90 };

static void log_disk(const struct plan *plan) {
  const struct disk_need *disk = &plan->disk;
  log_line(LOG_INFO, "disk: %s for checkpoints, and up to %s for the links before spikes",
           byte_size_name(disk->checkpoints).text, byte_size_name(disk->spikes).text);
  char saved[96] = "";
  if (disk->configuration > 0)
    snprintf(saved, sizeof saved, ", and a configuration of %s every %d",
             byte_size_name(disk->configuration).text, plan->ensemble.save.every);
  log_line(LOG_INFO, "disk for each trajectory: %s (about %s of logs%s)",
           byte_size_name(disk->per_trajectory).text, byte_size_name(disk->logs).text, saved);
  const struct disk_total *total = &plan->total;
  if (plan->has_total)
    log_line(LOG_INFO, "disk from trajectory %d to %d: %s (checkpoints, logs and %d saved)",
             total->from, total->until, byte_size_name(total->bytes).text, total->configurations);
}

static void log_counts(const struct rank_counts *list) {
  char line[2 * LINE_WIDTH];
  int used =
      sprintf(line, "rank counts that work%s%s:%s", list->limits.memory ? " and fit" : "",
              list->limits.node_size > 1 ? " on whole nodes" : "", list->length ? "" : " none");
  for (int i = 0; i < list->length; i++) {
    if (used > LINE_WIDTH) {
      log_line(LOG_INFO, "%s", line);
      used = sprintf(line, " ");
    }
    used += sprintf(line + used, " %d", list->counts[i].ranks);
  }
  log_line(LOG_INFO, "%s", line);
}

static void log_table(const struct plan *plan) {
  log_line(LOG_INFO, "%8s %7s  %-14s %-18s %10s", "ranks", "nodes", "grid", "sites a rank",
           "memory");
  const int *size = plan->ensemble.lattice;
  for (int i = 0; i < plan->list.length && i < TABLE_ROWS; i++) {
    const struct rank_count *count = &plan->list.counts[i];
    const int *g = count->grid;
    char nodes[16] = "-", grid[48], sites[48];
    if (plan_nodes(plan, count->ranks))
      sprintf(nodes, "%d", plan_nodes(plan, count->ranks));
    sprintf(grid, "%d,%d,%d,%d", g[0], g[1], g[2], g[3]);
    sprintf(sites, "%dx%dx%dx%d", size[0] / g[0], size[1] / g[1], size[2] / g[2], size[3] / g[3]);
    log_line(LOG_INFO, "%8d %7s  %-14s %-18s %10s", count->ranks, nodes, grid, sites,
             byte_size_name((double)count->memory).text);
  }
}

void plan_log(const struct plan *plan, bool table) {
  log_disk(plan);
  log_counts(&plan->list);
  if (table && plan->list.length > 0)
    log_table(plan);
}
