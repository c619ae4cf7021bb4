/* BiCGStab solves W x = b for the shifted Schur operator of a Wilson-like quark. */
#include "core/solvers/shifted_schur.h"

#include "core/fields/spinor.h"
#include "kernels/device.h"
#include "kernels/site/bicgstab.h"

/* Recompute the true residual whenever |r|^2 has fallen by this factor. */
static const double RELIABLE_UPDATE_DROP = 0.01;

/* The solve of one system, in the slot with its index. */
struct solve {
  struct linear_system *system;
  struct bicgstab_state *state; /* the host's copy */
  double b2, scale;             /* |b|^2, and 1 / |b|, by which the iterated system is scaled */
  struct residuals r2;
  bool keeps_direction, ended;
  int failed_updates;
  int wasted; /* iterations spent in a precision that failed */
};

struct bicgstab {
  struct krylov *krylov;
  struct shifted_schur w;
  struct solve solves[MAX_SYSTEMS];
};

static struct field *vector(struct bicgstab *b, int slot, enum krylov_vector which) {
  return krylov_vector(b->krylov, slot, which,
                       which == KRYLOV_X ? PRECISION_32 : b->solves[slot].system->report.precision);
}

static struct batch_step step_of(struct bicgstab *b, const struct slots *slots, int first_sum) {
  return krylov_step(b->krylov, slots, PRECISION_32, first_sum);
}

static void control(struct bicgstab *b, const struct slots *slots, enum bicgstab_stage stage) {
  const struct batch_step step = step_of(b, slots, NO_SUMS);
  struct bicgstab_control_args args[MAX_SYSTEMS];
  EACH_SLOT (i, slot, slots)
    args[i] = (struct bicgstab_control_args){
        batch_device_state(step.space, slot),
        reduction_digits(&step.space->sums, step.places, slot, 0), stage};
  kernel_bicgstab_control(batch_control_launch(step, &(struct batch){0}), args);
}

static struct face_traffic input_traffic(struct bicgstab *b, const struct slots *slots) {
  struct schur_batch batch = batch_of(step_of(b, slots, NO_SUMS));
  batch.dagger = b->w.dagger;
  return traffic_into(b->w.dirac, &batch);
}

/* out = W in, with the sums |out|^2 and other^+ out for the next control kernel. The kernel before
 * has made `in`, with that traffic. */
static void apply(struct bicgstab *b, const struct slots *slots, struct face_traffic traffic,
                  enum krylov_vector out, enum krylov_vector in, enum krylov_vector other) {
  struct schur_batch batch = batch_of(step_of(b, slots, 0));
  EACH_SLOT (i, slot, slots) {
    batch.systems[i].out = vector(b, slot, out);
    batch.systems[i].in = vector(b, slot, in);
    batch.systems[i].other = vector(b, slot, other);
  }
  batch.faces_sent = traffic.sends;
  shifted_schur_apply_batch(b->w, &batch);
}

/* An iteration starts with the direction, so that one that halts leaves x and r complete. */
static void iterate(void *context, const struct slots *slots) {
  struct bicgstab *b = context;
  struct bicgstab_direction_args direction[MAX_SYSTEMS];
  struct bicgstab_half_step_args half_step[MAX_SYSTEMS];
  struct bicgstab_residual_args residual[MAX_SYSTEMS];
  EACH_SLOT (i, slot, slots) {
    const struct bicgstab_state *state = batch_device_state(&b->krylov->space, slot);
    const struct view p = field_write(vector(b, slot, KRYLOV_P)),
                      r = field_write(vector(b, slot, KRYLOV_R)),
                      v = field_read(vector(b, slot, KRYLOV_SP));
    direction[i] = (struct bicgstab_direction_args){p, r, v, state};
    half_step[i] = (struct bicgstab_half_step_args){r, v, state};
    residual[i] = (struct bicgstab_residual_args){
        field_write(vector(b, slot, KRYLOV_X)),     r,    p, field_read(vector(b, slot, KRYLOV_Q)),
        field_read(vector(b, slot, KRYLOV_SHADOW)), state};
  }
  const struct field *like = vector(b, slots->index[0], KRYLOV_R);
  struct batch lanes;
  const struct launch launch = batch_step_launch(step_of(b, slots, NO_SUMS), like, &lanes);
  const struct face_traffic traffic = input_traffic(b, slots);
  LAUNCH_BY_REGION(bicgstab_direction, launch, traffic, direction);
  apply(b, slots, traffic, KRYLOV_SP, KRYLOV_P, KRYLOV_SHADOW);
  control(b, slots, BICGSTAB_ALPHA);
  LAUNCH_BY_REGION(bicgstab_half_step, launch, traffic, half_step);
  apply(b, slots, traffic, KRYLOV_Q, KRYLOV_R, KRYLOV_R);
  control(b, slots, BICGSTAB_OMEGA);
  kernel_bicgstab_residual(batch_step_launch(step_of(b, slots, 0), like, &lanes), residual);
  control(b, slots, BICGSTAB_BETA);
}

/* Returns how many iterations a tenfold drop may take. A stagnating solve leaves most to CG. */
static int interval_limit(const struct solve *s) {
  const double earned = fmax(200, 4.0 * (s->state->progress.iterations - s->wasted));
  return (int)fmin(fmin(earned, LONGEST_UPDATE_INTERVAL),
                   ceil(s->system->target.max_iterations / 4.0));
}

