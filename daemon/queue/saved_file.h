/* Tells what has become of the file of a keyed save. Reading the file again would hold up every
 * query, so only its size and time are compared. These functions ignore all other jobs. */
#pragma once

#include "proto/rundir/job_entry.h"

/* Records the size and time of the file that a job has just saved. */
void saved_file_stamp(struct job_entry *job);
bool saved_file_is_gone(const struct job_entry *job);

/* Gives the job's result with a note if the file is no longer as it was written, or else NULL. The
 * caller frees it. */
char *saved_file_changed_result(const struct job_entry *job);
