#include "core/multigrid/multigrid.h"

#include "core/fields/spinor.h"
#include "core/multigrid/subspace.h"
#include "kernels/device.h"

/* These bound the residual's drop in one pass of GCR. It is then recomputed in 64 bits. */
static const double DEEPEST_DROP = 1e-4; /* about what 32 bits can follow */
static const double STALLED_DROP = 0.25; /* a pass that gains less has stalled */

static const double REFRESH_COST = 0.4; /* in iterations, for each vector */

void multigrid_forget(struct multigrid *mg, struct noise noise) {
  mg->noise = noise;
  mg->built = mg->abandoned = false;
}

void multigrid_begin_job(struct multigrid *mg, bool keeps_subspace) {
  if (!keeps_subspace)
    multigrid_forget(mg, noise_for(0, 0, NOISE_MULTIGRID, 0, 0));
  mg->record = (struct multigrid_record){0};
}

enum renewal { SETUP, REFRESH, RESCUE, REBUILD };

static enum status renew(struct multigrid *mg, enum renewal renewal, struct error *error) {
  struct multigrid_record *record = &mg->record;
  struct hierarchy *h = &mg->hierarchy;
  const double start = device_clock();
  mg->built = false; /* in case the renewal is interrupted */
  mg->fresh_for = 0;
  /* The precision ignores any one solve's target, since all solves share the subspace. A stall may
   * be due to 16 bits. */
  const bool stalled = renewal == RESCUE || renewal == REBUILD;
  h->precision = stalled ? PRECISION_32 : choose_precision(0, &mg->gamma5_scratch);
  struct noise noise = mg->noise;
  noise.stream += renewal == REBUILD ? MAX_VECTORS : 0;
  TRY(renewal == REFRESH || renewal == RESCUE ? subspace_refresh(h, error)
                                              : subspace_build(h, noise, error));
  mg->built = true;
  mg->fresh_for = renewal == SETUP ? h->links_version : 0;
  mg->rate_count = 0;
  mg->excess_iterations = 0;
  int *counts[] = {&record->setups, &record->refreshes, &record->rescues, &record->rebuilds};
  ++*counts[renewal];
  record->seconds += device_clock() - start;
  return STATUS_OK;
}

enum status multigrid_prepare(struct multigrid *mg, struct error *error) {
  struct dirac *dirac = &mg->hierarchy.levels->clover->dirac;
  TRY(dirac->methods->prepare(dirac, error));
  if (!mg->built)
    return renew(mg, SETUP, error);
  const double start = device_clock();
  hierarchy_follow_links(&mg->hierarchy);
  mg->record.seconds += device_clock() - start;
  return STATUS_OK;
}

static void record_rate(struct multigrid *mg, struct shifted_schur w, struct solve_report report) {
  const double decades = comm_from_rank_0(-log10(report.residual));
  if (decades < 2) /* a few iterations say little */
    return;
  struct best_rate *rate = mg->rates, *end = rate + mg->rate_count;
  while (rate < end && (rate->mu != w.mu || rate->dagger != w.dagger))
    rate++;
  if (rate == mg->rates + MAX_RATES)
    return;
  if (rate == end)
    mg->rates[mg->rate_count++] = (struct best_rate){w.mu, w.dagger, INFINITY};
  rate->iterations = fmin(rate->iterations, report.iterations / decades);
  mg->excess_iterations += report.iterations - rate->iterations * decades;
}

struct solve {
  struct multigrid *mg;
  struct clover_operator op; /* never the adjoint: solve_with() maps that away */
  struct field *x;
  const struct field *b;
  struct solve_target target;
  double b_norm;
  struct field *residual;
  struct solve_report *report;
};

enum pass { PASS_GAINED, PASS_STALLED, PASS_ROUNDED };

static enum status run_pass(struct solve *s, enum pass *pass, struct error *error) {
  struct level *fine = s->mg->hierarchy.levels;
  struct solve_report *report = s->report;
  const double before = report->residual, r_norm = before * s->b_norm;
  const struct gcr_goal goal = {
      .steps = (int)fmin(fine->solver.depth, s->target.max_iterations - report->iterations),
      .drop = fmax(DEEPEST_DROP, sqrt(krylov_goal(s->target.tolerance)) / before),
      .batch = 1};
  s->mg->hierarchy.precision = report->precision;
  hierarchy_set_shifts(&s->mg->hierarchy, (struct shifts){s->op.shift, s->op.twist.mu});
  field_narrow(&fine->r, s->residual, 1 / r_norm);
  field_zero(fine->x);
  TRY(gcr_run(&fine->solver, (struct gcr_system){level_cycle, fine, fine->x, &fine->r}, goal,
              error));
  const struct gcr_outcome outcome = gcr_outcome(&fine->solver);
  report->iterations += outcome.steps;
  *pass = PASS_STALLED;
  if (!(outcome.drop < 1))
    return STATUS_OK;
  spinor_accumulate(s->x, r_norm, fine->x);
  report->residual =
      sqrt(shifted_schur_residual((struct shifted_schur){&s->op.dirac}, s->residual, s->x, s->b)) /
      s->b_norm;
  report->updates++;
  const double needed = fmax(STALLED_DROP, goal.drop);
  if (outcome.drop <= needed)
    *pass = report->residual <= needed * before ? PASS_GAINED : PASS_ROUNDED;
  return STATUS_OK;
}

