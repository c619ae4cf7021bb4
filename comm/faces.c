#include "comm/faces.h"

#include "kernels/device.h"

#include <sys/param.h>

/* A second region costs a GPU about this long at every hop, in further launches and a colder cache.
 * With fewer values than these, its kernels are too short to hide that much. */
static const double SECONDS_OF_A_REGION = 20e-6;
enum { LEAST_OVERLAPPED_VALUES = 1 << 17 };

/* A message is a multiple of 16 bytes. */
enum { VALUES_TOGETHER = 4 };

static bool overlap_pays(const struct geometry *g, struct face_shape shape) {
  const double bytes = (double)(g->spinor_sites - g->half_volume) * shape.depth *
                       shape.multiplicity * shape.bytes[PRECISION_16];
  return device_info()->backend == BACKEND_CPU ||
         ((int64_t)g->half_volume * shape.multiplicity >= LEAST_OVERLAPPED_VALUES &&
          bytes > SECONDS_OF_A_REGION * transport_rate());
}

/* Each region's faces should take as long, beside the other region's kernel, as the other's do. */
static int outer_slices(const struct geometry *g, struct face_shape shape) {
  const int all = g->local[TIME_AXIS];
  if (!overlap_pays(g, shape))
    return all;
  const int64_t in_time = g->face_sites[TIME_AXIS],
                in_space = (g->spinor_sites - g->half_volume) / 2 - in_time;
  const int balanced = (int)((all + 1) * in_space / (in_time + 2 * in_space));
  return MIN(MAX(balanced, in_time ? 2 * shape.depth : 1), all);
}

/* Lays out the messages of a region in `region`, and returns them. */
static struct comm_swaps lay_out(const struct faces *faces, int which, enum precision precision,
                                 struct region *region) {
  const struct geometry *g = faces->halo->geometry;
  const struct slices slices = faces->slices[which];
  const struct face_shape *shape = &faces->shape;
  struct comm_swaps swaps = {0};
  for (int mu = 0, start = 0; mu < 4; mu++) {
    struct face_layout *face = &region->faces[mu];
    const int in_slice = g->face_sites[mu] / g->local[TIME_AXIS];
    if (mu != TIME_AXIS)
      *face = (struct face_layout){slices.first * in_slice, .sites = slices.count * in_slice};
    else if (which == faces->region_count - 1)
      face->sites = g->face_sites[mu];
    if (face->sites == 0)
      continue;
    face->values = roundup(shape->depth * face->sites * shape->multiplicity, VALUES_TOGETHER);
    face->start = start;
    start += 2 * face->values * region->systems;
    swaps.axes[swaps.count++] =
        halo_swap(faces->halo, mu,
                  (size_t)face->values * (size_t)(region->systems * shape->bytes[precision]));
  }
  return swaps;
}

void faces_init(struct faces *faces, struct arena *arena, const struct halo *halo,
                struct face_shape shape, int systems) {
  const struct geometry *g = halo->geometry;
  *faces = (struct faces){halo, .shape = shape};
  if (!is_split(g))
    return;
  const int all = g->local[TIME_AXIS], outer = outer_slices(g, shape);
  const int first_inner = (outer + 1) / 2;
  if (outer < all)
    faces->slices[faces->region_count++] = (struct slices){first_inner, all - outer};
  faces->slices[faces->region_count++] =
      (struct slices){outer < all ? (first_inner + all - outer) % all : 0, outer};
  for (int which = 0; which < faces->region_count; which++) {
    const struct comm_swaps swaps =
        lay_out(faces, which, PRECISION_64, &(struct region){.systems = systems});
    transport_init(&faces->transports[which], arena, swaps_bytes(&swaps));
    faces->transports[which].channel = faces->region_count > 1 ? which : IN_LINE;
  }
}

static struct region region_of(const struct region_launches *launches, int which,
                               struct comm_swaps *swaps) {
  const struct face_traffic *traffic = &launches->traffic;
  const struct faces *faces = traffic->faces;
  const struct launch *whole = &launches->whole;
  struct region region = {.parity = traffic->parity,
                          .dagger = traffic->dagger,
                          .first_item = whole->items / whole->geometry->local[TIME_AXIS] *
                                        faces->slices[which].first,
                          .all_items = whole->items,
                          .systems = whole->batch ? whole->batch->count : 1,
                          .multiplicity = faces->shape.multiplicity,
                          .by_multiplicity = divisor_of(faces->shape.multiplicity)};
  *swaps = lay_out(faces, which, whole->precision, &region);
  region.incoming = traffic->reads ? faces->transports[which].incoming.data : NULL;
  region.outgoing = traffic->sends ? faces->transports[which].outgoing.data : NULL;
  return region;
}

bool region_launches_next(struct region_launches *launches) {
  const struct face_traffic *traffic = &launches->traffic;
  struct faces *faces = traffic->faces;
  const int which = launches->count++;
  if (!faces || faces->region_count == 0 || !(traffic->reads || traffic->sends)) {
    launches->launch = launches->whole;
    return which == 0;
  }
  if (which > 0 && traffic->sends)
    transport_send(&faces->transports[which - 1], &launches->swaps);
  if (which == faces->region_count)
    return false;
  transport_receive(&faces->transports[which]); /* which also frees the room for new faces */
  launches->launch = launches->whole;
  launches->launch.region = region_of(launches, which, &launches->swaps);
  launches->launch.items =
      launches->whole.items / faces->halo->geometry->local[TIME_AXIS] * faces->slices[which].count;
  return true;
}
