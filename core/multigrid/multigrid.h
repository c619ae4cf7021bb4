/* Multigrid as a solver of W x = b, for a clover quark's twisted Schur operator. It looks after its
 * own subspace. Collective.
 *
 * If a solve stalls, the subspace is refreshed, then rebuilt. If it still does, multigrid gives up
 * as BiCGStab would, and leaves this solve and all later ones to CG. */
#ifndef HMCD_CORE_MULTIGRID_MULTIGRID_H
#define HMCD_CORE_MULTIGRID_MULTIGRID_H

#include "core/model/multigrid_record.h"
#include "core/multigrid/hierarchy.h"
#include "core/solvers/krylov.h"

enum { MAX_PACES = 64 };

/* The fewest iterations for a tenfold drop that an operator has taken since the last refresh. */
struct pace {
  double mu;
  bool dagger;
  double iterations;
};

/* Must stay where it is. */
struct multigrid {
  struct preconditioner preconditioner;
  struct hierarchy hierarchy;
  struct field turned; /* a 64-bit spinor */
  struct noise noise;
  bool built, abandoned;
  uint64_t fresh_for; /* the version of the links, while the subspace is as it was first built */
  struct pace paces[MAX_PACES];
  int pace_count;
  double excess; /* iterations beyond those paces */
  struct multigrid_record record;
};

void multigrid_init(struct multigrid *mg, struct arena *arena, struct clover *clover,
                    const struct multigrid_plan *plan, int batch);

/* Drops all that it has learnt, apart from its record. The next subspace comes from that noise. */
void multigrid_forget(struct multigrid *mg, struct noise noise);

/* Builds a subspace if there is none, and makes the coarse operators follow the links. */
enum status multigrid_prepare(struct multigrid *mg, struct error *error);

#endif
