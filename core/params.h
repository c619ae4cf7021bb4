/* Parameters of the actions, solvers and files, as plain data. */
#ifndef HMCD_CORE_PARAMS_H
#define HMCD_CORE_PARAMS_H

enum { NAME_SIZE = 64, PATH_SIZE = 4096 };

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

enum gauge_format { FORMAT_NERSC };

#endif
