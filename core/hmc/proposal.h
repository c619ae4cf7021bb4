/* The molecular dynamics of a whole trajectory, repeated until its outcome can be used. */
#pragma once

#include "core/hmc/dynamics.h"

struct proposal {
  const struct state *start;
  bool judged; /* no accept step follows, so its steps are refined until dH per link is small */
  struct energy initial, final;
};

/* Integrates collectively, after dynamics_refresh() has given the initial energy. It leaves the
 * links projected onto SU(3). */
enum status proposal_make(struct dynamics *md, struct proposal *proposal, struct error *error);

/* May the warm-up take that change of energy without an accept step? */
bool warmup_accepts(const struct dynamics *md, double dh, double kinetic_change);
