/* A halo holds exact copies of the sites of neighbouring ranks. This module lists those sites, and
 * fills the halo of any field through a transport. */
#pragma once

#include "comm/transport.h"
#include "kernels/geometry.h"
#include "kernels/view.h"

/* A spinor has faces of its parity, one site deep. Links have a border, which includes corners. */
enum halo_pattern { HALO_EVEN_FACES = EVEN, HALO_ODD_FACES = ODD, HALO_BORDER, HALO_PATTERNS };

/* A route lists four slabs of `count` sites along one axis: those sent down, sent up, received from
 * above and received from below. */
struct halo_route {
  int count;
  struct buffer sites;
  bool listed;
};

struct halo {
  const struct geometry *geometry;
  int lower_rank[4], upper_rank[4];
  struct halo_route routes[HALO_PATTERNS][4];
  struct transport transport;
};

/* Fields with more than `site_bytes` a site may need several messages for each neighbour. */
void halo_init(struct halo *halo, struct arena *arena, const struct geometry *geometry,
               const int grid[4], size_t site_bytes);

/* Collective. Fills the halo of a field that has `multiplicity` values at each site. */
void halo_exchange(struct halo *halo, enum halo_pattern pattern, struct view field,
                   int multiplicity);

/* Returns the messages along one axis, for callers that pack their own: see faces.h. */
struct comm_swap halo_swap(const struct halo *halo, int axis, size_t bytes);
