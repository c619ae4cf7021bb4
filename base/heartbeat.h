/* Signs that this process is getting on with its work, by which a stall is told from slow work.
 * Any thread may call these, and none needs MPI. */
#ifndef HMCD_BASE_HEARTBEAT_H
#define HMCD_BASE_HEARTBEAT_H

#include <stdint.h>

void heartbeat(void);

/* How many signs there have been. */
int64_t heartbeat_count(void);

/* Times a piece of work. */
struct stopwatch {
  double start, paused;
  int64_t beats, pauses;
};
struct stopwatch stopwatch_start(void);

/* What work that took `seconds` would have taken, had it not been held up as by a suspension. It
 * was held up if a few long pauses between the signs fill most of its time. */
double stopwatch_undelayed(struct stopwatch watch, double seconds);

#endif
