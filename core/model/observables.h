/* This struct holds the results of measure.gauge, as plain data. */
#pragma once

#include "core/model/params.h"
#include "kernels/portable.h"

struct gauge_measurement {
  double plaquette, plaquette_spatial, plaquette_temporal, rectangle, link_trace;
  double plaquette_boundary; /* NaN without open boundaries */
  double parallelogram;      /* NaN unless the action is one_loop */
  double polyakov_loop[2];
  double action;
  uint64_t checksum;
};
