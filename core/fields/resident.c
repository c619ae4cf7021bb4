#include "core/fields/resident.h"

#include "core/fields/spinor.h"
#include "kernels/site/fields.h"

void resident_init(struct resident *resident, struct lattice *lattice, struct resident_type type) {
  if (!kind_has_parity(type.kind))
    type = (struct resident_type){type.kind, BOTH_PARITIES, type.precision, .ls = LS_4D};
  const bool both = type.parity == BOTH_PARITIES;
  *resident = (struct resident){type, resident->own,
                                .half_count = both && kind_has_parity(type.kind) ? 2 : 1};
  if (type.kind == FIELD_COARSE) {
    lattice_init_coarse(&resident->coarse, &resident->arena, lattice, type.lattice);
    lattice = &resident->coarse;
  }
  for (int i = 0; i < resident->half_count; i++)
    field_init_on_parity(&resident->own[i], &resident->arena, lattice, type.kind, type.precision,
                         both ? i : type.parity, type.ls);
}

void resident_borrow(struct resident *resident, struct field *matrices) {
  *resident = (struct resident){LINK_MATRICES, matrices, .half_count = 1};
}

size_t resident_bytes(const struct resident *resident) {
  return resident->halves->storage.bytes * (size_t)resident->half_count;
}

struct field *resident_half(const struct resident *spinor, int parity) {
  for (int i = 0; i < spinor->half_count; i++)
    if (spinor->halves[i].parity == parity)
      return &spinor->halves[i];
  return NULL;
}

static void fill_parity(struct resident *resident, int parity, const struct fill *fill) {
  const struct noise noise = noise_for(fill->seed, 0, NOISE_USER, 0, 0);
  if (!kind_has_parity(resident->type.kind))
    LAUNCH(matrices_noise, over_field(resident->halves), field_write(resident->halves), parity,
           noise);
  else if (fill->kind == FILL_GAUSSIAN)
    spinor_set_noise(resident_half(resident, parity), noise);
  else
    spinor_set_point(resident_half(resident, parity), fill->site,
                     resident->type.kind == FIELD_COARSE
                         ? resident->halves->colours * fill->spin + fill->colour
                         : 12 * fill->s + 3 * fill->spin + fill->colour);
}

void resident_fill(struct resident *resident, int parity, const struct fill *fill) {
  for (int each = EVEN; each <= ODD && fill->kind != FILL_ZERO; each++)
    if (parity == each || parity == BOTH_PARITIES)
      fill_parity(resident, each, fill);
}

void resident_copy(struct resident *to, const struct resident *from) {
  for (int i = 0; i < to->half_count; i++) {
    const struct field *half = resident_half(from, to->halves[i].parity);
    if (half && half->precision == to->type.precision)
      field_copy(&to->halves[i], half);
    else if (half)
      spinor_accumulate(&to->halves[i], 1, half);
  }
}
