#include "core/solvers/krylov.h"

#include "comm/interrupt.h"
#include "kernels/device.h"
#include "kernels/site/bicgstab.h"
#include "kernels/site/cg.h"

#include <float.h>

/* All of these are ratios of squared residuals. */
static const double OVERSHOOT = 0.7; /* the final iterated residual over the tolerance */
static const double DRIFT = 4; /* true over iterated, beyond which the recurrence has lost track */
static const double PROGRESS = 0.9; /* the least gain that an update must show */

/* A GPU gets iterations in groups, each of which becomes a graph. */
enum { GROUP = 8, LONGEST_BURST = 8 * GROUP, LONGEST_MPI_BURST = 2 * GROUP };

/* Smaller fields stay in a GPU's cache, where 16 bits gain nothing. */
static const double FIXED_POINT_SITES = 1 << 17;

/* A residual of so many roundings is as good as 64 bits allow. Above the ceiling the operator is
 * all but singular, and the solution of no use. */
static const double FLOOR_ROUNDINGS = 32, FLOOR_CEILING = 1e-6;

union any_state {
  struct cg_state cg;
  struct bicgstab_state bicgstab;
};

void krylov_init(struct krylov *krylov, struct arena *arena, struct lattice *lattice,
                 struct operator_shape shape, int burst) {
  *krylov = (struct krylov){.burst = burst};
  batch_space_init(
      &krylov->space, arena, lattice,
      (struct batch_layout){shape, KRYLOV_VECTORS, PRECISION_64, sizeof(union any_state)});
}

struct field *krylov_vector(struct krylov *krylov, int slot, enum krylov_vector which,
                            enum precision precision) {
  return field_recast(&krylov->space.vectors[slot][which], precision);
}

int first_failure(const struct linear_system systems[], int count) {
  for (int i = 0; i < count; i++)
    if (systems[i].report.gave_up)
      return i;
  return 0;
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
  const bool large = lattice_volume(like->lattice) * like->multiplicity >= FIXED_POINT_SITES;
  return large && device_info()->backend == BACKEND_CUDA ? PRECISION_16 : PRECISION_32;
}

/* Where the host waits at every sum anyway, running ahead would only waste messages. */
int choose_burst(int asked, int without_waits) {
  const bool runs_ahead = transport_path() == TRANSPORT_NCCL ||
                          (device_info()->backend == BACKEND_CUDA && comm_size() == 1);
  return asked > 0 ? asked : runs_ahead ? without_waits : 1;
}

double krylov_goal(double tolerance) {
  return OVERSHOOT * (tolerance * tolerance);
}

void progress_start(struct progress *progress, struct residuals true_r2, int max_iterations,
                    struct update_interval interval) {
  const int left = max_iterations - progress->iterations;
  progress->halt = 0;
  progress->threshold =
      fmax(fmin(interval.goal, OVERSHOOT * true_r2.best), interval.drop * true_r2.best);
  progress->last_iteration =
      progress->iterations + (left < interval.iterations ? left : interval.iterations);
  progress->r2 = true_r2.latest;
}

/* The states travel as one piece, up to that of the last slot. */
static size_t states_bytes(const struct batch_space *space, const struct slots *slots) {
  return (size_t)(slots->index[slots->count - 1] + 1) * space->layout.state_bytes;
}

void krylov_start_round(struct krylov *krylov, const struct slots *slots) {
  const struct batch_space *space = &krylov->space;
  device_hold();
  device_send(space->device_states.data, space->host_states.data, states_bytes(space, slots));
}

struct batch_step krylov_step(struct krylov *krylov, const struct slots *slots,
                              enum precision precision, int first_sum) {
  return (struct batch_step){&krylov->space, slots, places_for(precision), first_sum,
                             .halts = true};
}

struct batch_step krylov_update_step(struct krylov *krylov, const struct slots *slots,
                                     int first_sum) {
  return (struct batch_step){&krylov->space, slots, all_places(), first_sum, .halts = false};
}

void krylov_take_sums(struct krylov *krylov, const struct slots *slots,
                      double sums[MAX_SYSTEMS][UPDATE_SUMS]) {
  reduction_take_digits(&krylov->space.sums, slots->index[slots->count - 1] + 1, sums);
}

