#include "core/tune/recipe.h"

#include "core/hmc/integrator.h"

#include <sys/param.h>

/* A step h integrates a term's dS/dt by a quadrature rule, whose error is a series in h: with the
 * force's first derivative at h^2, its third at h^4 and its fifth at h^6. It blows up as h times
 * the term's stiffness nears a limit. docs/tuning.md tells where these numbers come from. */
static const struct {
  double second, fourth, sixth, limit;
} ERRORS[] = {[INTEGRATOR_LEAPFROG] = {0.18, 0, 0, 2},
              [INTEGRATOR_OMF2] = {0.013, 0.0025, 0, 2.5},
              [INTEGRATOR_OMF4] = {0, 2e-5, 9e-5, 2.7},
              [INTEGRATOR_FORCE_GRADIENT] = {0, 5e-4, 1.3e-3, 2},
              [INTEGRATOR_BADADAB] = {0, 3.5e-5, 4.5e-5, 3.2}};

static double spread_of(const struct term_profile *term, enum integrator integrator, double h) {
  const double first = term->norms[1], third = term->norms[3];
  const double fifth = first > 0 ? third * third / first : 0;
  const double h2 = h * h, nearness = h * term->stiffness / ERRORS[integrator].limit;
  return exp(pow(nearness, 4)) * h2 *
         (ERRORS[integrator].second * first +
          h2 * (ERRORS[integrator].fourth * third + h2 * ERRORS[integrator].sixth * fifth));
}

struct recipe recipe_without_masses(void) {
  struct recipe recipe = {1, .levels = {{INTEGRATOR_LEAPFROG, 1}}};
  for (int q = 0; q < MAX_LADDERS; q++)
    for (int rung = 1; rung <= MAX_OFFERED; rung++)
      recipe.quarks[q].rungs[rung] = UNUSED;
  return recipe;
}

/* Sets the integrators and steps, and leaves the levels without terms. */
static void set_levels(const struct recipe *recipe, struct trajectory_params *params) {
  params->level_count = recipe->level_count;
  for (int i = 0; i < recipe->level_count; i++) {
    params->levels[i].integrator = recipe->levels[i].integrator;
    params->levels[i].steps = recipe->levels[i].steps;
    params->levels[i].term_count = 0;
  }
}

/* Returns the rung at which the term that begins at `lower` ends. */
static int upper_rung(const int *rungs, const struct quark_profile *quark, int lower) {
  int upper = lower + 1;
  while (upper < quark->top && rungs[upper] == UNUSED)
    upper++;
  return upper;
}

/* Returns NULL for a span that is too wide. */
static const struct term_profile *span_of(const struct recipe *recipe,
                                          const struct quark_profile *quark, int q, int lower) {
  const int width = upper_rung(recipe->quarks[q].rungs, quark, lower) - lower;
  return width > MAX_SPAN
             ? NULL
             : &quark->spans[lower < recipe->quarks[q].multigrid_rungs][lower][width - 1];
}

static void set_solver(struct quark_params *quark, const struct quark_profile *profile,
                       int multigrid_rungs) {
  if (!profile->chooses_solver)
    return;
  const double limit = multigrid_rungs == 0 ? 0
                       : multigrid_rungs < profile->top
                           ? profile->masses[multigrid_rungs]
                           : MASS_FACTOR * fmax(profile->masses[profile->top - 1], 1);
  quark->multigrid_below = (struct automatic){limit, true};
  if (limit == 0)
    quark->solver = SOLVER_AUTO;
}

void recipe_apply(const struct recipe *recipe, const struct force_profile *profile,
                  struct ensemble *ensemble) {
  set_levels(recipe, &ensemble->trajectory);
  int level_of_rung[MAX_LADDERS][MAX_OFFERED + 1] = {0};
  EACH_LADDER (q, ensemble) {
    struct quark_params *quark = &ensemble->quarks[q];
    const struct quark_profile *offer = &profile->quarks[q];
    const int *rungs = recipe->quarks[q].rungs;
    set_solver(quark, offer, recipe->quarks[q].multigrid_rungs);
    quark->hasenbusch_count = quark->force_tolerance_count = 0;
    for (int lower = 0, i = 0; lower < offer->top; lower = upper_rung(rungs, offer, lower), i++) {
      quark->hasenbusch_count = i;
      if (i > 0)
        quark->hasenbusch[i - 1] = offer->masses[lower];
      level_of_rung[q][i] = rungs[lower];
      const struct term_profile *span = span_of(recipe, offer, q, lower);
      const bool tightens = span && span->tolerance > 0;
      quark->force_tolerances[i] = tightens ? span->tolerance : LOOSEST_FORCE_TOLERANCE;
      if (tightens)
        quark->force_tolerance_count = i + 1;
    }
  }
  struct term_info terms[MAX_TERMS];
  for (int i = 0, count = ensemble_terms(ensemble, terms); i < count; i++) {
    const int q = terms[i].quark, rung = terms[i].rung;
    const int index = q == NO_QUARK     ? recipe->level_count - 1
                      : rung == NO_RUNG ? recipe->quarks[q].fixed_level
                                        : level_of_rung[q][rung];
    struct level_params *level = &ensemble->trajectory.levels[index];
    level->terms[level->term_count++] = i;
  }
}

