/* A clover quark outside the chain, with a multigrid of its own. All collective. */
#ifndef HMCD_CORE_QUARKS_VALENCE_MULTIGRID_H
#define HMCD_CORE_QUARKS_VALENCE_MULTIGRID_H

#include "core/quarks/valence.h"
#include "core/multigrid/multigrid.h"

struct multigrid_quark {
  struct valence_quark valence;
  struct multigrid multigrid;
  uint64_t basis, basis_version; /* the latest hash, and the version of the thin links then */
};

struct multigrid_options {
  struct multigrid_plan plan; /* complete */
  int solver_batch;
  size_t headroom; /* as in an arena */
};

/* Only reserves, in the arena of its valence quark. */
void multigrid_quark_init(struct multigrid_quark *new, struct field *links,
                          const struct quark_params *quark,
                          const struct multigrid_options *options);

/* It has no subspace yet. A failure leaves NULL. */
enum status multigrid_quark_create(struct multigrid_quark **created, struct field *links,
                                   const struct quark_params *quark,
                                   const struct multigrid_options *options, struct error *error);

/* Takes NULL too, and leaves it. */
void multigrid_quark_destroy(struct multigrid_quark **quark);

/* A hash of all that the basis depends on: the quark, the plan and the present links. Never 0. */
uint64_t multigrid_quark_basis(struct multigrid_quark *quark);

/* Begins a job. Its subspace will be that of a new one on the present links, whatever happened. */
enum status multigrid_quark_begin(struct multigrid_quark *quark, struct error *error);

#endif
