/* Single kernels and the solver, on a quenched field at beta = 6. */
#include "bench.h"

#include "comm/comm.h"
#include "core/fields/blas.h"
#include "core/fields/spinor.h"
#include "core/gauge/action.h"
#include "core/gauge/links.h"
#include "core/hmc/term.h"
#include "kernels/device.h"

enum { REPEATS = 7, SOLVES = 5, LIST = 8 };
static const double REPEAT_SECONDS = 0.01, SOLVE_TOLERANCE = 1e-10;

static const struct ensemble QUENCHED = {
    .seed = 60, .gauge = {.beta = 6}, .trajectory = {1, 1, {{INTEGRATOR_OMF4, 8, 1, {0}}}}};
static const struct quark_params QUARK = {
    .flavours = 2, .mass = 1 / (2 * 0.1342) - 4, .csw = 1.769, .max_iterations = 50000};

struct fields {
  struct arena arena;
  struct field *links;
  struct field moved_links, momentum, source;
  struct field in[PRECISION_COUNT], out[PRECISION_COUNT], odd[PRECISION_COUNT];
  struct field x[PRECISION_COUNT][LIST], y[PRECISION_COUNT][LIST];
  struct coefficients coefficients;
  struct quark_workspace work;
  struct clover clover;
};

static struct kick small_kick(struct fields *f) {
  return (struct kick){&f->momentum, 1e-6};
}

static void hop(struct fields *f, enum precision precision) {
  clover_hop(&f->clover, &f->odd[precision], &f->in[precision], false);
  field_write(&f->in[precision]); /* in a solver the input is new, and its halo must travel */
}

static void schur(struct fields *f, enum precision precision) {
  f->clover.dirac.methods->schur(&f->clover.dirac, &f->out[precision], &f->in[precision],
                                 (struct schur_options){0});
  field_write(&f->in[precision]);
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
  gauge_force(f->links, &QUENCHED.gauge, small_kick(f));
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

/* Reals and flops are nominal, for each site worked on: each field moves once. */
struct benchmark {
  const char *name;
  enum precision precision;
  int parities, reals, flops;
  void (*in_precision)(struct fields *f, enum precision precision);
  void (*in_64_bits)(struct fields *f); /* with neither, the solver is timed */
};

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

static double seconds_of_calls(const struct benchmark *b, struct fields *f, int64_t calls) {
  const double start = device_clock();
  for (int64_t i = 0; i < calls; i++)
    if (b->in_precision)
      b->in_precision(f, b->precision);
    else
      b->in_64_bits(f);
  return (device_clock() - start) / (double)calls;
}

static double time_kernel(const struct benchmark *b, struct fields *f) {
  seconds_of_calls(b, f, 1);
  int64_t calls = 1 + (int64_t)(REPEAT_SECONDS / seconds_of_calls(b, f, 1));
  comm_max(&calls, 1);
  double seconds[REPEATS];
  for (int i = 0; i < REPEATS; i++)
    seconds[i] = seconds_of_calls(b, f, calls);
  return median(seconds, REPEATS);
}

static enum status time_solver(struct fields *f, struct row *row, struct error *error) {
  struct cg *cg = &f->work.cg;
  double seconds[1 + SOLVES];
  for (int i = 0; i <= SOLVES; i++) {
    const double start = device_clock();
    TRY(cg_solve(cg, &f->clover.dirac, &f->work.x[EVEN], &f->source,
                 (struct solve_target){SOLVE_TOLERANCE, QUARK.max_iterations}, error));
    seconds[i] = device_clock() - start;
  }
  row->iterations = cg->last.iterations;
  row->residual = cg->last.residual;
  row->microseconds = 1e6 * median(seconds + 1, SOLVES) / row->iterations;
  return STATUS_OK;
}

static enum status fill_fields(struct fields *f, struct error *error) {
  struct lattice *lattice = f->links->lattice;
  links_init(&f->moved_links, &f->arena, lattice);
  momentum_init(&f->momentum, &f->arena, lattice);
  spinor_init(&f->source, &f->arena, lattice, PRECISION_64, EVEN, LS_4D);
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
    spinor_init(&f->in[precision], &f->arena, lattice, precision, EVEN, LS_4D);
    spinor_init(&f->out[precision], &f->arena, lattice, precision, EVEN, LS_4D);
    spinor_init(&f->odd[precision], &f->arena, lattice, precision, ODD, LS_4D);
    for (int k = 0; k < LIST; k++) {
      spinor_init(&f->x[precision][k], &f->arena, lattice, precision, EVEN, LS_4D);
      spinor_init(&f->y[precision][k], &f->arena, lattice, precision, EVEN, LS_4D);
    }
  }
  coefficients_init(&f->coefficients, &f->arena, LIST * LIST);
  quark_workspace_init(&f->work, &f->arena, f->links, LS_4D, 0);
  clover_init(&f->clover, &f->arena, f->links, &f->work.tensor, &QUARK);
  TRY(arena_commit(&f->arena, "the benchmark", error));

  const struct noise noise = noise_for(QUENCHED.seed, 0, NOISE_USER, 0, 0);
  field_copy(&f->moved_links, f->links);
  momentum_refresh(&f->momentum, noise);
  spinor_set_noise(&f->source, noise);
  spinor_set_noise(&f->work.x[EVEN], noise);
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
    spinor_set_noise(&f->in[precision], noise);
    for (int k = 0; k < LIST; k++) {
      spinor_set_noise(&f->x[precision][k], noise_for(QUENCHED.seed, 0, NOISE_USER, 1, k));
      spinor_set_noise(&f->y[precision][k], noise_for(QUENCHED.seed, 0, NOISE_USER, 2, k));
    }
  }
  /* Below 1 in modulus, so that repeated updates stay finite. */
  double coefficients[2 * LIST * LIST];
  for (int k = 0; k < 2 * LIST * LIST; k++)
    coefficients[k] = 0.5 * sin(1 + k);
  coefficients_set(&f->coefficients, coefficients, LIST * LIST);
  return f->clover.dirac.methods->prepare(&f->clover.dirac, error);
}

