#include "core/terms/term.h"

#include "core/fields/spinor.h"

enum status term_refresh(struct term *term, int trajectory, struct error *error) {
  TRY(link_map_update(term->map, error));
  for (; term && term->methods->heatbath; term = term->next) {
    /* The noise depends on the quark, the rung and the part, so other terms never change it. */
    const struct term_info *info = term->info;
    const int owner = term->sea ? info->quark : MAX_QUARKS + (int)info->parts[term->part].kind;
    const struct noise noise = noise_for(term->ensemble->seed, trajectory, NOISE_HEATBATH, owner,
                                         term->part << 8 | (info->rung & 0xff));
    term->noise_norm2 = 0;
    TRY(term->methods->heatbath(term, noise, term->phi, error));
  }
  return STATUS_OK;
}

enum status term_action(struct term *term, double *action, struct error *error) {
  TRY(link_map_update(term->map, error));
  for (*action = 0; term; term = term->next) {
    double part;
    TRY(term->methods->action(term, &part, error));
    *action += part;
  }
  return STATUS_OK;
}

enum status term_force(struct term *term, struct force_sink *sink, struct reuse reuse,
                       struct error *error) {
  TRY(link_map_update(term->map, error));
  for (; term; term = term->next)
    TRY(term->methods->force(term, sink, reuse, error));
  return STATUS_OK;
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
    struct term *part = &terms[i];
    while (part->next && !part->solution)
      part = part->next;
    struct dirac *dirac =
        part->methods->force_system
            ? part->methods->force_system(part, reuse, &shared->systems[shared->count])
            : NULL;
    if (dirac && shared->count > 0 && dirac != shared->dirac)
      continue;
    *chosen &= ~((uint64_t)1 << i);
    part->is_solved = false;
    if (!dirac)
      continue;
    shared->dirac = dirac;
    shared->parts[shared->count] = part;
    shared->indices[shared->count++] = i;
  }
}

static enum status solve_shared(struct shared_solve *shared, struct reuse reuse,
                                struct solved_ahead *solved, struct error *error) {
  struct quark_workspace *work = shared->parts[0]->sea->quark.workspace;
  solved->failed = shared->indices[0];
  TRY(link_map_update(shared->parts[0]->map, error));
  for (int k = 0; k < shared->count && reuse.solutions; k++) {
    solved->iterations[shared->indices[k]] += shared->parts[k]->past.count;
    TRY(guess_from_past(&shared->parts[k]->past, &work->guess_space, &work->krylov, shared->dirac,
                        &shared->systems[k], error));
  }
  const enum status status =
      normal_solve(&work->krylov, shared->dirac, shared->systems, shared->count, error);
  solved->failed = shared->indices[first_failure(shared->systems, shared->count)];
  for (int k = 0; k < shared->count; k++) {
    solved->iterations[shared->indices[k]] += shared->systems[k].report.iterations;
    shared->parts[k]->is_solved = status == STATUS_OK;
    if (status == STATUS_OK && reuse.solutions)
      remember_solution(&shared->parts[k]->past, shared->systems[k].x);
  }
  return status;
}

enum status terms_solve_ahead(struct term terms[], uint64_t chosen, struct reuse reuse,
                              struct solved_ahead *solved, struct error *error) {
  struct shared_solve shared;
  while (chosen) {
    gather(&shared, terms, &chosen, reuse);
    if (shared.count > 1)
      TRY(solve_shared(&shared, reuse, solved, error));
  }
  return STATUS_OK;
}

enum status term_take_pseudofermion(struct term *term, struct pool *pool, int ls, int halves,
                                    bool guesses, struct error *error) {
  term->phi_halves = halves;
  TRY(pool_take(pool, ls, halves, &term->phi, error));
  term->past.depth = guesses ? term->sea->quark.params->chronological : 0;
  for (int i = 0; i < term->past.depth; i++)
    TRY(pool_take(pool, ls, 1, &term->past.vectors[i], error));
  return STATUS_OK;
}

void term_draw_noise(struct term *term, struct noise noise, struct field *eta) {
  spinor_set_noise(eta, noise);
  term->noise_norm2 += spinor_norm2(eta);
}

struct solve_target term_action_target(const struct term *term) {
  const struct quark_params *quark = term->sea->quark.params;
  return (struct solve_target){.tolerance = term->ensemble->tolerance.action,
                               .max_iterations = quark->max_iterations,
                               .solver = quark_solver(quark, SYSTEM_NORMAL),
                               .preconditioner = term->sea->preconditioner,
                               .bits = quark->solver_precision,
                               .to_floor = true};
}

struct solve_target term_force_target(const struct term *term, struct reuse reuse) {
  struct solve_target target = term_action_target(term);
  target.tolerance = term->ensemble->tolerance.force;
  target.adapts = reuse.subspace;
  return target;
}

struct noise spectrum_noise(const struct ensemble *ensemble, int quark, int trajectory) {
  return noise_for(ensemble->seed, trajectory, NOISE_SPECTRUM, quark, 0);
}
