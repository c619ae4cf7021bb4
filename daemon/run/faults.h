/* Reports faulty hardware, which shows when two computations that must agree do not. The findings
 * stay in the run directory, apart from any checkpoint, until the user removes their file. These
 * functions are for rank 0. */
#pragma once

#include "daemon/run/run_dir.h"

/* Warns, and stores the finding. */
void faults_report(const struct run_dir *dir, const struct setup *setup, int trajectory,
                   const char *finding);

/* Puts the stored findings among the warnings of `status`. */
void faults_recall(const struct run_dir *dir);
