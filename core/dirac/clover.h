/* This is the Wilson-clover operator D = T + Hop on one gauge field, where T is the clover term A
 * plus any twist of kernels/site/twisted.h. Every function that applies it is collective. A, the
 * inverses and their low-precision copies are rebuilt on demand when the links have changed. Its
 * preconditioner M is A^-1 on even sites. */
#pragma once

#include "core/dirac/hopping.h"
#include "core/model/params.h"
#include "kernels/site/clover.h"
#include "kernels/site/galerkin.h"
#include "kernels/site/twisted.h"

/* Several operators may share the fields of one clover term. They differ in the sign of mu, and in
 * a Hasenbusch shift that adds i shift gamma5 to S alone. */
struct clover_operator {
  struct dirac dirac;
  struct clover *clover;
  struct twist twist;
  double shift;
};

/* It must not move in memory. */
struct clover {
  union {
    struct dirac dirac;
    struct clover_operator own;
  };
  const struct site_term *site_term; /* see site_term.h */
  struct field *links;
  struct field *tensor; /* scratch, which operators may share */
  double mass, csw;
  /* The exponential term has the order of its series here, and the other 0. */
  int order;
  double exponent_mass;     /* the quark's own; any other is added to the diagonal */
  struct field exponent[2]; /* X, by parity; comes with the term */
  struct derived term[PRECISION_COUNT][2], inverse[PRECISION_COUNT][2]; /* then by parity */
  /* With a twist, `inverse` may hold the first field of T^-1 instead, and these the second. */
  struct derived second[PRECISION_COUNT]; /* on odd sites */
  bool inverts_twist[2];
  double logdet[2];          /* comes with the inverse, and is for each flavour */
  double largest_inverse[2]; /* likewise: the largest norm of a block, or of the second field */
  struct hopping hopping;
  struct field odd; /* between the two hops of S, in any precision */
};

/* `tensor` is a 64-bit FIELD_SKEW_TENSOR. */
void clover_init(struct clover *clover, struct arena *arena, struct field *links,
                 struct field *tensor, const struct quark_params *quark);

/* Reserves a twisted operator whose A is 4 + mass on every site, and which so needs no blocks. It
 * has only the methods of `dirac`, and no `other` in its batches. Each copy of `own` may have any
 * mu. */
void clover_init_without_blocks(struct clover *clover, struct arena *arena, struct field *links,
                                double mass, const double theta[4]);

static inline bool clover_is_twisted(const struct clover *clover) {
  return clover->dirac.twisted;
}

/* A doublet has two flavours in each spinor. It has no M and no derivative(): see clover_sum. */
static inline int clover_flavours(const struct clover *clover) {
  return clover->dirac.shape.multiplicity;
}

/* Changes D by a multiple of 1. */
void clover_set_mass(struct clover *clover, double mass);

/* out = Hop in, onto the parity of `out`. */
void clover_hop(struct clover *clover, struct field *out, struct field *in, bool dagger);

/* Applies one piece of D to multigrid's basis, for the coarse operator. `image` is the field behind
 * piece.image. */
void clover_piece(struct clover *clover, const struct field *image, struct piece piece);

/* This is the operators' method derivative(). */
struct force_norms clover_derivative(struct dirac *dirac, struct field x[2], struct field y[2],
                                     struct kick kick);

/* Several derivatives can share one pass through the force kernel, by summing their outer products.
 * The sum occupies the scratch tensor from its first term until the kick. */
struct clover_sum {
  struct clover *clover;
  struct field *staples; /* a 64-bit FIELD_MATRIX, as scratch */
  int count;
};

/* Adds the derivative of -2 Re y^+ D x. */
void clover_sum_add(struct clover_sum *sum, struct field x[2], struct field y[2]);

struct force_norms clover_sum_kick(const struct clover_sum *sum, struct kick kick);

/* Gives the sum of log |det T| over the sites of one parity, which for a doublet has both flavours.
 */
enum status clover_logdet(struct clover *clover, int parity, double *logdet, struct error *error);

/* out = coefficient tr_spin(sigma_munu T^-1), or its Hermitian part, on the sites of one parity, in
 * the precision of the tensor `out`, whose other sites are left alone. A skew tensor gets i times
 * that. */
enum status clover_sigma_trace(struct clover *clover, struct field *out, int parity,
                               double coefficient, struct error *error);

/* Kicks with the force of -flavours sum_odd log |det T|, for the T of one flavour. */
enum status clover_logdet_force(struct clover *clover, int flavours, struct kick kick,
                                struct force_norms *norms, struct error *error);

/* Only the rest, in clover_derived.c, rebuilds the derived fields. */

/* Returns the clover term A. Rebuilding it overwrites the scratch tensor. */
struct view clover_term(struct clover *clover, enum precision precision, int parity);

/* Returns the exponent of an exponential term that is current. */
struct exponent clover_exponent(const struct clover *clover, int parity);

/* Makes the 64-bit T^-1 and its log determinant current, or names a singular site. */
enum status clover_invert(struct clover *clover, int parity, struct error *error);

/* Makes A^-1 current on even sites instead, and returns whether it exists. */
bool clover_invert_untwisted(struct clover *clover);

/* Returns the inverse that is current, or with a twist its first field. */
struct view clover_inverse(struct clover *clover, enum precision precision, int parity);

/* Returns the current T^-1 on odd sites, for that twist or its opposite. */
struct twisted_inverse clover_twisted_inverse(struct clover *clover, enum precision precision,
                                              struct twist twist);
