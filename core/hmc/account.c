/* The account of time and iterations, and the naming of the term in a failure. */
#include "core/hmc/dynamics.h"

#include "kernels/device.h"

struct cost meter(const struct dynamics *md) {
  struct cost now = {.seconds = device_clock()};
  for (int i = 0; i < md->set.workspace_count; i++) {
    now.solver_seconds += md->set.workspaces[i].krylov.total_seconds;
    now.iterations += md->set.workspaces[i].krylov.total_iterations;
  }
  return now;
}

struct cost cost_since(const struct dynamics *md, struct cost start) {
  const struct cost now = meter(md);
  return (struct cost){now.seconds - start.seconds, now.solver_seconds - start.solver_seconds,
                       now.iterations - start.iterations};
}

void charge_cost(struct dynamics *md, struct cost cost, enum phase phase, int force) {
  md->account.phase_seconds[PHASE_SOLVER] += cost.solver_seconds;
  md->account.phase_seconds[phase] += cost.seconds - cost.solver_seconds;
  if (force != NO_TERM) {
    md->account.terms[force].seconds += cost.seconds;
    md->account.terms[force].iterations += cost.iterations;
  }
}

struct cost charge(struct dynamics *md, struct cost start, enum phase phase, int force) {
  const struct cost cost = cost_since(md, start);
  charge_cost(md, cost, phase, force);
  return cost;
}

enum status blame(const struct dynamics *md, int term, const char *step, enum status status,
                  struct error *error) {
  return error_prefix(error, status, "%s of %s at MD time %.6g", step, md->set.infos[term].name,
                      md->md_time);
}
