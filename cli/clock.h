/* Time, for deadlines and for people. */
#ifndef HMCD_CLI_CLOCK_H
#define HMCD_CLI_CLOCK_H

#include "base/clock.h"

/* H:MM:SS, or "?" for NaN. */
struct duration {
  char text[32];
};
struct duration clock_duration(double seconds);

#endif
