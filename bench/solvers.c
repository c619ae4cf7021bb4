/* Times whole solves, with their sums and reliable updates, and divides by their iterations. */
#include "suite.h"

#include "comm/comm.h"
#include "kernels/device.h"

enum { SOLVES = 5, SHIFTS = 12 };
static const double ENOUGH_SECONDS = 3; /* Long solves are repeated less often. */
static const struct solve_target TARGET = {1e-10, 50000, .solver = SOLVER_CG};

/* The further systems of a batch solve for the suite's 64-bit x, into its y. */
static enum status solve_plain(struct fields *f, struct solve_target target, int count,
                               struct solve_report *report, struct error *error) {
  struct linear_system systems[LIST] = {{f->work.x, &f->in[PRECISION_64], .target = target}};
  for (int i = 1; i < count; i++)
    systems[i] =
        (struct linear_system){&f->y[PRECISION_64][i], &f->x[PRECISION_64][i], .target = target};
  const enum status status =
      cg_solve(&f->work.krylov, f->dirac, EQUATION_NORMAL, systems, count, error);
  *report = systems->report;
  report->iterations = (int)iterations_of(systems, count);
  return status;
}

/* The shifts are small, so that all stay active through several reliable updates. */
static enum status solve_shifts(struct fields *f, struct solve_target target, int count,
                                struct solve_report *report, struct error *error) {
  double shifts[SHIFTS];
  for (int i = 0; i < count; i++)
    shifts[i] = 1e-3 / (1 << i);
  struct shifted_systems systems = {f->dirac, shifts, field_list_of(f->work.solutions, count),
                                    .b = &f->in[PRECISION_64]};
  const enum status status =
      multishift_solve(&f->work.krylov, &f->work.multishift, &systems, target, error);
  *report = systems.reports[count - 1];
  return status;
}

typedef enum status solver(struct fields *f, struct solve_target target, int count,
                           struct solve_report *report, struct error *error);

static struct trace trace_so_far(void) {
  const struct transport_counters sent = transport_counters();
  return (struct trace){(double)device_counters().waits, (double)sent.exchanges,
                        (double)sent.bytes_sent, (double)sent.sums};
}

static struct trace trace_since(struct trace start, int iterations) {
  const struct trace end = trace_so_far();
  return (struct trace){
      (end.waits - start.waits) / iterations, (end.exchanges - start.exchanges) / iterations,
      (end.bytes_sent - start.bytes_sent) / iterations, (end.sums - start.sums) / iterations};
}

/* A solve that fails by reaching max_iterations still counts, since a caller may cut it short. */
static enum status time_solves(solver *solve, struct solve_target target, int count,
                               struct fields *f, struct row *row, struct error *error) {
  struct solve_report report = {0};
  double seconds[SOLVES];
  int solves = 0;
  const double first = device_clock();
  for (int64_t enough = 0; solves < SOLVES && !enough; comm_max(&enough, 1)) {
    const double start = device_clock();
    const struct trace before = trace_so_far();
    const enum status status = solve(f, target, count, &report, error);
    row->trace = trace_since(before, report.iterations);
    seconds[solves++] = device_clock() - start;
    enough = device_clock() - first > ENOUGH_SECONDS;
    if (report.iterations < target.max_iterations)
      TRY(status);
  }
  row->iterations = report.iterations;
  row->residual = report.residual;
  row->microseconds = 1e6 * median_of(seconds, solves) / row->iterations;
  return STATUS_OK;
}

enum status time_cg_batch(struct fields *f, int count, struct row *row, struct error *error) {
  struct solve_target target = TARGET;
  target.bits = row->precision;
  struct solve_target warm_up = target;
  warm_up.tolerance = 1e-2;
  TRY(solve_plain(f, warm_up, count, &(struct solve_report){0}, error));
  TRY(time_solves(solve_plain, target, count, f, row, error));
  row->iterations /= count;
  return STATUS_OK;
}

enum status time_cg(struct fields *f, struct row *row, struct error *error) {
  return time_cg_batch(f, 1, row, error);
}

enum status time_multishift(struct fields *f, struct row *row, struct error *error) {
  TRY(solve_shifts(f, TARGET, SHIFTS, &(struct solve_report){0}, error));
  struct solve_target all_active = TARGET;
  all_active.max_iterations = multishift_all_active_iterations(&f->work.multishift);
  return time_solves(solve_shifts, all_active, SHIFTS, f, row, error);
}
