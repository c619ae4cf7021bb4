/* This module gives every kernel with a hop the links in its precision, and the faces of other
 * ranks. It is collective. */
#pragma once

#include "core/dirac/dirac.h"
#include "kernels/site/hop.h"

struct hopping {
  struct field *links;
  struct derived low_links[PRECISION_COUNT]; /* the 64-bit entry is unused */
  struct faces faces;                        /* for one system */
  double theta[4];
  struct buffer phases; /* on the device, unless theta is zero */
  bool has_set_phases;
};

/* A hop sends half of each spinor, one site deep. */
static inline struct operator_shape hopping_shape(int ls) {
  enum { REALS = SPINOR_REALS / 2 };
  return (struct operator_shape){
      FIELD_SPINOR, ls, {1, ls, {REALS * sizeof(double), REALS * sizeof(float), FIXED_FACE_BYTES}}};
}

/* The faces get room for spinors with that Ls. */
void hopping_init(struct hopping *hopping, struct arena *arena, struct field *links, int ls,
                  const double theta[4]);

/* Returns the links in that precision, with their border up to date. */
struct su3_view hopping_links(struct hopping *hopping, enum precision precision);

/* Gives rank 0's exp(i theta), since hosts may round it differently. */
void phases_of(const double theta[4], double phases[4][2]);

/* Returns the phases for a kernel, which are NULL if theta is zero. */
const double *hopping_phases(struct hopping *hopping);

/* A hop goes from `in` to `out` of each system of a batch, in the precision of `in`. */
struct hop {
  struct region_launches regions;
  struct hop_args args[MAX_SYSTEMS];
  struct batch lanes;
};

/* Also sends the faces of the input, unless they have been sent. */
void hop_begin(struct hop *hop, struct hopping *hopping, const struct schur_batch *batch);

/* Goes on to the next region if there is one, and unpacks its faces. */
bool hop_next(struct hop *hop);

/* Launches kernel_NAME() as that hop, after setting the member `hop` of each system's arguments. */
#define LAUNCH_HOP(name, hopping, batch, arguments)                                                \
  do {                                                                                             \
    struct hop hop_;                                                                               \
    hop_begin(&hop_, hopping, batch);                                                              \
    for (int i_ = 0; i_ < hop_.lanes.count; i_++)                                                  \
      (arguments)[i_].hop = hop_.args[i_];                                                         \
    while (hop_next(&hop_))                                                                        \
      kernel_##name(hop_.regions.launch, arguments);                                               \
  } while (0)

/* Returns the traffic of a kernel that makes the input of this hop. */
struct face_traffic traffic_into_hop(struct hopping *hopping, const struct schur_batch *hop);

/* S has two hops. This splits a batch into the first, from `in` onto the odd scratch and without
 * sums, and the second, from there to `out`. `own_odd` serves a system that brings no scratch. */
void split_hops(const struct schur_batch *batch, struct field *own_odd, struct schur_batch hops[2]);

/* Returns a batch for one hop without a solver. */
struct schur_batch single_hop(struct field *out, struct field *in, bool dagger);

/* Turns a system's residual and shift into the epilogue of an operator's last kernel. */
struct epilogue epilogue_of(const struct schur_system *system);
