/* The site functions of fields.h and transfer.h. */
#include "kernels/site/fields.h"
#include "kernels/boundary.h"
#include "kernels/math/random.h"
#include "kernels/math/vector.h"
#include "kernels/site/staggered.h"
#include "kernels/site/transfer.h"
#include "kernels/unit.h"

INLINE void spinor_noise_site(const struct spinor_noise_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct site s = site_at(g, a->parity, w->item / a->ls);
  const uint32_t site = global_index(g, s);
  cplx components[12];
  NO_UNROLL
  for (int i = 0; i < 12; i++) {
    const struct random_pair z = random_gaussian(a->noise, site, 12 * (w->item % a->ls) + i);
    components[i] = c_make((real)z.v[0], (real)z.v[1]);
  }
  spinor_store(is_boundary(g, time_slice(g, s)) ? spinor_zero()
                                                : spinor_from_components(components),
               a->out, w->item);
}

/* One draw has two bits for each of the site's components. */
INLINE void spinor_z4_site(const struct spinor_z4_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct site s = site_at(g, a->parity, w->item / a->ls);
  const uint32_t bits =
      (uint32_t)(random_uniform(a->noise, global_index(g, s), w->item % a->ls).v[0] * 0x1p24);
  const real size = is_boundary(g, time_slice(g, s)) ? 0 : 1;
  cplx components[12];
  EACH_COMPONENT (i) {
    const real sign = bits >> (2 * i + 1) & 1 ? -size : size;
    components[i] = bits >> 2 * i & 1 ? c_make(0, sign) : c_make(sign, 0);
  }
  spinor_store(spinor_from_components(components), a->out, w->item);
}

INLINE void spinor_point_site(const struct spinor_point_args *a, struct work *w) {
  const bool here = is_site(w->geometry, site_at(w->geometry, a->parity, w->item / a->ls), a->site);
  cplx components[12];
  EACH_COMPONENT (i)
    components[i] = c_make(here && 12 * (w->item % a->ls) + i == a->component ? 1 : 0, 0);
  spinor_store(spinor_from_components(components), a->out, w->item);
}

INLINE void spinor_combine_value(const struct spinor_combine_args *a, struct work *w, int pairs) {
  const spinor out = spinor_axpy((real)a->a, value_load(a->x, w->item, pairs),
                                 spinor_scale((real)a->b, value_load(a->y, w->item, pairs)));
  value_store(out, a->out, w->item, pairs);
  if (w->tallied)
    w->sum[0] = spinor_dot(out, out);
}
DEFINE_SITE_BY_VALUE(spinor_combine, out)

INLINE void spinor_add_i_gamma5_site(const struct spinor_add_i_gamma5_args *a, struct work *w) {
  const spinor turned = spinor_times_i_gamma5(spinor_load(a->x, w->item ^ a->swap));
  spinor_store(spinor_axpy((real)a->mu, turned, spinor_load(a->out, w->item)), a->out, w->item);
}

INLINE void spinor_mask_value(const struct spinor_mask_args *a, struct work *w, int pairs) {
  const struct geometry *g = w->geometry;
  const int t = global_coordinate(g, site_at(g, a->parity, w->item / a->ls), TIME_AXIS);
  const real factor = a->slices.bits[t / 32] >> t % 32 & 1 ? (real)a->factor : 0;
  value_store(spinor_scale(factor, value_load(a->out, w->item, pairs)), a->out, w->item, pairs);
}
DEFINE_SITE_BY_VALUE(spinor_mask, out)

INLINE void spinor_product_value(const struct spinor_product_args *a, struct work *w, int pairs) {
  spinor_complex_dot(value_load(a->x, w->item, pairs), value_load(a->y, w->item, pairs), w->sum);
}
DEFINE_SITE_BY_VALUE(spinor_product, x)

INLINE void slice_norms_value(const struct slice_norms_args *a, struct work *w, int pairs) {
  EACH (half, 2)
    if (a->x[half].data) {
      const spinor x = value_load(a->x[half], w->group * a->slice_values + w->item, pairs);
      w->sum[half] = spinor_dot(x, x);
    }
}
DEFINE_SITE_BY_VALUE(slice_norms, x[0])

INLINE void slice_gamma3_site(const struct slice_gamma3_args *a, struct work *w) {
  EACH (half, 2) {
    const spinor x = spinor_load(a->x[half], w->group * a->slice_values + w->item);
    spinor swapped; /* gamma_3 swaps the chiralities */
    EACH_PAIR (i)
      swapped.e[i] = x.e[(i + 3) % 6];
    w->sum[half] = spinor_dot(x, swapped);
  }
}

