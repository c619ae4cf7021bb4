/* What the iterative solvers share: their targets, their reports and their work space.
 *
 * A solver iterates in 16 or 32 bits with its scalars on the device. Whenever the residual has
 * fallen far enough, the solution is added up in 64 bits and the residual replaced by the true one,
 * keeping the search direction (a reliable update). Only that true residual ends a solve. */
#ifndef HMCD_CORE_SOLVERS_KRYLOV_H
#define HMCD_CORE_SOLVERS_KRYLOV_H

#include "core/dirac/dirac.h"
#include "core/model/params.h"
#include "kernels/site/krylov.h"

struct preconditioner;

struct solve_target {
  double tolerance; /* on |b - Kx| / |b| for the system K x = b */
  int max_iterations;
  enum solver solver;                    /* where there is a choice */
  struct preconditioner *preconditioner; /* if not NULL, it takes that solver's place */
  bool adapts;   /* this solve counts toward a refresh of its subspace, and may begin with one */
  int bits;      /* to begin with: 16, 32, or 0 to choose */
  bool to_floor; /* a solve that only rounding keeps from the tolerance has succeeded */
  struct interval range; /* unless it is zero, CG watches for eigenvalues of S^+ S outside it */
};

struct solve_report {
  int iterations, updates;
  double residual;          /* true and relative */
  enum precision precision; /* of the last iterations */
  bool gave_up;             /* short of the tolerance, with the solution so far in x */
};

/* Not all are there in every precision. A sum of many steps, as x, is never kept in 16 bits. */
struct krylov_vectors {
  struct field x, r, p;
  struct field sp;     /* S p */
  struct field q;      /* of BiCGStab; in 64 bits it holds true residuals */
  struct field shadow; /* of BiCGStab, and CG's second direction */
};

struct krylov {
  struct krylov_vectors vectors[PRECISION_COUNT];
  struct reduction reduction;
  struct buffer device_state, host_state; /* each begins with a struct progress */
  int batch;
  double decay; /* of log |r|^2 in an iteration, lately; it sizes the batches and changes no bit */
  struct solve_report last;
  bool saw_outlier;         /* some solve has, beyond its target's range; the caller clears it */
  int64_t total_iterations; /* of all solves */
  double total_seconds;
};

/* A preconditioner such as multigrid embeds this first. It brings the flexible outer solver that it
 * needs, which solves W x = b as bicgstab_solve() does. */
struct preconditioner {
  enum status (*solve)(struct krylov *krylov, struct shifted_schur w, struct field *x,
                       const struct field *b, struct solve_target target, struct error *error);
};

/* `batch` iterations are launched between looks at the state; 0 chooses. It changes no bit. */
void krylov_init(struct krylov *krylov, struct arena *arena, struct lattice *lattice, int ls,
                 int batch);

/* Reserves the three further vectors that BiCGStab needs, and that CG and preconditioners do not.
 * Call it before the arena's commit. A second call does nothing. */
void krylov_add_bicgstab(struct krylov *krylov, struct arena *arena);

/* Collective. The error of a solve that ended short of its target. */
enum status solver_failure(struct solve_report report, struct solve_target target,
                           struct error *error);

/* Whether the target accepts a relative residual that no longer falls. `terms` is |K| |x| / |b|,
 * the size of what cancels in it. */
bool is_rounding_floor(double residual, double terms, struct solve_target target);

/* The rest is for the solvers themselves, and collective. */

/* For a solve on fields like that, to begin with. It depends on the kind of device and the global
 * lattice alone. */
enum precision choose_precision(int bits, const struct field *like);

/* The batch that was asked for, or for 0 one that suits the device. */
int choose_batch(int asked, int on_one_gpu);

/* A solve's true residuals, as squares over that of the source. */
struct residuals {
  double latest, best;
};

/* The square at which iterating ends, a little below the tolerance's so that the true one follows.
 */
double krylov_goal(double tolerance);

/* From one update to the next: |r|^2 falls by `drop`, or so many iterations pass. */
struct update_interval {
  double drop;
  int iterations;
};

/* Lets the device go on from the latest residual until the next update. The rest of the host's
 * state must be set. */
void krylov_release(struct krylov *krylov, struct residuals true_r2, struct solve_target target,
                    struct update_interval interval);

/* A launch over that field that does nothing after a halt; with `sums` it adds to the tally. */
struct launch krylov_launch(const struct krylov *krylov, const struct field *field, bool sums);

/* The launch of a kernel that takes the tally, which this sums over the ranks. */
struct launch krylov_control(struct krylov *krylov);

/* Iterates until the device halts, and leaves its state on the host. */
enum status krylov_iterate(struct krylov *krylov, void (*iteration)(void *solve), void *solve,
                           struct error *error);

struct verdict {
  bool tracking; /* the iterated residual was near the true one */
  bool gaining;  /* a drop that it claimed was real */
};

/* At an update. Also brings the best residual up to date. */
struct verdict krylov_judge(const struct krylov *krylov, struct residuals *true_r2);

/* Adds to the totals the time since `start`, a reading of device_clock(). */
void krylov_charge(struct krylov *krylov, double start, int iterations);

enum {
  MAX_SETBACKS = 3,
  LONGEST_UPDATE_INTERVAL =
      1000, /* iterations without an update, so that a plateau is checked too */
};

#endif
