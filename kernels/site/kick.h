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

/* Kicks with F = TA(U staples). */
INLINE void kick_through_link(const struct kick_args *kick, struct work *w, struct su3_view links,
                              struct part link, matrix staples) {
  const struct geometry *g = w->geometry;
  const matrix loops = matrix_mul(link_from(links, g, link.site, forward(link.index)), staples);
  kick_by(kick, w, full_index(g, link.site), link.index, algebra_project(loops));
}
