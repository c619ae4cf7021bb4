/* The iterative solvers share these targets, reports and workspace.
 *
 * A solver iterates in 16 or 32 bits with its scalars on the device. Whenever the residual has
 * fallen far enough, the solution is added up in 64 bits and the residual replaced by the true one,
 * keeping the search direction (a reliable update). Only that true residual ends a solve. */
#pragma once

#include "core/dirac/dirac.h"
#include "core/model/params.h"
#include "kernels/site/krylov.h"

struct preconditioner; /* see shifted_schur.h */

struct solve_target {
  double tolerance; /* bounds |b - Kx| / |b| for the system K x = b */
  int max_iterations;
  enum solver solver;                    /* SOLVER_BICGSTAB needs krylov_add_bicgstab() */
  struct preconditioner *preconditioner; /* if not NULL, it replaces that solver */
  bool adapts;           /* the preconditioner may learn from this solve, and renew itself first */
  int bits;              /* the precision of the first iterations: 16, 32, or 0 to choose */
  bool to_floor;         /* accept a residual that only rounding keeps above the tolerance */
  struct interval range; /* unless it is zero, CG watches for eigenvalues of S^+ S outside it */
};

struct solve_report {
  int iterations, updates;
  double residual;          /* true and relative */
  enum precision precision; /* of the last iterations */
  bool gave_up;             /* the solve missed the tolerance; x has the solution so far */
};

/* Not every vector exists in every precision: x sums many steps, so it never has 16 bits. */
struct krylov_vectors {
  struct field x, r, p;
  struct field sp;     /* S p */
  struct field q;      /* BiCGStab's W r; in 64 bits, every solver's true residual */
  struct field shadow; /* BiCGStab's shadow residual, and CG's second direction */
};

struct krylov {
  struct krylov_vectors vectors[PRECISION_COUNT];
  struct reduction reduction;
  struct buffer device_state, host_state; /* each begins with a struct progress */
  int batch;
  double decay; /* the recent fall of log |r|^2 per iteration; it only sizes the batches */
  struct solve_report last;
  bool saw_outlier; /* a solve saw an eigenvalue outside its range; the caller clears this */
  int64_t total_iterations; /* of all solves */
  double total_seconds;
};

/* The host launches `batch` iterations between checks of the state; 0 chooses. It changes no
 * bit. */
void krylov_init(struct krylov *krylov, struct arena *arena, struct lattice *lattice, int ls,
                 int batch);

/* Reserves the three further vectors that BiCGStab needs, and that CG and preconditioners do not.
 * Call it before the arena's commit. A second call does nothing. */
void krylov_add_bicgstab(struct krylov *krylov, struct arena *arena);

/* Collective. Sets and returns the error of a solve that missed its target. */
enum status solver_failure(struct solve_report report, struct solve_target target,
                           struct error *error);

/* Returns whether the target accepts a relative residual that no longer falls. `terms` is |K| |x| /
 * |b|, the size of the terms that cancel in the residual. */
bool is_rounding_floor(double residual, double terms, struct solve_target target);

/* The remaining functions are for the solvers themselves, and are collective. */

/* Returns the precision in which a solve on such fields starts. For `bits` of 0 it depends only on
 * the kind of device and the global lattice, so the process grid changes no bit. */
enum precision choose_precision(int bits, const struct field *like);

/* Returns the batch that was asked for, or for 0 one that suits the device. */
int choose_batch(int asked, int on_one_gpu);

/* These are true residuals, as |r|^2 / |b|^2. */
struct residuals {
  double latest, best;
};

/* Returns the iterated |r|^2 to aim for: just below tolerance^2, so that the true one meets it. */
double krylov_goal(double tolerance);

/* A reliable update is due when |r|^2 has fallen by `drop`, or after so many iterations. */
struct update_interval {
  double drop;
  int iterations;
};

/* Sends the host's state to the device, which may then iterate until the next reliable update. The
 * caller has set the solver's own part of that state. */
void krylov_start_interval(struct krylov *krylov, struct residuals true_r2,
                           struct solve_target target, struct update_interval interval);

/* Returns a launch over the field that does nothing after a halt. `sums` gives it the tally. */
struct launch krylov_launch(const struct krylov *krylov, const struct field *field, bool sums);

/* Sums the tally over the ranks, and returns the launch for the control kernel that reads it. */
struct launch krylov_control(struct krylov *krylov);

/* Iterates until the device halts, and leaves its state on the host. */
enum status krylov_iterate(struct krylov *krylov, void (*iteration)(void *solve), void *solve,
                           struct error *error);

struct update_check {
  bool tracking; /* the iterated residual was near the true one */
  bool gaining;  /* any drop of the iterated residual was also a true one */
};

/* Compares the iterated residual with the true one, and brings the best residual up to date. */
struct update_check krylov_check_update(const struct krylov *krylov, struct residuals *true_r2);

/* Adds the iterations, and the time since the device_clock() reading `start`, to the totals. */
void krylov_add_cost(struct krylov *krylov, double start, int iterations);

/* A solver leaves a precision after MAX_FAILED_UPDATES. Even on a plateau it computes the true
 * residual every LONGEST_UPDATE_INTERVAL iterations. */
enum { MAX_FAILED_UPDATES = 3, LONGEST_UPDATE_INTERVAL = 1000 };