/* All ranks must get the same bursts, so this takes nothing from their maths libraries. */
static double rough_log2(double x) {
  int exponent = 0;
  const double fraction = frexp(x, &exponent);
  return exponent + 2 * fraction - 2;
}

static const struct progress *progress_of(const struct krylov *krylov, int slot) {
  return batch_host_state(&krylov->space, slot);
}

/* `share` scales the estimate from the decay, but not the end of the interval, which is certain. */
static double expected_iterations(const struct krylov *krylov, int slot, double share) {
  const struct progress *progress = progress_of(krylov, slot);
  const double decay = krylov->decay[slot];
  return fmin(decay > 0 ? share * rough_log2(progress->r2 / progress->threshold) / decay : GROUP,
              progress->last_iteration - progress->iterations);
}

/* A burst aims at the first halt, and at those soon after it. On one GPU it goes a little further,
 * since a check by the host costs as much as several iterations that do nothing. With halos those
 * still send their messages, so there it stops short. */
static int next_burst(const struct krylov *krylov, const struct slots *slots) {
  const bool nccl = transport_path() == TRANSPORT_NCCL, sends = nccl || comm_size() > 1;
  const double share = nccl ? 0.9 : sends ? 0.8 : 1;
  double first = INFINITY, aim = 0;
  EACH_SLOT (i, slot, slots)
    first = fmin(first, expected_iterations(krylov, slot, share));
  EACH_SLOT (i, slot, slots)
    if (expected_iterations(krylov, slot, share) <= first + GROUP)
      aim = fmax(aim, expected_iterations(krylov, slot, share));
  if (krylov->burst > 0 || !sends)
    return choose_burst(krylov->burst, (int)fmin(aim + 2, LONGEST_BURST));
  return (int)fmax(nccl ? fmin(ceil(aim), LONGEST_BURST) : fmin(aim, LONGEST_MPI_BURST), 1);
}

enum status krylov_iterate(struct krylov *krylov, struct slots slots,
                           void (*iteration)(void *solver, const struct slots *running),
                           void *solver, struct error *error) {
  const struct batch_space *space = &krylov->space;
  struct progress first[MAX_SYSTEMS];
  EACH_SLOT (i, slot, &slots)
    first[slot] = *progress_of(krylov, slot);
  device_submit(); /* or each size of burst would need two graphs */
  while (slots.count > 0) {
    const int burst = next_burst(krylov, &slots);
    for (int i = 1; i <= burst; i++) {
      device_hold();
      iteration(solver, &slots);
      if (i % GROUP == 0)
        device_submit();
    }
    device_submit_and_download(space->host_states.data, space->device_states.data,
                               states_bytes(space, &slots));
    const enum status status = interrupt_point(error);
    if (status != STATUS_OK) { /* The next solve must find no sum. */
      device_zero(space->sums.device.data, space->sums.device.bytes);
      return status;
    }
    struct slots running = {0};
    EACH_SLOT (i, slot, &slots) {
      const struct progress *progress = progress_of(krylov, slot);
      const int taken = progress->iterations - first[slot].iterations;
      if (taken > 1 && isnormal(first[slot].r2 / progress->r2))
        krylov->decay[slot] = rough_log2(first[slot].r2 / progress->r2) / taken;
      if (!progress->halt)
        slots_add(&running, slot);
    }
    slots = running;
  }
  return STATUS_OK;
}

struct update_check krylov_check_update(const struct progress *iterated,
                                        struct residuals *true_r2) {
  /* A residual may rise for a while, so only a drop that was claimed must be real. */
  const struct update_check check = {
      isfinite(iterated->r2) && true_r2->latest <= DRIFT * iterated->r2,
      iterated->r2 > iterated->threshold || true_r2->latest < PROGRESS * true_r2->best};
  true_r2->best = fmin(true_r2->best, true_r2->latest);
  return check;
}

int64_t iterations_of(const struct linear_system systems[], int count) {
  int64_t sum = 0;
  for (int i = 0; i < count; i++)
    sum += systems[i].report.iterations;
  return sum;
}

void krylov_add_cost(struct krylov *krylov, double start, int64_t iterations) {
  krylov->total_iterations += iterations;
  krylov->total_seconds += device_clock() - start;
}
