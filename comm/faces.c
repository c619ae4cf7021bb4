#include "comm/faces.h"

#include "kernels/box.h"
#include "kernels/device.h"

#include <sys/param.h>

int faces_site_count(const struct geometry *g, struct face_shape shape) {
  return shape.depth * (g->spinor_sites - g->half_volume);
}

static size_t site_bytes(struct face_shape shape, enum precision precision, int systems) {
  return (size_t)(shape.reals * systems * precision_bits(real_precision(precision)) / 8);
}

size_t faces_bytes(const struct geometry *g, struct face_shape shape, int systems) {
  return (size_t)faces_site_count(g, shape) * site_bytes(shape, PRECISION_64, systems);
}

void faces_init(struct faces *faces, struct arena *arena, const struct halo *halo,
                struct face_shape shape) {
  const size_t count = (size_t)faces_site_count(halo->geometry, shape);
  *faces = (struct faces){halo, shape, .listed = count == 0};
  for (int parity = EVEN; parity <= ODD; parity++) {
    arena_reserve(arena, &faces->sites[parity], MEMORY_DEVICE, count * sizeof(int));
    arena_reserve(arena, &faces->order[parity], MEMORY_DEVICE,
                  count ? (size_t)halo->geometry->half_volume * sizeof(int) : 0);
  }
}

struct comm_swaps faces_swaps(const struct faces *faces, enum precision precision, int systems) {
  struct comm_swaps swaps = {0};
  for (int mu = 0; mu < 4; mu++) {
    const int sites = faces->shape.depth * faces->halo->geometry->face_sites[mu];
    if (sites > 0)
      swaps.axes[swaps.count++] =
          halo_swap(faces->halo, mu, (size_t)sites * site_bytes(faces->shape, precision, systems));
  }
  return swaps;
}

int faces_interior_count(const struct faces *faces) {
  const struct geometry *g = faces->halo->geometry;
  int volume = 1;
  for (int mu = 0; mu < 4; mu++)
    volume *= g->border[mu] ? MAX(g->local[mu] - 2 * faces->shape.depth, 0) : g->local[mu];
  return volume / 2;
}

static bool is_interior(const struct faces *faces, struct site s) {
  const struct geometry *g = faces->halo->geometry;
  for (int mu = 0; mu < 4; mu++) {
    const int x = site_coordinate(s, mu);
    if (g->border[mu] && MIN(x, g->local[mu] - 1 - x) < faces->shape.depth)
      return false;
  }
  return true;
}

/* A list goes to the device in pieces, so that it needs no host allocation that could fail. */
struct upload {
  int *next;
  int count, piece[1 << 13];
};

static void flush(struct upload *upload) {
  device_upload(upload->next, upload->piece, (size_t)upload->count * sizeof(int));
  upload->next += upload->count;
  upload->count = 0;
}

static void append(struct upload *upload, int site) {
  if (upload->count == sizeof upload->piece / sizeof(int))
    flush(upload);
  upload->piece[upload->count++] = site;
}

static void list_order(struct faces *faces, int parity) {
  const struct geometry *g = faces->halo->geometry;
  struct upload upload = {.next = faces->order[parity].data};
  for (int interior = 1; interior >= 0; interior--)
    for (int index = 0; index < g->half_volume; index++)
      if (is_interior(faces, site_at(g, parity, index)) == interior)
        append(&upload, index);
  flush(&upload);
}

static void list_layer(struct upload *upload, const struct geometry *g, int parity, int mu, int x) {
  struct box layer = box_of_lattice(g->local);
  layer.origin[mu] = x;
  layer.extent[mu] = 1;
  for (int index = 0; index < box_sites(&layer); index++) {
    const struct point p = box_point(&layer, index);
    const struct site s = site_from(g, p.x[0], p.x[1], p.x[2], p.x[3]);
    if (s.parity == parity)
      append(upload, site_index(s));
  }
}

static void list_sites(struct faces *faces, int parity) {
  const struct geometry *g = faces->halo->geometry;
  struct upload upload = {.next = faces->sites[parity].data};
  for (int direction = 0; direction < DIRECTIONS; direction++) {
    const int mu = direction / 2;
    for (int layer = 0; layer < faces->shape.depth && g->border[mu]; layer++)
      list_layer(&upload, g, parity, mu, direction % 2 ? g->local[mu] - 1 - layer : layer);
  }
  flush(&upload);
}

/* The lists are made when they are first used. */
static const int *listed(struct faces *faces, const struct buffer *list) {
  for (int parity = EVEN; parity <= ODD && !faces->listed; parity++) {
    list_sites(faces, parity);
    list_order(faces, parity);
  }
  faces->listed = true;
  return list->data;
}

const int *faces_sites(struct faces *faces, int parity) {
  return listed(faces, &faces->sites[parity]);
}

const int *faces_order(struct faces *faces, int parity) {
  return listed(faces, &faces->order[parity]);
}
