#include "core/solvers/krylov.h"

#include "comm/interrupt.h"
#include "core/fields/spinor.h"
#include "kernels/device.h"
#include "kernels/site/bicgstab.h"
#include "kernels/site/cg.h"

#include <float.h>

/* All of these are ratios of squared residuals. */
static const double OVERSHOOT = 0.7; /* the final iterated residual over the tolerance */
static const double DRIFT = 4; /* true over iterated, beyond which the recurrence has lost track */
static const double PROGRESS = 0.9; /* the least gain that an update must show */

/* A GPU gets iterations in groups, each of which becomes a graph. */
enum { GROUP = 8, LONGEST_BATCH = 8 * GROUP };

/* Smaller fields stay in a GPU's cache, where 16 bits gain nothing. */
static const double FIXED_POINT_SITES = 1 << 17;

/* A residual of so many roundings is as good as 64 bits allow. Above the ceiling the operator is
 * all but singular, and the solution of no use. */
static const double FLOOR_ROUNDINGS = 32, FLOOR_CEILING = 1e-6;

union any_state {
  struct cg_state cg;
  struct bicgstab_state bicgstab;
};

void krylov_init(struct krylov *krylov, struct arena *arena, struct lattice *lattice, int ls,
                 int batch) {
  *krylov = (struct krylov){.batch = batch};
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
    struct krylov_vectors *v = &krylov->vectors[precision];
    spinor_init(&v->p, arena, lattice, precision, EVEN, ls);
    spinor_init(&v->sp, arena, lattice, precision, EVEN, ls);
    spinor_init(&v->shadow, arena, lattice, precision, EVEN, ls);
    if (precision != PRECISION_16) {
      spinor_init(&v->x, arena, lattice, precision, EVEN, ls);
      spinor_init(&v->r, arena, lattice, precision, EVEN, ls);
    }
  }
  spinor_init(&krylov->vectors[PRECISION_64].q, arena, lattice, PRECISION_64, EVEN, ls);
  reduction_init(&krylov->reduction, arena, 1);
  arena_reserve(arena, &krylov->device_state, MEMORY_DEVICE, sizeof(union any_state));
  arena_reserve(arena, &krylov->host_state, MEMORY_STAGING, sizeof(union any_state));
}

void krylov_add_bicgstab(struct krylov *krylov, struct arena *arena) {
  struct krylov_vectors *v32 = &krylov->vectors[PRECISION_32],
                        *v16 = &krylov->vectors[PRECISION_16];
  if (v32->q.lattice)
    return;
  field_init_like(&v32->q, arena, &v32->p, EVEN, v32->p.ls);
  field_init_like(&v16->q, arena, &v16->p, EVEN, v16->p.ls);
  field_init_like(&v16->r, arena, &v16->p, EVEN, v16->p.ls);
}

enum status solver_failure(struct solve_report report, struct solve_target target,
                           struct error *error) {
  TRY(devices_status(error));
  return error_set(error, STATUS_NUMERICAL,
                   "the solver did not converge: %s at a true residual of %.3g after %d "
                   "iterations, and the tolerance is %.3g",
                   report.iterations >= target.max_iterations ? "it reached max_iterations"
                                                              : "it stalled in 64 bits",
                   report.residual, report.iterations, target.tolerance);
}

bool is_rounding_floor(double residual, double terms, struct solve_target target) {
  return target.to_floor && residual <= fmin(FLOOR_ROUNDINGS * DBL_EPSILON * terms, FLOOR_CEILING);
}

enum precision choose_precision(int bits, const struct field *like) {
  if (bits != 0)
    return bits == 16 ? PRECISION_16 : PRECISION_32;
  const bool large = lattice_volume(like->lattice) * like->ls >= FIXED_POINT_SITES;
  return large && device_info()->backend == BACKEND_CUDA ? PRECISION_16 : PRECISION_32;
}

/* Where the host waits at every sum anyway, running ahead would only waste messages. */
int choose_batch(int asked, int on_one_gpu) {
  const bool runs_ahead = device_info()->backend == BACKEND_CUDA && comm_size() == 1;
  return asked > 0 ? asked : runs_ahead ? on_one_gpu : 1;
}

double krylov_goal(double tolerance) {
  return OVERSHOOT * (tolerance * tolerance);
}

void krylov_start_interval(struct krylov *krylov, struct residuals true_r2,
                           struct solve_target target, struct update_interval interval) {
  struct progress *progress = krylov->host_state.data;
  const int left = target.max_iterations - progress->iterations;
  progress->halt = 0;
  progress->threshold = fmax(krylov_goal(target.tolerance), interval.drop * true_r2.best);
  progress->last_iteration =
      progress->iterations + (left < interval.iterations ? left : interval.iterations);
  progress->r2 = true_r2.latest;
  device_send(krylov->device_state.data, progress, krylov->host_state.bytes);
  /* A solve that was interrupted may have left a sum. */
  device_zero(reduction_tally(&krylov->reduction), sizeof(struct tally));
}

struct launch krylov_launch(const struct krylov *krylov, const struct field *field, bool sums) {
  struct launch launch = over_field(field);
  launch.halt = &((const struct progress *)krylov->device_state.data)->halt;
  launch.tally = sums ? reduction_tally(&krylov->reduction) : NULL;
  return launch;
}

struct launch krylov_control(struct krylov *krylov) {
  reduction_share(&krylov->reduction, 1);
  struct launch launch = krylov_launch(krylov, &krylov->vectors[PRECISION_64].x, false);
  launch.items = 1;
  return launch;
}

/* Returns enough iterations to reach the halt at the recent rate, since a check by the host costs
 * about as much as several iterations that do nothing. */
static int expected_iterations(const struct krylov *krylov) {
  const struct progress *progress = krylov->host_state.data;
  const double expected =
      krylov->decay > 0 ? log(progress->r2 / progress->threshold) / krylov->decay : 2 * GROUP;
  const double most = fmin(LONGEST_BATCH, progress->last_iteration - progress->iterations);
  return (int)fmax(fmin(expected + 2, most), 1);
}

enum status krylov_iterate(struct krylov *krylov, void (*iteration)(void *solve), void *solve,
                           struct error *error) {
  struct progress *progress = krylov->host_state.data;
  const struct progress first = *progress;
  device_submit(); /* or each size of batch would need two graphs */
  do {
    const int batch = choose_batch(krylov->batch, expected_iterations(krylov));
    for (int i = 1; i <= batch; i++) {
      iteration(solve);
      if (i % GROUP == 0)
        device_submit();
    }
    device_download(progress, krylov->device_state.data, krylov->host_state.bytes);
    TRY(interrupt_point(error));
    if (progress->iterations - first.iterations > 1)
      krylov->decay = log(first.r2 / progress->r2) / (progress->iterations - first.iterations);
  } while (!progress->halt);
  return STATUS_OK;
}

struct update_check krylov_check_update(const struct krylov *krylov, struct residuals *true_r2) {
  const struct progress *iterated = krylov->host_state.data;
  /* A residual may rise for a while, so only a drop that was claimed must be real. */
  const struct update_check check = {
      isfinite(iterated->r2) && true_r2->latest <= DRIFT * iterated->r2,
      iterated->r2 > iterated->threshold || true_r2->latest < PROGRESS * true_r2->best};
  true_r2->best = fmin(true_r2->best, true_r2->latest);
  return check;
}

void krylov_add_cost(struct krylov *krylov, double start, int iterations) {
  krylov->total_iterations += iterations;
  krylov->total_seconds += device_clock() - start;
}
