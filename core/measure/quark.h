/* Observables of a valence quark, as C structs. Each function is collective, and allocates and
 * frees its own fields. */
#pragma once

#include "core/measure/measurement.h"

/* Sums log |det A| of the clover term over the even sites and over the odd ones. */
enum status measure_logdet(struct field *links, const struct quark_params *quark, double logdet[2],
                           struct error *error);

struct spectrum {
  struct interval ends;
  int64_t iterations;
};

/* Finds the ends of the spectrum of S^+ S, as spectrum_find() gives them. */
enum status measure_spectrum(struct field *links, const struct quark_params *quark,
                             double tolerance, struct spectrum *spectrum, struct error *error);

/* Time slices are counted from the source's. */
struct pion {
  int sink_count;
  double correlators[SINK_MIDPOINT + 1][MAX_EXTENT];
  double axial[MAX_EXTENT];
  double residual_mass; /* the ratio of the two correlators' sums over the middle half, or 0 */
  bool has_tail;        /* the correlator falls below the tolerance times its first slice */
  int tail_passes;      /* further solves for the far slices */
  int64_t iterations;
};

/* Averages over the parameters' random sources, or takes their site, which lies within the lattice.
 */
enum status measure_pion(const struct measuring *m, struct pion *pion, struct error *error);
