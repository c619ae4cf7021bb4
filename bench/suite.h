/* A suite is a table of kernels that are timed on the same fields. */
#pragma once

#include "bench.h"

#include "core/multigrid/prolongator.h"
#include "core/quarks/family.h"

enum { LIST = 8 };
#define SOLVER_TOLERANCE 1e-10

/* These groups of fields are large or slow to fill, so they exist only for rows that need them. */
enum need {
  NEEDS_MOMENTUM = 1 << 0, /* and the moved links */
  NEEDS_LISTS = 1 << 1,
  NEEDS_LIGHTER = 1 << 2,
  NEEDS_POLES = 1 << 3,
  NEEDS_STOUT = 1 << 4,
  NEEDS_TRANSFERS = 1 << 5,
};

struct fields {
  unsigned needs;
  struct arena arena;
  struct field *links;
  struct field in[PRECISION_COUNT], out[PRECISION_COUNT], odd[PRECISION_COUNT];
  struct link_map map;
  struct quark quark;
  struct quark_workspace work;
  enum precision precision; /* of the row that is being timed */
  struct dirac *dirac;      /* the operator of the timed solves */
  /* Only the four-dimensional suite has these, but for the momentum. */
  struct field moved_links, momentum;
  struct field x[PRECISION_COUNT][LIST], y[PRECISION_COUNT][LIST];
  struct coefficients coefficients;
  struct clover lighter;
  struct stout stout;
  struct buffer flux;
  struct lattice coarse_lattice;
  struct prolongator prolongator;
  struct field whole[2], coarse[2];
};

/* A benchmark gives a row for each precision from `widest` to `narrowest`, and has one of the two
 * functions. Reals and flops are nominal counts per site, as if each field moved once. A row
 * that times a whole solve or set-up has none. */
struct benchmark {
  const char *name;
  enum precision widest, narrowest;
  int parities, reals, flops;
  int shared_reals; /* of a four-dimensional site, which those along the fifth dimension share */
  unsigned needs;
  void (*kernel)(struct fields *f);
  enum status (*solver)(struct fields *f, struct row *row, struct error *error);
  /* Gives a number from the row's work on a fixed source, which another code must reproduce on the
   * saved links. It may be NULL. */
  enum status (*probe)(struct fields *f, double *value, struct error *error);
};

struct suite {
  const struct benchmark *benchmarks;
  size_t count;
  struct quark_params quark;
  int gpu_extent;
  void (*reserve)(struct fields *f); /* reserves the suite's own fields; may be NULL */
  void (*fill)(struct fields *f);
};

extern const struct suite FOUR_DIMENSIONS, FIVE_DIMENSIONS, STAGGERED;

/* out = S in, for the operator of the timed solves. */
void apply_schur(struct fields *f);

/* These time an iteration of CG on `in`, alone or with all of 12 shifts active. */
enum status time_cg(struct fields *f, struct row *row, struct error *error);
enum status time_multishift(struct fields *f, struct row *row, struct error *error);

/* Times a whole solve for the poles of RHMC, with the refinement of each. */
enum status time_multishift_solve(struct fields *f, struct row *row, struct error *error);

/* Gives the sum of pole b^+ (S^+ S + pole)^-1 b over those poles. */
enum status sum_over_poles(struct fields *f, const struct field *b, double *sum,
                           struct error *error);

/* Gives the time of an iteration for one of `count` systems, up to LIST. */
enum status time_cg_batch(struct fields *f, int count, struct row *row, struct error *error);

/* These time multigrid's set-up, and its solve of D x = b, with the default plan. */
enum status time_multigrid_setup(struct fields *f, const struct quark_params *quark,
                                 struct row *row, struct error *error);
enum status time_multigrid_solve(struct fields *f, const struct quark_params *quark,
                                 struct row *row, struct error *error);

/* Repeats a task up to five times, or less often if it is long, and gives its median seconds. */
typedef enum status task(void *context, struct error *error);
enum status time_task(task *perform, void *context, double *seconds, struct error *error);

struct noise bench_noise(int stream, int index);
