#include "core/fields/site_split.h"

#include "kernels/device.h"

void site_split_init(struct site_split *site_split, struct arena *arena, const struct geometry *g) {
  const bool split = g->spinor_sites > g->half_volume;
  site_split->listed = !split;
  for (int parity = EVEN; parity <= ODD; parity++)
    arena_reserve(arena, &site_split->sites[parity], MEMORY_DEVICE,
                  split ? (size_t)g->half_volume * sizeof(int) : 0);
}

int interior_sites(const struct geometry *g) {
  int volume = 1;
  for (int mu = 0; mu < 4; mu++)
    volume *= g->border[mu] ? g->local[mu] - 2 : g->local[mu];
  return volume / 2;
}

static bool is_interior(const struct geometry *g, struct site s) {
  for (int mu = 0; mu < 4; mu++)
    if (is_outside(g, site_step(g, s, mu, 1), mu) || is_outside(g, site_step(g, s, mu, -1), mu))
      return false;
  return true;
}

/* Uploads the list in pieces, so that it needs no host allocation that could fail. */
static void list_sites(const struct geometry *g, int parity, bool interior, int *list) {
  enum { PIECE = 1 << 13 };
  int piece[PIECE];
  for (int index = 0, count = 0; index < g->half_volume; list += count) {
    for (count = 0; count < PIECE && index < g->half_volume; index++)
      if (is_interior(g, site_at(g, parity, index)) == interior)
        piece[count++] = index;
    device_upload(list, piece, (size_t)count * sizeof *piece);
  }
}

const int *site_split_sites(struct site_split *site_split, const struct geometry *g, int parity) {
  for (int p = EVEN; p <= ODD && !site_split->listed; p++) {
    int *list = site_split->sites[p].data;
    list_sites(g, p, true, list);
    list_sites(g, p, false, list + interior_sites(g));
  }
  site_split->listed = true;
  return site_split->sites[parity].data;
}
