#include "base/heartbeat.h"

#include "base/clock.h"

#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>

static const double LEAST_PAUSE_SECONDS = 0.5;

static _Atomic int64_t count, pauses;
static _Atomic double latest, paused;

void heartbeat(void) {
  const double now = monotonic_seconds(), pause = now - atomic_exchange(&latest, now);
  if (count++ > 0 && pause > LEAST_PAUSE_SECONDS) {
    paused = paused + pause;
    pauses++;
  }
}

int64_t heartbeat_count(void) {
  return count;
}

struct stopwatch stopwatch_start(void) {
  heartbeat();
  return (struct stopwatch){monotonic_seconds(), paused, count, pauses};
}

double stopwatch_undelayed(struct stopwatch watch, double seconds) {
  const struct stopwatch now = stopwatch_start();
  const double delay = now.paused - watch.paused;
  const bool few = 2 * (now.pauses - watch.pauses) <= now.signs - watch.signs;
  return few && delay > seconds / 2 ? fmax(seconds - delay, 0) : seconds;
}
