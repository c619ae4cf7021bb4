/* Puts a run's chain on its best checkpoint, or failing those on its latest saved configuration.
 * Collective, and it changes no file.
 *
 * Only a file that is absent or has bad bytes, on every host, is passed over. Any other failure to
 * read one ends the search. */
#pragma once

#include "daemon/run/run.h"

/* Fails unless all ranks see the same file under that name, or none. */
enum status resume_check_view(const struct run_dir *dir, const char *name, struct error *error);

/* Gives an ensemble file the blocks of multigrid that the run in `dir` would go on with, if there
 * is one. They decide which grids work. This call is not collective. */
void resume_foresee_blocks(const char *dir, struct ensemble *ensemble);

/* Sets the run's chain, checkpoint and ensemble. The checkpoint has no links if it was worked out
 * from a configuration. `passed_over` says that there are checkpoints to set aside. */
enum status resume(struct run *run, bool *passed_over, struct error *error);
