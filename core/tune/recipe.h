/* A choice of Hasenbusch masses, levels, integrators and steps, and what the profile of the forces
 * predicts of it. This is host arithmetic only. */
#pragma once

#include "core/tune/force_profile.h"

enum { MAX_RECIPE_LEVELS = 3, UNUSED = -1 };

struct recipe_level {
  enum integrator integrator;
  int steps;
};

/* A recipe has no padding, and what does not apply stays as recipe_without_masses() has it, so its
 * bytes can be compared. The terms without a quark are on the innermost level. */
struct recipe {
  int level_count;
  struct recipe_level levels[MAX_RECIPE_LEVELS];
  struct {
    int fixed_level;            /* that of the terms outside the ladder */
    int rungs[MAX_OFFERED + 1]; /* the level of the term that begins there, or UNUSED */
  } quarks[MAX_QUARKS];
};

static inline bool recipe_equal(const struct recipe *a, const struct recipe *b) {
  return memcmp(a, b, sizeof *a) == 0;
}

/* Returns a recipe with one level of one step. */
struct recipe recipe_without_masses(void);

/* Replaces the ensemble's masses and levels. */
void recipe_apply(const struct recipe *recipe, const struct force_profile *profile,
                  struct ensemble *ensemble);

struct forecast {
  double seconds; /* of a trajectory; infinite if the recipe is not possible */
  double spread;  /* the standard deviation of dH */
};

struct forecast recipe_forecast(const struct recipe *recipe, const struct force_profile *profile,
                                const struct ensemble *ensemble);

/* Returns the acceptance for a Gaussian dH with <exp(-dH)> = 1. */
static inline double acceptance_of(double spread) {
  return erfc(spread / sqrt(8));
}