struct level_total {
  double step;                         /* the longest */
  double kicks, displacements, forces; /* The last is the sum of the other two. */
  int terms;
  double slowest; /* the seconds of the slowest force */
};

struct total {
  const struct recipe *recipe;
  struct level_total levels[MAX_RECIPE_LEVELS];
  double seconds, variance;
};

/* Terms have noise of their own, so their errors add as squares. */
static void count_term(struct total *total, const struct term_profile *term, int index) {
  struct level_total *level = &total->levels[index];
  const double spread = spread_of(term, total->recipe->levels[index].integrator, level->step);
  total->variance += spread * spread;
  total->seconds += term->end_seconds + level->kicks * term->force_seconds +
                    level->displacements * term->displacement_seconds;
  level->terms++;
  level->slowest = fmax(level->slowest, term->force_seconds);
}

/* Adds the quark's terms, and how many of them each level has. */
static void count_quark(struct total *total, const struct quark_profile *quark, int q,
                        int terms[MAX_RECIPE_LEVELS]) {
  const int *rungs = total->recipe->quarks[q].rungs,
            fixed_level = total->recipe->quarks[q].fixed_level;
  int innermost = 0, innermost_multigrid = UNUSED;
  if (quark->has_fixed_terms) {
    count_term(total, &quark->fixed, fixed_level);
    terms[innermost = fixed_level]++;
  }
  for (int lower = 0; lower < quark->top; lower = upper_rung(rungs, quark, lower)) {
    const struct term_profile *span = span_of(total->recipe, quark, q, lower);
    if (!span) {
      total->seconds = INFINITY;
      return;
    }
    count_term(total, span, rungs[lower]);
    terms[rungs[lower]]++;
    innermost = MAX(innermost, rungs[lower]);
    if (lower < total->recipe->quarks[q].multigrid_rungs)
      innermost_multigrid = MAX(innermost_multigrid, rungs[lower]);
  }
  total->seconds += total->levels[innermost].forces * quark->shared.operator_seconds;
  /* Refreshing the subspace costs about as much again as setting it up. */
  if (innermost_multigrid != UNUSED)
    total->seconds += 2 * quark->shared.setup_seconds +
                      total->levels[innermost_multigrid].forces * quark->shared.coarsening_seconds;
}

/* Adds the cost of one smearing, whose quarks have so many terms on each level. */
static void count_smearing(struct total *total, const struct quark_profile *quark, bool grouped,
                           const int terms[MAX_RECIPE_LEVELS]) {
  double smearings = 0;
  for (int i = 0; i < MAX_RECIPE_LEVELS; i++) {
    if (terms[i] == 0)
      continue;
    smearings = total->levels[i].forces;
    if (grouped)
      total->seconds -= (terms[i] - 1) * total->levels[i].forces * quark->shared.chain_rule_seconds;
  }
  total->seconds += smearings * quark->shared.smearing_seconds;
}

struct forecast recipe_forecast(const struct recipe *recipe, const struct force_profile *profile,
                                const struct ensemble *ensemble) {
  struct trajectory_params params;
  params.length = ensemble->trajectory.length;
  set_levels(recipe, &params);
  struct total total = {.recipe = recipe};
  const int innermost = recipe->level_count - 1;
  for (int i = 0; i <= innermost; i++) {
    const double kicks = integrator_kicks(&params, i),
                 displacements = integrator_displacements(&params, i);
    total.levels[i] = (struct level_total){integrator_longest_step(&params, i), kicks,
                                           displacements, .forces = kicks + displacements};
  }
  total.seconds = total.levels[innermost].forces * profile->drift_seconds;
  count_term(&total, &profile->gauge, innermost);

  /* Terms are counted under the first quark of each smearing. */
  int terms[MAX_LADDERS][MAX_RECIPE_LEVELS] = {0};
  EACH_LADDER (q, ensemble) {
    int first = 0;
    while (!quark_links_equal(&ensemble->quarks[first], &ensemble->quarks[q]))
      first++;
    count_quark(&total, &profile->quarks[q], q, terms[first]);
  }
  EACH_LADDER (q, ensemble)
    count_smearing(&total, &profile->quarks[q], quark_is_grouped(&ensemble->quarks[q], ensemble),
                   terms[q]);

  /* Trials are compared by their outer level, which must therefore be the one that matters. */
  bool possible = true;
  for (int i = 0, count = 0; i <= innermost; i++) {
    const struct level_total *level = &total.levels[i];
    count += level->terms;
    possible &= level->terms > 0 && count <= MAX_TERMS && level->slowest <= total.levels[0].slowest;
  }
  return (struct forecast){possible ? total.seconds : INFINITY, sqrt(total.variance)};
}
