/* Two Moebius flavours: det S^+ S / det W^+ W for the Schur operators of two masses, as the action
 * phi^+ W (S^+ S)^-1 W^+ phi. The spinors here are even and in 64 bits. All collective. */
#ifndef HMCD_CORE_TERMS_RATIO_H
#define HMCD_CORE_TERMS_RATIO_H

#include "core/terms/workspace.h"

struct two_flavour {
  struct dirac *dirac, *divisor;
  struct solve_target target;
  struct quark_workspace *workspace;
  struct past_solutions *past; /* for a guess, or NULL */
};

/* W^+ phi = S^+ eta. `eta` may be the workspace's x. */
enum status two_flavour_heatbath(const struct two_flavour *pair, struct field *phi,
                                 struct field *eta, struct error *error);

/* Its error is quadratic in the residual. */
enum status two_flavour_action(const struct two_flavour *pair, struct field *phi, double *action,
                               struct error *error);

enum status two_flavour_force(const struct two_flavour *pair, struct field *phi, struct kick kick,
                              struct force_norms *norms, struct error *error);

#endif
