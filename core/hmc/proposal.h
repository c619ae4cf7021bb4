/* The molecular dynamics of a whole trajectory, repeated until its outcome can be used. */
#ifndef HMCD_CORE_HMC_PROPOSAL_H
#define HMCD_CORE_HMC_PROPOSAL_H

#include "core/hmc/dynamics.h"

struct proposal {
  const struct field *start;
  bool judged; /* no accept step follows, so its steps are refined until dH per link is small */
  struct energy initial, final;
};

/* Collective, after dynamics_refresh() has given the initial energy. Leaves projected links. */
enum status proposal_make(struct dynamics *md, struct proposal *proposal, struct error *error);

/* Whether the warm-up may take that change of energy without an accept step. */
bool warmup_bears(const struct dynamics *md, double dh, double kinetic_change);

#endif
