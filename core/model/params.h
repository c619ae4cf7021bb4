/* The parameters of actions, solvers and gauge files, as plain data. */
#pragma once

#include "kernels/view.h"

enum { NAME_SIZE = 64, LABEL_SIZE = 256, LFN_SIZE = 1024, PATH_SIZE = 4096 };
enum { ACTION_SIZE = 10240 };

enum { MAX_QUARKS = 8, MAX_TRAJECTORY = INT32_MAX - 1 };

enum gauge_action {
  ACTION_WILSON,
  ACTION_SYMANZIK,
  ACTION_IWASAKI,
  ACTION_DBW2,
  ACTION_TADPOLE,
  ACTION_ONE_LOOP
};

struct gauge_params {
  double beta;
  double c1, c2; /* weigh rectangles and parallelograms; plaquettes have 1 - 8 c1 - 8 c2 */
  /* Only the file's own keys are stored and compared, and reading derives those above anew. */
  struct {
    enum gauge_action action;
    double beta, c1, u0;
    int nf;
  } given;
};

enum time_boundary { TIME_PERIODIC, TIME_OPEN };

/* The two coefficients of improvement belong to open boundaries. */
struct boundary_params {
  enum time_boundary time;
  double cg, cf;
};

/* The families of quarks. FAMILY(X) gives QUARK_X, and needs X_FAMILY and X_KEYS in core/model and
 * X_QUARK in core/quarks. */
#define QUARK_FAMILIES(FAMILY)                                                                     \
  FAMILY(CLOVER, "clover")                                                                         \
  FAMILY(MOBIUS, "mobius") FAMILY(HISQ, "hisq") FAMILY(STAGGERED, "staggered")

#define AS_KIND(ID, name) QUARK_##ID,
/* The key "kind" offers all but DSDR, which has a key of its own. */
enum quark_kind { QUARK_FAMILIES(AS_KIND) QUARK_KIND_COUNT, QUARK_DSDR = QUARK_KIND_COUNT };
#undef AS_KIND

struct mobius_params {
  int ls;
  double m5, b, c;
};

/* The mass of a DSDR quark is eps_f. */
struct dsdr_params {
  double m5, eps_b;
};

/* rho is 0 if there are no steps, so that all thin links compare equal. */
struct stout_params {
  int steps;
  double rho;
};

static inline bool stout_equal(struct stout_params a, struct stout_params b) {
  return a.steps == b.steps && a.rho == b.rho;
}

enum clover_form { CLOVER_STANDARD, CLOVER_EXPONENTIAL };

/* Two flavours take det f(K) for det K, with K = S^+ S. Kind 0 is no regulator. */
struct regulator_params {
  int kind;
  double rho;
};

enum { MAX_POLES = 64 };

/* One flavour takes Zolotarev's function of that degree for K^-1/2. With degree 0, hmcd instead
 * follows the spectrum. */
struct rational_params {
  int degree;
  double range[2]; /* bounds the root of K */
};

enum solver { SOLVER_AUTO, SOLVER_CG, SOLVER_BICGSTAB, SOLVER_MULTIGRID };

enum {
  MAX_HASENBUSCH = 16,
  PAULI_VILLARS_MASS = 1,
  TASTES = 4, /* the flavours that one staggered determinant stands for */
  MAX_CHRONOLOGICAL = 16,
  /* Only sea quarks have these two limits. */
  MAX_FLAVOURS = 32,
  MAX_SEA_STOUT_STEPS = 100,
};

/* A number that is not given is hmcd's to choose. */
struct automatic {
  double value;
  bool given;
};

/* The members that belong to other families are zero. */
struct quark_params {
  char name[NAME_SIZE];
  enum quark_kind kind;
  int flavours;
  double mass; /* for a clover quark, m0 = 1 / (2 kappa) - 4 */
  double theta[4];
  double csw;
  double mu, epsbar; /* the twisted mass, and the splitting of a non-degenerate doublet */
  struct regulator_params regulator;
  struct rational_params rational;
  struct mobius_params mobius;
  double naik_epsilon, force_filter;
  struct dsdr_params dsdr;
  enum clover_form clover;
  int hasenbusch_count;
  double hasenbusch[MAX_HASENBUSCH];
  struct stout_params stout;
  enum solver solver;
  int solver_precision;             /* the bits that its solvers begin with, or 0 to choose */
  struct automatic multigrid_below; /* a Hasenbusch mass */
  int max_iterations;               /* of one solve */
  int force_tolerance_count;
  double force_tolerances[MAX_HASENBUSCH + 1]; /* further bounds, by rung */
  int chronological; /* how many earlier solutions make the guess for a force */
  double kappa;      /* holds the alias of the mass while a file is read */
  bool by_name;      /* a measurement has copied it from the sea quark of this name */
};

/* A quark's Hasenbusch ladder has its own mass as rung 0, then the Hasenbusch masses, and then the
 * Pauli-Villars mass or DSDR's eps_b. */
