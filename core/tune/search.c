/* A hill climb finds the recipes that the profile of the forces predicts to be cheapest. */
#include "core/tune/recipe.h"

#include <sys/param.h>

/* An ensemble file's steps may multiply to 10^9. */
enum { MAX_OUTER_STEPS = 100000, MAX_INNER_STEPS = 100 };

struct climb {
  const struct force_profile *profile;
  const struct ensemble *ensemble;
  double bias;
  struct recipe best;
  double cost; /* seconds per accepted trajectory */
};

static double cost_of(const struct climb *climb, const struct recipe *recipe) {
  const struct forecast forecast = recipe_forecast(recipe, climb->profile, climb->ensemble);
  return forecast.seconds /
         progress_at(acceptance_of(climb->bias * forecast.spread), climb->ensemble);
}

static void offer(struct climb *climb, const struct recipe *recipe) {
  const double cost = cost_of(climb, recipe);
  if (cost < climb->cost) {
    climb->best = *recipe;
    climb->cost = cost;
  }
}

static void vary_level(struct climb *climb, int level) {
  struct recipe recipe = climb->best;
  const int most = MIN(3 * recipe.levels[level].steps, MAX_INNER_STEPS);
  for (enum integrator integrator = 0; integrator < INTEGRATOR_COUNT; integrator++)
    for (int steps = 1; steps <= most; steps++) {
      recipe.levels[level] = (struct recipe_level){integrator, steps};
      offer(climb, &recipe);
    }
}

/* Puts the term that begins at a rung on another level, or drops, adds or moves its mass. */
static void vary_rung(struct climb *climb, int q, int rung) {
  struct recipe recipe = climb->best;
  int *rungs = recipe.quarks[q].rungs;
  for (rungs[rung] = rung > 0 ? UNUSED : 0; rungs[rung] < recipe.level_count; rungs[rung]++)
    offer(climb, &recipe);
  if (rung < 2)
    return;
  recipe = climb->best;
  rungs[rung] = climb->best.quarks[q].rungs[rung - 1];
  rungs[rung - 1] = climb->best.quarks[q].rungs[rung];
  offer(climb, &recipe);
}

static void vary_quark(struct climb *climb, int q) {
  for (int rung = 0; rung < climb->profile->quarks[q].top; rung++)
    vary_rung(climb, q, rung);
  struct recipe recipe = climb->best;
  for (int rungs = 0;
       rungs <= climb->profile->quarks[q].top && climb->profile->quarks[q].offers_multigrid;
       rungs++) {
    recipe.quarks[q].multigrid_rungs = rungs;
    offer(climb, &recipe);
  }
  recipe = climb->best;
  for (int level = 0; level < recipe.level_count; level++) {
    recipe.quarks[q].fixed_level = level;
    offer(climb, &recipe);
  }
}

/* Improves the inner levels and the quarks' terms, for a fixed outer level. */
static void improve(struct climb *climb) {
  for (double before = INFINITY; climb->cost < before;) {
    before = climb->cost;
    for (int level = 1; level < climb->best.level_count; level++)
      vary_level(climb, level);
    EACH_LADDER (q, climb->ensemble)
      vary_quark(climb, q);
  }
}

/* Step counts lie about 8% apart, which changes dH as much as a few trials can tell. */
static int next_steps(int steps, int direction) {
  return steps + direction * MAX(steps / 12, 1);
}

static void vary_outer_steps(struct climb *climb) {
  struct recipe recipe = climb->best;
  for (int steps = 1; steps <= MAX_OUTER_STEPS; steps = next_steps(steps, 1)) {
    recipe.levels[0].steps = steps;
    offer(climb, &recipe);
  }
}

/* Takes every third mass, and puts each quark's last term on the middle level if there is one. */
static struct recipe first_guess(const struct climb *climb, enum integrator outer, int levels) {
  struct recipe recipe = recipe_without_masses();
  recipe.level_count = levels;
  for (int level = 0; level < levels; level++)
    recipe.levels[level] = (struct recipe_level){level == 0 ? outer : INTEGRATOR_OMF2, 1};
  EACH_LADDER (q, climb->ensemble) {
    const struct quark_profile *quark = &climb->profile->quarks[q];
    for (int rung = quark->top - 1, last = true; rung > 0; rung -= 3, last = false)
      recipe.quarks[q].rungs[rung] = last && levels > 2;
    recipe.quarks[q].multigrid_rungs = quark->offers_multigrid ? quark->top : 0;
  }
  return recipe;
}

static int list_variants(const struct climb *optimum, int direction, struct recipe *shortlist) {
  struct climb climb = *optimum;
  int count = 0;
  for (int *steps = &climb.best.levels[0].steps; count < STEP_VARIANTS; count++) {
    *steps = next_steps(*steps, direction);
    if (*steps < 1)
      break;
    climb.cost = cost_of(&climb, &climb.best);
    improve(&climb);
    shortlist[count] = climb.best;
  }
  return count;
}

int search_recipes(const struct force_profile *profile, const struct ensemble *ensemble,
                   double bias, struct recipe shortlist[MAX_SHORTLIST]) {
  int count = 0;
  for (enum integrator outer = 0; outer < INTEGRATOR_COUNT; outer++)
    for (int levels = 1; levels <= MAX_RECIPE_LEVELS; levels++) {
      struct climb climb = {profile, ensemble, bias, .cost = INFINITY};
      climb.best = first_guess(&climb, outer, levels);
      for (int round = 0; round < 2; round++) {
        vary_outer_steps(&climb);
        improve(&climb);
      }
      if (isinf(climb.cost))
        continue;
      shortlist[count++] = climb.best;
      count += list_variants(&climb, -1, shortlist + count);
      count += list_variants(&climb, 1, shortlist + count);
    }
  return count;
}
