/* A recipe is a choice of Hasenbusch masses, solvers, levels, integrators and steps. A profile of
 * the forces predicts its cost and its dH, and trials correct that. All but profile_forces() is
 * host arithmetic. */
#pragma once

#include "core/hmc/probe.h"

/* A quark's ladder has its own mass as rung 0, then the Hasenbusch masses on offer, and then the
 * top, which is Pauli-Villars or nothing. A term spans from a rung to a higher one. */
enum { MAX_OFFERED = 7, MAX_SPAN = 4 };

/* The masses on offer rise by about this factor. */
static const double MASS_FACTOR = 2;

struct quark_profile {
  int top;
  double masses[MAX_OFFERED + 1]; /* of the rungs 1 to top - 1 */
  bool chooses_solver, offers_multigrid;
  /* The indices are [multigrid][lower][upper - lower - 1]. A span that is not on offer takes
   * infinitely long. */
  struct term_profile spans[2][MAX_OFFERED + 1][MAX_SPAN];
  /* The terms outside the ladder, such as NAME.logdet, go on one level together. */
  bool has_fixed_terms;
  struct term_profile fixed;
  struct shared_costs shared;
};

struct force_profile {
  double drift_seconds;
  struct term_profile gauge; /* of all terms without a quark */
  struct quark_profile quarks[MAX_LADDERS];
};

/* Profiles every term that the tuner might choose. It is collective, and gives every rank the
 * timings of rank 0. It changes the chain's settings, and uses the noise of its next trajectory. */
enum status profile_forces(struct chain *chain, const struct ensemble *ensemble,
                           struct force_profile *profile, struct error *error);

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
    int multigrid_rungs;        /* Multigrid takes the terms that begin below this rung. */
    int rungs[MAX_OFFERED + 1]; /* the level of the term that begins there, or UNUSED */
  } quarks[MAX_LADDERS];
};

static inline bool recipe_equal(const struct recipe *a, const struct recipe *b) {
  return memcmp(a, b, sizeof *a) == 0;
}

/* Returns a recipe with one level of one step. */
struct recipe recipe_without_masses(void);

/* Replaces the ensemble's masses and levels, and what follows from them: which terms take
 * multigrid, and which need a tighter tolerance than the automatic one. */
void recipe_apply(const struct recipe *recipe, const struct force_profile *profile,
                  struct ensemble *ensemble);

struct forecast {
  double seconds; /* of a trajectory; infinite if the recipe is not possible */
  double spread;  /* the standard deviation of dH */
};

struct forecast recipe_forecast(const struct recipe *recipe, const struct force_profile *profile,
                                const struct ensemble *ensemble);

/* Returns how far a trajectory with that acceptance takes the chain, in the square of the distance.
 * SMD goes on in the same direction for several cycles, but turns back at each rejection. */
static inline double progress_at(double acceptance, const struct ensemble *ensemble) {
  const struct trajectory_params *cycle = &ensemble->trajectory;
  const double kept = ensemble_is_smd(ensemble) ? exp(-cycle->friction * cycle->length) : 0;
  return acceptance * (1 + kept) / (1 - kept * (2 * acceptance - 1));
}

/* Returns the acceptance for a Gaussian dH with <exp(-dH)> = 1. */
static inline double acceptance_of(double spread) {
  return erfc(spread / sqrt(8));
}

/* The shortlist varies the outer steps this many times in each direction from the best. */
enum { STEP_VARIANTS = 4 };
enum { MAX_SHORTLIST = INTEGRATOR_COUNT * MAX_RECIPE_LEVELS * (2 * STEP_VARIANTS + 1) };

/* Lists recipes that no small change improves, if dH is `bias` times as wide as forecast: some for
 * each outer integrator and number of levels. Returns how many there are. */
int search_recipes(const struct force_profile *profile, const struct ensemble *ensemble,
                   double bias, struct recipe shortlist[MAX_SHORTLIST]);

struct trial {
  struct recipe recipe;
  struct forecast forecast;
  double dh, seconds; /* infinite and NaN if it failed */
};

/* A calibration starts as {0}. */
struct calibration {
  int count;
  struct trial trials[MAX_TRIALS];
  double factor[MAX_TRIALS * MAX_TRIALS]; /* the Cholesky factor of the trials' covariance */
  double spread_weights[MAX_TRIALS], time_weights[MAX_TRIALS];
  double spread_bias, time_bias; /* the mean corrections' logarithms */
};

void calibration_add(struct calibration *calibration, const struct trial *trial);

struct estimate {
  struct forecast corrected;
  double doubt; /* the standard error of the spread's logarithm */
};

struct estimate calibration_estimate(const struct calibration *calibration,
                                     const struct recipe *recipe, struct forecast forecast);
