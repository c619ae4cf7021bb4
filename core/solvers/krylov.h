/* The iterative solvers share these targets, reports and workspace.
 *
 * A solver iterates in 16 or 32 bits with its scalars on the device. Whenever the residual has
 * fallen far enough, the solution is added up in 64 bits and the residual replaced by the true one,
 * keeping the search direction (a reliable update). Only that true residual ends a solve.
 *
 * A solver takes several systems at once. It works in rounds: they iterate together until each has
 * halted for its own reliable update, and then all make those together. */
#pragma once

#include "core/model/params.h"
#include "core/solvers/batch_space.h"
#include "kernels/site/krylov.h"

struct multishift;     /* see multishift.h */
struct preconditioner; /* see shifted_schur.h */

struct solve_target {
  double tolerance; /* bounds |b - Kx| / |b| for the system K x = b */
  int max_iterations;
  enum solver solver;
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

/* x and b are even and in 64 bits. */
struct linear_system {
  struct field *x;
  const struct field *b;
  struct solve_target target;
  double shift;                  /* of the normal equations; at least 0 */
  bool guess;                    /* start from x, unless that is worse than zero */
  struct multishift *multishift; /* larger shifts that CG solves too, or NULL; excludes a guess */
  struct solve_report report;    /* starts as zero; each solver adds its iterations */
};

/* A solver recasts the vectors of a slot to the precisions that it needs. */
enum krylov_vector {
  KRYLOV_ODD,
  KRYLOV_X, /* the steps since the latest reliable update; they are many, so never in 16 bits */
  KRYLOV_R,
  KRYLOV_P,
  KRYLOV_SHADOW, /* BiCGStab's shadow residual, and CG's second direction */
  KRYLOV_SP,     /* S p */
  KRYLOV_KP,     /* K p for the operator K that CG iterates on; no other solver uses it */
  KRYLOV_Q,      /* BiCGStab's W r, and CG's M p; in 64 bits, every solver's true residual */
  KRYLOV_SOURCE, /* no solver uses it, so a caller may keep b there */
  KRYLOV_VECTORS
};

/* A workspace must not move. */
struct krylov {
  struct batch_space space; /* each state begins with a struct progress */
  int burst;
  double decay[MAX_SYSTEMS]; /* the recent fall of log2 |r|^2 per iteration; it only sizes the
                                bursts */
  bool saw_outlier; /* a solve saw an eigenvalue outside its range; the caller clears this */
  int64_t total_iterations; /* of all solves */
  double total_seconds;
};

/* The host launches a burst of so many iterations between checks of the states; 0 chooses. It
 * changes no bit. */
void krylov_init(struct krylov *krylov, struct arena *arena, struct lattice *lattice,
                 struct operator_shape shape, int burst);

/* Returns a vector of a slot in that precision, as field_recast() does. */
struct field *krylov_vector(struct krylov *krylov, int slot, enum krylov_vector which,
                            enum precision precision);

/* Between solves, the vectors of the first slot serve as 64-bit scratch. After a solve of one
 * system, KRYLOV_Q has its true residual. */
static inline struct field *krylov_scratch(struct krylov *krylov, enum krylov_vector which) {
  return krylov_vector(krylov, 0, which, PRECISION_64);
}

/* Returns the first of some systems that gave up, or 0. */
int first_failure(const struct linear_system systems[], int count);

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

/* Returns the burst that was asked for, or for 0 one that suits the device. */
int choose_burst(int asked, int without_waits);

/* A solve keeps its latest and its best true |r|^2, on the scale of the iteration. */
struct residuals {
  double latest, best;
};

/* Returns the iterated |r|^2 to aim for: just below tolerance^2, so that the true one meets it. */
double krylov_goal(double tolerance);

/* A reliable update is due when |r|^2 has fallen by `drop` or to `goal`, or after so many
 * iterations. */
struct update_interval {
  double drop, goal;
  int iterations;
};

/* Lets a system iterate until its next reliable update. */
void progress_start(struct progress *progress, struct residuals true_r2, int max_iterations,
                    struct update_interval interval);

/* Sends the host's states of those slots to the device, and holds what follows for a graph. */
void krylov_start_round(struct krylov *krylov, const struct slots *slots);

/* Returns the step of an iteration in that precision. */
struct batch_step krylov_step(struct krylov *krylov, const struct slots *slots,
                              enum precision precision, int first_sum);

/* Returns a step of a reliable update, which no halt stops, and whose sums have all places. */
struct batch_step krylov_update_step(struct krylov *krylov, const struct slots *slots,
                                     int first_sum);

/* Takes the sums of such steps, by slot. */
void krylov_take_sums(struct krylov *krylov, const struct slots *slots,
                      double sums[MAX_SYSTEMS][UPDATE_SUMS]);

/* Iterates until all the slots have halted, and leaves their states on the host. An iteration gets
 * those that may still run. */
enum status krylov_iterate(struct krylov *krylov, struct slots slots,
                           void (*iteration)(void *solver, const struct slots *running),
                           void *solver, struct error *error);

struct update_check {
  bool tracking; /* the iterated residual was near the true one */
  bool gaining;  /* any drop of the iterated residual was also a true one */
};

/* Compares the iterated residual with the true one, and brings the best residual up to date. */
struct update_check krylov_check_update(const struct progress *iterated, struct residuals *true_r2);

/* Counts the iterations in the reports of some systems. */
int64_t iterations_of(const struct linear_system systems[], int count);

/* Adds the iterations, and the time since the device_clock() reading `start`, to the totals. */
void krylov_add_cost(struct krylov *krylov, double start, int64_t iterations);

/* A solver leaves a precision after MAX_FAILED_UPDATES. Even on a plateau it computes the true
 * residual every LONGEST_UPDATE_INTERVAL iterations. */
enum { MAX_FAILED_UPDATES = 3, LONGEST_UPDATE_INTERVAL = 1000 };
