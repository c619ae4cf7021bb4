/* Solves for a valence quark's four-dimensional propagator from many sources, a batch at a time.
 * The operator, the clover term and any multigrid serve all of them. */
#pragma once

#include "core/measure/measurement.h"

struct propagator {
  struct valence_quark own; /* Its arena holds all these fields, also if its quark is not used. */
  struct quark *quark;
  struct solve_target target;
  struct krylov krylov;
  struct tail tail;
  struct field eta[2]; /* a four-dimensional source */
  struct arena spare;  /* holds all systems but the first */
  struct tail_system systems[MAX_SYSTEMS];
};

/* The sources are numbered from 0. `set` makes one, and `use` gets each solution, in that order. */
struct sources {
  int count;
  void (*set)(void *context, int source, struct field eta[2]);
  void (*use)(void *context, int source, struct propagator *p, const struct field solution[2]);
  void *context;
};

struct propagator_work {
  int64_t iterations;
  int tail_passes; /* further solves for the far slices */
};

/* Is collective, and allocates and frees its own fields. */
enum status propagate(const struct measuring *m, const struct sources *sources,
                      struct propagator_work *work, struct error *error);

/* Returns the device bytes that propagate() needs on one rank. */
size_t propagator_memory(const struct measuring *m);
