/* Reads the host's clock, and formats durations for people. */
#pragma once

/* Returns the seconds since some fixed moment. Any thread may call it, and it does not wait for the
 * device. */
double monotonic_seconds(void);

/* Formats a duration as H:MM:SS, or as "?" if it is NaN. */
struct duration {
  char text[32];
};
struct duration clock_duration(double seconds);
