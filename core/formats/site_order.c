#include "core/formats/site_order.h"

#include <sys/param.h>

/* These are the axes of the records, from the fastest to the slowest. */
static const int AXES[][4] = {[ORDER_X_FASTEST] = {0, 1, 2, 3},
                              [ORDER_ODD_SITES] = {2, 1, 0, 3},
                              [ORDER_DDALPHAAMG] = {0, 1, 2, 3},
                              [ORDER_HIREP] = {2, 1, 0, 3}};

int order_margin(enum site_order order) {
  return order == ORDER_ODD_SITES;
}

struct box order_records(enum site_order order, struct box sites) {
  struct box records;
  for (int i = 0; i < 4; i++) {
    records.origin[i] = sites.origin[AXES[order][i]];
    records.extent[i] = sites.extent[AXES[order][i]];
    records.period[i] = sites.period[AXES[order][i]];
  }
  if (order == ORDER_ODD_SITES) {
    records.period[0] /= 2;
    records.extent[0] = MIN((records.origin[0] % 2 + records.extent[0] + 1) / 2, records.period[0]);
    records.origin[0] /= 2;
  }
  return records;
}

void order_slots(enum site_order order, const struct box *records, const struct box *sites,
                 struct point site, int parts, int slots[]) {
  if (order != ORDER_ODD_SITES) {
    const int *axes = AXES[order];
    const int record = box_index(
        records, (struct point){{site.x[axes[0]], site.x[axes[1]], site.x[axes[2]], site.x[3]}});
    for (int part = 0; part < parts; part++)
      slots[part] = record * parts + (order == ORDER_DDALPHAAMG ? 3 - part
                                      : order == ORDER_HIREP    ? (part + 1) % 4
                                                                : part);
    return;
  }
  const bool backward = point_parity(site) == 0;
  EACH (mu, 4) {
    const struct point odd = backward ? box_step_forward(sites, site, mu) : site;
    const int record =
        box_index(records, (struct point){{odd.x[2] / 2, odd.x[1], odd.x[0], odd.x[3]}});
    slots[mu] = 8 * record + 2 * ((mu + 1) % 4) + backward;
  }
}

static int record_sites(enum site_order order) {
  return order == ORDER_ODD_SITES ? 2 : 1;
}

/* Returns the sites of the largest box of at most `count` consecutive records from `first` on. */
static struct box consecutive_records(const int lattice[4], enum site_order order, int64_t first,
                                      int count) {
  const struct box all = order_records(order, box_of_lattice(lattice));
  struct box sites = box_of_lattice(lattice);
  for (int i = 0; i < 4; i++) {
    const int origin = (int)(first % all.extent[i]);
    const int extent = count > 1 ? MIN(all.extent[i] - origin, count) : 1;
    first /= all.extent[i];
    count = extent == all.extent[i] ? count / extent : 0;
    const int scale = i == 0 ? record_sites(order) : 1;
    sites.origin[AXES[order][i]] = scale * origin;
    sites.extent[AXES[order][i]] = scale * extent;
  }
  return sites;
}

struct box piece_of_records(const int lattice[4], enum site_order order, int most_sites,
                            int64_t *next, int64_t end) {
  const int most = most_sites / record_sites(order);
  for (int count = end - *next < most ? (int)(end - *next) : most;; count /= 2) {
    const struct box piece = consecutive_records(lattice, order, *next, count);
    if (extents_volume(box_widened(piece, order_margin(order), 0).extent) > 2 * most_sites)
      continue;
    *next += box_sites(&piece) / record_sites(order);
    return piece;
  }
}

/* A piece should be long along the file's fast axes, for long runs, yet compact, for thin margins.
 * Cuts are even, so that none goes through a record. */
struct box piece_first(const struct box *region, enum site_order order) {
  struct box piece = *region;
  while (extents_volume(piece.extent) > PIECE_SITES) {
    int cut = 0, largest = 0;
    for (int i = 0; i < 4; i++) {
      const int mu = AXES[order][i], weight = piece.extent[mu] << i;
      if (piece.extent[mu] > 2 && weight >= largest) {
        cut = mu;
        largest = weight;
      }
    }
    piece.extent[cut] = (piece.extent[cut] + 3) / 4 * 2;
  }
  return piece;
}

bool piece_next(const struct box *region, enum site_order order, struct box *piece) {
  const struct box first = piece_first(region, order);
  for (int i = 0; i < 4; i++) {
    const int mu = AXES[order][i];
    piece->origin[mu] += piece->extent[mu];
    const int left = region->origin[mu] + region->extent[mu] - piece->origin[mu];
    piece->extent[mu] = left > 0 ? MIN(left, first.extent[mu]) : first.extent[mu];
    if (left > 0)
      return true;
    piece->origin[mu] = region->origin[mu];
  }
  return false;
}
