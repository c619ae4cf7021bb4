#include "core/terms/solutions.h"

#include "core/solvers/shifted_schur.h"

/* An action's error is no longer quadratic in a residual that is as large as the source. */
static const double LOOSEST_QUADRATIC_TOLERANCE = 1e-3;

enum status term_take_solutions(struct term *term, struct pool *pool, int systems,
                                struct error *error) {
  const struct quark_params *quark = term->sea->quark.params;
  struct past_solutions *poles = &term->sea->quark.workspace->pole_solutions;
  for (int i = 0; i < systems; i++) {
    TRY(pool_take(pool, FIELD_SPINOR, quark_ls(quark), 1, &term->kept[i].x, error));
    if (poles->depth < GUESSING_POLES)
      poles->vectors[poles->depth++] = term->kept[i].x;
  }
  term->past.depth = term->flavours == 2 ? quark->chronological : 0;
  for (int i = 0; i < term->past.depth; i++)
    TRY(pool_take(pool, FIELD_SPINOR, quark_ls(quark), 1, &term->past.vectors[i], error));
  return STATUS_OK;
}

void term_forget_solutions(struct term *term) {
  for (; term; term = term->next) {
    term->past.count = 0;
    for (int i = 0; i < MAX_TERM_SYSTEMS; i++)
      term->kept[i].position = 0;
  }
}

static struct solve_target target_of(const struct term *term, double tolerance, double shift) {
  const struct quark_params *quark = term->sea->quark.params;
  const bool multigrid = quark_takes_multigrid(quark, term->ensemble->lattice, sqrt(shift));
  return (struct solve_target){.tolerance = tolerance,
                               .max_iterations = quark->max_iterations,
                               .solver = quark_solver(quark, SYSTEM_NORMAL),
                               .preconditioner = multigrid ? term->sea->preconditioner : NULL,
                               .bits = quark->solver_precision,
                               .to_floor = true};
}

struct solve_target term_heatbath_target(const struct term *term, double shift) {
  return target_of(term, term_tolerances(term->ensemble, term->info).heatbath, shift);
}

struct solve_target term_action_target(const struct term *term, double shift) {
  return target_of(term, term_tolerances(term->ensemble, term->info).action, shift);
}

struct solve_target term_force_target(const struct term *term, struct reuse reuse, double shift) {
  const struct term_tolerances tolerances = term_tolerances(term->ensemble, term->info);
  struct solve_target target = target_of(
      term, reuse.stage == KICK_DISPLACEMENT ? tolerances.displacement : tolerances.force, shift);
  target.adapts = reuse.position != 0;
  return target;
}

double action_tolerance(struct solve_target target, double weight, double b2) {
  if (target.tolerance > 0)
    return target.tolerance;
  return fmax(fmin(sqrt(ACTION_ERROR / (weight * b2)), LOOSEST_QUADRATIC_TOLERANCE),
              LEAST_TOLERANCE);
}

bool recall_solution(const struct kept_solution *kept, struct field *x) {
  if (kept->position && x != kept->x)
    field_copy(x, kept->x);
  return kept->position != 0;
}

void keep_solution(struct kept_solution *kept, const struct field *x, struct reuse reuse) {
  if (!reuse.position)
    return;
  if (x != kept->x)
    field_copy(kept->x, x);
  kept->position = reuse.position;
}

enum status solve_for_action(struct term *term, struct dirac *dirac, struct linear_system *system,
                             struct error *error) {
  system->guess = recall_solution(term->kept, system->x);
  return normal_solve(&term->sea->quark.workspace->krylov, dirac, system, 1, error);
}

static enum status guess_for_force(struct term *term, struct dirac *dirac,
                                   struct linear_system *system, struct reuse reuse,
                                   struct error *error) {
  struct quark_workspace *work = term->sea->quark.workspace;
  if (reuse.chronological && term->past.depth > 0)
    return guess_from_past(&term->past, &work->guess_space, &work->krylov, dirac, system, error);
  system->guess = reuse.stage == KICK_DISPLACED && recall_solution(term->kept, system->x);
  return STATUS_OK;
}