/* The solve also ends where rounding stops the true residual, since no subspace would help. */
static enum status run(struct solve *s, struct error *error) {
  struct multigrid *mg = s->mg;
  struct solve_report *report = s->report;
  field_copy(s->residual, s->b);
  enum pass pass = PASS_GAINED;
  for (int stalls = 0; report->residual > s->target.tolerance;) {
    if (pass == PASS_ROUNDED || report->iterations >= s->target.max_iterations)
      break;
    if (pass == PASS_STALLED && report->precision == PRECISION_16)
      report->precision = PRECISION_32;
    else if (pass == PASS_STALLED && ++stalls <= 2)
      TRY(renew(mg, stalls == 1 ? RESCUE : REBUILD, error));
    else if (pass == PASS_STALLED) {
      mg->abandoned = true;
      mg->record.fallbacks++;
    }
    if (mg->abandoned)
      break;
    TRY(run_pass(s, &pass, error));
  }
  report->gave_up = !(report->residual <= s->target.tolerance);
  return STATUS_OK;
}

/* out = sign i gamma5 in */
static void times_i_gamma5(struct field *out, double sign, const struct field *in) {
  field_zero(out);
  spinor_add_i_gamma5(out, sign, in);
}

/* W^+ is gamma5 W gamma5 with the opposite shift and twist, so the same hierarchy solves for both.
 */
static enum status solve_with(struct solve *s, struct shifted_schur w, struct error *error) {
  struct multigrid *mg = s->mg;
  /* A refresh is due once the decay of the subspace has cost as much as the refresh will. */
  if (s->target.adapts && mg->built &&
      mg->excess_iterations >= REFRESH_COST * mg->hierarchy.plan.levels->vectors)
    TRY(renew(mg, REFRESH, error));
  TRY(multigrid_prepare(mg, error));
  const int64_t coarse_before = mg->hierarchy.coarse_iterations;
  if (w.dagger) {
    times_i_gamma5(&mg->gamma5_scratch, 1, s->b);
    s->b = &mg->gamma5_scratch;
  }
  TRY(run(s, error));
  if (w.dagger) {
    field_copy(&mg->gamma5_scratch, s->x);
    times_i_gamma5(s->x, -1, &mg->gamma5_scratch);
  }
  if (s->target.adapts && s->report->residual > 0)
    record_rate(mg, (struct shifted_schur){.mu = fabs(s->op.shift), .dagger = w.dagger},
                *s->report);
  mg->record.solves++;
  mg->record.iterations += s->report->iterations;
  mg->record.coarse_iterations += mg->hierarchy.coarse_iterations - coarse_before;
  return STATUS_OK;
}

static enum status solve_one(struct krylov *krylov, struct shifted_schur w,
                             struct linear_system *system, struct error *error) {
  struct multigrid *mg = (struct multigrid *)system->target.preconditioner;
  const double start = device_clock(), b2 = spinor_norm2(system->b);
  system->report =
      (struct solve_report){.residual = b2 != 0,
                            .precision = choose_precision(system->target.bits, system->b),
                            .gave_up = b2 != 0};
  field_zero(system->x);
  if (b2 == 0 || mg->abandoned)
    return STATUS_OK;
  struct solve s = {.mg = mg,
                    .op = *(struct clover_operator *)w.dirac,
                    .x = system->x,
                    .b = system->b,
                    .target = system->target,
                    .b_norm = sqrt(b2),
                    .residual = krylov_scratch(krylov, KRYLOV_Q),
                    .report = &system->report};
  s.op.shift = (w.dagger ? -1 : 1) * (s.op.shift + w.mu);
  s.op.twist.mu *= w.dagger ? -1 : 1;
  const enum status status = solve_with(&s, w, error);
  krylov_add_cost(krylov, start, system->report.iterations);
  return status;
}

static enum status multigrid_solve(struct krylov *krylov, struct shifted_schur w,
                                   struct linear_system systems[], int count, struct error *error) {
  for (int i = 0; i < count; i++)
    TRY(solve_one(krylov, w, &systems[i], error));
  return STATUS_OK;
}

void multigrid_init(struct multigrid *mg, struct arena *arena, struct clover *clover,
                    const struct multigrid_plan *plan, int batch) {
  memset(mg, 0, sizeof *mg);
  mg->preconditioner = (struct preconditioner){multigrid_solve, .shift_limit = 1e-3};
  hierarchy_init(&mg->hierarchy, arena, clover, plan, batch);
  spinor_init(&mg->gamma5_scratch, arena, clover->links->lattice, PRECISION_64, EVEN, LS_4D);
}
