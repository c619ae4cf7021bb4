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

/* Takes minimal-residual steps in 32 or 16 bits. The host never waits for their outcome. Only a
 * single residual may have an x. */
static void smooth_fine(struct hierarchy *h, struct field *x, struct field r[], int count,
                        int steps) {
  struct batch_space *space = &h->smoother;
  const struct slots slots = first_slots(count);
  const struct batch_step summed = {space, &slots, places_for(PRECISION_32), 0, .halts = true};
  struct batch_step plain = summed;
  plain.first_sum = NO_SUMS;
  struct schur_batch batch = batch_of(summed);
  struct smoother_update_args update[MAX_SYSTEMS] = {0};
  struct smoother_control_args control[MAX_SYSTEMS];
  for (int i = 0; i < count; i++) {
    struct field *input = h->smoothing == PRECISION_16
                              ? field_recast(&space->vectors[i][SMOOTHER_INPUT], PRECISION_16)
                              : NULL;
    batch.systems[i].out = field_recast(&space->vectors[i][SMOOTHER_IMAGE], h->smoothing);
    batch.systems[i].other = batch.systems[i].in = input ? input : &r[i];
    control[i] = (struct smoother_control_args){
        batch_device_state(space, i), batch.systems[i].lane.digits, SMOOTH_ENOUGH * SMOOTH_ENOUGH};
    update[i] = (struct smoother_update_args){.x = x ? field_write(x) : (struct view){0},
                                              .r = field_write(&r[i]),
                                              .input = field_read_if_any(input),
                                              .state = control[i].state};
  }
  struct batch lanes;
  const struct launch launch = batch_step_launch(plain, batch.systems->out, &lanes);
  device_zero(space->device_states.data, space->device_states.bytes);
  batch.faces_sent = h->smoothing == PRECISION_16;
  const struct face_traffic traffic = traffic_into(fine_operator(h->levels).dirac, &batch);
  if (h->smoothing == PRECISION_16)
    LAUNCH_BY_REGION(smoother_update, launch, traffic, update);
  for (int i = 0; i < count; i++)
    update[i].w = field_read(batch.systems[i].out);
  for (int step = 0; step < steps; step++) {
    shifted_schur_apply_batch(fine_operator(h->levels), &batch);
    kernel_smoother_control(batch_control_launch(summed, &(struct batch){0}), control);
    batch.faces_sent = step + 1 < steps;
    LAUNCH_BY_REGION(smoother_update, launch, batch.faces_sent ? traffic : NO_TRAFFIC, update);
  }
}

void hierarchy_relax(struct hierarchy *h, struct field r[], int count, int steps) {
  smooth_fine(h, NULL, r, count, steps);
}

void level_smooth(struct level *level, struct field *x, struct field *r, int steps) {
  if (level->clover)
    smooth_fine(level->hierarchy, x, r, 1, steps);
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
    goal.batch = choose_burst(level->hierarchy->batch, goal.batch);
  TRY(gcr_run(&level->solver, system, goal, error));
  device_hold(); /* the solve of the level above goes on, and will submit */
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
    shifted_schur_apply_to(fine_operator(level),
                           (struct schur_system){&level->residual, step->z, .residual = step->r});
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
