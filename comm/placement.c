#include "comm/placement.h"

#include "comm/arena.h"
#include "comm/comm.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct placement *placements;

static enum status open_everywhere(enum backend backend, struct error *error) {
  return comm_agree(device_open(backend, comm_node_rank(), comm_core_sharers(), error), error);
}

enum status placement_open(enum backend_choice choice, struct error *error) {
  enum status status = open_everywhere(choice == CHOOSE_CPU ? BACKEND_CPU : BACKEND_CUDA, error);
  /* All or none: ranks on different kinds of device would not round alike. */
  if (status != STATUS_OK && choice == CHOOSE_AUTO)
    status = open_everywhere(BACKEND_CPU, error);
  TRY(status);

  placements = host_allocate((size_t)comm_size() * sizeof *placements, error);
  if (!placements)
    return STATUS_SYSTEM;
  struct placement mine;
  memset(&mine, 0, sizeof mine);
  mine.device = *device_info();
  gethostname(mine.host, sizeof mine.host - 1);
  comm_gather(&mine, placements, sizeof mine);
  for (int rank = 0; rank < comm_size(); rank++)
    mine.sharers += strcmp(placements[rank].host, mine.host) == 0 &&
                    strcmp(placements[rank].device.place, mine.device.place) == 0;
  comm_gather(&mine, placements, sizeof mine);
  return STATUS_OK;
}

void placement_close(void) {
  device_close();
  free(placements);
  placements = NULL;
}

const struct placement *placement_list(void) {
  return placements;
}
