/* These functions draw and measure the momenta, and make the kick with which every force ends.
 * Those that return a sum or a maximum over the lattice are collective. */
#pragma once

#include "core/fields/field.h"
#include "kernels/noise.h"

/* A kick asks a force for P += dt F. To get F itself, kick a zero momentum with dt = 1. */
struct kick {
  struct field *momentum;
  double dt;
};

/* These are norms of the force F, without the factor dt. */
struct force_norms {
  double l1, l2; /* the largest over all links */
  double norm2;  /* the sum of tr F^+ F */
};

/* Reads the norms from the totals of a force kernel. */
struct force_norms force_norms_of(struct totals totals);

/* Takes the norms of a force kernel that was tallied in the lattice's reduction. */
struct force_norms force_norms_take(struct lattice *lattice);

void momentum_init(struct field *momentum, struct arena *arena, struct lattice *lattice);

void momentum_refresh(struct field *momentum, struct noise noise);

/* out = a x + b y */
void momentum_combine(struct field *out, double a, const struct field *x, double b,
                      const struct field *y);

/* Returns the sum of tr P^+ P / 2 - 4 over all links. */
double momentum_action(const struct field *momentum);

/* Writes the momenta out as matrices on the links. */
void momentum_expand(struct field *matrices, const struct field *momentum);

/* Kicks with F = TA(force), for any matrices on the links. */
struct force_norms momentum_update(struct kick kick, const struct field *force);

/* Kicks with an F that was summed in a momentum. */
struct force_norms momentum_add(struct kick kick, const struct field *force);

/* Returns the last link whose Frobenius norm is at least `norm`, as 4 site + mu. */
int64_t momentum_find(const struct field *momentum, double norm);

struct momentum_comparison {
  double product;  /* the sum of tr a^+ b */
  double distance; /* the largest Frobenius norm of a - b */
};
struct momentum_comparison momentum_compare(const struct field *a, const struct field *b);
