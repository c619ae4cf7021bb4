/* Single solves outside a trajectory. Collective; each allocates and frees its own work space. */
#ifndef HMCD_CORE_SOLVERS_SOLVE_H
#define HMCD_CORE_SOLVERS_SOLVE_H

#include "core/model/record.h"
#include "core/solvers/multishift.h"

struct solve_options {
  struct solve_target target;
  int solver_batch;
};

/* Refuses a b so small that the squares of residuals would underflow. Overwrites x. */
enum status check_solver_source(struct field *x, const struct field *b, int halves,
                                struct error *error);

/* D x = b on all sites. */
enum status solve_dirac(struct dirac *dirac, struct field x[2], struct field b[2], bool dagger,
                        struct solve_options options, struct solve_outcome *outcome,
                        struct error *error);

/* The outcome has the largest residual. */
enum status solve_shifted(struct shifted_systems *systems, struct solve_options options,
                          struct solve_outcome *outcome, struct error *error);

#endif
