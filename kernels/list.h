/* Every kernel. A kernel NAME is a `struct NAME_args` and a function NAME_site() in site/; its line
 * here gives it a launcher on each back end and the wrapper kernel_NAME() of launch.h.
 *
 * The columns: name, sums, maxima, and the blocks that should fit on a GPU multiprocessor at once
 * in 64, 32 and 16 bits, which caps the registers of a thread. A 0 there leaves that precision out.
 */
#ifndef HMCD_KERNELS_LIST_H
#define HMCD_KERNELS_LIST_H

#include "kernels/site/aggregates.h"
#include "kernels/site/bicgstab.h"
#include "kernels/site/cg.h"
#include "kernels/site/clover.h"
#include "kernels/site/clover_force.h"
#include "kernels/site/coarse.h"
#include "kernels/site/faces.h"
#include "kernels/site/fifth.h"
#include "kernels/site/flow.h"
#include "kernels/site/galerkin.h"
#include "kernels/site/gcr.h"
#include "kernels/site/hop.h"
#include "kernels/site/hop_force.h"
#include "kernels/site/links.h"
#include "kernels/site/lists.h"
#include "kernels/site/loops.h"
#include "kernels/site/matrices.h"
#include "kernels/site/momentum.h"
#include "kernels/site/narrow.h"
#include "kernels/site/smoother.h"
#include "kernels/site/spinors.h"
#include "kernels/site/stout.h"
#include "kernels/site/transfer.h"

/* NAME_share() yields each member's spinor, before any calls NAME_site(). */
#define KERNELS_IN_TEAMS(KERNEL)                                                                   \
  KERNEL(fifth, 0, 0, 4, 8, 8)                                                                     \
  KERNEL(fifth_hop, 1, 0, 3, 4, 4)                                                                 \
  KERNEL(prolongation, 0, 0, 4, 6, 0)                                                              \
  KERNEL(restriction, 0, 0, 4, 6, 0)                                                               \
  KERNEL(coarse_apply, 0, 0, 4, 6, 0)                                                              \
  KERNEL(gcr_control, 0, 0, 1, 0, 0)

