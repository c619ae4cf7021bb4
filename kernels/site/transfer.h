/* Kernels that move numbers: into halo messages and into files. */
#ifndef HMCD_KERNELS_SITE_TRANSFER_H
#define HMCD_KERNELS_SITE_TRANSFER_H

#include "kernels/box.h"
#include "kernels/work.h"

/* Copies listed sites of a field of any precision into two messages, or back. One item for each
 * site and s of the first message, then of the second. */
struct halo_copy_args {
  struct view field;
  void *message[2];
  const int *sites[2];
  int values, ls; /* the first counts the items of one message */
  bool into_field;
};

enum box_contents {
  BOX_SPINORS,  /* [site][s][spin][colour][re, im] */
  BOX_COARSE,   /* [site][chirality][colour][re, im] */
  BOX_MATRICES, /* [site][part][row][column][re, im] */
};

/* Copies a box of a field into an array of doubles, or back. One item for each site of the box. */
struct box_copy_args {
  struct view field;
  enum box_contents contents;
  int parity, ls; /* of all but matrices; the array's other sites are left alone */
  struct box box;
  double *array;
  bool into_field;
  bool some_links; /* copy only the links that have their odd end in the next box */
  struct box odd_ends;
};

#ifdef PRECISION
#include "kernels/math/spinor.h"

INLINE void copy_chunk(struct chunk *field, struct chunk *other, bool into_field) {
  *(into_field ? field : other) = *(into_field ? other : field);
}

INLINE void halo_copy_site(const struct halo_copy_args *a, struct work *w) {
  const int which = w->item / a->values, place = w->item % a->values;
  const int site = a->sites[which][place / a->ls] * a->ls + place % a->ls;
  struct chunk *next = (struct chunk *)a->message[which] + place;
  for (int c = 0; c < a->field.parts * a->field.chunks; c++, next += a->values)
    copy_chunk((struct chunk *)chunk_at(a->field, site, 0, c), next, a->into_field);
}

INLINE void box_copy_spinor(const struct box_copy_args *a, int site, double *array) {
  if (a->into_field) {
    cplx components[12];
    EACH_COMPONENT (i)
      components[i] = c_make((real)array[i + i], (real)array[i + i + 1]);
    spinor_store(spinor_from_components(components), a->field, site);
    return;
  }
  const spinor psi = spinor_load(a->field, site);
  EACH_COMPONENT (i) {
    *array++ = spinor_component(&psi, i).re;
    *array++ = spinor_component(&psi, i).im;
  }
}

INLINE void box_copy_coarse(const struct box_copy_args *a, int site, int colour, double *array) {
  double *upper = array + 2 * colour, *lower = upper + 2 * a->ls;
  if (a->into_field) {
    pair_store(
        pair_make(c_make((real)upper[0], (real)upper[1]), c_make((real)lower[0], (real)lower[1])),
        a->field, site * a->ls + colour, 0);
    return;
  }
  const pair value = pair_load(a->field, site * a->ls + colour, 0);
  EACH (chirality, 2) {
    (chirality ? lower : upper)[0] = pair_get(value, chirality).re;
    (chirality ? lower : upper)[1] = pair_get(value, chirality).im;
  }
}

INLINE void box_copy_matrix(const struct box_copy_args *a, int site, int part, double *array) {
  real flat[MATRIX_REALS];
  if (a->into_field) {
    EACH (i, MATRIX_REALS)
      flat[i] = (real)array[i];
    reals_store(flat, MATRIX_REALS, a->field, site, part);
    return;
  }
  reals_load(flat, MATRIX_REALS, a->field, site, part);
  EACH (i, MATRIX_REALS)
    array[i] = flat[i];
}

INLINE void box_copy_site(const struct box_copy_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct point p = box_point(&a->box, w->item);
  const struct site s = site_from(g, p.x[0] - g->origin[0], p.x[1] - g->origin[1],
                                  p.x[2] - g->origin[2], p.x[3] - g->origin[3]);
  for (int k = 0; k < a->ls && a->contents == BOX_SPINORS && s.parity == a->parity; k++)
    box_copy_spinor(a, site_index(s) * a->ls + k,
                    a->array + ((ptrdiff_t)w->item * a->ls + k) * SPINOR_REALS);
  for (int k = 0; k < a->ls && a->contents == BOX_COARSE && s.parity == a->parity; k++)
    box_copy_coarse(a, site_index(s), k, a->array + (ptrdiff_t)w->item * a->ls * PAIR_REALS);
  for (int part = 0; part < a->field.parts && a->contents == BOX_MATRICES; part++)
    if (!a->some_links || box_has_odd_end(&a->odd_ends, p, part))
      box_copy_matrix(a, bordered_index(g, s), part,
                      a->array + ((ptrdiff_t)w->item * a->field.parts + part) * MATRIX_REALS);
}

#endif
#endif
