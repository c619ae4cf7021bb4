/* Times whole solves, with their sums and reliable updates, and divides by their iterations. */
#include "suite.h"

#include "comm/comm.h"
#include "core/fields/spinor.h"
#include "kernels/device.h"

enum { REPEATS = 5 };
static const double ENOUGH_SECONDS = 3;
static const struct solve_target TARGET = {SOLVER_TOLERANCE, 50000, .solver = SOLVER_CG};

/* These are the poles of Zolotarev's approximation of degree 12 from 0.001 to 64, which is about
 * the spectrum of S^+ S. */
static const double POLES[SHIFTS] = {7.86e-05, 0.000863, 0.0035, 0.0116, 0.036, 0.11,
                                     0.334,    1.02,     3.13,   9.95,   35.2,  189};

enum status time_task(task *perform, void *context, double *seconds, struct error *error) {
  double times[REPEATS];
  int count = 0;
  const double first = device_clock();
  for (int64_t enough = 0; count < REPEATS && !enough; comm_max(&enough, 1)) {
    const double start = device_clock();
    TRY(perform(context, error));
    times[count++] = device_clock() - start;
    enough = device_clock() - first > ENOUGH_SECONDS;
  }
  *seconds = median_of(times, count);
  return STATUS_OK;
}

/* This is one solve of `count` systems: for as many sources, or for one with as many shifts. */
struct solve {
  struct fields *f;
  struct solve_target target;
  int count;
  const double *shifts;
  /* The solve sets the rest. */
  struct solve_report reports[SHIFTS];
  struct trace trace;
};

/* The further systems of a batch solve for the suite's 64-bit x, into its y. */
static enum status solve_sources(struct solve *s, struct error *error) {
  struct fields *f = s->f;
  struct linear_system systems[LIST] = {{f->work.x, &f->in[PRECISION_64], .target = s->target}};
  for (int i = 1; i < s->count; i++)
    systems[i] =
        (struct linear_system){&f->y[PRECISION_64][i], &f->x[PRECISION_64][i], .target = s->target};
  const enum status status =
      cg_solve(&f->work.krylov, f->dirac, EQUATION_NORMAL, systems, s->count, error);
  for (int i = 0; i < s->count; i++)
    s->reports[i] = systems[i].report;
  return status;
}

static enum status solve_shifts(struct solve *s, struct error *error) {
  struct fields *f = s->f;
  struct shifted_systems systems = {f->dirac, s->shifts, field_list_of(f->work.solutions, s->count),
                                    .b = &f->in[PRECISION_64]};
  const enum status status =
      multishift_solve(&f->work.krylov, &f->work.multishift, &systems, s->target, error);
  for (int i = 0; i < s->count; i++)
    s->reports[i] = systems.reports[i];
  return status;
}

static struct trace trace_so_far(void) {
  const struct transport_counters sent = transport_counters();
  return (struct trace){(double)device_counters().waits, (double)sent.exchanges,
                        (double)sent.bytes_sent, (double)sent.sums};
}

static struct trace trace_since(struct trace start) {
  const struct trace end = trace_so_far();
  return (struct trace){end.waits - start.waits, end.exchanges - start.exchanges,
                        end.bytes_sent - start.bytes_sent, end.sums - start.sums};
}

/* A solve that fails by reaching max_iterations still counts, since a caller may cut it short. */
static enum status solve(void *context, struct error *error) {
  struct solve *s = context;
  const struct trace start = trace_so_far();
  const enum status status = s->shifts ? solve_shifts(s, error) : solve_sources(s, error);
  s->trace = trace_since(start);
  return s->reports->iterations < s->target.max_iterations ? status : STATUS_OK;
}

/* The row gets the time and the trace of one iteration, of those in the first `counted` reports. */
static enum status time_iterations(struct solve *s, int counted, struct row *row,
                                   struct error *error) {
  TRY(time_task(solve, s, &row->seconds, error));
  for (int i = 0; i < counted; i++) {
    row->iterations += s->reports[i].iterations;
    row->residual = fmax(row->residual, s->reports[i].residual);
  }
  const double n = row->iterations;
  row->microseconds = 1e6 * row->seconds / n;
  row->trace = (struct trace){s->trace.waits / n, s->trace.exchanges / n, s->trace.bytes_sent / n,
                              s->trace.sums / n};
  return STATUS_OK;
}

static enum status warm_up(struct solve s, struct error *error) {
  s.target.tolerance = 1e-2;
  return solve(&s, error);
}

enum status time_cg_batch(struct fields *f, int count, struct row *row, struct error *error) {
  struct solve s = {f, TARGET, .count = count};
  s.target.bits = row->precision;
  TRY(warm_up(s, error));
  TRY(time_iterations(&s, count, row, error));
  row->iterations /= count;
  return STATUS_OK;
}

enum status time_cg(struct fields *f, struct row *row, struct error *error) {
  return time_cg_batch(f, 1, row, error);
}

/* The shifts are small, so that all stay active through several reliable updates. */
enum status time_multishift(struct fields *f, struct row *row, struct error *error) {
  double shifts[SHIFTS];
  for (int i = 0; i < SHIFTS; i++)
    shifts[i] = 1e-3 / (1 << (SHIFTS - 1 - i));
  struct solve s = {f, TARGET, SHIFTS, .shifts = shifts};
  TRY(solve(&s, error));
  s.target.max_iterations = multishift_all_active_iterations(&f->work.multishift);
  return time_iterations(&s, 1, row, error);
}

/* The row's precision is that of the refinement. */
enum status time_multishift_solve(struct fields *f, struct row *row, struct error *error) {
  struct solve s = {f, TARGET, SHIFTS, .shifts = POLES};
  s.target.bits = row->precision;
  TRY(solve(&s, error));
  TRY(time_iterations(&s, SHIFTS, row, error));
  row->microseconds = 1e6 * row->seconds;
  row->shifts = POLES;
  return STATUS_OK;
}

enum status sum_over_poles(struct fields *f, const struct field *b, double *sum,
                           struct error *error) {
  struct shifted_systems systems = {f->dirac, POLES, field_list_of(f->work.solutions, SHIFTS), b};
  TRY(multishift_solve(&f->work.krylov, &f->work.multishift, &systems, TARGET, error));
  *sum = 0;
  for (int i = 0; i < SHIFTS; i++)
    *sum += POLES[i] * spinor_product(b, &f->work.solutions[i]).re;
  return STATUS_OK;
}
