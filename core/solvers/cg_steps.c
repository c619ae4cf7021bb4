#include "core/solvers/cg_steps.h"

#include "core/fields/spinor.h"
#include "core/solvers/multishift.h"
#include "kernels/device.h"

/* A reliable update takes these sums. */
enum { TRUE_RESIDUAL, ITERATED_RESIDUAL };

static enum precision precision_of(const struct cg *cg, int slot) {
  return cg->solves[slot].system->report.precision;
}

static struct field *vector(struct cg *cg, int slot, enum krylov_vector which) {
  const enum precision precision = precision_of(cg, slot);
  return krylov_vector(cg->krylov, slot, which,
                       which == KRYLOV_X || which == KRYLOV_R ? real_precision(precision)
                                                              : precision);
}

static struct field *wide(struct cg *cg, int slot, enum krylov_vector which) {
  return krylov_vector(cg->krylov, slot, which, PRECISION_64);
}

static struct field *direction(struct cg *cg, int slot, int turn) {
  return vector(cg, slot, turn ? KRYLOV_SHADOW : KRYLOV_P);
}

struct field *cg_residual(struct cg *cg, int slot) {
  return vector(cg, slot, KRYLOV_R);
}

static struct batch_step iteration_step(struct cg *cg, const struct slots *slots, int first_sum) {
  return krylov_step(cg->krylov, slots, precision_of(cg, slots->index[0]), first_sum);
}

static void apply(struct cg *cg, struct schur_batch *batch, bool preconditioned, bool dagger) {
  batch->preconditioned = preconditioned;
  batch->dagger = dagger;
  cg->dirac->methods->schur(cg->dirac, batch);
}

void cg_check(struct cg *cg, const struct slots *slots) {
  const bool normal = cg->equation == EQUATION_NORMAL;
  struct schur_batch half = batch_of(krylov_update_step(cg->krylov, slots, NO_SUMS));
  struct schur_batch last = batch_of(krylov_update_step(cg->krylov, slots, TRUE_RESIDUAL));
  EACH_SLOT (i, slot, slots) {
    const struct linear_system *system = cg->solves[slot].system;
    half.systems[i].in = last.systems[i].mapped = system->x;
    half.systems[i].out = wide(cg, slot, KRYLOV_SP);
    last.systems[i].in = normal ? half.systems[i].out : system->x;
    last.systems[i].out = wide(cg, slot, KRYLOV_Q);
    last.systems[i].residual = system->b;
    last.systems[i].shift = system->shift;
  }
  device_hold();
  if (normal)
    apply(cg, &half, false, false);
  apply(cg, &last, false, cg->equation != EQUATION_SCHUR);
  double sums[MAX_SYSTEMS][UPDATE_SUMS];
  krylov_take_sums(cg->krylov, slots, sums);
  EACH_SLOT (i, slot, slots) {
    struct cg_solve *s = &cg->solves[slot];
    s->state->progress.r2 = isfinite(s->state->alpha) ? sums[slot][ITERATED_RESIDUAL] : NAN;
    s->system->report.residual = sqrt(sums[slot][TRUE_RESIDUAL] / s->b2);
    s->system->report.updates++;
  }
}

/* The iterated residual is M^+ r, or F^+ r for S x = b. */
static bool maps_residuals(const struct cg *cg) {
  return cg->preconditioned || cg->equation == EQUATION_SCHUR;
}

void cg_map_residuals(struct cg *cg, const struct slots *slots, double norms2[MAX_SYSTEMS]) {
  struct schur_batch batch = batch_of(krylov_update_step(cg->krylov, slots, TRUE_RESIDUAL));
  EACH_SLOT (i, slot, slots) {
    const struct cg_solve *s = &cg->solves[slot];
    norms2[slot] = s->system->report.residual * s->system->report.residual * s->b2;
    batch.systems[i].in = wide(cg, slot, KRYLOV_Q);
    batch.systems[i].out = wide(cg, slot, KRYLOV_SP);
  }
  if (!maps_residuals(cg))
    return;
  device_hold();
  batch.dagger = true;
  if (cg->equation == EQUATION_SCHUR)
    apply(cg, &batch, cg->preconditioned, true);
  else
    cg->dirac->methods->precondition(cg->dirac, &batch);
  double sums[MAX_SYSTEMS][UPDATE_SUMS];
  krylov_take_sums(cg->krylov, slots, sums);
  EACH_SLOT (i, slot, slots)
    norms2[slot] = sums[slot][TRUE_RESIDUAL];
}

