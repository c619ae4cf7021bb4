/* A struct hisq holds the two levels of HISQ smearing of a thin gauge field U, which quarks of any
 * mass and Naik epsilon share. Every function but the first is collective.
 *
 *   V = Fat7 of U,   W = V (V^+ V)^-1/2,   X = fat + epsilon W / 8,   N = -(1 + epsilon) W W W / 24
 *
 * Gradients are those of kernels/site/staples.h. */
#pragma once

#include "core/gauge/stout.h"

struct hisq {
  struct field *thin;
  uint64_t thin_version;
  struct field unitary, fat;
  struct field staples[2]; /* scratch */
  struct field spare;      /* scratch on the links */

  /* Only a force needs the rest. */
  struct field fat7;
  /* Terms sum their gradients here: for the staples of W, for W itself, and for W W W. */
  struct field of_staples, of_unitary, of_long;
  bool has_gradients; /* Unless this is set, those three stand for zero. */
};

static inline double hisq_one_link(double epsilon) {
  return 1 + epsilon / 8;
}

static inline double hisq_long_weight(double epsilon) {
  return -(1 + epsilon) / 24;
}

void hisq_init(struct hisq *hisq, struct arena *arena, struct field *thin, enum stout_use use);

/* Smears again if the thin links have changed. It fails only on an interrupt or a device's fault.
 */
enum status hisq_update(struct hisq *hisq, struct error *error);

/* Returns W(x - mu) W(x) W(x + mu), which lasts until the next call of any function here. */
struct field *hisq_centred_products(struct hisq *hisq);

/* Applies the chain rule to the gradients, which it uses up, and adds the force on the thin links
 * to a momentum. It returns the number of links whose V^+ V has an eigenvalue below `filter`. */
int64_t hisq_pull_back(struct hisq *hisq, double filter, struct field *force);
