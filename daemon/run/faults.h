/* Findings of faulty hardware: two computations that must agree did not. They are kept in the run
 * directory, apart from any checkpoint, until the user removes the file. Rank 0 only. */
#ifndef HMCD_DAEMON_RUN_FAULTS_H
#define HMCD_DAEMON_RUN_FAULTS_H

#include "daemon/run/run_dir.h"

/* Warns, and stores the finding. */
void faults_report(const struct run_dir *dir, const struct setup *setup, int trajectory,
                   const char *finding);

/* Puts the stored findings among the warnings of `status`. */
void faults_recall(const struct run_dir *dir);

#endif
