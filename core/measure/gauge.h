/* Observables of a gauge field. Collective, with the same bits on every process grid. */
#ifndef HMCD_CORE_MEASURE_GAUGE_H
#define HMCD_CORE_MEASURE_GAUGE_H

#include "core/model/params.h"
#include "base/status.h"

#include <stdint.h>

struct field;

struct gauge_measurement {
  double plaquette, plaquette_spatial, plaquette_temporal, rectangle, link_trace;
  double polyakov_loop[2];
  double action;
  uint64_t checksum;
};

enum status measure_gauge(struct field *links, const struct gauge_params *params,
                          struct gauge_measurement *result, struct error *error);

/* The same on the links after smearing. */
enum status measure_smeared(struct field *links, struct stout_params smearing,
                            const struct gauge_params *params, struct gauge_measurement *result,
                            struct error *error);

double gauge_plaquette(struct field *links);
double gauge_link_trace(struct field *links);

/* Both of those, as they are once each number has been rounded to 32 bits. */
void gauge_rounded_means(struct field *links, double *plaquette, double *link_trace);

/* A hash of every bit of every link and of its place in the global lattice. */
uint64_t gauge_checksum(struct field *links);

#endif
