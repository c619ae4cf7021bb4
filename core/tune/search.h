/* The recipes that the survey finds cheapest. Host arithmetic only. */
#pragma once

#include "core/tune/recipe.h"

/* Outer steps are varied that often in each direction from the best. */
enum { STEP_VARIANTS = 4 };
enum { MAX_SHORTLIST = INTEGRATOR_COUNT * MAX_RECIPE_LEVELS * (2 * STEP_VARIANTS + 1) };

/* For each outer integrator, number of levels and some outer steps, a recipe that no small change
 * improves, if dH is `bias` times as wide as forecast. Returns how many there are. */
int search_recipes(const struct force_profile *profile, const struct ensemble *ensemble,
                   double bias, struct recipe shortlist[MAX_SHORTLIST]);
