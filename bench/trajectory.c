/* Times whole two-flavour trajectories, by phase. */
#include "bench.h"

#include "core/gauge/observables.h"
#include "kernels/device.h"
#include "proto/rundir/stored.h"

#include <stdio.h>
#include <time.h>

static void print_number(bool json, const char *key, double value) {
  if (comm_rank() == 0)
    printf(json ? ", \"%s\": %.6g" : "%-28s %12.6g\n", key, value);
}

static enum status time_trajectories(struct chain *chain, const struct bench_options *options,
                                     struct error *error) {
  TRY(save_links(chain_links(chain), "two-flavour", options, error));
  const double links_plaquette = gauge_plaquette(chain_links(chain));
  const int count = options->trajectories;
  double seconds[MAX_TIMED_TRAJECTORIES], cpu_seconds[MAX_TIMED_TRAJECTORIES];
  double phases[PHASE_COUNT] = {0}, iterations = 0, accepted = 0, dh2 = 0, plaquette = 0;
  const struct device_counters before = device_counters();
  for (int i = 0; i < count; i++) {
    struct trajectory_record record;
    const double start = device_clock();
    const clock_t cpu_start = clock();
    TRY(chain_advance(chain, &record, error));
    seconds[i] = device_clock() - start;
    cpu_seconds[i] = (double)(clock() - cpu_start) / CLOCKS_PER_SEC;
    for (int phase = 0; phase < PHASE_COUNT; phase++)
      phases[phase] += record.phase_seconds[phase];
    iterations += (double)record.terms[2].iterations;
    accepted += record.accepted;
    dh2 += record.dh * record.dh;
    plaquette += record.plaquette;
  }
  const struct device_counters after = device_counters();

  const bool json = options->json;
  if (comm_rank() == 0)
    printf(json ? "{\"name\": \"trajectory\", \"lattice\": \"%s\"" : "two flavours on %s\n",
           shape_name(options->lattice, LS_4D).text);
  if (json && comm_rank() == 0)
    printf(", \"links_plaquette\": %.15g", links_plaquette);
  print_number(json, "steps", two_flavour_steps(options->lattice));
  print_number(json, "seconds", median_of(seconds, count));
  print_number(json, "cpu_seconds", median_of(cpu_seconds, count));
  for (int phase = 0; phase < PHASE_COUNT; phase++)
    print_number(json, PHASE_NAMES[phase], phases[phase] / count);
  print_number(json, "iterations", iterations / count);
  print_number(json, "acceptance", accepted / count);
  print_number(json, "rms_dh", sqrt(dh2 / count));
  print_number(json, "plaquette", plaquette / count);
  print_number(json, "device_bytes_a_site",
               (double)after.allocated_bytes * comm_size() / lattice_volume(chain_lattice(chain)));
  print_number(json, "host_transfer_bytes",
               (double)(after.transferred_bytes - before.transferred_bytes) / count);
  print_number(json, "allocations", (double)(after.allocations - before.allocations));
  if (json && comm_rank() == 0)
    puts("}");
  return STATUS_OK;
}

enum status bench_trajectory(const struct bench_options *options, struct error *error) {
  struct chain *chain;
  TRY(two_flavour_chain(&chain, options, error));
  const enum status status = time_trajectories(chain, options, error);
  chain_destroy(chain);
  return status;
}
