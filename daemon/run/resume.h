/* Puts a run's chain on its best checkpoint, or failing those on its latest saved configuration.
 * Collective, and it changes no file.
 *
 * Only a file that is absent or has bad bytes, on every host, is passed over. Any other failure to
 * read one ends the search. */
#pragma once

#include "daemon/run/run.h"

/* Fails unless all ranks see the same file under that name, or none. */
enum status resume_check_view(const struct run_dir *dir, const char *name, struct error *error);

/* Searches as resume() does, but needs neither MPI nor a device, and so misses damage that only the
 * links themselves show. It sets the outlook's ensemble and trajectory. */
enum status resume_foresee(const struct run_dir *dir, const struct ensemble *file, bool warns,
                           struct outlook *outlook, struct error *error);

/* Sets the run's chain, checkpoint and ensemble. The checkpoint has no links if it was worked out
 * from a configuration. `passed_over` says that there are checkpoints to set aside. */
enum status resume(struct run *run, bool *passed_over, struct error *error);