/* Continues from the true residual, with the old direction and shadow residual or afresh. */
static void resume(struct bicgstab *b, int slot) {
  struct solve *s = &b->solves[slot];
  struct field *r = vector(b, slot, KRYLOV_R);
  const bool moved = s->system->report.updates > 0;
  field_narrow(r, moved ? krylov_vector(b->krylov, slot, KRYLOV_Q, PRECISION_64) : s->system->b,
               s->scale);
  field_zero(vector(b, slot, KRYLOV_X));
  if (!s->keeps_direction) {
    field_copy(vector(b, slot, KRYLOV_SHADOW), r);
    field_zero(vector(b, slot, KRYLOV_P));
    field_zero(vector(b, slot, KRYLOV_SP));
    *s->state = (struct bicgstab_state){s->state->progress, .rho = {s->r2.latest}};
  }
  const struct solve_target *target = &s->system->target;
  progress_start(&s->state->progress, s->r2, target->max_iterations,
                 (struct update_interval){RELIABLE_UPDATE_DROP, krylov_goal(target->tolerance),
                                          interval_limit(s)});
}

static bool has_broken_down(const struct solve *s) {
  return !isnormal(fabs(s->state->beta[0]) + fabs(s->state->beta[1]));
}

/* A 16-bit residual cannot hold a NaN, so alpha must show one. After a breakdown a fresh start may
 * help, even from a worse x. */
static bool has_useful_steps(const struct solve *s) {
  const double r2 = s->state->progress.r2;
  return isfinite(fabs(s->state->alpha[0]) + fabs(s->state->alpha[1])) &&
         (r2 < s->r2.best || (has_broken_down(s) && isfinite(r2)));
}

/* A solve that fails in 16 bits starts afresh in 32, unless it has spent half its iterations. */
static void fail(struct solve *s) {
  struct solve_report *report = &s->system->report;
  s->ended = report->gave_up = report->precision != PRECISION_16 ||
                               report->iterations >= s->system->target.max_iterations / 2;
  if (s->ended)
    return;
  report->precision = PRECISION_32;
  s->wasted = report->iterations;
  s->failed_updates = 0;
  s->keeps_direction = false;
}

/* Decides how a system goes on from its true residual. */
static void steer(struct solve *s) {
  const struct progress *progress = &s->state->progress;
  s->ended = s->system->report.residual <= s->system->target.tolerance;
  if (s->ended)
    return;
  const struct update_check check = krylov_check_update(progress, &s->r2);
  s->keeps_direction = check.tracking && check.gaining && !has_broken_down(s);
  s->failed_updates += !s->keeps_direction;
  if (progress->iterations >= progress->last_iteration || s->failed_updates == MAX_FAILED_UPDATES)
    fail(s);
}

static enum status run_round(struct bicgstab *b, const struct slots *slots, struct error *error) {
  EACH_SLOT (i, slot, slots)
    resume(b, slot);
  krylov_start_round(b->krylov, slots);
  TRY(krylov_iterate(b->krylov, *slots, iterate, b, error));
  struct schur_batch batch = batch_of(krylov_update_step(b->krylov, slots, 0));
  EACH_SLOT (i, slot, slots) {
    const struct solve *s = &b->solves[slot];
    s->system->report.iterations = s->state->progress.iterations;
    if (has_useful_steps(s))
      spinor_accumulate(s->system->x, 1 / s->scale, vector(b, slot, KRYLOV_X));
    batch.systems[i].out = krylov_vector(b->krylov, slot, KRYLOV_Q, PRECISION_64);
    batch.systems[i].in = s->system->x;
    batch.systems[i].residual = s->system->b;
  }
  device_hold();
  shifted_schur_apply_batch(b->w, &batch);
  double sums[MAX_SYSTEMS][UPDATE_SUMS];
  krylov_take_sums(b->krylov, slots, sums);
  EACH_SLOT (i, slot, slots) {
    struct solve *s = &b->solves[slot];
    s->r2.latest = sums[slot][0] / s->b2;
    s->system->report.residual = sqrt(s->r2.latest);
    s->system->report.updates++;
    (has_useful_steps(s) ? steer : fail)(s);
  }
  return STATUS_OK;
}

static enum status run(struct bicgstab *b, int count, struct error *error) {
  for (enum precision precision = PRECISION_16; precision != PRECISION_64;) {
    struct slots round = {0};
    for (int slot = 0; slot < count; slot++)
      if (!b->solves[slot].ended && b->solves[slot].system->report.precision == precision)
        slots_add(&round, slot);
    if (round.count > 0)
      TRY(run_round(b, &round, error));
    else
      precision--;
  }
  return STATUS_OK;
}

enum status bicgstab_solve(struct krylov *krylov, struct shifted_schur w,
                           struct linear_system systems[], int count, struct error *error) {
  const double start = device_clock();
  struct bicgstab b = {krylov, .w = w};
  for (int slot = 0; slot < count; slot++) {
    struct linear_system *system = &systems[slot];
    const double b2 = spinor_norm2(system->b);
    b.solves[slot] = (struct solve){
        system, batch_host_state(&krylov->space, slot), b2, 1 / sqrt(b2), {1, 1}, .ended = b2 == 0};
    *b.solves[slot].state = (struct bicgstab_state){0};
    system->report = (struct solve_report){
        .residual = b2 != 0, .precision = choose_precision(system->target.bits, system->b)};
    field_zero(system->x);
  }
  const enum status status = run(&b, count, error);
  krylov_add_cost(krylov, start, iterations_of(systems, count));
  return status;
}
