/* The inverter solves D x = b on all sites, by even-odd preconditioning. Collective. */
#pragma once

#include "core/solvers/cg.h"

/* x and b are pairs of fields. The tolerance bounds the residual of D itself. */
struct dirac_system {
  struct field *x, *b;
  struct solve_target target;
  bool guess;                 /* CG starts from the even half of x */
  struct solve_report report; /* set by the solve */
};

/* Returns |x|^2 over both parities. */
double full_norm2(const struct field x[2]);

/* Sets r = b - D x on all sites, and returns |r|^2. */
double dirac_residual(struct dirac *dirac, struct field r[2], struct field x[2],
                      const struct field b[2], bool dagger);

/* Returns the target for solves of D with that quark's settings. */
struct solve_target dirac_target(const struct quark_params *quark, double tolerance);

/* Solves any number of systems in batches, by the solver of the first target. The residual is zero
 * on odd sites, and a single system leaves its even half in KRYLOV_Q. */
enum status invert(struct krylov *krylov, struct dirac *dirac, bool dagger,
                   struct dirac_system systems[], int count, struct error *error);

/* A tolerance bounds the residual of the whole lattice, so it says nothing of the time slices on
 * which x has decayed below it. tail.c solves for those again, with their own residual as the
 * source. */
struct tail {
  struct krylov *krylov;
  struct reduction slices; /* has a tally for each time slice */
  int passes;              /* counts the extra passes of all solves so far */
};

void tail_init(struct tail *tail, struct arena *arena, struct krylov *krylov);

/* The caller sets b. The rest is scratch, until x has the solution. */
struct tail_system {
  struct field x[2], b[2], residual[2], correction[2];
};

void tail_system_init(struct tail_system *system, struct arena *arena, const struct tail *tail);

/* As invert(), for up to MAX_SYSTEMS systems. But each slice's residual, relative to that slice of
 * x, is at most 1000 times what the tolerance allows for the whole. A residual below 1e-140 is
 * always accepted, since its square barely fits in a double. */
enum status invert_with_tail(struct tail *tail, struct dirac *dirac, struct tail_system systems[],
                             int count, struct solve_target target, struct error *error);
