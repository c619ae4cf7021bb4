/* This suite times the kernels of gauge fields and clover quarks, and the block updates. */
#include "suite.h"

#include "core/fields/spinor.h"
#include "core/gauge/action.h"
#include "core/gauge/flux.h"
#include "core/gauge/links.h"
#include "core/terms/rational.h"

enum { VECTORS = 24 };

#define HEAVIER_KAPPA 0.1342
#define LIGHTER_KAPPA 0.1349
#define QUARK(kappa)                                                                               \
  { .kind = QUARK_CLOVER, .mass = 1 / (2 * (kappa)) - 4, .csw = 1.769 }

static const struct gauge_params ONE_LOOP = {.beta = 4.6, .c1 = -0.033, .c2 = 0.005};

static enum status heavier_cg(struct fields *f, struct row *row, struct error *error) {
  row->kappa = HEAVIER_KAPPA;
  return time_cg(f, row, error);
}

static enum status batched_cg(struct fields *f, struct row *row, struct error *error) {
  row->kappa = HEAVIER_KAPPA;
  return time_cg_batch(f, LIST, row, error);
}

static enum status lighter_cg(struct fields *f, struct row *row, struct error *error) {
  row->kappa = LIGHTER_KAPPA;
  f->dirac = &f->lighter.dirac;
  const enum status status = time_cg(f, row, error);
  f->dirac = &f->quark.clover.dirac;
  return status;
}

static enum status multigrid_setup(struct fields *f, struct row *row, struct error *error) {
  row->kappa = LIGHTER_KAPPA;
  return time_multigrid_setup(f, &(struct quark_params)QUARK(LIGHTER_KAPPA), row, error);
}

static enum status multigrid_solve(struct fields *f, struct row *row, struct error *error) {
  row->kappa = LIGHTER_KAPPA;
  return time_multigrid_solve(f, &(struct quark_params)QUARK(LIGHTER_KAPPA), row, error);
}

static struct kick small_kick(struct fields *f) {
  return (struct kick){&f->momentum, 1e-6};
}

static void hop(struct fields *f) {
  clover_hop(&f->quark.clover, &f->odd[f->precision], &f->in[f->precision], false);
}

static void caxpy_onto(struct fields *f, int outputs) {
  const struct field_list x = field_list_of(f->x[f->precision], LIST),
                          y = field_list_of(f->y[f->precision], outputs);
  blas_caxpyz(&f->coefficients, TRIANGLE_NONE, &x, &y, &y);
}

static void caxpy(struct fields *f) {
  caxpy_onto(f, LIST);
}

static void caxpy_bxpz(struct fields *f) {
  caxpy_onto(f, 2);
}

static void axpy_bzpcx(struct fields *f) {
  const struct field_list x = field_list_of(&f->in[f->precision], 1),
                          y = field_list_of(f->y[f->precision], LIST),
                          w = field_list_of(f->x[f->precision], LIST);
  blas_axpy_bzpcx(&f->coefficients, &x, &y, &w);
}

static void plaquette_force(struct fields *f) {
  gauge_force(f->links, &(struct gauge_params){.beta = 6}, small_kick(f));
}

static void rectangle_force(struct fields *f) {
  gauge_force(f->links, &(struct gauge_params){.beta = 2.13, .c1 = -0.331}, small_kick(f));
}

static void one_loop_force(struct fields *f) {
  gauge_force(f->links, &ONE_LOOP, small_kick(f));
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
  clover_sigma_trace(&f->quark.clover, &f->work.tensor, ODD, 1, &unused);
}

static void clover_force(struct fields *f) {
  rational_kick(&f->quark.clover, &f->work, &f->in[PRECISION_64], 1, small_kick(f));
}

static void stout_step(struct fields *f) {
  f->stout.thin_version = 0;
  stout_update(&f->stout, &(struct error){""});
}

static void prolongation(struct fields *f) {
  prolong(&f->prolongator, both_halves(f->whole), both_halves(f->coarse));
}

static void restriction(struct fields *f) {
  restrict_to(&f->prolongator, both_halves(f->coarse), both_halves(f->whole));
}

