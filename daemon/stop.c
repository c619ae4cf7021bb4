#include "daemon/stop.h"

#include "comm/comm.h"

#include <signal.h>
#include <stdatomic.h>

/* A signal handler has no context, so the process has one set of flags. */
static struct {
  atomic_int early, urgent; /* set by signals and the time limit */
  atomic_int requested;
} flags;

static void on_signal(int number) {
  flags.early = true;
  if (number != SIGUSR1)
    flags.urgent = true;
}

void stop_catch_signals(void) {
  struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  sigaction(SIGUSR1, &action, NULL);
  /* A departed client and a file size limit are errors to report, not reasons to die. */
  action.sa_handler = SIG_IGN;
  sigaction(SIGPIPE, &action, NULL);
  sigaction(SIGXFSZ, &action, NULL);
}

void stop_request(void) {
  flags.requested = true;
}

void stop_early(void) {
  flags.early = true;
}

bool stop_is_urgent(void) {
  return flags.urgent;
}

bool stop_is_pending(void) {
  return flags.early || flags.requested;
}

enum stop stop_agree(void) {
  int64_t stop = flags.requested ? STOP_REQUEST : flags.early ? STOP_EARLY : STOP_NONE;
  comm_max(&stop, 1);
  if (stop == STOP_EARLY)
    flags.early = true;
  return (enum stop)stop;
}

enum status stop_point(struct error *error) {
  return stop_agree() == STOP_NONE
             ? STATUS_OK
             : error_set(error, STATUS_INTERRUPTED, "no further trajectory is begun");
}
