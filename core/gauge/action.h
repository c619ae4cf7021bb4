/* The gauge action is S = beta sum [c0 (1 - plaquette) + c1 (1 - rectangle) + c2 (1 -
 * parallelogram)], with c0 = 1 - 8 c1 - 8 c2 and loops normalised as Re tr / 3. Loops within open
 * boundaries have the weight cg / 2. Every function that takes links is collective. */
#pragma once

#include "core/gauge/momentum.h"
#include "core/model/params.h"

/* These sum 1 - Re tr / 3 over each site's 3 spatial and 3 temporal plaquettes and 12
 * rectangles. */
struct loop_sums {
  double spatial, temporal, rectangles;
  double boundary; /* the spatial plaquettes within open boundaries, without weights */
};

/* Sums the loops with cg = 1, as observables do. */
struct loop_sums gauge_loop_sums(struct field *links, bool with_rectangles);

/* Sums 1 - Re tr / 3 over each site's 16 parallelograms, likewise. */
double gauge_parallelogram_sum(struct field *links);

double gauge_action(struct field *links, const struct gauge_params *params);

struct force_norms gauge_force(struct field *links, const struct gauge_params *params,
                               struct kick kick);

/* Kicks as gauge_force() does, but does not wait for the norms. They go to `tally`, if there is
 * one. */
void gauge_kick(struct field *links, const struct gauge_params *params, struct kick kick,
                struct tally *tally);

/* The Wilson flow's generator is Z = -TA(plaquettes). This adds dt Z to the kick's momentum, but
 * only half of that within an open boundary, which links_flow() makes up for. */
void gauge_kick_by_flow(struct field *links, struct kick kick);
