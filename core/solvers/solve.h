/* A solve outside a trajectory has its own workspace, and is collective. */
#pragma once

#include "core/model/record.h"
#include "core/solvers/invert.h"
#include "core/solvers/multishift.h"

struct solve_options {
  struct solve_target target;
  int solver_batch;
};

/* Refuses a b so small that the squares of residuals would underflow. Overwrites x. */
enum status check_solver_source(struct field *x, const struct field *b, int halves,
                                struct error *error);

/* Solves D x = b on all sites, for some systems with that target. Each report has the residual of
 * D, and the outcome has the largest. */
enum status solve_dirac(struct dirac *dirac, bool dagger, struct dirac_system systems[], int count,
                        struct solve_options options, struct solve_outcome *outcome,
                        struct error *error);

/* Solves the shifted normal equations. The outcome has the largest of their residuals. */
enum status solve_shifted(struct shifted_systems *systems, struct solve_options options,
                          struct solve_outcome *outcome, struct error *error);
