/* This file steers CG: when a system makes a reliable update, changes precision, and ends. */
#include "core/solvers/cg_steps.h"

#include "core/fields/spinor.h"
#include "core/solvers/multishift.h"
#include "kernels/device.h"

#include <float.h>

/* The true residual is recomputed before |r|^2 has fallen by more than so many powers of two, by
 * precision. */
static const int DEEPEST_DROP[PRECISION_COUNT] = {20, 20, 18};

/* A multishift solve takes this drop instead, since it cannot correct its larger shifts. So does
 * one in 16 bits that needs more than FAST_ITERATIONS for the deepest, whose drift would cost more
 * than the updates. */
enum { CAREFUL_DROP = 14, FAST_ITERATIONS = 30 };

/* In 16 bits the iterated residual drifts from the true one sooner, above all for low modes, and a
 * reliable update that corrects much of it costs iterations. So the interval between updates adapts
 * to the drift, which is the relative change of |r|^2 at an update. */
enum { SHORTEST_INTERVAL_16 = 32, FIRST_INTERVAL_16 = 100, LONGEST_INTERVAL_16 = 250 };
static const double TARGET_DRIFT = 0.001;
static const double MOST_GROWTH = 1.25;
static const double HOPELESS_DRIFT = 0.05; /* in the shortest interval, this calls for 32 bits */

/* If |r|^2 rises again while it is still above this, the source consists of low modes. */
static const double EARLY_RESIDUAL = 1e-6;

/* Near the rounding floor, noise in the high modes hides the low modes of the iterated residual. So
 * after a failed update in 64 bits, |r|^2 must fall this far before the next. */
static const double DEEP_DROP = 1e-18;

static void use_precision(struct cg_solve *s, enum precision precision) {
  s->system->report.precision = precision;
  s->failed_updates = 0;
  s->interval = precision == PRECISION_16 ? FIRST_INTERVAL_16 : LONGEST_UPDATE_INTERVAL;
}

/* The drift grows as the square of the interval. A restart shows that rounding has jammed CG. A
 * source of low modes costs more iterations than 16 bits save, and spoils the direction for 32. */
static void adapt_interval(struct cg *cg, int slot) {
  struct cg_solve *s = &cg->solves[slot];
  const double drift = fabs(s->r2.latest / s->state->progress.r2 - 1);
  const bool low_modes = s->r2.latest > fmax(s->start_r2, EARLY_RESIDUAL) && !s->system->multishift;
  const double most_drift = low_modes ? TARGET_DRIFT : HOPELESS_DRIFT;
  if ((drift > most_drift && s->interval == SHORTEST_INTERVAL_16) || s->state->restarts > 0) {
    s->keeps_direction &= !low_modes;
    cg_widen_direction(cg, slot);
    use_precision(s, PRECISION_32);
    return;
  }
  const double fitted = s->interval * fmin(sqrt(TARGET_DRIFT / drift), MOST_GROWTH);
  s->interval = (int)fmax(SHORTEST_INTERVAL_16, fmin(fitted, LONGEST_INTERVAL_16));
}

/* Ends the multishift solve with the solutions so far, since those cannot follow a restart. */
static void finish_shifts(struct cg *cg, int slot) {
  const struct cg_solve *s = &cg->solves[slot];
  if (s->system->multishift)
    multishift_update(s->system->multishift, cg_residual(cg, slot), s->state->alpha, 0,
                      1 / s->state->scale);
  s->system->multishift = NULL;
}

/* The residual is rounding noise by now, so S applied to it shows the operator's typical size. */
static bool has_reached_floor(struct cg *cg, int slot) {
  const struct cg_solve *s = &cg->solves[slot];
  const struct linear_system *system = s->system;
  struct field *r = krylov_vector(cg->krylov, slot, KRYLOV_Q, PRECISION_64),
               *image = krylov_vector(cg->krylov, slot, KRYLOV_SP, PRECISION_64);
  dirac_schur(cg->dirac, image, r, false);
  const double size2 = spinor_norm2(image) / spinor_norm2(r);
  const double size = cg->equation == EQUATION_NORMAL ? size2 + system->shift : sqrt(size2);
  return is_rounding_floor(system->report.residual, size * sqrt(spinor_norm2(system->x) / s->b2),
                           system->target);
}

/* Ends the systems that have converged or have no iterations left, and returns the others. */
static struct slots unfinished(struct cg *cg, const struct slots *slots) {
  struct slots left = {0};
  EACH_SLOT (i, slot, slots) {
    struct cg_solve *s = &cg->solves[slot];
    struct solve_report *report = &s->system->report;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): start() has set these slots
    const bool converged = report->residual <= s->system->target.tolerance;
    s->ended = converged || report->iterations >= s->system->target.max_iterations;
    report->gave_up = s->ended && !converged;
    if (!s->ended)
      slots_add(&left, slot);
  }
  return left;
}

