/* det S^+ S / det W^+ W for two Schur operators, as the action phi^+ W (S^+ S)^-1 W^+ phi. The
 * spinors here are even and in 64 bits. All collective. */
#ifndef HMCD_CORE_HMC_TWO_FLAVOUR_H
#define HMCD_CORE_HMC_TWO_FLAVOUR_H

#include "core/hmc/workspace.h"

struct two_flavour {
  struct dirac *dirac;
  struct dirac *divisor; /* NULL for W = 1 */
  struct solve_target target;
  struct quark_workspace *workspace;
};

/* W^+ phi = S^+ eta. `eta` may be the workspace's x. */
enum status two_flavour_heatbath(const struct two_flavour *pair, struct field *phi,
                                 struct field *eta, struct error *error);

/* Its error is quadratic in the residual. */
enum status two_flavour_action(const struct two_flavour *pair, struct field *phi, double *action,
                               struct error *error);

enum status two_flavour_force(const struct two_flavour *pair, struct field *phi, struct kick kick,
                              struct force_norms *norms, struct error *error);

/* The force without a divisor, from the solution (S^+ S)^-1 phi in the workspace's x[EVEN]. */
struct force_norms two_flavour_kick(struct dirac *dirac, struct quark_workspace *workspace,
                                    struct kick kick);

#endif
