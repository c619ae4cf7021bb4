/* The host's clock. */
#ifndef HMCD_BASE_CLOCK_H
#define HMCD_BASE_CLOCK_H

/* Since some fixed moment. It does not wait for the device, and any thread may call it. */
double monotonic_seconds(void);

#endif