static const struct benchmark BENCHMARKS[] = {
    {"wilson_hop", PRECISION_64, PRECISION_16, 1, 144, 1320, .kernel = hop},
    {"clover_schur", PRECISION_64, PRECISION_16, 1, 456, 3700, .kernel = apply_schur},
    {"clover_cg_iteration", PRECISION_32, PRECISION_16, 1, 1104, 7600, .solver = heavier_cg},
    {"clover_cg_iteration_of_8", PRECISION_32, PRECISION_16, 1, 504, 7600, .solver = batched_cg,
     .needs = NEEDS_LISTS},
    {"lighter_cg_iteration", PRECISION_32, PRECISION_16, 1, 1104, 7600, .solver = lighter_cg,
     .needs = NEEDS_LIGHTER},
    {"multishift_12_iteration", PRECISION_32, PRECISION_32, 1, 2160, 9000,
     .solver = time_multishift, .needs = NEEDS_POLES},
    {"multishift_12_solve", PRECISION_32, PRECISION_16, .solver = time_multishift_solve,
     .needs = NEEDS_POLES},
    {"multigrid_setup", PRECISION_32, PRECISION_32, .solver = multigrid_setup},
    {"multigrid_solve", PRECISION_32, PRECISION_16, .solver = multigrid_solve},
    {"gauge_force_plaq", PRECISION_64, PRECISION_64, 2, 136, 10296, .kernel = plaquette_force,
     .needs = NEEDS_MOMENTUM},
    {"gauge_force_rect", PRECISION_64, PRECISION_64, 2, 136, 67320, .kernel = rectangle_force,
     .needs = NEEDS_MOMENTUM},
    {"gauge_force_one_loop", PRECISION_64, PRECISION_64, 2, 136, 143352, .kernel = one_loop_force,
     .needs = NEEDS_MOMENTUM},
    {"link_update", PRECISION_64, PRECISION_64, 2, 176, 3168, .kernel = link_update,
     .needs = NEEDS_MOMENTUM},
    {"stout_step", PRECISION_64, PRECISION_64, 2, 144, 13464, .kernel = stout_step,
     .needs = NEEDS_STOUT},
    {"momentum_action", PRECISION_64, PRECISION_64, 2, 32, 64, .kernel = kinetic_energy,
     .needs = NEEDS_MOMENTUM},
    {"momentum_update", PRECISION_64, PRECISION_64, 2, 136, 200, .kernel = kick_by_field,
     .needs = NEEDS_MOMENTUM},
    {"apply_u", PRECISION_64, PRECISION_64, 2, 216, 792, .kernel = apply_u,
     .needs = NEEDS_MOMENTUM},
    {"sigma_trace", PRECISION_64, PRECISION_64, 1, 180, 400, .kernel = sigma_trace},
    {"clover_force", PRECISION_64, PRECISION_64, 2, 184, 39600, .kernel = clover_force,
     .needs = NEEDS_MOMENTUM},
    {"caxpy_8x8", PRECISION_64, PRECISION_32, 1, 576, 6144, .kernel = caxpy, .needs = NEEDS_LISTS},
    {"axpy_bzpcx_8", PRECISION_64, PRECISION_32, 1, 792, 960, .kernel = axpy_bzpcx,
     .needs = NEEDS_LISTS},
    {"caxpy_bxpz_8", PRECISION_64, PRECISION_32, 1, 288, 1536, .kernel = caxpy_bxpz,
     .needs = NEEDS_LISTS},
    {"prolong", PRECISION_32, PRECISION_32, 2, 600, 2304, .kernel = prolongation,
     .needs = NEEDS_TRANSFERS},
    {"restrict", PRECISION_32, PRECISION_32, 2, 600, 2304, .kernel = restriction,
     .needs = NEEDS_TRANSFERS},
};

