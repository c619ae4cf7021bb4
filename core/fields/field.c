#include "core/fields/field.h"

#include "kernels/device.h"
#include "kernels/site/narrow.h"
#include "kernels/site/staggered.h"
#include "kernels/site/staples.h"

enum extent { ON_PARITY_WITH_FACES, WITH_DEEP_FACES, ON_PARITY, ON_ALL_SITES, WITH_BORDER };

static const struct {
  enum extent extent;
  int parts, reals;
} SHAPES[] = {
    [FIELD_SPINOR] = {ON_PARITY_WITH_FACES, 1, SPINOR_REALS},
    [FIELD_BLOCKS] = {ON_PARITY, 1, 2 * BLOCK_REALS},
    [FIELD_COLOUR] = {WITH_DEEP_FACES, 1, COLOUR_REALS},
    [FIELD_SHORT_LEGS] = {ON_PARITY, 1, DIRECTIONS *SHORT_LEG_PAIRS *PAIR_REALS},
    [FIELD_LONG_LEGS] = {ON_PARITY, 1, DIRECTIONS *LONG_LEG_PAIRS *PAIR_REALS},
    [FIELD_COARSE] = {ON_PARITY_WITH_FACES, 1, PAIR_REALS},
    [FIELD_COARSE_MATRIX] = {ON_PARITY_WITH_FACES, 1, 2 * PAIR_REALS},
    [FIELD_COARSE_LINKS] = {ON_PARITY, 1, 2 * PAIR_REALS},
    [FIELD_MOMENTUM] = {ON_ALL_SITES, 4, ALGEBRA_REALS},
    [FIELD_MATRIX] = {WITH_BORDER, 4, MATRIX_REALS},
    [FIELD_TENSOR] = {WITH_BORDER, PLANES, MATRIX_REALS},
    [FIELD_SKEW_TENSOR] = {WITH_BORDER, PLANES, SKEW_REALS},
    [FIELD_STAPLES] = {WITH_BORDER, STAPLE_PARTS, MATRIX_REALS},
};

struct site_shape field_site_shape(enum field_kind kind) {
  return (struct site_shape){SHAPES[kind].parts, SHAPES[kind].reals};
}

/* Kernels count in an int. */
static const int64_t MAX_STORED_SITES = 1 << 30;

static int64_t stored_sites(const struct field *field) {
  const struct geometry *g = &field->lattice->geometry;
  const int sites[] = {[ON_PARITY_WITH_FACES] = g->spinor_sites,
                       [WITH_DEEP_FACES] =
                           g->half_volume + COLOUR_DEPTH * (g->spinor_sites - g->half_volume),
                       [ON_PARITY] = g->half_volume,
                       [ON_ALL_SITES] = 2 * g->half_volume,
                       [WITH_BORDER] = 2 * g->bordered_half_volume};
  return (int64_t)sites[SHAPES[field->kind].extent] * field->multiplicity;
}

static int chunks_of(const struct field *field) {
  const bool two_rows = field->precision == PRECISION_16 && field->kind == FIELD_MATRIX;
  const int reals = two_rows                      ? TWO_ROW_REALS
                    : field->kind == FIELD_COLOUR ? COLOUR_PAIRS * PAIR_REALS
                                                  : SHAPES[field->kind].reals;
  const int chunk_reals = 8 * CHUNK_BYTES / precision_bits(real_precision(field->precision));
  return (reals + chunk_reals - 1) / chunk_reals;
}

static size_t site_bytes(const struct field *field) {
  const size_t chunks = (size_t)field->parts * (size_t)chunks_of(field);
  if (field->precision != PRECISION_16)
    return chunks * CHUNK_BYTES;
  return chunks * FIXED_CHUNK_BYTES + (field->kind == FIELD_MATRIX ? 0 : sizeof(uint32_t));
}

struct view field_read(const struct field *field) {
  return (struct view){field->storage.data, (int)stored_sites(field), field->parts,
                       chunks_of(field)};
}

static size_t used_bytes(const struct field *field) {
  return whole_tiles((size_t)stored_sites(field)) * site_bytes(field);
}

static void reserve(struct field *field, struct arena *arena) {
  field->version = 1;
  if (stored_sites(field) > MAX_STORED_SITES)
    arena->obstacle = "a rank would hold over 2^30 five-dimensional sites of a parity, or sites "
                      "times vectors; use more ranks";
  arena_reserve(arena, &field->storage, MEMORY_DEVICE, used_bytes(field));
}

