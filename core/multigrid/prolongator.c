#include "core/multigrid/prolongator.h"

#include "kernels/device.h"

int prolongator_blocks(const struct prolongator *p) {
  return (int)extents_volume(p->coarse->geometry.local);
}

struct aggregates prolongator_aggregates(const struct prolongator *p, int parity) {
  const struct field *basis = &p->basis[parity];
  const int block_sites = (int)(lattice_volume(basis->lattice) / lattice_volume(p->coarse));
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

/* A gathered field has this many sites for each rank. Whole tiles can be moved as plain bytes. */
static int sites_per_member(const struct field *fine) {
  return (int)whole_tiles((size_t)fine->lattice->geometry.half_volume);
}

static size_t words_for(const struct field *fine, size_t values) {
  const struct view view = field_read(fine);
  return values * (size_t)(view.parts * view.chunks) * CHUNK_BYTES / sizeof(int64_t);
}

static size_t words_per_member(const struct field *fine) {
  return words_for(fine, (size_t)sites_per_member(fine) * (size_t)fine->multiplicity);
}

static void init_gather(struct prolongator *p, struct arena *arena) {
  const bool cut = extents_volume(p->coarse->copies) > 1;
  const size_t words = cut ? words_per_member(p->basis) : 0;
  gather_init(&p->gather, arena, p->coarse->grid, p->coarse->copies, words);
  struct buffer *buffers[] = {&p->gathered, &p->gathered_basis[EVEN], &p->gathered_basis[ODD]};
  for (int i = 0; i < 3; i++)
    arena_reserve(arena, buffers[i], MEMORY_DEVICE, p->gather.members * words * sizeof(int64_t));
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
  init_gather(p, arena);
}

static void gather_field(struct prolongator *p, const struct buffer *into,
                         const struct field *fine) {
  const size_t values = (size_t)fine->lattice->geometry.half_volume * (size_t)fine->multiplicity;
  const size_t words = words_per_member(fine);
  device_copy((int64_t *)into->data + p->gather.own * words, field_read(fine).data,
              words_for(fine, whole_tiles(values)) * sizeof(int64_t));
  gather_words(&p->gather, into->data, words);
}

static struct view view_in(const struct buffer *buffer, const struct field *like) {
  struct view view = field_read(like);
  view.data = buffer->data;
  return view;
}

struct view prolongator_whole_blocks(struct prolongator *p, const struct field *fine) {
  if (p->gather.members == 1)
    return field_read(fine);
  gather_field(p, &p->gathered, fine);
  return view_in(&p->gathered, fine);
}

struct view prolongator_whole_basis(struct prolongator *p, int parity) {
  const struct field *basis = &p->basis[parity];
  if (p->gather.members == 1)
    return field_read(basis);
  if (p->gathered_version[parity] != basis->version)
    gather_field(p, &p->gathered_basis[parity], basis);
  p->gathered_version[parity] = basis->version;
  return view_in(&p->gathered_basis[parity], basis);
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

static void restrict_onto(struct prolongator *p, struct halves coarse, struct halves fine,
                          int first, int count) {
  for (int parity = EVEN; parity <= ODD; parity++) {
    if (!fine.on[parity])
      continue;
    const struct view basis = prolongator_whole_basis(p, parity);
    const struct view whole = prolongator_whole_blocks(p, fine.on[parity]);
    struct launch launch = over_field(fine.on[parity]);
    launch.items = prolongator_blocks(p) * count;
    launch.team_size = RESTRICTION_TEAM;
    LAUNCH(restriction, launch, prolongator_aggregates(p, parity), whole,
           {view_of(coarse.on[EVEN], true), view_of(coarse.on[ODD], true)}, basis, .first = first,
           .count = count, .add = parity == ODD && fine.on[EVEN]);
  }
}

void prolong(const struct prolongator *p, struct halves fine, struct halves coarse) {
  prolong_from(p, fine, coarse, p->vectors, false);
}

void restrict_to(struct prolongator *p, struct halves coarse, struct halves fine) {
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

static void fill_tables(const struct prolongator *p, int parity) {
  for (int member = 0; member < p->gather.members; member++) {
    const struct geometry fine =
        lattice_geometry_of(p->basis->lattice, gather_rank(&p->gather, member));
    struct aggregates tables = prolongator_aggregates(p, parity);
    if (member != p->gather.own)
      tables.of_site = NULL;
    const struct launch launch = {&fine, PRECISION_32, .items = fine.parity_sites[parity]};
    LAUNCH(aggregate_tables, launch, tables, p->coarse->geometry,
           member * sites_per_member(p->basis));
  }
}

void prolongator_set(struct prolongator *p, int vector, struct field fine[2],
                     struct field coarse[2]) {
  for (int parity = EVEN; parity <= ODD && vector == 0; parity++)
    fill_tables(p, parity);
  /* The second pass takes out what rounding left of a vector that was nearly dependent. */
  for (int pass = 0; pass < 2 && vector > 0; pass++) {
    restrict_onto(p, both_halves(coarse), both_halves(fine), 0, vector);
    prolong_from(p, both_halves(fine), both_halves(coarse), vector, true);
  }
  store(p, vector, fine, (struct halves){0});
  restrict_onto(p, both_halves(coarse), both_halves(fine), vector, 1);
  store(p, vector, fine, both_halves(coarse));
}
