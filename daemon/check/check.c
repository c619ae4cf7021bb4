#include "daemon/check/check.h"

#include "base/byte_size.h"
#include "comm/grid.h"
#include "core/model/boundary.h"
#include "daemon/check/plan.h"
#include "daemon/log.h"
#include "daemon/run/describe.h"
#include "daemon/run/run.h"
#include "daemon/run/start_file.h"

#include <stdlib.h>

/* So much of a GPU's memory is left to the driver, to MPI and NCCL, and to the pieces of files. */
static const int64_t RESERVED_BYTES = 2000000000;

static enum status check_start(struct ensemble *ensemble, const struct options *options,
                               struct error *error) {
  const struct start_params *start = &ensemble->start;
  const struct path file = start_file_find(ensemble, options);
  struct gauge_file_info info = {0};
  if (start->kind == START_FILE && disk_is_absent(file.text)) {
    log_line(LOG_WARNING, "start.file: %s does not exist; only a resumed run can do without it",
             start->file);
    return STATUS_OK;
  }
  if (start->kind == START_FILE)
    TRY(error_prefix(error,
                     gauge_file_check(file.text, ensemble, start->read.tile, &info.header, error),
                     "start.file"));
  info.opened = ensemble_is_open(ensemble) && !info.header.payload.open;
  TRY(start_defaults_fill(ensemble, file.text, &info, error));
  log_line(LOG_INFO, "a new run starts at trajectory %d, with a warm-up of %d", start->trajectory,
           ensemble->warmup);
  return STATUS_OK;
}

static enum status find_limits(const struct options *options, struct rank_limits *limits,
                               struct error *error) {
  *limits = (struct rank_limits){.node_size = options->ranks_per_node};
  if (!options->gpu_memory)
    return STATUS_OK;
  limits->memory = options->gpu_memory - RESERVED_BYTES;
  if (limits->memory > 0)
    return STATUS_OK;
  return error_set(
      error, STATUS_INPUT,
      "--gpu-memory: %s leaves nothing beside the %s kept for the driver and libraries",
      byte_size_name((double)options->gpu_memory).text,
      byte_size_name((double)RESERVED_BYTES).text);
}

static bool describes_machine(const struct options *options) {
  return options->gpu_memory || options->ranks_per_node;
}

static int ranks_to_plan_for(const struct options *options, const struct rank_counts *list) {
  if (options->ranks)
    return options->ranks;
  if (options->grid[0])
    return extents_volume(options->grid) < INT32_MAX ? (int)extents_volume(options->grid) : 1;
  return describes_machine(options) && list->length > 0 ? list->counts->ranks : 1;
}

static enum status check_count(struct plan *plan, struct error *error) {
  TRY(rank_count_complete(&plan->chosen, &plan->ensemble, error));
  const int64_t usable = plan->list.limits.memory, needed = (int64_t)plan->chosen.memory;
  if (!usable || needed <= usable)
    return STATUS_OK;
  const int *grid = plan->chosen.grid;
  return error_set(
      error, STATUS_INPUT,
      "the lattice does not fit in memory: on the grid %d,%d,%d,%d it needs %s a rank, "
      "and %s for the driver and libraries",
      grid[0], grid[1], grid[2], grid[3], byte_size_name((double)needed).text,
      byte_size_name((double)RESERVED_BYTES).text);
}

static enum status choose_count(const struct options *options, struct rank_limits limits,
                                struct plan *plan, struct error *error) {
  if (limits.node_size)
    grid_set_node_size(limits.node_size);
  rank_counts_list(&plan->list, &plan->ensemble, limits);
  plan->listed = true;
  plan->chosen.ranks = ranks_to_plan_for(options, &plan->list);
  memcpy(plan->chosen.grid, options->grid, sizeof options->grid);
  const enum status status = check_count(plan, error);
  plan->count_refused = status != STATUS_OK;
  return plan->count_refused ? rank_counts_advise(&plan->list, &plan->chosen, status, error)
                             : STATUS_OK;
}

/* All nodes but the last are taken to be full. */
static enum status arrange_ranks(struct plan *plan, int node_size, struct error *error) {
  const int ranks = plan->chosen.ranks;
  int *nodes = malloc((size_t)ranks * sizeof *nodes);
  if (!nodes)
    return error_set(error, STATUS_SYSTEM, "out of host memory");
  for (int rank = 0; rank < ranks; rank++)
    nodes[rank] = rank / node_size;
  const enum status status = arrangement_open(nodes, ranks, error);
  free(nodes);
  TRY(status);
  plan->halo = arrangement_choose(plan->ensemble.lattice, plan->chosen.grid);
  arrangement_close();
  describe_nodes(plan->halo);
  return STATUS_OK;
}

static enum status make_plan(const struct options *options, struct plan *plan,
                             struct error *error) {
  struct rank_limits limits;
  TRY(find_limits(options, &limits, error));
  struct ensemble *ensemble = &plan->ensemble;
  struct outlook outlook;
  TRY(run_foresee(options, &(struct ensemble){0}, &outlook, error));
  *ensemble = outlook.ensemble;
  TRY(choose_count(options, limits, plan, error));
  TRY(describe_plan(ensemble, plan->chosen.grid, error));
  if (limits.node_size)
    TRY(arrange_ranks(plan, limits.node_size, error));
  if (outlook.resumes)
    log_line(LOG_INFO, "the run resumes at trajectory %d", outlook.trajectory);
  else
    TRY(check_start(ensemble, options, error));
  TRY(disk_need_of(ensemble, &plan->disk, error));
  plan->has_total = options->until != NO_UNTIL;
  plan->total = disk_total_of(&plan->disk, ensemble,
                              outlook.resumes ? outlook.trajectory : ensemble->start.trajectory,
                              options->until);
  return STATUS_OK;
}

enum status check(const struct options *options, enum status parsed, struct error *error) {
  if (options->json)
    log_drop_info();
  struct plan plan = {0};
  const enum status status = parsed == STATUS_OK ? make_plan(options, &plan, error) : parsed;
  if (options->json)
    return plan_print_json(&plan, status, error);
  if (status == STATUS_OK)
    plan_log(&plan, describes_machine(options));
  return status;
}
