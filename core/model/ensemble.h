/* These structs hold an ensemble file as plain data, with every default filled in. ensemble_keys.c
 * ties each member to its key. */
#pragma once

#include "core/model/measurements.h"

enum {
  MAX_TERMS = 64,
  MAX_LEVELS = 8,
  TERM_NAME_SIZE = NAME_SIZE + 16,
};

/* Each quark has a ladder of Hasenbusch masses, and so has DSDR. That is a quark in the last place
 * of the array, whatever the count of the others, so that its noise does not depend on them. */
enum { DSDR_INDEX = MAX_QUARKS, MAX_LADDERS };

enum start_kind { START_HOT, START_COLD, START_FILE };

struct start_params {
  enum start_kind kind;
  char file[PATH_SIZE];
  int trajectory;          /* the number that the starting links carry */
  bool trajectory_omitted; /* the start file or the stored run is to give that number */
  struct gauge_read_options read;
};

enum integrator {
  INTEGRATOR_LEAPFROG,
  INTEGRATOR_OMF2,
  INTEGRATOR_OMF4,
  INTEGRATOR_FORCE_GRADIENT,
  INTEGRATOR_BADADAB,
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
  double friction;    /* of SMD; 0 for HMC */
};

/* More steps on the outermost level make those of all levels finer. */
static inline struct trajectory_params trajectory_refined(struct trajectory_params params,
                                                          int factor) {
  params.levels[0].steps *= factor;
  return params;
}

struct save_params {
  int every; /* 0: never */
  enum gauge_format format;
  int precision;      /* 64 or 32 */
  char lfn[LFN_SIZE]; /* a pattern; empty for the default */
};

/* The block is zero until the file gives it or a quark needs it. */
struct multigrid_params {
  int block[4];
  bool omitted; /* hmcd chose the block, so that of a stored run goes first */
};

/* The parent is the run that this one was forked from; `dir` is empty if there is none. */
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
  int warmup;          /* trajectories after start.trajectory that skip the accept step */
  bool warmup_omitted; /* the start or the stored run is to give that number */
  struct gauge_params gauge;
  struct boundary_params boundary;
  int quark_count;
  struct quark_params quarks[MAX_LADDERS];
  struct trajectory_params trajectory;
  struct tolerances tolerance;
  struct multigrid_params multigrid;
  struct save_params save;
  struct measure_params measure;
  struct parent parent;
};

static inline bool ensemble_has_dsdr(const struct ensemble *ensemble) {
  return ensemble->quarks[DSDR_INDEX].kind == QUARK_DSDR;
}

/* Returns the first place of `quarks` from q on that is taken, or MAX_LADDERS. */
static inline int ladder_from(const struct ensemble *ensemble, int q) {
  if (q < ensemble->quark_count)
    return q;
  return q <= DSDR_INDEX && ensemble_has_dsdr(ensemble) ? DSDR_INDEX : MAX_LADDERS;
}

/* Runs q through the ensemble's quarks, and then its DSDR. */
#define EACH_LADDER(q, ensemble)                                                                   \
  for (int(q) = ladder_from(ensemble, 0); (q) < MAX_LADDERS; (q) = ladder_from(ensemble, (q) + 1))

static inline bool ensemble_is_smd(const struct ensemble *ensemble) {
  return ensemble->trajectory.friction > 0;
}

/* Returns the warm-up for links that are not from the ensemble's equilibrium. */
int ensemble_default_warmup(const struct ensemble *ensemble);

int ensemble_default_saving(const struct ensemble *ensemble);

/* Does that trajectory's configuration go to configs/? */
bool ensemble_saves(const struct ensemble *ensemble, int trajectory);

/* Does that trajectory skip the accept step? */
static inline bool ensemble_warms_up(const struct ensemble *ensemble, int trajectory) {
  return trajectory - ensemble->start.trajectory <= ensemble->warmup;
}
