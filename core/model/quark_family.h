/* This is the part of a family of quarks that needs no device: its keys, its rules and its terms.
 * core/quarks has the rest. Code elsewhere asks these functions, and never tests a quark's kind. */
#pragma once

#include "core/model/terms.h"

/* Some jobs and solvers exist only for the families that have one of these. */
enum quark_feature {
  FEATURE_CLOVER_TERM = 1,     /* measure.logdet, measure.sign and clover.sigma_trace */
  FEATURE_WILSON_SOLVERS = 2,  /* BiCGStab and multigrid */
  FEATURE_FIFTH_DIMENSION = 4, /* the operators m5 and eofa_* */
  FEATURE_COLOUR_VECTORS = 8,  /* its fields have no spin */
  FEATURE_HISQ_LINKS = 16,
};

/* A solver's target is D x = b, or the normal equations of the Schur operator. */
enum system { SYSTEM_DIRAC, SYSTEM_NORMAL };

typedef void line_printer(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A family estimates a term of the Hasenbusch ladder from the masses alone. */
struct rung_estimate {
  double least_singular_value; /* of its Schur operator */
  double sensitivity; /* its force's error, as a norm over the lattice, at a tolerance of V^-1/2 */
};

struct quark_family {
  unsigned features;
  bool uses_rhmc;            /* for an odd flavour */
  const char *operator_name; /* for messages */
  /* Returns those of the features that a quark lacks because of its keys. It may be NULL. */
  unsigned (*lacks)(const struct quark_params *quark);
  const char *lacking_quark; /* names such a quark in a refusal */
  /* Applies the rules that span the keys of any quark, and resolves their aliases. */
  enum status (*check)(struct quark_params *quark, struct error *error);
  /* Applies the further rules for a sea quark. It may be NULL. */
  enum status (*check_sea)(const struct quark_params *quark, struct error *error);
  /* Lists the terms of one of the ensemble's quarks, and returns their number. It sees the whole
   * ensemble, since a term may span several quarks. */
  int (*list_terms)(const struct ensemble *ensemble, int quark, struct term_info *terms);
  /* Returns the fifth extent of the quark's spinors, or its flavours there. It may be NULL for 1.
   */
  int (*ls)(const struct quark_params *quark);
  /* The estimate takes nothing from the maths library but roots, which all hosts round alike. */
  struct rung_estimate (*estimate_rung)(const struct quark_params *quark, int rung);
  /* These two decide what the solver "auto" means. Without them it means CG. */
  bool (*prefers_bicgstab)(const struct quark_params *quark);
  bool (*looks_light)(const struct quark_params *quark); /* until its spectrum is measured */
  /* Prints the quark and its terms for the log. */
  void (*describe)(const struct quark_params *quark, line_printer *print);
};

#define DECLARE(ID, name)                                                                          \
  extern const struct quark_family ID##_FAMILY;                                                    \
  extern const struct key ID##_KEYS[];
QUARK_FAMILIES(DECLARE)
#undef DECLARE
extern const struct quark_family DSDR_FAMILY;

/* Each list of names is in the order of its enum. */
extern const char *const QUARK_KIND_NAMES[], *const SOLVER_NAMES[];

const struct quark_family *quark_family(const struct quark_params *quark);

/* Refuses a quark whose family lacks any of the features, saying that `what` needs them. */
enum status quark_require(const struct quark_params *quark, unsigned features, const char *what,
                          struct error *error);

/* Refuses a solver that the quark's family cannot use. The error starts with "solver". */
enum status quark_check_solver(const struct quark_params *quark, struct error *error);

bool quark_is_staggered(const struct quark_params *quark);
bool quark_has_hisq_links(const struct quark_params *quark);

/* Have two quarks the same link map? */
bool quark_links_equal(const struct quark_params *a, const struct quark_params *b);

/* Do the quark's terms on a level share one chain rule with others on the same links? */
bool quark_is_grouped(const struct quark_params *quark, const struct ensemble *ensemble);

/* Returns the spins times the colours of one flavour on a four-dimensional site. */
int quark_components(const struct quark_params *quark);

/* Returns the least local extent that the quark's hop allows along a split axis. */
int quark_least_extent(const struct quark_params *quark);

/* Refuses a process grid that leaves less. */
enum status quark_check_grid(const struct quark_params *quark, const int lattice[4],
                             const int grid[4], struct error *error);

int quark_ls(const struct quark_params *quark);

/* Does the quark have a flavour that RHMC must sample? */
bool quark_is_rational(const struct quark_params *quark);

/* May its determinant be negative, which the action cannot show? */
bool quark_has_sign(const struct quark_params *quark);

/* Does RHMC's approximation follow the spectrum, from one trajectory to the next? */
bool quark_follows_spectrum(const struct quark_params *quark);

/* Does the quark's action differ from its determinant, by a regulator or a fixed rational? */
bool quark_is_reweighted(const struct quark_params *quark);

/* Does multigrid solve for this quark, in trajectories and for a propagator? */
bool quark_wants_multigrid(const struct quark_params *quark, const int lattice[4]);

/* Does multigrid solve in trajectories for the Hasenbusch mass mu, or for RHMC's shift mu^2? */
bool quark_takes_multigrid(const struct quark_params *quark, const int lattice[4], double mu);

bool term_takes_multigrid(const struct ensemble *ensemble, const struct term_info *term);

/* May a measurement change whether and where the quark takes multigrid? */
bool quark_may_take_multigrid(const struct quark_params *quark, const int lattice[4]);

/* Returns the best `multigrid_below` for that least eigenvalue of S^+ S. */
double multigrid_limit_for(double least_eigenvalue);

/* Returns the solver for a system where multigrid is not used. */
enum solver quark_solver(const struct quark_params *quark, enum system system);

/* Returns the solver of a quark's trajectories, which is never "auto". */
enum solver quark_sea_solver(const struct quark_params *quark, const int lattice[4]);
