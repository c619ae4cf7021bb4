#include "comm/halo.h"

#include "comm/grid.h"
#include "kernels/device.h"
#include "kernels/site/transfer.h"

#include <sys/param.h>

enum { SLABS = 4 };

/* A message of this size holds one site of any field, even of a coarse matrix. */
enum { LEAST_MESSAGE_BYTES = 1 << 15 };

/* Returns slab `which` of a route. A border's slabs span the borders of earlier axes, which have
 * arrived by then, so corners are forwarded in two to four steps. */
static struct box slab(const struct geometry *g, enum halo_pattern pattern, int axis, int which) {
  struct box box;
  for (int mu = 0; mu < 4; mu++) {
    const int margin = pattern == HALO_BORDER && mu < axis ? g->border[mu] : 0;
    box.origin[mu] = -margin;
    box.extent[mu] = g->local[mu] + 2 * margin;
    box.period[mu] = INT32_MAX; /* in local coordinates, which do not wrap */
  }
  const int depth = pattern == HALO_BORDER ? BORDER_DEPTH : 1;
  const int starts[SLABS] = {0, g->local[axis] - depth, g->local[axis], -depth};
  box.origin[axis] = starts[which];
  box.extent[axis] = depth;
  return box;
}

/* A route's sites are listed when it is first used. */
static const struct halo_route *route_of(struct halo *halo, enum halo_pattern pattern, int axis) {
  const struct geometry *g = halo->geometry;
  struct halo_route *route = &halo->routes[pattern][axis];
  if (route->listed || route->count == 0)
    return route;
  int *sites = halo->transport.host_outgoing.data;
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
  device_upload(route->sites.data, halo->transport.host_outgoing.data, route->sites.bytes);
  route->listed = true;
  return route;
}

void halo_init(struct halo *halo, struct arena *arena, const struct geometry *geometry,
               const int grid[4], size_t site_bytes) {
  *halo = (struct halo){.geometry = geometry};
  size_t largest = 0;
  for (int axis = 0; axis < 4; axis++) {
    if (!geometry->border[axis])
      continue;
    /* Adjacent ranks may hold the same sites of a coarse lattice. */
    const int step = grid[axis] * geometry->local[axis] / geometry->global[axis];
    halo->lower_rank[axis] = grid_neighbour(grid, comm_rank(), axis, -step);
    halo->upper_rank[axis] = grid_neighbour(grid, comm_rank(), axis, step);
    for (enum halo_pattern pattern = 0; pattern < HALO_PATTERNS; pattern++) {
      struct halo_route *route = &halo->routes[pattern][axis];
      const struct box first = slab(geometry, pattern, axis, 0);
      route->count = pattern == HALO_BORDER ? box_sites(&first) : geometry->face_sites[axis];
      const size_t count = (size_t)route->count;
      arena_reserve(arena, &route->sites, MEMORY_DEVICE, SLABS * count * sizeof(int));
      largest = MAX(largest, MAX(count * site_bytes, LEAST_MESSAGE_BYTES));
    }
  }
  transport_init(&halo->transport, arena, 2 * largest);
}

struct comm_swap halo_swap(const struct halo *halo, int axis, size_t bytes) {
  return (struct comm_swap){halo->lower_rank[axis], halo->upper_rank[axis], bytes};
}

/* A portion is the sites `first` to `first` + `count` - 1 of each slab of a route. */
struct portion {
  const struct halo_route *route;
  int first, count;
};

struct halo_batch {
  struct view field;
  int multiplicity;
  struct comm_swaps swaps;
  struct portion portions[4];
  size_t bytes;
};

static void copy_portions(struct halo *halo, const struct halo_batch *batch, bool into_field) {
  char *place = into_field ? halo->transport.incoming.data : halo->transport.outgoing.data;
  for (int i = 0; i < batch->swaps.count; i++) {
    const struct portion *portion = &batch->portions[i];
    struct halo_copy_args copy = {batch->field, .values = portion->count * batch->multiplicity,
                                  .multiplicity = batch->multiplicity, .into_field = into_field};
    for (int k = 0; k < 2; k++, place += batch->swaps.axes[i].bytes) {
      copy.message[k] = place;
      copy.sites[k] = (const int *)portion->route->sites.data +
                      (ptrdiff_t)(2 * into_field + k) * portion->route->count + portion->first;
    }
    kernel_halo_copy((struct launch){halo->geometry, .items = 2 * copy.values}, &copy);
  }
}

static void exchange_batch(struct halo *halo, struct halo_batch *batch) {
  if (batch->swaps.count == 0)
    return;
  copy_portions(halo, batch, false);
  transport_send(&halo->transport, &batch->swaps);
  transport_receive(&halo->transport);
  copy_portions(halo, batch, true);
  batch->swaps.count = 0;
  batch->bytes = 0;
}

/* Faces travel together as far as there is room. A border must wait for that of the axis before. */
void halo_exchange(struct halo *halo, enum halo_pattern pattern, struct view field,
                   int multiplicity) {
  const size_t site_bytes =
      (size_t)multiplicity * (size_t)(field.parts * field.chunks * CHUNK_BYTES);
  const size_t room = halo->transport.outgoing.bytes;
  struct halo_batch batch = {field, .multiplicity = multiplicity};
  for (int axis = 0; axis < 4; axis++) {
    struct portion portion = {route_of(halo, pattern, axis), .first = 0};
    for (; portion.first < portion.route->count; portion.first += portion.count) {
      portion.count =
          (int)MIN(room / (2 * site_bytes), (size_t)(portion.route->count - portion.first));
      const size_t bytes = (size_t)portion.count * site_bytes;
      if (pattern == HALO_BORDER || batch.bytes + 2 * bytes > room)
        exchange_batch(halo, &batch);
      batch.portions[batch.swaps.count] = portion;
      batch.swaps.axes[batch.swaps.count++] = halo_swap(halo, axis, bytes);
      batch.bytes += 2 * bytes;
    }
  }
  exchange_batch(halo, &batch);
}
