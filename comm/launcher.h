/* This module reads what mpirun or srun tells a rank through its environment. It needs no MPI. */
#pragma once

#include "base/status.h"

/* Returns the rank's number among those of its host, or 0 if the launcher does not say. */
int launcher_node_rank(void);

/* Under the launcher of another MPI library, each rank takes itself for the only one. This fails if
 * MPI has found fewer `ranks` than were started. */
enum status launcher_check_world(int ranks, struct error *error);
