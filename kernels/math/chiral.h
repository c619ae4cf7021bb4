/* Multigrid sees a field of any level as a list of components, each a pair of its two chiralities.
 * So one set of kernels serves all levels. */
#pragma once

#include "kernels/work.h"

enum chiral_layout {
  LAYOUT_SPINOR, /* two spins of three colours for each chirality */
  LAYOUT_COARSE, /* a value is one colour's two chiralities */
  LAYOUT_COLOUR, /* three colours, whose chirality is the parity of their site */
};

INLINE int layout_components(enum chiral_layout layout) {
  return layout == LAYOUT_SPINOR ? 6 : layout == LAYOUT_COARSE ? 1 : 3;
}

/* Returns the pairs that one value takes in memory. */
INLINE int layout_pairs(enum chiral_layout layout) {
  return layout == LAYOUT_SPINOR ? 6 : layout == LAYOUT_COARSE ? 1 : 2;
}

#ifdef PRECISION
#include "kernels/math/spinor.h"

/* Kernels pass the layout as a constant, so that these loops unroll. */
#define EACH_CHIRAL(k, layout)                                                                     \
  EACH (k, 6)                                                                                      \
    if ((k) < layout_components(layout))

#define WITH_CONSTANT_LAYOUT(layout, function, ...)                                                \
  ((layout) == LAYOUT_SPINOR   ? function(LAYOUT_SPINOR, __VA_ARGS__)                              \
   : (layout) == LAYOUT_COARSE ? function(LAYOUT_COARSE, __VA_ARGS__)                              \
                               : function(LAYOUT_COLOUR, __VA_ARGS__))

/* A basis has 32 bits in a 64-bit kernel, and is all that has 16 in a 16-bit one. */
struct chiral_field {
  enum chiral_layout layout;
  struct view view;
  int parity;
  bool is_basis;
};

INLINE pair chiral_stored_pair(struct chiral_field f, int index, int i) {
  const int pairs = layout_pairs(f.layout);
  if (!f.is_basis)
    return pair_load(as_values(f.view, pairs), index, i);
  const struct view basis = view_shaped(f.view, 1, pairs);
  return PRECISION == 16 ? stored_pair_load(basis, index, i) : narrow_pair_load(basis, index, i);
}

/* Takes component k from the stored pairs k / 2 and, of a spinor, 3 + k / 2. */
INLINE pair chiral_component(struct chiral_field f, pair upper, pair lower, int k) {
  const cplx z = pair_get(upper, k % 2), zero = c_make(0, 0);
  if (f.layout == LAYOUT_SPINOR)
    return pair_make(z, pair_get(lower, k % 2));
  if (f.layout == LAYOUT_COLOUR)
    return f.parity == EVEN ? pair_make(z, zero) : pair_make(zero, z);
  return upper;
}

INLINE pair chiral_load(struct chiral_field f, int index, int k) {
  const pair upper = chiral_stored_pair(f, index, k / 2);
  return chiral_component(
      f, upper, f.layout == LAYOUT_SPINOR ? chiral_stored_pair(f, index, 3 + k / 2) : upper, k);
}

/* Loads all components of a value. Those that the layout lacks are zero. */
INLINE spinor chiral_value_load(struct chiral_field f, int index) {
  spinor stored = spinor_zero(), components = spinor_zero();
  EACH_PAIR (i)
    if (i < layout_pairs(f.layout))
      stored.e[i] = chiral_stored_pair(f, index, i);
  EACH_CHIRAL (k, f.layout)
    components.e[k] = chiral_component(f, stored.e[k / 2], stored.e[3 + k / 2], k);
  return components;
}

/* Reorders components into the pairs that are stored. Pairs that the layout lacks are zero. */
INLINE spinor chiral_to_stored(enum chiral_layout layout, int parity, spinor components) {
  if (layout == LAYOUT_COARSE)
    return components;
  spinor stored;
  EACH_COLOUR (c) {
    const int k = 2 * c;
    const pair a = components.e[k], b = components.e[k + 1];
    const pair first = pair_make(pair_get(a, 0), pair_get(b, 0));
    const pair second = pair_make(pair_get(a, 1), pair_get(b, 1));
    stored.e[c] = layout == LAYOUT_COLOUR && parity == ODD ? second : first;
    stored.e[3 + c] = layout == LAYOUT_COLOUR ? pair_zero() : second;
  }
  return stored;
}

/* An entry of a coarse matrix is itself a 2x2 matrix in chirality. */
typedef struct {
  pair column[2];
} square;

INLINE square square_load(struct view field, int row, int column) {
  const square e = {
      {narrow_pair_load(field, row, 2 * column), narrow_pair_load(field, row, 2 * column + 1)}};
  return e;
}

INLINE void square_store(square e, struct view field, int row, int column) {
  EACH (chirality, 2)
    narrow_pair_store(e.column[chirality], field, row, 2 * column + chirality);
}

INLINE cplx square_at(square e, int row, int column) {
  return pair_get(e.column[column], row);
}

INLINE pair square_apply(square e, pair p) {
  return pair_fma(pair_get(p, 1), e.column[1], pair_mul(pair_get(p, 0), e.column[0]));
}

INLINE square square_mul(square a, square b) {
  const square product = {{square_apply(a, b.column[0]), square_apply(a, b.column[1])}};
  return product;
}

INLINE square square_inverse(square e) {
  const cplx a = square_at(e, 0, 0), b = c_turn(2, square_at(e, 0, 1));
  const cplx c = c_turn(2, square_at(e, 1, 0)), d = square_at(e, 1, 1);
  const cplx factor = c_div(c_make(1, 0), c_sub(c_mul(a, d), c_mul(b, c)));
  const square inverse = {{pair_mul(factor, pair_make(d, c)), pair_mul(factor, pair_make(b, a))}};
  return inverse;
}

/* gamma5 e^+ gamma5 */
INLINE square square_mirrored(square e) {
  square out;
  EACH (j, 2)
    out.column[j] = pair_turn(pair_make(c_conj(square_at(e, j, 0)), c_conj(square_at(e, j, 1))),
                              false, 2 * j, 2 - 2 * j);
  return out;
}

/* Sums pair `index` over the members of a team. It starts from member `index`, which spreads the
 * reads over the banks of a GPU's shared memory. */
INLINE pair team_sum(const struct team *team, int size, int index) {
  pair sum = pair_zero();
  for (int k = 0; k < size; k++)
    sum = pair_add(sum, pair_load(team->shared, team->first + (index + k) % size, index));
  return sum;
}

#endif
