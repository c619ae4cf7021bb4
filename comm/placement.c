#include "comm/placement.h"

#include "comm/arena.h"
#include "comm/arrangement.h"
#include "comm/comm.h"
#include "comm/grid.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A process opens one device, so it has one list. */
static struct { struct placement *of_rank; } placements;

void placement_prepare(enum backend_choice choice) {
  if (choice != CHOOSE_CPU)
    device_select_gpu(launcher_node_rank());
}

enum status placement_find_nodes(struct error *error) {
  int *nodes = host_allocate((size_t)comm_size() * sizeof *nodes, error);
  if (!nodes)
    return STATUS_SYSTEM;
  comm_gather(&(int){comm_node()}, nodes, sizeof *nodes);
  const enum status status = comm_agree(arrangement_open(nodes, comm_size(), error), error);
  free(nodes);
  int64_t fullest = comm_node_rank() + 1;
  comm_max(&fullest, 1);
  grid_set_node_size((int)fullest);
  return status;
}

/* All ranks open a GPU or none does, since different kinds of device would not round alike.
 * STATUS_INPUT says that no rank has a GPU. */
static enum status open_gpus(struct error *error) {
  const enum status status =
      device_open(BACKEND_CUDA, comm_node_rank(), comm_core_sharers(), error);
  int64_t any_has_one = status != STATUS_INPUT;
  comm_max(&any_has_one, 1);
  if (!any_has_one || status == STATUS_OK)
    return comm_agree(status, error);
  const struct error cause = *error;
  return comm_agree(error_set(error, STATUS_SYSTEM, "%s: %.600s; --backend cpu runs without GPUs",
                              comm_own_name().text, cause.message),
                    error);
}

enum status placement_open(enum backend_choice choice, struct error *error) {
  enum status status = choice == CHOOSE_CPU ? STATUS_OK : open_gpus(error);
  if (choice == CHOOSE_CPU || (choice == CHOOSE_AUTO && status == STATUS_INPUT))
    status =
        comm_agree(device_open(BACKEND_CPU, comm_node_rank(), comm_core_sharers(), error), error);
  TRY(status);

  placements.of_rank = host_allocate((size_t)comm_size() * sizeof *placements.of_rank, error);
  if (!placements.of_rank)
    return STATUS_SYSTEM;
  struct placement mine;
  memset(&mine, 0, sizeof mine);
  mine.device = *device_info();
  gethostname(mine.host, sizeof mine.host - 1);
  comm_gather(&mine, placements.of_rank, sizeof mine);
  for (int rank = 0; rank < comm_size(); rank++)
    mine.sharers += strcmp(placements.of_rank[rank].host, mine.host) == 0 &&
                    strcmp(placements.of_rank[rank].device.place, mine.device.place) == 0;
  comm_gather(&mine, placements.of_rank, sizeof mine);
  return STATUS_OK;
}

void placement_close(void) {
  device_close();
  free(placements.of_rank);
  placements.of_rank = NULL;
}

const struct placement *placement_list(void) {
  return placements.of_rank;
}
