#include "daemon/watchdog.h"

#include "base/clock.h"
#include "base/heartbeat.h"
#include "comm/comm.h"
#include "kernels/device.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
  TICKS_PER_SECOND = 10,
  NOTABLE_SECONDS = 5,
  /* At the time limit a rank that has been silent that long goes at once, and any other soon. */
  SILENT_AT_END_SECONDS = 1,
  GRACE_SECONDS = 3,
};

/* The watchdog ends the whole process and outlives main(), so there is one of it. */
static struct {
  double stall_seconds;
  _Atomic double end, silent_seconds;
} watchdog;

static _Noreturn void give_up(enum status status, const char *cause) {
  alarm(2); /* the log may be on the disk that hangs */
  dprintf(STDERR_FILENO,
          "hmcd: error: %s: no progress for %.0f s, as seen by %s, which may only be waiting for "
          "another rank or a disk\n",
          cause, watchdog.silent_seconds, comm_own_name().text);
  _exit(status_exit_code(status));
}

/* It counts ticks and does not read the clock, so that a suspended job has not stalled. */
static void *watch(void *context) {
  (void)context;
  for (int64_t seen = 0, silent = 0, late = 0;; usleep(1000000 / TICKS_PER_SECOND)) {
    const int64_t count = heartbeat_count();
    silent = count == seen ? silent + 1 : 0;
    seen = count;
    watchdog.silent_seconds = (double)silent / TICKS_PER_SECOND;
    if (watchdog.silent_seconds > watchdog.stall_seconds)
      give_up(STATUS_SYSTEM, "stalled, by the limit of --stall");
    /* With NCCL the other ranks wait on their GPUs, and never hear of this one's failure. */
    struct error fault;
    if (watchdog.silent_seconds >= NOTABLE_SECONDS && device_status(&fault) != STATUS_OK)
      give_up(STATUS_SYSTEM, fault.message);
    late += monotonic_seconds() >= watchdog.end;
    if (late > GRACE_SECONDS * TICKS_PER_SECOND ||
        (late > 0 && count > 0 && watchdog.silent_seconds >= SILENT_AT_END_SECONDS))
      give_up(STATUS_INTERRUPTED, "the time limit has come, and the ranks have not stopped");
  }
  return NULL;
}

enum status watchdog_start(double stall_seconds, double end, struct error *error) {
  watchdog.stall_seconds = stall_seconds;
  watchdog.end = end;
  pthread_t thread;
  const int cause = pthread_create(&thread, NULL, watch, NULL);
  if (cause != 0)
    return error_set(error, STATUS_SYSTEM, "cannot watch for a stall: %s", strerror(cause));
  pthread_detach(thread);
  return STATUS_OK;
}

void watchdog_set_end(double end) {
  watchdog.end = end;
}

double watchdog_stalled_seconds(void) {
  const double seconds = floor(watchdog.silent_seconds);
  return seconds >= NOTABLE_SECONDS ? seconds : 0;
}

double watchdog_stall_limit(void) {
  return watchdog.stall_seconds;
}
