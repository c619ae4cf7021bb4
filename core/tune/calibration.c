/* A calibration corrects the profile's forecasts by trial trajectories.
 *
 * The logarithm of each correction is a Gaussian process over recipes, so a trial tells most about
 * its own recipe, much about similar ones, and something about all. */
#include "core/tune/recipe.h"

#include <lapacke.h>

/* One trajectory's rejection probability has this relative variance, that of a Gaussian's |x|. */
static const double NOISE = M_PI / 2 - 1;

/* The logarithm of a forecast's spread has errors of these sizes. One is common to all recipes; the
 * others belong to an outer integrator, its steps, the terms and their levels, and one recipe. */
static const double COMMON = 0.5, INTEGRATOR = 0.3, STEPS = 0.3, TERMS = 0.15, OWN = 0.15;
static const double SIMILAR_STEPS = 0.25; /* as the logarithm of their ratio */

enum { FIT_ROUNDS = 60 };
static const double LARGEST_CHANGE = 0.3; /* of a logarithm in one round */

static double covariance(const struct recipe *a, const struct recipe *b) {
  const bool integrator = a->levels[0].integrator == b->levels[0].integrator;
  const double distance = log((double)a->levels[0].steps / b->levels[0].steps) / SIMILAR_STEPS;
  return COMMON * COMMON +
         integrator * (INTEGRATOR * INTEGRATOR + STEPS * STEPS * exp(-distance * distance)) +
         (memcmp(a->quarks, b->quarks, sizeof a->quarks) == 0) * TERMS * TERMS +
         recipe_equal(a, b) * OWN * OWN;
}

static void solve(const struct calibration *c, double *vector) {
  LAPACKE_dpotrs(LAPACK_COL_MAJOR, 'L', c->count, 1, c->factor, MAX_TRIALS, vector, MAX_TRIALS);
}

/* In equilibrium the mean of tanh(|dH| / 2) is the rejection rate, and that is about proportional
 * to the spread. Each round is a regression on the residuals, linearised at the last. */
static void fit_spreads(struct calibration *c) {
  double logs[MAX_TRIALS] = {0}, targets[MAX_TRIALS];
  for (int round = 0; round < FIT_ROUNDS; round++) {
    for (int i = 0; i < c->count; i++) {
      const struct trial *trial = &c->trials[i];
      const double expected = fmax(1 - acceptance_of(trial->forecast.spread * exp(logs[i])), 1e-6);
      c->spread_weights[i] = targets[i] = logs[i] + tanh(fabs(trial->dh) / 2) / expected - 1;
    }
    solve(c, c->spread_weights);
    for (int i = 0; i < c->count; i++) {
      const double change = targets[i] - NOISE * c->spread_weights[i] - logs[i];
      logs[i] += fmin(fmax(change / 2, -LARGEST_CHANGE), LARGEST_CHANGE);
    }
  }
  c->spread_bias = 0;
  for (int i = 0; i < c->count; i++)
    c->spread_bias += logs[i] / c->count;
}

/* Times are known better and vary less, in about the same proportion, so one factor serves both. */
static void fit_times(struct calibration *c) {
  double *logs = c->time_weights, sum = 0;
  int timed = 0;
  for (int i = 0; i < c->count; i++) {
    logs[i] = log(c->trials[i].seconds / c->trials[i].forecast.seconds);
    sum += isfinite(logs[i]) ? logs[i] : 0;
    timed += isfinite(logs[i]) != 0;
  }
  c->time_bias = timed > 0 ? sum / timed : 0;
  for (int i = 0; i < c->count; i++)
    logs[i] = isfinite(logs[i]) ? logs[i] - c->time_bias : 0;
  solve(c, logs);
}

void calibration_add(struct calibration *c, const struct trial *trial) {
  c->trials[c->count++] = *trial;
  for (int i = 0; i < c->count; i++)
    for (int j = i; j < c->count; j++)
      c->factor[i * MAX_TRIALS + j] =
          covariance(&c->trials[i].recipe, &c->trials[j].recipe) + (i == j) * NOISE;
  LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', c->count, c->factor, MAX_TRIALS);
  fit_spreads(c);
  fit_times(c);
}

struct estimate calibration_estimate(const struct calibration *c, const struct recipe *recipe,
                                     struct forecast forecast) {
  double kinship[MAX_TRIALS], solved[MAX_TRIALS];
  for (int i = 0; i < c->count; i++)
    kinship[i] = solved[i] = covariance(recipe, &c->trials[i].recipe);
  solve(c, solved);
  double time = c->time_bias, spread = 0, variance = covariance(recipe, recipe);
  for (int i = 0; i < c->count; i++) {
    time += kinship[i] * c->time_weights[i];
    spread += kinship[i] * c->spread_weights[i];
    variance -= kinship[i] * solved[i];
  }
  return (struct estimate){{forecast.seconds * exp(time), forecast.spread * exp(spread)},
                           sqrt(variance)};
}
