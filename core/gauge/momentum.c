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
  kernel_momentum_noise(over_sites(momentum->lattice, 4),
                        &(struct momentum_noise_args){field_write(momentum), noise});
}

double momentum_action(const struct field *momentum) {
  struct lattice *lattice = momentum->lattice;
  kernel_momentum_action(tallied(lattice, over_sites(lattice, 1)),
                         &(struct momentum_action_args){field_read(momentum)});
  return lattice_totals(lattice).sum[0];
}

void momentum_expand(struct field *matrices, const struct field *momentum) {
  kernel_momentum_expand(
      over_sites(momentum->lattice, 4),
      &(struct momentum_expand_args){field_write(matrices), field_read(momentum)});
}

struct force_norms momentum_update(struct kick kick, const struct field *force) {
  struct lattice *lattice = force->lattice;
  const struct momentum_update_args args = {field_read(force),
                                            {field_write(kick.momentum), kick.dt}};
  kernel_momentum_update(tallied(lattice, over_sites(lattice, 4)), &args);
  return force_norms_take(lattice);
}

struct force_norms momentum_add(struct kick kick, const struct field *force) {
  struct lattice *lattice = force->lattice;
  const struct momentum_add_args args = {field_read(force), {field_write(kick.momentum), kick.dt}};
  kernel_momentum_add(tallied(lattice, over_sites(lattice, 4)), &args);
  return force_norms_take(lattice);
}

int64_t momentum_find(const struct field *momentum, double norm) {
  struct lattice *lattice = momentum->lattice;
  kernel_momentum_find(tallied(lattice, over_sites(lattice, 4)),
                       &(struct momentum_find_args){field_read(momentum), norm});
  return (int64_t)lattice_totals(lattice).max[0];
}

struct momentum_comparison momentum_compare(const struct field *a, const struct field *b) {
  kernel_momentum_compare(tallied(a->lattice, over_sites(a->lattice, 4)),
                          &(struct momentum_compare_args){field_read(a), field_read(b)});
  const struct totals totals = lattice_totals(a->lattice);
  return (struct momentum_comparison){totals.sum[0], sqrt(totals.max[0])};
}
