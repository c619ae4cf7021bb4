/* Conjugate gradients on the normal equations S^+ S x = b, in mixed precision.
 *
 * The iteration runs in 32 bits with its scalars on the device. Whenever the residual has fallen
 * tenfold, the solution is added up in 64 bits and the residual replaced by the true one, keeping
 * the search direction (a reliable update). Only that true residual ends a solve. If 32 bits stall,
 * the solve goes on in 64; if those stall, it fails. */
#ifndef HMCD_CORE_SOLVERS_CG_H
#define HMCD_CORE_SOLVERS_CG_H

#include "core/dirac/dirac.h"

struct solve_target {
  double tolerance; /* on |b - Kx| / |b| for the system K x = b */
  int max_iterations;
};

struct solve_report {
  int iterations, updates;
  double residual; /* true and relative */
  bool promoted;   /* to 64 bits */
  bool gave_up;    /* short of the tolerance, with the solution so far in x */
};

struct cg_vectors {
  struct field x, r, p;
  struct field sp, q; /* S p and S^+ S p */
};

struct cg {
  struct cg_vectors vectors[PRECISION_COUNT];
  struct reduction reduction;
  struct buffer device_state, host_state;
  int batch;
  struct solve_report last;
  int64_t total_iterations; /* of all solves */
  double total_seconds;
};

/* `batch` iterations are launched between looks at the state; 0 chooses. It changes no bit. */
void cg_init(struct cg *cg, struct arena *arena, struct lattice *lattice, int ls, int batch);

/* Collective. Starts from zero; x and b are even and in 64 bits. */
enum status cg_solve(struct cg *cg, struct dirac *dirac, struct field *x, const struct field *b,
                     struct solve_target target, struct error *error);

/* The same for S^+ S + shift, with shift >= 0. */
enum status cg_solve_shifted(struct cg *cg, struct dirac *dirac, double shift, struct field *x,
                             const struct field *b, struct solve_target target,
                             struct error *error);

/* Collective. The error of a solve that ended short of its target. */
enum status solver_failure(struct solve_report report, struct solve_target target,
                           struct error *error);

#endif
