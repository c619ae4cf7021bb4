/* Times whole solves, with their sums and reliable updates, and divides by their iterations. */
#include "suite.h"

#include "kernels/device.h"

enum { SOLVES = 5, SHIFTS = 12 };
static const struct solve_target TARGET = {1e-10, 50000, .solver = SOLVER_CG};

static enum status solve_plain(struct fields *f, struct solve_target target, struct error *error) {
  const struct normal_system system = {f->dirac, .x = f->work.x, .b = &f->in[PRECISION_64]};
  return cg_solve(&f->work.krylov, system, target, (struct cg_extras){0}, error);
}

/* The shifts are small, so that all stay active through several reliable updates. */
static enum status solve_shifts(struct fields *f, struct solve_target target, struct error *error) {
  double shifts[SHIFTS];
  for (int i = 0; i < SHIFTS; i++)
    shifts[i] = 1e-3 / (1 << i);
  struct shifted_systems systems = {f->dirac, shifts, field_list_of(f->work.solutions, SHIFTS),
                                    .b = &f->in[PRECISION_64]};
  return multishift_solve(&f->work.krylov, &f->work.multishift, &systems, target, error);
}

typedef enum status solver(struct fields *f, struct solve_target target, struct error *error);

/* A solve that fails by reaching max_iterations still counts, since a caller may cut it short. */
static enum status time_solves(solver *solve, struct solve_target target, struct fields *f,
                               struct row *row, struct error *error) {
  const struct solve_report *report = &f->work.krylov.last;
  double seconds[SOLVES];
  for (int i = 0; i < SOLVES; i++) {
    const double start = device_clock();
    const enum status status = solve(f, target, error);
    seconds[i] = device_clock() - start;
    if (report->iterations < target.max_iterations)
      TRY(status);
  }
  row->iterations = report->iterations;
  row->residual = report->residual;
  row->microseconds = 1e6 * median_of(seconds, SOLVES) / row->iterations;
  return STATUS_OK;
}

enum status time_cg(struct fields *f, struct row *row, struct error *error) {
  struct solve_target target = TARGET;
  target.bits = row->precision;
  TRY(solve_plain(f, target, error));
  return time_solves(solve_plain, target, f, row, error);
}

enum status time_multishift(struct fields *f, struct row *row, struct error *error) {
  TRY(solve_shifts(f, TARGET, error));
  struct solve_target all_active = TARGET;
  all_active.max_iterations = multishift_all_active_iterations(&f->work.multishift);
  return time_solves(solve_shifts, all_active, f, row, error);
}
