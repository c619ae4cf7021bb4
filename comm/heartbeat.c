#include "comm/heartbeat.h"

#include "kernels/clock.h"

#include <stdatomic.h>

static _Atomic int64_t count;
static _Atomic double latest, longest_pause;

void heartbeat(void) {
  const double now = monotonic_seconds(), pause = now - atomic_exchange(&latest, now);
  if (count++ > 0 && pause > longest_pause)
    longest_pause = pause;
}

int64_t heartbeat_count(void) {
  return count;
}

double heartbeat_take_longest_pause(void) {
  heartbeat();
  return atomic_exchange(&longest_pause, 0);
}
