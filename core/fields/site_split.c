#include "core/fields/site_split.h"

#include "kernels/device.h"

void itinerary_init(struct itinerary *itinerary, struct arena *arena, const struct geometry *g) {
  const bool split = g->spinor_sites > g->half_volume;
  itinerary->listed = !split;
  for (int parity = EVEN; parity <= ODD; parity++)
    arena_reserve(arena, &itinerary->sites[parity], MEMORY_DEVICE,
                  split ? (size_t)g->half_volume * sizeof(int) : 0);
}

int inner_sites(const struct geometry *g) {
  int volume = 1;
  for (int mu = 0; mu < 4; mu++)
    volume *= g->border[mu] ? g->local[mu] - 2 : g->local[mu];
  return volume / 2;
}

static bool is_inner(const struct geometry *g, struct site s) {
  for (int mu = 0; mu < 4; mu++)
    if (is_outside(g, site_step(g, s, mu, 1), mu) || is_outside(g, site_step(g, s, mu, -1), mu))
      return false;
  return true;
}

/* In pieces, so that it needs no host memory that could be refused. */
static void list_sites(const struct geometry *g, int parity, bool inner, int *list) {
  enum { PIECE = 1 << 13 };
  int piece[PIECE];
  for (int index = 0, count = 0; index < g->half_volume; list += count) {
    for (count = 0; count < PIECE && index < g->half_volume; index++)
      if (is_inner(g, site_at(g, parity, index)) == inner)
        piece[count++] = index;
    device_upload(list, piece, (size_t)count * sizeof *piece);
  }
}

const int *itinerary_sites(struct itinerary *itinerary, const struct geometry *g, int parity) {
  for (int p = EVEN; p <= ODD && !itinerary->listed; p++) {
    int *list = itinerary->sites[p].data;
    list_sites(g, p, true, list);
    list_sites(g, p, false, list + inner_sites(g));
  }
  itinerary->listed = true;
  return itinerary->sites[parity].data;
}
