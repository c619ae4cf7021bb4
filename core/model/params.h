/* Parameters of the actions, solvers and files, as plain data. */
#ifndef HMCD_CORE_MODEL_PARAMS_H
#define HMCD_CORE_MODEL_PARAMS_H

#include "kernels/view.h"

enum { NAME_SIZE = 64, LABEL_SIZE = 256, LFN_SIZE = 1024, PATH_SIZE = 4096 };

struct gauge_params {
  double beta;
  double c1; /* the weight of rectangles; plaquettes have 1 - 8 c1 */
};

enum quark_kind { QUARK_CLOVER, QUARK_MOBIUS };

struct mobius_params {
  int ls;
  double m5, b, c;
};

/* Without steps rho is 0. */
struct stout_params {
  int steps;
  double rho;
};

static inline bool stout_equal(struct stout_params a, struct stout_params b) {
  return a.steps == b.steps && a.rho == b.rho;
}

enum solver { SOLVER_AUTO, SOLVER_CG, SOLVER_BICGSTAB, SOLVER_MULTIGRID };

enum {
  MAX_HASENBUSCH = 16,
  PAULI_VILLARS_MASS = 1,
  MAX_CHRONOLOGICAL = 16,
  /* These two for the quarks of an ensemble. */
  MAX_FLAVOURS = 32,
  MAX_SEA_STOUT_STEPS = 100,
};

/* What belongs to the other kind is zero. */
struct quark_params {
  char name[NAME_SIZE];
  enum quark_kind kind;
  int flavours;
  double mass; /* for a clover quark, m0 = 1 / (2 kappa) - 4 */
  double csw;
  struct mobius_params mobius;
  int hasenbusch_count;
  double hasenbusch[MAX_HASENBUSCH];
  int max_iterations; /* of one solve */
  struct stout_params stout;
  enum solver solver;
  int solver_precision; /* the bits that its solvers begin with, or 0 to choose */
  int chronological;    /* how many earlier solutions make the guess for a force */
};

/* Of its spinors. */
static inline int quark_ls(const struct quark_params *quark) {
  return quark->kind == QUARK_MOBIUS ? quark->mobius.ls : LS_4D;
}

/* Rung 0 is a Moebius quark's own mass; then come the Hasenbusch masses and that of Pauli-Villars.
 */
static inline double quark_mass_at(const struct quark_params *quark, int rung) {
  if (rung > quark->hasenbusch_count)
    return PAULI_VILLARS_MASS;
  return rung == 0 ? quark->mass : quark->hasenbusch[rung - 1];
}

/* The same for a clover quark, whose rungs are twisted masses and end with the last of them. */
static inline double quark_shift_at(const struct quark_params *quark, int rung) {
  return rung == 0 ? 0 : quark->hasenbusch[rung - 1];
}

/* Has it a flavour that RHMC must sample? */
static inline bool quark_is_rational(const struct quark_params *quark) {
  return quark->kind == QUARK_CLOVER && quark->flavours % 2;
}

enum system { SYSTEM_DIRAC, SYSTEM_NORMAL };

/* Where multigrid is not used. docs/performance.md has the measurements behind "auto". */
static inline enum solver quark_solver(const struct quark_params *quark, enum system system) {
  if (quark->solver != SOLVER_AUTO)
    return quark->solver == SOLVER_MULTIGRID ? SOLVER_CG : quark->solver;
  /* Beyond the critical mass BiCGStab wanders, and smearing brings that mass nearer to zero. */
  const double lowest_mass = quark->stout.steps > 0 ? -0.5 : -1;
  return system == SYSTEM_DIRAC && quark->kind == QUARK_CLOVER && quark->mass > lowest_mass
             ? SOLVER_BICGSTAB
             : SOLVER_CG;
}

struct flow_params {
  double eps;
  int steps;
  bool traceless; /* of the field strength */
};

struct interval {
  double low, high;
};

/* No solve in 64 bits can be relied on to go below this. */
#define LEAST_TOLERANCE 1e-14

/* Bounds on |b - Kx| / |b|. */
struct tolerances {
  double force, action;
};

/* The first three can be written. */
enum gauge_format {
  FORMAT_NERSC,
  FORMAT_ILDG,
  FORMAT_OPENQCD,
  FORMAT_SCIDAC,
  FORMAT_MILC,
  FORMAT_HIREP,
  FORMAT_DDALPHAAMG
};

/* What a header says of a configuration's origin; empty or 0 where that is not known. */
struct gauge_label {
  char ensemble[LABEL_SIZE];
  int trajectory;
  char lfn[LFN_SIZE]; /* ILDG's logical file name */
  bool by_hmcd;       /* in a header that was read */
  bool has_seed;
  uint64_t seed;
  bool warmup;     /* the links are not yet of the ensemble */
  int warmup_left; /* the trajectories of that warm-up that follow them */
};

/* All but the name and the number. */
static inline void label_take_stream(struct gauge_label *label, const struct gauge_label *from) {
  label->has_seed = from->has_seed;
  label->seed = from->seed;
  label->warmup = from->warmup;
  label->warmup_left = from->warmup_left;
}

struct gauge_write_options {
  enum gauge_format format;
  int precision;
  struct gauge_label label;
};

struct gauge_read_options {
  bool tile;             /* a file whose extents divide the lattice's is repeated periodically */
  bool ignore_plaquette; /* and link trace, as the header states them */
};

#endif
