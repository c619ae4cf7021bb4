/* This is the Moebius operator D = T + Hop B on one gauge field, with the matrices of
 * core/model/fifth.h. With a shift in T it is EOFA's D_sigma. Every function that hops is
 * collective. */
#pragma once

#include "core/dirac/fifth_table.h"
#include "core/dirac/hopping.h"

/* Operators with the same links and Ls can share this space. */
struct mobius_space {
  struct hopping hopping;
  struct field scratch[PRECISION_COUNT][2]; /* then by parity */
};

struct mobius {
  struct dirac dirac;
  struct mobius_space *space;
  struct fifth_params params;
  struct fifth_table table;
};

void mobius_space_init(struct mobius_space *space, struct arena *arena, struct field *links,
                       int ls);

/* mobius_set() must follow the arena's commit. */
void mobius_init(struct mobius *mobius, struct arena *arena, struct mobius_space *space);

/* Sets any parameters with the space's Ls. That costs little more than a copy to the device. */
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
