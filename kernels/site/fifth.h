/* These kernels apply operators along the fifth dimension, alone or fused with the hop. Every such
 * operator is a recurrence along s, so they all share this code, whose cost does not grow with Ls.
 */
#pragma once

#include "kernels/site/hop.h"

enum chirality { PLUS, MINUS };

struct fifth_weight {
  alignas(16) double in_64;
  float in_32;
};

/* A recurrence runs up or down through s, and gives one chirality of
 *
 *   out_s = own in_s + earlier y_s + column_s sum_t row_t in_t,   y_next = in_s + ratio y_s,
 *
 * where the first y is 0. The last term closes the fifth dimension, and holds EOFA's shift.
 *
 * With a huge mass or shift, an inverse has tiny entries that these terms would only give by
 * cancelling. A `dense` one then has all entries in `column` instead, column by column. */
struct recurrence {
  double own, earlier, ratio;
  const struct fifth_weight *column, *row; /* on the device */
  int step;                                /* 1 or -1 */
  bool dense;
};

struct fifth_view {
  struct recurrence plus, minus;
  bool reflected; /* the result is reversed in s */
};

/* Each site has a team in the next three kernels. */

/* out = local + factor matrix in, where `local` may have no data and `out` may be `in`. The sum is
 * weight |out|^2. */
struct fifth_args {
  struct view out, in, local;
  struct fifth_view matrix;
  double factor, weight;
};

/* out = local + factor matrix Hop in, where `local` may be `out` or have no data. */
struct fifth_of_hop_args {
  struct hop_args hop;
  struct view local;
  struct fifth_view matrix;
  double factor;
  struct epilogue epilogue;
};

/* out = matrix local + factor Hop in, where `local` may have no data. */
struct fifth_plus_hop_args {
  struct hop_args hop;
  struct view local;
  struct fifth_view matrix;
  double factor;
  struct epilogue epilogue;
};

#define RECURRENCE_KERNELS(KERNEL, TEAM_KERNEL)                                                    \
  KERNEL(fifth, 1, 0, 4, 4, 4)                                                                     \
  KERNEL(fifth_of_hop, 1, 0, 2, 3, 4)                                                              \
  KERNEL(fifth_plus_hop, 1, 0, 2, 3, 4)
DECLARE_BATCH_KERNELS(RECURRENCE_KERNELS)

/* A profile has a weight for each chirality and s. */
struct profile {
  double weight[2][MAX_LS];
};

/* five_s = profile_s four. There is one item for each site and s. */
struct fifth_spread_args {
  struct view five, four;
  int ls;
  struct profile profile;
};

/* four += sum_s profile_s five_s. Each site is one item. */
struct fifth_gather_args {
  struct view four, five;
  int ls;
  struct profile profile;
};

/* five_s = profile_s five_s. There is one item for each site and s. */
struct fifth_scale_args {
  struct view five;
  int ls;
  struct profile profile;
};

#define FIFTH_KERNELS(KERNEL, TEAM_KERNEL)                                                         \
  KERNEL(fifth_scale, 0, 0, 4, 0, 0)                                                               \
  KERNEL(fifth_spread, 0, 0, 4, 0, 0)                                                              \
  KERNEL(fifth_gather, 0, 0, 4, 0, 0)
DECLARE_KERNELS(FIFTH_KERNELS)
