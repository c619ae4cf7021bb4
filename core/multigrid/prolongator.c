#include "core/multigrid/prolongator.h"

int prolongator_blocks(const struct prolongator *p) {
  return (int)extents_volume(p->coarse->geometry.local);
}

struct aggregates prolongator_aggregates(const struct prolongator *p, int parity) {
  const struct field *basis = &p->basis[parity];
  const int block_sites =
      (int)extents_volume(basis->lattice->geometry.local) / prolongator_blocks(p);
  return (struct aggregates){.of_site = p->of_site[parity].data,
                             .of_block = p->of_block[parity].data,
                             .slots = (block_sites + 1) / 2,
                             .even_blocks = p->coarse->geometry.parity_sites[EVEN],
                             .parity = parity,
                             .layout = basis->kind == FIELD_SPINOR   ? LAYOUT_SPINOR
                                       : basis->kind == FIELD_COARSE ? LAYOUT_COARSE
                                                                     : LAYOUT_COLOUR,
                             .colours = basis->multiplicity / p->vectors,
                             .vectors = p->vectors};
}

void prolongator_init(struct prolongator *p, struct arena *arena, const struct field *like,
                      struct lattice *coarse, int vectors) {
  *p = (struct prolongator){coarse, .vectors = vectors};
  for (int parity = EVEN; parity <= ODD; parity++) {
    field_init_like(&p->basis[parity], arena, like, parity, like->multiplicity * vectors);
    const size_t slots = (size_t)prolongator_aggregates(p, parity).slots * prolongator_blocks(p);
    arena_reserve(arena, &p->of_block[parity], MEMORY_DEVICE, slots * sizeof(struct membership));
    arena_reserve(arena, &p->of_site[parity], MEMORY_DEVICE,
                  like->lattice->geometry.half_volume * sizeof(struct membership));
  }
}

static struct view view_of(struct field *field, bool written) {
  return !field ? (struct view){0} : written ? field_write(field) : field_read(field);
}

/* Uses only the first `count` vectors. With `remainder`, the result is subtracted from `fine`. */
static void prolong_from(const struct prolongator *p, struct halves fine, struct halves coarse,
                         int count, bool remainder) {
  for (int parity = EVEN; parity <= ODD; parity++) {
    if (!fine.on[parity])
      continue;
    struct launch launch = over_field(fine.on[parity]);
    launch.team_size = PROLONGATION_TEAM;
    LAUNCH(prolongation, launch, prolongator_aggregates(p, parity), field_write(fine.on[parity]),
           {view_of(coarse.on[EVEN], false), view_of(coarse.on[ODD], false)},
           field_read(&p->basis[parity]), .count = count, .remainder = remainder);
  }
}

static void restrict_onto(const struct prolongator *p, struct halves coarse, struct halves fine,
                          int first, int count) {
  for (int parity = EVEN; parity <= ODD; parity++) {
    if (!fine.on[parity])
      continue;
    struct launch launch = over_field(fine.on[parity]);
    launch.items = prolongator_blocks(p) * count;
    launch.team_size = RESTRICTION_TEAM;
    LAUNCH(restriction, launch, prolongator_aggregates(p, parity), field_read(fine.on[parity]),
           {view_of(coarse.on[EVEN], true), view_of(coarse.on[ODD], true)},
           field_read(&p->basis[parity]), .first = first, .count = count,
           .add = parity == ODD && fine.on[EVEN]);
  }
}

void prolong(const struct prolongator *p, struct halves fine, struct halves coarse) {
  prolong_from(p, fine, coarse, p->vectors, false);
}

void restrict_to(const struct prolongator *p, struct halves coarse, struct halves fine) {
  restrict_onto(p, coarse, fine, 0, p->vectors);
}

static void store(struct prolongator *p, int vector, const struct field fine[2],
                  struct halves norms) {
  for (int parity = EVEN; parity <= ODD; parity++) {
    const struct basis_store_args args = {
        prolongator_aggregates(p, parity),
        field_read(&fine[parity]),
        {view_of(norms.on[EVEN], false), view_of(norms.on[ODD], false)},
        field_write(&p->basis[parity]),
        vector};
    kernel_basis_store(over_field(&fine[parity]), &args);
  }
}

void prolongator_set(struct prolongator *p, int vector, struct field fine[2],
                     struct field coarse[2]) {
  for (int parity = EVEN; parity <= ODD && vector == 0; parity++) {
    struct launch launch = over_field(&p->basis[parity]);
    launch.items /= p->basis[parity].multiplicity;
    LAUNCH(aggregate_tables, launch, prolongator_aggregates(p, parity), p->coarse->geometry);
  }
  /* The second pass takes out what rounding left of a vector that was nearly dependent. */
  for (int pass = 0; pass < 2 && vector > 0; pass++) {
    restrict_onto(p, both_halves(coarse), both_halves(fine), 0, vector);
    prolong_from(p, both_halves(fine), both_halves(coarse), vector, true);
  }
  store(p, vector, fine, (struct halves){0});
  restrict_onto(p, both_halves(coarse), both_halves(fine), vector, 1);
  store(p, vector, fine, both_halves(coarse));
}
