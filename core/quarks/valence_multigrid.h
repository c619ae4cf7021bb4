/* A valence clover quark with a multigrid of its own. Every function is collective. */
#pragma once

#include "core/multigrid/multigrid.h"
#include "core/quarks/valence.h"

struct multigrid_quark {
  struct valence_quark valence;
  struct multigrid multigrid;
  uint64_t basis, basis_version; /* the latest hash, and the version of the thin links then */
};

struct multigrid_options {
  struct multigrid_plan plan; /* after plan_complete() */
  int solver_batch;
  size_t headroom; /* as in an arena */
};

/* Reserves the quark and its hierarchy in the valence quark's arena, and allocates nothing. */
void multigrid_quark_init(struct multigrid_quark *new, struct field *links,
                          const struct quark_params *quark,
                          const struct multigrid_options *options);

/* Allocates a quark that has no subspace yet. A failure leaves NULL. */
enum status multigrid_quark_create(struct multigrid_quark **created, struct field *links,
                                   const struct quark_params *quark,
                                   const struct multigrid_options *options, struct error *error);

/* Frees the quark, if there is one, and leaves NULL. */
void multigrid_quark_destroy(struct multigrid_quark **quark);

/* Returns a hash of all that the basis depends on: the quark, the plan and the present links. It is
 * never 0. */
uint64_t multigrid_quark_basis(struct multigrid_quark *quark);

/* Begins a job, whose subspace will be that of a new multigrid, whatever earlier jobs did. */
enum status multigrid_quark_begin(struct multigrid_quark *quark, struct error *error);
