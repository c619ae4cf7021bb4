/* In the K-cycle, GCR solves each coarse level roughly, preconditioned by the cycle below it. */
#include "core/multigrid/hierarchy.h"
#include "core/solvers/krylov.h"
#include "kernels/device.h"
#include "kernels/site/smoother.h"

/* The time of a solve depends only weakly on these. */
enum { FINE_SMOOTHING = 6, COARSE_SMOOTHING = 3 };
static const struct gcr_goal MIDDLE_GOAL = {.steps = 8, .drop = 0.15, .batch = 1},
                             LAST_GOAL = {.steps = 96, .drop = 0.15, .batch = 4};

/* Smoothing ends at this drop, since a heavy quark's residual would otherwise underflow. */
static const double SMOOTH_ENOUGH = 1e-4;

void hierarchy_set_shift(struct hierarchy *h, double hasenbusch_shift) {
  h->hasenbusch_shift = hasenbusch_shift;
  for (struct level *level = h->levels->next; level; level = level->next)
    coarse_set_shift(&level->op, hasenbusch_shift);
}

static struct shifted_schur fine_operator(const struct level *level) {
  return (struct shifted_schur){&level->clover->dirac, level->hierarchy->hasenbusch_shift, false};
}

/* Only coarse levels invert their diagonal: the clover term would cost more than it gains. */
static enum status jacobi_step(void *context, struct gcr_step *step, struct error *error) {
  (void)error;
  struct level *level = context;
  coarse_apply_inverse(&level->op, step->z, step->r, step->halt);
  coarse_schur(&level->op, step->w, step->z, step->halt);
  return STATUS_OK;
}

/* Takes minimal-residual steps in 32 or 16 bits. The host never waits for their outcome. */
static void smooth_fine(struct level *level, struct field *x, struct field *r, int steps) {
  struct smoother *smoother = &level->hierarchy->smoother;
  const enum precision precision = level->hierarchy->smoothing;
  struct smoother_state *state = smoother->state.data;
  struct tally *tally = reduction_tally(&smoother->reduction);
  struct field *image = &smoother->image[precision], *input = r;
  struct smoother_update_args update = {field_write(x), field_write(r), .state = state};
  struct launch launch = over_field(image);
  launch.halt = &state->halt;
  const struct launch single = {launch.geometry, PRECISION_64, .items = 1, .halt = launch.halt};
  device_zero(state, sizeof *state);
  if (precision == PRECISION_16) {
    input = &smoother->input;
    update.input = field_write(input);
    kernel_smoother_update(launch, &update);
  }
  update.w = field_read(image);
  for (int step = 0; step < steps; step++) {
    shifted_schur_apply_with(
        (struct schur_options){.tally = tally, .halt = launch.halt, .other = input},
        fine_operator(level), image, input);
    reduction_share(&smoother->reduction, 1);
    LAUNCH(smoother_control, single, state, tally, SMOOTH_ENOUGH * SMOOTH_ENOUGH);
    kernel_smoother_update(launch, &update);
  }
}

void level_smooth(struct level *level, struct field *x, struct field *r, int steps) {
  if (level->clover)
    smooth_fine(level, x, r, steps);
  else
    gcr_run(&level->smoother, (struct gcr_system){jacobi_step, level, x, r},
            (struct gcr_goal){steps, .drop = SMOOTH_ENOUGH}, &(struct error){""});
}

static enum status coarse_solve(struct level *level, struct error *error) {
  coarse_reduce(&level->op, &level->r, level->b);
  field_zero(&level->x[EVEN]);
  const struct gcr_system system = {level->next ? level_cycle : jacobi_step, level, level->x,
                                    &level->r};
  struct gcr_goal goal = level->next ? MIDDLE_GOAL : LAST_GOAL;
  if (!level->next) /* a cycle ignores a halt, so only the last level may run ahead */
    goal.batch = choose_batch(level->hierarchy->batch, goal.batch);
  TRY(gcr_run(&level->solver, system, goal, error));
  level->hierarchy->coarse_iterations += gcr_outcome(&level->solver).steps;
  coarse_complete(&level->op, level->x, &level->b[ODD]);
  return STATUS_OK;
}

enum status level_cycle(void *context, struct gcr_step *step, struct error *error) {
  struct level *level = context, *next = level->next;
  const struct coefficients *minus_one = &level->hierarchy->minus_one;
  restrict_to(&level->prolongator, both_halves(next->b), even_half(step->r));
  TRY(coarse_solve(next, error));
  prolong(&level->prolongator, even_half(step->z), both_halves(next->x));
  if (level->clover) {
    shifted_schur_apply_with((struct schur_options){.residual = step->r}, fine_operator(level),
                             &level->residual, step->z);
  } else {
    coarse_schur(&level->op, step->w, step->z, NULL);
    blas_add_multiple(minus_one, &level->residual, step->r, step->w);
  }
  level_smooth(level, step->z, &level->residual, level->clover ? FINE_SMOOTHING : COARSE_SMOOTHING);
  /* GCR never checks w, and the residual of a 16-bit smoother is too rough to derive it from. */
  if (level->clover && level->hierarchy->smoothing == PRECISION_16)
    shifted_schur_apply(fine_operator(level), step->w, step->z);
  else
    blas_add_multiple(minus_one, step->w, step->r, &level->residual);
  return STATUS_OK;
}
