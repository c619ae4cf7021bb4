/* The kernels of gauge fields and clover quarks, and the block updates. */
#include "suite.h"

#include "core/fields/spinor.h"
#include "core/gauge/action.h"
#include "core/gauge/links.h"
#include "core/hmc/two_flavour.h"

static const struct quark_params QUARK = {.mass = 1 / (2 * 0.1342) - 4, .csw = 1.769};

static struct kick small_kick(struct fields *f) {
  return (struct kick){&f->momentum, 1e-6};
}

static void hop(struct fields *f, enum precision precision) {
  clover_hop(&f->clover, &f->odd[precision], &f->in[precision], false);
  field_write(&f->in[precision]); /* in a solver the input is new, and its halo must travel */
}

static void schur(struct fields *f, enum precision precision) {
  apply_schur(f->dirac, f, precision);
}

static struct field_list list_of(struct field *fields, int count) {
  struct field_list list = {.count = count};
  for (int k = 0; k < count; k++)
    list.fields[k] = &fields[k];
  return list;
}

static void caxpy_onto(struct fields *f, enum precision precision, int outputs) {
  const struct field_list x = list_of(f->x[precision], LIST), y = list_of(f->y[precision], outputs);
  blas_caxpyz(&f->coefficients, TRIANGLE_NONE, &x, &y, &y);
}

static void caxpy(struct fields *f, enum precision precision) {
  caxpy_onto(f, precision, LIST);
}

static void caxpy_bxpz(struct fields *f, enum precision precision) {
  caxpy_onto(f, precision, 2);
}

static void axpy_bzpcx(struct fields *f, enum precision precision) {
  const struct field_list x = list_of(&f->in[precision], 1), y = list_of(f->y[precision], LIST),
                          w = list_of(f->x[precision], LIST);
  blas_axpy_bzpcx(&f->coefficients, &x, &y, &w);
}

static void plaquette_force(struct fields *f) {
  gauge_force(f->links, &(struct gauge_params){6, 0}, small_kick(f));
}

static void rectangle_force(struct fields *f) {
  gauge_force(f->links, &(struct gauge_params){2.13, -0.331}, small_kick(f));
}

static void link_update(struct fields *f) {
  links_update(&f->moved_links, &f->moved_links, &f->momentum, 0.05);
}

static void kinetic_energy(struct fields *f) {
  momentum_action(&f->momentum);
}

static void kick_by_field(struct fields *f) {
  momentum_update(small_kick(f), &f->moved_links);
}

static void apply_u(struct fields *f) {
  links_apply(&f->moved_links, f->links);
}

static void sigma_trace(struct fields *f) {
  struct error unused; /* the inverse is there already */
  clover_sigma_trace(&f->clover, &f->work.tensor, ODD, 1, &unused);
}

static void clover_force(struct fields *f) {
  two_flavour_kick(&f->clover.dirac, &f->work, small_kick(f));
}

static const struct benchmark BENCHMARKS[] = {
    {"wilson_hop", PRECISION_64, 1, 144, 1320, hop, NULL},
    {"wilson_hop", PRECISION_32, 1, 144, 1320, hop, NULL},
    {"clover_schur", PRECISION_64, 1, 456, 3700, schur, NULL},
    {"clover_schur", PRECISION_32, 1, 456, 3700, schur, NULL},
    {"clover_cg_iteration", PRECISION_32, 1, 1104, 7600, NULL, NULL},
    {"gauge_force_plaq", PRECISION_64, 2, 136, 10296, NULL, plaquette_force},
    {"gauge_force_rect", PRECISION_64, 2, 136, 67320, NULL, rectangle_force},
    {"link_update", PRECISION_64, 2, 176, 3168, NULL, link_update},
    {"momentum_action", PRECISION_64, 2, 32, 64, NULL, kinetic_energy},
    {"momentum_update", PRECISION_64, 2, 136, 200, NULL, kick_by_field},
    {"apply_u", PRECISION_64, 2, 216, 792, NULL, apply_u},
    {"sigma_trace", PRECISION_64, 1, 180, 400, NULL, sigma_trace},
    {"clover_force", PRECISION_64, 2, 184, 39600, NULL, clover_force},
    {"caxpy_8x8", PRECISION_64, 1, 576, 6144, caxpy, NULL},
    {"caxpy_8x8", PRECISION_32, 1, 576, 6144, caxpy, NULL},
    {"axpy_bzpcx_8", PRECISION_64, 1, 792, 960, axpy_bzpcx, NULL},
    {"axpy_bzpcx_8", PRECISION_32, 1, 792, 960, axpy_bzpcx, NULL},
    {"caxpy_bxpz_8", PRECISION_64, 1, 288, 1536, caxpy_bxpz, NULL},
    {"caxpy_bxpz_8", PRECISION_32, 1, 288, 1536, caxpy_bxpz, NULL},
};

static void reserve(struct fields *f) {
  struct lattice *lattice = f->links->lattice;
  links_init(&f->moved_links, &f->arena, lattice);
  momentum_init(&f->momentum, &f->arena, lattice);
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
    for (int k = 0; k < LIST; k++) {
      spinor_init(&f->x[precision][k], &f->arena, lattice, precision, EVEN, LS_4D);
      spinor_init(&f->y[precision][k], &f->arena, lattice, precision, EVEN, LS_4D);
    }
  coefficients_init(&f->coefficients, &f->arena, LIST * LIST);
  clover_init(&f->clover, &f->arena, f->links, &f->work.tensor, &QUARK);
}

static void fill(struct fields *f) {
  f->dirac = &f->clover.dirac;
  field_copy(&f->moved_links, f->links);
  momentum_refresh(&f->momentum, bench_noise(0, 0));
  spinor_set_noise(&f->work.x[EVEN], bench_noise(0, 0));
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
    for (int k = 0; k < LIST; k++) {
      spinor_set_noise(&f->x[precision][k], bench_noise(1, k));
      spinor_set_noise(&f->y[precision][k], bench_noise(2, k));
    }
  /* Below 1 in modulus, so that repeated updates stay finite. */
  double coefficients[2 * LIST * LIST];
  for (int k = 0; k < 2 * LIST * LIST; k++)
    coefficients[k] = 0.5 * sin(1 + k);
  coefficients_set(&f->coefficients, coefficients, LIST * LIST);
}

const struct suite FOUR_DIMENSIONS = {
    BENCHMARKS, sizeof BENCHMARKS / sizeof *BENCHMARKS, LS_4D, 32, reserve, fill};
