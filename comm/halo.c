#include "comm/halo.h"

#include "comm/comm.h"
#include "comm/grid.h"
#include "kernels/device.h"
#include "kernels/launch.h"

#include <sys/param.h>

enum { SLABS = 4 };

/* Holds a site of any field, even one of a coarse matrix. */
enum { LEAST_MESSAGE_BYTES = 1 << 15 };

/* Slab `which` of a route. A border's slabs span the borders of earlier axes, which have arrived
 * by then: so corners travel on in two to four hops. */
static struct box slab(const struct geometry *g, enum halo_pattern pattern, int axis, int which) {
  struct box box;
  for (int mu = 0; mu < 4; mu++) {
    const int margin = pattern == HALO_BORDER && mu < axis ? g->border[mu] : 0;
    box.origin[mu] = -margin;
    box.extent[mu] = g->local[mu] + 2 * margin;
    box.period[mu] = INT32_MAX; /* in local coordinates, which do not wrap */
  }
  const int depth = pattern == HALO_BORDER ? BORDER_DEPTH : 1;
  const int starts[SLABS] = {0, g->local[axis] - depth, -depth, g->local[axis]};
  box.origin[axis] = starts[which];
  box.extent[axis] = depth;
  return box;
}

static void list_route(struct halo *halo, enum halo_pattern pattern, int axis) {
  const struct geometry *g = halo->geometry;
  struct halo_route *route = &halo->routes[pattern][axis];
  int *sites = halo->outgoing.data;
  for (int which = 0; which < SLABS; which++, sites += route->count) {
    const struct box box = slab(g, pattern, axis, which);
    for (int index = 0; index < box_sites(&box); index++) {
      const struct point p = box_point(&box, index);
      const struct site s = site_from(g, p.x[0], p.x[1], p.x[2], p.x[3]);
      /* The last site of an odd face has no partner, and may fill a place that nobody reads. */
      if (pattern == HALO_BORDER)
        sites[index] = bordered_index(g, s);
      else if (s.parity == (int)pattern || index % 2 == 0)
        sites[index / 2] = spinor_index(g, s, axis);
    }
  }
  device_upload(route->sites.data, halo->outgoing.data, route->sites.bytes);
  route->listed = true;
}

void halo_init(struct halo *halo, struct arena *arena, const struct geometry *geometry,
               const int grid[4], size_t site_bytes) {
  *halo = (struct halo){.geometry = geometry};
  size_t largest = 0;
  for (int axis = 0; axis < 4; axis++) {
    if (!geometry->border[axis])
      continue;
    halo->lower_rank[axis] = grid_neighbour(grid, comm_rank(), axis, -1);
    halo->upper_rank[axis] = grid_neighbour(grid, comm_rank(), axis, 1);
    for (enum halo_pattern pattern = 0; pattern < HALO_PATTERNS; pattern++) {
      struct halo_route *route = &halo->routes[pattern][axis];
      const struct box first = slab(geometry, pattern, axis, 0);
      route->count = pattern == HALO_BORDER ? box_sites(&first) : geometry->face_sites[axis];
      const size_t count = (size_t)route->count;
      arena_reserve(arena, &route->sites, MEMORY_DEVICE, SLABS * count * sizeof(int));
      largest = MAX(largest, MAX(count * site_bytes, LEAST_MESSAGE_BYTES));
    }
  }
  arena_reserve(arena, &halo->packed, MEMORY_DEVICE, 2 * largest);
  arena_reserve(arena, &halo->outgoing, MEMORY_STAGING, halo->packed.bytes);
  arena_reserve(arena, &halo->incoming, MEMORY_STAGING, halo->packed.bytes);
}

/* Sites `first` to `first` + `count` - 1 of each slab. */
static void exchange_sites(struct halo *halo, const struct halo_route *route, int axis,
                           struct view field, int ls, int first, int count) {
  const int *down = (const int *)route->sites.data + first, *up = down + route->count;
  const int *below = up + route->count, *above = below + route->count;
  struct halo_copy_args copy = {field, {field, field}, {down, up}, ls, false};
  copy.message[0].sites = copy.message[1].sites = count * ls;
  const size_t bytes = view_bytes(copy.message[0]);
  copy.message[0].data = halo->packed.data;
  copy.message[1].data = (char *)halo->packed.data + bytes;
  const struct launch launch = {.geometry = halo->geometry, .items = 2 * count * ls};

  kernel_halo_copy(launch, &copy);
  char *outgoing = halo->outgoing.data, *incoming = halo->incoming.data;
  device_download(outgoing, halo->packed.data, 2 * bytes);
  comm_swap(&(struct comm_swap){halo->lower_rank[axis], halo->upper_rank[axis], outgoing,
                                outgoing + bytes, incoming, incoming + bytes, bytes});
  device_upload(halo->packed.data, incoming, 2 * bytes);
  copy.sites[0] = below;
  copy.sites[1] = above;
  copy.into_field = true;
  kernel_halo_copy(launch, &copy);
}

void halo_exchange(struct halo *halo, enum halo_pattern pattern, struct view field, int ls) {
  const size_t site_bytes = view_bytes((struct view){NULL, ls, field.parts, field.chunks});
  const int room = (int)(halo->packed.bytes / (2 * site_bytes));
  for (int axis = 0; axis < 4; axis++) {
    const struct halo_route *route = &halo->routes[pattern][axis];
    if (route->count == 0)
      continue;
    if (!route->listed)
      list_route(halo, pattern, axis);
    for (int first = 0; first < route->count; first += room)
      exchange_sites(halo, route, axis, field, ls, first,
                     room < route->count - first ? room : route->count - first);
  }
}
