#include "base/clock.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

double monotonic_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

struct duration clock_duration(double seconds) {
  struct duration duration = {"?"};
  if (seconds < 1e15) {
    const long whole = lround(fmax(seconds, 0));
    snprintf(duration.text, sizeof duration.text, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60,
             whole % 60);
  }
  return duration;
}
