/* What an ensemble file says, as plain data with every default filled in. */
#ifndef HMCD_CORE_MODEL_ENSEMBLE_H
#define HMCD_CORE_MODEL_ENSEMBLE_H

#include "core/model/params.h"

#include <stdbool.h>
#include <stdint.h>

enum {
  MAX_QUARKS = 8,
  MAX_TERMS = 64,
  MAX_LEVELS = 8,
  TERM_NAME_SIZE = NAME_SIZE + 16,
  MAX_TRAJECTORY = INT32_MAX - 1,
};

enum start_kind { START_HOT, START_COLD, START_FILE };

struct start_params {
  enum start_kind kind;
  char file[PATH_SIZE];
  int trajectory; /* the number that the starting links carry */
  struct gauge_read_options read;
};

enum integrator {
  INTEGRATOR_LEAPFROG,
  INTEGRATOR_OMF2,
  INTEGRATOR_OMF4,
  INTEGRATOR_FORCE_GRADIENT,
  INTEGRATOR_COUNT
};

struct level_params {
  enum integrator integrator;
  int steps;
  int term_count;
  int terms[MAX_TERMS]; /* indices into ensemble_terms(), in the order of their kicks */
};

/* Every term is on exactly one level. */
struct trajectory_params {
  double length;
  int level_count;
  struct level_params levels[MAX_LEVELS]; /* outermost first */
  bool group_smeared; /* terms of a level with the same smearing share one chain rule */
};

/* More steps on the outermost level make those of all levels finer. */
static inline struct trajectory_params trajectory_refined(struct trajectory_params params,
                                                          int factor) {
  params.levels[0].steps *= factor;
  return params;
}

enum measurement { MEASURE_FLOW, MEASURE_PION, MEASURE_SPECTRUM, MEASURE_SIGN, MEASUREMENT_COUNT };

enum { AS_THE_SECTION = -1 };

struct schedule {
  bool given;
  int every; /* or AS_THE_SECTION */
  /* The rest is for measurements on quarks. */
  int quark_count;
  struct quark_params quarks[MAX_QUARKS];
  bool by_name[MAX_QUARKS]; /* it is a copy of one of the ensemble's */
  int site[4];
  double tolerance;
};

struct measure_params {
  int every; /* 0: never */
  struct schedule schedules[MEASUREMENT_COUNT];
  struct flow_params flow;
};

static inline bool measure_is_given(const struct measure_params *measure) {
  bool given = false;
  for (int kind = 0; kind < MEASUREMENT_COUNT; kind++)
    given |= measure->schedules[kind].given;
  return given;
}

static inline int measurement_every(const struct measure_params *measure, enum measurement kind) {
  const int own = measure->schedules[kind].every;
  return own == AS_THE_SECTION ? measure->every : own;
}

/* The run that this one was forked from; `dir` is empty if there is none. */
struct parent {
  char dir[PATH_SIZE], name[NAME_SIZE], checksum[NAME_SIZE];
  uint64_t seed;
  int trajectory;
};

struct ensemble {
  char name[NAME_SIZE];
  int lattice[4];
  uint64_t seed;
  struct start_params start;
  int warmup; /* trajectories after start.trajectory that skip the accept step */
  struct gauge_params gauge;
  int quark_count;
  struct quark_params quarks[MAX_QUARKS];
  struct trajectory_params trajectory;
  struct tolerances tolerance;
  struct {
    int every; /* 0: never */
    enum gauge_format format;
    int precision; /* 64 or 32 */
  } save;
  struct measure_params measure;
  struct parent parent;
  /* What the file leaves to the run: to its start file if it is new, or to what it has stored. */
  struct {
    bool warmup, start_trajectory;
  } omitted;
};

/* For links that are not from the ensemble's equilibrium. */
int ensemble_default_warmup(const struct ensemble *ensemble);

/* Does that trajectory's configuration go to configs/? */
bool ensemble_saves(const struct ensemble *ensemble, int trajectory);

/* The determinant's sign is due wherever anything else is saved or measured, as it weighs those. */
bool measurement_is_due(const struct ensemble *ensemble, enum measurement kind, int trajectory);

/* Is it due at any trajectory? */
bool measurement_is_scheduled(const struct ensemble *ensemble, enum measurement kind);

/* Does the run keep a log of measurements? */
bool ensemble_measures(const struct ensemble *ensemble);

/* Does that trajectory skip the accept step? */
static inline bool ensemble_warms_up(const struct ensemble *ensemble, int trajectory) {
  return trajectory - ensemble->start.trajectory <= ensemble->warmup;
}

/* What a header says of that trajectory's links. */
void ensemble_label(const struct ensemble *ensemble, int trajectory, struct gauge_label *label);

enum { GAUGE_TERM = 0 }; /* its place among the terms */

enum term_kind { TERM_GAUGE, TERM_LOGDET, TERM_PSEUDOFERMIONS };

struct term_info {
  char name[TERM_NAME_SIZE];
  enum term_kind kind;
  int quark; /* -1 for the gauge term */
  int rung;  /* i of NAME.i */
};

int quark_term_count(const struct quark_params *quark);

/* Derives the terms from the quarks and returns their number: gauge, then for each quark
 * NAME.logdet if it is a clover one, and NAME.0, NAME.1, ... An index into this list identifies a
 * term everywhere. */
int ensemble_terms(const struct ensemble *ensemble, struct term_info terms[MAX_TERMS]);

/* What is kicked and logged as one: a term, or a group of them. */
struct force_info {
  char name[TERM_NAME_SIZE];
  uint64_t terms; /* a bit for each */
};

/* A group has two terms at least. */
static inline bool force_is_group(const struct force_info *force) {
  return force->terms & (force->terms - 1);
}

enum { MAX_OWN_FORCES = MAX_TERMS + MAX_TERMS / 2 };

/* The terms in their order, then the groups stout:0, stout:1, ... Returns their number. */
int ensemble_forces(const struct ensemble *ensemble, struct force_info forces[MAX_OWN_FORCES]);

struct kick_order {
  int count;
  struct {
    int force; /* an index of ensemble_forces() */
    uint64_t terms;
  } kicks[MAX_TERMS];
};

/* How the terms whose bits are set are kicked. Rounding depends on the order, so there is only one:
 * that in which the levels list them. A group with all its terms takes the place of the first. */
struct kick_order ensemble_kicks(const struct ensemble *ensemble, uint64_t terms);

/* A bit for each of its terms. */
uint64_t level_terms(const struct level_params *level);

/* Does each name stand for the same force in both? */
bool ensemble_has_same_forces(const struct ensemble *a, const struct ensemble *b);

#endif
