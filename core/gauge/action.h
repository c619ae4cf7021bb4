/* The gauge action S = beta sum [c0 (1 - plaquette) + c1 (1 - rectangle)], with c0 = 1 - 8 c1 and
 * loops normalised as Re tr / 3. All collective. */
#ifndef HMCD_CORE_GAUGE_ACTION_H
#define HMCD_CORE_GAUGE_ACTION_H

#include "core/gauge/momentum.h"
#include "core/model/params.h"

/* Sums of 1 - Re tr / 3, over 3 spatial and 3 temporal plaquettes and 12 rectangles a site. */
struct loop_sums {
  double spatial, temporal, rectangles;
};

struct loop_sums gauge_loop_sums(struct field *links, bool with_rectangles);

double gauge_action_of(const struct gauge_params *params, struct loop_sums sums);

double gauge_action(struct field *links, const struct gauge_params *params);

struct force_norms gauge_force(struct field *links, const struct gauge_params *params,
                               struct kick kick);

/* The same without a wait: the norms are left in the tally, if there is one. */
void gauge_kick(struct field *links, const struct gauge_params *params, struct kick kick,
                struct tally *tally);

#endif
