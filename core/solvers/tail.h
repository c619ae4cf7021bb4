/* This module solves D x = b accurately on every time slice, also in a propagator's tail.
 *
 * A tolerance bounds the residual of the whole lattice, so it says nothing of the slices on which x
 * has decayed below it. Those are solved for again, with their own residual as the source. */
#pragma once

#include "core/solvers/invert.h"

struct tail {
  struct inverter *inverter;
  struct field residual[2], correction[2];
  struct reduction slices; /* has a tally for each time slice */
  int passes;              /* counts the extra passes of all solves so far */
};

void tail_init(struct tail *tail, struct arena *arena, struct inverter *inverter);

/* Collective. As invert(), but each slice's residual, relative to that slice of x, is at most 1000
 * times what the tolerance allows for the whole. A residual below 1e-140 is always accepted, since
 * its square barely fits in a double. */
enum status invert_with_tail(struct tail *tail, struct dirac *dirac, struct field x[2],
                             struct field b[2], struct solve_target target, struct error *error);
