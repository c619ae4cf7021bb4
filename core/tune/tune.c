#include "core/tune/tune.h"

#include "core/tune/recipe.h"

#include <stdlib.h>

/* Settings that were chosen on the chain's own noise would favour its next trajectories. */
static const uint64_t TRIAL_SEED_MASK = 0x9e3779b97f4a7c15U;

/* The spread of dH is taken to be this many standard errors wider than estimated. The optimistic
 * value makes the early trials explore. The cautious one gathers the later trials on one recipe,
 * whose acceptance is then well known. */
static const double EXPLORING = -0.5, CONFIRMING = 1;
static const double EXPLORING_SHARE = 0.4, SEARCHING_SHARE = 0.7; /* of the trials */

struct tuner {
  struct chain *chain;
  struct ensemble ensemble; /* of the trials */
  struct force_profile profile;
  struct calibration calibration;
  struct recipe candidates[MAX_SHORTLIST + MAX_TRIALS];
};

static struct estimate estimate_of(const struct tuner *t, const struct recipe *recipe) {
  return calibration_estimate(&t->calibration, recipe,
                              recipe_forecast(recipe, &t->profile, &t->ensemble));
}

static double acceptance_at(struct estimate estimate, double errors) {
  return acceptance_of(estimate.corrected.spread * exp(errors * estimate.doubt));
}

/* Chooses among the recipes tried so far and, with `searches`, the best new ones. */
static enum status choose(struct tuner *t, bool searches, double caution, struct recipe *best,
                          struct error *error) {
  const struct calibration *c = &t->calibration;
  int count =
      searches ? search_recipes(&t->profile, &t->ensemble, exp(c->spread_bias), t->candidates) : 0;
  for (int i = 0; i < c->count; i++)
    t->candidates[count++] = c->trials[i].recipe;
  double least = INFINITY;
  for (int i = 0; i < count; i++) {
    const struct estimate estimate = estimate_of(t, &t->candidates[i]);
    const double cost =
        estimate.corrected.seconds / progress_at(acceptance_at(estimate, caution), &t->ensemble);
    if (cost < least) {
      least = cost;
      *best = t->candidates[i];
    }
  }
  if (isinf(least))
    return error_set(error, STATUS_NUMERICAL,
                     "no number of steps would give an accepted trajectory of length %g",
                     t->ensemble.trajectory.length);
  return STATUS_OK;
}

/* Only rank 0 chooses, since LAPACK need not round alike on all hosts. */
static enum status agree_on(struct tuner *t, bool searches, double caution, struct recipe *best,
                            struct error *error) {
  TRY(ON_RANK_0(choose(t, searches, caution, best, error), error));
  comm_broadcast(best, sizeof *best);
  return STATUS_OK;
}

/* Steps that are too coarse may end in a failure, which counts as a rejection. */
static enum status try_recipe(struct tuner *t, const struct recipe *recipe,
                              struct tuning_observer observer, struct error *error) {
  recipe_apply(recipe, &t->profile, &t->ensemble);
  TRY(chain_configure(t->chain, &t->ensemble, error));
  const int number = chain_trajectory(t->chain) + 1;
  struct trajectory_record record;
  const enum status status = chain_advance(t->chain, &record, error);
  const bool failed = status == STATUS_NUMERICAL;
  if (failed)
    chain_place(t->chain, chain_links(t->chain), number);
  else
    TRY(status);
  struct trial trial = {*recipe, recipe_forecast(recipe, &t->profile, &t->ensemble),
                        failed ? INFINITY : record.dh, failed ? NAN : record.seconds};
  comm_broadcast(&trial, sizeof trial);
  calibration_add(&t->calibration, &trial);
  return observer.on_trial(observer.context, &t->ensemble, failed ? NULL : &record, error);
}

static void conclude(const struct tuner *t, const struct recipe *best, struct tuning *tuning) {
  recipe_apply(best, &t->profile, &tuning->ensemble);
  const struct estimate estimate = estimate_of(t, best);
  tuning->acceptance = acceptance_at(estimate, 0);
  tuning->acceptance_error = (acceptance_at(estimate, -1) - acceptance_at(estimate, 1)) / 2;
  tuning->seconds = estimate.corrected.seconds;
  for (int i = 0; i < t->calibration.count; i++) {
    const struct trial *trial = &t->calibration.trials[i];
    tuning->trials += recipe_equal(&trial->recipe, best) && isfinite(trial->dh);
  }
}

static enum status run_trials(struct tuner *t, int trials, struct tuning_observer observer,
                              struct tuning *tuning, struct error *error) {
  chain_place(t->chain, chain_links(t->chain), 0);
  TRY(profile_forces(t->chain, &t->ensemble, &t->profile, error));
  struct recipe best;
  for (int i = 0; i < trials; i++) {
    const double caution = i < EXPLORING_SHARE * trials ? EXPLORING : CONFIRMING;
    TRY(agree_on(t, i < SEARCHING_SHARE * trials, caution, &best, error));
    TRY(try_recipe(t, &best, observer, error));
  }
  TRY(agree_on(t, false, CONFIRMING, &best, error));
  conclude(t, &best, tuning);
  comm_broadcast(tuning, sizeof *tuning);
  /* The error still holds the message of the last failed trial. */
  return error_prefix(error, tuning->trials > 0 ? STATUS_OK : STATUS_NUMERICAL,
                      "no trial of the best settings came to an end");
}

enum status tune(struct chain *chain, const struct ensemble *ensemble, int trials,
                 struct tuning_observer observer, struct tuning *tuning, struct error *error) {
  *tuning = (struct tuning){.ensemble = *ensemble};
  struct tuner *t = host_allocate(sizeof *t, error);
  if (!t)
    return STATUS_SYSTEM;
  t->chain = chain;
  t->ensemble = *ensemble;
  t->ensemble.seed ^= TRIAL_SEED_MASK;
  t->ensemble.start.trajectory = t->ensemble.warmup = 0;
  const enum status status = run_trials(t, trials, observer, tuning, error);
  free(t);
  return status;
}
