/* Solvers and terms know a Dirac operator D only through this interface, in even-odd blocks. Every
 * function is collective.
 *
 * S = D_ee - D_eo D_oo^-1 D_oe is the Schur operator, on even sites. F = S M is that operator
 * preconditioned from the right, by an M that stays on each site. Pairs of fields are even and odd
 * halves, in 64 bits unless stated. No output may be an input. */
#pragma once

#include "comm/faces.h"
#include "core/gauge/momentum.h"

/* The shape of an operator is all that solvers and halos know of its vectors. */
struct operator_shape {
  enum field_kind kind;
  int multiplicity;
  struct face_shape faces;
};

/* out = S in + shift mapped, or if `residual` is not NULL, out = residual minus that. All fields
 * have one precision. The lane's first sum is |out|^2. */
struct schur_system {
  struct field *out, *in;
  struct lane lane;
  const struct field *residual;
  /* With F for S, this is M times a vector. F takes no shift and no residual, and needs M in here
   * if M has blocks. F^+ takes no residual, adds shift M^+ mapped, and may overwrite `mapped`. */
  struct field *mapped;
  double shift;
  /* Only the clover operator's S takes this. Two more sums are Re and Im of other^+ out. */
  const struct field *other;
  struct field *odd; /* scratch, reserved at least as wide as `in`; NULL takes the operator's own */
};

/* The systems of a batch share the passes over the links and the messages of the halos. */
struct schur_batch {
  int count;
  bool dagger;
  bool preconditioned;     /* F in place of S */
  bool negated;            /* only for a batch of hops, which then take -Hop */
  double hasenbusch_shift; /* adds i hasenbusch_shift gamma5 to the clover operator's S */
  struct places places;    /* of the sums */
  struct faces *faces;     /* have room for all systems; a single one needs none */
  bool faces_sent;         /* by the kernel that made the input: see traffic_into() */
  bool sends_faces;        /* of the output, for an operator that follows at once */
  bool next_dagger;        /* of that operator */
  struct schur_system systems[MAX_SYSTEMS];
};

/* Gives the lanes of a batch to a launch. They must last as long. */
struct launch batch_launch(struct launch launch, const struct schur_batch *batch,
                           struct batch *lanes);

struct dirac;

struct dirac_methods {
  /* Brings the operator up to date with its links. Every method but apply() needs that first. */
  enum status (*prepare)(struct dirac *dirac, struct error *error);

  /* out = D in, in 64 or 32 bits. */
  void (*apply)(struct dirac *dirac, struct field out[2], struct field in[2], bool dagger);

  /* Applies S or F to a batch, in any precision. */
  void (*schur)(struct dirac *dirac, const struct schur_batch *batch);

  /* Returns the faces of a single system, if schur() begins this batch with a hop. That is one on
   * `mapped` if F takes it, and else on `in`. The method or its result may be NULL. */
  struct faces *(*input_faces)(struct dirac *dirac, const struct schur_batch *batch);

  /* Brings M up to date, and returns whether it would speed up a solve of S^+ S + shift. The next
   * two methods and F need that. An operator without an M has NULL in all three. */
  bool (*prepare_preconditioner)(struct dirac *dirac, double shift);

  /* out = residual + M in, with M^+ for a dagger, where `out` may be `residual` and that may be
   * NULL. Unless M has blocks, it takes 16 bits, and a shift that is not 0 multiplies the sum. */
  void (*precondition)(struct dirac *dirac, const struct schur_batch *batch);

  /* Returns M as clover blocks, which the kernel that makes F's input applies in the same pass.
   * This method is NULL if F applies M itself. */
  struct view (*preconditioner_blocks)(struct dirac *dirac, enum precision precision);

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
  struct operator_shape shape;
  bool twisted; /* gamma5 S is not Hermitian, so S^+ S + mu^2 has no factors like S */
  /* If this mass is not 0, S is only the hop D_oe. Then D x = b reduces to (S^+ S + mass^2) x =
   * source, whose residual is the mass times that of D. */
  double hop_mass;
};

/* Returns what the kernel that makes the even input of a batch should do with faces. If that
 * `sends`, the batch may say `faces_sent`, provided that no other hop comes in between. */
struct face_traffic traffic_into(struct dirac *dirac, const struct schur_batch *batch);

/* Returns the faces that a batch uses, given those of a single system. */
static inline struct faces *faces_of(const struct schur_batch *batch, struct faces *single) {
  return batch->count > 1 ? batch->faces : single;
}

void vector_init(struct field *vector, struct arena *arena, struct lattice *lattice,
                 struct operator_shape shape, enum precision precision, int parity);

/* The functions below act on even spinors, in 64 bits unless stated. */

/* out = S in, in any precision. */
void dirac_schur(struct dirac *dirac, struct field *out, struct field *in, bool dagger);

/* out = (S^+ S + shift) in, leaving S in in `between`. */
void dirac_normal(struct dirac *dirac, double shift, struct field *out, struct field *in,
                  struct field *between);

/* W = S + i mu gamma5, or its adjoint. For an untwisted clover quark W^+ W = S^+ S + mu^2. */
struct shifted_schur {
  struct dirac *dirac;
  double mu;
  bool dagger;
};

static inline double signed_shift(struct shifted_schur w) {
  return w.dagger ? -w.mu : w.mu;
}

/* W acts in any precision: on a batch, on one system of any kind, or as out = W in. */
void shifted_schur_apply_batch(struct shifted_schur w, struct schur_batch *batch);
void shifted_schur_apply_to(struct shifted_schur w, struct schur_system system);
void shifted_schur_apply(struct shifted_schur w, struct field *out, struct field *in);

/* Sets r = b - W x, and returns |r|^2. */
double shifted_schur_residual(struct shifted_schur w, struct field *r, struct field *x,
                              const struct field *b);

/* Sets the odd halves of x and y so that D x and D^+ y vanish on odd sites. Then y^+ dS x equals
 * y^+ dD x, whose force derivative() gives. */
void dirac_complete_sides(struct dirac *dirac, struct field x[2], struct field y[2]);
