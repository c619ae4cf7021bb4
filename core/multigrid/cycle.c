/* In the K-cycle, GCR solves each coarse level roughly, preconditioned by the cycle below it. */
#include "core/fields/spinor.h"
#include "core/multigrid/hierarchy.h"
#include "core/solvers/krylov.h"
#include "kernels/device.h"
#include "kernels/site/smoother.h"

/* The time of a solve depends only weakly on these. */
enum { FINE_SMOOTHING = 8, COARSE_SMOOTHING = 5 };
enum { MIDDLE_STEPS = 8, MIDDLE_STEPS_IN_SETUP = 1 };
static const struct gcr_goal MIDDLE_GOAL = {.drop = 0.25, .batch = 1},
                             LAST_GOAL = {.steps = 96, .drop = 0.1, .batch = 4};

/* Smoothing ends at this drop, since a heavy quark's residual would otherwise underflow. */
static const double SMOOTH_ENOUGH = 1e-4;

/* At maximal twist, many eigenvalues of the last level lie along the imaginary axis, as near to
 * zero as mu, and GCR crawls. That level so takes the geometric mean of mu and this instead. The
 * outer solver mends the few modes for which that matters. */
static const double HARMLESS_TWIST = 0.08;

static struct shifts raised(struct shifts shifts) {
  const double felt = fabs(shifts.mu) + fabs(shifts.rho) / 2;
  if (shifts.mu != 0 && felt < HARMLESS_TWIST)
    shifts.mu += copysign(sqrt(felt * HARMLESS_TWIST) - felt, shifts.mu);
  return shifts;
}

struct shifts hierarchy_reset_fine(struct hierarchy *h) {
  h->fine = h->levels->clover->own;
  return (struct shifts){0, h->fine.twist.mu};
}

void hierarchy_set_shifts(struct hierarchy *h, struct shifts shifts) {
  hierarchy_reset_fine(h);
  h->fine.twist.mu = shifts.mu;
  h->fine.shift = shifts.rho;
  for (struct level *level = h->levels->next; level; level = level->next)
    coarse_prepare(&level->op, level->next ? shifts : raised(shifts), h->precision);
}

static struct shifted_schur fine_operator(const struct level *level) {
  return (struct shifted_schur){&level->hierarchy->fine.dirac};
}

/* Only coarse levels invert their diagonal: the clover term would cost more than it gains. */
static enum status jacobi_step(void *context, struct gcr_step *step, struct error *error) {
  (void)error;
  struct level *level = context;
  coarse_jacobi(&level->op, step->z, step->w, step->r, step->halt);
  return STATUS_OK;
}

static struct field *smoother_vector(struct hierarchy *h, int slot, int which) {
  return field_recast(&h->smoother.vectors[slot][which], h->precision);
}

/* Takes minimal-residual steps in 32 or 16 bits. The host never waits for their outcome. x may be
 * NULL. In 16 bits the steps are summed apart from x, which may be far
 * larger, and only one of x and r gets a result. */
