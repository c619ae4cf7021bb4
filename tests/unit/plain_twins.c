/* This file is compiled once for each PRECISION, as if the processor had no vector unit. */
#include "plain_twins.h"
#include "kernels/unit.h"

/* The twins take the site functions without their launchers. */
#undef DEFINE_KERNELS
#define DEFINE_KERNELS(ROWS)
#undef DEFINE_HOP_KERNELS
#define DEFINE_HOP_KERNELS(ROWS)
#undef DEFINE_BATCH_KERNELS
#define DEFINE_BATCH_KERNELS(ROWS)
#include "../../kernels/site/hop.c" // NOLINT(bugprone-suspicious-include)

#ifdef PAIR_IN_A_REGISTER
#error "this would compare the tuned variant with itself"
#endif

void SUFFIXED(plain_operator)(const struct geometry *g, const struct hop_plus_clover_args *args) {
  for (int item = 0; item < g->half_volume; item++)
    hop_plus_clover_site(
        args, &(struct work){g, &(struct region){0}, .item = item, .split = is_split(g)});
}

#if PRECISION == 64
#include "../../kernels/site/flux.c" // NOLINT(bugprone-suspicious-include)

void plain_force(const struct geometry *g, const struct plaquette_force_args *args) {
  const struct plaquette_flux_args first = {args->flux, args->links};
  for (int item = 0; item < 2 * PLANES * g->bordered_half_volume; item++)
    plaquette_flux_site(&first, &(struct work){g, &(struct region){0}, .item = item});
  for (int item = 0; item < 8 * g->half_volume; item++)
    plaquette_force_site(args, &(struct work){g, &(struct region){0}, .item = item});
}
#endif

#if PRECISION == 32
#include "../../kernels/site/coarse.c" // NOLINT(bugprone-suspicious-include)

void plain_coarse_apply(const struct geometry *g, int items, const struct coarse_apply_args *args) {
  for (int item = 0; item < items; item++) {
    struct chunk shared[DIRECTIONS * SPINOR_CHUNKS];
    struct work w = {g, .item = item,
                     .team = {0, DIRECTIONS, {shared, DIRECTIONS, 1, SPINOR_CHUNKS}}};
    for (w.team.s = 0; w.team.s < DIRECTIONS; w.team.s++)
      real_spinor_store(coarse_apply_share(args, &w), w.team.shared, w.team.s);
    w.team.s = 0;
    coarse_apply_site(args, &w);
  }
}
#endif
