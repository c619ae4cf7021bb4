/* The inverter solves D x = b on all sites, by even-odd preconditioning. Collective. */
#pragma once

#include "core/solvers/cg.h"

struct inverter {
  struct krylov *krylov;
  struct field reduced, source, correction;
  struct field residual; /* b - D x of the latest solve, which is zero on odd sites */
};

/* Returns |x|^2 over both parities. */
double full_norm2(const struct field x[2]);

/* Sets r = b - D x on all sites, and returns |r|^2. */
double dirac_residual(struct dirac *dirac, struct field r[2], struct field x[2],
                      const struct field b[2], bool dagger);

void inverter_init(struct inverter *inverter, struct arena *arena, struct krylov *krylov);

/* Returns the target for solves of D with that quark's settings. */
struct solve_target dirac_target(const struct quark_params *quark, double tolerance);

/* The tolerance bounds the residual of D itself, not that of the normal equations. */
enum status invert(struct inverter *inverter, struct dirac *dirac, struct field x[2],
                   struct field b[2], bool dagger, struct solve_target target, struct error *error);

/* As invert(), with the even half of x as a guess. */
enum status invert_from(struct inverter *inverter, struct dirac *dirac, struct field x[2],
                        struct field b[2], bool dagger, struct solve_target target,
                        struct error *error);

/* A tolerance bounds the residual of the whole lattice, so it says nothing of the time slices on
 * which x has decayed below it. tail.c solves for those again, with their own residual as the
 * source. */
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
