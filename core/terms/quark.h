/* A quark on the device, as terms and measurements see it. Its family in core/quarks supplies the
 * methods, which serve sea and valence quarks alike. All that do not reserve are collective. */
#pragma once

#include "core/dirac/clover.h"
#include "core/dirac/mobius.h"
#include "core/dirac/staggered.h"
#include "core/model/quark_family.h"
#include "core/solvers/chronological_guess.h"
#include "core/solvers/invert.h"
#include "core/solvers/multishift.h"
#include "core/solvers/zolotarev.h"

/* Further poles are the heavy ones, so their second multishift solve takes few iterations. */
enum { POLES_AT_ONCE = 16 };

/* In EOFA's heatbath, the solutions of so many earlier poles make a guess. More save under
 * 2% of its iterations. */
enum { GUESSING_POLES = 4 };

/* The terms of several quarks share these solvers and spare fields. No call relies on what an
 * earlier one has left in them. */
struct quark_workspace {
  struct krylov krylov;
  struct guess_space guess_space;
  struct field x[2], y[2];

  /* The clover family reserves these. */
  struct field tensor;
  struct field solutions[POLES_AT_ONCE]; /* Only RHMC has more than the first, and the next two. */
  struct multishift multishift;
  struct field staples;

  /* The staggered families reserve these, and those of RHMC above. */
  struct staggered staggered;
  struct field images[POLES_AT_ONCE]; /* odd */

  /* The Moebius family reserves these. */
  struct mobius_space space;
  struct mobius operators[2];
  struct field four[2]; /* a four-dimensional spinor */
  struct field force;   /* a momentum, in which a force of several parts is summed */
  /* EOFA's heatbath guesses from these. They borrow the fields of the terms' kept solutions, which
   * a new pseudofermion outdates anyway. */
  struct past_solutions pole_solutions;
};

/* Reserves the first group of members, in a workspace that is zero. */
void quark_workspace_init(struct quark_workspace *workspace, struct arena *arena,
                          struct lattice *lattice, struct operator_shape shape, int solver_batch);

/* Reserves what RHMC needs, unless the workspace has it already. */
void quark_workspace_add_poles(struct quark_workspace *workspace, struct arena *arena);

/* RHMC must be accurate in these intervals of the spectrum of S^+ S. */
struct ranges {
  struct interval force, action;
};

/* A rational approximation is kept, since making one takes too long to be done at every kick. */
struct approximation {
  struct interval range;
  double tolerance;
  struct rational r;
};

/* A quark must not move in memory. */
struct quark {
  const struct quark_methods *methods;
  const struct quark_params *params;
  struct link_map *map;
  struct quark_workspace *workspace;
  struct operator_shape shape;     /* of its operators */
  struct clover clover;            /* The clover family keeps its operator here, */
  struct clover_operator rungs[2]; /* and with a twisted mass those of its ladder, by slot. */
};

/* Zeros choose the quark's own operator. */
struct operator_choice {
  int rung;                /* of the Hasenbusch ladder, in a family whose rungs are masses */
  int slot;                /* An operator stays valid until the next one in its slot, 0 or 1. */
  struct eofa_shift shift; /* for a family with FEATURE_FIFTH_DIMENSION */
};

/* A propagator gives up to two correlators: the quark's, and for domain walls the midpoint's. */
enum sink { SINK_QUARK, SINK_MIDPOINT };

struct quark_methods {
  bool workspace_holds_links; /* If so, only quarks on the same links, with the same phases, share a
                                 workspace. */
  int sink_count;
  /* These three reserve what the operator, the terms and a propagator need. What another quark has
   * put into the workspace is not reserved again. The first sets the shape, and the second follows
   * quark_workspace_init(). The third may be NULL. */
  void (*reserve_operator)(struct quark *quark, struct arena *arena);
  void (*reserve_terms)(struct quark *quark, struct arena *arena);
  void (*reserve_propagator)(struct quark *quark, struct arena *arena);
  /* Returns an operator. The arena must be committed, and the link map up to date. NULL stands for
   * the 1 that ends a ladder without a Pauli-Villars mass. */
  struct dirac *(*get_operator)(struct quark *quark, struct operator_choice choice);
  /* Sets a propagator's source from a four-dimensional one. It may overwrite `scratch`. */
  void (*set_source)(struct quark *quark, struct field source[2], const struct field eta[2],
                     struct field scratch[2]);
  /* Returns both halves of the four-dimensional spinor that a solution gives at a sink. */
  const struct field *(*at_sink)(struct quark *quark, const struct field solution[2],
                                 enum sink sink);
  /* Finds the interval in which Hasenbusch masses are of use, for the tuner. */
  enum status (*hasenbusch_range)(struct quark *quark, struct noise noise, struct interval *range,
                                  struct error *error);
};

static inline struct dirac *quark_operator(struct quark *quark) {
  return quark->methods->get_operator(quark, (struct operator_choice){0});
}

/* Finds the ends of the spectrum of S^+ S to SPECTRUM_TOLERANCE, and fails if S is singular. */
enum status schur_spectrum(struct krylov *krylov, struct dirac *dirac, int max_iterations,
                           struct noise noise, struct interval *spectrum, struct error *error);

/* Does that for a quark's own operator, with the workspace's solver. */
enum status quark_spectrum(struct quark *quark, struct noise noise, struct interval *spectrum,
                           struct error *error);
