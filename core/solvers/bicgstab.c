/* BiCGStab solves W x = b for the shifted Schur operator of a Wilson-like quark. */
#include "core/solvers/shifted_schur.h"

#include "core/fields/spinor.h"
#include "kernels/device.h"
#include "kernels/site/bicgstab.h"

struct solve {
  struct krylov *krylov;
  struct shifted_schur w;
  struct field *x;
  const struct field *b;
  struct solve_target target;
  double b2, scale; /* |b|^2, and 1 / |b|, by which the iterated system is scaled */
  struct krylov_vectors *v;
  struct field *steps; /* the sum of the steps since the latest reliable update, in 32 bits */
  struct bicgstab_state *state; /* the host's copy */
  struct residuals r2;
  int wasted; /* iterations spent in a precision that failed */
};

static void control(const struct solve *s, enum bicgstab_stage stage) {
  struct krylov *krylov = s->krylov;
  LAUNCH(bicgstab_control, krylov_control(krylov), krylov->device_state.data,
         reduction_tally(&krylov->reduction), stage);
}

/* out = W in. The tally gets |out|^2 and other^+ out, for the next control kernel. */
static void apply(const struct solve *s, struct field *out, struct field *in,
                  const struct field *other) {
  const struct launch launch = krylov_launch(s->krylov, out, true);
  shifted_schur_apply_with(
      (struct schur_options){.tally = launch.tally, .halt = launch.halt, .other = other}, s->w, out,
      in);
}

/* An iteration starts with the direction, so that one that halts leaves x and r complete. */
static void iterate(void *solve) {
  const struct solve *s = solve;
  struct krylov_vectors *v = s->v;
  const struct field *shadow = &v->shadow;
  const struct bicgstab_state *state = s->krylov->device_state.data;
  const struct launch launch = krylov_launch(s->krylov, &v->r, false);
  LAUNCH(bicgstab_direction, launch, field_write(&v->p), field_read(&v->r), field_read(&v->sp),
         state);
  apply(s, &v->sp, &v->p, shadow);
  control(s, BICGSTAB_ALPHA);
  LAUNCH(bicgstab_half_step, launch, field_write(&v->r), field_read(&v->sp), state);
  apply(s, &v->q, &v->r, &v->r);
  control(s, BICGSTAB_OMEGA);
  LAUNCH(bicgstab_residual, krylov_launch(s->krylov, &v->r, true), field_write(s->steps),
         field_write(&v->r), field_read(&v->p), field_read(&v->q), field_read(shadow), state);
  control(s, BICGSTAB_BETA);
}

/* Returns how many iterations a tenfold drop may take. A stagnating solve leaves most to CG. */
static int interval_limit(const struct solve *s) {
  const double earned = fmax(200, 4.0 * (s->state->progress.iterations - s->wasted));
  return (int)fmin(fmin(earned, LONGEST_UPDATE_INTERVAL), ceil(s->target.max_iterations / 4.0));
}

/* Continues from the true residual, with the old direction and shadow residual or afresh. */
static void resume(struct solve *s, const struct field *residual, bool keep_direction) {
  struct krylov_vectors *v = s->v;
  field_narrow(&v->r, residual, s->scale);
  field_zero(s->steps);
  if (!keep_direction) {
    field_copy(&v->shadow, &v->r);
    field_zero(&v->p);
    field_zero(&v->sp);
    *s->state = (struct bicgstab_state){s->state->progress, .rho = {s->r2.latest}};
  }
  krylov_start_interval(s->krylov, s->r2, s->target,
                        (struct update_interval){.drop = 0.01, .iterations = interval_limit(s)});
}

/* Iterates from the residual `first` until the solve converges or gives up. */
static enum status run(struct solve *s, const struct field *first, struct error *error) {
  struct solve_report *report = &s->krylov->last;
  const struct progress *progress = &s->state->progress;
  struct field *residual = &s->krylov->vectors[PRECISION_64].q;
  report->gave_up = false;
  resume(s, first, false);
  for (int failed_updates = 0; failed_updates < MAX_FAILED_UPDATES;) {
    TRY(krylov_iterate(s->krylov, iterate, s, error));
    report->iterations = progress->iterations;
    /* A 16-bit residual cannot hold a NaN, so alpha must show one. */
    if (!isfinite(hypot(s->state->alpha[0], s->state->alpha[1])))
      break;
    /* After a breakdown a fresh start may help, even from a worse x. */
    const bool broken = !isnormal(hypot(s->state->beta[0], s->state->beta[1]));
    if (!(progress->r2 < s->r2.best || (broken && isfinite(progress->r2))))
      break;
    spinor_accumulate(s->x, 1 / s->scale, s->steps);
    s->r2.latest = shifted_schur_residual(s->w, residual, s->x, s->b) / s->b2;
    report->updates++;
    report->residual = sqrt(s->r2.latest);
    if (report->residual <= s->target.tolerance)
      return STATUS_OK;
    if (progress->iterations >= progress->last_iteration)
      break;
    const struct update_check check = krylov_check_update(s->krylov, &s->r2);
    const bool on_course = check.tracking && check.gaining && !broken;
    failed_updates += !on_course;
    resume(s, residual, on_course);
  }
  report->gave_up = true;
  return STATUS_OK;
}

static enum status run_raising_precision(struct solve *s, struct error *error) {
  struct solve_report *report = &s->krylov->last;
  TRY(run(s, s->b, error));
  if (!report->gave_up || report->precision != PRECISION_16 ||
      report->iterations >= s->target.max_iterations / 2)
    return STATUS_OK;
  report->precision = PRECISION_32;
  s->wasted = report->iterations;
  s->v = &s->krylov->vectors[PRECISION_32];
  return run(s, report->updates > 0 ? &s->krylov->vectors[PRECISION_64].q : s->b, error);
}

enum status bicgstab_solve(struct krylov *krylov, struct shifted_schur w, struct field *x,
                           const struct field *b, struct solve_target target, struct error *error) {
  const double start = device_clock();
  const double b2 = spinor_norm2(b);
  krylov->last =
      (struct solve_report){.residual = b2 != 0, .precision = choose_precision(target.bits, b)};
  field_zero(x);
  if (b2 == 0)
    return STATUS_OK;
  struct solve s = {.krylov = krylov,
                    .w = w,
                    .x = x,
                    .b = b,
                    .target = target,
                    .b2 = b2,
                    .scale = 1 / sqrt(b2),
                    .v = &krylov->vectors[krylov->last.precision],
                    .steps = &krylov->vectors[PRECISION_32].x,
                    .state = krylov->host_state.data,
                    .r2 = {1, 1}};
  *s.state = (struct bicgstab_state){0};
  const enum status status = run_raising_precision(&s, error);
  krylov_add_cost(krylov, start, krylov->last.iterations);
  return status;
}