void field_init_on_parity(struct field *field, struct arena *arena, struct lattice *lattice,
                          enum field_kind kind, enum precision precision, int parity,
                          int multiplicity) {
  *field = (struct field){.lattice = lattice,
                          .kind = kind,
                          .precision = precision,
                          .parity = parity,
                          .multiplicity = multiplicity,
                          .parts = SHAPES[kind].parts};
  reserve(field, arena);
}

void field_init_like(struct field *field, struct arena *arena, const struct field *like, int parity,
                     int multiplicity) {
  field_init_on_parity(field, arena, like->lattice, like->kind, like->precision, parity,
                       multiplicity);
}

void field_init_coarse_matrix(struct field *field, struct arena *arena, struct lattice *lattice,
                              enum field_kind kind, int parity, int rows, int columns) {
  const bool links = kind == FIELD_COARSE_LINKS;
  *field = (struct field){.lattice = lattice,
                          .kind = kind,
                          .precision = links ? PRECISION_16 : PRECISION_32,
                          .parity = parity,
                          .rows = rows,
                          .parts = links ? 2 * columns : columns};
  reserve(field, arena);
}

void field_init(struct field *field, struct arena *arena, struct lattice *lattice,
                enum field_kind kind, enum precision precision) {
  field_init_on_parity(field, arena, lattice, kind, precision, EVEN, 1);
}

struct field *field_recast(struct field *field, enum precision precision) {
  field->version += field->precision != precision;
  field->precision = precision;
  return field;
}

struct launch over_field(const struct field *field) {
  struct launch launch = over_parity(field->lattice, field->precision);
  launch.items = launch.geometry->parity_sites[field->parity] * field->multiplicity;
  return launch;
}

struct view field_read_halo(struct field *field) {
  const struct view view = field_read(field);
  if (field->halo_version != field->version) {
    const enum halo_pattern faces = (enum halo_pattern)field->parity;
    halo_exchange(&field->lattice->halo, kind_has_parity(field->kind) ? faces : HALO_BORDER, view,
                  field->multiplicity);
    field->halo_version = field->version;
  }
  return view;
}

struct view field_lend_halo(struct field *field) {
  field->halo_version = 0;
  return field_read(field);
}

struct view field_write(struct field *field) {
  field->version++;
  return field_read(field);
}

void field_mark_su3(struct field *links) {
  links->su3_version = links->version;
}

bool field_is_su3(const struct field *field) {
  return field->su3_version == field->version;
}

struct su3_view field_read_su3(const struct field *links) {
  if (!field_is_su3(links))
    device_fail("a kernel was given matrices that are not known to be SU(3) links");
  const struct view v = field_read(links);
  return (struct su3_view){.data = v.data, .sites = v.sites, .parts = v.parts, .chunks = v.chunks};
}

struct su3_view field_read_su3_halo(struct field *links) {
  field_read_halo(links);
  return field_read_su3(links);
}

/* `to` has become `factor` times `from` on every stored site, which includes the halo. */
static void inherit(struct field *to, const struct field *from, double factor) {
  if (factor == 1 && field_is_su3(from))
    field_mark_su3(to);
  if (from->halo_version == from->version)
    to->halo_version = to->version;
}

void field_zero(struct field *field) {
  device_zero(field_write(field).data, used_bytes(field));
}

void field_copy(struct field *to, const struct field *from) {
  device_copy(field_write(to).data, from->storage.data, used_bytes(from));
  inherit(to, from, 1);
}

void field_narrow(struct field *to, const struct field *from, double factor) {
  const struct narrow_args args = {field_write(to), field_read(from), factor};
  const struct launch launch = {&to->lattice->geometry, to->precision, .items = args.out.sites};
  if (to->precision == PRECISION_16) {
    struct fixed_point_args fixed = {.narrow = args, .contents = FIXED_VALUES};
    if (to->kind == FIELD_BLOCKS) {
      fixed.contents = FIXED_BLOCKS;
    } else if (to->kind == FIELD_MATRIX) {
      fixed.contents = FIXED_LINKS;
      fixed.links = field_read_su3(from);
    }
    kernel_fixed_point(launch, &fixed);
  } else {
    kernel_narrow(launch, &args);
  }
  inherit(to, from, factor);
}

bool derived_is_current(const struct derived *derived, const struct field *links) {
  return derived->links_version == links->version;
}

struct view derived_write(struct derived *derived, const struct field *links) {
  derived->links_version = links->version;
  return field_write(&derived->field);
}

const struct field *derived_narrowed(struct derived *low, const struct field *high,
                                     const struct field *links) {
  if (!derived_is_current(low, links)) {
    field_narrow(&low->field, high, 1);
    low->links_version = links->version;
  }
  return &low->field;
}
