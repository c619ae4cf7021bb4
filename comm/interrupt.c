#include "comm/interrupt.h"

#include "comm/comm.h"
#include "base/heartbeat.h"
#include "kernels/device.h"

static bool (*is_wanted)(void);

void interrupt_watch(bool (*wanted)(void)) {
  is_wanted = wanted;
}

enum status interrupt_point(struct error *error) {
  heartbeat();
  enum status status = device_status(error);
  if (status != STATUS_OK)
    error_prefix(error, status, "%s", comm_own_name().text);
  if (status == STATUS_OK && is_wanted && is_wanted())
    status = error_set(error, STATUS_INTERRUPTED, "interrupted");
  return comm_agree(status, error);
}
