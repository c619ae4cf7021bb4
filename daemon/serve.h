/* The main thread's loop: rank 0 takes a job from the mailbox, and all ranks run it. */
#pragma once

#include "daemon/run/run.h"

/* Collective. Serves the socket until a stop, or until the run of --until has ended, whose failure
 * it returns. `work_left` says that a signal or the time limit cut jobs short. */
enum status serve(struct run *run, bool *work_left, struct error *error);
