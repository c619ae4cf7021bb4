/* Times a halo, a sum and a CG iteration with the same local lattice on any number of ranks. So a
 * run on one rank and a run on all show how a machine scales. */
#include "suite.h"

#include "comm/grid.h"
#include "core/fields/spinor.h"
#include "core/gauge/links.h"
#include "kernels/device.h"

#include <stdio.h>

/* Each step is repeated, twice as often each time, until it takes this long. */
static const double ENOUGH_SECONDS = 0.3;
enum { GROUP = 8, MOST_ITERATIONS = 192 };

struct machine {
  struct arena arena;
  struct lattice lattice;
  struct field links, source;
  struct link_map map;
  struct quark quark;
  struct quark_workspace work;
  enum precision precision;
  uint64_t halo_bytes;
};

/* Each of these takes so many steps, and returns how many it took. */
typedef int steps(struct machine *m, int count);

static int exchange_halos(struct machine *m, int count) {
  struct launch launch = over_parity(&m->lattice, m->precision);
  const struct face_traffic traffic = {&m->quark.clover.hopping.faces, .sends = true};
  const uint64_t before = transport_counters().bytes_sent;
  for (int i = 1; i <= count; i++) {
    device_hold();
    for (struct region_launches each = {launch, .traffic = traffic}; region_launches_next(&each);)
      continue;
    if (i % GROUP == 0)
      device_submit();
  }
  m->halo_bytes = (transport_counters().bytes_sent - before) / (uint64_t)count;
  return count;
}

static int add_sums(struct machine *m, int count) {
  for (int i = 1; i <= count; i++) {
    device_hold();
    device_zero(m->work.krylov.space.sums.device.data, sizeof(struct tally));
    reduction_share_digits(&m->work.krylov.space.sums, places_for(m->precision), 1);
    if (i % GROUP == 0)
      device_submit();
  }
  return count;
}

/* The solves are meant to reach max_iterations. */
static int iterate(struct machine *m, int count) {
  int taken = 0;
  for (int solves = 0; solves * MOST_ITERATIONS < count; solves++) {
    struct linear_system system = {
        m->work.x, &m->source,
        .target = {1e-10, count < MOST_ITERATIONS ? count : MOST_ITERATIONS, .solver = SOLVER_CG}};
    cg_solve(&m->work.krylov, quark_operator(&m->quark), EQUATION_NORMAL, &system, 1,
             &(struct error){""});
    taken += system.report.iterations;
  }
  return taken;
}

static double microseconds_of(steps *take, struct machine *m) {
  for (int count = GROUP;; count *= 2) {
    comm_barrier();
    const double start = device_clock();
    const int taken = take(m, count);
    const double seconds = device_clock() - start;
    int64_t enough = (count > GROUP && seconds > ENOUGH_SECONDS) || count > 1 << 20;
    comm_max(&enough, 1);
    if (enough)
      return 1e6 * seconds / taken;
  }
}

/* The prime factors of the ranks go to t, z, y and x in turn. */
static void spread_ranks(int grid[4]) {
  int rest = comm_size();
  for (int prime = 2, axis = TIME_AXIS; rest > 1; prime++)
    for (; rest % prime == 0; rest /= prime, axis = (axis + 3) % 4)
      grid[axis] *= prime;
}

static enum status time_steps(struct machine *m, const int grid[4], int extent, bool json,
                              struct error *error) {
  links_set_hot(&m->links, 1);
  spinor_set_noise(&m->source, bench_noise(0, 0));
  m->precision = choose_precision(0, &m->source);
  const double iteration = microseconds_of(iterate, m), sum = microseconds_of(add_sums, m);
  const double halo = microseconds_of(exchange_halos, m);
  TRY(devices_status(error));
  if (comm_rank() == 0)
    printf(
        json ? "{\"local\": %d, \"grid\": [%d, %d, %d, %d], \"halos\": \"%s\", \"precision\": %d, "
               "\"halo_bytes\": %.0f, \"halo_us\": %.1f, \"sum_us\": %.1f, "
               "\"cg_iteration_us\": %.1f}\n"
             : "%d^4 sites a rank, grid %d,%d,%d,%d, halos %s, %d bits\n"
               "a halo of %.0f bytes: %.1f us\na sum: %.1f us\na CG iteration: %.1f us\n",
        extent, grid[0], grid[1], grid[2], grid[3],
        is_split(&m->lattice.geometry) ? transport_name() : "none", precision_bits(m->precision),
        (double)m->halo_bytes, halo, sum, iteration);
  return STATUS_OK;
}

enum status bench_machine(const struct bench_options *options, struct error *error) {
  /* This mass is nearly critical on random links, so that CG does not end early. */
  static const struct quark_params quark = {.kind = QUARK_CLOVER, .mass = -1.95, .csw = 0.1};
  int grid[4] = {1, 1, 1, 1}, extents[4];
  spread_ranks(grid);
  for (int mu = 0; mu < 4; mu++)
    extents[mu] = options->lattice.extents[0] * grid[mu];
  TRY(grid_resolve(extents, comm_size(), grid, error));
  struct machine m = {0};
  lattice_init(&m.lattice, &m.arena, extents, grid);
  links_init(&m.links, &m.arena, &m.lattice);
  spinor_init(&m.source, &m.arena, &m.lattice, PRECISION_64, EVEN, LS_4D);
  link_map_init(&m.map, &m.arena, &m.links, quark.stout, STOUT_LINKS_ONLY);
  quark_init(&m.quark, &m.arena, &quark, &m.map, &m.work);
  quark_reserve_terms(&m.quark, &m.arena, 0);
  TRY(arena_commit(&m.arena, "the benchmark", error));
  const enum status status =
      time_steps(&m, grid, options->lattice.extents[0], options->json, error);
  arena_release(&m.arena);
  return status;
}
