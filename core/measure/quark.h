/* Observables of a quark on a gauge field. Collective; each allocates and frees its own fields. */
#ifndef HMCD_CORE_MEASURE_QUARK_H
#define HMCD_CORE_MEASURE_QUARK_H

#include "base/status.h"
#include "core/model/observables.h"

#include <stddef.h>
#include <stdint.h>

struct field;
struct multigrid_quark;

/* The sum of log |det A| over the even sites and over the odd ones, for a clover quark. */
enum status measure_logdet(struct field *links, const struct quark_params *quark, double logdet[2],
                           struct error *error);

/* The ends of the spectrum of S^+ S, as spectrum_find() gives them. */
enum status measure_spectrum(struct field *links, const struct quark_params *quark,
                             double tolerance, struct spectrum *spectrum, struct error *error);

struct pion_options {
  int site[4]; /* of the point source; one outside the lattice is refused */
  double tolerance;
  int solver_batch;
  struct multigrid_quark *multigrid; /* for these links and this quark, to solve with; or NULL */
};

enum status measure_pion(struct field *links, const struct quark_params *quark,
                         const struct pion_options *options, struct pion *pion,
                         struct error *error);

/* The device bytes that those two take on one rank, the second with the multigrid hierarchy of a
 * quark that wants one. They need neither MPI nor a device. */
size_t spectrum_memory(struct field *links, const struct quark_params *quark);
size_t pion_memory(struct field *links, const struct quark_params *quark);

#endif
