#include "averages.h"

#include "comm/comm.h"

#include <stdio.h>

enum { THERMALISATION = 100, MAX_LENGTH = 4000, BIN = 40 };

/* Bins are ten or more autocorrelation times long. */
static struct estimate binned(const double *series, int length) {
  const int bins = length / BIN;
  double sum = 0, sum2 = 0;
  for (int bin = 0; bin < bins; bin++) {
    double mean = 0;
    for (int i = 0; i < BIN; i++)
      mean += series[bin * BIN + i] / BIN;
    sum += mean;
    sum2 += mean * mean;
  }
  return (struct estimate){sum / bins, sqrt((sum2 - sum * sum / bins) / (bins - 1) / bins)};
}

struct averages average_chain(const char *name, const struct ensemble *ensemble, int length) {
  static double plaquettes[MAX_LENGTH], boltzmann[MAX_LENGTH];
  struct chain *chain = started_chain(ensemble);
  double accepted = 0;
  for (int i = -THERMALISATION; i < length; i++) {
    struct trajectory_record record;
    ASSERT_OK(chain_advance(chain, &record, &test_error));
    if (i < 0)
      continue;
    plaquettes[i] = record.plaquette;
    boltzmann[i] = exp(-record.dh);
    accepted += record.accepted;
  }
  chain_destroy(chain);
  const struct averages a = {binned(plaquettes, length), binned(boltzmann, length),
                             accepted / length};
  if (comm_rank() == 0)
    printf("%s: %d trajectories, plaquette %.5f +- %.5f, exp(-dH) %.4f +- %.4f, acceptance %.3f\n",
           name, length, a.plaquette.mean, a.plaquette.error, a.boltzmann.mean, a.boltzmann.error,
           a.acceptance);
  return a;
}

double deviations(struct estimate a, struct estimate b) {
  return fabs(a.mean - b.mean) / hypot(a.error, b.error);
}
