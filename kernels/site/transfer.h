/* These kernels copy numbers between fields and the buffers of halo messages or files. */
#pragma once

#include "kernels/box.h"
#include "kernels/kernel.h"

/* Copies listed sites of a field of any precision into two messages, or back. There is one item for
 * each value of the first message, then of the second. */
struct halo_copy_args {
  struct view field;
  void *message[2];
  const int *sites[2];
  int values;       /* the items of one message */
  int multiplicity; /* the values of one site */
  bool into_field;
};

enum box_contents {
  BOX_SPINORS,  /* [site][s][spin][colour][re, im] */
  BOX_COLOURS,  /* [site][colour][re, im] */
  BOX_COARSE,   /* [site][chirality][colour][re, im] */
  BOX_MATRICES, /* [site][part][row][column][re, im] */
  BOX_MOMENTA,  /* [site][mu][the eight numbers of math/algebra.h] */
};

/* Copies a box of a field into an array of doubles, or back. There is one item for each site of the
 * box. */
struct box_copy_args {
  struct view field;
  enum box_contents contents;
  int parity, multiplicity; /* for spinors and coarse fields; the other parity is left alone */
  struct box box;
  double *array;
  bool into_field;
  bool some_links; /* copy only the links that have their odd end in the next box */
  struct box odd_ends;
};

#define TRANSFER_KERNELS(KERNEL, TEAM_KERNEL)                                                      \
  KERNEL(halo_copy, 0, 0, 4, 0, 0)                                                                 \
  KERNEL(box_copy, 0, 0, 4, 4, 0)
DECLARE_KERNELS(TRANSFER_KERNELS)