static void smooth_fine(struct hierarchy *h, struct field x[], struct field r[], int count,
                        int steps) {
  const bool narrow = h->precision == PRECISION_16;
  struct batch_space *space = &h->smoother;
  const struct slots slots = first_slots(count);
  const struct batch_step summed = {space, &slots, places_for(PRECISION_32), 0, .halts = true};
  const struct batch_step plain = {space, &slots, summed.places, NO_SUMS, .halts = true};
  const struct batch_step always = {space, &slots, summed.places, NO_SUMS, .halts = false};
  struct schur_batch batch = batch_of(summed);
  struct smoother_start_args start[MAX_SYSTEMS] = {0};
  struct smoother_control_args control[MAX_SYSTEMS];
  struct smoother_update_args update[MAX_SYSTEMS] = {0};
  struct smoother_finish_args finish[MAX_SYSTEMS] = {0};
  for (int i = 0; i < count; i++) {
    struct schur_system *system = &batch.systems[i];
    struct field *sum = !x ? NULL : narrow ? smoother_vector(h, i, SMOOTHER_STEPS) : &x[i];
    system->out = smoother_vector(h, i, SMOOTHER_IMAGE);
    system->other = system->in = narrow ? smoother_vector(h, i, SMOOTHER_INPUT) : &r[i];
    control[i] = (struct smoother_control_args){batch_device_state(space, i), system->lane.digits,
                                                SMOOTH_ENOUGH * SMOOTH_ENOUGH};
    update[i] = (struct smoother_update_args){sum ? field_write(sum) : (struct view){0},
                                              field_write(system->in), field_read(system->out),
                                              control[i].state};
    start[i] = (struct smoother_start_args){update[i].x, update[i].r, field_read(&r[i])};
    finish[i] = (struct smoother_finish_args){field_write(x ? &x[i] : &r[i]),
                                              x ? update[i].x : update[i].r, .add = x != NULL};
  }
  struct batch lanes[2];
  const struct launch launch = batch_step_launch(plain, batch.systems->out, &lanes[0]);
  const struct launch unhalted = batch_step_launch(always, batch.systems->out, &lanes[1]);
  device_zero(space->device_states.data, space->device_states.bytes);
  batch.faces_sent = narrow;
  const struct face_traffic traffic = traffic_into(fine_operator(h->levels).dirac, &batch);
  if (narrow)
    LAUNCH_BY_REGION(smoother_start, unhalted, traffic, start);
  for (int step = 0; step < steps; step++) {
    shifted_schur_apply_batch(fine_operator(h->levels), &batch);
    kernel_smoother_control(batch_control_launch(summed, &(struct batch){0}), control);
    batch.faces_sent = step + 1 < steps;
    for (int i = 0; i < count && !batch.faces_sent && narrow && x; i++)
      update[i].w = (struct view){0};
    LAUNCH_BY_REGION(smoother_update, launch, batch.faces_sent ? traffic : NO_TRAFFIC, update);
  }
  if (narrow)
    kernel_smoother_finish(unhalted, finish);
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

static enum status coarse_solve(struct level *level, int middle_steps, struct error *error) {
  coarse_reduce(&level->op, &level->r, level->b);
  field_zero(&level->x[EVEN]);
  const struct gcr_system system = {level->next ? level_cycle : jacobi_step, level, level->x,
                                    &level->r};
  struct gcr_goal goal = level->next ? MIDDLE_GOAL : LAST_GOAL;
  if (level->next)
    goal.steps = middle_steps;
  else /* a cycle ignores a halt, so only the last level may run ahead */
    goal.batch = choose_burst(level->hierarchy->batch, goal.batch);
  TRY(gcr_run(&level->solver, system, goal, error));
  device_hold(); /* the solve of the level above goes on, and will submit */
  level->hierarchy->coarse_iterations += gcr_outcome(&level->solver).steps;
  coarse_complete(&level->op, level->x, &level->b[ODD]);
  return STATUS_OK;
}

/* A GPU starts on what is queued, while the host queues the rest of the cycle. */
static void send_ahead(void) {
  device_submit();
  device_hold();
}

/* Sets z to the coarse correction for r, and `residual` to what it leaves. */
static enum status correct(struct level *level, struct field *z, struct field *residual,
                           struct field *r, int middle_steps, struct error *error) {
  struct level *next = level->next;
  const enum precision precision = level->hierarchy->precision;
  restrict_even(&level->prolongator, precision, next->b, r);
  if (level->clover)
    send_ahead();
  TRY(coarse_solve(next, middle_steps, error));
  prolong_even(&level->prolongator, precision, z, next->x);
  if (level->clover)
    shifted_schur_apply_to(fine_operator(level), (struct schur_system){residual, z, .residual = r});
  else
    coarse_residual(&level->op, residual, z, r);
  send_ahead();
  return STATUS_OK;
}

/* The outer solver is idle, and lends its vectors. */
enum status hierarchy_invert(struct hierarchy *h, struct field vectors[], int count,
                             struct error *error) {
  struct field *z = h->levels->solver.directions, *residuals = h->levels->solver.images;
  for (int i = 0; i < count; i++)
    TRY(correct(h->levels, &z[i], &residuals[i], &vectors[i], MIDDLE_STEPS_IN_SETUP, error));
  smooth_fine(h, z, residuals, count, FINE_SMOOTHING);
  device_submit();
  for (int i = 0; i < count; i++)
    field_copy(&vectors[i], &z[i]);
  return STATUS_OK;
}

enum status level_cycle(void *context, struct gcr_step *step, struct error *error) {
  struct level *level = context;
  TRY(correct(level, step->z, &level->residual, step->r, MIDDLE_STEPS, error));
  level_smooth(level, step->z, &level->residual, level->clover ? FINE_SMOOTHING : COARSE_SMOOTHING);
  /* GCR never checks w, and the residual of a 16-bit smoother is too rough to derive it from. */
  if (level->clover && level->hierarchy->precision == PRECISION_16)
    shifted_schur_apply(fine_operator(level), step->w, step->z);
  else
    spinor_combine(step->w, 1, step->r, -1, &level->residual);
  return STATUS_OK;
}
