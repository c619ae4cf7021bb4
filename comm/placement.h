/* This module opens each rank's device, and tells every rank where all the others compute. */
#pragma once

#include "kernels/device.h"

enum backend_choice { CHOOSE_AUTO, CHOOSE_CPU, CHOOSE_CUDA };
static const char *const BACKEND_CHOICES[] = {"auto", "cpu", "cuda", NULL};

struct placement {
  char host[64];
  struct device_info device;
  int sharers; /* ranks on this GPU, or on this host's CPU, this one included */
};

/* Call this before comm_start(): a CUDA-aware MPI ties itself to the GPU that is current then. */
void placement_prepare(enum backend_choice choice);

/* Collective. Tells the choice of the grid, and the arrangement, which ranks share a node. */
enum status placement_find_nodes(struct error *error);

/* Collective. Opens the same back end on all ranks, binding GPUs by node-local rank. CHOOSE_AUTO
 * takes the CPU only if no rank has a GPU, and then `error` holds the reason. */
enum status placement_open(enum backend_choice choice, struct error *error);
void placement_close(void);

/* Returns one entry for each rank. The list is the same on all ranks, and constant while open. */
const struct placement *placement_list(void);
