#include "core/multigrid/prolongator.h"

#include "core/multigrid/basis.h"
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

struct launch over_tiles(const struct prolongator *p) {
  const int across = tiles_across(prolongator_aggregates(p, EVEN).layout, p->vectors);
  struct launch launch = over_field(p->basis);
  launch.items = prolongator_blocks(p) * across * across;
  return launch;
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
  field_init_like(&p->spare, arena, like, EVEN, p->basis->multiplicity);
  const size_t entries = whole_tiles((size_t)prolongator_blocks(p) * vectors * vectors);
  arena_reserve(arena, &p->gram, MEMORY_DEVICE, entries * CHUNK_BYTES);
  arena_reserve(arena, &p->factor, MEMORY_DEVICE, entries * CHUNK_BYTES);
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

struct field *prolongator_lend_spare(struct prolongator *p, int parity) {
  p->rounded_version = 0;
  p->spare.parity = parity;
  return field_recast(&p->spare, PRECISION_32);
}

static struct view rounded_basis(struct prolongator *p) {
  if (p->rounded_version != p->basis->version) {
    struct field *rounded = field_recast(prolongator_lend_spare(p, EVEN), PRECISION_16);
    LAUNCH(basis_round, over_field(rounded), field_write(rounded), field_read(p->basis));
    p->rounded_version = p->basis->version;
  }
  return field_read(&p->spare);
}

/* A rounded basis is never gathered. The first level, which alone has one, has no cut blocks. */
static bool takes_rounded(const struct prolongator *p, enum precision basis) {
  return basis == PRECISION_16 && p->basis->kind == FIELD_SPINOR && p->gather.members == 1;
}

static void prolong_half(const struct prolongator *p, struct field *fine, struct halves coarse,
                         struct view basis, enum precision precision) {
  struct launch launch = over_field(fine);
  launch.precision = precision;
  launch.team_size = PROLONGATION_TEAM;
  LAUNCH(prolongation, launch, prolongator_aggregates(p, fine->parity), field_write(fine),
         {view_of(coarse.on[EVEN], false), view_of(coarse.on[ODD], false)}, basis);
}

static void restrict_half(struct prolongator *p, struct halves coarse, const struct field *fine,
                          struct view basis, enum precision precision, bool add) {
  const struct view whole = prolongator_whole_blocks(p, fine);
  struct launch launch = over_field(fine);
  launch.precision = precision;
  launch.items = prolongator_blocks(p) * p->vectors;
  launch.team_size = RESTRICTION_TEAM;
  LAUNCH(restriction, launch, prolongator_aggregates(p, fine->parity), whole,
         {view_of(coarse.on[EVEN], true), view_of(coarse.on[ODD], true)}, basis, add);
}

void prolong(const struct prolongator *p, struct halves fine, struct halves coarse) {
  for (int parity = EVEN; parity <= ODD; parity++)
    if (fine.on[parity])
      prolong_half(p, fine.on[parity], coarse, field_read(&p->basis[parity]),
                   fine.on[parity]->precision);
}

void restrict_to(struct prolongator *p, struct halves coarse, struct halves fine) {
  for (int parity = EVEN; parity <= ODD; parity++)
    if (fine.on[parity])
      restrict_half(p, coarse, fine.on[parity], prolongator_whole_basis(p, parity),
                    fine.on[parity]->precision, parity == ODD && fine.on[EVEN]);
}

void prolong_even(struct prolongator *p, enum precision basis, struct field *fine,
                  struct field coarse[2]) {
  if (takes_rounded(p, basis))
    prolong_half(p, fine, both_halves(coarse), rounded_basis(p), PRECISION_16);
  else
    prolong(p, even_half(fine), both_halves(coarse));
}

void restrict_even(struct prolongator *p, enum precision basis, struct field coarse[2],
                   struct field *fine) {
  if (takes_rounded(p, basis))
    restrict_half(p, both_halves(coarse), fine, rounded_basis(p), PRECISION_16, false);
  else
    restrict_to(p, both_halves(coarse), even_half(fine));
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

void prolongator_store(struct prolongator *p, int first, const struct field fields[], int count) {
  for (int parity = EVEN; parity <= ODD && first == 0 && fields->parity == EVEN; parity++)
    fill_tables(p, parity);
  struct basis_store_args args = {field_write(&p->basis[fields->parity]), .first = first,
                                  .count = count, .vectors = p->vectors};
  for (int k = 0; k < count; k++)
    args.fields[k] = field_read(&fields[k]).data;
  struct launch launch = over_field(fields);
  launch.items *= count;
  kernel_basis_store(launch, &args);
}

void prolongator_set(struct prolongator *p, int vector, struct field fine[2]) {
  for (int parity = EVEN; parity <= ODD; parity++)
    prolongator_store(p, vector, &fine[parity], 1);
  if (vector + 1 == p->vectors)
    basis_orthonormalise(p, BASIS_EXACT, NULL);
}
