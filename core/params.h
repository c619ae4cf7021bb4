/* Parameters of the actions, solvers and files, as plain data. */
#ifndef HMCD_CORE_PARAMS_H
#define HMCD_CORE_PARAMS_H

#include <stdbool.h>

enum { NAME_SIZE = 64, LABEL_SIZE = 256, LFN_SIZE = 1024, PATH_SIZE = 4096 };

struct gauge_params {
  double beta;
  double c1; /* the weight of rectangles; plaquettes have 1 - 8 c1 */
};

enum quark_kind { QUARK_CLOVER };

struct quark_params {
  char name[NAME_SIZE];
  enum quark_kind kind;
  int flavours;
  double mass; /* m0 = 1 / (2 kappa) - 4 */
  double csw;
  int max_iterations; /* of one solve */
};

/* Bounds on |b - Kx| / |b|. */
struct tolerances {
  double force, action;
};

/* The first three can be written. */
enum gauge_format { FORMAT_NERSC, FORMAT_ILDG, FORMAT_OPENQCD, FORMAT_SCIDAC, FORMAT_MILC };

/* What a header says of a configuration's origin; empty or 0 where that is not known. */
struct gauge_label {
  char ensemble[LABEL_SIZE];
  int trajectory;
  char lfn[LFN_SIZE]; /* ILDG's logical file name */
};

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
