/* Finds or watches the ends of the spectrum of S^+ S, to which a hop_mass adds its square. */
#include "core/fields/spinor.h"
#include "core/solvers/bidiagonal.h"
#include "kernels/device.h"

/* Rounding leaves a residual of about this fraction of the largest eigenvalue. */
static const double ROUNDING = 1e-15;

/* In 32 bits it may move an eigenvalue by this fraction of its geometric mean with the largest. A
 * tolerance below the second number would leave room for that only in a narrow spectrum. */
static const double NARROW_ROUNDING = 1e-6, LEAST_NARROW_TOLERANCE = 1e-4;

/* The risk is that of missing an eigenvalue just at the end of the range, where it does no harm
 * yet. One that PROBE_SOLVES solves cannot tell from that end is as harmless. */
static const double PROBE_RISK = 1e-3, PROBE_TOLERANCE = 1e-5;
enum { PROBE_SOLVES = 16 };

struct search {
  struct lanczos lanczos;
  struct solve_target target;
  enum precision precision;
  bool too_narrow; /* the spectrum has proved too wide for the precision */
};

/* An end is moved inward by this, so that it stays within the spectrum. */
static double margin(const struct search *s, struct ritz_value end) {
  if (s->precision == PRECISION_64)
    return 0;
  return NARROW_ROUNDING * sqrt(fabs(end.value) * s->lanczos.high.value);
}

static bool has_converged(const struct search *s, struct ritz_value end) {
  return end.residual + 2 * margin(s, end) <=
         s->target.tolerance * fabs(end.value) + ROUNDING * s->lanczos.high.value;
}

/* An end stays converged once it has been, since spurious copies of it spoil the residual. */
static enum status find_ends(struct search *s, struct error *error) {
  struct lanczos *l = &s->lanczos;
  const struct solve_target target = s->target;
  bool low = false, high = false;
  while (l->steps < target.max_iterations) {
    TRY(lanczos_advance(l, target.max_iterations, error));
    s->too_narrow =
        s->precision == PRECISION_32 && !(4 * margin(s, l->low) < target.tolerance * l->low.value);
    low |= has_converged(s, l->low);
    high |= has_converged(s, l->high);
    if ((low && high) || s->too_narrow)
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
  enum precision precision =
      target.tolerance >= LEAST_NARROW_TOLERANCE ? PRECISION_32 : PRECISION_64;
  for (;; precision = PRECISION_64) {
    const double start_time = device_clock();
    struct bidiagonal steps;
    struct search s = {bidiagonal_begin(&steps, krylov, dirac, start, precision), target,
                       .precision = precision};
    const enum status status = find_ends(&s, error);
    lanczos_end(&s.lanczos);
    krylov_add_cost(krylov, start_time, s.lanczos.steps);
    const struct ritz_value low = s.lanczos.low, high = s.lanczos.high;
    *spectrum =
        (struct interval){fmax(low.value + margin(&s, low), 0), high.value - margin(&s, high)};
    const bool overflowed = precision == PRECISION_32 && status == STATUS_NUMERICAL &&
                            s.lanczos.steps < target.max_iterations;
    if (!s.too_narrow && !overflowed)
      return status;
  }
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
