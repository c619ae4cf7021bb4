/* Observables of a quark on a gauge field. Collective; each allocates and frees its own fields. */
#ifndef HMCD_CORE_MEASURE_QUARK_H
#define HMCD_CORE_MEASURE_QUARK_H

#include "core/params.h"
#include "kernels/status.h"

#include <stdint.h>

struct field;

/* The sum of log |det A| over the even sites and over the odd ones. */
enum status measure_logdet(struct field *links, const struct quark_params *quark, double logdet[2],
                           struct error *error);

struct pion_options {
  int site[4]; /* of the point source; one outside the lattice is refused */
  double tolerance;
  int solver_batch;
};

/* `correlator` has room for the global time extent, and is counted from the source's slice. */
enum status measure_pion(struct field *links, const struct quark_params *quark,
                         const struct pion_options *options, double *correlator,
                         int64_t *iterations, struct error *error);

#endif