static inline double quark_mass_at(const struct quark_params *quark, int rung) {
  if (rung > quark->hasenbusch_count)
    return quark->kind == QUARK_DSDR ? quark->dsdr.eps_b : PAULI_VILLARS_MASS;
  return rung == 0 ? quark->mass : quark->hasenbusch[rung - 1];
}

/* A clover quark's ladder instead adds i mu gamma5 to its Schur operator, with the regulator's rho
 * or else mu = 0 on rung 0. */
static inline double quark_shift_at(const struct quark_params *quark, int rung) {
  return rung == 0 ? quark->regulator.rho : quark->hasenbusch[rung - 1];
}

/* Returns the twisted mass on a rung, which is its least singular value at maximal twist. */
static inline double quark_twist_at(const struct quark_params *quark, int rung) {
  return fabs(quark->mu) + quark_shift_at(quark, rung);
}

/* The non-degenerate doublet keeps both its flavours in one spinor. */
static inline bool quark_is_doublet(const struct quark_params *quark) {
  return quark->epsbar != 0;
}

/* Returns the flavours in a four-dimensional source. */
static inline int quark_source_flavours(const struct quark_params *quark) {
  return quark_is_doublet(quark) ? 2 : 1;
}

/* Any other twisted quark is one flavour of a degenerate doublet, whose partner is its adjoint. */
static inline bool quark_is_twisted_pair(const struct quark_params *quark) {
  return quark->mu != 0 && !quark_is_doublet(quark);
}

static inline bool theta_equal(const double a[4], const double b[4]) {
  return a[0] == b[0] && a[1] == b[1] && a[2] == b[2] && a[3] == b[3];
}

static inline bool theta_is_zero(const double theta[4]) {
  return theta_equal(theta, (const double[4]){0});
}

/* Bounds the eigenvalues of csw C / (4 + m0), the exponent of a clover term. */
static inline double clover_exponent_bound(const struct quark_params *quark) {
  return 3 * fabs(quark->csw) / (4 + quark->mass);
}

enum flow_end { UNTIL_T0, UNTIL_W0, UNTIL_BOTH };

struct flow_params {
  double eps;
  int steps;      /* KEY_ABSENT leaves the limit to flow_most_steps() */
  int until;      /* an enum flow_end, or KEY_ABSENT to take all steps */
  double margin;  /* the flow ends at this multiple of the time at which it crossed */
  bool traceless; /* the trace of the field strength is removed */
  bool slices;    /* all lists by time slice are wanted */
};

struct interval {
  double low, high;
};

/* No solve in 64 bits can be relied on to go below this tolerance. */
#define LEAST_TOLERANCE 1e-14

/* Looser tolerances would make the accept step meaningless. */
#define LOOSEST_FORCE_TOLERANCE 1e-3
#define LOOSEST_ACTION_TOLERANCE 1e-6

/* A tolerance bounds |b - Kx| / |b|. For 0, tolerances.h chooses one for each term. */
struct tolerances {
  double force, action;
  bool force_omitted, action_omitted;
};

/* hmcd reads all of these formats, and writes the first four. */
enum gauge_format {
  FORMAT_NERSC,
  FORMAT_ILDG,
  FORMAT_OPENQCD,
  FORMAT_MILC,
  FORMAT_SCIDAC,
  FORMAT_HIREP,
  FORMAT_DDALPHAAMG
};

/* Returns the bits of a new file. MILC reads only 32, and openQCD only 64. */
static inline int format_precision(enum gauge_format format, int preferred) {
  return format == FORMAT_MILC ? 32 : format == FORMAT_OPENQCD ? 64 : preferred;
}

/* Such a header has no room for a label or for the links' checksum. */
static inline bool format_is_bare(enum gauge_format format) {
  return format == FORMAT_OPENQCD || format == FORMAT_MILC;
}

/* A label is what a header says of a configuration's origin; it is empty or 0 where unknown. */
struct gauge_label {
  char ensemble[LABEL_SIZE];
  int trajectory;
  char lfn[LFN_SIZE]; /* ILDG's logical file name */
  bool by_hmcd;       /* the links or their header are hmcd's */
  bool has_seed;
  uint64_t seed;
  bool warmup;     /* the links are not yet of the ensemble */
  int warmup_left; /* the trajectories of that warm-up that follow them */
  char
      action[ACTION_SIZE]; /* lines of "KEY = VALUE", with the paths and JSON of an ensemble file */
};

/* Copies the seed, the warm-up and the action of the chain that made the links. */
static inline void label_take_stream(struct gauge_label *label, const struct gauge_label *from) {
  label->has_seed = from->has_seed;
  label->seed = from->seed;
  label->warmup = from->warmup;
  label->warmup_left = from->warmup_left;
  memcpy(label->action, from->action, sizeof label->action);
}

struct gauge_write_options {
  enum gauge_format format;
  int precision;
  struct gauge_label label;
  bool open; /* set by the writer, from the boundary of the links */
};

struct gauge_read_options {
  bool tile;             /* a file whose extents divide the lattice's is repeated periodically */
  bool ignore_plaquette; /* the header may state a wrong plaquette and link trace */
};
