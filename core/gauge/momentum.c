#include "core/gauge/momentum.h"

#include "kernels/site/momentum.h"

struct force_norms force_norms_of(struct totals totals) {
  return (struct force_norms){totals.max[0], sqrt(totals.max[1]), totals.sum[0]};
}

struct force_norms force_norms_take(struct lattice *lattice) {
  return force_norms_of(lattice_totals(lattice));
}

void momentum_init(struct field *momentum, struct arena *arena, struct lattice *lattice) {
  field_init(momentum, arena, lattice, FIELD_MOMENTUM, PRECISION_64);
}

void momentum_refresh(struct field *momentum, struct noise noise) {
  LAUNCH(momentum_noise, over_sites(momentum->lattice, 4), field_write(momentum), noise);
}

void momentum_combine(struct field *out, double a, const struct field *x, double b,
                      const struct field *y) {
  LAUNCH(momentum_combine, over_sites(out->lattice, 4), field_write(out), field_read(x),
         field_read(y), a, b);
}

double momentum_action(const struct field *momentum) {
  return TOTALS(momentum_action, momentum->lattice, 1, field_read(momentum)).sum[0];
}

void momentum_expand(struct field *matrices, const struct field *momentum) {
  LAUNCH(momentum_expand, over_sites(momentum->lattice, 4), field_write(matrices),
         field_read(momentum));
}

struct force_norms momentum_update(struct kick kick, const struct field *force) {
  return force_norms_of(TOTALS(momentum_update, force->lattice, 4, field_read(force),
                               {field_write(kick.momentum), kick.dt}));
}

struct force_norms momentum_add(struct kick kick, const struct field *force) {
  return force_norms_of(TOTALS(momentum_add, force->lattice, 4, field_read(force),
                               {field_write(kick.momentum), kick.dt}));
}

int64_t momentum_find(const struct field *momentum, double norm) {
  return (int64_t)TOTALS(momentum_find, momentum->lattice, 4, field_read(momentum), norm).max[0];
}

struct momentum_comparison momentum_compare(const struct field *a, const struct field *b) {
  const struct totals totals =
      TOTALS(momentum_compare, a->lattice, 4, field_read(a), field_read(b));
  return (struct momentum_comparison){totals.sum[0], sqrt(totals.max[0])};
}
