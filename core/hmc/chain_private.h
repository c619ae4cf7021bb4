/* The members of a chain, for the files of this folder and for the tests of terms. */
#pragma once

#include "core/hmc/chain.h"
#include "core/hmc/dynamics.h"

struct chain {
  struct ensemble ensemble;
  struct arena arena;
  struct lattice lattice;
  struct buffer flux;
  struct dynamics md;
  struct state previous; /* as it was when the latest trajectory began */
  int trajectory;
  bool open, judges_warmup;
  struct energy initial; /* of the open trajectory */
};
