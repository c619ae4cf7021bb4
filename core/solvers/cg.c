#include "core/solvers/cg.h"

#include "core/fields/spinor.h"
#include "core/solvers/multishift.h"
#include "kernels/device.h"
#include "kernels/site/cg.h"

/* Recompute the true residual whenever |r|^2 has fallen by this factor. */
static const double RELIABLE_UPDATE_DROP = 1e-4;

/* In 16 bits the iterated residual drifts from the true one sooner, above all for low modes, and a
 * reliable update that corrects much of it costs iterations. So the interval between updates adapts
 * to the drift, which is the relative change of |r|^2 at an update. */
enum { SHORTEST_INTERVAL_16 = 32, FIRST_INTERVAL_16 = 100, LONGEST_INTERVAL_16 = 250 };
static const double TARGET_DRIFT = 0.001;
static const double MOST_GROWTH = 1.25;
static const double HOPELESS_DRIFT = 0.05; /* in the shortest interval, this calls for 32 bits */

struct solve {
  struct krylov *krylov;
  struct normal_system system;
  struct solve_target target;
  struct multishift *multishift;
  double b2;
  struct field *x, *r;
  struct field *p[2], *sp; /* in the operator's precision; the two directions alternate */
  int turn;                /* the index in p of this iteration's direction */
  struct cg_state *state;  /* the host's copy */
  struct residuals r2;
  int failed_updates;
  int interval; /* the most iterations between updates */
};

static void use_precision(struct solve *s, enum precision precision) {
  struct krylov_vectors *vectors = s->krylov->vectors;
  s->x = &vectors[real_precision(precision)].x;
  s->r = &vectors[real_precision(precision)].r;
  s->p[0] = &vectors[precision].p;
  s->p[1] = &vectors[precision].shadow;
  s->sp = &vectors[precision].sp;
  s->krylov->last.precision = precision;
  s->failed_updates = 0;
  s->interval = precision == PRECISION_16 ? FIRST_INTERVAL_16 : LONGEST_UPDATE_INTERVAL;
}

static void control(const struct solve *s, enum cg_stage stage) {
  struct krylov *krylov = s->krylov;
  LAUNCH(cg_control, krylov_control(krylov), krylov->device_state.data,
         s->multishift ? s->multishift->device_state.data : NULL,
         reduction_tally(&krylov->reduction), stage);
}

static struct cg_steps steps_of(const struct solve *s) {
  return (struct cg_steps){field_write(s->x), field_read(s->p[s->turn]),
                           s->turn ? field_read(s->p[0]) : (struct view){0},
                           s->krylov->device_state.data};
}

/* Also makes p[next_turn] the current direction. */
static struct cg_direction_args direction_args(struct solve *s, int next_turn) {
  const struct cg_steps steps = steps_of(s);
  s->turn = next_turn;
  return (struct cg_direction_args){steps, field_write(s->p[next_turn]), field_write(s->r),
                                    s->system.shift};
}

static struct launch direction_launch(const struct solve *s) {
  return krylov_launch(s->krylov, s->sp, s->system.shift != 0);
}

/* An iteration that halts skips its last kernel, so kernel_cg_collect() adds its steps to x. */
static void iterate(void *solve) {
  struct solve *s = solve;
  struct dirac *dirac = s->system.dirac;
  struct field *p = s->p[s->turn];
  const struct cg_state *state = s->krylov->device_state.data;
  const struct launch launch = krylov_launch(s->krylov, p, true);
  dirac->methods->schur(dirac, s->sp, p,
                        (struct schur_options){.tally = launch.tally, .halt = launch.halt});
  control(s, CG_AFTER_OPERATOR);
  dirac->methods->schur(dirac, s->r, s->sp,
                        (struct schur_options){.dagger = true,
                                               .tally = launch.tally,
                                               .halt = launch.halt,
                                               .residual = s->r,
                                               .p = p,
                                               .alpha = &state->alpha,
                                               .shift = s->system.shift});
  control(s, CG_AFTER_RESIDUAL);
  const struct cg_direction_args args = direction_args(s, !s->turn);
  kernel_cg_direction(direction_launch(s), &args);
  if (s->multishift)
    multishift_step(s->multishift, s->r, launch.halt);
}

/* Iterates until a reliable update is due, and adds the steps to the 64-bit solution. */
static enum status iterate_to_update(struct solve *s, struct error *error) {
  const struct progress *progress = &s->state->progress;
  const int before = progress->iterations;
  TRY(krylov_iterate(s->krylov, iterate, s, error));
  s->turn = (progress->iterations - before - 1) % 2; /* the host may have run ahead */
  if (isfinite(progress->r2))
    LAUNCH(cg_collect, over_field(s->sp), field_write(s->system.x), steps_of(s));
  return STATUS_OK;
}

/* Continues from the true residual, with the old search direction or afresh. */
static void resume(struct solve *s, const struct field *residual, bool keep_direction) {
  struct cg_state *state = s->state;
  state->beta = keep_direction ? s->r2.latest / state->previous_r2 : 0;
  krylov_start_interval(s->krylov, s->r2, s->target,
                        (struct update_interval){RELIABLE_UPDATE_DROP, s->interval});
  if (!keep_direction) {
    field_zero(s->x);
    field_zero(s->p[s->turn]);
  }
  LAUNCH(cg_resume, direction_launch(s), direction_args(s, 0), field_read(residual));
  if (s->multishift && keep_direction)
    multishift_update(s->multishift, s->r, state->alpha, state->beta, 1 / state->scale);
}

/* Switches from 16 bits to 32, and converts the search direction by way of 64. */
static void raise_precision(struct solve *s) {
  struct field *wide = &s->krylov->vectors[PRECISION_64].p;
  field_zero(wide);
  spinor_accumulate(wide, 1, s->p[s->turn]);
  use_precision(s, PRECISION_32);
  field_narrow(s->p[s->turn], wide, 1);
}

