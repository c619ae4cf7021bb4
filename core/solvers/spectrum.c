/* Finds or watches the ends of the spectrum of S^+ S. */
#include "core/fields/spinor.h"
#include "core/solvers/lanczos.h"
#include "kernels/device.h"

/* Rounding leaves a residual of about this fraction of the largest eigenvalue. */
static const double ROUNDING = 1e-15;

/* The risk is that of missing an eigenvalue just at the end of the range, where it does no harm
 * yet. One that PROBE_SOLVES solves cannot tell from that end is as harmless. */
static const double PROBE_RISK = 1e-3, PROBE_TOLERANCE = 1e-5;
enum { PROBE_SOLVES = 16 };

struct normal_operator {
  struct dirac *dirac;
  struct field *between;
};

static enum status apply_normal(void *context, struct field *out, struct field *in,
                                struct error *error) {
  (void)error;
  const struct normal_operator *normal = context;
  dirac_normal(normal->dirac, 0, out, in, normal->between);
  return STATUS_OK;
}

static bool has_converged(const struct lanczos *l, struct ritz_value end, double tolerance) {
  return end.residual <= tolerance * fabs(end.value) + ROUNDING * l->high.value;
}

/* An end stays converged once it has been, since spurious copies of it spoil the residual. */
static enum status find_ends(struct lanczos *l, struct solve_target target, struct error *error) {
  bool low = false, high = false;
  while (l->steps < target.max_iterations) {
    TRY(lanczos_advance(l, target.max_iterations, error));
    low |= has_converged(l, l->low, target.tolerance);
    high |= has_converged(l, l->high, target.tolerance);
    if (low && high)
      return STATUS_OK;
  }
  const struct ritz_value open = low ? l->high : l->low;
  return error_set(error, STATUS_NUMERICAL,
                   "the spectrum did not converge: it reached max_iterations, %d, with a residual "
                   "of %.3g at the eigenvalue %.3g, and the tolerance is %.3g",
                   target.max_iterations, open.residual, open.value, target.tolerance);
}

enum status spectrum_find(struct krylov *krylov, struct dirac *dirac, struct noise start,
                          struct solve_target target, struct interval *spectrum,
                          struct error *error) {
  TRY(dirac->methods->prepare(dirac, error));
  const double start_time = device_clock();
  struct lanczos lanczos = {.apply = apply_normal,
                            .context =
                                &(struct normal_operator){dirac, krylov_scratch(krylov, KRYLOV_SP)},
                            .halves = 1,
                            .v = krylov_scratch(krylov, KRYLOV_X),
                            .previous = krylov_scratch(krylov, KRYLOV_P),
                            .image = krylov_scratch(krylov, KRYLOV_Q)};
  lanczos_begin(&lanczos, start);
  const enum status status = find_ends(&lanczos, target, error);
  lanczos_end(&lanczos);
  *spectrum = (struct interval){fmax(lanczos.low.value, 0), lanczos.high.value};
  krylov_add_cost(krylov, start_time, lanczos.steps);
  return status;
}

/* out = -(S^+ S + shift)^-1 in, whose spectrum is in the same order with its low end spread out. */
static enum status apply_inverse(void *context, struct field *out, struct field *in,
                                 struct error *error) {
  const struct spectrum_probe *probe = context;
  struct linear_system system = {out, in, probe->target, .shift = probe->shift};
  system.target.tolerance = PROBE_TOLERANCE;
  system.target.adapts = false;
  TRY(normal_solve(probe->krylov, probe->dirac, &system, 1, error));
  spinor_combine(out, -1, out, 0, out);
  return STATUS_OK;
}

enum status spectrum_probe(struct spectrum_probe probe, struct error *error) {
  struct lanczos lanczos = {.apply = apply_inverse,
                            .context = &probe,
                            .halves = 1,
                            .v = probe.scratch[0],
                            .previous = probe.scratch[1],
                            .image = probe.scratch[2]};
  const double bound = -1 / (probe.target.range.low + probe.shift);
  lanczos_begin(&lanczos, noise_for(0, 0, NOISE_SPECTRUM, 0, 0));
  enum status status;
  do {
    status = lanczos_advance(&lanczos, lanczos.steps + 1, error);
    probe.krylov->saw_outlier |= lanczos.low.value <= bound;
  } while (status == STATUS_OK && !probe.krylov->saw_outlier && lanczos.steps < PROBE_SOLVES &&
           !lanczos_excludes(&lanczos, bound, PROBE_RISK));
  lanczos_end(&lanczos);
  return status;
}