static enum status run_benchmarks(const struct bench_options *options, double bandwidth,
                                  struct fields *f, struct error *error) {
  TRY(fill_fields(f, error));
  for (size_t i = 0; i < sizeof BENCHMARKS / sizeof *BENCHMARKS; i++) {
    const struct benchmark *b = &BENCHMARKS[i];
    if (options->only && strcmp(options->only, b->name) != 0)
      continue;
    const double sites = lattice_volume(f->links->lattice) * b->parities / 2;
    struct row row = {.name = b->name, .precision = b->precision == PRECISION_64 ? 64 : 32};
    row.bytes = sites * b->reals * row.precision / 8;
    row.flops = sites * b->flops;
    if (b->in_precision || b->in_64_bits)
      row.microseconds = 1e6 * time_kernel(b, f);
    else
      TRY(time_solver(f, &row, error));
    TRY(devices_status(error));
    print_row(options, &row, bandwidth);
  }
  return STATUS_OK;
}

enum status bench_kernels(const struct bench_options *options, double bandwidth,
                          struct error *error) {
  bool known = !options->only;
  for (size_t i = 0; i < sizeof BENCHMARKS / sizeof *BENCHMARKS && !known; i++)
    known = strcmp(options->only, BENCHMARKS[i].name) == 0;
  if (!known)
    return error_set(error, STATUS_INPUT, "there is no benchmark named %s", options->only);
  struct chain *chain;
  TRY(prepared_chain(&chain, &QUENCHED, 8, options, error));
  struct fields f = {.links = chain_links(chain)};
  const enum status status = run_benchmarks(options, bandwidth, &f, error);
  arena_release(&f.arena);
  chain_destroy(chain);
  return status;
}

enum status copy_bandwidth(double *bandwidth, struct error *error) {
  enum { COPIES = 8 };
  const size_t bytes = (size_t)1 << (device_info()->backend == BACKEND_CUDA ? 30 : 27);
  struct arena arena = {0};
  struct buffer from, to;
  arena_reserve(&arena, &from, MEMORY_DEVICE, bytes);
  arena_reserve(&arena, &to, MEMORY_DEVICE, bytes);
  TRY(arena_commit(&arena, "the bandwidth test", error));
  device_zero(from.data, bytes); /* untouched pages would all be one page */
  double seconds[REPEATS];
  for (int i = 0; i < REPEATS; i++) {
    const double start = device_clock();
    for (int copy = 0; copy < COPIES; copy++)
      device_copy(to.data, from.data, bytes);
    seconds[i] = (device_clock() - start) / COPIES;
  }
  *bandwidth = 2.0 * (double)bytes * comm_size() / median(seconds, REPEATS);
  arena_release(&arena);
  return STATUS_OK;
}
