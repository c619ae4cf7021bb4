#include "core/fields/field.h"

#include "kernels/device.h"
#include "kernels/launch.h"

enum extent { ON_PARITY_WITH_FACES, ON_PARITY, ON_ALL_SITES, WITH_BORDER };

static const struct {
  enum extent extent;
  int parts, reals;
} SHAPES[] = {
    [FIELD_SPINOR] = {ON_PARITY_WITH_FACES, 1, SPINOR_REALS},
    [FIELD_BLOCKS] = {ON_PARITY, 1, 2 * BLOCK_REALS},
    [FIELD_MOMENTUM] = {ON_ALL_SITES, 4, ALGEBRA_REALS},
    [FIELD_MATRIX] = {WITH_BORDER, 4, MATRIX_REALS},
    [FIELD_TENSOR] = {WITH_BORDER, PLANES, MATRIX_REALS},
};

static const int REAL_BYTES[] = {[PRECISION_64] = 8, [PRECISION_32] = 4};

struct site_shape field_site_shape(enum field_kind kind) {
  return (struct site_shape){SHAPES[kind].parts, SHAPES[kind].reals};
}

struct view field_read(const struct field *field) {
  const struct geometry *g = &field->lattice->geometry;
  const int sites[] = {[ON_PARITY_WITH_FACES] = g->spinor_sites,
                       [ON_PARITY] = g->half_volume,
                       [ON_ALL_SITES] = 2 * g->half_volume,
                       [WITH_BORDER] = 2 * g->bordered_half_volume};
  const int part_bytes = SHAPES[field->kind].reals * REAL_BYTES[field->precision];
  return (struct view){.data = field->storage.data,
                       .sites = sites[SHAPES[field->kind].extent],
                       .parts = SHAPES[field->kind].parts,
                       .chunks = (part_bytes + CHUNK_BYTES - 1) / CHUNK_BYTES};
}

void field_init_on_parity(struct field *field, struct arena *arena, struct lattice *lattice,
                          enum field_kind kind, enum precision precision, int parity) {
  *field = (struct field){
      .lattice = lattice, .kind = kind, .precision = precision, .parity = parity, .version = 1};
  arena_reserve(arena, &field->storage, MEMORY_DEVICE, view_bytes(field_read(field)));
}

void field_init(struct field *field, struct arena *arena, struct lattice *lattice,
                enum field_kind kind, enum precision precision) {
  field_init_on_parity(field, arena, lattice, kind, precision, EVEN);
}

struct launch over_field(const struct field *field) {
  return over_parity(field->lattice, field->precision);
}

struct view field_read_halo(struct field *field) {
  const struct view view = field_read(field);
  if (field->halo_version != field->version) {
    const enum halo_pattern faces = (enum halo_pattern)field->parity;
    halo_exchange(&field->lattice->halo, field->kind == FIELD_SPINOR ? faces : HALO_BORDER, view);
    field->halo_version = field->version;
  }
  return view;
}

struct view field_write(struct field *field) {
  field->version++;
  return field_read(field);
}

/* For a copy of every stored site, which has carried a current halo along. */
static void inherit_halo(struct field *to, const struct field *from) {
  if (from->halo_version == from->version)
    to->halo_version = to->version;
}

void field_zero(struct field *field) {
  device_zero(field_write(field).data, field->storage.bytes);
}

void field_copy(struct field *to, const struct field *from) {
  device_copy(field_write(to).data, from->storage.data, from->storage.bytes);
  inherit_halo(to, from);
}

void field_narrow(struct field *to, const struct field *from, double factor) {
  const struct narrow_args args = {field_write(to), field_read(from), factor};
  kernel_narrow((struct launch){.geometry = &to->lattice->geometry,
                                .precision = to->precision,
                                .items = args.out.sites},
                &args);
  inherit_halo(to, from);
}
