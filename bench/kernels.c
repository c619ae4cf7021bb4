/* Times single kernels and the solvers, on a quenched field at beta = 6. */
#include "suite.h"

#include "core/fields/spinor.h"
#include "core/gauge/observables.h"
#include "kernels/device.h"

#include <fnmatch.h>
#include <stdio.h>

enum { REPEATS = 25 };
static const double REPEAT_SECONDS = 0.01;
static const char SOLVER[] =
    "clover_cg_iteration"; /* Rows that begin so are timed on small lattices too. */

static const struct ensemble QUENCHED = {
    .seed = 60,
    .gauge = {.beta = 6},
    .trajectory = {
        .length = 1, .level_count = 1, .levels = {{INTEGRATOR_OMF4, .steps = 8, .term_count = 1}}}};

struct noise bench_noise(int stream, int index) {
  return noise_for(QUENCHED.seed, 0, NOISE_USER, stream, index);
}

void apply_schur(struct fields *f) {
  dirac_schur(f->dirac, &f->out[f->precision], &f->in[f->precision], false);
}

static void print_heading(const struct bench_options *options, double copy_rate) {
  if (comm_rank() != 0 || options->json)
    return;
  printf("%s, %d rank(s); a copy moves %.0f GB/s\n", device_info()->name, comm_size(),
         copy_rate / 1e9);
  if (options->self_halos || comm_size() > 1)
    printf("halos: %s\n", transport_name());
  printf("%-24s %7s %4s %10s %9s %9s %8s %8s %7s\n", "name", "lattice", "bits", "us", "MB", "MFlop",
         "GB/s", "GFlop/s", "of copy");
}

static void print_row(const struct bench_options *options, const struct row *row,
                      double copy_rate) {
  if (comm_rank() != 0)
    return;
  const double bandwidth = 1e6 * row->bytes / row->microseconds;
  if (options->json)
    printf("{\"name\": \"%s\", \"lattice\": \"%s\", \"precision\": %d, \"us\": %.6g, \"bytes\": "
           "%.0f, \"flops\": %.0f, \"copy_gb_per_s\": %.5g, \"copy_share\": %.4g",
           row->name, row->lattice, row->precision, row->microseconds, row->bytes, row->flops,
           copy_rate / 1e9, bandwidth / copy_rate);
  else
    printf("%-24s %7s %4d %10.1f %9.1f %9.1f %8.0f %8.0f %6.0f%%", row->name, row->lattice,
           row->precision, row->microseconds, row->bytes / 1e6, row->flops / 1e6, bandwidth / 1e9,
           row->flops / row->microseconds / 1e3, 100 * bandwidth / copy_rate);
  if (options->json)
    printf(", \"links_plaquette\": %.15g", row->plaquette);
  if (options->json && row->probe != 0)
    printf(", \"probe\": %.15g", row->probe);
  if (options->json && row->seconds != 0)
    printf(", \"seconds\": %.6g", row->seconds);
  for (int i = 0; options->json && row->shifts && i < SHIFTS; i++)
    printf("%s%.9g%s", i == 0 ? ", \"shifts\": [" : ", ", row->shifts[i],
           i == SHIFTS - 1 ? "]" : "");
  if (row->iterations)
    printf(options->json ? ", \"iterations\": %d, \"residual\": %.3g"
                         : "  %d iterations, residual %.2g",
           row->iterations, row->residual);
  if (row->kappa != 0)
    printf(options->json ? ", \"kappa\": %g" : ", kappa %g", row->kappa);
  if (row->iterations && row->flops != 0 && (options->self_halos || comm_size() > 1))
    printf(options->json
               ? ", \"waits\": %.3g, \"exchanges\": %.3g, \"bytes_sent\": %.0f, \"sums\": %.3g"
               : "; each has %.3g waits, %.3g exchanges of %.0f bytes in all, %.3g sums",
           row->trace.waits, row->trace.exchanges, row->trace.bytes_sent, row->trace.sums);
  if (options->json && (options->self_halos || comm_size() > 1))
    printf(", \"self_halos\": %d, \"halos\": \"%s\"", options->self_halos, transport_name());
  puts(options->json ? "}" : "");
  fflush(stdout);
}

static double seconds_of_calls(const struct benchmark *b, struct fields *f, int64_t calls) {
  const double start = device_clock();
  for (int64_t i = 0; i < calls; i++)
    b->kernel(f);
  return (device_clock() - start) / (double)calls;
}

static double time_kernel(const struct benchmark *b, struct fields *f) {
  seconds_of_calls(b, f, 1);
  int64_t calls = 1 + (int64_t)(REPEAT_SECONDS / seconds_of_calls(b, f, 1));
  comm_max(&calls, 1);
  double seconds[REPEATS];
  for (int i = 0; i < REPEATS; i++)
    seconds[i] = seconds_of_calls(b, f, calls);
  return median_of(seconds, REPEATS);
}

static enum status fill_fields(const struct suite *suite, struct fields *f, struct error *error) {
  struct lattice *lattice = f->links->lattice;
  link_map_init_for(&f->map, &f->arena, f->links, &suite->quark, STOUT_WITH_FORCE);
  quark_init(&f->quark, &f->arena, &suite->quark, &f->map, &f->work);
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
    vector_init(&f->in[precision], &f->arena, lattice, f->quark.shape, precision, EVEN);
    vector_init(&f->out[precision], &f->arena, lattice, f->quark.shape, precision, EVEN);
    vector_init(&f->odd[precision], &f->arena, lattice, f->quark.shape, precision, ODD);
  }
  quark_reserve_terms(&f->quark, &f->arena, 0);
  if (suite->reserve)
    suite->reserve(f);
  TRY(arena_commit(&f->arena, "the benchmark", error));
  spinor_set_noise(&f->in[PRECISION_64], bench_noise(0, 0));
  for (enum precision precision = PRECISION_32; precision < PRECISION_COUNT; precision++)
    field_narrow(&f->in[precision], &f->in[PRECISION_64], 1);
  suite->fill(f);
  return f->dirac->methods->prepare(f->dirac, error);
}

