#include "core/formats/site_order.h"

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

void order_slots(enum site_order order, const struct box *records, const struct box *sites,
                 struct point site, int parts, int slots[]) {
  if (order == ORDER_X_FASTEST) {
    const int record = box_index(records, site);
    for (int part = 0; part < parts; part++)
      slots[part] = record * parts + part;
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
