/* Tests of the dynamics that need no reference. */
#ifndef HMCD_CORE_HMC_CHECK_H
#define HMCD_CORE_HMC_CHECK_H

#include "core/hmc/dynamics.h"

/* Collective. Uses the noise of `trajectory` on the links `start`, and overwrites all of `md`. */
enum status check_dynamics(struct dynamics *md, struct field *start, int trajectory,
                           struct check_report *report, struct error *error);

#endif
