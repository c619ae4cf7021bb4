/* The results of measurements, as plain data. */
#ifndef HMCD_CORE_MODEL_OBSERVABLES_H
#define HMCD_CORE_MODEL_OBSERVABLES_H

#include "core/model/params.h"
#include "kernels/portable.h"

struct gauge_measurement {
  double plaquette, plaquette_spatial, plaquette_temporal, rectangle, link_trace;
  double polyakov_loop[2];
  double action;
  uint64_t checksum;
};

struct flow {
  int count; /* of times: t = 0, and one after each step */
  double *t, *energy, *plaquette, *charge;
  double t0, w0; /* NaN unless the flow gets that far */
};

struct spectrum {
  struct interval ends;
  int64_t iterations;
};

/* The caller gives room for the global time extent. Slices are counted from the source's. */
struct pion {
  double *correlator;
  /* These two for a Moebius quark only. The mass is the ratio of the two correlators' sums over the
   * middle half of the slices. */
  double *midpoint;
  double residual_mass;
  bool has_tail;   /* the correlator falls below the tolerance times its first slice */
  int tail_passes; /* further solves for the far slices */
  int64_t iterations;
};

struct determinant_sign {
  int sign;
  int64_t iterations; /* applications of D^+ D */
};

#endif
