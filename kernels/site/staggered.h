/* These kernels apply the staggered hop to colour vectors, and take its derivative.
 *
 * (H psi)(x) = 1/2 sum_mu eta_mu(x) [X_mu(x) psi(x + mu) - X_mu(x - mu)^+ psi(x - mu)
 *                                    + N_mu(x) psi(x + 3 mu) - N_mu(x - 3 mu)^+ psi(x - 3 mu)]
 *
 * A site keeps the links of all its eight directions as legs, with every sign and phase in them. So
 * a hop reads one contiguous stream, and no link of another rank. A leg begins with a link of U(3),
 * as two rows and the determinant. A short leg has only that, for X. In a long leg it is N without
 * its weight, and X follows as a general matrix. */
#pragma once

#include "kernels/noise.h"
#include "kernels/site/hop.h"

/* A colour vector has so many reals, and is stored in so many pairs. */
enum { COLOUR_REALS = 6, COLOUR_PAIRS = 2 };

/* It has room for faces of this depth, which is the length of a long link. */
enum { COLOUR_DEPTH = 3 };

/* A leg has so many pairs of complex numbers. */
enum { SHORT_LEG_PAIRS = 4, LONG_LEG_PAIRS = 8 };

/* A long leg holds X over this bound on its norm, so that no number of a leg exceeds 1. */
static const double FAT_LINK_BOUND = 2.75;

/* A colour vector travels in so many bytes. */
enum { COLOUR_FACE_BYTES_64 = 48, COLOUR_FACE_BYTES_32 = 24, COLOUR_FACE_BYTES_16 = 16 };

/* A hop gains this factor for each turn around an axis, as Re and Im. */
struct windings {
  double of_axis[4][2];
};

/* Builds the legs of one parity, with an item for each site and a group for each direction. Without
 * `fat` they are short, and X is `unitary`. Otherwise X = fat + one_link unitary, and `centred`
 * holds the products of long_links. */
struct legs_build_args {
  struct view out, unitary, fat, centred;
  double one_link;
  struct windings windings;
  int parity;
};

/* Copies legs from 64 bits, with an item for each site. */
struct legs_narrow_args {
  struct view out, in;
};

/* out = factor H in, and then the epilogue. Each site is one item, and launches may go by regions.
 */
struct staggered_hop_args {
  struct view out, in, legs;
  int parity; /* of out */
  double factor;
  double long_weight; /* that of N, which is 0 exactly for short legs */
  struct epilogue epilogue;
};

/* These two do for colour vectors what faces_pack and faces_unpack do, `depth` sites deep. */
struct colour_pack_args {
  struct view in;
  int depth;
};

struct colour_unpack_args {
  struct view in;
  int depth;
};

enum { MAX_OUTER_PRODUCTS = 16 };

/* Takes the gradients of 2 sum_l weights[l] Re even_l^+ H odd_l, for X and N, as staples.h defines
 * them. `fat` gets that of X. If the other two have data, `direct` gets it times `one_link`, and
 * `naik` that of N times `long_weight`. With `add` all three gain that. Each link is one item. */
struct staggered_outer_args {
  struct view fat, direct, naik;
  double one_link, long_weight;
  struct windings windings;
  bool add;
  int count;
  void *vectors[2][MAX_OUTER_PRODUCTS]; /* by parity, in 64 bits and with their faces */
  double weights[MAX_OUTER_PRODUCTS];
};

enum colour_filling { COLOUR_GAUSSIAN, COLOUR_Z4, COLOUR_POINT };

/* Fills a colour vector as spinor_noise, spinor_z4 or spinor_point would a spinor. */
struct colour_fill_args {
  struct view out;
  int parity;
  enum colour_filling filling;
  struct noise noise;
  int site[4], component;
};

#define STAGGERED_KERNELS(KERNEL, TEAM_KERNEL)                                                     \
  KERNEL(legs_build, 0, 0, 3, 0, 0)                                                                \
  KERNEL(legs_narrow, 0, 0, 0, 4, 4)                                                               \
  KERNEL(staggered_outer, 0, 0, 3, 0, 0)                                                           \
  KERNEL(colour_fill, 0, 0, 4, 4, 0)
DECLARE_KERNELS(STAGGERED_KERNELS)

#define STAGGERED_HOP_KERNELS(KERNEL, TEAM_KERNEL)                                                 \
  KERNEL(staggered_hop, 1, 0, 3, 4, 4)                                                             \
  KERNEL(colour_pack, 0, 0, 4, 4, 4)                                                               \
  KERNEL(colour_unpack, 0, 0, 4, 4, 4)
DECLARE_BATCH_KERNELS(STAGGERED_HOP_KERNELS)
