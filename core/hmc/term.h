/* A term of the action. All methods are collective, and act on the links it was made with. */
#ifndef HMCD_CORE_HMC_TERM_H
#define HMCD_CORE_HMC_TERM_H

#include "core/dirac/clover.h"
#include "core/hmc/ensemble.h"
#include "core/solvers/cg.h"

struct term;

struct term_methods {
  /* Draws the pseudofermion, and returns the action that it must have at these links.
   * NULL for a term without one. */
  enum status (*refresh)(struct term *term, int trajectory, double *noise_norm2,
                         struct error *error);
  enum status (*action)(struct term *term, double *action, struct error *error);
  enum status (*force)(struct term *term, struct kick kick, struct force_norms *norms,
                       struct error *error);
};

/* What the quark terms share. Nothing in it outlives a call. */
struct quark_workspace {
  struct cg cg;
  struct field tensor;
  struct field x[2], y[2];
};

struct term {
  const struct term_methods *methods;
  struct term_info info;
  const struct ensemble *ensemble;
  struct field *links;
  /* For quark terms. */
  struct clover *clover;
  struct quark_workspace *workspace;
  struct field pseudofermion;
};

void quark_workspace_init(struct quark_workspace *workspace, struct arena *arena,
                          struct lattice *lattice, int solver_batch);

/* The two-flavour force, from the solution (S^+ S)^-1 phi in the workspace's x[EVEN]. */
struct force_norms two_flavour_kick(struct dirac *dirac, struct quark_workspace *workspace,
                                    struct kick kick);

/* Completes a term whose other members are set. */
void term_init(struct term *term, struct arena *arena);

#endif
