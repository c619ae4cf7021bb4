/* A few minimal-residual steps with a twisted Schur operator in 32 or 16 bits, for multigrid. The
 * host never looks at them. Collective. */
#ifndef HMCD_CORE_MULTIGRID_SMOOTHER_H
#define HMCD_CORE_MULTIGRID_SMOOTHER_H

#include "core/dirac/dirac.h"

struct smoother {
  struct field image[PRECISION_COUNT]; /* but for the first */
  struct field input;                  /* the residual in 16 bits */
  struct reduction reduction;
  struct buffer state;
};

void smoother_init(struct smoother *smoother, struct arena *arena, struct lattice *lattice);

struct smoothing {
  enum precision precision;
  int steps;
  double drop; /* of the residual's image, at which it ends sooner */
};

/* r is the residual of x, and both are updated. They are even and in 32 bits. */
void smoother_run(struct smoother *smoother, struct shifted_schur w, struct field *x,
                  struct field *r, struct smoothing smoothing);

#endif
