/* Solvers and terms know a Dirac operator D only through this interface, in even-odd blocks. Every
 * function is collective.
 *
 * S = D_ee - D_eo D_oo^-1 D_oe is the Schur operator, on even sites. Pairs of fields are even and
 * odd halves, in 64 bits unless stated. No output may be an input. */
#pragma once

#include "core/gauge/momentum.h"

struct schur_options {
  bool dagger;
  struct tally *tally; /* if not NULL, |out|^2 is added to it */
  const int *halt;     /* as in struct launch */
  /* Only the clover operator takes the next two. */
  double hasenbusch_shift;   /* adds i hasenbusch_shift gamma5 to S */
  const struct field *other; /* if not NULL, two more sums are Re and Im of other^+ out */
  /* If `residual` is not NULL, out = residual - alpha (S in + shift p) instead, and `out` may be
   * `residual`. Where `in` has 16 bits, those two have 32. */
  const struct field *residual, *p;
  const double *alpha; /* on the device, or NULL for 1 */
  double shift;
};

struct dirac;

struct dirac_methods {
  /* Brings the operator up to date with its links. Every method but apply() needs that first. */
  enum status (*prepare)(struct dirac *dirac, struct error *error);

  /* out = D in, in the precision of the fields. */
  void (*apply)(struct dirac *dirac, struct field out[2], struct field in[2], bool dagger);

  /* out = S in, in the precision of `in`. This is the only method that takes 16 bits. */
  void (*schur)(struct dirac *dirac, struct field *out, struct field *in,
                struct schur_options options);

  /* out = b_e - D_eo D_oo^-1 b_o, the source for S that solves D x = b on even sites. */
  void (*reduce)(struct dirac *dirac, struct field *out, struct field b[2], bool dagger);

  /* x_o = D_oo^-1 (b_o - D_oe x_e), the rest of that solution. A NULL b_o is zero. A clover quark
   * takes any precision. */
  void (*complete)(struct dirac *dirac, struct field x[2], const struct field *b_odd, bool dagger);

  /* Kicks with the force of -2 Re y^+ D x, for fixed x and y. */
  struct force_norms (*derivative)(struct dirac *dirac, struct field x[2], struct field y[2],
                                   struct kick kick);
};

/* Each kind of operator has this as its first member. */
struct dirac {
  const struct dirac_methods *methods;
};

/* The functions below act on even spinors, in 64 bits unless stated. */

/* out = S in */
void dirac_schur(struct dirac *dirac, struct field *out, struct field *in, bool dagger);

/* out = (S^+ S + shift) in, leaving S in in `between`. */
void dirac_normal(struct dirac *dirac, double shift, struct field *out, struct field *in,
                  struct field *between);

/* W = S + i mu gamma5, or its adjoint. For a clover quark W^+ W = S^+ S + mu^2. */
struct shifted_schur {
  struct dirac *dirac;
  double mu;
  bool dagger;
};

static inline double signed_shift(struct shifted_schur w) {
  return w.dagger ? -w.mu : w.mu;
}

/* out = W in, in any precision. The second function takes further options. */
void shifted_schur_apply(struct shifted_schur w, struct field *out, struct field *in);
void shifted_schur_apply_with(struct schur_options options, struct shifted_schur w,
                              struct field *out, struct field *in);

/* Sets r = b - W x, and returns |r|^2. */
double shifted_schur_residual(struct shifted_schur w, struct field *r, struct field *x,
                              const struct field *b);

/* Sets the odd halves of x and y so that D x and D^+ y vanish on odd sites. Then y^+ dS x equals
 * y^+ dD x, whose force derivative() gives. */
void dirac_complete_sides(struct dirac *dirac, struct field x[2], struct field y[2]);
