/* The faces of an operator's vectors travel while kernels work. A rank's time slices form an inner
 * region and an outer one, which has both edges in time. A kernel runs on one region and packs the
 * faces of its result; those travel while it runs on the other; and the next hop finds them there.
 * Where that would cost more than it hides, the outer region is the whole rank.
 *
 * Whole slices keep a GPU's loads contiguous, which a list of the sites at the edges would not. The
 * local extents must be even, and no smaller than the depth. Every function is collective. */
#pragma once

#include "comm/halo.h"
#include "kernels/work.h"

struct face_shape {
  int depth;                  /* how far the operator hops */
  int multiplicity;           /* values at a site */
  int bytes[PRECISION_COUNT]; /* of a value; a multiple of 4 that falls with the precision */
};

enum { MAX_REGIONS = 2 };

struct faces {
  const struct halo *halo;
  struct face_shape shape;
  int region_count; /* 0 if no axis is split */
  struct slices {
    int first, count;
  } slices[MAX_REGIONS];
  struct transport transports[MAX_REGIONS];
};

/* Reserves room for so many systems. */
void faces_init(struct faces *faces, struct arena *arena, const struct halo *halo,
                struct face_shape shape, int systems);

/* The traffic says what a kernel does with faces. */
struct face_traffic {
  struct faces *faces;
  bool reads;  /* those of its input, which the last kernel with these faces has sent */
  bool sends;  /* those of its result */
  int parity;  /* of that result */
  bool dagger; /* of the hop that will read it */
};

static const struct face_traffic NO_TRAFFIC = {0};

/* Begin with the first two members, and launch `launch` while region_launches_next() is true. */
struct region_launches {
  struct launch whole;
  struct face_traffic traffic;
  int count;
  struct launch launch;
  struct comm_swaps swaps; /* of that launch */
};

bool region_launches_next(struct region_launches *launches);

/* Runs kernel_NAME() region by region. `whole` is its launch on the whole rank. */
#define LAUNCH_BY_REGION(name, whole, face_traffic, arguments)                                     \
  for (struct region_launches each_ = {whole, .traffic = (face_traffic)};                          \
       region_launches_next(&each_);)                                                              \
  kernel_##name(each_.launch, arguments)
