/* Two clover flavours, on a rung of the Hasenbusch ladder or in the further ratio of a regulator of
 * kind 2. Their rational function has one pole and is exact, so a force takes a single solve. */
#include "core/fields/spinor.h"
#include "core/terms/rational.h"
#include "core/terms/weights.h"

static struct rational weight_of(const struct term *term) {
  const struct quark_params *quark = term->sea->quark.params;
  return term->info->parts[term->part].kind == TERM_REGULATOR
             ? regulator_weight(quark)
             : two_flavour_weight(quark, term->info->rung);
}

static struct rational_action action_of(const struct term *term, const struct rational *r,
                                        struct solve_target target) {
  struct quark *quark = &term->sea->quark;
  return (struct rational_action){&quark->clover.dirac, r, target, quark->workspace,
                                  .least_eigenvalue = LEAST_TYPICAL_EIGENVALUE};
}

static enum status reserve(struct term *term, struct pool *pool, struct error *error) {
  TRY(term_take_pseudofermion(term, pool, LS_4D, 1, error));
  return term_take_solutions(term, pool, 1, error);
}

static enum status heatbath(struct term *term, struct noise noise, struct field *out,
                            struct error *error) {
  const struct rational r = weight_of(term);
  const struct rational_action a = action_of(term, &r, term_heatbath_target(term, r.zero[0]));
  term_draw_noise(term, noise, a.workspace->x);
  return rational_heatbath(&a, out, error);
}

static enum status action(struct term *term, double *value, struct error *error) {
  const struct rational r = weight_of(term);
  const struct rational_action a = action_of(term, &r, term_action_target(term, r.pole[0]));
  const double phi2 = spinor_norm2(term->phi);
  struct linear_system system = {a.workspace->solutions, term->phi, a.target, .shift = r.pole[0]};
  system.target.tolerance = rational_pole_tolerance(&a, 0, phi2);
  TRY(solve_for_action(term, a.dirac, &system, error));
  *value = r.constant * phi2 +
           r.residue[0] * normal_quadratic_form(&a.workspace->krylov, a.dirac, &system);
  return STATUS_OK;
}

static struct dirac *force_system(struct term *term, struct linear_system *system) {
  system->b = term->phi;
  system->shift = weight_of(term).pole[0];
  return &term->sea->quark.clover.dirac;
}

static struct field *solution_of(const struct term *term, struct reuse reuse) {
  return reuse.position ? term->kept->x : term->sea->quark.workspace->solutions;
}

static enum status solve(struct term *term, struct reuse reuse, struct error *error) {
  struct linear_system system = {.x = solution_of(term, reuse)};
  struct dirac *dirac = force_system(term, &system);
  system.target = term_force_target(term, reuse, system.shift);
  return solve_for_force(term, dirac, &system, reuse, error);
}

static enum status force(struct term *term, struct force_sink *sink, struct reuse reuse,
                         struct error *error) {
  TRY(solve(term, reuse, error));
  struct quark *quark = &term->sea->quark;
  sink->norms = rational_kick(&quark->clover, quark->workspace, solution_of(term, reuse),
                              weight_of(term).residue[0], sink->kick);
  return STATUS_OK;
}

#define PAIR_METHODS                                                                               \
  {                                                                                                \
    .reserve = reserve, .heatbath = heatbath, .action = action, .force_system = force_system,      \
    .solve = solve, .force = force                                                                 \
  }
const struct term_methods CLOVER_PAIR_TERM = PAIR_METHODS, REGULATOR_TERM = PAIR_METHODS;
