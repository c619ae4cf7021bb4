/* Solves D x = b accurately on every time slice, also in a propagator's tail. */
#include "core/solvers/invert.h"

#include "core/fields/spinor.h"

/* A slice may be this much looser than the tolerance, which spares light quarks a second pass. */
static const double SLICE_ALLOWANCE = 1000;

/* Rounding may leave a residual of this fraction of x on a slice and its two neighbours. */
static const double ROUNDING = 1e-13;

static const double NEGLIGIBLE = 1e-140;

/* These bound the tolerance of a pass. Even at the looser, MAX_PASSES span a double's range. */
static const double TIGHTEST_PASS = 1e-12, LOOSEST_PASS = 1e-3;
enum { MAX_PASSES = 200 };

void tail_init(struct tail *tail, struct arena *arena, struct inverter *inverter) {
  *tail = (struct tail){.inverter = inverter};
  const struct field *like = &inverter->residual;
  spinor_pair_init(tail->residual, arena, like->lattice, like->ls);
  spinor_pair_init(tail->correction, arena, like->lattice, like->ls);
  reduction_init(&tail->slices, arena, like->lattice->geometry.global[TIME_AXIS]);
}

static void slice_norms(struct tail *tail, const struct field pair[2], double norms[]) {
  spinor_slice_norms2(pair, 2, &tail->slices, norms);
  for (int t = 0; t < pair->lattice->geometry.global[TIME_AXIS]; t++)
    norms[t] = sqrt(norms[t]);
}

/* A shortfall marks the slices that are not accurate yet. */
struct shortfall {
  bool slices[MAX_EXTENT];
  double residual; /* on all of them together; 0 if there are none */
  double allowed;  /* the smallest residual bound among them */
};

/* `accuracy` bounds a slice's residual over its solution. */
static struct shortfall find_shortfall(struct tail *tail, const struct field x[2],
                                       double accuracy) {
  const int slices = x->lattice->geometry.global[TIME_AXIS];
  double sizes[MAX_EXTENT], residuals[MAX_EXTENT];
  slice_norms(tail, x, sizes);
  slice_norms(tail, tail->residual, residuals);
  struct shortfall shortfall = {.allowed = INFINITY};
  for (int t = 0; t < slices; t++) {
    const double near = sizes[(t + slices - 1) % slices] + sizes[t] + sizes[(t + 1) % slices];
    const double allowed = accuracy * sizes[t] + ROUNDING * near + NEGLIGIBLE;
    if (residuals[t] <= allowed)
      continue;
    shortfall.slices[t] = true;
    shortfall.residual = hypot(shortfall.residual, residuals[t]);
    shortfall.allowed = fmin(shortfall.allowed, allowed);
  }
  return shortfall;
}

/* The residual left on accurate slices decays as the solution does, so it does the tail no harm. */
enum status invert_with_tail(struct tail *tail, struct dirac *dirac, struct field x[2],
                             struct field b[2], struct solve_target target, struct error *error) {
  TRY(invert(tail->inverter, dirac, x, b, false, target, error));
  const double tolerance = target.tolerance;
  const double accuracy = fmin(SLICE_ALLOWANCE * tolerance, sqrt(tolerance)) * sqrt(full_norm2(b)) /
                          sqrt(full_norm2(x));
  struct field *r = tail->residual;
  for (int pass = 0; pass < MAX_PASSES; pass++) {
    dirac_residual(dirac, r, x, b, false);
    const struct shortfall shortfall = find_shortfall(tail, x, accuracy);
    if (shortfall.residual == 0)
      return STATUS_OK;
    for (int parity = EVEN; parity <= ODD; parity++)
      spinor_mask(&r[parity], 1 / shortfall.residual, shortfall.slices);
    tail->passes++;
    const double needed = shortfall.allowed / shortfall.residual;
    target.tolerance = fmin(fmax(needed, fmax(tolerance, TIGHTEST_PASS)), LOOSEST_PASS);
    TRY(invert(tail->inverter, dirac, tail->correction, r, false, target, error));
    for (int parity = EVEN; parity <= ODD; parity++)
      spinor_accumulate(&x[parity], shortfall.residual, &tail->correction[parity]);
  }
  return error_set(error, STATUS_NUMERICAL, "the far time slices did not converge in %d passes",
                   MAX_PASSES);
}