/* The drift grows as the square of the interval. */
static void adapt_interval(struct solve *s) {
  const double drift = fabs(s->r2.latest / s->state->progress.r2 - 1);
  if (drift > HOPELESS_DRIFT && s->interval == SHORTEST_INTERVAL_16) {
    raise_precision(s);
    return;
  }
  const double fitted = s->interval * fmin(sqrt(TARGET_DRIFT / drift), MOST_GROWTH);
  s->interval = (int)fmax(SHORTEST_INTERVAL_16, fmin(fitted, LONGEST_INTERVAL_16));
}

/* Ends the multishift solve with the solutions so far, since those cannot follow a restart. */
static void finish_shifts(struct solve *s) {
  if (s->multishift)
    multishift_update(s->multishift, s->r, s->state->alpha, 0, 1 / s->state->scale);
  s->multishift = NULL;
}

double normal_residual(struct krylov *krylov, const struct normal_system *system) {
  struct krylov_vectors *v64 = &krylov->vectors[PRECISION_64];
  struct dirac *dirac = system->dirac;
  struct lattice *lattice = system->x->lattice;
  dirac_schur(dirac, &v64->sp, system->x, false);
  dirac->methods->schur(dirac, &v64->q, &v64->sp,
                        (struct schur_options){.dagger = true,
                                               .tally = reduction_tally(&lattice->reduction),
                                               .residual = system->b,
                                               .p = system->x,
                                               .shift = system->shift});
  return lattice_totals(lattice).sum[0];
}

/* Returns whether the true residual meets the target. */
static bool has_converged(struct solve *s) {
  struct solve_report *report = &s->krylov->last;
  s->r2.latest = normal_residual(s->krylov, &s->system) / s->b2;
  report->updates++;
  report->iterations = s->state->progress.iterations;
  report->residual = sqrt(s->r2.latest);
  return report->residual <= s->target.tolerance;
}

static enum status give_up(const struct solve *s, struct error *error) {
  s->krylov->last.gave_up = true;
  return solver_failure(s->krylov->last, s->target, error);
}

/* The residual is rounding noise by now, so S applied to it shows the operator's typical size. */
static bool has_reached_floor(const struct solve *s) {
  struct krylov_vectors *v64 = &s->krylov->vectors[PRECISION_64];
  dirac_schur(s->system.dirac, &v64->sp, &v64->q, false);
  const double size = spinor_norm2(&v64->sp) / (s->r2.latest * s->b2) + s->system.shift;
  return is_rounding_floor(s->krylov->last.residual, size * sqrt(spinor_norm2(s->system.x) / s->b2),
                           s->target);
}

static enum status run(struct solve *s, struct error *error) {
  struct solve_report *report = &s->krylov->last;
  const struct field *residual = &s->krylov->vectors[PRECISION_64].q;
  if (s->system.guess && has_converged(s))
    return STATUS_OK;
  if (report->iterations >= s->target.max_iterations)
    return give_up(s, error);
  const bool from_guess = s->r2.latest < 1;
  if (!from_guess)
    field_zero(s->system.x);
  s->r2.best = s->r2.latest = from_guess ? s->r2.latest : 1;
  resume(s, from_guess ? residual : s->system.b, false);
  if (s->multishift)
    multishift_start(s->multishift, s->r);
  for (;;) {
    TRY(iterate_to_update(s, error));
    if (has_converged(s)) {
      finish_shifts(s);
      return STATUS_OK;
    }
    if (report->iterations >= s->target.max_iterations)
      return give_up(s, error);

    const struct update_check check = krylov_check_update(s->krylov, &s->r2);
    const bool on_course = check.tracking && check.gaining;
    if (!on_course)
      finish_shifts(s);
    /* There is no precision above 64 bits, so there any gain is reason to go on. */
    const bool highest = report->precision == PRECISION_64;
    s->failed_updates += !check.gaining || (!check.tracking && !highest);
    if (s->failed_updates == MAX_FAILED_UPDATES) {
      if (highest)
        return has_reached_floor(s) ? STATUS_OK : give_up(s, error);
      use_precision(s, report->precision - 1);
    }
    if (report->precision == PRECISION_16)
      adapt_interval(s);
    resume(s, residual, on_course);
  }
}

enum status cg_solve(struct krylov *krylov, struct normal_system system, struct solve_target target,
                     struct cg_extras extras, struct error *error) {
  krylov->last = (struct solve_report){.iterations = extras.spent};
  TRY(system.dirac->methods->prepare(system.dirac, error));
  const double start = device_clock();
  const double b2 = spinor_norm2(system.b);
  if (b2 == 0) {
    field_zero(system.x);
    return STATUS_OK;
  }
  TRY(require_finite(b2, "solver's source", error));
  struct solve s = {.krylov = krylov,
                    .system = system,
                    .target = target,
                    .multishift = extras.multishift,
                    .b2 = b2,
                    .state = krylov->host_state.data,
                    .r2 = {1, 1}};
  use_precision(&s, choose_precision(target.bits, system.x));
  /* The iteration sees a source of norm 1, so that 32 bits neither over- nor underflow. */
  *s.state = (struct cg_state){.progress.iterations = extras.spent, .scale = 1 / sqrt(b2)};
  if (target.range.high > 0)
    s.state->watch = (struct spectrum_watch){
        .ends = {target.range.low + system.shift, target.range.high + system.shift}};
  const enum status status = run(&s, error);
  krylov->saw_outlier |= s.state->watch.outlier;
  krylov_add_cost(krylov, start, krylov->last.iterations - extras.spent);
  return status;
}
