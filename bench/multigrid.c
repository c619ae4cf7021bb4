/* Times multigrid's set-up and its solve of D x = b, each as a whole. */
#include "suite.h"

#include "comm/comm.h"
#include "core/fields/spinor.h"
#include "core/quarks/valence_multigrid.h"

#include <stdio.h>

enum { MAX_ITERATIONS = 50000 };

struct trial {
  struct multigrid_quark *quark;
  struct krylov *krylov;
  struct dirac_system system;
};

/* Leaves NULL and says why, if the lattice or its grid admits no hierarchy. */
static enum status create(struct multigrid_quark **quark, struct field *links,
                          const struct quark_params *params, struct row *row, struct error *error) {
  struct multigrid_options options = {0};
  enum status status = plan_complete(&options.plan, links->lattice->geometry.global, error);
  if (status == STATUS_OK)
    status = multigrid_quark_create(quark, links, params, &options, error);
  row->skipped = status == STATUS_INPUT;
  if (row->skipped && comm_rank() == 0)
    fprintf(stderr, "hmcd-bench: %s is left out: %s\n", row->name, error->message);
  return row->skipped ? STATUS_OK : status;
}

static enum status set_up(void *context, struct error *error) {
  struct trial *t = context;
  TRY(multigrid_quark_begin(t->quark, error));
  multigrid_forget(&t->quark->multigrid, bench_noise(4, 0));
  return multigrid_prepare(&t->quark->multigrid, error);
}

static enum status solve(void *context, struct error *error) {
  struct trial *t = context;
  return invert(t->krylov, quark_operator(&t->quark->valence.quark), false, &t->system, 1, error);
}

static enum status time_set_ups(struct trial *t, struct row *row, struct error *error) {
  TRY(set_up(t, error));
  return time_task(set_up, t, &row->seconds, error);
}

static enum status time_solves(struct trial *t, struct row *row, struct error *error) {
  struct dirac_system *s = &t->system;
  for (int parity = EVEN; parity <= ODD; parity++)
    spinor_set_noise(&s->b[parity], bench_noise(0, 0));
  s->target = (struct solve_target){SOLVER_TOLERANCE, MAX_ITERATIONS,
                                    .preconditioner = &t->quark->multigrid.preconditioner,
                                    .bits = row->precision};
  TRY(set_up(t, error));
  TRY(solve(t, error));
  TRY(time_task(solve, t, &row->seconds, error));
  row->iterations = s->report.iterations;

  struct arena arena = {0};
  struct field r[2];
  spinor_pair_init(r, &arena, s->b->lattice, LS_4D);
  TRY(arena_commit(&arena, "the residual", error));
  const double r2 = dirac_residual(quark_operator(&t->quark->valence.quark), r, s->x, s->b, false);
  row->residual = sqrt(r2 / full_norm2(s->b));
  arena_release(&arena);
  return STATUS_OK;
}

typedef enum status timer(struct trial *t, struct row *row, struct error *error);

static enum status time_with(timer *time, struct fields *f, const struct quark_params *quark,
                             struct row *row, struct error *error) {
  struct trial t = {.krylov = &f->work.krylov, .system = {.x = f->work.x, .b = f->work.y}};
  TRY(create(&t.quark, f->links, quark, row, error));
  const enum status status = t.quark ? time(&t, row, error) : STATUS_OK;
  multigrid_quark_destroy(&t.quark);
  row->microseconds = 1e6 * row->seconds;
  return status;
}

enum status time_multigrid_setup(struct fields *f, const struct quark_params *quark,
                                 struct row *row, struct error *error) {
  return time_with(time_set_ups, f, quark, row, error);
}

enum status time_multigrid_solve(struct fields *f, const struct quark_params *quark,
                                 struct row *row, struct error *error) {
  return time_with(time_solves, f, quark, row, error);
}
