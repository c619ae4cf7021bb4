/* A quark outside the chain: an operator on any gauge field, with memory of its own. */
#ifndef HMCD_CORE_QUARKS_VALENCE_H
#define HMCD_CORE_QUARKS_VALENCE_H

#include "core/dirac/clover.h"
#include "core/dirac/mobius.h"
#include "core/gauge/stout.h"

struct valence_quark {
  struct arena arena;
  struct stout stout;
  struct quark_params params;
  /* For a clover quark. */
  struct field tensor;
  struct clover clover;
  /* For a Moebius quark. */
  struct mobius_space space;
  struct mobius mobius;
};

/* More may be reserved in its arena, which is the caller's to commit and release. */
void valence_init(struct valence_quark *valence, struct field *links,
                  const struct quark_params *quark);

/* Whether it is that operator already. */
bool valence_is(const struct valence_quark *valence, const struct field *links,
                const struct quark_params *quark);

/* After the commit and stout_update(). `shift` is for a Moebius quark. */
struct dirac *valence_operator(struct valence_quark *valence, struct eofa_shift shift);

#endif