/* Blocks have 4^4 sites, but only 2 along an axis where the ranks would cut those. */
static void reserve_transfers(struct fields *f) {
  struct lattice *lattice = f->links->lattice;
  int extents[4];
  for (int mu = 0; mu < 4; mu++)
    extents[mu] = lattice->geometry.global[mu] / (lattice->geometry.local[mu] % 4 ? 2 : 4);
  lattice_init_coarse(&f->coarse_lattice, &f->arena, lattice, extents);
  for (int parity = EVEN; parity <= ODD; parity++) {
    spinor_init(&f->whole[parity], &f->arena, lattice, PRECISION_32, parity, LS_4D);
    field_init_on_parity(&f->coarse[parity], &f->arena, &f->coarse_lattice, FIELD_COARSE,
                         PRECISION_32, parity, VECTORS);
  }
  prolongator_init(&f->prolongator, &f->arena, f->whole, &f->coarse_lattice, VECTORS);
}

static void reserve_lists(struct fields *f) {
  struct lattice *lattice = f->links->lattice;
  for (enum precision precision = 0; precision < PRECISION_16; precision++)
    for (int k = 0; k < LIST; k++) {
      spinor_init(&f->x[precision][k], &f->arena, lattice, precision, EVEN, LS_4D);
      spinor_init(&f->y[precision][k], &f->arena, lattice, precision, EVEN, LS_4D);
    }
  coefficients_init(&f->coefficients, &f->arena, LIST * LIST);
}

static void reserve(struct fields *f) {
  if (f->needs & NEEDS_MOMENTUM) {
    flux_reserve(&f->flux, &f->arena, f->links->lattice, &ONE_LOOP);
    links_init(&f->moved_links, &f->arena, f->links->lattice);
    momentum_init(&f->momentum, &f->arena, f->links->lattice);
  }
  if (f->needs & NEEDS_LISTS)
    reserve_lists(f);
  if (f->needs & NEEDS_LIGHTER)
    clover_init(&f->lighter, &f->arena, f->links, &f->work.tensor,
                &(struct quark_params)QUARK(LIGHTER_KAPPA));
  if (f->needs & NEEDS_POLES)
    quark_workspace_add_poles(&f->work, &f->arena);
  if (f->needs & NEEDS_STOUT)
    stout_init(&f->stout, &f->arena, f->links, (struct stout_params){1, 0.11}, STOUT_LINKS_ONLY);
  if (f->needs & NEEDS_TRANSFERS)
    reserve_transfers(f);
}

static void fill_lists(struct fields *f) {
  for (enum precision precision = 0; precision < PRECISION_16; precision++)
    for (int k = 0; k < LIST; k++) {
      spinor_set_noise(&f->x[precision][k], bench_noise(1, k));
      spinor_set_noise(&f->y[precision][k], bench_noise(2, k));
    }
  /* The coefficients are below 1 in modulus, so that repeated updates stay finite. */
  double coefficients[2 * LIST * LIST];
  for (int k = 0; k < 2 * LIST * LIST; k++)
    coefficients[k] = 0.5 * sin(1 + k);
  coefficients_set(&f->coefficients, coefficients, LIST * LIST);
}

static void fill_transfers(struct fields *f) {
  for (int v = 0; v < VECTORS; v++) {
    for (int parity = EVEN; parity <= ODD; parity++)
      spinor_set_noise(&f->whole[parity], bench_noise(3, v));
    prolongator_set(&f->prolongator, v, f->whole);
  }
}

static void fill(struct fields *f) {
  f->dirac = &f->quark.clover.dirac;
  if (f->needs & NEEDS_MOMENTUM) {
    field_copy(&f->moved_links, f->links);
    momentum_refresh(&f->momentum, bench_noise(0, 0));
  }
  if (f->needs & NEEDS_LISTS)
    fill_lists(f);
  if (f->needs & NEEDS_TRANSFERS)
    fill_transfers(f);
}

const struct suite FOUR_DIMENSIONS = {BENCHMARKS,
                                      sizeof BENCHMARKS / sizeof *BENCHMARKS,
                                      .quark = QUARK(HEAVIER_KAPPA),
                                      .gpu_extent = 32,
                                      .reserve = reserve,
                                      .fill = fill};
