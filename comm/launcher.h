/* What the launcher tells a rank through its environment. None of this needs MPI. */
#ifndef HMCD_COMM_LAUNCHER_H
#define HMCD_COMM_LAUNCHER_H

#include "base/status.h"

/* The rank's number among those of its host, or 0 if it is not told. */
int launcher_node_rank(void);

/* Under the launcher of another MPI library, each rank takes itself for the only one. This fails if
 * MPI has found fewer `ranks` than were started. */
enum status launcher_check_world(int ranks, struct error *error);

#endif