INLINE void values_hash_site(const struct values_hash_args *a, struct work *w) {
  const uint64_t site = global_index(w->geometry, site_at(w->geometry, a->parity, w->item / a->ls));
  uint64_t hash = scramble(1 + site * (uint64_t)a->ls + (uint64_t)(w->item % a->ls));
  for (int c = 0; c < a->field.parts * a->field.chunks; c++) {
    const struct double_chunk z =
        *(const struct double_chunk *)chunk_at(a->field, a->first + w->item, 0, c);
    hash = scramble(scramble(hash ^ bits_of(z.v[0])) ^ bits_of(z.v[1]));
  }
  hash_to_sums(hash, w->sum);
}

INLINE void matrices_noise_site(const struct matrices_noise_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct site s = site_at(g, a->parity, w->item);
  for (int part = 0; part < a->out.parts; part++) {
    matrix m;
    NO_UNROLL
    for (int k = 0; k < 9; k++) {
      const struct random_pair z = random_gaussian(a->noise, global_index(g, s), 9 * part + k);
      m.e[k / 3][k % 3] = c_make((real)z.v[0], (real)z.v[1]);
    }
    matrix_store(m, a->out, bordered_index(g, s), part);
  }
}

DEFINE_KERNELS(FIELDS_KERNELS)

INLINE void copy_chunk(struct chunk *field, struct chunk *other, bool into_field) {
  *(into_field ? field : other) = *(into_field ? other : field);
}

INLINE void halo_copy_site(const struct halo_copy_args *a, struct work *w) {
  const int which = w->item / a->values, place = w->item % a->values;
  const int site =
      a->sites[which][place / a->multiplicity] * a->multiplicity + place % a->multiplicity;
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
  double *upper = array + 2 * colour, *lower = upper + 2 * a->multiplicity;
  if (a->into_field) {
    pair_store(
        pair_make(c_make((real)upper[0], (real)upper[1]), c_make((real)lower[0], (real)lower[1])),
        a->field, site * a->multiplicity + colour, 0);
    return;
  }
  const pair value = pair_load(a->field, site * a->multiplicity + colour, 0);
  EACH (chirality, 2) {
    (chirality ? lower : upper)[0] = pair_get(value, chirality).re;
    (chirality ? lower : upper)[1] = pair_get(value, chirality).im;
  }
}

/* Copies a matrix, a momentum or a colour vector, which has so many reals. */
INLINE void box_copy_part(const struct box_copy_args *a, int item, int site, int part, int reals) {
  double *array = a->array + ((ptrdiff_t)item * a->field.parts + part) * reals;
  real flat[MATRIX_REALS];
  if (a->into_field) {
    EACH (i, MATRIX_REALS)
      flat[i] = i < reals ? (real)array[i] : 0;
    reals_store(flat, reals, a->field, site, part);
    return;
  }
  reals_load(flat, reals, a->field, site, part);
  EACH (i, MATRIX_REALS)
    if (i < reals)
      array[i] = flat[i];
}

INLINE void box_copy_site(const struct box_copy_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct point p = box_point(&a->box, w->item);
  const struct site s = site_from(g, p.x[0] - g->origin[0], p.x[1] - g->origin[1],
                                  p.x[2] - g->origin[2], p.x[3] - g->origin[3]);
  for (int k = 0; k < a->multiplicity && a->contents == BOX_SPINORS && s.parity == a->parity; k++)
    box_copy_spinor(a, site_index(s) * a->multiplicity + k,
                    a->array + ((ptrdiff_t)w->item * a->multiplicity + k) * SPINOR_REALS);
  for (int k = 0; k < a->multiplicity && a->contents == BOX_COARSE && s.parity == a->parity; k++)
    box_copy_coarse(a, site_index(s), k,
                    a->array + (ptrdiff_t)w->item * a->multiplicity * PAIR_REALS);
  if (a->contents == BOX_COLOURS && s.parity == a->parity)
    box_copy_part(a, w->item, site_index(s), 0, COLOUR_REALS);
  for (int part = 0; part < a->field.parts && a->contents == BOX_MATRICES; part++)
    if (!a->some_links || box_has_odd_end(&a->odd_ends, p, part))
      box_copy_part(a, w->item, bordered_index(g, s), part, MATRIX_REALS);
  for (int mu = 0; mu < 4 && a->contents == BOX_MOMENTA; mu++)
    box_copy_part(a, w->item, full_index(g, s), mu, ALGEBRA_REALS);
}

DEFINE_KERNELS(TRANSFER_KERNELS)