static bool has_blocks(const struct cg *cg) {
  return cg->preconditioned && cg->dirac->methods->preconditioner_blocks;
}

static bool has_shift(const struct cg *cg, const struct slots *slots) {
  bool any = false;
  EACH_SLOT (i, slot, slots)
    any |= cg->solves[slot].system->shift != 0;
  return any;
}

/* Only a shift needs M p where F applies M itself. */
static bool maps_apart(const struct cg *cg, const struct slots *slots) {
  return cg->preconditioned && !has_blocks(cg) && has_shift(cg, slots);
}

/* Also makes that direction the latest. */
static struct cg_direction next_direction(struct cg *cg, int slot, int turn) {
  cg->solves[slot].turn = turn;
  struct cg_direction next = {.next = field_write(direction(cg, slot, turn))};
  if (has_blocks(cg)) {
    next.blocks = cg->dirac->methods->preconditioner_blocks(cg->dirac, precision_of(cg, slot));
    next.mapped = field_write(vector(cg, slot, KRYLOV_Q));
  }
  return next;
}

static struct launch direction_launch(struct cg *cg, const struct slots *slots,
                                      struct batch *lanes) {
  struct launch launch = batch_step_launch(iteration_step(cg, slots, CG_RESIDUAL),
                                           direction(cg, slots->index[0], 0), lanes);
  launch.sums = has_shift(cg, slots) && !maps_apart(cg, slots) ? 4 : 3;
  return launch;
}

/* Also notes for how many systems the faces will be under way. */
static struct face_traffic direction_traffic(struct cg *cg, const struct slots *slots) {
  struct schur_batch half = batch_of(iteration_step(cg, slots, NO_SUMS));
  half.preconditioned = cg->preconditioned;
  const struct face_traffic traffic = traffic_into(cg->dirac, &half);
  cg->systems_sent = traffic.sends ? slots->count : 0;
  return traffic;
}

void cg_resume(struct cg *cg, const struct slots *slots) {
  struct cg_resume_args args[MAX_SYSTEMS];
  EACH_SLOT (i, slot, slots) {
    const struct cg_solve *s = &cg->solves[slot];
    args[i] = (struct cg_resume_args){
        .x = field_write(vector(cg, slot, KRYLOV_X)),
        .r = field_write(cg_residual(cg, slot)),
        .q = field_read_if_any(s->keeps_direction ? vector(cg, slot, KRYLOV_KP) : NULL),
        .p = field_read_if_any(s->keeps_direction ? direction(cg, slot, s->turn) : NULL),
        .residual = field_read(wide(cg, slot, maps_residuals(cg) ? KRYLOV_SP : KRYLOV_Q)),
        .state = batch_device_state(&cg->krylov->space, slot)};
    args[i].direction = next_direction(cg, slot, 0);
  }
  struct batch lanes;
  LAUNCH_BY_REGION(cg_resume, direction_launch(cg, slots, &lanes), direction_traffic(cg, slots),
                   args);
}

/* q = (F^+ F + shift M^+ M) p */
static void apply_normal(struct cg *cg, const struct slots *slots) {
  struct schur_batch half = batch_of(iteration_step(cg, slots, CG_ENERGY));
  struct schur_batch last = batch_of(iteration_step(cg, slots, CG_IMAGE));
  EACH_SLOT (i, slot, slots) {
    struct field *p = half.systems[i].in = direction(cg, slot, cg->solves[slot].turn);
    half.systems[i].mapped = last.systems[i].mapped =
        cg->preconditioned ? vector(cg, slot, KRYLOV_Q) : p;
    half.systems[i].out = last.systems[i].in = vector(cg, slot, KRYLOV_SP);
    last.systems[i].out = vector(cg, slot, KRYLOV_KP);
    last.systems[i].shift = cg->solves[slot].system->shift;
  }
  if (maps_apart(cg, slots)) {
    struct schur_batch map = {.places = half.places};
    for (int i = 0; i < half.count; i++)
      if (last.systems[i].shift != 0)
        map.systems[map.count++] =
            (struct schur_system){half.systems[i].mapped, half.systems[i].in, half.systems[i].lane,
                                  .shift = last.systems[i].shift};
    cg->dirac->methods->precondition(cg->dirac, &map);
  }
  half.faces_sent = cg->systems_sent == slots->count;
  half.sends_faces = half.next_dagger = last.faces_sent = true;
  apply(cg, &half, cg->preconditioned, false);
  apply(cg, &last, cg->preconditioned, true);
}

