/* What every kernel with a hop needs: the links in its precision, and the neighbours' faces, which
 * travel while it works on the inner sites. Collective. */
#ifndef HMCD_CORE_DIRAC_HOPPING_H
#define HMCD_CORE_DIRAC_HOPPING_H

#include "core/dirac/derived.h"
#include "core/dirac/dirac.h"
#include "kernels/site/hop.h"

struct hopping {
  struct field *links;
  struct derived low_links[PRECISION_COUNT]; /* but for the first */
  struct transport transport;
};

void hopping_init(struct hopping *hopping, struct arena *arena, struct field *links, int ls);

/* With their border. */
struct su3_view hopping_links(struct hopping *hopping, enum precision precision);

/* The launches of one hop, in the precision of `in`:
 *
 *   struct sweep sweep = sweep_begin(hopping, &args.hop, out, in, options);
 *   while (sweep_next(&sweep))
 *     kernel_NAME(sweep.launch, &args); */
struct sweep {
  struct launch launch;
  struct hop_args *args;
  struct transport *transport;
  struct comm_swaps swaps;
  int launched;
};

struct sweep sweep_begin(struct hopping *hopping, struct hop_args *args, struct field *out,
                         const struct field *in, struct schur_options options);
bool sweep_next(struct sweep *sweep);

/* For the last kernel of an operator. */
struct epilogue epilogue_of(struct schur_options options);

#endif
