#include "core/solvers/cg.h"

#include "core/fields/spinor.h"
#include "core/solvers/riders.h"
#include "kernels/device.h"
#include "kernels/launch.h"

struct solve {
  struct krylov *krylov;
  struct normal_system system;
  struct solve_target target;
  struct riders *riders;
  double b2;
  double scale; /* the iteration sees scale b, of norm 1, so that 32 bits neither over- nor
                   underflow */
  struct krylov_vectors *v;
  struct cg_state *state; /* the host's copy */
  struct residuals r2;
  int setbacks;
};

static void control(const struct solve *s, enum cg_stage stage) {
  struct krylov *krylov = s->krylov;
  const struct cg_control_args args = {krylov->device_state.data,
                                       s->riders ? s->riders->device_state.data : NULL,
                                       reduction_tally(&krylov->reduction), stage};
  kernel_cg_control(krylov_control(krylov), &args);
}

static void next_direction(const struct solve *s) {
  struct krylov_vectors *v = s->v;
  const struct cg_direction_args args = {field_write(&v->x), field_write(&v->p), field_read(&v->r),
                                         s->system.shift, s->krylov->device_state.data};
  kernel_cg_direction(krylov_launch(s->krylov, &v->x, s->system.shift != 0), &args);
}

/* The iteration that halts leaves out its last step, so x still lacks alpha p. */
static void iterate(const void *solve) {
  const struct solve *s = solve;
  struct krylov_vectors *v = s->v;
  struct dirac *dirac = s->system.dirac;
  const struct launch launch = krylov_launch(s->krylov, &v->x, true);
  dirac->methods->schur(dirac, &v->sp, &v->p,
                        (struct schur_options){false, launch.tally, .halt = launch.halt});
  control(s, CG_AFTER_OPERATOR);
  dirac->methods->schur(dirac, &v->q, &v->sp, (struct schur_options){true, .halt = launch.halt});
  kernel_cg_residual(launch, &(struct cg_residual_args){field_write(&v->r), field_read(&v->q),
                                                        field_read(&v->p), s->system.shift,
                                                        s->krylov->device_state.data});
  control(s, CG_AFTER_RESIDUAL);
  next_direction(s);
  if (s->riders)
    riders_step(s->riders, &v->r, launch.halt);
}

/* Goes on from the true residual, with the old search direction or afresh. */
static void resume(struct solve *s, const struct field *residual, bool keep_direction) {
  struct cg_state *state = s->state;
  const double alpha = state->alpha;
  state->alpha = 0;
  state->beta = keep_direction ? s->r2.latest / state->previous_r2 : 0;
  krylov_release(s->krylov, s->r2, s->target, LONGEST_STRETCH);
  field_narrow(&s->v->r, residual, s->scale);
  field_zero(&s->v->x);
  if (!keep_direction)
    field_zero(&s->v->p);
  next_direction(s);
  if (s->riders && keep_direction)
    riders_update(s->riders, &s->v->r, alpha, state->beta, 1 / s->scale);
}

/* They cannot follow a fresh start, so they keep what they have. */
static void drop_riders(struct solve *s) {
  if (s->riders)
    riders_update(s->riders, &s->v->r, s->state->alpha, 0, 1 / s->scale);
  s->riders = NULL;
}

double normal_residual(struct krylov *krylov, const struct normal_system *system) {
  struct krylov_vectors *high = &krylov->vectors[PRECISION_64];
  dirac_normal(system->dirac, system->shift, &high->q, system->x, &high->sp);
  return spinor_combine_norm2(&high->q, 1, system->b, -1, &high->q);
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

static void update_solution(const struct solve *s) {
  if (!isfinite(s->state->progress.r2))
    return;
  spinor_combine(&s->v->x, s->state->alpha, &s->v->p, 1, &s->v->x);
  spinor_accumulate(s->system.x, 1 / s->scale, &s->v->x);
}

static enum status give_up(const struct solve *s, struct error *error) {
  s->krylov->last.gave_up = true;
  return solver_failure(s->krylov->last, s->target, error);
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
  if (s->riders)
    riders_start(s->riders, &s->v->r);
  for (;;) {
    TRY(krylov_iterate(s->krylov, iterate, s, error));
    update_solution(s);
    if (has_converged(s)) {
      drop_riders(s);
      return STATUS_OK;
    }
    if (report->iterations >= s->target.max_iterations)
      return give_up(s, error);

    const struct verdict verdict = krylov_judge(s->krylov, &s->r2);
    const bool on_course = verdict.tracking && verdict.gaining;
    if (!on_course)
      drop_riders(s);
    /* In 64 bits there is nothing better to turn to, so any gain is reason to go on. */
    s->setbacks += !verdict.gaining || (!verdict.tracking && !report->promoted);
    if (s->setbacks == MAX_SETBACKS) {
      if (report->promoted)
        return give_up(s, error);
      report->promoted = true;
      s->v = &s->krylov->vectors[PRECISION_64];
      s->setbacks = 0;
    }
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
                    .riders = extras.riders,
                    .b2 = b2,
                    .scale = 1 / sqrt(b2),
                    .v = &krylov->vectors[PRECISION_32],
                    .state = krylov->host_state.data,
                    .r2 = {1, 1}};
  *s.state = (struct cg_state){.progress.iterations = extras.spent};
  const enum status status = run(&s, error);
  krylov_charge(krylov, start, krylov->last.iterations - extras.spent);
  return status;
}
