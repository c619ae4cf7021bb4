/* These kernels treat each link by itself, as one item. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/noise.h"

/* With any setting, a missing link becomes 1. */
enum link_setting { LINKS_COLD, LINKS_HOT, LINKS_PROJECTED, LINKS_KEPT };

struct links_set_args {
  struct view links;
  enum link_setting setting;
  struct noise noise;
};

/* out = exp(dt P) in */
struct link_update_args {
  struct view out, in, momentum;
  double dt, boundary_dt; /* the second is for links within an open boundary */
};

/* F = U F */
struct apply_u_args {
  struct view force;
  struct su3_view links;
};

/* The maximum is |a - b|^2. */
struct links_distance_args {
  struct view a, b;
};

/* The maxima are the distance and the code of link_flaw_of(). A missing link may also be zero. */
struct links_defect_args {
  struct view links;
  double tolerance;
};

/* The sums are the four 16-bit pieces of a link's hash, lowest first, which doubles add exactly. A
 * missing link counts as 1. */
struct links_hash_args {
  struct view links;
};

/* The sum is Re tr U. */
struct links_trace_args {
  struct view links;
};

#define LINKS_KERNELS(KERNEL, TEAM_KERNEL)                                                         \
  KERNEL(links_set, 0, 0, 4, 0, 0)                                                                 \
  KERNEL(link_update, 0, 0, 4, 0, 0)                                                               \
  KERNEL(apply_u, 0, 0, 4, 0, 0)                                                                   \
  KERNEL(links_distance, 0, 1, 4, 0, 0)                                                            \
  KERNEL(links_defect, 0, 2, 4, 0, 0)                                                              \
  KERNEL(links_hash, 4, 0, 4, 0, 0)                                                                \
  KERNEL(links_trace, 1, 0, 4, 0, 0)
DECLARE_KERNELS(LINKS_KERNELS)
