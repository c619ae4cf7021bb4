/* Tests the forces against finite differences, and a trajectory against its reverse. */
#pragma once

#include "core/hmc/dynamics.h"

/* Runs collectively from `start` with the noise of `trajectory`, and overwrites all of `md`. */
enum status check_dynamics(struct dynamics *md, struct state *start, int trajectory,
                           struct check_report *report, struct error *error);
