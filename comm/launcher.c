/* Reads the launcher's environment variables. */
#include "comm/comm.h"

#include <stdlib.h>

/* Slurm comes last: an mpirun within a job starts its helpers with srun, and the ranks inherit the
 * variables of that step. SLURM_NTASKS is no use, since a batch script has it too. Some
 * launchers state only how many ranks this node has. */
static const struct launcher {
  const char *ranks, *node_rank;
} LAUNCHERS[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
                 {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"},
                 {"PMI_SIZE", "MPI_LOCALRANKID"},
                 {"MPI_LOCALNRANKS", "MPI_LOCALRANKID"},
                 {"PALS_LOCAL_SIZE", "PALS_LOCAL_RANKID"},
                 {"SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"}};
enum { LAUNCHER_COUNT = sizeof LAUNCHERS / sizeof *LAUNCHERS };

/* Returns -1 if the variable holds no count. */
static int count_in(const char *variable) {
  const char *text = getenv(variable);
  char *end = NULL;
  const long count = text ? strtol(text, &end, 10) : -1;
  return text && end != text && !*end && count >= 0 && count <= INT32_MAX ? (int)count : -1;
}

int launcher_node_rank(void) {
  for (int i = 0; i < LAUNCHER_COUNT; i++)
    if (count_in(LAUNCHERS[i].node_rank) >= 0)
      return count_in(LAUNCHERS[i].node_rank);
  return 0;
}

enum status launcher_check_world(int ranks, struct error *error) {
  for (int i = 0; i < LAUNCHER_COUNT; i++) {
    const int started = count_in(LAUNCHERS[i].ranks);
    if (started > ranks)
      return error_set(error, STATUS_INPUT,
                       "the launcher started %d ranks (%s), but MPI finds only %d: it does not "
                       "belong to the MPI library that hmcd was built with. Use that library's "
                       "mpirun, or the --mpi option of srun that suits it",
                       started, LAUNCHERS[i].ranks, ranks);
    if (started > 0)
      break;
  }
  return STATUS_OK;
}
