/* Signs that this process is getting on with its work, by which a stall is told from slow work.
 * Any thread may call these, and none needs MPI. */
#ifndef HMCD_COMM_HEARTBEAT_H
#define HMCD_COMM_HEARTBEAT_H

#include <stdint.h>

void heartbeat(void);

/* How many signs there have been. */
int64_t heartbeat_count(void);

/* The longest time between two signs, in seconds, since this was last called. */
double heartbeat_take_longest_pause(void);

#endif
