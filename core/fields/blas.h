/* These functions update lists of fields and take their inner products, each in one pass over
 * memory.
 *
 * All fields of a call have one kind, parity and multiplicity, and only kinds on one parity may mix
 * precisions. An output must differ from every other field of the call, unless stated. */
#pragma once

#include "core/fields/field.h"
#include "kernels/site/lists.h"

struct field_list {
  int count;
  struct field *fields[MAX_LIST];
};

/* Lists the first `count` fields of an array. */
struct field_list field_list_of(struct field *fields, int count);

/* The coefficients are a table of complex numbers on the device. */
struct coefficients {
  struct buffer device, host;
};

void coefficients_init(struct coefficients *table, struct arena *arena, int capacity);

/* Uploads `count` numbers, whose real and imaginary parts alternate in `values`. */
void coefficients_set(struct coefficients *table, const double *values, int count);

/* w_i = y_i + sum_j a[j][i] x_j. With w = y this is caxpy, and with two y caxpy_bxpz. */
void blas_caxpyz(const struct coefficients *a, enum triangle triangle, const struct field_list *x,
                 const struct field_list *y, const struct field_list *w);

/* w_i = sum_j a[j][i] x_j, for up to CAXPY_GROUP fields w, which may be among the x. */
void blas_combine(const struct coefficients *a, const struct field_list *x,
                  const struct field_list *w);

/* w = y + a x, for the table's first number. */
void blas_add_multiple(const struct coefficients *a, struct field *w, struct field *y,
                       struct field *x);

/* y_i += a_i w_i, then w_i = b_i x + c_i w_i, for one x and abc[i] = (a_i, b_i, c_i). */
void blas_axpy_bzpcx(const struct coefficients *abc, const struct field_list *x,
                     const struct field_list *y, const struct field_list *w);

/* A solver's kernels steer an update, so the host need not wait for its coefficients. Both pointers
 * are to the device. */
struct steering {
  const struct coefficient *table;
  const int *halt; /* as in struct launch */
};

/* y_i += sum_j table[j][i] x_j, for up to CAXPY_GROUP fields y, which may be among the x. */
void blas_caxpy_steered(struct steering steering, const struct field_list *x,
                        const struct field_list *y);

/* Returns the tallies that a reduction needs for the products of two lists. */
int blas_dot_tallies(int x_count, int y_count);

/* Adds this rank's share of every x_j^+ y_i. Call it for each parity, then blas_dot_take(). */
void blas_dot_add(struct reduction *reduction, const struct field_list *x,
                  const struct field_list *y);
void blas_dot_add_unless(const int *halt, struct reduction *reduction, const struct field_list *x,
                         const struct field_list *y);

/* Gives dot[j][i][re, im]. It is collective, with one all-reduce. */
void blas_dot_take(struct reduction *reduction, int x_count, int y_count, double *dot);
