#include "base/heartbeat.h"

#include "base/clock.h"

#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>

static const double LEAST_PAUSE_SECONDS = 0.5;

/* There is one of these per process, since all its work beats and one watchdog listens. */
static struct {
  _Atomic int64_t beats, pauses;
  _Atomic double latest, paused; /* the time of the latest beat, and the seconds in long pauses */
} pulse;

void heartbeat(void) {
  const double now = monotonic_seconds(), pause = now - atomic_exchange(&pulse.latest, now);
  if (pulse.beats++ > 0 && pause > LEAST_PAUSE_SECONDS) {
    pulse.paused = pulse.paused + pause;
    pulse.pauses++;
  }
}

int64_t heartbeat_count(void) {
  return pulse.beats;
}

struct stopwatch stopwatch_start(void) {
  heartbeat();
  return (struct stopwatch){.start = monotonic_seconds(),
                            .paused = pulse.paused,
                            .beats = pulse.beats,
                            .pauses = pulse.pauses};
}

double stopwatch_undelayed(struct stopwatch watch, double seconds) {
  const struct stopwatch now = stopwatch_start();
  const double delay = now.paused - watch.paused;
  const bool few = 2 * (now.pauses - watch.pauses) <= now.beats - watch.beats;
  return few && delay > seconds / 2 ? fmax(seconds - delay, 0) : seconds;
}
