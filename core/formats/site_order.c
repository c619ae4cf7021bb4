#include "core/formats/site_order.h"

enum { Z_AXIS = 2 };

/* From the fastest to the slowest. */
static const int AXES[][4] = {[ORDER_X_FASTEST] = {0, 1, 2, 3}, [ORDER_ODD_SITES] = {2, 1, 0, 3}};

static int lesser(int a, int b) {
  return a < b ? a : b;
}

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
    records.extent[0] =
        lesser((records.origin[0] % 2 + records.extent[0] + 1) / 2, records.period[0]);
    records.origin[0] /= 2;
  }
  return records;
}

int order_slot(enum site_order order, const struct box *records, const struct box *sites,
               struct point site, int part, int parts) {
  if (order == ORDER_ODD_SITES) {
    const bool backward = point_parity(site) == 0;
    if (backward)
      site = box_step_forward(sites, site, part);
    site = (struct point){{site.x[Z_AXIS] / 2, site.x[1], site.x[0], site.x[3]}};
    part = 2 * ((part + 1) % 4) + backward;
    parts *= 2;
  }
  const int record = box_index(records, site);
  return record < 0 ? -1 : record * parts + part;
}

/* A compromise: long along the file's fast axes for long runs, and compact for thin margins.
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
    piece->extent[mu] = left > 0 ? lesser(left, first.extent[mu]) : first.extent[mu];
    if (left > 0)
      return true;
    piece->origin[mu] = region->origin[mu];
  }
  return false;
}
