/* Long work calls interrupt_point() regularly, so that all ranks can abandon it together. */
#pragma once

#include "base/status.h"

#include <stdbool.h>

/* Each interrupt point calls `wanted`. Until it is set, nothing is interrupted. */
void interrupt_watch(bool (*wanted)(void));

/* Collective. Fails if any rank's device has failed, or with STATUS_INTERRUPTED if any rank wants
 * to stop. It also gives the watchdog a heartbeat. */
enum status interrupt_point(struct error *error);
