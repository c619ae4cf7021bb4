/* Writes a plan for programs. docs/running.md lists the keys. */
#include "daemon/check/plan.h"
#include "daemon/log.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/rundir/stored.h"

#include <stdlib.h>

static void put_count(struct json *object, const struct plan *plan,
                      const struct rank_count *count) {
  json_put_integer(object, "ranks", count->ranks);
  if (plan_nodes(plan, count->ranks))
    json_put_integer(object, "nodes", plan_nodes(plan, count->ranks));
  json_put_ints(object, "grid", count->grid, 4);
  int local[4];
  for (int mu = 0; mu < 4; mu++)
    local[mu] = plan->ensemble.lattice[mu] / count->grid[mu];
  json_put_ints(object, "local_lattice", local, 4);
  json_put_integer(object, "memory_bytes", (int64_t)count->memory);
}

/* An absurd run may need more bytes than an integer holds. */
static void put_bytes(struct json *object, const char *key, double bytes) {
  if (bytes < 0x1p63)
    json_put_integer(object, key, (int64_t)bytes);
  else
    json_put_number(object, key, bytes);
}

static void put_disk(struct json *object, const struct plan *plan) {
  put_bytes(object, "checkpoints_bytes", plan->disk.checkpoints);
  put_bytes(object, "spikes_bytes", plan->disk.spikes);
  put_bytes(object, "configuration_bytes", plan->disk.configuration);
  put_bytes(object, "log_bytes", plan->disk.logs);
  put_bytes(object, "trajectory_bytes", plan->disk.per_trajectory);
  if (!plan->has_total)
    return;
  json_put_integer(object, "from", plan->total.from);
  json_put_integer(object, "until", plan->total.until);
  json_put_integer(object, "configurations", plan->total.configurations);
  put_bytes(object, "total_bytes", plan->total.bytes);
}

enum status plan_print_json(const struct plan *plan, enum status status, struct error *error) {
  struct json *object = stored_object();
  json_put_string(object, "error", status == STATUS_OK ? NULL : error->message);
  json_put(object, "warnings", log_latest_warnings());
  if (status == STATUS_OK) {
    put_count(object, plan, &plan->chosen);
    if (plan->halo.nodes)
      json_put_number(object, "halo_between_nodes",
                      plan->halo.all > 0 ? plan->halo.between_nodes / plan->halo.all : 0);
    put_disk(json_put(object, "disk", json_object()), plan);
    struct json *gauge = json_put(object, "effective_gauge", json_object());
    json_put_number(gauge, "beta", plan->ensemble.gauge.beta);
    json_put_number(gauge, "c1", plan->ensemble.gauge.c1);
    if (plan->ensemble.gauge.c2 != 0)
      json_put_number(gauge, "c2", plan->ensemble.gauge.c2);
    json_put(object, "ensemble", ensemble_to_json(&plan->ensemble));
  }
  int nearest[2] = {0};
  if (plan->count_refused)
    json_put_ints(object, "nearest", nearest,
                  rank_counts_nearest(&plan->list, plan->chosen.ranks, nearest));
  if (plan->list.limits.memory)
    json_put_integer(object, "usable_bytes", plan->list.limits.memory);
  struct json *counts = plan->listed ? json_put(object, "rank_counts", json_array()) : NULL;
  for (int i = 0; i < plan->list.length; i++)
    put_count(json_put(counts, NULL, json_object()), plan, &plan->list.counts[i]);

  char *text = json_print_and_free(object);
  const bool printed = text && puts(text) >= 0 && fflush(stdout) == 0;
  free(text);
  return printed || status != STATUS_OK ? status
                                        : error_set(error, STATUS_SYSTEM, "cannot print the plan");
}
