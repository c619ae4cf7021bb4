/* A quark outside the chain: an operator on any gauge field, with memory of its own. */
#ifndef HMCD_CORE_DIRAC_VALENCE_H
#define HMCD_CORE_DIRAC_VALENCE_H

#include "core/dirac/clover.h"

struct valence_quark {
  struct arena arena;
  struct field tensor;
  struct clover clover;
};

/* More may be reserved in its arena, which is the caller's to commit and release. */
void valence_init(struct valence_quark *valence, struct field *links,
                  const struct quark_params *quark);

#endif
