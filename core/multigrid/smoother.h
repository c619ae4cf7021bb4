/* The fine level's smoother takes a few minimal-residual steps with a shifted Schur operator, in 32
 * or 16 bits. The host never waits for their outcome. Collective. */
#pragma once

#include "core/dirac/dirac.h"

struct smoother {
  struct field image[PRECISION_COUNT]; /* W r, in 32 and 16 bits only */
  struct field input;                  /* the residual in 16 bits */
  struct reduction reduction;
  struct buffer state;
};

void smoother_init(struct smoother *smoother, struct arena *arena, struct lattice *lattice);

struct smoothing {
  enum precision precision;
  int steps;
  double drop; /* smoothing ends early once |W r| has fallen by this factor */
};

/* r is the residual of x, and both are updated. They are even and in 32 bits. */
void smoother_run(struct smoother *smoother, struct shifted_schur w, struct field *x,
                  struct field *r, struct smoothing smoothing);