static bool is_wanted(const struct bench_options *options, const char *name) {
  return !options->only || fnmatch(options->only, name, FNM_EXTMATCH) == 0;
}

static enum status run_benchmarks(const struct suite *suite, const struct bench_options *options,
                                  double bandwidth, struct fields *f, struct error *error) {
  TRY(save_links(f->links, "quenched", options, error));
  TRY(fill_fields(suite, f, error));
  const double plaquette = gauge_plaquette(f->links);
  const int ls = quark_ls(&suite->quark);
  const struct shape_name lattice = shape_name(options->lattice, ls);
  for (const struct benchmark *b = suite->benchmarks; b < suite->benchmarks + suite->count; b++)
    for (f->precision = b->widest; f->precision <= b->narrowest && is_wanted(options, b->name);
         f->precision++) {
      const double sites = lattice_volume(f->links->lattice) * b->parities / 2;
      struct row row = {.name = options->overlapped ? "overlapped_cg_iteration" : b->name,
                        .lattice = lattice.text,
                        .precision = precision_bits(f->precision),
                        .plaquette = plaquette};
      row.bytes = sites * (ls * b->reals + b->shared_reals) * row.precision / 8;
      row.flops = sites * ls * b->flops;
      if (b->solver)
        TRY(b->solver(f, &row, error));
      else
        row.microseconds = 1e6 * time_kernel(b, f);
      if (b->probe && options->save)
        TRY(b->probe(f, &row.probe, error));
      TRY(devices_status(error));
      if (!row.skipped)
        print_row(options, &row, bandwidth);
    }
  return STATUS_OK;
}

static bool has_wanted(const struct suite *suite, const struct bench_options *options) {
  for (size_t i = 0; i < suite->count; i++)
    if (is_wanted(options, suite->benchmarks[i].name))
      return true;
  return false;
}

static unsigned needs_of(const struct suite *suite, const struct bench_options *options) {
  unsigned needs = 0;
  for (size_t i = 0; i < suite->count; i++)
    if (is_wanted(options, suite->benchmarks[i].name))
      needs |= suite->benchmarks[i].needs;
  return needs;
}

static enum status run_suite(const struct suite *suite, struct bench_options options,
                             double bandwidth, struct error *error) {
  if (!has_wanted(suite, &options))
    return STATUS_OK;
  if (!options.lattice.extents[0])
    options.lattice = hypercube(suite->gpu_extent);
  struct chain *chain;
  TRY(prepared_chain(&chain, &QUENCHED, 8, &options, error));
  struct fields f = {needs_of(suite, &options), .links = chain_links(chain)};
  /* A quark that hops too far for this grid is left out, unless it was asked for. */
  enum status status =
      quark_check_grid(&suite->quark, options.lattice.extents, f.links->lattice->grid, error);
  if (status != STATUS_OK && !options.only)
    status = STATUS_OK;
  else if (status == STATUS_OK)
    status = run_benchmarks(suite, &options, bandwidth, &f, error);
  arena_release(&f.arena);
  chain_destroy(chain);
  return status;
}

/* Measures the bytes per second, read and written, of a copy too large for the cache. */
static enum status copy_bandwidth(double *bandwidth, struct error *error) {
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
  *bandwidth = 2.0 * (double)bytes * comm_size() / median_of(seconds, REPEATS);
  arena_release(&arena);
  return STATUS_OK;
}

/* NCCL sends to itself so fast that halos get no overlap. This row has it, as a network's would. */
static enum status run_overlapped(struct bench_options options, double bandwidth,
                                  struct error *error) {
  const double rate = transport_rate();
  if (!options.self_halos || rate == 0 || !is_wanted(&options, SOLVER))
    return STATUS_OK;
  options.only = SOLVER;
  options.overlapped = true;
  transport_set_rate(0);
  const enum status status = run_suite(&FOUR_DIMENSIONS, options, bandwidth, error);
  transport_set_rate(rate);
  return status;
}

enum status bench_kernels(const struct bench_options *options, struct error *error) {
  double bandwidth;
  TRY(copy_bandwidth(&bandwidth, error));
  print_heading(options, bandwidth);
  if (!has_wanted(&FOUR_DIMENSIONS, options) && !has_wanted(&FIVE_DIMENSIONS, options) &&
      !has_wanted(&STAGGERED, options))
    return error_set(error, STATUS_INPUT, "there is no benchmark named %s", options->only);
  TRY(run_suite(&FOUR_DIMENSIONS, *options, bandwidth, error));
  TRY(run_overlapped(*options, bandwidth, error));
  struct bench_options small = *options;
  for (int extent = 16; !options->lattice.extents[0] && extent >= 8; extent /= 2)
    for (size_t i = 0; i < FOUR_DIMENSIONS.count; i++) {
      small.lattice = hypercube(extent);
      small.only = FOUR_DIMENSIONS.benchmarks[i].name;
      if (strncmp(small.only, SOLVER, strlen(SOLVER)) == 0 && is_wanted(options, small.only))
        TRY(run_suite(&FOUR_DIMENSIONS, small, bandwidth, error));
    }
  struct suite five_dimensions = FIVE_DIMENSIONS;
  five_dimensions.quark.mobius.ls = options->ls;
  TRY(run_suite(&five_dimensions, *options, bandwidth, error));
  return run_suite(&STAGGERED, *options, bandwidth, error);
}