/* Decides how a system goes on after a reliable update that has not ended it. */
static void steer(struct cg *cg, int slot) {
  struct cg_solve *s = &cg->solves[slot];
  struct solve_report *report = &s->system->report;
  const struct update_check check = krylov_check_update(&s->state->progress, &s->r2);
  s->keeps_direction = check.tracking && check.gaining;
  if (!s->keeps_direction)
    finish_shifts(cg, slot);
  /* There is no precision above 64 bits, so there any gain is reason to go on. */
  const bool highest = report->precision == PRECISION_64;
  const bool gaining = check.gaining || (highest && report->residual < s->best_residual / 2);
  s->best_residual = fmin(s->best_residual, report->residual);
  s->failed_updates += !gaining || (!check.tracking && !highest);
  if (s->failed_updates == MAX_FAILED_UPDATES && highest) {
    s->ended = true;
    report->gave_up = !has_reached_floor(cg, slot);
  } else if (s->failed_updates == MAX_FAILED_UPDATES) {
    use_precision(s, report->precision - 1);
  }
  if (report->precision == PRECISION_16)
    adapt_interval(cg, slot);
}

/* All ranks must agree, so this stands in for a logarithm. It is at least 1. */
static int powers_of_two_in(double ratio) {
  int exponent = 0;
  frexp(fmin(fmax(ratio, 1), DBL_MAX), &exponent);
  return exponent;
}

/* Spreads the updates evenly over the way to the goal, so that the last does not come right after
 * another. */
static struct update_interval interval_towards(const struct cg_solve *s, double goal) {
  const struct solve_report *report = &s->system->report;
  const bool narrow = report->precision == PRECISION_16;
  int deepest = DEEPEST_DROP[report->precision], iterations = s->interval;
  if (s->system->multishift || (narrow && (int64_t)report->iterations * deepest >
                                              FAST_ITERATIONS * powers_of_two_in(1 / s->r2.best)))
    deepest = CAREFUL_DROP;
  else if (narrow)
    iterations = FAST_ITERATIONS;
  const int way = powers_of_two_in(s->r2.best / goal), updates = (way + deepest - 1) / deepest;
  const int drop = updates == 1 ? deepest : (way + updates - 1) / updates;
  return (struct update_interval){ldexp(1, -drop), goal, iterations};
}

/* The iterated residual is not the equation's, but the two keep about the same ratio. */
static void start_interval(struct cg_solve *s) {
  const struct solve_target *target = &s->system->target;
  const double goal = krylov_goal(target->tolerance / s->system->report.residual) * s->r2.latest;
  s->start_r2 = s->r2.latest;
  s->state->beta = s->keeps_direction ? s->r2.latest / s->state->previous_r2 : 0;
  struct update_interval interval = interval_towards(s, goal);
  if (s->system->report.precision == PRECISION_64 && s->failed_updates > 0)
    interval = (struct update_interval){DEEP_DROP, 0, s->interval};
  progress_start(&s->state->progress, s->r2, target->max_iterations, interval);
}

static enum status iterate_to_updates(struct cg *cg, const struct slots *slots,
                                      struct error *error) {
  EACH_SLOT (i, slot, slots)
    start_interval(&cg->solves[slot]);
  krylov_start_round(cg->krylov, slots);
  cg_resume(cg, slots);
  EACH_SLOT (i, slot, slots) {
    const struct cg_solve *s = &cg->solves[slot];
    if (s->system->multishift && s->keeps_direction)
      multishift_update(s->system->multishift, cg_residual(cg, slot), s->state->alpha,
                        s->state->beta, 1 / s->state->scale);
    else if (s->system->multishift)
      multishift_start(s->system->multishift, cg_residual(cg, slot));
  }
  TRY(krylov_iterate(cg->krylov, *slots, cg_iterate, cg, error));
  struct slots finite = {0};
  EACH_SLOT (i, slot, slots) {
    struct cg_solve *s = &cg->solves[slot];
    const int iterations = s->state->progress.iterations;
    s->turn = (iterations - s->system->report.iterations - 1) % 2; /* the host may have run ahead */
    s->system->report.iterations = iterations;
    if (isfinite(s->state->alpha))
      slots_add(&finite, slot);
  }
  if (finite.count > 0)
    cg_collect(cg, &finite);
  return STATUS_OK;
}

static enum status run_round(struct cg *cg, const struct slots *slots, struct error *error) {
  TRY(iterate_to_updates(cg, slots, error));
  cg_check(cg, slots);
  const struct slots left = unfinished(cg, slots);
  EACH_SLOT (i, slot, slots)
    if (cg->solves[slot].ended)
      finish_shifts(cg, slot);
  if (left.count == 0)
    return STATUS_OK;
  double norms2[MAX_SYSTEMS];
  cg_map_residuals(cg, &left, norms2);
  EACH_SLOT (i, slot, &left) {
    struct cg_solve *s = &cg->solves[slot];
    s->r2.latest = norms2[slot] * s->state->scale * s->state->scale;
    steer(cg, slot);
  }
  return STATUS_OK;
}

