/* Every force kernel ends here: it kicks the momentum, and tallies the norms of the force. */
#pragma once

#include "kernels/math/algebra.h"
#include "kernels/math/path.h"
#include "kernels/site/momentum.h"

INLINE void kick_by(const struct kick_args *kick, struct work *w, int site, int mu, algebra force) {
  const algebra p = algebra_load(kick->momentum, site, mu);
  algebra_store(algebra_axpy(kick->dt, force, p), kick->momentum, site, mu);
  w->sum[0] = w->max[1] = algebra_dot(force, force);
  w->max[0] = algebra_l1_norm(force);
}

INLINE void kick_link(const struct kick_args *kick, struct work *w, struct part link,
                      algebra force) {
  kick_by(kick, w, full_index(w->geometry, link.site), link.index, force);
}

/* F = TA(U staples) */
INLINE algebra force_through_link(struct su3_view links, const struct geometry *g, struct part link,
                                  matrix staples) {
  return algebra_project(matrix_mul(link_from(links, g, link.site, forward(link.index)), staples));
}
