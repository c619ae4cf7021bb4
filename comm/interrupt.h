/* Lets long work be given up, at points where all ranks can agree to. */
#ifndef HMCD_COMM_INTERRUPT_H
#define HMCD_COMM_INTERRUPT_H

#include "base/status.h"

#include <stdbool.h>

/* `wanted` is asked at every such point. Without it nothing is interrupted. */
void interrupt_watch(bool (*wanted)(void));

/* Collective. As devices_status(), and STATUS_INTERRUPTED if any rank wants that. */
enum status interrupt_point(struct error *error);

#endif
