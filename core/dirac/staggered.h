/* This is the staggered operator D = m + H, on HISQ links or on any links of SU(3). Every function
 * that applies it is collective.
 *
 * H is anti-Hermitian and joins the two parities. So its half H_oe takes the place of the Schur
 * operator S, and S^+ S + m^2 is D^+ D on even sites. Solvers keep the image of S in even vectors,
 * so it takes no notice of the parity that a field is marked with. */
#pragma once

#include "core/dirac/dirac.h"
#include "core/gauge/link_map.h"
#include "kernels/site/staggered.h"

struct staggered {
  struct dirac dirac;
  struct link_map *map;
  double theta[4];
  struct windings windings; /* zero until they are first needed */
  double epsilon;
  struct derived legs[PRECISION_COUNT][2]; /* then by parity */
  struct faces faces;                      /* for one system */
};

void staggered_init(struct staggered *op, struct arena *arena, struct link_map *map,
                    const double theta[4]);

/* Quarks take turns with one operator. A new Naik epsilon costs about as much as a few hops. */
void staggered_set(struct staggered *op, double mass, double epsilon);

/* The force of sum_l weight_l phi^+ (S^+ S + pole_l)^-1 phi is summed from the solutions. */
struct staggered_sum {
  struct staggered *op;
  struct field *images;   /* MAX_OUTER_PRODUCTS odd vectors, as scratch */
  struct field *gradient; /* a 64-bit FIELD_MATRIX, as scratch; HISQ links need none */
  bool has_gradient;
  struct staggered_outer_args pending;
};

/* A solution must last until MAX_OUTER_PRODUCTS have been added in all, or twice as many, and so
 * on, or until the kick. */
void staggered_sum_add(struct staggered_sum *sum, struct field *solution, double weight);

/* Kicks with the force on the map's links. HISQ links instead keep their gradients for the map's
 * chain rule; then dt must be 1, and the norms are zero. */
struct force_norms staggered_sum_kick(struct staggered_sum *sum, struct kick kick);
