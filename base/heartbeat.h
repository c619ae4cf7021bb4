/* Long work calls heartbeat() now and then, so that the watchdog can tell slow work from a stall.
 * Any thread may call these functions, and none needs MPI. */
#pragma once

#include <stdint.h>

void heartbeat(void);

/* Returns the number of beats so far. */
int64_t heartbeat_count(void);

/* A stopwatch notes the beats and their pauses during a piece of work. */
struct stopwatch {
  double start, paused;
  int64_t beats, pauses;
};
struct stopwatch stopwatch_start(void);

/* Returns how long work that took `seconds` would have taken without delays such as a suspension.
 * The work counts as delayed if a few long pauses between beats fill most of its time. */
double stopwatch_undelayed(struct stopwatch watch, double seconds);
