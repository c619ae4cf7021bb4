/* Runs any row of core/model/measurements.h, for a job or for the schedule. A measurement is
 * collective, and allocates and frees its own fields. */
#pragma once

#include "core/quarks/term_set.h"
#include "core/quarks/valence_multigrid.h"

/* A measurement hands its results over by name, so that it need not know JSON. */
struct results {
  void (*put_integer)(void *context, const char *name, int64_t value);
  void (*put_number)(void *context, const char *name, double value);
  void (*put_numbers)(void *context, const char *name, const double *values, int count);
  void (*put_checksum)(void *context, const char *name, uint64_t checksum);
  void (*append_site)(void *context, const char *list, const int site[4]);
  void (*append_numbers)(void *context, const char *list, const double *values, int count);
  void *context;
};

struct measuring {
  struct field *links;
  const struct quark_params *quark; /* NULL if the subject is the links */
  const struct measurement_params *params;
  int solver_batch;
  struct quark *lent;               /* has this quark's operator on these links; may be NULL */
  struct multigrid *multigrid;      /* of the lent quark, to solve with; may be NULL */
  const struct gauge_params *gauge; /* the ensemble's action */
  /* Random sources are drawn for these two, which say where in a chain the links belong. */
  uint64_t seed;
  int trajectory;
};

struct measurement_methods {
  /* Returns the device bytes that it takes on one rank. This needs neither MPI nor a device. */
  size_t (*memory)(const struct measuring *m);
  /* Puts results only on success. */
  enum status (*run)(const struct measuring *m, const struct results *out, struct error *error);
};

#define DECLARE(ID, ...) extern const struct measurement_methods ID##_MEASUREMENT;
MEASUREMENTS(DECLARE)
#undef DECLARE

const struct measurement_methods *measurement_methods_of(enum measurement kind);

/* Lends a quark and its multigrid. */
void measuring_take(struct measuring *m, struct multigrid_quark *quark);

/* Lends a sea quark with that operator, and its multigrid if the measurement wants one. Returns
 * false if none has what is needed. The chain must be between trajectories, since a measurement
 * overwrites the quark's workspace and subspace. */
bool measuring_borrow(struct measuring *m, enum measurement kind, struct term_set *set);

/* Returns the lent quark, or else reserves `own` and returns that. `own` must be zero, and its
 * arena serves the measurement either way. */
struct quark *measuring_quark(const struct measuring *m, struct valence_quark *own);

/* Returns the preconditioner of any multigrid, or NULL. */
struct preconditioner *measuring_preconditioner(const struct measuring *m);

/* Returns the device bytes of the largest scheduled measurement, since they run one at a time. */
size_t measurements_memory(struct term_set *set);