/* Returns the systems that have not ended and have the narrowest precision. The others wait, so
 * that they stay one batch with those that follow them. */
static struct slots next_round(const struct cg *cg, const struct slots *slots) {
  struct slots round = {0};
  for (int precision = PRECISION_16; precision >= PRECISION_64 && round.count == 0; precision--)
    EACH_SLOT (i, slot, slots)
      if (!cg->solves[slot].ended && (int)cg->solves[slot].system->report.precision == precision)
        slots_add(&round, slot);
  return round;
}

/* The iteration starts from a residual of norm 1, so that 32 bits neither over- nor underflow. */
static enum status run(struct cg *cg, const struct slots *slots, struct error *error) {
  double norms2[MAX_SYSTEMS];
  cg_map_residuals(cg, slots, norms2);
  EACH_SLOT (i, slot, slots) {
    struct cg_solve *s = &cg->solves[slot];
    const struct linear_system *system = s->system;
    s->r2 = (struct residuals){1, 1};
    s->best_residual = system->report.residual;
    *s->state = (struct cg_state){.progress.iterations = system->report.iterations,
                                  .shift = system->shift,
                                  .scale = 1 / sqrt(norms2[slot])};
    if (system->target.range.high > 0)
      s->state->watch =
          (struct spectrum_watch){.ends = {system->target.range.low + system->shift,
                                           system->target.range.high + system->shift}};
  }
  for (struct slots round; (round = next_round(cg, slots)).count > 0;)
    TRY(run_round(cg, &round, error));
  EACH_SLOT (i, slot, slots)
    cg->krylov->saw_outlier |= cg->solves[slot].state->watch.outlier;
  return STATUS_OK;
}

/* Starts each system from its guess or from zero, whichever leaves less in KRYLOV_Q. */
static enum status start(struct cg *cg, struct linear_system systems[], int count,
                         struct error *error) {
  struct slots guessed = {0};
  for (int slot = 0; slot < count; slot++) {
    struct cg_solve *s = &cg->solves[slot];
    struct linear_system *system = &systems[slot];
    *s = (struct cg_solve){system, batch_host_state(&cg->krylov->space, slot),
                           .b2 = spinor_norm2(system->b)};
    system->report = (struct solve_report){system->report.iterations, .residual = s->b2 != 0,
                                           .gave_up = !isfinite(s->b2)};
    TRY(require_finite(s->b2, "solver's source", error));
    use_precision(s, choose_precision(system->target.bits, system->x));
    if (system->guess && s->b2 != 0)
      slots_add(&guessed, slot);
  }
  if (guessed.count > 0)
    cg_check(cg, &guessed);
  for (int slot = 0; slot < count; slot++) {
    struct linear_system *system = &systems[slot];
    if (system->report.updates > 0 && system->report.residual < 1)
      continue;
    field_zero(system->x);
    field_copy(krylov_vector(cg->krylov, slot, KRYLOV_Q, PRECISION_64), system->b);
    system->report.residual = cg->solves[slot].b2 != 0;
  }
  return STATUS_OK;
}

/* Larger shifts, and the watch on the spectrum, need the Krylov space of S^+ S itself. */
static bool takes_preconditioner(struct dirac *dirac, const struct linear_system *system) {
  return !system->multishift && system->target.range.high == 0 &&
         dirac->methods->prepare_preconditioner &&
         dirac->methods->prepare_preconditioner(dirac, system->shift);
}

static enum status solve_batch(struct cg *cg, struct linear_system systems[], int count,
                               struct error *error) {
  TRY(start(cg, systems, count, error));
  const struct slots all = first_slots(count), left = unfinished(cg, &all);
  struct slots by_operator[2] = {0};
  EACH_SLOT (i, slot, &left)
    slots_add(&by_operator[takes_preconditioner(cg->dirac, &systems[slot])], slot);
  for (int k = 0; k < 2; k++) {
    cg->preconditioned = k;
    if (by_operator[k].count > 0)
      TRY(run(cg, &by_operator[k], error));
  }
  const struct linear_system *failed = &systems[first_failure(systems, count)];
  return failed->report.gave_up ? solver_failure(failed->report, failed->target, error) : STATUS_OK;
}

enum status cg_solve(struct krylov *krylov, struct dirac *dirac, enum equation equation,
                     struct linear_system systems[], int count, struct error *error) {
  TRY(dirac->methods->prepare(dirac, error));
  const double start_time = device_clock();
  const int64_t spent = iterations_of(systems, count);
  struct cg cg = {krylov, dirac, .equation = equation};
  enum status status = STATUS_OK;
  for (int first = 0, size; first < count && status == STATUS_OK; first += size) {
    size = batch_space_fit(&krylov->space, count - first);
    status = solve_batch(&cg, systems + first, size, error);
  }
  krylov_add_cost(krylov, start_time, iterations_of(systems, count) - spent);
  return status;
}
