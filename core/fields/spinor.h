/* These vector operations take spinors of one parity, precision and Ls. Those that return a sum are
 * collective. An output may be one of the inputs. Those that only combine, mask or measure also
 * take other kinds of field, whose values are no larger than a spinor. */
#pragma once

#include "core/fields/field.h"
#include "kernels/noise.h"

void spinor_init(struct field *spinor, struct arena *arena, struct lattice *lattice,
                 enum precision precision, int parity, int ls);

/* Reserves a 64-bit spinor on all sites, as its even and its odd half. */
void spinor_pair_init(struct field pair[2], struct arena *arena, struct lattice *lattice, int ls);

/* Draws a spinor, colour vector or coarse field with the density exp(-|out|^2). */
void spinor_set_noise(struct field *out, struct noise noise);

/* Draws each component of a 64-bit spinor from 1, i, -1 and -i. */
void spinor_set_z4(struct field *out, struct noise noise);

/* Sets a point source at a global site, or zero if that site has the other parity. The component is
 * 12 s + 3 spin + colour, or in a coarse field colours * chirality + colour. */
void spinor_set_point(struct field *out, const int site[4], int component);

/* out = a x + b y */
void spinor_combine(struct field *out, double a, const struct field *x, double b,
                    const struct field *y);

/* Sets out = a x + b y, and returns |out|^2. */
double spinor_combine_norm2(struct field *out, double a, const struct field *x, double b,
                            const struct field *y);

/* out += i mu gamma5 x, in 64 bits. A doublet, which has Ls = 2, takes gamma5 tau1, since that is
 * what makes its operator Hermitian; its `out` must not be x. */
void spinor_add_i_gamma5(struct field *out, double mu, const struct field *x);

/* Scales the global time slices that are `kept`, and zeroes the rest. `out` has 64 bits. */
void spinor_mask(struct field *out, double factor, const bool kept[]);

/* sum += factor x, for a 64-bit sum and an x of any precision. */
void spinor_accumulate(struct field *sum, double factor, const struct field *x);

struct product {
  double re, im;
};

/* x^+ y */
struct product spinor_product(const struct field *x, const struct field *y);

double spinor_norm2(const struct field *x);

/* Gives |x|^2 on each global time slice, for one or both halves, with one launch and one
 * all-reduce. The reduction must have a tally for each slice. */
void spinor_slice_norms2(const struct field *x, int halves, struct reduction *reduction,
                         double norms2[]);

/* Likewise gives x^+ gamma_3 x, for both halves of a 64-bit spinor. */
void spinor_slice_gamma3(const struct field x[2], struct reduction *reduction, double sums[]);
