/* These kernels nest the staples of general matrices, project them onto U(3), and apply the chain
 * rules of both. Each link is one item, unless stated.
 *
 * S_nu[M] is the staple of a field M on the links, with the kernel's `links` Y at its sides:
 *
 *   S_nu[M]_mu(x) = Y_nu(x) M_mu(x + nu) Y_nu(x + mu)^+                       (ahead)
 *                 + Y_nu(x - nu)^+ M_mu(x - nu) Y_nu(x - nu + mu)             (behind)
 *
 * A field of staples has a matrix for each link mu and each other axis nu. The gradient G of a
 * field Y is defined by dS = sum Re tr(G^+ dY), so it transforms as Y does. */
#pragma once

#include "kernels/site/momentum.h"

enum { STAPLE_PARTS = 12 };

enum staple_sides { NO_SIDE, SIDE_AHEAD, SIDE_BEHIND, BOTH_SIDES };

/* Three kernels share these. Each weight multiplies the member of its name. */
struct staple_args {
  struct view out, base, in, links;
  double of_base, of_in, of_staples;
  enum staple_sides sides;
};

/* out_nu = base + S_nu[in], from links to staples. Each staple is one item. */
struct staples_spread_args {
  struct staple_args step;
};

/* out_nu = base + S_rho[in_sigma] + S_sigma[in_rho], for the two axes that are left. Each staple is
 * one item. */
struct staples_cross_args {
  struct staple_args step;
};

/* out = base + sum_nu (in_nu + S_nu[in_nu]), from staples to links. With `add`, out gains that. */
struct staples_gather_args {
  struct staple_args step;
  bool add;
};

/* `out` gains `weight` times the gradient for Y of Re tr(near^+ S_nu[far]), with the staple ahead.
 * Where one of the two holds staples, it gives that of the axis nu. Where both do, they are paired
 * as in staples_cross. With `symmetric`, the staple behind counts too. */
struct staples_sides_args {
  struct view out, near, far, links;
  double weight;
  bool symmetric;
};

/* out_mu(x) = Y_mu(x - mu) Y_mu(x) Y_mu(x + mu). A border of two sites then holds all the long
 * links that a rank's sites need. */
struct long_links_args {
  struct view out, links;
};

/* `out` gains the gradient for Y, from that of the products of three links that begin at each site.
 */
struct long_links_gradient_args {
  struct view out, gradient, links;
};

/* out = in (in^+ in)^-1/2. */
struct unitarise_args {
  struct view out, in;
};

/* Turns the gradient of that `out` into the gradient of `in`. Where an eigenvalue of in^+ in is
 * below `filter`, all three are raised by it. The sum counts those links. */
struct unitarise_gradient_args {
  struct view gradient, in;
  double filter;
};

/* Kicks with F = TA(U G^+), for the gradient G of the links U. */
struct gradient_kick_args {
  struct view gradient;
  struct su3_view links;
  struct kick_args kick;
};

#define STAPLE_KERNELS(KERNEL, TEAM_KERNEL)                                                        \
  KERNEL(staples_spread, 0, 0, 3, 0, 0)                                                            \
  KERNEL(staples_cross, 0, 0, 3, 0, 0)                                                             \
  KERNEL(staples_gather, 0, 0, 3, 0, 0)                                                            \
  KERNEL(staples_sides, 0, 0, 2, 0, 0)                                                             \
  KERNEL(long_links, 0, 0, 3, 0, 0)                                                                \
  KERNEL(long_links_gradient, 0, 0, 2, 0, 0)                                                       \
  KERNEL(unitarise, 0, 0, 3, 0, 0)                                                                 \
  KERNEL(unitarise_gradient, 1, 0, 2, 0, 0)                                                        \
  KERNEL(gradient_kick, 1, 2, 4, 0, 0)
DECLARE_KERNELS(STAPLE_KERNELS)
