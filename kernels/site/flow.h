/* What is measured along the Wilson flow, from the clover field strength F. */
#ifndef HMCD_KERNELS_SITE_FLOW_H
#define HMCD_KERNELS_SITE_FLOW_H

#include "kernels/site/links.h"

/* Sums: -tr F_munu F_munu over mu < nu, and -tr(F_01 F_23 - F_02 F_13 + F_03 F_12).
 * Three items a site, each for a plane and its dual. */
struct flow_sums_args {
  struct view links;
  bool traceless;
};

#if PRECISION == 64
#include "kernels/math/path.h"

/* F = traceless + i phase */
struct strength {
  algebra traceless;
  real phase;
};

INLINE struct strength strength_in(const struct flow_sums_args *a, const struct geometry *g,
                                   struct site site, int plane) {
  const matrix f = clover_strength(a->links, g, site, plane);
  const struct strength split = {algebra_project(f), a->traceless ? 0 : matrix_trace(f).im / 3};
  return split;
}

INLINE real strength_dot(struct strength a, struct strength b) {
  return fma(3 * a.phase, b.phase, algebra_dot(a.traceless, b.traceless));
}

INLINE void flow_sums_site(const struct flow_sums_args *a, struct work *w) {
  const struct part plane = part_of_item(w->geometry, w->item, PLANES / 2);
  const struct strength f = strength_in(a, w->geometry, plane.site, plane.index);
  const struct strength dual = strength_in(a, w->geometry, plane.site, PLANES - 1 - plane.index);
  w->sum[0] = strength_dot(f, f) + strength_dot(dual, dual);
  w->sum[1] = (plane.index == 1 ? -1 : 1) * strength_dot(f, dual);
}

#endif
#endif
