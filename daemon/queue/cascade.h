/* When a job fails, the waiting jobs that would then meet another chain than they were sent for
 * fail too. The client can send them all again, in their order. */
#pragma once

#include "daemon/queue/ledger.h"
#include "daemon/queue/queue.h"

/* `behind` is the first job after the one that failed or was cancelled. `ran` says whether that one
 * had started, and `lost` whether the open trajectory ended with it. */
void cascade_failure(struct queue *queue, const struct ticket *failed, struct ticket *behind,
                     bool ran, bool lost);
