/* This is the Moebius operator D = T + Hop B on one gauge field, with the matrices of
 * core/model/fifth.h. With a shift in T it is EOFA's D_sigma. Its preconditioner M is B^-1. Every
 * function that hops is collective. */
#pragma once

#include "core/dirac/hopping.h"
#include "core/model/fifth.h"

/* The table holds every such matrix and its adjoint, in the form that the kernels read. */
struct fifth_table {
  struct fifth_view views[FIFTH_KINDS][2]; /* then by dagger */
  struct buffer device, host;
};

/* Operators with the same links, Ls and phases can share this space. */
struct mobius_space {
  struct hopping hopping;
  struct field scratch[2]; /* by parity, in any precision */
};

struct mobius {
  struct dirac dirac;
  struct mobius_space *space;
  struct fifth_params params;
  struct fifth_table table;
};

void mobius_space_init(struct mobius_space *space, struct arena *arena, struct field *links, int ls,
                       const double theta[4]);

/* mobius_set() must follow the arena's commit. */
void mobius_init(struct mobius *mobius, struct arena *arena, struct mobius_space *space);

/* Collective. Sets any parameters with the space's Ls, at about the cost of a copy to the device.
 * The inverses mean nothing unless fifth_check() accepts the parameters. */
void mobius_set(struct mobius *mobius, const struct fifth_params *params);

struct fifth_product {
  enum fifth_kind kind;
  bool dagger;
  double factor;
};

/* out = local + factor matrix in, on one parity. `local` may be NULL, and `out` may be `in`. */
void mobius_fifth(struct mobius *mobius, struct field *out, struct fifth_product product,
                  const struct field *in, const struct field *local);

/* out = Hop in, onto the parity of `out`. */
void mobius_hop(struct mobius *mobius, struct field *out, struct field *in);

/* The rest, in walls.c, maps 64-bit spinors on all sites between four and five dimensions. */

/* five_s = profile_s four */
void walls_spread(struct field five[2], const struct profile *profile, const struct field four[2]);

/* four += sum_s profile_s five_s */
void walls_gather(struct field four[2], const struct profile *profile, const struct field five[2]);

/* five_s = profile_s five_s, on one parity. */
void walls_scale(struct field *five, const struct profile *profile);

/* Makes the source (1 - c D_W) (P+ eta at s = 0, P- eta at Ls - 1), whose solution has the quark
 * propagator on its walls. It overwrites `scratch`, and is collective. */
void walls_source(struct mobius *mobius, struct field source[2], const struct field eta[2],
                  struct field scratch[2]);

/* four = P+ five_s + P- five_{s+1}: the quark for s = Ls - 1, and the midpoint for Ls / 2 - 1. */
void walls_across(struct field four[2], const struct field five[2], int s);
