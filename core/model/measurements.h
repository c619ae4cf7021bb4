/* The table of measurements, and their schedule in the ensemble file. One row gives both the job
 * measure.NAME and the key measure.NAME of the schedule. */
#pragma once

#include "core/model/key.h"
#include "core/model/params.h"

/* A row ID gives MEASURE_ID, and needs `ID_KEYS` in measurements.c and `ID_MEASUREMENT` in a file
 * of core/measure. Its subject is the LINKS, a QUARK, the PROPAGATOR of one, or a quark whose
 * result is a WEIGHT of the chain. Further members of struct measurement_kind may follow the two
 * texts. */
/* clang-format off */
#define MEASUREMENTS(ROW)                                                                          \
  ROW(FLOW, "flow", LINKS, "Measures along the Wilson flow of a copy of the links.",               \
      "t, energy, plaquette, charge, each from t = 0; t0 and w0, if they are reached; "            \
      "energy_slices, charge_slices and plaquette_slices, if few or asked for",                    \
      .params.check = check_flow)                                                                  \
  ROW(PION, "pion", PROPAGATOR, "Measures the pion's correlators from point sources.",             \
      "correlator and, unless the quark is staggered, axial, counted from the source's time "      \
      "slice; iterations; tail_passes, if "                                                        \
      "it falls below the tolerance; sites, with sources; for a mobius quark also midpoint and "   \
      "residual_mass; multigrid, if that solved", .params.check = check_pion)                      \
  ROW(SPECTRUM, "spectrum", QUARK, "Finds the ends of the spectrum of S^+ S, by Lanczos's "        \
      "iteration.", "min, max, iterations", )                                                      \
  ROW(SIGN, "sign", WEIGHT, "Finds the sign of det D for one clover flavour or a doublet.",        \
      "sign, iterations", .needs = FEATURE_CLOVER_TERM, .weighs = quark_has_sign)                 \
  ROW(CONDENSATE, "condensate", PROPAGATOR, "Estimates Re tr D^-1 / V with Z4 noise.",             \
      "condensate; error, or null for one source; samples; twisted_condensate, with mu; "          \
      "iterations; multigrid, if that solved", )                                                           \
  ROW(GAUGE, "gauge", LINKS, "Measures loops and the ensemble's gauge action.",                    \
      "plaquette, plaquette_spatial, plaquette_temporal, rectangle, link_trace, polyakov_loop, "   \
      "action, checksum; plaquette_boundary, with open boundaries", )                              \
  ROW(LOGDET, "logdet", QUARK, "Sums log |det A| of the clover term over each parity.",            \
      "even, odd", .needs = FEATURE_CLOVER_TERM, .needed_for = "clover term")                      \
  ROW(REWEIGHTING, "reweighting", WEIGHT, "Estimates the weight that corrects for a quark's "      \
      "regulator or fixed rational.", "log_weight; error, or null for one source; factors; "       \
      "iterations; multigrid, if that solved", .needs = FEATURE_CLOVER_TERM, .solves = true,       \
      .weighs = quark_is_reweighted, .check_quark = check_reweighted,                              \
      .unasked = &REWEIGHTING_DEFAULTS)
/* clang-format on */

#define AS_KIND(ID, ...) MEASURE_##ID,
enum measurement { MEASUREMENTS(AS_KIND) MEASUREMENT_COUNT };
#undef AS_KIND

#define DECLARE(ID, ...) extern const struct key ID##_KEYS[];
MEASUREMENTS(DECLARE)
#undef DECLARE

enum measurement_subject { SUBJECT_LINKS, SUBJECT_QUARK, SUBJECT_PROPAGATOR, SUBJECT_WEIGHT };

struct measurement_kind {
  const char *name;
  struct type params; /* describes struct measurement_params */
  enum measurement_subject subject;
  unsigned needs;         /* the features that the quark's family must have */
  const char *needed_for; /* names them in a refusal, if the measurement's name does not */
  /* A weight is measured unasked for these sea quarks, wherever the chain saves or measures. */
  bool (*weighs)(const struct quark_params *quark);
  const struct measurement_params *unasked; /* the parameters then, or NULL if it has none */
  bool solves;                              /* It may take multigrid, as a propagator does. */
  /* Refuses a quark of a suitable family for which it has no meaning. This may be NULL. */
  enum status (*check_quark)(const struct quark_params *quark, struct error *error);
};

extern const struct measurement_kind MEASUREMENT_KINDS[MEASUREMENT_COUNT];

static inline bool measurement_solves(enum measurement kind) {
  return MEASUREMENT_KINDS[kind].subject == SUBJECT_PROPAGATOR || MEASUREMENT_KINDS[kind].solves;
}

enum { MAX_SOURCES = 10000 };

/* A flow's lists by time slice come unasked if none is longer than this. */
enum { FEW_SLICE_NUMBERS = 1000 };

/* The members that a measurement has no key for are zero. */
struct measurement_params {
  struct flow_params flow;
  struct stout_params stout;
  int site[4];
  bool site_omitted;
  int sources; /* random ones; KEY_ABSENT for a pion from its site */
  double tolerance;
};

struct schedule {
  struct measurement_params params; /* comes first, so that its keys serve this struct too */
  bool given;
  int every; /* KEY_ABSENT stands for that of the section */
  int quark_count;
  struct quark_params quarks[MAX_QUARKS];
};

/* This holds the section `measure` of the ensemble file. */
struct measure_params {
  int every; /* 0: never */
  struct schedule schedules[MEASUREMENT_COUNT];
};

extern const struct type MEASURE_TYPE;

/* Returns the number of steps after which a flow on that lattice ends at the latest. */
int flow_most_steps(const struct flow_params *flow, const int lattice[4]);

struct ensemble;

/* Checks the section against the lattice and the sea quarks, and completes its lists of quarks. */
enum status measure_complete(struct ensemble *ensemble, struct error *error);

enum status measurement_check_quark(enum measurement kind, const struct quark_params *quark,
                                    struct error *error);

/* Checks a pion's site against the lattice and its boundary, or chooses one if it is omitted. */
enum status measurement_place_source(enum measurement kind, struct measurement_params *params,
                                     const struct ensemble *ensemble, struct error *error);

enum status site_check(const int site[4], const int lattice[4], struct error *error);

bool measure_is_given(const struct measure_params *measure);

int measurement_every(const struct measure_params *measure, enum measurement kind);

bool measurement_is_due(const struct ensemble *ensemble, enum measurement kind, int trajectory);

/* Is the measurement due at any trajectory? */
bool measurement_is_scheduled(const struct ensemble *ensemble, enum measurement kind);

/* Does the run keep a log of measurements? */
bool ensemble_measures(const struct ensemble *ensemble);
