/* Charges the time and iterations of the molecular dynamics to phases and forces, and names the
 * term in a failure. This header is private to its folder. */
#pragma once

#include "core/hmc/dynamics.h"

enum { NO_TERM = -1 };

struct cost {
  double seconds, solver_seconds;
  int64_t iterations;
};

/* Returns running totals, which mean something only as differences. */
struct cost meter(const struct dynamics *md);

struct cost cost_since(const struct dynamics *md, struct cost start);

void charge_cost(struct dynamics *md, struct cost cost, enum phase phase, int force);

/* Charges the work since `start` to a phase and a force, and returns it. */
struct cost charge(struct dynamics *md, struct cost start, enum phase phase, int force);

/* Names the step, the term and the MD time in a failure. */
enum status blame(const struct dynamics *md, int term, const char *step, enum status status,
                  struct error *error);