static void keep_for_later(struct term *term, const struct field *x, struct reuse reuse) {
  keep_solution(term->kept, x, reuse);
  if (reuse.chronological)
    remember_solution(&term->past, x);
}

enum status solve_for_force(struct term *term, struct dirac *dirac, struct linear_system *system,
                            struct reuse reuse, struct error *error) {
  if (is_current(term->kept, reuse)) {
    recall_solution(term->kept, system->x);
    return dirac->methods->prepare(dirac, error);
  }
  TRY(guess_for_force(term, dirac, system, reuse, error));
  TRY(normal_solve(&term->sea->quark.workspace->krylov, dirac, system, 1, error));
  keep_for_later(term, system->x, reuse);
  return STATUS_OK;
}

/* Multigrid and BiCGStab take one shift at a time. */
struct dirac *batched_system(struct term *part, struct reuse reuse, struct linear_system *system) {
  *system = (struct linear_system){.x = part->kept->x};
  if (!system->x || !part->methods->force_system || is_current(part->kept, reuse))
    return NULL;
  struct dirac *dirac = part->methods->force_system(part, system);
  system->target = term_force_target(part, reuse, system->shift);
  return direct_solver(system->target) ? NULL : dirac;
}

/* The parts whose forces begin with a solve of one operator. */
struct shared_solve {
  struct dirac *dirac;
  int count;
  struct linear_system systems[MAX_TERMS];
  struct term *parts[MAX_TERMS];
  int indices[MAX_TERMS];
};

/* Takes the terms that share the operator of the first one out of `chosen`. */
static void gather(struct shared_solve *shared, struct term terms[], uint64_t *chosen,
                   struct reuse reuse) {
  shared->count = 0;
  for (int i = 0; i < MAX_TERMS; i++) {
    if (!(*chosen >> i & 1))
      continue;
    struct dirac *dirac = batched_system(&terms[i], reuse, &shared->systems[shared->count]);
    if (dirac && shared->count > 0 && dirac != shared->dirac)
      continue;
    *chosen &= ~((uint64_t)1 << i);
    if (!dirac)
      continue;
    shared->dirac = dirac;
    shared->parts[shared->count] = &terms[i];
    shared->indices[shared->count++] = i;
  }
}

static enum status solve_shared(struct shared_solve *shared, struct reuse reuse,
                                struct solved_together *solved, struct error *error) {
  struct krylov *krylov = &shared->parts[0]->sea->quark.workspace->krylov;
  solved->failed = shared->indices[0];
  TRY(link_map_update(shared->parts[0]->map, error));
  for (int k = 0; k < shared->count; k++) {
    const int64_t before = krylov->total_iterations;
    TRY(guess_for_force(shared->parts[k], shared->dirac, &shared->systems[k], reuse, error));
    solved->iterations[shared->indices[k]] += krylov->total_iterations - before;
  }
  const enum status status =
      normal_solve(krylov, shared->dirac, shared->systems, shared->count, error);
  solved->failed = shared->indices[first_failure(shared->systems, shared->count)];
  for (int k = 0; k < shared->count; k++) {
    solved->iterations[shared->indices[k]] += shared->systems[k].report.iterations;
    if (status == STATUS_OK)
      keep_for_later(shared->parts[k], shared->systems[k].x, reuse);
  }
  return status;
}

enum status terms_solve_together(struct term terms[], uint64_t chosen, struct reuse reuse,
                                 struct solved_together *solved, struct error *error) {
  struct shared_solve shared;
  while (chosen && reuse.position) {
    gather(&shared, terms, &chosen, reuse);
    if (shared.count > 1)
      TRY(solve_shared(&shared, reuse, solved, error));
  }
  return STATUS_OK;
}
