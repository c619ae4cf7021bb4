#include "cli/clock.h"

#include <math.h>
#include <stdio.h>

struct duration clock_duration(double seconds) {
  struct duration duration = {"?"};
  if (seconds < 1e15) {
    const long whole = lround(fmax(seconds, 0));
    snprintf(duration.text, sizeof duration.text, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60,
             whole % 60);
  }
  return duration;
}
