/* This module gives every kernel with a hop the links in its precision, and the faces of other
 * ranks, which travel while the kernel works on the interior sites. It is collective. */
#pragma once

#include "core/dirac/dirac.h"
#include "kernels/site/hop.h"

struct hopping {
  struct field *links;
  enum precision narrowest_links;
  struct derived low_links[PRECISION_COUNT]; /* the 64-bit entry is unused */
  struct transport transport;
};

/* `narrowest_links` is the lowest precision in which the operator's kernels read links: see
 * hop_link(). The faces get room for spinors with that Ls. */
void hopping_init(struct hopping *hopping, struct arena *arena, struct field *links,
                  enum precision narrowest_links, int ls);

/* Returns the links in that precision, with their border up to date. */
struct su3_view hopping_links(struct hopping *hopping, enum precision precision);

/* A hop takes one launch for the interior sites and, on a split lattice, one for the boundary. Both
 * have the precision of `in`:
 *
 *   struct hop_launches hop = hop_launches_begin(hopping, &args.hop, out, in, options);
 *   while (hop_launches_next(&hop))
 *     kernel_NAME(hop.launch, &args); */
struct hop_launches {
  struct launch launch;
  struct hop_args *args;
  struct transport *transport;
  struct comm_swaps swaps;
  int launched;
};

struct hop_launches hop_launches_begin(struct hopping *hopping, struct hop_args *args,
                                       struct field *out, const struct field *in,
                                       struct schur_options options);
bool hop_launches_next(struct hop_launches *hop);

/* Turns a solver's options into the epilogue of an operator's last kernel. */
struct epilogue epilogue_of(struct schur_options options);
