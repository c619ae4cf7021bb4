/* Makes the gauge fields that the benchmarks run on. */
#include "bench.h"

#include <stdio.h>
#include <unistd.h>

enum { THERMALISATION = 100 };

enum status warmed_chain(struct chain **chain, struct ensemble *ensemble, struct shape lattice,
                         int warmup, struct error *error) {
  for (int mu = 0; mu < 4; mu++)
    ensemble->lattice[mu] = lattice.extents[mu];
  ensemble->warmup = warmup;
  struct chain_options options = {0};
  TRY(chain_resolve_grid(ensemble, comm_size(), options.grid, error));
  TRY(chain_create(chain, ensemble, &options, error));
  struct gauge_file_info info;
  enum status status = chain_start(*chain, &info, error);
  struct trajectory_record record;
  for (int i = 0; i < warmup && status == STATUS_OK; i++)
    status = chain_advance(*chain, &record, error);
  if (status != STATUS_OK)
    chain_destroy(*chain);
  return status;
}

static enum status write_nersc(struct field *links, const char *path, struct error *error) {
  struct gauge_file_info info;
  return gauge_file_write(links, path, &(struct gauge_write_options){FORMAT_NERSC, .precision = 64},
                          &info, error);
}

enum status save_links(struct field *links, const char *kind, const struct bench_options *options,
                       struct error *error) {
  if (!options->save)
    return STATUS_OK;
  char path[PATH_SIZE];
  if (snprintf(path, PATH_SIZE, "%s/%s.%s.nersc", options->save, kind,
               shape_name(options->lattice, LS_4D).text) >= PATH_SIZE)
    return error_set(error, STATUS_INPUT, "--save: the path is too long");
  return write_nersc(links, path, error);
}

/* The seed tiles the lattice. It grows along the axes where the ranks could not share it. */
static enum status choose_seed(struct ensemble *settings, int extent, struct shape lattice,
                               struct shape *seed, struct error *error) {
  int grid[4] = {0}, unused[4] = {0};
  memcpy(settings->lattice, lattice.extents, sizeof settings->lattice);
  TRY(chain_resolve_grid(settings, comm_size(), grid, error));
  for (int mu = 0; mu < 4; mu++) {
    settings->lattice[mu] = extent;
    while (lattice.extents[mu] % settings->lattice[mu])
      settings->lattice[mu] /= 2;
  }
  const bool shared = chain_resolve_grid(settings, comm_size(), unused, error) == STATUS_OK;
  for (int mu = 0; mu < 4; mu++) {
    seed->extents[mu] = settings->lattice[mu];
    while (!shared &&
           (seed->extents[mu] % (2 * grid[mu]) || lattice.extents[mu] % seed->extents[mu]))
      seed->extents[mu] += settings->lattice[mu];
  }
  return STATUS_OK;
}

enum status prepared_chain(struct chain **chain, const struct ensemble *ensemble, int seed_extent,
                           const struct bench_options *options, struct error *error) {
  struct ensemble settings = *ensemble;
  struct shape seed;
  TRY(choose_seed(&settings, seed_extent, options->lattice, &seed, error));
  TRY(warmed_chain(chain, &settings, seed, THERMALISATION, error));

  /* Several ranks may share no folder but the working directory. */
  settings.start = (struct start_params){.kind = START_FILE, .read.tile = true};
  char *path = settings.start.file;
  snprintf(path, PATH_SIZE, "%s/hmcd-bench.%d.nersc", comm_size() > 1 ? "." : P_tmpdir,
           (int)getpid());
  comm_broadcast(path, PATH_SIZE);
  enum status status = write_nersc(chain_links(*chain), path, error);
  chain_destroy(*chain);
  settings.seed++;
  if (status == STATUS_OK)
    status = warmed_chain(chain, &settings, options->lattice, options->evolve, error);
  if (comm_rank() == 0)
    unlink(path);
  return status;
}

enum { BASELINE_EXTENT = 8, BASELINE_STEPS = 6 };

/* The variance of dH goes as volume times dt^4, so steps grow as the mean extent. */
int two_flavour_steps(struct shape lattice) {
  const int *n = lattice.extents;
  const int extent = (int)sqrt(sqrt((double)n[0] * n[1] * n[2] * n[3]));
  return extent > BASELINE_EXTENT ? BASELINE_STEPS * extent / BASELINE_EXTENT : BASELINE_STEPS;
}

/* quda/dynamics.cpp and quda/trajectory.cpp must have the same action and algorithm. */
static struct ensemble two_flavours(int steps) {
  return (struct ensemble){
      .seed = 50,
      .gauge = {.beta = 5},
      .quark_count = 1,
      .quarks = {{"light", QUARK_CLOVER, .flavours = 2, .mass = 1 / (2 * 0.135) - 4, .csw = 1.5,
                  .max_iterations = 50000}},
      .trajectory = {.length = M_SQRT1_2,
                     .level_count = 2,
                     .levels = {{INTEGRATOR_OMF2, steps, .term_count = 2, .terms = {1, 2}},
                                {INTEGRATOR_OMF4, .steps = 1, .term_count = 1, .terms = {0}}}},
      .tolerance = {.force = 1e-8, .action = 1e-10}};
}

enum status two_flavour_chain(struct chain **chain, const struct bench_options *options,
                              struct error *error) {
  const struct ensemble ensemble = two_flavours(two_flavour_steps(options->lattice));
  return prepared_chain(chain, &ensemble, 4, options, error);
}