#define KERNELS_OF_ITEMS(KERNEL)                                                                   \
  KERNEL(hop, 0, 0, 2, 3, 4)                                                                       \
  KERNEL(hop_then_clover, 0, 0, 2, 3, 4)                                                           \
  KERNEL(hop_plus_clover, 3, 0, 2, 3, 4)                                                           \
  KERNEL(faces_pack, 0, 0, 4, 4, 4)                                                                \
  KERNEL(cg_direction, 1, 0, 2, 4, 4)                                                              \
  KERNEL(cg_collect, 0, 0, 2, 4, 4)                                                                \
  KERNEL(cg_resume, 1, 0, 2, 4, 4)                                                                 \
  KERNEL(cg_control, 0, 0, 1, 0, 0)                                                                \
  KERNEL(bicgstab_half_step, 0, 0, 0, 4, 4)                                                        \
  KERNEL(bicgstab_residual, 3, 0, 0, 4, 4)                                                         \
  KERNEL(bicgstab_direction, 0, 0, 0, 4, 4)                                                        \
  KERNEL(bicgstab_control, 0, 0, 1, 0, 0)                                                          \
  KERNEL(smoother_update, 0, 0, 0, 4, 4)                                                           \
  KERNEL(smoother_control, 0, 0, 1, 0, 0)                                                          \
  KERNEL(gcr_plain_update, 0, 0, 0, 12, 0)                                                         \
  KERNEL(narrow, 0, 0, 4, 4, 0)                                                                    \
  KERNEL(fixed_point, 0, 0, 0, 0, 4)                                                               \
  KERNEL(widen_add, 0, 0, 4, 4, 4)                                                                 \
  KERNEL(halo_copy, 0, 0, 4, 0, 0)                                                                 \
  KERNEL(box_copy, 0, 0, 4, 4, 0)                                                                  \
  KERNEL(spinor_noise, 0, 0, 4, 4, 0)                                                              \
  KERNEL(spinor_point, 0, 0, 4, 4, 0)                                                              \
  KERNEL(spinor_combine, 1, 0, 4, 4, 0)                                                            \
  KERNEL(spinor_product, 2, 0, 4, 4, 0)                                                            \
  KERNEL(spinor_twist, 0, 0, 4, 0, 0)                                                              \
  KERNEL(spinor_mask, 0, 0, 4, 0, 0)                                                               \
  KERNEL(coarse_noise, 0, 0, 4, 4, 0)                                                              \
  KERNEL(coarse_point, 0, 0, 4, 4, 0)                                                              \
  KERNEL(matrices_noise, 0, 0, 4, 4, 0)                                                            \
  KERNEL(list_caxpy, 0, 0, 3, 4, 0)                                                                \
  KERNEL(list_axpy_bzpcx, 0, 0, 4, 4, 0)                                                           \
  KERNEL(list_dot, 4, 0, 8, 8, 0)                                                                  \
  KERNEL(links_set, 0, 0, 4, 0, 0)                                                                 \
  KERNEL(link_update, 0, 0, 4, 0, 0)                                                               \
  KERNEL(apply_u, 0, 0, 4, 0, 0)                                                                   \
  KERNEL(links_distance, 0, 1, 4, 0, 0)                                                            \
  KERNEL(links_defect, 0, 2, 4, 0, 0)                                                              \
  KERNEL(links_hash, 4, 0, 4, 0, 0)                                                                \
  KERNEL(links_trace, 1, 0, 4, 0, 0)                                                               \
  KERNEL(momentum_noise, 0, 0, 4, 0, 0)                                                            \
  KERNEL(momentum_action, 1, 0, 6, 0, 0)                                                           \
  KERNEL(momentum_compare, 1, 1, 4, 0, 0)                                                          \
  KERNEL(momentum_find, 0, 1, 4, 0, 0)                                                             \
  KERNEL(momentum_expand, 0, 0, 4, 0, 0)                                                           \
  KERNEL(momentum_update, 1, 2, 8, 0, 0)                                                           \
  KERNEL(momentum_add, 1, 2, 8, 0, 0)                                                              \
  KERNEL(loop_sums, 3, 0, 3, 0, 0)                                                                 \
  KERNEL(rounded_traces, 2, 0, 2, 0, 0)                                                            \
  KERNEL(plaquette_force, 1, 2, 3, 0, 0)                                                           \
  KERNEL(rectangle_force, 1, 2, 2, 0, 0)                                                           \
  KERNEL(polyakov, 2, 0, 3, 0, 0)                                                                  \
  KERNEL(flow_sums, 2, 0, 2, 0, 0)                                                                 \
  KERNEL(stout_step, 0, 0, 3, 0, 0)                                                                \
  KERNEL(stout_weights, 0, 0, 3, 0, 0)                                                             \
  KERNEL(stout_force, 0, 0, 2, 0, 0)                                                               \
  KERNEL(field_strength, 0, 0, 3, 0, 0)                                                            \
  KERNEL(clover_build, 0, 0, 2, 0, 0)                                                              \
  KERNEL(clover_invert, 1, 1, 2, 0, 0)                                                             \
  KERNEL(clover_apply, 0, 0, 3, 4, 0)                                                              \
  KERNEL(sigma_trace, 0, 0, 2, 4, 0)                                                               \
  KERNEL(sigma_outer, 0, 0, 2, 0, 0)                                                               \
  KERNEL(clover_force, 1, 2, 2, 0, 0)                                                              \
  KERNEL(hop_force, 1, 2, 2, 0, 0)                                                                 \
  KERNEL(hop_outer, 0, 0, 2, 0, 0)                                                                 \
  KERNEL(fifth_spread, 0, 0, 4, 0, 0)                                                              \
  KERNEL(fifth_gather, 0, 0, 4, 0, 0)                                                              \
  KERNEL(aggregate_tables, 0, 0, 0, 4, 0)                                                          \
  KERNEL(basis_store, 0, 0, 0, 4, 0)                                                               \
  KERNEL(clover_piece, 0, 0, 0, 4, 0)                                                              \
  KERNEL(coarse_piece, 0, 0, 0, 6, 0)                                                              \
  KERNEL(galerkin_products, 0, 0, 0, 3, 0)                                                         \
  KERNEL(coarse_links, 0, 0, 0, 4, 0)                                                              \
  KERNEL(coarse_pivot, 0, 0, 0, 8, 0)

#define ALL_KERNELS(KERNEL) KERNELS_IN_TEAMS(KERNEL) KERNELS_OF_ITEMS(KERNEL)

#define KERNEL_ID(name, ...) KERNEL_##name,
enum kernel { ALL_KERNELS(KERNEL_ID) KERNEL_COUNT };

#endif
