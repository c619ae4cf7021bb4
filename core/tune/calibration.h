/* Corrects the survey's forecasts by trial trajectories. Host arithmetic only.
 *
 * The logarithm of each correction is a Gaussian process over recipes, so a trial tells most of its
 * own recipe, much of similar ones, and something of all. */
#pragma once

#include "core/tune/recipe.h"
#include "core/tune/tune.h"

struct trial {
  struct recipe recipe;
  struct forecast forecast;
  double dh, seconds; /* infinite and NaN if it failed */
};

/* Starts as {0}. */
struct calibration {
  int count;
  struct trial trials[MAX_TRIALS];
  double factor[MAX_TRIALS * MAX_TRIALS]; /* Cholesky's, of their covariance */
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