static void control(struct cg *cg, const struct slots *slots) {
  const struct batch_step step = iteration_step(cg, slots, NO_SUMS);
  struct cg_control_args args[MAX_SYSTEMS];
  EACH_SLOT (i, slot, slots) {
    const struct multishift *multishift = cg->solves[slot].system->multishift;
    args[i] = (struct cg_control_args){
        batch_device_state(step.space, slot), multishift ? multishift->device_state.data : NULL,
        reduction_digits(&step.space->sums, step.places, slot, 0), precision_of(cg, slot)};
  }
  kernel_cg_control(batch_control_launch(step, &(struct batch){0}), args);
}

static struct cg_step step_of(struct cg *cg, int slot) {
  const int turn = cg->solves[slot].turn;
  return (struct cg_step){.x = field_write(vector(cg, slot, KRYLOV_X)),
                          .r = field_write(cg_residual(cg, slot)),
                          .q = field_read(vector(cg, slot, KRYLOV_KP)),
                          .p = field_read(direction(cg, slot, turn)),
                          .earlier = field_read_if_any(turn ? direction(cg, slot, 0) : NULL),
                          .state = batch_device_state(&cg->krylov->space, slot)};
}

/* An iteration that halts skips its update, and cg_collect() takes that step. */
void cg_iterate(void *context, const struct slots *slots) {
  struct cg *cg = context;
  apply_normal(cg, slots);
  control(cg, slots);
  struct cg_update_args args[MAX_SYSTEMS];
  EACH_SLOT (i, slot, slots) {
    args[i].step = step_of(cg, slot);
    args[i].direction = next_direction(cg, slot, !cg->solves[slot].turn);
  }
  struct batch lanes;
  LAUNCH_BY_REGION(cg_update, direction_launch(cg, slots, &lanes), direction_traffic(cg, slots),
                   args);
  EACH_SLOT (i, slot, slots)
    if (cg->solves[slot].system->multishift)
      multishift_step(cg->solves[slot].system->multishift, cg_residual(cg, slot),
                      batch_device_state(&cg->krylov->space, slot));
}

/* The steps add up to y, and the solution gains M y, or S M y for S^+ x = b. */
void cg_collect(struct cg *cg, const struct slots *slots) {
  const bool adjoint = cg->equation == EQUATION_ADJOINT, direct = !adjoint && !cg->preconditioned;
  struct cg_collect_args args[MAX_SYSTEMS];
  EACH_SLOT (i, slot, slots)
    args[i] = (struct cg_collect_args){
        step_of(cg, slot),
        field_write(direct ? cg->solves[slot].system->x : wide(cg, slot, KRYLOV_SP)), direct};
  const struct batch_step step = krylov_update_step(cg->krylov, slots, ITERATED_RESIDUAL);
  kernel_cg_collect(batch_step_launch(step, direction(cg, slots->index[0], 0), &(struct batch){0}),
                    args);
  struct schur_batch map = batch_of(krylov_update_step(cg->krylov, slots, NO_SUMS)), schur = map;
  EACH_SLOT (i, slot, slots) {
    struct field *x = cg->solves[slot].system->x, *y = wide(cg, slot, KRYLOV_SP),
                 *mapped = wide(cg, slot, KRYLOV_X);
    map.systems[i].in = y;
    map.systems[i].out = adjoint ? mapped : x;
    map.systems[i].residual = adjoint ? NULL : x;
    schur.systems[i].in = cg->preconditioned ? mapped : y;
    schur.systems[i].out = wide(cg, slot, KRYLOV_Q);
  }
  if (cg->preconditioned)
    cg->dirac->methods->precondition(cg->dirac, &map);
  if (!adjoint)
    return;
  apply(cg, &schur, false, false);
  EACH_SLOT (i, slot, slots)
    spinor_accumulate(cg->solves[slot].system->x, 1, schur.systems[i].out);
}

static void widen_to_32_bits(struct field *vector, struct field *scratch) {
  field_zero(scratch);
  spinor_accumulate(scratch, 1, vector);
  field_narrow(field_recast(vector, PRECISION_32), scratch, 1);
}

void cg_widen_direction(struct cg *cg, int slot) {
  widen_to_32_bits(direction(cg, slot, cg->solves[slot].turn), wide(cg, slot, KRYLOV_X));
  widen_to_32_bits(vector(cg, slot, KRYLOV_KP), wide(cg, slot, KRYLOV_X));
}
