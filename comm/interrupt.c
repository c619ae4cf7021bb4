#include "comm/interrupt.h"

#include "base/heartbeat.h"
#include "comm/comm.h"
#include "kernels/device.h"

/* A request to stop concerns the whole process, whichever object is at work. */
static struct { bool (*wanted)(void); } watch;

void interrupt_watch(bool (*wanted)(void)) {
  watch.wanted = wanted;
}

enum status interrupt_point(struct error *error) {
  heartbeat();
  enum status status = device_status(error);
  if (status != STATUS_OK)
    error_prefix(error, status, "%s", comm_own_name().text);
  if (status == STATUS_OK && watch.wanted && watch.wanted())
    status = error_set(error, STATUS_INTERRUPTED, "interrupted");
  return comm_agree(status, error);
}
